//! The attributes and metadata that change what a module means. Each is written or refused.
//!
//! The rest are hints, or promises such as `noalias` and `nvvm.maxntid`. A program that keeps those means the same
//! without them.

use ptx_opt_ir::{
    self as ir, Attachment, Attributes, Cast, Float, Function, Global, Instruction, Metadata, Result, Symbol,
    quoted,
};
use rspirv::spirv::{Capability, ExecutionMode, Word};

use crate::Writer;

/// The attributes of NVVM's that are written, or only bound a launch.
const KNOWN_OF_NVVM: [&str; 6] =
    ["cluster_dim", "maxclusterrank", "maxnreg", "maxntid", "minctasm", "reqntid"];

/// Of a function.
fn is_refused(name: &str) -> bool {
    matches!(name, "naked" | "null_pointer_is_valid" | "returns_twice")
        || name.starts_with("instrument-function-")
        || name.strip_prefix("nvvm.").is_some_and(|it| !KNOWN_OF_NVVM.contains(&it))
}

impl Writer<'_> {
    pub(crate) fn check_module(&mut self) -> Result<()> {
        let module = self.module;
        if let Some((_, span)) = module.assembly.first() {
            return Err(span.unsupported("assembly in SPIR-V"));
        }
        if module.named_tuples("spirv.ExecutionMode").next().is_some() {
            return self.unsupported("`!spirv.ExecutionMode`");
        }
        // The reader has turned those of kernels into attributes.
        if let Some([_, Metadata::Text(key), ..]) = module.named_tuples("nvvm.annotations").next() {
            return self.unsupported(format!("the annotation {}", quoted(key)));
        }
        for name in ["llvm.global_ctors", "llvm.global_dtors"] {
            let Some(list) = module.find(name).map(|it| &module[it]) else { continue };
            if list.variable().is_some_and(|it| module.types.member_count(it.ty) > 0) {
                self.span = list.span;
                return self.unsupported(format!("`@{name}`"));
            }
        }
        Ok(())
    }

    /// Decorations can say anything, such as how a conversion rounds.
    pub(crate) fn check_metadata(&self, attachments: &[Attachment]) -> Result<()> {
        match attachments.iter().find(|it| it.name.starts_with("spirv.")) {
            Some(decorations) => self.unsupported(quoted(format!("!{}", decorations.name))),
            None => Ok(()),
        }
    }

    pub(crate) fn check_function(&mut self, global: &Global, function: &Function) -> Result<()> {
        self.check_metadata(&global.attachments)?;
        let attributes = &self.module.attribute_sets[function.attributes];
        if let Some(name) = attributes.0.iter().map(|it| &*it.name).find(|name| is_refused(name)) {
            return self.unsupported(format!("the attribute {}", quoted(name)));
        }
        if self.shape(attributes, "nvvm.cluster_dim")?.is_some_and(|sizes| sizes != [1; 3]) {
            return self.unsupported("a cluster of work-groups");
        }
        let parameters = function.signature.parameters.iter().zip(&function.parameters);
        for (&ty, own) in parameters.chain([(&function.signature.result, &function.result)]) {
            if function.is_kernel() && own.has("byref") {
                return self.unsupported("a kernel's parameter that is `byref`");
            }
            // Its container has zeros where another module would expect the sign.
            if own.has("signext") && self.container(ty).is_some() && !global.linkage.is_local() {
                return self.unsupported(format!("`signext` on {}", self.module.describe(ty)));
            }
        }
        Ok(())
    }

    pub(crate) fn check_instruction(&self, function: &Function, instruction: &Instruction) -> Result<()> {
        self.check_metadata(&instruction.attachments)?;
        let module = self.module;
        let computes = match instruction.op {
            ir::Op::Float(_)
            | ir::Op::CompareFloats(_)
            | ir::Op::Cast(Cast::WidenFloat | Cast::NarrowFloat) => true,
            _ => module.intrinsic(instruction).is_some(),
        };
        let mut formats =
            instruction.operands.iter().filter_map(|&it| module.types.format(module.type_of(function, it)));
        if computes && formats.any(|format| must_flush(&module.attribute_sets[function.attributes], format)) {
            return self.unsupported("a denormal mode that takes this operation's denormal inputs as zero");
        }
        Ok(())
    }

    pub(crate) fn execution_modes(&mut self, kernel: Symbol, id: Word) -> Result<()> {
        let global = &self.module[kernel];
        let attributes = &self.module.attribute_sets[global.function().expect("it is a kernel").attributes];
        self.span = global.span;
        if !self.settings.fuses_all {
            self.sections.execution_mode(id, ExecutionMode::ContractionOff, &[]);
        }
        let (sizes, of_nvvm) = (self.module.group_sizes(global)?, self.shape(attributes, "nvvm.reqntid")?);
        if sizes.required.zip(of_nvvm).is_some_and(|(one, other)| one != other) {
            return Err(self.span.error("`reqd_work_group_size` and `nvvm.reqntid` differ"));
        }
        if let Some(required) = sizes.required.or(of_nvvm) {
            self.sections.execution_mode(id, ExecutionMode::LocalSize, &required);
        }
        if let Some(hint) = sizes.hint {
            self.sections.execution_mode(id, ExecutionMode::LocalSizeHint, &hint);
        }
        if let Some(size) = sizes.subgroup {
            self.sections.require(Capability::SubgroupDispatch);
            self.sections.execution_mode(id, ExecutionMode::SubgroupSize, &[size]);
        }
        Ok(())
    }

    /// One of NVVM's, in which an axis that is left out has size 1. `None` too if a zero leaves it to the launch.
    fn shape(&self, attributes: &Attributes, name: &str) -> Result<Option<[u32; 3]>> {
        let Some(text) = attributes.text(name) else { return Ok(None) };
        match text.split(',').map(|it| it.trim().parse().ok()).collect::<Option<Vec<u32>>>() {
            Some(sizes) if sizes.contains(&0) => Ok(None),
            Some(sizes) if sizes.len() <= 3 => Ok(Some([0, 1, 2].map(|axis| *sizes.get(axis).unwrap_or(&1)))),
            _ => Err(self.span.error(format!("`{name}` must be one to three numbers"))),
        }
    }
}

/// A mode for results only allows flushing, but one for inputs demands it.
fn must_flush(attributes: &Attributes, format: Float) -> bool {
    let is_single = format.width() == 32;
    let older =
        attributes.text("denormal-fp-math-f32").filter(|_| is_single).or(attributes.text("denormal-fp-math"));
    // `ieee, float: preservesign|dynamic`
    let newer = attributes
        .text("denormal_fpenv")
        .and_then(|modes| modes.split(',').rfind(|mode| is_single || !mode.contains(':')));
    let input = older.or(newer).and_then(|mode| mode.rsplit([',', '|', ':']).next());
    input.is_some_and(|mode| mode.contains("preserve") || mode.contains("positive"))
}
