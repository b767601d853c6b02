//! The facts at the place that a walk of the dominator tree has reached.

use cranelift_entity::PrimaryMap;
use ptx_opt_known_bits::Facts;

use super::ValueFacts;
use crate::memo::{FactTable, Known, Operands};
use crate::{Dag, Site, Target, Value};

/// How far below a value the search goes for operands that have become better known since it was computed.
/// It covers the nodes of any one instruction, and a little of what came before a branch.
const REFRESH_DEPTH: u32 = 5;

pub(super) struct Scoped<'a, T: Target> {
    pub dag: &'a Dag<T>,
    pub target: &'a T,
    pub table: &'a FactTable,
    everywhere: &'a ValueFacts,
    states: PrimaryMap<Value, State>,
    /// What has been learnt on the way here, oldest first.
    lessons: Vec<Lesson>,
    /// Advances with every change of any value's facts.
    clock: u32,
    /// The time of the last change that did not just follow from operands.
    disturbed: u32,
}

#[derive(Clone, Copy)]
struct State {
    known: Known,
    changed: u32,
    computed: u32,
    checked: u32,
}

pub(super) struct Lesson {
    pub value: Value,
    pub known: Known,
    pub teacher: Option<Site>,
    hides: Known,
}

impl<'a, T: Target> Scoped<'a, T> {
    pub fn new(dag: &'a Dag<T>, target: &'a T, everywhere: &'a ValueFacts) -> Self {
        let state = |&known| State { known, changed: 0, computed: 0, checked: 0 };
        let (states, table) = (everywhere.known.iter().map(state).collect(), &*target.memo().table);
        Self { dag, target, table, everywhere, states, lessons: Vec::new(), clock: 1, disturbed: 1 }
    }

    /// The facts so far, without another look at the operands.
    pub fn known(&self, value: Value) -> Known {
        self.states[value].known
    }

    #[inline]
    pub fn facts(&self, value: Value) -> Facts {
        self.table.get(self.known(value))
    }

    pub fn is_better_here(&self, value: Value) -> bool {
        self.known(value) != self.everywhere.known(value)
    }

    pub fn here(&mut self, value: Value) -> Known {
        self.refresh(value, REFRESH_DEPTH);
        self.known(value)
    }

    /// Adds to what is known about one value. `None` if that is impossible, else whether it was new.
    pub fn learn(&mut self, value: Value, known: Known, teacher: Option<Site>) -> Option<bool> {
        let is_new = self.improve(value, known, teacher)?;
        if is_new {
            self.disturbed = self.clock;
        }
        Some(is_new)
    }

    pub fn lessons(&self) -> &[Lesson] {
        &self.lessons
    }

    /// Forgets all but the first `count` lessons.
    pub fn forget(&mut self, count: usize) {
        if count < self.lessons.len() {
            self.clock += 1;
            self.disturbed = self.clock;
        }
        for Lesson { value, hides, .. } in self.lessons.drain(count..).rev() {
            self.states[value] = State { known: hides, changed: self.clock, computed: 0, checked: 0 };
        }
    }

    fn improve(&mut self, value: Value, known: Known, teacher: Option<Site>) -> Option<bool> {
        let hides = self.known(value);
        let known = self.table.meet(hides, known)?;
        if known != hides {
            self.clock += 1;
            let state = &mut self.states[value];
            (state.known, state.changed) = (known, self.clock);
            self.lessons.push(Lesson { value, known, teacher, hides });
        }
        Some(known != hides)
    }

    #[inline]
    fn refresh(&mut self, value: Value, depth: u32) {
        if self.states[value].checked < self.disturbed {
            self.recompute(value, depth);
        }
    }

    fn recompute(&mut self, value: Value, depth: u32) {
        let dag = self.dag;
        let Some((op, operands)) = dag.as_pure(value) else {
            self.states[value].checked = u32::MAX;
            return;
        };
        if depth > 0 {
            operands.iter().for_each(|&operand| self.refresh(operand, depth - 1));
        }
        let computed = self.states[value].computed;
        // A contradiction means that this place is never reached, so either answer is right.
        if operands.iter().any(|&it| self.states[it].changed > computed)
            && operands.iter().any(|&it| self.is_better_here(it))
        {
            let operands = Operands::of(operands, |it| self.known(it));
            self.improve(value, self.target.memo().result(op, dag.width(value), operands), None);
        }
        if let Some(known) = self.by_order(op, operands) {
            self.improve(value, known, None);
        }
        let state = &mut self.states[value];
        state.computed = self.clock;
        if depth > 0 {
            state.checked = self.clock;
        }
    }
}
