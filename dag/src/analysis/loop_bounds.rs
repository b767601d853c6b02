//! Bounds loop counters by their exit tests.
//!
//! An exit test gives one bound. The other, such as that a counter never turns negative, takes induction:
//! guess that it stays where it starts, and give up each bound that a trip round the loop breaks.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::signed;

use super::ValueFacts;
use super::slice::Slice;
use super::walk::{Mode, PhiFacts, walk_slice};
use crate::{NodeKind, Op, Ssa, Target, Value};

/// How many walks trust their guesses to decide branches. Such a walk gets past only one more of several loops in
/// a row, so there must be few.
const OPTIMISTIC_WALKS: usize = 6;
/// How many walks there are before all guesses are dropped.
const MAX_WALKS: usize = 12;

#[derive(Default)]
pub(super) struct LoopBounds {
    /// What the phis of loop headers are sure to hold.
    pub of_phis: PhiFacts,
    /// Whether the guesses did not settle, so that only the exit tests' own bounds are known.
    pub is_over_budget: bool,
}

pub(super) fn find<T: Target>(ssa: &Ssa<T>, target: &T, facts: &ValueFacts) -> LoopBounds {
    let Some(slice) = Slice::of(ssa) else { return LoopBounds::default() };
    let table = &target.cache().table;
    let mut guesses = PhiFacts::default();
    let first = walk_slice(ssa, target, facts, &slice, &guesses, Mode::Pessimistic);
    let certain = first.incoming;
    // Where no branch is plainly decided, trusting the guesses would mostly just take more walks.
    let optimistic_walks = if first.decides_any_guard { OPTIMISTIC_WALKS } else { 0 };
    for walk in 0..MAX_WALKS {
        let mode = if walk < optimistic_walks { Mode::Optimistic } else { Mode::Widening };
        let outcome = walk_slice(ssa, target, facts, &slice, &guesses, mode);
        let mut is_stable = true;
        for &(phi, guess) in &outcome.assumed {
            guesses[phi] = guess.into();
            let grown = outcome.incoming[phi].map(|incoming| table.join(incoming, guess)).unwrap_or(guess);
            if grown != guess {
                let ceiling = certain[phi].map(|it| table.join(it, grown)).unwrap_or(facts.known(phi));
                let [guess, grown, ceiling] = [guess, grown, ceiling].map(|known| table.get(known));
                guesses[phi] =
                    table.intern(widened(guess, grown, ceiling, last_count(ssa, facts, phi))).into();
                is_stable = false;
            }
        }
        if is_stable {
            return LoopBounds { of_phis: outcome.incoming, is_over_budget: false };
        }
    }
    LoopBounds { of_phis: certain, is_over_budget: true }
}

/// Widening with thresholds: each bound that has moved goes on to `limit` if that is on its way, and else to that of `ceiling`.
fn widened(guess: Facts, grown: Facts, ceiling: Facts, limit: Option<u128>) -> Facts {
    fn bounds<N: Ord + Copy>([guess, grown, ceiling]: [(N, N); 3], limit: Option<(N, N)>) -> (N, N) {
        let low = limit.map(|limit| limit.1).filter(|&low| low <= grown.0).unwrap_or(ceiling.0);
        let high = limit.map(|limit| limit.0).filter(|&high| high >= grown.1).unwrap_or(ceiling.1);
        (if grown.0 < guess.0 { low } else { grown.0 }, if grown.1 > guess.1 { high } else { grown.1 })
    }
    let width = guess.width();
    let all = [guess, grown, ceiling];
    let neighbours = limit.map(|limit| (limit.wrapping_sub(1), limit.wrapping_add(1)));
    let cut = |bits| Facts::constant(width, bits).ones();
    let (low, high) = bounds(
        all.map(|facts| (facts.unsigned_min(), facts.unsigned_max())),
        neighbours.map(|(below, above)| (cut(below), cut(above))),
    );
    let (signed_low, signed_high) = bounds(
        all.map(|facts| (facts.signed_min(), facts.signed_max())),
        neighbours.map(|(below, above)| (signed(width, below), signed(width, above))),
    );
    let ranges = Facts::between(width, low, high).meet(Facts::signed_between(width, signed_low, signed_high));
    ranges.and_then(|ranges| ranges.meet(ceiling)).map_or(ceiling, |widened| widened.join(grown))
}

/// The constant that ends a loop when the next value of this phi equals it. Such a test bounds nothing
/// until the counter is known to start on one side of it.
fn last_count<T: Target>(ssa: &Ssa<T>, facts: &ValueFacts, phi: Value) -> Option<u128> {
    let dag = &ssa.dag;
    let node = ssa.dag.node(phi);
    let &NodeKind::Phi(header) = dag.kind(node) else { return None };
    ssa.predecessors(header).iter().zip(dag.operands(node)).find_map(|(&latch, &next)| {
        match ssa.latch_test(latch, header)? {
            (Op::Eq, &[a, b]) if a == next => facts.of(b).as_constant(),
            (Op::Eq, &[a, b]) if b == next => facts.of(a).as_constant(),
            _ => None,
        }
    })
}
