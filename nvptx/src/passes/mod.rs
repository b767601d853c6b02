//! The passes. Each reads one version of a function and writes the next, so none sees facts that another's
//! changes have outdated.

mod bytes;
mod demanded;
mod demands;
mod emit;
mod fast_paths;
mod grounds;
mod memory;
mod values;

use ptx_opt_dag::{Analysis, Def};

pub(crate) use self::demands::{contributors, demanded_bits};
pub(crate) use self::fast_paths::remove_fast_paths;
use self::memory::Permits;
pub(crate) use self::values::simplify_values;
pub use self::values::{RULES, equalities};
use crate::editor::Editor;
use crate::features::Features;
use crate::hazards::{Hazards, Precautions};
use crate::lift::Lifted;
use crate::strategy::Strategy;

/// Merges accesses and drops work on unused bits. They can share one analysis, because only the
/// second changes what a register holds, and every bit of an address or a guard is used.
pub(crate) fn reshape(
    lifted: &mut Lifted,
    analysis: &Analysis,
    features: Features,
    strategy: Strategy,
    editor: &mut Editor,
) {
    let precautions = precautions(lifted, analysis);
    precautions.frozen.iter().for_each(|&site| lifted.function.freeze(site));

    let permits = Permits {
        vectors: features.vectors,
        local: precautions.watched.is_empty(),
        loose_elements: strategy == Strategy::Eager,
    };
    let merged = memory::merge_accesses(lifted, analysis, permits, editor);
    merged.into_iter().for_each(|site| lifted.function.freeze(site));
    if !precautions.keeps_shape {
        demanded::drop_unused_bits(lifted, analysis, editor);
    }
}

pub(crate) fn precautions(Lifted { function, decoded, .. }: &Lifted, analysis: &Analysis) -> Precautions {
    let facts = |def: Def| analysis.places.content(def).unwrap_or(analysis.facts.of(function.def(def).value));
    Hazards::new(function, decoded, analysis, &facts).assess()
}
