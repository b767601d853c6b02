//! The running cost of a selection, with each shared instruction counted once, and edits that can be undone.
//!
//! It counts references, as logic synthesis does to find what a rewrite frees (the maximum fanout-free cone).

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use ptx_opt_cfg::index::filled;
use smallvec::SmallVec;

use super::selection::{Cost, Form, Need, Replacement, Selection, Source};
use crate::{Def, Inst, Target, Use};

/// How many dead items may be brought back to reuse one value.
const MAX_REVIVED: usize = 16;

/// How far an edit is followed to see what it frees, until it is certain to stay. Trying and undoing an edit
/// at the end of a long chain would otherwise walk that chain each time.
const MAX_TRIAL_RELEASES: usize = 64;

/// One change to a selection. Making it gives the one that undoes it.
pub(super) enum Choice<I> {
    Redirect(Inst, Use, Option<Source>),
    Replace(Def, Option<Rc<Replacement<I>>>),
}

impl<I> Clone for Choice<I> {
    fn clone(&self) -> Self {
        match self {
            &Self::Redirect(inst, used, source) => Self::Redirect(inst, used, source),
            Self::Replace(def, replacement) => Self::Replace(*def, replacement.clone()),
        }
    }
}

/// Choices that are made together.
pub(super) type Choices<I> = SmallVec<[Choice<I>; 2]>;

/// Counts the references to each item. An item's cost is in the total exactly while it has any.
pub(super) struct RunningCost<'f, T: Target, I> {
    pub selection: Selection<'f, T, I>,
    inst_costs: SecondaryMap<Inst, u32>,
    references: Vec<u32>,
    total: Cost,
    undo_log: Vec<Choice<I>>,
    /// References that are new and not counted yet, and those that are gone but still counted.
    gained: Vec<Need>,
    lost: Vec<Need>,
    /// A replacement that needs nothing and costs nothing, to see what a def is worth.
    nothing: Rc<Replacement<I>>,
}

/// A state to compare with, or to return to.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    choices: usize,
    lost: usize,
    total: Cost,
}

impl<'f, T: Target, I> RunningCost<'f, T, I> {
    pub fn new(selection: Selection<'f, T, I>, cost: impl Fn(Inst) -> u32) -> Self {
        let mut inst_costs = filled(selection.ssa.inst_count());
        selection.ssa.insts().iter().for_each(|&inst| inst_costs[inst] = cost(inst));
        let nothing =
            Replacement { form: Form::Source(Source::Constant(0)), guarded: false, cost: Cost::default() };
        let mut running_cost = Self {
            inst_costs,
            references: vec![0; selection.item_count()],
            total: Cost::default(),
            undo_log: Vec::new(),
            gained: selection.roots().map(Need::Inst).collect(),
            lost: Vec::new(),
            nothing: Rc::new(nothing),
            selection,
        };
        running_cost.settle(0, 0);
        running_cost
    }

    pub fn references(&self, item: Need) -> u32 {
        self.references[self.selection.index(item)]
    }

    pub fn is_needed(&self, item: Need) -> bool {
        self.references(item) > 0
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { choices: self.undo_log.len(), lost: self.lost.len(), total: self.total }
    }

    /// Makes the choices that give the lowest total; the first of those that tie.
    pub fn make_cheapest(&mut self, options: &[Choices<I>]) {
        let cheapest = match options {
            [only] => Some(only),
            _ => options.iter().min_by_key(|choices| self.total_with(choices)),
        };
        self.make(cheapest.map_or(&[], |choices| choices));
    }

    /// The cost of all that only these defs need. No way to compute them that costs as much can pay.
    pub fn cone_cost(&mut self, defs: impl Iterator<Item = Def>) -> Cost {
        let choices =
            Choices::from_iter(defs.map(|def| Choice::Replace(def, Some(Rc::clone(&self.nothing)))));
        self.total - self.total_with(&choices)
    }

    /// Shows the state in which a def needs nothing, so that what only it has needed has its price again.
    pub fn without(&mut self, def: Def, look: impl FnOnce(&Self)) {
        let before = self.checkpoint();
        self.make(&[Choice::Replace(def, Some(Rc::clone(&self.nothing)))]);
        look(self);
        self.roll_back(before);
    }

    fn total_with(&mut self, choices: &[Choice<I>]) -> Cost {
        let before = self.checkpoint();
        self.make(choices);
        let total = self.total;
        self.roll_back(before);
        total
    }

    fn make(&mut self, choices: &[Choice<I>]) {
        for choice in choices {
            let inverse = self.perform(choice.clone());
            self.undo_log.push(inverse);
        }
    }

    fn roll_back(&mut self, checkpoint: Checkpoint) {
        while self.undo_log.len() > checkpoint.choices {
            let inverse = self.undo_log.pop().expect("the log is not empty");
            self.perform(inverse);
        }
        self.settle(checkpoint.lost, usize::MAX);
    }

    /// Keeps the choices since the checkpoint if they lowered the cost, and says whether they did.
    pub fn keep_if_cheaper(&mut self, checkpoint: Checkpoint) -> bool {
        let is_cheaper = self.total < checkpoint.total;
        if is_cheaper {
            self.undo_log.truncate(checkpoint.choices);
        } else {
            self.roll_back(checkpoint);
        }
        is_cheaper
    }

    /// What reading from `source` would add to the total; `None` if it would revive too much.
    pub fn price(&self, source: Source) -> Option<Cost> {
        match Need::of(source) {
            Some(item) if !self.is_needed(item) => self.price_of_reviving(item),
            _ => Some(Cost::default()),
        }
    }

    fn price_of_reviving(&self, item: Need) -> Option<Cost> {
        let mut pending = SmallVec::<[Need; 2 * MAX_REVIVED]>::from_slice(&[item]);
        let mut revived = SmallVec::<[Need; MAX_REVIVED]>::new();
        while let Some(item) = pending.pop() {
            if !self.is_needed(item) && !revived.contains(&item) {
                revived.push(item);
                self.selection.for_each_need(item, |need| pending.push(need));
                if revived.len() + pending.len() > MAX_REVIVED {
                    return None;
                }
            }
        }
        Some(revived.iter().fold(Cost::default(), |sum, &item| sum + self.cost(item)))
    }

    /// The first of the sources that add least to the total, and how much that is.
    pub fn cheapest_source(&self, sources: &[Source]) -> Option<(Source, Cost)> {
        let priced = sources.iter().filter_map(|&source| Some((source, self.price(source)?)));
        priced.min_by_key(|&(_, price)| price)
    }

    fn cost(&self, item: Need) -> Cost {
        match item {
            Need::Inst(inst) => Cost::line(self.inst_costs[inst]),
            Need::Def(def) => self.selection.replacements[def].as_ref().map_or(Cost::default(), |it| it.cost),
            Need::Saved(_) => Cost::line(0),
        }
    }

    fn perform(&mut self, choice: Choice<I>) -> Choice<I> {
        let lost_earlier = self.lost.len();
        let inverse = match choice {
            Choice::Redirect(inst, used, source) => {
                let old = self.selection.source(used);
                let previous = std::mem::replace(&mut self.selection.redirections[used], source);
                if self.is_needed(Need::Inst(inst)) {
                    self.lost.extend(Need::of(old));
                    self.gained.extend(Need::of(self.selection.source(used)));
                }
                Choice::Redirect(inst, used, previous)
            }
            Choice::Replace(def, replacement) => {
                let is_needed = self.is_needed(Need::Def(def));
                if is_needed {
                    self.release(Need::Def(def));
                }
                let previous = std::mem::replace(&mut self.selection.replacements[def], replacement);
                if is_needed {
                    self.acquire(Need::Def(def));
                }
                Choice::Replace(def, previous)
            }
        };
        self.settle(lost_earlier, MAX_TRIAL_RELEASES);
        inverse
    }

    fn acquire(&mut self, item: Need) {
        self.total = self.total + self.cost(item);
        self.selection.for_each_need(item, |need| self.gained.push(need));
    }

    fn release(&mut self, item: Need) {
        self.total = self.total - self.cost(item);
        self.selection.for_each_need(item, |need| self.lost.push(need));
    }

    /// Counts every gain, then up to `limit` of the losses beyond the first `postponed`.
    ///
    /// Gains go first, so that what both the old and the new choice need is never freed in between.
    fn settle(&mut self, postponed: usize, limit: usize) {
        while let Some(item) = self.gained.pop() {
            let references = &mut self.references[self.selection.index(item)];
            *references += 1;
            if *references == 1 {
                self.acquire(item);
            }
        }
        let mut steps = 0;
        while steps < limit && self.lost.len() > postponed {
            steps += 1;
            let item = self.lost.pop().expect("the list is not empty");
            let references = &mut self.references[self.selection.index(item)];
            *references -= 1;
            if *references == 0 {
                self.release(item);
            }
        }
    }
}
