//! Finds which values are equal, by applying rules in an e-graph.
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
pub(crate) use self::egraph::{kind_of, kinds};
use self::equalities::Local;
pub use self::equalities::{Cause, Equalities};
use crate::memo::Known;
use crate::op::MAX_OPERANDS;
use crate::rules::{Rule, WIDTHS};
use crate::{Analysis, Dag, Def, Function, NodeKind, Op, RuleSet, Target, TargetOp, Type, Value};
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
}

/// Two values that an analysis has found equal wherever they are computed.
pub struct Finding {
    pub value: Value,
    pub equal: Value,
    pub reason: &'static str,
}

/// Builds the e-graph of a function, seeded with what is known, and applies the rules.
pub fn rewrite<T: Target>(
    function: &Function<T>,
    target: &T,
    Analysis { facts, places, .. }: &Analysis,
    findings: &[Finding],
    rules: &'static RuleSet<T::Op>,
) -> Result<Equalities<T::Op>, Contradiction> {
    let (dag, count) = (&function.dag, function.dag.value_count());
    let egraph = EGraph::new(KnownBits::new(Rc::clone(target.memo()), count, FUEL_PER_VALUE * count));
    let (causes, locals) = Default::default();
    let mut rewriter = Rewriter { rules, egraph, ids: filled(count), causes, locals };

    let (is_involved, mut parameters, mut loners) = (involved_values(dag, findings), Vec::new(), Vec::new());
    for value in dag.values().filter(|&value| dag.type_of(value) != Type::Chain) {
        if !is_involved[value.index()] && facts.of(value).as_constant().is_none() {
            loners.push((value, facts.known(value)));
            continue;
        }
        rewriter.add(dag, value, facts.known(value));
        if matches!(dag.kind(dag.node(value)), NodeKind::Parameter(_)) {
            parameters.push(value);
        }
    }
    for &Finding { value, equal, reason } in findings {
        let root = dag.as_pure(equal).filter(|_| equal > value).map(|(op, _)| op);
        rewriter.merge(rewriter.id_of(value), Cause::plain(reason, root, rewriter.id_of(equal)));
    }
    rewriter.rebuild_if_needed();
    for _ in 0..MAX_ROUNDS {
        for &parameter in &parameters {
            rewriter.refine(parameter, dag.operands(dag.node(parameter)));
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
    rewriter.rewrite_locally(function, places);
    rewriter.rebuild_if_needed();
    if rewriter.egraph.analysis.contradicted {
        Err(Contradiction)
    } else {
        Ok(Equalities::new(rewriter, loners))
    }
}

/// Whether each value could come to equal another, or be in an expression that does. Most floats cannot.
fn involved_values<T: Target>(dag: &Dag<T>, findings: &[Finding]) -> Vec<bool> {
    let mut is_involved = vec![false; dag.value_count()];
    for node in
        dag.nodes().filter(|&node| matches!(dag.kind(node), NodeKind::Pure(_) | NodeKind::Parameter(_)))
    {
        dag.results(node)
            .chain(dag.operands(node).iter().copied())
            .for_each(|it| is_involved[it.index()] = true);
    }
    findings.iter().flat_map(|it| [it.value, it.equal]).for_each(|it| is_involved[it.index()] = true);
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

    fn add<T: Target<Op = O>>(&mut self, dag: &Dag<T>, value: Value, known: Known) {
        let (node, next_id) = (dag.node(value), self.egraph.nodes().len());
        let is_constant = self.egraph.analysis.memo.table.is_constant(known);
        let id = match dag.kind(node) {
            _ if is_constant => add_constant(&mut self.egraph, known),
            NodeKind::Pure(op) => {
                let (operands, mut classes) = (dag.operands(node), [Class::default(); MAX_OPERANDS]);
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
        let (rules, class) = (self.rules.rooted_at(op), self.egraph.find(id));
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

    /// Passes on to a block parameter what the rules have learnt about its arguments.
    fn refine(&mut self, parameter: Value, arguments: &[Value]) {
        let (class, table) = (self.class_of(parameter), &self.egraph.analysis.memo.table);
        let incoming = || arguments.iter().map(|&it| self.class_of(it)).filter(|&other| other != class);
        let Some(first) = incoming().next() else { return };
        let known = |class| summary(&self.egraph, class).known;
        // What the ways in say about the argument does not hold for it elsewhere.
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
