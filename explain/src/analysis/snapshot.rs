//! All that is known about a function at one time. A pass prunes and pins its own DAG, so this is another, in which
//! everything has the same numbers.

use ptx_opt_dag::{Equalities, Tracer};
use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::nodes::{NvOp, Nvptx};
use ptx_opt_nvptx::{Analyses, Strategy, Task, Unanalysed, equalities};

use super::placement::Placement;

pub(super) struct Snapshot {
    pub analyses: Analyses,
    pub placement: Placement,
    equalities: Equalities<NvOp>,
    /// The nodes after these were added to state equalities.
    pub own_nodes: usize,
}

impl Snapshot {
    pub fn new(function: &Function, task: Task) -> Result<Self, Unanalysed> {
        let mut analyses = Analyses::new(function, &task.target());
        let own_nodes = analyses.ssa.dag.nodes().len();
        let equalities = equalities(&mut analyses, Strategy::Standard)?;
        Ok(Self { analyses, placement: Placement::new(function), equalities, own_nodes })
    }

    pub fn tracer(&self) -> Tracer<'_, Nvptx> {
        Tracer::new(&self.analyses.ssa, &self.analyses.dataflow, &self.equalities)
    }
}
