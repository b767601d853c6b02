//! The right side of a rule. The rewriter and the prover build it with the same code.

use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use super::{Expression, Variable};
use crate::op::{AMOUNT_WIDTH, MAX_OPERANDS};
use crate::{Op, TargetOp};

pub enum Template<O> {
    Bound(Variable),
    /// A constant, cut to the width that its place calls for.
    Computed(Expression),
    Op(Op<O>, Vec<Self>),
    /// A template in a place whose width is computed from other widths.
    Sized(Expression, Box<Self>),
}

/// Makes the values of a right side, given a match of the left.
pub trait Builder<O> {
    type Value;

    fn bound(&self, variable: Variable) -> Self::Value;
    fn width(&self, value: &Self::Value) -> u32;
    fn computed(&mut self, expression: &Expression, width: u32) -> Self::Value;
    fn op(&mut self, op: Op<O>, width: u32, operands: &[Self::Value]) -> Self::Value;
}

impl<O: TargetOp> Template<O> {
    /// The operation that it ends with, if it makes one.
    pub(crate) fn root(&self) -> Option<Op<O>> {
        match self {
            Self::Op(op, _) => Some(*op),
            Self::Sized(_, inner) => inner.root(),
            Self::Bound(_) | Self::Computed(_) => None,
        }
    }

    /// Builds the template as a value of `width` bits.
    pub fn build<B: Builder<O>>(&self, builder: &mut B, width: u32) -> B::Value {
        let (op, templates) = match self {
            Self::Bound(variable) => return builder.bound(*variable),
            Self::Computed(expression) => return builder.computed(expression, width),
            Self::Sized(_, inner) => return inner.build(builder, self.own_width(builder).unwrap_or(width)),
            Self::Op(op, templates) => (*op, templates),
        };
        let mut operands = SmallVec::<[B::Value; MAX_OPERANDS]>::new();
        // A constant is as wide as what it is compared with.
        let beside = templates.iter().find_map(|template| template.own_width(builder));
        for (position, template) in templates.iter().enumerate() {
            let width = template.own_width(builder).unwrap_or(match (op, position) {
                (Op::Shl | Op::LShr | Op::AShr | Op::Extract, 1) => AMOUNT_WIDTH,
                (Op::Eq | Op::Ult | Op::Slt, _) => beside.unwrap_or(width),
                _ => width,
            });
            operands.push(template.build(builder, width));
        }
        if matches!(op, Op::Extract | Op::ZExt | Op::SExt) && builder.width(&operands[0]) == width {
            return operands.swap_remove(0);
        }
        builder.op(op, width, &operands)
    }

    /// The width that the template has wherever it stands; `None` if it takes the width of its place.
    fn own_width(&self, builder: &impl Builder<O>) -> Option<u32> {
        match self {
            Self::Bound(variable) => Some(builder.width(&builder.bound(*variable))),
            Self::Sized(width, _) => {
                let widths = |variable| Facts::unknown(builder.width(&builder.bound(variable)));
                Some(width.evaluate(&widths).max(1) as u32)
            }
            Self::Computed(_) | Self::Op(Op::Extract | Op::ZExt | Op::SExt, _) => None,
            Self::Op(Op::Eq | Op::Ult | Op::Slt, _) => Some(1),
            Self::Op(Op::Concat, halves) => halves.iter().map(|half| half.own_width(builder)).sum(),
            Self::Op(Op::Select, operands) => operands[1].own_width(builder),
            Self::Op(_, operands) => operands[0].own_width(builder),
        }
    }
}
