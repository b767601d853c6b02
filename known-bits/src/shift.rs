//! Shifts. The amount is unsigned, has a width of its own, and clamps at the value's width instead of wrapping.

use crate::Facts;
use crate::bits::Bits;
use crate::constraints::Constraints;
use crate::word::{self, lowest_bit, mask};

impl Facts {
    /// Shifts left, filling with zeros.
    ///
    /// The amount is unsigned and may have any width. It does not wrap: shifting by the width or more gives
    /// zero.
    #[must_use]
    #[expect(
        clippy::should_implement_trait,
        reason = "named to match `lshr` and `ashr`, which `>>` cannot tell apart"
    )]
    pub fn shl(self, amount: Self) -> Self {
        let (least, most) = amount.clamped_bounds(self.width());
        if least == most {
            return self.shl_by(least);
        }
        if self.is_unknown() {
            return Self::aligned(self.width(), least);
        }
        let bits = amount.spread(self.bits(), self.width(), u128::unbounded_shl);
        let mut shifted = Constraints::new(self.width(), bits);
        if self.unsigned_max() <= mask(self.width() - most) {
            shifted = shifted.unsigned(self.unsigned_min() << least, self.unsigned_max().unbounded_shl(most));
        }
        if most < self.sign_bits() {
            let (low, high) = (self.signed_min(), self.signed_max());
            shifted = shifted.signed((low << least).min(low << most), (high << least).max(high << most));
        }
        shifted.finish()
    }

    /// Shifts right, filling with zeros.
    ///
    /// The amount is unsigned and may have any width. It does not wrap: shifting by the width or more gives
    /// zero.
    #[must_use]
    pub fn lshr(self, amount: Self) -> Self {
        let (least, most) = amount.clamped_bounds(self.width());
        if least == most {
            return self.lshr_by(least);
        }
        Constraints::new(self.width(), amount.spread(self.bits(), self.width(), u128::unbounded_shr))
            .unsigned(self.unsigned_min().unbounded_shr(most), self.unsigned_max() >> least)
            // Only a shift by nothing leaves a value negative.
            .signed(self.signed_min().min(0), i128::MAX)
            .finish()
    }

    /// Shifts right, filling with copies of the sign bit.
    ///
    /// The amount is unsigned and may have any width. It does not wrap: shifting by the width or more leaves
    /// only copies of the sign bit.
    #[must_use]
    pub fn ashr(self, amount: Self) -> Self {
        let (least, most) = amount.clamped_bounds(self.width() - 1);
        if least == most {
            return self.ashr_by(least);
        }
        let extended = self.bits().map(|bits| word::signed(self.width(), bits) as u128);
        let bits = amount.spread(extended, self.width() - 1, |bits, by| (bits as i128 >> by) as u128);
        let (low, high) = (self.signed_min(), self.signed_max());
        Constraints::new(self.width(), bits)
            .signed((low >> least).min(low >> most), (high >> least).max(high >> most))
            .finish()
    }

    /// The known bits of `value` shifted by any member of `self`, clamped at `limit`.
    ///
    /// Shifts compose, so this takes a step per bit of the amount and not one per amount.
    #[inline]
    fn spread(self, value: Bits, limit: u32, shift: impl Fn(u128, u32) -> u128) -> Bits {
        let shifted = |value: Bits, by: u128| value.map(|bits| shift(bits, by.min(limit.into()) as u32));
        let maybe_shifted = |value: Bits, by: u128| value.join(shifted(value, by));

        let mut by_bits = shifted(value, self.ones());
        let mut steps = self.unknown_bits();
        while steps != 0 {
            let step = lowest_bit(steps);
            by_bits = maybe_shifted(by_bits, step);
            if step >= limit.into() {
                // Every longer step clamps to the same shift.
                break;
            }
            steps ^= step;
        }

        // The range may rule out amounts that the bits allow. Each step doubles the run of amounts covered.
        let (least, most) = self.clamped_bounds(limit);
        let mut by_range = shifted(value, least.into());
        let mut covered = least;
        while covered < most {
            let step = (covered - least + 1).min(most - covered);
            by_range = maybe_shifted(by_range, step.into());
            covered += step;
        }
        by_bits.meet(by_range)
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
        let least = shift(self.unsigned_min());
        let greatest = shift(self.unsigned_max());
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
