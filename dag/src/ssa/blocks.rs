//! The reachable basic blocks of a function in SSA form, and the branches between them.

use super::{Def, Inst, Ssa};
use crate::{Block, NodeKind, Op, Target, Value};

impl<T: Target> Ssa<T> {
    /// The reachable blocks in a preorder of the dominator tree. Apart from back edges, and edges into irreducible
    /// loops, each comes after its predecessors.
    pub fn blocks(&self) -> &[Block] {
        &self.dominators.order
    }

    /// A bound on the blocks' numbers.
    pub fn block_count(&self) -> usize {
        self.cfg.block_count()
    }

    pub fn block_of(&self, inst: Inst) -> Block {
        Block::from_u32(self.cfg.insts[inst].block)
    }

    pub fn layout_index(&self, inst: Inst) -> u32 {
        self.cfg.insts[inst].layout_index
    }

    pub fn insts_of(&self, block: Block) -> &[Inst] {
        self.cfg.insts_of(block)
    }

    pub fn phis_of(&self, block: Block) -> impl ExactSizeIterator<Item = Def> + use<T> {
        self.blocks[block].phis.iter()
    }

    /// The block of a def that is a phi with a value of its own.
    pub fn block_of_phi(&self, def: Def) -> Option<Block> {
        let &NodeKind::Phi(block) = self.dag.kind(self.dag.node(self.defs[def].value)) else { return None };
        self.blocks[block].phis.contains(def).then_some(block)
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.dominators.predecessors.of(block)
    }

    /// Each successor, with the index that the block has among that one's predecessors.
    pub fn successors(&self, block: Block) -> &[(Block, usize)] {
        self.successors.of(block)
    }

    /// Whether every cycle is a natural loop.
    pub fn is_reducible(&self) -> bool {
        let is_plain = |from, to| self.dominators.precedes(from, to) || self.dominators.dominates(to, from);
        self.blocks().iter().all(|&to| self.predecessors(to).iter().all(|&from| is_plain(from, to)))
    }

    /// The guarded instruction that decides whether an edge is taken, and whether its guard passes if so.
    pub fn edge_condition(&self, from: Block, to: Block) -> Option<(Inst, bool)> {
        self.cfg.edge_condition(from, to)
    }

    /// The guarded instruction that decides whether a loop takes the back edge from `latch` to `header`.
    pub fn latch_branch(&self, latch: Block, header: Block) -> Option<Inst> {
        // Compilers often leave by the branch, and go round by a jump after it.
        let earlier = || self.edge_condition(self.dominators.parent(latch)?, latch);
        Some(self.edge_condition(latch, header).or_else(earlier)?.0)
    }

    /// The condition of that branch, without any negations.
    pub(crate) fn latch_test(&self, latch: Block, header: Block) -> Option<(Op<T::Op>, &[Value])> {
        let mut test = self.guard(self.latch_branch(latch, header)?)?;
        while let Some((Op::Not, &[inner])) = self.dag.as_pure(test) {
            test = inner;
        }
        self.dag.as_pure(test)
    }

    /// Whether a def is made before a block, which it dominates.
    pub fn def_precedes(&self, def: Def, block: Block) -> bool {
        self.defs[def].scope.contains(&self.blocks[block].start) && !self.blocks[block].phis.contains(def)
    }

    /// The positions from a block's first instruction to the last one that it dominates.
    pub(crate) fn dominated_positions(&self, block: Block) -> std::ops::Range<u32> {
        self.blocks[block].start..self.blocks[block].scope_end
    }

    /// The chain after a block's last effect.
    pub(crate) fn final_chain(&self, block: Block) -> Value {
        self.blocks[block].final_chain.expect("the block is reachable")
    }

    /// The instructions, in regions that control enters only at the top and leaves only at the bottom.
    pub fn straight_line_regions(&self) -> Vec<Vec<Inst>> {
        let mut regions = Vec::<Vec<Inst>>::new();
        let mut previous = None;
        for &block in self.blocks() {
            let continues = previous.replace(block).is_some_and(|previous| {
                self.predecessors(block) == [previous] && self.successors(previous).len() == 1
            });
            match regions.last_mut() {
                Some(region) if continues => region.extend(self.insts_of(block)),
                _ => regions.push(self.insts_of(block).to_vec()),
            }
        }
        regions
    }
}
