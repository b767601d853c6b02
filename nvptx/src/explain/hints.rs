//! Finds the assumptions that would pay, by optimizing with them.

use super::candidates::{Family, families};
use crate::assume::{Fact, Promises};
use crate::select::estimate;
use crate::{Optimizer, Strategy, Task};
use ptx_opt_syntax::Body;

/// Facts that together would save something, if they are true.
pub struct Hint {
    pub summary: &'static str,
    /// Whether the numbers only stand for the ones that the user knows.
    pub is_example: bool,
    pub facts: Vec<Fact>,
    /// An estimate, from the optimizer's own costs.
    pub machine_instructions: u32,
    /// It is negative if there would be more.
    pub ptx_instructions: isize,
    /// The reasons for changes that there would be more of, the most first.
    pub unlocks: Vec<&'static str>,
}

impl Hint {
    /// The most times that a kernel is optimized to find its hints.
    pub const MAX_TRIALS: usize = 64;
}

/// The most trials that go into making the facts of one family fewer.
const TRIALS_PER_FAMILY: usize = 18;
const MOST_UNLOCKS: usize = 3;

struct Trial {
    machine_instructions: u32,
    outcome: crate::Optimized,
}

impl Optimizer<'_> {
    /// The best first.
    pub fn hints(&self, task: Task) -> Vec<Hint> {
        let (Ok(lifted), Some(base)) = (self.lift(task), self.trial(task, &[])) else { return Vec::new() };
        let mut hints = Vec::<Hint>::new();
        let mut families = families(task.function, &lifted);
        let mut trials = Hint::MAX_TRIALS - 1 - families.len();
        for Family { summary, is_example, mut facts, least_saving } in families.drain(..) {
            let mut promises = task.promises.clone();
            facts.retain(|fact| promises.add(fact, task.function, Vec::new).is_ok());
            let saving = |trial: &Trial| base.machine_instructions.saturating_sub(trial.machine_instructions);
            let Some(mut best) = (!facts.is_empty()).then(|| self.trial(task, &facts)).flatten() else {
                continue;
            };
            if saving(&best) < least_saving {
                continue;
            }
            self.prune_facts(task, &mut facts, &mut best, &mut trials);
            // A stronger demand on the same numbers has to save more.
            let is_weaker = |hint: &Hint| {
                hint.machine_instructions >= saving(&best)
                    && hint.facts.iter().all(|old| {
                        facts.iter().any(|new| (&new.subject, new.relation) == (&old.subject, old.relation))
                    })
            };
            if !hints.iter().any(is_weaker) {
                hints.push(Hint {
                    summary,
                    is_example,
                    facts,
                    machine_instructions: saving(&best),
                    ptx_instructions: base.outcome.instructions_after as isize
                        - best.outcome.instructions_after as isize,
                    unlocks: unlocks(&base, &best),
                });
            }
        }
        hints.sort_by_key(|hint| std::cmp::Reverse(hint.machine_instructions));
        hints
    }

    /// Drops facts, in ever smaller runs, for as long as that loses nothing.
    fn prune_facts(&self, task: Task, facts: &mut Vec<Fact>, best: &mut Trial, trials: &mut usize) {
        let floor = trials.saturating_sub(TRIALS_PER_FAMILY);
        let mut run = facts.len();
        while run > 1 {
            // Halving pays only while there are too many to try one by one.
            run = if facts.len() <= *trials - floor { 1 } else { run / 2 };
            let mut first = 0;
            while first < facts.len() && run < facts.len() && *trials > floor {
                *trials -= 1;
                let fewer = [&facts[..first], &facts[facts.len().min(first + run)..]].concat();
                match self
                    .trial(task, &fewer)
                    .filter(|it| it.machine_instructions <= best.machine_instructions)
                {
                    Some(trial) => (*facts, *best) = (fewer, trial),
                    None => first += run,
                }
            }
        }
    }

    fn trial(&self, task: Task, facts: &[Fact]) -> Option<Trial> {
        let mut promises: Promises = task.promises.clone();
        facts.iter().try_for_each(|fact| promises.add(fact, task.function, Vec::new).map(drop)).ok()?;
        let task = Task { promises: &promises, ..task };
        let outcome = self.run(task, Strategy::Standard, None).ok()?;
        let cost = |body: Body| Ok(estimate(&self.lift_body(task, body)?));
        let machine_instructions = match &outcome.body {
            Some(text) => Self::with_own_output(text, cost),
            None => cost(self.body(task)),
        };
        Some(Trial { machine_instructions: machine_instructions.ok()?, outcome })
    }
}

fn unlocks(base: &Trial, better: &Trial) -> Vec<&'static str> {
    use crate::reasons::{CONSTANT, DEAD_CODE, SAME_VALUE};
    let gain = |(&reason, &count): (&&'static str, &usize)| {
        Some((count.checked_sub(base.outcome.changes.get(reason).map_or(1, |old| old + 1))?, reason))
    };
    let mut gains: Vec<_> = better.outcome.changes.iter().filter_map(gain).collect();
    // These follow from any change, so they say little.
    gains.sort_by_key(|&(count, reason)| {
        ([CONSTANT, DEAD_CODE, SAME_VALUE].contains(&reason), std::cmp::Reverse(count))
    });
    gains.into_iter().take(MOST_UNLOCKS).map(|gain| gain.1).collect()
}
