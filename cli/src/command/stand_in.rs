//! `ptx-opt ptxas`: optimizes copies of the inputs for the real `ptxas`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;
use std::{env, fs};

use super::assembler::{self, Assembler, CHOICE, Search};
use super::fallback::{self, Fallback};
use super::input::Text;
use super::invocation::Invocation;
use super::job::{Job, Product};
use super::process::{self, Child};
use super::{Launcher, Outcome, Status, assembly, files, flags, registers, write};
use crate::log::{self, Findings, Origin};

/// The variables through which Triton finds a stand-in.
const TRITON_PATHS: [&str; 2] = ["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"];

pub fn ptxas(launcher: Launcher, arguments: &[OsString]) -> Outcome<u8> {
    let real = Search { program: launcher.program, given: None }.find().map_err(|places| {
        (
            Status::BadFile,
            format!("ptx-opt: error: cannot find the real ptxas: name it in {CHOICE}\n{places}"),
        )
    })?;
    let mut stand_in =
        StandIn { launcher, real, originals: arguments.to_vec(), piped: None, inputs: Vec::new() };
    if assembler::is_reentered() {
        return stand_in.assemble_originals();
    }
    let (invocation, job) = (Invocation::read(arguments), flags::from_environment(launcher));
    if invocation.has_no_module() || invocation.only_checks_syntax() {
        let status = stand_in.assemble_originals()?;
        let is_for_triton = TRITON_PATHS.iter().any(|it| env::var_os(it).is_some());
        if status == 0 && invocation.asks_for_version() && is_for_triton {
            write(Path::new(files::STANDARD_STREAM), flags::cache_key(job.as_ref().ok()).as_bytes())?;
        }
        return Ok(status);
    }

    let wants_notes = job.as_ref().is_ok_and(|job| job.tuning.stats);
    let (status, fallback) = match stand_in.assemble_optimized(&invocation, job) {
        Ok(()) => return Ok(0),
        Err(Failure::Fallback(fallback)) => (None, fallback),
        Err(Failure::Rejected(log)) => match stand_in.assemble_originals()? {
            0 => (Some(0), Fallback::rejected(&log)),
            status => (Some(status), Fallback::unassemblable(true)),
        },
    };
    fallback.tell("the original is assembled", wants_notes);
    stand_in.inputs.iter().for_each(|input| record(input, Err(&fallback.reason())));
    status.map_or_else(|| stand_in.assemble_originals(), Ok)
}

fn record(input: &Text, outcome: Result<&Findings, &str>) {
    let source = log::folder().and_then(|_| log::source_of(&input.bytes));
    let source = source.as_ref().unwrap_or(&input.name);
    fallback::log(Origin { route: assembler::NAME, source, ptx: &input.bytes }, outcome);
}

struct StandIn<'a> {
    launcher: Launcher<'a>,
    real: Assembler,
    /// The arguments that assemble what the caller gave.
    originals: Vec<OsString>,
    /// The input that has been read from a pipe. The originals then take it from standard input.
    piped: Option<Vec<u8>>,
    /// Those that have been read.
    inputs: Vec<Text>,
}

enum Failure {
    /// What `ptxas` had against the optimized copies.
    Rejected(String),
    Fallback(Fallback),
}

impl From<Fallback> for Failure {
    fn from(fallback: Fallback) -> Self {
        Self::Fallback(fallback)
    }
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

    fn assemble_optimized(
        &mut self,
        invocation: &Invocation,
        job: Result<Job, String>,
    ) -> Result<(), Failure> {
        let job = invocation.adapt(job);
        // A pipe is left for `ptxas` if there is no use for what is in it.
        for &position in invocation.inputs.iter().filter(|&&it| job.is_ok() || !invocation.is_stream(it)) {
            self.read(invocation, position).map_err(|(_, message)| Fallback::Fault(message))?;
        }
        let job = job?;
        let optimize = |input| fallback::optimize_apart(self.launcher, &job, input);
        let products: Vec<Product> = self.inputs.iter().map(optimize).collect::<Result<_, _>>()?;

        let timeout = assembly::timeout(&job.tuning, products.iter().map(|it| it.ptx.len()).sum());
        let Output { status, stdout, stderr } =
            self.assemble_copies(invocation, &products, timeout).map_err(|error| match error.kind() {
                io::ErrorKind::TimedOut => Failure::Rejected(format!("it {error}")),
                _ => Fallback::Fault(format!("cannot assemble a temporary copy: {error}")).into(),
            })?;
        if !status.success() {
            return Err(Failure::Rejected(format!("{status}\n{}", String::from_utf8_lossy(&stderr))));
        }
        if let Some(cubin) = invocation.output() {
            let grown = self
                .grown_function(cubin, invocation.is_relocatable())
                .map_err(|error| Fallback::Fault(format!("cannot check registers: {error}")))?;
            if let Some(function) = grown {
                return Err(Fallback::more_registers(&function).into());
            }
        }
        write(Path::new(files::STANDARD_STREAM), &stdout).map_err(|(_, message)| Fallback::Fault(message))?;
        for (input, product) in self.inputs.iter().zip(products) {
            record(input, Ok(&product.findings));
            product.messages.tell_about(&input.name);
        }
        _ = io::stderr().write_all(&stderr);
        Ok(())
    }

    fn read(&mut self, invocation: &Invocation, position: usize) -> Outcome<()> {
        let text = Text::read(Path::new(&invocation.arguments[position]))?;
        if invocation.is_stream(position) {
            self.originals.clone_from(&invocation.arguments);
            self.originals[position] = files::STANDARD_STREAM.into();
            self.piped = Some(text.bytes.clone());
        }
        self.inputs.push(text);
        Ok(())
    }

    /// The messages of `ptxas` come back with the names of the originals.
    fn assemble_copies(
        &self,
        invocation: &Invocation,
        copies: &[Product],
        timeout: Duration,
    ) -> io::Result<Output> {
        let folder = process::temporary_folder()?;
        let path_of = |position: usize| folder.path().join(format!("{position}.optimized.ptx"));
        let mut arguments = invocation.arguments.clone();
        for (&position, copy) in invocation.inputs.iter().zip(copies) {
            fs::write(path_of(position), &copy.ptx)?;
            arguments[position] = path_of(position).into();
        }
        let mut command = self.real.command();
        command.args(arguments);
        let output = process::output(command, |waited| waited < timeout)?;

        let mut log = String::from_utf8_lossy(&output.stderr).into_owned();
        for (&position, input) in invocation.inputs.iter().zip(&self.inputs) {
            log = log.replace(&*path_of(position).to_string_lossy(), &input.name);
        }
        Ok(Output { stderr: log.into_bytes(), ..output })
    }

    /// Compares the optimized `cubin` with that of the originals, where that can matter, and leaves it as it was.
    fn grown_function(&self, cubin: &Path, is_relocatable: bool) -> io::Result<Option<String>> {
        let optimized = fs::read(cubin)?;
        let of_originals = || {
            let is_assembled = self.start_on_originals(Stdio::null)?.wait()?.success();
            let original = is_assembled.then(|| fs::read(cubin)).transpose()?;
            files::write(cubin, &optimized).map(|()| original)
        };
        Ok(registers::grown_function(&optimized, is_relocatable, of_originals)?.map(str::to_owned))
    }
}
