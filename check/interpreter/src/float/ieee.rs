//! IEEE 754 arithmetic in any binary format of up to 64 bits, and in every rounding direction.

use std::cmp::Ordering;

use crate::value::mask;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Down,
    Up,
}

/// The widths of a format's fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    exponent: u32,
    fraction: u32,
}

pub const F16: Encoding = Encoding { exponent: 5, fraction: 10 };
pub const BF16: Encoding = Encoding { exponent: 8, fraction: 7 };
pub const F32: Encoding = Encoding { exponent: 8, fraction: 23 };
pub const F64: Encoding = Encoding { exponent: 11, fraction: 52 };

/// A result before rounding.
#[derive(Clone, Copy)]
pub enum Number {
    Nan,
    Infinite { negative: bool },
    Finite(Finite),
}

/// `significand` times two to the `exponent`. If it is inexact, it has more bits than any format, and the
/// lowest is set as a sticky bit.
#[derive(Clone, Copy)]
pub struct Finite {
    negative: bool,
    significand: u128,
    exponent: i32,
}

/// Where operands have their leading bit, which leaves room for a carry and a sign.
const LEADING_BIT: u32 = 125;

impl Encoding {
    pub fn width(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn infinity(self) -> u64 {
        mask(self.exponent) << self.fraction
    }

    pub fn one(self) -> u64 {
        mask(self.exponent - 1) << self.fraction
    }

    pub fn least_normal(self) -> u64 {
        1 << self.fraction
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    /// Replaces a subnormal by the zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if self.magnitude(bits) < self.least_normal() { bits & self.sign() } else { bits }
    }

    /// `None` if either is a NaN. The two zeros are equal.
    pub fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        let rank = |bits| {
            let magnitude = self.magnitude(bits) as i64;
            if bits & self.sign() == 0 { magnitude } else { -magnitude }
        };
        if self.is_nan(a) || self.is_nan(b) { None } else { Some(rank(a).cmp(&rank(b))) }
    }

    /// The exponent of the least subnormal.
    fn least_exponent(self) -> i32 {
        1 - mask(self.exponent - 1) as i32 - self.fraction as i32
    }

    pub fn decode(self, bits: u64) -> Number {
        let negative = bits & self.sign() != 0;
        let magnitude = self.magnitude(bits);
        match magnitude.cmp(&self.infinity()) {
            Ordering::Greater => Number::Nan,
            Ordering::Equal => Number::Infinite { negative },
            Ordering::Less => {
                // Subnormals have the scale of the first binade, without its hidden bit.
                let binade = (magnitude >> self.fraction).saturating_sub(1);
                let significand = (magnitude - (binade << self.fraction)).into();
                Number::Finite(Finite {
                    negative,
                    significand,
                    exponent: self.least_exponent() + binade as i32,
                })
            }
        }
    }

    /// `None` for a NaN, whose bits are the caller's choice.
    pub fn encode(self, number: Number, rounding: Rounding) -> Option<u64> {
        let magnitude = match number {
            Number::Nan => return None,
            Number::Infinite { .. } => self.infinity(),
            Number::Finite(finite) => self.encode_magnitude(finite, rounding),
        };
        Some(if number.is_negative() { magnitude | self.sign() } else { magnitude })
    }

    /// Whether it is below the normal range once rounded to full precision, as `ptxas` decides for `.ftz`.
    pub fn is_tiny(self, number: Number, rounding: Rounding) -> bool {
        self.encode(number.doubled(), rounding)
            .is_some_and(|bits| self.magnitude(bits) < 2 * self.least_normal())
    }

    fn encode_magnitude(self, finite: Finite, rounding: Rounding) -> u64 {
        let Some(leading) = finite.significand.checked_ilog2() else { return 0 };
        let unit = (finite.exponent + leading as i32 - self.fraction as i32).max(self.least_exponent());
        let binade = (unit - self.least_exponent()) as u128;
        // The hidden bit and a carry out of the fraction both add to the exponent field.
        let magnitude = (binade << self.fraction) + finite.in_units(unit, rounding);
        let reaches_infinity = rounding == Rounding::NearestEven || finite.is_rounded_outward(rounding);
        let largest = if reaches_infinity { self.infinity() } else { self.infinity() - 1 };
        magnitude.min(largest.into()) as u64
    }
}

impl Finite {
    fn is_rounded_outward(self, rounding: Rounding) -> bool {
        rounding == if self.negative { Rounding::Down } else { Rounding::Up }
    }

    /// The magnitude as a rounded multiple of two to the `unit`, which must fit.
    fn in_units(self, unit: i32, rounding: Rounding) -> u128 {
        if unit <= self.exponent {
            return self.significand << (self.exponent - unit);
        }
        let quarters = shift_sticky(self.significand, unit - self.exponent - 2);
        let whole = quarters >> 2;
        let rest = quarters & 3;
        let goes_up = match rounding {
            Rounding::NearestEven => rest + (whole & 1) > 2,
            _ => rest != 0 && self.is_rounded_outward(rounding),
        };
        whole + u128::from(goes_up)
    }

    /// The same number with its leading bit at [`LEADING_BIT`]. It must not be zero.
    fn normalized(self) -> Self {
        let shift = LEADING_BIT - self.significand.ilog2();
        Self { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let cancelled = Self { negative: rounding == Rounding::Down, significand: 0, exponent: 0 };
        match (self.significand, other.significand) {
            (0, 0) if self.negative != other.negative => return cancelled,
            (_, 0) => return self,
            (0, _) => return other,
            _ => {}
        }
        let terms = [self.normalized(), other.normalized()];
        let exponent = terms[0].exponent.max(terms[1].exponent);
        let aligned = |term: Self| {
            let magnitude = shift_sticky(term.significand, exponent - term.exponent) as i128;
            if term.negative { -magnitude } else { magnitude }
        };
        match aligned(terms[0]) + aligned(terms[1]) {
            0 => cancelled,
            sum => Self { negative: sum < 0, significand: sum.unsigned_abs(), exponent },
        }
    }
}

/// Shifts right, and sets the lowest bit if any that is lost was set. A negative `shift` goes left.
fn shift_sticky(bits: u128, shift: i32) -> u128 {
    match shift {
        ..=0 => bits << -shift,
        1..128 => bits >> shift | u128::from(bits << (128 - shift) != 0),
        _ => (bits != 0).into(),
    }
}

/// The operands of these must be exact, and those of all but `plus` must fit 64 bits.
impl Number {
    pub fn integer(value: i128) -> Self {
        Self::Finite(Finite { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 })
    }

    fn zero(negative: bool) -> Self {
        Self::Finite(Finite { negative, significand: 0, exponent: 0 })
    }

    fn is_zero(self) -> bool {
        matches!(self, Self::Finite(Finite { significand: 0, .. }))
    }

    fn is_negative(self) -> bool {
        matches!(self, Self::Infinite { negative: true } | Self::Finite(Finite { negative: true, .. }))
    }

    /// `rounding` decides the sign of a sum that cancels.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        match (self, other) {
            (Self::Nan, _) | (_, Self::Nan) => Self::Nan,
            (Self::Infinite { negative: a }, Self::Infinite { negative: b }) if a != b => Self::Nan,
            (Self::Infinite { .. }, _) => self,
            (_, Self::Infinite { .. }) => other,
            (Self::Finite(a), Self::Finite(b)) => Self::Finite(a.plus(b, rounding)),
        }
    }

    pub fn times(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Self::Nan, _) | (_, Self::Nan) => Self::Nan,
            (Self::Finite(a), Self::Finite(b)) => {
                let significand = a.significand * b.significand;
                Self::Finite(Finite { negative, significand, exponent: a.exponent + b.exponent })
            }
            _ if self.is_zero() || other.is_zero() => Self::Nan,
            _ => Self::Infinite { negative },
        }
    }

    pub fn over(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Self::Nan, _) | (_, Self::Nan) | (Self::Infinite { .. }, Self::Infinite { .. }) => Self::Nan,
            (Self::Infinite { .. }, _) => Self::Infinite { negative },
            (_, Self::Infinite { .. }) => Self::zero(negative),
            _ if self.is_zero() && other.is_zero() => Self::Nan,
            _ if self.is_zero() => Self::zero(negative),
            _ if other.is_zero() => Self::Infinite { negative },
            (Self::Finite(a), Self::Finite(b)) => {
                let a = a.normalized();
                let quotient = a.significand / b.significand;
                let significand = quotient | u128::from(quotient * b.significand != a.significand);
                Self::Finite(Finite { negative, significand, exponent: a.exponent - b.exponent })
            }
        }
    }

    pub fn square_root(self) -> Self {
        match self {
            _ if self.is_zero() => self,
            _ if self.is_negative() => Self::Nan,
            Self::Nan | Self::Infinite { .. } => self,
            Self::Finite(finite) => {
                let finite = finite.normalized();
                // Only an even exponent can be halved.
                let square = finite.significand << (finite.exponent & 1);
                let root = square.isqrt();
                let significand = root | u128::from(root * root != square);
                Self::Finite(Finite { negative: false, significand, exponent: finite.exponent >> 1 })
            }
        }
    }

    fn doubled(self) -> Self {
        match self {
            Self::Finite(finite) => Self::Finite(Finite { exponent: finite.exponent + 1, ..finite }),
            _ => self,
        }
    }

    pub fn integral(self, rounding: Rounding) -> Self {
        match self {
            Self::Finite(finite) if finite.exponent < 0 => {
                Self::Finite(Finite { significand: finite.in_units(0, rounding), exponent: 0, ..finite })
            }
            _ => self,
        }
    }

    /// `None` for a NaN. What no 64-bit type holds becomes some other integer that none does.
    pub fn to_integer(self, rounding: Rounding) -> Option<i128> {
        let magnitude = match self {
            Self::Nan => return None,
            Self::Finite(finite) if finite.exponent <= 64 => finite.in_units(0, rounding) as i128,
            _ => i128::MAX,
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}
