//! Runs two versions side by side.

use ptx_opt_syntax::Span;
use rustc_hash::FxHashSet;

use crate::code::{Action, Function, Meeting};
use crate::difference::Difference;
use crate::inputs::Inputs;
use crate::machine::{Machine, Stop, Version};
use crate::probe::{EXECUTED, Probe};
use crate::program::Program;
use crate::promise::Promised;
use crate::random::{hash_text, mix};
use crate::search::Search;
use crate::world::World;

/// What setting up a run costs, in steps.
const RUN_OVERHEAD: u64 = 60;
/// Counts towards each function's size, since a short one can loop as long as any.
const BASE_SIZE: u64 = 40;
/// A run may take this fraction of the whole budget.
const LONGEST_SHARE: u64 = 4;
/// If no run was conclusive, this many of those that were cut short are repeated, each with this many steps
/// for each unit of effort.
const LONG_RUNS: usize = 2;
const LONG_RUN_FACTOR: u64 = 1400;
/// The new version counts as endless after this factor times the original's steps and its own size, plus
/// this many more.
const ENDLESS: (u64, u64) = (64, 100_000);
/// The steps that an observed run may take, for each step in the function.
const OBSERVED_LIMIT: u64 = 64;
/// How many runs before an observed one find out what other lanes can pass to a `shfl` or a `redux`.
const REHEARSALS: u64 = 4;
/// How deep calls are followed. Each callee is compared by itself too, so below this it is enough that both versions
/// make the same call. A chain of calls would otherwise take quadratic time.
const DEEPEST_CALL: usize = 8;
/// How often a run is repeated to find all the divisions by zero that the new version has replaced.
const MOST_REPEATS: u32 = 4;
const MOST_WORDS_SHOWN: usize = 12;

/// How hard to look for a difference.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The original runs about this many instructions in all for each one in the function and its callees.
    pub effort: u64,
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { effort: 1500, seed: 0 }
    }
}

/// How much was compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub runs: u64,
    /// The runs in which the original ended, and did nothing undefined.
    pub conclusive_runs: u64,
    /// The original's instructions that ran, with a true guard, in a conclusive run.
    pub reached: u64,
    pub instructions: u64,
}

impl std::ops::AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.conclusive_runs += other.conclusive_runs;
        self.reached += other.reached;
        self.instructions += other.instructions;
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Different(Box<Difference>),
    /// No run showed a difference. That says nothing unless some were conclusive.
    Same(Coverage),
}

fn division_count(function: &Function) -> usize {
    function
        .steps
        .iter()
        .filter(|step| matches!(step.action, Action::Integer(it) if it.is_division()))
        .count()
}

/// Looks for inputs on which `function` does something in `new` that it cannot do in `original`.
pub fn compare(original: &Program, new: &Program, function: &str, settings: &Settings) -> Verdict {
    let pair = Pair { original, new };
    let (old_position, new_position) = match pair.find(function) {
        Ok(positions) => positions,
        Err(difference) => return Verdict::Different(difference),
    };
    let entry = &original.functions[old_position];
    let (old_size, new_size) =
        (size_with_callees(original, old_position), size_with_callees(new, new_position));
    let budget = settings.effort.saturating_mul(old_size);
    let (mut world, mut probe) = (World::new(), Probe::new(entry));
    let mut search = Search::new(mix(settings.seed, hash_text(function)));
    let (mut coverage, mut spent, limit) = (Coverage::default(), 0, old_size.max(budget / LONGEST_SHARE));
    let mut cut_short = Vec::new();
    let mut repeat = None;
    let mut repeats = 0;
    loop {
        world.zero_divisions.start_run(repeat.is_some());
        repeats = if repeat.is_some() { repeats + 1 } else { 0 };
        let (inputs, patience, limit) = if let Some(run) = repeat.take() {
            run
        } else if spent < budget {
            (search.next_inputs(&probe), search.patience(), limit)
        } else if let Some(inputs) = cut_short.pop().filter(|_| coverage.conclusive_runs == 0) {
            (inputs, u64::MAX, limit.max(settings.effort.saturating_mul(LONG_RUN_FACTOR)))
        } else {
            break;
        };
        world.reset(inputs);
        probe.reset(patience);
        let mut machine = Machine::new(original, old_position, &mut world, Version::Original, limit);
        machine.probe = Some(&mut probe);
        machine.deepest_call = DEEPEST_CALL;
        let stop = machine.run();
        let steps = machine.steps.min(limit);
        if matches!(stop, Stop::OutOfSteps) && spent < budget && cut_short.len() < LONG_RUNS {
            cut_short.push(world.source.inputs.clone());
        }
        spent += steps + RUN_OVERHEAD;
        search.learn(&world.source, &mut probe, &stop, steps);
        let is_complete = matches!(stop, Stop::Finished);
        coverage.runs += 1;
        coverage.conclusive_runs += u64::from(is_complete);
        if !is_complete && (!matches!(stop, Stop::OutOfSteps) || world.events.is_empty()) {
            continue;
        }
        world.memory.rewind();
        let endless = (steps + new_size) * ENDLESS.0 + ENDLESS.1;
        let mut machine = Machine::new(new, new_position, &mut world, Version::New { is_complete }, endless);
        machine.original_statics = Some(&original.statics);
        machine.deepest_call = DEEPEST_CALL;
        if let Stop::Diverged(divergence) = machine.run() {
            let has_other_divisions = division_count(entry) != division_count(&new.functions[new_position]);
            if world.zero_divisions.find_replaced(has_other_divisions) {
                coverage.conclusive_runs -= u64::from(is_complete);
                if repeats < MOST_REPEATS {
                    repeat = Some((world.source.inputs.clone(), patience, limit));
                }
                continue;
            }
            let mut difference =
                pair.difference(function, divergence.what, divergence.original, divergence.new);
            difference.inputs = describe_inputs(entry, &world);
            return Verdict::Different(difference);
        }
    }
    for (_, wanted) in entry.steps.iter().zip(&probe.wanted).filter(|(step, _)| step.is_instruction) {
        coverage.instructions += 1;
        coverage.reached += u64::from(wanted & EXECUTED == 0);
    }
    Verdict::Same(coverage)
}

/// Compares what no run covers: the address size, the module's variables, and which functions are defined.
/// The new version may add tables that nothing outside the module can name.
pub fn compare_modules(original: &Program, new: &Program) -> Option<Box<Difference>> {
    let pair = Pair { original, new };
    if original.address_size != new.address_size {
        let what = changed(&original.address_size.to_string(), &new.address_size.to_string());
        return Some(pair.difference(".address_size", what, None, None));
    }
    for name in original.variables.keys().chain(new.variables.keys()) {
        let found = [original, new].map(|program| program.variables.get(name));
        let [before, after] = found.map(|variable| variable.map_or("missing", |variable| &variable.1));
        let is_added_table = found[0].is_none() && new.private_tables.contains(name);
        if before != after && !is_added_table {
            let [old_span, new_span] = found.map(|variable| variable.map(|variable| variable.0));
            return Some(pair.difference(name, changed(before, after), old_span, new_span));
        }
    }
    original.functions().chain(new.functions()).find_map(|name| pair.find(name).err())
}

/// Runs `function` once on inputs drawn from `seed`. For each register write with a defined value, in callees
/// too, `on_write` gets the byte offset of the statement, the register's name and the value.
///
/// Returns whether the run was free of undefined behaviour, or `None` if there is no such function. A long
/// run is cut short, which does not count against it.
pub fn observe(
    program: &Program,
    function: &str,
    seed: u64,
    mut on_write: impl FnMut(u32, &str, u128),
) -> Option<bool> {
    let position = program.position(function)?;
    let mut world = World::new();
    let (seed, limit) =
        (mix(seed, hash_text(function)), OBSERVED_LIMIT * size_with_callees(program, position));
    if has_exchange(program) {
        for rehearsal in 0..REHEARSALS {
            world.reset(Inputs::new(mix(seed, rehearsal)));
            Machine::new(program, position, &mut world, Version::Original, limit).run();
        }
    }
    world.reset(Inputs::new(seed));
    let mut machine = Machine::new(program, position, &mut world, Version::Original, limit);
    machine.observer = Some(&mut on_write);
    Some(matches!(machine.run(), Stop::Finished | Stop::OutOfSteps))
}

fn has_exchange(program: &Program) -> bool {
    program.functions.iter().flat_map(|function| &function.steps).any(|step| match &step.action {
        Action::Effect(effect) => matches!(effect.meeting, Some(Meeting::Exchange { .. })),
        _ => false,
    })
}

struct Pair<'a> {
    original: &'a Program,
    new: &'a Program,
}

impl Pair<'_> {
    fn difference(
        &self,
        name: &str,
        what: String,
        original: Option<Span>,
        new: Option<Span>,
    ) -> Box<Difference> {
        let (original, new) =
            (original.map(|span| self.original.line(span)), new.map(|span| self.new.line(span)));
        Box::new(Difference { name: name.to_owned(), what, original, new, inputs: Vec::new() })
    }

    /// The function's position in each program, if both define it with the same signature.
    fn find(&self, name: &str) -> Result<(usize, usize), Box<Difference>> {
        let found = [self.original, self.new]
            .map(|program| program.position(name).map(|at| (at, &program.functions[at])));
        if let [Some(old), Some(new)] = found
            && old.1.signature == new.1.signature
        {
            let Some(what) = shrunk_variable(old.1, new.1) else { return Ok((old.0, new.0)) };
            return Err(self.difference(name, what, Some(old.1.span), Some(new.1.span)));
        }
        let [before, after] =
            found.map(|function| function.map_or("missing", |function| &function.1.signature));
        let [old_span, new_span] = found.map(|function| function.map(|function| function.1.span));
        Err(self.difference(name, changed(before, after), old_span, new_span))
    }
}

/// A run does not show this, since memory goes on past the end of a variable.
fn shrunk_variable(original: &Function, new: &Function) -> Option<String> {
    original.variable_sizes.iter().find_map(|(name, &(before, _))| {
        let after = new.variable_sizes.get(name).map(|sizes| sizes.1).filter(|&after| after < before)?;
        Some(format!("`{name}` has {before} bytes in the original and {after} in the new version"))
    })
}

fn changed(before: &str, after: &str) -> String {
    const LONGEST: usize = 400;
    format!("it is {before:.LONGEST$} in the original and {after:.LONGEST$} in the new version")
}

fn size_with_callees(program: &Program, entry: usize) -> u64 {
    let (mut size, mut seen, mut level) = (BASE_SIZE, FxHashSet::from_iter([entry]), vec![entry]);
    for _ in 0..=DEEPEST_CALL {
        for step in std::mem::take(&mut level).into_iter().flat_map(|at| &program.functions[at].steps) {
            size += 1;
            if let Action::Call(call) = &step.action {
                level.extend(call.callee.filter(|&callee| seen.insert(callee)));
            }
        }
    }
    size
}

fn describe_inputs(function: &Function, world: &World) -> Vec<String> {
    let mut lines = Vec::new();
    for (parameter, words) in function.parameters.iter().zip(&world.parameters) {
        let words: Vec<_> = words.iter().map(|word| format!("{:#x}", word.bits)).collect();
        let value =
            if words.is_empty() { "the bytes in local memory below".to_owned() } else { words.join(", ") };
        lines.push(format!("{} = {value}", parameter.name));
    }
    for (&number, value) in &world.fields {
        if let Promised::Field { parameter, offset, .. } = function.promises[number].subject {
            lines.push(format!("{}+{offset} = {:#x}", function.parameters[parameter].name, value.bits));
        }
    }
    lines.extend(world.launch.to_string().lines().map(str::to_owned));
    let mut read = world.memory.cells.iter().filter(|cell| cell.drawn & !cell.initial.undefined != 0);
    for cell in read.by_ref().take(MOST_WORDS_SHOWN) {
        let byte = |at: u32| match cell.drawn >> (8 * at) & 1 {
            0 => "..".to_owned(),
            _ => format!("{:02x}", (cell.initial.bits >> (8 * at)) as u8),
        };
        let when = if cell.location.epoch == 0 {
            String::new()
        } else {
            format!(" after synchronization {}", cell.location.epoch)
        };
        lines.push(format!("{}{when}: {}", cell.location, (0..8).map(byte).collect::<Vec<_>>().join(" ")));
    }
    lines.extend(
        Some(read.count()).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more words of memory")),
    );
    lines
}
