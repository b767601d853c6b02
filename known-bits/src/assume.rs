//! What the outcome of a comparison tells about its operands.
//!
//! Each function returns the two operands narrowed, in order, or `None` if no members have that outcome.

use crate::Facts;

impl Facts {
    /// Narrows both operands, given that the unsigned `self < other` came out as `holds`.
    ///
    /// It returns the narrowed `self` and `other`, in that order, or `None` if no members have that outcome.
    ///
    /// # Panics
    /// Panics if the widths differ.
    pub fn assume_ult(self, other: Self, holds: bool) -> Option<(Self, Self)> {
        self.same_width(other);
        let (lesser, greater, gap) = if holds { (self, other, 1) } else { (other, self, 0) };
        let lesser = lesser.within_unsigned(0, greater.unsigned_max().checked_sub(gap)?)?;
        let greater = greater.within_unsigned(lesser.unsigned_min() + gap, u128::MAX)?;
        Some(if holds { (lesser, greater) } else { (greater, lesser) })
    }

    /// Narrows both operands, given that the signed `self < other` came out as `holds`.
    ///
    /// It returns the narrowed `self` and `other`, in that order, or `None` if no members have that outcome.
    ///
    /// # Panics
    /// Panics if the widths differ.
    pub fn assume_slt(self, other: Self, holds: bool) -> Option<(Self, Self)> {
        self.same_width(other);
        let (lesser, greater, gap) = if holds { (self, other, 1) } else { (other, self, 0) };
        let lesser = lesser.within_signed(i128::MIN, greater.signed_max().checked_sub(gap)?)?;
        let greater = greater.within_signed(lesser.signed_min() + gap, i128::MAX)?;
        Some(if holds { (lesser, greater) } else { (greater, lesser) })
    }

    /// Narrows both operands, given that `self == other` came out as `holds`.
    ///
    /// It returns the narrowed `self` and `other`, in that order, or `None` if no members have that outcome.
    /// Being unequal tells something only if one is a constant at a bound of the other.
    ///
    /// # Panics
    /// Panics if the widths differ.
    pub fn assume_eq(self, other: Self, holds: bool) -> Option<(Self, Self)> {
        self.same_width(other);
        if holds {
            return self.meet(other).map(|both| (both, both));
        }
        Some((self.differing_from(other)?, other.differing_from(self)?))
    }

    /// Drops `other` if it is a constant at one of the bounds. `None` if that leaves nothing.
    fn differing_from(self, other: Self) -> Option<Self> {
        let Some(unsigned) = other.as_constant() else { return Some(self) };
        let signed = other.signed_min();
        if self == other {
            None
        } else if unsigned == self.unsigned_min() {
            self.within_unsigned(unsigned + 1, u128::MAX)
        } else if unsigned == self.unsigned_max() {
            self.within_unsigned(0, unsigned - 1)
        } else if signed == self.signed_min() {
            self.within_signed(signed + 1, i128::MAX)
        } else if signed == self.signed_max() {
            self.within_signed(i128::MIN, signed - 1)
        } else {
            Some(self)
        }
    }
}
