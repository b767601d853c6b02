//! Turns a selection into edits of the function.

use ptx_opt_dag::{Def, Form, Inst, Register, Replacement, Selection, Source, Ssa, Use};
use rustc_hash::FxHashMap;

use crate::features::Features;
use crate::function::{Editor, NewInst, OperandValue, Predicate};
use crate::nodes::Nvptx;
use crate::reasons;
use crate::remarks::Evidence;
use crate::select::Selected;

pub(super) fn emit(
    editor: &mut Editor,
    ssa: &Ssa<Nvptx>,
    selection: &Selection<Nvptx, Selected>,
    features: Features,
) {
    let mut emitter =
        Emitter { editor, ssa, selection, features, saved: FxHashMap::default(), new: Vec::new() };
    for &inst in ssa.insts() {
        emitter.emit_inst(inst);
    }
}

struct Emitter<'m, 'e, 'a> {
    editor: &'m mut Editor<'e, 'a>,
    ssa: &'m Ssa<Nvptx>,
    selection: &'m Selection<'m, Nvptx, Selected>,
    features: Features,
    /// The fresh register that each saved def is copied to.
    saved: FxHashMap<Def, Register>,
    /// The instructions that replace or follow the current one.
    new: Vec<NewInst>,
}

impl Emitter<'_, '_, '_> {
    fn emit_inst(&mut self, inst: Inst) {
        let ssa = self.ssa;
        let selection = self.selection;
        for def in ssa.defs_of(inst) {
            if let Some(Replacement { form, guarded, .. }) = selection.replacement(def) {
                let guard = if *guarded { self.editor.guard(inst) } else { None };
                self.assign(guard, ssa.def(def).register, form);
            }
        }
        for def in ssa.defs_of(inst).filter(|&def| selection.saves(def)) {
            let copy = self.saved_copy(def);
            self.assign(None, copy, &Form::Source(Source::Register(def)));
        }
        if !selection.keeps(inst) {
            self.editor.replace(inst, self.new.drain(..));
            return;
        }
        if ssa.guard(inst).is_none() && self.editor.guard(inst).is_some() {
            self.editor.remove_guard(inst);
            self.editor.report(inst, reasons::DECIDED_GUARD, || [Evidence::DecidedGuard]);
        }
        ssa.uses_of(inst).for_each(|operand| self.redirect(inst, operand));
        if !self.new.is_empty() {
            self.editor.insert_after(inst, self.new.drain(..));
            self.editor.remark(inst, reasons::NEW_COPY, || None);
        }
    }

    fn redirect(&mut self, inst: Inst, operand: Use) {
        match self.selection.redirection(operand) {
            None => return,
            Some(Source::Displaced(base, by)) => {
                self.editor.displace_address(operand, self.ssa.def(base).register, by.into());
            }
            Some(source) => {
                let value = self.value_of(source);
                self.editor.replace_operand(operand, value);
            }
        }
        let old = self.ssa.def_of(operand);
        self.editor.remark(inst, reasons::NEW_OPERAND, || [Evidence::NewOperand { operand, old }]);
    }

    fn assign(&mut self, guard: Option<Predicate>, destination: Register, form: &Form<Selected>) {
        let ty = self.editor.register_type(destination);
        let source = match form {
            Form::Source(source) => self.value_of(*source),
            Form::Instruction { instruction, operands, .. } if ty.fits(instruction.opcode.slots[0].ty) => {
                return self.instruction(guard, destination, instruction, operands);
            }
            Form::Instruction { .. } => self.in_fresh_register(form, ty.width),
        };
        if source != destination.into() {
            self.new.push(NewInst::copy(ty.width, destination, source).guarded(guard));
        }
    }

    fn instruction(
        &mut self,
        guard: Option<Predicate>,
        destination: Register,
        selected: &Selected,
        operands: &[Form<Selected>],
    ) {
        let mut new = NewInst::new(selected.opcode.clone()).guarded(guard);
        for operand in operands {
            new.sources.push(self.operand(operand));
        }
        new.sources.extend(selected.literals.iter().flatten().map(|&bits| OperandValue::Immediate(bits)));
        let results = selected.opcode.slots[0];
        for lane in 0..results.lanes {
            new.results.push(match lane == selected.lane {
                true => Some(destination),
                false if self.features.sink_in_unpack => None,
                false => Some(self.editor.fresh_register(results.ty.width)),
            });
        }
        self.new.push(new);
    }

    fn operand(&mut self, form: &Form<Selected>) -> OperandValue {
        match form {
            Form::Source(source) => match self.value_of(*source) {
                // Only a copy is sure to take a float register.
                OperandValue::Register(register) if self.editor.register_type(register).is_float() => {
                    self.in_fresh_register(form, self.ssa.register_width(register))
                }
                value => value,
            },
            Form::Instruction { width, .. } => self.in_fresh_register(form, *width),
        }
    }

    fn in_fresh_register(&mut self, form: &Form<Selected>, width: u32) -> OperandValue {
        let register = self.editor.fresh_register(width);
        self.assign(None, register, form);
        register.into()
    }

    fn value_of(&mut self, source: Source) -> OperandValue {
        match source {
            Source::Register(def) | Source::Displaced(def, _) => self.ssa.def(def).register.into(),
            Source::Saved(def) => self.saved_copy(def).into(),
            Source::Constant(bits) => OperandValue::Immediate(bits),
        }
    }

    fn saved_copy(&mut self, def: Def) -> Register {
        let width = self.ssa.register_width(self.ssa.def(def).register);
        *self.saved.entry(def).or_insert_with(|| self.editor.fresh_register(width))
    }
}
