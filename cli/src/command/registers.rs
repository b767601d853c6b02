//! Keeps optimizing from breaking a link or a launch.
//!
//! `nvlink` fails if a kernel with a limit on its registers calls a function that needs more. That kernel may be in
//! another module, so no function that is compiled on its own may gain a register. A launch fails if the registers of
//! its block do not fit on a multiprocessor, so the largest block that a kernel can have may not shrink.

use super::measure::{Allocation, allocations, largest_block};

/// The ABI allows no lower limit.
const LOWEST_LIMIT: u32 = 24;

/// A function of the `optimized` cubin that could be past a limit which its original is within. The `original` cubin is
/// asked for only if some function has so many registers that fewer would allow more links or launches.
pub fn grown_function<E>(
    optimized: &[u8],
    is_relocatable: bool,
    original: impl FnOnce() -> Result<Option<Vec<u8>>, E>,
) -> Result<Option<&str>, E> {
    let mut suspects = allocations(optimized).unwrap_or_default();
    suspects.retain(|_, function| (function.is_kernel || is_relocatable) && allows_less(function, 0));
    // If only the optimized copy assembles, there is no link or launch to break.
    let Some(original) = (!suspects.is_empty()).then(original).transpose()?.flatten() else {
        return Ok(None);
    };
    let originals = allocations(&original).unwrap_or_default();
    let before = |name: &str| originals.get(name).map_or(0, |function| function.registers);
    let grown = suspects.iter().filter(|(name, function)| allows_less(function, before(name)));
    Ok(grown.map(|(&name, _)| name).min())
}

/// Whether some link or launch would work if the function had these `registers`, and fails with those it has.
fn allows_less(function: &Allocation, registers: u32) -> bool {
    if function.is_kernel {
        largest_block(function.registers)
            < largest_block(registers).min(function.most_threads.unwrap_or(u32::MAX))
    } else {
        function.registers > registers.max(LOWEST_LIMIT)
    }
}
