//! Operations that change the width.

use crate::Facts;
use crate::constraints::Constraints;
use crate::word::{self, MAX_WIDTH, mask};

impl Facts {
    /// Widens to `width` bits with zeros, which keeps each member's unsigned value.
    ///
    /// # Panics
    /// Panics if `width` is less than the value's width or more than 128.
    #[inline]
    #[must_use]
    pub fn zext(self, width: u32) -> Self {
        if self.added_bits(width) == 0 {
            return self;
        }
        let (least, greatest) = (self.unsigned_min(), self.unsigned_max());
        Self::from_tight(width, self.unknown_bits(), (least, greatest), (least as i128, greatest as i128))
    }

    /// Widens to `width` bits with copies of the sign bit, which keeps each member's signed value.
    ///
    /// # Panics
    /// Panics if `width` is less than the value's width or more than 128.
    #[inline]
    #[must_use]
    pub fn sext(self, width: u32) -> Self {
        if self.added_bits(width) == 0 {
            return self;
        }
        let extend = |bits: u128| word::signed(self.width(), bits) as u128 & mask(width);
        Self::from_tight(
            width,
            extend(self.unknown_bits()),
            (extend(self.unsigned_min()), extend(self.unsigned_max())),
            (self.signed_min(), self.signed_max()),
        )
    }

    /// Returns the field of `width` bits that starts at bit `offset`. With an offset of zero, this truncates.
    ///
    /// # Panics
    /// Panics if the field has no bits, or is not all inside the value.
    #[must_use]
    pub fn extract(self, offset: u32, width: u32) -> Self {
        assert!(width > 0 && offset + width <= self.width(), "the field is inside the value");
        if self.is_unknown() {
            return Self::unknown(width);
        }
        let least = self.unsigned_min() >> offset;
        let greatest = self.unsigned_max() >> offset;
        let mut field = Constraints::new(width, self.bits().map(|bits| bits >> offset))
            .wrapping(least, Some(greatest - least));
        if self.has_both_signs() {
            let (least, greatest) = (self.signed_min() >> offset, self.signed_max() >> offset);
            field = field.wrapping(least as u128, Some(greatest.abs_diff(least)));
        }
        field.finish()
    }

    /// Returns a value as wide as both together, with `self` in the low bits and `high` above it.
    ///
    /// # Panics
    /// Panics if together they have more than 128 bits.
    #[must_use]
    pub fn concat(self, high: Self) -> Self {
        let width = self.width() + high.width();
        assert!(width <= MAX_WIDTH, "a width is from 1 to 128");
        let both = |low: u128, high: u128| low | high << self.width();
        let signed = |low: u128, high: i128| both(low, high as u128) as i128;
        let (least, greatest) = (self.unsigned_min(), self.unsigned_max());
        Self::from_tight(
            width,
            both(self.unknown_bits(), high.unknown_bits()),
            (both(least, high.unsigned_min()), both(greatest, high.unsigned_max())),
            (signed(least, high.signed_min()), signed(greatest, high.signed_max())),
        )
    }

    /// Returns the sign bit as a one-bit value, which is 1 for a negative member and 0 for any other.
    #[inline]
    #[must_use]
    pub fn sign(self) -> Self {
        let never_negative = self.signed_min() >= 0;
        let always_negative = self.signed_max() < 0;
        Self::from_masks(1, never_negative.into(), always_negative.into())
    }

    #[inline]
    fn added_bits(self, width: u32) -> u32 {
        width.checked_sub(self.width()).expect("an extension does not narrow")
    }
}
