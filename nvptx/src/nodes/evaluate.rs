//! What PTX's own operations compute.

use ptx_opt_dag::Word;
use ptx_opt_known_bits::word::{MAX_WIDTH, mask};

use super::op::{FIELD_LIMIT, NvOp, Overflow, PermuteMode};

const NOT_FOUND: u128 = u128::MAX;

pub(super) fn evaluate(op: NvOp, width: u32, operands: &[Word]) -> Option<u128> {
    let reading = |field_mask| evaluate_with(op, width, operands, field_mask).map(|bits| bits & mask(width));
    reading(FIELD_LIMIT).filter(|&bits| width <= 32 || reading(u128::MAX) == Some(bits))
}

/// Only the bits of `field_mask` count in the position and length of a field.
fn evaluate_with(op: NvOp, width: u32, operands: &[Word], field_mask: u128) -> Option<u128> {
    let amount = |operand: usize, overflow| match overflow {
        Overflow::Clamp => operands[operand].clamped(width),
        Overflow::Wrap => (operands[operand].bits % u128::from(width)) as u32,
    };
    let field = |operand: usize| (operands[operand].bits & field_mask).min(width.into()) as u32;
    let a = operands[0];
    Some(match op {
        NvOp::Permute(mode) => permute(mode, a, operands[1], operands[2].bits),
        NvOp::FieldExtract { signed } => extend(extend(a.bits, width, signed, field(1)), field(2), signed, 0),
        NvOp::FieldInsert => {
            let position = field(2);
            let length = field(3);
            let replaced = mask(length) << position;
            (a.bits << position & replaced) | (operands[1].bits & !replaced)
        }
        NvOp::FieldMask(overflow) => mask(amount(1, overflow)) << amount(0, overflow),
        NvOp::FieldExtend { signed, overflow } => extend(a.bits, amount(1, overflow), signed, 0),
        NvOp::Lookup => (0..8).filter(|row| operands[3].bits >> row & 1 == 1).fold(0, |result, row| {
            let agrees = |input: usize| {
                if row >> (2 - input) & 1 == 1 { operands[input].bits } else { !operands[input].bits }
            };
            result | (agrees(0) & agrees(1) & agrees(2))
        }),
        NvOp::FunnelShift { left, overflow } => {
            let amount = amount(2, overflow);
            (a.bits | operands[1].bits << width) >> if left { width - amount } else { amount }
        }
        NvOp::FindTopBit { signed, as_shift } => {
            let bits = if signed && a.signed() < 0 { !a.bits & mask(width) } else { a.bits };
            bits.checked_ilog2().map_or(NOT_FOUND, |top| if as_shift { width - 1 - top } else { top }.into())
        }
        NvOp::FindNthBit => find_nth_bit(a, operands[1], operands[2].signed())?,
        NvOp::DotProduct { lanes, first, signed } => {
            (0..u32::from(lanes)).fold(operands[2].bits, |sum, lane| {
                let a_width = width / u32::from(lanes);
                let b_width = width / 4;
                let x = extend(a.bits >> (lane * a_width), a_width, signed[0], 0);
                let y =
                    extend(operands[1].bits >> ((u32::from(first) + lane) * b_width), b_width, signed[1], 0);
                sum.wrapping_add(x.wrapping_mul(y))
            })
        }
        NvOp::ConvertAddress { .. } | NvOp::IntegerToFloat { .. } => return None,
    })
}

/// The low `length` bits of `bits`, extended without end, from bit `position` up.
fn extend(bits: u128, length: u32, signed: bool, position: u32) -> u128 {
    match length {
        0 => 0,
        _ if signed => (Word::new(length, bits).signed() >> position.min(MAX_WIDTH - 1)) as u128,
        _ => (bits & mask(length)) >> position,
    }
}

fn permute(mode: PermuteMode, low: Word, high: Word, selector: u128) -> u128 {
    let lane_width = low.width / 4;
    let lanes = low.bits | high.bits << low.width;
    let nibbles = mode.nibbles().map_or(selector, |table| table[selector as usize & 3]);
    (0..4).fold(0, |result, lane| {
        let nibble = (nibbles >> (4 * lane)) as u32;
        let picked = Word::new(lane_width, lanes >> ((nibble & 7) * lane_width));
        let bits = if nibble & 8 == 0 { picked.bits } else { (picked.signed() >> lane_width) as u128 };
        result | (bits & mask(lane_width)) << (lane * lane_width)
    })
}

fn find_nth_bit(bits: Word, base: Word, offset: i128) -> Option<u128> {
    let base = Some(base.clamped(bits.width)).filter(|&base| base < bits.width)?;
    let is_set = |position: &u32| bits.bits >> position & 1 == 1;
    let skipped = offset.unsigned_abs().saturating_sub(1).min(MAX_WIDTH.into()) as usize;
    let found = match offset.signum() {
        0 => Some(base).filter(is_set),
        1 => (base..bits.width).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    Some(found.map_or(NOT_FOUND, u128::from))
}
