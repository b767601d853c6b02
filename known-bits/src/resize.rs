//! Operations that change the width.

use crate::Facts;
use crate::word::{self, mask};

impl Facts {
    /// Widens to `width` bits with zeros.
    #[must_use]
    pub fn zext(self, width: u32) -> Self {
        if self.added_bits(width) == 0 {
            return self;
        }
        Self::from_masks(width, self.zeros() | !mask(self.width()), self.ones())
    }

    /// Widens to `width` bits with copies of the sign.
    #[must_use]
    pub fn sext(self, width: u32) -> Self {
        let extend = |bits: u128| word::signed(self.width(), bits) as u128;
        Self::from_masks(width, extend(self.zeros()), extend(self.ones()))
            .with_sign_bits(self.sign_bits() + self.added_bits(width))
    }

    /// The `width` bits from bit `offset` up.
    ///
    /// # Panics
    /// If they are not all inside the value.
    #[must_use]
    pub fn extract(self, offset: u32, width: u32) -> Self {
        let above = self.width().checked_sub(offset + width).expect("the field is inside the value");
        Self::from_masks(width, self.zeros() >> offset, self.ones() >> offset)
            .with_sign_bits(self.sign_bits().saturating_sub(above))
    }

    /// `self` in the low bits and `high` above it.
    #[must_use]
    pub fn concat(self, high: Self) -> Self {
        let both = |low: u128, high: u128| low | high.unbounded_shl(self.width());
        let width = self.width() + high.width();
        Self::from_masks(width, both(self.zeros(), high.zeros()), both(self.ones(), high.ones()))
            .with_sign_bits(high.sign_bits())
    }

    /// The sign bit.
    #[must_use]
    pub fn sign(self) -> Self {
        self.extract(self.width() - 1, 1)
    }

    fn added_bits(self, width: u32) -> u32 {
        width.checked_sub(self.width()).expect("an extension does not narrow")
    }
}
