//! Comparisons, whose results are one bit wide, and the operations that choose between two values.

use crate::Facts;
use crate::lattice::join_present;

/// The one-bit result of a comparison, which is unknown unless it `always` or `never` holds.
#[inline]
fn decided(always: bool, never: bool) -> Facts {
    Facts::from_masks(1, never.into(), always.into())
}

impl Facts {
    /// Tests whether the two values are equal. To compare the sets themselves, use `==`.
    ///
    /// The result is one bit wide: 1 if that holds for all members, 0 if for none, and otherwise unknown.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn equals(self, other: Self) -> Self {
        self.same_width(other);
        let may_be_equal = match (self.as_constant(), other.as_constant()) {
            (_, Some(value)) => self.contains(value),
            (Some(value), _) => other.contains(value),
            _ => self.meet(other).is_some(),
        };
        let both_constant = self.unknown_bits() | other.unknown_bits() == 0;
        decided(may_be_equal && both_constant, !may_be_equal)
    }

    /// Tests whether `self` is less than `other`, read as unsigned.
    ///
    /// The result is one bit wide: 1 if that holds for all members, 0 if for none, and otherwise unknown.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn ult(self, other: Self) -> Self {
        self.same_width(other);
        decided(self.unsigned_max() < other.unsigned_min(), self.unsigned_min() >= other.unsigned_max())
    }

    /// Tests whether `self` is less than `other`, read as signed.
    ///
    /// The result is one bit wide: 1 if that holds for all members, 0 if for none, and otherwise unknown.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn slt(self, other: Self) -> Self {
        self.same_width(other);
        decided(self.signed_max() < other.signed_min(), self.signed_min() >= other.signed_max())
    }

    /// Returns `if_true` if the one-bit `condition` is known to be set, `if_false` if it is known to be
    /// clear, and otherwise their join.
    ///
    /// # Panics
    /// Panics if it has to join two sets whose widths differ.
    pub fn select(condition: Self, if_true: Self, if_false: Self) -> Self {
        match condition.as_constant() {
            Some(0) => if_false,
            Some(_) => if_true,
            None => if_true.join(if_false),
        }
    }

    /// Returns the lesser of the two values, read as unsigned.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn umin(self, other: Self) -> Self {
        self.same_width(other);
        // An operand is the result exactly when the other can be at least as great.
        join_present(
            self.within_unsigned(0, other.unsigned_max()),
            other.within_unsigned(0, self.unsigned_max()),
        )
    }

    /// Returns the greater of the two values, read as unsigned.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn umax(self, other: Self) -> Self {
        !(!self).umin(!other)
    }

    /// Returns the lesser of the two values, read as signed.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn smin(self, other: Self) -> Self {
        self.same_width(other);
        join_present(
            self.within_signed(i128::MIN, other.signed_max()),
            other.within_signed(i128::MIN, self.signed_max()),
        )
    }

    /// Returns the greater of the two values, read as signed.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn smax(self, other: Self) -> Self {
        !(!self).smin(!other)
    }
}
