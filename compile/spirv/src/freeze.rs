//! `freeze`, which SPIR-V lacks.
//!
//! A driver may treat an undefined result as LLVM treats poison. It cannot see through a volatile load, so that gives one
//! fixed value.

use ptx_opt_ir::{self as ir, Cast, ConstantKind, Function, IntegerOp, Result, Value};
use rspirv::dr::Operand::{IdRef, LiteralBit32};
use rspirv::spirv::{MemoryAccess, Op};

use crate::{Typed, Writer};

/// How many instructions deep a value is searched for an undefined result.
const MAX_DEPTH: u32 = 6;

impl Writer<'_> {
    pub(crate) fn freeze(&mut self, function: &Function, operand: Value) -> Result<Typed> {
        let value = self.values[&operand];
        if self.is_fixed(function, operand, MAX_DEPTH) { Ok(value) } else { self.through_memory(value) }
    }

    /// Whether it has one value in the output, which has no flags such as `nsw`, and zeros for undefined constants.
    fn is_fixed(&self, function: &Function, value: Value, depth: u32) -> bool {
        let module = self.module;
        let instruction = match value {
            Value::Constant(constant) => {
                return !matches!(module.constant_kind(constant), ConstantKind::Expression(..));
            }
            Value::Parameter(number) => {
                return function.is_kernel() || function.parameters[number as usize].has("noundef");
            }
            Value::Result(inst) => &function.body.as_ref().expect("it has instructions").instructions[inst],
        };
        let is_below = |operand, limit: u32| module.uniform_bits(operand).is_some_and(|it| it < limit.into());
        let is_total = match instruction.op {
            ir::Op::Freeze => return true,
            _ if module.knowledge_of(instruction).is_defined => return true,
            ir::Op::Integer(IntegerOp::Shl | IntegerOp::LShr | IntegerOp::AShr) => {
                is_below(instruction.operands[1], module.types.width(instruction.ty))
            }
            ir::Op::Cast(cast) => !matches!(cast, Cast::ToSigned | Cast::ToUnsigned | Cast::Space),
            ir::Op::Integer(_) | ir::Op::Compare(_) | ir::Op::Select | ir::Op::Shuffle(_) => true,
            _ => false,
        };
        is_total && depth > 0 && instruction.operands.iter().all(|&it| self.is_fixed(function, it, depth - 1))
    }

    fn through_memory(&mut self, value: Typed) -> Result<Typed> {
        let ty = value.ty;
        if self.types.width(ty) == 0 {
            let count = self.types.member_count(ty);
            let member = |at| {
                let member = self.types.member(ty, at).expect("it is counted");
                let path = vec![IdRef(value.id), LiteralBit32(at as u32)];
                self.compute_with(Op::CompositeExtract, member, path).and_then(|it| self.through_memory(it))
            };

            let members = (0..count).map(member).collect::<Result<Vec<_>>>()?;
            return self.compute(Op::CompositeConstruct, ty, &members);
        }
        let is_integer = self.types.is_integer(ty);
        let stored = if is_integer { self.as_number(value, false)? } else { value };
        let variable = IdRef(self.private_variable(stored.ty)?);
        // A driver may drop the store of an undefined value, and PoCL crashes if that is a variable's only one.
        for new in [self.declare_constant(Op::ConstantNull, stored.ty, Vec::new())?, stored] {
            self.push(Op::Store, None, vec![variable.clone(), IdRef(new.id), MemoryAccess::VOLATILE.into()])?;
        }
        let loaded = self.compute_with(Op::Load, stored.ty, vec![variable, MemoryAccess::VOLATILE.into()])?;
        // This also clears the bits above an odd width.
        if is_integer { self.resize(loaded, false, ty) } else { Ok(loaded) }
    }
}
