//! Shifts. The amount is unsigned, has a width of its own, and clamps at the value's width instead of wrapping.

use crate::Facts;
use crate::word::{self, high_mask, mask};

impl Facts {
    /// Shifts left.
    #[must_use]
    #[expect(
        clippy::should_implement_trait,
        reason = "named to match `lshr` and `ashr`, which `>>` cannot tell apart"
    )]
    pub fn shl(self, amount: Self) -> Self {
        amount.join_cases(self.width(), |amount| self.shl_by(amount))
    }

    /// Shifts right, filling with zeros.
    #[must_use]
    pub fn lshr(self, amount: Self) -> Self {
        amount.join_cases(self.width(), |amount| self.lshr_by(amount))
    }

    /// Shifts right, filling with the sign.
    #[must_use]
    pub fn ashr(self, amount: Self) -> Self {
        amount.join_cases(self.width() - 1, |amount| self.ashr_by(amount))
    }

    #[inline]
    pub(crate) fn shl_by(self, amount: u32) -> Self {
        let shift = |bits: u128| bits.unbounded_shl(amount);
        Self::from_masks(self.width(), shift(self.zeros()) | mask(amount), shift(self.ones()))
            .with_sign_bits(self.sign_bits().saturating_sub(amount))
    }

    pub(crate) fn lshr_by(self, amount: u32) -> Self {
        if amount == 0 {
            return self;
        }
        let shift = |bits: u128| bits.unbounded_shr(amount);
        Self::from_masks(
            self.width(),
            shift(self.zeros()) | high_mask(self.width(), amount),
            shift(self.ones()),
        )
    }

    fn ashr_by(self, amount: u32) -> Self {
        let shift = |bits: u128| (word::signed(self.width(), bits) >> amount) as u128;
        Self::from_masks(self.width(), shift(self.zeros()), shift(self.ones()))
            .with_sign_bits(self.sign_bits() + amount)
    }
}
