//! What is known to hold in every launch.

/// A number that a launch gives a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// `width` bits from the byte at `offset` of a parameter.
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
pub struct Fact {
    pub subject: Subject,
    pub least: u64,
    pub greatest: u64,
    pub multiple: u64,
}

impl Fact {
    /// The nearest value at or above this one that keeps to the fact, or else the greatest.
    pub(crate) fn fit(&self, value: u64) -> u64 {
        let multiple = value.max(self.least).checked_next_multiple_of(self.multiple.max(1));
        multiple.unwrap_or(u64::MAX).min(self.greatest)
    }
}
