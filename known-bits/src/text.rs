//! Known bits as text: one of `0`, `1` or `?` per bit, highest first.

use std::fmt;
use std::str::FromStr;

use crate::Facts;
use crate::word::MAX_WIDTH;

impl fmt::Display for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |bit: u32| match (self.zeros() >> bit & 1, self.ones() >> bit & 1) {
            (1, _) => '0',
            (_, 1) => '1',
            _ => '?',
        };
        out.pad(&(0..self.width()).rev().map(digit).collect::<String>())
    }
}

impl fmt::Debug for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unsigned, signed) =
            (self.unsigned_min()..=self.unsigned_max(), self.signed_min()..=self.signed_max());
        write!(out, "{self} (unsigned {unsigned:?}, signed {signed:?})")
    }
}

/// The text is not 1 to 128 of `0`, `1` and `?`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseFactsError;

impl fmt::Display for ParseFactsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "expected 1 to {MAX_WIDTH} of `0`, `1` and `?`")
    }
}

impl std::error::Error for ParseFactsError {}

/// Reads what `Display` prints, which leaves out the ranges. Underscores may group the bits.
///
/// ```
/// # use ptx_opt_known_bits::Facts;
/// assert_eq!("0000_????".parse(), Ok(Facts::between(8, 0, 15)));
/// assert_eq!("1".repeat(128).parse(), Ok(Facts::constant(128, u128::MAX)));
/// assert!(["", "_", "012", &"?".repeat(129)].iter().all(|text| text.parse::<Facts>().is_err()));
/// ```
impl FromStr for Facts {
    type Err = ParseFactsError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (mut width, mut zeros, mut ones) = (0, 0, 0);
        for digit in text.chars().filter(|&digit| digit != '_') {
            if width == MAX_WIDTH || !matches!(digit, '0' | '1' | '?') {
                return Err(ParseFactsError);
            }
            width += 1;
            (zeros, ones) = (zeros << 1 | u128::from(digit == '0'), ones << 1 | u128::from(digit == '1'));
        }
        (width > 0).then(|| Self::from_masks(width, zeros, ones)).ok_or(ParseFactsError)
    }
}
