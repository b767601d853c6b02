//! How much an input may ask for. Each limit is far above real use.

/// Offsets have 32 bits, and the output can be longer than the input.
pub const MAX_FILE_BYTES: usize = 1 << 30;

/// How deep scopes, braces and parentheses may nest. Real code stays below ten.
pub(super) const MAX_NESTING: usize = 200;

/// How many registers and variables one function may declare. Real code stays below a million.
pub(super) const MAX_DECLARED: u64 = 100_000_000;
