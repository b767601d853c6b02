//! `ptxas` fuses an unrounded float product into the additions that read it, which changes the last bit. It does so
//! if nothing else reads the product, and they are all in its basic block once `ptxas` has folded branches and unrolled
//! loops. It merges a multiplication by a power of two in the same way.
//!
//! Most products are *settled*: no rewrite can change that decision. For the others, all that it rests on stays.
//! Writing `mul.rn` instead would be right only if `ptxas` does not fuse the input, and for these very products that
//! depends on what it manages to fold.

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Def, Plan, Site};

use super::blocks::Blocks;
use super::paths::{Defs, Paths};
use super::{Hazards, Precautions};
use crate::decode::{FloatRole, Flow, Meaning, Operation};
use crate::nodes::{Access, Nvptx};
use ptx_opt_syntax::Space;

/// A product with more copies than this does not count as settled.
const MAX_COPIES: usize = 16;

/// The bits of a `float` that are zero in a power of two.
const FRACTION: u128 = (1 << 23) - 1;

impl Hazards<'_> {
    pub(super) fn fusion(&self) -> Precautions {
        let floats = self.sites_where(Meaning::is_float);
        if floats.is_empty() {
            return Precautions::default();
        }
        // A factor of 1, for one, would let it erase a float instruction, and one of 0.5 merge two.
        let mut frozen = self.hiding_constants(self.operands(&floats));
        if self.unrolling_shows_constants(&floats) {
            return self.everything();
        }
        let Some((unsettled, paths)) = self.unsettled_products(&floats) else {
            return Precautions {
                frozen,
                watched: Vec::new(),
                keeps_shape: self.pruning_shows_constants(&floats),
            };
        };
        let Some(separating) = self.separating_blocks(&paths.defs) else { return self.everything() };
        frozen.extend(self.preserving(&paths.defs));
        frozen.extend(self.hiding_addresses(&paths.accesses));
        frozen.extend(self.hiding_constants(self.operands(&separating)));
        // A division of a value by itself, for one, would need no block.
        let forks = Vec::from_iter(separating.iter().copied().filter(|&site| self.expands_to_branch(site)));
        frozen.extend(self.computing(self.operands(&forks)));
        frozen.extend(&separating);

        let copies = self.forward(self.results(&unsettled), |site| self.is_copy(site));
        let readers = copies.iter().flat_map(|def| self.function.readers(def)).map(|&(reader, _)| reader);
        let readers = Vec::from_iter(readers.filter(|&reader| !self.is_copy(reader)));
        // Whether `ptxas` keeps a store to a local variable depends on every other access to it.
        if readers.iter().any(|&reader| self.may_store_locally(reader)) {
            return self.everything();
        }
        frozen.extend(self.hiding_idle_readers(&readers, &paths.defs));
        Precautions { frozen, watched: [readers, separating].concat(), keeps_shape: true }
    }

    /// Whether an operand may be a constant only because a branch or a guard is decided.
    fn pruning_shows_constants(&self, floats: &[Site]) -> bool {
        if !self.decides_any_guard() {
            return false;
        }
        let mut constants = self.operands(floats);
        constants.retain(|&def| self.is_constant(def));
        let sources = self.backward(constants, |_| true, |site| self.is_free(site));
        sources.iter().any(|def| !self.function.carried(def).is_empty())
    }

    /// The sites that keep a guard from comparing a value with itself, which `ptxas` would decide. The facts miss that
    /// where a def `is_copy_of` an operand only at its place.
    pub fn hiding_equal_operands(&self, is_copy_of: impl Fn(Def, Def) -> bool) -> Vec<Site> {
        if !self.function.sites().iter().any(|&site| self.role(site) == Some(FloatRole::Product)) {
            return Vec::new();
        }
        let guards = self.function.sites().iter().filter_map(|&site| self.guard_def(site)).collect();
        let deciding = self.backward(guards, |_| true, |site| self.is_free(site));
        let mut sites = self.free_origins(&deciding);
        let mut reads = SecondaryMap::<Def, u32>::new();
        self.operands(&sites).into_iter().for_each(|operand| reads[operand] += 1);
        sites.retain(|&site| {
            let is_copied = |operand| self.function.defs_of(site).any(|def| is_copy_of(def, operand));
            self.operands(&[site]).into_iter().any(|operand| reads[operand] > 1 && is_copied(operand))
        });
        sites
    }

    fn everything(&self) -> Precautions {
        Precautions { frozen: self.function.sites().to_vec(), watched: Vec::new(), keeps_shape: true }
    }

    /// The products that could reach a sum and are not settled, if there are any, with the ways there.
    fn unsettled_products(&self, floats: &[Site]) -> Option<(Vec<Site>, Paths)> {
        let floats_where =
            |test: &dyn Fn(Site) -> bool| Vec::from_iter(floats.iter().copied().filter(|&it| test(it)));
        let mut products = floats_where(&|site| self.role(site) == Some(FloatRole::Product));
        let sums = floats_where(&|site| self.absorbs_products(site));
        // `ptxas` keeps local memory in registers where it can, and inlines calls.
        let is_forwarded = |access: Access| matches!(access.space, None | Some(Space::Local));
        let (entering, leaving) = self.call_boundaries();
        let sinks = [&sums[..], &leaving].concat();

        let mut unsettled = Vec::new();
        if !products.is_empty() && !sinks.is_empty() {
            let paths = self.between(&products, &sinks, is_forwarded);
            products.retain(|&product| self.function.defs_of(product).any(|def| paths.defs.contains(def)));
            if !products.is_empty() {
                let (blocks, needed) = (self.blocks(), self.surely_needed());
                unsettled
                    .extend(products.iter().filter(|&&product| !self.is_settled(product, &blocks, &needed)));
            }
        }
        if !entering.is_empty() && !sums.is_empty() {
            let foreign = self.between(&entering, &sums, is_forwarded).defs;
            if self.free_origins(&foreign).into_iter().any(|site| !self.is_copy(site)) {
                unsettled.extend(
                    entering.iter().filter(|&&it| self.function.defs_of(it).any(|def| foreign.contains(def))),
                );
            }
        }
        if unsettled.is_empty() {
            return None;
        }
        let paths = self.between(&unsettled, &sinks, is_forwarded);
        Some((unsettled, paths))
    }

    /// The sites whose results may be products of another function, and those that hand values to one.
    fn call_boundaries(&self) -> (Vec<Site>, Vec<Site>) {
        let (mut entering, mut leaving) = (Vec::new(), Vec::new());
        for &site in self.function.sites() {
            let data = &self.decoded.sites[site];
            let (enters, leaves) = match data.meaning {
                Meaning::Modelled(Operation::Load(load, _)) => {
                    (load.access.space == Some(Space::Param) && !self.loads_kernel_parameter(site), false)
                }
                Meaning::Modelled(Operation::Store(access, _)) => (false, access.space == Some(Space::Param)),
                _ if data.flow == Flow::Call => (true, true),
                _ if self.decoded.is_kernel => (false, false),
                _ => (data.statement.is_none(), data.statement.is_none() || data.flow == Flow::Return),
            };
            entering.extend(enters.then_some(site));
            leaving.extend(leaves.then_some(site));
        }
        (entering, leaving)
    }

    fn loads_kernel_parameter(&self, site: Site) -> bool {
        let kind = self.function.effect(site).map(|node| self.function.dag.kind(node));
        matches!(kind, Some(ptx_opt_dag::NodeKind::Effect(effect)) if effect.as_load().is_some_and(|it| it.0.field.is_some()))
    }

    fn is_settled(&self, product: Site, blocks: &Blocks, needed: &Defs) -> bool {
        let mut copies = Vec::from_iter(self.function.defs_of(product));
        let (mut readers, mut carriers, mut next) = (Vec::new(), Vec::new(), 0);
        while let Some(&copy) = copies.get(next) {
            // The readers of a pinned register are not known.
            if copies.len() > MAX_COPIES || self.function.is_pinned(self.function.def(copy).register) {
                return false;
            }
            next += 1;
            carriers.extend(self.carriers_of(copy).map(|carrier| (copy, carrier)));
            for &(reader, _) in self.function.readers(copy) {
                match self.is_copy(reader) && self.function.site(reader).guard.is_none() {
                    true => copies.extend(self.function.defs_of(reader)),
                    false => readers.push(reader),
                }
            }
        }
        let stays = |&reader: &Site| self.surely_uses_operands(reader, needed);
        let has_other_reader = readers.iter().any(|reader| !self.absorbs_products(*reader) && stays(reader));
        let is_chosen_at_run_time =
            carriers.iter().any(|&(copy, phi)| self.stays_a_choice(phi, copy, needed));
        let is_fused_as_written = carriers.is_empty()
            && self.function.site(product).guard.is_none()
            && readers.iter().all(|&sum| {
                self.absorbs_products(sum) && blocks.containing(sum) == blocks.containing(product)
            })
            && (readers.len() == 1 || readers.iter().all(stays));
        has_other_reader || is_chosen_at_run_time || is_fused_as_written
    }

    /// Whether it is a sum, or a product that only scales its other operand.
    fn absorbs_products(&self, site: Site) -> bool {
        let is_power_of_two = |read| {
            (self.facts)(self.function.def_read(read))
                .as_constant()
                .is_some_and(|bits| bits & FRACTION == 0 && bits > FRACTION)
        };
        match self.role(site) {
            Some(FloatRole::Sum) => true,
            Some(FloatRole::Product) => {
                self.decoded.sites[site].has_power_of_two || self.function.reads_of(site).any(is_power_of_two)
            }
            _ => false,
        }
    }

    /// `ptxas` drops a reader whose result it sees to be of no use, as in `selp a, a, p` or `x ^ x`. These are the sites
    /// that could show it that, for the readers that are not themselves on the way to a sum.
    fn hiding_idle_readers(&self, readers: &[Site], paths: &Defs) -> Vec<Site> {
        let is_rival = |&site: &Site| {
            !self.absorbs_products(site) && !self.function.defs_of(site).any(|def| paths.contains(def))
        };
        let rivals = Vec::from_iter(readers.iter().copied().filter(is_rival));
        let uses = self.free_origins(&self.forward(self.results(&rivals), |_| true));
        [self.computing(self.operands(&uses)), uses].concat()
    }

    /// The sites to freeze so that an effect still needs each watched site, if one did.
    pub fn lost_readers<I>(&self, watched: &[Site], plan: &Plan<Nvptx, I>) -> Vec<Site> {
        if watched.is_empty() {
            return Vec::new();
        }
        let mut effects = self.sites_where(|meaning| {
            matches!(meaning, Meaning::Opaque(None) | Meaning::Modelled(Operation::Store(..)))
        });
        effects.retain(|&site| !self.decoded.sites[site].is_removable);
        let is_needed = plan.needed_by(&effects);
        let mut lost: Vec<Site> = watched.iter().copied().filter(|&site| !is_needed(site)).collect();
        if !lost.is_empty() {
            let was_needed = Plan::<Nvptx, I>::unedited(self.function).needed_by(&effects);
            lost.retain(|&site| was_needed(site));
        }
        self.preserving(&self.forward(self.results(&lost), |_| true))
    }
}
