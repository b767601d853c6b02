//! The `ptx-opt` command.

mod arguments;
mod coverage;
mod files;
mod measure;
mod stats;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use ptx_opt::internal::Versions;
use ptx_opt::{Coverage, Level, Optimized, Options};
use ptx_opt_nvptx::Strategy;

use crate::arguments::{Arguments, Command, Optimize};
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

/// A PTX text, and what to call it in a message.
struct Text {
    name: String,
    bytes: Vec<u8>,
}

fn main() -> ExitCode {
    let arguments = Arguments::of_process();
    let mut options = Options::default();
    options.threads = arguments.jobs;
    let outcome = match &arguments.command {
        None => optimize(&arguments.optimize, options),
        Some(Command::Verify { original, new }) => verify(original, new, &options),
    };
    outcome.map_or_else(
        |(status, message)| {
            tell(&message);
            ExitCode::from(status as u8)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn optimize(arguments: &Optimize, mut options: Options) -> Outcome<()> {
    let input = read(&arguments.input)?;
    options.level = if arguments.level == 0 { Level::Off } else { Level::Standard };
    let (optimized, measurements) = if arguments.measure {
        measure(&input, arguments, &options)?
    } else {
        (ptx_opt::optimize(&input.bytes, &options).map_err(|error| invalid(&input, &error))?, None)
    };

    let output = Text { name: "<optimized>".to_owned(), bytes: optimized.ptx };
    if arguments.verify {
        tell(&coverage::summary(&compare(&input, &output, &options)?));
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
fn measure(input: &Text, arguments: &Optimize, options: &Options) -> Outcome<(Optimized, Option<String>)> {
    let versions = Versions::new(&input.bytes, &Strategy::ALL, options.threads)
        .map_err(|error| invalid(input, &error))?;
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

fn verify(original: &Path, new: &Path, options: &Options) -> Outcome<()> {
    let functions = compare(&read(original)?, &read(new)?, options)?;
    let summary = coverage::summary(&functions);
    if coverage::is_inconclusive(&functions) {
        return Err((Status::Inconclusive, summary));
    }
    write(Path::new(files::STANDARD_STREAM), format!("{summary}\n").as_bytes())
}

fn compare(original: &Text, new: &Text, options: &Options) -> Outcome<Vec<Coverage>> {
    let found = ptx_opt::verify(&original.bytes, &new.bytes, options)
        .map_err(|fault| invalid(if fault.in_original { original } else { new }, &fault.error))?;
    match found.difference {
        Some(difference) => {
            Err((Status::Different, format!("{} against {}: {difference}", original.name, new.name)))
        }
        None => Ok(found.functions),
    }
}

fn read(path: &Path) -> Outcome<Text> {
    let name = files::describe(path, "<stdin>");
    let bytes = files::read(path)
        .map_err(|error| (Status::BadFile, format!("{name}: error: cannot read it: {error}")))?;
    Ok(Text { name, bytes })
}

fn write(path: &Path, bytes: &[u8]) -> Outcome<()> {
    let name = files::describe(path, "<stdout>");
    files::write(path, bytes)
        .map_err(|error| (Status::BadFile, format!("{name}: error: cannot write it: {error}")))
}

fn invalid(text: &Text, error: &ptx_opt::Error) -> (Status, String) {
    let ptx_opt::Error { line, column, message, excerpt, .. } = error;
    (Status::BadFile, format!("{}:{line}:{column}: error: {message}\n{excerpt}", text.name))
}

/// Prints a line on standard error. If that is closed there is nobody left to tell.
fn tell(message: &str) {
    _ = writeln!(io::stderr(), "{message}");
}
