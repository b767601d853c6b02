//! Finds which values are equal, by applying rules in an e-graph.
//!
//! egg's `Runner` searches the whole graph for every rule in every round, which is far too slow here.
//! Values enter one at a time instead, operands first, and each new node meets only the rules for its own
//! operation. All limits are counts, so the result never depends on the clock.

mod apply;
mod egraph;
mod equalities;
mod local;

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::apply::{Adder, LocalFacts};
pub use self::egraph::{Class, ENode, Term};
use self::egraph::{EGraph, KnownBits, add_constant};
pub use self::equalities::{Cause, Equalities};
use crate::op::MAX_OPERANDS;
use crate::rules::WIDTHS;
use crate::{Analysis, Dag, Function, NodeKind, RuleSet, Target, TargetOp, Type, Value};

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
    Analysis { facts, places }: &Analysis,
    findings: &[Finding],
    rules: &'static RuleSet<T::Op>,
) -> Result<Equalities<T::Op>, Contradiction> {
    let dag = &function.dag;
    let fuel = FUEL_PER_VALUE * dag.value_count();
    let found = Equalities {
        egraph: EGraph::new(KnownBits { seed: None, stale: Vec::new(), contradicted: false, fuel }),
        ids: SecondaryMap::with_capacity(dag.value_count()),
        causes: FxHashMap::default(),
        locals: FxHashMap::default(),
    };
    let mut rewriter = Rewriter { rules, found };

    let mut parameters = Vec::new();
    for node in dag.nodes() {
        for value in dag.results(node).filter(|&value| dag.type_of(value) != Type::Chain) {
            rewriter.add(dag, value, facts[value]);
            if matches!(dag.kind(node), NodeKind::Parameter(_)) {
                parameters.push(value);
            }
        }
    }
    for &Finding { value, equal, reason } in findings {
        let root = dag.as_pure(equal).filter(|_| equal > value).map(|(op, _)| op);
        rewriter.merge(rewriter.found.id_of(value), Cause::plain(reason, root, rewriter.found.id_of(equal)));
    }
    rewriter.found.egraph.rebuild();
    for _ in 0..MAX_ROUNDS {
        for &parameter in &parameters {
            rewriter.refine(parameter, dag.operands(dag.node(parameter)));
        }
        rewriter.rebuild_if_needed();
        let stale = std::mem::take(&mut rewriter.found.egraph.analysis.stale);
        if stale.is_empty() {
            break;
        }
        for (node, class) in stale {
            rewriter.visit(node, class);
        }
        rewriter.rebuild_if_needed();
    }
    rewriter.rewrite_locally(function, places);
    rewriter.found.egraph.rebuild();
    if rewriter.found.egraph.analysis.contradicted { Err(Contradiction) } else { Ok(rewriter.found) }
}

struct Rewriter<O: TargetOp> {
    rules: &'static RuleSet<O>,
    found: Equalities<O>,
}

impl<O: TargetOp> Rewriter<O> {
    fn add<T: Target<Op = O>>(&mut self, dag: &Dag<T>, value: Value, facts: Facts) {
        let (node, next_id) = (dag.node(value), self.found.id_count());
        let id = match dag.kind(node) {
            _ if facts.as_constant().is_some() => add_constant(&mut self.found.egraph, facts),
            NodeKind::Pure(op) => {
                let operands: SmallVec<[Class; MAX_OPERANDS]> =
                    dag.operands(node).iter().map(|&operand| self.found.class_of(operand)).collect();
                let node = ENode::new(Term::Op(*op), facts.width(), &operands);
                let id = self.found.egraph.add_uncanonical(node);
                if usize::from(id) == next_id {
                    self.visit(node, id);
                }
                id
            }
            _ => {
                self.found.egraph.analysis.seed = Some(facts);
                self.found.egraph.add(ENode::new(Term::Leaf(value), facts.width(), &[]))
            }
        };
        self.found.ids[value] = Some(id);
    }

    /// Tries the rules on a node, then on the nodes that they add.
    fn visit(&mut self, node: ENode<O>, id: Class) {
        let first_new = self.found.id_count();
        self.try_rules(node, id);
        self.follow_up(first_new);
    }

    fn follow_up(&mut self, first_new: usize) {
        for new in first_new..first_new + FOLLOW_UPS {
            let Some(&node) = self.found.egraph.nodes().get(new) else { break };
            self.try_rules(node, new.into());
        }
    }

    fn try_rules(&mut self, node: ENode<O>, id: Class) {
        let Term::Op(op) = node.term else { return };
        if merge_with_constant(&mut self.found.egraph, id) || !WIDTHS.contains(&node.width()) {
            return;
        }
        let local = &LocalFacts::default();
        for rule in self.rules.rooted_at(op).filter(|rule| !rule.is_refinement) {
            let egraph = &mut self.found.egraph;
            let Some(bindings) = apply::find_match(egraph, local, rule, &node, egraph.find(id)) else {
                continue;
            };
            let replacement = rule.replacement.build(&mut Adder { egraph, local, bindings }, node.width());
            self.merge(id, Cause::of(rule, bindings, replacement));
            let egraph = &mut self.found.egraph;
            // A node that equals one of its own operands, or a constant, cannot be improved on.
            let class = egraph.find(id);
            if merge_with_constant(egraph, class) || node.operands().iter().any(|&c| egraph.find(c) == class)
            {
                return;
            }
        }
    }

    fn merge(&mut self, id: Class, cause: Cause<O>) {
        if self.found.egraph.union(cause.equal, id) {
            self.found.causes.entry(id).or_default().push(cause);
        }
    }

    /// Passes on to a block parameter what the rules have learnt about its arguments.
    fn refine(&mut self, parameter: Value, arguments: &[Value]) {
        let found = &mut self.found;
        let class = found.class_of(parameter);
        let incoming =
            || arguments.iter().map(|&argument| found.class_of(argument)).filter(|&other| other != class);
        let Some(first) = incoming().next() else { return };
        let known = found.facts(class);
        // What the ways in say about the argument does not hold for it elsewhere.
        if incoming().all(|other| other == first)
            && known.meet(found.facts(first)) == Some(found.facts(first))
        {
            found.egraph.union(first, class);
            return;
        }
        match known.meet(incoming().map(|other| found.facts(other)).fold(found.facts(first), Facts::join)) {
            Some(better) if better != known => {
                found.egraph.set_analysis_data(class, better);
                found.egraph.clean = false;
                merge_with_constant(&mut found.egraph, class);
            }
            // With no value left, the block is never reached.
            _ => {}
        }
    }

    fn rebuild_if_needed(&mut self) {
        if !self.found.egraph.clean {
            self.found.egraph.rebuild();
        }
    }
}

/// Returns whether the class is a constant.
fn merge_with_constant<O: TargetOp>(egraph: &mut EGraph<O>, class: Class) -> bool {
    let facts = egraph[class].data;
    let is_constant = facts.as_constant().is_some();
    if is_constant {
        let constant = add_constant(egraph, facts);
        if constant != egraph.find(class) {
            egraph.union(constant, class);
        }
    }
    is_constant
}
