//! What the user vouches for in every launch of a kernel.

use crate::value::Value;

/// A number that a launch gives a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promised {
    /// `width` bits from the byte at `offset` of a parameter. No two fields overlap.
    Field {
        parameter: usize,
        offset: u64,
        width: u32,
    },
    BlockSize(usize),
    GridSize(usize),
}

/// The number is a multiple of `multiple` from `least` to `greatest`, which are such multiples too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Promise {
    pub subject: Promised,
    pub least: u64,
    pub greatest: u64,
    pub multiple: u64,
    /// How many bytes of global memory can be read from that address on.
    pub readable: u64,
}

impl Promise {
    /// A multiple of this power of two as well.
    pub(crate) fn aligned(self, alignment: u64) -> Self {
        let missing = alignment.trailing_zeros().saturating_sub(self.multiple.trailing_zeros());
        match self.multiple.checked_mul(1 << missing) {
            Some(multiple) => Self { multiple, ..self }.within(self.least, self.greatest),
            None => Self { greatest: 0, ..self },
        }
    }

    /// With these limits too, as far as they leave it a value.
    pub(crate) fn within(self, least: u64, greatest: u64) -> Self {
        let least = self.least.max(least.next_multiple_of(self.multiple));
        Self { least, greatest: self.greatest.min(greatest - greatest % self.multiple).max(least), ..self }
    }

    /// A value that keeps the promise: this one, or one just below it, if that does. Small values and
    /// those near the `top` land near the two ends, where mistakes show.
    pub(crate) fn fit(self, value: Value, top: u64) -> Value {
        let span = (self.greatest - self.least).saturating_add(1);
        let bits = match value.bits {
            bits if bits < self.least => self.least + bits % span,
            bits if bits > self.greatest => self.greatest - (top - bits) % span,
            bits => bits,
        };
        // Rounding a small size down would nearly always make it zero.
        let bits =
            if bits < self.multiple { bits.saturating_mul(self.multiple).min(self.greatest) } else { bits };
        Value { bits: bits - bits % self.multiple, ..value }
    }
}

pub(crate) fn promise_for(promises: &[Promise], subject: Promised) -> Option<Promise> {
    promises.iter().copied().find(|promise| promise.subject == subject)
}
