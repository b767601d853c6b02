//! Bounds loop counters by their exit tests.
//!
//! An exit test gives one bound. The other, such as that a counter never turns negative, takes induction:
//! guess that it stays where it starts, and give up each bound that a trip round the loop breaks.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::signed;

use super::sweep::{Guesses, Outlook, Sweep};
use super::{Places, ValueFacts};
use crate::{Function, NodeKind, Op, Target, Value};

/// How often guesses are widened before all are dropped. Each level of loops that depends on the one around
/// it can take one more.
const MAX_GUESSES: usize = 6;

/// The facts at each place, and those of the parameters.
pub(super) fn settle<T: Target>(
    function: &Function<T>,
    target: &T,
    facts: &ValueFacts,
) -> (Places, Vec<(Value, Facts)>) {
    let sweep = |guesses: &Guesses, outlook| Sweep::run(function, target, facts, guesses, outlook);
    let first = sweep(&Guesses::default(), Outlook::Certain);
    if first.looping.is_empty() {
        return (first.places, first.parameters);
    }
    let mut certain = arrivals(&first);

    let mut guesses = Guesses::default();
    for _ in 0..MAX_GUESSES {
        let hopeful = sweep(&guesses, Outlook::Hopeful);
        let (arrived, mut holds) = (arrivals(&hopeful), true);
        for &(value, guess) in &hopeful.looping {
            let grown = arrived.get(&value).map_or(guess, |&arrived| arrived.join(guess));
            holds &= grown == guess;
            let ceiling = certain.get(&value).map_or(facts[value], |&ceiling| ceiling.join(grown));
            guesses.insert(value, widened(guess, grown, ceiling, last_count(function, facts, value)));
        }
        if holds {
            if hopeful.looping.iter().all(|(value, guess)| arrived.get(value) == Some(guess)) {
                return (hopeful.places, hopeful.parameters);
            }
            certain = arrived;
            break;
        }
    }
    let last = sweep(&certain, Outlook::Certain);
    (last.places, last.parameters)
}

/// What all the edges together passed to the parameters of loop headers.
fn arrivals<T: Target>(sweep: &Sweep<T>) -> Guesses {
    sweep.looping.iter().filter_map(|&(value, _)| Some((value, *sweep.arrived.get(&value)?))).collect()
}

/// Each bound that has moved goes on to `limit` if that is on its way, and else to that of `ceiling`.
fn widened(guess: Facts, grown: Facts, ceiling: Facts, limit: Option<u128>) -> Facts {
    if grown == guess {
        return guess;
    }
    fn bounds<N: Ord + Copy>([guess, grown, ceiling]: [(N, N); 3], limit: Option<(N, N)>) -> (N, N) {
        let low = limit.map(|limit| limit.1).filter(|&low| low <= grown.0).unwrap_or(ceiling.0);
        let high = limit.map(|limit| limit.0).filter(|&high| high >= grown.1).unwrap_or(ceiling.1);
        (if grown.0 < guess.0 { low } else { grown.0 }, if grown.1 > guess.1 { high } else { grown.1 })
    }
    let (width, all) = (guess.width(), [guess, grown, ceiling]);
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

/// The constant that ends a loop when the next value of this parameter equals it. Such a test bounds nothing
/// until the counter is known to start on one side of it.
fn last_count<T: Target>(function: &Function<T>, facts: &ValueFacts, parameter: Value) -> Option<u128> {
    let (dag, node) = (&function.dag, function.dag.node(parameter));
    let &NodeKind::Parameter(header) = dag.kind(node) else { return None };
    let dominators = &function.flow.dominators;
    dominators.predecessors.of(header).iter().zip(dag.operands(node)).find_map(|(&latch, &next)| {
        let mut test = function.guard(function.closing_branch(latch, header)?)?;
        while let Some((Op::Not, &[inner])) = dag.as_pure(test) {
            test = inner;
        }
        match dag.as_pure(test)? {
            (Op::Eq, &[a, b]) if a == next => facts[b].as_constant(),
            (Op::Eq, &[a, b]) if b == next => facts[a].as_constant(),
            _ => None,
        }
    })
}
