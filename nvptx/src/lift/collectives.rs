//! Finds the `shfl` and `redux` instructions whose results can only come from their own operands.
//!
//! Such an instruction may pair up with another of its kind that other threads run elsewhere. That is ruled
//! out if all of that kind stand in one block of a kernel that calls nothing, and each waits for the whole warp.
//! A thread that has left gives an undefined value, so every thread must also come to that block, and just once.
//! Whether the lane that a `shfl` reads exists at all depends on the launch: see [`Collective::Shuffle`].

use ptx_opt_dag::{Block, Inst};
use rustc_hash::FxHashMap;

use crate::function::Function;
use crate::nodes::Collective;
use crate::opcode::Control;

#[derive(Default)]
pub(super) struct ConvergedCollectives {
    /// By their kind. `None` once one of them might pair up with another.
    groups: FxHashMap<usize, Option<CollectiveGroup>>,
    has_unseen_code: bool,
    /// Whether an instruction so far can end a thread.
    has_exit: bool,
}

struct CollectiveGroup {
    block: Block,
    insts: Vec<(Inst, Collective)>,
}

impl ConvergedCollectives {
    /// To be called for each instruction, in the order of the layout.
    pub fn visit(&mut self, function: &Function, inst: Inst, block: Block) {
        let data = function.inst(inst);
        self.has_unseen_code |= matches!(data.control(), Control::Call | Control::Unknown);
        self.has_exit |= matches!(data.control(), Control::Return | Control::Exit);
        if !data.opcode.roles.is_removable {
            return;
        }
        let Some(found) = function.collectives.get(&inst) else { return };
        let group =
            self.groups.entry(found.kind).or_insert(Some(CollectiveGroup { block, insts: Vec::new() }));
        match (&mut *group, found.of_whole_warp) {
            (Some(group), Some(collective))
                if group.block == block && data.guard.is_none() && !self.has_exit =>
            {
                group.insts.push((inst, collective));
            }
            _ => *group = None,
        }
    }

    /// Gives up on the blocks that a jump may skip or repeat.
    pub fn note_jump(&mut self, from: Block, to: Block) {
        for group in self.groups.values_mut() {
            group.take_if(|group| (from < group.block) != (to <= group.block));
        }
    }

    pub fn finish(self, function: &Function) -> FxHashMap<Inst, Collective> {
        if !function.signature.is_kernel || self.has_unseen_code {
            return FxHashMap::default();
        }
        self.groups.into_values().flatten().flat_map(|group| group.insts).collect()
    }
}
