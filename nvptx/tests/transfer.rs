//! The transfer functions of PTX's own operations, against what those operations compute.

use ptx_opt_dag::{TargetOp, Word};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::Precision::{self, Best, Sound};
use ptx_opt_known_bits::testing::{Check, every_fact};
use ptx_opt_nvptx::nodes::{NvOp, Overflow, PermuteMode, Rounding};
use ptx_opt_nvptx::syntax::Space;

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

fn randomly(op: NvOp, widths: &[u32]) {
    with_check(op, widths, &[], |check| check.randomly(4000));
}

#[test]
fn field_extract() {
    for op in BOOLEANS.map(|signed| NvOp::FieldExtract { signed }) {
        exhaustively(op, &[4, 3, 3], Best);
        randomly(op, &[32, 32, 32]);
        randomly(op, &[64, 32, 32]);
    }
}

#[test]
fn field_insert() {
    exhaustively(NvOp::FieldInsert, &[3, 3, 2, 3], Best);
    randomly(NvOp::FieldInsert, &[32, 32, 32, 32]);
    randomly(NvOp::FieldInsert, &[64, 64, 32, 32]);
}

#[test]
fn field_mask_and_extend() {
    for overflow in OVERFLOWS {
        let extensions = BOOLEANS.map(|signed| NvOp::FieldExtend { signed, overflow });
        for op in extensions.into_iter().chain([NvOp::FieldMask(overflow)]) {
            exhaustively(op, &[4, 4], Best);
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
        randomly(op, &[32]);
        randomly(op, &[64]);
    }
    exhaustively(NvOp::FindNthBit, &[4, 3, 3], Sound);
    randomly(NvOp::FindNthBit, &[32, 32, 32]);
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
        let transfer = |operands: &[Facts]| {
            let nibble = operands[1].zext(16).shl(Facts::constant(16, position));
            op.transfer(
                4,
                &[
                    operands[0].extract(0, 4),
                    Facts::from_masks(4, 1, 8),
                    nibble | Facts::constant(16, others),
                ],
            )
        };
        let concrete = |values: &[u128]| {
            op.evaluate(
                4,
                &[
                    Word::new(4, values[0]),
                    Word::new(4, 0b1010),
                    Word::new(16, values[1] << position | others),
                ],
            )
        };
        Check { name: "prmt", widths: &[4, 4], transfer: &transfer, concrete: &concrete }.exhaustively(Sound);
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
