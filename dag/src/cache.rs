//! Interned facts, and a cache of the transfer functions' results on them.
//!
//! Compiled code has few distinct facts, and applies the same operations to them again and again, so the analyses work
//! on 32-bit ids and look most results up. No result depends on what was looked up before, so functions can share a
//! cache.

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;
use indexmap::IndexSet;
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::MAX_WIDTH;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::op::MAX_OPERANDS;
use crate::{Op, TargetOp};
use ptx_opt_cfg::index;

index!(
    /// Some facts that are interned in a [`FactTable`]. Equal facts have equal ids.
    FactsId, "known"
);

/// The facts of an operation's operands, and after them [`FactsId::reserved_value`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct OperandFacts([FactsId; MAX_OPERANDS]);

impl OperandFacts {
    #[inline]
    pub fn of<T: Copy>(operands: &[T], mut known: impl FnMut(T) -> FactsId) -> Self {
        Self(std::array::from_fn(|at| operands.get(at).map_or(FactsId::reserved_value(), |&it| known(it))))
    }

    pub fn iter(self) -> impl Iterator<Item = FactsId> {
        self.0.into_iter().take_while(|known| !known.is_reserved_value())
    }

    fn key(self) -> [u64; 2] {
        [0, 2].map(|at| pair(self.0[at], self.0[at + 1]))
    }
}

fn pair(a: FactsId, b: FactsId) -> u64 {
    u64::from(a.0) << 32 | u64::from(b.0)
}

/// The ids that every table starts with: nothing known at each width, then false and true.
impl FactsId {
    pub(crate) fn bit(is_set: bool) -> Self {
        Self(MAX_WIDTH + u32::from(is_set))
    }

    pub(crate) fn as_bit(self) -> Option<bool> {
        [false, true].into_iter().find(|&is_set| self == Self::bit(is_set))
    }

    fn unknown(width: u32) -> Self {
        Self(width - 1)
    }

    fn is_unknown(self) -> bool {
        self.0 < MAX_WIDTH
    }
}

/// Gives each distinct [`Facts`] an id, and caches the meets and joins of pairs of them.
pub(crate) struct FactTable {
    facts: RefCell<IndexSet<Facts, FxBuildHasher>>,
    meets: RefCell<FxHashMap<u64, Option<FactsId>>>,
    joins: RefCell<FxHashMap<u64, FactsId>>,
}

impl FactTable {
    #[inline]
    pub fn get(&self, known: FactsId) -> Facts {
        self.facts.borrow()[known.index()]
    }

    #[inline]
    pub fn is_constant(&self, known: FactsId) -> bool {
        self.get(known).as_constant().is_some()
    }

    #[inline]
    pub fn intern(&self, facts: Facts) -> FactsId {
        match facts.is_unknown() {
            true => FactsId::unknown(facts.width()),
            false => FactsId::new(self.facts.borrow_mut().insert_full(facts).0),
        }
    }

    #[inline]
    pub fn meet(&self, a: FactsId, b: FactsId) -> Option<FactsId> {
        let (a, b) = (a.min(b), a.max(b));
        if a == b || a.is_unknown() {
            return Some(b);
        }
        get_or_compute(&self.meets, pair(a, b), || Some(self.intern(self.get(a).meet(self.get(b))?)))
    }

    #[inline]
    pub fn join(&self, a: FactsId, b: FactsId) -> FactsId {
        let (a, b) = (a.min(b), a.max(b));
        if a == b || a.is_unknown() {
            return a;
        }
        get_or_compute(&self.joins, pair(a, b), || self.intern(self.get(a).join(self.get(b))))
    }
}

/// An operation, the width or the facts of its result, and the facts of its operands.
type TransferKey<O> = (Op<O>, u32, u64, u64);

/// A table of facts, with the cached results of forward and backward transfer functions, and of screening rules.
pub struct FactCache<O> {
    pub(crate) table: Rc<FactTable>,
    results: RefCell<FxHashMap<TransferKey<O>, FactsId>>,
    operands: RefCell<FxHashMap<TransferKey<O>, Option<OperandFacts>>>,
    rule_masks: RefCell<FxHashMap<[u64; 4], (u64, u64)>>,
}

impl<O> Default for FactCache<O> {
    fn default() -> Self {
        let facts = RefCell::new(
            (1..=MAX_WIDTH).map(Facts::unknown).chain([0, 1].map(|bit| Facts::constant(1, bit))).collect(),
        );
        let table = Rc::new(FactTable { facts, meets: RefCell::default(), joins: RefCell::default() });
        Self {
            table,
            results: RefCell::default(),
            operands: RefCell::default(),
            rule_masks: RefCell::default(),
        }
    }
}

impl<O: TargetOp> FactCache<O> {
    /// Whether it has outgrown the processor's cache, so that a new function is better off with a new one.
    pub fn is_crowded(&self) -> bool {
        self.results.borrow().len() > 1 << 14
    }

    /// What [`Op::facts`] gives: the facts of a result, from those of its operands.
    #[inline]
    pub(crate) fn result(&self, op: Op<O>, width: u32, operands: OperandFacts) -> FactsId {
        let [first, second] = operands.key();
        get_or_compute(&self.results, (op, width, first, second), || {
            self.table.intern(op.facts(width, &self.expand(operands)))
        })
    }

    /// What [`Op::operands_given`] gives: better facts for the operands, from those of the result.
    #[inline]
    pub(crate) fn operands_given(
        &self,
        op: Op<O>,
        result: FactsId,
        operands: OperandFacts,
    ) -> Option<OperandFacts> {
        let [first, second] = operands.key();
        get_or_compute(&self.operands, (op, result.0, first, second), || {
            let given = op.operands_given(self.table.get(result), &self.expand(operands))?;
            Some(OperandFacts::of(&given, |facts| self.table.intern(facts)))
        })
    }

    /// Which rules of a list can match a node, as the masks that `compute` gives. They depend only on the list, which is
    /// known by its address, the facts of the result and of the operands, and which operands are the same.
    #[inline]
    pub(crate) fn rule_masks(
        &self,
        (rules, result, repeats, operands): (usize, FactsId, u32, OperandFacts),
        compute: impl FnOnce() -> (u64, u64),
    ) -> (u64, u64) {
        let [first, second] = operands.key();
        get_or_compute(
            &self.rule_masks,
            [rules as u64, pair(result, FactsId(repeats)), first, second],
            compute,
        )
    }

    fn expand(&self, operands: OperandFacts) -> SmallVec<[Facts; MAX_OPERANDS]> {
        operands.iter().map(|known| self.table.get(known)).collect()
    }
}

#[inline]
fn get_or_compute<K: Eq + Hash, V: Copy>(
    cache: &RefCell<FxHashMap<K, V>>,
    key: K,
    compute: impl FnOnce() -> V,
) -> V {
    let known = cache.borrow().get(&key).copied();
    known.unwrap_or_else(|| compute_and_insert(cache, key, compute))
}

#[cold]
fn compute_and_insert<K: Eq + Hash, V: Copy>(
    cache: &RefCell<FxHashMap<K, V>>,
    key: K,
    compute: impl FnOnce() -> V,
) -> V {
    let result = compute();
    cache.borrow_mut().insert(key, result);
    result
}
