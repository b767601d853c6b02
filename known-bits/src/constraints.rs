//! Collects separate claims about one value, and sharpens them against each other into a [`Facts`].

use crate::Facts;
use crate::bits::Bits;
use crate::word::{self, mask, up_to_top_bit};

/// Known bits and two inclusive ranges that may still be loose, or contradict each other.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Constraints {
    width: u32,
    bits: Bits,
    unsigned: (u128, u128),
    signed: (i128, i128),
}

impl Constraints {
    /// Ignores the bits from `width` up.
    #[inline]
    pub fn new(width: u32, bits: Bits) -> Self {
        let greatest = word::signed_max(width);
        Self { width, bits: bits.truncate(width), unsigned: (0, mask(width)), signed: (!greatest, greatest) }
    }

    /// Nothing but the width.
    #[inline]
    pub fn none(width: u32) -> Self {
        Self::new(width, Bits::varying(0, u128::MAX))
    }

    #[inline]
    pub fn of(facts: Facts) -> Self {
        Self {
            width: facts.width(),
            bits: facts.bits(),
            unsigned: (facts.unsigned_min(), facts.unsigned_max()),
            signed: (facts.signed_min(), facts.signed_max()),
        }
    }

    #[inline]
    pub fn bits(self, bits: Bits) -> Self {
        Self { bits: self.bits.meet(bits.truncate(self.width)), ..self }
    }

    #[inline]
    pub fn unsigned(self, low: u128, high: u128) -> Self {
        Self { unsigned: (self.unsigned.0.max(low), self.unsigned.1.min(high)), ..self }
    }

    #[inline]
    pub fn signed(self, low: i128, high: i128) -> Self {
        Self { signed: (self.signed.0.max(low), self.signed.1.min(high)), ..self }
    }

    /// The top `count` bits are equal.
    #[inline]
    pub fn sign_bits(self, count: u32) -> Self {
        let greatest = word::signed_max(self.width + 1 - count.clamp(1, self.width));
        self.signed(!greatest, greatest)
    }

    /// The value is `start` plus at most `span`, wrapping; `None` is a span too long for 128 bits.
    ///
    /// That is a range in each reading whose own ends the run does not cross.
    #[inline]
    pub fn wrapping(mut self, start: u128, span: Option<u128>) -> Self {
        let all = mask(self.width);
        let Some(span) = span.filter(|&span| span < all) else { return self };
        let first = start & all;
        let last = start.wrapping_add(span) & all;
        if first <= last {
            self = self.unsigned(first, last);
        }
        let signed_first = word::signed(self.width, first);
        let signed_last = word::signed(self.width, last);
        if signed_first <= signed_last {
            self = self.signed(signed_first, signed_last);
        }
        self
    }

    /// The values that satisfy every claim, or `None` if none does.
    #[inline]
    pub fn solve(self) -> Option<Facts> {
        if self.bits.is_empty() {
            return None;
        }
        // Most values with a range are indices and sizes, which are never negative.
        if self.unsigned.1 <= word::signed_max(self.width) as u128 && self.signed.1 >= 0 {
            return self.solve_between(self.signed.0.max(0) as u128, self.signed.1 as u128);
        }
        let loose = Facts::from_bits(self.width, self.bits);
        let ranges_add_nothing = self.unsigned.0 <= loose.unsigned_min()
            && self.unsigned.1 >= loose.unsigned_max()
            && self.signed.0 <= loose.signed_min()
            && self.signed.1 >= loose.signed_max();
        if ranges_add_nothing { Some(loose) } else { self.solve_each_sign() }
    }

    /// Solves claims that all hold for the result of an operation, and so cannot contradict each other.
    #[inline]
    pub fn finish(self) -> Facts {
        self.solve().expect("sound claims about one value overlap")
    }

    /// Among values of one sign both orders agree, so there the two ranges are one.
    fn solve_each_sign(&self) -> Option<Facts> {
        let (low, high) = self.signed;
        let pattern = |value: i128| value as u128 & mask(self.width);
        let non_negative =
            if high >= 0 { self.solve_between(low.max(0) as u128, high as u128) } else { None };
        let negative = if low < 0 { self.solve_between(pattern(low), pattern(high.min(-1))) } else { None };
        match (non_negative, negative) {
            (Some(non_negative), Some(negative)) => Some(non_negative.join(negative)),
            (only, None) | (None, only) => only,
        }
    }

    /// One pass is enough: once both bounds are members, each unknown bit under their common prefix takes
    /// both values between them.
    #[inline]
    fn solve_between(&self, low: u128, high: u128) -> Option<Facts> {
        let low = low.max(self.unsigned.0).max(self.bits.ones);
        let high = high.min(self.unsigned.1).min(self.bits.may_set);
        if low > high {
            return None;
        }
        let low = self.bits.round_up(low);
        let high = self.bits.round_down(high);
        if low > high {
            return None;
        }
        let unknown = self.bits.unknown() & up_to_top_bit(low ^ high);
        let signed = (word::signed(self.width, low), word::signed(self.width, high));
        Some(Facts::from_tight(self.width, unknown, (low, high), signed))
    }
}
