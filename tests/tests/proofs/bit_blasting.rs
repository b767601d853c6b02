//! The questions about a rule, over bit vectors. The encoding is exact, so a model is a counterexample.

use std::collections::BTreeMap;

use ptx_opt_dag::rules::{Expression, Question, Variable};
use ptx_opt_nvptx::nodes::Op;

use crate::encoding::{self, Bits, INDEX_WIDTH, number};
use crate::instance::{Instance, Term};

/// Z3's own count of work, so that giving up does not depend on the machine's speed.
const RESOURCE_LIMIT: u64 = 50_000_000;

/// Asks whether anything matches the left side and meets the condition.
pub fn can_apply(instance: &Instance) -> String {
    Script::applying(instance).0.query()
}

/// Asks whether the rule can apply and be wrong.
pub fn can_be_wrong(instance: &Instance) -> String {
    let (mut script, mut required) = Script::applying(instance);
    let (left, right) = (instance.left(), &instance.right);
    let mut needs = Needs::default();
    script.term(right, &mut needs);
    required.extend(needs.well_formed.into_iter().chain(needs.specified));

    let index = script.declare(INDEX_WIDTH);
    script.assume(&index.is_number("bvult", left.width()));
    let [left_bit, right_bit] = [left, right].map(|side| script.bit(side, &index));
    required.push(if left.width() == right.width() { left_bit.is("=", &right_bit) } else { number(1, 0) });
    script.assume(&required.iter().fold(number(1, 1), |all, bit| all.with("bvand", bit)).not());
    script.query()
}

/// The bits that are all set if a term can exist, and those that are if its value is specified.
#[derive(Default)]
struct Needs {
    well_formed: Vec<Bits>,
    specified: Vec<Bits>,
}

/// What an analysis may say about a value.
pub struct Known {
    zeros: Bits,
    ones: Bits,
    sign_bits: Bits,
    least: Bits,
    greatest: Bits,
}

impl Known {
    pub fn answer(&self, question: Question) -> Bits {
        match question {
            Question::Width => number(8, self.zeros.width.into()),
            Question::Zeros => self.zeros.clone(),
            Question::Ones => self.ones.clone(),
            Question::MaySet => self.zeros.not(),
            Question::SignBits => self.sign_bits.clone(),
            Question::Least => self.least.clone(),
            Question::Greatest => self.greatest.clone(),
        }
    }
}

#[derive(Default)]
pub struct Script {
    text: String,
    names: usize,
    free: BTreeMap<Variable, Bits>,
    known: BTreeMap<Variable, Known>,
}

impl Script {
    /// Assumes that the rule applies. Also returns the bits that the left side must then set.
    fn applying(instance: &Instance) -> (Self, Vec<Bits>) {
        let (mut script, mut needs) = (Self::default(), Needs::default());
        for (&variable, term) in &instance.names {
            let value = script.term(term, &mut needs);
            let known = script.facts_about(&value, term.is_constant());
            script.known.insert(variable, known);
        }
        let Needs { well_formed: mut assumed, specified: mut required } = needs;
        if instance.rule.is_refinement {
            assumed.append(&mut required);
        }
        let condition = instance.rule.condition.as_ref();
        assumed.extend(condition.map(|condition| script.expression(condition).is_number("distinct", 0)));
        assumed.iter().for_each(|bit| script.assume(bit));
        (script, required)
    }

    pub fn query(&self) -> String {
        format!("(set-option :rlimit {RESOURCE_LIMIT})(push)\n{}(check-sat-using qfbv)(pop)\n", self.text)
    }

    pub fn assume(&mut self, bit: &Bits) {
        self.text += &format!("(assert (= {} #b1))\n", bit.text);
    }

    fn declare(&mut self, width: u32) -> Bits {
        self.names += 1;
        self.text += &format!("(declare-const v{} (_ BitVec {width}))\n", self.names);
        Bits { text: format!("v{}", self.names), width }
    }

    /// Any facts that are true of the value; for a constant, all of its bits and exact bounds.
    pub fn facts_about(&mut self, value: &Bits, is_constant: bool) -> Known {
        let width = value.width;
        let revealed = if is_constant { number(width, 0).not() } else { self.declare(width) };
        let claimed = self.declare(8);
        let top = value.shift("bvashr", &number(8, width.into()).with("bvsub", &claimed));
        let is_true = claimed.is_number("bvuge", 1).with("bvand", &claimed.is_number("bvule", width));
        let is_true =
            is_true.with("bvand", &top.is_number("=", 0).with("bvor", &top.not().is_number("=", 0)));
        let sign_bits = is_true.select(&claimed, &number(8, 1));
        let [least, greatest] = ["bvule", "bvuge"].map(|relation| {
            let claimed = if is_constant { value.clone() } else { self.declare(width) };
            claimed.is(relation, value).select(&claimed, value)
        });
        let (zeros, ones) = (value.not().with("bvand", &revealed), value.with("bvand", &revealed));
        Known { zeros, ones, sign_bits, least, greatest }
    }

    fn term(&mut self, term: &Term, needs: &mut Needs) -> Bits {
        let (op, width, operands) = match term {
            Term::Free { variable, width, .. } => {
                let fresh = self.declare(*width);
                return self.free.entry(*variable).or_insert(fresh).clone();
            }
            Term::Literal(word) => return number(word.width, word.bits),
            Term::Computed(expression, width) => return self.expression(expression).resize(false, *width),
            Term::Op(op, width, operands) => (*op, *width, operands),
        };
        if !term.fits() {
            needs.well_formed.push(number(1, 0));
            return number(width, 0);
        }
        let values: Vec<Bits> = operands.iter().map(|operand| self.term(operand, needs)).collect();
        if op == Op::Extract {
            needs.well_formed.push(values[1].is_number("bvule", values[0].width - width));
        }
        needs.specified.push(encoding::is_specified(op, width, &values));
        encoding::operation(op, width, &values)
    }

    /// The bit of a term at an index inside it.
    fn bit(&mut self, term: &Term, index: &Bits) -> Bits {
        if let Term::Op(op, _, operands) = term
            && term.fits()
            && let [source, amount] = &operands[..]
            && let amount = self.term(amount, &mut Needs::default())
            && let Some(bit) =
                encoding::moved_bit(*op, source.width(), &amount, index, |index| self.bit(source, index))
        {
            return bit;
        }
        self.term(term, &mut Needs::default()).bit(index)
    }

    fn expression(&self, expression: &Expression) -> Bits {
        encoding::expression(expression, &|question, variable| self.known[&variable].answer(question))
    }
}
