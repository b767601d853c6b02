//! How many more registers a function may use before fewer warps fit on a multiprocessor.

use std::ops::RangeInclusive;

use ptx_opt_syntax::Function;

use super::Architecture;

const WARP_SIZE: u32 = 32;
const MAX_WARPS_PER_BLOCK: u32 = 32;
/// A warp takes all its registers from one quarter of the multiprocessor's 64K.
const PARTITIONS: u32 = 4;
const REGISTERS_PER_PARTITION: u32 = 65_536 / PARTITIONS;
/// A warp gets registers in multiples of this.
const ALLOCATION_UNIT: u32 = 256;
/// Some older GPUs divide their registers differently.
const OLDEST_MODELLED: u32 = 70;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegisterRule {
    NoMore,
    /// As many blocks must fit, whichever of these sizes the kernel is launched with.
    SameOccupancy {
        warps_per_block: RangeInclusive<u32>,
        max_warps: u32,
        max_blocks: u32,
    },
}

impl RegisterRule {
    pub fn of(function: &Function, architecture: Architecture) -> Self {
        // A device function can be linked to a kernel with any limit on registers.
        if !function.is_kernel || architecture.number < OLDEST_MODELLED {
            return Self::NoMore;
        }
        let (max_warps, max_blocks) = match architecture.number {
            75 | 107 => (32, 16),
            86..=88 => (48, 16),
            89 | 101 | 110 | 120 | 121 => (48, 24),
            // The highest limits are the strictest, so they also do for a GPU that is not known.
            _ => (64, 32),
        };
        let warps_per_block = match (warps(function, "reqntid"), warps(function, "maxntid")) {
            (Some(exact), _) => exact..=exact,
            (None, most) => 1..=most.unwrap_or(MAX_WARPS_PER_BLOCK),
        };
        Self::SameOccupancy { warps_per_block, max_warps, max_blocks }
    }

    pub fn allows(&self, before: u32, after: u32) -> bool {
        let Self::SameOccupancy { warps_per_block, max_warps, max_blocks } = self else {
            return after <= before;
        };
        let blocks =
            |registers, size: u32| (warps_that_fit(registers).min(*max_warps) / size).min(*max_blocks);
        warps_per_block.clone().all(|size| blocks(after, size) >= blocks(before, size))
    }
}

/// The most threads that a block can have, if each has this many registers.
pub fn largest_block(registers: u32) -> u32 {
    warps_that_fit(registers).min(MAX_WARPS_PER_BLOCK) * WARP_SIZE
}

fn warps_that_fit(registers: u32) -> u32 {
    let units = registers.max(1).div_ceil(ALLOCATION_UNIT / WARP_SIZE);
    REGISTERS_PER_PARTITION / ALLOCATION_UNIT / units * PARTITIONS
}

/// The size of block that a directive gives, unless it is repeated or no launch could meet it.
fn warps(function: &Function, name: &str) -> Option<u32> {
    let mut found = function.directives.iter().filter(|directive| directive.name == name);
    let sizes = &found.next().filter(|_| found.next().is_none())?.values;
    let threads = u32::try_from(sizes.iter().copied().fold(1, u64::saturating_mul)).ok()?;
    Some(threads.div_ceil(WARP_SIZE)).filter(|warps| (1..=MAX_WARPS_PER_BLOCK).contains(warps))
}

#[cfg(test)]
mod tests {
    use ptx_opt_syntax::Module;

    use super::*;

    #[test]
    fn blocks_shrink_past_64_registers() {
        assert_eq!(
            [0, 64, 65, 72, 73, 128, 129, 255].map(largest_block),
            [1024, 1024, 896, 896, 768, 512, 384, 256]
        );
    }

    #[test]
    fn registers_may_grow_to_the_next_step_of_occupancy() {
        for (architecture, head, before, most) in [
            ("sm_90", ".entry k()", 8, 32),
            ("sm_90", ".entry k()", 33, 40),
            ("sm_90", ".entry k()", 81, 96),
            ("sm_90", ".entry k()", 169, 255),
            ("sm_75", ".entry k()", 8, 64),
            ("sm_86", ".entry k()", 8, 40),
            ("sm_120a", ".entry k()", 8, 40),
            ("sm_999", ".entry k()", 8, 32),
            ("sm_90", ".entry k() .reqntid 32, 32", 33, 64),
            ("sm_90", ".entry k() .reqntid 288", 97, 168),
            ("sm_90", ".entry k() .reqntid 0", 33, 40),
            ("sm_90", ".entry k() .maxntid 1024", 33, 40),
            ("sm_90", ".entry k() .maxntid 32", 8, 64),
            ("sm_90", ".func f()", 20, 20),
            ("sm_60", ".entry k()", 20, 20),
        ] {
            let ptx = format!(".version 8.0 .target sm_50 {head} {{}}");
            let module = Module::parse(ptx.as_bytes()).unwrap();
            let rule = RegisterRule::of(&module.functions[0], architecture.parse().unwrap());
            let allowed: Vec<u32> = (0..=255).filter(|&after| rule.allows(before, after)).collect();
            assert_eq!(allowed, Vec::from_iter(0..=most), "{head} with {before} on {architecture}");
        }
    }
}
