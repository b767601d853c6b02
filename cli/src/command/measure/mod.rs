//! `--measure`: judges the versions of each kernel by the machine code that `ptxas` makes of them.

mod architecture;
mod calls;
mod choice;
mod cost;
mod cubin;
mod execution;
mod nvdisasm;
mod occupancy;
mod ptxas;
mod spills;
mod table;
mod tool;
mod trials;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use ptx_opt_nvptx::Strategy;
use ptx_opt_nvptx::assume::Assumptions;

pub use self::architecture::Architecture;
use self::calls::Graph;
use self::choice::{Candidate, Choice, Mixture, ORIGINAL, Problem};
use self::cost::{Cost, Costs, Execution};
pub use self::cubin::{Allocation, allocations};
use self::nvdisasm::Nvdisasm;
use self::occupancy::RegisterRule;
pub use self::occupancy::largest_block;
use self::ptxas::{Linkage, Ptxas, Target};
use self::trials::Trials;
use super::assembler::Search;
use crate::Optimized;
use crate::log::Measurement;
use crate::names::readable;
use crate::versions::Versions;

pub struct Settings<'a> {
    pub input_name: &'a str,
    pub ptxas: Search<'a>,
    /// The one that was given.
    pub nvdisasm: Option<&'a Path>,
    /// What is assumed or expected about each function with a body.
    pub assumptions: &'a [Assumptions],
    pub architecture: Option<Architecture>,
    pub threads: Option<NonZeroUsize>,
    /// How long `ptxas` may take on an optimized version, if the user has said.
    pub timeout: Option<Duration>,
}

pub enum Failure {
    /// `ptxas` or `nvdisasm` is missing, or fails on the original.
    Tool(String),
    Usage(String),
}

pub struct Measurements {
    /// For each function with a body, if it has machine code of its own.
    pub functions: Vec<Option<Measurement>>,
    pub table: String,
}

/// The cheapest mixture of `versions`, which follow [`Strategy::ALL`], and its costs unless the module only passes through.
pub fn cheapest(
    versions: &Versions,
    settings: &Settings,
) -> Result<(Optimized, Option<Measurements>), Failure> {
    if versions.module.is_debug() {
        return Ok((versions.mix(&vec![ORIGINAL; versions.outcomes.len()]), None));
    }
    let ptxas = Ptxas::find(settings.ptxas).map_err(Failure::Tool)?;
    let supported = ptxas.architectures().map_err(Failure::Tool)?;
    let architecture = architecture::select(settings.architecture, &versions.module.targets, &supported)
        .map_err(Failure::Usage)?;
    let nvdisasm = Nvdisasm::find(settings.nvdisasm, ptxas.path()).map_err(Failure::Tool)?;
    let calls = calls::graph(versions);

    let mut refusals = Refusals::new();
    let mut attempt = |linkage| {
        let target = Target { architecture, linkage };
        let mut trials = Trials::new(versions, &ptxas, &nvdisasm, target, settings);
        let choice = problem(versions, &calls, target).solve(|mixtures| {
            let outcomes = trials.measure(mixtures);
            for (mixture, outcome) in mixtures.iter().zip(&outcomes) {
                outcome.iter().for_each(|costs| add_refusals(&mut refusals, &calls, mixture, costs));
            }
            outcomes
        });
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
        .map_err(|message| Failure::Tool(format!("cannot measure it for {architecture}: {message}")))?;

    let mut optimized = versions.mix(&choice.mixture);
    optimized.notes.extend(choice.rejections.iter().map(|(version, message)| match version {
        Some(version) => format!("the version `{}` is dropped: {message}", version_name(*version)),
        None => format!("a mixture of versions is dropped: {message}"),
    }));
    let names: Vec<String> = versions.functions().map(|(function, _)| readable(function.name)).collect();
    optimized.notes.extend(refusals.into_iter().map(|((kernel, reason), refused)| {
        let noun = if refused.len() == 1 { "version" } else { "versions" };
        let refused = Vec::from_iter(refused).join("`, `");
        format!("`{}` is refused in {noun} `{refused}`: {reason}", names[kernel])
    }));
    let pairs = choice.before.iter().zip(&choice.after);
    let functions = pairs.map(|(before, after)| Some(before.as_ref()?.against(after.as_ref()?))).collect();
    let table = table::text(target, &rows(&names, &calls, &choice));
    Ok((optimized, Some(Measurements { functions, table })))
}

/// The versions that were refused, by the kernel and the reason.
type Refusals = BTreeMap<(usize, String), BTreeSet<String>>;

fn add_refusals(refusals: &mut Refusals, calls: &Graph, mixture: &Mixture, costs: &Costs) {
    for (kernel, cost) in costs.iter().enumerate() {
        if let Some(Cost { execution: Execution::Refused(reason), .. }) = cost {
            refusals.entry((kernel, reason.clone())).or_default().insert(versions_in(kernel, calls, mixture));
        }
    }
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

fn rows<'a>(names: &[String], calls: &Graph, choice: &'a Choice) -> Vec<table::Row<'a>> {
    let row = |(function, name): (usize, &String)| {
        let (before, after) = (choice.before[function].as_ref()?, choice.after[function].as_ref()?);
        Some(table::Row {
            name: name.clone(),
            before,
            after,
            version: versions_in(function, calls, &choice.mixture),
        })
    };
    names.iter().enumerate().filter_map(row).collect()
}

/// The version of a function's body, and any others in the functions that it calls.
fn versions_in(function: usize, calls: &Graph, mixture: &Mixture) -> String {
    let mut found = vec![mixture[function]];
    for version in calls.reach([function]).into_iter().map(|callee| mixture[callee]) {
        if version != ORIGINAL && !found.contains(&version) {
            found.push(version);
        }
    }
    found.into_iter().map(version_name).collect::<Vec<_>>().join("+")
}

fn version_name(version: usize) -> &'static str {
    version.checked_sub(1).map_or("original", |strategy| Strategy::ALL[strategy].name())
}
