//! Operations that change the width.

use crate::Facts;
use crate::constraints::Constraints;
use crate::word::{self, MAX_WIDTH, mask};

impl Facts {
    /// Widens to `width` bits with zeros.
    #[inline]
    #[must_use]
    pub fn zext(self, width: u32) -> Self {
        if self.added_bits(width) == 0 {
            return self;
        }
        let (least, greatest) = (self.unsigned_min(), self.unsigned_max());
        Self::from_tight(width, self.unknown_bits(), (least, greatest), (least as i128, greatest as i128))
    }

    /// Widens to `width` bits with copies of the sign.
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

    /// The `width` bits from bit `offset` up.
    ///
    /// # Panics
    /// If there are none, or they are not all inside the value.
    #[must_use]
    pub fn extract(self, offset: u32, width: u32) -> Self {
        assert!(width > 0 && offset + width <= self.width(), "the field is inside the value");
        if self.is_unknown() {
            return Self::unknown(width);
        }
        let (least, greatest) = (self.unsigned_min() >> offset, self.unsigned_max() >> offset);
        let mut field = Constraints::new(width, self.bits().map(|bits| bits >> offset))
            .wrapping(least, Some(greatest - least));
        if self.has_both_signs() {
            let (least, greatest) = (self.signed_min() >> offset, self.signed_max() >> offset);
            field = field.wrapping(least as u128, Some(greatest.abs_diff(least)));
        }
        field.finish()
    }

    /// `self` in the low bits and `high` above it.
    ///
    /// # Panics
    /// If together they have more than 128 bits.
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

    /// The sign bit.
    #[inline]
    #[must_use]
    pub fn sign(self) -> Self {
        Self::from_masks(1, (self.signed_min() >= 0).into(), (self.signed_max() < 0).into())
    }

    #[inline]
    fn added_bits(self, width: u32) -> u32 {
        width.checked_sub(self.width()).expect("an extension does not narrow")
    }
}
