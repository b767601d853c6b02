//! PTX as a target of the DAG: one mutable function, the passes that edit it, and instruction selection.
//!
//! ```text
//! text ─parse─▶ syntax ─decode─▶ Function ◀─edit─ passes ◀─ DAG and analyses     Function ─print─▶ text
//! ```
//!
//! [`Optimizer`] takes a function along that way, and `pipeline.rs` lists the passes.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod analyses;
pub mod assume;
mod calls;
pub mod convergence;
pub mod cost;
mod decode;
mod features;
pub mod function;
mod hazards;
pub mod lift;
pub mod nodes;
pub mod opcode;
mod optimizer;
mod passes;
mod pipeline;
pub mod reasons;
pub mod remarks;
mod report;
mod select;
mod strategy;

pub use analyses::Analyses;
pub use calls::CallFacts;
pub use hazards::Restraints;
pub use optimizer::{Optimizer, Task};
pub use passes::{RULES, equalities};
pub use pipeline::{PassObserver, Statistics};
pub use report::{Failure, Optimized, Unanalysed, contain};
pub use strategy::Strategy;
