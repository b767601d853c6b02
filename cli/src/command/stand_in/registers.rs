//! Keeps optimizing from breaking a link or a launch.
//!
//! `nvlink` fails if a kernel with a limit on its registers calls a function that needs more. That kernel may be in
//! another module, so no function that is compiled on its own may gain a register. A launch fails if the registers of
//! its block do not fit on a multiprocessor, so the largest block that a kernel can have may not shrink.

use crate::command::measure::{Allocation, Allocations, allocations, largest_block};

/// The ABI allows no lower limit.
const LOWEST_LIMIT: u32 = 24;

/// The functions of this cubin with so many registers that fewer would allow more links or launches.
pub fn suspects(optimized: &[u8], is_relocatable: bool) -> Allocations<'_> {
    let mut functions = allocations(optimized).unwrap_or_default();
    functions.retain(|_, function| (function.is_kernel || is_relocatable) && allows_less(function, 0));
    functions
}

/// One of the `suspects` that could be past a limit which its original is within.
pub fn grown_function<'a>(suspects: &Allocations<'a>, original: &[u8]) -> Option<&'a str> {
    let originals = allocations(original).unwrap_or_default();
    let before = |name: &str| originals.get(name).map_or(0, |function| function.registers);
    suspects
        .iter()
        .filter(|(name, function)| allows_less(function, before(name)))
        .map(|(&name, _)| name)
        .min()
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
