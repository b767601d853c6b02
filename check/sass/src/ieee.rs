//! IEEE arithmetic in every format and rounding mode. An `f64` holds any operand exactly.

use crate::value::mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent: u32,
    fraction: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn to_integer(self, number: f64) -> f64 {
        match self {
            Self::Nearest => number.round_ties_even(),
            Self::Zero => number.trunc(),
            Self::Down => number.floor(),
            Self::Up => number.ceil(),
        }
    }
}

/// `significand` times two to the `exponent`.
#[derive(Clone, Copy)]
struct Exact {
    is_negative: bool,
    significand: u128,
    exponent: i32,
}

impl Exact {
    fn of(finite: f64) -> Self {
        let (biased, fraction) = (finite.to_bits() >> 52 & 0x7ff, finite.to_bits() & mask(52));
        Self {
            is_negative: finite.is_sign_negative(),
            significand: u128::from(fraction | u64::from(biased != 0) << 52),
            exponent: biased.max(1) as i32 - 1075,
        }
    }

    /// With the leading one at bit 125, which leaves room for a carry and at least 19 zeros below a product.
    fn normalized(self) -> Self {
        let shift = self.significand.leading_zeros() - 2;
        Self { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    /// Neither is zero. Bits that are lost set the lowest one, which is enough to round correctly.
    fn plus(self, other: Self) -> Self {
        let (a, b) = (self.normalized(), other.normalized());
        let (large, small) =
            if (a.exponent, a.significand) >= (b.exponent, b.significand) { (a, b) } else { (b, a) };
        let shift = (large.exponent - small.exponent).min(127) as u32;
        let aligned = small.significand >> shift | u128::from(small.significand.trailing_zeros() < shift);
        let significand = if a.is_negative == b.is_negative {
            large.significand + aligned
        } else {
            large.significand - aligned
        };
        Self { significand, ..large }
    }
}

impl Format {
    pub const E4M3: Self = Self { exponent: 4, fraction: 3 };
    pub const E5M2: Self = Self { exponent: 5, fraction: 2 };
    pub const F16: Self = Self { exponent: 5, fraction: 10 };
    pub const BF16: Self = Self { exponent: 8, fraction: 7 };
    pub const TF32: Self = Self { exponent: 8, fraction: 10 };
    pub const F32: Self = Self { exponent: 8, fraction: 23 };
    pub const F64: Self = Self { exponent: 11, fraction: 52 };
    /// The upper word of a double.
    pub const F64_HIGH: Self = Self { exponent: 11, fraction: 20 };

    pub fn width(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    fn bias(self) -> i32 {
        mask(self.exponent - 1) as i32
    }

    /// The pattern after the greatest finite one. E4M3 has no infinity, and one NaN of each sign.
    fn overflow(self) -> u64 {
        if self == Self::E4M3 { 0x7f } else { mask(self.exponent) << self.fraction }
    }

    pub fn greatest(self) -> f64 {
        self.decode(self.overflow() - 1)
    }

    /// The NaN that arithmetic gives.
    fn nan(self) -> u64 {
        if self.exponent == 11 { mask(13) << (self.fraction - 1) } else { self.sign() - 1 }
    }

    /// With zero in place of a subnormal number.
    pub fn flushed(self, bits: u64) -> u64 {
        if bits >> self.fraction & mask(self.exponent) == 0 { bits & self.sign() } else { bits }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F32 => return f32::from_bits(bits as u32).into(),
            Self::F64 | Self::F64_HIGH => return f64::from_bits(bits << (64 - self.width())),
            _ => {}
        }
        let pattern = bits & (self.sign() - 1);
        let magnitude = if pattern < self.overflow() {
            let biased = (pattern >> self.fraction) as i32;
            let significand = pattern & mask(self.fraction) | u64::from(biased != 0) << self.fraction;
            significand as f64 * power_of_two(biased.max(1) - self.bias() - self.fraction as i32)
        } else if pattern & mask(self.fraction) == 0 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    pub fn encode(self, number: f64, rounding: Rounding) -> u64 {
        if number.is_nan() {
            self.nan()
        } else if number.is_infinite() {
            self.signed(number < 0.0, self.overflow())
        } else {
            self.round(Exact::of(number), rounding)
        }
    }

    pub fn encode_integer(self, number: i128, rounding: Rounding) -> u64 {
        self.round(
            Exact { is_negative: number < 0, significand: number.unsigned_abs(), exponent: 0 },
            rounding,
        )
    }

    /// `a * b + c`, rounded once.
    pub fn fused(self, [a, b, c]: [f64; 3], rounding: Rounding) -> u64 {
        // The host does the commonest case faster.
        if self == Self::F32
            && rounding == Rounding::Nearest
            && [a, b, c].iter().all(|&x| f64::from(x as f32) == x)
        {
            let result = (a as f32).mul_add(b as f32, c as f32);
            return if result.is_nan() { self.nan() } else { result.to_bits().into() };
        }
        self.fused_in_software([a, b, c], rounding)
    }

    fn fused_in_software(self, [a, b, c]: [f64; 3], rounding: Rounding) -> u64 {
        if !(a.is_finite() && b.is_finite()) {
            return self.encode(a * b + c, rounding);
        }
        let (x, y) = (Exact::of(a), Exact::of(b));
        let product = Exact {
            is_negative: x.is_negative != y.is_negative,
            significand: x.significand * y.significand,
            exponent: x.exponent + y.exponent,
        };
        let cancelled = self.signed(rounding == Rounding::Down, 0);
        if product.significand == 0 && c == 0.0 && product.is_negative != c.is_sign_negative() {
            cancelled
        } else if product.significand == 0 || !c.is_finite() {
            self.encode(c, rounding)
        } else if c == 0.0 {
            self.round(product, rounding)
        } else {
            let sum = product.plus(Exact::of(c));
            if sum.significand == 0 { cancelled } else { self.round(sum, rounding) }
        }
    }

    pub fn product(self, a: f64, b: f64, rounding: Rounding) -> u64 {
        // This is the zero that leaves the sign of either zero as it is.
        self.fused([a, b, if rounding == Rounding::Down { 0.0 } else { -0.0 }], rounding)
    }

    fn signed(self, is_negative: bool, magnitude: u64) -> u64 {
        if is_negative { self.sign() | magnitude } else { magnitude }
    }

    fn round(self, Exact { is_negative, significand, exponent }: Exact, rounding: Rounding) -> u64 {
        let Some(leading) = significand.checked_ilog2() else { return self.signed(is_negative, 0) };
        let least = 1 - self.bias();
        let binade = (leading as i32 + exponent).max(least);
        let is_away = rounding == if is_negative { Rounding::Down } else { Rounding::Up };
        let whole = match binade - self.fraction as i32 - exponent {
            shift @ ..=0 => significand << -shift,
            128.. => is_away.into(),
            shift => {
                let (whole, rest) = (significand >> shift, significand & ((1 << shift) - 1));
                let is_nearer_above = rest + (whole & 1) > 1 << (shift - 1);
                whole
                    + u128::from(if rounding == Rounding::Nearest {
                        is_nearer_above
                    } else {
                        is_away && rest != 0
                    })
            }
        };
        let limit = self.overflow() - u64::from(rounding != Rounding::Nearest && !is_away);
        let pattern = (((binade - least) as u128) << self.fraction) + whole;
        self.signed(is_negative, pattern.min(limit.into()) as u64)
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::Rounding::{Down, Nearest, Up, Zero};
    use super::*;
    use crate::contents::mix;

    /// Three operands, which often are near a limit, have few bits or nearly cancel.
    fn operands(format: Format, seed: u64) -> [f64; 3] {
        let draw = |position: u64| {
            let (bits, choice) = (mix(seed, position), mix(seed, position + 3));
            let exponents =
                [0, 1, format.bias() as u64, mask(format.exponent) - 1, mask(format.exponent), bits >> 8];
            let exponent = exponents[choice as usize % 6] & mask(format.exponent);
            let fraction = bits & mask(format.fraction) & u64::MAX << (choice >> 58);
            format.decode(format.signed(bits >> 63 == 1, exponent << format.fraction | fraction))
        };
        let (a, b) = (draw(0), draw(1));
        [a, b, if seed.is_multiple_of(4) { format.decode(format.product(-a, b, Zero)) } else { draw(2) }]
    }

    #[test]
    fn fused_multiply_add_agrees_with_the_host() {
        for seed in 0..100_000 {
            let doubles @ [a, b, c] = operands(Format::F64, seed);
            let expected = Format::F64.encode(a.mul_add(b, c), Nearest);
            assert_eq!(Format::F64.fused(doubles, Nearest), expected, "{doubles:?}");

            let singles = operands(Format::F32, seed);
            let [a, b, c] = singles.map(|number| number as f32);
            let expected = Format::F32.encode(a.mul_add(b, c).into(), Nearest);
            assert_eq!(Format::F32.fused_in_software(singles, Nearest), expected, "{singles:?}");
        }
    }

    #[test]
    fn each_mode_rounds_its_own_way() {
        let (tiny, greatest) = (1e-30, f64::from(f32::MAX));
        for (operands, expected) in [
            ([1.0, 1.0, tiny], [0x3f80_0000, 0x3f80_0000, 0x3f80_0000, 0x3f80_0001]),
            ([1.0, 1.0, -tiny], [0x3f80_0000, 0x3f7f_ffff, 0x3f7f_ffff, 0x3f80_0000]),
            ([-1.0, 1.0, -tiny], [0xbf80_0000, 0xbf80_0000, 0xbf80_0001, 0xbf80_0000]),
            ([1.0, 1.0, -1.0], [0, 0, 0x8000_0000, 0]),
            ([tiny, tiny, 0.0], [0, 0, 0, 1]),
            ([greatest, -2.0, 0.0], [0xff80_0000, 0xff7f_ffff, 0xff80_0000, 0xff7f_ffff]),
        ] {
            let found = [Nearest, Zero, Down, Up].map(|rounding| Format::F32.fused(operands, rounding));
            assert_eq!(found, expected, "{operands:?}");
        }
    }

    #[test]
    fn narrow_formats_keep_every_value_and_round_ties_to_even() {
        for (format, greatest) in [
            (Format::F16, 65504.0),
            (Format::BF16, 255.0 * power_of_two(120)),
            (Format::E4M3, 448.0),
            (Format::E5M2, 57344.0),
        ] {
            assert_eq!(format.greatest(), greatest);
            for bits in 0..format.overflow() - 1 {
                assert_eq!(format.encode(-format.decode(bits), Up), format.sign() | bits);
                let middle = format.decode(bits).midpoint(format.decode(bits + 1));
                assert_eq!(format.encode(middle, Nearest), bits.next_multiple_of(2));
            }
        }
    }
}
