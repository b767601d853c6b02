//! Bits that are not demanded of an operand cannot change those demanded of the result.

use ptx_opt_known_bits::demanded;
use ptx_opt_known_bits::word::{mask, signed};

const WIDTH: u32 = 5;

/// Whether the operand bits that `transfer` leaves out never matter, and whether all the others do.
fn check(transfer: impl Fn(u128) -> u128, operation: impl Fn(u128) -> u128) -> (bool, bool) {
    let (mut is_sound, mut is_best) = (true, true);
    for wanted in 0..=mask(WIDTH) {
        let matters =
            |bit: &u32| (0..=mask(WIDTH)).any(|x| (operation(x) ^ operation(x ^ 1 << bit)) & wanted != 0);
        let needed: u128 = (0..WIDTH).filter(matters).map(|bit| 1 << bit).sum();
        is_sound &= needed & !transfer(wanted) == 0;
        is_best &= needed == transfer(wanted) & mask(WIDTH);
    }
    (is_sound, is_best)
}

#[test]
fn logic_with_a_constant() {
    for constant in 0..=mask(WIDTH) {
        assert_eq!(check(|bits| demanded::by_and(bits, constant), |x| x & constant), (true, true));
        assert_eq!(check(|bits| demanded::by_or(bits, constant), |x| x | constant), (true, true));
    }
}

#[test]
fn shifts_and_extensions() {
    for amount in 0..WIDTH {
        assert_eq!(check(|bits| demanded::by_shl(bits, amount), |x| x << amount), (true, true));
        assert_eq!(check(|bits| demanded::by_lshr(bits, amount), |x| x >> amount), (true, true));
        let shifted = |x| (signed(WIDTH, x) >> amount) as u128;
        assert_eq!(check(|bits| demanded::by_ashr(bits, amount, WIDTH), shifted), (true, true));
        let extended = |x| signed(amount + 1, x) as u128;
        assert_eq!(check(|bits| demanded::by_sext(bits, amount + 1), extended), (true, true));
    }
}

#[test]
fn carries_go_only_upwards() {
    let operations: [fn(u128, u128) -> u128; 5] =
        [u128::wrapping_add, u128::wrapping_sub, |x, y| y.wrapping_sub(x), u128::wrapping_mul, |x, y| x << y];
    for (operation, other) in
        operations.into_iter().flat_map(|it| (0..=mask(WIDTH)).map(move |other| (it, other)))
    {
        assert!(check(demanded::by_carries, |x| operation(x, other)).0);
    }
    assert!(!check(demanded::by_carries, |x| x >> 1).0);
}
