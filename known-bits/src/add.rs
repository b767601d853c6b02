//! Addition, and what reduces to it.

use core::ops::{Add, Neg, Sub};

use crate::Facts;
use crate::constraints::Constraints;

impl Facts {
    /// `self + other + carry`.
    #[inline]
    fn add_with_carry(self, other: Self, carry: bool) -> Self {
        let width = self.same_width(other);
        if self.is_unknown() || other.is_unknown() {
            return Self::unknown(width);
        }
        let bits = self.bits().sum(other.bits(), carry);
        if self.unknown_bits() | other.unknown_bits() == 0 {
            return Self::constant(width, bits.ones);
        }
        let start = |a: u128, b: u128| a.wrapping_add(b).wrapping_add(carry.into());
        let mut sum = Constraints::new(width, bits).wrapping(
            start(self.unsigned_min(), other.unsigned_min()),
            self.unsigned_span().checked_add(other.unsigned_span()),
        );
        if self.has_both_signs() || other.has_both_signs() {
            sum = sum.wrapping(
                start(self.signed_min() as u128, other.signed_min() as u128),
                self.signed_span().checked_add(other.signed_span()),
            );
        }
        sum.finish()
    }

    /// Returns the absolute value. The most negative number maps to itself, which is right if read as
    /// unsigned.
    #[must_use]
    pub fn abs(self) -> Self {
        self.join_signs(|_, magnitude| magnitude)
    }
}

/// Adds, wrapping at the width. It panics if the widths differ.
impl Add for Facts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.add_with_carry(other, false)
    }
}

/// Subtracts, wrapping at the width. It panics if the widths differ.
impl Sub for Facts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add_with_carry(!other, true)
    }
}

/// Negates in two's complement, so the most negative number maps to itself.
impl Neg for Facts {
    type Output = Self;

    fn neg(self) -> Self {
        Self::constant(self.width(), 0) - self
    }
}
