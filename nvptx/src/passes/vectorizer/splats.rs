//! Accesses to one address under different guards become one access.
//!
//! Other threads can see each store that is not to local memory, and which of two came last. So those become one only if
//! they are the lanes of one scatter.

use ptx_opt_dag::Register;
use ptx_opt_syntax::Type;

use super::memory_op::MemoryOp;
use super::{Vectorizer, WINDOW};
use crate::function::{Metadata, NewInst, OperandValue, Predicate};
use crate::opcode::Spelling;
use crate::reasons;

/// Fewer guarded accesses cost no more than combining their guards.
const MIN_GUARDED: usize = 3;

impl Vectorizer<'_, '_, '_> {
    pub(super) fn merge_splats(&mut self, ops: &mut [MemoryOp]) {
        for first in 0..ops.len() {
            match self.splat_from(ops, first) {
                Some(members) if ops[first].load.is_some() => self.load_once(ops, &members),
                Some(members) => self.store_once(ops, &members),
                None => {}
            }
        }
    }

    /// The accesses that can become one with the first, if there are enough of them.
    pub(super) fn splat_from(&self, ops: &[MemoryOp], first: usize) -> Option<Vec<usize>> {
        let members = self.same_address(ops, first);
        let last = &ops[*members.last()?];
        let fewest = if last.load.is_none() && last.key.guard.is_none() { 2 } else { MIN_GUARDED };
        (members.len() >= fewest).then_some(members)
    }

    /// Those like the first, up to one that is in their way.
    fn same_address(&self, ops: &[MemoryOp], first: usize) -> Vec<usize> {
        let model = &ops[first];
        let mut members = Vec::new();
        if !model.is_movable || model.lanes > 1 || !self.can_join(model, model) {
            return members;
        }
        let shape = |op: &MemoryOp| (op.key.unguarded(), op.width, op.lanes, op.load);
        for (index, other) in ops.iter().enumerate().skip(first).take(WINDOW) {
            let is_alike = other.offset == model.offset && shape(other) == shape(model);
            if is_alike && other.is_movable && self.can_join(other, model) {
                members.push(index);
            } else if other.conflicts_with(model) {
                break;
            }
        }
        // A load from further on may have moved up among them.
        let end = members[members.len() - 1] + 1;
        let is_in_between = |op: &MemoryOp| op.moved_to.is_some_and(|to| (first..end).contains(&to));
        if members.len() > 1
            && ops[end..].iter().take(2 * WINDOW).any(|op| is_in_between(op) && op.conflicts_with(model))
        {
            members.clear();
        }
        members
    }

    fn can_join(&self, op: &MemoryOp, model: &MemoryOp) -> bool {
        if op.load.is_some() {
            return self.guard_at(op, model).is_some()
                && self.destinations(op.inst)[0].1 == self.destinations(model.inst)[0].1;
        }
        let scatter = |store: &MemoryOp| {
            self.editor.metadata(store.inst).iter().find(|it| matches!(it, Metadata::Scatter(_)))
        };
        (op.is_private() || scatter(op).is_some() && scatter(op) == scatter(model))
            && self.has_plain_values(op)
    }

    /// Makes `any` true if a guard passes, or else false or what it was.
    fn gather_guard(&mut self, any: Register, op: &MemoryOp, is_first: bool, new: &mut Vec<NewInst>) {
        let guard = self.guard(op).expect("it is guarded");
        let own = if is_first { any } else { self.editor.fresh_register(1) };
        let name = if guard.runs_if { "mov" } else { "not" };
        new.push(NewInst::compute(Spelling::Typed(name, Type::PREDICATE), own, &[guard.register.into()]));
        if !is_first {
            new.push(NewInst::compute(
                Spelling::Typed("or", Type::PREDICATE),
                any,
                &[any.into(), own.into()],
            ));
        }
    }

    fn load_once(&mut self, ops: &mut [MemoryOp], members: &[usize]) {
        let anchor = &ops[members[0]];
        let width = self.destinations(anchor.inst)[0].1;
        let any = self.editor.fresh_register(1);
        let loaded = self.editor.fresh_register(width);
        let mut new = Vec::new();
        for &member in members {
            self.gather_guard(any, &ops[member], member == members[0], &mut new);
        }
        new.push(NewInst::copy(width, loaded, OperandValue::Immediate(0)));
        let load = self.new_access(
            anchor,
            anchor.offset,
            Type::integer(anchor.is_signed(), anchor.width),
            &[loaded],
        );
        new.push(load.guarded(Some(Predicate { register: any, runs_if: true })));
        for &member in members {
            let load = &mut ops[member];
            new.push(
                NewInst::copy(width, self.destinations(load.inst)[0].0, loaded).guarded(self.guard(load)),
            );
            self.replace(load, std::mem::take(&mut new), reasons::SAME_ADDRESS, None);
            load.moved_to = Some(members[0]);
        }
    }

    /// The last store whose guard passes decides what is left there.
    fn store_once(&mut self, ops: &mut [MemoryOp], members: &[usize]) {
        let word = ops[members[0]].width.max(32);
        let is_sure = members.iter().any(|&member| ops[member].key.guard.is_none());
        let any = (!is_sure).then(|| self.editor.fresh_register(1));
        let stored = self.editor.fresh_register(word);
        for &member in members {
            let store = &mut ops[member];
            let is_first = member == members[0];
            let mut new = Vec::new();
            let element = self.element(store, self.stored_values(store)[0], &mut new);
            new.push(NewInst::copy(word, stored, element).guarded(if is_first {
                None
            } else {
                self.guard(store)
            }));
            if let Some(any) = any {
                self.gather_guard(any, store, is_first, &mut new);
            }
            if Some(&member) == members.last() {
                let merged = self.new_access(store, store.offset, Type::untyped(store.width), &[stored]);
                new.push(merged.guarded(any.map(|register| Predicate { register, runs_if: true })));
            }
            self.replace(store, new, reasons::SAME_ADDRESS, None);
        }
    }
}
