//! `ptx-opt ptxas`: optimizes copies of the inputs for the real `ptxas`. Whatever goes wrong with that, the build
//! goes on with the originals.

mod invocation;

use std::env;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use clap::Parser;
use ptx_opt_nvptx::text::printable_lines;
use tempfile::TempDir;

use self::invocation::Invocation;
use super::arguments::{FLAGS, Flags};
use super::assembler::{self, Assembler, CHOICE, Search};
use super::input::{Facts, Text};
use super::optimize::{Job, Messages};
use super::{Outcome, Status, exit_code, files, tell, write};
use crate::Options;

/// The variables through which Triton finds a stand-in.
const TRITON_PATHS: [&str; 2] = ["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"];

pub fn ptxas(program: &Path, arguments: &[OsString]) -> Outcome<u8> {
    let search = Search { program, given: None };
    let real = search.find().map_err(|places| {
        (
            Status::BadFile,
            format!("ptx-opt: error: cannot find the real ptxas: name it in {CHOICE}\n{places}"),
        )
    })?;
    let mut stand_in = StandIn { search, real, originals: arguments.to_vec(), folder: None };
    if assembler::is_reentered() {
        return stand_in.assemble_originals();
    }
    let invocation = Invocation::read(arguments).inspect_err(|reason| warn(reason)).unwrap_or_default();
    if !invocation.inputs.is_empty() && !invocation.is_debug_build() {
        match stand_in.assemble_optimized(&invocation) {
            Ok(Attempt::Done) => return Ok(0),
            Ok(Attempt::NothingToDo) => {}
            Ok(Attempt::Rejected(log)) => {
                let status = stand_in.assemble_originals()?;
                if status == 0 {
                    warn(&format!(
                        "ptxas failed on the optimized PTX; please report this, with the input\n{log}"
                    ));
                }
                return Ok(status);
            }
            Err(reason) => warn(&reason),
        }
    }
    let status = stand_in.assemble_originals()?;
    if status == 0 && invocation.asks_for_version() && TRITON_PATHS.iter().any(|it| env::var_os(it).is_some())
    {
        write(Path::new(files::STANDARD_STREAM), cache_key().as_bytes())?;
    }
    Ok(status)
}

struct StandIn<'a> {
    search: Search<'a>,
    real: Assembler,
    /// The arguments that assemble what the caller gave.
    originals: Vec<OsString>,
    folder: Option<TempDir>,
}

enum Attempt {
    Done,
    NothingToDo,
    Rejected(String),
}

impl StandIn<'_> {
    fn assemble_originals(&self) -> Outcome<u8> {
        let status = self.real.command().args(&self.originals).status();
        status.map(exit_code).map_err(|error| {
            (
                Status::BadFile,
                format!("ptx-opt: error: cannot run {}: {error}", files::describe(&self.real.path, "-")),
            )
        })
    }

    fn assemble_optimized(&mut self, invocation: &Invocation) -> Result<Attempt, String> {
        let (Flags { tuning, shared }, facts) = flags()?;
        if tuning.level == 0 {
            return Ok(Attempt::NothingToDo);
        }
        let options = Options { skip_unmatched_assumptions: true, ..super::options(&shared, &facts) };
        let job = Job::new(&tuning, &facts, options, (self.search, invocation.architecture()));
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let folder = self.folder.insert(folder).path().to_owned();

        let (mut arguments, mut names) = (invocation.arguments.clone(), Vec::new());
        for &position in &invocation.inputs {
            let input = self.read(invocation, position, &folder).map_err(|(_, message)| message)?;
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| job.text(&input)));
            let (ptx, messages) = outcome.map_err(|_| "please report the error above")?.map_err(|it| it.1)?;
            // A build has many files that the assumptions are not about.
            let notes = if tuning.stats { messages.notes } else { Vec::new() };
            Messages { notes, ..messages }.tell_about(&input.name);

            let copy = folder.join(format!("{position}.optimized.ptx"));
            write(&copy, &ptx).map_err(|(_, message)| message)?;
            arguments[position] = copy.clone().into();
            names.push((copy, input.name));
        }

        let output = self.real.command().args(&arguments).output().map_err(|error| error.to_string())?;
        let rename =
            |log: String, (copy, name): &(PathBuf, String)| log.replace(&*copy.to_string_lossy(), name);
        let log = names.iter().fold(String::from_utf8_lossy(&output.stderr).into_owned(), rename);
        if !output.status.success() {
            return Ok(Attempt::Rejected(format!("{}\n{log}", output.status)));
        }
        write(Path::new(files::STANDARD_STREAM), &output.stdout).map_err(|(_, message)| message)?;
        _ = io::stderr().write_all(log.as_bytes());
        Ok(Attempt::Done)
    }

    /// A pipe can be read only once, so a file takes its place among the originals.
    fn read(&mut self, invocation: &Invocation, position: usize, folder: &Path) -> Outcome<Text> {
        let argument = &invocation.arguments[position];
        let (path, text) = (Path::new(argument), Text::read(Path::new(argument))?);
        if files::is_stream(path) || !path.is_file() {
            let kept = folder.join(format!("{position}.ptx"));
            write(&kept, &text.bytes)?;
            if self.originals.get(position) != Some(argument) {
                self.originals.clone_from(&invocation.arguments);
            }
            self.originals[position] = kept.into();
        }
        Ok(text)
    }
}

fn flags() -> Result<(Flags, Facts), String> {
    let fault = |fault: &str| format!("{FLAGS}: {}", fault.trim_start_matches("error: "));
    let text = env::var_os(FLAGS).unwrap_or_default();
    let words = shlex::split(&text.to_string_lossy()).ok_or_else(|| fault("a quote is not closed"))?;
    let flags = Flags::try_parse_from(words);
    let flags = flags.map_err(|error| fault(error.to_string().lines().next().unwrap_or_default()))?;
    let reads_stream = flags.shared.assume_file.iter().any(|path| files::is_stream(path));
    let conflict = flags.tuning.conflict(&flags.shared);
    if let Some(conflict) = conflict.or(reads_stream.then_some("standard input belongs to ptxas")) {
        return Err(fault(conflict));
    }
    let facts = Facts::read(&flags.shared).map_err(|(_, message)| message)?;
    Ok((flags, facts))
}

/// Triton keys its cache on the version of `ptxas`. Without this line it would reuse kernels that were specialized
/// for other assumptions.
fn cache_key() -> String {
    let mut hasher = DefaultHasher::new();
    (env::var_os(FLAGS), flags().ok().map(|(_, facts)| facts.texts)).hash(&mut hasher);
    format!("Through ptx-opt {}, options {:016x}\n", env!("CARGO_PKG_VERSION"), hasher.finish())
}

/// Editors and build tools would take a line with `error:` for a failure.
fn warn(reason: &str) {
    let reason = printable_lines(reason.trim_end()).replacen("error: ", "", 1);
    tell(&format!("ptx-opt: warning: the original is assembled: {reason}"));
}
