//! Finds sums of products of bytes, which one `dp4a` computes from the words that hold them.
//!
//! `c + a.b0 * b.b0 + a.b1 * b.b1 + a.b2 * b.b2 + a.b3 * b.b3` is `dp4a(a, b, c)`. The second word may be a constant, as in
//! a plain sum of bytes, and the first may be masked, as for nibbles.

use ptx_opt_dag::{Dag, Equivalence, Ssa, Value, ValueFacts};
use smallvec::SmallVec;

use crate::cost::WORD;
use crate::nodes::{NvOp, Nvptx, Op, PermuteMode};
use crate::reasons;

/// How many additions deep the other terms are looked for, and how many operations a byte is followed through.
const MAX_SUM_DEPTH: u32 = 4;
const MAX_BYTE_DEPTH: u32 = 6;
const LEAST_TERMS: usize = 2;

/// A number that is the eight bits of a word from `position` on, under a mask.
#[derive(Clone, Copy)]
struct Byte {
    word: Value,
    position: u32,
    mask: u8,
    is_signed: bool,
}

#[derive(Clone, Copy)]
enum Weight {
    Byte(Byte),
    Constant(i32),
}

#[derive(Clone, Copy)]
struct Term(Byte, Weight);

struct Matcher<'a> {
    dag: &'a mut Dag<Nvptx>,
    facts: &'a ValueFacts,
    /// They are all of the same words, and of different lanes.
    terms: SmallVec<[Term; 4]>,
    /// What else is added.
    rest: SmallVec<[Value; 4]>,
}

pub(super) fn equivalences(ssa: &mut Ssa<Nvptx>, facts: &ValueFacts) -> Vec<Equivalence> {
    let dag = &mut ssa.dag;
    let mut equivalences = Vec::new();
    for value in dag.values() {
        let Some((Op::Add, &[a, b])) = dag.as_pure(value).filter(|_| dag.width(value) == WORD) else {
            continue;
        };
        // A term has 16 bits at the most, and so does a sum of two but for its carry.
        if [a, b].iter().all(|&operand| facts.of(operand).sign_bits() < WORD - 17) {
            continue;
        }
        let mut matcher = Matcher { dag, facts, terms: SmallVec::new(), rest: SmallVec::new() };
        matcher.take_terms(value, MAX_SUM_DEPTH);
        if let Some(equal) = matcher.dot_product() {
            equivalences.push(Equivalence { value, equal, reason: reasons::DOT_PRODUCT });
        }
    }
    equivalences
}

impl Byte {
    fn lane(self) -> u32 {
        self.position / 8
    }

    fn is_beside(self, other: Self) -> bool {
        (self.word, self.position % 8, self.is_signed) == (other.word, other.position % 8, other.is_signed)
            && self.lane() != other.lane()
    }
}

impl Term {
    fn is_beside(self, other: Self) -> bool {
        self.0.is_beside(other.0)
            && match (self.1, other.1) {
                (Weight::Byte(own), Weight::Byte(other)) => own.is_beside(other),
                (Weight::Constant(_), Weight::Constant(_)) => true,
                _ => false,
            }
    }
}

impl Matcher<'_> {
    /// A sum that has none of the terms stays whole, since a register may hold it.
    fn take_terms(&mut self, value: Value, depth: u32) {
        if let Some(term) = self.term(value).filter(|&term| self.terms.iter().all(|it| it.is_beside(term))) {
            return self.terms.push(term);
        }
        let before = (self.terms.len(), self.rest.len());
        if let Some((Op::Add, &[a, b])) = self.dag.as_pure(value).filter(|_| depth > 0) {
            // The latest term comes first, and the others must go with it.
            [a.max(b), a.min(b)].into_iter().for_each(|operand| self.take_terms(operand, depth - 1));
        }
        if self.terms.len() == before.0 {
            self.rest.truncate(before.1);
            self.rest.push(value);
        }
    }

    fn term(&self, value: Value) -> Option<Term> {
        let constant = |it| Some(self.facts.of(it).as_constant()? as u32 as i32);
        let scaled = |it, weight| Some(Term(self.byte(it)?, Weight::Constant(weight)));
        if let Some(term) = scaled(value, 1) {
            return Some(term);
        }
        match self.dag.as_pure(value)? {
            (Op::Shl, &[a, amount]) => scaled(a, 1 << constant(amount).filter(|it| (0..8).contains(it))?),
            (Op::Mul, &[a, b]) => match (constant(a), constant(b)) {
                (_, Some(weight)) => scaled(a, weight),
                (Some(weight), _) => scaled(b, weight),
                _ => {
                    let mut bytes = [self.byte(a)?, self.byte(b)?];
                    bytes.sort_by_key(|byte| byte.word);
                    (bytes[0].lane() == bytes[1].lane()).then_some(Term(bytes[0], Weight::Byte(bytes[1])))
                }
            },
            _ => None,
        }
    }

    /// The facts show that a value is its own low byte, extended. This follows that byte to the earliest word that has it.
    fn byte(&self, mut value: Value) -> Option<Byte> {
        let facts = self.facts.of(value);
        let is_signed = facts.unsigned_max() > u8::MAX.into();
        if is_signed && facts.sign_bits() <= WORD - 8 || facts.as_constant().is_some() {
            return None;
        }
        let mut position = 0u32;
        let mut mask = u8::MAX;
        let mut found = None;
        for _ in 0..MAX_BYTE_DEPTH {
            let Some((op, operands)) = self.dag.as_pure(value) else { break };
            let constant = |index: usize| u32::try_from(self.dag.as_constant(operands[index])?).ok();
            let step = || match op {
                Op::ZExt | Op::SExt => Some((operands[0], position, u8::MAX)),
                Op::Extract | Op::LShr | Op::AShr => {
                    Some((operands[0], position.checked_add(constant(1)?)?, u8::MAX))
                }
                Op::Shl => Some((operands[0], position.checked_sub(constant(1)?)?, u8::MAX)),
                Op::And => Some((operands[0], position, constant(1)?.unbounded_shr(position) as u8)),
                Op::Target(NvOp::FieldExtract { signed }) => {
                    let start = constant(1).filter(|&start| start < WORD)?;
                    let length =
                        constant(2).filter(|&length| length <= WORD - start)?.checked_sub(position)?;
                    (length >= 8 || !signed)
                        .then(|| (operands[0], start + position, !u8::MAX.unbounded_shl(length)))
                }
                Op::Target(NvOp::Permute(PermuteMode::Nibbles)) if position.is_multiple_of(8) => {
                    let nibble = constant(2)? >> (position / 2) & 15;
                    (nibble < 8).then(|| (operands[nibble as usize / 4], nibble % 4 * 8, u8::MAX))
                }
                _ => None,
            };
            let Some((operand, start, kept)) = step() else { break };
            // Bits beyond the operand's top may only be those that the mask drops.
            let needed = u8::BITS - (mask & kept).leading_zeros();
            let room = self.dag.width(operand).saturating_sub(start);
            let fills_with_zeros = matches!(op, Op::LShr | Op::ZExt);
            if room == 0 || needed > room && !fills_with_zeros {
                break;
            }
            (value, position) = (operand, start);
            mask &= kept & !u8::MAX.unbounded_shl(room);
            if self.dag.width(value) == WORD {
                found = Some(Byte { word: value, position, mask, is_signed });
            }
        }
        found
    }

    fn dot_product(mut self) -> Option<Value> {
        if self.terms.len() < LEAST_TERMS || self.rest.len() > 1 {
            return None;
        }
        let terms = std::mem::take(&mut self.terms);
        let (second, is_signed) = match terms[0].1 {
            Weight::Byte(first) => {
                let bytes = terms.iter().filter_map(|term| match term.1 {
                    Weight::Byte(byte) => Some(byte),
                    Weight::Constant(_) => None,
                });
                (self.masked_word(first, bytes, 0), first.is_signed)
            }
            Weight::Constant(_) => self.weights(&terms)?,
        };
        // The second word is zero in the lanes that have no term.
        let first = self.masked_word(terms[0].0, terms.iter().map(|term| term.0), u32::MAX);
        let addend = self.rest.first().copied().unwrap_or_else(|| self.dag.constant(WORD, 0));
        let op = NvOp::DotProduct { lanes: 4, first: 0, signed: [terms[0].0.is_signed, is_signed] };
        Some(self.dag.apply(Op::Target(op), &[first, second, addend]))
    }

    /// The word whose lanes are these bytes. Its other lanes are under `mask`.
    fn masked_word(&mut self, first: Byte, bytes: impl Iterator<Item = Byte>, mut mask: u32) -> Value {
        for byte in bytes {
            mask = mask & !(0xff << (8 * byte.lane())) | u32::from(byte.mask) << (8 * byte.lane());
        }
        let mut word = first.word;
        for (op, bits, identity) in [(Op::LShr, first.position % 8, 0), (Op::And, mask, u32::MAX)] {
            if bits != identity {
                let constant = self.dag.constant(WORD, bits.into());
                word = self.dag.apply(op, &[word, constant]);
            }
        }
        word
    }

    /// The constant weights as one word, and whether they are signed.
    fn weights(&mut self, terms: &[Term]) -> Option<(Value, bool)> {
        let mut lanes = [0; 4];
        for &Term(byte, weight) in terms {
            let Weight::Constant(weight) = weight else { return None };
            lanes[byte.lane() as usize] = weight;
        }
        let is_signed = lanes.iter().any(|&weight| weight < 0);
        let range = if is_signed { -128..128 } else { 0..256 };
        let word = u32::from_le_bytes(lanes.map(|weight| weight as u8));
        lanes
            .iter()
            .all(|weight| range.contains(weight))
            .then(|| (self.dag.constant(WORD, word.into()), is_signed))
    }
}
