//! Facts by number, and the results of the work done on them so far.
//!
//! Compiled code has few distinct facts, and asks the same questions about them again and again. No answer
//! depends on what was asked before, so functions can share a cache.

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
    /// The number of some facts in a [`FactTable`]. Equal facts have equal numbers.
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

/// The numbers of the facts that every table starts with.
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
        remember(&self.meets, pair(a, b), || Some(self.intern(self.get(a).meet(self.get(b))?)))
    }

    #[inline]
    pub fn join(&self, a: FactsId, b: FactsId) -> FactsId {
        let (a, b) = (a.min(b), a.max(b));
        if a == b || a.is_unknown() {
            return a;
        }
        remember(&self.joins, pair(a, b), || self.intern(self.get(a).join(self.get(b))))
    }
}

/// An operation, the width or the facts of its result, and the facts of its operands.
type Question<O> = (Op<O>, u32, u64, u64);

/// A table of facts, with what operations do to them.
pub struct FactCache<O> {
    pub(crate) table: Rc<FactTable>,
    results: RefCell<FxHashMap<Question<O>, FactsId>>,
    operands: RefCell<FxHashMap<Question<O>, Option<OperandFacts>>>,
    screenings: RefCell<FxHashMap<[u64; 4], (u64, u64)>>,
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
            screenings: RefCell::default(),
        }
    }
}

impl<O: TargetOp> FactCache<O> {
    /// Whether it has outgrown the processor's cache, so that a new function is better off with a new one.
    pub fn is_crowded(&self) -> bool {
        self.results.borrow().len() > 1 << 14
    }

    /// [`Op::facts`]
    #[inline]
    pub(crate) fn result(&self, op: Op<O>, width: u32, operands: OperandFacts) -> FactsId {
        let [first, second] = operands.key();
        remember(&self.results, (op, width, first, second), || {
            self.table.intern(op.facts(width, &self.expand(operands)))
        })
    }

    /// [`Op::operands_given`]
    #[inline]
    pub(crate) fn operands_given(
        &self,
        op: Op<O>,
        result: FactsId,
        operands: OperandFacts,
    ) -> Option<OperandFacts> {
        let [first, second] = operands.key();
        remember(&self.operands, (op, result.0, first, second), || {
            let given = op.operands_given(self.table.get(result), &self.expand(operands))?;
            Some(OperandFacts::of(&given, |facts| self.table.intern(facts)))
        })
    }

    /// Masks of rules, by the address of their list, the facts of a result, which operands repeat, and their facts.
    #[inline]
    pub(crate) fn screening(
        &self,
        (rules, result, repeats, operands): (usize, FactsId, u32, OperandFacts),
        work_out: impl FnOnce() -> (u64, u64),
    ) -> (u64, u64) {
        let [first, second] = operands.key();
        remember(&self.screenings, [rules as u64, pair(result, FactsId(repeats)), first, second], work_out)
    }

    fn expand(&self, operands: OperandFacts) -> SmallVec<[Facts; MAX_OPERANDS]> {
        operands.iter().map(|known| self.table.get(known)).collect()
    }
}

#[inline]
fn remember<K: Eq + Hash, V: Copy>(
    answers: &RefCell<FxHashMap<K, V>>,
    question: K,
    work_out: impl FnOnce() -> V,
) -> V {
    let known = answers.borrow().get(&question).copied();
    known.unwrap_or_else(|| learn(answers, question, work_out))
}

#[cold]
fn learn<K: Eq + Hash, V: Copy>(
    answers: &RefCell<FxHashMap<K, V>>,
    question: K,
    work_out: impl FnOnce() -> V,
) -> V {
    let answer = work_out();
    answers.borrow_mut().insert(question, answer);
    answer
}
