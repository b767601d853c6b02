//! The facts at the place that a walk of the dominator tree has reached.

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use super::ValueFacts;
use crate::op::MAX_OPERANDS;
use crate::{Dag, Site, Target, Value};

/// How far below a value the search goes for operands that have become better known since it was computed.
/// It covers the nodes of any one instruction, and a little of what came before a branch.
const REFRESH_DEPTH: u32 = 5;

pub(super) struct Scoped<'a, T: Target> {
    pub dag: &'a Dag<T>,
    pub target: &'a T,
    everywhere: &'a ValueFacts,
    states: SecondaryMap<Value, State>,
    /// What has been learnt on the way here, oldest first.
    lessons: Vec<Lesson>,
    /// Advances with every change of any value's facts.
    clock: u32,
    /// The time of the last change that did not just follow from operands.
    disturbed: u32,
}

#[derive(Clone, Copy, Default)]
struct State {
    lesson: Option<u32>,
    changed: u32,
    computed: u32,
    checked: u32,
}

pub(super) struct Lesson {
    pub value: Value,
    pub facts: Facts,
    pub teacher: Option<Site>,
    hides: Option<u32>,
}

impl<'a, T: Target> Scoped<'a, T> {
    pub fn new(dag: &'a Dag<T>, target: &'a T, everywhere: &'a ValueFacts) -> Self {
        let states = SecondaryMap::with_capacity(dag.value_count());
        Self { dag, target, everywhere, states, lessons: Vec::new(), clock: 1, disturbed: 1 }
    }

    /// The facts so far, without another look at the operands.
    pub fn known(&self, value: Value) -> Facts {
        self.states[value].lesson.map_or(self.everywhere[value], |lesson| self.lessons[lesson as usize].facts)
    }

    pub fn is_better_here(&self, value: Value) -> bool {
        self.states[value].lesson.is_some()
    }

    pub fn here(&mut self, value: Value) -> Facts {
        self.refresh(value, REFRESH_DEPTH);
        self.known(value)
    }

    /// Adds to what is known about one value. `None` if that is impossible, else whether it was new.
    pub fn learn(&mut self, value: Value, facts: Facts, teacher: Option<Site>) -> Option<bool> {
        let is_new = self.improve(value, facts, teacher)?;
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
            self.states[value] = State { lesson: hides, changed: self.clock, ..State::default() };
        }
    }

    fn improve(&mut self, value: Value, facts: Facts, teacher: Option<Site>) -> Option<bool> {
        let old = self.known(value);
        let facts = old.meet(facts)?;
        if facts != old {
            self.clock += 1;
            let state = &mut self.states[value];
            let hides = state.lesson.replace(self.lessons.len() as u32);
            state.changed = self.clock;
            self.lessons.push(Lesson { value, facts, teacher, hides });
        }
        Some(facts != old)
    }

    fn refresh(&mut self, value: Value, depth: u32) {
        let dag = self.dag;
        let Some((op, operands)) = dag.as_pure(value).filter(|_| self.states[value].checked < self.disturbed)
        else {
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
            let known: SmallVec<[Facts; MAX_OPERANDS]> = operands.iter().map(|&it| self.known(it)).collect();
            self.improve(value, op.facts(dag.width(value), &known), None);
        }
        if let Some(facts) = self.by_order(op, operands) {
            self.improve(value, facts, None);
        }
        let state = &mut self.states[value];
        state.computed = self.clock;
        if depth > 0 {
            state.checked = self.clock;
        }
    }
}
