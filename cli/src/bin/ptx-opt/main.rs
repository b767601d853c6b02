//! The `ptx-opt` command.

mod arguments;
mod batch;
mod coverage;
mod explain;
mod files;
mod input;
mod measure;
mod optimize;
mod progress;
mod stats;
mod verify;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use ptx_opt::Options;

use crate::arguments::{Arguments, Command};
use crate::input::Facts;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why the command stops, as its exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    BadFile = 1,
    BadUsage = 2,
    Different = 3,
    Inconclusive = 4,
}

type Outcome<T> = Result<T, (Status, String)>;

fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| tell(&format!("ptx-opt: internal error: {panic}"))));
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
        None => optimize::optimize(&arguments.optimize, &facts, options),
        Some(Command::Explain(arguments)) => explain::explain(arguments, &facts, &options),
        Some(Command::Verify { original, new }) => verify::verify(original, new, &facts, &options),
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
