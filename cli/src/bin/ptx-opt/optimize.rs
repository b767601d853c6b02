//! The main job: optimizing files.

use std::path::Path;

use ptx_opt::internal::Versions;
use ptx_opt::{Level, Optimized, Options};
use ptx_opt_nvptx::Strategy;

use crate::arguments::Optimize;
use crate::input::{Facts, Text};
use crate::measure::{self, Failure};
use crate::verify::compare;
use crate::{Outcome, Status, batch, coverage, stats, tell, write};

pub fn optimize(arguments: &Optimize, facts: &Facts, mut options: Options) -> Outcome<()> {
    options.check_assumptions = arguments.check_assumptions;
    options.level = if arguments.level == 0 { Level::Off } else { Level::Standard };
    let job = Job { arguments, facts, options };
    match &arguments.out_dir {
        Some(folder) => batch::run(job, folder),
        None => job
            .file(&arguments.inputs[0], &arguments.output)
            .map(|messages| messages.iter().for_each(|it| tell(it))),
    }
}

pub struct Job<'a> {
    pub arguments: &'a Optimize,
    facts: &'a Facts,
    pub options: Options,
}

impl Job<'_> {
    /// Returns the messages for standard error.
    pub fn file(&self, input: &Path, output: &Path) -> Outcome<Vec<String>> {
        let (Self { arguments, facts, options }, input) = (self, Text::read(input)?);
        let (optimized, measurements) = match arguments.measure {
            true => self.measure(&input)?,
            false => {
                (ptx_opt::optimize(&input.bytes, options).map_err(|error| facts.blame(&input, &error))?, None)
            }
        };
        let result = Text { name: "<optimized>".to_owned(), bytes: optimized.ptx };
        let coverage = arguments.verify.then(|| compare(&input, &result, facts, options)).transpose()?;
        write(output, &result.bytes)?;

        let remarks = [("warning", optimized.warnings), ("note", optimized.notes)].into_iter();
        let remarks = remarks.flat_map(|(kind, texts)| texts.into_iter().map(move |text| (kind, text)));
        let remarks = remarks.map(|(kind, text)| format!("{}: {kind}: {text}", input.name));
        let stats = arguments.stats.then(|| stats::table(&optimized.functions));
        let reports = Vec::from_iter(
            [coverage.map(|it| coverage::summary(&it)), stats, measurements].into_iter().flatten(),
        );
        let heading =
            (arguments.out_dir.is_some() && !reports.is_empty()).then(|| format!("{}:", input.name));
        Ok(remarks.chain(heading).chain(reports).collect())
    }

    /// The cheapest mixture of versions, and the table of its costs unless the module only passes through.
    fn measure(&self, input: &Text) -> Outcome<(Optimized, Option<String>)> {
        let Self { arguments, facts, options } = self;
        let versions = Versions::new(&input.bytes, &Strategy::ALL, options)
            .map_err(|error| facts.blame(input, &error))?;
        let settings = measure::Settings {
            input_name: &input.name,
            ptxas: arguments.ptxas.as_deref(),
            architecture: arguments.arch,
            threads: options.threads,
        };
        measure::cheapest(&versions, &settings).map_err(|failure| match failure {
            Failure::Ptxas(message) => (Status::BadFile, format!("{}: error: {message}", input.name)),
            Failure::Usage(message) => (Status::BadUsage, format!("error: {message}")),
        })
    }
}
