//! A SelectionDAG for whole functions, and the steps that make it cheaper.
//!
//! 1. A target describes its code as an [`Outline`]; [`Function::build`] turns that into a [`Dag`].
//! 2. [`analyse`] finds the known bits and ranges of every value, everywhere and at each place.
//! 3. [`rewrite`] applies a [`RuleSet`] in an e-graph, giving [`Equalities`].
//! 4. [`extract`] picks the cheapest way to compute what is needed, as a [`Plan`] of edits to the original.
//!
//! A [`Tracer`] says where the facts behind an edit came from.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod analysis;
mod extract;
mod function;
mod graph;
mod memo;
mod op;
mod rewrite;
pub mod rules;
mod sums;
mod target;
mod trace;

pub use analysis::{Analysis, Distances, FastPath, Places, Pledge, ValueFacts, analyse, needless_fast_paths};
pub use extract::{Form, Plan, Replacement, Selector, Source, Tile, TileOperand, extract};
pub use function::{
    Cursor, Def, DefData, Function, Loop, Nesting, Origin, Outline, Read, Regions, Register, Site, SiteData,
    Treatment,
};
pub use graph::{Dag, Node, NodeKind, Type, Value};
pub use memo::Memo;
pub use op::{Op, Word};
pub use ptx_opt_cfg::{Block, Dominators};
pub use rewrite::{Cause, Class, Contradiction, ENode, Equalities, Finding, reasons, rewrite};
pub use rules::RuleSet;
pub use sums::{Sum, Sums};
pub use target::{NoOps, Target, TargetOp};
pub use trace::{Claim, Premise, Root, RootKind, Tracer};
