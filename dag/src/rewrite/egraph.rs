//! The e-graph's language of e-nodes, and known bits as its e-class analysis.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use egg::{Analysis, DidMerge, Language};
use ptx_opt_known_bits::Facts;

use crate::cache::{FactsId, OperandFacts};
use crate::op::MAX_OPERANDS;
use crate::rules::kinds;
use crate::{FactCache, Op, TargetOp, Value};

/// A set of expressions that have the same value wherever they are computed.
pub type Class = egg::Id;

pub(super) type EGraph<O> = egg::EGraph<ENode<O>, KnownBits<O>>;

/// How many of a class's nodes are looked at. A long chain of redundant instructions falls into one
/// class, and looking at all of it for each link would be quadratic.
const NODES_PER_CLASS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Term<O> {
    /// The facts of a constant say all about it.
    Constant(FactsId),
    /// A DAG value that is not a pure function of others.
    Leaf(Value),
    Op(Op<O>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ENode<O> {
    pub(super) term: Term<O>,
    width: u8,
    arity: u8,
    operands: [Class; MAX_OPERANDS],
}

impl<O: TargetOp> ENode<O> {
    pub(super) fn new(term: Term<O>, width: u32, operands: &[Class]) -> Self {
        let mut padded = std::array::from_fn(|position| operands.get(position).copied().unwrap_or_default());
        if matches!(term, Term::Op(op) if op.is_commutative()) && padded[0] > padded[1] {
            padded.swap(0, 1);
        }
        Self { term, width: width as u8, arity: operands.len() as u8, operands: padded }
    }

    pub fn width(&self) -> u32 {
        self.width.into()
    }

    pub fn operands(&self) -> &[Class] {
        &self.operands[..self.arity.into()]
    }
}

/// Faster than the derived one, which takes a step for each operand.
impl<O: Hash> Hash for ENode<O> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [a, b, c, d] = self.operands.map(|operand| usize::from(operand) as u64);
        self.term.hash(state);
        state.write_u64(a << 32 ^ b ^ u64::from(self.width) << 56);
        state.write_u64(c << 32 ^ d);
    }
}

impl<O: TargetOp> Language for ENode<O> {
    // egg indexes classes by this for its own pattern search, which is not used.
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Self) -> bool {
        (self.term, self.width) == (other.term, other.width)
    }

    fn children(&self) -> &[Class] {
        self.operands()
    }

    fn children_mut(&mut self) -> &mut [Class] {
        &mut self.operands[..self.arity.into()]
    }
}

/// A class's data.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    /// What is true of its value everywhere.
    pub known: FactsId,
    pub kinds: u64,
    /// If not, its only node is the one that has its id.
    is_merged: bool,
}

pub(super) struct KnownBits<O> {
    pub cache: Rc<FactCache<O>>,
    /// A copy of each class's data by its id, since `egg` finds a class by hashing.
    summaries: Vec<Summary>,
    /// Whether the last change was a merge or better facts, rather than a new class.
    is_copy_outdated: bool,
    /// Whether anything but new classes awaits a rebuild.
    pub is_dirty: bool,
    /// The facts of the leaf that is about to be added.
    pub seed: Option<FactsId>,
    /// Nodes whose operands have become better known since rules were tried on them.
    pub stale: Vec<(ENode<O>, Class)>,
    /// Set when two classes that share no value were merged, which only a wrong rule or fact can cause.
    pub contradicted: bool,
    /// How many more times better facts are passed on to users. Ranges in a cycle of classes could shrink by
    /// one each time.
    pub fuel: usize,
}

impl<O: TargetOp> KnownBits<O> {
    pub fn new(cache: Rc<FactCache<O>>, classes: usize, fuel: usize) -> Self {
        let summaries = Vec::with_capacity(classes);
        let stale = Vec::new();
        Self {
            cache,
            summaries,
            is_copy_outdated: false,
            is_dirty: false,
            seed: None,
            stale,
            contradicted: false,
            fuel,
        }
    }

    fn summary(&self, known: FactsId, kinds: u64) -> Summary {
        let constant = if self.cache.table.is_constant(known) { kinds::CONSTANT } else { 0 };
        Summary { known, kinds: kinds | constant | kinds::ANY, is_merged: false }
    }
}

impl<O: TargetOp> Analysis<ENode<O>> for KnownBits<O> {
    type Data = Summary;

    fn make(egraph: &mut EGraph<O>, node: &ENode<O>, _: Class) -> Summary {
        let (known, kinds) = match node.term {
            Term::Constant(known) => (known, 0),
            Term::Leaf(_) => (egraph.analysis.seed.take().expect("a leaf comes with its facts"), 0),
            Term::Op(op) => (op_facts(egraph, op, node.width(), node.operands()), kinds::of(op)),
        };
        let summary = egraph.analysis.summary(known, kinds);
        egraph.analysis.summaries.push(summary);
        egraph.analysis.is_copy_outdated = false;
        summary
    }

    fn remake(egraph: &mut EGraph<O>, node: &ENode<O>, class: Class) -> Summary {
        let (Term::Op(op), Some(fuel)) = (node.term, egraph.analysis.fuel.checked_sub(1)) else {
            return summary(egraph, class);
        };
        egraph.analysis.fuel = fuel;
        egraph.analysis.stale.push((*node, class));
        egraph.analysis.summary(op_facts(egraph, op, node.width(), node.operands()), 0)
    }

    fn merge(&mut self, into: &mut Summary, from: Summary) -> DidMerge {
        let both = self.cache.table.meet(into.known, from.known);
        self.contradicted |= both.is_none();
        let known = both.unwrap_or(into.known);
        let changes = DidMerge(into.known != known, both.is_some() && from.known != known);
        *into = Summary { is_merged: true, ..self.summary(known, into.kinds | from.kinds) };
        self.is_copy_outdated = true;
        changes
    }

    fn modify(egraph: &mut EGraph<O>, class: Class) {
        if egraph.analysis.is_copy_outdated {
            egraph.analysis.summaries[usize::from(class)] = egraph[class].data;
            egraph.analysis.is_dirty = true;
        }
    }
}

#[inline]
pub(super) fn summary<O: TargetOp>(egraph: &EGraph<O>, class: Class) -> Summary {
    egraph.analysis.summaries[usize::from(egraph.find(class))]
}

#[inline]
pub(super) fn facts<O: TargetOp>(egraph: &EGraph<O>, class: Class) -> Facts {
    egraph.analysis.cache.table.get(summary(egraph, class).known)
}

impl Summary {
    pub fn is_constant(self) -> bool {
        self.kinds & kinds::CONSTANT != 0
    }
}

pub(super) fn set_facts<O: TargetOp>(egraph: &mut EGraph<O>, class: Class, known: FactsId) {
    let old = summary(egraph, class);
    egraph.analysis.is_copy_outdated = true;
    egraph.set_analysis_data(class, Summary { is_merged: true, ..egraph.analysis.summary(known, old.kinds) });
}

pub(super) fn op_facts<O: TargetOp>(
    egraph: &EGraph<O>,
    op: Op<O>,
    width: u32,
    operands: &[Class],
) -> FactsId {
    egraph.analysis.cache.result(op, width, OperandFacts::of(operands, |class| summary(egraph, class).known))
}

pub(super) fn add_constant<O: TargetOp>(egraph: &mut EGraph<O>, known: FactsId) -> Class {
    egraph.add(ENode::new(Term::Constant(known), egraph.analysis.cache.table.get(known).width(), &[]))
}

#[inline]
pub(super) fn nodes<O: TargetOp>(egraph: &EGraph<O>, class: Class) -> &[ENode<O>] {
    match summary(egraph, class).is_merged {
        true => &egraph[class].nodes,
        false => std::slice::from_ref(&egraph.nodes()[usize::from(class)]),
    }
}

/// The operations that compute a class from other classes. A constant needs none.
#[inline]
pub(super) fn enodes<O: TargetOp>(
    egraph: &EGraph<O>,
    class: Class,
) -> impl Iterator<Item = (Op<O>, &ENode<O>)> {
    let class = egraph.find(class);
    let count = if summary(egraph, class).is_constant() { 0 } else { NODES_PER_CLASS };
    nodes(egraph, class).iter().take(count).filter_map(move |node| match node.term {
        Term::Op(op) if node.all(|operand| egraph.find(operand) != class) => Some((op, node)),
        _ => None,
    })
}
