//! The basic blocks that `ptxas` sees, and the loops that it may unroll.

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Def, Origin, Site};

use super::Hazards;
use super::paths::Defs;
use crate::decode::{Base, FloatRole, Meaning, Operation};
use crate::nodes::{Input, Op};

/// A number for each block, in the order of the function's sites.
pub(super) struct Blocks {
    numbers: SecondaryMap<Site, usize>,
    count: usize,
}

impl Blocks {
    pub fn containing(&self, site: Site) -> usize {
        self.numbers[site]
    }
}

impl Hazards<'_> {
    pub(super) fn blocks(&self) -> Blocks {
        let mut blocks = Blocks { numbers: SecondaryMap::new(), count: 0 };
        for stretch in self.function.stretches() {
            for site in stretch {
                let own_block = usize::from(self.expands_to_branch(site));
                blocks.numbers[site] = blocks.count + own_block;
                blocks.count += 2 * own_block;
            }
            blocks.count += 1;
        }
        blocks
    }

    pub(super) fn expands_to_branch(&self, site: Site) -> bool {
        let is_guarded = self.function.site(site).guard.is_some();
        match self.meaning(site) {
            Meaning::Modelled(Operation::Node(Op::UDiv | Op::SDiv | Op::URem | Op::SRem)) => {
                is_guarded || self.decoded.arguments(site)[0].width != 32
            }
            Meaning::Modelled(Operation::Load(..) | Operation::Store(..)) => is_guarded,
            _ => false,
        }
    }

    /// The sites in the blocks that lie between a value and a reader on these paths. Without them, `ptxas` could
    /// merge the blocks at both ends. `None` if unrolling could do that, which any change to a loop may bring about.
    pub(super) fn separating_blocks(&self, paths: &Defs) -> Option<Vec<Site>> {
        let (function, blocks) = (self.function, self.blocks());
        let mut sources = SecondaryMap::<Def, Option<usize>>::new();
        // For each block, the furthest one that a value from it is read in.
        let mut reach = vec![0; blocks.count];
        for def in paths.iter() {
            let carried = || function.carried(def).iter().copied().filter(|&it| paths.contains(it));
            if carried().any(|earlier| earlier > def) {
                return None;
            }
            let own = match function.def(def).origin {
                Origin::Site(site) => Some(blocks.containing(site)),
                Origin::Join | Origin::Outside => None,
            };
            sources[def] = carried().filter_map(|earlier| sources[earlier]).chain(own).min();
            let Some(source) = sources[def] else { continue };
            for &(reader, _) in function.readers(def) {
                reach[source] = reach[source].max(blocks.containing(reader));
            }
        }
        let crosses_blocks = reach.iter().enumerate().any(|(source, &reader)| source < reader);
        if crosses_blocks && self.has_counted_loop() {
            return None;
        }
        let mut furthest = 0;
        let is_between = Vec::from_iter(reach.iter().enumerate().map(|(block, &reader)| {
            let is_passed_over = block < furthest;
            furthest = furthest.max(reader);
            is_passed_over
        }));
        Some(function.sites().iter().copied().filter(|&site| is_between[blocks.containing(site)]).collect())
    }

    /// Whether a product or an approximation has an operand that is a constant in each trip of an unrolled loop.
    pub(super) fn unrolling_shows_constants(&self, floats: &[Site]) -> bool {
        let can_fold = |&&site: &&Site| {
            self.role(site) == Some(FloatRole::Product) || self.decoded.sites[site].is_approximate
        };
        let foldable = Vec::from_iter(floats.iter().filter(can_fold).copied());
        !foldable.is_empty()
            && self.has_counted_loop()
            && self
                .operands(&foldable)
                .into_iter()
                .any(|def| !self.varying().contains(def) && self.counters().contains(def))
    }

    /// Whether `ptxas` could come to know how often some loop runs.
    pub(super) fn has_counted_loop(&self) -> bool {
        *self.has_counted_loop.get_or_init(|| {
            let mut tests =
                self.function.loops().filter_map(|found| self.function.reads_of(found.branch).next());
            tests.any(|test| !self.varying().contains(self.function.def_read(test)))
        })
    }

    /// The defs that depend on a loop's phis.
    fn counters(&self) -> &Defs {
        self.counters.get_or_init(|| {
            let comes_round = |&def: &Def| self.function.carried(def).iter().any(|&later| later > def);
            self.forward(self.function.defs().filter(comes_round).collect(), |_| true)
        })
    }

    /// The defs that depend on the launch or on memory.
    fn varying(&self) -> &Defs {
        self.varying.get_or_init(|| {
            let is_input = |site: Site| match self.meaning(site) {
                Meaning::Modelled(Operation::Load(..)) | Meaning::Opaque(None) | Meaning::Exchange(_) => true,
                _ => (self.decoded.arguments(site).iter())
                    .any(|source| matches!(source.base, Base::Input(Input::Special(_)) | Base::Unknown)),
            };
            let is_unknown = |site| !self.function.defs_of(site).all(|def| self.is_constant(def));
            let inputs = Vec::from_iter(
                self.function.sites().iter().copied().filter(|&it| is_input(it) && is_unknown(it)),
            );
            self.forward(self.results(&inputs), is_unknown)
        })
    }
}
