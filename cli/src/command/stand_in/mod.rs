//! `ptx-opt ptxas`: optimizes copies of the inputs for the real `ptxas`. Whatever goes wrong with that, the build
//! goes on with the originals.

mod invocation;
mod registers;

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;
use std::{env, fs};

use clap::Parser;
use ptx_opt_syntax::text::printable_lines;

use self::invocation::Invocation;
use super::arguments::{FLAGS, Flags};
use super::assembler::{self, Assembler, CHOICE, Search};
use super::input::{Facts, Text};
use super::job::{Job, Messages, Product};
use super::process::{self, Child};
use super::worker::{self, Fate, Worker};
use super::{Launcher, Outcome, Status, files, tell, write};

/// `ptxas` is taken to hang on the optimized copy after the floor, and this much more for each byte. Timing the
/// original would be a better guide, but would double the time of every build.
const TIMEOUT_PER_BYTE: Duration = Duration::from_micros(300);
const TIMEOUT_FLOOR: Duration = Duration::from_secs(120);

/// The variables through which Triton finds a stand-in.
const TRITON_PATHS: [&str; 2] = ["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"];

pub fn ptxas(launcher: Launcher, arguments: &[OsString]) -> Outcome<u8> {
    let search = Search { program: launcher.program, given: None };
    let real = search.find().map_err(|places| {
        (
            Status::BadFile,
            format!("ptx-opt: error: cannot find the real ptxas: name it in {CHOICE}\n{places}"),
        )
    })?;
    let mut stand_in = StandIn { launcher, real, originals: arguments.to_vec(), piped: None };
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
    launcher: Launcher<'a>,
    real: Assembler,
    /// The arguments that assemble what the caller gave.
    originals: Vec<OsString>,
    /// The input that has been read from a pipe. The originals then take it from standard input.
    piped: Option<Vec<u8>>,
}

enum Attempt {
    Done,
    NothingToDo,
    Rejected(String),
}

impl StandIn<'_> {
    fn assemble_originals(&self) -> Outcome<u8> {
        let status = self.start_on_originals(Stdio::inherit).and_then(Child::wait);
        status.map(process::exit_code).map_err(|error| {
            (
                Status::BadFile,
                format!("ptx-opt: error: cannot run {}: {error}", files::describe(&self.real.path, "-")),
            )
        })
    }

    fn start_on_originals(&self, log: fn() -> Stdio) -> io::Result<Child> {
        let mut command = self.real.command();
        let stdin = if self.piped.is_some() { Stdio::piped() } else { Stdio::inherit() };
        let child = Child::spawn(command.args(&self.originals).stdin(stdin).stdout(log()).stderr(log()))?;
        if let Some((mut stdin, bytes)) = child.take_stdin().zip(self.piped.as_ref()) {
            // If it stops reading, its exit status tells why.
            _ = stdin.write_all(bytes);
        }
        Ok(child)
    }

    fn assemble_optimized(&mut self, invocation: &Invocation) -> Result<Attempt, String> {
        let (Flags { tuning, shared }, facts) = flags()?;
        if tuning.level == 0 {
            return Ok(Attempt::NothingToDo);
        }
        let job = Job {
            tuning,
            facts,
            skips_unmatched_facts: true,
            threads: shared.jobs,
            program: self.launcher.program.into(),
            ptxas: None,
            nvdisasm: None,
            architecture: invocation.architecture(),
        };
        let mut copies = Vec::new();
        for &position in &invocation.inputs {
            let input = self.read(invocation, position).map_err(|(_, message)| message)?;
            copies.push(self.optimize(&job, input)?);
        }

        let bytes = copies.iter().map(|copy| copy.bytes.len()).sum::<usize>();
        let timeout =
            job.tuning.ptxas_timeout().unwrap_or(TIMEOUT_FLOOR + TIMEOUT_PER_BYTE.mul_f64(bytes as f64));
        let Output { status, stdout, stderr } = match self.assemble_copies(invocation, &copies, timeout) {
            Ok(output) => output,
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                return Ok(Attempt::Rejected(format!("it {error}")));
            }
            Err(error) => return Err(format!("cannot assemble a temporary copy: {error}")),
        };
        if !status.success() {
            return Ok(Attempt::Rejected(format!("{status}\n{}", String::from_utf8_lossy(&stderr))));
        }
        if let Some(cubin) = invocation.output() {
            let grown = self
                .grown_function(cubin, invocation.is_relocatable())
                .map_err(|error| format!("cannot check registers: {error}"))?;
            if let Some(function) = grown {
                if job.tuning.stats {
                    tell(&printable_lines(&format!(
                        "ptx-opt: note: the original is assembled, since `{function}` would gain registers"
                    )));
                }
                return Ok(Attempt::NothingToDo);
            }
        }
        write(Path::new(files::STANDARD_STREAM), &stdout).map_err(|(_, message)| message)?;
        _ = io::stderr().write_all(&stderr);
        Ok(Attempt::Done)
    }

    fn read(&mut self, invocation: &Invocation, position: usize) -> Outcome<Text> {
        let text = Text::read(Path::new(&invocation.arguments[position]))?;
        if invocation.is_stream(position) {
            self.originals.clone_from(&invocation.arguments);
            self.originals[position] = files::STANDARD_STREAM.into();
            self.piped = Some(text.bytes.clone());
        }
        Ok(text)
    }

    fn optimize(&self, job: &Job, input: Text) -> Result<Text, String> {
        let worker = Worker { launcher: self.launcher.words, job, folder: &env::temp_dir() };
        let (mut fates, status) = worker
            .run(&[&input], None)
            .map_err(|error| format!("cannot start the optimizer, or use the temporary folder: {error}"))?;
        let outcome = match fates.pop() {
            Some(Fate::Finished(outcome)) => outcome,
            _ => Err(worker::death(&input, status)),
        };
        let Product { ptx, messages } = outcome.map_err(|(_, message)| message)?;
        // A build has many files that the assumptions are not about.
        let notes = if job.tuning.stats { messages.notes } else { Vec::new() };
        Messages { notes, ..messages }.tell_about(&input.name);
        Ok(Text { name: input.name, bytes: ptx })
    }

    /// The messages of `ptxas` come back with the names of the originals.
    fn assemble_copies(
        &self,
        invocation: &Invocation,
        copies: &[Text],
        timeout: Duration,
    ) -> io::Result<Output> {
        let folder = process::temporary_folder()?;
        let path_of = |position: usize| folder.path().join(format!("{position}.optimized.ptx"));
        let mut arguments = invocation.arguments.clone();
        for (&position, copy) in invocation.inputs.iter().zip(copies) {
            fs::write(path_of(position), &copy.bytes)?;
            arguments[position] = path_of(position).into();
        }
        let mut command = self.real.command();
        command.args(arguments);
        let output = process::output(command, |waited| waited < timeout)?;

        let mut log = String::from_utf8_lossy(&output.stderr).into_owned();
        for (&position, copy) in invocation.inputs.iter().zip(copies) {
            log = log.replace(&*path_of(position).to_string_lossy(), &copy.name);
        }
        Ok(Output { stderr: log.into_bytes(), ..output })
    }

    /// Compares the optimized `cubin` with that of the originals, where that can matter, and leaves it as it was.
    fn grown_function(&self, cubin: &Path, is_relocatable: bool) -> io::Result<Option<String>> {
        let optimized = fs::read(cubin)?;
        let suspects = registers::suspects(&optimized, is_relocatable);
        if suspects.is_empty() {
            return Ok(None);
        }
        // If only the optimized copy assembles, there is no link or launch to break.
        let has_original = self.start_on_originals(Stdio::null)?.wait()?.success();
        let grown = if has_original { registers::grown_function(&suspects, &fs::read(cubin)?) } else { None };
        files::write(cubin, &optimized)?;
        Ok(grown.map(str::to_owned))
    }
}

fn flags() -> Result<(Flags, Facts), String> {
    let fault = |fault: &str| format!("{FLAGS}: {}", fault.trim_start_matches("error: "));
    let text = env::var_os(FLAGS).unwrap_or_default();
    let words = shlex::split(&text.to_string_lossy()).ok_or_else(|| fault("a quote is not closed"))?;
    let flags = Flags::try_parse_from(words);
    let flags = flags.map_err(|error| fault(error.to_string().lines().next().unwrap_or_default()))?;
    let reads_stream = flags.shared.fact_files().any(|path| files::is_stream(path));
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
    (env::var_os(FLAGS), flags().ok().map(|(_, facts)| (facts.assumed.texts, facts.expected.texts)))
        .hash(&mut hasher);
    format!("Through ptx-opt {}, options {:016x}\n", env!("CARGO_PKG_VERSION"), hasher.finish())
}

/// Editors and build tools would take a line with `error:` for a failure.
fn warn(reason: &str) {
    let reason = printable_lines(reason.trim_end()).replacen("error: ", "", 1);
    tell(&format!("ptx-opt: warning: the original is assembled: {reason}"));
}
