//! The `ptx-opt` command.

mod files;
mod stats;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ptx_opt::{Level, Options};

/// Optimizes NVIDIA PTX: works out which bits of every value are known, and erases the work that this makes
/// needless.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 1 bad input or a file that cannot be read or written, 2 bad usage."
)]
struct Arguments {
    /// The PTX to optimize; - is standard input
    #[arg(value_name = "FILE", default_value = files::STANDARD_STREAM)]
    input: PathBuf,

    /// Where to write the result; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = files::STANDARD_STREAM)]
    output: PathBuf,

    /// -O0 only checks the syntax and gives back the same bytes; 1 to 3 all optimize alike
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,

    /// Print what changed, per function and rule, on standard error
    #[arg(long)]
    stats: bool,

    /// How many threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            tell(&message);
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), String> {
    let input = files::describe(&arguments.input, "<stdin>");
    let source =
        files::read(&arguments.input).map_err(|error| format!("{input}: error: cannot read it: {error}"))?;

    let mut options = Options::default();
    options.level = if arguments.level == 0 { Level::Off } else { Level::Standard };
    options.threads = arguments.jobs;
    let optimized = ptx_opt::optimize(&source, &options).map_err(|error| {
        format!("{input}:{}:{}: error: {}\n{}", error.line, error.column, error.message, error.excerpt)
    })?;

    let output = files::describe(&arguments.output, "<stdout>");
    files::write(&arguments.output, &optimized.ptx)
        .map_err(|error| format!("{output}: error: cannot write it: {error}"))?;
    for note in &optimized.notes {
        tell(&format!("{input}: note: {note}"));
    }
    if arguments.stats {
        tell(&stats::table(&optimized.functions));
    }
    Ok(())
}

/// Prints a line on standard error. If that is closed there is nobody left to tell.
fn tell(message: &str) {
    _ = writeln!(io::stderr(), "{message}");
}
