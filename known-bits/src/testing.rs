//! Checks a transfer function against the concrete operation it describes.

// Declared here and not at the root, so that no other module can come to depend on it.
extern crate std;

use std::collections::HashSet;
use std::vec;
use std::vec::Vec;

use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::Facts;
use crate::bits::Bits;
use crate::constraints::Constraints;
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
    /// Tries every combination of operands from [`every_fact`], and every combination of their members.
    pub fn exhaustively(&self, precision: Precision) {
        self.for_each_case(every_fact, |operands, result, best| {
            let bits_alone = |f: &Facts| *f == Facts::from_masks(f.width(), f.zeros(), f.ones());
            if precision == Precision::Best && operands.iter().all(bits_alone) {
                assert!(same_bits(result, best), "{} of {operands:?} is {result}, not {best}", self.name);
            }
        });
    }

    /// Checks soundness for every combination of operands from [`every_ranged_fact`].
    pub fn exhaustively_with_ranges(&self) {
        self.for_each_case(every_ranged_fact, |_, _, _| {});
    }

    /// The percentage of the `counted` known-bits operands for which the result's known bits are the best.
    pub fn percent_best(&self, counted: impl Fn(&[Facts]) -> bool) -> f64 {
        let (mut best_cases, mut cases) = (0u32, 0u32);
        self.for_each_case(every_known_bits, |operands, result, best| {
            if counted(operands) {
                best_cases += u32::from(same_bits(result, best));
                cases += 1;
            }
        });
        100.0 * f64::from(best_cases) / f64::from(cases)
    }

    /// Checks soundness, then calls `visit` with the operands, the result and the real results' known bits.
    fn for_each_case(&self, family: fn(u32) -> Vec<Facts>, mut visit: impl FnMut(&[Facts], Facts, Facts)) {
        let with_members =
            |width: &u32| family(*width).into_iter().map(|facts| (facts, members(facts))).collect();
        let families: Vec<Vec<(Facts, Vec<u128>)>> = self.widths.iter().map(with_members).collect();
        let choices: Vec<Vec<_>> = families.iter().map(|family| family.iter().collect()).collect();
        for_each_combination(&choices, |chosen| {
            let operands = &chosen.iter().map(|(facts, _)| *facts).collect::<Vec<_>>();
            let members: Vec<Vec<u128>> = chosen.iter().map(|(_, members)| members.clone()).collect();
            let result = self.normal_result(operands);
            let (mut zeros, mut ones) = (u128::MAX, u128::MAX);
            for_each_combination(&members, |values| {
                let real = self.assert_allowed(operands, result, values);
                zeros &= real.map_or(0, |real| !real);
                ones &= real.unwrap_or(0);
            });
            visit(operands, result, Facts::from_masks(result.width(), zeros, ones));
        });
    }

    /// Checks soundness for `cases` seeded random operands, with one member of each, and panics on a failure.
    pub fn randomly(&self, cases: u32) {
        let operands: Vec<_> = self.widths.iter().map(|&width| fact_with_member(width)).collect();
        for_each_sample(cases, operands, |operands| {
            let (facts, values): (Vec<Facts>, Vec<u128>) = operands.into_iter().unzip();
            self.assert_allowed(&facts, self.normal_result(&facts), &values);
        });
    }

    fn normal_result(&self, operands: &[Facts]) -> Facts {
        let result = (self.transfer)(operands);
        assert!(is_normal(result), "{} of {operands:?} is {result:?}, which is not normal", self.name);
        result
    }

    /// Returns the real result.
    fn assert_allowed(&self, operands: &[Facts], result: Facts, values: &[u128]) -> Option<u128> {
        let real = (self.concrete)(values).map(|value| value & mask(result.width()));
        assert!(
            real.map_or_else(|| result.is_unknown(), |value| result.contains(value)),
            "{} of {operands:?} claims {result:?}, but {values:x?} gives {real:x?}",
            self.name
        );
        real
    }
}

fn same_bits(a: Facts, b: Facts) -> bool {
    a.bits() == b.bits()
}

/// Returns whether sharpening the parts against each other changes nothing, as must hold for every `Facts`.
pub fn is_normal(facts: Facts) -> bool {
    Constraints::of(facts).solve() == Some(facts)
}

/// Every set that known bits alone describe.
fn every_known_bits(width: u32) -> Vec<Facts> {
    let masks = (0..=mask(width)).flat_map(|zeros| (0..=mask(width)).map(move |ones| (zeros, ones)));
    masks
        .filter(|(zeros, ones)| zeros & ones == 0)
        .map(|(zeros, ones)| Facts::from_masks(width, zeros, ones))
        .collect()
}

/// Returns every set that known bits and sign bits describe. There are over 3 to the power `width` of them.
pub fn every_fact(width: u32) -> Vec<Facts> {
    let mut all = Vec::new();
    for bits in every_known_bits(width) {
        let unknown_top_bits = (bits.zeros() | bits.ones()).leading_zeros() - (word::MAX_WIDTH - width);
        all.extend((1..=unknown_top_bits.max(1)).map(|count| bits.with_sign_bits(count)));
    }
    all
}

/// Every set that facts of this width can describe. There are too many beyond 4 or 5 bits.
pub fn every_ranged_fact(width: u32) -> Vec<Facts> {
    let (mut all, mut seen) = (Vec::<Facts>::new(), HashSet::new());
    for constant in (0..=mask(width)).map(|value| Facts::constant(width, value)) {
        let grown: Vec<Facts> = all.iter().map(|facts| facts.join(constant)).chain([constant]).collect();
        all.extend(grown.into_iter().filter(|&facts| seen.insert(facts)));
    }
    all
}

/// Returns the members in unsigned order. It tries every integer of the width, so the set must be narrow.
pub fn members(facts: Facts) -> Vec<u128> {
    (0..=mask(facts.width())).filter(|&value| facts.contains(value)).collect()
}

/// Calls `visit` with each way to pick one of every list.
pub fn for_each_combination<T: Copy>(choices: &[Vec<T>], mut visit: impl FnMut(&[T])) {
    let mut combination: Vec<T> = choices.iter().map(|options| options[0]).collect();
    let mut positions = vec![0; choices.len()];
    'combinations: loop {
        visit(&combination);
        for list in 0..choices.len() {
            let carries = positions[list] + 1 == choices[list].len();
            positions[list] = if carries { 0 } else { positions[list] + 1 };
            combination[list] = choices[list][positions[list]];
            if !carries {
                continue 'combinations;
            }
        }
        return;
    }
}

/// Calls `visit` with `cases` values from `strategy`, the same in every run. A failing value is shrunk.
pub fn for_each_sample<S: Strategy>(cases: u32, strategy: S, visit: impl Fn(S::Value)) {
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        visit(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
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

/// Random facts and one of their members: known bits, sign bits and each range, present or not.
pub fn fact_with_member(width: u32) -> impl Strategy<Value = (Facts, u128)> {
    let hidden = prop_oneof![1 => Just(0), 2 => Just(u128::MAX), 5 => corner_value(width)];
    let sign_bits = prop_oneof![Just(1), 1..=width];
    let reach = || proptest::option::weighted(0.4, (corner_value(width), corner_value(width)));
    (corner_value(width), hidden, sign_bits, reach(), reach()).prop_map(
        move |(value, hidden, sign_bits, unsigned_reach, signed_reach)| {
            let mut facts = Constraints::new(width, Bits::varying(value, hidden))
                .sign_bits(sign_bits.min(word::sign_bits(width, value)));
            if let Some((down, up)) = unsigned_reach {
                facts = facts.unsigned(value.saturating_sub(down), value.saturating_add(up));
            }
            if let Some((down, up)) = signed_reach {
                let value = word::signed(width, value);
                facts = facts.signed(value.saturating_sub_unsigned(down), value.saturating_add_unsigned(up));
            }
            let facts = facts.finish();
            assert!(facts.contains(value), "sharpening {facts:?} lost {value:x}");
            (facts, value)
        },
    )
}
