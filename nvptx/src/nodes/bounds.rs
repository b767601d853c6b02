//! What a declaration or an assumption says about a number that comes from outside the kernel.

use ptx_opt_known_bits::Facts;

/// The multiples of a number between two of them, unsigned. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub least: u64,
    pub greatest: u64,
    pub multiple: u64,
}

impl Bounds {
    pub fn between(least: u64, greatest: u64) -> Self {
        Self { least, greatest, multiple: 1 }
    }

    /// `None` if no multiple lies between the two.
    pub fn new(least: u128, greatest: u64, multiple: u128) -> Option<Self> {
        let least = u64::try_from(least.checked_next_multiple_of(multiple)?).ok()?;
        let greatest = greatest - (u128::from(greatest) % multiple) as u64;
        // Only zero is a multiple of more than 64 bits.
        (least <= greatest).then_some(Self { least, greatest, multiple: multiple.try_into().unwrap_or(1) })
    }

    /// The numbers in both, if there are any.
    pub fn meet(self, other: Self) -> Option<Self> {
        let mut divisor = self.multiple;
        let mut rest = other.multiple;
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let multiple = u128::from(self.multiple / divisor) * u128::from(other.multiple);
        Self::new(self.least.max(other.least).into(), self.greatest.min(other.greatest), multiple)
    }

    /// Known bits can show only the power of two in the multiple.
    pub fn facts(self, width: u32) -> Facts {
        let range = Facts::between(width, self.least.into(), self.greatest.into());
        let aligned = Facts::aligned(width, self.multiple.trailing_zeros().min(width));
        range.meet(aligned).expect("both hold the least")
    }
}
