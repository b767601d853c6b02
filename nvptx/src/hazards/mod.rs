//! Keeps correct rewrites from changing what `ptxas` does in ways that show.

mod fusion;
mod paths;
mod signed_bytes;
mod unrolling;

use std::cell::OnceCell;

use ptx_opt_dag::{Def, Function, Site};

use crate::decode::Decoded;
use crate::nodes::Nvptx;

pub(crate) struct Hazards<'a> {
    function: &'a Function<Nvptx>,
    decoded: &'a Decoded<'a>,
    is_constant: &'a dyn Fn(Def) -> bool,
    /// Each def with a later one that may carry it on, sorted.
    carriers: OnceCell<Vec<(Def, Def)>>,
}

#[derive(Default)]
pub(crate) struct Precautions {
    pub frozen: Vec<Site>,
    /// Sites to pass to [`Hazards::lost_readers`] once there is a plan.
    pub watched: Vec<Site>,
    /// Whether decided guards have to stay.
    pub keeps_guards: bool,
}

impl<'a> Hazards<'a> {
    pub fn new(
        function: &'a Function<Nvptx>,
        decoded: &'a Decoded<'a>,
        is_constant: &'a dyn Fn(Def) -> bool,
    ) -> Self {
        Self { function, decoded, is_constant, carriers: OnceCell::new() }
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
        let mut precautions = self.fusion();
        precautions.frozen.extend(self.signed_byte_conversions());
        precautions.frozen.extend(self.repeated_loop_bounds());
        precautions
    }
}
