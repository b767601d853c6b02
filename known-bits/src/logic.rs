//! Bitwise operations. Each result bit depends on one column, so a run of equal top bits survives.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use crate::Facts;

impl Facts {
    #[inline]
    fn columnwise(self, other: Self, zeros: u128, ones: u128) -> Self {
        Self::from_masks(self.same_width(other), zeros, ones)
            .with_sign_bits(self.sign_bits().min(other.sign_bits()))
    }
}

impl Not for Facts {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        self.columnwise(self, self.ones(), self.zeros())
    }
}

impl BitAnd for Facts {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.columnwise(other, self.zeros() | other.zeros(), self.ones() & other.ones())
    }
}

impl BitOr for Facts {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.columnwise(other, self.zeros() & other.zeros(), self.ones() | other.ones())
    }
}

impl BitXor for Facts {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        let equal = (self.zeros() & other.zeros()) | (self.ones() & other.ones());
        let different = (self.zeros() & other.ones()) | (self.ones() & other.zeros());
        self.columnwise(other, equal, different)
    }
}
