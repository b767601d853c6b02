//! Tries a rule on every value and every fact at narrow widths, with the code that the optimizer itself runs.

use std::collections::{BTreeMap, BTreeSet};

use ptx_opt_dag::Word;
use ptx_opt_dag::rules::{Expression, Question, Rule, Variable};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{every_fact, for_each_combination};
use ptx_opt_nvptx::nodes::{NvOp, Op};
use ptx_opt_tests::signature::fits;

use crate::instance::{Instance, Term, instances};

const WIDEST: u32 = 4;

/// Offsets are 32 bits wide whatever the value's width. They are tried up to a little past it.
const WIDTHS: [u32; 5] = [1, 2, 3, WIDEST, 32];
const GREATEST_OFFSET: u128 = 6;

/// How many narrow choices of widths the rule has, or the first at which it is wrong.
pub fn check(rule: &Rule<NvOp>) -> Result<usize, Vec<u32>> {
    let is_narrow =
        |term: &Term| term.width() <= WIDEST || matches!(term, Term::Free { is_constant: true, .. });
    let mut narrow = instances(rule, &WIDTHS);
    narrow.retain(|instance| instance.names.values().all(is_narrow));
    narrow.iter().find(|instance| !holds(instance)).map_or(Ok(narrow.len()), |wrong| Err(wrong.widths()))
}

type Values = BTreeMap<Variable, u128>;
type Knowledge = BTreeMap<Variable, Facts>;

fn holds(instance: &Instance) -> bool {
    let free: Vec<_> = instance.names.iter().filter(|(_, term)| matches!(term, Term::Free { .. })).collect();
    let values_of =
        |width| (0..=if width > WIDEST { GREATEST_OFFSET } else { (1u128 << width) - 1 }).collect();
    let choices: Vec<Vec<u128>> = free.iter().map(|(_, term)| values_of(term.width())).collect();

    let mut asked = BTreeSet::new();
    instance.condition.into_iter().for_each(|condition| add_asked(condition, &mut asked));
    add_asked_in(&instance.right, &mut asked);
    asked.retain(|variable| !matches!(instance.names[variable], Term::Free { is_constant: true, .. }));
    let facts: Vec<Vec<Facts>> =
        asked.iter().map(|variable| every_fact(instance.names[variable].width())).collect();

    let mut holds = true;
    for_each_combination(&choices, |chosen| {
        let values: Values =
            free.iter().map(|(variable, _)| **variable).zip(chosen.iter().copied()).collect();
        let exact = |(&variable, term): (_, &Term)| {
            Some((variable, Facts::constant(term.width(), evaluate(term, &values, &Knowledge::new())?.bits)))
        };
        let Some(mut known) = instance.names.iter().map(exact).collect::<Option<Knowledge>>() else { return };
        let left = evaluate(instance.left(), &values, &known);
        let true_of = |(variable, all): (_, &Vec<Facts>)| {
            all.iter().copied().filter(|f| f.contains(known[variable].ones())).collect()
        };
        let true_facts: Vec<Vec<Facts>> = asked.iter().zip(&facts).map(true_of).collect();
        for_each_combination(&true_facts, |chosen| {
            known.extend(asked.iter().copied().zip(chosen.iter().copied()));
            let applies = instance
                .condition
                .is_none_or(|condition| condition.evaluate(&|variable| known[&variable]) != 0);
            holds &= !applies || evaluate(&instance.right, &values, &known) == left;
        });
    });
    holds
}

/// `None` for a term that cannot exist, or whose value is unspecified.
fn evaluate(term: &Term, values: &Values, known: &Knowledge) -> Option<Word> {
    let bits = match term {
        Term::Free { variable, .. } => values[variable],
        Term::Literal(word) => word.bits,
        Term::Computed(expression, _) => expression.evaluate(&|variable| known[&variable]),
        Term::Op(op, width, operands) => {
            let words = operands
                .iter()
                .map(|operand| evaluate(operand, values, known))
                .collect::<Option<Vec<_>>>()?;
            let is_inside = || *op != Op::Extract || words[1].bits <= (words[0].width - width).into();
            let exists =
                fits(*op, *width, &words.iter().map(|word| word.width).collect::<Vec<_>>()) && is_inside();
            exists.then(|| op.evaluate(*width, &words))??
        }
    };
    Some(Word::new(term.width(), bits))
}

/// Adds the names whose facts an expression depends on.
fn add_asked(expression: &Expression, asked: &mut BTreeSet<Variable>) {
    match expression {
        Expression::Number(_) | Expression::Ask(Question::Width, _) => {}
        Expression::Ask(_, variable) => _ = asked.insert(*variable),
        Expression::Mask(count) => add_asked(count, asked),
        Expression::Binary(_, operands) => operands.iter().for_each(|operand| add_asked(operand, asked)),
    }
}

fn add_asked_in(term: &Term, asked: &mut BTreeSet<Variable>) {
    match term {
        Term::Computed(expression, _) => add_asked(expression, asked),
        Term::Op(_, _, operands) => operands.iter().for_each(|operand| add_asked_in(operand, asked)),
        Term::Free { .. } | Term::Literal(_) => {}
    }
}
