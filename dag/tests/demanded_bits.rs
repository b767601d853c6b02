//! What each operation demands of its operands, against evaluation.

use ptx_opt_dag::{NoOps, Op, Word};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{every_fact, for_each_combination, members};
use ptx_opt_known_bits::word::mask;

const WIDTH: u32 = 3;

/// Each operation, with the widths of its result and operands.
fn shapes() -> Vec<(Op<NoOps>, u32, Vec<u32>)> {
    use Op::*;
    let binary =
        [Add, Sub, Mul, UDiv, And, Or, Xor, Shl, LShr, AShr].map(|op| (op, WIDTH, vec![WIDTH, WIDTH]));
    let unary = [Neg, Not, Abs].map(|op| (op, WIDTH, vec![WIDTH]));
    let others = [
        (Select, 2, vec![1, 2, 2]),
        (ZExt, WIDTH, vec![2]),
        (SExt, WIDTH + 1, vec![2]),
        (Concat, WIDTH, vec![1, 2]),
        (Extract, 2, vec![WIDTH, 1]),
    ];
    [&binary[..], &unary, &others].concat()
}

/// Calls `check` with each operation, its result's width, any facts about its operands, and any members of those.
fn for_each_case(check: impl Fn(Op<NoOps>, u32, &[Facts], &[Word])) {
    for (op, width, widths) in shapes() {
        for_each_combination(&Vec::from_iter(widths.iter().map(|&width| every_fact(width))), |facts| {
            for_each_combination(&Vec::from_iter(facts.iter().map(|&facts| members(facts))), |values| {
                let words =
                    Vec::from_iter(widths.iter().zip(values).map(|(&width, &bits)| Word::new(width, bits)));
                check(op, width, facts, &words);
            });
        });
    }
}

#[test]
fn bits_that_are_not_demanded_can_all_be_changed_at_once() {
    for_each_case(|op, width, facts, words| {
        let Some(right) = op.evaluate(width, words) else { return };
        for bits in 1..=mask(width) {
            for flipped in [u128::MAX, 0b101, 0b010] {
                let change = |(own, word): (usize, &Word)| {
                    Word::new(word.width, word.bits ^ flipped & !op.demanded_operand_bits(bits, own, facts))
                };
                let changed = Vec::from_iter(words.iter().enumerate().map(change));
                assert_eq!(
                    op.evaluate(width, &changed).map(|it| it & bits),
                    Some(right & bits),
                    "{op:?} {facts:?} {bits}"
                );
            }
        }
    });
}

#[test]
fn unchanged_bits_are_those_of_the_operand() {
    for_each_case(|op, width, facts, words| {
        for (own, word) in words.iter().enumerate().take(2) {
            let differing = op.evaluate(width, words).map_or(0, |result| result ^ word.bits);
            assert_eq!(differing & op.unchanged_bits(own, facts), 0, "{op:?} {facts:?}");
        }
    });
}
