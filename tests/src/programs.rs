//! Generated programs, for properties.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use ptx_opt_generator::{Step, ir, program};

/// PTX that prints as itself in a failure.
#[derive(Clone)]
pub struct Ptx(pub String);

impl std::fmt::Debug for Ptx {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "\n{}", self.0)
    }
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec(any::<Step>(), 1..24)
}

pub fn programs() -> impl Strategy<Value = Ptx> {
    steps().prop_map(|steps| Ptx(program(&steps)))
}

/// The same programs on every call.
pub fn some_programs(count: usize) -> impl Iterator<Item = String> {
    some_steps(count).map(|steps| program(&steps))
}

/// The same, in LLVM IR.
pub fn some_ir(count: usize) -> impl Iterator<Item = String> {
    some_steps(count).map(|steps| ir::program(&steps).ir)
}

fn some_steps(count: usize) -> impl Iterator<Item = Vec<Step>> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(move |_| steps().new_tree(&mut runner).unwrap().current())
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override it.
pub fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 20_000,
        ..Default::default()
    }
}
