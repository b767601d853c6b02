//! Knowledge that the optimizer relies on and that soundness alone would not demand.

use ptx_opt_known_bits::Facts;

fn word(value: i32) -> Facts {
    Facts::constant(32, value as u128)
}

fn unsigned(bits: u32) -> Facts {
    Facts::unknown(bits).zext(32)
}

fn signed(bits: u32) -> Facts {
    Facts::unknown(bits).sext(32)
}

#[test]
fn sign_bits_survive_when_the_sign_is_unknown() {
    assert_eq!(signed(8).sign_bits(), 25);
    assert_eq!((signed(8) + signed(8)).sign_bits(), 24);
    assert_eq!((signed(8) * signed(8)).sign_bits(), 17);
    assert_eq!((signed(8) ^ signed(16)).sign_bits(), 17);
    assert_eq!(signed(8).shl(word(4)).sign_bits(), 21);
    assert_eq!(signed(32).ashr(word(24)), signed(8));
    assert_eq!(signed(8).extract(0, 16).sign_bits(), 9);
    assert_eq!(signed(8).smax(signed(16)).sign_bits(), 17);
    assert_eq!(signed(8).sdiv(word(3)).sign_bits(), 25);
    assert_eq!(signed(32).srem(word(100)).sign_bits(), 25);
    assert_eq!(unsigned(4).join(word(-1)).sign_bits(), 28);
}

#[test]
fn products_keep_alignment_range_and_gaps() {
    assert_eq!((Facts::aligned(32, 2) * word(24)).trailing_zeros(), 5);
    assert_eq!(unsigned(8) * unsigned(8), unsigned(16));
    assert_eq!((unsigned(4) * word(0x0101)).unsigned_max(), 0x0f0f);
    assert_eq!(word(-6) * word(7), word(-42));
}

#[test]
fn quotients_and_remainders_are_bounded() {
    assert_eq!(unsigned(10).udiv(word(32)), unsigned(5));
    assert_eq!(unsigned(10).udiv(word(5)), unsigned(8));
    assert_eq!(unsigned(32).urem(word(200)), unsigned(8));
    assert_eq!(unsigned(10).sdiv(word(32)), unsigned(5));
    assert_eq!(unsigned(10).srem(word(8)), unsigned(3));
    assert_eq!(Facts::aligned(32, 2).urem(word(24)).trailing_zeros(), 2);
    assert_eq!((word(-7).sdiv(word(2)), word(-7).srem(word(2))), (word(-3), word(-1)));
}

#[test]
fn a_divisor_that_may_be_zero_tells_nothing() {
    assert_eq!(unsigned(8).udiv(unsigned(8)), Facts::unknown(32));
    assert_eq!(unsigned(8).urem(unsigned(8)), Facts::unknown(32));
}

#[test]
fn clamping_bounds_a_value() {
    assert_eq!(unsigned(32).umin(word(255)), unsigned(8));
    assert_eq!(signed(32).smax(word(0)).smin(word(255)), unsigned(8));
    assert_eq!(signed(8).abs(), unsigned(8));
    assert_eq!(signed(32).abs(), Facts::unknown(32));
}

#[test]
fn counts_are_small() {
    assert_eq!(unsigned(32).count_ones(), unsigned(6));
    assert_eq!((unsigned(32) | word(1)).count_leading_zeros(), unsigned(5));
}
