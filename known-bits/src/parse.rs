//! Reads a [`Facts`] from text.

use core::fmt;
use core::ops::RangeInclusive;
use core::str::FromStr;

use crate::Facts;
use crate::constraints::Constraints;
use crate::word::{self, MAX_WIDTH, mask};

/// The error for a text that describes no [`Facts`]. Its message says what is wrong with the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseFactsError {
    problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Problem {
    NoBits,
    TooManyBits,
    NotABit(char),
    MalformedRanges,
    BadUnsignedBound { width: u32 },
    BadSignedBound { width: u32 },
    BoundsOutOfOrder,
    EmptySet,
}

impl fmt::Display for ParseFactsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut expected_bits = |found: fmt::Arguments<'_>| {
            write!(out, "expected 1 to {MAX_WIDTH} of `0`, `1` and `?`, but found {found}")
        };
        match self.problem {
            Problem::NoBits => expected_bits(format_args!("none")),
            Problem::TooManyBits => expected_bits(format_args!("more")),
            Problem::NotABit(found) => expected_bits(format_args!("{found:?}")),
            Problem::MalformedRanges => out.write_str(
                "expected the text to end in `(unsigned A..=B)`, `(signed C..=D)` \
                 or `(unsigned A..=B, signed C..=D)`",
            ),
            Problem::BadUnsignedBound { width } => {
                write!(out, "expected each unsigned bound to be a decimal number from 0 to {}", mask(width))
            }
            Problem::BadSignedBound { width } => {
                let greatest = word::signed_max(width);
                let least = !greatest;
                write!(out, "expected each signed bound to be a decimal number from {least} to {greatest}")
            }
            Problem::BoundsOutOfOrder => out.write_str("a range's lower bound is above its upper bound"),
            Problem::EmptySet => out.write_str("no integer both matches the bits and lies in every range"),
        }
    }
}

impl core::error::Error for ParseFactsError {}

/// Reads what `Display` and `Debug` print: 1 to 128 of `0`, `1` and `?`, which underscores may group, and then
/// optionally `(unsigned A..=B)`, `(signed C..=D)` or `(unsigned A..=B, signed C..=D)`.
///
/// The bounds are decimal and must fit the width. They need not be members: the result holds the integers that
/// satisfy every part, and it is an error if there are none. No text causes a panic.
///
/// ```
/// # use ptx_opt_known_bits::Facts;
/// assert_eq!("0000_????".parse(), Ok(Facts::between(8, 0, 15)));
/// assert_eq!("????_???? (signed -3..=5)".parse(), Ok(Facts::signed_between(8, -3, 5)));
/// assert_eq!("1".repeat(128).parse(), Ok(Facts::constant(128, u128::MAX)));
/// assert!(["", "_", "012", &"?".repeat(129)].iter().all(|text| text.parse::<Facts>().is_err()));
/// ```
impl FromStr for Facts {
    type Err = ParseFactsError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse_facts(text).map_err(|problem| ParseFactsError { problem })
    }
}

fn parse_facts(text: &str) -> Result<Facts, Problem> {
    let Some((bits, ranges)) = text.split_once('(') else { return parse_bits(text) };
    let bits = parse_bits(bits.trim_end())?;
    let ranges = ranges.strip_suffix(')').ok_or(Problem::MalformedRanges)?;
    let (unsigned, signed) = match ranges.split_once(',') {
        Some((unsigned, signed)) => (Some(unsigned), Some(signed)),
        None if ranges.trim_start().starts_with("signed") => (None, Some(ranges)),
        None => (Some(ranges), None),
    };

    let width = bits.width();
    let mut claims = Constraints::of(bits);
    if let Some(range) = unsigned {
        let (low, high) =
            parse_range(range, "unsigned ", 0..=mask(width), Problem::BadUnsignedBound { width })?;
        claims = claims.unsigned(low, high);
    }
    if let Some(range) = signed {
        let greatest = word::signed_max(width);
        let (low, high) =
            parse_range(range, "signed ", !greatest..=greatest, Problem::BadSignedBound { width })?;
        claims = claims.signed(low, high);
    }
    claims.solve().ok_or(Problem::EmptySet)
}

fn parse_bits(text: &str) -> Result<Facts, Problem> {
    let mut width = 0;
    let mut zeros = 0;
    let mut ones = 0;
    for digit in text.chars().filter(|&digit| digit != '_') {
        if !matches!(digit, '0' | '1' | '?') {
            return Err(Problem::NotABit(digit));
        }
        if width == MAX_WIDTH {
            return Err(Problem::TooManyBits);
        }
        width += 1;
        zeros = zeros << 1 | u128::from(digit == '0');
        ones = ones << 1 | u128::from(digit == '1');
    }
    if width == 0 {
        return Err(Problem::NoBits);
    }
    Ok(Facts::from_masks(width, zeros, ones))
}

/// Reads `keyword` and then `LOW..=HIGH`. A bound that is not a number in `allowed` gives `bad_bound`.
fn parse_range<T: FromStr + PartialOrd>(
    text: &str,
    keyword: &str,
    allowed: RangeInclusive<T>,
    bad_bound: Problem,
) -> Result<(T, T), Problem> {
    let parse_bound = |text: &str| match text.trim().parse() {
        Ok(bound) if allowed.contains(&bound) => Ok(bound),
        _ => Err(bad_bound),
    };
    let bounds = text.trim_start().strip_prefix(keyword).ok_or(Problem::MalformedRanges)?;
    let (low, high) = bounds.split_once("..=").ok_or(Problem::MalformedRanges)?;
    if high.contains(',') {
        return Err(Problem::MalformedRanges);
    }
    let low = parse_bound(low)?;
    let high = parse_bound(high)?;
    if low > high {
        return Err(Problem::BoundsOutOfOrder);
    }
    Ok((low, high))
}
