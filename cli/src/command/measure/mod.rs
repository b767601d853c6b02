//! `--measure`: lets `ptxas` judge the versions of each kernel.

mod architecture;
mod calls;
mod choice;
mod cost;
mod cubin;
mod occupancy;
mod ptxas;
mod spills;
mod table;
mod trials;

use std::num::NonZeroUsize;
use std::time::Duration;

use ptx_opt_nvptx::Strategy;
use ptx_opt_nvptx::text::printable;

pub use self::architecture::Architecture;
use self::calls::Graph;
use self::choice::{Candidate, Choice, ORIGINAL, Problem};
pub use self::cubin::device_function_registers;
use self::occupancy::RegisterRule;
use self::ptxas::{Linkage, Ptxas, Target};
use self::trials::Trials;
use super::assembler::Search;
use crate::Optimized;
use crate::versions::Versions;

pub struct Settings<'a> {
    pub input_name: &'a str,
    pub ptxas: Search<'a>,
    pub architecture: Option<Architecture>,
    pub threads: Option<NonZeroUsize>,
    /// How long `ptxas` may take on an optimized version, if the user has said.
    pub timeout: Option<Duration>,
}

pub enum Failure {
    /// There is none, or it cannot assemble the original.
    Ptxas(String),
    Usage(String),
}

/// The cheapest mixture of `versions`, which follow [`Strategy::ALL`], and the table of its costs.
pub fn cheapest(versions: &Versions, settings: &Settings) -> Result<(Optimized, Option<String>), Failure> {
    if versions.module.is_debug() {
        return Ok((versions.mix(&vec![ORIGINAL; versions.outcomes.len()]), None));
    }
    let ptxas = Ptxas::find(settings.ptxas).map_err(Failure::Ptxas)?;
    let supported = ptxas.architectures().map_err(Failure::Ptxas)?;
    let architecture = architecture::select(settings.architecture, &versions.module.targets, &supported)
        .map_err(Failure::Usage)?;
    let calls = calls::graph(versions);

    let attempt = |linkage| {
        let target = Target { architecture, linkage };
        let mut trials = Trials::new(versions, &ptxas, target, settings);
        let choice = problem(versions, &calls, target).solve(|mixtures| trials.assemble(mixtures));
        (target, choice)
    };
    let has_kernels = versions.functions().any(|(function, _)| function.is_kernel);
    let (target, choice) =
        match attempt(if has_kernels { Linkage::WholeProgram } else { Linkage::Relocatable }) {
            // Only `ptxas` knows which `.extern` functions it supplies itself.
            (_, Err(message)) if has_kernels && ptxas::needs_linking(&message) => {
                attempt(Linkage::Relocatable)
            }
            outcome => outcome,
        };
    let choice = choice
        .map_err(|message| Failure::Ptxas(format!("cannot measure it for {architecture}: {message}")))?;

    let mut optimized = versions.mix(&choice.mixture);
    optimized.notes.extend(choice.rejections.iter().map(|(version, message)| match version {
        Some(version) => format!("the version `{}` is dropped: {message}", version_name(*version)),
        None => format!("a mixture of versions is dropped: {message}"),
    }));
    Ok((optimized, Some(table::text(target, &rows(versions, &calls, &choice)))))
}

fn problem<'a>(versions: &Versions, calls: &'a Graph, target: Target) -> Problem<'a> {
    let roots = (versions.functions().enumerate())
        .filter(|(_, (function, _))| function.is_kernel || target.linkage == Linkage::Relocatable);
    // `ptxas` discards the rest, so nothing could be said for another version of them.
    let assembled = calls.reach(roots.map(|(index, _)| index));
    let candidates =
        versions.functions().zip(&versions.outcomes).enumerate().map(|(index, ((function, _), outcomes))| {
            Candidate {
                differs: outcomes.iter().map(|it| assembled.contains(&index) && it.body.is_some()).collect(),
                registers: RegisterRule::of(function, target.architecture),
            }
        });
    Problem { candidates: candidates.collect(), calls, versions: 1 + Strategy::ALL.len() }
}

fn rows(versions: &Versions, calls: &Graph, choice: &Choice) -> Vec<table::Row> {
    let row = |index: usize, name: &str| {
        let (before, after) = (choice.before[index]?, choice.after[index]?);
        let mut chosen = vec![choice.mixture[index]];
        for version in calls.reach([index]).into_iter().map(|callee| choice.mixture[callee]) {
            if version != ORIGINAL && !chosen.contains(&version) {
                chosen.push(version);
            }
        }
        let version = chosen.into_iter().map(version_name).collect::<Vec<_>>().join("+");
        Some(table::Row { name: name.chars().map(printable).collect(), before, after, version })
    };
    versions.functions().enumerate().filter_map(|(index, (function, _))| row(index, function.name)).collect()
}

fn version_name(version: usize) -> &'static str {
    version.checked_sub(1).map_or("original", |strategy| Strategy::ALL[strategy].name())
}
