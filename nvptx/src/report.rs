//! What happened to a function.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ptx_opt_syntax::{Edit, Error, Statement, instruction_count};

use crate::pipeline::Statistics;

/// The outcome of optimizing one function.
#[derive(Debug)]
pub struct Optimized {
    /// The new body with its braces, if it differs.
    pub body: Option<Vec<u8>>,
    /// The declarations that the new body needs before the function.
    pub tables: Option<Edit>,
    pub instructions_before: usize,
    pub instructions_after: usize,
    pub statistics: Statistics,
    /// The function after each pass that changed it, if that was asked for.
    pub dump: Vec<u8>,
    /// Why the function was left as it was, if it was not even analysed.
    pub unanalysed: Option<Unanalysed>,
}

impl Optimized {
    /// The outcome for a function that stays as it is.
    pub fn unchanged(body: &[Statement]) -> Self {
        let count = instruction_count(body);
        Self {
            body: None,
            tables: None,
            instructions_before: count,
            instructions_after: count,
            statistics: Statistics::default(),
            dump: Vec::new(),
            unanalysed: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unanalysed {
    UnknownDirective(String),
    DeclaredTwice(String),
    IndirectBranch,
    /// A fault of ours.
    Bug(String),
}

impl fmt::Display for Unanalysed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownDirective(name) => write!(out, "it has the unknown directive {name}"),
            Self::DeclaredTwice(name) => write!(out, "one of its scopes declares {name} twice"),
            Self::IndirectBranch => out.write_str("it branches through a register"),
            Self::Bug(fault) => write!(out, "ptx-opt has a bug: {fault}"),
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

/// Turns a panic into a failure, so that it costs one function its optimization and not the user a build.
pub fn contain<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    // All that outlives the work is caches, which only ever get whole answers.
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Unanalysed::Bug(message.unwrap_or("it panicked").to_owned()).into())
    })
}
