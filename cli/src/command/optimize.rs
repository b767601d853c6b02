//! The main job: optimizing files.

use std::path::Path;

use ptx_opt_nvptx::Strategy;

use super::arguments::{Optimize, Tuning};
use super::assembler::Search;
use super::input::{Facts, Text};
use super::measure::{self, Architecture, Failure};
use super::verify::compare;
use super::{Outcome, Status, batch, coverage, stats, tell, write};
use crate::versions::Versions;
use crate::{Level, Optimized, Options};

pub fn optimize(program: &Path, arguments: &Optimize, facts: &Facts, options: Options) -> Outcome<()> {
    let ptxas = Search { program, given: arguments.ptxas.as_deref() };
    let job = Job::new(&arguments.tuning, facts, options, (ptxas, arguments.arch));
    match &arguments.out_dir {
        Some(folder) => batch::run(job, &arguments.inputs, folder),
        None => {
            let Messages { warnings, notes, reports } = job.file(&arguments.inputs[0], &arguments.output)?;
            [warnings, notes, reports].iter().flatten().for_each(|message| tell(message));
            Ok(())
        }
    }
}

pub struct Job<'a> {
    pub tuning: &'a Tuning,
    facts: &'a Facts,
    pub options: Options,
    /// What `--measure` uses.
    judge: (Search<'a>, Option<Architecture>),
}

/// For standard error.
pub struct Messages {
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// Those that were asked for. They do not name the file.
    pub reports: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn new(
        tuning: &'a Tuning,
        facts: &'a Facts,
        options: Options,
        judge: (Search<'a>, Option<Architecture>),
    ) -> Self {
        let level = if tuning.level == 0 { Level::Off } else { Level::Standard };
        let options = Options { level, check_assumptions: tuning.check_assumptions, ..options };
        Self { tuning, facts, options, judge }
    }

    pub fn file(&self, input: &Path, output: &Path) -> Outcome<Messages> {
        let (ptx, messages) = self.text(&Text::read(input)?)?;
        write(output, &ptx).map(|()| messages)
    }

    pub fn text(&self, input: &Text) -> Outcome<(Vec<u8>, Messages)> {
        let Self { tuning, facts, options, .. } = self;
        let (optimized, measurements) = match tuning.measure {
            true => self.measure(input)?,
            false => {
                (crate::optimize(&input.bytes, options).map_err(|error| facts.blame(input, &error))?, None)
            }
        };
        let result = Text { name: "<optimized>".to_owned(), bytes: optimized.ptx };
        let coverage = tuning.verify.then(|| compare(input, &result, facts, options)).transpose()?;

        let remarks = |kind, texts: Vec<String>| {
            texts.into_iter().map(|text| format!("{}: {kind}: {text}", input.name)).collect()
        };
        let stats = tuning.stats.then(|| stats::table(&optimized.functions));
        let messages = Messages {
            warnings: remarks("warning", optimized.warnings),
            notes: remarks("note", optimized.notes),
            reports: [coverage.map(|it| coverage::summary(&it)), stats, measurements]
                .into_iter()
                .flatten()
                .collect(),
        };
        Ok((result.bytes, messages))
    }

    /// The cheapest mixture of versions, and the table of its costs unless the module only passes through.
    fn measure(&self, input: &Text) -> Outcome<(Optimized, Option<String>)> {
        let &Self { facts, ref options, judge: (ptxas, architecture), .. } = self;
        let versions = Versions::new(&input.bytes, &Strategy::ALL, options)
            .map_err(|error| facts.blame(input, &error))?;
        let settings =
            measure::Settings { input_name: &input.name, ptxas, architecture, threads: options.threads };
        measure::cheapest(&versions, &settings).map_err(|failure| match failure {
            Failure::Ptxas(message) => (Status::BadFile, format!("{}: error: {message}", input.name)),
            Failure::Usage(message) => (Status::BadUsage, format!("error: {message}")),
        })
    }
}

impl Messages {
    /// All of them, for a run that is about several files.
    pub fn tell_about(self, name: &str) {
        let heading = Vec::from_iter((!self.reports.is_empty()).then(|| format!("{name}:")));
        [self.warnings, self.notes, heading, self.reports].iter().flatten().for_each(|message| tell(message));
    }
}
