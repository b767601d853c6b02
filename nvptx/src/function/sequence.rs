//! Builds a row of new instructions, each with its result in a fresh register.

use ptx_opt_dag::Register;

use super::{Editor, Function, NewInst, OperandValue, Predicate, Symbol};
use crate::opcode::Opcode;

pub(crate) struct Sequence<'s, 'e, 'a> {
    editor: &'s mut Editor<'e, 'a>,
    insts: Vec<NewInst>,
}

impl<'s, 'e, 'a> Sequence<'s, 'e, 'a> {
    pub fn new(editor: &'s mut Editor<'e, 'a>) -> Self {
        Self { editor, insts: Vec::new() }
    }

    pub fn add(&mut self, mnemonic: &str, sources: &[OperandValue]) -> Register {
        let opcode = Opcode::named(mnemonic);
        let result = self.editor.fresh_register(opcode.slots[0].ty.width);
        self.insts.push(NewInst::with_result(opcode, result, sources));
        result
    }

    /// The low and the high word of a register of 64 bits.
    pub fn unpack_words(&mut self, whole: Register) -> [Register; 2] {
        let words = [(); 2].map(|()| self.editor.fresh_register(32));
        self.insts.push(NewInst::unpack_words(words, whole));
        words
    }

    /// Loads this many bits of a kernel's parameter into a register of 64.
    pub fn load_parameter(&mut self, parameter: Symbol, offset: u32, width: u32) -> Register {
        let result = self.editor.fresh_register(64);
        let load = NewInst::with_result(
            Opcode::named(&format!("ld.param.u{width}")),
            result,
            &[OperandValue::Symbol(parameter)],
        );
        self.insts.push(NewInst { address_offset: offset.into(), ..load });
        result
    }

    pub fn function(&self) -> &Function<'a> {
        self.editor
    }

    /// Under a guard, replaces a register by an operation on it and the other sources.
    pub fn update(&mut self, guard: Predicate, mnemonic: &str, register: Register, others: &[OperandValue]) {
        let sources = [&[register.into()], others].concat();
        self.insts
            .push(NewInst::with_result(Opcode::named(mnemonic), register, &sources).guarded(Some(guard)));
    }

    pub fn finish(self) -> Vec<NewInst> {
        self.insts
    }
}
