//! Known bits and ranges for every value: a sparse, optimistic dataflow analysis, run to a fixpoint through loops.
//!
//! It is the counterpart of LLVM's `computeKnownBits`, and takes every branch to go both ways.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;

use crate::cache::{FactTable, FactsId, OperandFacts};
use crate::{Dag, NodeKind, Target, Value, ValueType};
use ptx_opt_cfg::index::Groups;

/// How many trips round the loops are made before their phis are widened.
const WIDENING_DELAY: u32 = 3;

/// The loops' phis are given up after this many recomputations for each value, on top of a base allowance. A
/// change that moves on by one phi on each trip would otherwise take quadratic time.
const UPDATES_PER_VALUE: usize = 16;
const BASE_UPDATES: usize = 10_000;

/// What is true of each value wherever it is computed.
pub struct ValueFacts {
    table: Rc<FactTable>,
    /// A chain has [`FactsId::reserved_value`].
    pub(super) known: Vec<FactsId>,
    /// Whether the phis of loops were given up.
    pub is_over_budget: bool,
}

/// Starts each loop from its entry values alone, then forgets whatever a trip round it does not preserve.
///
/// A loop's phis keep no ranges, which could grow by one each trip. So they lose knowledge one bit at a
/// time at the slowest, and this ends.
pub(super) fn fixpoint<T: Target>(dag: &Dag<T>, target: &T) -> ValueFacts {
    let table = &target.cache().table;
    let mut facts = ValueFacts {
        table: Rc::clone(table),
        known: Vec::with_capacity(2 * dag.value_count()),
        is_over_budget: false,
    };
    let mut back_edges = Vec::new();
    for value in dag.values() {
        let node = dag.node(value);
        let known = match dag.kind(node) {
            _ if dag.type_of(value) == ValueType::Chain => FactsId::reserved_value(),
            NodeKind::Phi(_) => {
                let incoming = dag.operands(node).iter().copied();
                back_edges
                    .extend(incoming.clone().filter(|&later| later > value).map(|later| (later, value)));
                let known = incoming.filter(|&earlier| earlier < value).map(|earlier| facts.known(earlier));
                known.reduce(|a, b| table.join(a, b)).expect("a block comes after one of its predecessors")
            }
            _ => facts.compute(dag, target, value),
        };
        facts.known.push(known);
    }
    if !back_edges.is_empty() {
        Fixpoint::new(dag, target, &mut facts).run(&back_edges);
    }
    facts
}

impl ValueFacts {
    /// # Panics
    /// If the value is a chain.
    #[inline]
    pub fn of(&self, value: Value) -> Facts {
        self.table.get(self.known(value))
    }

    #[inline]
    pub(crate) fn known(&self, value: Value) -> FactsId {
        self.known[value.index()]
    }

    /// Returns whether that is a change.
    fn set(&mut self, value: Value, known: FactsId) -> bool {
        std::mem::replace(&mut self.known[value.index()], known) != known
    }

    /// Covers the nodes that were added since the analysis, none of which is a phi.
    pub fn extend<T: Target>(&mut self, dag: &Dag<T>, target: &T) {
        for value in dag.values().skip(self.known.len()) {
            self.known.push(self.compute(dag, target, value));
        }
    }

    /// Takes better facts for phis, and passes them on to the pure nodes that follow from them.
    pub(super) fn sharpen<T: Target>(&mut self, dag: &Dag<T>, target: &T, phis: &[(Value, FactsId)]) {
        let mut changed = vec![false; dag.value_count()];
        for &(value, known) in phis {
            changed[value.index()] = self.set(value, known);
        }
        for value in dag.values().skip(changed.iter().position(|&it| it).unwrap_or(changed.len())) {
            if dag.as_pure(value).is_some_and(|(_, operands)| operands.iter().any(|it| changed[it.index()]))
                && let Some(better) = self.table.meet(self.known(value), self.compute(dag, target, value))
            {
                changed[value.index()] = self.set(value, better);
            }
        }
    }

    fn compute<T: Target>(&self, dag: &Dag<T>, target: &T, value: Value) -> FactsId {
        let node = dag.node(value);
        let width = dag.width(value);
        self.table.intern(match dag.kind(node) {
            NodeKind::Constant(bits) => Facts::constant(width, *bits),
            NodeKind::Input(input) => target.input_facts(*input, width),
            NodeKind::Unknown => Facts::unknown(width),
            NodeKind::Effect(effect) => {
                let operand = T::follows_operand(effect).then(|| self.of(dag.own_operands(node)[0]));
                target.effect_facts(effect, dag.result_number(value), width, operand)
            }
            NodeKind::Pure(op) => {
                return target.cache().result(
                    *op,
                    width,
                    OperandFacts::of(dag.operands(node), |it| self.known(it)),
                );
            }
            NodeKind::Phi(_) => unreachable!("a phi is the join of its incoming values"),
        })
    }
}

/// A worklist of the changed values, visited in dominator order, so that one round takes every back edge once.
struct Fixpoint<'a, T: Target> {
    dag: &'a Dag<T>,
    target: &'a T,
    facts: &'a mut ValueFacts,
    users: Groups<Value, Value>,
    this_round: BinaryHeap<Reverse<Value>>,
    next_round: Vec<Reverse<Value>>,
    queued: BitVec,
    /// How many rounds have begun.
    trips: u32,
}

impl<'a, T: Target> Fixpoint<'a, T> {
    fn new(dag: &'a Dag<T>, target: &'a T, facts: &'a mut ValueFacts) -> Self {
        let mut edges = Vec::with_capacity(dag.value_count());
        for node in dag.nodes() {
            let followed = match dag.kind(node) {
                NodeKind::Effect(effect) if T::follows_operand(effect) => &dag.own_operands(node)[..1],
                NodeKind::Effect(_) => continue,
                _ => dag.operands(node),
            };
            for user in dag.results(node).filter(|&user| dag.type_of(user) != ValueType::Chain) {
                edges.extend(followed.iter().map(|&operand| (operand, user)));
            }
        }
        let users = Groups::new(dag.value_count(), &edges);
        let queued = BitVec::repeat(false, dag.value_count());
        Self {
            dag,
            target,
            facts,
            users,
            this_round: BinaryHeap::new(),
            next_round: Vec::new(),
            queued,
            trips: 0,
        }
    }

    fn run(mut self, back_edges: &[(Value, Value)]) {
        for &(incoming, phi) in back_edges {
            self.notify(incoming, phi);
        }
        let mut budget = BASE_UPDATES + UPDATES_PER_VALUE * self.dag.value_count();
        while !self.next_round.is_empty() {
            if budget == 0 {
                self.give_up(back_edges);
            }
            self.trips += 1;
            self.this_round.extend(self.next_round.drain(..));
            while let Some(Reverse(value)) = self.this_round.pop() {
                self.queued.set(value.index(), false);
                budget = budget.saturating_sub(1);
                if !self.is_phi(value) {
                    let recomputed = self.facts.compute(self.dag, self.target, value);
                    if !self.facts.set(value, recomputed) {
                        continue;
                    }
                }
                for position in 0..self.users.of(value).len() {
                    self.notify(value, self.users.of(value)[position]);
                }
            }
        }
    }

    /// Nothing that comes round a loop can change a phi after this, so the next round is the last.
    fn give_up(&mut self, back_edges: &[(Value, Value)]) {
        self.facts.is_over_budget = true;
        for &(_, phi) in back_edges {
            let unknown = self.facts.table.intern(Facts::unknown(self.dag.width(phi)));
            self.facts.set(phi, unknown);
            if !self.queued.replace(phi.index(), true) {
                self.next_round.push(Reverse(phi));
            }
        }
    }

    fn notify(&mut self, changed: Value, user: Value) {
        // Joining in the one changed incoming value keeps a block with very many predecessors linear.
        if self.is_phi(user) {
            let table = &self.target.cache().table;
            let known = self.facts.known(user);
            let joined = table.join(known, self.facts.known(changed));
            if joined == known {
                return;
            }
            let is_round_trip = changed > user;
            let kept = is_round_trip.then(|| table.intern(self.widen(table.get(known), table.get(joined))));
            self.facts.set(user, kept.unwrap_or(joined));
        }
        if !self.queued.replace(user.index(), true) {
            // A value that a loop hands from one phi to the next need not wait for a trip each time.
            if user > changed || self.are_phis_of_one_block(changed, user) {
                self.this_round.push(Reverse(user))
            } else {
                self.next_round.push(Reverse(user))
            }
        }
    }

    /// A counter would lose one more bit on each trip. Once it has done so for a while, it loses them all.
    fn widen(&self, old: Facts, new: Facts) -> Facts {
        let known = |facts: Facts| facts.zeros() | facts.ones();
        let lost = known(old) & !known(new);
        if self.trips <= WIDENING_DELAY || lost == 0 {
            return new.bits_only();
        }
        let kept = mask(lost.trailing_zeros());
        Facts::from_masks(new.width(), new.zeros() & kept, new.ones() & kept)
    }

    fn are_phis_of_one_block(&self, a: Value, b: Value) -> bool {
        let [a, b] = [a, b].map(|value| self.dag.kind(self.dag.node(value)));
        matches!((a, b), (NodeKind::Phi(block), NodeKind::Phi(same)) if block == same)
    }

    fn is_phi(&self, value: Value) -> bool {
        matches!(self.dag.kind(self.dag.node(value)), NodeKind::Phi(_))
    }
}
