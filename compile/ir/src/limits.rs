//! How much an input may ask for. Each limit is far above real use.

use crate::{Result, Span};

/// Offsets have 32 bits.
const MAX_FILE_BYTES: usize = 1 << 30;

/// How deep types, constants and attributes may nest.
pub const MAX_NESTING: u32 = 100;

/// How many numbers and pointers one value may be made of.
pub const MAX_LANES: u64 = 4096;

/// How large one type may be.
pub const MAX_TYPE_BYTES: u64 = 1 << 40;

/// How many attributes one function, call or parameter may have.
pub const MAX_ATTRIBUTES: usize = 500;

/// How many times its own size a file may grow to, and how far in any case.
const MAX_GROWTH: (usize, usize) = (50, 1 << 22);

/// The greatest alignment that LLVM allows.
const MAX_ALIGNMENT: u64 = 1 << 32;

pub fn check_size(source: &[u8]) -> Result<()> {
    match source.len() {
        ..=MAX_FILE_BYTES => Ok(()),
        _ => Err(Span::default().error("the file is larger than the limit of 1 GiB")),
    }
}

pub fn too_deep(place: Span) -> crate::Error {
    place.error(format!("this nests deeper than the limit of {MAX_NESTING}"))
}

pub fn checked_alignment(bytes: i128, place: Span) -> Result<u64> {
    let alignment = u64::try_from(bytes).ok().filter(|it| it.is_power_of_two() && *it <= MAX_ALIGNMENT);
    alignment.ok_or_else(|| {
        place.error(format!("an alignment must be a positive power of two up to 2^32, not {bytes}"))
    })
}

/// What is left for things that are written once and copied many times: aliases, groups and repeated elements.
pub struct Budget(u64);

impl Budget {
    pub fn new(source: &[u8]) -> Self {
        Self(source.len().saturating_mul(MAX_GROWTH.0).max(MAX_GROWTH.1) as u64)
    }

    pub fn spend(&mut self, amount: u64, place: Span) -> Result<()> {
        self.0 = self.0.checked_sub(amount).ok_or_else(|| {
            place.error(format!(
                "written out, this goes past the limit of {} times the file's size",
                MAX_GROWTH.0
            ))
        })?;
        Ok(())
    }
}
