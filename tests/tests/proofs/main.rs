//! Every rule that the optimizer runs is proved, from the same definition.

mod encoding;
mod exhaustive;
mod instance;
mod solver;

use std::collections::BTreeSet;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use ptx_opt_dag::rules::{Expression, Operator, Pattern, Rule, WIDTHS};
use ptx_opt_dag::{RuleSet, Word};
use ptx_opt_known_bits::testing::corner_value;
use ptx_opt_nvptx::RULES;
use ptx_opt_nvptx::nodes::{NvOp, Op};
use ptx_opt_tests::signature::operand_widths;
use ptx_opt_tests::tools::z3;

use crate::encoding::{Bits, number};
use crate::solver::{Outcome, Script, prove};

/// Rules that are each one mistake away from a right one.
const WRONG_RULES: [&str; 8] = [
    "(and x y) x",
    "(and x y) x (within (may-set x) (may-set y))",
    "(ashr (shl x #n) #n) x (<= #n (sign-bits x))",
    "(sext (as low (extract x 0))) (extract x 0) (&& (== (width result) (width x)) (<= (width x) (+ (width low) (sign-bits x))))",
    "(zext (sext x)) (sext x)",
    "(extract (lshr x #n) #offset) (extract x (const (+ #n #offset)))",
    "(extract (zext x) 0) (zext x)",
    "(concat low 0) low",
];

fn with_rule<T>(sides: &str, inspect: impl FnOnce(&Rule<NvOp>) -> T) -> T {
    let rules = RuleSet::with(&format!("(rule tried {sides})")).unwrap();
    inspect(rules.iter().find(|rule| rule.name == "tried").unwrap())
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn every_rule_is_proved_at_every_width() {
    let mut proofs = 0;
    for rule in RULES.iter() {
        match prove(rule) {
            Outcome::Proved(count) => proofs += count,
            outcome => panic!("{}: {outcome:?}", rule.name),
        }
    }
    println!("{} rules, {proofs} proofs", RULES.iter().count());
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn wrong_rules_are_refuted() {
    // These hold at narrow widths, or wherever the result is specified.
    let subtle = ["(bfe.u x 0 #n) (and x (const (mask #n)))", "(udiv x x) 1", "(shl x 64) 0"];
    for sides in WRONG_RULES.into_iter().chain(subtle) {
        assert!(matches!(with_rule(sides, prove), Outcome::Refuted(_)), "{sides}");
    }
    assert_eq!(with_rule("(not x) x (< (width x) (sign-bits x))", prove), Outcome::Vacuous);
}

/// The matcher and the e-graph swap operands without any rule saying so.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn exactly_the_operations_called_commutative_are() {
    let binary = "add sub mul umin umax smin smax and or xor shl lshr ashr eq ult slt concat";
    assert!([Op::UDiv, Op::URem, Op::SDiv, Op::SRem].into_iter().all(|op| !op.is_commutative()));
    for name in binary.split(' ') {
        let outcome = with_rule(&format!("({name} x y) ({name} y x)"), prove);
        assert_eq!(
            matches!(outcome, Outcome::Proved(_)),
            Op::named(name).unwrap().is_commutative(),
            "{name}"
        );
    }
}

#[test]
fn every_generic_rule_holds_for_all_narrow_values() {
    for rule in RuleSet::<NvOp>::with("").unwrap().iter() {
        assert!(matches!(exhaustive::check(rule), Ok(1..)), "{}: {:?}", rule.name, exhaustive::check(rule));
    }
}

#[test]
fn wrong_rules_fail_for_some_narrow_value() {
    for sides in WRONG_RULES {
        assert!(with_rule(sides, exhaustive::check).is_err(), "{sides}");
    }
}

/// Asserts that Z3 finds each named formula equal to its value.
fn assert_encodings(script: &Script, claims: &[(String, Bits, Bits)]) {
    let simplify = |(_, formula, value): &(String, Bits, Bits)| {
        format!("(simplify (= {} {}))\n", formula.text, value.text)
    };
    let answers = z3(&(script.text.clone() + &claims.iter().map(simplify).collect::<String>()));
    assert_eq!(answers.lines().count(), claims.len(), "{answers}");
    for ((claim, _, _), answer) in claims.iter().zip(answers.lines()) {
        assert_eq!(answer, "true", "{claim}");
    }
}

fn add_operations(patterns: &[Pattern<NvOp>], found: &mut BTreeSet<Op>) {
    for pattern in patterns {
        match pattern {
            Pattern::Named(_, inner) => add_operations(std::slice::from_ref(inner), found),
            Pattern::Op(op, operands) => {
                found.insert(*op);
                add_operations(operands, found);
            }
            _ => {}
        }
    }
}

/// A proof is about the encoding, so the encoding must mean what the optimizer's own evaluator does.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn operations_are_encoded_as_they_are_evaluated() {
    let unused =
        "udiv urem sdiv srem neg abs umin umax smin smax count-ones count-leading-zeros reverse-bits";
    let mut operations: BTreeSet<Op> = unused.split(' ').map(|name| Op::named(name).unwrap()).collect();
    for rule in RULES.iter() {
        operations.insert(rule.root);
        add_operations(&rule.operands, &mut operations);
    }
    let (mut runner, mut script, mut claims) = (TestRunner::deterministic(), Script::default(), Vec::new());
    for (op, width) in operations.into_iter().flat_map(|op| WIDTHS.map(|width| (op, width))) {
        let unspecified = script.declare(width);
        for widths in operand_widths(op, width, &WIDTHS) {
            for _ in 0..if matches!(op, Op::Target(_)) { 300 } else { 25 } {
                let mut draw =
                    |&width| Word::new(width, corner_value(width).new_tree(&mut runner).unwrap().current());
                let mut words: Vec<Word> = widths.iter().map(&mut draw).collect();
                if op == Op::Extract {
                    words[1].bits %= u128::from(widths[0] - width + 1);
                }
                let operands: Vec<Bits> = words.iter().map(|word| number(word.width, word.bits)).collect();
                let value =
                    op.evaluate(width, &words).map_or(unspecified.clone(), |bits| number(width, bits));
                let index = number(encoding::INDEX_WIDTH, claims.len() as u128 % u128::from(width));
                let amount = &operands[operands.len() - 1];
                let moved =
                    encoding::moved_bit(op, widths[0], amount, &index, |index| operands[0].bit(index));
                claims.extend(
                    moved.map(|bit| {
                        (format!("{} of {op:?} of {words:x?}", index.text), bit, value.bit(&index))
                    }),
                );
                claims.push((
                    format!("{op:?} of {words:x?}"),
                    encoding::operation(op, width, &operands, &unspecified),
                    value,
                ));
            }
        }
    }
    assert_encodings(&script, &claims);
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn expressions_are_encoded_as_they_are_evaluated() {
    use Operator::*;
    let corners = [0, 1, 2, 3, 64, 127, 128, 129, 1 << 32, 1 << 127, u128::MAX];
    let mut claims = Vec::new();
    for (a, b) in corners.into_iter().flat_map(|a| corners.map(|b| (a, b))) {
        let operators = [Add, Subtract, And, Or, ShiftLeft, ShiftRight, Equal, Less, AtMost, Within, Both];
        let binary = operators.map(|op| {
            (format!("{op:?} of {a}, {b}"), Expression::Binary(op, Box::new([a, b].map(Expression::Number))))
        });
        for (claim, expression) in binary
            .into_iter()
            .chain([(format!("mask of {a}"), Expression::Mask(Box::new(Expression::Number(a))))])
        {
            let value = number(128, expression.evaluate(&|_| unreachable!("it has no names")));
            claims.push((
                claim,
                encoding::expression(&expression, &|_, _| unreachable!("it has no names")),
                value,
            ));
        }
    }
    assert_encodings(&Script::default(), &claims);
}
