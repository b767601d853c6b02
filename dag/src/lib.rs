//! A SelectionDAG for whole functions, and the steps that make it cheaper.
//!
//! 1. A target describes its code as an [`Outline`]; [`Function::build`] turns that into a [`Dag`].
//! 2. [`analyse`] finds the known bits of every value.
//! 3. [`rewrite`] applies a [`RuleSet`] in an e-graph, giving [`Equalities`].
//! 4. [`extract`] picks the cheapest way to compute what is needed, as a [`Plan`] of edits to the original.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod analysis;
mod extract;
mod function;
mod graph;
mod index;
mod op;
mod rewrite;
pub mod rules;
mod target;

pub use analysis::{ValueFacts, analyse};
pub use extract::{Form, Plan, Replacement, Selector, Source, Tile, extract};
pub use function::{
    Block, Cursor, Def, DefData, Function, Origin, Outline, Read, Register, Site, SiteData, TooComplex,
    Treatment,
};
pub use graph::{Dag, Node, NodeKind, Type, Value};
pub use op::{Op, Word};
pub use rewrite::{Class, Contradiction, ENode, Equalities, Term, rewrite};
pub use rules::RuleSet;
pub use target::{Target, TargetOp};
