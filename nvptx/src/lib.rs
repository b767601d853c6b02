//! PTX as a target of the DAG: its syntax, its nodes, and the way from one to the other and back.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

pub mod assume;
mod decode;
mod editor;
pub mod explain;
mod features;
mod hazards;
mod lift;
pub mod nodes;
mod optimizer;
mod passes;
mod pledges;
pub mod reasons;
mod report;
mod select;
mod strategy;

pub use lift::Lifted;
pub use optimizer::{Optimizer, Task};
pub use passes::{RULES, equalities};
pub use pledges::{Pledge, Pledges};
pub use report::{Failure, Optimized, Unanalysed};
pub use strategy::Strategy;
