//! PTX as a target of the DAG: its syntax, its nodes, and the way from one to the other and back.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod decode;
mod editor;
mod error;
mod features;
mod hazards;
mod lift;
pub mod nodes;
mod optimizer;
mod passes;
mod report;
mod select;
mod strategy;
pub mod syntax;

pub use error::Error;
pub use lift::Lifted;
pub use optimizer::Optimizer;
pub use passes::{RULES, equalities};
pub fn knob(name: &str, default: u32) -> u32 {
    static K: std::sync::LazyLock<Vec<(String, u32)>> = std::sync::LazyLock::new(|| {
        std::env::var("K")
            .unwrap_or_default()
            .split(',')
            .filter_map(|x| x.split_once('='))
            .map(|(a, b)| (a.to_owned(), b.parse().unwrap()))
            .collect()
    });
    K.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}
pub use report::{Failure, Optimized, Unanalysed, reasons};
pub use strategy::Strategy;
