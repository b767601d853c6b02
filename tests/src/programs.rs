//! Generated programs, for properties.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use ptx_opt_generator::{Step, program};

/// PTX that prints as itself in a failure.
#[derive(Clone)]
pub struct Ptx(pub String);

impl std::fmt::Debug for Ptx {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "\n{}", self.0)
    }
}

pub fn programs() -> impl Strategy<Value = Ptx> {
    prop::collection::vec(any::<Step>(), 1..24).prop_map(|steps| Ptx(program(&steps)))
}

/// The same programs on every call.
pub fn some_programs(count: usize) -> impl Iterator<Item = String> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(move |_| programs().new_tree(&mut runner).unwrap().current().0)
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
