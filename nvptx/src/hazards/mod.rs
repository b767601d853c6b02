//! Keeps correct rewrites from changing what `ptxas` does in ways that show.

mod access_order;
mod addresses;
mod approximations;
mod blocks;
mod division_bypass;
mod fusion;
mod needed;
mod paths;
mod signed_fields;
mod unrolling;

use std::cell::OnceCell;

use ptx_opt_dag::{Analysis, Def, Function, Site};
use ptx_opt_known_bits::Facts;

use self::paths::Defs;
use crate::decode::{Decoded, Flow};
use crate::nodes::Nvptx;

pub(crate) struct Hazards<'a> {
    function: &'a Function<Nvptx>,
    decoded: &'a Decoded<'a>,
    analysis: &'a Analysis,
    /// The most that a pass could come to know about a def.
    facts: &'a dyn Fn(Def) -> Facts,
    /// Each def with a later one that may carry it on, sorted.
    carriers: OnceCell<Vec<(Def, Def)>>,
    decides_any_guard: OnceCell<bool>,
    has_branch_decided_by_rules: OnceCell<bool>,
    has_counted_loop: OnceCell<bool>,
    counters: OnceCell<Defs>,
    varying: OnceCell<Defs>,
    generic_local_addresses: OnceCell<Defs>,
}

#[derive(Default)]
pub(crate) struct Precautions {
    pub frozen: Vec<Site>,
    /// Sites to pass to [`Hazards::lost_readers`] once there is a plan.
    pub watched: Vec<Site>,
    /// Whether decided guards, and work on unused bits, have to stay. Either may hide one value from another
    /// from far away.
    pub keeps_shape: bool,
}

impl<'a> Hazards<'a> {
    pub fn new(
        function: &'a Function<Nvptx>,
        decoded: &'a Decoded<'a>,
        analysis: &'a Analysis,
        facts: &'a dyn Fn(Def) -> Facts,
    ) -> Self {
        Self {
            function,
            decoded,
            analysis,
            facts,
            carriers: OnceCell::new(),
            decides_any_guard: OnceCell::new(),
            has_branch_decided_by_rules: OnceCell::new(),
            has_counted_loop: OnceCell::new(),
            counters: OnceCell::new(),
            varying: OnceCell::new(),
            generic_local_addresses: OnceCell::new(),
        }
    }

    fn is_constant(&self, def: Def) -> bool {
        (self.facts)(def).as_constant().is_some()
    }

    fn guard_def(&self, site: Site) -> Option<Def> {
        self.function.site(site).guard?;
        Some(self.function.def_read(self.function.reads_of(site).next()?))
    }

    /// The rules decide some guards that the analysis does not.
    fn decides_any_guard(&self) -> bool {
        *self.decides_any_guard.get_or_init(|| {
            let mut guards = self.function.sites().iter().filter_map(|&site| self.guard_def(site));
            self.analysis.places.decides_any_guard() || guards.any(|guard| self.is_constant(guard))
        })
    }

    /// Whether no rewrite can show that the site never runs.
    fn stays_reachable(&self, site: Site) -> bool {
        let places = &self.analysis.places;
        let is_decided_by_rules = |site: Site| {
            places.guard(site).is_none() && self.guard_def(site).is_some_and(|guard| self.is_constant(guard))
        };
        // Which code such a branch leads around is not known yet.
        let hides_code = *self.has_branch_decided_by_rules.get_or_init(|| {
            let may_leave = |site: Site| self.decoded.sites[site].flow != Flow::Next;
            self.function.sites().iter().any(|&site| may_leave(site) && is_decided_by_rules(site))
        });
        places.may_run(site) && !is_decided_by_rules(site) && !hides_code
    }

    /// The phis and guarded writes that may carry a def on.
    fn carriers_of(&self, def: Def) -> impl Iterator<Item = Def> {
        let carriers = self.carriers.get_or_init(|| {
            let carried_by = |later| self.function.carried(later).iter().map(move |&def| (def, later));
            let mut carriers: Vec<(Def, Def)> = self.function.defs().flat_map(carried_by).collect();
            carriers.sort_unstable();
            carriers
        });
        let first = carriers.partition_point(|&(carried, _)| carried < def);
        carriers[first..].iter().take_while(move |(carried, _)| *carried == def).map(|&(_, later)| later)
    }

    pub fn assess(&self) -> Precautions {
        let (fusion, fields, order) = (self.fusion(), self.signed_field_conversions(), self.access_order());
        let keeps_shape = fusion.keeps_shape || fields.keeps_shape || order.keeps_shape;
        let guards = if keeps_shape { self.hiding_guards() } else { Vec::new() };
        let for_results = [fusion.frozen, fields.frozen, order.frozen, guards, self.approximated_constants()];
        let for_speed =
            [self.counter_steps_and_tests(), self.repeated_loop_bounds(), self.vanishing_slow_paths()];
        let frozen = for_results.into_iter().chain(for_speed).flatten().collect();
        Precautions { frozen, watched: fusion.watched, keeps_shape }
    }
}
