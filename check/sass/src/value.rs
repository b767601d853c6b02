//! Bit patterns of which some bits may be undefined.

/// The lowest `width` bits.
pub fn mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// The number that the lowest `width` bits stand for. `width` is from 1 to 64.
pub fn extend(bits: u64, width: u32, is_signed: bool) -> i128 {
    if is_signed {
        i128::from((bits << (64 - width)) as i64 >> (64 - width))
    } else {
        i128::from(bits & mask(width))
    }
}

/// Definedness goes by the bit, since `ptxas` leaves garbage beside a narrow value in its register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub bits: u64,
    pub undefined: u64,
}

impl Value {
    pub const ZERO: Self = Self::new(0);
    pub const UNDEFINED: Self = Self { bits: 0, undefined: u64::MAX };

    pub const fn new(bits: u64) -> Self {
        Self { bits, undefined: 0 }
    }

    /// The result of a function that only moves, copies or clears bits.
    pub fn moved(self, function: impl Fn(u64) -> u64) -> Self {
        Self { bits: function(self.bits), undefined: function(self.undefined) }
    }

    pub fn field(self, start: u32, width: u32) -> Self {
        self.moved(|bits| bits >> start & mask(width))
    }

    /// With a field replaced by the low bits of `part`.
    pub fn with_field(self, start: u32, width: u32, part: Self) -> Self {
        self.merged(part.moved(|bits| bits << start), mask(width) << start)
    }

    /// With the `chosen` bits taken from `other`.
    pub fn merged(self, other: Self, chosen: u64) -> Self {
        Self {
            bits: self.bits & !chosen | other.bits & chosen,
            undefined: self.undefined & !chosen | other.undefined & chosen,
        }
    }

    pub fn extended(self, width: u32, is_signed: bool) -> Self {
        self.moved(|bits| extend(bits, width, is_signed) as u64)
    }

    pub fn inverted(self, width: u32) -> Self {
        Self { bits: self.bits ^ mask(width), ..self }
    }

    /// The low 64 bits of the product.
    pub fn times(self, other: Self) -> Self {
        let spread = |undefined: u64, factor: Self| {
            if factor.undefined == 0 && factor.bits.count_ones() <= 1 {
                undefined.wrapping_mul(factor.bits)
            } else {
                undefined | undefined.wrapping_neg()
            }
        };
        let undefined = spread(self.undefined, other) | spread(other.undefined, self);
        Self { bits: self.bits.wrapping_mul(other.bits), undefined }
    }

    /// The function of three inputs whose value for `a`, `b` and `c` is bit `4a + 2b + c` of `table`.
    pub fn look_up(table: u8, [a, b, c]: [Self; 3]) -> Self {
        let row = |index: u32| Self::new(0u64.wrapping_sub(u64::from(table >> index & 1)));
        let pair = |index: u32| c.choose_bits(row(index + 1), row(index));
        a.choose_bits(b.choose_bits(pair(6), pair(4)), b.choose_bits(pair(2), pair(0)))
    }

    /// One of two values, by the lowest bit of this one.
    pub fn choose(self, if_set: Self, if_clear: Self) -> Self {
        self.extended(1, true).choose_bits(if_set, if_clear)
    }

    fn choose_bits(self, if_set: Self, if_clear: Self) -> Self {
        let chosen = if_clear.merged(if_set, self.bits);
        let may_differ = if_set.bits ^ if_clear.bits | if_set.undefined | if_clear.undefined;
        Self { undefined: chosen.undefined | self.undefined & may_differ, ..chosen }
    }
}

/// A sum that keeps its carries. A bit is undefined if the least and the greatest possible sum differ in it.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    least: u128,
    slack: u128,
    undefined: u64,
}

impl Sum {
    pub fn plus(self, term: Value) -> Self {
        Self {
            least: self.least + u128::from(term.bits & !term.undefined),
            slack: self.slack + u128::from(term.undefined),
            undefined: self.undefined | term.undefined,
        }
    }

    pub fn value(self) -> Value {
        let carried = self.least ^ (self.least + self.slack);
        Value { bits: self.least as u64, undefined: self.undefined | carried as u64 }
    }

    /// Whether more than `count` carries leave the lowest `width` bits.
    pub fn carries_more_than(self, count: u32, width: u32) -> Value {
        let [least, greatest] =
            [self.least, self.least + self.slack].map(|sum| sum >> width > u128::from(count));
        Value { bits: least.into(), undefined: (least != greatest).into() }
    }
}
