//! The formats of floats, and conversions of their constants.

use crate::names::named;

named!(Float { Half = "half", Brain = "bfloat", Single = "float", Double = "double" });

impl Float {
    pub fn width(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    pub fn fraction_width(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::Brain => 7,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    /// What overloaded intrinsics and MLIR call it.
    pub fn short_name(self) -> &'static str {
        match self {
            Self::Half => "f16",
            Self::Brain => "bf16",
            Self::Single => "f32",
            Self::Double => "f64",
        }
    }

    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_width())
    }

    pub fn quiet_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_width() - 1)
    }

    pub fn bias(self) -> i32 {
        (self.infinity() >> (self.fraction_width() + 1)) as i32
    }

    /// The bits of the nearest number, with ties to even. A NaN keeps the top of its payload.
    pub fn nearest(self, number: f64) -> u64 {
        let (fraction, bits) = (self.fraction_width(), number.abs().to_bits());
        let magnitude = match self {
            Self::Double => bits,
            _ if number.is_nan() => match (bits - Self::Double.infinity()) >> (52 - fraction) {
                0 => self.quiet_nan(),
                payload => self.infinity() | payload,
            },
            _ => {
                let exponent = ((bits >> 52) as i32 - 1023).clamp(1 - self.bias(), self.bias());
                let steps = (number.abs() * power_of_two(fraction as i32 - exponent)).round_ties_even();
                let below = ((exponent + self.bias() - 1) as u64) << fraction;
                below.saturating_add(steps as u64).min(self.infinity())
            }
        };
        magnitude | if number.is_sign_negative() { self.sign() } else { 0 }
    }

    /// The same number as a double. A NaN keeps its payload.
    pub fn widened(self, bits: u64) -> f64 {
        let (fraction, magnitude) = (self.fraction_width(), bits & !self.sign());
        let (exponent, low) = ((magnitude >> fraction) as i32, magnitude & ((1 << fraction) - 1));
        let number = match self {
            Self::Double => f64::from_bits(magnitude),
            _ if magnitude >= self.infinity() => {
                f64::from_bits(Self::Double.infinity() | low << (52 - fraction))
            }
            _ => {
                let steps = low | u64::from(exponent > 0) << fraction;
                steps as f64 * power_of_two(exponent.max(1) - self.bias() - fraction as i32)
            }
        };
        if bits & self.sign() == 0 { number } else { -number }
    }

    pub(crate) fn parse_decimal(self, text: &str) -> Option<u64> {
        let is_decimal = text.trim_start_matches(['+', '-']).starts_with(|it: char| it.is_ascii_digit());
        match self {
            _ if !is_decimal => None,
            Self::Single => text.parse().ok().map(|number: f32| number.to_bits().into()),
            _ => text.parse().ok().map(|number| self.nearest(number)),
        }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_float_survives_a_trip_through_a_double() {
        for format in [Float::Half, Float::Brain] {
            (0..1 << 16).for_each(|bits| assert_eq!(format.nearest(format.widened(bits)), bits));
        }
    }

    #[test]
    fn rounding_agrees_with_the_hardware() {
        let mut bits = 1u64;
        for _ in 0..200_000 {
            bits = bits.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Halfway cases, among exponents near the range of a float.
            let number = f64::from_bits((bits >> 8 & !0xfff_ffff) + (850 << 52) + ((bits % 330) << 52));
            assert_eq!(Float::Single.nearest(number), u64::from((number as f32).to_bits()), "{number}");
        }
        assert_eq!([65519.9, 65520.0, 1e-8].map(|it| Float::Half.nearest(it)), [0x7bff, 0x7c00, 0]);
    }
}
