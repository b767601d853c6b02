//! Estimates how addresses relate to one another, and how they differ between the lanes of a warp.
//!
//! This only decides what to leave alone, so it may see a relation that does not hold. No rewrite rests on it.

use std::hash::BuildHasher;

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_dag::{Dag, NodeKind, Type, Value, ValueFacts};
use ptx_opt_known_bits::word::signed;
use rustc_hash::FxBuildHasher;

use crate::nodes::{Input, NvOp, Nvptx, Op, SpecialRegister};

/// A value as an affine form: a sum of multiples of other values, plus a constant.
#[derive(Clone, Copy, Default)]
pub(super) struct Affine {
    /// Stands for the terms. It is the same sum of the hashes of those values, so equal terms have equal keys.
    pub key: u64,
    pub offset: i64,
    /// Two lanes' values differ by at most this.
    spread: u64,
    /// They differ by a multiple of 2 to this power.
    stride_log2: u32,
}

impl Affine {
    fn constant(offset: i64) -> Self {
        Self { key: 0, offset, spread: 0, stride_log2: u64::BITS }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            key: self.key.wrapping_add(other.key),
            offset: self.offset.wrapping_add(other.offset),
            spread: self.spread.saturating_add(other.spread),
            stride_log2: self.stride_log2.min(other.stride_log2),
        }
    }

    fn times(self, factor: i64) -> Self {
        Self {
            key: self.key.wrapping_mul(factor as u64),
            offset: self.offset.wrapping_mul(factor),
            spread: self.spread.saturating_mul(factor.unsigned_abs()),
            stride_log2: (self.stride_log2 + factor.trailing_zeros()).min(u64::BITS),
        }
    }

    /// Whether one lane's access here and another lane's at `other`, which has the same terms, may overlap.
    pub fn may_meet(self, size: u64, other: Self, other_size: u64) -> bool {
        let (distance, size) = (other.offset.wrapping_sub(self.offset), size.max(other_size));
        let stride = 1u128 << self.stride_log2;
        let within_stride = u128::from(distance as u64) % stride;
        distance.unsigned_abs() < self.spread.saturating_add(size)
            && within_stride.min(stride - within_stride) < size.into()
    }
}

/// How far the forms look into the operations that are not affine themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// Only literal constants count, and any such operation is a term of its own. This is what `ptxas` sees.
    AsWritten,
    /// Extensions are taken not to wrap, and masks, clamps and remainders to do nothing, as rewriting may find.
    Simplified,
}

pub(super) struct AffineForms<'a> {
    dag: &'a Dag<Nvptx>,
    facts: &'a ValueFacts,
    view: View,
    forms: SecondaryMap<Value, Affine>,
}

impl<'a> AffineForms<'a> {
    /// The forms of the values that come no later than `last`.
    pub fn up_to(last: Value, dag: &'a Dag<Nvptx>, facts: &'a ValueFacts, view: View) -> Self {
        let mut all = Self { dag, facts, view, forms: SecondaryMap::with_capacity(last.index() + 1) };
        for value in dag.values().take(last.index() + 1).filter(|&value| dag.type_of(value) != Type::Chain) {
            all.forms[value] = all.combination(value).unwrap_or_else(|| all.term(value));
        }
        all
    }

    pub fn of(&self, value: Value) -> Affine {
        self.forms[value]
    }

    /// Whether the value is made of others, rather than being a term.
    pub fn looks_into(&self, value: Value) -> bool {
        self.of(value).key != hash(value)
    }

    fn constant(&self, value: Value) -> Option<i64> {
        let bits = match (self.view, self.dag.kind(self.dag.node(value))) {
            (_, &NodeKind::Constant(bits)) => bits,
            (View::Simplified, _) => self.facts.of(value).as_constant()?,
            (View::AsWritten, _) => return None,
        };
        Some(signed(self.dag.width(value), bits) as i64)
    }

    fn combination(&self, value: Value) -> Option<Affine> {
        if let Some(constant) = self.constant(value) {
            return Some(Affine::constant(constant));
        }
        Some(match self.dag.as_pure(value)? {
            (Op::Add, &[a, b]) => self.of(a).plus(self.of(b)),
            (Op::Sub, &[a, b]) => self.of(a).plus(self.of(b).times(-1)),
            (Op::Shl, &[a, amount]) => self.of(a).times(1i64.checked_shl(self.constant(amount)? as u32)?),
            (Op::Mul, &[a, b]) => match self.constant(a) {
                Some(factor) => self.of(b).times(factor),
                None => self.of(a).times(self.constant(b)?),
            },
            (Op::Target(NvOp::ConvertAddress { .. }), &[address]) => self.of(address),
            (op, operands) if self.view == View::Simplified => self.simplified(op, operands)?,
            _ => return None,
        })
    }

    fn simplified(&self, op: Op, operands: &[Value]) -> Option<Affine> {
        let is_uniform = |value| self.of(value).spread == 0;
        Some(match (op, operands) {
            (Op::ZExt | Op::SExt | Op::URem | Op::SRem | Op::Abs, _) => self.of(operands[0]),
            (Op::Extract, &[whole, position]) if self.constant(position) == Some(0) => self.of(whole),
            (Op::Or | Op::Xor, &[a, b]) if self.facts.of(a).may_set() & self.facts.of(b).may_set() == 0 => {
                self.of(a).plus(self.of(b))
            }
            (Op::And | Op::UMin | Op::UMax | Op::SMin | Op::SMax, &[a, b])
                if is_uniform(a) != is_uniform(b) =>
            {
                self.of(if is_uniform(a) { b } else { a })
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                self.of(if self.constant(condition)? != 0 { if_true } else { if_false })
            }
            _ => return None,
        })
    }

    fn term(&self, value: Value) -> Affine {
        let uniform = Affine { key: hash(value), ..Affine::constant(0) };
        if self.is_uniform(value) {
            return uniform;
        }
        let facts = self.facts.of(value);
        let spread = (facts.unsigned_max() - facts.unsigned_min()).try_into().unwrap_or(u64::MAX);
        let stride_log2 = (facts.zeros() | facts.ones()).trailing_ones().min(u64::BITS);
        Affine { spread, stride_log2, ..uniform }
    }

    /// Whether all the lanes of a warp plainly have the same.
    fn is_uniform(&self, value: Value) -> bool {
        use SpecialRegister::{BlockIndex, BlockSize, GridSize};
        let node = self.dag.node(value);
        match self.dag.kind(node) {
            NodeKind::Input(Input::Special(register)) => {
                matches!(register, BlockSize(_) | BlockIndex(_) | GridSize(_))
            }
            NodeKind::Input(_) | NodeKind::Constant(_) => true,
            NodeKind::Pure(_) => self.dag.operands(node).iter().all(|&operand| self.of(operand).spread == 0),
            NodeKind::Effect(effect) => effect.as_load().is_some_and(|(load, _)| load.field.is_some()),
            NodeKind::Parameter(_) | NodeKind::Unknown => false,
        }
    }
}

fn hash(value: Value) -> u64 {
    // The hash of a number is nearly linear in it, which would let sums of different values collide.
    let hash = FxBuildHasher.hash_one(value.index() + 1);
    (hash ^ hash >> 29).wrapping_mul(hash | 1) | 1
}
