//! Keeps correct rewrites from changing what `ptxas` does in ways that show.

mod fusion;
mod paths;
mod signed_bytes;

use ptx_opt_dag::{Def, Equalities, Function, Site};

use crate::decode::Decoded;
use crate::nodes::{NvOp, Nvptx};

pub(crate) struct Hazards<'a> {
    function: &'a Function<Nvptx>,
    decoded: &'a Decoded<'a>,
    equalities: &'a Equalities<'a, NvOp>,
    /// Each def with a later one that may carry it on, sorted.
    carriers: Vec<(Def, Def)>,
}

#[derive(Default)]
pub(crate) struct Precautions {
    pub frozen: Vec<Site>,
    /// Sites to pass to [`Hazards::lost_readers`] once there is a plan.
    pub watched: Vec<Site>,
}

impl<'a> Hazards<'a> {
    pub fn new(
        function: &'a Function<Nvptx>,
        decoded: &'a Decoded<'a>,
        equalities: &'a Equalities<'a, NvOp>,
    ) -> Self {
        let carried_by = |later| function.carried(later).iter().map(move |&def| (def, later));
        let mut carriers: Vec<(Def, Def)> = function.defs().flat_map(carried_by).collect();
        carriers.sort_unstable();
        Self { function, decoded, equalities, carriers }
    }

    pub fn assess(&self) -> Precautions {
        let mut precautions = self.fusion();
        precautions.frozen.extend(self.signed_byte_conversions());
        precautions
    }
}
