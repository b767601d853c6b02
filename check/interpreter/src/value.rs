//! What a register holds.

/// The inputs that a value was computed from, as a set of their positions in the run modulo 64.
pub type Origins = u64;

#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    pub bits: u64,
    /// The bits that PTX leaves unspecified. `bits` has one possible outcome there.
    pub undefined: u64,
    pub origins: Origins,
}

impl Value {
    #[inline]
    pub fn constant(bits: u64) -> Self {
        Self { bits, undefined: 0, origins: 0 }
    }

    /// A result of which every bit may depend on every bit of `sources`.
    #[inline]
    pub fn derived(bits: u64, sources: impl IntoIterator<Item = Self>) -> Self {
        sources.into_iter().fold(Self::constant(bits), |result, source| Self {
            bits,
            undefined: if source.undefined == 0 { result.undefined } else { u64::MAX },
            origins: result.origins | source.origins,
        })
    }

    /// Applies a function that only moves, copies or clears bits.
    #[inline]
    pub fn rearranged(self, rearrange: impl Fn(u64) -> u64) -> Self {
        Self { bits: rearrange(self.bits), undefined: rearrange(self.undefined), ..self }
    }

    #[inline]
    pub fn masked(self, mask: u64) -> Self {
        self.rearranged(|bits| bits & mask)
    }

    /// Joins values that occupy different bits.
    #[inline]
    pub fn joined(self, other: Self) -> Self {
        Self {
            bits: self.bits | other.bits,
            undefined: self.undefined | other.undefined,
            origins: self.origins | other.origins,
        }
    }
}

/// The low `width` bits, or all of them from 64 on.
#[inline]
pub fn mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// An integer type of 1 to 64 bits.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub width: u32,
    pub signed: bool,
}

impl Format {
    /// The low bits of `bits`, extended to 64.
    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        let spare = 64 - self.width;
        if self.signed { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare }
    }

    /// The number that the low bits of `bits` stand for.
    #[inline]
    pub fn number(self, bits: u64) -> i128 {
        if self.signed { (self.extend(bits) as i64).into() } else { self.extend(bits).into() }
    }

    #[inline]
    pub fn saturate(self, number: i128) -> u64 {
        let magnitude = i128::from(mask(self.width - u32::from(self.signed)));
        number.clamp(if self.signed { -magnitude - 1 } else { 0 }, magnitude) as u64
    }
}
