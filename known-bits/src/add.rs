//! Addition, and what reduces to it.

use std::ops::{Add, Neg, Sub};

use crate::Facts;

impl Facts {
    /// `self + other + carry`.
    #[inline]
    fn add_with_carry(self, other: Self, carry: bool) -> Self {
        // Carries grow with the operands, so one that is the same in the least and the greatest sum is the
        // same in all. A sum bit is known where both operand bits and the carry into it are.
        let sum = |a: u128, b: u128| a.wrapping_add(b).wrapping_add(carry.into());
        let least = sum(self.unsigned_min(), other.unsigned_min());
        let greatest = sum(self.unsigned_max(), other.unsigned_max());
        let known = (self.zeros() | self.ones()) & (other.zeros() | other.ones()) & !(least ^ greatest);
        Self::from_masks(self.same_width(other), !least & known, least & known)
            .with_sign_bits(self.sign_bits().min(other.sign_bits()) - 1)
    }

    /// The absolute value. The most negative number maps to itself.
    #[must_use]
    pub fn abs(self) -> Self {
        let sign = 1 << (self.width() - 1);
        let non_negative = self.meet(Self::from_masks(self.width(), sign, 0));
        let negated = self.meet(Self::from_masks(self.width(), 0, sign)).map(Neg::neg);
        let result = non_negative.into_iter().chain(negated).reduce(Self::join).expect("a value has a sign");
        let greatest = self.signed_min().unsigned_abs().max(self.signed_max().unsigned_abs());
        result.refine(Self::between(self.width(), 0, greatest))
    }
}

impl Add for Facts {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.add_with_carry(other, false)
    }
}

impl Sub for Facts {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.add_with_carry(!other, true)
    }
}

impl Neg for Facts {
    type Output = Self;

    fn neg(self) -> Self {
        Self::constant(self.width(), 0) - self
    }
}
