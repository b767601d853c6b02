//! Unions and intersections.

use crate::Facts;
use crate::constraints::Constraints;

impl Facts {
    /// Returns the least `Facts` that holds both sets, which describes a value that comes from either.
    ///
    /// Use it where paths merge. It may hold integers that are in neither set.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[inline]
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self::from_tight(
            self.same_width(other),
            self.bits().join(other.bits()).unknown(),
            (self.unsigned_min().min(other.unsigned_min()), self.unsigned_max().max(other.unsigned_max())),
            (self.signed_min().min(other.signed_min()), self.signed_max().max(other.signed_max())),
        )
    }

    /// Returns exactly the integers that are in both sets, or `None` if there are none.
    ///
    /// Use it to combine two facts about one value. `None` then means that the facts contradict each other.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[inline]
    pub fn meet(self, other: Self) -> Option<Self> {
        self.same_width(other);
        Constraints::of(self)
            .bits(other.bits())
            .unsigned(other.unsigned_min(), other.unsigned_max())
            .signed(other.signed_min(), other.signed_max())
            .solve()
    }

    /// Returns the join of `case(n)` over the members, where every member above `limit` counts as `limit`.
    ///
    /// This is how an operation with a small selector, such as a length, gets its best possible result. Once
    /// the join is unknown, the remaining cases are skipped.
    ///
    /// # Panics
    /// Panics if the cases differ in width.
    #[inline]
    pub fn join_cases(self, limit: u32, mut case: impl FnMut(u32) -> Self) -> Self {
        let (least, greatest) = self.clamped_bounds(limit);
        let mut joined = case(greatest);
        for value in (least..greatest).filter(|&value| self.contains(value.into())) {
            if joined.is_unknown() {
                break;
            }
            joined = joined.join(case(value));
        }
        joined
    }

    /// The members from `low` to `high`, unsigned.
    #[inline]
    pub(crate) fn within_unsigned(self, low: u128, high: u128) -> Option<Self> {
        if low <= self.unsigned_min() && self.unsigned_max() <= high {
            return Some(self);
        }
        Constraints::of(self).unsigned(low, high).solve()
    }

    /// The members from `low` to `high`, signed.
    #[inline]
    pub(crate) fn within_signed(self, low: i128, high: i128) -> Option<Self> {
        if low <= self.signed_min() && self.signed_max() <= high {
            return Some(self);
        }
        Constraints::of(self).signed(low, high).solve()
    }

    /// The non-negative members and then the negative ones, if there are any. Each part has just one range.
    pub(crate) fn split_by_sign(self) -> impl Iterator<Item = Self> {
        [self.within_signed(0, i128::MAX), self.within_signed(i128::MIN, -1)].into_iter().flatten()
    }

    /// The join of `case(is_negative, magnitude)` over the signs that members have.
    #[inline]
    pub(crate) fn join_signs(self, case: impl Fn(bool, Self) -> Self) -> Self {
        join_present(
            self.within_signed(0, i128::MAX).map(|part| case(false, part)),
            self.within_signed(i128::MIN, -1).map(|part| case(true, -part)),
        )
    }
}

/// Joins the results of two cases that cover everything, so at least one of them can happen.
#[inline]
pub(crate) fn join_present(first: Option<Facts>, second: Option<Facts>) -> Facts {
    match (first, second) {
        (Some(first), Some(second)) => first.join(second),
        (first, second) => first.or(second).expect("one of the cases is possible"),
    }
}
