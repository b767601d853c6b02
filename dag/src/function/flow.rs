//! The reachable blocks, and what decides between them.

use cranelift_entity::SecondaryMap;

use super::build::BlockState;
use super::{Block, Function, Site};
use crate::{Target, Value};
use ptx_opt_cfg::Dominators;
use ptx_opt_cfg::index::Groups;

pub(crate) struct Flow {
    pub dominators: Dominators,
    /// For each block, its successors and its place among each one's predecessors.
    pub successors: Groups<Block, (Block, usize)>,
    pub blocks: SecondaryMap<Block, BlockState>,
}

impl Flow {
    /// With those that cannot be reached.
    pub fn block_count(&self) -> usize {
        self.blocks.keys().len()
    }
}

/// A loop that a guarded branch closes.
pub struct Loop {
    pub branch: Site,
    /// The values before this one are computed before the loop.
    pub first_value: Value,
    start: u32,
}

impl Loop {
    /// Whether a site that dominates the branch is inside the loop.
    pub fn has<T: Target>(&self, function: &Function<T>, site: Site) -> bool {
        function.position(site) >= self.start
    }
}

impl<T: Target> Function<T> {
    pub fn loops(&self) -> impl Iterator<Item = Loop> {
        let dominators = &self.flow.dominators;
        let edges = dominators
            .order
            .iter()
            .flat_map(|&to| dominators.predecessors.of(to).iter().map(move |&from| (from, to)));
        edges.filter(|&(latch, header)| dominators.dominates(header, latch)).filter_map(|(latch, header)| {
            let state = self.flow.blocks[header];
            let first_value = self.def(state.parameters.iter().next()?).value;
            Some(Loop { branch: self.closing_branch(latch, header)?, first_value, start: state.start })
        })
    }

    /// The guarded site that decides whether a loop goes round again.
    pub(crate) fn closing_branch(&self, latch: Block, header: Block) -> Option<Site> {
        // Compilers often leave by the branch, and go round by a jump after it.
        let earlier = || self.fork(self.flow.dominators.parent(latch)?, latch);
        Some(self.fork(latch, header).or_else(earlier)?.0)
    }

    pub(crate) fn sites_of(&self, block: Block) -> impl DoubleEndedIterator<Item = Site> + use<T> {
        self.outline.sites_of(block).iter()
    }

    /// The guarded site that decides whether an edge is taken, and whether its guard passes if so.
    pub(crate) fn fork(&self, from: Block, to: Block) -> Option<(Site, bool)> {
        self.outline.fork(from, to)
    }

    /// The sites, in stretches that control enters only at the top. A label that nothing jumps to does not
    /// end one.
    pub fn stretches(&self) -> Vec<Vec<Site>> {
        let Flow { dominators, successors, .. } = &self.flow;
        let (mut stretches, mut previous) = (Vec::<Vec<Site>>::new(), None);
        for &block in &dominators.order {
            let continues = previous.replace(block).is_some_and(|previous| {
                dominators.predecessors.of(block) == [previous] && successors.of(previous).len() == 1
            });
            match stretches.last_mut().filter(|_| continues) {
                Some(stretch) => stretch.extend(self.sites_of(block)),
                None => stretches.push(self.sites_of(block).collect()),
            }
        }
        stretches
    }
}
