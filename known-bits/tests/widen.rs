//! Widening holds both operands, ends soon, and keeps what a loop leaves alone.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{every_ranged_fact, fact_with_member, for_each_sample, is_normal};
use ptx_opt_known_bits::word::mask;

fn assert_widens(old: Facts, newer: Facts) {
    let (widened, joined) = (old.widen(newer), old.join(newer));
    assert!(is_normal(widened));
    assert_eq!(widened.join(joined), widened);
    assert_eq!(widened == old, joined == old);
    let bounds = |facts: Facts| {
        [facts.unsigned_min(), facts.unsigned_max(), facts.signed_min() as u128, facts.signed_max() as u128]
    };
    for bound in (0..4).filter(|&bound| bounds(joined)[bound] == bounds(old)[bound]) {
        assert_eq!(bounds(widened)[bound], bounds(old)[bound]);
    }
    let trailing = mask((joined.zeros() | joined.ones()).trailing_ones());
    assert_eq!((widened.zeros() | widened.ones()) & trailing, trailing);
}

/// What holds at the head of a loop, and how many times that changed.
fn settle(start: Facts, body: impl Fn(Facts) -> Facts) -> (Facts, u32) {
    let mut head = start;
    for steps in 0..1000 {
        let widened = head.widen(body(head));
        if widened == head {
            return (head, steps);
        }
        head = widened;
    }
    panic!("widening from {start:?} does not end");
}

#[test]
fn holds_both_and_keeps_what_did_not_move() {
    for all in (1..=3).map(every_ranged_fact) {
        all.iter().for_each(|&old| all.iter().for_each(|&newer| assert_widens(old, newer)));
    }
    for width in [8, 31, 32, 33, 64, 128] {
        let set = || fact_with_member(width);
        for_each_sample(1000, (set(), set()), |((old, _), (newer, _))| assert_widens(old, newer));
    }
}

#[test]
fn any_counter_settles_in_few_steps() {
    for width in [8, 32, 64, 128] {
        let set = || fact_with_member(width);
        for_each_sample(1000, (set(), set()), |((start, _), (step, _))| {
            let (_, steps) = settle(start, |counter| counter + step);
            assert!(steps <= 10, "{steps} steps");
        });
    }
}

#[test]
fn a_guarded_counter_keeps_its_sign_and_alignment() {
    for width in [32, 64] {
        let constant = |value| Facts::constant(width, value);
        let below_limit = |next: Facts| next.assume_slt(constant(1000), true).expect("it starts below").0;
        let (head, steps) = settle(constant(0), |counter| below_limit(counter + constant(4)));
        assert_eq!(Some(head), Facts::between(width, 0, (1 << 30) - 1).meet(Facts::aligned(width, 2)));
        assert_eq!(steps, 1);
    }
}

#[test]
fn counting_by_one_up_to_any_limit_stays_non_negative() {
    for width in [32, 64] {
        let (one, limit) = (Facts::constant(width, 1), Facts::unknown(width));
        let below_limit = |value: Facts| value.assume_slt(limit, true).expect("it starts below").0;
        let start = Facts::constant(width, 0);
        assert_eq!(settle(start, |counter| below_limit(counter + one)).0.signed_min(), 0);
        assert_eq!(settle(start, |counter| below_limit(counter) + one).0.signed_min(), 0);
    }
}

#[test]
fn a_countdown_keeps_its_bounds() {
    let constant = |value| Facts::constant(32, value);
    let non_zero = |counter: Facts| counter.assume_eq(constant(0), false).expect("it starts above").0;
    assert_eq!(
        settle(constant(100), |counter| non_zero(counter) - constant(1)).0,
        Facts::between(32, 0, 100)
    );
    assert_eq!(
        settle(constant(100), |counter| non_zero(counter - constant(1))).0,
        Facts::between(32, 1, 100)
    );
}
