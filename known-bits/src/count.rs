//! Counting and reordering bits: bounds on the counts, and the operations whose result is a count.

use crate::Facts;
use crate::bits::Bits;
use crate::constraints::Constraints;
use crate::word::{MAX_WIDTH, mask};

impl Facts {
    /// Returns how many low bits are known to be zero, which is the fewest trailing zeros that a member has.
    ///
    /// Here and in the other counts, zero has as many leading and trailing zeros as it has bits.
    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.may_set().trailing_zeros().min(self.width())
    }

    /// Returns the most trailing zeros that a member has. The ranges count too, so the answer is exact.
    ///
    /// ```
    /// # use ptx_opt_known_bits::Facts;
    /// // No bit is known to be one, but the roundest member is 64.
    /// assert_eq!(Facts::between(32, 1, 100).max_trailing_zeros(), 6);
    /// ```
    pub fn max_trailing_zeros(self) -> u32 {
        let mut most = 0;
        for part in self.split_by_sign() {
            most = most.max(part.unsigned_min().trailing_zeros());
            // Above the least member, none is rounder than the one that sets only the highest unknown bit.
            if let Some(highest_unknown) = part.unknown_bits().checked_ilog2() {
                most = most.max(highest_unknown.min(part.ones().trailing_zeros()));
            }
        }
        most.min(self.width())
    }

    /// Returns how many top bits are known to be zero, which is the fewest leading zeros that a member has.
    #[inline]
    pub fn leading_zeros(self) -> u32 {
        self.unsigned_max().leading_zeros() - (MAX_WIDTH - self.width())
    }

    /// Returns the most leading zeros that a member has. The ranges count too, so the answer is exact.
    #[inline]
    pub fn max_leading_zeros(self) -> u32 {
        self.unsigned_min().leading_zeros() - (MAX_WIDTH - self.width())
    }

    /// Counts the set bits. The result has the operand's width.
    #[must_use]
    pub fn count_ones(self) -> Self {
        // Only one value has no more than the known ones, and only one has every possible bit.
        let fewest = self.ones().count_ones() + u32::from(self.unsigned_min() != self.ones());
        let most = self.may_set().count_ones() - u32::from(self.unsigned_max() != self.may_set());
        Self::between(self.width(), fewest.into(), most.into())
    }

    /// Counts the zeros above the highest set bit. The result has the operand's width.
    ///
    /// For zero, the count is the width.
    #[must_use]
    pub fn count_leading_zeros(self) -> Self {
        Self::between(self.width(), self.leading_zeros().into(), self.max_leading_zeros().into())
    }

    /// Counts the zeros below the lowest set bit. The result has the operand's width.
    ///
    /// For zero, the count is the width. The result is the least `Facts` that holds the count of every member.
    #[must_use]
    pub fn count_trailing_zeros(self) -> Self {
        (self.trailing_zeros()..=self.max_trailing_zeros())
            .filter(|&count| self.may_have_trailing_zeros(count))
            .map(|count| Self::constant(self.width(), count.into()))
            .reduce(Self::join)
            .expect("a member has a count")
    }

    /// Whether some member has exactly `count` trailing zeros.
    fn may_have_trailing_zeros(self, count: u32) -> bool {
        let pattern = Bits { ones: 1u128.unbounded_shl(count), may_set: !mask(count) };
        Constraints::of(self).bits(pattern).solve().is_some()
    }

    /// Puts the bits in the opposite order. The known bits carry over, and what only the ranges tell is lost.
    #[must_use]
    pub fn reverse_bits(self) -> Self {
        let reverse = |bits: u128| bits.reverse_bits() >> (MAX_WIDTH - self.width());
        Self::from_masks(self.width(), reverse(self.zeros()), reverse(self.ones()))
    }
}
