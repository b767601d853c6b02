//! Dataflow analyses of the DAG: known bits and ranges, both everywhere and flow-sensitive, and demanded bits.

mod backward;
mod demanded_bits;
mod distances;
mod fact_stack;
mod fixpoint;
mod flow_facts;
mod loop_bounds;
mod metadata;
mod relations;
mod slice;
mod walk;

pub use self::demanded_bits::DemandedBits;
pub use self::distances::Distances;
pub use self::fact_stack::FactStack;
pub use self::fixpoint::ValueFacts;
pub use self::flow_facts::FlowFacts;
pub(crate) use self::flow_facts::ScopedFact;
pub use self::metadata::FactMetadata;
use crate::{AffineForms, Ssa, Target};

/// What is known about the values of one function.
pub struct Analysis {
    /// What holds wherever a value is computed.
    pub facts: ValueFacts,
    /// What holds only behind a branch, under a guard or after an access.
    pub flow_facts: FlowFacts,
    pub affine: AffineForms,
    /// Whether the search for bounds on loop counters was given up.
    pub is_over_budget: bool,
}

pub fn analyse<T: Target>(ssa: &Ssa<T>, target: &T) -> Analysis {
    let mut facts = fixpoint::fixpoint(&ssa.dag, target);
    let bounds = loop_bounds::find(ssa, target, &facts);
    let (flow_facts, phis) = walk::find_flow_facts(ssa, target, &facts, &bounds.of_phis);
    // A phi exists only in its block, so what holds on the way in holds wherever it does.
    facts.sharpen(&ssa.dag, target, &phis);
    let affine = AffineForms::new(&ssa.dag, &facts);
    Analysis { facts, flow_facts, affine, is_over_budget: bounds.is_over_budget }
}
