//! The syntax of PTX, without its meaning.
//!
//! The tree only points into the source, and printing copies the source with [`Edit`]s applied, so nothing
//! that is not edited can be lost. An instruction is a guard, a mnemonic and operands, whatever its opcode.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod body;
mod constant;
mod cursor;
mod declaration;
mod edit;
mod error;
mod foreign;
mod limits;
mod module;
mod operand;
pub mod text;
mod types;

pub use self::body::{Body, statements};
pub use self::body::{Guard, Instruction, Statement, StatementKind, instruction_count};
pub use self::declaration::{Declaration, Space, Variable};
pub use self::edit::Edit;
pub use self::edit::{is_blank, print};
pub use self::error::{Error, Result, quoted};
pub use self::limits::MAX_FILE_BYTES;
pub use self::module::{Directive, Function, Linkage, Module};
pub use self::operand::{Name, Operand, OperandKind};
pub use self::types::{Kind, Type};

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Where `text`, a part of `source`, lies in it.
    pub fn of(text: &str, source: &[u8]) -> Self {
        let start = text.as_ptr().addr() - source.as_ptr().addr();
        Self::new(start, start + text.len())
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}
