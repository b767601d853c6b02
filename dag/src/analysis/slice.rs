//! The backward slice of a function that bounds its loop counters. Walking only that learns less, which is safe.

use cranelift_entity::EntityRef;
use ptx_opt_cfg::index::Groups;

use crate::{Block, Def, Inst, Ssa, Target};

/// How many instructions are followed back from a branch, and from the next value of a loop's phi. A
/// counter is a few steps from its last value, while a sum of data can take the whole loop.
const BRANCH_DEPTH: u8 = 12;
const PHI_DEPTH: u8 = 4;

pub(super) struct Slice {
    /// How many blocks there are, in dominator order, up to the last that has a back edge.
    pub block_count: usize,
    pub insts: Groups<Block, Inst>,
}

impl Slice {
    /// `None` if no loop has phis.
    pub fn of<T: Target>(ssa: &Ssa<T>) -> Option<Self> {
        // Each def that is wanted, with how many more instructions are followed back from it.
        let mut pending = Vec::<(Def, u8)>::new();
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
        let blocks = &ssa.blocks()[..block_count];
        let mut is_in_slice = vec![false; ssa.inst_count()];
        for &block in blocks {
            let first_edge = ssa.successors(block).first();
            if let Some((branch, _)) = first_edge.and_then(|&(to, _)| ssa.edge_condition(block, to)) {
                is_in_slice[branch.index()] = true;
                pending.extend(ssa.guard_def(branch).map(|guard| (guard, BRANCH_DEPTH)));
            }
        }

        let mut depths = vec![0; ssa.defs().len()];
        while let Some((def, depth)) = pending.pop() {
            if depth <= depths[def.index()] {
                continue;
            }
            depths[def.index()] = depth;
            pending.extend(ssa.incoming(def).iter().map(|&earlier| (earlier, depth)));
            if let Some(inst) = ssa.defining_inst(def)
                && ssa.effect(inst).is_none()
            {
                is_in_slice[inst.index()] = true;
                pending.extend(ssa.used_defs(inst).map(|operand| (operand, depth - 1)));
            }
        }
        let mut insts = Vec::new();
        for &block in blocks {
            let chosen = ssa.insts_of(block).iter().filter(|inst| is_in_slice[inst.index()]);
            insts.extend(chosen.map(|&inst| (block, inst)));
        }
        Some(Self { block_count, insts: Groups::new(ssa.block_count(), &insts) })
    }
}
