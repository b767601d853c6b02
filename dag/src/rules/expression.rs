//! The language of conditions and computed constants: unsigned 128-bit numbers, with 0 as false.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::{MAX_WIDTH, mask};

use super::Variable;

#[derive(Clone)]
pub enum Expression {
    Number(u128),
    Ask(Question, Variable),
    /// As many low ones as its operand says.
    Mask(Box<Self>),
    /// The position of its operand's highest one; 0 for 0.
    Log2(Box<Self>),
    Binary(Operator, Box<[Self; 2]>),
}

/// What a rule can ask about a matched value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Width,
    Zeros,
    /// For a constant, this is its value.
    Ones,
    MaySet,
    SignBits,
    /// The bounds of its unsigned range.
    Least,
    Greatest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// All ones for a zero divisor.
    Divide,
    And,
    Or,
    ShiftLeft,
    ShiftRight,
    Equal,
    Less,
    AtMost,
    /// Every bit of the first is set in the second.
    Within,
    Both,
    Either,
}

impl Question {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "width" => Self::Width,
            "zeros" => Self::Zeros,
            "ones" => Self::Ones,
            "may-set" => Self::MaySet,
            "sign-bits" => Self::SignBits,
            "least" => Self::Least,
            "greatest" => Self::Greatest,
            _ => return None,
        })
    }

    fn answer(self, facts: Facts) -> u128 {
        match self {
            Self::Width => facts.width().into(),
            Self::Zeros => facts.zeros(),
            Self::Ones => facts.ones(),
            Self::MaySet => facts.may_set(),
            Self::SignBits => facts.sign_bits().into(),
            Self::Least => facts.unsigned_min(),
            Self::Greatest => facts.unsigned_max(),
        }
    }
}

impl Operator {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "&" => Self::And,
            "|" => Self::Or,
            "<<" => Self::ShiftLeft,
            ">>" => Self::ShiftRight,
            "==" => Self::Equal,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            "within" => Self::Within,
            "&&" => Self::Both,
            "||" => Self::Either,
            _ => return None,
        })
    }

    fn apply(self, a: u128, b: u128) -> u128 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a.checked_div(b).unwrap_or(u128::MAX),
            Self::And => a & b,
            Self::Or => a | b,
            Self::ShiftLeft => a.unbounded_shl(bit_count(b)),
            Self::ShiftRight => a.unbounded_shr(bit_count(b)),
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
            Self::AtMost => (a <= b).into(),
            Self::Within => (a & !b == 0).into(),
            Self::Both => (a != 0 && b != 0).into(),
            Self::Either => (a != 0 || b != 0).into(),
        }
    }
}

fn bit_count(number: u128) -> u32 {
    number.min(MAX_WIDTH.into()) as u32
}

impl Expression {
    pub fn evaluate(&self, facts_of: &impl Fn(Variable) -> Facts) -> u128 {
        match self {
            Self::Number(number) => *number,
            Self::Ask(question, variable) => question.answer(facts_of(*variable)),
            Self::Mask(count) => mask(bit_count(count.evaluate(facts_of))),
            Self::Log2(number) => number.evaluate(facts_of).checked_ilog2().unwrap_or(0).into(),
            Self::Binary(operator, operands) => match (operator, operands[0].evaluate(facts_of)) {
                (Operator::Both, 0) => 0,
                (_, first) => operator.apply(first, operands[1].evaluate(facts_of)),
            },
        }
    }
}
