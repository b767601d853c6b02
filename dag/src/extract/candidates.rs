//! Lists the ways to obtain a def's value at its instruction, using only what is available there.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::available::AvailableValues;
use super::running_cost::RunningCost;
use super::selection::{self, Cost, Form, Replacement, Source};
use super::tiling::Tiling;
use super::{Selector, Tile};
use crate::liveness::Lengthening;
use crate::{
    BlockFrequencies, Class, Def, Equalities, FlowFacts, Inst, Liveness, Op, Ssa, Target, Use, Word,
};

type LazyTiles<I> = OnceCell<Box<[Tile<I>]>>;

pub(super) struct Candidates<'a, T: Target, S: Selector<T::Op>> {
    pub ssa: &'a Ssa<T>,
    pub equalities: &'a Equalities<T::Op>,
    pub flow_facts: &'a FlowFacts,
    pub selector: &'a S,
    pub available: AvailableValues,
    pub frequencies: &'a BlockFrequencies,
    /// `None` without a loop.
    pub liveness: Option<Liveness<'a, T>>,
    /// The tiles of each class, once they have been asked for.
    pub tile_cache: Vec<LazyTiles<S::Instruction>>,
}

/// Where new instructions would stand, and what they have to keep to.
#[derive(Clone, Copy)]
pub(super) struct InsertionPoint {
    pub inst: Inst,
    /// A def that they must do without.
    pub avoided: Option<Def>,
    /// They must cost less than this.
    pub budget: Cost,
}

impl<T: Target, S: Selector<T::Op>> Candidates<'_, T, S> {
    /// Whether there could be anything better than the def's own instruction.
    pub fn has_alternative(&self, def: Def, inst: Inst) -> bool {
        let data = self.ssa.def(def);
        let offers = |value| {
            let class = self.equalities.class_of(value);
            self.equalities.has_choice(class)
                || self.equalities.constant(class).is_some()
                || self.available.has_any(self.ssa, class, inst)
                || self.equalities.enodes(class).any(|(op, node)| self.selector.has_shortcut(op, node))
        };
        offers(data.value)
            || data.computed != data.value && offers(data.computed)
            || self.constant(def).is_some()
            || self.equalities.local_classes(def).next().is_some()
            || self.is_address_only(def)
    }

    fn is_address_only(&self, def: Def) -> bool {
        self.ssa.users(def).iter().all(|&(_, used)| self.selector.accepts_displacement(used, 0))
    }

    /// No instruction takes an immediate of more than 64 bits.
    fn constant(&self, def: Def) -> Option<u64> {
        let everywhere = self.equalities.constant(self.equalities.class_of(self.ssa.def(def).value));
        everywhere.or_else(|| self.flow_facts.at_def(def)?.as_constant())?.try_into().ok()
    }

    /// The classes that can stand for what a def's instruction computes.
    fn computed_classes(&self, def: Def) -> impl Iterator<Item = Class> {
        let own = self.equalities.class_of(self.ssa.def(def).computed);
        std::iter::once(own).chain(self.equalities.local_classes(def))
    }

    /// The classes that can stand for what its register then holds.
    fn held_classes(&self, def: Def, inst: Inst) -> SmallVec<[Class; 4]> {
        let mut classes = SmallVec::new();
        classes.push(self.equalities.class_of(self.ssa.def(def).value));
        if self.ssa.guard(inst).is_none() {
            for class in self.computed_classes(def) {
                if classes.last() != Some(&class) {
                    classes.push(class);
                }
            }
        }
        classes
    }

    /// The cheapest source, older than `def`, that could stand in for it in one of its uses.
    pub fn stand_in(
        &self,
        running_cost: &RunningCost<T, S::Instruction>,
        (def, inst): (Def, Inst),
        (user, used): (Inst, Use),
    ) -> Option<Source> {
        if let Some(bits) = self.constant(def) {
            return self.selector.accepts_constant(used, bits).then_some(Source::Constant(bits));
        }
        let source_for = |other: Def| {
            let fits = self.selector.accepts_register(used, self.ssa.def(other).register);
            if fits && self.is_cheap_to_keep(other, inst) { self.source_of(other, user) } else { None }
        };
        let mut sources = SmallVec::<[Source; 8]>::new();
        for &class in &self.held_classes(def, inst) {
            for &other in &self.available.at(self.ssa, class, inst) {
                sources.extend(source_for(other));
            }
            if !self.selector.accepts_displacement(used, 0) {
                continue;
            }
            for (base, offset) in self.displacements(class) {
                for &other in &self.available.at(self.ssa, base, inst) {
                    if source_for(other) == Some(Source::Register(other))
                        && self.selector.accepts_displacement(used, offset)
                    {
                        sources.push(Source::Displaced(other, offset));
                    }
                }
            }
        }
        Some(running_cost.cheapest_source(&sources)?.0)
    }

    /// The classes that are this one less a constant.
    fn displacements(&self, class: Class) -> impl Iterator<Item = (Class, i32)> {
        let sums = self.equalities.enodes(class).filter(|(op, _)| *op == Op::Add);
        let both_ways =
            sums.flat_map(|(_, sum)| [(0, 1), (1, 0)].map(|(a, b)| (sum.operands()[a], sum.operands()[b])));
        both_ways.filter_map(|(base, offset)| {
            let offset = self.equalities.facts(offset);
            Some((base, Word::new(offset.width(), offset.as_constant()?).signed().try_into().ok()?))
        })
    }

    /// Visits the candidates to write `def` in place of its instruction.
    pub fn for_each_replacement(
        &self,
        running_cost: &RunningCost<T, S::Instruction>,
        def: Def,
        point: InsertionPoint,
        mut visit: impl FnMut(Replacement<S::Instruction>),
    ) {
        let inst = point.inst;
        let register = self.ssa.def(def).register;
        if !self.selector.can_name(register, inst) {
            return;
        }
        let can_copy = self.selector.can_copy(self.ssa.register_width(register));
        let is_guarded = self.ssa.guard(inst).is_some();
        let mut is_at_hand = false;
        let mut offer_copy = |source: Source, guarded: bool| {
            if source.def().is_some_and(|other| !self.is_cheap_to_keep(other, inst)) {
                return;
            }
            let is_in_place =
                matches!(source, Source::Register(other) if self.ssa.def(other).register == register);
            if let (Some(price), true) = (running_cost.price(source), is_in_place || can_copy) {
                let cost = if is_in_place { Cost::default() } else { Cost::line(0) };
                visit(Replacement { form: Form::Source(source), guarded, cost });
                is_at_hand |= price.machine == 0;
            }
        };
        for &class in &self.held_classes(def, inst) {
            self.sources(class, point).iter().for_each(|&source| offer_copy(source, false));
        }
        if let Some(bits) = self.constant(def) {
            offer_copy(Source::Constant(bits), false);
        }
        if is_guarded {
            for class in self.computed_classes(def) {
                self.sources(class, point).iter().for_each(|&source| offer_copy(source, true));
            }
        }
        // Computing a value again only to save a copy could move work into a loop.
        if !is_at_hand {
            let mut tiling = Tiling::new(self, running_cost, point);
            for class in self.computed_classes(def) {
                tiling.for_each_root(class, def, |it| {
                    visit(Replacement { form: it.form, guarded: is_guarded, cost: it.own })
                });
            }
            // A rule may have found a way to choose between the new and the old value without the guard.
            let held = self.equalities.class_of(self.ssa.def(def).value);
            if is_guarded && self.equalities.enodes(held).any(|(op, _)| matches!(op, Op::UMin)) {
                tiling.for_each_root(held, def, |it| {
                    visit(Replacement { form: it.form, guarded: false, cost: it.own })
                });
            }
        }
    }

    /// The instructions that compute a class from other classes.
    pub fn tiles(&self, class: Class) -> &[Tile<S::Instruction>] {
        self.tile_cache[usize::from(class)].get_or_init(|| {
            let mut tiles = Vec::new();
            for (op, node) in self.equalities.enodes(class) {
                self.selector.tiles(op, node, &mut tiles);
            }
            tiles.into()
        })
    }

    /// Where new instructions can get a class from without computing it.
    pub fn sources(&self, class: Class, point: InsertionPoint) -> SmallVec<[Source; 4]> {
        let mut sources = SmallVec::new();
        if let Some(bits) = self.equalities.constant(class) {
            if self.selector.can_copy(self.equalities.facts(class).width()) {
                sources.extend(bits.try_into().ok().map(Source::Constant));
            }
            return sources;
        }
        // The results of one instruction are written at once, but their replacements one after another.
        let results = self.ssa.defs_of(point.inst);
        let is_overwritten = |other: Def| {
            let register = self.ssa.def(other).register;
            results.len() > 1 && results.clone().any(|result| self.ssa.def(result).register == register)
        };
        for &other in &self.available.at(self.ssa, class, point.inst) {
            if Some(other) != point.avoided
                && !is_overwritten(other)
                && self.lengthening(other, point.inst) != Lengthening::PastLoop
                && let Some(source) = self.source_of(other, point.inst)
            {
                sources.push(source);
            }
        }
        sources
    }

    pub fn weight(&self, inst: Inst) -> u32 {
        selection::weight(self.ssa, self.frequencies, inst)
    }

    /// Whether a def may stand in for an equal value that `inst` computes again.
    fn is_cheap_to_keep(&self, def: Def, inst: Inst) -> bool {
        self.lengthening(def, inst) == Lengthening::Harmless
    }

    fn lengthening(&self, def: Def, user: Inst) -> Lengthening {
        self.liveness.as_ref().map_or(Lengthening::Harmless, |liveness| liveness.lengthening(def, user))
    }

    /// How `inst` can read a def that dominates it.
    fn source_of(&self, def: Def, inst: Inst) -> Option<Source> {
        let register = self.ssa.def(def).register;
        if self.ssa.reaches(def, inst) && self.selector.can_name(register, inst) {
            return Some(Source::Register(def));
        }
        let can_save = self.selector.can_save(register, self.ssa.defining_inst(def)?);
        (can_save && self.selector.can_copy(self.ssa.register_width(register))).then_some(Source::Saved(def))
    }
}
