//! `--out-dir`: many files in one run.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::path::{Path, PathBuf};

use super::input::Text;
use super::job::{Job, Messages, Product, log_file};
use super::worker::{self, Fate, Progress, Worker};
use super::{Launcher, Outcome, Status, files, tell, write};

/// A worker gets about this many bytes of input, which makes starting it cheap and bounds what is held in memory.
const SHARE: usize = 32 << 20;

/// A bad file does not stop the others. Messages come at the end, in the order of the files.
pub fn run(launcher: Launcher, job: &Job, inputs: &[PathBuf], folder: &Path) -> Outcome<()> {
    let files = destinations(inputs, folder)?;
    std::fs::create_dir_all(folder).map_err(|error| {
        (
            Status::BadFile,
            format!("{}: error: cannot make this folder: {error}", files::describe(folder, "-")),
        )
    })?;

    let mut batch = Batch {
        worker: Worker { launcher: launcher.words, job, folder },
        files: &files,
        outcomes: BTreeMap::new(),
    };
    let (mut share, mut bytes) = (Vec::new(), 0);
    for (index, (input, _)) in files.iter().enumerate() {
        match Text::read(input) {
            Ok(text) => {
                bytes += text.bytes.len();
                share.push((index, text));
            }
            Err(error) => _ = batch.outcomes.insert(index, Err(error)),
        }
        // `--measure` keeps every thread busy with one file.
        if bytes >= SHARE || job.tuning.measure || index + 1 == files.len() {
            batch.optimize(mem::take(&mut share));
            bytes = 0;
        }
    }

    let mut failures = Vec::new();
    for (outcome, (input, _)) in batch.outcomes.into_values().zip(&files) {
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

struct Batch<'a> {
    worker: Worker<'a>,
    files: &'a [(&'a Path, PathBuf)],
    /// By the index of the file.
    outcomes: BTreeMap<usize, Outcome<Messages>>,
}

impl Batch<'_> {
    /// When a worker dies, each file that it was working on gets one of its own, which shows whose fault it was.
    fn optimize(&mut self, mut share: Vec<(usize, Text)>) {
        while !share.is_empty() {
            let texts = Vec::from_iter(share.iter().map(|(_, text)| text));
            let Ok((fates, status)) = self.worker.run(&texts, self.progress()) else {
                // With no process to be had, the files are still worth trying.
                return share
                    .iter()
                    .for_each(|(index, text)| self.finish(*index, text, self.worker.job.optimize(text)));
            };
            let is_alone = share.len() == 1;
            let has_suspect = fates.iter().any(|fate| matches!(fate, Fate::Started));
            for ((index, text), fate) in mem::take(&mut share).into_iter().zip(fates) {
                match fate {
                    Fate::Finished(outcome) => self.finish(index, &text, outcome),
                    _ if is_alone => self.finish(index, &text, Err(worker::death(&text, status))),
                    Fate::Waiting if has_suspect => share.push((index, text)),
                    _ => self.optimize(vec![(index, text)]),
                }
            }
        }
    }

    /// `--measure` has a bar of its own.
    fn progress(&self) -> Option<Progress> {
        let has_bar = self.files.len() > 1 && !self.worker.job.tuning.measure;
        has_bar.then_some(Progress { done: self.outcomes.len(), total: self.files.len() })
    }

    fn finish(&mut self, index: usize, input: &Text, outcome: Outcome<Product>) {
        log_file(input, &outcome);
        let save = |Product { ptx, messages, .. }| write(&self.files[index].1, &ptx).map(|()| messages);
        self.outcomes.insert(index, outcome.and_then(save));
    }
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
