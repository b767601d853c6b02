//! Legalizes a module of IR into naive PTX, with metadata for what only the IR knows.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod attributes;
mod code;
mod function;
mod initializers;
mod passing;
mod table;
mod target;
mod unit;

use std::ops::Range;

use ptx_opt_ir::{Module, Result, Span};
use ptx_opt_nvptx::function::ModuleMetadata;

pub use self::table::{Intrinsic, Parameter, ParameterKind, intrinsics};
pub use self::target::{Architecture, Version};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// By default, the one that the module names.
    pub architecture: Option<Architecture>,
    pub version: Option<Version>,
    /// Whether products and sums are fused even where their flags do not allow it.
    pub fuses_all: bool,
    /// Whether to note what only the IR knows, for the optimizer.
    pub keeps_metadata: bool,
}

pub struct Lowered {
    pub ptx: String,
    pub metadata: ModuleMetadata,
    /// Each piece of inline assembly in `ptx`, in order, with its place in the input.
    pub assembly: Vec<(Range<usize>, Span)>,
}

pub fn lower(module: &Module, settings: &Settings) -> Result<Lowered> {
    let unit = unit::Unit::new(module, settings)?;
    attributes::check(module)?;
    unit.lower()
}
