//! Makes valid PTX programs that aim at an optimizer's weak spots.
//!
//! A program is a function of its steps, and any steps give a valid one that ends and does nothing undefined,
//! if its global buffers reach as far as a scaled 32-bit index does. Dropping a step drops a few statements,
//! so `proptest` and libFuzzer can both shrink a failure.

mod arithmetic;
mod choices;
mod comparisons;
mod control;
mod dice;
mod division;
mod fields;
mod floats;
mod idioms;
mod indexing;
pub mod ir;
mod kernel;
mod memory;
mod opaque;
mod operands;
mod packed;
mod products;
mod ranges;
mod registers;
mod short_loops;
mod sums;
mod tiles;
pub mod warp;

use crate::dice::Dice;
use crate::kernel::Kernel;

/// The choices behind one statement, or a few that belong together.
pub type Step = [u8; 16];

/// The function to test. The module also has helpers that it may call.
pub const KERNEL_NAME: &str = "k";

/// The first step chooses the target, the launch bounds, the registers' first values and which are stored.
pub fn program(steps: &[Step]) -> String {
    generate(steps, false)
}

/// The same, but a third of the steps are float arithmetic. Its input has 128 bytes.
pub fn program_with_floats(steps: &[Step]) -> String {
    generate(steps, true)
}

fn generate(steps: &[Step], has_floats: bool) -> String {
    let (first, rest) = steps.split_first().unwrap_or((&[0; 16], &[]));
    let mut kernel = Kernel::new(Dice::new(*first));
    if has_floats {
        kernel.start_floats();
    }
    for &step in rest {
        kernel.dice = Dice::new(step);
        if has_floats && kernel.dice.one_in(3) {
            kernel.float_step();
            continue;
        }
        let depth = kernel.region_depth();
        match kernel.dice.below(73) {
            0..=33 => kernel.straight_step(),
            34..=39 => kernel.operation_in_range(),
            40 => kernel.confine(),
            41..=42 => kernel.division(),
            43..=45 => kernel.relation(),
            46..=47 => kernel.similar_sums(),
            48..=52 => kernel.run_of_accesses(),
            53 => kernel.carry_chain(),
            54..=55 => kernel.packed_work(),
            56..=57 => kernel.indexing(),
            58..=59 => kernel.products(),
            60..=61 => kernel.tile(),
            62 => kernel.short_loop(),
            _ => {
                kernel.control();
                continue;
            }
        }
        if kernel.dice.one_in(3) {
            kernel.observe_latest();
        }
        // Few runs meet many conditions at once.
        if !kernel.dice.one_in(4) {
            kernel.close_regions_above(depth);
        }
    }
    kernel.finish_control();
    if has_floats {
        kernel.observe_floats();
    }
    kernel.finish()
}

impl Kernel {
    /// A step that has no branch or label, and so can stand in the middle of another.
    fn straight_step(&mut self) {
        match self.dice.below(35) {
            0..=2 => self.load(),
            3..=8 => self.arithmetic(),
            9..=10 => self.comparison(),
            11..=14 => self.mask(),
            15..=16 => self.extension(),
            17..=19 => self.lanes(),
            20 => self.identity(),
            21 => self.copy(),
            22..=23 => self.store(),
            24..=25 => self.opaque(),
            26..=27 => self.choice(),
            28 => self.shift_twice(),
            29 => self.gather_bytes(),
            30..=31 => self.partial_use(),
            32..=33 => self.test_field(),
            _ => self.lane_of_result(),
        }
    }
}
