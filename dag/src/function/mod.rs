//! A function's DAG together with the original instructions: which register holds which value, and where.

mod build;
mod flow;
mod joins;
mod nesting;
mod outline;
mod prune;
mod regions;

use cranelift_entity::{PrimaryMap, SecondaryMap};

pub use self::build::Cursor;
use self::flow::Flow;
pub use self::flow::Loop;
pub use self::nesting::Nesting;
pub use self::outline::{Outline, Read, Register, Site, SiteData, Treatment};
pub use self::regions::Regions;
use crate::{Dag, Node, Pledge, Target, Value};
use ptx_opt_cfg::Block;
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::{Groups, Run};

index!(
    /// One content of a register: a write, a join, or what it held on entry. A def comes after those that
    /// dominate it.
    Def, "def"
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// No instruction of this function is responsible for the value.
    Outside,
    Join,
    Site(Site),
}

#[derive(Clone, Debug)]
pub struct DefData {
    pub register: Register,
    pub origin: Origin,
    /// What the register holds afterwards.
    pub value: Value,
    /// What the instruction computes if it runs. It differs from `value` only under a guard.
    pub computed: Value,
    /// The positions that this def dominates.
    pub(crate) scope: std::ops::Range<u32>,
}

/// Sites have positions in a preorder of the dominator tree, so what a def dominates is one range of them.
#[derive(Clone, Copy, Default)]
struct Placement {
    /// `None` for an unreachable site, which has no defs and whose reads have none.
    position: Option<u32>,
    defs: Run<Def>,
    reads: Run<Read>,
    guard: Option<Value>,
    effect: Option<Node>,
}

pub struct Function<T: Target> {
    pub dag: Dag<T>,
    /// Whether registers were pinned because their contents meet in too many places.
    pub is_over_budget: bool,
    outline: Outline,
    pub(crate) flow: Flow,
    /// The reachable sites, by position.
    order: Vec<Site>,
    placements: SecondaryMap<Site, Placement>,
    defs: PrimaryMap<Def, DefData>,
    read_defs: SecondaryMap<Read, Option<Def>>,
    readers: Groups<Def, (Site, Read)>,
    carried: Groups<Def, Def>,
    /// For each register, the positions at which its content changes.
    timelines: Groups<Register, (u32, Option<Def>)>,
}

impl<T: Target> Function<T> {
    /// The reachable sites, each after those that dominate it.
    pub fn sites(&self) -> &[Site] {
        &self.order
    }

    pub fn site(&self, site: Site) -> &SiteData {
        &self.outline.sites[site]
    }

    /// The bit that says whether a guarded site runs.
    pub fn guard(&self, site: Site) -> Option<Value> {
        self.placements[site].guard
    }

    /// The last node that a site put on the chain.
    pub fn effect(&self, site: Site) -> Option<Node> {
        self.placements[site].effect
    }

    pub fn pledge(&self, site: Site) -> Option<Pledge> {
        self.outline.pledges[site].as_deref().copied()
    }

    /// Forbids any change to a site.
    pub fn freeze(&mut self, site: Site) {
        self.outline.sites[site].treatment = Treatment::Frozen;
    }

    pub fn def(&self, def: Def) -> &DefData {
        &self.defs[def]
    }

    pub fn defs(&self) -> impl ExactSizeIterator<Item = Def> + use<T> {
        self.defs.keys()
    }

    /// The defs of a site, in the order of its writes.
    pub fn defs_of(&self, site: Site) -> impl ExactSizeIterator<Item = Def> + Clone + use<T> {
        self.placements[site].defs.iter()
    }

    /// The registers that a site writes, whether or not it can be reached.
    pub fn writes_of(&self, site: Site) -> &[Register] {
        self.outline.writes_of(site)
    }

    /// The reads of a site; a guard comes first.
    pub fn reads_of(&self, site: Site) -> impl ExactSizeIterator<Item = Read> + use<T> {
        self.site(site).reads.iter()
    }

    /// The site's `nth` read, counting a guard even if that has been pruned.
    pub fn read_at(&self, site: Site, nth: usize) -> Read {
        self.placements[site].reads.at(nth)
    }

    /// The def that a read of a reachable site sees.
    pub fn def_read(&self, read: Read) -> Def {
        self.read_defs[read].expect("the read is reachable")
    }

    pub fn readers(&self, def: Def) -> &[(Site, Read)] {
        self.readers.of(def)
    }

    /// The earlier contents of the register that a def may pass on: the arguments of a join, in order, or
    /// what a guarded write leaves in place.
    pub fn carried(&self, def: Def) -> &[Def] {
        self.carried.of(def)
    }

    pub fn register_width(&self, register: Register) -> u32 {
        self.outline.registers[register].width
    }

    pub fn is_pinned(&self, register: Register) -> bool {
        self.outline.registers[register].pinned
    }

    pub(crate) fn site_count(&self) -> usize {
        self.outline.sites.len()
    }

    pub(crate) fn position(&self, site: Site) -> u32 {
        self.placements[site].position.expect("the site is reachable")
    }

    /// The first site that runs with a def in its register. The function must not have been pruned.
    pub fn first_site_with(&self, def: Def) -> Option<Site> {
        let position = self.defs[def].scope.clone().next()?;
        Some(self.order[position as usize]).filter(|&site| self.reaches(def, site))
    }

    /// Whether the def has been made on every path to the site.
    pub fn dominates(&self, def: Def, site: Site) -> bool {
        self.defs[def].scope.contains(&self.position(site))
    }

    /// Whether `def` is what its register holds just before `site`.
    pub fn reaches(&self, def: Def, site: Site) -> bool {
        let timeline = self.timelines.of(self.defs[def].register);
        let changes = timeline.partition_point(|&(position, _)| position <= self.position(site));
        timeline[..changes].last().is_some_and(|&(_, content)| content == Some(def))
    }
}
