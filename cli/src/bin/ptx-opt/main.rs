//! The `ptx-opt` command.

mod arguments;
mod coverage;
mod explain;
mod files;
mod input;
mod measure;
mod stats;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use ptx_opt::internal::{RECORD, Versions};
use ptx_opt::{Coverage, Level, Optimized, Options};
use ptx_opt_nvptx::Strategy;

use crate::arguments::{Arguments, Command, Optimize};
use crate::input::{Facts, Text};
use crate::measure::Failure;

/// Why the command stops, as its exit status.
#[derive(Clone, Copy)]
enum Status {
    BadFile = 1,
    BadUsage = 2,
    Different = 3,
    Inconclusive = 4,
}

type Outcome<T> = Result<T, (Status, String)>;

fn main() -> ExitCode {
    run(&Arguments::of_process()).map_or_else(
        |(status, message)| {
            tell(&message);
            ExitCode::from(status as u8)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(arguments: &Arguments) -> Outcome<()> {
    let (facts, mut options) = (Facts::read(&arguments.assume)?, Options::default());
    (options.threads, options.assume) = (arguments.jobs, facts.texts.clone());
    match &arguments.command {
        None => optimize(&arguments.optimize, &facts, options),
        Some(Command::Explain(arguments)) => explain::explain(arguments, &facts, &options),
        Some(Command::Verify { original, new }) => verify(original, new, &facts, &options),
    }
}

fn optimize(arguments: &Optimize, facts: &Facts, mut options: Options) -> Outcome<()> {
    let input = Text::read(&arguments.input)?;
    options.check_assumptions = arguments.check_assumptions;
    options.level = if arguments.level == 0 { Level::Off } else { Level::Standard };
    let (optimized, measurements) = if arguments.measure {
        measure(&input, arguments, facts, &options)?
    } else {
        (ptx_opt::optimize(&input.bytes, &options).map_err(|error| facts.blame(&input, &error))?, None)
    };

    let output = Text { name: "<optimized>".to_owned(), bytes: optimized.ptx };
    if arguments.verify {
        tell(&coverage::summary(&compare(&input, &output, facts, &options)?));
    }
    write(&arguments.output, &output.bytes)?;
    for note in &optimized.notes {
        tell(&format!("{}: note: {note}", input.name));
    }
    if arguments.stats {
        tell(&stats::table(&optimized.functions));
    }
    if let Some(table) = measurements {
        tell(&table);
    }
    Ok(())
}

/// The cheapest mixture of versions, and the table of its costs unless the module only passes through.
fn measure(
    input: &Text,
    arguments: &Optimize,
    facts: &Facts,
    options: &Options,
) -> Outcome<(Optimized, Option<String>)> {
    let versions =
        Versions::new(&input.bytes, &Strategy::ALL, options).map_err(|error| facts.blame(input, &error))?;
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

fn verify(original: &Path, new: &Path, facts: &Facts, options: &Options) -> Outcome<()> {
    let functions = compare(&Text::read(original)?, &Text::read(new)?, facts, options)?;
    let summary = coverage::summary(&functions);
    if coverage::is_inconclusive(&functions) {
        return Err((Status::Inconclusive, summary));
    }
    write(Path::new(files::STANDARD_STREAM), format!("{summary}\n").as_bytes())
}

fn compare(original: &Text, new: &Text, facts: &Facts, options: &Options) -> Outcome<Vec<Coverage>> {
    let found = ptx_opt::verify(&original.bytes, &new.bytes, options)
        .map_err(|fault| facts.blame(if fault.in_original { original } else { new }, &fault.error))?;
    match found.difference {
        Some(difference) => {
            let mut message = format!("{} against {}: {difference}", original.name, new.name);
            // A comment must not weaken the test unasked.
            if options.assume.is_empty() && new.bytes.starts_with(RECORD.as_bytes()) {
                message += &format!(
                    "\n{}: note: it records assumptions at its top; give them with `--assume`",
                    new.name
                );
            }
            Err((Status::Different, message))
        }
        None => Ok(found.functions),
    }
}

fn write(path: &Path, bytes: &[u8]) -> Outcome<()> {
    let name = files::describe(path, "<stdout>");
    files::write(path, bytes)
        .map_err(|error| (Status::BadFile, format!("{name}: error: cannot write it: {error}")))
}

/// Prints a line on standard error. If that is closed there is nobody left to tell.
fn tell(message: &str) {
    _ = writeln!(io::stderr(), "{message}");
}
