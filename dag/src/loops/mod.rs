//! Loops: their forest, their induction variables, and how often each block runs.

mod forest;
mod frequency;
mod induction;

pub use self::forest::{Loop, LoopData, LoopForest};
pub use self::frequency::BlockFrequencies;
pub use self::induction::InductionVariable;
use crate::{Analysis, Block, Ssa, Target};

/// The analyses of one function's loops.
pub struct Loops {
    pub forest: LoopForest,
    /// Those of one loop stand together.
    pub induction_variables: Vec<InductionVariable>,
    pub frequencies: BlockFrequencies,
}

impl Loops {
    /// `is_cold` picks the blocks that a branch is taken to lead to only rarely.
    pub fn new<T: Target>(ssa: &Ssa<T>, analysis: &Analysis, is_cold: impl Fn(Block) -> bool) -> Self {
        let forest = LoopForest::new(ssa);
        let induction_variables = induction::find(ssa, &analysis.facts, &forest);
        let trip_counts = induction::trip_counts(ssa, &analysis.facts, &forest, &induction_variables);
        let frequencies = BlockFrequencies::new(ssa, &analysis.flow_facts, &forest, &trip_counts, is_cold);
        Self { forest, induction_variables, frequencies }
    }
}
