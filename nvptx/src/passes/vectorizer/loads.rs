//! Adjacent loads become one load of words, at the place of the first.

use ptx_opt_dag::{Def, Inst, Register};
use ptx_opt_known_bits::word::{mask, signed};
use ptx_opt_syntax::Type;

use super::Vectorizer;
use super::groups::{Group, groups};
use super::memory_op::MemoryOp;
use crate::function::{NewInst, OperandValue, Predicate};
use crate::nodes::{NvOp, Op};
use crate::opcode::{Operation, Spelling};
use crate::reasons;
use crate::remarks::Evidence;

/// How many instructions may lie between a narrow load and the one that packs it into a word.
const MAX_PACKING_STEPS: u32 = 3;

impl Vectorizer<'_, '_, '_> {
    pub(super) fn merge_loads(&mut self, ops: &mut [MemoryOp]) {
        for group in self.load_groups(ops) {
            self.load_group(&group, ops, false);
        }
    }

    pub(super) fn load_groups(&self, ops: &[MemoryOp]) -> Vec<Group> {
        groups(ops, true, |group| self.pays(group, ops))
    }

    /// A speculative load has no guard, and may read bytes that no member does.
    pub(super) fn load_group(&mut self, group: &Group, ops: &mut [MemoryOp], is_speculative: bool) {
        let anchor = &ops[group.anchor];
        let aligned = group.aligned_member(ops);
        let word = anchor.width.max(32);
        let bits = 8 * group.bytes as u32;
        let words = Vec::from_iter((0..bits.div_ceil(word)).map(|_| self.editor.fresh_register(word)));

        let guard = if is_speculative { None } else { self.guard(anchor) };
        let passthrough = guard.and_then(|_| self.passthrough(group, ops));
        let mut load = Vec::new();
        if guard.is_some() {
            for (position, &register) in words.iter().enumerate() {
                let kept = passthrough.as_ref().map_or(OperandValue::Immediate(0), |all| all[position]);
                load.push(NewInst::copy(word, register, kept));
            }
        }
        load.push(
            self.new_access(anchor, group.offset, Type::untyped(word.min(bits)), &words).guarded(guard),
        );
        // For each member, the guard under which it takes its element, unless the word has what it would keep.
        let element_guards =
            Vec::from_iter(group.members.iter().map(|&member| match (guard, &passthrough) {
                (Some(_), Some(_)) => None,
                (Some(_), None) => self.guard(&ops[member]),
                (None, _) => self.blend(member, group, ops, &words, &mut load),
            }));

        for (&member, guard) in group.members.iter().zip(element_guards) {
            let op = &mut ops[member];
            let mut new = if member == group.anchor { std::mem::take(&mut load) } else { Vec::new() };
            for (lane, (destination, width)) in (0..).zip(self.destinations(op.inst)) {
                let position = 8 * (op.offset - group.offset) as u32 + lane * op.width;
                let element = self.take_element(
                    op,
                    width,
                    words[(position / word) as usize],
                    position % word,
                    &mut new,
                );
                new.push(NewInst::copy(width, destination, element).guarded(guard));
            }
            if is_speculative {
                self.replace(op, new, reasons::READABLE_BLOCK, None);
            } else {
                let evidence = aligned.map(|access| Evidence::Aligned { access, bytes: group.bytes });
                self.replace(op, new, reasons::ADJACENT_LOADS, evidence);
            }
            op.moved_to = Some(group.anchor);
        }
    }

    /// Puts the constant that a narrow load would keep into its word, so that the word need not be packed again.
    /// Returns the load's guard if that cannot be done.
    fn blend(
        &self,
        member: usize,
        group: &Group,
        ops: &[MemoryOp],
        words: &[Register],
        new: &mut Vec<NewInst>,
    ) -> Option<Predicate> {
        let load = &ops[member];
        let own_guard = self.guard(load)?;
        let mut members = group.members.iter().map(|&index| &ops[index]);
        let is_alone =
            members.all(|other| other.lanes == 1 && (other.inst == load.inst || other.offset != load.offset));
        let kept = self.kept_constants(load).next().flatten();
        let (Some(guard), Some(kept), true) =
            (self.guard_at(load, &ops[group.anchor]), kept, is_alone && load.width < 32)
        else {
            return Some(own_guard);
        };
        let position = 8 * (load.offset - group.offset) as u32;
        let word = words[position as usize / 32];
        let field = (mask(load.width) as u32) << (position % 32);
        for (name, bits, neutral) in [("and", !field, !0), ("or", (kept as u32) << (position % 32), 0)] {
            if bits != neutral {
                let sources = [word.into(), OperandValue::Immediate(bits.into())];
                let step = NewInst::compute(Spelling::Typed(name, Type::untyped(32)), word, &sources);
                new.push(step.guarded(Some(guard.negated())));
            }
        }
        None
    }

    fn pays(&self, group: &Group, ops: &[MemoryOp]) -> bool {
        match &ops[group.anchor] {
            MemoryOp { width: ..32, .. } => self.narrow_elements_pay(group, ops),
            anchor => anchor.key.guard.is_none() || self.passthrough(group, ops).is_some(),
        }
    }

    /// Taking a word apart costs an instruction a piece, which is wasted unless they are put together again.
    pub(super) fn narrow_elements_pay(&self, group: &Group, ops: &[MemoryOp]) -> bool {
        let mut defs = group.members.iter().flat_map(|&member| self.ssa.defs_of(ops[member].inst));
        self.merges_loose_elements || defs.all(|def| self.is_packed(def, MAX_PACKING_STEPS))
    }

    fn is_packed(&self, def: Def, steps: u32) -> bool {
        let packs = |user: Inst| match self.editor.inst(user).opcode.operation() {
            Some(
                Operation::Pack
                | Operation::Store(..)
                | Operation::Node(Op::Or | Op::Target(NvOp::Permute(_) | NvOp::FieldInsert)),
            ) => true,
            Some(
                Operation::Move
                | Operation::Convert { .. }
                | Operation::Node(Op::Shl | Op::And)
                | Operation::Product(_),
            ) => steps > 0 && self.ssa.defs_of(user).all(|next| self.is_packed(next, steps - 1)),
            _ => false,
        };
        matches!(self.ssa.users(def), &[(user, _)] if packs(user))
    }

    /// For each lane of a guarded load, the bits in memory that would load as what its register keeps.
    pub(super) fn kept_constants(&self, load: &MemoryOp) -> impl Iterator<Item = Option<u128>> {
        self.ssa.defs_of(load.inst).map(move |def| {
            let kept = self.analysis.facts.of(self.ssa.def(*self.ssa.incoming(def).first()?).value);
            let bits = kept.as_constant()? & mask(load.width);
            let loaded =
                if load.is_signed() { signed(load.width, bits) as u128 & mask(kept.width()) } else { bits };
            (kept.as_constant() == Some(loaded)).then_some(bits)
        })
    }

    /// What each word of a group with one guard is to hold if that fails, if all of it is known at the anchor.
    fn passthrough(&self, group: &Group, ops: &[MemoryOp]) -> Option<Vec<OperandValue>> {
        let ssa = self.ssa;
        let anchor = &ops[group.anchor];
        let members = group.members.iter().map(|&member| &ops[member]);
        let lanes = members.flat_map(|op| ssa.defs_of(op.inst).zip(self.kept_constants(op)));
        if anchor.width < 32 {
            let constants = lanes.map(|(_, kept)| kept).collect::<Option<Vec<_>>>()?;
            let packed =
                |lanes: &[u128]| lanes.iter().rev().fold(0, |word, lane| word << anchor.width | lane);
            let words = constants.chunks(32 / anchor.width as usize).map(packed);
            return Some(words.map(|bits| OperandValue::Immediate(bits as u64)).collect());
        }
        let words = lanes.map(|(def, constant)| {
            if let Some(bits) = constant {
                return Some(OperandValue::Immediate(bits as u64));
            }
            let register = ssa.def(def).register;
            let is_there = ssa.reaches(*ssa.incoming(def).first()?, anchor.inst)
                && self.editor.can_name(register, anchor.inst);
            (is_there && ssa.register_width(register) == anchor.width).then_some(register.into())
        });
        words.collect()
    }

    /// A register of this width with the element that starts at a bit of a word, extended as the load would.
    fn take_element(
        &mut self,
        load: &MemoryOp,
        width: u32,
        word: Register,
        position: u32,
        new: &mut Vec<NewInst>,
    ) -> Register {
        let mut element = word;
        if position > 0 {
            element = self.editor.fresh_register(32);
            let sources = [word.into(), OperandValue::Immediate(position.into())];
            new.push(NewInst::compute(Spelling::Typed("shr", Type::integer(false, 32)), element, &sources));
        }
        if width == load.width && width >= 32 {
            return element;
        }
        let extended = self.editor.fresh_register(width);
        new.push(NewInst::resize(load.is_signed(), (width, extended), (load.width, element)));
        extended
    }
}
