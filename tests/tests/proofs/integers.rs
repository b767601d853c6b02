//! Operations and the rules' expressions as SMT-LIB integers, where a wide product is no harder than a narrow
//! one.
//!
//! A value is any integer that is congruent to it, so sums and products need no remainder. What has no
//! arithmetic meaning becomes a free variable: the encoding allows every real result, and may allow more.

use std::collections::HashMap;

use ptx_opt_dag::rules::{Expression, Operator, Question, Variable};
use ptx_opt_known_bits::word::{MAX_WIDTH, mask};
use ptx_opt_nvptx::nodes::Op;

/// The least and the greatest.
pub type Range = (u128, u128);

/// An integer formula. A truth is 0 or 1.
#[derive(Clone, PartialEq)]
pub struct Integer {
    pub text: String,
    /// `None` if it may be negative, or need more than 128 bits.
    pub range: Option<Range>,
}

pub fn number(value: u128) -> Integer {
    Integer { text: value.to_string(), range: Some((value, value)) }
}

pub fn two_to_the(exponent: u32) -> Integer {
    1u128.checked_shl(exponent).map_or_else(|| number(u128::MAX).plus(&number(1)), number)
}

impl Integer {
    fn new(text: String, range: Option<Range>) -> Self {
        match range {
            Some((least, greatest)) if least == greatest => number(least),
            _ => Self { text, range },
        }
    }

    pub fn as_number(&self) -> Option<u128> {
        self.range.and_then(|(least, greatest)| (least == greatest).then_some(least))
    }

    fn fits(&self, width: u32) -> bool {
        self.range.is_some_and(|(_, greatest)| greatest <= mask(width))
    }

    /// Unlike `as_number`, this also tells the constants that have no range.
    fn is_variable(&self) -> bool {
        self.text.contains('v')
    }

    fn with(&self, function: &str, other: &Self, range: impl Fn(Range, Range) -> Option<Range>) -> Self {
        let range = self.range.zip(other.range).and_then(|(a, b)| range(a, b));
        Self::new(format!("({function} {} {})", self.text, other.text), range)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.with("+", other, |a, b| a.0.checked_add(b.0).zip(a.1.checked_add(b.1)))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.with("-", other, |a, b| a.0.checked_sub(b.1).zip(a.1.checked_sub(b.0)))
    }

    fn times(&self, other: &Self) -> Self {
        self.with("*", other, |a, b| a.0.checked_mul(b.0).zip(a.1.checked_mul(b.1)))
    }

    fn negated(&self) -> Self {
        number(0).minus(self)
    }

    /// `truths` says, from the ranges, whether the relation must hold and whether it may.
    fn is(&self, relation: &str, other: &Self, truths: fn(Range, Range) -> (bool, bool)) -> Self {
        let (must, may) = self.range.zip(other.range).map_or((false, true), |(a, b)| truths(a, b));
        Self::new(
            format!("(ite ({relation} {} {}) 1 0)", self.text, other.text),
            Some((must.into(), may.into())),
        )
    }

    pub fn is_less(&self, other: &Self) -> Self {
        self.is("<", other, |a, b| (a.1 < b.0, a.0 < b.1))
    }

    pub fn is_at_most(&self, other: &Self) -> Self {
        other.is_less(self).not()
    }

    pub fn equals(&self, other: &Self) -> Self {
        self.is("=", other, |a, b| (a.0 == a.1 && a == b, a.0 <= b.1 && b.0 <= a.1))
    }

    pub fn not(&self) -> Self {
        self.equals(&number(0))
    }

    pub fn and(&self, other: &Self) -> Self {
        self.select(&other.not().not(), &number(0))
    }

    pub fn implies(&self, other: &Self) -> Self {
        self.select(other, &number(1))
    }

    /// Chooses the first unless `self` is 0.
    fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        match self.range {
            Some((1.., _)) => if_true.clone(),
            Some((_, 0)) => if_false.clone(),
            _ => Self::new(
                format!("(ite (= {} 0) {} {})", self.text, if_false.text, if_true.text),
                if_true.range.zip(if_false.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
            ),
        }
    }
}

/// A `width`-bit value, as an integer that is congruent to it.
#[derive(Clone)]
pub struct Value {
    pub integer: Integer,
    pub width: u32,
}

impl Value {
    /// The negative integer for a value that is known to be negative. The solver cannot see that two products
    /// are congruent unless they are equal.
    fn nearest_zero(&self) -> Integer {
        match self.integer.range {
            Some((least, _)) if least > mask(self.width - 1) => self.integer.minus(&two_to_the(self.width)),
            _ => self.integer.clone(),
        }
    }
}

/// The declarations and assertions that formulas depend on.
#[derive(Default)]
pub struct Script {
    pub text: String,
    variables: usize,
    names: HashMap<String, Integer>,
    /// Each dividend and divisor, with the quotient and remainder.
    divisions: Vec<([Integer; 2], [Integer; 2])>,
}

impl Script {
    pub fn declare(&mut self, range: Option<Range>) -> Integer {
        self.variables += 1;
        let name = format!("v{}", self.variables);
        self.text += &format!("(declare-const {name} Int)\n");
        if let Some((least, greatest)) = range {
            self.text += &format!("(assert (<= {least} {name} {greatest}))\n");
        }
        Integer::new(name, range)
    }

    pub fn assume(&mut self, truth: &Integer) {
        self.text += &format!("(assert (distinct {} 0))\n", truth.text);
    }

    /// A variable that equals the formula. It keeps the solver from multiplying out products of products.
    fn named(&mut self, integer: Integer) -> Integer {
        if !integer.text.starts_with('(') || !integer.is_variable() {
            return integer;
        }
        if let Some(name) = self.names.get(&integer.text) {
            return name.clone();
        }
        let name = self.declare(integer.range);
        self.assume(&name.equals(&integer));
        self.names.entry(integer.text).or_insert(name).clone()
    }

    fn product(&mut self, a: &Integer, b: &Integer) -> Integer {
        self.named(a.clone()).times(&self.named(b.clone()))
    }

    /// The quotient, rounded down, and the remainder. They are arbitrary unless the divisor is positive.
    fn divide(&mut self, a: &Integer, b: &Integer) -> [Integer; 2] {
        if let Some((_, results)) = self.divisions.iter().find(|([c, d], _)| a == c && b == d) {
            return results.clone();
        }
        let quotient = self.declare(a.range.zip(b.range).map(|(a, b)| (a.0 / b.1.max(1), a.1 / b.0.max(1))));
        let multiple = self.product(&quotient, b);
        let remainder = match quotient.as_number() {
            Some(_) => a.minus(&multiple),
            None => self.declare(Some((0, b.range.map_or(u128::MAX, |b| b.1.saturating_sub(1))))),
        };
        let mut facts = a.equals(&multiple.plus(&remainder)).and(&remainder.is_less(b));
        // The solver is slow to see that equal operands have one quotient.
        for ([c, d], [earlier, _]) in
            self.divisions.iter().filter(|([_, d], _)| b.is_variable() && d.is_variable())
        {
            facts = facts.and(&a.equals(c).and(&b.equals(d)).implies(&quotient.equals(earlier)));
        }
        self.assume(&number(0).is_less(b).implies(&facts));
        self.divisions.push(([a.clone(), b.clone()], [quotient.clone(), remainder.clone()]));
        [quotient, remainder]
    }

    /// The number that the low `width` bits stand for.
    pub fn unsigned(&mut self, integer: &Integer, width: u32) -> Integer {
        if integer.fits(width) {
            integer.clone()
        } else {
            self.divide(integer, &two_to_the(width))[1].clone()
        }
    }

    pub fn signed(&mut self, integer: &Integer, width: u32) -> Integer {
        let half = two_to_the(width - 1);
        if integer.fits(width - 1) {
            integer.clone()
        } else {
            self.unsigned(&integer.plus(&half), width).minus(&half)
        }
    }

    /// Whether the low `width` bits are the same.
    pub fn are_congruent(&mut self, a: &Integer, b: &Integer, width: u32) -> Integer {
        if a.fits(width) && b.fits(width) { a.equals(b) } else { self.unsigned(&a.minus(b), width).not() }
    }

    /// Two to the power of the low `width` bits, or of 128 if that is less.
    fn power(&mut self, exponent: &Integer, width: u32) -> Integer {
        let exponent = self.unsigned(exponent, width);
        let exponent = self.named(exponent);
        (0..MAX_WIDTH).rev().fold(two_to_the(MAX_WIDTH), |above, next| {
            exponent.is_at_most(&number(next.into())).select(&two_to_the(next), &above)
        })
    }

    /// Some number that the AND of two unsigned numbers can be, going by their ranges.
    fn and(&mut self, a: &Integer, b: &Integer) -> Integer {
        self.declare(Some(a.range.zip(b.range).map_or((0, u128::MAX), |(a, b)| {
            // The AND and the OR add up to the sum, and the OR is no longer than the longer operand.
            let greatest_or = mask(MAX_WIDTH - (a.1 | b.1).leading_zeros());
            if a.0 == a.1 && b.0 == b.1 {
                (a.0 & b.0, a.0 & b.0)
            } else {
                (a.0.saturating_sub(greatest_or - b.0), a.1.min(b.1))
            }
        })))
    }

    /// The quotient, rounded towards zero, and the remainder.
    fn divide_signed(&mut self, a: &Value, b: &Value) -> [Integer; 2] {
        let modulus = two_to_the(a.width);
        let [(a_is_negative, a), (b_is_negative, b)] = [a, b].map(|value| {
            let bits = self.unsigned(&value.integer, value.width);
            let is_negative = two_to_the(value.width - 1).is_at_most(&bits);
            let magnitude = is_negative.select(&modulus.minus(&bits), &bits);
            (is_negative, magnitude)
        });
        let [quotient, remainder] = self.divide(&a, &b);
        [
            a_is_negative.equals(&b_is_negative).select(&quotient, &quotient.negated()),
            a_is_negative.select(&remainder.negated(), &remainder),
        ]
    }

    /// Whether the operation has a specified result.
    pub fn is_specified(&mut self, op: Op, width: u32, operands: &[Value]) -> Integer {
        let mut equals = |at: usize, bits| self.unsigned(&operands[at].integer, width).equals(&number(bits));
        match op {
            Op::UDiv | Op::URem => equals(1, 0).not(),
            Op::SDiv | Op::SRem => {
                equals(0, 1 << (width - 1)).and(&equals(1, mask(width))).not().and(&equals(1, 0).not())
            }
            Op::Target(_) => self.declare(Some((0, 1))),
            _ => number(1),
        }
    }

    /// The result of an operation, where it is specified.
    pub fn operation(&mut self, op: Op, width: u32, operands: &[Value]) -> Integer {
        use ptx_opt_dag::Op::*;
        let (a, b) = (&operands[0], operands.get(1).unwrap_or(&operands[0]));
        let read = |script: &mut Self, value: &Value| match op {
            AShr | Slt | SExt => script.signed(&value.integer, value.width),
            _ => script.unsigned(&value.integer, value.width),
        };
        match op {
            Add => a.integer.plus(&b.integer),
            Sub => a.integer.minus(&b.integer),
            Mul => self.product(&a.nearest_zero(), &b.nearest_zero()),
            Neg => a.integer.negated(),
            UDiv | URem => {
                let (a, b) = (read(self, a), read(self, b));
                self.divide(&a, &b)[usize::from(op == URem)].clone()
            }
            SDiv | SRem => self.divide_signed(a, b)[usize::from(op == SRem)].clone(),
            Shl => {
                let factor = self.power(&b.integer, b.width);
                self.product(&a.integer, &factor)
            }
            // The bits above a field do not matter, so its source needs no remainder.
            LShr | AShr | Extract => {
                let source = if op == Extract { a.integer.clone() } else { read(self, a) };
                let divisor = self.power(&b.integer, b.width);
                if divisor.as_number() == Some(1) {
                    source
                } else {
                    self.divide(&source, &divisor)[0].clone()
                }
            }
            Eq => self.are_congruent(&a.integer, &b.integer, a.width),
            Ult | Slt => read(self, a).is_less(&read(self, b)),
            Select => read(self, a).select(&b.integer, &operands[2].integer),
            ZExt | SExt => read(self, a),
            _ => self.declare(Some((0, mask(width)))),
        }
    }

    /// An expression of the rule language, as a 128-bit value.
    pub fn expression(
        &mut self,
        expression: &Expression,
        ask: &impl Fn(Question, Variable) -> Integer,
    ) -> Integer {
        match expression {
            Expression::Number(value) => number(*value),
            Expression::Ask(question, variable) => ask(*question, *variable),
            Expression::Mask(count) => {
                let count = self.expression(count, ask);
                match count.as_number() {
                    Some(count) => number(mask(count.min(MAX_WIDTH.into()) as u32)),
                    None => self.power(&count, MAX_WIDTH).minus(&number(1)),
                }
            }
            Expression::Log2(operand) => {
                let (least, greatest) = self.expression(operand, ask).range.unwrap_or((0, u128::MAX));
                self.declare(Some((least.max(1).ilog2().into(), greatest.max(1).ilog2().into())))
            }
            Expression::Binary(operator, operands) => {
                let operands = operands.each_ref().map(|operand| self.expression(operand, ask));
                self.operator(*operator, operands)
            }
        }
    }

    fn operator(&mut self, operator: Operator, operands: [Integer; 2]) -> Integer {
        let values = operands.clone().map(|integer| Value { integer, width: MAX_WIDTH });
        let mut like = |op| self.operation(op, MAX_WIDTH, &values);
        let unsigned = |script: &mut Self| operands.each_ref().map(|it| script.unsigned(it, MAX_WIDTH));
        match operator {
            Operator::Add => like(Op::Add),
            Operator::Subtract => like(Op::Sub),
            Operator::Multiply => like(Op::Mul),
            Operator::ShiftLeft => like(Op::Shl),
            Operator::ShiftRight => like(Op::LShr),
            Operator::Equal => like(Op::Eq),
            Operator::Less => like(Op::Ult),
            Operator::Or => like(Op::Or),
            Operator::Within => self.declare(Some((0, 1))),
            Operator::Divide => {
                let [a, b] = unsigned(self);
                b.select(&self.divide(&a, &b)[0], &number(u128::MAX))
            }
            Operator::And => {
                let [a, b] = unsigned(self);
                self.and(&a, &b)
            }
            Operator::AtMost => {
                let [a, b] = unsigned(self);
                a.is_at_most(&b)
            }
            Operator::Both => {
                let [a, b] = unsigned(self);
                a.and(&b)
            }
            Operator::Either => {
                let [a, b] = unsigned(self);
                a.not().and(&b.not()).not()
            }
        }
    }
}
