//! How two versions differ.

use std::fmt;

/// A statement or a name in one of the two files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// Counted from 1.
    pub number: usize,
    pub text: String,
}

/// The first thing in which two versions of a function or a variable differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The function or variable.
    pub name: String,
    pub what: String,
    pub original: Option<SourceLine>,
    pub new: Option<SourceLine>,
    /// The inputs of the run that shows it, one to a line. None if no run was needed.
    pub inputs: Vec<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}` differs: {}", self.name, self.what)?;
        for (version, line) in [("original", &self.original), ("new version", &self.new)] {
            if let Some(SourceLine { number, text }) = line {
                write!(out, "\n  {version}, line {number}: {text}")?;
            }
        }
        if !self.inputs.is_empty() {
            write!(out, "\n  inputs:")?;
        }
        self.inputs.iter().try_for_each(|input| write!(out, "\n    {input}"))
    }
}
