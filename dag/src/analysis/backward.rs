//! What knowing more about a result says about its operands.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::{MAX_WIDTH, mask};
use smallvec::{SmallVec, smallvec};

use super::FactStack;
use crate::cache::{FactsId, OperandFacts};
use crate::op::MAX_OPERANDS;
use crate::{Inst, Op, Target, TargetOp, Value};

/// How many operations a condition is followed back through.
const MAX_DEPTH: u32 = 8;

impl<T: Target> FactStack<'_, T> {
    /// Goes on as if a predicate had this value, as `source` shows. `None` if it cannot.
    pub fn assume_bit(&mut self, predicate: Value, is_set: bool, source: Inst) -> Option<()> {
        self.assume(predicate, FactsId::bit(is_set), source)
    }

    /// The same for any facts about any value.
    pub(super) fn assume(&mut self, value: Value, known: FactsId, source: Inst) -> Option<()> {
        self.refreshed(value);
        self.assume_within(value, known, source, MAX_DEPTH)
    }

    fn assume_within(&mut self, value: Value, known: FactsId, source: Inst, depth: u32) -> Option<()> {
        let is_new = self.learn(value, known, Some(source))?;
        if !is_new || depth == 0 {
            return Some(());
        }
        let Some((op, operands)) = self.dag.as_pure(value) else {
            return Some(());
        };
        let before = OperandFacts::of(operands, |operand| self.known(operand));
        let given = self.target.cache().operands_given(op, self.known(value), before)?;
        for (&operand, known) in operands.iter().zip(given.iter()) {
            self.assume_within(operand, known, source, depth - 1)?;
        }
        Some(())
    }
}

impl<O: TargetOp> Op<O> {
    /// More facts about the first operands, if the result is in `result`. `None` if it cannot be.
    pub fn operands_given(
        self,
        result: Facts,
        operands: &[Facts],
    ) -> Option<SmallVec<[Facts; MAX_OPERANDS]>> {
        let (a, b) = (operands[0], operands[1.min(operands.len() - 1)]);
        let width = a.width();
        let amount = b.as_constant().filter(|&amount| amount < a.width().into());
        let both = |one: fn(Facts, Facts) -> Option<Facts>| Some(smallvec![one(result, b)?, one(result, a)?]);
        let pair = |(a, b)| smallvec![a, b];
        let holds = result.as_constant().map(|bit| bit == 1);
        Some(match (self, holds, amount.map(|amount| amount as u32)) {
            (Self::Eq, Some(holds), _) => pair(a.assume_eq(b, holds)?),
            (Self::Ult, Some(holds), _) => pair(a.assume_ult(b, holds)?),
            (Self::Slt, Some(holds), _) => pair(a.assume_slt(b, holds)?),
            (Self::Not, ..) => smallvec![!result],
            (Self::Neg, ..) => smallvec![-result],
            (Self::Or, ..) => both(operand_of_or)?,
            (Self::And, ..) => both(operand_of_and)?,
            (Self::Xor, ..) => smallvec![result ^ b, result ^ a],
            (Self::Add, ..) => smallvec![result - b, result - a],
            (Self::Sub, ..) => smallvec![result + b, a - result],
            (Self::ZExt | Self::SExt, ..) => smallvec![result.extract(0, width)],
            (Self::Extract, _, Some(offset)) => smallvec![with_field(a, result, offset)?],
            (Self::LShr, _, Some(shift)) => {
                smallvec![with_field(a, result.extract(0, width - shift), shift)?]
            }
            (Self::Shl, _, Some(shift)) => smallvec![with_field(a, result.extract(shift, width - shift), 0)?],
            (Self::Select, ..) => match (b.meet(result), operands[2].meet(result)) {
                (Some(_), Some(_)) => smallvec![],
                (Some(if_true), None) => smallvec![Facts::constant(1, 1), if_true],
                (None, if_false) => smallvec![Facts::constant(1, 0), b, if_false?],
            },
            _ => smallvec![],
        })
    }
}

fn operand_of_and(result: Facts, other: Facts) -> Option<Facts> {
    let width = result.width();
    Facts::from_masks(width, result.zeros() & other.ones(), result.ones()).meet(Facts::between(
        width,
        result.unsigned_min(),
        mask(width),
    ))
}

/// The bits above those that the other operand can set come from this one alone.
fn operand_of_or(result: Facts, other: Facts) -> Option<Facts> {
    let width = result.width();
    let shared = mask(MAX_WIDTH - other.may_set().leading_zeros());
    Facts::from_masks(width, result.zeros(), result.ones() & other.zeros()).meet(Facts::between(
        width,
        result.unsigned_min() & !shared,
        result.unsigned_max(),
    ))
}

/// The members of `whole` that have `field` from bit `offset` up.
fn with_field(whole: Facts, field: Facts, offset: u32) -> Option<Facts> {
    let width = whole.width();
    let top = offset + field.width();
    let placed = if offset == 0 { field } else { Facts::unknown(offset).concat(field) };
    whole.meet(if whole.unsigned_max() <= mask(top) {
        placed.zext(width)
    } else if whole.sign_bits() > width - top {
        placed.sext(width)
    } else {
        Facts::from_masks(width, placed.zeros(), placed.ones())
    })
}
