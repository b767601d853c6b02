//! The generic operations and the rule language, without any real target.

use ptx_opt_dag::{NoOps, Op, RuleSet, Word};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{Check, Precision};

/// Each operation, with the widths of its result and operands when its values have `width` bits.
fn shapes(width: u32) -> Vec<(Op<NoOps>, u32, Vec<u32>)> {
    use Op::*;
    let unary = [Neg, Abs, Not, CountOnes, CountLeadingZeros, ReverseBits].map(|op| (op, width, vec![width]));
    let binary =
        [Add, Sub, Mul, UDiv, URem, SDiv, SRem, UMin, UMax, SMin, SMax, And, Or, Xor, Shl, LShr, AShr];
    let comparisons = [Eq, Ult, Slt].map(|op| (op, 1, vec![width, width]));
    let mut shapes = [&unary[..], &binary.map(|op| (op, width, vec![width, width])), &comparisons].concat();
    shapes.push((Select, width, vec![1, width, width]));
    if width > 1 {
        shapes.extend([ZExt, SExt].map(|op| (op, width, vec![width / 2])));
        shapes.push((Concat, width, vec![width / 2, width - width / 2]));
    }
    shapes
}

#[test]
fn facts_agree_with_evaluation_at_every_width() {
    for width in 1..=128 {
        for (op, result_width, widths) in shapes(width) {
            let concrete = |values: &[u128]| {
                let words: Vec<Word> =
                    widths.iter().zip(values).map(|(&width, &bits)| Word::new(width, bits)).collect();
                op.evaluate(result_width, &words)
            };
            let transfer = |operands: &[Facts]| op.facts(result_width, operands);
            let check =
                Check { name: &format!("{op:?}"), widths: &widths, transfer: &transfer, concrete: &concrete };
            if width <= 3 { check.exhaustively(Precision::Sound) } else { check.randomly(40) }
        }
    }
}

#[test]
fn malformed_rules_are_rejected_with_the_cause() {
    for (rule, cause) in [
        ("(rule r (nand x y) x)", "unknown operation `nand`"),
        ("(rule r x x)", "the left side is not an operation"),
        ("(rule r (not x) y)", "`y` is not on the left side"),
        ("(rule r (not x) x (== x 0))", "`x` is not a constant"),
        ("(rule r (not x) x (odd x))", "`(odd x)` is not an expression"),
        ("(rule r (not x))", "expected (rule NAME LEFT RIGHT [CONDITION] [:pays CONDITION])"),
        ("(rule and-self (not x) x)", "two rules are named `and-self`"),
    ] {
        let error = RuleSet::<NoOps>::with(rule).err().unwrap();
        assert!(error.starts_with(cause), "{error}");
    }
}
