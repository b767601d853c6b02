//! Pure operations: their meaning on numbers and on facts.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::{self, mask};
use smallvec::SmallVec;

use crate::TargetOp;

/// The most operands that a pure operation has.
pub(crate) const MAX_OPERANDS: usize = 4;

/// The width of the constants that give a field's offset or a shift's amount.
pub(crate) const AMOUNT_WIDTH: u32 = 32;

/// A number with a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub width: u32,
    /// Zero above `width`.
    pub bits: u128,
}

impl Word {
    pub fn new(width: u32, bits: u128) -> Self {
        Self { width, bits: bits & mask(width) }
    }

    pub fn signed(self) -> i128 {
        word::signed(self.width, self.bits)
    }

    /// The value, or `limit` if that is less.
    pub fn clamped(self, limit: u32) -> u32 {
        self.bits.min(limit.into()) as u32
    }
}

/// An operation without effects. Arithmetic wraps; operands have the result's width unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op<T> {
    Add,
    Sub,
    Mul,
    /// Unspecified for a zero divisor, like the other three divisions.
    UDiv,
    URem,
    /// Also unspecified for the most negative number over -1, like `SRem`.
    SDiv,
    SRem,
    Neg,
    Abs,
    UMin,
    UMax,
    SMin,
    SMax,
    And,
    Or,
    Xor,
    Not,
    /// A shift's amount has any width, and clamps at the result's.
    Shl,
    LShr,
    AShr,
    /// A comparison's result is one bit wide.
    Eq,
    Ult,
    Slt,
    /// `condition ? if_true : if_false`.
    Select,
    ZExt,
    SExt,
    /// The bits of the first operand from the constant offset in the second. A lane, or a truncation.
    Extract,
    /// The first operand in the low bits, the second above it.
    Concat,
    CountOnes,
    CountLeadingZeros,
    ReverseBits,
    Target(T),
}

impl<T: TargetOp> Op<T> {
    /// The operation that rules call `name`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "add" => Self::Add,
            "sub" => Self::Sub,
            "mul" => Self::Mul,
            "udiv" => Self::UDiv,
            "urem" => Self::URem,
            "sdiv" => Self::SDiv,
            "srem" => Self::SRem,
            "neg" => Self::Neg,
            "abs" => Self::Abs,
            "umin" => Self::UMin,
            "umax" => Self::UMax,
            "smin" => Self::SMin,
            "smax" => Self::SMax,
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "not" => Self::Not,
            "shl" => Self::Shl,
            "lshr" => Self::LShr,
            "ashr" => Self::AShr,
            "eq" => Self::Eq,
            "ult" => Self::Ult,
            "slt" => Self::Slt,
            "select" => Self::Select,
            "zext" => Self::ZExt,
            "sext" => Self::SExt,
            "extract" => Self::Extract,
            "concat" => Self::Concat,
            "count-ones" => Self::CountOnes,
            "count-leading-zeros" => Self::CountLeadingZeros,
            "reverse-bits" => Self::ReverseBits,
            _ => Self::Target(T::named(name)?),
        })
    }

    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | UMin | UMax | SMin | SMax | And | Or | Xor | Eq)
    }

    pub(crate) fn may_be_unspecified(self) -> bool {
        matches!(self, Self::UDiv | Self::URem | Self::SDiv | Self::SRem)
    }

    /// The `width`-bit result, or `None` where it is unspecified.
    pub fn evaluate(self, width: u32, operands: &[Word]) -> Option<u128> {
        let (a, b) = (operands[0], operands[1.min(operands.len() - 1)]);
        let signed_division = || {
            let overflows = a.bits == 1 << (width - 1) && b.signed() == -1;
            (b.bits != 0 && !overflows).then(|| (a.signed(), b.signed()))
        };
        let bits = match self {
            Self::Add => a.bits.wrapping_add(b.bits),
            Self::Sub => a.bits.wrapping_sub(b.bits),
            Self::Mul => a.bits.wrapping_mul(b.bits),
            Self::UDiv => a.bits.checked_div(b.bits)?,
            Self::URem => a.bits.checked_rem(b.bits)?,
            Self::SDiv => signed_division().map(|(a, b)| a / b)? as u128,
            Self::SRem => signed_division().map(|(a, b)| a % b)? as u128,
            Self::Neg => a.bits.wrapping_neg(),
            Self::Abs => a.signed().unsigned_abs(),
            Self::UMin => a.bits.min(b.bits),
            Self::UMax => a.bits.max(b.bits),
            Self::SMin => a.signed().min(b.signed()) as u128,
            Self::SMax => a.signed().max(b.signed()) as u128,
            Self::And => a.bits & b.bits,
            Self::Or => a.bits | b.bits,
            Self::Xor => a.bits ^ b.bits,
            Self::Not => !a.bits,
            Self::Shl => a.bits.unbounded_shl(b.clamped(width)),
            Self::LShr => a.bits.unbounded_shr(b.clamped(width)),
            Self::AShr => a.signed().unbounded_shr(b.clamped(width)) as u128,
            Self::Eq => (a.bits == b.bits).into(),
            Self::Ult => (a.bits < b.bits).into(),
            Self::Slt => (a.signed() < b.signed()).into(),
            Self::Select => operands[if a.bits == 1 { 1 } else { 2 }].bits,
            Self::ZExt => a.bits,
            Self::SExt => a.signed() as u128,
            Self::Extract => a.bits >> b.bits,
            Self::Concat => a.bits | b.bits << a.width,
            Self::CountOnes => a.bits.count_ones().into(),
            Self::CountLeadingZeros => (a.bits.leading_zeros() - (word::MAX_WIDTH - width)).into(),
            Self::ReverseBits => a.bits.reverse_bits() >> (word::MAX_WIDTH - width),
            Self::Target(op) => op.evaluate(width, operands)?,
        };
        Some(bits & mask(width))
    }

    /// What is known about the `width`-bit result: exactly that, if the operands are constants.
    pub fn facts(self, width: u32, operands: &[Facts]) -> Facts {
        if operands.iter().all(|facts| facts.as_constant().is_some()) {
            let words: SmallVec<[Word; MAX_OPERANDS]> =
                operands.iter().map(|facts| Word::new(facts.width(), facts.ones())).collect();
            if let Some(bits) = self.evaluate(width, &words) {
                return Facts::constant(width, bits);
            }
        }
        self.transfer(width, operands)
    }

    fn transfer(self, width: u32, operands: &[Facts]) -> Facts {
        let (a, b) = (operands[0], operands[1.min(operands.len() - 1)]);
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::UDiv => a.udiv(b),
            Self::URem => a.urem(b),
            Self::SDiv => a.sdiv(b),
            Self::SRem => a.srem(b),
            Self::Neg => -a,
            Self::Abs => a.abs(),
            Self::UMin => a.umin(b),
            Self::UMax => a.umax(b),
            Self::SMin => a.smin(b),
            Self::SMax => a.smax(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Not => !a,
            Self::Shl => a.shl(b),
            Self::LShr => a.lshr(b),
            Self::AShr => a.ashr(b),
            Self::Eq => a.equals(b),
            Self::Ult => a.ult(b),
            Self::Slt => a.slt(b),
            Self::Select => Facts::select(a, b, operands[2]),
            Self::ZExt => a.zext(width),
            Self::SExt => a.sext(width),
            Self::Extract => a.extract(b.as_constant().expect("an offset is constant") as u32, width),
            Self::Concat => a.concat(b),
            Self::CountOnes => a.count_ones(),
            Self::CountLeadingZeros => a.count_leading_zeros(),
            Self::ReverseBits => a.reverse_bits(),
            Self::Target(op) => op.transfer(width, operands),
        }
    }
}
