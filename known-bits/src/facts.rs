//! The abstract value and its lattice.

use std::fmt;

use crate::word::{self, MAX_WIDTH, high_mask, mask};

/// A non-empty set of integers of one width: bits known to be zero or one, and a run of equal top bits.
///
/// The two kinds of knowledge always agree, so equal sets compare equal. It displays as one of `0`, `1` or
/// `?` per bit, highest first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Facts {
    zeros: u128,
    ones: u128,
    width: u8,
    sign_bits: u8,
}

impl Facts {
    /// Every integer of this width.
    ///
    /// # Panics
    /// Here and in every constructor, if `width` is not from 1 to 128.
    #[inline]
    pub fn unknown(width: u32) -> Self {
        Self::from_masks(width, 0, 0)
    }

    /// Exactly the low `width` bits of `value`.
    #[inline]
    pub fn constant(width: u32, value: u128) -> Self {
        Self::from_masks(width, !value, value)
    }

    /// The integers with zeros at the bits of `zeros` and ones at those of `ones`.
    ///
    /// # Panics
    /// If a bit below `width` is in both masks.
    #[inline]
    pub fn from_masks(width: u32, zeros: u128, ones: u128) -> Self {
        assert!((1..=MAX_WIDTH).contains(&width), "a width is from 1 to 128");
        let (zeros, ones) = (zeros & mask(width), ones & mask(width));
        assert!(zeros & ones == 0, "a bit cannot be both zero and one");
        let spare = MAX_WIDTH - width;
        let sign_bits = (zeros << spare).leading_ones().max((ones << spare).leading_ones()).max(1);
        Self { zeros, ones, width: width as u8, sign_bits: sign_bits as u8 }
    }

    /// The smallest set that holds the unsigned numbers from `low` to `high`: their common leading bits.
    pub fn between(width: u32, low: u128, high: u128) -> Self {
        assert!(low <= high && high <= mask(width), "the bounds are ordered and fit the width");
        let shared = !mask(MAX_WIDTH - (low ^ high).leading_zeros());
        Self::from_masks(width, !low & shared, low & shared)
    }

    /// The multiples of two to the power `trailing_zeros`.
    pub fn aligned(width: u32, trailing_zeros: u32) -> Self {
        Self::from_masks(width, mask(trailing_zeros), 0)
    }

    /// Adds the knowledge that the top `count` bits are equal.
    ///
    /// # Panics
    /// If they are known to differ.
    #[inline]
    #[must_use]
    pub fn with_sign_bits(self, count: u32) -> Self {
        self.try_with_sign_bits(count).expect("sign bits agree with known bits")
    }

    #[inline]
    fn try_with_sign_bits(self, count: u32) -> Option<Self> {
        let (width, count) = (self.width(), count.min(self.width()));
        if count <= self.sign_bits() {
            return Some(self);
        }
        let run = high_mask(width, count);
        match (self.zeros & run != 0, self.ones & run != 0) {
            (false, false) => Some(Self { sign_bits: count as u8, ..self }),
            (true, false) => Some(Self::from_masks(width, self.zeros | run, self.ones)),
            (false, true) => Some(Self::from_masks(width, self.zeros, self.ones | run)),
            (true, true) => None,
        }
    }

    /// The number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        self.width.into()
    }

    /// The bits known to be zero.
    #[inline]
    pub fn zeros(self) -> u128 {
        self.zeros
    }

    /// The bits known to be one.
    #[inline]
    pub fn ones(self) -> u128 {
        self.ones
    }

    /// How many top bits are known to be equal; at least 1.
    #[inline]
    pub fn sign_bits(self) -> u32 {
        self.sign_bits.into()
    }

    /// How many low bits are known to be zero.
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// The only member, if there is only one.
    #[inline]
    pub fn as_constant(self) -> Option<u128> {
        (self.zeros | self.ones == mask(self.width())).then_some(self.ones)
    }

    /// Whether `value` is a member.
    pub fn contains(self, value: u128) -> bool {
        value & !self.unsigned_max() == 0
            && value & self.ones == self.ones
            && word::sign_bits(self.width(), value) >= self.sign_bits()
    }

    /// The least member, read as unsigned.
    #[inline]
    pub fn unsigned_min(self) -> u128 {
        self.ones
    }

    /// The greatest member, read as unsigned.
    #[inline]
    pub fn unsigned_max(self) -> u128 {
        !self.zeros & mask(self.width())
    }

    /// The least member, read as signed.
    pub fn signed_min(self) -> i128 {
        word::signed(self.width(), self.ones | (self.sign_run() & !self.zeros))
    }

    /// The greatest member, read as signed.
    pub fn signed_max(self) -> i128 {
        word::signed(self.width(), self.unsigned_max() & !(self.sign_run() & !self.ones))
    }

    fn sign_run(self) -> u128 {
        high_mask(self.width(), self.sign_bits())
    }

    /// What holds for a value that comes from either set.
    #[inline]
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self::from_masks(self.same_width(other), self.zeros & other.zeros, self.ones & other.ones)
            .with_sign_bits(self.sign_bits().min(other.sign_bits()))
    }

    /// What holds for a value that is in both sets, or `None` if no value is.
    #[inline]
    pub fn meet(self, other: Self) -> Option<Self> {
        let (zeros, ones) = (self.zeros | other.zeros, self.ones | other.ones);
        if zeros & ones != 0 {
            return None;
        }
        Self::from_masks(self.same_width(other), zeros, ones)
            .try_with_sign_bits(self.sign_bits().max(other.sign_bits()))
    }

    /// The join of `case(n)` over the members, where every member above `limit` counts as `limit`.
    ///
    /// This is how an operation with a small selector, such as a shift, gets its best possible result.
    pub fn join_cases(self, limit: u32, mut case: impl FnMut(u32) -> Self) -> Self {
        let clamp = |value: u128| value.min(limit.into()) as u32;
        let (least, greatest) = (clamp(self.unsigned_min()), clamp(self.unsigned_max()));
        let mut joined = case(greatest);
        for value in (least..greatest).filter(|&value| self.contains(value.into())) {
            if joined.zeros | joined.ones == 0 && joined.sign_bits == 1 {
                break;
            }
            joined = joined.join(case(value));
        }
        joined
    }

    /// Combines two sound descriptions of one result, which therefore cannot contradict each other.
    pub(crate) fn refine(self, other: Self) -> Self {
        self.meet(other).expect("two sound results overlap")
    }

    #[inline]
    pub(crate) fn same_width(self, other: Self) -> u32 {
        assert_eq!(self.width, other.width, "operands have the same width");
        self.width()
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |bit: u32| match (self.zeros >> bit & 1, self.ones >> bit & 1) {
            (1, _) => '0',
            (_, 1) => '1',
            _ => '?',
        };
        out.pad(&(0..self.width()).rev().map(digit).collect::<String>())
    }
}

impl fmt::Debug for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self} (sign bits: {})", self.sign_bits)
    }
}
