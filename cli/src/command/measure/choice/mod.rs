//! Chooses a version of each function, from what whole modules cost.
//!
//! A function is *measured* if it has machine code of its own. Any other is *carried*: it counts only as part of
//! its callers.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use super::calls::Graph;
use super::cost::{Costs, Total};
use super::occupancy::RegisterRule;

pub const ORIGINAL: usize = 0;

/// The version of each function.
pub type Mixture = Vec<usize>;

pub struct Candidate {
    /// For each version, whether it is anything but the original.
    pub differs: Vec<bool>,
    pub registers: RegisterRule,
}

pub struct Problem<'a> {
    pub candidates: Vec<Candidate>,
    pub calls: &'a Graph,
    /// With the original.
    pub versions: usize,
}

pub struct Choice {
    pub mixture: Mixture,
    pub before: Costs,
    /// What this very mixture cost when it was assembled.
    pub after: Costs,
    /// Why a version, or else a mixture of several, did not assemble.
    pub rejections: Vec<(Option<usize>, String)>,
}

/// A module that assembled, in which the measured functions have one version.
struct Trial {
    version: usize,
    costs: Costs,
}

struct Search<'a, Assemble> {
    problem: &'a Problem<'a>,
    assemble: Assemble,
    before: Costs,
    rejections: Vec<(Option<usize>, String)>,
}

impl Problem<'_> {
    /// Fails only if the original does not assemble.
    pub fn solve(
        &self,
        mut assemble: impl FnMut(&[Mixture]) -> Vec<Result<Costs, String>>,
    ) -> Result<Choice, String> {
        let uniform: Vec<Mixture> = (0..self.versions).map(|version| self.mixture(|_| version)).collect();
        let outcomes = assemble(&uniform);
        let before = outcomes[ORIGINAL].clone()?;
        let mut search = Search { problem: self, assemble, before, rejections: Vec::new() };

        let mut trials = Vec::new();
        for (version, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Ok(costs) => trials.push(Trial { version, costs }),
                Err(message) => search.rejections.push((Some(version), message)),
            }
        }
        let carried = search.choose_carried(&trials);
        let mixture = search.choose_measured(&carried, &trials);
        Ok(search.confirm(mixture))
    }

    /// A version that changes nothing in a function is given as the original.
    fn mixture(&self, version_of: impl Fn(usize) -> usize) -> Mixture {
        let versions = self.candidates.iter().enumerate().map(|(function, it)| (it, version_of(function)));
        versions
            .map(|(candidate, version)| if candidate.differs[version] { version } else { ORIGINAL })
            .collect()
    }
}

impl<Assemble: FnMut(&[Mixture]) -> Vec<Result<Costs, String>>> Search<'_, Assemble> {
    /// Carried functions that share callers get one version: the best for those callers together.
    fn choose_carried(&self, trials: &[Trial]) -> Mixture {
        let sharing = self.sharing();
        let mut chosen = vec![None; self.before.len()];
        for function in 0..chosen.len() {
            if chosen[function].is_none() {
                let group = sharing.reach([function]);
                let version = self.cheapest(&group, trials);
                group.into_iter().for_each(|member| chosen[member] = Some(version));
            }
        }
        self.problem.mixture(|function| chosen[function].unwrap_or(ORIGINAL))
    }

    /// Links each measured function, both ways, to the carried ones in it that have a choice.
    fn sharing(&self) -> Graph {
        let has_choice = |function: usize| self.problem.candidates[function].differs.contains(&true);
        let mut links = vec![Vec::new(); self.before.len()];
        for caller in self.measured() {
            for callee in self.problem.calls.reach([caller]) {
                if !self.is_measured(callee) && has_choice(callee) {
                    links[caller].push(callee);
                    links[callee].push(caller);
                }
            }
        }
        Graph(links)
    }

    /// With the carried functions settled, each measured one takes its own best version.
    fn choose_measured(&mut self, carried: &Mixture, uniform: &[Trial]) -> Mixture {
        let with_version = |trial: &Trial| {
            self.problem.mixture(
                |function| if self.is_measured(function) { trial.version } else { carried[function] },
            )
        };
        let mixtures: Vec<Mixture> = uniform.iter().map(with_version).collect();
        let trials: Vec<Trial> = (self.try_all(&mixtures).into_iter().zip(uniform))
            .filter_map(|(costs, trial)| Some(Trial { version: trial.version, costs: costs? }))
            .collect();
        self.problem.mixture(|function| {
            if self.is_measured(function) {
                self.cheapest(&[function].into(), &trials)
            } else {
                carried[function]
            }
        })
    }

    /// Of the trials that make no member worse, the version of the cheapest; the original if there is none.
    fn cheapest(&self, group: &BTreeSet<usize>, trials: &[Trial]) -> usize {
        let measured = || group.iter().copied().filter(|&member| self.is_measured(member));
        let rank = |trial: &&Trial| {
            let is_original =
                group.iter().all(|&member| !self.problem.candidates[member].differs[trial.version]);
            (
                Total::of(measured().filter_map(|member| trial.costs[member].as_ref())),
                is_original,
                trial.version,
            )
        };
        let allowed =
            trials.iter().filter(|trial| measured().all(|member| self.is_no_worse(member, &trial.costs)));
        allowed.min_by_key(rank).map_or(ORIGINAL, |trial| trial.version)
    }

    /// Assembles the mixture, and puts originals back until nothing in it is worse.
    fn confirm(mut self, mut mixture: Mixture) -> Choice {
        let after = loop {
            let changed: Vec<usize> =
                (0..mixture.len()).filter(|&function| mixture[function] != ORIGINAL).collect();
            if changed.is_empty() {
                break self.before.clone();
            }
            let mut suspects = Vec::new();
            if let Some(costs) = self.try_all(std::slice::from_ref(&mixture)).remove(0) {
                let worse: Vec<usize> =
                    self.measured().filter(|&function| !self.is_no_worse(function, &costs)).collect();
                if worse.is_empty() {
                    break costs;
                }
                suspects.extend(
                    self.problem.calls.reach(worse).into_iter().filter(|&it| mixture[it] != ORIGINAL),
                );
            }
            // With nothing to blame, halving keeps the rounds few and may still save some of the gain.
            if suspects.is_empty() {
                suspects.extend(&changed[..changed.len().div_ceil(2)]);
            }
            suspects.into_iter().for_each(|function| mixture[function] = ORIGINAL);
        };
        Choice { mixture, before: self.before, after, rejections: self.rejections }
    }

    fn try_all(&mut self, mixtures: &[Mixture]) -> Vec<Option<Costs>> {
        let outcomes = (self.assemble)(mixtures);
        for message in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
            let rejection = (None, message.clone());
            if !self.rejections.contains(&rejection) {
                self.rejections.push(rejection);
            }
        }
        outcomes.into_iter().map(Result::ok).collect()
    }

    fn is_no_worse(&self, function: usize, costs: &Costs) -> bool {
        let registers = &self.problem.candidates[function].registers;
        costs[function]
            .as_ref()
            .zip(self.before[function].as_ref())
            .is_some_and(|(new, old)| new.is_no_worse_than(old, registers))
    }

    fn is_measured(&self, function: usize) -> bool {
        self.before[function].is_some()
    }

    fn measured(&self) -> impl Iterator<Item = usize> {
        (0..self.before.len()).filter(|&function| self.is_measured(function))
    }
}
