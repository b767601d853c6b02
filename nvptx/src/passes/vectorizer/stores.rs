//! Adjacent stores become one store of words, at the place of the last.

use ptx_opt_dag::Register;
use ptx_opt_known_bits::word::mask;
use ptx_opt_syntax::Type;
use smallvec::SmallVec;

use super::Vectorizer;
use super::groups::{Group, groups};
use super::memory_op::MemoryOp;
use crate::function::{NewInst, OperandValue};
use crate::opcode::Spelling;
use crate::reasons;
use crate::remarks::Evidence;

impl Vectorizer<'_, '_, '_> {
    pub(super) fn merge_stores(&mut self, ops: &mut [MemoryOp]) {
        for group in self.store_groups(ops) {
            self.store_group(group, ops);
        }
    }

    pub(super) fn store_groups(&self, ops: &[MemoryOp]) -> Vec<Group> {
        let pays = |group: &Group| {
            // Packing two bytes takes more instructions than the store that it saves.
            (group.bytes > 2 || self.merges_loose_elements)
                && group.members.iter().all(|&member| self.has_plain_values(&ops[member]))
        };
        groups(ops, false, pays)
    }

    fn store_group(&mut self, mut group: Group, ops: &mut [MemoryOp]) {
        let aligned = group.aligned_member(ops);
        let word = ops[group.anchor].width.max(32);
        let bits = 8 * group.bytes as u32;
        let mut words: Vec<Option<Register>> = vec![None; bits.div_ceil(word) as usize];
        group.members.sort_unstable();
        for &member in &group.members {
            let store = &mut ops[member];
            let mut new = Vec::new();
            for (lane, value) in (0..).zip(self.stored_values(store)) {
                let position = 8 * (store.offset - group.offset) as u32 + lane * store.width;
                let mut element = self.element(store, value, &mut new);
                if !position.is_multiple_of(word) {
                    element = self.combine(
                        "shl",
                        element,
                        OperandValue::Immediate((position % word).into()),
                        &mut new,
                    );
                }
                let so_far = &mut words[(position / word) as usize];
                if let Some(others) = *so_far {
                    element = self.combine("or", others, element.into(), &mut new);
                }
                *so_far = Some(element);
            }
            if member == group.anchor {
                let words = Vec::from_iter(words.iter().copied().flatten());
                let merged = self.new_access(store, group.offset, Type::untyped(word.min(bits)), &words);
                new.push(merged.guarded(self.guard(store)));
            }
            let evidence = aligned.map(|access| Evidence::Aligned { access, bytes: group.bytes });
            self.replace(store, new, reasons::ADJACENT_STORES, evidence);
        }
    }

    pub(super) fn stored_values(&self, store: &MemoryOp) -> SmallVec<[OperandValue; 4]> {
        self.editor.sources(store.inst)[1..=store.lanes as usize].iter().map(|source| source.value).collect()
    }

    pub(super) fn has_plain_values(&self, store: &MemoryOp) -> bool {
        self.stored_values(store)
            .iter()
            .all(|value| matches!(value, OperandValue::Register(_) | OperandValue::Immediate(_)))
    }

    /// A fresh register of a word or more that holds just the bits to store.
    pub(super) fn element(
        &mut self,
        store: &MemoryOp,
        value: OperandValue,
        new: &mut Vec<NewInst>,
    ) -> Register {
        let word = store.width.max(32);
        let (value, width) = match value {
            OperandValue::Register(register) => (value, self.ssa.register_width(register)),
            OperandValue::Immediate(bits) => (OperandValue::Immediate(bits & mask(store.width) as u64), word),
            _ => unreachable!("only plain values are merged"),
        };
        let copy = self.editor.fresh_register(width);
        new.push(NewInst::copy(width, copy, value));
        if matches!(value, OperandValue::Immediate(_)) || width == store.width && width == word {
            return copy;
        }
        let cut = self.editor.fresh_register(word);
        new.push(NewInst::resize(false, (word, cut), (store.width, copy)));
        cut
    }

    /// A fresh register with the result of a bitwise operation on words.
    fn combine(
        &mut self,
        name: &'static str,
        a: Register,
        b: OperandValue,
        new: &mut Vec<NewInst>,
    ) -> Register {
        let result = self.editor.fresh_register(32);
        new.push(NewInst::compute(Spelling::Typed(name, Type::untyped(32)), result, &[a.into(), b]));
        result
    }
}
