//! Merges loads and stores that repeat or adjoin one another, within a stretch of straight code.
//!
//! The results go through fresh registers and plain copies, which the next pass over values tidies away.

mod extensions;
mod groups;
mod loads;
mod repeats;
mod speculation;
mod splats;
mod stores;
mod transfer;

use ptx_opt_dag::{Analysis, Site};

use self::speculation::Readable;
use self::transfer::{Mnemonics, Step, Transfer};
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
    mnemonics: Mnemonics<'e>,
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
    let mut merger =
        Merger { lifted, analysis, permits, editor, edited: Vec::new(), mnemonics: Mnemonics::default() };
    let (mut run, mut unmerged, readable) = (Vec::new(), Vec::new(), Readable::find(lifted, analysis));
    for stretch in lifted.function.stretches() {
        for site in stretch {
            match merger.step(site) {
                Some(Step::Transfer(transfer)) => run.push(transfer),
                Some(Step::Fence) => merger.merge_run(&mut run, &mut unmerged, readable.as_ref()),
                None => {}
            }
        }
        merger.merge_run(&mut run, &mut unmerged, readable.as_ref());
    }
    merger.fold_extensions(&unmerged);
    merger.widen_masked_loads(&unmerged);
    merger.edited
}

impl Merger<'_, '_, '_> {
    /// Empties a run of accesses with no fence among them, and passes on the narrow loads that stay as they are.
    fn merge_run(
        &mut self,
        run: &mut Vec<Transfer>,
        unmerged: &mut Vec<Transfer>,
        readable: Option<&Readable>,
    ) {
        if run.len() > 1 {
            self.merge_repeats(run);
            self.merge_splats(run);
            if self.permits.vectors {
                readable.inspect(|readable| self.speculate(readable, run));
                self.merge_loads(run);
                self.merge_stores(run);
            }
        }
        unmerged.extend(
            run.drain(..).filter(|it| it.is_movable && it.load.is_some() && it.width < 64 && it.lanes == 1),
        );
    }
}
