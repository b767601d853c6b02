//! One module for a just-in-time compiler, on behalf of the Python package.

use std::ffi::OsString;
use std::path::PathBuf;

use super::assembler::Assembler;
use super::assembly::Trial;
use super::fallback::Fallback;
use super::input::Text;
use super::invocation::Invocation;
use super::job::Product;
use super::{Launcher, flags, process};
use crate::log::{self, Origin};

pub struct Module {
    pub route: String,
    /// What to call it, unless it names its source file.
    pub name: String,
    pub ptx: Vec<u8>,
}

pub struct Request {
    /// As in `PTX_OPT_FLAGS`.
    pub flags: Vec<String>,
    pub ptxas: Option<PathBuf>,
    pub nvdisasm: Option<PathBuf>,
    pub ptxas_options: Vec<OsString>,
    /// Whether the result is to be assembled with `ptxas`, and checked. Otherwise that only serves to measure.
    pub assembles: bool,
    /// The warnings that the caller has about it.
    pub complaints: Vec<String>,
}

/// The PTX and its cubin, unless the original is to be used; and the warnings.
pub type Answer = (Option<(Vec<u8>, Option<Vec<u8>>)>, Vec<String>);

/// For a process that is someone else's: its signals and its children are then left alone.
pub fn run_as_guest() {
    process::leave_to_host();
}

impl Module {
    pub fn optimize(self, request: &Request) -> Answer {
        // NVRTC ends its PTX with a NUL, which `ptxas` does not take.
        let bytes = self.ptx.strip_suffix(b"\0").unwrap_or(&self.ptx).to_vec();
        let input = Text { name: self.name.clone(), bytes };
        match attempt(&input, request) {
            Ok((Product { ptx, mut findings, .. }, cubin)) => {
                findings.warnings.extend_from_slice(&request.complaints);
                let complaint = self.log(Ok(&findings));
                (Some((ptx, cubin)), findings.warnings.into_iter().chain(complaint).collect())
            }
            Err(fallback) => {
                (None, self.pass_over(&fallback.reason(), matches!(fallback, Fallback::Fault(_))))
            }
        }
    }

    /// Records that it stays as it was, and returns the warnings.
    pub fn pass_over(&self, reason: &str, is_fault: bool) -> Vec<String> {
        let warning = is_fault.then(|| format!("ptx-opt leaves `{}` as it was: {reason}", self.name));
        warning.into_iter().chain(self.log(Err(reason))).collect()
    }

    /// Returns a warning if the log cannot be written.
    pub fn log(&self, outcome: Result<&log::Findings, &str>) -> Option<String> {
        let source = log::folder().and_then(|_| log::source_of(&self.ptx));
        Origin { route: &self.route, source: source.as_ref().unwrap_or(&self.name), ptx: &self.ptx }
            .log(outcome)
    }
}

fn attempt(input: &Text, request: &Request) -> Result<(Product, Option<Vec<u8>>), Fallback> {
    let invocation = Invocation::read(&request.ptxas_options);
    let mut job =
        invocation.adapt(flags::parse(Launcher { program: "".as_ref(), words: &[] }, &request.flags))?;
    (job.ptxas, job.nvdisasm) =
        (request.ptxas.clone().map(Into::into), request.nvdisasm.clone().map(Into::into));
    let product = job.optimize(input).map_err(|(_, message)| {
        Fallback::Fault(message.strip_prefix(&format!("{}: ", input.name)).unwrap_or(&message).to_owned())
    })?;
    let ptxas = request.ptxas.clone().filter(|_| request.assembles && product.ptx != input.bytes);
    let assembly = ptxas.map(|path| {
        Trial {
            ptxas: &Assembler { path },
            invocation: &invocation,
            tuning: &job.tuning,
            is_step_of_build: false,
        }
        .run(input, &product.ptx)
    });
    let cubin = assembly.transpose()?.map(|assembly| assembly.cubin);
    Ok((product, cubin))
}
