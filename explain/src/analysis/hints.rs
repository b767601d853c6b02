//! Finds the facts that would pay, by optimizing with them.

use ptx_opt_nvptx::assume::{Assumptions, Fact, Relation};
use ptx_opt_nvptx::cost::static_size;
use ptx_opt_nvptx::lift::lift;
use ptx_opt_nvptx::{Optimizer, Statistics, Strategy, Task, contain};

use super::candidates::{HintFamily, families};

/// Facts that together would save something, if they are true.
pub struct Hint {
    pub summary: &'static str,
    /// Whether the numbers only stand for the ones that the user knows.
    pub is_example: bool,
    pub facts: Vec<Fact>,
    /// Whether `--expect` would give the kernel a copy for them. Otherwise they can only be assumed.
    pub can_be_expected: bool,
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
    ptx_instructions: usize,
    statistics: Statistics,
}

/// The best first. Each saves something in the launches that are already expected, since its facts would join theirs.
pub fn hints(optimizer: &Optimizer, given: Task) -> Vec<Hint> {
    let task =
        Task { assumptions: given.expectations.unwrap_or(given.assumptions), expectations: None, ..given };
    let Ok(ssa) = contain(|| Ok(lift(&optimizer.decode(task)?))) else { return Vec::new() };
    let Some(base) = trial(optimizer, task, &[]) else { return Vec::new() };
    let mut hints = Vec::<Hint>::new();
    let mut families = families(task.function, &ssa, &task.target());
    // Each family is tried once as assumed, and once as expected.
    let mut trials = Hint::MAX_TRIALS - 1 - 2 * families.len();
    for HintFamily { summary, is_example, mut facts, least_saving } in families.drain(..) {
        let mut assumptions = task.assumptions.clone();
        facts.retain(|fact| assumptions.add(fact, task.function, Vec::new).is_ok());
        let saving = |trial: &Trial| base.machine_instructions.saturating_sub(trial.machine_instructions);
        let Some(mut best) = (!facts.is_empty()).then(|| trial(optimizer, task, &facts)).flatten() else {
            continue;
        };
        if saving(&best) < least_saving {
            continue;
        }
        prune_facts(optimizer, task, &mut facts, &mut best, &mut trials);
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
                can_be_expected: gets_copy(optimizer, given, &facts),
                facts,
                machine_instructions: saving(&best),
                ptx_instructions: base.ptx_instructions as isize - best.ptx_instructions as isize,
                unlocks: unlocks(&base, &best),
            });
        }
    }
    hints.sort_by_key(|hint| std::cmp::Reverse(hint.machine_instructions));
    hints
}

/// Drops facts, in ever smaller runs, for as long as that loses nothing.
fn prune_facts(
    optimizer: &Optimizer,
    task: Task,
    facts: &mut Vec<Fact>,
    best: &mut Trial,
    trials: &mut usize,
) {
    let floor = trials.saturating_sub(TRIALS_PER_FAMILY);
    let mut run = facts.len();
    while run > 1 {
        // Halving pays only while there are too many to try one by one.
        run = if facts.len() <= *trials - floor { 1 } else { run / 2 };
        let mut first = 0;
        while first < facts.len() && run < facts.len() && *trials > floor {
            *trials -= 1;
            let fewer = [&facts[..first], &facts[facts.len().min(first + run)..]].concat();
            match trial(optimizer, task, &fewer)
                .filter(|it| it.machine_instructions <= best.machine_instructions)
            {
                Some(trial) => (*facts, *best) = (fewer, trial),
                None => first += run,
            }
        }
    }
}

/// What is assumed or expected, with more facts. `None` if they cannot all hold.
fn with_facts(task: Task, facts: &[Fact]) -> Option<Assumptions> {
    let mut all = task.expectations.unwrap_or(task.assumptions).clone();
    facts.iter().try_for_each(|fact| all.add(fact, task.function, Vec::new).map(drop)).ok()?;
    Some(all)
}

fn gets_copy(optimizer: &Optimizer, task: Task, facts: &[Fact]) -> bool {
    let is_testable = facts.iter().all(|fact| fact.relation != Relation::Dereferenceable);
    let Some(expectations) = with_facts(task, facts).filter(|_| is_testable) else { return false };
    let task = Task { expectations: Some(&expectations), ..task };
    contain(|| Ok(optimizer.run_pipeline(&mut optimizer.decode(task)?, task, Strategy::Standard, None)?))
        .is_ok_and(|statistics| statistics.no_copy.is_none())
}

fn trial(optimizer: &Optimizer, task: Task, facts: &[Fact]) -> Option<Trial> {
    let assumptions = with_facts(task, facts)?;
    let task = Task { assumptions: &assumptions, ..task };
    let trial = contain(|| {
        let mut function = optimizer.decode(task)?;
        let mut statistics = optimizer.run_pipeline(&mut function, task, Strategy::Standard, None)?;
        if statistics.gains_too_little {
            function = optimizer.decode(task)?;
            statistics.changes.clear();
        }
        Ok(Trial {
            machine_instructions: static_size(&function),
            ptx_instructions: function.inst_count(),
            statistics,
        })
    });
    trial.ok()
}

fn unlocks(base: &Trial, better: &Trial) -> Vec<&'static str> {
    use ptx_opt_nvptx::reasons::{CONSTANT, DEAD_CODE, SAME_VALUE};
    let gain = |(&reason, &count): (&&'static str, &usize)| {
        Some((count.checked_sub(base.statistics.changes.get(reason).map_or(1, |old| old + 1))?, reason))
    };
    let mut gains: Vec<_> = better.statistics.changes.iter().filter_map(gain).collect();
    // These follow from any change, so they say little.
    gains.sort_by_key(|&(count, reason)| {
        ([CONSTANT, DEAD_CODE, SAME_VALUE].contains(&reason), std::cmp::Reverse(count))
    });
    gains.into_iter().take(MOST_UNLOCKS).map(|gain| gain.1).collect()
}
