//! All that is known about one text of a function, kept apart from the passes, which prune theirs.

use ptx_opt_dag::{Analysis, Equalities, Tracer, analyse};

use crate::Strategy;
use crate::lift::Lifted;
use crate::nodes::{NvOp, Nvptx};
use crate::passes::equalities;
use crate::report::Failure;

pub(crate) struct Study<'a> {
    pub(super) lifted: Lifted<'a>,
    pub(super) analysis: Analysis,
    equalities: Equalities<NvOp>,
    /// The nodes after these were added to state equalities.
    pub(super) own_nodes: usize,
}

impl<'a> Study<'a> {
    pub fn new(mut lifted: Lifted<'a>) -> Result<Self, Failure> {
        let (mut analysis, own_nodes) =
            (analyse(&lifted.function, &lifted.target), lifted.function.dag.nodes().len());
        let equalities = equalities(&mut lifted, &mut analysis, Strategy::Standard)?;
        Ok(Self { lifted, analysis, equalities, own_nodes })
    }

    pub(super) fn tracer(&self) -> Tracer<'_, Nvptx> {
        Tracer::new(&self.lifted.function, &self.analysis, &self.equalities)
    }
}
