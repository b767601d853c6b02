//! Lets loads do extensions themselves.

use ptx_opt_dag::{Def, Inst};
use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::Type;

use super::Vectorizer;
use super::memory_op::MemoryOp;
use crate::function::{NewInst, OperandValue};
use crate::opcode::Operation;
use crate::reasons;
use crate::remarks::Evidence;

impl Vectorizer<'_, '_, '_> {
    /// A masked load of a half starts by clearing its register. `ptxas` clears two whole registers with one
    /// instruction, but only one half.
    pub(super) fn widen_masked_loads(&mut self, ops: &[MemoryOp]) {
        for load in ops {
            if !self.is_masked_half(load) {
                continue;
            }
            let half = self.destinations(load.inst)[0].0;
            let word = self.editor.fresh_register(32);
            let new = [
                NewInst::copy(32, word, OperandValue::Immediate(0)),
                self.new_access(load, load.offset, Type::integer(false, load.width), &[word])
                    .guarded(self.guard(load)),
                NewInst::resize(false, (16, half), (32, word)),
            ];
            self.editor.replace(load.inst, new);
            let text = "the register is zero if the guard fails, and a whole word is cheaper to clear";
            self.editor
                .report(load.inst, reasons::EXTENDING_LOAD, || [Evidence::Stated { text, source: None }]);
        }
    }

    pub(super) fn is_masked_half(&self, op: &MemoryOp) -> bool {
        let is_cleared = |&kept: &Def| {
            self.analysis.facts.of(self.ssa.def(kept).value) == Facts::constant(16, 0)
                && !self.editor.register_type(self.ssa.def(kept).register).is_float()
        };
        op.is_narrow_scalar_load()
            && !op.is_signed()
            && self.ssa.defs_of(op.inst).flat_map(|def| self.ssa.incoming(def)).any(is_cleared)
    }

    /// A load whose result is only ever extended, and not in the load's own way, takes on that extension.
    pub(super) fn fold_extensions(&mut self, ops: &[MemoryOp]) {
        let ssa = self.ssa;
        for load in ops {
            let Some((def, from, width)) = self.foldable_extension(load) else { continue };
            if !ssa.phi_users(def).is_empty() {
                continue;
            }
            let extended = self.editor.fresh_register(width);
            self.editor.replace(load.inst, [self.new_access(load, load.offset, from, &[extended])]);
            self.editor.remark(load.inst, reasons::EXTENDING_LOAD, || None);
            for &(user, _) in ssa.users(def) {
                let copy = NewInst::copy(width, self.destinations(user)[0].0, extended);
                self.editor.replace(user, [copy.guarded(self.editor.guard(user))]);
                let text = "the loaded value is only used extended";
                let source = Some((load.inst, "it is loaded"));
                self.editor.report(user, reasons::EXTENDING_LOAD, || [Evidence::Stated { text, source }]);
            }
        }
    }

    /// A load's result, the type that all its users extend it from, and the width that they extend it to.
    pub(super) fn foldable_extension(&self, op: &MemoryOp) -> Option<(Def, Type, u32)> {
        if !op.is_narrow_scalar_load() || op.key.guard.is_some() {
            return None;
        }
        let def = self.ssa.defs_of(op.inst).next()?;
        let mut extensions = self.ssa.users(def).iter().map(|&(user, _)| self.extension_by(user, op.width));
        let (from, width) = extensions.next()??;
        // `ptxas` itself folds an extension of the kind that the load has.
        let pays = from.is_signed() != op.is_signed() && extensions.all(|other| other == Some((from, width)));
        pays.then_some((def, from, width))
    }

    /// The type that an instruction extends, and the width of the register that this fills, if that is all it does.
    fn extension_by(&self, inst: Inst, loaded_width: u32) -> Option<(Type, u32)> {
        let Operation::Convert { to, from, saturate: false } = self.editor.inst(inst).opcode.operation()?
        else {
            return None;
        };
        let fills = self.destinations(inst).first()?.1 == to.width;
        (self.ssa.is_replaceable(inst) && fills && from.width == loaded_width && to.width > from.width)
            .then_some((from, to.width))
    }
}
