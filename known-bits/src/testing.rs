//! Checks a transfer function against the concrete operation it describes.

use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::Facts;
use crate::word::{self, mask};

/// What a transfer function is held to, besides never excluding a real result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// It may know less than it could.
    Sound,
    /// Given operands described by known bits alone, it finds every bit that all results share.
    Best,
}

/// An operation in both forms.
pub struct Check<'a> {
    /// Names the operation in a failure.
    pub name: &'a str,
    /// The width of each operand.
    pub widths: &'a [u32],
    /// The function under test.
    pub transfer: &'a dyn Fn(&[Facts]) -> Facts,
    /// The real result, or `None` where it may be anything.
    pub concrete: &'a dyn Fn(&[u128]) -> Option<u128>,
}

impl Check<'_> {
    /// Tries every combination of operand facts, and every combination of their members.
    pub fn exhaustively(&self, precision: Precision) {
        let choices: Vec<Vec<Facts>> = self.widths.iter().map(|&width| every_fact(width)).collect();
        for_each_combination(&choices, |operands| {
            let result = (self.transfer)(operands);
            let members: Vec<Vec<u128>> = operands.iter().map(|&facts| members(facts)).collect();
            let (mut zeros, mut ones) = (u128::MAX, u128::MAX);
            for_each_combination(&members, |values| {
                let real = self.assert_allowed(operands, result, values);
                zeros &= real.zeros();
                ones &= real.ones();
            });
            let bits_alone = |f: &Facts| *f == Facts::from_masks(f.width(), f.zeros(), f.ones());
            if precision == Precision::Best && operands.iter().all(bits_alone) {
                let best = Facts::from_masks(result.width(), zeros, ones);
                assert_eq!(result.to_string(), best.to_string(), "{} of {operands:?}", self.name);
            }
        });
    }

    /// Tries seeded random operands.
    pub fn randomly(&self, cases: u32) {
        let operands: Vec<_> = self.widths.iter().map(|&width| fact_with_member(width)).collect();
        let config =
            Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&operands, |operands| {
            let (facts, values): (Vec<Facts>, Vec<u128>) = operands.into_iter().unzip();
            self.assert_allowed(&facts, (self.transfer)(&facts), &values);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    }

    /// Returns the exact facts of the real result.
    fn assert_allowed(&self, operands: &[Facts], result: Facts, values: &[u128]) -> Facts {
        let real = match (self.concrete)(values) {
            Some(value) => Facts::constant(result.width(), value),
            None => Facts::unknown(result.width()),
        };
        assert!(
            result.join(real) == result,
            "{} of {operands:?} claims {result:?}, but {values:x?} gives {real}",
            self.name
        );
        real
    }
}

/// Every set that facts of this width can describe.
pub fn every_fact(width: u32) -> Vec<Facts> {
    let masks = (0..=mask(width)).flat_map(|zeros| (0..=mask(width)).map(move |ones| (zeros, ones)));
    let mut all = Vec::new();
    for (zeros, ones) in masks.filter(|(zeros, ones)| zeros & ones == 0) {
        let bits = Facts::from_masks(width, zeros, ones);
        let unknown_top_bits = (zeros | ones).leading_zeros() - (word::MAX_WIDTH - width);
        all.extend((1..=unknown_top_bits.max(1)).map(|count| bits.with_sign_bits(count)));
    }
    all
}

/// The members of a narrow set, in order.
pub fn members(facts: Facts) -> Vec<u128> {
    (0..=mask(facts.width())).filter(|&value| facts.contains(value)).collect()
}

/// Calls `visit` with each way to pick one of every list.
pub fn for_each_combination<T: Copy>(choices: &[Vec<T>], mut visit: impl FnMut(&[T])) {
    let mut combination: Vec<T> = choices.iter().map(|options| options[0]).collect();
    for mut number in 0..choices.iter().map(Vec::len).product() {
        for (chosen, options) in combination.iter_mut().zip(choices) {
            *chosen = options[number % options.len()];
            number /= options.len();
        }
        visit(&combination);
    }
}

/// Bit patterns weighted towards corners: small numbers, runs of ones, single bits and their complements.
pub fn corner_value(width: u32) -> impl Strategy<Value = u128> {
    let pattern = prop_oneof![
        any::<u128>(),
        0..4u128,
        0..300u128,
        (0..=width).prop_map(mask),
        (0..width).prop_map(|bit| 1 << bit),
        (any::<u128>(), 0..=width).prop_map(|(bits, count)| bits & mask(count)),
    ];
    (pattern, proptest::bool::weighted(0.3))
        .prop_map(move |(bits, invert)| (if invert { !bits } else { bits }) & mask(width))
}

fn fact_with_member(width: u32) -> impl Strategy<Value = (Facts, u128)> {
    let hidden = prop_oneof![1 => Just(0), 3 => corner_value(width)];
    (corner_value(width), hidden, 1..=width).prop_map(move |(value, hidden, sign_bits)| {
        let facts = Facts::from_masks(width, !value & !hidden, value & !hidden);
        (facts.with_sign_bits(sign_bits.min(word::sign_bits(width, value))), value)
    })
}
