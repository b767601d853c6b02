//! The sizes of block, cluster and grid that a function can run with.

use super::Bounds;
use ptx_opt_syntax::Function;

const MAX_THREADS: u64 = 1024;
const MAX_BLOCK_SIZE: [u64; 3] = [1024, 1024, 64];
const MAX_GRID_SIZE: [u64; 3] = [(1 << 31) - 1, 65535, 65535];
/// The manual sets no limit but that of the register.
const MAX_CLUSTER_SIZE: u64 = u32::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub block: [Bounds; 3],
    pub grid: [Bounds; 3],
    pub cluster: [Bounds; 3],
    pub blocks_in_cluster: Bounds,
    threads: u64,
}

impl Launch {
    /// What CUDA allows any kernel.
    pub fn any() -> Self {
        let up_to = |limit| Bounds::between(1, limit);
        Self {
            block: MAX_BLOCK_SIZE.map(up_to),
            grid: MAX_GRID_SIZE.map(up_to),
            cluster: [up_to(MAX_CLUSTER_SIZE); 3],
            blocks_in_cluster: up_to(MAX_CLUSTER_SIZE),
            threads: MAX_THREADS,
        }
    }

    /// Directives that no launch could meet are ignored. Of repeated ones, none is trusted.
    pub fn of(function: &Function) -> Self {
        let sizes = |name: &str| {
            let mut found = function.directives.iter().filter(|directive| directive.name == name);
            let values = &found.next().filter(|_| function.is_kernel && found.next().is_none())?.values;
            let is_valid = (1..=3).contains(&values.len()) && !values.contains(&0);
            is_valid.then(|| [0, 1, 2].map(|axis| values.get(axis).copied().unwrap_or(1)))
        };
        let required = sizes("reqntid").and_then(|sizes| {
            (0..3).try_fold(Self::any(), |launch, axis| {
                launch.with_block(axis, Bounds::between(sizes[axis], sizes[axis]))
            })
        });
        // `.maxntid` bounds only the product, so any one dimension can have all the threads.
        let limited = || {
            let threads = sizes("maxntid")?.into_iter().fold(1, u64::saturating_mul).min(MAX_THREADS);
            Self { threads, ..Self::any() }.within_threads()
        };
        let mut launch = required.or_else(limited).unwrap_or_else(Self::any);
        let with_blocks = |sizes: [u64; 3]| {
            let blocks = sizes.into_iter().fold(1, u64::saturating_mul);
            (blocks <= MAX_CLUSTER_SIZE).then_some((sizes, blocks))
        };
        if let Some((sizes, blocks)) = sizes("reqnctapercluster").and_then(with_blocks) {
            launch.cluster = sizes.map(|size| Bounds::between(size, size));
            launch.blocks_in_cluster = Bounds::between(blocks, blocks);
        } else if let Some((_, blocks)) = sizes("maxclusterrank").and_then(with_blocks) {
            launch.blocks_in_cluster = Bounds::between(1, blocks);
            launch.cluster = [launch.blocks_in_cluster; 3];
        }
        launch
    }

    /// `None` if no launch is left.
    pub fn with_block(mut self, axis: usize, bounds: Bounds) -> Option<Self> {
        self.block[axis] = self.block[axis].meet(bounds)?;
        self.within_threads()
    }

    pub fn with_grid(mut self, axis: usize, bounds: Bounds) -> Option<Self> {
        self.grid[axis] = self.grid[axis].meet(bounds)?;
        Some(self)
    }

    /// Whether the number of threads in a block is always a multiple of this power of two.
    pub fn has_threads_in_multiples_of(&self, group: u32) -> bool {
        let trailing_zeros = self.block.iter().map(|size| size.facts(u32::BITS).trailing_zeros());
        trailing_zeros.sum::<u32>() >= group.ilog2()
    }

    /// Each dimension has at most the threads that the least sizes of the others leave it.
    fn within_threads(mut self) -> Option<Self> {
        let fewest: u64 = self.block.iter().map(|size| size.least).product();
        for size in &mut self.block {
            *size = size.meet(Bounds::between(0, self.threads / (fewest / size.least)))?;
        }
        Some(self)
    }
}
