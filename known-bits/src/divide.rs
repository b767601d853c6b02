//! Division and remainder.
//!
//! Dividing by zero, or the most negative number by -1, may give any value. Neither is taken to be
//! impossible, so where one can happen nothing is known.

use crate::Facts;
use crate::bits::Bits;
use crate::constraints::Constraints;
use crate::word::mask;

/// With this few possible quotients, a remainder is worked out as a subtraction for each.
const MOST_QUOTIENT_CASES: u128 = 3;

impl Facts {
    /// Returns the quotient of the two, read as unsigned and rounded down.
    ///
    /// If the divisor may be zero, the result is unknown.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn udiv(self, divisor: Self) -> Self {
        let width = self.same_width(divisor);
        if divisor.contains(0) {
            return Self::unknown(width);
        }
        if let Some(constant) = divisor.as_constant()
            && constant.is_power_of_two()
        {
            return self.lshr_by(constant.trailing_zeros());
        }
        let (least, greatest) = self.quotient_bounds(divisor);
        Self::between(width, least, greatest)
    }

    /// Returns the remainder of the two, read as unsigned.
    ///
    /// If the divisor may be zero, the result is unknown.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn urem(self, divisor: Self) -> Self {
        let width = self.same_width(divisor);
        if divisor.contains(0) {
            return Self::unknown(width);
        }
        let (least, greatest) = self.quotient_bounds(divisor);
        if greatest - least < MOST_QUOTIENT_CASES {
            let cases = (least..=greatest).filter_map(|quotient| self.remainder_given(divisor, quotient));
            return cases.reduce(Self::join).expect("a division has a quotient");
        }
        let most_left_over = self.unsigned_max() - least * divisor.unsigned_min();
        Constraints::new(width, self.bits_below_multiples_of(divisor))
            .unsigned(0, most_left_over.min(divisor.unsigned_max() - 1))
            .finish()
    }

    /// The remainders that go with one quotient, or `None` if no members have it.
    fn remainder_given(self, divisor: Self, quotient: u128) -> Option<Self> {
        let divisor = match quotient {
            0 => divisor,
            _ => divisor.within_unsigned(0, divide(self.unsigned_max(), quotient))?,
        };
        let greatest = divisor.unsigned_max() - 1;
        let dividend = self.within_unsigned(
            quotient * divisor.unsigned_min(),
            (quotient * divisor.unsigned_max()).saturating_add(greatest),
        )?;
        let difference = dividend - divisor * Self::constant(self.width(), quotient);
        let most_left_over = dividend.unsigned_max() - quotient * divisor.unsigned_min();
        difference.within_unsigned(0, greatest.min(most_left_over))
    }

    /// Returns the quotient of the two, read as signed and rounded towards zero.
    ///
    /// If the divisor may be zero, or the most negative number may be divided by -1, the result is unknown.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn sdiv(self, divisor: Self) -> Self {
        if self.signed_division_may_be_unspecified(divisor) {
            return Self::unknown(self.width());
        }
        self.join_signs(|negative, dividend| {
            divisor.join_signs(|flips, divisor| dividend.udiv(divisor).negated_if(negative != flips))
        })
    }

    /// Returns the remainder of the two, read as signed. Unless it is zero, it has the dividend's sign.
    ///
    /// If the divisor may be zero, or the most negative number may be divided by -1, the result is unknown.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn srem(self, divisor: Self) -> Self {
        if self.signed_division_may_be_unspecified(divisor) {
            return Self::unknown(self.width());
        }
        let magnitude = divisor.abs();
        let remainder = self.join_signs(|negative, dividend| dividend.urem(magnitude).negated_if(negative));
        Constraints::of(remainder).bits(self.bits_below_multiples_of(divisor)).finish()
    }

    fn negated_if(self, negate: bool) -> Self {
        if negate { -self } else { self }
    }

    fn signed_division_may_be_unspecified(self, divisor: Self) -> bool {
        let width = self.same_width(divisor);
        divisor.contains(0) || (self.contains(1 << (width - 1)) && divisor.contains(mask(width)))
    }

    fn quotient_bounds(self, divisor: Self) -> (u128, u128) {
        (
            divide(self.unsigned_min(), divisor.unsigned_max()),
            divide(self.unsigned_max(), divisor.unsigned_min()),
        )
    }

    /// Subtracting a multiple of the divisor leaves the bits under its trailing zeros alone.
    fn bits_below_multiples_of(self, divisor: Self) -> Bits {
        Bits::varying(self.ones(), self.unknown_bits() | !mask(divisor.trailing_zeros()))
    }
}

/// Division at 128 bits is a library call, and at 64 one instruction.
fn divide(dividend: u128, divisor: u128) -> u128 {
    match (u64::try_from(dividend), u64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => (dividend / divisor).into(),
        _ => dividend / divisor,
    }
}
