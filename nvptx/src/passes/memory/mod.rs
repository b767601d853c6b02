//! Merges loads and stores that repeat or adjoin one another, within a stretch of straight code.
//!
//! The results go through fresh registers and plain copies, which the next pass over values tidies away.

mod extensions;
mod groups;
mod loads;
mod repeats;
mod stores;
mod transfer;

use ptx_opt_dag::{Analysis, Site, Sums};

use self::transfer::{Step, Transfer};
use crate::editor::Editor;
use crate::lift::Lifted;

/// How many loads and stores one may be moved across. It keeps the time linear.
const WINDOW: usize = 64;

struct Merger<'a, 'e, 'j> {
    lifted: &'a Lifted<'a>,
    analysis: &'a Analysis,
    permits: Permits,
    editor: &'a mut Editor<'e, 'j>,
    edited: Vec<Site>,
}

#[derive(Clone, Copy)]
pub(super) struct Permits {
    pub vectors: bool,
    /// Accesses that may be to local memory, through which `ptxas` could come to fuse floats.
    pub local: bool,
    /// Narrow loads that are not packed together again.
    pub loose_elements: bool,
}

/// Returns the sites that it has changed.
pub(super) fn merge_accesses(
    lifted: &Lifted,
    analysis: &Analysis,
    permits: Permits,
    editor: &mut Editor,
) -> Vec<Site> {
    let sums = Sums::new(&lifted.function.dag, &analysis.facts);
    let mut merger = Merger { lifted, analysis, permits, editor, edited: Vec::new() };
    let mut unmerged = Vec::new();
    for stretch in lifted.function.stretches() {
        let steps: Vec<Step> = stretch.into_iter().filter_map(|site| merger.step(site, &sums)).collect();
        for run in steps.split(|step| matches!(step, Step::Fence)) {
            let mut transfers: Vec<Transfer> = run.iter().filter_map(Step::transfer).cloned().collect();
            merger.merge_repeats(&mut transfers);
            if permits.vectors {
                merger.merge_loads(&mut transfers);
                merger.merge_stores(&mut transfers);
            }
            unmerged.extend(transfers.into_iter().filter(|it| it.is_movable && it.load.is_some()));
        }
    }
    merger.fold_extensions(&unmerged);
    merger.widen_masked_loads(&unmerged);
    merger.edited
}
