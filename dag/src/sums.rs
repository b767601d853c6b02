//! Values as sums in a linear normal form: multiples of other values, plus a constant.
//!
//! This does the work of rules for associativity and distribution, which would swamp the e-graph. It shows
//! that `base + 4 * sext(i | 1)` is `base + 4 * sext(i)` plus 4.

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::{self, mask};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Dag, Finding, Function, Op, Target, Type, Value, ValueFacts, reasons};

/// A sum of more terms counts as one term.
const MAX_TERMS: usize = 8;

/// How many operations inside an extension are looked at.
const MAX_EXTENDED_DEPTH: u32 = 6;

/// A value, as the number that its bits stand for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Atom {
    value: Value,
    signed: bool,
}

/// In order, and with no factor of 0.
type Terms = SmallVec<[(Atom, u64); 4]>;

#[derive(Clone)]
struct Linear {
    terms: Terms,
    offset: u64,
}

/// Two values with the same base differ by the difference of their offsets, modulo their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sum {
    pub base: u32,
    pub offset: i64,
}

/// The sums of the values that are as wide as an address can be.
pub struct Sums {
    sums: SecondaryMap<Value, Option<Sum>>,
    bases: Vec<Terms>,
}

impl Linear {
    fn atom(value: Value, signed: bool) -> Self {
        Self { terms: smallvec![(Atom { value, signed }, 1)], offset: 0 }
    }

    fn number(offset: u64) -> Self {
        Self { terms: Terms::new(), offset }
    }

    /// `self + factor * other`
    fn plus(mut self, factor: u64, other: &Self) -> Self {
        for &(atom, times) in &other.terms {
            let times = times.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times),
                Err(at) => self.terms.insert(at, (atom, times)),
            }
        }
        Self { offset: self.offset.wrapping_add(other.offset.wrapping_mul(factor)), ..self }
    }
}

impl Sums {
    pub fn new<T: Target>(dag: &Dag<T>, facts: &ValueFacts) -> Self {
        let mut sums = Self { sums: SecondaryMap::with_capacity(dag.value_count()), bases: Vec::new() };
        let mut numbers = FxHashMap::<(u32, Terms), u32>::default();
        for value in dag.nodes().flat_map(|node| dag.results(node)) {
            let Type::Bits(width @ (32 | 64)) = dag.type_of(value) else { continue };
            let found = Reader { dag, facts, sums: &sums }.wrapping(value);
            let Linear { mut terms, offset } =
                found.filter(|sum| sum.terms.len() <= MAX_TERMS).unwrap_or(Linear::atom(value, false));
            terms.retain(|(_, times)| {
                *times &= mask(width) as u64;
                *times != 0
            });
            let base = *numbers.entry((width, terms)).or_insert_with_key(|(_, terms)| {
                sums.bases.push(terms.clone());
                sums.bases.len() as u32 - 1
            });
            sums.sums[value] = Some(Sum { base, offset: word::signed(width, offset.into()) as i64 });
        }
        sums
    }

    pub fn of(&self, value: Value) -> Option<Sum> {
        self.sums[value]
    }

    /// Expresses each value that is written to a register by the first one before it with the same base.
    pub fn findings<T: Target>(&self, function: &mut Function<T>) -> Vec<Finding> {
        let mut firsts: Vec<Option<(Value, i64, u32)>> = vec![None; self.bases.len()];
        let mut findings = Vec::new();
        for def in function.defs() {
            let (value, scope) = (function.def(def).value, function.def(def).scope.clone());
            let Some(Sum { base, offset }) = self.of(value).filter(|_| !scope.is_empty()) else { continue };
            let (width, dag) = (function.dag.width(value), &mut function.dag);
            let equal = match firsts[base as usize].filter(|&(.., end)| scope.start < end) {
                _ if self.bases[base as usize].is_empty() => dag.constant(width, offset as u128),
                Some((first, same, _)) if same == offset => first,
                Some((first, other, _)) => {
                    let difference = dag.constant(width, offset.wrapping_sub(other) as u128);
                    dag.apply(Op::Add, &[first, difference])
                }
                None => firsts[base as usize].insert((value, offset, scope.end)).0,
            };
            if equal != value {
                findings.push(Finding { value, equal, reason: reasons::SAME_SUM });
            }
        }
        findings
    }
}

struct Reader<'a, T: Target> {
    dag: &'a Dag<T>,
    facts: &'a ValueFacts,
    sums: &'a Sums,
}

/// A value as `first * a + second * b`, before it wraps.
struct Split {
    operands: [Value; 2],
    factors: [i128; 2],
}

impl<T: Target> Reader<'_, T> {
    /// The value modulo its width; `None` if it is no sum.
    fn wrapping(&self, value: Value) -> Option<Linear> {
        if let Some(bits) = self.facts[value].as_constant() {
            return Some(Linear::number(bits as u64));
        }
        let earlier = |operand| {
            let Sum { base, offset } = self.sums.of(operand)?;
            Some(Linear { terms: self.sums.bases[base as usize].clone(), offset: offset as u64 })
        };
        match self.dag.as_pure(value)? {
            (op @ (Op::ZExt | Op::SExt), &[narrow]) => {
                Some(self.exact(narrow, op == Op::SExt, MAX_EXTENDED_DEPTH))
            }
            (Op::Not, &[a]) => Some(Linear::number(u64::MAX).plus(u64::MAX, &earlier(a)?)),
            _ => {
                let Split { operands: [a, b], factors: [first, second] } = self.split(value)?;
                Some(Linear::number(0).plus(first as u64, &earlier(a)?).plus(second as u64, &earlier(b)?))
            }
        }
    }

    /// The number that a value of less than 64 bits stands for.
    fn exact(&self, value: Value, signed: bool, depth: u32) -> Linear {
        let facts = self.facts[value];
        if facts.as_constant().is_some() {
            return Linear::number(range(facts, signed).0 as u64);
        }
        let inside = || match self.dag.as_pure(value).filter(|_| depth > 0)? {
            (Op::ZExt, &[narrow]) => Some(self.exact(narrow, false, depth - 1)),
            (Op::SExt, &[narrow]) if signed || facts.signed_min() >= 0 => {
                Some(self.exact(narrow, true, depth - 1))
            }
            _ => {
                let split = self.split(value)?;
                let readings = self.readings_without_overflow(value, &split, signed)?;
                let parts = (0..2).filter(|&part| split.factors[part] != 0);
                Some(parts.fold(Linear::number(0), |sum, part| {
                    sum.plus(
                        split.factors[part] as u64,
                        &self.exact(split.operands[part], readings[part], depth - 1),
                    )
                }))
            }
        };
        let atom = || Linear::atom(value, signed && facts.signed_min() < 0);
        inside().filter(|sum| sum.terms.len() <= MAX_TERMS).unwrap_or_else(atom)
    }

    /// Whether to read each operand as signed, so that the sum is the number that the value stands for.
    fn readings_without_overflow(&self, value: Value, split: &Split, signed: bool) -> Option<[bool; 2]> {
        let ([a, b], width) = (split.operands.map(|operand| self.facts[operand]), self.dag.width(value));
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
        let (a, b, width) = (operands[0], operands[1.min(operands.len() - 1)], self.dag.width(value));
        let constant = |operand: Value| self.facts[operand].as_constant();
        let multiple = |operand, factor| Split { operands: [operand; 2], factors: [factor, 0] };
        let pair = |second| Split { operands: [a, b], factors: [1, second] };
        Some(match op {
            Op::Add => pair(1),
            Op::Sub => pair(-1),
            Op::Or | Op::Xor if self.facts[a].may_set() & self.facts[b].may_set() == 0 => pair(1),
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
