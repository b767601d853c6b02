//! Writes a module of IR as binary SPIR-V for OpenCL.
//!
//! SPIR-V's pointers have types and the IR's have none, so each is held as a pointer to bytes, and cast where it is used.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod attributes;
mod bits;
mod builtins;
mod calls;
mod casts;
mod constants;
mod fold;
mod freeze;
mod function;
mod intrinsics;
mod memory;
mod operations;
mod parameters;
mod recursion;
mod sections;
mod types;

use indexmap::IndexMap;
use ptx_opt_ir::{Constant, Module, Result, Span, Symbol, Type, Types, Value, quoted};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Op, Word};
use rustc_hash::FxHashMap;

use self::recursion::CallGraph;
use self::sections::Sections;

/// The one extension that there is a use for.
pub const GATHER_SCATTER: &str = "SPV_INTEL_masked_gather_scatter";

/// Those of a module without a data layout. SPIR's leaves out `i128`.
const SPIR_ALIGNMENTS: &str = "i64:64";
const NVPTX_ALIGNMENTS: &str = "i64:64-i128:128";

#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether [`GATHER_SCATTER`] may be used.
    pub has_gather_scatter: bool,
    /// Whether the driver may fuse any float product into a sum.
    pub fuses_all: bool,
}

/// A value of the output, with its type in the IR.
#[derive(Clone, Copy)]
struct Typed {
    id: Word,
    ty: Type,
}

struct Writer<'m> {
    module: &'m Module,
    settings: Settings,
    /// Those of the module, and any others that are needed. They are laid out as OpenCL does it.
    types: Types,
    /// Whether address spaces have SPIR's numbers, or else NVPTX's.
    has_spir_spaces: bool,
    sections: Sections,
    /// What is being written, for an error.
    span: Span,
    /// Each with any part of it that has no form in memory.
    type_ids: FxHashMap<Type, (Word, Option<Type>)>,
    stored_forms: FxHashMap<Type, Type>,
    /// `None` for one that takes instructions to compute.
    literals: FxHashMap<Constant, Option<Word>>,
    symbols: IndexMap<Symbol, Word>,
    builtins: IndexMap<BuiltIn, Word>,
    calls: CallGraph,
    /// Those of the current function.
    values: FxHashMap<Value, Typed>,
    variables: Vec<rspirv::dr::Instruction>,
    block: Vec<rspirv::dr::Instruction>,
}

pub fn write(module: &mut Module, settings: Settings) -> Result<Vec<u8>> {
    let is_spir = |name: &str| name.starts_with("spir");
    let has_spir_spaces = match module.triple.as_deref() {
        None | Some("") => module.functions().any(|(_, it)| it.convention.as_deref().is_some_and(is_spir)),
        Some(triple) if is_spir(triple) || triple.starts_with("nvptx") => is_spir(triple),
        // Its address spaces could mean anything.
        Some(triple) => {
            return Err(Span::default()
                .error(format!("this module is for {}, not for SPIR-V or NVPTX", quoted(triple))));
        }
    };
    let spir_or_nvptx = if has_spir_spaces { SPIR_ALIGNMENTS } else { NVPTX_ALIGNMENTS };
    module.follow_data_layout(spir_or_nvptx)?;
    fold::fold_masks(module);
    let (module, mut types) = (&*module, module.types.clone());
    types.lay_out()?;
    let (sections, span, type_ids, literals, symbols, builtins, calls, values, variables, block) =
        Default::default();
    let mut writer = Writer {
        module,
        settings,
        types,
        has_spir_spaces,
        sections,
        span,
        type_ids,
        stored_forms: FxHashMap::default(),
        literals,
        symbols,
        builtins,
        calls,
        values,
        variables,
        block,
    };
    writer.check_module()?;
    writer.definitions()?;
    writer.calls.refuse_recursion(module)?;
    Ok(writer.sections.finish(module.types.pointer_width(0)))
}

fn ids(values: &[Typed]) -> Vec<Operand> {
    values.iter().map(|it| Operand::IdRef(it.id)).collect()
}

impl Writer<'_> {
    fn unsupported<T>(&self, construct: impl std::fmt::Display) -> Result<T> {
        Err(self.span.error(format!("{construct} is not supported for SPIR-V")))
    }

    /// Adds an instruction to the current block. It has a result if it has a type.
    fn push(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Result<Word> {
        let (id, instruction) = self.sections.instruction(op, ty, ty.is_some(), operands, self.span)?;
        self.block.push(instruction);
        Ok(id)
    }

    fn compute_with(&mut self, op: Op, ty: Type, operands: Vec<Operand>) -> Result<Typed> {
        let type_id = self.type_id(ty)?;
        Ok(Typed { id: self.push(op, Some(type_id), operands)?, ty })
    }

    fn compute(&mut self, op: Op, ty: Type, operands: &[Typed]) -> Result<Typed> {
        self.compute_with(op, ty, ids(operands))
    }
}
