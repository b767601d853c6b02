//! What happened to a function.

use std::collections::BTreeMap;
use std::fmt;

use crate::Error;

/// The outcome of optimizing one function.
#[derive(Debug)]
pub struct Optimized {
    /// The new body with its braces, if it differs.
    pub body: Option<Vec<u8>>,
    pub instructions_before: usize,
    pub instructions_after: usize,
    /// How many instructions were replaced or deleted for each reason: a rule's name, or one of [`crate::reasons`].
    pub changes: BTreeMap<&'static str, usize>,
    /// Why the function was left as it was, if it was not even analysed.
    pub unanalysed: Option<Unanalysed>,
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
