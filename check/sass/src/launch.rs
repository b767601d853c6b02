//! All that one thread is given.

use crate::contents::Contents;
use crate::value::mask;

/// A launch, and the thread of it to run.
#[derive(Clone, Debug)]
pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub block_index: [u32; 3],
    pub thread_index: [u32; 3],
    /// As the host lays them out: in order, each at its alignment.
    pub parameters: Vec<u8>,
    /// Addresses in global memory, with the bytes there. Other global and shared memory holds made-up values.
    pub buffers: Vec<(u64, Vec<u8>)>,
    /// How many instructions the thread may execute.
    pub budget: u64,
    /// Whether the other lanes of the warp have exited. Otherwise they hold this thread's values, and what an atomic
    /// does then depends on whether `ptxas` has one lane do it for all.
    pub is_alone: bool,
    pub(crate) contents: Contents,
}

impl Launch {
    /// One block of one thread, which is alone, with no buffers and a budget of a million instructions.
    pub fn new(parameters: Vec<u8>) -> Self {
        Self {
            grid: [1; 3],
            block: [1; 3],
            block_index: [0; 3],
            thread_index: [0; 3],
            parameters,
            buffers: Vec::new(),
            budget: 1_000_000,
            is_alone: true,
            contents: Contents::default(),
        }
    }

    pub(crate) fn threads(&self) -> u64 {
        self.block.iter().fold(1, |product, &extent| product.wrapping_mul(extent.into()))
    }

    /// The thread's number in its block.
    fn rank(&self) -> u32 {
        let [x, y, z] = self.thread_index;
        z.wrapping_mul(self.block[1]).wrapping_add(y).wrapping_mul(self.block[0]).wrapping_add(x)
    }

    pub(crate) fn lane(&self) -> u32 {
        self.rank() % 32
    }

    /// A bit for each lane that takes part in votes.
    pub(crate) fn active_lanes(&self) -> u64 {
        let others =
            if self.is_alone { 0 } else { self.threads().saturating_sub((self.rank() & !31).into()) };
        mask(others.min(32) as u32) | 1 << self.lane()
    }
}
