//! A function as its target wrote it: blocks of instructions that read and write registers.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use crate::{Block, Pledge};
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::Run;

index!(
    /// An instruction of the original program. Sites are numbered in program order.
    Site, "site"
);
index!(
    /// A register, or a hidden piece of state such as a carry flag.
    Register, "reg"
);
index!(
    /// One mention of a register that a site reads.
    Read, "read"
);

/// How much an instruction may be changed, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Treatment {
    /// It only computes its results, so it may be replaced, or deleted once they are unused.
    Free,
    /// It stays, but may read its operands from elsewhere.
    Kept,
    /// It stays exactly as it is.
    Frozen,
}

#[derive(Clone, Debug)]
pub struct SiteData {
    pub treatment: Treatment,
    /// Whether it runs only when its first read has this truth value. Its registers keep their old
    /// contents otherwise.
    pub guard: Option<bool>,
    pub(crate) reads: Run<Read>,
    writes: std::ops::Range<u32>,
}

pub(crate) struct RegisterData {
    pub width: u32,
    pub pinned: bool,
}

/// The input of [`Function::build`](crate::Function::build). Blocks and sites are added in program order.
pub struct Outline {
    pub(crate) registers: PrimaryMap<Register, RegisterData>,
    pub(crate) sites: PrimaryMap<Site, SiteData>,
    pub(crate) reads: PrimaryMap<Read, Register>,
    pub(crate) edges: Vec<(Block, Block)>,
    first_sites: PrimaryMap<Block, usize>,
    forks: SecondaryMap<Block, bool>,
    pub(crate) pledges: SecondaryMap<Site, Option<Box<Pledge>>>,
    writes: Vec<Register>,
}

impl Outline {
    /// An outline with just its entry block, which no edge may lead to.
    pub fn with_capacity(sites: usize) -> Self {
        Self {
            registers: PrimaryMap::with_capacity(sites),
            sites: PrimaryMap::with_capacity(sites),
            reads: PrimaryMap::with_capacity(2 * sites),
            edges: Vec::with_capacity(sites / 4),
            first_sites: [0].into_iter().collect(),
            forks: SecondaryMap::new(),
            pledges: SecondaryMap::new(),
            writes: Vec::with_capacity(sites),
        }
    }

    pub fn add_register(&mut self, width: u32) -> Register {
        self.registers.push(RegisterData { width, pinned: false })
    }

    /// Gives up on a register that can change behind the program's back. Each read of it is a new unknown
    /// value, no read of it is added, and every instruction that writes it is frozen.
    pub fn pin(&mut self, register: Register) {
        self.registers[register].pinned = true;
    }

    /// Starts a block. It is not connected to the one before it.
    pub fn add_block(&mut self) -> Block {
        self.first_sites.push(self.sites.len())
    }

    pub fn current_block(&self) -> Block {
        Block::new(self.first_sites.len() - 1)
    }

    pub fn add_edge(&mut self, from: Block, to: Block) {
        assert_ne!(to.index(), 0, "nothing leads to the entry block");
        self.edges.push((from, to));
    }

    /// Says that the guard of the current block's last site decides where control goes: to the next block
    /// if it fails, and along the other edges, which lead elsewhere, if it passes.
    pub fn mark_fork(&mut self) {
        let block = self.current_block();
        self.forks[block] = true;
    }

    /// The guarded site that decides whether an edge is taken, and whether its guard passes if so.
    pub(crate) fn fork(&self, from: Block, to: Block) -> Option<(Site, bool)> {
        let site = self.sites_of(from).iter().next_back().filter(|_| self.forks[from])?;
        Some((site, to.index() != from.index() + 1))
    }

    /// Appends an instruction to the current block.
    pub fn add_site(
        &mut self,
        treatment: Treatment,
        guard: Option<bool>,
        reads: impl IntoIterator<Item = Register>,
        writes: impl IntoIterator<Item = Register>,
    ) -> Site {
        let (first_read, first_write) = (self.reads.len(), self.writes.len());
        for register in reads {
            self.reads.push(register);
        }
        self.writes.extend(writes);
        self.sites.push(SiteData {
            treatment,
            guard,
            reads: Run::new(first_read, self.reads.len()),
            writes: first_write as u32..self.writes.len() as u32,
        })
    }

    pub fn pledge(&mut self, site: Site, pledge: Pledge) {
        self.pledges[site] = Some(pledge.into());
    }

    pub(crate) fn block_count(&self) -> usize {
        self.first_sites.len()
    }

    pub(crate) fn sites_of(&self, block: Block) -> Run<Site> {
        let end = self.first_sites.get(Block::new(block.index() + 1)).copied();
        Run::new(self.first_sites[block], end.unwrap_or(self.sites.len()))
    }

    pub(crate) fn writes_of(&self, site: Site) -> &[Register] {
        let range = &self.sites[site].writes;
        &self.writes[range.start as usize..range.end as usize]
    }
}
