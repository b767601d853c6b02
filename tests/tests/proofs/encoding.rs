//! Operations and the rules' expressions as SMT-LIB bit vectors.

use ptx_opt_dag::rules::{Expression, Operator, Question, Variable};
use ptx_opt_nvptx::nodes::{NvOp, Op, Overflow, PermuteMode};

/// A bit-vector formula.
#[derive(Clone)]
pub struct Bits {
    pub text: String,
    pub width: u32,
}

pub fn number(width: u32, value: u128) -> Bits {
    Bits { text: format!("(_ bv{value} {width})"), width }
}

impl Bits {
    fn call(function: &str, width: u32, operands: &[&Self]) -> Self {
        let operands: Vec<&str> = operands.iter().map(|operand| operand.text.as_str()).collect();
        Self { text: format!("({function} {})", operands.join(" ")), width }
    }

    pub fn with(&self, function: &str, other: &Self) -> Self {
        Self::call(function, self.width, &[self, other])
    }

    pub fn not(&self) -> Self {
        Self::call("bvnot", self.width, &[self])
    }

    /// One bit: whether the relation holds.
    pub fn is(&self, relation: &str, other: &Self) -> Self {
        Self { text: format!("(ite ({relation} {} {}) #b1 #b0)", self.text, other.text), width: 1 }
    }

    pub fn is_number(&self, relation: &str, value: u32) -> Self {
        self.is(relation, &number(self.width, value.into()))
    }

    pub fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        Self {
            text: format!("(ite (= {} #b1) {} {})", self.text, if_true.text, if_false.text),
            width: if_true.width,
        }
    }

    fn field(&self, offset: u32, width: u32) -> Self {
        Self::call(&format!("(_ extract {} {offset})", offset + width - 1), width, &[self])
    }

    pub fn bit(&self, index: &Self) -> Self {
        self.shift("bvlshr", index).field(0, 1)
    }

    pub fn resize(&self, signed: bool, width: u32) -> Self {
        let function = if signed { "sign_extend" } else { "zero_extend" };
        match width.checked_sub(self.width) {
            Some(added) => Self::call(&format!("(_ {function} {added})"), width, &[self]),
            None => self.field(0, width),
        }
    }

    /// SMT-LIB's shifts clamp too, but want one width on both sides.
    pub fn shift(&self, function: &str, amount: &Self) -> Self {
        let width = self.width.max(amount.width);
        self.resize(function == "bvashr", width)
            .with(function, &amount.resize(false, width))
            .field(0, self.width)
    }

    /// The low `length` bits, extended back to the full width.
    fn extend_from(&self, length: &Self, signed: bool) -> Self {
        let (zero, high) = (number(self.width, 0), number(self.width, 0).not().shift("bvshl", length));
        let sign = self.shift("bvlshr", &length.with("bvsub", &number(length.width, 1))).field(0, 1);
        self.with("bvand", &high.not()).with("bvor", &if signed { sign.select(&high, &zero) } else { zero })
    }
}

/// The first is the lowest.
fn concat(parts: impl Iterator<Item = Bits>) -> Bits {
    parts.reduce(|low, high| Bits::call("concat", low.width + high.width, &[&high, &low])).unwrap()
}

/// One bit: whether the operation has a specified result.
pub fn is_specified(op: Op, width: u32, operands: &[Bits]) -> Bits {
    match (op, operands) {
        (Op::UDiv | Op::URem, [_, b]) => b.is_number("distinct", 0),
        (Op::SDiv | Op::SRem, [a, b]) => {
            let is_least = a.is("=", &number(width, 1 << (width - 1)));
            is_least.with("bvand", &b.not().is_number("=", 0)).with("bvor", &b.is_number("=", 0)).not()
        }
        (Op::Target(NvOp::FieldExtract { signed }), _) if width == 64 => {
            field_extract(signed, operands, 8).is("=", &field_extract(signed, operands, 32))
        }
        _ => number(1, 1),
    }
}

/// The result of an operation, where it is specified.
pub fn operation(op: Op, width: u32, operands: &[Bits]) -> Bits {
    use ptx_opt_dag::Op::*;
    let (a, b) = (&operands[0], operands.get(1).unwrap_or(&operands[0]));
    let bits = || (0..width).map(|bit| a.field(bit, 1));
    let negated = || number(width, 0).with("bvsub", a);
    match op {
        Add => a.with("bvadd", b),
        Sub => a.with("bvsub", b),
        Mul => a.with("bvmul", b),
        UDiv => a.with("bvudiv", b),
        URem => a.with("bvurem", b),
        SDiv => a.with("bvsdiv", b),
        SRem => a.with("bvsrem", b),
        Neg => negated(),
        Abs => a.is_number("bvslt", 0).select(&negated(), a),
        UMin => a.is("bvult", b).select(a, b),
        UMax => a.is("bvult", b).select(b, a),
        SMin => a.is("bvslt", b).select(a, b),
        SMax => a.is("bvslt", b).select(b, a),
        And => a.with("bvand", b),
        Or => a.with("bvor", b),
        Xor => a.with("bvxor", b),
        Not => a.not(),
        Shl => a.shift("bvshl", b),
        LShr => a.shift("bvlshr", b),
        AShr => a.shift("bvashr", b),
        Eq => a.is("=", b),
        Ult => a.is("bvult", b),
        Slt => a.is("bvslt", b),
        Select => a.select(b, &operands[2]),
        ZExt => a.resize(false, width),
        SExt => a.resize(true, width),
        Extract => a.shift("bvlshr", b).field(0, width),
        Concat => concat(operands.iter().cloned()),
        CountOnes => bits().fold(number(width, 0), |sum, bit| sum.with("bvadd", &bit.resize(false, width))),
        CountLeadingZeros => {
            let counts = (0..width).rev().map(|count| number(width, count.into()));
            bits()
                .zip(counts)
                .fold(number(width, width.into()), |below, (bit, count)| bit.select(&count, &below))
        }
        ReverseBits => concat(bits().rev()),
        Target(op) => ptx_operation(op, width, operands),
    }
}

/// Wide enough for the sum of a few positions and clamped amounts.
pub const INDEX_WIDTH: u32 = 12;

/// One bit of an operation that only moves the bits of a `source_width`-bit operand by `amount`; `None` for
/// any other operation. Following one index is far easier for the solver than comparing chains of shifters.
pub fn moved_bit(
    op: Op,
    source_width: u32,
    amount: &Bits,
    index: &Bits,
    source_bit: impl FnOnce(&Bits) -> Bits,
) -> Option<Bits> {
    let (amount, limit) = (amount.resize(false, 128), number(INDEX_WIDTH, source_width.into()));
    let amount = amount.is_number("bvult", source_width).select(&amount.field(0, INDEX_WIDTH), &limit);
    let (above, zero) = (index.with("bvadd", &amount), number(1, 0));
    let is_inside = above.is("bvult", &limit);
    Some(match op {
        Op::LShr | Op::Extract => is_inside.select(&source_bit(&above), &zero),
        Op::AShr => source_bit(&is_inside.select(&above, &number(INDEX_WIDTH, (source_width - 1).into()))),
        Op::Shl => index.is("bvuge", &amount).select(&source_bit(&index.with("bvsub", &amount)), &zero),
        _ => return None,
    })
}

/// `bfe`, if it reads `bits` low bits of its position and length.
fn field_extract(signed: bool, operands: &[Bits], bits: u32) -> Bits {
    let shifted = operands[0].shift(if signed { "bvashr" } else { "bvlshr" }, &operands[1].field(0, bits));
    shifted.extend_from(&operands[2].field(0, bits), signed)
}

fn ptx_operation(op: NvOp, width: u32, operands: &[Bits]) -> Bits {
    let (a, b) = (&operands[0], &operands[1]);
    match op {
        NvOp::Permute(PermuteMode::Nibbles) => concat((0..4).map(|lane| {
            let offset = concat([number(3, 0), operands[2].field(4 * lane, 3)].into_iter());
            let byte = concat([a.clone(), b.clone()].into_iter()).shift("bvlshr", &offset).field(0, 8);
            operands[2].field(4 * lane + 3, 1).select(&byte.field(7, 1).resize(true, 8), &byte)
        })),
        NvOp::FieldExtract { signed } => field_extract(signed, operands, 8),
        NvOp::FieldExtend { signed, overflow: Overflow::Clamp } => a.extend_from(b, signed),
        NvOp::FieldExtend { signed, overflow: Overflow::Wrap } => {
            a.extend_from(&b.field(0, 5).resize(false, 8), signed)
        }
        NvOp::Lookup => concat((0..width).map(|bit| {
            let row = concat(operands[..3].iter().rev().map(|input| input.field(bit, 1)));
            operands[3].shift("bvlshr", &row).field(0, 1)
        })),
        _ => panic!("{op:?} needs an encoding before a rule can use it"),
    }
}

/// An expression of the rule language. `ask` gives the answer to a question, at any width.
pub fn expression(expression: &Expression, ask: &impl Fn(Question, Variable) -> Bits) -> Bits {
    let encode = |operand| self::expression(operand, ask);
    let value = match expression {
        Expression::Number(value) => number(128, *value),
        Expression::Ask(question, variable) => ask(*question, *variable),
        Expression::Mask(count) => number(128, u128::MAX).with("bvshl", &encode(count)).not(),
        Expression::Log2(operand) => {
            let operand = encode(operand);
            (1..128)
                .fold(number(7, 0), |below, bit| operand.field(bit, 1).select(&number(7, bit.into()), &below))
        }
        Expression::Binary(operator, operands) => {
            let (a, b) = (encode(&operands[0]), encode(&operands[1]));
            match operator {
                Operator::Add => a.with("bvadd", &b),
                Operator::Subtract => a.with("bvsub", &b),
                Operator::Multiply => a.with("bvmul", &b),
                Operator::Divide => a.with("bvudiv", &b),
                Operator::And => a.with("bvand", &b),
                Operator::Or => a.with("bvor", &b),
                Operator::ShiftLeft => a.with("bvshl", &b),
                Operator::ShiftRight => a.with("bvlshr", &b),
                Operator::Equal => a.is("=", &b),
                Operator::Less => a.is("bvult", &b),
                Operator::AtMost => a.is("bvule", &b),
                Operator::Within => a.with("bvand", &b).is("=", &a),
                Operator::Both => a.is_number("distinct", 0).with("bvand", &b.is_number("distinct", 0)),
                Operator::Either => a.with("bvor", &b).is_number("distinct", 0),
            }
        }
    };
    value.resize(false, 128)
}
