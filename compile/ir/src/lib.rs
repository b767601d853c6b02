//! One typed module for LLVM IR and MLIR, with a reader and a printer for each.
//!
//! A module that [`read`] returns is well typed, and each of its values dominates its uses.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod alignments;
mod attributes;
mod build;
mod constant;
mod error;
mod float;
mod group_sizes;
mod instruction;
mod knowledge;
mod layout;
mod limits;
pub mod llvm;
mod metadata;
pub mod mlir;
mod module;
mod names;
mod scanner;
mod types;
mod typing;
mod verify;

pub use ptx_opt_cfg::{Block, Dominators};

pub use self::attributes::{Attribute, AttributeSet, Attributes, Setting};
pub use self::constant::{Constant, ConstantKind};
pub use self::error::{Error, Result, Span, quoted};
pub use self::float::Float;
pub use self::group_sizes::GroupSizes;
pub use self::instruction::*;
pub use self::knowledge::Knowledge;
pub use self::layout::{Layout, Step, TENSOR_MEMORY};
pub use self::limits::MAX_LANES;
pub use self::llvm::words::stem;
pub use self::metadata::{Attachment, Location, Metadata, Node};
pub use self::module::{Body, Definition, Function, Global, Linkage, Module, Signature, Symbol, Variable};
pub use self::scanner::Language;
pub use self::types::{Type, TypeKind, Types};

/// Reads a module in whichever of the two languages it is written.
pub fn read(source: &[u8]) -> Result<Module> {
    limits::check_size(source)?;
    let mut module = match Language::of(source)? {
        Language::Llvm => llvm::read(source)?,
        Language::Mlir => mlir::read(source)?,
    };
    module.declare_intrinsics();
    verify::verify(&mut module)?;
    Ok(module)
}
