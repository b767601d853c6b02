//! Guesses that a kernel's 64-bit sizes and strides fit 31 bits, where a copy for that would clearly pay.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Def, Inst, Use};

use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::{Function, Replaceable};
use crate::lift::loaded_fields;
use crate::nodes::{Bounds, Expected, Field, Given, Op};
use crate::opcode::{Operation, Part};

const GREATEST: u64 = i32::MAX as u64;

/// What testing one size costs, and what the branch does.
const COST_OF_TEST: f32 = 1.5 * ONE as f32;
const COST_OF_BRANCH: f32 = 3.0 * ONE as f32;

/// The copy doubles what `ptxas` has to do, so it must save this share of what the kernel executes. What follows from
/// narrower values is not counted, and about doubles that.
const LEAST_SHARE_SAVED: f32 = 0.03;

pub(crate) fn guess(function: &Function, analyses: &Analyses) -> Option<Expected> {
    let Analyses { ssa, target, dataflow, .. } = analyses;
    let sizes = loaded_fields(ssa).filter(|&(field, value)| {
        field.width == 2 * WORD && dataflow.facts.of(value).unsigned_max() > GREATEST.into()
    });
    let sizes = BTreeMap::from_iter(sizes.map(|(field, value)| (value, field)));
    // Around calls registers are short, and two versions need more of them.
    if sizes.is_empty() || function.has_calls() {
        return None;
    }
    let is_indexing = indexing(function, analyses);
    let mut savings = BTreeMap::<Field, f32>::new();
    for def in ssa.defs() {
        if let Some(&field) = sizes.get(&ssa.def(def).value) {
            let users = ssa
                .users(def)
                .iter()
                .filter(|&&(user, used)| is_indexing[user] && used != function.source_use(user, 2));
            let saved = users
                .map(|&(user, _)| analyses.frequency(user) * saving(function, analyses, user, def) as f32);
            *savings.entry(field).or_insert(-COST_OF_TEST) += saved.sum::<f32>();
        }
    }
    savings.retain(|_, saved| *saved > 0.0);
    if savings.values().sum::<f32>() - COST_OF_BRANCH
        < LEAST_SHARE_SAVED * analyses.executed_cost(ssa.insts())
    {
        return None;
    }
    let tests =
        Vec::from_iter(savings.into_keys().map(|field| (Given::Field(field), Bounds::between(0, GREATEST))));
    let target =
        tests.iter().try_fold(target.clone(), |target, &(given, bounds)| target.with(given, bounds))?;
    Some(Expected { tests, target, is_guess: true })
}

/// The instructions that addresses and guards follow from. A number that only goes into data, such as a seed, is no size.
fn indexing(function: &Function, Analyses { ssa, .. }: &Analyses) -> SecondaryMap<Inst, bool> {
    let is_address = |&used: &Use| function.operand(used).replaceable == Replaceable::ByAddress;
    let mut pending = Vec::new();
    for &inst in ssa.insts() {
        pending.extend(
            ssa.uses_of(inst).filter(is_address).map(|used| ssa.def_of(used)).chain(ssa.guard_def(inst)),
        );
    }
    let mut is_seen = SecondaryMap::<Def, bool>::new();
    let mut is_indexing = SecondaryMap::new();
    while let Some(def) = pending.pop() {
        if !std::mem::replace(&mut is_seen[def], true) {
            pending.extend(ssa.incoming(def));
            if let Some(inst) = ssa.defining_inst(def) {
                is_indexing[inst] = true;
                pending.extend(ssa.used_defs(inst));
            }
        }
    }
    is_indexing
}

/// What a user of a size would cost less. A pointer has no such users, unless it is compared with another.
fn saving(function: &Function, analyses: &Analyses, user: Inst, size: Def) -> u32 {
    let mut others = analyses.ssa.used_defs(user).filter(|&def| def != size);
    match function.inst(user).opcode.operation() {
        Some(Operation::Product(product)) if product.part == Part::Low => ONE,
        Some(Operation::Compare { comparison, .. }) if comparison.op != Op::Eq => {
            let is_index = |def| {
                let facts = analyses.facts_of(def);
                facts.sign_bits() >= WORD || comparison.op == Op::Slt
            };
            ONE * u32::from(others.any(is_index))
        }
        // It is the test of a division's bypass.
        Some(Operation::Node(Op::Or)) => ONE,
        _ => 0,
    }
}
