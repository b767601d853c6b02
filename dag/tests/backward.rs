//! What a result says about its operands never excludes operands that give such a result.

use proptest::prelude::{Just, Strategy};
use ptx_opt_dag::{NoOps, Word};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{
    every_ranged_fact, fact_with_member, for_each_combination, for_each_sample, members,
};

type Op = ptx_opt_dag::Op<NoOps>;

#[derive(Clone, Copy)]
enum Operand {
    Any(u32),
    Constant(u32),
}

/// An operation, the width of its result, and its operands.
type Shape = (Op, u32, Vec<Operand>);

/// Each operation on values of `width` bits. Fields and amounts come from `positions`, all less than that.
fn shapes(width: u32, positions: &[u32]) -> Vec<Shape> {
    use Operand::{Any, Constant};
    use ptx_opt_dag::Op::*;
    let mut shapes = vec![(Select, width, vec![Any(1), Any(width), Any(width)])];
    shapes.extend(
        [Neg, Abs, Not, CountOnes, CountLeadingZeros, ReverseBits].map(|op| (op, width, vec![Any(width)])),
    );
    let binary =
        [Add, Sub, Mul, UDiv, URem, SDiv, SRem, UMin, UMax, SMin, SMax, And, Or, Xor, Shl, LShr, AShr];
    shapes.extend(binary.map(|op| (op, width, vec![Any(width); 2])));
    shapes.extend([Eq, Ult, Slt].map(|op| (op, 1, vec![Any(width); 2])));
    for &amount in positions.iter().chain(&[width, width + 1]) {
        shapes.extend([Shl, LShr, AShr].map(|op| (op, width, vec![Any(width), Constant(amount)])));
    }
    for &narrow in positions.iter().filter(|&&narrow| narrow > 0) {
        shapes.extend([ZExt, SExt].map(|op| (op, width, vec![Any(narrow)])));
        shapes.push((Concat, width, vec![Any(narrow), Any(width - narrow)]));
        let offsets = positions.iter().filter(|&offset| offset + narrow <= width);
        shapes.extend(offsets.map(|&offset| (Extract, narrow, vec![Any(width), Constant(offset)])));
    }
    shapes
}

fn evaluate(op: Op, width: u32, operands: &[Facts], values: &[u128]) -> Option<u128> {
    let word = |(facts, &bits): (&Facts, _)| Word::new(facts.width(), bits);
    op.evaluate(width, &operands.iter().zip(values).map(word).collect::<Vec<_>>())
}

/// Checks the facts that `result` gives against each list of values that can lead to it. Giving none
/// is always right.
fn assert_keeps<'a>(op: Op, result: Facts, operands: &[Facts], lists: impl IntoIterator<Item = &'a [u128]>) {
    let given = op.operands_given(result, operands);
    if given.as_ref().is_some_and(|given| given.is_empty()) {
        return;
    }
    for values in lists {
        let keeps = |((given, known), &value): ((&Facts, &Facts), _)| {
            given.width() == known.width() && given.contains(value)
        };
        assert!(
            given.as_ref().is_some_and(|given| given.iter().zip(operands).zip(values).all(keeps)),
            "{op:?} of {operands:?} in {result:?} gives {given:?}, which excludes {values:x?}"
        );
    }
}

fn check_exhaustively((op, width, operands): Shape) {
    let family = |operand| match operand {
        Operand::Any(width) => every_ranged_fact(width),
        Operand::Constant(value) => vec![Facts::constant(32, value.into())],
    };
    let (families, results): (Vec<_>, _) =
        (operands.into_iter().map(family).collect(), every_ranged_fact(width));
    for_each_combination(&families, |operands| {
        let members_of =
            |&facts: &Facts| facts.as_constant().map_or_else(|| members(facts), |only| vec![only]);
        let mut outcomes = Vec::new();
        for_each_combination(&operands.iter().map(members_of).collect::<Vec<_>>(), |values| {
            outcomes.push((values.to_vec(), evaluate(op, width, operands, values)));
        });
        for &result in &results {
            // An unspecified result may be anything.
            let leading = outcomes.iter().filter(|(_, real)| real.is_none_or(|real| result.contains(real)));
            assert_keeps(op, result, operands, leading.map(|(values, _)| &values[..]));
        }
    });
}

#[test]
fn no_narrow_operand_is_lost() {
    for width in 1..=3 {
        shapes(width, &(0..width).collect::<Vec<_>>()).into_iter().for_each(check_exhaustively);
    }
}

#[test]
fn no_wide_operand_is_lost() {
    for width in [8, 16, 32, 64, 128] {
        for (op, result_width, operands) in shapes(width, &[0, 1, 3, width / 2, width - 1]) {
            let sample = |operand| match operand {
                Operand::Any(width) => fact_with_member(width).boxed(),
                Operand::Constant(value) => Just((Facts::constant(32, value.into()), value.into())).boxed(),
            };
            let operands: Vec<_> = operands.into_iter().map(sample).collect();
            let samples = (operands, fact_with_member(result_width), 0..3);
            for_each_sample(500, samples, |(operands, (other, member), way)| {
                let (operands, values): (Vec<Facts>, Vec<u128>) = operands.into_iter().unzip();
                let real = evaluate(op, result_width, &operands, &values).unwrap_or(member);
                let constant = |bits| Facts::constant(result_width, bits);
                // Random facts rarely hold the real result, so they are moved or stretched until they do.
                let result = match way {
                    0 => other + constant(real.wrapping_sub(member)),
                    1 => other ^ constant(real ^ member),
                    _ => other.join(constant(real)),
                };
                assert!(result.contains(real));
                assert_keeps(op, result, &operands, [&values[..]]);
            });
        }
    }
}
