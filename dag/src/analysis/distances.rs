//! How far one address lies from another, going by what holds at an instruction whether or not its guard passes.

use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use super::{Analysis, ScopedFact};
use crate::{Inst, Ssa, Target, Value};

/// How many of the latest flow-sensitive facts on a value are looked at.
const MAX_SCOPED_FACTS: usize = 16;

pub struct Distances<'a, T: Target> {
    ssa: &'a Ssa<T>,
    analysis: &'a Analysis,
    scoped_facts: FxHashMap<Value, Vec<&'a ScopedFact>>,
}

impl<'a, T: Target> Distances<'a, T> {
    pub fn new(ssa: &'a Ssa<T>, analysis: &'a Analysis) -> Self {
        let mut scoped_facts = FxHashMap::<Value, Vec<&ScopedFact>>::default();
        // What holds under a guard is recorded for that one position.
        for fact in analysis.flow_facts.scoped_facts.iter().filter(|fact| fact.positions.len() > 1) {
            scoped_facts.entry(fact.value).or_default().push(fact);
        }
        Self { ssa, analysis, scoped_facts }
    }

    pub fn facts(&self, inst: Inst, value: Value) -> Facts {
        let position = self.ssa.position(inst);
        let scoped_facts = self.scoped_facts.get(&value).map_or(&[][..], |it| it);
        let started = &scoped_facts[..scoped_facts.partition_point(|fact| fact.positions.start <= position)];
        let holding =
            started.iter().rev().take(MAX_SCOPED_FACTS).filter(|fact| fact.positions.contains(&position));
        let refined = holding.map(|fact| self.analysis.flow_facts.table.get(fact.known));
        refined.fold(self.analysis.facts.of(value), |all, more| all.meet(more).unwrap_or(all))
    }

    /// `to - from`, modulo their width.
    pub fn between(&self, inst: Inst, from: Value, to: Value) -> Option<Facts> {
        self.analysis.affine.difference(from, to, |value| self.facts(inst, value))
    }
}
