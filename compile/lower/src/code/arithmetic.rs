//! Integer arithmetic beyond the plain instructions: extremes, overflow and saturation.

use ptx_opt_ir::{IntegerOp, Predicate};
use ptx_opt_known_bits::word::{mask, signed};

use super::{Code, Scalar, sign};

fn less(is_signed: bool) -> Predicate {
    if is_signed { Predicate::Slt } else { Predicate::Ult }
}

impl Code<'_> {
    pub fn negated_if(&self, bit: Scalar, value: Scalar) -> Scalar {
        self.select(bit, self.sub(value.like(0), value), value)
    }

    pub fn abs(&self, value: Scalar) -> Scalar {
        match value.width {
            2..=64 => self.compute(
                value.width,
                format_args!("abs.s{}", value.register_width()),
                &[self.extended(value, true)],
            ),
            _ => self.negated_if(self.is_negative(value), value),
        }
    }

    pub fn extremum(&self, is_greatest: bool, is_signed: bool, a: Scalar, b: Scalar) -> Scalar {
        let (name, [if_less, otherwise]) = if is_greatest { ("max", [b, a]) } else { ("min", [a, b]) };
        let (letter, bits) = (sign(is_signed), a.register_width());
        match a.width {
            2..=64 => self.compute(
                a.width,
                format_args!("{name}.{letter}{bits}"),
                &[a, b].map(|it| self.extended(it, is_signed)),
            ),
            _ => self.select(self.compare(less(is_signed), a, b), if_less, otherwise),
        }
    }

    /// -1, 0 or 1, as the first is less than the second, equal to it or greater.
    pub fn order(&self, is_signed: bool, a: Scalar, b: Scalar, width: u32) -> Scalar {
        let [is_less, is_greater] = [(a, b), (b, a)].map(|(a, b)| self.compare(less(is_signed), a, b));
        self.select(is_less, Scalar::constant(width, !0), self.resize(is_greater, false, width))
    }

    /// A sum, a difference or a product, and whether it has wrapped.
    pub fn overflowing(&self, op: IntegerOp, is_signed: bool, a: Scalar, b: Scalar) -> [Scalar; 2] {
        let result = self.integer(op, a, b);
        let wraps = match (op, is_signed) {
            (IntegerOp::Add, false) => self.compare(Predicate::Ult, result, a),
            (IntegerOp::Sub, false) => self.compare(Predicate::Ult, a, b),
            (IntegerOp::Add, true) => self.is_negative(self.and(self.xor(result, a), self.xor(result, b))),
            (IntegerOp::Sub, true) => self.is_negative(self.and(self.xor(result, a), self.xor(a, b))),
            _ if a.is_wide() => {
                let ([a, b], limit) =
                    ([a, b].map(|it| self.extended(it, is_signed)), mask(a.width - u32::from(is_signed)));
                let is_negative = if is_signed { self.is_negative(self.xor(a, b)) } else { Scalar::FALSE };
                let [a, b] = [a, b].map(|it| if is_signed { self.abs(it) } else { it });
                let limit = self.add(a.like(limit), self.resize(is_negative, false, 128));
                let room = self.integer(IntegerOp::UDiv, limit, self.extremum(true, false, b, b.like(1)));
                self.and(self.compare(Predicate::Ugt, a, room), self.not(self.is_zero(b)))
            }
            _ => {
                let [a, b, wrapped] = [a, b, result].map(|it| self.resize(it, is_signed, 2 * a.width));
                self.compare(Predicate::Ne, self.mul(a, b), wrapped)
            }
        };
        [result, wraps]
    }

    /// A sum or a difference.
    pub fn saturating(&self, op: IntegerOp, is_signed: bool, a: Scalar, b: Scalar) -> Scalar {
        let ([result, wraps], greatest) = (self.overflowing(op, is_signed, a, b), mask(a.width - 1));
        let limit = match is_signed {
            true => self.select(self.is_negative(result), a.like(greatest), a.like(!greatest)),
            false => a.like(if op == IntegerOp::Add { !0 } else { 0 }),
        };
        self.select(wraps, limit, result)
    }

    /// A division that leaves no remainder is a shift, and a product with the inverse of the odd part.
    pub fn divide_exactly(&self, dividend: Scalar, divisor: u128, is_signed: bool) -> Scalar {
        let twos = divisor.trailing_zeros();
        let odd = if is_signed { (signed(dividend.width, divisor) >> twos) as u128 } else { divisor >> twos };
        // Each of Newton's steps doubles the three bits that are right at first.
        let inverse =
            (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))));
        self.mul(self.shift_right(dividend, twos, is_signed), dividend.like(inverse))
    }
}
