//! The facts that hold at the point that a walk of the dominator tree has reached.
//!
//! Each refinement of a value is pushed on a stack, and undone when it is popped. The values that are computed from a
//! refined one are brought up to date lazily, when they are asked for; timestamps say which are stale.

use cranelift_entity::PrimaryMap;
use ptx_opt_known_bits::Facts;

use super::ValueFacts;
use crate::cache::{FactTable, FactsId, OperandFacts};
use crate::{Dag, Inst, Target, Value};

/// How far below a value the search goes for operands that have become better known since it was computed.
/// It covers the nodes of any one instruction, and a little of what came before a branch.
const REFRESH_DEPTH: u32 = 5;

pub struct FactStack<'a, T: Target> {
    pub(super) dag: &'a Dag<T>,
    pub(super) target: &'a T,
    pub(super) table: &'a FactTable,
    everywhere: &'a ValueFacts,
    states: PrimaryMap<Value, ValueState>,
    /// What has been learnt on the way here, oldest first.
    refinements: Vec<Refinement>,
    /// Advances with every change of any value's facts.
    clock: u32,
    /// The time of the last change that did not just follow from operands. Any value may be stale since then.
    invalidated_at: u32,
}

#[derive(Clone, Copy)]
struct ValueState {
    known: FactsId,
    /// When its facts last changed.
    changed_at: u32,
    /// When they were last computed from those of its operands.
    computed_at: u32,
    /// When its operands were last refreshed too.
    checked_at: u32,
}

pub(super) struct Refinement {
    pub value: Value,
    pub known: FactsId,
    /// The branch, guard or access that shows it, unless it follows from the value's operands.
    pub source: Option<Inst>,
    previous: FactsId,
}

impl<'a, T: Target> FactStack<'a, T> {
    /// Starts from the facts that hold everywhere.
    pub fn new(dag: &'a Dag<T>, target: &'a T, everywhere: &'a ValueFacts) -> Self {
        let state = |&known| ValueState { known, changed_at: 0, computed_at: 0, checked_at: 0 };
        Self {
            dag,
            target,
            table: &target.cache().table,
            everywhere,
            states: everywhere.known.iter().map(state).collect(),
            refinements: Vec::new(),
            clock: 1,
            invalidated_at: 1,
        }
    }

    /// What is known about a value here.
    pub fn facts_here(&mut self, value: Value) -> Facts {
        self.table.get(self.refreshed(value))
    }

    /// How many refinements there are.
    pub fn depth(&self) -> usize {
        self.refinements.len()
    }

    /// Undoes all but the first `depth` refinements.
    pub fn pop_to(&mut self, depth: usize) {
        if depth < self.refinements.len() {
            self.clock += 1;
            self.invalidated_at = self.clock;
        }
        for Refinement { value, previous, .. } in self.refinements.drain(depth..).rev() {
            self.states[value] =
                ValueState { known: previous, changed_at: self.clock, computed_at: 0, checked_at: 0 };
        }
    }

    /// The facts so far, without another look at the operands.
    pub(super) fn known(&self, value: Value) -> FactsId {
        self.states[value].known
    }

    #[inline]
    pub(super) fn facts(&self, value: Value) -> Facts {
        self.table.get(self.known(value))
    }

    /// Whether more is known about a value here than everywhere.
    pub(super) fn is_refined(&self, value: Value) -> bool {
        self.known(value) != self.everywhere.known(value)
    }

    pub(super) fn refreshed(&mut self, value: Value) -> FactsId {
        self.refresh(value, REFRESH_DEPTH);
        self.known(value)
    }

    /// Adds to what is known about one value. `None` if that is impossible, else whether it was new.
    pub(super) fn learn(&mut self, value: Value, known: FactsId, source: Option<Inst>) -> Option<bool> {
        let is_new = self.refine(value, known, source)?;
        if is_new {
            self.invalidated_at = self.clock;
        }
        Some(is_new)
    }

    pub(super) fn refinements_from(&self, depth: usize) -> &[Refinement] {
        &self.refinements[depth..]
    }

    fn refine(&mut self, value: Value, known: FactsId, source: Option<Inst>) -> Option<bool> {
        let previous = self.known(value);
        let known = self.table.meet(previous, known)?;
        if known != previous {
            self.clock += 1;
            self.states[value].known = known;
            self.states[value].changed_at = self.clock;
            self.refinements.push(Refinement { value, known, source, previous });
        }
        Some(known != previous)
    }

    #[inline]
    fn refresh(&mut self, value: Value, depth: u32) {
        if self.states[value].checked_at < self.invalidated_at {
            self.recompute(value, depth);
        }
    }

    fn recompute(&mut self, value: Value, depth: u32) {
        let dag = self.dag;
        let Some((op, operands)) = dag.as_pure(value) else {
            self.states[value].checked_at = u32::MAX;
            return;
        };
        if depth > 0 {
            operands.iter().for_each(|&operand| self.refresh(operand, depth - 1));
        }
        let computed_at = self.states[value].computed_at;
        // A contradiction means that this point is never reached, so either answer is right.
        if operands.iter().any(|&operand| self.states[operand].changed_at > computed_at)
            && operands.iter().any(|&operand| self.is_refined(operand))
        {
            let operands = OperandFacts::of(operands, |operand| self.known(operand));
            self.refine(value, self.target.cache().result(op, dag.width(value), operands), None);
        }
        if let Some(known) = self.by_order(op, operands) {
            self.refine(value, known, None);
        }
        let state = &mut self.states[value];
        state.computed_at = self.clock;
        if depth > 0 {
            state.checked_at = self.clock;
        }
    }
}
