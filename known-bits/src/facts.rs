//! The abstract value: how to make one and what it can be asked.

use crate::bits::Bits;
use crate::constraints::Constraints;
use crate::word::{self, MAX_WIDTH, mask};

/// A non-empty set of integers of one width: those that match some known bits and lie in both an unsigned
/// and a signed range.
///
/// Each part is as sharp as the others allow: every bound is a member, and a bit that all members share is
/// known. So equal sets compare equal. It displays as one of `0`, `1` or `?` per bit, highest first;
/// `{:#}` adds the ranges.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
// The alignment of `u128` would only add padding.
#[repr(Rust, packed(8))]
pub struct Facts {
    /// The other bits have the value that they have in any bound.
    unknown: u128,
    unsigned_min: u128,
    unsigned_max: u128,
    signed_min: i128,
    signed_max: i128,
    width: u32,
}

#[inline]
fn assert_width(width: u32) {
    assert!((1..=MAX_WIDTH).contains(&width), "a width is from 1 to 128");
}

impl Facts {
    /// Returns the set of all integers of `width` bits, which describes a value that nothing is known about.
    ///
    /// # Panics
    /// Panics if `width` is not from 1 to 128.
    #[inline]
    pub fn unknown(width: u32) -> Self {
        assert_width(width);
        let greatest = word::signed_max(width);
        Self::from_tight(width, mask(width), (0, mask(width)), (!greatest, greatest))
    }

    /// Returns the set whose only member is the low `width` bits of `value`. Higher bits are ignored, so a
    /// negative number can be passed with `as u128`.
    ///
    /// # Panics
    /// Panics if `width` is not from 1 to 128.
    #[inline]
    pub fn constant(width: u32, value: u128) -> Self {
        assert_width(width);
        let unsigned = value & mask(width);
        let signed = word::signed(width, value);
        Self::from_tight(width, 0, (unsigned, unsigned), (signed, signed))
    }

    /// Returns the integers that have zeros at the bits of `zeros` and ones at those of `ones`. Bits from
    /// `width` up are ignored.
    ///
    /// # Panics
    /// Panics if `width` is not from 1 to 128, or if a bit below it is in both masks.
    #[inline]
    pub fn from_masks(width: u32, zeros: u128, ones: u128) -> Self {
        assert_width(width);
        assert!(zeros & ones & mask(width) == 0, "a bit cannot be both zero and one");
        Self::from_bits(width, Bits { ones, may_set: !zeros })
    }

    /// Returns the unsigned numbers from `low` to `high`, both included. The bits they share become known.
    ///
    /// # Panics
    /// Panics if `width` is not from 1 to 128, or if the bounds are out of order or do not fit it.
    pub fn between(width: u32, low: u128, high: u128) -> Self {
        assert_width(width);
        assert!(low <= high && high <= mask(width), "the bounds are ordered and fit the width");
        Constraints::none(width).unsigned(low, high).finish()
    }

    /// Returns the signed numbers from `low` to `high`, both included. The bits they share become known.
    ///
    /// # Panics
    /// Panics if `width` is not from 1 to 128, or if the bounds are out of order or do not fit it.
    pub fn signed_between(width: u32, low: i128, high: i128) -> Self {
        assert_width(width);
        let greatest = word::signed_max(width);
        assert!(
            !greatest <= low && low <= high && high <= greatest,
            "the bounds are ordered and fit the width"
        );
        Constraints::none(width).signed(low, high).finish()
    }

    /// Returns the multiples of two to the power `trailing_zeros`. From `width` up, that leaves only zero.
    ///
    /// # Panics
    /// Panics if `width` is not from 1 to 128.
    pub fn aligned(width: u32, trailing_zeros: u32) -> Self {
        Self::from_masks(width, mask(trailing_zeros), 0)
    }

    /// Ignores the bits from `width` up.
    #[inline]
    pub(crate) fn from_bits(width: u32, bits: Bits) -> Self {
        let bits = bits.truncate(width);
        let unknown_sign = bits.unknown() & !(mask(width) >> 1);
        // Where the sign is free, the least signed member sets it and the greatest clears it.
        let least = word::signed(width, bits.ones ^ unknown_sign);
        let greatest = word::signed(width, bits.may_set ^ unknown_sign);
        Self::from_tight(width, bits.unknown(), (bits.ones, bits.may_set), (least, greatest))
    }

    /// Skips sharpening, for the true extremes of some set and exactly the bits that vary in it.
    #[inline]
    pub(crate) fn from_tight(
        width: u32,
        unknown: u128,
        (unsigned_min, unsigned_max): (u128, u128),
        (signed_min, signed_max): (i128, i128),
    ) -> Self {
        assert_width(width);
        Self { unknown, unsigned_min, unsigned_max, signed_min, signed_max, width }
    }

    /// Keeps the members whose top `count` bits are equal. A count above the width counts as the width.
    ///
    /// # Panics
    /// Panics if no member has that many equal top bits.
    #[inline]
    #[must_use]
    pub fn with_sign_bits(self, count: u32) -> Self {
        if count <= self.sign_bits() {
            return self;
        }
        Constraints::of(self).sign_bits(count).solve().expect("some member has that many sign bits")
    }

    /// Keeps the known bits and the sign bits, and forgets what only the ranges tell. The result holds every
    /// member of `self`.
    #[must_use]
    pub fn bits_only(self) -> Self {
        Self::from_bits(self.width, self.bits()).with_sign_bits(self.sign_bits())
    }

    /// Returns the number of bits in each member, which is from 1 to 128.
    #[inline]
    pub fn width(self) -> u32 {
        self.width
    }

    /// Returns a mask of the bits that are zero in every member. It has no bits from the width up.
    #[inline]
    pub fn zeros(self) -> u128 {
        !self.may_set() & mask(self.width)
    }

    /// Returns a mask of the bits that are one in every member.
    #[inline]
    pub fn ones(self) -> u128 {
        self.unsigned_min & !self.unknown
    }

    /// Returns a mask of the bits that are one in some member, which are those not known to be zero.
    #[inline]
    pub fn may_set(self) -> u128 {
        self.unsigned_min | self.unknown
    }

    /// Returns how many top bits equal the sign bit in every member. The sign bit counts, so this is at least
    /// 1.
    #[inline]
    pub fn sign_bits(self) -> u32 {
        // The larger of the two is never negative, and is the magnitude that needs the most bits.
        self.signed_max.max(!self.signed_min).leading_zeros() - (MAX_WIDTH - self.width)
    }

    /// Returns the only member, read as unsigned, or `None` if there are several.
    #[inline]
    pub fn as_constant(self) -> Option<u128> {
        (self.unknown == 0).then_some(self.unsigned_min)
    }

    /// Returns whether every integer of the width is a member. A set with no known bit may still have a
    /// range, and then it is not unknown.
    #[inline]
    pub fn is_unknown(self) -> bool {
        self.unsigned_span() & self.signed_span() & self.unknown == mask(self.width)
    }

    /// Returns whether `value`, read as unsigned, is a member. A value with bits from the width up never is.
    #[inline]
    pub fn contains(self, value: u128) -> bool {
        (value ^ self.unsigned_min) & !self.unknown == 0
            && (self.unsigned_min..=self.unsigned_max).contains(&value)
            && (self.signed_min..=self.signed_max).contains(&word::signed(self.width, value))
    }

    /// Returns the least member when all are read as unsigned. Like each bound, it is itself a member.
    #[inline]
    pub fn unsigned_min(self) -> u128 {
        self.unsigned_min
    }

    /// Returns the greatest member when all are read as unsigned. It may be less than
    /// [`may_set`](Self::may_set).
    #[inline]
    pub fn unsigned_max(self) -> u128 {
        self.unsigned_max
    }

    /// Returns the least member when all are read as two's complement numbers of this width.
    #[inline]
    pub fn signed_min(self) -> i128 {
        self.signed_min
    }

    /// Returns the greatest member when all are read as two's complement numbers of this width.
    #[inline]
    pub fn signed_max(self) -> i128 {
        self.signed_max
    }

    #[inline]
    pub(crate) fn bits(self) -> Bits {
        Bits::varying(self.unsigned_min, self.unknown)
    }

    #[inline]
    pub(crate) fn unknown_bits(self) -> u128 {
        self.unknown
    }

    #[inline]
    pub(crate) fn unsigned_span(self) -> u128 {
        self.unsigned_max - self.unsigned_min
    }

    #[inline]
    pub(crate) fn signed_span(self) -> u128 {
        self.signed_max.wrapping_sub(self.signed_min) as u128
    }

    /// The unsigned bounds, where anything above `limit` counts as `limit`.
    #[inline]
    pub(crate) fn clamped_bounds(self, limit: u32) -> (u32, u32) {
        let clamp = |value: u128| value.min(limit.into()) as u32;
        (clamp(self.unsigned_min), clamp(self.unsigned_max))
    }

    /// Whether there are both negative and non-negative members. If not, the two ranges say the same.
    #[inline]
    pub(crate) fn has_both_signs(self) -> bool {
        self.signed_min ^ self.signed_max < 0
    }

    /// The width of both operands. Panics if they differ.
    #[inline]
    pub(crate) fn same_width(self, other: Self) -> u32 {
        assert_eq!(self.width, other.width, "operands have the same width");
        self.width
    }
}
