//! How much an input may ask for. Each limit is far above real use.

use crate::Span;
use crate::error::{Error, Result};

/// Offsets have 32 bits, and the output can be longer than the input.
pub const MAX_FILE_BYTES: usize = 1 << 30;

/// How deep scopes, braces and parentheses may nest. Real code stays below ten.
pub(super) const MAX_NESTING: usize = 200;

/// How many registers and variables one name or one function may declare. Real code stays below a million.
const MAX_DECLARED: u64 = 100_000_000;

pub(super) fn check_declared(count: u64, place: Span) -> Result<()> {
    match count {
        ..=MAX_DECLARED => Ok(()),
        _ => Err(Error::new(place, format!("this goes past the limit of {MAX_DECLARED} declared registers"))),
    }
}
