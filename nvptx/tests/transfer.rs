//! The transfer functions of PTX's own operations, against what those operations compute.

use ptx_opt_dag::{TargetOp, Word};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::Precision::{self, Best, Sound};
use ptx_opt_known_bits::testing::{Check, every_fact};
use ptx_opt_nvptx::nodes::{NvOp, Overflow, PermuteMode, Rounding};
use ptx_opt_syntax::Space;

const OVERFLOWS: [Overflow; 2] = [Overflow::Clamp, Overflow::Wrap];
const BOOLEANS: [bool; 2] = [false, true];

/// Checks `op` with a result as wide as its first operand, and with `fixed` as its last operands.
fn with_check(op: NvOp, widths: &[u32], fixed: &[Word], run: impl FnOnce(Check)) {
    let transfer = |operands: &[Facts]| {
        let fixed = fixed.iter().map(|word| Facts::constant(word.width, word.bits));
        op.transfer(widths[0], &operands.iter().copied().chain(fixed).collect::<Vec<_>>())
    };
    let concrete = |values: &[u128]| {
        let words = widths.iter().zip(values).map(|(&width, &bits)| Word::new(width, bits));
        op.evaluate(widths[0], &words.chain(fixed.iter().copied()).collect::<Vec<_>>())
    };
    run(Check { name: &format!("{op:?} with {fixed:x?}"), widths, transfer: &transfer, concrete: &concrete });
}

fn exhaustively(op: NvOp, widths: &[u32], precision: Precision) {
    with_check(op, widths, &[], |check| check.exhaustively(precision));
}

fn with_ranges(op: NvOp, widths: &[u32]) {
    with_check(op, widths, &[], |check| check.exhaustively_with_ranges());
}

fn randomly(op: NvOp, widths: &[u32]) {
    with_check(op, widths, &[], |check| check.randomly(4000));
}

#[test]
fn field_extract() {
    for op in BOOLEANS.map(|signed| NvOp::FieldExtract { signed }) {
        exhaustively(op, &[4, 3, 3], Best);
        with_ranges(op, &[3, 2, 2]);
        randomly(op, &[32, 32, 32]);
        randomly(op, &[64, 32, 32]);
    }
}

#[test]
fn field_insert() {
    exhaustively(NvOp::FieldInsert, &[3, 3, 2, 3], Best);
    with_ranges(NvOp::FieldInsert, &[2, 2, 2, 2]);
    randomly(NvOp::FieldInsert, &[32, 32, 32, 32]);
    randomly(NvOp::FieldInsert, &[64, 64, 32, 32]);
}

#[test]
fn field_mask_and_extend() {
    for overflow in OVERFLOWS {
        let extensions = BOOLEANS.map(|signed| NvOp::FieldExtend { signed, overflow });
        for op in extensions.into_iter().chain([NvOp::FieldMask(overflow)]) {
            exhaustively(op, &[4, 4], Best);
            with_ranges(op, &[4, 2]);
            randomly(op, &[32, 32]);
        }
    }
}

#[test]
fn funnel_shift() {
    for op in
        OVERFLOWS.into_iter().flat_map(|overflow| BOOLEANS.map(|left| NvOp::FunnelShift { left, overflow }))
    {
        exhaustively(op, &[4, 4, 3], Best);
        with_ranges(op, &[2, 2, 3]);
        randomly(op, &[32, 32, 32]);
    }
}

#[test]
fn lookup() {
    for table in (0..256).map(|table| [Word::new(8, table)]) {
        with_check(NvOp::Lookup, &[2, 2, 2], &table, |check| check.exhaustively(Best));
        with_check(NvOp::Lookup, &[32, 32, 32], &table, |check| check.randomly(30));
    }
}

#[test]
fn find_bits() {
    for op in
        BOOLEANS.into_iter().flat_map(|signed| BOOLEANS.map(|as_shift| NvOp::FindTopBit { signed, as_shift }))
    {
        exhaustively(op, &[6], Sound);
        with_ranges(op, &[4]);
        randomly(op, &[32]);
        randomly(op, &[64]);
    }
    exhaustively(NvOp::FindNthBit, &[4, 3, 3], Sound);
    randomly(NvOp::FindNthBit, &[32, 32, 32]);
}

#[test]
fn a_found_bit_has_a_range() {
    let find = |signed, as_shift, value| NvOp::FindTopBit { signed, as_shift }.transfer(32, &[value]);
    assert_eq!(find(false, false, Facts::between(32, 8, 1000)), Facts::between(32, 3, 9));
    assert_eq!(find(false, true, Facts::between(32, 8, 1000)), Facts::between(32, 22, 28));
    assert_eq!(find(true, false, Facts::signed_between(32, -1000, -9)), Facts::between(32, 3, 9));
    assert_eq!(find(true, false, Facts::unknown(32)), Facts::signed_between(32, -1, 30));
}

#[test]
fn a_dot_product_has_a_range() {
    let dot = |lanes, signed| {
        let operands = [Facts::unknown(32), Facts::unknown(32), Facts::constant(32, 0)];
        NvOp::DotProduct { lanes, first: 0, signed: [signed; 2] }.transfer(32, &operands)
    };
    assert_eq!(dot(4, false), Facts::between(32, 0, 4 * 255 * 255));
    assert_eq!(dot(4, true), Facts::signed_between(32, 4 * -128 * 127, 4 * 128 * 128));
    assert_eq!(dot(2, false), Facts::between(32, 0, 2 * 65535 * 255));
}

#[test]
fn dot_product() {
    for (lanes, first) in [(4, 0), (2, 0), (2, 2)] {
        for signed in [[false, false], [false, true], [true, false], [true, true]] {
            let op = NvOp::DotProduct { lanes, first, signed };
            with_check(op, &[4, 4], &[Word::new(4, 1)], |check| check.exhaustively(Sound));
            randomly(op, &[32, 32, 32]);
        }
    }
}

#[test]
fn permute_by_named_modes() {
    use PermuteMode::*;
    for op in [Forward, Backward, ReplicateByte, ClampLeft, ClampRight, ReplicateHalf].map(NvOp::Permute) {
        exhaustively(op, &[4, 4, 2], Best);
        randomly(op, &[32, 32, 32]);
    }
}

/// The lanes are independent, so each nibble in turn takes every fact while the others stay fixed.
#[test]
fn permute_by_nibbles() {
    let op = NvOp::Permute(PermuteMode::Nibbles);
    for position in [0, 4, 8, 12] {
        let others = 0x8b40 & !(15 << position);
        // Lanes are two bits wide, so that spreading a sign differs from copying. The lowest two vary.
        let (upper_lanes, second) = (0b0110, 0b1101_0010);
        let transfer = |operands: &[Facts]| {
            let first = operands[0].concat(Facts::constant(4, upper_lanes));
            let selector =
                operands[1].zext(16).shl(Facts::constant(16, position)) | Facts::constant(16, others);
            op.transfer(8, &[first, Facts::constant(8, second), selector])
        };
        let concrete = |values: &[u128]| {
            let (first, selector) = (values[0] | upper_lanes << 4, values[1] << position | others);
            op.evaluate(8, &[Word::new(8, first), Word::new(8, second), Word::new(16, selector)])
        };
        Check { name: "prmt", widths: &[4, 4], transfer: &transfer, concrete: &concrete }.exhaustively(Best);
    }
    randomly(op, &[32, 32, 32]);
    for selector in [0x8880, 0x9910, 0xbbb3, 0xffe6, 0x8800, 0x0888, 0xc880, 0x3333] {
        with_check(op, &[32, 32], &[Word::new(32, selector)], |check| check.randomly(500));
    }
}

#[test]
fn permute_can_sign_extend() {
    let sign_bits = |selector| {
        NvOp::Permute(PermuteMode::Nibbles)
            .transfer(32, &[Facts::unknown(32), Facts::unknown(32), Facts::constant(32, selector)])
            .sign_bits()
    };
    assert_eq!([0x8880, 0xbb32, 0x9880, 0x3210].map(sign_bits), [25, 17, 8, 1]);
}

#[test]
fn address_conversion_keeps_only_alignment() {
    for (space, kept) in [(Space::Global, 6), (Space::Shared, 4), (Space::Local, 4), (Space::Const, 4)] {
        for address in every_fact(6) {
            let converted = NvOp::ConvertAddress { space, to_generic: true }.transfer(6, &[address]);
            assert_eq!(converted, Facts::aligned(6, address.trailing_zeros().min(kept)));
        }
    }
}

#[test]
fn nothing_is_known_of_a_float() {
    let op =
        NvOp::IntegerToFloat { signed: false, brain: false, saturate: false, rounding: Rounding::Nearest };
    exhaustively(op, &[4], Best);
}
