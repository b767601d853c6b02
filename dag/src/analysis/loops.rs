//! Bounds loop counters by their exit tests.
//!
//! An exit test gives one bound. The other, such as that a counter never turns negative, takes induction:
//! guess that it stays where it starts, and give up each bound that a trip round the loop breaks.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::signed;

use super::focus::Focus;
use super::sweep::{Guesses, Outlook, Sweep};
use super::{Places, ValueFacts};
use crate::memo::Known;
use crate::{Function, NodeKind, Op, Target, Value};

/// How many walks trust their guesses to decide branches. A loop then keeps those after it out of reach until
/// its own guess has grown.
const TRUSTING_WALKS: usize = 6;
/// How many walks there are before all guesses are dropped.
const MAX_WALKS: usize = 12;

/// The facts at each place, those of the parameters, and whether the guesses ran out.
pub(super) fn settle<T: Target>(
    function: &Function<T>,
    target: &T,
    facts: &ValueFacts,
) -> (Places, Vec<(Value, Known)>, bool) {
    let bounds = Focus::of(function).map(|focus| bound_counters(function, target, facts, &focus));
    let (certain, is_over_budget) = bounds.unwrap_or_default();
    let last = Sweep::run(function, target, facts, &certain, (Outlook::Certain, None));
    (last.places, last.parameters, is_over_budget)
}

/// What the parameters of loop headers are sure to hold, and whether the guesses ran out.
fn bound_counters<T: Target>(
    function: &Function<T>,
    target: &T,
    facts: &ValueFacts,
    focus: &Focus,
) -> (Guesses, bool) {
    let table = &target.memo().table;
    let sweep =
        |guesses: &Guesses, outlook| Sweep::run(function, target, facts, guesses, (outlook, Some(focus)));
    let certain = sweep(&Guesses::default(), Outlook::Certain).arrived;
    let mut guesses = Guesses::default();
    for walk in 0..MAX_WALKS {
        let outlook = if walk < TRUSTING_WALKS { Outlook::Hopeful } else { Outlook::Hasty };
        let (hopeful, mut holds) = (sweep(&guesses, outlook), true);
        for &(value, guess) in &hopeful.looping {
            let grown = hopeful.arrived[value].map(|arrived| table.join(arrived, guess)).unwrap_or(guess);
            guesses[value] = guess.into();
            if grown != guess {
                let ceiling = certain[value].map(|it| table.join(it, grown)).unwrap_or(facts.known(value));
                let [guess, grown, ceiling] = [guess, grown, ceiling].map(|known| table.get(known));
                let wider = widened(guess, grown, ceiling, last_count(function, facts, value));
                (guesses[value], holds) = (table.number(wider).into(), false);
            }
        }
        if holds {
            return (hopeful.arrived, false);
        }
    }
    (certain, true)
}

/// Each bound that has moved goes on to `limit` if that is on its way, and else to that of `ceiling`.
fn widened(guess: Facts, grown: Facts, ceiling: Facts, limit: Option<u128>) -> Facts {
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
            (Op::Eq, &[a, b]) if a == next => facts.of(b).as_constant(),
            (Op::Eq, &[a, b]) if b == next => facts.of(a).as_constant(),
            _ => None,
        }
    })
}
