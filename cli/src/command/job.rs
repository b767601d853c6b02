//! Optimizing one module as the command line asks.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;

use ptx_opt_nvptx::Strategy;
use serde::{Deserialize, Serialize};

use super::arguments::Tuning;
use super::assembler::Search;
use super::input::{Facts, Text};
use super::measure::{self, Architecture, Failure, Measurements};
use super::verify::compare;
use super::{Outcome, Status, coverage, fallback, stats, tell};
use crate::assumptions::ModuleAssumptions;
use crate::log::{self, Findings, Origin};
use crate::versions::Versions;
use crate::{Level, Optimized, Options};

/// It can be sent to a worker. So its paths are not `PathBuf`s, which can be sent only if they are UTF-8.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub tuning: Tuning,
    pub facts: Facts,
    pub skips_unmatched_facts: bool,
    pub threads: Option<NonZeroUsize>,
    /// This program, which `--measure` must not take for `ptxas`.
    pub program: OsString,
    /// The programs that were given to measure with.
    pub ptxas: Option<OsString>,
    pub nvdisasm: Option<OsString>,
    /// What to measure for.
    pub architecture: Option<Architecture>,
}

#[derive(Serialize, Deserialize)]
pub struct Product {
    #[serde(with = "serde_bytes")]
    pub ptx: Vec<u8>,
    pub messages: Messages,
    /// For the log.
    pub findings: Findings,
}

/// For standard error.
#[derive(Serialize, Deserialize)]
pub struct Messages {
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// Those that were asked for. They do not name the file.
    pub reports: Vec<String>,
}

impl Job {
    /// The same job, with no threads of its own.
    pub fn on_current_pool(self) -> Self {
        Self { threads: None, ..self }
    }

    fn options(&self) -> Options {
        Options {
            level: if self.tuning.level == 0 { Level::Off } else { Level::Standard },
            check_assumptions: self.tuning.check_assumptions,
            estimate: log::folder().is_some(),
            print_after_all: self.tuning.print_after_all,
            skip_unmatched_assumptions: self.skips_unmatched_facts,
            ..super::options(self.threads, &self.facts)
        }
    }

    pub fn optimize(&self, input: &Text) -> Outcome<Product> {
        let (Self { tuning, facts, .. }, options) = (self, &self.options());
        let (optimized, measurements) = match tuning.measure {
            true => self.measure(input)?,
            false => {
                (crate::optimize(&input.bytes, options).map_err(|error| facts.blame(input, &error))?, None)
            }
        };
        let mut findings = Findings::from(&optimized);
        let measured = measurements.iter().flat_map(|it| &it.functions);
        findings.functions.iter_mut().zip(measured).for_each(|(function, &it)| function.measured = it);
        let result = Text { name: "<optimized>".to_owned(), bytes: optimized.ptx };
        let coverage = tuning.verify.then(|| compare(input, &result, facts, options)).transpose()?;

        let remarks = |kind, texts: Vec<String>| {
            texts.into_iter().map(|text| format!("{}: {kind}: {text}", input.name)).collect()
        };
        let stats = tuning.stats.then(|| stats::table(&optimized.functions));
        let messages = Messages {
            warnings: remarks("warning", optimized.warnings),
            notes: remarks("note", optimized.notes),
            reports: [
                stats::after_passes(&optimized.functions),
                coverage.map(|it| coverage::summary(&it)),
                stats,
                measurements.map(|it| it.table),
            ]
            .into_iter()
            .flatten()
            .collect(),
        };
        Ok(Product { ptx: result.bytes, messages, findings })
    }

    fn measure(&self, input: &Text) -> Outcome<(Optimized, Option<Measurements>)> {
        let (options, blame) = (self.options(), |error| self.facts.blame(input, &error));
        let versions = Versions::new(&input.bytes, &Strategy::ALL, &options).map_err(blame)?;
        let assumptions = ModuleAssumptions::resolve(&versions.module, &options).map_err(blame)?;
        let settings = measure::Settings {
            input_name: &input.name,
            ptxas: Search { program: Path::new(&self.program), given: self.ptxas.as_ref().map(Path::new) },
            nvdisasm: self.nvdisasm.as_ref().map(Path::new),
            assumptions: &assumptions.usual(),
            architecture: self.architecture,
            threads: self.threads,
            timeout: self.tuning.ptxas_timeout(),
        };
        measure::cheapest(&versions, &settings).map_err(|failure| match failure {
            Failure::Tool(message) => (Status::BadFile, format!("{}: error: {message}", input.name)),
            Failure::Usage(message) => (Status::BadUsage, format!("error: {message}")),
        })
    }
}

/// Records what became of a file that was named on the command line.
pub fn log_file(input: &Text, outcome: &Outcome<Product>) {
    let origin = Origin { route: "command", source: &input.name, ptx: &input.bytes };
    fallback::log(origin, outcome.as_ref().map(|it| &it.findings).map_err(|(_, message)| &**message));
}

impl Messages {
    /// All of them, for a run that is about several files.
    pub fn tell_about(self, name: &str) {
        let heading = Vec::from_iter((!self.reports.is_empty()).then(|| format!("{name}:")));
        [self.warnings, self.notes, heading, self.reports].iter().flatten().for_each(|message| tell(message));
    }
}
