//! Whatever goes wrong with optimizing inside a build, the build goes on with the original.

use std::env;

use ptx_opt_syntax::text::printable_lines;

use super::input::Text;
use super::job::{Job, Product};
use super::worker::{self, Fate, Worker};
use super::{Launcher, tell};
use crate::log::{Findings, Origin};

/// Why the original is used.
pub enum Fallback {
    /// Someone should put it right, so it gets a warning.
    Fault(String),
    /// It is as it should be, and only `--stats` and the log say so.
    Choice(String),
}

impl Fallback {
    pub fn debug_build() -> Self {
        Self::Choice("it is a debug build".into())
    }

    pub fn switched_off() -> Self {
        Self::Choice("our own options have -O0".into())
    }

    pub fn rejected(log: &str) -> Self {
        Self::Fault(format!("ptxas failed on the optimized PTX; please report this, with the input\n{log}"))
    }

    /// If the caller goes on to assemble the original, it reports that itself.
    pub fn unassemblable(is_reported: bool) -> Self {
        let reason = "ptxas does not take the original either".into();
        if is_reported { Self::Choice(reason) } else { Self::Fault(reason) }
    }

    pub fn more_registers(function: &str) -> Self {
        Self::Choice(format!("`{}` would gain registers", crate::names::readable(function)))
    }

    /// Safe to print. Editors and build tools would take a line with `error:` for a failure.
    pub fn reason(&self) -> String {
        let (Self::Fault(reason) | Self::Choice(reason)) = self;
        printable_lines(reason.trim_end()).replacen("error: ", "", 1)
    }

    /// `consequence` says what happens instead.
    pub fn tell(&self, consequence: &str, wants_notes: bool) {
        match self {
            Self::Fault(_) => tell(&format!("ptx-opt: warning: {consequence}: {}", self.reason())),
            Self::Choice(_) if wants_notes => {
                tell(&format!("ptx-opt: note: {consequence}, since {}", self.reason()));
            }
            Self::Choice(_) => {}
        }
    }
}

pub fn log(origin: Origin, outcome: Result<&Findings, &str>) {
    if let Some(warning) = origin.log(outcome) {
        tell(&format!("ptx-opt: warning: {warning}"));
    }
}

/// In a child process, so that nothing which happens to the optimizer can end the build.
pub fn optimize_apart(launcher: Launcher, job: &Job, input: &Text) -> Result<Product, Fallback> {
    let worker = Worker { launcher: launcher.words, job, folder: &env::temp_dir() };
    let (mut fates, status) = worker.run(&[input], None).map_err(|error| {
        Fallback::Fault(format!("cannot start the optimizer, or use the temporary folder: {error}"))
    })?;
    let outcome = match fates.pop() {
        Some(Fate::Finished(outcome)) => outcome,
        _ => Err(worker::death(input, status)),
    };
    let mut product = outcome.map_err(|(_, message)| Fallback::Fault(message))?;
    // A build has many files that the facts are not about.
    if !job.tuning.stats {
        product.messages.notes.clear();
    }
    Ok(product)
}
