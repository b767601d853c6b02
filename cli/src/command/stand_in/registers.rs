//! Keeps optimizing from breaking a link.
//!
//! `nvlink` fails if a kernel with a limit on its registers calls a function that needs more. That kernel may be in
//! another module, so no function that is compiled on its own may gain a register.

use crate::command::measure::device_function_registers;

/// The ABI allows no lower limit.
const LOWEST_LIMIT: u32 = 24;

/// Whether a device function of this cubin could be past some kernel's limit.
pub fn may_break_link(optimized: &[u8]) -> bool {
    device_function_registers(optimized).is_some_and(|it| it.values().any(|&count| count > LOWEST_LIMIT))
}

/// A device function that could be past a limit which its original is within.
pub fn grown_function<'a>(optimized: &'a [u8], original: &[u8]) -> Option<&'a str> {
    let before = device_function_registers(original).unwrap_or_default();
    let has_grown = |&(name, count): &(&str, u32)| count > LOWEST_LIMIT.max(*before.get(name).unwrap_or(&0));
    device_function_registers(optimized)?.into_iter().filter(has_grown).map(|(name, _)| name).min()
}
