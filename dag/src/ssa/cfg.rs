//! The control-flow graph that a target hands over: basic blocks of instructions that read and write registers.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::filled;
use rustc_hash::FxHashMap;

use crate::{Block, FactMetadata};

index!(
    /// An instruction. The target numbers them, and need not do so densely or in program order.
    Inst, "inst"
);
index!(
    /// A register, or a hidden piece of state such as a carry flag.
    Register, "reg"
);
index!(
    /// One operand of an instruction. The target numbers these too.
    Use, "use"
);

/// How much an instruction may be changed, from most to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mutability {
    /// It only computes or loads its results, so it may be replaced, or deleted once they are unused.
    #[default]
    Replaceable,
    /// It stays, but may read its operands from other registers.
    HasSideEffects,
    /// It stays exactly as it is, unless it cannot be reached.
    Pinned,
}

/// What target-independent code knows about an instruction.
#[derive(Clone, Copy, Default)]
pub(crate) struct InstSummary {
    pub mutability: Mutability,
    /// For a guarded instruction, the truth value that its first use must have for it to run.
    pub guard: Option<bool>,
    pub block: u32,
    /// Its index in the layout.
    pub layout_index: u32,
    /// Its parts of the graph's lists of uses and of written registers, as start and end.
    pub uses: (u32, u32),
    writes: (u32, u32),
}

pub(crate) struct RegisterSummary {
    pub width: u32,
    pub is_pinned: bool,
}

/// The input of [`Ssa::build`](crate::Ssa::build). Blocks and instructions are added in the order of their layout.
pub struct ControlFlowGraph {
    pub(crate) registers: PrimaryMap<Register, RegisterSummary>,
    pub(crate) insts: SecondaryMap<Inst, InstSummary>,
    pub(crate) layout: Vec<Inst>,
    /// The operands that are registers, one instruction after another.
    pub(crate) uses: Vec<(Use, Register)>,
    pub(crate) edges: Vec<(Block, Block)>,
    pub(crate) metadata: FxHashMap<Inst, FactMetadata>,
    /// Where each block starts in the layout.
    block_starts: PrimaryMap<Block, u32>,
    ends_in_conditional_branch: SecondaryMap<Block, bool>,
    writes: Vec<Register>,
}

impl ControlFlowGraph {
    /// A graph with just its entry block, which no edge may lead to.
    pub fn with_capacity(insts: usize) -> Self {
        Self {
            registers: PrimaryMap::with_capacity(insts),
            insts: filled(insts),
            layout: Vec::with_capacity(insts),
            uses: Vec::with_capacity(2 * insts),
            edges: Vec::with_capacity(insts / 4),
            metadata: FxHashMap::default(),
            block_starts: [0].into_iter().collect(),
            ends_in_conditional_branch: SecondaryMap::new(),
            writes: Vec::with_capacity(insts),
        }
    }

    #[inline]
    pub fn add_register(&mut self, width: u32) -> Register {
        self.registers.push(RegisterSummary { width, is_pinned: false })
    }

    /// Gives up on a register that can change behind the program's back. Each use of it is a new unknown
    /// value, no use of it is added, and every instruction that writes it is pinned.
    pub fn pin_register(&mut self, register: Register) {
        self.registers[register].is_pinned = true;
    }

    /// Starts a block. It is not connected to the one before it.
    pub fn add_block(&mut self) -> Block {
        self.block_starts.push(self.layout.len() as u32)
    }

    #[inline]
    pub fn current_block(&self) -> Block {
        Block::new(self.block_starts.len() - 1)
    }

    pub fn add_edge(&mut self, from: Block, to: Block) {
        assert_ne!(to.index(), 0, "nothing leads to the entry block");
        self.edges.push((from, to));
    }

    /// Says that the guard of the current block's last instruction decides where control goes: to the next block
    /// if it fails, and along the other edges, which lead elsewhere, if it passes.
    pub fn mark_conditional_branch(&mut self) {
        let block = self.current_block();
        self.ends_in_conditional_branch[block] = true;
    }

    /// Appends an instruction to the current block. With a `guard`, it runs only when its first use has that truth
    /// value, and its registers keep their old contents otherwise.
    #[inline]
    pub fn add_inst(
        &mut self,
        inst: Inst,
        mutability: Mutability,
        guard: Option<bool>,
        uses: impl IntoIterator<Item = (Use, Register)>,
        writes: impl IntoIterator<Item = Register>,
    ) {
        let first_use = self.uses.len() as u32;
        let first_write = self.writes.len() as u32;
        self.uses.extend(uses);
        self.writes.extend(writes);
        self.insts[inst] = InstSummary {
            mutability,
            guard,
            block: self.current_block().as_u32(),
            layout_index: self.layout.len() as u32,
            uses: (first_use, self.uses.len() as u32),
            writes: (first_write, self.writes.len() as u32),
        };
        self.layout.push(inst);
    }

    pub fn set_metadata(&mut self, inst: Inst, metadata: FactMetadata) {
        self.metadata.insert(inst, metadata);
    }

    /// The guarded instruction that decides whether an edge is taken, and whether its guard passes if so.
    pub(crate) fn edge_condition(&self, from: Block, to: Block) -> Option<(Inst, bool)> {
        if !self.ends_in_conditional_branch[from] {
            return None;
        }
        Some((*self.insts_of(from).last()?, to.index() != from.index() + 1))
    }

    pub(crate) fn block_count(&self) -> usize {
        self.block_starts.len()
    }

    /// The indices in the layout that a block takes up.
    #[inline]
    pub(crate) fn extent_of(&self, block: Block) -> std::ops::Range<u32> {
        let next = self.block_starts.get(Block::new(block.index() + 1));
        self.block_starts[block]..next.copied().unwrap_or(self.layout.len() as u32)
    }

    #[inline]
    pub(crate) fn insts_of(&self, block: Block) -> &[Inst] {
        let extent = self.extent_of(block);
        &self.layout[extent.start as usize..extent.end as usize]
    }

    #[inline]
    pub(crate) fn uses_of(&self, inst: Inst) -> &[(Use, Register)] {
        let (start, end) = self.insts[inst].uses;
        &self.uses[start as usize..end as usize]
    }

    #[inline]
    pub(crate) fn writes_of(&self, inst: Inst) -> &[Register] {
        let (start, end) = self.insts[inst].writes;
        &self.writes[start as usize..end as usize]
    }
}
