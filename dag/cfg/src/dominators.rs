//! The dominator tree of the reachable blocks, for any control flow.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::Block;
use crate::index::{Groups, filled};

pub struct Dominators {
    /// The reachable blocks in a preorder of the tree in which each comes after one of its predecessors.
    pub order: Vec<Block>,
    /// Each block's reachable predecessors, without repeats.
    pub predecessors: Groups<Block, Block>,
    parents: SecondaryMap<Block, Option<Block>>,
    /// The part of `order` that each block dominates.
    subtrees: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(blocks: usize, edges: &[(Block, Block)]) -> Self {
        let search = DepthFirst::new(&Groups::new(blocks, edges));
        let mut reversed: Vec<(Block, Block)> = edges
            .iter()
            .filter(|(from, _)| search.numbers[*from].is_some())
            .map(|&(from, to)| (to, from))
            .collect();
        reversed.sort_unstable();
        reversed.dedup();
        let predecessors = Groups::new(blocks, &reversed);

        let mut parents = filled(blocks);
        for (number, parent) in immediate_dominators(&search, &predecessors).into_iter().enumerate().skip(1) {
            parents[search.preorder[number]] = Some(search.preorder[parent]);
        }

        // The stack hands the children back in reverse postorder, which puts predecessors first.
        let families: Vec<_> =
            search.postorder.iter().filter_map(|&child| Some((parents[child]?, child))).collect();
        let children = Groups::new(blocks, &families);
        let mut order = Vec::new();
        let mut stack = vec![Block::new(0)];
        while let Some(block) = stack.pop() {
            order.push(block);
            stack.extend(children.of(block));
        }

        let mut subtrees = filled::<Block, (u32, u32)>(blocks);
        for (position, &block) in order.iter().enumerate().rev() {
            let end = children.of(block).first().map_or(position as u32 + 1, |&last| subtrees[last].1);
            subtrees[block] = (position as u32, end);
        }
        Self { order, predecessors, parents, subtrees }
    }

    /// The immediate dominator; `None` for the entry.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// Whether `first` comes before `second` in `order`.
    pub fn precedes(&self, first: Block, second: Block) -> bool {
        self.subtrees[first].0 < self.subtrees[second].0
    }

    /// Whether every path to the reachable block `inner` passes through `outer`.
    pub fn dominates(&self, outer: Block, inner: Block) -> bool {
        let (start, end) = self.subtrees[outer];
        (start..end).contains(&self.subtrees[inner].0)
    }
}

struct DepthFirst {
    preorder: Vec<Block>,
    postorder: Vec<Block>,
    /// Each reached block's place in `preorder`.
    numbers: SecondaryMap<Block, Option<usize>>,
    /// The number of the block that each number was reached from.
    parents: Vec<usize>,
}

impl DepthFirst {
    fn new(successors: &Groups<Block, Block>) -> Self {
        let entry = Block::new(0);
        let mut search = Self {
            preorder: vec![entry],
            postorder: Vec::new(),
            numbers: SecondaryMap::new(),
            parents: vec![0],
        };
        search.numbers[entry] = Some(0);
        let mut stack = vec![(0, successors.of(entry).iter())];
        while let Some((number, unvisited)) = stack.last_mut() {
            let number = *number;
            match unvisited.find(|&&next| search.numbers[next].is_none()) {
                Some(&next) => {
                    search.numbers[next] = Some(search.preorder.len());
                    stack.push((search.preorder.len(), successors.of(next).iter()));
                    search.preorder.push(next);
                    search.parents.push(number);
                }
                None => {
                    search.postorder.push(search.preorder[number]);
                    stack.pop();
                }
            }
        }
        search
    }
}

/// The semi-NCA algorithm of Georgiadis and Tarjan, on depth-first numbers.
fn immediate_dominators(search: &DepthFirst, predecessors: &Groups<Block, Block>) -> Vec<usize> {
    let count = search.preorder.len();
    let mut semidominators: Vec<usize> = (0..count).collect();
    // For a finished block: a shortcut up the search tree, and the least semidominator that it skips.
    let mut ancestors = search.parents.clone();
    let mut least = semidominators.clone();
    let mut path = Vec::new();
    for block in (1..count).rev() {
        for &predecessor in predecessors.of(search.preorder[block]) {
            let predecessor = search.numbers[predecessor].expect("predecessors are reachable");
            let mut top = predecessor;
            while ancestors[top] > block {
                path.push(top);
                top = ancestors[top];
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestors[below] = ancestors[top];
                top = below;
            }
            semidominators[block] = semidominators[block].min(least[predecessor]);
        }
        least[block] = semidominators[block];
    }

    let mut dominators = search.parents.clone();
    for block in 1..count {
        while dominators[block] > semidominators[block] {
            dominators[block] = dominators[dominators[block]];
        }
    }
    dominators
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const BLOCKS: usize = 10;

    fn reachable_avoiding(edges: &[(Block, Block)], avoided: Option<Block>) -> Vec<Block> {
        let mut reached: Vec<Block> =
            Some(Block::new(0)).filter(|&entry| Some(entry) != avoided).into_iter().collect();
        while let Some(&(_, next)) = edges
            .iter()
            .find(|(from, to)| reached.contains(from) && !reached.contains(to) && Some(*to) != avoided)
        {
            reached.push(next);
        }
        reached
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_block_dominates_what_cannot_be_reached_without_it(
            edges in prop::collection::vec((0..BLOCKS, 1..BLOCKS), 0..24),
        ) {
            let edges: Vec<_> = edges.into_iter().map(|(from, to)| (Block::new(from), Block::new(to))).collect();
            let dominators = Dominators::new(BLOCKS, &edges);
            prop_assert_eq!(dominators.order.len(), reachable_avoiding(&edges, None).len());
            for (position, &outer) in dominators.order.iter().enumerate() {
                let bypassing = reachable_avoiding(&edges, Some(outer));
                for &inner in &dominators.order {
                    prop_assert_eq!(dominators.dominates(outer, inner), !bypassing.contains(&inner));
                }
                let earlier = &dominators.order[..position];
                prop_assert!(position == 0 || dominators.predecessors.of(outer).iter().any(|p| earlier.contains(p)));
            }
        }
    }
}
