//! Asks Z3 for a counterexample to a rule.

use std::collections::BTreeMap;

use ptx_opt_dag::rules::{Expression, Question, Rule, Variable, WIDTHS};
use ptx_opt_nvptx::nodes::{NvOp, Op};
use ptx_opt_tests::signature::fits;
use ptx_opt_tests::tools::z3;

use crate::encoding::{self, Bits, INDEX_WIDTH, number};
use crate::instance::{Instance, Term, instances};

/// Z3's own count of work, so that giving up does not depend on the machine's speed.
const RESOURCE_LIMIT: u64 = 200_000_000;

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// At this many choices of widths.
    Proved(usize),
    /// At these widths of the rule's names, the result's first.
    Refuted(Vec<u32>),
    /// The solver gave up at these widths.
    Undecided(Vec<u32>),
    /// Nothing can match the left side and meet the condition.
    Vacuous,
}

pub fn prove(rule: &Rule<NvOp>) -> Outcome {
    let instances = instances(rule, &WIDTHS);
    let answers = z3(&instances.iter().map(queries).collect::<String>());
    let answers: Vec<&str> = answers.lines().collect();
    assert_eq!(answers.len(), 2 * instances.len(), "{answers:?}");
    for (instance, answers) in instances.iter().zip(answers.chunks(2)) {
        match answers[1] {
            "unsat" => {}
            "sat" => return Outcome::Refuted(instance.widths()),
            _ => return Outcome::Undecided(instance.widths()),
        }
    }
    if answers.contains(&"sat") { Outcome::Proved(instances.len()) } else { Outcome::Vacuous }
}

/// Two questions: whether the rule can apply, and whether it can then be wrong.
fn queries(instance: &Instance) -> String {
    let mut script = Script::default();
    let mut assumed = Vec::new();
    for (&variable, term) in &instance.names {
        let value = script.term(term, &mut assumed);
        let known = script.facts_about(&value, matches!(term, Term::Free { is_constant: true, .. }));
        script.known.insert(variable, known);
    }
    let left = script.term(instance.left(), &mut assumed);
    assumed.extend(instance.condition.map(|condition| script.expression(condition).is_number("distinct", 0)));

    let mut required = Vec::new();
    let right = script.term(&instance.right, &mut required);
    let index = script.declare(INDEX_WIDTH);
    assumed.push(index.is_number("bvult", left.width));
    let [left_bit, right_bit] = [instance.left(), &instance.right].map(|side| script.bit(side, &index));
    required.push(if left.width == right.width { left_bit.is("=", &right_bit) } else { number(1, 0) });

    let all = |bits: Vec<Bits>| bits.into_iter().fold(number(1, 1), |all, bit| all.with("bvand", &bit)).text;
    format!(
        "(reset)(set-option :rlimit {RESOURCE_LIMIT})\n{}(assert (= {} #b1))(check-sat-using qfbv)\n\
         (assert (= {} #b0))(check-sat-using qfbv)\n",
        script.text,
        all(assumed),
        all(required)
    )
}

/// What an analysis may say about a value.
struct Known {
    zeros: Bits,
    ones: Bits,
    sign_bits: Bits,
}

#[derive(Default)]
pub struct Script {
    pub text: String,
    names: usize,
    free: BTreeMap<Variable, Bits>,
    known: BTreeMap<Variable, Known>,
}

impl Script {
    pub fn declare(&mut self, width: u32) -> Bits {
        self.names += 1;
        self.text += &format!("(declare-const v{} (_ BitVec {width}))\n", self.names);
        Bits { text: format!("v{}", self.names), width }
    }

    /// Any facts that are true of the value; for a constant, all of its bits.
    fn facts_about(&mut self, value: &Bits, is_constant: bool) -> Known {
        let width = value.width;
        let revealed = if is_constant { number(width, 0).not() } else { self.declare(width) };
        let claimed = self.declare(8);
        let top = value.shift("bvashr", &number(8, width.into()).with("bvsub", &claimed));
        let is_true = claimed.is_number("bvuge", 1).with("bvand", &claimed.is_number("bvule", width));
        let is_true =
            is_true.with("bvand", &top.is_number("=", 0).with("bvor", &top.not().is_number("=", 0)));
        let sign_bits = is_true.select(&claimed, &number(8, 1));
        Known { zeros: value.not().with("bvand", &revealed), ones: value.with("bvand", &revealed), sign_bits }
    }

    /// Adds to `well_formed` the bits that say that the term can exist.
    fn term(&mut self, term: &Term, well_formed: &mut Vec<Bits>) -> Bits {
        let (op, width, operands) = match term {
            Term::Free { variable, width, .. } => {
                let fresh = self.declare(*width);
                return self.free.entry(*variable).or_insert(fresh).clone();
            }
            Term::Literal(word) => return number(word.width, word.bits),
            Term::Computed(expression, width) => return self.expression(expression).resize(false, *width),
            Term::Op(op, width, operands) => (*op, *width, operands),
        };
        let (unspecified, widths) =
            (self.declare(width), operands.iter().map(Term::width).collect::<Vec<_>>());
        let is_constant = |term: &Term| !matches!(term, Term::Op(..) | Term::Free { is_constant: false, .. });
        if !fits(op, width, &widths) {
            well_formed.push(number(1, 0));
            return unspecified;
        }
        let values: Vec<Bits> = operands.iter().map(|operand| self.term(operand, well_formed)).collect();
        if op == Op::Extract {
            assert!(is_constant(&operands[1]), "an offset is written as a constant");
            well_formed.push(values[1].is_number("bvule", widths[0] - width));
        }
        encoding::operation(op, width, &values, &unspecified)
    }

    /// The bit of a term at an index inside it.
    fn bit(&mut self, term: &Term, index: &Bits) -> Bits {
        if let Term::Op(op, _, operands) = term
            && let [source, amount] = &operands[..]
            && let amount = self.term(amount, &mut Vec::new())
            && let Some(bit) =
                encoding::moved_bit(*op, source.width(), &amount, index, |index| self.bit(source, index))
        {
            return bit;
        }
        self.term(term, &mut Vec::new()).bit(index)
    }

    fn expression(&self, expression: &Expression) -> Bits {
        encoding::expression(expression, &|question, variable| {
            let known = &self.known[&variable];
            match question {
                Question::Width => number(8, known.zeros.width.into()),
                Question::Zeros => known.zeros.clone(),
                Question::Ones => known.ones.clone(),
                Question::MaySet => known.zeros.not(),
                Question::SignBits => known.sign_bits.clone(),
            }
        })
    }
}
