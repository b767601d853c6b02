//! Assembles mixtures: each text once, several at a time, behind a progress bar.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::Settings;
use super::choice::{Mixture, ORIGINAL};
use super::cost::Costs;
use super::ptxas::{Ptxas, Target};
use crate::command::progress;
use crate::parallel::map_in_parallel;
use crate::versions::Versions;

/// `ptxas` is taken to hang on a version once that has taken this many times as long as the original, and the floor.
const TIMEOUT_FACTOR: u32 = 10;
const TIMEOUT_FLOOR: Duration = Duration::from_secs(30);

pub struct Trials<'a> {
    versions: &'a Versions<'a>,
    ptxas: &'a Ptxas,
    target: Target,
    settings: &'a Settings<'a>,
    by_text: HashMap<Vec<u8>, Result<Costs, String>>,
    /// It is unknown, and so no limit, until the original is done. That is always started first.
    timeout: OnceLock<Duration>,
    progress: ProgressBar,
}

impl<'a> Trials<'a> {
    pub fn new(versions: &'a Versions, ptxas: &'a Ptxas, target: Target, settings: &'a Settings) -> Self {
        let progress = progress::bar("assembling", 0);
        let timeout = settings.timeout.map_or_else(OnceLock::new, OnceLock::from);
        Self { versions, ptxas, target, settings, by_text: HashMap::new(), timeout, progress }
    }

    pub fn assemble(&mut self, mixtures: &[Mixture]) -> Vec<Result<Costs, String>> {
        let texts: Vec<Vec<u8>> = mixtures.iter().map(|mixture| self.versions.mix(mixture).ptx).collect();
        let is_new = |&index: &usize| {
            !self.by_text.contains_key(&texts[index]) && !texts[..index].contains(&texts[index])
        };
        let new: Vec<usize> = (0..texts.len()).filter(is_new).collect();

        self.progress.inc_length(new.len() as u64);
        let outcomes = map_in_parallel(&new, self.settings.threads, |&index| {
            self.assemble_one(&mixtures[index], &texts[index])
        });
        self.by_text.extend(new.into_iter().map(|index| texts[index].clone()).zip(outcomes));
        texts.iter().map(|text| self.by_text[text].clone()).collect()
    }

    fn assemble_one(&self, mixture: &Mixture, text: &[u8]) -> Result<Costs, String> {
        let is_original = mixture.iter().all(|&version| version == ORIGINAL);
        let name = if is_original { self.settings.input_name } else { "<optimized>" };
        let functions: Vec<&str> = self.versions.functions().map(|(function, _)| function.name).collect();
        let start = Instant::now();
        let outcome = self.ptxas.assemble(text, name, &functions, self.target, |waited| {
            self.progress.tick();
            is_original || self.timeout.get().is_none_or(|&timeout| waited < timeout)
        });
        if is_original {
            self.timeout.get_or_init(|| TIMEOUT_FLOOR.max(TIMEOUT_FACTOR * start.elapsed()));
        }
        self.progress.inc(1);
        outcome
    }
}
