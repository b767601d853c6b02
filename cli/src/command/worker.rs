//! Optimizes in a child process. A process cannot survive running out of memory or of stack, but its parent can.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};

use serde::{Deserialize, Serialize};

use super::input::Text;
use super::job::{Job, Product};
use super::process::{self, Child};
use super::{Outcome, Status, progress};
use crate::parallel::{map_in_parallel, pool};

/// The argument that makes the command a worker. It is like none that `ptxas` or a user would give.
pub const ARGUMENT: &str = "--ptx-opt-worker";

/// Where some inputs stand in a batch, for its progress bar.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

/// What a worker writes, with the position of the input that it is about.
#[derive(Serialize, Deserialize)]
enum Event {
    Started(usize),
    Finished(usize, Outcome<Product>),
}

/// What had become of an input when the worker ended.
pub enum Fate {
    Waiting,
    Started,
    Finished(Outcome<Product>),
}

pub struct Worker<'a> {
    /// The words that start this command again.
    pub launcher: &'a [OsString],
    pub job: &'a Job,
    /// Where to keep the request and the answers, in files that have no name.
    pub folder: &'a Path,
}

impl Worker<'_> {
    /// Returns the fate of each input, and how the process ended.
    pub fn run(&self, inputs: &[&Text], progress: Option<Progress>) -> io::Result<(Vec<Fate>, ExitStatus)> {
        let mut request = BufWriter::new(tempfile::tempfile_in(self.folder)?);
        rmp_serde::encode::write(&mut request, &(self.job, inputs, progress)).map_err(io::Error::other)?;
        request.rewind()?;
        let mut answers = tempfile::tempfile_in(self.folder)?;

        let (program, arguments) = self.launcher.split_first().ok_or(io::ErrorKind::NotFound)?;
        let mut command = Command::new(program);
        command.args(arguments).arg(ARGUMENT).stdin(request.into_inner()?).stdout(answers.try_clone()?);
        // A worker that is killed cannot remove its own files.
        let folder = self.job.tuning.measure.then(process::temporary_folder).transpose()?;
        command.envs(folder.iter().map(|folder| ("TMPDIR", folder.path())));
        let status = Child::spawn(&mut command)?.wait()?;

        answers.rewind()?;
        Ok((fates(answers, inputs.len()), status))
    }
}

/// The last event may be cut short.
fn fates(answers: File, count: usize) -> Vec<Fate> {
    let mut fates = Vec::from_iter((0..count).map(|_| Fate::Waiting));
    let mut answers = BufReader::new(answers);
    while let Ok(event) = rmp_serde::from_read(&mut answers) {
        match event {
            Event::Started(position) => fates[position] = Fate::Started,
            Event::Finished(position, outcome) => fates[position] = Fate::Finished(outcome),
        }
    }
    fates
}

/// The error for an input whose worker ended without an answer.
pub fn death(input: &Text, status: ExitStatus) -> (Status, String) {
    let advice = "unless it ran out of memory, please report this with the input";
    (Status::BadFile, format!("{}: error: the optimizer died ({status}); {advice}", input.name))
}

/// The worker's side: a request on standard input, and events on standard output.
pub fn serve() -> Outcome<()> {
    // If the machine runs out of memory, this is the one process that a build can do without.
    #[cfg(target_os = "linux")]
    {
        _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    }
    let fault = |error: &dyn std::error::Error| (Status::BadFile, format!("ptx-opt: worker: {error}"));
    let (job, inputs, progress): (Job, Vec<Text>, Option<Progress>) =
        rmp_serde::from_read(io::stdin().lock()).map_err(|error| fault(&error))?;
    let send = |event: &Event| {
        let mut stdout = BufWriter::new(io::stdout().lock());
        rmp_serde::encode::write(&mut stdout, event).map_err(|error| fault(&error))?;
        stdout.flush().map_err(|error| fault(&error))
    };

    // Files and their functions share one pool.
    let pool = if inputs.len() > 1 { pool(job.threads, usize::MAX) } else { None };
    let job = if pool.is_some() { job.on_current_pool() } else { job };
    let bar = progress.map(|it| progress::bar("optimizing", it.total).with_position(it.done as u64));
    let optimize = |&(position, input): &(usize, &Text)| {
        send(&Event::Started(position))?;
        send(&Event::Finished(position, job.optimize(input)))?;
        bar.iter().for_each(|bar| bar.inc(1));
        Ok(())
    };
    let inputs = Vec::from_iter(inputs.iter().enumerate());
    match pool {
        Some(pool) => pool.install(|| map_in_parallel(&inputs, None, optimize)).into_iter().collect(),
        None => inputs.iter().try_for_each(optimize),
    }
}
