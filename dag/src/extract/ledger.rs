//! The running cost of a plan, with each shared instruction counted once, and edits that can be undone.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::plan::{Cost, Item, Plan, Replacement, Source};
use crate::{Def, Read, Site, Target};
use ptx_opt_cfg::index::filled;

/// How many dead items may be brought back to reuse one value.
const MAX_REVIVED: usize = 16;

/// How far an edit is followed to see what it frees, until it is certain to stay. Trying and undoing an edit
/// at the end of a long chain would otherwise walk that chain each time.
const MAX_TRIAL_RELEASES: usize = 64;

/// An edit. Applying it gives the edit that undoes it.
#[derive(Clone)]
pub(super) enum Edit<I> {
    Redirect(Site, Read, Option<Source>),
    Replace(Def, Option<Replacement<I>>),
}

/// Counts the references to each item. An item's cost is in the total exactly while it has any.
pub(super) struct Ledger<'f, T: Target, I> {
    pub plan: Plan<'f, T, I>,
    site_costs: SecondaryMap<Site, u32>,
    references: Vec<u32>,
    total: Cost,
    undo: Vec<Edit<I>>,
    gained: Vec<Item>,
    /// References that are gone, but still counted.
    lost: Vec<Item>,
}

/// A state to compare with, or to return to.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    edits: usize,
    lost: usize,
    total: Cost,
}

impl<'f, T: Target, I> Ledger<'f, T, I> {
    pub fn new(plan: Plan<'f, T, I>, cost: impl Fn(Site) -> u32) -> Self {
        let mut site_costs = filled(plan.function.site_count());
        plan.function.sites().iter().for_each(|&site| site_costs[site] = cost(site));
        let (references, gained) = (vec![0; plan.item_count()], plan.roots().map(Item::Site).collect());
        let mut ledger = Self {
            plan,
            site_costs,
            references,
            total: Cost::default(),
            undo: Vec::new(),
            gained,
            lost: Vec::new(),
        };
        ledger.settle(0, 0);
        ledger
    }

    pub fn references(&self, item: Item) -> u32 {
        self.references[self.plan.index(item)]
    }

    pub fn is_needed(&self, item: Item) -> bool {
        self.references(item) > 0
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { edits: self.undo.len(), lost: self.lost.len(), total: self.total }
    }

    /// Applies the list of edits that gives the lowest total; the first of those that tie.
    pub fn apply_cheapest(&mut self, mut options: Vec<Vec<Edit<I>>>)
    where
        I: Clone,
    {
        let before = self.checkpoint();
        let total_with = |edits: &Vec<Edit<I>>| {
            self.apply(edits.clone());
            let total = self.total;
            self.roll_back(before);
            total
        };
        let cheapest =
            if options.len() > 1 { options.into_iter().min_by_key(total_with) } else { options.pop() };
        self.apply(cheapest.unwrap_or_default());
    }

    fn apply(&mut self, edits: Vec<Edit<I>>) {
        for edit in edits {
            let inverse = self.perform(edit);
            self.undo.push(inverse);
        }
    }

    fn roll_back(&mut self, checkpoint: Checkpoint) {
        while self.undo.len() > checkpoint.edits {
            let inverse = self.undo.pop().expect("the log is not empty");
            self.perform(inverse);
        }
        self.settle(checkpoint.lost, usize::MAX);
    }

    /// Keeps the edits since the checkpoint if they lowered the cost, and says whether they did.
    pub fn keep_if_cheaper(&mut self, checkpoint: Checkpoint) -> bool {
        let cheaper = self.total < checkpoint.total;
        if cheaper {
            self.undo.truncate(checkpoint.edits)
        } else {
            self.roll_back(checkpoint)
        }
        cheaper
    }

    /// What reading from `source` would add to the total; `None` if it would revive too much.
    pub fn price(&self, source: Source) -> Option<Cost> {
        let Some(item) = Item::of(source).filter(|&item| !self.is_needed(item)) else {
            return Some(Cost::default());
        };
        let (mut pending, mut revived) =
            (Vec::with_capacity(2 * MAX_REVIVED), SmallVec::<[Item; MAX_REVIVED]>::new());
        pending.push(item);
        while let Some(item) = pending.pop() {
            if !self.is_needed(item) && !revived.contains(&item) {
                revived.push(item);
                self.plan.push_needs(item, &mut pending);
                if revived.len() + pending.len() > MAX_REVIVED {
                    return None;
                }
            }
        }
        Some(revived.into_iter().fold(Cost::default(), |sum, item| sum.plus(1, self.cost(item))))
    }

    /// The first of the sources that add least to the total, and how much that is.
    pub fn cheapest_source(&self, sources: impl IntoIterator<Item = Source>) -> Option<(Source, Cost)> {
        let priced = sources.into_iter().filter_map(|source| Some((source, self.price(source)?)));
        priced.min_by_key(|&(_, price)| price)
    }

    fn cost(&self, item: Item) -> Cost {
        match item {
            Item::Site(site) => Cost::line(self.site_costs[site]),
            Item::Def(def) => self.plan.replacements.get(&def).map_or(Cost::default(), |it| it.cost),
            Item::Saved(_) => Cost::line(0),
        }
    }

    fn perform(&mut self, edit: Edit<I>) -> Edit<I> {
        let lost_earlier = self.lost.len();
        let inverse = match edit {
            Edit::Redirect(site, read, source) => {
                let old = self.plan.source(read);
                let previous = match source {
                    Some(source) => self.plan.redirected.insert(read, source),
                    None => self.plan.redirected.remove(&read),
                };
                if self.is_needed(Item::Site(site)) {
                    self.lost.extend(Item::of(old));
                    self.gained.extend(Item::of(self.plan.source(read)));
                }
                Edit::Redirect(site, read, previous)
            }
            Edit::Replace(def, replacement) => {
                let (item, needed) = (Item::Def(def), self.is_needed(Item::Def(def)));
                if needed {
                    self.total = self.total.plus(-1, self.cost(item));
                    self.plan.push_needs(item, &mut self.lost);
                }
                let previous = match replacement {
                    Some(replacement) => self.plan.replacements.insert(def, replacement),
                    None => self.plan.replacements.remove(&def),
                };
                if needed {
                    self.total = self.total.plus(1, self.cost(item));
                    self.plan.push_needs(item, &mut self.gained);
                }
                Edit::Replace(def, previous)
            }
        };
        self.settle(lost_earlier, MAX_TRIAL_RELEASES);
        inverse
    }

    /// Counts every gain, then up to `limit` of the losses beyond the first `postponed`.
    ///
    /// Gains go first, so that what both the old and the new choice need is never freed in between.
    fn settle(&mut self, postponed: usize, limit: usize) {
        while let Some(item) = self.gained.pop() {
            self.references[self.plan.index(item)] += 1;
            if self.references(item) == 1 {
                self.total = self.total.plus(1, self.cost(item));
                self.plan.push_needs(item, &mut self.gained);
            }
        }
        for _ in 0..limit {
            let Some(item) = (self.lost.len() > postponed).then(|| self.lost.pop()).flatten() else { break };
            self.references[self.plan.index(item)] -= 1;
            if self.references(item) == 0 {
                self.total = self.total.plus(-1, self.cost(item));
                self.plan.push_needs(item, &mut self.lost);
            }
        }
    }
}
