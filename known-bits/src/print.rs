//! Prints a [`Facts`]: one of `0`, `1` or `?` per bit, highest first, and then the ranges if they are wanted.

use core::fmt::{self, Write};

use crate::Facts;
use crate::word::MAX_WIDTH;

/// Prints one of `0`, `1` or `?` per bit, highest first.
///
/// `{}` leaves out the ranges. `{:#}` adds those that the bits do not imply, so parsing its text gives the same
/// set back. Both pad as a string does.
///
/// ```
/// # use ptx_opt_known_bits::Facts;
/// let digit = Facts::between(8, 0, 9);
/// assert_eq!(format!("{digit}"), "0000????");
/// assert_eq!(format!("{digit:#}"), "0000???? (unsigned 0..=9)");
/// ```
impl fmt::Display for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Buffer::new();
        write_bits(&mut text, *self)?;
        if out.alternate() {
            write_needed_ranges(&mut text, *self)?;
        }
        out.pad(text.as_str())
    }
}

/// Prints the bits and both ranges, even where the bits imply them. Parsing the text gives the same set back.
impl fmt::Debug for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_bits(out, *self)?;
        write_both_ranges(out, *self)
    }
}

fn write_bits(out: &mut impl Write, facts: Facts) -> fmt::Result {
    for position in (0..facts.width()).rev() {
        let bit = 1 << position;
        let digit = if facts.zeros() & bit != 0 {
            '0'
        } else if facts.ones() & bit != 0 {
            '1'
        } else {
            '?'
        };
        out.write_char(digit)?;
    }
    Ok(())
}

fn write_needed_ranges(out: &mut impl Write, facts: Facts) -> fmt::Result {
    let bits_alone = Facts::from_bits(facts.width(), facts.bits());
    let unsigned_suffices =
        bits_alone.within_unsigned(facts.unsigned_min(), facts.unsigned_max()) == Some(facts);
    let signed_suffices = bits_alone.within_signed(facts.signed_min(), facts.signed_max()) == Some(facts);
    if bits_alone == facts {
        Ok(())
    } else if signed_suffices && facts.signed_min() < 0 {
        write!(out, " (signed {}..={})", facts.signed_min(), facts.signed_max())
    } else if unsigned_suffices {
        write!(out, " (unsigned {}..={})", facts.unsigned_min(), facts.unsigned_max())
    } else {
        write_both_ranges(out, facts)
    }
}

fn write_both_ranges(out: &mut impl Write, facts: Facts) -> fmt::Result {
    write!(out, " (unsigned {}..={}", facts.unsigned_min(), facts.unsigned_max())?;
    write!(out, ", signed {}..={})", facts.signed_min(), facts.signed_max())
}

const LONGEST_BOUND: usize = "-170141183460469231731687303715884105728".len();
const LONGEST_TEXT: usize = MAX_WIDTH as usize + " (unsigned ..=, signed ..=)".len() + 4 * LONGEST_BOUND;

/// Padding needs the whole text at once, and there is no allocator to give a `String`.
struct Buffer {
    bytes: [u8; LONGEST_TEXT],
    length: usize,
}

impl Buffer {
    fn new() -> Self {
        Self { bytes: [0; LONGEST_TEXT], length: 0 }
    }

    fn as_str(&self) -> &str {
        core::str::from_utf8(&self.bytes[..self.length]).expect("only whole strings were written")
    }
}

impl Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.length + text.len();
        self.bytes[self.length..end].copy_from_slice(text.as_bytes());
        self.length = end;
        Ok(())
    }
}
