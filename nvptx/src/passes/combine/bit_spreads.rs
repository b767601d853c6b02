//! Follows single bits through shifts and masks, to find those that one multiplication spreads over a word.
//!
//! `(x << 4 & 0x10) | (x << 11 & 0x1000) | (x << 18 & 0x100000)` is `(x & 7) * 0x40810 & 0x101010`, because no two
//! partial products have a bit in the same place, and so nothing carries.

use ptx_opt_dag::{Dag, Equivalence, Ssa, Value, ValueFacts};
use smallvec::SmallVec;

use crate::cost::WORD;
use crate::nodes::{NvOp, Nvptx, Op};
use crate::reasons;

const MAX_TERMS: usize = 8;
const MAX_DEPTH: usize = 4;

/// With fewer different shifts, the shifts are as cheap.
const LEAST_SHIFTS: u32 = 3;

/// The bits under `mask` are those of `source`, shifted left by `shift`. The others are zero.
#[derive(Clone, Copy)]
struct Move {
    term: Value,
    source: Value,
    shift: i32,
    mask: u32,
}

pub(super) fn equivalences(ssa: &mut Ssa<Nvptx>, facts: &ValueFacts) -> Vec<Equivalence> {
    let dag = &mut ssa.dag;
    let mut equivalences = Vec::new();
    for value in dag.values() {
        if !matches!(dag.as_pure(value), Some((Op::Or, _))) || dag.width(value) != WORD {
            continue;
        }
        let moves = moves(dag, facts, value);
        let sources = moves.iter().map(|it| it.source);
        let Some(source) =
            sources.max_by_key(|&source| moves.iter().filter(|it| it.source == source).count())
        else {
            continue;
        };
        let (own, others): (SmallVec<[Move; MAX_TERMS]>, SmallVec<[Move; MAX_TERMS]>) =
            moves.iter().copied().partition(|it| it.source == source);
        if let Some(spread) = spread(dag, &own) {
            let rest = others.iter().map(|it| it.term).reduce(|a, b| dag.apply(Op::Or, &[a, b]));
            let equal = rest.map_or(spread, |rest| dag.apply(Op::Or, &[rest, spread]));
            equivalences.push(Equivalence { value, equal, reason: reasons::BIT_SPREAD });
        }
    }
    equivalences
}

/// The terms of a tree of ORs. None if there are too few or too many.
fn moves(dag: &Dag<Nvptx>, facts: &ValueFacts, root: Value) -> SmallVec<[Move; MAX_TERMS]> {
    let mut terms = SmallVec::<[Value; MAX_TERMS]>::from_slice(&[root]);
    let mut next = 0;
    while next < terms.len() && terms.len() < MAX_TERMS {
        match dag.as_pure(terms[next]) {
            Some((Op::Or, &[a, b])) => {
                terms[next] = a;
                terms.push(b);
            }
            _ => next += 1,
        }
    }
    if terms.len() < LEAST_SHIFTS as usize {
        return SmallVec::new();
    }
    terms.into_iter().map(|term| trace(dag, facts, term)).collect()
}

fn trace(dag: &Dag<Nvptx>, facts: &ValueFacts, term: Value) -> Move {
    let mut found = Move { term, source: term, shift: 0, mask: facts.of(term).may_set() as u32 };
    for _ in 0..MAX_DEPTH {
        let Some((op, operands)) = dag.as_pure(found.source) else { break };
        let constant = |position: usize| dag.as_constant(operands[position]);
        let amount = || constant(1).filter(|&amount| amount < WORD.into()).map(|amount| amount as i32);
        // The operand, how far its bits move, and the bits of the result that are its own.
        let step = match op {
            Op::And => constant(1)
                .zip(Some(operands[0]))
                .or(constant(0).zip(Some(operands[1])))
                .map(|(mask, it)| (it, 0, mask as u32)),
            Op::Shl => amount().map(|amount| (operands[0], amount, u32::MAX << amount)),
            Op::LShr | Op::AShr => amount().map(|amount| (operands[0], -amount, u32::MAX >> amount)),
            Op::Target(NvOp::FieldExtract { .. }) => {
                let length = constant(2).filter(|length| (1..WORD.into()).contains(length));
                amount()
                    .zip(length)
                    .map(|(amount, length)| (operands[0], -amount, u32::MAX >> amount & ((1 << length) - 1)))
            }
            _ => None,
        };
        match step {
            Some((source, shift, own)) if found.mask & !shifted(own, found.shift) == 0 => {
                found = Move { source, shift: found.shift + shift, ..found };
            }
            _ => break,
        }
    }
    found
}

/// To the left, or for a negative amount to the right.
fn shifted(bits: u32, amount: i32) -> u32 {
    if amount < 0 { bits.unbounded_shr(amount.unsigned_abs()) } else { bits.unbounded_shl(amount as u32) }
}

fn spread(dag: &mut Dag<Nvptx>, moves: &[Move]) -> Option<Value> {
    let moves = || moves.iter().filter(|it| it.mask != 0);
    // A product only moves bits up, so they are first brought down far enough.
    let lowering = -moves().map(|it| it.shift).min()?.min(0);
    let picked = moves().fold(0, |bits, it| bits | shifted(it.mask, -it.shift - lowering));
    let factor = moves()
        .try_fold(0u32, |factor, it| Some(factor | 1u32.checked_shl((it.shift + lowering) as u32)?))?;
    let mask = moves().fold(0, |bits, it| bits | it.mask);
    if factor.count_ones() < LEAST_SHIFTS {
        return None;
    }
    let mut taken = 0;
    for amount in (0..WORD as i32).filter(|amount| factor >> amount & 1 == 1) {
        let partial = picked << amount;
        let wanted = moves().filter(|it| it.shift + lowering == amount).fold(0, |bits, it| bits | it.mask);
        if partial & taken != 0 || partial & mask != wanted {
            return None;
        }
        taken |= partial;
    }
    let mut value = moves().next()?.source;
    for (op, bits) in [(Op::LShr, lowering as u32), (Op::And, picked), (Op::Mul, factor), (Op::And, mask)] {
        let constant = dag.constant(WORD, bits.into());
        value = dag.apply(op, &[value, constant]);
    }
    Some(value)
}
