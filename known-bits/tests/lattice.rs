//! `Facts` as sets: every claim is checked against the members themselves.

use std::collections::HashSet;

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{
    every_fact, every_ranged_fact, fact_with_member, for_each_sample, is_normal, members,
};
use ptx_opt_known_bits::word::{mask, sign_bits, signed};

const WIDTH: u32 = 4;

fn smallest_holding(width: u32, values: impl IntoIterator<Item = u128>) -> Option<Facts> {
    values.into_iter().map(|value| Facts::constant(width, value)).reduce(Facts::join)
}

#[test]
fn different_facts_are_different_sets() {
    let all = every_ranged_fact(WIDTH);
    assert_eq!(all.iter().map(|&facts| members(facts)).collect::<HashSet<_>>().len(), all.len());
    for facts in all.into_iter().chain(every_fact(WIDTH)) {
        assert!(is_normal(facts));
        assert_eq!(smallest_holding(WIDTH, members(facts)), Some(facts));
    }
}

#[test]
fn join_is_the_least_set_holding_both_and_meet_is_their_intersection() {
    let narrow = (1..=3).map(|width| (every_ranged_fact(width), every_ranged_fact(width)));
    for (firsts, seconds) in narrow.chain([(every_ranged_fact(WIDTH), every_fact(WIDTH))]) {
        for a in firsts {
            let in_a = members(a);
            for &b in &seconds {
                let either = in_a.iter().copied().chain(members(b));
                assert_eq!(Some(a.join(b)), smallest_holding(a.width(), either));
                let both: Vec<u128> = in_a.iter().copied().filter(|&value| b.contains(value)).collect();
                assert_eq!(a.meet(b).map_or(Vec::new(), members), both);
                assert_eq!(a.meet(b), smallest_holding(a.width(), both));
            }
        }
    }
}

#[test]
fn the_lattice_laws_hold_at_full_widths() {
    for width in [8, 32, 64, 127, 128] {
        let set = || fact_with_member(width);
        for_each_sample(1000, (set(), set(), set()), |((a, x), (b, y), (c, z))| {
            assert!(is_normal(a) && is_normal(a.join(b)) && a.meet(b).is_none_or(is_normal));
            assert_eq!((a.join(b), a.meet(b)), (b.join(a), b.meet(a)));
            assert_eq!(a.join(b).join(c), a.join(b.join(c)));
            assert_eq!(a.meet(b).and_then(|both| both.meet(c)), b.meet(c).and_then(|both| a.meet(both)));
            assert_eq!(a.meet(a.join(b)), Some(a));
            assert!(a.meet(b).is_none_or(|both| a.join(both) == a));
            assert!(a.join(b).contains(x) && a.join(b).contains(y));
            for value in [x, y, z, a.unsigned_min(), b.unsigned_max()] {
                let in_meet = a.meet(b).is_some_and(|both| both.contains(value));
                assert_eq!(in_meet, a.contains(value) && b.contains(value));
            }
        });
    }
}

#[test]
fn every_query_is_exact() {
    for facts in every_ranged_fact(WIDTH) {
        let unsigned = || members(facts).into_iter();
        let signed = || unsigned().map(|value| signed(WIDTH, value));
        assert_eq!(
            (Some(facts.unsigned_min()), Some(facts.unsigned_max())),
            (unsigned().min(), unsigned().max())
        );
        assert_eq!((Some(facts.signed_min()), Some(facts.signed_max())), (signed().min(), signed().max()));
        assert_eq!(Some(facts.ones()), unsigned().reduce(|a, b| a & b));
        assert_eq!(Some(facts.may_set()), unsigned().reduce(|a, b| a | b));
        assert_eq!(facts.zeros(), facts.may_set() ^ 15);
        assert_eq!(Some(facts.sign_bits()), unsigned().map(|value| sign_bits(WIDTH, value)).min());
        assert_eq!(facts.as_constant(), (unsigned().len() == 1).then(|| facts.unsigned_min()));
        assert_eq!(facts.is_unknown(), unsigned().len() == 1 << WIDTH);
        assert_eq!(
            Some(facts.trailing_zeros()),
            unsigned().map(|value| value.trailing_zeros().min(WIDTH)).min()
        );
    }
}

#[test]
fn counts_of_zeros_are_exact() {
    let assert_exact = |facts: Facts| {
        let width = facts.width();
        let values = members(facts);
        let leading = || values.iter().map(|value| value.leading_zeros() - (128 - width));
        let trailing = || values.iter().map(|value| value.trailing_zeros().min(width));
        assert_eq!(Some(facts.leading_zeros()), leading().min(), "{facts:?}");
        assert_eq!(Some(facts.max_leading_zeros()), leading().max(), "{facts:?}");
        assert_eq!(Some(facts.max_trailing_zeros()), trailing().max(), "{facts:?}");
        assert_eq!(Some(facts.count_trailing_zeros()), smallest_holding(width, trailing().map(u128::from)));
    };
    (1..=WIDTH).flat_map(every_ranged_fact).for_each(assert_exact);
    for_each_sample(1000, fact_with_member(10), |(facts, _)| assert_exact(facts));
}

#[test]
fn counts_of_zeros_are_exact_at_full_widths() {
    for width in [32, 65, 128] {
        for_each_sample(500, fact_with_member(width), |(facts, _)| {
            let trailing = (0..=width).rfind(|&count| facts.meet(Facts::aligned(width, count)).is_some());
            assert_eq!(Some(facts.max_trailing_zeros()), trailing);
            let with_leading = |count: u32| facts.meet(Facts::between(width, 0, mask(width - count)));
            let fewest = (0..=width).rfind(|&count| with_leading(count) == Some(facts));
            let most = (0..=width).rfind(|&count| with_leading(count).is_some());
            assert_eq!((Some(facts.leading_zeros()), Some(facts.max_leading_zeros())), (fewest, most));
        });
    }
}

#[test]
fn ranges_are_exact() {
    for high in 0..16 {
        for low in 0..=high {
            assert_eq!(members(Facts::between(WIDTH, low, high)), Vec::from_iter(low..=high));
            let (low, high) = (low as i128 - 8, high as i128 - 8);
            let expected = (0..16).filter(|&value| (low..=high).contains(&signed(WIDTH, value)));
            assert_eq!(members(Facts::signed_between(WIDTH, low, high)), Vec::from_iter(expected));
        }
    }
}

#[test]
fn bits_only_forgets_just_the_ranges() {
    let without_ranges = every_fact(WIDTH);
    let bits = |facts: Facts| (facts.zeros(), facts.ones(), facts.sign_bits());
    for facts in every_ranged_fact(WIDTH) {
        assert_eq!(bits(facts.bits_only()), bits(facts));
        assert!(without_ranges.contains(&facts.bits_only()));
    }
}

#[test]
fn displays_the_highest_bit_first() {
    assert_eq!(Facts::from_masks(5, 0b10000, 0b00011).to_string(), "0??11");
}
