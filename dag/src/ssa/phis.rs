//! Phi placement: a register gets a phi at the iterated dominance frontier of the blocks that write it.

use cranelift_entity::SecondaryMap;
use ptx_opt_cfg::Dominators;
use ptx_opt_cfg::index::{Groups, filled};

use super::{ControlFlowGraph, Register};
use crate::Block;

/// Steps allowed per instruction and edge. The number of phis can grow with the square of a function's size, as in a
/// nest of thousands of loops; compiled code needs a few steps each.
const STEPS_PER_ITEM: usize = 32;
const BASE_STEPS: usize = 50_000;

pub(super) struct PhiPlacement {
    /// The registers that need a phi in each block.
    pub registers: Groups<Block, Register>,
    /// Whether there are none, because there would be too many.
    pub is_over_budget: bool,
    usage: SecondaryMap<Register, Usage>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    writes: u32,
    last_written_in: Option<Block>,
    /// Some use does not follow a write in its own block.
    crosses_blocks: bool,
    /// Some use is not dominated by the write that the walk saw last.
    escapes_write: bool,
}

impl Usage {
    fn needs_phis(self) -> bool {
        self.crosses_blocks && (self.writes > 1 || self.escapes_write)
    }
}

impl PhiPlacement {
    /// The form is semi-pruned: a phi is placed whether or not the register is live there. A rewrite may want to read
    /// the register there later, and must see that it has changed.
    ///
    /// Beyond the budget, the registers that need any phi are pinned instead.
    pub fn new(cfg: &mut ControlFlowGraph, dominators: &Dominators) -> Self {
        let (usage, writers) = survey(cfg, dominators);
        let needs_phis =
            |&register: &Register| usage[register].needs_phis() && !cfg.registers[register].is_pinned;
        let merged = Vec::from_iter(cfg.registers.keys().filter(needs_phis));
        let phis = iterated_frontiers(cfg, dominators, &merged, &writers);
        let is_over_budget = phis.is_none();
        if is_over_budget {
            merged.into_iter().for_each(|register| cfg.pin_register(register));
        }
        Self { registers: Groups::new(cfg.block_count(), &phis.unwrap_or_default()), is_over_budget, usage }
    }

    /// Whether the register is a reused scratch one, with no phis to say what it holds in other blocks.
    pub fn is_block_local(&self, register: Register) -> bool {
        self.usage[register].writes > 1 && !self.usage[register].crosses_blocks
    }
}

struct Budget(usize);

impl Budget {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}

/// Each phi, as its block and its register. `None` beyond the budget.
fn iterated_frontiers(
    cfg: &ControlFlowGraph,
    dominators: &Dominators,
    registers: &[Register],
    writes: &[(Register, Block)],
) -> Option<Vec<(Block, Register)>> {
    if registers.is_empty() {
        return Some(Vec::new());
    }
    let mut budget = Budget(BASE_STEPS + STEPS_PER_ITEM * (cfg.layout.len() + cfg.edges.len()));
    let frontiers = frontiers(cfg, dominators, &mut budget)?;
    let writers = Groups::new(cfg.registers.len(), writes);
    let mut phis = Vec::new();
    let mut pending = Vec::new();
    let mut last_placed = filled::<Block, Option<Register>>(cfg.block_count());
    for &register in registers {
        pending.extend(writers.of(register));
        while let Some(writer) = pending.pop() {
            budget.spend(frontiers.of(writer).len())?;
            for &block in frontiers.of(writer) {
                if last_placed[block].replace(register) != Some(register) {
                    budget.spend(dominators.predecessors.of(block).len())?;
                    phis.push((block, register));
                    pending.push(block);
                }
            }
        }
    }
    Some(phis)
}

/// How each register is used, and the blocks that write it.
fn survey(
    cfg: &ControlFlowGraph,
    dominators: &Dominators,
) -> (SecondaryMap<Register, Usage>, Vec<(Register, Block)>) {
    let mut usage = filled::<Register, Usage>(cfg.registers.len());
    let mut writers = Vec::with_capacity(cfg.layout.len());
    for &block in &dominators.order {
        for &inst in cfg.insts_of(block) {
            let writes = cfg.writes_of(inst);
            let mut read = |register: Register| {
                let usage = &mut usage[register];
                if usage.last_written_in != Some(block) {
                    usage.crosses_blocks = true;
                    usage.escapes_write |=
                        !usage.last_written_in.is_some_and(|writer| dominators.dominates(writer, block));
                }
            };
            cfg.uses_of(inst).iter().for_each(|&(_, register)| read(register));
            // A guarded write may leave the old value in place.
            if cfg.insts[inst].guard.is_some() {
                writes.iter().copied().for_each(read);
            }
            for &register in writes {
                usage[register].writes += 1;
                if usage[register].last_written_in.replace(block) != Some(block) {
                    writers.push((register, block));
                }
            }
        }
    }
    (usage, writers)
}

/// The dominance frontier of each block, as Cooper, Harvey and Kennedy compute it.
fn frontiers(
    cfg: &ControlFlowGraph,
    dominators: &Dominators,
    budget: &mut Budget,
) -> Option<Groups<Block, Block>> {
    let mut pairs = Vec::new();
    let mut last_added = filled::<Block, Option<Block>>(cfg.block_count());
    for &join in &dominators.order {
        for &predecessor in dominators.predecessors.of(join) {
            let mut block = predecessor;
            while Some(block) != dominators.parent(join) && last_added[block].replace(join) != Some(join) {
                budget.spend(1)?;
                pairs.push((block, join));
                block = dominators.parent(block).expect("the walk stops at the join's dominator");
            }
        }
    }
    Some(Groups::new(cfg.block_count(), &pairs))
}
