//! Passes on to the optimizer what flags, attributes and metadata promise.
//!
//! Most promise only that a value is as they say or else poison, and a register can hold anything for poison. So
//! they are passed on only where poison would make the program undefined.

use ptx_opt_ir::{
    Block, Body, Cast, Flags, Inst, Instruction, IntegerOp, Knowledge, Module, Op, Result, Type, Value, stem,
};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;
use ptx_opt_nvptx::function::Metadata;
use rustc_hash::FxHashSet;

use super::Lowering;
use crate::code::{Scalar, Space};

fn has_attribute(module: &Module, call: &Instruction, name: &str) -> bool {
    let Op::Call(details) = &call.op else { return false };
    let callee = call.callee().and_then(|callee| module[module.symbol_of(callee)?].function());
    [Some(details.attributes), callee.map(|it| it.attributes)]
        .into_iter()
        .flatten()
        .any(|set| module.attribute_sets[set].has(name))
}

fn is_extremum(module: &Module, call: &Instruction) -> bool {
    module.intrinsic(call).is_some_and(|name| matches!(stem(name), "smin" | "smax" | "umin" | "umax"))
}

/// Whether there are masked loads, and no call that could free what they read.
pub fn has_use_for_extents(module: &Module, body: &Body) -> bool {
    let may_free = |it: &Instruction| {
        let is_harmless = module.intrinsic(it).is_some_and(|name| !name.starts_with("stackrestore"));
        it.callee().is_some() && !is_harmless && !has_attribute(module, it, "nofree")
    };
    body.instructions.values().any(|it| matches!(it.op, Op::Masked(kind, _) if kind.is_load()))
        && !body.instructions.values().any(may_free)
}

impl Lowering<'_, '_> {
    /// The instructions of a block whose result, were it poison, would make the rest of the block undefined.
    pub(super) fn never_poison(&self, block: Block) -> FxHashSet<Inst> {
        let (mut needed, mut sure) = (FxHashSet::<Value>::default(), FxHashSet::default());
        for (inst, instruction) in self.body.of_block(block).rev().filter(|_| self.code.keeps_metadata()) {
            let (operands, is_sure) = (&instruction.operands[..], needed.remove(&Value::Result(inst)));
            sure.extend(is_sure.then_some(inst));
            let is_call = matches!(instruction.op, Op::Call(_));
            if is_call && !has_attribute(self.module, instruction, "willreturn")
                || instruction.flags.contains(Flags::VOLATILE)
            {
                needed = FxHashSet::default();
            }
            let demanded = match instruction.op {
                Op::Integer(_) | Op::Offset(_) | Op::Compare(_) if is_sure => operands,
                Op::Cast(cast) if is_sure && cast != Cast::Bits => operands,
                Op::Call(_) if is_sure && is_extremum(self.module, instruction) => operands,
                Op::Select if is_sure => &operands[..1],
                Op::Load(_) | Op::Update(..) | Op::CompareExchange(..) | Op::Switch => &operands[..1],
                Op::Store(_)
                | Op::Integer(IntegerOp::UDiv | IntegerOp::SDiv | IntegerOp::URem | IntegerOp::SRem) => {
                    &operands[1..]
                }
                Op::Branch => operands,
                _ => &[],
            };
            needed.extend(demanded.iter().filter(|it| matches!(it, Value::Result(_))));
        }
        sure
    }

    /// Its code starts at `start`.
    pub(super) fn annotate_result(
        &self,
        inst: Inst,
        instruction: &Instruction,
        is_sure: bool,
        start: usize,
    ) -> Result<()> {
        let (code, &Instruction { ref op, flags, ty, ref operands, .. }) = (&self.code, instruction);
        let result = self.held(Value::Result(inst))?;
        if matches!(op, Op::Call(_)) || !instruction.attachments.is_empty() {
            let knowledge = self.module.knowledge_of(instruction);
            if knowledge.is_defined || is_sure {
                self.annotate_knowledge(&result, ty, self.space_of(Value::Result(inst)), knowledge)?;
            }
        }
        let (true, false, &[result]) = (is_sure, flags.is_empty(), &result[..]) else { return Ok(()) };
        let (width, constant) = (
            self.types.width(self.type_of(operands[0])),
            operands.get(1).and_then(|&it| self.module.uniform_bits(it)),
        );
        let of_operand = match (op, constant) {
            (Op::Cast(Cast::ZeroExtend), _) => Facts::between(width, 0, mask(width - 1)),
            (Op::Cast(Cast::Truncate), _) if flags.contains(Flags::NUW) => {
                Facts::unknown(result.width).zext(width)
            }
            (Op::Cast(Cast::Truncate), _) => Facts::unknown(result.width).sext(width),
            (Op::Integer(IntegerOp::Or), Some(bits)) => Facts::from_masks(width, bits, 0),
            (Op::Integer(IntegerOp::LShr | IntegerOp::AShr), Some(amount)) if amount < width.into() => {
                Facts::aligned(width, amount as u32)
            }
            (Op::Integer(IntegerOp::UDiv | IntegerOp::SDiv), Some(divisor @ 1..)) => {
                Facts::aligned(width, divisor.trailing_zeros())
            }
            (Op::Integer(IntegerOp::Add | IntegerOp::Sub | IntegerOp::Mul | IntegerOp::Shl), _) => {
                if matches!(width, 16 | 32 | 64) && code.lines_since(start) == 1 {
                    code.annotate(Metadata::no_wrap(flags.contains(Flags::NSW), flags.contains(Flags::NUW)));
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        code.annotate_value(self.scalar(operands[0])?, Metadata::range(of_operand));
        Ok(())
    }

    /// About a value that is not poison.
    pub(super) fn annotate_knowledge(
        &self,
        scalars: &[Scalar],
        ty: Type,
        space: Space,
        knowledge: Knowledge,
    ) -> Result<()> {
        // A change of space keeps only the low bits of an address.
        let is_moved = self.declared_space(ty)? != space;
        let facts = knowledge
            .facts
            .map(|it| if is_moved { Facts::aligned(it.width(), it.trailing_zeros().min(4)) } else { it });
        for &scalar in scalars {
            facts
                .filter(|it| !it.is_unknown())
                .inspect(|&facts| self.code.annotate_value(scalar, Metadata::range(facts)));
            self.annotate_extent(scalar, space, knowledge.readable, false);
            self.annotate_extent(
                scalar,
                space,
                knowledge.readable_or_null,
                knowledge.facts.is_none_or(|it| it.contains(0)),
            );
        }
        Ok(())
    }

    pub(super) fn annotate_extent(&self, address: Scalar, space: Space, bytes: u64, may_be_null: bool) {
        if self.annotates_extents && bytes > 0 {
            self.code.annotate_value(address, Metadata::dereferenceable(space.in_ptx(), bytes, may_be_null));
        }
    }
}
