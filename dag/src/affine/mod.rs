//! Affine forms: each value as a sum of multiples of other values, plus a constant.
//!
//! This does the work of rules for associativity and distribution, which would swamp the e-graph. It shows
//! that `base + 4 * sext(i | 1)` is `base + 4 * sext(i)` plus 4.

mod quotients;

use std::hash::BuildHasher;
use std::ops::Range;

use cranelift_entity::EntityRef;
use hashbrown::HashTable;
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::{self, mask};
use rustc_hash::FxBuildHasher;

use crate::{Dag, Equivalence, Op, Ssa, Target, Value, ValueFacts, ValueType, reasons};

/// A value with more terms than this is an atom itself.
const MAX_TERMS: usize = 8;

/// How many operations inside an extension are looked at.
const MAX_EXTENDED_DEPTH: u32 = 6;

/// A value that is not taken apart further, read as a signed or an unsigned number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Atom {
    value: Value,
    signed: bool,
}

/// An atom and its factor.
type ScaledAtom = (Atom, u64);

/// An affine form that is being added up.
#[derive(Default)]
struct PartialForm {
    /// In order.
    terms: Vec<ScaledAtom>,
    offset: u64,
}

/// A numbered sum of terms, its base, plus a constant. Two values with the same base differ by the difference of their offsets, modulo their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AffineForm {
    pub base: u32,
    pub offset: i64,
}

/// The affine forms of the values that are as wide as an address can be.
pub struct AffineForms {
    /// By value.
    forms: Vec<Option<AffineForm>>,
    /// The width of each base, and where its terms are. They are in order, and have no factor of 0.
    bases: Vec<(u32, Range<u32>)>,
    terms: Vec<ScaledAtom>,
}

impl PartialForm {
    fn add(&mut self, factor: u64, terms: &[ScaledAtom], offset: u64) {
        for &(atom, times) in terms {
            let times = times.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times),
                Err(at) => self.terms.insert(at, (atom, times)),
            }
        }
        self.offset = self.offset.wrapping_add(offset.wrapping_mul(factor));
    }

    fn clear(&mut self) {
        self.terms.clear();
        self.offset = 0;
    }
}

impl AffineForms {
    pub(crate) fn new<T: Target>(dag: &Dag<T>, facts: &ValueFacts) -> Self {
        let count = dag.value_count();
        let mut affine = Self {
            forms: vec![None; count],
            bases: Vec::with_capacity(count),
            terms: Vec::with_capacity(count),
        };
        let mut known_bases = HashTable::with_capacity(count / 8);
        let mut sum = PartialForm::default();
        for value in dag.values() {
            let ValueType::Bits(width @ (32 | 64)) = dag.type_of(value) else { continue };
            sum.clear();
            let is_sum = Decomposer { dag, facts, affine: &affine }.wrapping(value, &mut sum).is_some();
            let found = if is_sum && sum.terms.len() <= MAX_TERMS {
                sum.terms.retain_mut(|(_, times)| {
                    *times &= mask(width) as u64;
                    *times != 0
                });
                let base = affine.base_with(width, &sum.terms, &mut known_bases);
                AffineForm { base, offset: word::signed(width, sum.offset.into()) as i64 }
            } else {
                AffineForm { base: affine.add_base(width, &[(Atom { value, signed: false }, 1)]), offset: 0 }
            };
            affine.forms[value.index()] = Some(found);
        }
        affine
    }

    /// Most values are just themselves. Their bases are found through them, and are not among `known_bases`.
    fn base_with(&mut self, width: u32, terms: &[ScaledAtom], known_bases: &mut HashTable<u32>) -> u32 {
        let own = terms.first().and_then(|(atom, _)| self.of(atom.value));
        if let Some(own) = own.filter(|own| self.base(own.base) == (width, terms)) {
            return own.base;
        }
        let hash = FxBuildHasher.hash_one((width, terms));
        if let Some(&base) = known_bases.find(hash, |&base| self.base(base) == (width, terms)) {
            return base;
        }
        let base = self.add_base(width, terms);
        *known_bases.insert_unique(hash, base, |&base| FxBuildHasher.hash_one(self.base(base))).get()
    }

    fn add_base(&mut self, width: u32, terms: &[ScaledAtom]) -> u32 {
        let first = self.terms.len() as u32;
        self.terms.extend_from_slice(terms);
        self.bases.push((width, first..self.terms.len() as u32));
        self.bases.len() as u32 - 1
    }

    fn base(&self, base: u32) -> (u32, &[ScaledAtom]) {
        let (width, terms) = &self.bases[base as usize];
        (*width, &self.terms[terms.start as usize..terms.end as usize])
    }

    pub fn of(&self, value: Value) -> Option<AffineForm> {
        self.forms[value.index()]
    }

    /// The values that a value's affine form is made of.
    pub fn atoms(&self, value: Value) -> impl Iterator<Item = Value> {
        self.terms(value).map(|(atom, _)| atom)
    }

    /// The same, each with its factor.
    pub fn terms(&self, value: Value) -> impl Iterator<Item = (Value, u64)> {
        let terms = self.of(value).into_iter().flat_map(|sum| self.base(sum.base).1);
        terms.map(|&(atom, factor)| (atom.value, factor))
    }

    /// What is known about `to - from`, given the facts of their atoms.
    pub fn difference(&self, from: Value, to: Value, facts: impl Fn(Value) -> Facts) -> Option<Facts> {
        let mut rest = PartialForm::default();
        let from = self.of(from)?;
        let to = self.of(to)?;
        let width = Some(self.base(to.base).0).filter(|&width| width == self.base(from.base).0)?;
        for (factor, AffineForm { base, offset }) in [(1, to), (u64::MAX, from)] {
            rest.add(factor, self.base(base).1, offset as u64);
        }
        let constant = |bits: u64| Facts::constant(width, u128::from(bits) & mask(width));
        let terms = rest.terms.iter().map(|&(Atom { value, signed }, factor)| {
            constant(factor) * if signed { facts(value).sext(width) } else { facts(value).zext(width) }
        });
        Some(terms.fold(constant(rest.offset), |all, term| all + term))
    }

    /// Expresses each value that is written to a register by the first one before it with the same base.
    pub fn equivalences<T: Target>(&self, ssa: &mut Ssa<T>) -> Vec<Equivalence> {
        let mut firsts: Vec<Option<(Value, i64, u32)>> = vec![None; self.bases.len()];
        let mut equivalences = Vec::new();
        for def in ssa.defs() {
            let value = ssa.def(def).value;
            let scope = ssa.def(def).scope.clone();
            let (Some(AffineForm { base, offset }), false) = (self.of(value), scope.is_empty()) else {
                continue;
            };
            let width = ssa.dag.width(value);
            let dag = &mut ssa.dag;
            let equal = match firsts[base as usize].filter(|&(.., end)| scope.start < end) {
                _ if self.base(base).1.is_empty() => dag.constant(width, offset as u128),
                Some((first, same, _)) if same == offset => first,
                Some((first, other, _)) => {
                    let difference = dag.constant(width, offset.wrapping_sub(other) as u128);
                    dag.apply(Op::Add, &[first, difference])
                }
                None => firsts[base as usize].insert((value, offset, scope.end)).0,
            };
            if equal != value {
                equivalences.push(Equivalence { value, equal, reason: reasons::SAME_SUM });
            }
        }
        equivalences
    }
}

/// Takes one value apart, given the forms of the values before it.
struct Decomposer<'a, T: Target> {
    dag: &'a Dag<T>,
    facts: &'a ValueFacts,
    affine: &'a AffineForms,
}

/// A value as `first * a + second * b`, before it wraps.
struct Split {
    operands: [Value; 2],
    factors: [i128; 2],
}

impl<T: Target> Decomposer<'_, T> {
    /// Adds the value, modulo its width, to a sum. `None` if it is no sum itself.
    fn wrapping(&self, value: Value, sum: &mut PartialForm) -> Option<()> {
        if let Some(bits) = self.facts.of(value).as_constant() {
            sum.add(1, &[], bits as u64);
            return Some(());
        }
        let Split { operands, factors } = match self.dag.as_pure(value)? {
            (op @ (Op::ZExt | Op::SExt), &[narrow]) => {
                self.exact(narrow, op == Op::SExt, MAX_EXTENDED_DEPTH, (1, sum));
                return Some(());
            }
            (Op::Not, &[a]) => {
                sum.add(1, &[], u64::MAX);
                Split { operands: [a; 2], factors: [-1, 0] }
            }
            _ => self.split(value)?,
        };
        for (operand, factor) in operands.into_iter().zip(factors).filter(|part| part.1 != 0) {
            let AffineForm { base, offset } = self.affine.of(operand)?;
            sum.add(factor as u64, self.affine.base(base).1, offset as u64);
        }
        Some(())
    }

    /// Adds a multiple of the number that a value of less than 64 bits stands for.
    fn exact(&self, value: Value, signed: bool, depth: u32, (factor, sum): (u64, &mut PartialForm)) {
        let facts = self.facts.of(value);
        if facts.as_constant().is_some() {
            return sum.add(factor, &[], range(facts, signed).0 as u64);
        }
        let inside = || match self.dag.as_pure(value)? {
            _ if depth == 0 => None,
            (Op::ZExt, &[narrow]) => Some((Split { operands: [narrow; 2], factors: [1, 0] }, [false; 2])),
            (Op::SExt, &[narrow]) if signed || facts.signed_min() >= 0 => {
                Some((Split { operands: [narrow; 2], factors: [1, 0] }, [true; 2]))
            }
            _ => {
                let split = self.split(value)?;
                self.readings_without_overflow(value, &split, signed).map(|readings| (split, readings))
            }
        };
        if let Some((Split { operands, factors }, readings)) = inside() {
            let mut inner = PartialForm::default();
            for part in (0..2).filter(|&part| factors[part] != 0) {
                self.exact(operands[part], readings[part], depth - 1, (factors[part] as u64, &mut inner));
            }
            if inner.terms.len() <= MAX_TERMS {
                return sum.add(factor, &inner.terms, inner.offset);
            }
        }
        sum.add(factor, &[(Atom { value, signed: signed && facts.signed_min() < 0 }, 1)], 0);
    }

    /// Whether to read each operand as signed, so that the sum is the number that the value stands for.
    fn readings_without_overflow(&self, value: Value, split: &Split, signed: bool) -> Option<[bool; 2]> {
        let [a, b] = split.operands.map(|operand| self.facts.of(operand));
        let width = self.dag.width(value);
        let below_sign = mask(width - 1);
        let leaves_sign_alone = (a.may_set() & below_sign) + (b.may_set() & below_sign) <= below_sign
            && a.may_set() & b.may_set() <= below_sign;
        if split.factors == [1, 1] && leaves_sign_alone {
            return Some([signed; 2]);
        }
        let (least, greatest) = range(Facts::unknown(width), signed);
        [[signed, signed], [signed, !signed], [!signed, signed], [!signed, !signed]].into_iter().find(
            |readings| {
                let (low, high) = [a, b].into_iter().zip(readings).zip(split.factors).fold(
                    (0, 0),
                    |(low, high), ((facts, &signed), factor)| {
                        let (from, to) = range(facts, signed);
                        (low + (from * factor).min(to * factor), high + (from * factor).max(to * factor))
                    },
                );
                least <= low && high <= greatest
            },
        )
    }

    fn split(&self, value: Value) -> Option<Split> {
        let (op, operands) = self.dag.as_pure(value)?;
        let a = operands[0];
        let b = operands[1.min(operands.len() - 1)];
        let width = self.dag.width(value);
        let constant = |operand: Value| self.facts.of(operand).as_constant();
        let multiple = |operand, factor| Split { operands: [operand; 2], factors: [factor, 0] };
        let pair = |second| Split { operands: [a, b], factors: [1, second] };
        Some(match op {
            Op::Add => pair(1),
            Op::Sub => pair(-1),
            Op::Or | Op::Xor if self.facts.of(a).may_set() & self.facts.of(b).may_set() == 0 => pair(1),
            Op::Neg => multiple(a, -1),
            Op::Shl => multiple(a, 1 << constant(b).filter(|&amount| amount < width.into())?),
            Op::Mul => match constant(a) {
                Some(factor) => multiple(b, word::signed(width, factor)),
                None => multiple(a, word::signed(width, constant(b)?)),
            },
            _ => return None,
        })
    }
}

fn range(facts: Facts, signed: bool) -> (i128, i128) {
    if signed {
        (facts.signed_min(), facts.signed_max())
    } else {
        (facts.unsigned_min() as i128, facts.unsigned_max() as i128)
    }
}
