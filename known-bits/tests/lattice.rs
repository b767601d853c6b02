//! `Facts` as sets: every claim is checked against the members themselves.

use std::collections::HashSet;

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{every_fact, members};
use ptx_opt_known_bits::word::signed;

const WIDTH: u32 = 4;

fn smallest_holding(values: impl IntoIterator<Item = u128>) -> Option<Facts> {
    values.into_iter().map(|value| Facts::constant(WIDTH, value)).reduce(Facts::join)
}

#[test]
fn different_facts_are_different_sets() {
    let all = every_fact(WIDTH);
    assert_eq!(all.iter().map(|&facts| members(facts)).collect::<HashSet<_>>().len(), all.len());
    assert!(all.iter().all(|&facts| smallest_holding(members(facts)) == Some(facts)));
}

#[test]
fn join_is_the_least_set_holding_both_and_meet_is_their_intersection() {
    for a in every_fact(WIDTH) {
        for b in every_fact(WIDTH) {
            assert_eq!(Some(a.join(b)), smallest_holding(members(a).into_iter().chain(members(b))));
            assert_eq!(
                a.meet(b),
                smallest_holding(members(a).into_iter().filter(|&value| b.contains(value)))
            );
        }
    }
}

#[test]
fn bounds_are_members() {
    for facts in every_fact(WIDTH) {
        let unsigned = || members(facts).into_iter();
        let signed = || unsigned().map(|value| signed(WIDTH, value));
        assert_eq!(
            (Some(facts.unsigned_min()), Some(facts.unsigned_max())),
            (unsigned().min(), unsigned().max())
        );
        assert_eq!((Some(facts.signed_min()), Some(facts.signed_max())), (signed().min(), signed().max()));
        assert_eq!(facts.as_constant(), (unsigned().len() == 1).then(|| facts.unsigned_min()));
        assert_eq!(
            Some(facts.trailing_zeros()),
            unsigned().map(|value| value.trailing_zeros().min(WIDTH)).min()
        );
    }
}

#[test]
fn between_is_exact() {
    for high in 0..1 << WIDTH {
        for low in 0..=high {
            assert_eq!(members(Facts::between(WIDTH, low, high)), Vec::from_iter(low..=high));
        }
    }
}

#[test]
fn displays_the_highest_bit_first() {
    assert_eq!(Facts::from_masks(5, 0b10000, 0b00011).to_string(), "0??11");
}
