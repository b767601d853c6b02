//! The `ptx-opt` command.

mod arguments;
mod assembler;
mod assembly;
mod batch;
mod compile;
mod coverage;
mod explain;
mod fallback;
mod files;
mod flags;
mod input;
mod invocation;
pub mod jit;
mod job;
mod measure;
mod nvcc;
mod optimize;
mod process;
mod progress;
mod registers;
mod report;
mod stand_in;
mod stats;
mod verify;
mod worker;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;

use clap::CommandFactory;
use serde::{Deserialize, Serialize};

use self::arguments::{Arguments, Command};
use self::input::Facts;
use crate::Options;

/// Why the command stops, as its exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Status {
    BadFile = 1,
    BadUsage = 2,
    Different = 3,
    Inconclusive = 4,
}

type Outcome<T> = Result<T, (Status, String)>;

/// How the command was started.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    /// The file that runs this command.
    pub program: &'a Path,
    /// The quickest command line that runs it again.
    pub words: &'a [OsString],
}

/// Returns the exit status. The first argument is the name by which the command was called.
pub fn run(launcher: Launcher, arguments: &[OsString]) -> u8 {
    std::panic::set_hook(Box::new(|panic| tell(&format!("ptx-opt: internal error: {panic}"))));
    // No argument of another program may be taken for one of ours, not even `--help`.
    let outcome = match arguments {
        [_, only] if only == worker::ARGUMENT => worker::serve().map(|()| 0),
        [name, rest @ ..] if is_named(name, nvcc::CICC) => {
            build().and_then(|build| build.cicc(launcher, rest))
        }
        [name, rest @ ..] if is_named(name, nvcc::NAME) => build().and_then(|build| build.nvcc(rest)),
        [name, rest @ ..] if is_named(name, assembler::NAME) => ptxas(launcher, rest),
        [_, verb, rest @ ..] if verb == assembler::NAME => ptxas(launcher, rest),
        [_, verb, rest @ ..] if verb == nvcc::NAME => nvcc::nvcc(launcher, rest),
        _ => own_job(launcher, &Arguments::or_exit(arguments)).map(|()| 0),
    };
    outcome.unwrap_or_else(|(status, message)| {
        tell(&message);
        status as u8
    })
}

fn build() -> Outcome<nvcc::Build> {
    let message =
        "ptx-opt: error: a link to this program cannot stand in for nvcc or cicc: run `ptx-opt nvcc`";
    nvcc::Build::current().ok_or((Status::BadUsage, message.into()))
}

fn ptxas(launcher: Launcher, arguments: &[OsString]) -> Outcome<u8> {
    match nvcc::Build::current().filter(|_| !assembler::is_reentered()) {
        Some(build) => build.ptxas(launcher, arguments),
        None => stand_in::ptxas(launcher, arguments),
    }
}

fn own_job(launcher: Launcher, arguments: &Arguments) -> Outcome<()> {
    let facts = Facts::read(&arguments.shared)?;
    let options = options(arguments.shared.jobs, &facts);
    match &arguments.command {
        None => optimize::optimize(launcher, &arguments.optimize, &arguments.shared, facts),
        Some(Command::Compile(arguments)) => compile::compile(arguments, &facts, options),
        Some(Command::Explain(arguments)) => explain::explain(arguments, &facts, &options),
        Some(Command::Verify { original, new }) => verify::verify(original, new, &facts, &options),
        Some(Command::Report(arguments)) => report::report(arguments),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "ptx-opt", &mut script);
            write(Path::new(files::STANDARD_STREAM), &script)
        }
        Some(Command::Ptxas { .. } | Command::Nvcc { .. }) => {
            Err((Status::BadUsage, format!("error: give our own options in {}", arguments::FLAGS)))
        }
    }
}

fn options(threads: Option<NonZeroUsize>, facts: &Facts) -> Options {
    Options {
        threads,
        assume: facts.assumed.texts.clone(),
        expect: facts.expected.texts.clone(),
        ..Options::default()
    }
}

fn is_named(path: &OsString, program: &str) -> bool {
    Path::new(path).file_name().is_some_and(|name| name == program || *name == *format!("{program}.exe"))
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
