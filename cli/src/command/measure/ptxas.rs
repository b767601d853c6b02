//! Asks the user's `ptxas` what a module costs.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use super::cost::Costs;
use super::cubin::{self, MachineCode};
use super::tool::{self, unwritable};
use super::{Architecture, spills};
use crate::command::assembler::{Assembler, Search};
use crate::command::process;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    WholeProgram,
    /// Device functions are compiled on their own, called or not.
    Relocatable,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub architecture: Architecture,
    pub linkage: Linkage,
}

pub struct Assembly {
    pub cubin: Vec<u8>,
    /// Without loops and executions, which take a listing.
    pub costs: Costs,
    /// For each function.
    pub code: Vec<MachineCode>,
}

/// Its errors are messages that are safe to print.
pub struct Ptxas(Assembler);

impl Ptxas {
    pub fn find(search: Search) -> Result<Self, String> {
        search.find().map(Self).map_err(|places| match search.given {
            Some(_) => format!("--ptxas {places}"),
            None => format!("--measure needs ptxas: name it with --ptxas\n{places}"),
        })
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Those that `--help` quotes. Before CUDA 13 there is no `--list-arch`.
    pub fn architectures(&self) -> Result<BTreeSet<Architecture>, String> {
        let mut command = self.0.command();
        command.arg("--help");
        let (_, help) = self.run(command, |_| true)?;
        Ok(help.split('\'').filter_map(|word| word.parse().ok()).collect())
    }

    /// Reports on the `functions`, in their order. Messages call the text `name`.
    /// `ptxas` is killed once `is_patient` says no to the time that it has taken.
    pub fn assemble(
        &self,
        ptx: &[u8],
        name: &str,
        functions: &[&str],
        target: Target,
        is_patient: impl Fn(Duration) -> bool,
    ) -> Result<Assembly, String> {
        let folder = process::temporary_folder().map_err(unwritable)?;
        let (source, cubin) = (folder.path().join("module.ptx"), folder.path().join("module.cubin"));
        fs::write(&source, ptx).map_err(unwritable)?;

        let mut command = self.0.command();
        command.args(["-v", "-arch", &target.architecture.to_string()]);
        command.args((target.linkage == Linkage::Relocatable).then_some("-c"));
        command.arg(&source).arg("-o").arg(&cubin);
        let (status, log) = self.run(command, is_patient)?;
        if !status.success() {
            let log = log.replace(&*source.to_string_lossy(), name);
            return Err(self.message(&format!("failed ({status})\n{}", complaints(&log))));
        }
        let unreadable = || self.message("wrote no cubin that can be read");
        let cubin = fs::read(&cubin).map_err(|_| unreadable())?;
        let mut costs = cubin::costs(&cubin, functions, target.architecture).ok_or_else(unreadable)?;
        let code = cubin::machine_code(&cubin, functions).ok_or_else(unreadable)?;
        spills::fill_in(&mut costs, &log)
            .ok_or_else(|| self.message("did not report every function's spills"))?;
        Ok(Assembly {
            cubin,
            costs: functions.iter().map(|&function| costs.get(function).cloned()).collect(),
            code,
        })
    }

    /// How it ended, and all that it printed.
    fn run(
        &self,
        command: Command,
        is_patient: impl Fn(Duration) -> bool,
    ) -> Result<(ExitStatus, String), String> {
        let output = tool::run(command, is_patient)?;
        Ok((output.status, String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
    }

    fn message(&self, predicate: &str) -> String {
        tool::message(self.path(), predicate)
    }
}

/// Whether a failure is for want of a function in another module.
pub fn needs_linking(message: &str) -> bool {
    message.contains("Unresolved extern")
}

/// The log, indented, without the statistics that `-v` adds.
fn complaints(log: &str) -> String {
    let is_statistic = |line: &str| line.starts_with("ptxas info") || line.contains("bytes stack frame");
    log.lines().filter(|line| !is_statistic(line)).flat_map(|line| ["  ", line, "\n"]).collect()
}
