//! Counting and reordering bits. A count has the width of its operand.

use crate::Facts;
use crate::word::MAX_WIDTH;

impl Facts {
    /// The number of set bits.
    #[must_use]
    pub fn count_ones(self) -> Self {
        // Only one value has no more than the known ones, and only one has every possible bit.
        let fewest = self.ones().count_ones() + u32::from(self.unsigned_min() != self.ones());
        let most = self.may_set().count_ones() - u32::from(self.unsigned_max() != self.may_set());
        Self::between(self.width(), fewest.into(), most.into())
    }

    /// The number of zeros above the highest set bit.
    #[must_use]
    pub fn count_leading_zeros(self) -> Self {
        let count = |value: u128| (value.leading_zeros() - (MAX_WIDTH - self.width())).into();
        Self::between(self.width(), count(self.unsigned_max()), count(self.unsigned_min()))
    }

    /// The bits in the opposite order.
    #[must_use]
    pub fn reverse_bits(self) -> Self {
        let reverse = |bits: u128| bits.reverse_bits() >> (MAX_WIDTH - self.width());
        Self::from_masks(self.width(), reverse(self.zeros()), reverse(self.ones()))
    }
}
