//! Comparisons, whose results are one bit wide, and the operations that choose between two values.

use crate::Facts;
use crate::lattice::join_present;

#[inline]
fn decided(always: bool, never: bool) -> Facts {
    Facts::from_masks(1, never.into(), always.into())
}

impl Facts {
    /// Whether the two are equal.
    #[must_use]
    pub fn equals(self, other: Self) -> Self {
        self.same_width(other);
        let may_be_equal = match (self.as_constant(), other.as_constant()) {
            (_, Some(value)) => self.contains(value),
            (Some(value), _) => other.contains(value),
            _ => self.meet(other).is_some(),
        };
        decided(may_be_equal && self.unknown_bits() | other.unknown_bits() == 0, !may_be_equal)
    }

    /// Whether `self` is less than `other`, unsigned.
    #[must_use]
    pub fn ult(self, other: Self) -> Self {
        self.same_width(other);
        decided(self.unsigned_max() < other.unsigned_min(), self.unsigned_min() >= other.unsigned_max())
    }

    /// Whether `self` is less than `other`, signed.
    #[must_use]
    pub fn slt(self, other: Self) -> Self {
        self.same_width(other);
        decided(self.signed_max() < other.signed_min(), self.signed_min() >= other.signed_max())
    }

    /// `if_true` where the one-bit `condition` is set, else `if_false`.
    pub fn select(condition: Self, if_true: Self, if_false: Self) -> Self {
        match condition.as_constant() {
            Some(0) => if_false,
            Some(_) => if_true,
            None => if_true.join(if_false),
        }
    }

    /// The lesser, unsigned.
    #[must_use]
    pub fn umin(self, other: Self) -> Self {
        self.same_width(other);
        // An operand is the result exactly when the other can be at least as great.
        join_present(
            self.within_unsigned(0, other.unsigned_max()),
            other.within_unsigned(0, self.unsigned_max()),
        )
    }

    /// The greater, unsigned.
    #[must_use]
    pub fn umax(self, other: Self) -> Self {
        !(!self).umin(!other)
    }

    /// The lesser, signed.
    #[must_use]
    pub fn smin(self, other: Self) -> Self {
        self.same_width(other);
        join_present(
            self.within_signed(i128::MIN, other.signed_max()),
            other.within_signed(i128::MIN, self.signed_max()),
        )
    }

    /// The greater, signed.
    #[must_use]
    pub fn smax(self, other: Self) -> Self {
        !(!self).smin(!other)
    }
}
