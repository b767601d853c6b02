//! Bitwise operations. Each result bit depends on one column, so a run of equal top bits survives.

use core::ops::{BitAnd, BitOr, BitXor, Not};

use crate::Facts;
use crate::bits::Bits;
use crate::constraints::Constraints;
use crate::word::mask;

impl Facts {
    /// The claims that hold for any bitwise result: its `bits`, and the sign bits that both operands have.
    #[inline]
    fn columnwise(self, other: Self, bits: Bits) -> Constraints {
        Constraints::new(self.width(), bits).sign_bits(self.sign_bits().min(other.sign_bits()))
    }

    /// The unsigned bounds of `self & other`, as `self` less the bits that `other` clears.
    #[inline]
    fn bounds_under_mask(self, other: Self) -> (u128, u128) {
        let surely_cleared = self.ones() & !other.may_set();
        let maybe_cleared = self.may_set() & !other.ones();
        (self.unsigned_min().saturating_sub(maybe_cleared), self.unsigned_max() - surely_cleared)
    }
}

/// Flips every bit. Nothing is lost: the result holds exactly the complements of the members.
impl Not for Facts {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        let all = mask(self.width());
        Self::from_tight(
            self.width(),
            self.unknown_bits(),
            (self.unsigned_max() ^ all, self.unsigned_min() ^ all),
            (!self.signed_max(), !self.signed_min()),
        )
    }
}

/// Takes the bitwise AND, and finds every bit that the known bits decide. It panics if the widths differ.
impl BitAnd for Facts {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.same_width(other);
        if self.may_set() & !other.ones() == 0 {
            return self;
        }
        if other.may_set() & !self.ones() == 0 {
            return other;
        }
        let bits = Bits { ones: self.ones() & other.ones(), may_set: self.may_set() & other.may_set() };
        let is_plain = |facts: Self| facts.unknown_bits() == 0 || facts.is_unknown();
        if is_plain(self) && is_plain(other) {
            return Self::from_bits(self.width(), bits);
        }
        let (self_low, self_high) = self.bounds_under_mask(other);
        let (other_low, other_high) = other.bounds_under_mask(self);
        self.columnwise(other, bits)
            .unsigned(self_low, self_high)
            .unsigned(other_low, other_high)
            .signed(i128::MIN, self.signed_max().max(other.signed_max()))
            .finish()
    }
}

/// Takes the bitwise OR, and finds every bit that the known bits decide. It panics if the widths differ.
impl BitOr for Facts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

/// Takes the bitwise exclusive OR, and finds every bit that the known bits decide. It panics if the widths
/// differ.
impl BitXor for Facts {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        let width = self.same_width(other);
        if self.is_unknown() || other.is_unknown() {
            return Self::unknown(width);
        }
        let bits = Bits::varying(self.ones() ^ other.ones(), self.unknown_bits() | other.unknown_bits());
        let (value, flips) = if self.unknown_bits() == 0 { (other, self) } else { (self, other) };
        // Flipping none of the unknown bits moves the set, and flipping all of them mirrors it too.
        let moved = |from: Self| from + Self::constant(width, bits.ones.wrapping_sub(from.ones()));
        match flips.as_constant().map(|flips| flips & value.unknown_bits()) {
            Some(0) => moved(value),
            Some(flipped) if flipped == value.unknown_bits() => moved(!value),
            _ => {
                let gap = |a: Self, b: Self| a.unsigned_min().saturating_sub(b.unsigned_max());
                let least = gap(self, other).max(gap(other, self));
                let greatest = self.unsigned_max().saturating_add(other.unsigned_max());
                self.columnwise(other, bits).unsigned(least, greatest).finish()
            }
        }
    }
}
