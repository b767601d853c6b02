//! `--out-dir`: many files in one run.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use ptx_opt::internal::map_in_parallel;

use crate::optimize::Job;
use crate::{Outcome, Status, files, progress, tell};

/// A bad file does not stop the others. Messages come at the end, in the order of the files.
pub fn run(mut job: Job, folder: &Path) -> Outcome<()> {
    let files = destinations(&job.arguments.inputs, folder)?;
    std::fs::create_dir_all(folder).map_err(|error| {
        (
            Status::BadFile,
            format!("{}: error: cannot make this folder: {error}", files::describe(folder, "-")),
        )
    })?;

    // `--measure` has a bar and threads of its own. Otherwise files and their functions share the threads.
    let is_serial = job.arguments.measure || files.len() == 1;
    let threads = match job.options.threads {
        _ if is_serial => NonZeroUsize::new(1),
        Some(NonZeroUsize::MIN) => job.options.threads,
        _ => job.options.threads.take(),
    };
    let bar = (!is_serial).then(|| progress::bar("optimizing", files.len()));
    let outcomes = map_in_parallel(&files, threads, |(input, output)| {
        let outcome = job.file(input, output);
        bar.iter().for_each(|bar| bar.inc(1));
        outcome
    });
    drop(bar);

    let mut failures = Vec::new();
    for outcome in outcomes {
        match outcome {
            Ok(messages) => messages.iter().for_each(|message| tell(message)),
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
    for input in inputs {
        // One with no name is a folder, which fails when it is read.
        let output = folder.join(input.file_name().unwrap_or_default());
        match by_name.insert(output.clone(), input) {
            None => files.push((input.as_path(), output)),
            Some(earlier) if earlier == input => {}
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
