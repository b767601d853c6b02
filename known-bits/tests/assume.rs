//! Narrowing the operands of a comparison by its outcome.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{every_ranged_fact, fact_with_member, for_each_sample, members};
use ptx_opt_known_bits::word::signed;

type Assume = fn(Facts, Facts, bool) -> Option<(Facts, Facts)>;
type Compare = fn(u32, u128, u128) -> bool;

const COMPARISONS: [(Assume, Compare); 3] = [
    (Facts::assume_ult, |_, a, b| a < b),
    (Facts::assume_slt, |width, a, b| signed(width, a) < signed(width, b)),
    (Facts::assume_eq, |_, a, b| a == b),
];

/// The least sets that hold every pair of members that `fits`.
fn smallest_fitting(a: Facts, b: Facts, fits: impl Fn(u128, u128) -> bool) -> Option<(Facts, Facts)> {
    let in_b = members(b);
    let pairs = members(a).into_iter().flat_map(|x| in_b.iter().map(move |&y| (x, y)));
    pairs
        .filter(|&(x, y)| fits(x, y))
        .map(|(x, y)| (Facts::constant(a.width(), x), Facts::constant(a.width(), y)))
        .reduce(|all, pair| (all.0.join(pair.0), all.1.join(pair.1)))
}

fn assert_narrowed(operand: Facts, narrowed: Facts, best: Facts) {
    let bounds = |f: Facts| (f.unsigned_min(), f.unsigned_max(), f.signed_min(), f.signed_max());
    assert_eq!(bounds(narrowed), bounds(best));
    assert_eq!((narrowed.join(best), operand.join(narrowed)), (narrowed, operand));
}

#[test]
fn bounds_narrow_as_far_as_they_can() {
    for width in 1..=3 {
        let all = every_ranged_fact(width);
        for (a, b) in all.iter().flat_map(|&a| all.iter().map(move |&b| (a, b))) {
            for (assume, compare) in COMPARISONS {
                for holds in [false, true] {
                    let best = smallest_fitting(a, b, |x, y| compare(width, x, y) == holds);
                    let narrowed = assume(a, b, holds);
                    assert_eq!(narrowed.is_some(), best.is_some(), "{a:?} and {b:?}, {holds}");
                    if let Some((narrowed, best)) = narrowed.zip(best) {
                        assert_narrowed(a, narrowed.0, best.0);
                        assert_narrowed(b, narrowed.1, best.1);
                    }
                }
            }
        }
    }
}

#[test]
fn no_member_is_lost_at_full_widths() {
    for width in [8, 32, 64, 127, 128] {
        for_each_sample(1500, (fact_with_member(width), fact_with_member(width)), |((a, x), (b, y))| {
            for (assume, compare) in COMPARISONS {
                let (narrow_a, narrow_b) = assume(a, b, compare(width, x, y)).expect("it happened");
                assert!(narrow_a.contains(x) && narrow_b.contains(y));
                assert_eq!((a.join(narrow_a), b.join(narrow_b)), (a, b));
            }
        });
    }
}

#[test]
fn nothing_is_beyond_the_ends_of_the_widest_type() {
    let (any, constant) = (Facts::unknown(128), |value| Facts::constant(128, value));
    assert_eq!(any.assume_ult(constant(0), true), None);
    assert_eq!(constant(u128::MAX).assume_ult(any, true), None);
    assert_eq!(any.assume_slt(constant(1 << 127), true), None);
    assert_eq!(constant(u128::MAX >> 1).assume_slt(any, true), None);
}
