//! Our own options, where the command line is another program's.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};

use clap::Parser;

use super::arguments::{FLAGS, Flags};
use super::input::Facts;
use super::job::Job;
use super::{Launcher, files};

/// The job that [`FLAGS`] asks for.
pub fn from_environment(launcher: Launcher) -> Result<Job, String> {
    let text = env::var_os(FLAGS).unwrap_or_default();
    let words = shlex::split(&text.to_string_lossy()).ok_or("a quote is not closed".to_owned());
    words.and_then(|words| parse(launcher, &words)).map_err(|fault| format!("{FLAGS}: {fault}"))
}

pub fn parse(launcher: Launcher, words: &[String]) -> Result<Job, String> {
    let first_line = |error: clap::Error| error.to_string().lines().take(1).collect::<String>();
    let Flags { tuning, shared } =
        Flags::try_parse_from(words).map_err(|error| first_line(error).replacen("error: ", "", 1))?;
    let reads_stream = shared.fact_files().any(|path| files::is_stream(path));
    if let Some(conflict) =
        tuning.conflict(&shared).or(reads_stream.then_some("standard input belongs to ptxas"))
    {
        return Err(conflict.into());
    }
    Ok(Job {
        tuning,
        facts: Facts::read(&shared).map_err(|(_, message)| message)?,
        skips_unmatched_facts: true,
        threads: shared.jobs,
        program: launcher.program.into(),
        ptxas: None,
        nvdisasm: None,
        architecture: None,
    })
}

/// A line for a cache to hash. Without it, kernels that were specialized for other facts would be reused.
pub fn cache_key(job: Option<&Job>) -> String {
    let mut hasher = DefaultHasher::new();
    // A cache repeats what was printed, too.
    let what_matters = job.map(|Job { tuning, facts, .. }| {
        let switches =
            [tuning.level == 0, tuning.verify, tuning.check_assumptions, tuning.measure, tuning.stats];
        (switches, &facts.assumed.texts, &facts.expected.texts)
    });
    what_matters.hash(&mut hasher);
    format!("Through ptx-opt {}, options {:016x}\n", env!("CARGO_PKG_VERSION"), hasher.finish())
}
