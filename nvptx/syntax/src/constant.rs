//! Literals and constant expressions.

use crate::OperandKind;
use crate::cursor::Cursor;
use crate::error::Result;
use crate::limits::MAX_NESTING;

pub(super) const WARP_SIZE_NAME: &str = "WARP_SZ";
const WARP_SIZE: u64 = 32;

/// The binary operators with their precedence. One that starts another comes after it.
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1),
    ("&&", 2),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("==", 6),
    ("!=", 6),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];

fn integer_literal(token: &str) -> Option<u64> {
    let digits = token.strip_suffix('U').unwrap_or(token);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    u64::from_str_radix(digits, radix).ok()
}

/// `None` also where the result would depend on whether the operands count as signed: those typing rules
/// differ from C's, and an operand without a value is merely left alone.
fn apply(operator: &str, a: u64, b: u64) -> Option<u64> {
    let sign_matters = (a | b) >> 63 == 1;
    Some(match operator {
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "<<" => a.checked_shl(b.try_into().ok()?)?,
        _ if sign_matters => return None,
        ">>" => a.checked_shr(b.try_into().ok()?)?,
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    })
}

impl<'a> Cursor<'a> {
    /// A plain integer literal, or `WARP_SZ`. After `None`, the cursor is at no particular place.
    pub fn integer(&mut self) -> Option<u64> {
        match self.number() {
            Some(token) => integer_literal(token),
            None => (self.identifier()? == WARP_SIZE_NAME).then_some(WARP_SIZE),
        }
    }

    pub fn expect_integer(&mut self) -> Result<u64> {
        let before = self.clone();
        self.integer().ok_or_else(|| before.expected("an integer"))
    }

    /// A float literal or an integer expression. After `None`, the cursor is at no particular place.
    pub fn constant(&mut self) -> Option<OperandKind<'a>> {
        let before = self.clone();
        if let Some(value) = self.integer_expression() {
            return Some(OperandKind::Integer(value));
        }
        *self = before;
        let negative = self.eat(b'-');
        let token = self.number()?;
        match (token.as_bytes(), token.len()) {
            ([b'0', b'f' | b'F', ..], 10) if !negative => {
                u32::from_str_radix(&token[2..], 16).ok().map(OperandKind::Float32)
            }
            ([b'0', b'd' | b'D', ..], 18) if !negative => {
                u64::from_str_radix(&token[2..], 16).ok().map(OperandKind::Float64)
            }
            _ if token.contains(['.', 'e', 'E']) => token
                .parse()
                .ok()
                .map(|value: f64| OperandKind::Float64(if negative { -value } else { value }.to_bits())),
            _ => None,
        }
    }

    /// After `None`, the cursor is at no particular place.
    pub fn integer_expression(&mut self) -> Option<u64> {
        self.conditional(0)
    }

    fn conditional(&mut self, depth: usize) -> Option<u64> {
        let condition = self.binary(0, depth)?;
        if !self.eat(b'?') {
            return Some(condition);
        }
        let if_true = (depth < MAX_NESTING).then(|| self.conditional(depth + 1))??;
        let if_false = self.eat(b':').then(|| self.conditional(depth + 1))??;
        Some(if condition != 0 { if_true } else { if_false })
    }

    fn binary(&mut self, tighter_than: u8, depth: usize) -> Option<u64> {
        let mut value = self.unary(depth)?;
        while !matches!(self.peek(), Some(b',' | b';' | b']'))
            && let Some(&(operator, precedence)) =
                OPERATORS.iter().find(|row| self.rest().starts_with(row.0.as_bytes()))
            && precedence > tighter_than
        {
            self.skip(operator.len());
            value = apply(operator, value, self.binary(precedence, depth + 1)?)?;
        }
        Some(value)
    }

    fn unary(&mut self, depth: usize) -> Option<u64> {
        let Some(operator) = self.peek().filter(|byte| b"+-~!(".contains(byte) && depth < MAX_NESTING) else {
            return self.integer();
        };
        self.skip(1);
        match operator {
            b'+' => self.unary(depth + 1),
            b'-' => self.unary(depth + 1).map(u64::wrapping_neg),
            b'~' => self.unary(depth + 1).map(|value| !value),
            b'!' => self.unary(depth + 1).map(|value| (value == 0).into()),
            _ => match self.dotted() {
                Some(cast) => {
                    (matches!(cast, "s64" | "u64") && self.eat(b')')).then(|| self.unary(depth + 1))?
                }
                None => self.conditional(depth + 1).filter(|_| self.eat(b')')),
            },
        }
    }
}
