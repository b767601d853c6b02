//! Proves rules that multiply or divide, over the integers. It cannot refute one: the encoding is not exact.

use std::collections::BTreeMap;

use ptx_opt_dag::rules::{Expression, Operator, Question, Variable};
use ptx_opt_known_bits::testing::for_each_combination;
use ptx_opt_known_bits::word::{MAX_WIDTH, mask};
use ptx_opt_nvptx::nodes::Op;

use crate::instance::{Instance, Term};
use crate::integers::{Integer, Range, Script, Value, number, two_to_the};
use crate::solver::answers;

/// It is Z3's complete procedure for polynomials that finds most proofs. Its heuristics only delay that.
const NO_HEURISTICS: &str = ":arith.nl.grobner false :arith.nl.horner false :arith.nl.tangents false \
    :arith.nl.order false :arith.nl.optimize_bounds false :arith.nl.nra_check_assignment false :arith.nl.delay 0";

/// The options of each attempt at a case, and Z3's own count of the work allowed. A search that does not end
/// soon rarely ends at all, so short attempts with different seeds do better than a long one.
const ATTEMPTS: [(&str, u64); 6] = [
    (NO_HEURISTICS, 200_000),
    ("", 200_000),
    (NO_HEURISTICS, 200_000),
    (NO_HEURISTICS, 400_000),
    ("", 400_000),
    (NO_HEURISTICS, 400_000),
];

pub fn multiplies_or_divides(instance: &Instance) -> bool {
    instance.operations().any(|op| matches!(op, Op::Mul | Op::UDiv | Op::URem | Op::SDiv | Op::SRem))
        || instance
            .expressions()
            .any(|it| matches!(it, Expression::Binary(Operator::Multiply | Operator::Divide, _)))
}

pub fn proves(instance: &Instance) -> bool {
    let mut open: Vec<String> =
        cases(instance).iter().filter_map(|case| can_be_wrong(instance, case)).collect();
    for (seed, (options, limit)) in ATTEMPTS.into_iter().enumerate() {
        if open.is_empty() {
            break;
        }
        let query = |script| {
            let tactic =
                format!("(then simplify propagate-values (using-params smt :random_seed {seed} {options}))");
            format!(
                "(set-option :rlimit 0)(push){script}(set-option :rlimit {limit})(check-sat-using {tactic})(pop)"
            )
        };
        let answers = answers(&open.iter().map(query).collect::<Vec<_>>());
        if answers.iter().any(|answer| answer == "sat") {
            return false;
        }
        open = open.into_iter().zip(answers).filter(|(_, answer)| answer != "unsat").map(|it| it.0).collect();
    }
    open.is_empty()
}

/// The range of each free name.
type Case = BTreeMap<Variable, Range>;

/// Cases that cover every value, and in which logarithms, and signs if they matter, are fixed.
fn cases(instance: &Instance) -> Vec<Case> {
    let has_logarithm = |variable| {
        instance.expressions().any(|expression| {
            matches!(expression, Expression::Log2(of) if matches!(**of, Expression::Ask(_, it) if it == variable))
        })
    };
    let signs_matter = instance.operations().any(|op| matches!(op, Op::SDiv | Op::SRem | Op::SExt));
    let free = instance.names.iter().filter(|(_, term)| matches!(term, Term::Free { .. }));
    let choices: Vec<Vec<(Variable, Range)>> = free
        .map(|(&variable, term)| {
            let width = term.width();
            let starts = match (has_logarithm(variable), signs_matter) {
                (true, _) => (0..width).flat_map(|bit| [1 << bit, (1 << bit) + 1]).collect(),
                (false, true) => vec![1 << (width - 1)],
                (false, false) => Vec::new(),
            };
            partition(width, starts).into_iter().map(|range| (variable, range)).collect()
        })
        .collect();
    let mut cases = Vec::new();
    for_each_combination(&choices, |chosen| cases.push(chosen.iter().copied().collect()));
    cases
}

/// All the numbers of a width, as ranges that begin at 0 and at each of the ascending `starts`.
fn partition(width: u32, mut starts: Vec<u128>) -> Vec<Range> {
    starts.dedup();
    starts.retain(|&start| start <= mask(width));
    let ends = starts.iter().map(|next| next - 1).chain([mask(width)]);
    [0].iter().chain(&starts).copied().zip(ends).collect()
}

/// A script that has a model if the rule can be wrong. `None` if the ranges alone rule out the condition.
fn can_be_wrong(instance: &Instance, case: &Case) -> Option<String> {
    let mut script = Script::default();
    let free = case.iter().map(|(&variable, &range)| (variable, script.declare(Some(range)))).collect();
    let mut sides = Sides { instance, script, free, answers: Vec::new() };
    sides.answer_questions();
    if let Some(condition) = &instance.rule.condition {
        let holds = sides.expression(condition);
        let holds = sides.script.unsigned(&holds, MAX_WIDTH);
        if holds.as_number() == Some(0) {
            return None;
        }
        sides.script.assume(&holds);
    }
    let [left, right] = [instance.left(), &instance.right].map(|side| sides.term(side));
    let mut script = sides.script;
    script.assume(&left.is_well_formed);
    if instance.rule.is_refinement {
        script.assume(&left.is_specified);
    }
    let same_bits = script.are_congruent(&left.value.integer, &right.value.integer, left.value.width);
    let same_width = number((left.value.width == right.value.width).into());
    let required = [left.is_specified, right.is_well_formed, right.is_specified, same_width];
    script.assume(&required.iter().fold(same_bits, |all, next| all.and(next)).not());
    Some(script.text)
}

struct Encoded {
    value: Value,
    is_well_formed: Integer,
    is_specified: Integer,
}

struct Sides<'a> {
    instance: &'a Instance<'a>,
    script: Script,
    free: BTreeMap<Variable, Integer>,
    answers: Vec<((Question, Variable), Integer)>,
}

impl Sides<'_> {
    /// Gives each question of the rule any answer that is true of the value.
    fn answer_questions(&mut self) {
        for expression in self.instance.expressions() {
            if let Expression::Ask(question, variable) = *expression
                && self.answers.iter().all(|(asked, _)| *asked != (question, variable))
            {
                let term = &self.instance.names[&variable];
                let value = self.term(term).value;
                let answer = answer(&mut self.script, question, &value, term.is_constant());
                self.answers.push(((question, variable), answer));
            }
        }
    }

    fn expression(&mut self, expression: &Expression) -> Integer {
        self.script.expression(expression, &|question, variable| {
            self.answers.iter().find(|(asked, _)| *asked == (question, variable)).unwrap().1.clone()
        })
    }

    fn term(&mut self, term: &Term) -> Encoded {
        let (mut is_well_formed, mut is_specified) = (number(term.fits().into()), number(1));
        let integer = match term {
            Term::Free { variable, .. } => self.free[variable].clone(),
            Term::Literal(word) => number(word.bits),
            Term::Computed(expression, _) => self.expression(expression),
            Term::Op(..) if !term.fits() => number(0),
            Term::Op(op, width, operands) => {
                let mut values = Vec::new();
                for operand in operands {
                    let operand = self.term(operand);
                    is_well_formed = is_well_formed.and(&operand.is_well_formed);
                    is_specified = is_specified.and(&operand.is_specified);
                    values.push(operand.value);
                }
                if let (Op::Extract, [source, offset]) = (op, &values[..]) {
                    let offset = self.script.unsigned(&offset.integer, offset.width);
                    is_well_formed =
                        is_well_formed.and(&offset.is_at_most(&number((source.width - width).into())));
                }
                is_specified = is_specified.and(&self.script.is_specified(*op, *width, &values));
                self.script.operation(*op, *width, &values)
            }
        };
        Encoded { value: Value { integer, width: term.width() }, is_well_formed, is_specified }
    }
}

/// Any answer that an analysis may give about the value. Known bits are free, except those of a constant.
pub fn answer(script: &mut Script, question: Question, value: &Value, is_constant: bool) -> Integer {
    let Value { ref integer, width } = *value;
    match question {
        Question::Width => number(width.into()),
        Question::Ones | Question::MaySet | Question::Least | Question::Greatest if is_constant => {
            script.unsigned(integer, width)
        }
        Question::Zeros | Question::Ones | Question::MaySet => script.declare(Some((0, mask(width)))),
        Question::Least | Question::Greatest => {
            let (bound, unsigned) = (script.declare(Some((0, mask(width)))), script.unsigned(integer, width));
            let [low, high] =
                if question == Question::Least { [&bound, &unsigned] } else { [&unsigned, &bound] };
            script.assume(&low.is_at_most(high));
            bound
        }
        Question::SignBits => {
            let (count, signed) = (script.declare(Some((1, width.into()))), script.signed(integer, width));
            for at_least in 2..=width {
                let limit = two_to_the(width - at_least);
                let fits = signed.is_less(&limit).and(&number(0).is_at_most(&signed.plus(&limit)));
                script.assume(&number(at_least.into()).is_at_most(&count).implies(&fits));
            }
            count
        }
    }
}
