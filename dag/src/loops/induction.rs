//! Induction variables: the phis of a loop that are recurrences `{start, +, step}`, and the trip counts that follow.

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::word::signed;
use smallvec::SmallVec;

use super::{Loop, LoopForest};
use crate::{Def, Inst, Op, Ssa, Target, Value, ValueFacts};

/// How many additions and copies may lie between a phi and its next value.
const MAX_INCREMENTS: usize = 8;

/// A phi in a loop's header to which every trip only adds values from before the loop.
pub struct InductionVariable {
    pub phi: Def,
    pub of_loop: Loop,
    /// What enters the loop, if all its entries pass the same.
    pub start: Option<Value>,
    /// What each trip adds, if that is one constant.
    pub step: Option<i128>,
    /// The additions and copies that make its next value, without repeats.
    pub increments: SmallVec<[Inst; 2]>,
}

pub(super) fn find<T: Target>(
    ssa: &Ssa<T>,
    facts: &ValueFacts,
    forest: &LoopForest,
) -> Vec<InductionVariable> {
    let mut found = Vec::new();
    for (of_loop, data) in forest.iter() {
        found.extend(ssa.phis_of(data.header).filter_map(|phi| recurrence(ssa, facts, of_loop, phi)));
    }
    found
}

fn recurrence<T: Target>(
    ssa: &Ssa<T>,
    facts: &ValueFacts,
    of_loop: Loop,
    phi: Def,
) -> Option<InductionVariable> {
    let mut increments = SmallVec::new();
    let mut starts = SmallVec::<[Value; 2]>::new();
    let mut steps = SmallVec::<[Option<i128>; 2]>::new();
    for &incoming in ssa.incoming(phi) {
        // Defs are numbered in dominator order, so only one from a back edge can be the phi or come after it.
        if incoming < phi {
            starts.push(ssa.def(incoming).value);
        } else {
            steps.push(step_to(ssa, facts, phi, incoming, &mut increments)?);
        }
    }
    increments.sort_unstable();
    increments.dedup();
    if increments.is_empty() {
        return None;
    }
    Some(InductionVariable {
        phi,
        of_loop,
        start: the_only(&starts),
        step: the_only(&steps).flatten(),
        increments,
    })
}

/// The item that all of them equal.
fn the_only<I: Copy + Eq>(items: &[I]) -> Option<I> {
    let (&first, rest) = items.split_first()?;
    rest.iter().all(|&item| item == first).then_some(first)
}

/// Follows `next` back to the phi, and appends the instructions on the way. The outer `None` means that they do more
/// than add invariant values; the inner one, that those are not all constants.
fn step_to<T: Target>(
    ssa: &Ssa<T>,
    facts: &ValueFacts,
    phi: Def,
    mut next: Def,
    increments: &mut SmallVec<[Inst; 2]>,
) -> Option<Option<i128>> {
    let constant = |value: Value| Some(signed(ssa.dag.width(value), facts.of(value).as_constant()?));
    let varies = |&def: &Def| def == phi || def > phi && constant(ssa.def(def).value).is_none();
    let mut step = Some(0i128);
    for _ in 0..=MAX_INCREMENTS {
        if next == phi {
            return Some(step);
        }
        let inst = ssa.defining_inst(next)?;
        let mut varying = ssa.used_defs(inst).filter(varies);
        let (Some(previous), None) = (varying.next(), varying.next()) else { return None };
        let before = ssa.def(previous).value;
        let after = ssa.def(next).computed;
        let added = match ssa.dag.as_pure(after) {
            _ if after == before => Some(0),
            Some((Op::Add, &[a, b])) if a == before => constant(b),
            Some((Op::Add, &[a, b])) if b == before => constant(a),
            Some((Op::Sub, &[a, b])) if a == before => constant(b).map(i128::wrapping_neg),
            _ => return None,
        };
        step = match (step, added, ssa.guard(inst)) {
            (Some(step), Some(added), None) => Some(step.wrapping_add(added)),
            _ => None,
        };
        increments.push(inst);
        next = previous;
    }
    None
}

/// Roughly how often each loop goes round, where an induction variable is compared with a constant. It is an
/// estimate for costs, and may be off by one.
pub(super) fn trip_counts<T: Target>(
    ssa: &Ssa<T>,
    facts: &ValueFacts,
    forest: &LoopForest,
    variables: &[InductionVariable],
) -> SecondaryMap<Loop, Option<u32>> {
    let mut counts = SecondaryMap::new();
    for variable in variables {
        if let Some(count) = trip_count(ssa, facts, forest, variable) {
            counts[variable.of_loop] = Some(count);
        }
    }
    counts
}

fn trip_count<T: Target>(
    ssa: &Ssa<T>,
    facts: &ValueFacts,
    forest: &LoopForest,
    variable: &InductionVariable,
) -> Option<u32> {
    let data = &forest[variable.of_loop];
    let &[latch] = &data.latches[..] else { return None };
    let (Op::Eq | Op::Ult | Op::Slt, &[a, b]) = ssa.latch_test(latch, data.header)? else { return None };
    let is_counter = |value: Value| {
        let mut defs = ssa.incoming(variable.phi).iter().filter(|&&next| next > variable.phi);
        value == ssa.def(variable.phi).value || defs.any(|&next| ssa.def(next).value == value)
    };
    let bound = match (is_counter(a), is_counter(b)) {
        (true, false) => facts.of(b),
        (false, true) => facts.of(a),
        _ => return None,
    };
    bound.as_constant()?;
    // A loop that starts from a thread's index runs as often as its first thread does.
    let start = facts.of(variable.start?);
    if start.as_constant().is_none() && start.signed_min() < 0 {
        return None;
    }
    let trips = bound.signed_min().checked_sub(start.signed_min())?.checked_div(variable.step?)?;
    Some(u32::try_from(trips).ok()?.max(1))
}
