//! Demanded bits: which bits of each value can affect what the function does.
//!
//! It is a backward dataflow analysis of the DAG, like LLVM's `DemandedBits`. A register may be given any other value
//! that agrees with its own in the demanded bits.

use std::collections::BinaryHeap;

use cranelift_entity::EntityRef;
use ptx_opt_known_bits::word::mask;
use ptx_opt_known_bits::{Facts, demanded};
use smallvec::SmallVec;

use super::ValueFacts;
use crate::op::MAX_OPERANDS;
use crate::{Dag, FactMetadata, NodeKind, Op, Ssa, Target, TargetOp, Value, ValueType};

const ALL: u128 = u128::MAX;

/// How often a value's demand may grow from a back edge before all its bits count, so that a loop ends soon.
const MAX_GROWTHS: u8 = 8;

pub struct DemandedBits(Vec<u128>);

impl DemandedBits {
    /// The bits that the instructions need as they stand.
    pub fn new<T: Target>(ssa: &Ssa<T>, facts: &ValueFacts) -> Self {
        Propagation::run(ssa, facts, false)
    }

    /// Enough bits that any value may also be replaced by its [`Self::sufficient_operand`].
    pub fn for_simplification<T: Target>(ssa: &Ssa<T>, facts: &ValueFacts) -> Self {
        Propagation::run(ssa, facts, true)
    }

    pub fn of(&self, value: Value) -> u128 {
        self.0[value.index()]
    }

    /// An earlier value that has all the demanded bits of this one, though it may differ in others. It is LLVM's
    /// `SimplifyMultipleUseDemandedBits`.
    pub fn sufficient_operand<T: Target>(
        &self,
        dag: &Dag<T>,
        facts: &ValueFacts,
        value: Value,
    ) -> Option<Value> {
        let bits = self.of(value);
        let all = mask(dag.width(value));
        if bits == 0 || bits == all {
            return None;
        }
        let (op, operands) = dag.as_pure(value)?;
        // An operation that changes no bit at all is left to the rules, which can say why.
        let suffices = |unchanged: u128| bits & !unchanged == 0 && all & !unchanged != 0;
        if let Some((whole, kept)) = extended_truncation(dag, value) {
            return suffices(mask(kept)).then_some(whole);
        }
        let known = SmallVec::<[Facts; MAX_OPERANDS]>::from_iter(operands.iter().map(|&it| facts.of(it)));
        let mut candidates = operands.iter().copied().enumerate().take(2);
        candidates.find(|&(own, _)| suffices(op.unchanged_bits(own, &known))).map(|(_, operand)| operand)
    }
}

/// For `extend(truncate(x))` that is as wide as `x`: that `x`, and how many of its low bits are kept.
fn extended_truncation<T: Target>(dag: &Dag<T>, value: Value) -> Option<(Value, u32)> {
    let mut narrow = value;
    while let Some((Op::ZExt | Op::SExt, &[inner])) = dag.as_pure(narrow) {
        narrow = inner;
    }
    let (Op::Extract, &[whole, offset]) = dag.as_pure(narrow)? else { return None };
    (dag.as_constant(offset) == Some(0) && dag.width(whole) == dag.width(value))
        .then(|| (whole, dag.width(narrow)))
}

impl<O: TargetOp> Op<O> {
    /// The bits of one operand that the demanded `bits` of the result depend on.
    pub fn demanded_operand_bits(self, bits: u128, own: usize, operands: &[Facts]) -> u128 {
        let width = operands[own].width();
        let constant = |position: usize| operands[position].as_constant();
        let amount = || constant(1).filter(|&amount| amount < width.into()).map(|amount| amount as u32);
        // A constant is needed whole, because it is what hides the other operand's bits.
        let beside_constant = |by: fn(u128, u128) -> u128| match (constant(own), constant(1 - own)) {
            (Some(_), _) => ALL,
            (None, Some(other)) => by(bits, other),
            (None, None) => bits,
        };
        let demanded = match (self, own) {
            _ if bits == 0 => 0,
            (Self::Not | Self::Xor | Self::ZExt, _) | (Self::Select, 1 | 2) | (Self::Concat, 0) => bits,
            (Self::Concat, _) => bits >> operands[0].width(),
            (Self::And, _) => beside_constant(demanded::by_and),
            (Self::Or, _) => beside_constant(demanded::by_or),
            (Self::Add | Self::Sub | Self::Mul | Self::Neg, _) => demanded::by_carries(bits),
            (Self::SExt, _) => demanded::by_sext(bits, width),
            (Self::Extract, 0) => amount().map_or(ALL, |offset| bits << offset),
            (Self::Shl, 0) => amount().map_or(demanded::by_carries(bits), |it| demanded::by_shl(bits, it)),
            (Self::LShr, 0) => amount().map_or(ALL, |it| demanded::by_lshr(bits, it)),
            (Self::AShr, 0) => amount().map_or(ALL, |it| demanded::by_ashr(bits, it, width)),
            (Self::Target(op), _) => op.demanded_operand_bits(bits, own, operands),
            _ => ALL,
        };
        demanded & mask(width)
    }

    /// The bits in which the result is sure to equal one of its first two operands.
    pub fn unchanged_bits(self, own: usize, operands: &[Facts]) -> u128 {
        match (self, own) {
            (Self::And, _) => operands[own].zeros() | operands[1 - own].ones(),
            (Self::Or, _) => operands[own].ones() | operands[1 - own].zeros(),
            (Self::Xor, _) => operands[1 - own].zeros(),
            (Self::Add, _) | (Self::Sub, 0) => mask(operands[1 - own].trailing_zeros()),
            (Self::Target(op), _) => op.unchanged_bits(own, operands),
            _ => 0,
        }
    }
}

struct Propagation<'a, T: Target> {
    dag: &'a Dag<T>,
    facts: &'a ValueFacts,
    is_for_simplification: bool,
    demanded: DemandedBits,
    /// The values from this one on have been visited, so more demand for them means another visit.
    frontier: usize,
    revisits: BinaryHeap<Value>,
    growths: Vec<u8>,
}

impl<'a, T: Target> Propagation<'a, T> {
    fn run(ssa: &'a Ssa<T>, facts: &'a ValueFacts, is_for_simplification: bool) -> DemandedBits {
        let count = ssa.dag.value_count();
        let mut propagation = Self {
            dag: &ssa.dag,
            facts,
            is_for_simplification,
            demanded: DemandedBits(vec![0; count]),
            frontier: count,
            revisits: BinaryHeap::new(),
            growths: vec![0; count],
        };
        propagation.demand_roots(ssa);
        for value in (0..count).rev().map(Value::new) {
            propagation.frontier = value.index();
            propagation.visit(value);
        }
        while let Some(value) = propagation.revisits.pop() {
            propagation.visit(value);
        }
        propagation.demanded
    }

    fn demand_roots(&mut self, ssa: &Ssa<T>) {
        // Even a load whose result is unused can fault.
        for node in self.dag.nodes().filter(|&node| matches!(self.dag.kind(node), NodeKind::Effect(_))) {
            self.dag.operands(node)[1..].iter().for_each(|&operand| self.demand(operand, ALL));
        }
        for &inst in ssa.insts() {
            // Metadata is about whole values, so they must stay what they are.
            let has_metadata = !matches!(ssa.metadata(inst), None | Some(FactMetadata::Aligned { .. }));
            if has_metadata || !ssa.is_replaceable(inst) && ssa.effect(inst).is_none() {
                ssa.used_defs(inst).for_each(|def| self.demand(ssa.def(def).value, ALL));
            }
        }
    }

    fn visit(&mut self, value: Value) {
        let bits = self.demanded.of(value);
        if bits == 0 {
            return;
        }
        let node = self.dag.node(value);
        let operands = self.dag.operands(node);
        match *self.dag.kind(node) {
            NodeKind::Phi(_) => operands.iter().for_each(|&incoming| self.demand(incoming, bits)),
            NodeKind::Pure(op) => {
                let known = SmallVec::<[Facts; MAX_OPERANDS]>::from_iter(
                    operands.iter().map(|&it| self.facts.of(it)),
                );
                for (own, &operand) in operands.iter().enumerate() {
                    self.demand(operand, op.demanded_operand_bits(bits, own, &known));
                }
                if self.is_for_simplification
                    && let Some(operand) = self.demanded.sufficient_operand(self.dag, self.facts, value)
                {
                    self.demand(operand, bits);
                }
            }
            _ => {}
        }
    }

    fn demand(&mut self, value: Value, bits: u128) {
        let ValueType::Bits(width) = self.dag.type_of(value) else { return };
        let demanded = &mut self.demanded.0[value.index()];
        let new_bits = bits & mask(width) & !*demanded;
        *demanded |= new_bits;
        if new_bits != 0 && value.index() >= self.frontier {
            self.growths[value.index()] += 1;
            if self.growths[value.index()] >= MAX_GROWTHS {
                *demanded = mask(width);
            }
            self.revisits.push(value);
        }
    }
}
