//! From LLVM IR or MLIR to PTX, SPIR-V or IR for HVX, or to each other.

use ptx_opt_hvx as hvx;
use ptx_opt_ir as ir;
use ptx_opt_lower::{Lowered, Settings};
use ptx_opt_nvptx::Strategy;
use ptx_opt_nvptx::assume::{Fact, Relation, Subject};
use ptx_opt_spirv as spirv;

use crate::versions::Versions;
use crate::{Culprit, Error, FunctionReport, Level, Options};

/// How to compile. Start from [`CompileOptions::default`] and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// What to write.
    pub emit: Emit,
    /// The GPU, such as `sm_90a`. By default it is the one that the module names, or else `sm_90`.
    pub architecture: Option<String>,
    /// The version of PTX, such as `8.7`. By default it is the one that the module names, or else 8.7.
    pub ptx_version: Option<String>,
    /// Whether to fuse float products into sums even where their flags do not allow it.
    pub contract_all: bool,
    /// How to optimize the PTX.
    pub optimize: Options,
    /// The extensions that SPIR-V may use. The only one is `+SPV_INTEL_masked_gather_scatter`.
    pub spirv_extensions: Vec<String>,
    /// For HVX, the pointers that lie in VTCM: `param1`, `FUNCTION:param1`, or the name of a global variable. Each may end in
    /// `=BYTES`, which promises that no access goes beyond so many.
    pub vtcm: Vec<String>,
}

/// What [`compile`] writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// PTX.
    #[default]
    Ptx,
    /// The module as it was read, in LLVM IR.
    Llvm,
    /// The module as it was read, in MLIR.
    Mlir,
    /// A binary SPIR-V module for OpenCL.
    Spirv,
    /// LLVM IR for Hexagon, in which gathers and scatters are HVX intrinsics where that is proved right.
    /// [`Compiled::notes`] says what became of each.
    Hvx,
}

/// The result of [`compile`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compiled {
    /// The module.
    pub output: Vec<u8>,
    /// What the optimizer did to each function of the PTX.
    pub functions: Vec<FunctionReport>,
    /// Remarks for people to read.
    pub notes: Vec<String>,
    /// Faults of our own, which left a function unoptimized.
    pub warnings: Vec<String>,
}

/// Compiles a module of textual LLVM IR or MLIR, whichever it is.
///
/// ```
/// let ir = "define ptx_kernel void @clear(ptr %word) {
///     store i32 0, ptr %word
///     ret void
/// }";
/// let compiled = ptx_opt::compile(ir, &ptx_opt::CompileOptions::default())?;
/// assert!(String::from_utf8_lossy(&compiled.output).contains("st.global.b32"));
/// # Ok::<(), ptx_opt::Error>(())
/// ```
///
/// # Errors
/// If the input is not valid, or has something that is not supported. Also if an option or an assumption is wrong.
pub fn compile(source: impl AsRef<[u8]>, options: &CompileOptions) -> Result<Compiled, Error> {
    let source = source.as_ref();
    let locate = |error| Error::in_ir(source, error);
    let mut module = ir::read(source).map_err(locate)?;
    let mut notes = Vec::new();
    let output = match options.emit {
        Emit::Ptx => return to_ptx(source, &module, options),
        Emit::Llvm => ir::llvm::print(&module).into(),
        Emit::Mlir => ir::mlir::print(&module).map_err(locate)?.into(),
        Emit::Spirv => spirv::write(&mut module, spirv_settings(options)?).map_err(locate)?,
        Emit::Hvx => {
            let vtcm = vtcm(&module, options)?;
            notes = with_lines(source, hvx::convert(&mut module, &vtcm).map_err(locate)?);
            ir::llvm::print(&module).into()
        }
    };
    Ok(Compiled { output, notes, ..Compiled::default() })
}

fn bad_target(message: String) -> Error {
    Error::without_place(Culprit::Target, message)
}

fn vtcm(module: &ir::Module, options: &CompileOptions) -> Result<hvx::Vtcm, Error> {
    let mut vtcm = hvx::Vtcm::resolve(module, &options.vtcm).map_err(bad_target)?;
    for (position, text) in options.optimize.assume.iter().enumerate() {
        let (owner, fact) = text.split_at(text.rfind(':').map_or(0, |colon| colon + 1));
        let given = fact.parse().and_then(|fact| match fact {
            Fact {
                subject: Subject::Parameter { name, offset: None, .. },
                relation: Relation::Dereferenceable,
                number,
            } => vtcm.assume_size(module, &format!("{}{name}", owner.trim()), number.try_into().unwrap_or(0)),
            _ => Err("for HVX, a fact is `dereferenceable(PARAMETER, BYTES)`".into()),
        });
        given.map_err(|reason| {
            let message = format!("cannot assume {}: {reason}", ir::quoted(text));
            Error::without_place(Culprit::Assumption(position), message)
        })?;
    }
    Ok(vtcm)
}

fn spirv_settings(options: &CompileOptions) -> Result<spirv::Settings, Error> {
    let (names, known) = (&options.spirv_extensions, spirv::GATHER_SCATTER);
    match names.iter().find(|name| name.strip_prefix('+').unwrap_or(name) != known) {
        Some(other) => {
            Err(bad_target(format!("{} is unknown: the only extension is `+{known}`", ir::quoted(other))))
        }
        None => {
            Ok(spirv::Settings { has_gather_scatter: !names.is_empty(), fuses_all: options.contract_all })
        }
    }
}

/// The remarks are in the order of their places.
fn with_lines(source: &[u8], remarks: Vec<hvx::Remark>) -> Vec<String> {
    let (mut line, mut counted) = (1, 0);
    let note = |hvx::Remark { span, text }| {
        let passed = &source[std::mem::replace(&mut counted, span.start as usize)..span.start as usize];
        line += passed.iter().filter(|&&byte| byte == b'\n').count();
        format!("line {line}: {text}")
    };
    remarks.into_iter().map(note).collect()
}

fn to_ptx(source: &[u8], module: &ir::Module, options: &CompileOptions) -> Result<Compiled, Error> {
    fn parsed<T: std::str::FromStr<Err = String>>(text: &Option<String>) -> Result<Option<T>, Error> {
        text.as_deref().map(str::parse).transpose().map_err(bad_target)
    }
    let optimizes = options.optimize.level != Level::Off;
    let settings = Settings {
        architecture: parsed(&options.architecture)?,
        version: parsed(&options.ptx_version)?,
        fuses_all: options.contract_all,
        keeps_metadata: optimizes,
    };
    let lowered = ptx_opt_lower::lower(module, &settings).map_err(|error| Error::in_ir(source, error))?;
    let strategies = &[Strategy::Standard][..usize::from(optimizes)];
    let versions = Versions::with_metadata(
        lowered.ptx.as_bytes(),
        Some(&lowered.metadata),
        strategies,
        &options.optimize,
    )
    .map_err(|error| blame(source, &lowered, error))?;
    let optimized = versions.mix(&vec![strategies.len(); versions.outcomes.len()]);
    let crate::Optimized { ptx, functions, notes, warnings } = optimized;
    Ok(Compiled { output: ptx, functions, notes, warnings })
}

/// A fault in the PTX that we wrote comes from the assembly at it, or from the last before it that left something open.
fn blame(source: &[u8], lowered: &Lowered, error: Error) -> Error {
    if error.culprit != Culprit::Module {
        return error;
    }
    let line_end: usize = lowered.ptx.split_inclusive('\n').take(error.line).map(str::len).sum();
    let pieces = &lowered.assembly;
    let fault = match pieces.iter().rfind(|(range, _)| range.start < line_end).or(pieces.first()) {
        Some((_, span)) => span.error(format!("in this assembly, {}", error.message)),
        None => ir::Span::default().error(format!("the PTX for this module is not valid: {}", error.message)),
    };
    Error::in_ir(source, fault)
}
