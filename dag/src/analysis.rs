//! Known bits and sign bits for every value, to a fixpoint through loops.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Index;

use bitvec::vec::BitVec;
use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use crate::index::Groups;
use crate::op::MAX_OPERANDS;
use crate::{Dag, Node, NodeKind, Target, Type, Value};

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
/// Parameters only ever lose knowledge, one bit at a time at the slowest, so this ends.
pub fn analyse<T: Target>(dag: &Dag<T>, target: &T) -> ValueFacts {
    let mut facts = ValueFacts(SecondaryMap::with_capacity(dag.value_count()));
    let mut back_edges = Vec::new();
    for node in dag.nodes() {
        for value in dag.results(node) {
            let Type::Bits(width) = dag.type_of(value) else { continue };
            facts.0[value] = Some(match dag.kind(node) {
                NodeKind::Constant(bits) => Facts::constant(width, *bits),
                NodeKind::Input(input) => target.input_facts(*input, width),
                NodeKind::Unknown => Facts::unknown(width),
                NodeKind::Effect(effect) => target.effect_facts(effect, width),
                NodeKind::Pure(_) => facts.of_pure(dag, value),
                NodeKind::Parameter(_) => {
                    let arguments = dag.operands(node).iter().copied();
                    back_edges
                        .extend(arguments.clone().filter(|&later| later > value).map(|later| (later, value)));
                    let known = arguments.filter_map(|argument| facts.0[argument]);
                    known.reduce(Facts::join).expect("a block comes after one of its predecessors")
                }
            });
        }
    }
    if !back_edges.is_empty() {
        Fixpoint::new(dag, &mut facts).run(&back_edges);
    }
    facts
}

impl ValueFacts {
    fn of_pure<T: Target>(&self, dag: &Dag<T>, value: Value) -> Facts {
        let node = dag.node(value);
        let NodeKind::Pure(op) = dag.kind(node) else { unreachable!("only pure nodes are recomputed") };
        let operands: SmallVec<[Facts; MAX_OPERANDS]> = dag.operands(node).iter().map(|&v| self[v]).collect();
        op.facts(dag.width(value), &operands)
    }
}

/// Sweeps over the changed values in order, so that one sweep takes every loop round once.
struct Fixpoint<'a, T: Target> {
    dag: &'a Dag<T>,
    facts: &'a mut ValueFacts,
    users: Groups<Value, Value>,
    this_sweep: BinaryHeap<Reverse<Value>>,
    next_sweep: Vec<Reverse<Value>>,
    queued: BitVec,
}

impl<'a, T: Target> Fixpoint<'a, T> {
    fn new(dag: &'a Dag<T>, facts: &'a mut ValueFacts) -> Self {
        let follows_operands =
            |node: &Node| matches!(dag.kind(*node), NodeKind::Pure(_) | NodeKind::Parameter(_));
        let mut edges = Vec::new();
        for node in dag.nodes().filter(follows_operands) {
            for user in dag.results(node).filter(|&user| dag.type_of(user) != Type::Chain) {
                edges.extend(dag.operands(node).iter().map(|&operand| (operand, user)));
            }
        }
        let (users, queued) =
            (Groups::new(dag.value_count(), &edges), BitVec::repeat(false, dag.value_count()));
        Self { dag, facts, users, this_sweep: BinaryHeap::new(), next_sweep: Vec::new(), queued }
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
                    let recomputed = self.facts.of_pure(self.dag, value);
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
            if self.facts.0[user].replace(joined) == Some(joined) {
                return;
            }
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
