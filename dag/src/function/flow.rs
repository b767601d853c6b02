//! The reachable blocks, and what decides between them.

use cranelift_entity::SecondaryMap;

use super::build::BlockState;
use super::dominators::Dominators;
use super::{Block, Function, Site};
use crate::Target;
use crate::index::Groups;

pub(crate) struct Flow {
    pub dominators: Dominators,
    /// For each block, its successors and its place among each one's predecessors.
    pub successors: Groups<Block, (Block, usize)>,
    pub blocks: SecondaryMap<Block, BlockState>,
}

impl<T: Target> Function<T> {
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
