//! What is known about the results of PTX's own operations.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;

use super::op::{FIELD_LIMIT, NvOp, Overflow, PermuteMode};
use ptx_opt_syntax::Space;

/// A window in the generic address space keeps at least 16-byte alignment, or an aligned `ld.v4.b32` could
/// not go through it. The manual promises no more.
const WINDOW_TRAILING_ZEROS: u32 = 4;

pub(super) fn transfer(op: NvOp, width: u32, operands: &[Facts]) -> Facts {
    known(op, width, operands).unwrap_or(Facts::unknown(width))
}

/// `None` where nothing is.
fn known(op: NvOp, width: u32, operands: &[Facts]) -> Option<Facts> {
    let low_bits =
        |operand: usize, kept: u128| operands[operand] & Facts::constant(operands[operand].width(), kept);
    let amount = |operand: usize, overflow| match overflow {
        Overflow::Clamp => operands[operand],
        Overflow::Wrap => low_bits(operand, (width - 1).into()),
    };
    let field = |operand: usize| {
        (width <= 32 || operands[operand].unsigned_max() <= FIELD_LIMIT)
            .then(|| low_bits(operand, FIELD_LIMIT))
    };
    let ones = |count: u32| Facts::constant(width, mask(count));
    let a = operands[0];
    Some(match op {
        NvOp::Permute(mode) => permute(mode, a.concat(operands[1]), operands[2]),
        NvOp::FieldExtract { signed } => {
            let shifted = if signed { a.ashr(field(1)?) } else { a.lshr(field(1)?) };
            field(2)?.join_cases(width, |length| extend(shifted, length, signed))
        }
        NvOp::FieldInsert => {
            let lengths = field(3)?;
            field(2)?.join_cases(width, |position| {
                let position = Facts::constant(u32::BITS, position.into());
                let inserted = a.shl(position);
                lengths.join_cases(width, |length| {
                    let replaced = ones(length).shl(position);
                    (inserted & replaced) | (operands[1] & !replaced)
                })
            })
        }
        NvOp::FieldMask(overflow) => amount(1, overflow).join_cases(width, ones).shl(amount(0, overflow)),
        NvOp::FieldExtend { signed, overflow } => {
            amount(1, overflow).join_cases(width, |length| extend(a, length, signed))
        }
        NvOp::Lookup => lookup([a, operands[1], operands[2]], operands[3].as_constant()?),
        NvOp::FunnelShift { left, overflow } => amount(2, overflow).join_cases(width, |amount| {
            a.concat(operands[1]).extract(if left { width - amount } else { amount }, width)
        }),
        NvOp::FindTopBit { signed, as_shift } => find_top_bit(a, signed, as_shift, width),
        NvOp::FindNthBit if operands[1].unsigned_max() < width.into() => {
            Facts::between(width, 0, (width - 1).into()).join(ones(width))
        }
        NvOp::DotProduct { lanes, first, signed } => {
            // Nearly every addend is an unknown accumulator, and the products are slow to work out.
            let addend = Some(operands[2]).filter(|addend| !addend.is_unknown())?;
            (0..u32::from(lanes)).fold(addend, |sum, lane| {
                let a_width = width / u32::from(lanes);
                let b_width = width / 4;
                let x = a.extract(lane * a_width, a_width);
                let y = operands[1].extract((u32::from(first) + lane) * b_width, b_width);
                sum + lengthen(x, signed[0], width) * lengthen(y, signed[1], width)
            })
        }
        NvOp::ConvertAddress { space: Space::Global, .. } => Facts::aligned(width, a.trailing_zeros()),
        NvOp::ConvertAddress { .. } => Facts::aligned(width, a.trailing_zeros().min(WINDOW_TRAILING_ZEROS)),
        NvOp::FindNthBit | NvOp::IntegerToFloat { .. } => return None,
    })
}

fn lengthen(value: Facts, signed: bool, width: u32) -> Facts {
    if signed { value.sext(width) } else { value.zext(width) }
}

/// The low `length` bits, extended back to the value's width.
fn extend(value: Facts, length: u32, signed: bool) -> Facts {
    match length {
        0 => Facts::constant(value.width(), 0),
        _ => lengthen(value.extract(0, length), signed, value.width()),
    }
}

/// The position grows with the value searched, which for a negative one is its complement.
fn find_top_bit(value: Facts, signed: bool, as_shift: bool, width: u32) -> Facts {
    let zero = Facts::constant(value.width(), 0);
    let non_negative = |value: Facts| value.assume_slt(zero, false).map(|(part, _)| part);
    let searched = if signed { [non_negative(value), non_negative(!value)] } else { [Some(value), None] };
    let position = |bits: u128| u128::from(if as_shift { width - 1 - bits.ilog2() } else { bits.ilog2() });
    let outcomes = searched.into_iter().flatten().flat_map(|part| {
        let found = part.assume_eq(zero, false).map(|(non_zero, _)| {
            let first = position(non_zero.unsigned_min());
            let last = position(non_zero.unsigned_max());
            Facts::between(width, first.min(last), first.max(last))
        });
        [found, part.contains(0).then(|| Facts::constant(width, mask(width)))]
    });
    outcomes.flatten().reduce(Facts::join).expect("a search finds a bit or does not")
}

/// A result bit can be 0, or 1, wherever some row of the table with that outcome fits the inputs.
fn lookup(inputs: [Facts; 3], table: u128) -> Facts {
    let mut possible = [0, 0];
    for row in 0..8 {
        let fits = |input: usize| {
            if row >> (2 - input) & 1 == 1 { !inputs[input].zeros() } else { !inputs[input].ones() }
        };
        possible[(table >> row & 1) as usize] |= fits(0) & fits(1) & fits(2);
    }
    let sign_bits = inputs.map(Facts::sign_bits).into_iter().fold(u32::MAX, u32::min);
    Facts::from_masks(inputs[0].width(), !possible[1], !possible[0]).with_sign_bits(sign_bits)
}

fn permute(mode: PermuteMode, lanes: Facts, selector: Facts) -> Facts {
    match mode.nibbles() {
        None => permute_by_nibbles(lanes, selector),
        Some(table) => selector
            .extract(0, 2)
            .join_cases(3, |row| permute_by_nibbles(lanes, Facts::constant(16, table[row as usize]))),
    }
}

fn permute_by_nibbles(lanes: Facts, selector: Facts) -> Facts {
    let lane_width = lanes.width() / 8;
    let nibbles = [0, 1, 2, 3].map(|lane| selector.extract(4 * lane, 4));
    let results = nibbles.map(|nibble| {
        nibble.join_cases(15, |nibble| {
            let picked = lanes.extract((nibble & 7) * lane_width, lane_width);
            if nibble & 8 == 0 { picked } else { picked.sign().sext(lane_width) }
        })
    });
    // Lanes that all spread the sign of one source lane, down to that lane itself, are one run.
    let mut sign_bits = 0;
    for (nibble, result) in nibbles.into_iter().zip(results).rev() {
        match (nibble.as_constant(), nibbles[3].as_constant()) {
            (Some(nibble), Some(top)) if nibble & 7 == top & 7 => sign_bits += result.sign_bits(),
            _ => break,
        }
        if result.sign_bits() < lane_width {
            break;
        }
    }
    results.into_iter().reduce(Facts::concat).expect("there are four lanes").with_sign_bits(sign_bits)
}
