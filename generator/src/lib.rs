//! Makes valid PTX programs that aim at an optimizer's weak spots.
//!
//! A program is a function of its steps, and any steps give a valid one that ends and does nothing undefined.
//! Dropping a step drops about one statement, so `proptest` and libFuzzer can both shrink a failure.

mod arithmetic;
mod control;
mod dice;
mod idioms;
mod kernel;
mod memory;

use crate::dice::Dice;
use crate::kernel::Kernel;

/// The choices behind one statement, or a few that belong together.
pub type Step = [u8; 16];

/// The function to test. The module also has a helper that it may call.
pub const KERNEL_NAME: &str = "k";

/// The first step chooses the target, the launch bounds, the registers' first values and which are stored.
pub fn program(steps: &[Step]) -> String {
    let (first, rest) = steps.split_first().unwrap_or((&[0; 16], &[]));
    let mut kernel = Kernel::new(Dice::new(*first));
    for &step in rest {
        kernel.roll(Dice::new(step));
        match kernel.dice.below(32) {
            0..=3 => kernel.load(),
            4..=10 => kernel.arithmetic(),
            11..=12 => kernel.comparison(),
            13..=16 => kernel.mask(),
            17..=19 => kernel.extension(),
            20..=22 => kernel.lanes(),
            23 => kernel.identity(),
            24 => kernel.copy(),
            25 => kernel.carry_chain(),
            26..=27 => kernel.store(),
            28 => kernel.opaque(),
            _ => kernel.control(),
        }
    }
    kernel.finish()
}
