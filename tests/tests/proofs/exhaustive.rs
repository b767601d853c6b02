//! Tries a rule on every value and every fact at narrow widths, with the code that the optimizer itself runs.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use ptx_opt_dag::Word;
use ptx_opt_dag::rules::{Expression, Question, Rule, Variable};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{every_ranged_fact, for_each_combination};
use ptx_opt_known_bits::word::mask;
use ptx_opt_nvptx::nodes::{NvOp, Op};

use crate::instance::{Instance, Term, instances};

const WIDEST: u32 = 4;

/// Offsets are 32 bits wide whatever the value's width. They are tried up to a little past it.
const WIDTHS: [u32; 5] = [1, 2, 3, WIDEST, 32];
const GREATEST_OFFSET: u128 = 6;

static FACTS_BY_WIDTH: LazyLock<BTreeMap<u32, Vec<Facts>>> =
    LazyLock::new(|| (1..=WIDEST).map(|width| (width, every_ranged_fact(width))).collect());

/// In how many narrow cases the rule applies, or the first widths at which it is wrong. `:pays` is ignored.
pub fn check(rule: &Rule<NvOp>) -> Result<usize, Vec<u32>> {
    let is_narrow = |term: &Term| term.width() <= WIDEST || term.is_constant();
    let mut narrow = instances(rule, &WIDTHS);
    narrow.retain(|instance| instance.names.values().all(is_narrow));
    narrow.iter().map(|instance| right_cases(instance).ok_or_else(|| instance.widths())).sum()
}

type Values = BTreeMap<Variable, u128>;
type Knowledge = BTreeMap<Variable, Facts>;

#[derive(Clone, Copy, PartialEq)]
enum NoValue {
    IllFormed,
    Unspecified,
}

/// How often the rule applies; `None` if it is ever wrong.
fn right_cases(instance: &Instance) -> Option<usize> {
    let free: Vec<_> = instance.names.iter().filter(|(_, term)| matches!(term, Term::Free { .. })).collect();
    let values_of = |width| (0..=if width > WIDEST { GREATEST_OFFSET } else { mask(width) }).collect();
    let choices: Vec<Vec<u128>> = free.iter().map(|(_, term)| values_of(term.width())).collect();
    let facts_by_value: BTreeMap<Variable, Vec<Vec<Facts>>> = (instance.names.iter())
        .filter(|(_, term)| !term.is_constant())
        .map(|(&variable, _)| (variable, distinct_facts(instance, variable)))
        .collect();

    let (mut cases, mut is_right) = (0, true);
    for_each_combination(&choices, |chosen| {
        let values: Values =
            free.iter().map(|(variable, _)| **variable).zip(chosen.iter().copied()).collect();
        let mut known = Knowledge::new();
        let left = evaluate(instance.left(), &values, &known);
        if left == Err(NoValue::IllFormed) || left.is_err() && instance.rule.is_refinement {
            return;
        }
        let true_of = |(variable, term): (_, &Term)| match evaluate(term, &values, &known) {
            Ok(word) if term.is_constant() => vec![Facts::constant(word.width, word.bits)],
            Ok(word) => facts_by_value[variable][word.bits as usize].clone(),
            Err(_) => vec![Facts::unknown(term.width())],
        };
        let true_facts: Vec<Vec<Facts>> = instance.names.iter().map(true_of).collect();
        for_each_combination(&true_facts, |chosen| {
            known.extend(instance.names.keys().copied().zip(chosen.iter().copied()));
            let condition = instance.rule.condition.as_ref();
            if condition.is_none_or(|condition| condition.evaluate(&|variable| known[&variable]) != 0) {
                cases += 1;
                is_right &= left.is_ok() && evaluate(&instance.right, &values, &known) == left;
            }
        });
    });
    is_right.then_some(cases)
}

/// For each value of a name, the facts that contain it: one of each kind that the rule can tell apart.
fn distinct_facts(instance: &Instance, variable: Variable) -> Vec<Vec<Facts>> {
    let mut questions: Vec<Question> = Vec::new();
    for expression in instance.expressions() {
        if let Expression::Ask(question, name) = *expression
            && name == variable
            && !questions.contains(&question)
        {
            questions.push(question);
        }
    }
    let width = instance.names[&variable].width();
    let answers = |facts: Facts| -> Vec<u128> {
        questions.iter().map(|&question| Expression::Ask(question, variable).evaluate(&|_| facts)).collect()
    };
    let all: Vec<_> = FACTS_BY_WIDTH[&width].iter().map(|&facts| (facts, answers(facts))).collect();
    let containing = |value| {
        let mut seen = HashSet::new();
        all.iter()
            .filter(|(facts, answers)| facts.contains(value) && seen.insert(answers))
            .map(|it| it.0)
            .collect()
    };
    (0..=mask(width)).map(containing).collect()
}

fn evaluate(term: &Term, values: &Values, known: &Knowledge) -> Result<Word, NoValue> {
    let bits = match term {
        Term::Free { variable, .. } => values[variable],
        Term::Literal(word) => word.bits,
        Term::Computed(expression, _) => expression.evaluate(&|variable| known[&variable]),
        Term::Op(..) if !term.fits() => return Err(NoValue::IllFormed),
        Term::Op(op, width, operands) => {
            let words = operands
                .iter()
                .map(|operand| evaluate(operand, values, known))
                .collect::<Result<Vec<_>, _>>()?;
            if *op == Op::Extract && words[1].bits > (words[0].width - width).into() {
                return Err(NoValue::IllFormed);
            }
            op.evaluate(*width, &words).ok_or(NoValue::Unspecified)?
        }
    };
    Ok(Word::new(term.width(), bits))
}
