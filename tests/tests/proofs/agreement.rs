//! A proof is about an encoding, so the encodings must mean what the optimizer's own evaluators do.

use std::collections::BTreeSet;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use ptx_opt_dag::Word;
use ptx_opt_dag::rules::{Expression, Operator, Question, WIDTHS};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{corner_value, fact_with_member};
use ptx_opt_known_bits::word::{MAX_WIDTH, mask};
use ptx_opt_nvptx::RULES;
use ptx_opt_nvptx::nodes::Op;
use ptx_opt_tests::signature::operand_widths;

use crate::encoding::{self, Bits, number};
use crate::instance::instances;
use crate::integers::{self, Integer, Script, Value};
use crate::solver::answers;
use crate::{arithmetic, bit_blasting};

const QUESTIONS: [Question; 7] = {
    use Question::*;
    [Width, Zeros, Ones, MaySet, SignBits, Least, Greatest]
};

/// A name for failures, and a query.
type Claim = (String, String);

fn assert_answers(claims: Vec<Claim>, expected: &str) {
    let (names, queries): (Vec<String>, Vec<String>) = claims.into_iter().unzip();
    for (name, answer) in names.iter().zip(answers(&queries)) {
        assert_eq!(answer, expected, "{name}");
    }
}

fn draw<S: Strategy>(runner: &mut TestRunner, strategy: S) -> S::Value {
    strategy.new_tree(runner).unwrap().current()
}

/// Each operation that a rule or lemma may use, with a result width and operands, `count` times over.
fn operation_samples(count: impl Fn(Op) -> usize) -> Vec<(Op, u32, Vec<Word>)> {
    let unused = ["count-ones", "count-leading-zeros", "reverse-bits"];
    let mut operations: BTreeSet<Op> = unused.map(|name| Op::named(name).unwrap()).into();
    for instance in RULES.iter().flat_map(|rule| instances(rule, &WIDTHS)) {
        operations.extend(instance.operations());
    }
    let (mut runner, mut samples) = (TestRunner::deterministic(), Vec::new());
    for (op, width) in operations.into_iter().flat_map(|op| WIDTHS.map(|width| (op, width))) {
        for widths in operand_widths(op, width, &WIDTHS) {
            for _ in 0..count(op) {
                let mut words: Vec<Word> = widths
                    .iter()
                    .map(|&width| Word::new(width, draw(&mut runner, corner_value(width))))
                    .collect();
                if op == Op::Extract {
                    words[1].bits %= u128::from(widths[0] - width + 1);
                }
                samples.push((op, width, words));
            }
        }
        if is_division(op) {
            let least = 1 << (width - 1);
            for operands in [[least, mask(width)], [least + 1, mask(width)], [least, least], [1, 0]] {
                samples.push((op, width, operands.map(|bits| Word::new(width, bits)).into()));
            }
        }
    }
    samples
}

fn is_division(op: Op) -> bool {
    matches!(op, Op::UDiv | Op::URem | Op::SDiv | Op::SRem)
}

/// Each form of expression, with a name, on the values of the names 0 and 1.
fn expression_samples() -> Vec<(String, Expression, [u128; 2])> {
    use Operator::*;
    let operators = [
        Add, Subtract, Multiply, Divide, And, Or, ShiftLeft, ShiftRight, Equal, Less, AtMost, Within, Both,
        Either,
    ];
    let corners = [0, 1, 2, 3, 64, 127, 128, 129, 1 << 32, 1 << 127, u128::MAX];
    let names = [0, 1].map(|variable| Expression::Ask(Question::Ones, variable));
    let mut samples = Vec::new();
    for a in corners {
        samples.push((format!("mask of {a}"), Expression::Mask(Box::new(names[0].clone())), [a, 0]));
        samples.push((format!("log2 of {a}"), Expression::Log2(Box::new(names[0].clone())), [a, 0]));
        for (b, op) in corners.into_iter().flat_map(|b| operators.map(|op| (b, op))) {
            samples.push((
                format!("{op:?} of {a}, {b}"),
                Expression::Binary(op, Box::new(names.clone())),
                [a, b],
            ));
        }
    }
    samples
}

fn evaluate(expression: &Expression, values: [u128; 2]) -> u128 {
    expression.evaluate(&|variable| Facts::constant(MAX_WIDTH, values[variable]))
}

fn equal(name: String, formula: &Bits, value: &Bits) -> Claim {
    (name, format!("(simplify (= {} {}))\n", formula.text, value.text))
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn bit_vector_operations_are_as_evaluated() {
    let mut claims = Vec::new();
    for (op, width, words) in operation_samples(|op| if matches!(op, Op::Target(_)) { 300 } else { 25 }) {
        let (name, result) = (format!("{op:?} of {words:x?}"), op.evaluate(width, &words));
        let operands: Vec<Bits> = words.iter().map(|word| number(word.width, word.bits)).collect();
        let is_specified = encoding::is_specified(op, width, &operands);
        claims.push(equal(
            format!("whether {name} is specified"),
            &is_specified,
            &number(1, result.is_some().into()),
        ));
        let Some(value) = result.map(|bits| number(width, bits)) else { continue };
        let index = number(encoding::INDEX_WIDTH, (claims.len() / 3) as u128 % u128::from(width));
        let amount = &operands[operands.len() - 1];
        let moved = encoding::moved_bit(op, words[0].width, amount, &index, |index| operands[0].bit(index));
        claims.extend(moved.map(|bit| equal(format!("{} of {name}", index.text), &bit, &value.bit(&index))));
        claims.push(equal(name, &encoding::operation(op, width, &operands), &value));
    }
    assert_answers(claims, "true");
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn bit_vector_expressions_are_as_evaluated() {
    let claim = |(name, expression, values): (String, Expression, [u128; 2])| {
        let formula = encoding::expression(&expression, &|_, variable| number(MAX_WIDTH, values[variable]));
        equal(name, &formula, &number(MAX_WIDTH, evaluate(&expression, values)))
    };
    assert_answers(expression_samples().into_iter().map(claim).collect(), "true");
}

/// A variable that is congruent to the word, with a range that is exact, loose or missing.
fn integer_for(script: &mut Script, runner: &mut TestRunner, Word { width, bits }: Word) -> Integer {
    let (down, up, form) = draw(runner, (corner_value(width), corner_value(width), 0..6));
    let (number, modulus) = (integers::number(bits), integers::two_to_the(width));
    let (range, exact) = match form {
        0 => return number,
        1 => return number.plus(&modulus),
        2 => (None, number.minus(&modulus)),
        3 => (Some((0, mask(width))), number),
        _ => (Some((bits.saturating_sub(down), bits.saturating_add(up))), number),
    };
    let variable = script.declare(range);
    script.text += &format!("(assert (= {} {}))\n", variable.text, exact.text);
    variable
}

/// Requires the formula to be congruent to the word, and inside its own range. It uses nothing under test.
fn require(script: &mut Script, Integer { text, range }: &Integer, Word { width, bits }: Word) {
    script.text += &format!("(assert (= (mod {text} (+ {} 1)) {bits}))\n", mask(width));
    script.text.extend(range.map(|(least, greatest)| format!("(assert (<= {least} {text} {greatest}))\n")));
}

fn is_possible(name: String, script: &str) -> Claim {
    (name, format!("(push){script}(check-sat-using (then simplify propagate-values solve-eqs smt))(pop)\n"))
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn integer_operations_allow_the_evaluated_result() {
    let (mut runner, mut claims) = (TestRunner::deterministic(), Vec::new());
    for (op, width, words) in operation_samples(|op| if is_division(op) { 20 } else { 3 }) {
        let (mut script, result) = (Script::default(), op.evaluate(width, &words));
        // Twice, because a division is related to earlier ones.
        for _ in 0..if is_division(op) { 2 } else { 1 } {
            let value =
                |&word| Value { integer: integer_for(&mut script, &mut runner, word), width: word.width };
            let operands: Vec<Value> = words.iter().map(value).collect();
            let is_specified = script.is_specified(op, width, &operands);
            require(&mut script, &is_specified, Word::new(1, result.is_some().into()));
            // Even an unspecified result must leave the script a model.
            let formula = script.operation(op, width, &operands);
            if let Some(bits) = result {
                require(&mut script, &formula, Word::new(width, bits));
            }
        }
        claims.push(is_possible(format!("{op:?} of {words:x?}:\n{}", script.text), &script.text));
    }
    assert_answers(claims, "sat");
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn integer_expressions_allow_the_evaluated_result() {
    let mut runner = TestRunner::deterministic();
    let claim = |(name, expression, values): (String, Expression, [u128; 2])| {
        let mut script = Script::default();
        let operands = values.map(|bits| integer_for(&mut script, &mut runner, Word::new(MAX_WIDTH, bits)));
        let formula = script.expression(&expression, &|_, variable| operands[variable].clone());
        require(&mut script, &formula, Word::new(MAX_WIDTH, evaluate(&expression, values)));
        is_possible(format!("{name}:\n{}", script.text), &script.text)
    };
    assert_answers(expression_samples().into_iter().map(claim).collect(), "sat");
}

/// An encoding that left out some facts would prove rules that are wrong under them.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn both_encodings_allow_the_answers_of_real_facts() {
    let (mut runner, mut claims) = (TestRunner::deterministic(), Vec::new());
    for width in WIDTHS.repeat(8) {
        let (loose, member) = draw(&mut runner, fact_with_member(width));
        for (facts, is_constant) in [(loose, false), (Facts::constant(width, member), true)] {
            let (mut bits, mut script) = (bit_blasting::Script::default(), Script::default());
            let known = bits.facts_about(&number(width, member), is_constant);
            let value =
                Value { integer: integer_for(&mut script, &mut runner, Word::new(width, member)), width };
            for question in QUESTIONS {
                let real = Expression::Ask(question, 0).evaluate(&|_| facts);
                bits.assume(
                    &known.answer(question).resize(false, MAX_WIDTH).is("=", &number(MAX_WIDTH, real)),
                );
                let answer = arithmetic::answer(&mut script, question, &value, is_constant);
                require(&mut script, &answer, Word::new(MAX_WIDTH, real));
            }
            claims.push((format!("bit vectors: {member} in {facts:?}"), bits.query()));
            claims.push(is_possible(format!("integers: {member} in {facts:?}"), &script.text));
        }
    }
    assert_answers(claims, "sat");
}
