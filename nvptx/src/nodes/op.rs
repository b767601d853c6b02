//! The pure operations that are PTX's own.
//!
//! They are defined for any width that divides into their lanes, so that tests can try every operand at a
//! small one.

use ptx_opt_dag::{TargetOp, Word};
use ptx_opt_known_bits::word::mask;
use ptx_opt_known_bits::{Facts, demanded};

use super::{evaluate, transfer};
use ptx_opt_syntax::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NvOp {
    /// `prmt`: low word, high word, selector.
    Permute(PermuteMode),
    /// `bfe`: value, position, length.
    FieldExtract { signed: bool },
    /// `bfi`: field, base, position, length.
    FieldInsert,
    /// `bmsk`: position, length.
    FieldMask(Overflow),
    /// `szext`: value, length.
    FieldExtend { signed: bool, overflow: Overflow },
    /// `lop3`: three values and a constant 8-bit truth table.
    Lookup,
    /// `shf`: low word, high word, amount.
    FunnelShift { left: bool, overflow: Overflow },
    /// `bfind`, with a result as wide as its operand.
    FindTopBit { signed: bool, as_shift: bool },
    /// `fns`: mask, base, offset.
    FindNthBit,
    /// `dp4a` and `dp2a`: a, b, addend. `a` has `lanes` lanes, which meet the quarters of `b` from `first`.
    DotProduct { lanes: u8, first: u8, signed: [bool; 2] },
    /// `cvta` and `cvta.to`. Where the windows lie is not documented, so it is never evaluated.
    ConvertAddress { space: Space, to_generic: bool },
    /// A function of the integer's value alone. Like all floats, it is never evaluated.
    IntegerToFloat { signed: bool, brain: bool, saturate: bool, rounding: Rounding },
}

/// What becomes of an amount that reaches the word's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Overflow {
    Clamp,
    Wrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rounding {
    Nearest,
    TowardsZero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PermuteMode {
    /// One nibble of the selector per byte.
    Nibbles,
    Forward,
    Backward,
    ReplicateByte,
    ClampLeft,
    ClampRight,
    ReplicateHalf,
}

impl PermuteMode {
    /// The nibbles that a named mode means by the two low bits of its selector.
    pub(super) fn nibbles(self) -> Option<[u128; 4]> {
        Some(match self {
            Self::Nibbles => return None,
            Self::Forward => [0x3210, 0x4321, 0x5432, 0x6543],
            Self::Backward => [0x5670, 0x6701, 0x7012, 0x0123],
            Self::ReplicateByte => [0x0000, 0x1111, 0x2222, 0x3333],
            Self::ClampLeft => [0x3210, 0x3211, 0x3222, 0x3333],
            Self::ClampRight => [0x0000, 0x1110, 0x2210, 0x3210],
            Self::ReplicateHalf => [0x1010, 0x3232, 0x1010, 0x3232],
        })
    }
}

/// The greatest position or length of `bfe` and `bfi`. At 32 bits only the low byte of a greater one counts.
/// At 64 the manual says the same but `ptxas` uses all of it, so the result is unspecified where they differ.
pub(super) const FIELD_LIMIT: u128 = 255;

impl TargetOp for NvOp {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "prmt" => Self::Permute(PermuteMode::Nibbles),
            "bfe.u" => Self::FieldExtract { signed: false },
            "bfe.s" => Self::FieldExtract { signed: true },
            "szext.clamp.u" => Self::FieldExtend { signed: false, overflow: Overflow::Clamp },
            "szext.clamp.s" => Self::FieldExtend { signed: true, overflow: Overflow::Clamp },
            "szext.wrap.u" => Self::FieldExtend { signed: false, overflow: Overflow::Wrap },
            "szext.wrap.s" => Self::FieldExtend { signed: true, overflow: Overflow::Wrap },
            "lop3" => Self::Lookup,
            _ => return None,
        })
    }

    fn evaluate(self, width: u32, operands: &[Word]) -> Option<u128> {
        evaluate::evaluate(self, width, operands)
    }

    fn transfer(self, width: u32, operands: &[Facts]) -> Facts {
        transfer::transfer(self, width, operands)
    }

    fn demanded_operand_bits(self, bits: u128, own: usize, operands: &[Facts]) -> u128 {
        let constant = |position: usize| operands[position].as_constant();
        let lane = operands[0].width() / 4;
        match (self, own) {
            (Self::FieldExtract { signed }, 0) => match (constant(1), constant(2)) {
                (Some(position @ ..=FIELD_LIMIT), Some(length @ 1..=FIELD_LIMIT))
                    if position + length <= operands[0].width().into() =>
                {
                    let length = length as u32;
                    (if signed { demanded::by_sext(bits, length) } else { bits & mask(length) }) << position
                }
                _ => u128::MAX,
            },
            (Self::Permute(PermuteMode::Nibbles), 2) if constant(2).is_none() => 0xffff,
            (Self::Permute(PermuteMode::Nibbles), 0 | 1) => constant(2).map_or(u128::MAX, |selector| {
                let used = (0..4).filter(|index| bits >> (lane * index) & mask(lane) != 0);
                let picked = used.map(|index| (selector >> (4 * index) & 7) as u32);
                picked.fold(0, |all, byte| all | mask(lane) << (lane * byte)) >> (4 * lane * own as u32)
            }),
            _ => u128::MAX,
        }
    }

    fn unchanged_bits(self, own: usize, operands: &[Facts]) -> u128 {
        match (self, own) {
            (Self::FieldExtract { .. }, 0)
                if operands[1].as_constant() == Some(0) && operands[2].unsigned_max() <= FIELD_LIMIT =>
            {
                mask((operands[2].unsigned_min() as u32).min(operands[0].width()))
            }
            _ => 0,
        }
    }
}
