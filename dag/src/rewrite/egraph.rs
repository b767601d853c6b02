//! The e-graph's language, and known bits as its analysis.

use egg::{Analysis, DidMerge, Language};
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use crate::op::MAX_OPERANDS;
use crate::{Op, TargetOp, Value};

/// A set of expressions that have the same value wherever they are computed.
pub type Class = egg::Id;

pub(super) type EGraph<O> = egg::EGraph<ENode<O>, KnownBits<O>>;

/// How many of a class's nodes are looked at. A long chain of redundant instructions falls into one
/// class, and looking at all of it for each link would be quadratic.
const NODES_PER_CLASS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term<O> {
    /// Two words, low first: a `u128` would pad every node to its alignment.
    Constant([u64; 2]),
    /// A DAG value that is not a pure function of others.
    Leaf(Value),
    Op(Op<O>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ENode<O> {
    pub term: Term<O>,
    width: u8,
    arity: u8,
    operands: [Class; MAX_OPERANDS],
}

impl<O: TargetOp> ENode<O> {
    pub(super) fn new(term: Term<O>, width: u32, operands: &[Class]) -> Self {
        let mut padded = [Class::from(0); MAX_OPERANDS];
        padded[..operands.len()].copy_from_slice(operands);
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

/// A class's data is what is true of its value everywhere.
pub(super) struct KnownBits<O> {
    /// The facts of the leaf that is about to be added.
    pub seed: Option<Facts>,
    /// Nodes whose operands have become better known since rules were tried on them.
    pub stale: Vec<(ENode<O>, Class)>,
    /// Set when two classes that share no value were merged, which only a wrong rule or fact can cause.
    pub contradicted: bool,
    /// How many more times better facts are passed on to users. Ranges in a cycle of classes could shrink by
    /// one each time.
    pub fuel: usize,
}

impl<O: TargetOp> Analysis<ENode<O>> for KnownBits<O> {
    type Data = Facts;

    fn make(egraph: &mut EGraph<O>, node: &ENode<O>, _: Class) -> Facts {
        match node.term {
            Term::Constant([low, high]) => {
                Facts::constant(node.width(), u128::from(high) << 64 | u128::from(low))
            }
            Term::Leaf(_) => egraph.analysis.seed.take().expect("a leaf comes with its facts"),
            Term::Op(op) => op_facts(egraph, op, node.width(), node.operands()),
        }
    }

    fn remake(egraph: &mut EGraph<O>, node: &ENode<O>, class: Class) -> Facts {
        let Some(fuel) = egraph.analysis.fuel.checked_sub(1) else { return egraph[class].data };
        egraph.analysis.fuel = fuel;
        egraph.analysis.stale.push((*node, class));
        Self::make(egraph, node, class)
    }

    fn merge(&mut self, into: &mut Facts, from: Facts) -> DidMerge {
        let both = into.meet(from);
        self.contradicted |= both.is_none();
        let Some(both) = both else { return DidMerge(false, false) };
        DidMerge(std::mem::replace(into, both) != both, from != both)
    }
}

pub(super) fn op_facts<O: TargetOp>(egraph: &EGraph<O>, op: Op<O>, width: u32, operands: &[Class]) -> Facts {
    let operands: SmallVec<[Facts; MAX_OPERANDS]> =
        operands.iter().map(|&class| egraph[class].data).collect();
    op.facts(width, &operands)
}

pub(super) fn add_constant<O: TargetOp>(egraph: &mut EGraph<O>, facts: Facts) -> Class {
    let bits = facts.ones();
    egraph.add(ENode::new(Term::Constant([bits as u64, (bits >> 64) as u64]), facts.width(), &[]))
}

/// The operations that compute a class from other classes. A constant needs none.
pub(super) fn definitions<O: TargetOp>(
    egraph: &EGraph<O>,
    class: Class,
) -> impl Iterator<Item = (Op<O>, &ENode<O>)> {
    let class = &egraph[class];
    let count = if class.data.as_constant().is_some() { 0 } else { NODES_PER_CLASS };
    class.nodes.iter().take(count).filter_map(move |node| match node.term {
        Term::Op(op) if node.all(|operand| egraph.find(operand) != class.id) => Some((op, node)),
        _ => None,
    })
}
