//! The parts of the output, which declare each capability, type and constant once, and only if it is used.

use indexmap::IndexSet;
use ptx_opt_ir::{Result, Span};
use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, ModuleHeader, Operand};
use rspirv::spirv::{AddressingModel, Capability, Decoration, ExecutionMode, MemoryModel, Op, Word};
use rustc_hash::FxHashMap;

use crate::GATHER_SCATTER;

/// An instruction states its own length in 16 bits.
pub const MAX_WORDS: usize = u16::MAX as usize;

#[derive(Default)]
pub struct Sections {
    pub module: Module,
    last_id: Word,
    capabilities: IndexSet<Capability>,
    /// By their encoding without a result.
    declarations: FxHashMap<Vec<Word>, Word>,
    library: Option<Word>,
}

fn plain(op: Op, operands: Vec<Operand>) -> Instruction {
    Instruction::new(op, None, None, operands)
}

impl Sections {
    pub fn fresh(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    /// With its result, or 0.
    pub fn instruction(
        &mut self,
        op: Op,
        ty: Option<Word>,
        has_result: bool,
        operands: Vec<Operand>,
        place: Span,
    ) -> Result<(Word, Instruction)> {
        let id = has_result.then(|| self.fresh());
        let instruction = Instruction::new(op, ty, id, operands);
        match instruction.assemble().len() {
            ..=MAX_WORDS => Ok((id.unwrap_or(0), instruction)),
            _ => Err(too_long(place)),
        }
    }

    /// A type, or with a type a constant.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>, place: Span) -> Result<Word> {
        let key = Instruction::new(op, ty, None, operands.clone()).assemble();
        if let Some(&id) = self.declarations.get(&key) {
            return Ok(id);
        }
        let id = self.global(op, ty, operands, place)?;
        self.declarations.insert(key, id);
        Ok(id)
    }

    /// The same, or a variable, that differs from every other.
    pub fn global(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>, place: Span) -> Result<Word> {
        let (id, instruction) = self.instruction(op, ty, true, operands, place)?;
        self.module.types_global_values.push(instruction);
        Ok(id)
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, more: impl IntoIterator<Item = Operand>) {
        let operands = [Operand::IdRef(id), decoration.into()].into_iter().chain(more);
        self.module.annotations.push(plain(Op::Decorate, operands.collect()));
    }

    pub fn execution_mode(&mut self, kernel: Word, mode: ExecutionMode, numbers: &[u32]) {
        let head = [Operand::IdRef(kernel), mode.into()];
        let operands = head.into_iter().chain(numbers.iter().copied().map(Operand::LiteralBit32));
        self.module.execution_modes.push(plain(Op::ExecutionMode, operands.collect()));
    }

    /// OpenCL's extended instructions.
    pub fn library(&mut self) -> Word {
        self.library = self.library.or_else(|| Some(self.fresh()));
        self.library.expect("it has just been set")
    }

    pub fn finish(mut self, pointer_width: u32) -> Vec<u8> {
        let addressing =
            if pointer_width == 64 { AddressingModel::Physical64 } else { AddressingModel::Physical32 };
        // Only a library may have no kernel.
        self.capabilities.extend(self.module.entry_points.is_empty().then_some(Capability::Linkage));
        let Self { mut module, last_id, capabilities, library, .. } = self;
        let extension =
            capabilities.contains(&Capability::MaskedGatherScatterINTEL).then_some(GATHER_SCATTER);
        let minor_version = capabilities.contains(&Capability::SubgroupDispatch).into();
        let capabilities = [Capability::Addresses, Capability::Kernel].into_iter().chain(capabilities);
        module.capabilities.extend(capabilities.map(|it| plain(Op::Capability, vec![it.into()])));
        module.extensions.extend(extension.map(|it| plain(Op::Extension, vec![it.into()])));
        let import = |id| Instruction::new(Op::ExtInstImport, None, Some(id), vec!["OpenCL.std".into()]);
        module.ext_inst_imports.extend(library.map(import));
        module.memory_model =
            Some(plain(Op::MemoryModel, vec![addressing.into(), MemoryModel::OpenCL.into()]));
        module.functions.sort_by_key(|function| !function.blocks.is_empty());
        // The generator is 0 for a tool that Khronos has not registered.
        module
            .header
            .insert(ModuleHeader { generator: 0, ..ModuleHeader::new(last_id + 1) })
            .set_version(1, minor_version);
        module.assemble().into_iter().flat_map(Word::to_le_bytes).collect()
    }
}

pub fn too_long(place: Span) -> ptx_opt_ir::Error {
    place.error("this needs a longer instruction than SPIR-V's limit of 65,535 words")
}
