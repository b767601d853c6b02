//! Knowledge that the optimizer relies on and that soundness alone would not demand.

use ptx_opt_known_bits::Facts;

fn word(value: i32) -> Facts {
    Facts::constant(32, value as u128)
}

fn unsigned(bits: u32) -> Facts {
    Facts::unknown(bits).zext(32)
}

fn between(low: u32, high: u32) -> Facts {
    Facts::between(32, low.into(), high.into())
}

fn signed_between(low: i32, high: i32) -> Facts {
    Facts::signed_between(32, low.into(), high.into())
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
    assert_eq!(signed(8).sdiv(word(3)), signed_between(-42, 42));
    assert_eq!(signed(32).srem(word(100)), signed_between(-99, 99));
    assert_eq!(unsigned(4).join(word(-1)).sign_bits(), 28);
}

#[test]
fn products_keep_alignment_range_and_gaps() {
    assert_eq!((Facts::aligned(32, 2) * word(24)).trailing_zeros(), 5);
    assert_eq!(unsigned(8) * unsigned(8), between(0, 255 * 255));
    assert_eq!((unsigned(4) * word(0x0101)).may_set(), 0x0f0f);
    assert_eq!(word(-6) * word(7), word(-42));
}

#[test]
fn high_products_keep_known_bits() {
    for width in [32, 64, 65, 100, 128] {
        let constant = |value| Facts::constant(width, value);
        let value = Facts::from_masks(width, 0x5 << (width - 8), 0xa << (width - 8));
        for power in [7, width / 2, width - 2] {
            assert_eq!(value.mulhu(constant(1 << power)), value.lshr(constant((width - power).into())));
            assert_eq!(value.mulhs(constant(1 << power)), value.ashr(constant((width - power).into())));
        }
        let round = Facts::aligned(width, width - 10);
        assert_eq!(round.mulhu(round).trailing_zeros(), width - 20);
        assert_eq!(round.mulhs(round).trailing_zeros(), width - 20);
    }
}

#[test]
fn rotates_keep_ranges() {
    assert_eq!(Some(between(3, 9).rotate_left(word(36))), between(48, 144).meet(Facts::aligned(32, 4)));
    assert_eq!(between(3, 9).shl(word(4)).rotate_right(word(4)), between(3, 9));
}

#[test]
fn quotients_and_remainders_are_bounded() {
    assert_eq!(unsigned(10).udiv(word(32)), unsigned(5));
    assert_eq!(unsigned(10).udiv(word(3)), between(0, 341));
    assert_eq!(unsigned(32).urem(word(200)), between(0, 199));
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
    assert_eq!(signed(8).abs(), between(0, 128));
    assert_eq!(signed(32).abs(), between(0, 1 << 31));
}

#[test]
fn counts_are_small() {
    assert_eq!(unsigned(32).count_ones(), between(0, 32));
    assert_eq!((unsigned(32) | word(1)).count_leading_zeros(), unsigned(5));
}

#[test]
fn sums_keep_ranges_in_either_reading() {
    assert_eq!(between(0, (1 << 31) - 2) + word(1), signed_between(1, i32::MAX));
    assert_eq!(between(0, 10) - word(3), signed_between(-3, 7));
    assert_eq!(signed_between(-9, -2) + word(12), between(3, 10));
    assert_eq!(signed_between(-5, 5) + word(i32::MIN), between((1 << 31) - 5, (1 << 31) + 5));
    assert_eq!(-between(1, 100), signed_between(-100, -1));
}

#[test]
fn an_index_keeps_its_range_and_alignment() {
    let offset = between(0, 1023).zext(64) * Facts::constant(64, 12);
    assert_eq!(Some(offset), Facts::between(64, 0, 12276).meet(Facts::aligned(64, 2)));
    assert_eq!(offset.extract(2, 32), between(0, 3069));
    assert_eq!(signed_between(-3, 5) * signed_between(-7, 2), signed_between(-35, 21));
    assert_eq!(signed_between(-3, 5).sext(64).extract(0, 32), signed_between(-3, 5));
    assert_eq!(signed_between(-8, 11).sext(64).extract(2, 32), signed_between(-2, 2));
    assert_eq!(between(3, 9).concat(word(0)), Facts::between(64, 3, 9));
    assert_eq!(between(100, 200).lshr(between(1, 2)), between(25, 100));
    assert_eq!(Some(word(3).shl(between(1, 4))), between(6, 48).meet(Facts::aligned(32, 1)));
    assert_eq!(signed_between(-9, 40).ashr(between(1, 2)), signed_between(-5, 20));
    assert_eq!(between(205, 210).urem(word(100)), between(5, 10));
}

#[test]
fn logic_keeps_ranges() {
    assert_eq!(between(0, 100) & unsigned(32), between(0, 100));
    assert_eq!(between(100, 200) | unsigned(32), between(100, u32::MAX));
    assert_eq!(between(259, 265) & word(255), between(3, 9));
    assert_eq!(between(3, 9) ^ word(-1), signed_between(-10, -4));
}

#[test]
fn ranges_decide_comparisons() {
    assert!(!between(1, 1024).contains(0));
    assert_eq!(between(1, 1024).equals(word(0)).as_constant(), Some(0));
    assert_eq!(between(0, 199).ult(word(200)).as_constant(), Some(1));
    assert_eq!(signed_between(-3, 5).slt(word(-3)).as_constant(), Some(0));
}
