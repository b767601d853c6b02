//! `--out-dir`: many files in one run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::optimize::Job;
use super::{Outcome, Status, files, progress, tell};
use crate::parallel::{map_in_parallel, pool};

/// A bad file does not stop the others. Messages come at the end, in the order of the files.
pub fn run(mut job: Job, inputs: &[PathBuf], folder: &Path) -> Outcome<()> {
    let files = destinations(inputs, folder)?;
    std::fs::create_dir_all(folder).map_err(|error| {
        (
            Status::BadFile,
            format!("{}: error: cannot make this folder: {error}", files::describe(folder, "-")),
        )
    })?;

    // `--measure` has a bar and threads of its own. Otherwise files and their functions share one pool.
    let is_serial = job.tuning.measure || files.len() == 1;
    let pool = if is_serial { None } else { pool(job.options.threads, usize::MAX) };
    job.options.threads.take_if(|_| pool.is_some());
    let bar = (!is_serial).then(|| progress::bar("optimizing", files.len()));
    let optimize = |(input, output): &(&Path, PathBuf)| {
        let outcome = job.file(input, output);
        bar.iter().for_each(|bar| bar.inc(1));
        outcome
    };
    let outcomes: Vec<_> = match pool {
        Some(pool) => pool.install(|| map_in_parallel(&files, None, optimize)),
        None => files.iter().map(optimize).collect(),
    };
    drop(bar);

    let mut failures = Vec::new();
    for (outcome, (input, _)) in outcomes.into_iter().zip(&files) {
        match outcome {
            Ok(messages) => messages.tell_about(&files::describe(input, "-")),
            Err((status, message)) => {
                tell(&message);
                failures.push(status);
            }
        }
    }
    let summary = || format!("error: {} of {} files failed", failures.len(), files.len());
    failures.iter().max().map_or(Ok(()), |&status| Err((status, summary())))
}

/// Each input once, with its output.
fn destinations<'a>(inputs: &'a [PathBuf], folder: &Path) -> Outcome<Vec<(&'a Path, PathBuf)>> {
    let (mut files, mut by_name) = (Vec::new(), HashMap::new());
    let identity = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    for input in inputs {
        // One with no name is a folder, which fails when it is read.
        let output = folder.join(input.file_name().unwrap_or_default());
        match by_name.insert(output.clone(), input) {
            None => files.push((input.as_path(), output)),
            Some(earlier) if identity(earlier) == identity(input) => {}
            Some(earlier) => {
                let [earlier, input, output] =
                    [earlier, input, &output].map(|path| files::describe(path, "-"));
                return Err((
                    Status::BadUsage,
                    format!("error: {earlier} and {input} would both be written to {output}"),
                ));
            }
        }
    }
    Ok(files)
}
