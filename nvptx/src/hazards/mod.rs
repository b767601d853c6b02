//! Keeps correct rewrites from changing what `ptxas` does in ways that show.

mod access_order;
mod addresses;
mod approximations;
mod fusion;
mod paths;
mod signed_fields;
mod unrolling;

use std::cell::OnceCell;

use ptx_opt_dag::{Analysis, Def, Function, Site};
use ptx_opt_known_bits::Facts;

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
        Self { function, decoded, analysis, facts, carriers: OnceCell::new() }
    }

    fn is_constant(&self, def: Def) -> bool {
        (self.facts)(def).as_constant().is_some()
    }

    fn carriers(&self) -> &[(Def, Def)] {
        self.carriers.get_or_init(|| {
            let carried_by = |later| self.function.carried(later).iter().map(move |&def| (def, later));
            let mut carriers: Vec<(Def, Def)> = self.function.defs().flat_map(carried_by).collect();
            carriers.sort_unstable();
            carriers
        })
    }

    pub fn assess(&self) -> Precautions {
        let (fusion, fields) = (self.fusion(), self.signed_field_conversions());
        let order = self.access_order();
        let keeps_shape = fusion.keeps_shape || fields.keeps_shape || order.keeps_shape;
        let guards = if keeps_shape { self.hiding_guards() } else { Vec::new() };
        let (constants, bounds) = (self.approximated_constants(), self.repeated_loop_bounds());
        let frozen = [fusion.frozen, fields.frozen, order.frozen, guards, constants, bounds].concat();
        Precautions { frozen, watched: fusion.watched, keeps_shape }
    }
}
