//! What is known about values: everywhere, and at each place.

mod backward;
mod distances;
mod fast_paths;
mod fixpoint;
mod focus;
mod loops;
mod places;
mod pledges;
mod relations;
mod scoped;
mod sweep;

pub use self::distances::Distances;
pub use self::fast_paths::{FastPath, needless_fast_paths};
pub use self::fixpoint::ValueFacts;
pub(crate) use self::places::Note;
pub use self::places::Places;
pub use self::pledges::Pledge;
use crate::{Function, Sums, Target};

pub struct Analysis {
    pub facts: ValueFacts,
    pub places: Places,
    pub sums: Sums,
    /// Whether the search for bounds on loop counters was given up.
    pub is_over_budget: bool,
}

pub fn analyse<T: Target>(function: &Function<T>, target: &T) -> Analysis {
    let mut facts = fixpoint::fixpoint(&function.dag, target);
    let (places, parameters, is_over_budget) = loops::settle(function, target, &facts);
    // A parameter exists only in its block, so what holds on the way in holds wherever it does.
    facts.sharpen(&function.dag, target, &parameters);
    Analysis { sums: Sums::new(&function.dag, &facts), facts, places, is_over_budget }
}
