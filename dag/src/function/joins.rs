//! Decides where the different contents of a register meet.

use cranelift_entity::SecondaryMap;

use super::{Block, Outline, Register};
use ptx_opt_cfg::Dominators;
use ptx_opt_cfg::index::{Groups, filled};

/// Steps allowed per instruction and edge. Joins can grow with the square of a function's size, as in a
/// nest of thousands of loops; compiled code needs a few steps each.
const STEPS_PER_ITEM: usize = 32;
const BASE_STEPS: usize = 50_000;

pub(super) struct Joins {
    /// The registers that need a parameter in each block.
    pub registers: Groups<Block, Register>,
    /// Whether there are none, because there would be too many.
    pub is_over_budget: bool,
    usage: SecondaryMap<Register, Usage>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    writes: u32,
    last_written_in: Option<Block>,
    /// Some read does not follow a write in its own block.
    crosses_blocks: bool,
    /// Some read is not dominated by the write that the walk saw last.
    escapes_write: bool,
}

impl Usage {
    fn needs_joins(self) -> bool {
        self.crosses_blocks && (self.writes > 1 || self.escapes_write)
    }
}

impl Joins {
    /// Places a parameter at the iterated dominance frontier of each register's writes, read there or not:
    /// a rewrite may want to read the register there later, and must see that it has changed.
    ///
    /// Beyond the budget, the registers that need any are pinned instead.
    pub fn place(outline: &mut Outline, dominators: &Dominators) -> Self {
        let (usage, writers) = survey(outline, dominators);
        let is_joined =
            |&register: &Register| usage[register].needs_joins() && !outline.registers[register].pinned;
        let joined = Vec::from_iter(outline.registers.keys().filter(is_joined));
        let joins = meetings(outline, dominators, &joined, &writers);
        let is_over_budget = joins.is_none();
        if is_over_budget {
            joined.into_iter().for_each(|register| outline.pin(register));
        }
        Self {
            registers: Groups::new(outline.block_count(), &joins.unwrap_or_default()),
            is_over_budget,
            usage,
        }
    }

    /// Whether the register is a reused scratch one, with no parameters to say what it holds in other blocks.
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

fn meetings(
    outline: &Outline,
    dominators: &Dominators,
    registers: &[Register],
    writers: &Groups<Register, Block>,
) -> Option<Vec<(Block, Register)>> {
    let mut budget = Budget(BASE_STEPS + STEPS_PER_ITEM * (outline.sites.len() + outline.edges.len()));
    let frontiers = frontiers(outline, dominators, &mut budget)?;
    let (mut joins, mut pending) = (Vec::new(), Vec::new());
    let mut last_joined = filled::<Block, Option<Register>>(outline.block_count());
    for &register in registers {
        pending.extend(writers.of(register));
        while let Some(writer) = pending.pop() {
            budget.spend(frontiers.of(writer).len())?;
            for &block in frontiers.of(writer) {
                if last_joined[block].replace(register) != Some(register) {
                    budget.spend(dominators.predecessors.of(block).len())?;
                    joins.push((block, register));
                    pending.push(block);
                }
            }
        }
    }
    Some(joins)
}

/// How each register is used, and the blocks that write it.
fn survey(
    outline: &Outline,
    dominators: &Dominators,
) -> (SecondaryMap<Register, Usage>, Groups<Register, Block>) {
    let mut usage = filled::<Register, Usage>(outline.registers.len());
    let mut writers = Vec::with_capacity(outline.sites.len());
    for &block in &dominators.order {
        for site in outline.sites_of(block).iter() {
            let (data, writes) = (&outline.sites[site], outline.writes_of(site));
            let preserved = if data.guard.is_some() { writes } else { &[] };
            for register in data.reads.iter().map(|read| outline.reads[read]).chain(preserved.iter().copied())
            {
                let usage = &mut usage[register];
                usage.crosses_blocks |= usage.last_written_in != Some(block);
                usage.escapes_write |=
                    !usage.last_written_in.is_some_and(|at| dominators.dominates(at, block));
            }
            for &register in writes {
                usage[register].writes += 1;
                if usage[register].last_written_in.replace(block) != Some(block) {
                    writers.push((register, block));
                }
            }
        }
    }
    (usage, Groups::new(outline.registers.len(), &writers))
}

fn frontiers(
    outline: &Outline,
    dominators: &Dominators,
    budget: &mut Budget,
) -> Option<Groups<Block, Block>> {
    let mut pairs = Vec::new();
    let mut last_added = filled::<Block, Option<Block>>(outline.block_count());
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
    Some(Groups::new(outline.block_count(), &pairs))
}
