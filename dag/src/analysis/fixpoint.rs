//! Facts for every value, to a fixpoint through loops, whichever way branches go.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Index;

use bitvec::vec::BitVec;
use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use crate::index::Groups;
use crate::op::MAX_OPERANDS;
use crate::{Dag, NodeKind, Target, Type, Value};

/// What is true of each value wherever it is computed. Chains have no entry.
pub struct ValueFacts(SecondaryMap<Value, Option<Facts>>);

impl Index<Value> for ValueFacts {
    type Output = Facts;

    fn index(&self, value: Value) -> &Facts {
        self.0[value].as_ref().expect("the value has been analysed")
    }
}

/// Starts each loop from its entry values alone, then forgets whatever a trip round it does not preserve.
///
/// A loop's parameters keep no ranges, which could grow by one each trip. So they lose knowledge one bit at a
/// time at the slowest, and this ends.
pub(super) fn fixpoint<T: Target>(dag: &Dag<T>, target: &T) -> ValueFacts {
    let mut facts = ValueFacts(SecondaryMap::with_capacity(dag.value_count()));
    let mut back_edges = Vec::new();
    for node in dag.nodes() {
        for value in dag.results(node).filter(|&value| dag.type_of(value) != Type::Chain) {
            facts.0[value] = Some(match dag.kind(node) {
                NodeKind::Parameter(_) => {
                    let arguments = dag.operands(node).iter().copied();
                    back_edges
                        .extend(arguments.clone().filter(|&later| later > value).map(|later| (later, value)));
                    let known = arguments.filter_map(|argument| facts.0[argument]);
                    known.reduce(Facts::join).expect("a block comes after one of its predecessors")
                }
                _ => facts.compute(dag, target, value),
            });
        }
    }
    if !back_edges.is_empty() {
        Fixpoint::new(dag, target, &mut facts).run(&back_edges);
    }
    facts
}

impl ValueFacts {
    /// Covers the nodes that were added since the analysis, none of which is a parameter.
    pub fn extend<T: Target>(&mut self, dag: &Dag<T>, target: &T) {
        let new = (0..dag.value_count()).rev().map(Value::new);
        let first =
            new.take_while(|&value| dag.type_of(value) != Type::Chain && self.0[value].is_none()).last();
        for value in first.into_iter().flat_map(|first| first.index()..dag.value_count()).map(Value::new) {
            self.0[value] = Some(self.compute(dag, target, value));
        }
    }

    /// Takes better facts for parameters, and passes them on to the pure nodes that follow from them.
    pub(super) fn sharpen<T: Target>(&mut self, dag: &Dag<T>, target: &T, parameters: &[(Value, Facts)]) {
        let mut changed = BitVec::<usize>::repeat(false, dag.value_count());
        for &(value, facts) in parameters {
            changed.set(value.index(), self.0[value].replace(facts) != Some(facts));
        }
        for value in (changed.first_one().unwrap_or(dag.value_count())..dag.value_count()).map(Value::new) {
            if dag.as_pure(value).is_some_and(|(_, operands)| operands.iter().any(|it| changed[it.index()]))
                && let Some(better) = self[value].meet(self.compute(dag, target, value))
            {
                changed.set(value.index(), self.0[value].replace(better) != Some(better));
            }
        }
    }

    fn compute<T: Target>(&self, dag: &Dag<T>, target: &T, value: Value) -> Facts {
        let (node, width) = (dag.node(value), dag.width(value));
        match dag.kind(node) {
            NodeKind::Constant(bits) => Facts::constant(width, *bits),
            NodeKind::Input(input) => target.input_facts(*input, width),
            NodeKind::Unknown => Facts::unknown(width),
            NodeKind::Effect(effect) => target.effect_facts(
                effect,
                dag.result_number(value),
                width,
                dag.own_operands(node).first().map(|&operand| self[operand]),
            ),
            NodeKind::Pure(op) => {
                let operands: SmallVec<[Facts; MAX_OPERANDS]> =
                    dag.operands(node).iter().map(|&operand| self[operand]).collect();
                op.facts(width, &operands)
            }
            NodeKind::Parameter(_) => unreachable!("a parameter is the join of its arguments"),
        }
    }
}

/// Sweeps over the changed values in order, so that one sweep takes every loop round once.
struct Fixpoint<'a, T: Target> {
    dag: &'a Dag<T>,
    target: &'a T,
    facts: &'a mut ValueFacts,
    users: Groups<Value, Value>,
    this_sweep: BinaryHeap<Reverse<Value>>,
    next_sweep: Vec<Reverse<Value>>,
    queued: BitVec,
}

impl<'a, T: Target> Fixpoint<'a, T> {
    fn new(dag: &'a Dag<T>, target: &'a T, facts: &'a mut ValueFacts) -> Self {
        let mut edges = Vec::new();
        for node in dag.nodes() {
            let followed = match dag.kind(node) {
                NodeKind::Effect(_) => dag.own_operands(node).get(..1).unwrap_or_default(),
                _ => dag.operands(node),
            };
            for user in dag.results(node).filter(|&user| dag.type_of(user) != Type::Chain) {
                edges.extend(followed.iter().map(|&operand| (operand, user)));
            }
        }
        let (users, queued) =
            (Groups::new(dag.value_count(), &edges), BitVec::repeat(false, dag.value_count()));
        Self { dag, target, facts, users, this_sweep: BinaryHeap::new(), next_sweep: Vec::new(), queued }
    }

    fn run(mut self, back_edges: &[(Value, Value)]) {
        for &(argument, parameter) in back_edges {
            self.notify(argument, parameter);
        }
        while !self.next_sweep.is_empty() {
            self.this_sweep.extend(self.next_sweep.drain(..));
            while let Some(Reverse(value)) = self.this_sweep.pop() {
                self.queued.set(value.index(), false);
                if !self.is_parameter(value) {
                    let recomputed = self.facts.compute(self.dag, self.target, value);
                    if self.facts.0[value].replace(recomputed) == Some(recomputed) {
                        continue;
                    }
                }
                for position in 0..self.users.of(value).len() {
                    self.notify(value, self.users.of(value)[position]);
                }
            }
        }
    }

    fn notify(&mut self, changed: Value, user: Value) {
        // Joining in the one changed argument keeps a block with very many predecessors linear.
        if self.is_parameter(user) {
            let joined = self.facts[user].join(self.facts[changed]);
            if joined == self.facts[user] {
                return;
            }
            self.facts.0[user] = Some(if changed > user { joined.bits_only() } else { joined });
        }
        if !self.queued.replace(user.index(), true) {
            if user > changed {
                self.this_sweep.push(Reverse(user))
            } else {
                self.next_sweep.push(Reverse(user))
            }
        }
    }

    fn is_parameter(&self, value: Value) -> bool {
        matches!(self.dag.kind(self.dag.node(value)), NodeKind::Parameter(_))
    }
}
