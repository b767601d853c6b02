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
use crate::features::Features;
use crate::lift::Lifted;

/// How many loads and stores one may be moved across. It keeps the time linear.
const WINDOW: usize = 64;

struct Merger<'a, 'e, 'j> {
    lifted: &'a Lifted<'a>,
    analysis: &'a Analysis,
    editor: &'a mut Editor<'e, 'j>,
    edited: Vec<Site>,
}

/// Returns the sites that it has changed. With `keeps_local`, memory that may be local is left alone.
pub(crate) fn merge_accesses(
    lifted: &Lifted,
    analysis: &Analysis,
    features: Features,
    keeps_local: bool,
    editor: &mut Editor,
) -> Vec<Site> {
    let sums = Sums::new(&lifted.function.dag, &analysis.facts);
    let mut merger = Merger { lifted, analysis, editor, edited: Vec::new() };
    let mut unmerged = Vec::new();
    for stretch in lifted.function.stretches() {
        let steps: Vec<Step> =
            stretch.into_iter().filter_map(|site| merger.step(site, &sums, keeps_local)).collect();
        for run in steps.split(|step| matches!(step, Step::Fence)) {
            let mut transfers: Vec<Transfer> = run.iter().filter_map(Step::transfer).cloned().collect();
            if crate::knob("repeats", 1) == 1 {
                merger.merge_repeats(&mut transfers);
            }
            if features.vectors {
                if crate::knob("loads", 1) == 1 {
                    merger.merge_loads(&mut transfers);
                }
                if crate::knob("stores", 1) == 1 {
                    merger.merge_stores(&mut transfers);
                }
            }
            unmerged.extend(transfers.into_iter().filter(|it| it.is_movable && it.load.is_some()));
        }
    }
    if crate::knob("ext", 1) == 1 {
        merger.fold_extensions(&unmerged);
    }
    merger.widen_masked_loads(&unmerged);
    merger.edited
}
