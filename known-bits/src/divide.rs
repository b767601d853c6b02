//! Division and remainder.
//!
//! Dividing by zero, or the most negative number by -1, may give any value. Neither is taken to be
//! impossible, so where one can happen nothing is known.

use crate::Facts;
use crate::word::mask;

impl Facts {
    /// The unsigned quotient.
    #[must_use]
    pub fn udiv(self, divisor: Self) -> Self {
        let width = self.same_width(divisor);
        match divisor.as_constant() {
            _ if divisor.contains(0) => Self::unknown(width),
            Some(constant) if constant.is_power_of_two() => self.lshr_by(constant.trailing_zeros()),
            _ => Self::between(
                width,
                self.unsigned_min() / divisor.unsigned_max(),
                self.unsigned_max() / divisor.unsigned_min(),
            ),
        }
    }

    /// The unsigned remainder.
    #[must_use]
    pub fn urem(self, divisor: Self) -> Self {
        let width = self.same_width(divisor);
        if divisor.contains(0) {
            return Self::unknown(width);
        }
        if self.unsigned_max() < divisor.unsigned_min() {
            return self;
        }
        if let (Some(dividend), Some(divisor)) = (self.as_constant(), divisor.as_constant()) {
            return Self::constant(width, dividend % divisor);
        }
        let greatest = self.unsigned_max().min(divisor.unsigned_max() - 1);
        Self::between(width, 0, greatest).refine(self.bits_below_multiples_of(divisor))
    }

    /// The signed quotient, rounded towards zero.
    #[must_use]
    pub fn sdiv(self, divisor: Self) -> Self {
        if self.signed_division_may_be_unspecified(divisor) {
            return Self::unknown(self.width());
        }
        let magnitude = self.abs().udiv(divisor.abs());
        let quotient = Self::select((self ^ divisor).sign(), -magnitude, magnitude);
        // Only a negative divisor can turn the least dividend into a number that needs one more bit.
        quotient.with_sign_bits(self.sign_bits() - u32::from(divisor.signed_min() < 0))
    }

    /// The signed remainder, which has the dividend's sign.
    #[must_use]
    pub fn srem(self, divisor: Self) -> Self {
        if self.signed_division_may_be_unspecified(divisor) {
            return Self::unknown(self.width());
        }
        let magnitude = self.abs().urem(divisor.abs());
        Self::select(self.sign(), -magnitude, magnitude)
            .refine(self.bits_below_multiples_of(divisor))
            .with_sign_bits(self.sign_bits().max(divisor.sign_bits()))
    }

    fn signed_division_may_be_unspecified(self, divisor: Self) -> bool {
        let width = self.same_width(divisor);
        divisor.contains(0) || (self.contains(1 << (width - 1)) && divisor.contains(mask(width)))
    }

    /// Subtracting a multiple of the divisor leaves the bits under its trailing zeros alone.
    fn bits_below_multiples_of(self, divisor: Self) -> Self {
        let low = mask(divisor.trailing_zeros());
        Self::from_masks(self.width(), self.zeros() & low, self.ones() & low)
    }
}
