//! Shifts. The amount is unsigned, has a width of its own, and clamps at the value's width instead of wrapping.

use crate::Facts;
use crate::constraints::Constraints;
use crate::word::{self, mask};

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

    pub(crate) fn shl_by(self, amount: u32) -> Self {
        let shift = |bits: u128| bits.unbounded_shl(amount);
        if let Some(value) = self.as_constant() {
            return Self::constant(self.width(), shift(value));
        }
        let stretch = |span: u128| (span.leading_zeros() >= amount).then(|| shift(span));
        let mut shifted = Constraints::new(self.width(), self.bits().map(shift))
            .wrapping(shift(self.unsigned_min()), stretch(self.unsigned_span()));
        if self.has_both_signs() {
            shifted = shifted.wrapping(shift(self.signed_min() as u128), stretch(self.signed_span()));
        }
        shifted.finish()
    }

    pub(crate) fn lshr_by(self, amount: u32) -> Self {
        if amount == 0 {
            return self;
        }
        let shift = |bits: u128| bits.unbounded_shr(amount);
        let (least, greatest) = (shift(self.unsigned_min()), shift(self.unsigned_max()));
        Self::from_tight(
            self.width(),
            shift(self.unknown_bits()),
            (least, greatest),
            (least as i128, greatest as i128),
        )
    }

    /// Keeps the order of values in both readings, so the bounds map to the bounds.
    fn ashr_by(self, amount: u32) -> Self {
        let shift = |bits: u128| (word::signed(self.width(), bits) >> amount) as u128 & mask(self.width());
        Self::from_tight(
            self.width(),
            shift(self.unknown_bits()),
            (shift(self.unsigned_min()), shift(self.unsigned_max())),
            (self.signed_min() >> amount, self.signed_max() >> amount),
        )
    }
}
