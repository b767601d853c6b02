//! Bounded equality saturation: finds which values are equal, by applying rules in an e-graph.
//!
//! egg's `Runner` searches the whole graph for every rule in every round, which is far too slow here.
//! Values enter one at a time instead, operands first, and each new node meets only the rules for its own
//! operation. All limits are counts, so the result never depends on the clock.

mod apply;
mod egraph;
mod equalities;
mod local;

use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::apply::{Adder, Bindings, LocalFacts};
pub use self::egraph::{Class, ENode};
use self::egraph::{EGraph, KnownBits, Term, add_constant, set_facts, summary};
use self::equalities::Local;
pub use self::equalities::{Cause, Equalities};
use crate::cache::FactsId;
use crate::op::MAX_OPERANDS;
use crate::rules::{Rule, WIDTHS};
use crate::{Analysis, Dag, Def, NodeKind, Op, RuleSet, Ssa, Target, TargetOp, Value, ValueType};
use ptx_opt_cfg::index::filled;

/// How many new nodes the rules are tried on after one node has matched. It keeps the graph's size
/// proportional to the function's.
const FOLLOW_UPS: usize = 32;

/// How often the rules return to nodes whose operands have become better known.
const MAX_ROUNDS: usize = 4;

/// How often, on average, a node's facts may be worked out again.
const FUEL_PER_VALUE: usize = 16;

/// Two values were found equal although their facts rule that out, so a rule or a fact is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contradiction;

/// Reasons for a change that are not rules.
pub mod reasons {
    /// Every bit of its result is known.
    pub const CONSTANT: &str = "constant";
    /// Which of its operands is the greater is known, though their ranges overlap.
    pub const KNOWN_ORDER: &str = "known-order";
    /// It is the same sum as an earlier value, or differs from one by a constant.
    pub const SAME_SUM: &str = "same-sum";
    /// It divides a sum whose terms are multiples of the divisor, or together below it.
    pub const SPLIT_INDEX: &str = "split-index";
}

/// Two values that an analysis has found equal wherever they are computed.
pub struct Equivalence {
    pub value: Value,
    pub equal: Value,
    pub reason: &'static str,
}

/// Builds the e-graph of a function, seeded with what is known, and applies the rules.
pub fn rewrite<T: Target>(
    ssa: &Ssa<T>,
    target: &T,
    Analysis { facts, flow_facts, .. }: &Analysis,
    equivalences: &[Equivalence],
    rules: &'static RuleSet<T::Op>,
) -> Result<Equalities<T::Op>, Contradiction> {
    let dag = &ssa.dag;
    let count = dag.value_count();
    let egraph = EGraph::new(KnownBits::new(Rc::clone(target.cache()), count, FUEL_PER_VALUE * count));
    let mut rewriter = Rewriter {
        rules,
        egraph,
        ids: filled(count),
        causes: FxHashMap::default(),
        locals: FxHashMap::default(),
    };

    let is_involved = involved_values(ssa, equivalences);
    let mut phis = Vec::new();
    let mut left_out = Vec::with_capacity(count);
    for value in dag.values().filter(|&value| dag.type_of(value) != ValueType::Chain) {
        let known = facts.known(value);
        // A load whose result is assumed, for one, joins the class of that constant.
        let is_found_constant =
            || dag.as_constant(value).is_none() && target.cache().table.is_constant(known);
        if !is_involved[value.index()] && !is_found_constant() {
            left_out.push((value, known));
            continue;
        }
        rewriter.add(dag, value, known);
        if matches!(dag.kind(dag.node(value)), NodeKind::Phi(_)) {
            phis.push(value);
        }
    }
    for &Equivalence { value, equal, reason } in equivalences {
        let root = if equal > value { dag.as_pure(equal).map(|(op, _)| op) } else { None };
        rewriter.merge(rewriter.id_of(value), Cause::plain(reason, root, rewriter.id_of(equal)));
    }
    rewriter.rebuild_if_needed();
    for _ in 0..MAX_ROUNDS {
        for &phi in &phis {
            rewriter.refine(phi, dag.operands(dag.node(phi)));
        }
        rewriter.rebuild_if_needed();
        let stale = std::mem::take(&mut rewriter.egraph.analysis.stale);
        if stale.is_empty() {
            break;
        }
        for (node, class) in stale {
            rewriter.visit(node, class);
        }
        rewriter.rebuild_if_needed();
    }
    rewriter.rewrite_locally(ssa, flow_facts);
    rewriter.rebuild_if_needed();
    if rewriter.egraph.analysis.contradicted {
        Err(Contradiction)
    } else {
        Ok(Equalities::new(rewriter, left_out))
    }
}

/// Whether each value is part of an expression that a register holds, or could come to equal one. Most floats are
/// not, nor is the sum in an address such as `[base+4]`.
fn involved_values<T: Target>(ssa: &Ssa<T>, equivalences: &[Equivalence]) -> Vec<bool> {
    let dag = &ssa.dag;
    let mut is_involved = vec![false; dag.value_count()];
    for def in ssa.defs() {
        let value = ssa.def(def).value;
        match dag.kind(dag.node(value)) {
            NodeKind::Effect(_) | NodeKind::Unknown | NodeKind::Input(_) => {}
            NodeKind::Constant(_) | NodeKind::Pure(_) => is_involved[value.index()] = true,
            NodeKind::Phi(_) => {
                is_involved[value.index()] = true;
                dag.operands(dag.node(value))
                    .iter()
                    .for_each(|incoming| is_involved[incoming.index()] = true);
            }
        }
    }
    equivalences.iter().flat_map(|it| [it.value, it.equal]).for_each(|it| is_involved[it.index()] = true);
    for value in (0..dag.value_count()).rev().map(Value::new) {
        if let (true, Some((_, operands))) = (is_involved[value.index()], dag.as_pure(value)) {
            operands.iter().for_each(|operand| is_involved[operand.index()] = true);
        }
    }
    is_involved
}

struct Rewriter<O: TargetOp> {
    rules: &'static RuleSet<O>,
    egraph: EGraph<O>,
    ids: SecondaryMap<Value, Option<Class>>,
    causes: FxHashMap<Class, SmallVec<[Cause<O>; 1]>>,
    locals: FxHashMap<Def, Vec<Local<O>>>,
}

impl<O: TargetOp> Rewriter<O> {
    fn id_of(&self, value: Value) -> Class {
        self.ids[value].expect("the value is in the e-graph")
    }

    fn class_of(&self, value: Value) -> Class {
        self.egraph.find(self.id_of(value))
    }

    fn add<T: Target<Op = O>>(&mut self, dag: &Dag<T>, value: Value, known: FactsId) {
        let node = dag.node(value);
        let next_id = self.egraph.nodes().len();
        let is_constant = self.egraph.analysis.cache.table.is_constant(known);
        let id = match dag.kind(node) {
            _ if is_constant => add_constant(&mut self.egraph, known),
            NodeKind::Pure(op) => {
                let operands = dag.operands(node);
                let mut classes = [Class::default(); MAX_OPERANDS];
                classes
                    .iter_mut()
                    .zip(operands)
                    .for_each(|(class, &operand)| *class = self.class_of(operand));
                let node = ENode::new(Term::Op(*op), dag.width(value), &classes[..operands.len()]);
                let id = self.egraph.add_uncanonical(node);
                if usize::from(id) == next_id {
                    self.visit(node, id);
                }
                id
            }
            _ => {
                self.egraph.analysis.seed = Some(known);
                self.egraph.add(ENode::new(Term::Leaf(value), dag.width(value), &[]))
            }
        };
        self.ids[value] = Some(id);
    }

    /// Tries the rules on a node, then on the nodes that they add.
    fn visit(&mut self, node: ENode<O>, id: Class) {
        let first_new = self.egraph.nodes().len();
        self.try_rules(node, id);
        self.follow_up(first_new);
    }

    fn follow_up(&mut self, first_new: usize) {
        for new in first_new..first_new + FOLLOW_UPS {
            let Some(&node) = self.egraph.nodes().get(new) else { break };
            self.try_rules(node, new.into());
        }
    }

    fn try_rules(&mut self, node: ENode<O>, id: Class) {
        let Term::Op(op) = node.term else { return };
        if merge_with_constant(&mut self.egraph, id) || !WIDTHS.contains(&node.width()) {
            return;
        }
        let mut next = 0;
        while let Some((rule, bindings)) =
            self.next_match(&LocalFacts::default(), (op, &node), id, &mut next, |rule| !rule.is_refinement)
        {
            let mut adder = Adder { egraph: &mut self.egraph, local: &LocalFacts::default(), bindings };
            let replacement = rule.replacement.build(&mut adder, node.width());
            self.merge(id, Cause::of(rule, bindings, replacement));
            let egraph = &mut self.egraph;
            // A node that equals one of its own operands, or a constant, cannot be improved on.
            let class = egraph.find(id);
            if merge_with_constant(egraph, class) || node.operands().iter().any(|&c| egraph.find(c) == class)
            {
                return;
            }
        }
    }

    /// The first rule from position `next` on that is wanted, and matches a node with this id. `next` moves past it.
    fn next_match(
        &self,
        local: &LocalFacts,
        (op, node): (Op<O>, &ENode<O>),
        id: Class,
        next: &mut u32,
        is_wanted: impl Fn(&Rule<O>) -> bool,
    ) -> Option<(&'static Rule<O>, Bindings)> {
        let rules = self.rules.rooted_at(op);
        let class = self.egraph.find(id);
        let promising = apply::screen(&self.egraph, local, rules, node, class);
        while let rest @ 1.. = promising.unbounded_shr(*next) {
            *next += rest.trailing_zeros() + 1;
            let rule = rules.get(*next - 1);
            if is_wanted(rule)
                && let Some(bindings) = apply::find_match(&self.egraph, local, rule, node, class)
            {
                return Some((rule, bindings));
            }
        }
        None
    }

    fn merge(&mut self, id: Class, cause: Cause<O>) {
        if self.egraph.union(cause.equal, id) {
            self.causes.entry(id).or_default().push(cause);
        }
    }

    /// Passes on to a phi what the rules have learnt about its incoming values.
    fn refine(&mut self, phi: Value, incoming: &[Value]) {
        let class = self.class_of(phi);
        let table = &self.egraph.analysis.cache.table;
        let incoming = || incoming.iter().map(|&it| self.class_of(it)).filter(|&other| other != class);
        let Some(first) = incoming().next() else { return };
        let known = |class| summary(&self.egraph, class).known;
        // A phi's facts may come from the conditions of its edges, so it is merged only if they add nothing.
        if incoming().all(|other| other == first)
            && table.meet(known(class), known(first)) == Some(known(first))
        {
            self.egraph.union(first, class);
            return;
        }
        match table.meet(known(class), incoming().map(known).fold(known(first), |a, b| table.join(a, b))) {
            Some(better) if better != known(class) => {
                set_facts(&mut self.egraph, class, better);
                merge_with_constant(&mut self.egraph, class);
            }
            // With no value left, the block is never reached.
            _ => {}
        }
    }

    fn rebuild_if_needed(&mut self) {
        if self.egraph.analysis.is_dirty {
            // `egg` times each rebuild for its log, and its clock takes milliseconds to calibrate.
            quanta::with_clock(&quanta::Clock::mock().0, || self.egraph.rebuild());
            self.egraph.analysis.is_dirty = false;
        }
    }
}

/// Returns whether the class is a constant.
fn merge_with_constant<O: TargetOp>(egraph: &mut EGraph<O>, class: Class) -> bool {
    let summary = summary(egraph, class);
    if summary.is_constant() {
        let constant = add_constant(egraph, summary.known);
        if constant != egraph.find(class) {
            egraph.union(constant, class);
        }
    }
    summary.is_constant()
}
