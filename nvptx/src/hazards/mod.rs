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
use crate::decode::Decoded;
use crate::nodes::Nvptx;

pub(crate) struct Hazards<'a> {
    function: &'a Function<Nvptx>,
    decoded: &'a Decoded<'a>,
    analysis: &'a Analysis,
    /// The most that a pass could come to know about a def.
    facts: &'a dyn Fn(Def) -> Facts,
    /// Each def with a later one that may carry it on, sorted.
    carriers: OnceCell<Vec<(Def, Def)>>,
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
        let (carriers, has_counted_loop, counters, varying, generic_local_addresses) = Default::default();
        Self {
            function,
            decoded,
            analysis,
            facts,
            carriers,
            has_counted_loop,
            counters,
            varying,
            generic_local_addresses,
        }
    }

    fn is_constant(&self, def: Def) -> bool {
        (self.facts)(def).as_constant().is_some()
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
