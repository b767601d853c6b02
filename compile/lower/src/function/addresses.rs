//! `getelementptr`. Its constants are gathered at the end, where an access can take them as its offset.

use ptx_opt_ir::{Cast, Flags, IntegerOp, Op, Result, Step, Type, Value};
use ptx_opt_known_bits::word::signed;

use super::Lowering;
use super::instructions::lane;
use crate::code::{Scalar, Space};

/// How many extensions and additions of an index are looked through.
const MAX_STEPS: usize = 6;

/// What a machine load or store can add to its address.
const MAX_DISPLACEMENT: u128 = (1 << 23) - 1;

/// An index as an extended value plus a constant.
struct Index {
    value: Value,
    is_signed: bool,
    addend: u128,
}

impl Lowering<'_, '_> {
    pub(super) fn offset(
        &self,
        element: Type,
        operands: &[Value],
        ty: Type,
        space: Space,
    ) -> Result<Vec<Scalar>> {
        let (code, width, bases) = (&self.code, self.types.width(ty), self.in_space(operands[0], space)?);
        let mut sums =
            Vec::from_iter((0..self.types.lanes(ty).unwrap_or(1)).map(|at| lane(&bases, at as usize)));
        let mut constant = 0u128;
        if let [sum] = &mut sums[..] {
            (*sum, constant) = self.displacements.borrow().get(sum).copied().unwrap_or((*sum, 0));
        }
        for step in self.module.steps(element, &operands[1..]) {
            let (addend, stride) = match step {
                Step::Field(offset) => (1, offset),
                Step::Index(index, stride) => match self.module.uniform_bits(index) {
                    Some(bits) => (signed(self.types.width(self.type_of(index)), bits) as u128, stride),
                    None => {
                        let Index { value, is_signed, addend } = self.peeled(index, width);
                        let lanes = self.value(value)?;
                        for (at, sum) in sums.iter_mut().enumerate() {
                            *sum = code.add(*sum, code.scaled(lane(&lanes, at), is_signed, stride, width));
                        }
                        (addend, stride)
                    }
                },
            };
            constant = constant.wrapping_add(addend.wrapping_mul(stride.into()));
        }
        let addresses = Vec::from_iter(sums.iter().map(|&sum| code.add(sum, sum.like(constant))));
        if let (&[address], true) =
            (&addresses[..], signed(width, constant).unsigned_abs() <= MAX_DISPLACEMENT)
        {
            self.displacements.borrow_mut().insert(address, (sums[0], constant));
        }
        Ok(addresses)
    }

    /// A constant comes out of an extension only where the flags say that the sum does not wrap.
    fn peeled(&self, value: Value, pointer_width: u32) -> Index {
        let (mut index, mut is_positive) = (Index { value, is_signed: true, addend: 0 }, false);
        for _ in 0..MAX_STEPS {
            let Some(instruction) = self.body.producer(index.value) else { break };
            let (flags, width) = (instruction.flags, self.types.width(instruction.ty));
            let constant = instruction.operands.get(1).and_then(|&it| self.module.uniform_bits(it));
            let stays_in_range = width >= pointer_width
                || flags.contains(Flags::DISJOINT)
                || flags.contains(if index.is_signed { Flags::NSW } else { Flags::NUW })
                || flags.contains(Flags::NUW) && is_positive;
            match (&instruction.op, constant) {
                (Op::Cast(Cast::SignExtend), _) if index.is_signed => is_positive = false,
                // As signed, it is the same as the index of a neighbour that is sign-extended.
                (Op::Cast(Cast::ZeroExtend), _) => {
                    [index.is_signed, is_positive] = [flags.contains(Flags::NNEG); 2]
                }
                (Op::Integer(op @ (IntegerOp::Add | IntegerOp::Or)), Some(bits))
                    if stays_in_range && (*op == IntegerOp::Add || flags.contains(Flags::DISJOINT)) =>
                {
                    index.addend = index.addend.wrapping_add(if index.is_signed {
                        signed(width, bits) as u128
                    } else {
                        bits
                    });
                    is_positive &= flags.intersects(Flags::NUW | Flags::DISJOINT);
                }
                _ => break,
            }
            index.value = instruction.operands[0];
        }
        index
    }
}
