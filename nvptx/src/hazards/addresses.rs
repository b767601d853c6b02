//! What an address is made of as it is written, and how it differs between the lanes of a warp.

use std::hash::BuildHasher;

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_dag::{Analysis, Dag, NodeKind, Value, ValueType};
use ptx_opt_known_bits::word::signed;
use rustc_hash::FxBuildHasher;

use crate::nodes::{Input, NvOp, Nvptx, Op, SpecialRegister};

#[derive(Clone, Copy, Default)]
pub(super) struct Address {
    /// Two values have the same key if sums and literal factors alone show that they differ by a constant. It is the
    /// same sum of the hashes of its terms.
    pub key: u64,
    /// The variable or pointer that it is an offset from.
    pub object: Option<Object>,
    /// Whether it follows from a value that each trip round a loop changes by a constant.
    pub has_counter: bool,
    is_uniform: bool,
}

/// Of the candidates in a sum, the least is taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Object {
    /// A variable, or a value that is converted to or from a generic address.
    Certain(Value),
    /// Any other 64-bit number from outside.
    Possible(Value),
}

pub(super) struct Addresses<'a> {
    dag: &'a Dag<Nvptx>,
    analysis: &'a Analysis,
    known: SecondaryMap<Value, Address>,
}

/// How one value differs between any two lanes.
pub(super) struct Spread {
    greatest: u64,
    /// The difference is a multiple of 2 to this power.
    stride_log2: u32,
}

impl Spread {
    /// Whether accesses of at most `size` bytes by two lanes may overlap, if one adds `distance` to the value.
    pub fn covers(&self, distance: i64, size: u64) -> bool {
        let stride = 1u128 << self.stride_log2;
        let within_stride = u128::from(distance as u64) % stride;
        distance.unsigned_abs() < self.greatest.saturating_add(size)
            && within_stride.min(stride - within_stride) < size.into()
    }
}

impl<'a> Addresses<'a> {
    /// Covers the values that come no later than `last`.
    pub fn up_to(last: Value, dag: &'a Dag<Nvptx>, analysis: &'a Analysis) -> Self {
        let mut all = Self { dag, analysis, known: SecondaryMap::with_capacity(last.index() + 1) };
        for value in
            dag.values().take(last.index() + 1).filter(|&value| dag.type_of(value) != ValueType::Chain)
        {
            all.known[value] = Address {
                key: all.key(value).unwrap_or_else(|| hash(value)),
                object: all.object(value),
                has_counter: all.has_counter(value),
                is_uniform: all.is_uniform(value),
            };
        }
        all
    }

    pub fn of(&self, value: Value) -> Address {
        self.known[value]
    }

    pub fn spread(&self, value: Value) -> Spread {
        let mut spread = Spread { greatest: 0, stride_log2: u64::BITS };
        for (term, factor) in self.analysis.affine.terms(value).filter(|&(term, _)| !self.of(term).is_uniform)
        {
            let facts = self.analysis.facts.of(term);
            let range = u64::try_from(facts.unsigned_max() - facts.unsigned_min()).unwrap_or(u64::MAX);
            let known_low_bits = (facts.zeros() | facts.ones()).trailing_ones();
            spread.greatest = spread.greatest.saturating_add(range.saturating_mul(factor));
            spread.stride_log2 = spread.stride_log2.min(known_low_bits + factor.trailing_zeros());
        }
        spread
    }

    fn literal(&self, value: Value) -> Option<u64> {
        match *self.dag.kind(self.dag.node(value)) {
            NodeKind::Constant(bits) => Some(signed(self.dag.width(value), bits) as u64),
            _ => None,
        }
    }

    fn key(&self, value: Value) -> Option<u64> {
        if self.literal(value).is_some() {
            return Some(0);
        }
        let key = |operand| self.of(operand).key;
        Some(match self.dag.as_pure(value)? {
            (Op::Add, &[a, b]) => key(a).wrapping_add(key(b)),
            (Op::Sub, &[a, b]) => key(a).wrapping_sub(key(b)),
            (Op::Shl, &[a, amount]) => key(a).checked_shl(self.literal(amount)? as u32)?,
            (Op::Mul, &[a, b]) => match self.literal(a) {
                Some(factor) => key(b).wrapping_mul(factor),
                None => key(a).wrapping_mul(self.literal(b)?),
            },
            (Op::Target(NvOp::ConvertAddress { .. }), &[address]) => key(address),
            _ => return None,
        })
    }

    fn object(&self, value: Value) -> Option<Object> {
        let node = self.dag.node(value);
        let of_operands =
            || self.dag.operands(node).iter().filter_map(|&operand| self.of(operand).object).min();
        match self.dag.kind(node) {
            NodeKind::Input(Input::Address { .. }) => Some(Object::Certain(value)),
            NodeKind::Pure(Op::Target(NvOp::ConvertAddress { .. })) => match of_operands() {
                Some(Object::Certain(root) | Object::Possible(root)) => Some(Object::Certain(root)),
                None => Some(Object::Certain(value)),
            },
            NodeKind::Pure(
                Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::UDiv | Op::SDiv | Op::URem | Op::SRem,
            ) => None,
            NodeKind::Pure(Op::ZExt | Op::SExt | Op::Extract) => {
                of_operands().filter(|object| matches!(object, Object::Certain(_)))
            }
            NodeKind::Pure(_) | NodeKind::Phi(_) if self.dag.width(value) >= 32 => of_operands(),
            NodeKind::Effect(_) | NodeKind::Unknown if self.dag.width(value) == 64 => {
                Some(Object::Possible(value))
            }
            _ => None,
        }
    }

    fn has_counter(&self, value: Value) -> bool {
        let node = self.dag.node(value);
        let affine = &self.analysis.affine;
        let is_step = |next: Value| {
            next > value && affine.of(next).map(|it| it.base) == affine.of(value).map(|it| it.base)
        };
        matches!(self.dag.kind(node), NodeKind::Pure(_) | NodeKind::Phi(_))
            && self.dag.operands(node).iter().any(|&operand| is_step(operand) || self.of(operand).has_counter)
    }

    /// Whether all the lanes of a warp plainly have the same.
    fn is_uniform(&self, value: Value) -> bool {
        use SpecialRegister::{BlockIndex, BlockSize, GridSize};
        let node = self.dag.node(value);
        match self.dag.kind(node) {
            NodeKind::Input(Input::Special { register, .. }) => {
                matches!(register, BlockSize(_) | BlockIndex(_) | GridSize(_))
            }
            NodeKind::Input(_) | NodeKind::Constant(_) => true,
            NodeKind::Pure(_) => self.dag.operands(node).iter().all(|&operand| self.of(operand).is_uniform),
            NodeKind::Effect(effect) => effect.as_load().is_some_and(|(load, _)| load.field.is_some()),
            NodeKind::Phi(_) | NodeKind::Unknown => false,
        }
    }
}

fn hash(value: Value) -> u64 {
    // The hash of a number is nearly linear in it, which would let sums of different values collide.
    let hash = FxBuildHasher.hash_one(value.index() + 1);
    (hash ^ hash >> 29).wrapping_mul(hash | 1) | 1
}
