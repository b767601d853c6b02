//! A SelectionDAG for whole functions, its analyses, and the e-graph that makes it cheaper.
//!
//! 1. A target describes its code as a [`ControlFlowGraph`] over registers. [`Ssa::build`] places phis and builds
//!    the [`Dag`].
//! 2. [`analyse`] finds the known bits and ranges of every value: those that hold everywhere, and flow-sensitive ones.
//!    [`DemandedBits`], [`Loops`], [`Liveness`] and [`MemoryChain`] are the other analyses.
//! 3. [`rewrite`] applies a [`RuleSet`] in an e-graph, giving [`Equalities`].
//! 4. [`extract`] does instruction selection: it picks the cheapest way to compute what is needed, as a [`Selection`]
//!    of edits to the original. Common subexpression elimination and dead-code elimination fall out of that.
//!
//! A [`Tracer`] says where the facts behind an edit came from.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod affine;
mod analysis;
mod cache;
mod chain;
mod extract;
mod graph;
mod liveness;
mod loops;
mod op;
mod rewrite;
pub mod rules;
mod ssa;
mod target;
mod trace;

pub use affine::{AffineForm, AffineForms};
pub use analysis::{
    Analysis, DemandedBits, Distances, FactMetadata, FactStack, FlowFacts, ValueFacts, analyse,
};
pub use cache::FactCache;
pub use chain::{EarlierEffect, MemoryChain};
pub use extract::{Form, Replacement, Selection, Selector, Source, Tile, TileOperand, extract};
pub use graph::{Dag, Node, NodeKind, Value, ValueType};
pub use liveness::Liveness;
pub use loops::{BlockFrequencies, InductionVariable, Loop, LoopData, LoopForest, Loops};
pub use op::{Op, Word};
pub use ptx_opt_cfg::{Block, Dominators};
pub use rewrite::{Cause, Class, Contradiction, ENode, Equalities, Equivalence, reasons, rewrite};
pub use rules::RuleSet;
pub use ssa::{
    BarrierIntervals, ControlFlowGraph, Def, DefData, DefKind, DefsByValue, Inst, InstBuilder, Mutability,
    Register, Ssa, Use,
};
pub use target::{NoOps, Target, TargetOp};
pub use trace::{Claim, Premise, Root, RootKind, Tracer};
