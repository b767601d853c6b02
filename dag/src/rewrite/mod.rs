//! Finds which values are equal, by applying rules in an e-graph.
//!
//! egg's `Runner` searches the whole graph for every rule in every round, which is far too slow here.
//! Values enter one at a time instead, operands first, and each new node meets only the rules for its own
//! operation. All limits are counts, so the result never depends on the clock.

mod apply;
mod egraph;

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::egraph::{Class, ENode, Term};
use self::egraph::{EGraph, KnownBits, add_constant, definitions};
use crate::op::MAX_OPERANDS;
use crate::rules::WIDTHS;
use crate::{Dag, NodeKind, Op, RuleSet, Target, TargetOp, Type, Value, ValueFacts};

/// How many new nodes the rules are tried on after one node has matched. It keeps the graph's size
/// proportional to the function's.
const FOLLOW_UPS: usize = 32;

/// How often the rules return to nodes whose operands have become better known.
const MAX_ROUNDS: usize = 4;

/// Two values were found equal although their facts rule that out, so a rule or a fact is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contradiction;

/// The outcome of rewriting: a class for every value.
pub struct Equalities<'r, O: TargetOp> {
    egraph: EGraph<O>,
    /// The id that each value's own node got, before any merge.
    ids: SecondaryMap<Value, Option<Class>>,
    first_rules: FxHashMap<Class, &'r str>,
}

impl<'r, O: TargetOp> Equalities<'r, O> {
    pub fn class_of(&self, value: Value) -> Class {
        self.egraph.find(self.id_of(value))
    }

    pub fn facts(&self, class: Class) -> Facts {
        self.egraph[class].data
    }

    /// Operations that compute the class from other classes.
    pub fn definitions(&self, class: Class) -> impl Iterator<Item = (Op<O>, &ENode<O>)> {
        definitions(&self.egraph, class)
    }

    /// The first rule that matched the value's own node.
    pub fn first_rule(&self, value: Value) -> Option<&'r str> {
        self.first_rules.get(&self.id_of(value)).copied()
    }

    /// Whether the rules found another way to compute the class, or one of its operands.
    pub(crate) fn has_choice(&self, class: Class) -> bool {
        let has_several = |&class: &Class| self.definitions(class).nth(1).is_some();
        self.egraph[class].len() > 1 || self.egraph[class].nodes[0].operands().iter().any(has_several)
    }

    /// A bound on the classes' indices.
    pub(crate) fn id_count(&self) -> usize {
        self.egraph.nodes().len()
    }

    fn id_of(&self, value: Value) -> Class {
        self.ids[value].expect("the value is not a chain")
    }
}

/// Builds the e-graph of a DAG, seeded with `facts`, and applies the rules.
pub fn rewrite<'r, T: Target>(
    dag: &Dag<T>,
    facts: &ValueFacts,
    rules: &'r RuleSet<T::Op>,
) -> Result<Equalities<'r, T::Op>, Contradiction> {
    let egraph = EGraph::new(KnownBits { seed: None, stale: Vec::new(), contradicted: false });
    let found = Equalities {
        egraph,
        ids: SecondaryMap::with_capacity(dag.value_count()),
        first_rules: FxHashMap::default(),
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
    if rewriter.found.egraph.analysis.contradicted { Err(Contradiction) } else { Ok(rewriter.found) }
}

struct Rewriter<'r, O: TargetOp> {
    rules: &'r RuleSet<O>,
    found: Equalities<'r, O>,
}

impl<O: TargetOp> Rewriter<'_, O> {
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
        for new in first_new..first_new + FOLLOW_UPS {
            let Some(&node) = self.found.egraph.nodes().get(new) else { break };
            self.try_rules(node, new.into());
        }
    }

    fn try_rules(&mut self, node: ENode<O>, id: Class) {
        let Term::Op(op) = node.term else { return };
        let egraph = &mut self.found.egraph;
        if merge_with_constant(egraph, id) || !WIDTHS.contains(&node.width()) {
            return;
        }
        for rule in self.rules.rooted_at(op) {
            let Some(bindings) = apply::find_match(egraph, rule, &node, egraph.find(id)) else {
                continue;
            };
            let replacement = rule.replacement.build(&mut apply::Adder { egraph, bindings }, node.width());
            if egraph.union(replacement, id) {
                self.found.first_rules.entry(id).or_insert(&rule.name);
            }
            // A node that equals one of its own operands, or a constant, cannot be improved on.
            let class = egraph.find(id);
            if merge_with_constant(egraph, class) || node.operands().iter().any(|&c| egraph.find(c) == class)
            {
                return;
            }
        }
    }

    /// Passes on to a block parameter what the rules have learnt about its arguments.
    fn refine(&mut self, parameter: Value, arguments: &[Value]) {
        let found = &mut self.found;
        let class = found.class_of(parameter);
        let incoming =
            || arguments.iter().map(|&argument| found.class_of(argument)).filter(|&other| other != class);
        let Some(first) = incoming().next() else { return };
        if incoming().all(|other| other == first) {
            found.egraph.union(first, class);
            return;
        }
        let known = found.facts(class);
        match known.meet(incoming().map(|other| found.facts(other)).fold(found.facts(first), Facts::join)) {
            Some(better) if better == known => {}
            Some(better) => {
                found.egraph.set_analysis_data(class, better);
                found.egraph.clean = false;
                merge_with_constant(&mut found.egraph, class);
            }
            None => found.egraph.analysis.contradicted = true,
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
