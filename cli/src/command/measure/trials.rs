//! Finds what mixtures cost, several at a time, behind a progress bar. Each text is assembled once, and each piece of
//! machine code is run once.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::Settings;
use super::choice::{Mixture, ORIGINAL};
use super::cost::{Costs, Execution};
use super::cubin::MachineCode;
use super::execution::{Baseline, Disassembly};
use super::nvdisasm::Nvdisasm;
use super::ptxas::{Assembly, Ptxas, Target};
use crate::command::progress;
use crate::parallel::map_in_parallel;
use crate::versions::Versions;

/// `ptxas` is taken to hang on a version once that has taken this many times as long as the original, and the floor.
const TIMEOUT_FACTOR: u32 = 10;
const TIMEOUT_FLOOR: Duration = Duration::from_secs(30);

pub struct Trials<'a> {
    versions: &'a Versions<'a>,
    names: Vec<&'a str>,
    ptxas: &'a Ptxas,
    nvdisasm: &'a Nvdisasm,
    target: Target,
    settings: &'a Settings<'a>,
    by_text: HashMap<Vec<u8>, Result<Costs, String>>,
    /// For each function, the loops and the execution of each machine code that it has had.
    by_code: Vec<HashMap<MachineCode, (usize, Execution)>>,
    baseline: Option<Baseline>,
    /// It is unknown, and so no limit, until the original is done. That is always started first.
    timeout: OnceLock<Duration>,
    progress: ProgressBar,
}

impl<'a> Trials<'a> {
    pub fn new(
        versions: &'a Versions,
        ptxas: &'a Ptxas,
        nvdisasm: &'a Nvdisasm,
        target: Target,
        settings: &'a Settings,
    ) -> Self {
        Self {
            versions,
            names: versions.functions().map(|(function, _)| function.name).collect(),
            ptxas,
            nvdisasm,
            target,
            settings,
            by_text: HashMap::new(),
            by_code: vec![HashMap::new(); versions.outcomes.len()],
            baseline: None,
            timeout: settings.timeout.map_or_else(OnceLock::new, OnceLock::from),
            progress: progress::bar("measuring", 0),
        }
    }

    /// The very first mixture must be the original. If that fails, so do the others.
    pub fn measure(&mut self, mixtures: &[Mixture]) -> Vec<Result<Costs, String>> {
        let texts: Vec<Vec<u8>> = mixtures.iter().map(|mixture| self.versions.mix(mixture).ptx).collect();
        let is_new = |&index: &usize| {
            !self.by_text.contains_key(&texts[index]) && !texts[..index].contains(&texts[index])
        };
        let new: Vec<usize> = (0..texts.len()).filter(is_new).collect();

        // A text takes two steps: it is assembled, and then run.
        self.progress.inc_length(2 * new.len() as u64);
        let assemblies = map_in_parallel(&new, self.settings.threads, |&index| {
            self.assemble(&mixtures[index], &texts[index])
        });
        let listings = self.disassemble(&assemblies);
        for ((index, assembly), listing) in new.into_iter().zip(assemblies).zip(listings) {
            let outcome = assembly.and_then(|assembly| self.costs(assembly, listing?));
            if let (Err(message), None) = (&outcome, &self.baseline) {
                return vec![Err(message.clone()); mixtures.len()];
            }
            self.by_text.insert(texts[index].clone(), outcome);
            self.progress.inc(1);
        }
        texts.iter().map(|text| self.by_text[text].clone()).collect()
    }

    fn assemble(&self, mixture: &Mixture, text: &[u8]) -> Result<Assembly, String> {
        let is_original = mixture.iter().all(|&version| version == ORIGINAL);
        let name = if is_original { self.settings.input_name } else { "<optimized>" };
        let start = Instant::now();
        let outcome = self.ptxas.assemble(text, name, &self.names, self.target, |waited| {
            self.progress.tick();
            is_original || self.timeout.get().is_none_or(|&timeout| waited < timeout)
        });
        if is_original {
            self.timeout.get_or_init(|| TIMEOUT_FLOOR.max(TIMEOUT_FACTOR * start.elapsed()));
        }
        self.progress.inc(1);
        outcome
    }

    /// The listings of the assemblies that are the first to have some machine code.
    fn disassemble(&self, assemblies: &[Result<Assembly, String>]) -> Vec<Result<Option<String>, String>> {
        let mut seen = HashSet::new();
        let mut cubins = Vec::new();
        for assembly in assemblies {
            cubins.push(assembly.as_ref().ok().and_then(|assembly| {
                let count = seen.len();
                seen.extend(
                    self.unknown(assembly).into_iter().map(|function| (function, &assembly.code[function])),
                );
                (seen.len() > count).then_some(&assembly.cubin)
            }));
        }
        map_in_parallel(&cubins, self.settings.threads, |cubin| {
            cubin.map(|cubin| self.listing(cubin)).transpose()
        })
    }

    fn listing(&self, cubin: &[u8]) -> Result<String, String> {
        self.nvdisasm.listing(cubin, || self.progress.tick())
    }

    /// The functions whose machine code has not been run yet.
    fn unknown(&self, assembly: &Assembly) -> Vec<usize> {
        let is_unknown = |&function: &usize| {
            assembly.costs[function].is_some()
                && !self.by_code[function].contains_key(&assembly.code[function])
        };
        (0..self.names.len()).filter(is_unknown).collect()
    }

    fn costs(&mut self, mut assembly: Assembly, listing: Option<String>) -> Result<Costs, String> {
        let unknown = self.unknown(&assembly);
        let text = match listing {
            Some(text) => text,
            None if unknown.is_empty() => String::new(),
            // An earlier assembly has the same code, but could not be disassembled.
            None => self.listing(&assembly.cubin)?,
        };
        for (&function, found) in unknown.iter().zip(self.run(&unknown, Disassembly::parse(&text))?) {
            self.by_code[function].insert(assembly.code[function].clone(), found);
        }
        for ((cost, code), known) in assembly.costs.iter_mut().zip(&assembly.code).zip(&self.by_code) {
            if let Some(cost) = cost {
                (cost.loops, cost.execution) = known[code].clone();
            }
        }
        Ok(assembly.costs)
    }

    /// The loops and the execution of each of the `functions`. The first disassembly becomes the baseline.
    fn run(
        &mut self,
        functions: &[usize],
        disassembly: Disassembly,
    ) -> Result<Vec<(usize, Execution)>, String> {
        let Self { names, versions, target, settings, .. } = self;
        let loops: Option<Vec<usize>> =
            functions.iter().map(|&function| disassembly.loops(names[function])).collect();
        let loops = loops.ok_or("nvdisasm did not list every function")?;
        let (baseline, version) = match &mut self.baseline {
            Some(baseline) => (&*baseline, Some(disassembly)),
            empty => {
                let baseline =
                    Baseline::new(disassembly.into_listing(), versions, target.architecture, settings);
                (&*empty.insert(baseline), None)
            }
        };
        let executions = map_in_parallel(functions, settings.threads, |&function| {
            baseline.run(function, names[function], version.as_ref())
        });
        Ok(loops.into_iter().zip(executions).collect())
    }
}
