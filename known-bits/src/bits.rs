//! Known bits alone, without a width: the cheap domain that transfer functions work in before adding ranges.

use crate::word::{lowest_bit, mask, up_to_top_bit};

/// The numbers that have every bit of `ones` and none outside `may_set`. Those two are its extremes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bits {
    pub ones: u128,
    pub may_set: u128,
}

impl Bits {
    #[inline]
    pub fn constant(value: u128) -> Self {
        Self { ones: value, may_set: value }
    }

    /// The numbers that equal `value` outside the bits of `unknown`.
    #[inline]
    pub fn varying(value: u128, unknown: u128) -> Self {
        Self { ones: value & !unknown, may_set: value | unknown }
    }

    #[inline]
    pub fn unknown(self) -> u128 {
        self.ones ^ self.may_set
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.ones & !self.may_set != 0
    }

    /// Applies a function that only moves, copies or fixes bits.
    #[inline]
    pub fn map(self, rearrange: impl Fn(u128) -> u128) -> Self {
        Self { ones: rearrange(self.ones), may_set: rearrange(self.may_set) }
    }

    #[inline]
    pub fn truncate(self, width: u32) -> Self {
        self.map(|bits| bits & mask(width))
    }

    #[inline]
    pub fn complement(self) -> Self {
        Self { ones: !self.may_set, may_set: !self.ones }
    }

    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self { ones: self.ones & other.ones, may_set: self.may_set | other.may_set }
    }

    #[inline]
    pub fn meet(self, other: Self) -> Self {
        Self { ones: self.ones | other.ones, may_set: self.may_set & other.may_set }
    }

    /// `self + other + carry`.
    #[inline]
    pub fn sum(self, other: Self, carry: bool) -> Self {
        // Carries grow with the operands, so one that is the same in the least and the greatest sum is the
        // same in all. A sum bit is known where both operand bits and the carry into it are.
        let sum = |a: u128, b: u128| a.wrapping_add(b).wrapping_add(carry.into());
        let least = sum(self.ones, other.ones);
        let greatest = sum(self.may_set, other.may_set);
        Self::varying(least, self.unknown() | other.unknown() | (least ^ greatest))
    }

    /// The least member from `bound` up. `bound` is at most `may_set`, so there is one.
    #[inline]
    pub fn round_up(self, bound: u128) -> u128 {
        let wrong = (bound & !self.may_set) | (!bound & self.ones);
        if wrong == 0 {
            return bound;
        }
        // Setting a bit at or above the highest wrong one frees all below it to be as small as they can.
        let settable = self.may_set & !bound & !(up_to_top_bit(wrong) >> 1);
        let raised = lowest_bit(settable);
        let from_raised_up = raised.wrapping_neg();
        ((bound | raised) & from_raised_up) | self.ones
    }

    /// The greatest member up to `bound`. `bound` is at least `ones`, so there is one.
    #[inline]
    pub fn round_down(self, bound: u128) -> u128 {
        !self.complement().round_up(!bound)
    }
}
