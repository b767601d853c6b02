//! The backward slice of a function that bounds its loop counters: the phis of loop headers, what they are computed
//! from, and the branches on the way to that. Walking only the slice learns less, which is safe.

use cranelift_entity::EntityRef;
use ptx_opt_cfg::index::Groups;

use crate::{Block, Def, DefKind, Inst, NodeKind, Ssa, Target};

/// How many instructions are followed back from a branch, and from the next value of a loop's phi. A
/// counter is a few steps from its last value, while a sum of data can take the whole loop.
const BRANCH_DEPTH: u8 = 12;
const PHI_DEPTH: u8 = 4;

pub(super) struct Slice {
    /// How many blocks there are, in dominator order, up to the last that has a back edge.
    pub block_count: usize,
    pub insts: Groups<Block, Inst>,
    /// By block: whether anything in the slice is in it or under it in the dominator tree.
    has_block: Vec<bool>,
    /// By def: how many instructions were followed back from it. 0 if it is not in the slice.
    depths: Vec<u8>,
}

impl Slice {
    /// `None` if no loop has phis.
    pub fn of<T: Target>(ssa: &Ssa<T>) -> Option<Self> {
        let mut pending = Vec::new();
        let mut block_count = 0;
        for (position, &block) in ssa.blocks().iter().enumerate() {
            for &(successor, _) in ssa.successors(block) {
                if !ssa.dominators.precedes(block, successor) && ssa.phis_of(successor).len() > 0 {
                    pending.extend(ssa.phis_of(successor).map(|phi| (phi, PHI_DEPTH)));
                    block_count = position + 1;
                }
            }
        }
        if block_count == 0 {
            return None;
        }
        let mut slicer = Slicer {
            ssa,
            pending,
            has_inst: vec![false; ssa.inst_count()],
            has_block: vec![false; ssa.block_count()],
            has_phi: vec![false; ssa.block_count()],
            depths: vec![0; ssa.defs().len()],
        };
        while let Some((def, depth)) = slicer.pending.pop() {
            slicer.add_def(def, depth);
        }
        let chosen = ssa.insts().iter().filter(|inst| slicer.has_inst[inst.index()]);
        let insts =
            Groups::new(ssa.block_count(), &Vec::from_iter(chosen.map(|&inst| (ssa.block_of(inst), inst))));
        Some(Self { block_count, insts, has_block: slicer.has_block, depths: slicer.depths })
    }

    pub fn has_block(&self, block: Block) -> bool {
        self.has_block[block.index()]
    }

    pub fn has_phi(&self, phi: Def) -> bool {
        self.depths[phi.index()] > 0
    }
}

struct Slicer<'a, T: Target> {
    ssa: &'a Ssa<T>,
    /// Each def that is wanted, with how many more instructions are followed back from it.
    pending: Vec<(Def, u8)>,
    has_inst: Vec<bool>,
    has_block: Vec<bool>,
    has_phi: Vec<bool>,
    depths: Vec<u8>,
}

impl<T: Target> Slicer<'_, T> {
    fn add_def(&mut self, def: Def, depth: u8) {
        let ssa = self.ssa;
        if depth <= self.depths[def.index()] {
            return;
        }
        self.depths[def.index()] = depth;
        self.pending.extend(ssa.incoming(def).iter().map(|&earlier| (earlier, depth)));
        match (ssa.def(def).kind, ssa.dag.kind(ssa.dag.node(ssa.def(def).value))) {
            (DefKind::Inst(inst), _) if ssa.effect(inst).is_none() => {
                self.has_inst[inst.index()] = true;
                self.add_block(ssa.block_of(inst));
                self.pending.extend(ssa.used_defs(inst).map(|operand| (operand, depth - 1)));
            }
            (DefKind::Phi, &NodeKind::Phi(block)) if !self.has_phi[block.index()] => {
                self.has_phi[block.index()] = true;
                self.add_block(block);
                for &predecessor in ssa.predecessors(block) {
                    self.add_block(predecessor);
                    self.add_edge(predecessor, block);
                }
            }
            _ => {}
        }
    }

    /// Adds a block with its dominators, and the branches that are the only way into one of them.
    fn add_block(&mut self, block: Block) {
        let mut next = Some(block);
        while let Some(block) = next
            && !std::mem::replace(&mut self.has_block[block.index()], true)
        {
            if let &[only] = self.ssa.predecessors(block) {
                self.add_edge(only, block);
            }
            next = self.ssa.dominators.parent(block);
        }
    }

    fn add_edge(&mut self, from: Block, to: Block) {
        if let Some((branch, _)) = self.ssa.edge_condition(from, to) {
            self.has_inst[branch.index()] = true;
            self.pending.extend(self.ssa.guard_def(branch).map(|guard| (guard, BRANCH_DEPTH)));
        }
    }
}
