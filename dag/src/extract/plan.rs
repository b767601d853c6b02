//! A function's edits, and what they leave alive.

use std::rc::Rc;

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::{Def, Function, Origin, Read, Site, Target, Treatment};

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The def's own register.
    Home(Def),
    /// A copy of the def in a fresh register, for when its home is overwritten or out of scope.
    Saved(Def),
    /// The def's own register, with a constant added as part of an address.
    Displaced(Def, i32),
    Constant(u128),
}

/// A way to obtain a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form<I> {
    Source(Source),
    /// An instruction with a `width`-bit result. Operands that are instructions too go in fresh registers.
    Instruction {
        instruction: I,
        width: u32,
        operands: Rc<[Self]>,
    },
}

impl<I> Form<I> {
    fn for_each_source(&self, visit: &mut impl FnMut(Source)) {
        match self {
            Self::Source(source) => visit(*source),
            Self::Instruction { operands, .. } => {
                operands.iter().for_each(|form| form.for_each_source(visit))
            }
        }
    }
}

/// Instructions that write a def's register instead of its site, and at the same place.
#[derive(Clone, Debug)]
pub struct Replacement<I> {
    pub form: Form<I>,
    /// Whether the write happens under the site's guard.
    pub guarded: bool,
    pub(super) cost: Cost,
}

/// Machine instructions first; lines of source only break ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub machine: i64,
    pub lines: i64,
}

impl Cost {
    pub fn line(machine: u32) -> Self {
        Self { machine: machine.into(), lines: 1 }
    }

    pub fn plus(self, times: i64, other: Self) -> Self {
        Self { machine: self.machine + times * other.machine, lines: self.lines + times * other.lines }
    }
}

/// Something that is kept only while something else needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Site(Site),
    Def(Def),
    Saved(Def),
}

impl Item {
    pub fn of(source: Source) -> Option<Self> {
        match source {
            Source::Home(def) | Source::Displaced(def, _) => Some(Self::Def(def)),
            Source::Saved(def) => Some(Self::Saved(def)),
            Source::Constant(_) => None,
        }
    }
}

/// How to edit a function. Every choice in it is valid whichever others are made.
pub struct Plan<'f, T: Target, I> {
    pub(super) function: &'f Function<T>,
    pub(super) redirected: FxHashMap<Read, Source>,
    pub(super) replacements: FxHashMap<Def, Replacement<I>>,
    live: BitVec,
}

impl<'f, T: Target, I> Plan<'f, T, I> {
    /// A plan that only deletes unused instructions.
    pub fn unedited(function: &'f Function<T>) -> Self {
        let mut plan = Self::empty(function);
        plan.update_liveness();
        plan
    }

    /// A plan that does not know yet what is alive.
    pub(super) fn empty(function: &'f Function<T>) -> Self {
        let (redirected, replacements) = Default::default();
        Self { function, redirected, replacements, live: BitVec::new() }
    }

    /// Whether a reachable site's original instruction stays.
    pub fn keeps(&self, site: Site) -> bool {
        self.is_live(Item::Site(site))
    }

    /// Where a read takes its value from, if that has changed.
    pub fn redirection(&self, read: Read) -> Option<Source> {
        self.redirected.get(&read).copied()
    }

    /// What writes the def's register, after the original instruction if that stays too.
    pub fn replacement(&self, def: Def) -> Option<&Replacement<I>> {
        self.replacements.get(&def).filter(|_| self.is_live(Item::Def(def)))
    }

    /// Whether the def must be copied to a fresh register as soon as it is written.
    pub fn saves(&self, def: Def) -> bool {
        self.is_live(Item::Saved(def))
    }

    /// Whether the def's value is still needed but its readers get it in another way.
    pub fn bypasses(&self, def: Def) -> bool {
        let redirected = |(_, read): &(Site, Read)| self.redirected.contains_key(read);
        self.replacements.contains_key(&def) || self.function.readers(def).iter().any(redirected)
    }

    /// A test for the sites that `roots` depend on, after the edits.
    pub fn needed_by(&self, roots: &[Site]) -> impl Fn(Site) -> bool + use<T, I> {
        let live = self.mark(roots.iter().copied());
        move |site| live[site.index()]
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Site> + use<'f, T, I> {
        let function = self.function;
        function.sites().iter().copied().filter(|&site| function.site(site).treatment != Treatment::Free)
    }

    pub(super) fn update_liveness(&mut self) {
        self.live = self.mark(self.roots());
    }

    pub(super) fn is_live(&self, item: Item) -> bool {
        self.live[self.index(item)]
    }

    fn mark(&self, roots: impl Iterator<Item = Site>) -> BitVec {
        let mut live = BitVec::repeat(false, self.item_count());
        let mut pending: Vec<Item> = roots.map(Item::Site).collect();
        while let Some(item) = pending.pop() {
            if !live.replace(self.index(item), true) {
                self.push_needs(item, &mut pending);
            }
        }
        live
    }

    pub(super) fn item_count(&self) -> usize {
        self.function.site_count() + 2 * self.function.defs().len()
    }

    pub(super) fn index(&self, item: Item) -> usize {
        match item {
            Item::Site(site) => site.index(),
            Item::Def(def) => self.function.site_count() + 2 * def.index(),
            Item::Saved(def) => self.function.site_count() + 2 * def.index() + 1,
        }
    }

    pub(super) fn source(&self, read: Read) -> Source {
        self.redirection(read).unwrap_or(Source::Home(self.function.def_read(read)))
    }

    /// Appends what an item needs, once per mention.
    pub(super) fn push_needs(&self, item: Item, needs: &mut Vec<Item>) {
        let function = self.function;
        let def = match item {
            Item::Site(site) => {
                for read in function.reads_of(site) {
                    match self.redirection(read) {
                        Some(source) => needs.extend(Item::of(source)),
                        None => needs.push(Item::Def(function.def_read(read))),
                    }
                }
                return;
            }
            Item::Saved(def) => return needs.push(Item::Def(def)),
            Item::Def(def) => def,
        };
        match (self.replacements.get(&def), function.def(def).origin) {
            (Some(replacement), Origin::Site(site)) => {
                replacement.form.for_each_source(&mut |source| needs.extend(Item::of(source)));
                if !replacement.guarded {
                    return;
                }
                needs.extend(function.reads_of(site).next().map(|guard| Item::Def(function.def_read(guard))));
            }
            (_, Origin::Site(site)) => needs.push(Item::Site(site)),
            (_, Origin::Join | Origin::Outside) => {}
        }
        function.carried(def).iter().for_each(|&carried| needs.push(Item::Def(carried)));
    }
}
