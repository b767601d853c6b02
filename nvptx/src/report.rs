//! What happened to a function.

use std::collections::BTreeMap;
use std::fmt;

use crate::Error;
use crate::syntax::Edit;

/// The outcome of optimizing one function.
#[derive(Debug)]
pub struct Optimized {
    /// In source order.
    pub edits: Vec<Edit>,
    pub instructions_before: usize,
    pub instructions_after: usize,
    /// How many instructions were replaced or deleted for each reason: a rule's name, or one of [`reasons`].
    pub changes: BTreeMap<&'static str, usize>,
    /// Why the function was left as it was, if it was not even analysed.
    pub unanalysed: Option<Unanalysed>,
}

/// Reasons for a change that are not rules.
pub mod reasons {
    pub use ptx_opt_dag::reasons::*;

    /// An earlier instruction already has its result.
    pub const SAME_VALUE: &str = "same-value";
    /// One instruction now does its work and that of its operands.
    pub const FEWER_STEPS: &str = "fewer-steps";
    /// Nothing uses its result, or nothing does any more.
    pub const DEAD_CODE: &str = "dead-code";
    /// Its guard always passes, or never does.
    pub const DECIDED_GUARD: &str = "decided-guard";
    /// Decided branches lead around it.
    pub const UNREACHABLE: &str = "unreachable";
    /// Its constant is now the offset of an address.
    pub const ADDRESS_OFFSET: &str = "address-offset";
    /// It only moves whole bytes, which one `prmt` does.
    pub const BYTE_PERMUTE: &str = "byte-permute";
    /// It changes only bits that are never used.
    pub const UNUSED_BITS: &str = "unused-bits";
    /// An earlier load has the same result.
    pub const REPEATED_LOAD: &str = "repeated-load";
    /// It is part of a wider load now.
    pub const ADJACENT_LOADS: &str = "adjacent-loads";
    /// It is part of a wider store now.
    pub const ADJACENT_STORES: &str = "adjacent-stores";
    /// The load of its operand extends it now.
    pub const EXTENDING_LOAD: &str = "extending-load";
    /// A join is cut to the one word that its values need.
    pub const NARROW_JOIN: &str = "narrow-join";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unanalysed {
    UnknownDirective(String),
    DeclaredTwice(String),
    IndirectBranch,
    TooComplex,
    Contradiction,
}

impl fmt::Display for Unanalysed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownDirective(name) => write!(out, "it has the unknown directive {name}"),
            Self::DeclaredTwice(name) => write!(out, "one of its scopes declares {name} twice"),
            Self::IndirectBranch => out.write_str("it branches through a register"),
            Self::TooComplex => out.write_str("its control flow is too complex"),
            Self::Contradiction => {
                out.write_str("the optimizer contradicted itself, which is a bug in ptx-opt")
            }
        }
    }
}

/// Why a function has no DAG.
#[derive(Debug)]
pub enum Failure {
    Invalid(Error),
    Unanalysed(Unanalysed),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<Unanalysed> for Failure {
    fn from(reason: Unanalysed) -> Self {
        Self::Unanalysed(reason)
    }
}
