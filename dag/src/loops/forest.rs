//! The loop forest: each natural loop, and how they nest. It is what LLVM calls `LoopInfo`.
//!
//! A cycle with more than one entry has no header that dominates it, and does not count as a loop.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::UnionFind;
use smallvec::SmallVec;

use crate::{Block, Inst, Ssa, Target};

index!(
    /// A natural loop. It comes after the loops that contain it.
    Loop, "loop"
);

pub struct LoopData {
    pub header: Block,
    /// The blocks that have a back edge to the header.
    pub latches: SmallVec<[Block; 2]>,
    /// The header's only predecessor outside the loop, if that leads nowhere else. Invariant code can go there.
    /// It may be empty, as between a branch and the label of the header.
    pub preheader: Option<Block>,
    pub parent: Option<Loop>,
    /// From its first instruction in the layout to its last.
    pub(crate) extent: Range<u32>,
    /// Its own number in a preorder of the forest, and those of the loops in it.
    subtree: Range<u32>,
}

impl LoopData {
    /// From its first instruction in the layout to its last. Code that is not part of it may lie in between.
    pub fn insts<'s, T: Target>(&self, ssa: &'s Ssa<T>) -> &'s [Inst] {
        &ssa.cfg.layout[self.extent.start as usize..self.extent.end as usize]
    }
}

#[derive(Default)]
pub struct LoopForest {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, PackedOption<Loop>>,
}

impl LoopForest {
    pub fn new<T: Target>(ssa: &Ssa<T>) -> Self {
        let mut forest = Self::default();
        for &header in ssa.blocks() {
            if let Some(found) = loop_with_header(ssa, header) {
                forest.loops.push(found);
            }
        }
        let mut outermost = UnionFind::default();
        for inner_first in forest.loops.keys().rev() {
            forest.discover_blocks(ssa, inner_first, &mut outermost);
        }
        forest.number_subtrees();
        forest
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Outer loops come first.
    pub fn iter(&self) -> impl Iterator<Item = (Loop, &LoopData)> {
        self.loops.iter()
    }

    /// The innermost loop that a block is in.
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        self.innermost[block].expand()
    }

    /// The loops around a block, the innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.loop_of(block), |&inner| self.loops[inner].parent)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let number = self.loop_of(block).map(|inner| self.loops[inner].subtree.start);
        number.is_some_and(|number| self.loops[outer].subtree.contains(&number))
    }

    /// Walks backwards from the latches to the header. An inner loop, which has been discovered already, is passed in
    /// one step, so the time is nearly linear. `outermost` has each loop in the set of the outermost one found around it.
    fn discover_blocks<T: Target>(&mut self, ssa: &Ssa<T>, current: Loop, outermost: &mut UnionFind<Loop>) {
        self.innermost[self.loops[current].header] = current.into();
        let mut pending = self.loops[current].latches.to_vec();
        while let Some(block) = pending.pop() {
            let (entry, extent) = match self.loop_of(block).map(|inner| outermost.find(inner)) {
                Some(root) if root == current => continue,
                Some(inner) => {
                    outermost.union(current, inner);
                    self.loops[inner].parent = Some(current);
                    (self.loops[inner].header, self.loops[inner].extent.clone())
                }
                None => {
                    self.innermost[block] = current.into();
                    (block, ssa.cfg.extent_of(block))
                }
            };
            pending.extend(ssa.predecessors(entry));
            let own = &mut self.loops[current].extent;
            *own = own.start.min(extent.start)..own.end.max(extent.end);
        }
    }

    fn number_subtrees(&mut self) {
        let mut sizes = SecondaryMap::<Loop, u32>::with_default(1);
        for (inner, data) in self.loops.iter().rev() {
            if let Some(parent) = data.parent {
                sizes[parent] += sizes[inner];
            }
        }
        let mut next_root = 0;
        let mut next_child = SecondaryMap::<Loop, u32>::new();
        for (current, data) in self.loops.iter_mut() {
            let next = data.parent.map_or(&mut next_root, |parent| &mut next_child[parent]);
            data.subtree = *next..*next + sizes[current];
            *next = data.subtree.end;
            next_child[current] = data.subtree.start + 1;
        }
    }
}

impl std::ops::Index<Loop> for LoopForest {
    type Output = LoopData;

    fn index(&self, index: Loop) -> &LoopData {
        &self.loops[index]
    }
}

fn loop_with_header<T: Target>(ssa: &Ssa<T>, header: Block) -> Option<LoopData> {
    let predecessors = || ssa.predecessors(header).iter().copied();
    let is_latch = |block: &Block| ssa.dominators.dominates(header, *block);
    let latches = SmallVec::<[Block; 2]>::from_iter(predecessors().filter(is_latch));
    if latches.is_empty() {
        return None;
    }
    let mut entries = predecessors().filter(|block| !is_latch(block));
    let preheader = match (entries.next(), entries.next()) {
        (Some(only), None) if ssa.successors(only).len() == 1 => Some(only),
        _ => None,
    };
    Some(LoopData {
        header,
        latches,
        preheader,
        parent: None,
        extent: ssa.cfg.extent_of(header),
        subtree: 0..0,
    })
}
