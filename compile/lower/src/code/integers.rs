//! The integer instructions, and changes of width.

use ptx_opt_ir::{IntegerOp, Predicate};
use ptx_opt_known_bits::word::{mask, signed};

use super::{Code, Form, Scalar, register_width, sign, untyped};

impl Code<'_> {
    /// Its whole register, with the bits above its width made zeros or copies of its sign.
    pub fn extended(&self, value: Scalar, is_signed: bool) -> Scalar {
        self.resize(value, is_signed, register_width(value.width.max(2)))
    }

    /// Extends or truncates.
    pub fn resize(&self, value: Scalar, is_signed: bool, width: u32) -> Scalar {
        let (own, letter, to) = (value.width, sign(is_signed), register_width(width));
        let result = match value.as_constant() {
            _ if width <= own => return self.any_width(value, width),
            Some(bits) => {
                return Scalar::constant(width, if is_signed { signed(own, bits) as u128 } else { bits });
            }
            None if to == 128 && own <= 64 => {
                let low = self.resize(value, is_signed, 64);
                self.pair(low, if is_signed { self.shift_right(low, 63, true) } else { low.like(0) })
            }
            None if own == 1 => self.select(
                value,
                Scalar::constant(to, if is_signed { !0 } else { 1 }),
                Scalar::constant(to, 0),
            ),
            None if own == value.register_width() || (own == 8 && is_signed) => {
                self.compute(to, format_args!("cvt.{letter}{to}.{letter}{own}"), &[value])
            }
            None if is_signed => {
                self.shift_right(self.shift_left(self.any_width(value, to), to - own), to - own, true)
            }
            None => self.and(self.any_width(value, to), Scalar::constant(to, mask(own))),
        };
        Scalar { width, ..result }
    }

    /// Truncates, or extends with any bits.
    pub fn any_width(&self, value: Scalar, width: u32) -> Scalar {
        let (from, to) = (value.register_width(), register_width(width));
        let result = match value.form {
            Form::Constant(bits) => return Scalar::constant(width, bits),
            _ if from == to || value.form == Form::Undefined => value,
            _ if from == 128 => self.any_width(value.halves()[0], width),
            _ if from == 1 || to == 128 => self.resize(Scalar { width: from, ..value }, false, to),
            _ if to == 1 => {
                let whole = Scalar { width: from, ..value };
                self.compare(Predicate::Ne, self.and(whole, whole.like(1)), whole.like(0))
            }
            _ => self.compute(to, format_args!("cvt.u{to}.u{from}"), &[value]),
        };
        Scalar { width, ..result }
    }

    /// The amount of a shift may have any width.
    pub fn integer(&self, op: IntegerOp, a: Scalar, b: Scalar) -> Scalar {
        use IntegerOp::*;
        let (width, bits, is_signed) = (a.width, a.register_width(), matches!(op, SDiv | SRem | AShr));
        let plain = |name, kind, a, b| self.compute(width, format_args!("{name}.{kind}{bits}"), &[a, b]);
        let result = match (op, a.as_constant(), b.as_constant()) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) | (Mul, _, Some(1)) => a,
            (Add | Or | Xor, Some(0), _) => b,
            (And, _, Some(all)) if all == mask(width) => a,
            (And, Some(all), _) if all == mask(width) => b,
            (Or, Some(a), Some(b)) => Scalar::constant(width, a | b),
            (Add, Some(a), Some(b)) => Scalar::constant(width, a.wrapping_add(b)),
            (Shl, Some(a), Some(b @ ..128)) => Scalar::constant(width, a << b),
            (Add | Sub, ..) if width == 1 => self.xor(a, b),
            (Mul, ..) if width == 1 => self.and(a, b),
            _ if a.is_wide() => self.wide(op, a, b),
            (And | Or | Xor, ..) => {
                self.compute(width, format_args!("{}.{}", op.name(), untyped(width)), &[a, b])
            }
            // The only amount that is defined is 0, and the only divisor 1.
            (URem | SRem, ..) if width == 1 => Scalar::FALSE,
            _ if width == 1 => a,
            (Add | Sub, ..) => plain(op.name(), 's', a, b),
            (Mul, ..) => plain("mul.lo", 's', a, b),
            (Shl, ..) => plain("shl", 'b', a, self.resize(b, false, 32)),
            (LShr | AShr, ..) => {
                plain("shr", sign(is_signed), self.extended(a, is_signed), self.resize(b, false, 32))
            }
            (UDiv | SDiv | URem | SRem, ..) => {
                let (name, [a, b]) = (&op.name()[1..], [a, b].map(|it| self.extended(it, is_signed)));
                let whole = || plain(name, sign(is_signed), a, b);
                if bits == 64 && b.as_constant().is_none() {
                    self.with_short_division(name, a, b, whole)
                } else {
                    whole()
                }
            }
        };
        Scalar { width, ..result }
    }

    /// A division of 64 bits is a long subroutine, and its operands usually fit 32.
    fn with_short_division(
        &self,
        name: &str,
        a: Scalar,
        b: Scalar,
        whole: impl FnOnce() -> Scalar,
    ) -> Scalar {
        let high_bits = self.and(self.or(a, b), a.like(!mask(32)));
        let short = || {
            let result =
                self.compute(32, format_args!("{name}.u32"), &[a, b].map(|it| self.any_width(it, 32)));
            self.resize(result, false, 64)
        };
        self.either(64, self.compare(Predicate::Ne, high_bits, a.like(0)), whole, short)
    }

    pub fn add(&self, a: Scalar, b: Scalar) -> Scalar {
        self.integer(IntegerOp::Add, a, b)
    }

    pub fn sub(&self, a: Scalar, b: Scalar) -> Scalar {
        self.integer(IntegerOp::Sub, a, b)
    }

    pub fn mul(&self, a: Scalar, b: Scalar) -> Scalar {
        self.integer(IntegerOp::Mul, a, b)
    }

    pub fn and(&self, a: Scalar, b: Scalar) -> Scalar {
        self.integer(IntegerOp::And, a, b)
    }

    pub fn or(&self, a: Scalar, b: Scalar) -> Scalar {
        self.integer(IntegerOp::Or, a, b)
    }

    pub fn xor(&self, a: Scalar, b: Scalar) -> Scalar {
        self.integer(IntegerOp::Xor, a, b)
    }

    pub fn not(&self, value: Scalar) -> Scalar {
        self.xor(value, value.like(!0))
    }

    pub fn shift_left(&self, value: Scalar, amount: u32) -> Scalar {
        self.integer(IntegerOp::Shl, value, Scalar::word(amount))
    }

    pub fn shift_right(&self, value: Scalar, amount: u32, is_signed: bool) -> Scalar {
        self.integer(if is_signed { IntegerOp::AShr } else { IntegerOp::LShr }, value, Scalar::word(amount))
    }

    pub fn compare(&self, predicate: Predicate, a: Scalar, b: Scalar) -> Scalar {
        let (name, is_signed) = (predicate.name(), predicate.is_signed());
        if a.width == 1 && matches!(predicate, Predicate::Eq | Predicate::Ne) {
            return self.xor(self.xor(a, b), a.like((predicate == Predicate::Eq).into()));
        }
        let [a, b] = [a, b].map(|it| self.extended(it, is_signed));
        match a.is_wide() {
            true => self.compare_wide(predicate, a, b),
            false => self.compute(
                1,
                format_args!("setp.{}.{}{}", &name[name.len() - 2..], sign(is_signed), a.width),
                &[a, b],
            ),
        }
    }

    pub fn is_zero(&self, value: Scalar) -> Scalar {
        self.compare(Predicate::Eq, value, value.like(0))
    }

    pub fn is_negative(&self, value: Scalar) -> Scalar {
        self.compare(Predicate::Slt, value, value.like(0))
    }

    pub fn select(&self, bit: Scalar, if_set: Scalar, if_clear: Scalar) -> Scalar {
        let width = if_set.width;
        match (bit.as_constant(), if_set.as_constant(), if_clear.as_constant()) {
            (Some(0), ..) => if_clear,
            (Some(_), ..) => if_set,
            _ if if_set == if_clear || if_clear.form == Form::Undefined => if_set,
            (_, _, Some(0)) if width == 1 => self.and(bit, if_set),
            (_, Some(1), _) if width == 1 => self.or(bit, if_clear),
            _ if width == 1 => self.or(self.and(bit, if_set), self.and(self.not(bit), if_clear)),
            _ if if_set.is_wide() => self.by_halves(if_set, if_clear, |a, b| self.select(bit, a, b)),
            _ => self.compute(width, format_args!("selp.{}", untyped(width)), &[if_set, if_clear, bit]),
        }
    }
}
