//! Liveness as one interval for each def, as in a linear-scan register allocator, and the register pressure that
//! follows from it.
//!
//! The intervals are over the layout. Compilers lay a loop out in one piece, so that is nearly always exact enough, and
//! only costs depend on it.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ptx_opt_cfg::index::filled;

use crate::{Def, Inst, LoopForest, Loops, Selection, Ssa, Target};

/// How many enclosing loops are looked at.
const MAX_DEPTH: usize = 8;

pub struct Liveness<'a, T: Target> {
    ssa: &'a Ssa<T>,
    forest: &'a LoopForest,
    /// Where each def is made, and where it is last needed.
    intervals: SecondaryMap<Def, (u32, u32)>,
    /// The loops' extents, by their starts.
    extents: Vec<Range<u32>>,
}

/// What a new use would do to a def's interval. Compilers compute cheap values again, inside a loop or after it, just
/// to keep them out of registers there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lengthening {
    /// The def is live there anyway, or no loop is in the way.
    Harmless,
    /// The use is in a loop that did not need the def.
    IntoLoop,
    /// It comes after such a loop.
    PastLoop,
}

impl<'a, T: Target> Liveness<'a, T> {
    pub fn new(ssa: &'a Ssa<T>, forest: &'a LoopForest) -> Self {
        let mut liveness = Self::without_uses(ssa, forest);
        for &inst in ssa.insts() {
            ssa.used_defs(inst).for_each(|def| liveness.add_use(def, inst));
        }
        liveness
    }

    /// As it will be once the edits are made. Cold code is left out, since it is laid out far from where it runs.
    pub fn after<I>(selection: &Selection<'a, T, I>, Loops { forest, frequencies, .. }: &'a Loops) -> Self {
        let mut liveness = Self::without_uses(selection.ssa, forest);
        selection.for_each_use(|def, user| {
            if !frequencies.is_cold(selection.ssa.block_of(user)) {
                liveness.add_use(def, user);
            }
        });
        liveness
    }

    fn without_uses(ssa: &'a Ssa<T>, forest: &'a LoopForest) -> Self {
        let mut extents = Vec::from_iter(forest.iter().map(|(_, data)| data.extent.clone()));
        extents.sort_by_key(|extent| (extent.start, std::cmp::Reverse(extent.end)));
        let mut intervals = filled(ssa.defs().len());
        for &block in ssa.blocks() {
            let start = ssa.cfg.extent_of(block).start;
            ssa.phis_of(block).for_each(|phi| intervals[phi] = (start, start));
            for (index, &inst) in (start..).zip(ssa.insts_of(block)) {
                ssa.defs_of(inst).for_each(|def| intervals[def] = (index, index));
            }
        }
        Self { ssa, forest, intervals, extents }
    }

    fn add_use(&mut self, def: Def, user: Inst) {
        let (start, end) = self.intervals[def];
        self.intervals[def].1 = end.max(self.needed_until(start, user));
    }

    /// The most registers that are live at once, where a value of some width takes `size` of them.
    pub fn max_pressure(&self, size: impl Fn(u32) -> u32) -> u32 {
        let ssa = self.ssa;
        let mut changes = vec![0i64; ssa.cfg.layout.len() + 1];
        for def in ssa.defs() {
            let (start, end) = self.intervals[def];
            let value = ssa.def(def).value;
            // A constant can be made again wherever it is needed.
            if ssa.dag.as_constant(value).is_none() {
                let registers = i64::from(size(ssa.dag.width(value)));
                changes[start as usize] += registers;
                changes[end as usize] -= registers;
            }
        }
        let pressures = changes.into_iter().scan(0, |live, change| {
            *live += change;
            Some(*live)
        });
        pressures.max().unwrap_or(0) as u32
    }

    pub(crate) fn lengthening(&self, def: Def, user: Inst) -> Lengthening {
        let (start, end) = self.intervals[def];
        let place = self.ssa.cfg.insts[user].layout_index;
        match self.extents.get(self.extents.partition_point(|extent| extent.start <= end)) {
            Some(next_loop) if next_loop.end <= place => Lengthening::PastLoop,
            _ if self.needed_until(start, user) > end.max(place) => Lengthening::IntoLoop,
            _ => Lengthening::Harmless,
        }
    }

    /// A value from before a loop is needed to its end, if anything in it uses that value.
    fn needed_until(&self, start: u32, user: Inst) -> u32 {
        let around = self.forest.around(self.ssa.block_of(user)).take(MAX_DEPTH);
        let later_loops = around.map(|it| &self.forest[it].extent).take_while(|extent| extent.start > start);
        later_loops.last().map_or(self.ssa.cfg.insts[user].layout_index, |extent| extent.end - 1)
    }
}
