//! The paths along which `ptxas` could come to see one value in another.

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use ptx_opt_dag::{Def, Origin, Site, Treatment};

use super::Hazards;
use crate::decode::{Base, FloatRole, Meaning, Operation};
use crate::nodes::{Access, Load, NvOp, Op};
use ptx_opt_syntax::Space;

pub(super) struct Defs(BitVec);

/// The ways from some instructions to others.
pub(super) struct Paths {
    pub defs: Defs,
    /// The loads and stores that may be on them.
    pub accesses: Vec<Site>,
}

impl Defs {
    pub fn is_empty(&self) -> bool {
        self.0.not_any()
    }

    pub fn contains(&self, def: Def) -> bool {
        self.0[def.index()]
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, def: Def) -> bool {
        !self.0.replace(def.index(), true)
    }

    pub fn iter(&self) -> impl Iterator<Item = Def> {
        self.0.iter_ones().map(Def::new)
    }
}

impl Hazards<'_> {
    pub(super) fn sites_where(&self, test: impl Fn(Meaning) -> bool) -> Vec<Site> {
        self.function.sites().iter().copied().filter(|&site| test(self.meaning(site))).collect()
    }

    pub(super) fn meaning(&self, site: Site) -> Meaning {
        self.decoded.sites[site].meaning
    }

    pub(super) fn role(&self, site: Site) -> Option<FloatRole> {
        match self.meaning(site) {
            Meaning::Opaque(role) => role,
            _ => None,
        }
    }

    /// Whether `ptxas` fuses straight through it.
    pub(super) fn is_copy(&self, site: Site) -> bool {
        matches!(self.meaning(site), Meaning::Modelled(Operation::Move))
            || self.role(site) == Some(FloatRole::Transparent)
    }

    pub(super) fn results(&self, sites: &[Site]) -> Vec<Def> {
        sites.iter().flat_map(|&site| self.function.defs_of(site)).collect()
    }

    pub(super) fn operands(&self, sites: &[Site]) -> Vec<Def> {
        sites
            .iter()
            .flat_map(|&site| self.function.reads_of(site))
            .map(|read| self.function.def_read(read))
            .collect()
    }

    /// The defs through which the bits of a source's result could reach a sink unchanged. A store to memory
    /// that is `forwarded` counts as reaching every load from such memory, and a write of a pinned register every
    /// read of one.
    pub(super) fn between(&self, sources: &[Site], sinks: &[Site], forwarded: fn(Access) -> bool) -> Paths {
        let passes = |site| self.passes_bits(site);
        let stores = self.sites_where(
            |meaning| matches!(meaning, Meaning::Modelled(Operation::Store(access, _)) if forwarded(access)),
        );
        let loads = self.sites_where(|meaning| matches!(meaning, Meaning::Modelled(Operation::Load(load, _)) if forwarded(load.access)));

        let pinned =
            self.function.defs().filter(|&def| self.function.is_pinned(self.function.def(def).register));
        let (pinned_reads, pinned_writes): (Vec<Def>, _) =
            pinned.partition(|&def| self.function.def(def).origin == Origin::Outside);
        let (put_aside, taken_back) =
            ([self.operands(&stores), pinned_writes].concat(), [self.results(&loads), pinned_reads].concat());

        let mut reached = self.forward(self.results(sources), passes);
        let is_put_aside = put_aside.iter().any(|&def| reached.contains(def));
        if is_put_aside {
            reached = self.forward([&self.results(sources)[..], &taken_back].concat(), passes);
        }
        let reaching = |ends: Vec<Def>| self.backward(ends, |def| reached.contains(def), passes);
        let direct = reaching(self.operands(sinks));
        if is_put_aside && taken_back.iter().any(|&def| direct.contains(def)) {
            Paths {
                defs: reaching([self.operands(sinks), put_aside].concat()),
                accesses: [loads, stores].concat(),
            }
        } else {
            Paths { defs: direct, accesses: Vec::new() }
        }
    }

    /// Those of `accesses` that are to local variables, and the sites that compute their addresses. Once `ptxas`
    /// sees that two addresses are the same, it passes the value on in a register.
    pub(super) fn hiding_addresses(&self, accesses: &[Site]) -> Vec<Site> {
        let local = Vec::from_iter(accesses.iter().copied().filter(|&site| self.may_be_local(site)));
        let addresses = local.iter().filter_map(|&site| self.address_def(site)).collect();
        [local, self.computing(addresses)].concat()
    }

    pub(super) fn may_store_locally(&self, site: Site) -> bool {
        matches!(self.meaning(site), Meaning::Modelled(Operation::Store(..))) && self.may_be_local(site)
    }

    /// Whether a load or store may be to one of this function's local variables.
    fn may_be_local(&self, access: Site) -> bool {
        let generic = self.generic_local_addresses.get_or_init(|| {
            let conversions = self.sites_where(|meaning| {
                matches!(
                    meaning,
                    Meaning::Modelled(Operation::Node(Op::Target(NvOp::ConvertAddress {
                        space: Space::Local,
                        ..
                    })))
                )
            });
            self.forward(self.results(&conversions), |site| self.passes_bits(site))
        });
        matches!(self.access(access), Some(Access { space: Some(Space::Local), .. }))
            || self.address_def(access).is_some_and(|address| generic.contains(address))
    }

    /// The register that a load or store takes its address from.
    pub(super) fn address_def(&self, access: Site) -> Option<Def> {
        match self.decoded.arguments(access)[0].base {
            Base::Read(read) => Some(self.function.def_read(self.function.read_at(access, read))),
            _ => None,
        }
    }

    pub(super) fn set_of(&self, defs: Vec<Def>) -> Defs {
        let mut set = BitVec::repeat(false, self.function.defs().len());
        defs.into_iter().for_each(|def| set.set(def.index(), true));
        Defs(set)
    }

    fn access(&self, site: Site) -> Option<Access> {
        match self.meaning(site) {
            Meaning::Modelled(Operation::Load(Load { access, .. }, _) | Operation::Store(access, _)) => {
                Some(access)
            }
            _ => None,
        }
    }

    /// The sites that compute decided guards.
    pub(super) fn hiding_guards(&self) -> Vec<Site> {
        self.hiding_constants(self.function.sites().iter().filter_map(|&site| self.guard_def(site)).collect())
    }

    /// The sites that keep `defs` as `ptxas` saw them: their own, and those that compute constants for them.
    pub(super) fn preserving(&self, defs: &Defs) -> Vec<Site> {
        let sites = self.free_origins(defs);
        [self.hiding_constants(self.operands(&sites)), sites].concat()
    }

    /// The sites that compute those of `defs` that are constants. Once `ptxas` sees such a constant, it can
    /// erase the instruction that reads it.
    pub(super) fn hiding_constants(&self, mut defs: Vec<Def>) -> Vec<Site> {
        defs.retain(|&def| self.is_constant(def));
        self.computing(defs)
    }

    /// The sites that `defs` follow from.
    pub(super) fn computing(&self, defs: Vec<Def>) -> Vec<Site> {
        self.free_origins(&self.backward(defs, |_| true, |site| self.is_free(site)))
    }

    /// The defs that `pending` flow into, through joins and the sites that pass the test.
    pub(super) fn forward(&self, mut pending: Vec<Def>, passes: impl Fn(Site) -> bool) -> Defs {
        let mut reached = BitVec::repeat(false, self.function.defs().len());
        let mut visited = BitVec::<usize>::repeat(false, self.decoded.sites.len());
        while let Some(def) = pending.pop() {
            if reached.replace(def.index(), true) {
                continue;
            }
            for &(reader, _) in self.function.readers(def) {
                if passes(reader) && !visited.replace(reader.index(), true) {
                    pending.extend(self.function.defs_of(reader));
                }
            }
            pending.extend(self.carriers_of(def));
        }
        Defs(reached)
    }

    /// The defs `within` a set that flow into `pending`, through joins and the sites that pass the test.
    pub(super) fn backward(
        &self,
        mut pending: Vec<Def>,
        within: impl Fn(Def) -> bool,
        passes: impl Fn(Site) -> bool,
    ) -> Defs {
        let mut reached = BitVec::repeat(false, self.function.defs().len());
        while let Some(def) = pending.pop() {
            if within(def) && !reached.replace(def.index(), true) {
                pending.extend(self.function.carried(def));
                match self.function.def(def).origin {
                    Origin::Site(site) if passes(site) => pending.extend(self.operands(&[site])),
                    _ => {}
                }
            }
        }
        Defs(reached)
    }

    /// Whether the bits of an operand could come out of the instruction unchanged.
    fn passes_bits(&self, site: Site) -> bool {
        match self.meaning(site) {
            Meaning::Opaque(float) => float == Some(FloatRole::Transparent),
            Meaning::Exchange(_) => false,
            Meaning::Modelled(operation) => !matches!(
                operation,
                Operation::Load(..)
                    | Operation::Compare { .. }
                    | Operation::FloatToInteger { .. }
                    | Operation::Node(Op::Target(NvOp::IntegerToFloat { .. }))
            ),
        }
    }

    pub(super) fn is_free(&self, site: Site) -> bool {
        self.function.site(site).treatment == Treatment::Free
    }

    /// A load is left out, so that its address is free to change. But one that has a guard or that an assumption
    /// makes a constant could itself be rewritten away.
    pub(super) fn free_origins(&self, defs: &Defs) -> Vec<Site> {
        let origin = |def| {
            let Origin::Site(site) = self.function.def(def).origin else { return None };
            let is_lasting_load = matches!(self.meaning(site), Meaning::Modelled(Operation::Load(..)))
                && self.function.site(site).guard.is_none()
                && !self.is_constant(def);
            (self.is_free(site) && !is_lasting_load).then_some(site)
        };
        defs.iter().filter_map(origin).collect()
    }
}
