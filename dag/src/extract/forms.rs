//! Lists the ways to obtain a def's value at its site, using only what is available there.

use smallvec::SmallVec;

use super::Selector;
use super::holders::Holders;
use super::ledger::Ledger;
use super::live_ranges::{Extension, LiveRanges};
use super::plan::{Cost, Form, Replacement, Source};
use super::tiling::Tiling;
use crate::{Class, Def, Equalities, Function, Nesting, Op, Origin, Places, Read, Site, Target, Word};

pub(super) struct Forms<'a, T: Target, S> {
    pub function: &'a Function<T>,
    pub equalities: &'a Equalities<T::Op>,
    pub places: &'a Places,
    pub selector: &'a S,
    pub holders: Holders,
    /// Both are `None` without a loop.
    pub nesting: Option<&'a Nesting>,
    pub live_ranges: Option<LiveRanges<'a>>,
}

/// Where new instructions would stand.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub site: Site,
    /// A def that they must do without.
    pub avoided: Option<Def>,
}

impl<T: Target, S: Selector<T::Op>> Forms<'_, T, S> {
    /// Whether there could be anything better than the def's own instruction.
    pub fn has_alternative(&self, def: Def, site: Site) -> bool {
        let data = self.function.def(def);
        let offers = |class| {
            self.equalities.has_choice(class)
                || self.equalities.facts(class).as_constant().is_some()
                || !self.holders.at(self.function, class, self.function.position(site)).is_empty()
                || self.equalities.definitions(class).any(|(op, node)| self.selector.has_shortcut(op, node))
        };
        self.constant(def).is_some()
            || self.equalities.local_classes(def).next().is_some()
            || [data.value, data.computed].into_iter().any(|value| offers(self.equalities.class_of(value)))
            || self.is_address_only(def)
    }

    fn is_address_only(&self, def: Def) -> bool {
        self.function.readers(def).iter().all(|&(_, read)| self.selector.accepts_displacement(read, 0))
    }

    fn constant(&self, def: Def) -> Option<u128> {
        let everywhere = self.equalities.facts(self.equalities.class_of(self.function.def(def).value));
        everywhere.as_constant().or_else(|| self.places.content(def)?.as_constant())
    }

    /// The classes that can stand for what a def's instruction computes.
    fn computed_classes(&self, def: Def) -> impl Iterator<Item = Class> {
        let own = self.equalities.class_of(self.function.def(def).computed);
        [own].into_iter().chain(self.equalities.local_classes(def))
    }

    /// The classes that can stand for what its register then holds.
    fn held_classes(&self, def: Def, site: Site) -> SmallVec<[Class; 2]> {
        let mut classes = SmallVec::new();
        classes.push(self.equalities.class_of(self.function.def(def).value));
        if self.function.site(site).guard.is_none() {
            classes.extend(self.computed_classes(def));
            classes.dedup();
        }
        classes
    }

    /// The cheapest source, older than `def`, that could stand in for it in a read of `reader`.
    pub fn stand_in(
        &self,
        ledger: &Ledger<T, S::Instruction>,
        (def, site): (Def, Site),
        (reader, read): (Site, Read),
    ) -> Option<Source> {
        if let Some(bits) = self.constant(def) {
            return self.selector.accepts_constant(read, bits).then_some(Source::Constant(bits));
        }
        let mut sources = SmallVec::<[Source; 8]>::new();
        let holders = |class| {
            let holders = self.holders.at(self.function, class, self.function.position(site)).into_iter();
            holders
                .filter(|&holder| self.selector.accepts_register(read, self.function.def(holder).register))
                .filter(|&holder| self.is_cheap_to_keep(holder, site))
                .filter_map(|holder| self.source_of(holder, reader))
        };
        for class in self.held_classes(def, site) {
            sources.extend(holders(class));
            if !self.selector.accepts_displacement(read, 0) {
                continue;
            }
            for (base, offset) in self.displacements(class) {
                let homes = holders(base).filter_map(|source| match source {
                    Source::Home(holder) => Some(Source::Displaced(holder, offset)),
                    _ => None,
                });
                sources.extend(homes.filter(|_| self.selector.accepts_displacement(read, offset)));
            }
        }
        Some(ledger.cheapest_source(sources)?.0)
    }

    /// The classes that are this one less a constant.
    fn displacements(&self, class: Class) -> impl Iterator<Item = (Class, i32)> {
        let sums = self.equalities.definitions(class).filter(|(op, _)| *op == Op::Add);
        sums.flat_map(|(_, node)| [(0, 1), (1, 0)].map(|(a, b)| (node.operands()[a], node.operands()[b])))
            .filter_map(|(base, offset)| {
                let offset = self.equalities.facts(offset);
                Some((base, Word::new(offset.width(), offset.as_constant()?).signed().try_into().ok()?))
            })
    }

    /// Candidates to write `def` in place of its site.
    pub fn replacements(
        &self,
        ledger: &Ledger<T, S::Instruction>,
        (def, site): (Def, Site),
        avoided: Option<Def>,
    ) -> Vec<Replacement<S::Instruction>> {
        let (data, place) = (self.function.def(def), Place { site, avoided });
        if !self.selector.can_name(data.register, site) {
            return Vec::new();
        }
        let can_copy = self.selector.can_copy(self.function.register_width(data.register));
        let guarded = self.function.site(site).guard.is_some();

        let held = self.held_classes(def, site).into_iter().flat_map(|class| self.sources(class, place));
        let held = held.chain(self.constant(def).map(Source::Constant)).map(|source| (source, false));
        let computed = self.computed_classes(def).filter(|_| guarded);
        let computed = computed.flat_map(|class| self.sources(class, place)).map(|source| (source, true));
        let (mut found, mut is_at_hand) = (Vec::new(), false);
        for (source, guarded) in held.chain(computed) {
            if matches!(source, Source::Home(held) | Source::Saved(held) if !self.is_cheap_to_keep(held, site))
            {
                continue;
            }
            let in_place =
                matches!(source, Source::Home(held) if self.function.def(held).register == data.register);
            if let Some(price) = ledger.price(source).filter(|_| in_place || can_copy) {
                let cost = if in_place { Cost::default() } else { Cost::line(0) };
                found.push(Replacement { form: Form::Source(source), guarded, cost });
                is_at_hand |= price.machine == 0;
            }
        }
        // Computing a value again only to save a copy could move work into a loop.
        if !is_at_hand {
            let mut tiling = Tiling::new(self, ledger, place);
            for class in self.computed_classes(def) {
                let tiled = tiling.roots(class, def).into_iter();
                found.extend(tiled.map(|priced| Replacement {
                    form: priced.form,
                    guarded,
                    cost: priced.own,
                }));
            }
        }
        found
    }

    pub fn sources(&self, class: Class, place: Place) -> SmallVec<[Source; 4]> {
        let facts = self.equalities.facts(class);
        if let Some(bits) = facts.as_constant() {
            return self
                .selector
                .can_copy(facts.width())
                .then_some(Source::Constant(bits))
                .into_iter()
                .collect();
        }
        // The results of one instruction are written at once, but their replacements one after another.
        let results = self.function.defs_of(place.site);
        let overwritten = |holder: Def| {
            let register = self.function.def(holder).register;
            results.len() > 1 && results.clone().any(|result| self.function.def(result).register == register)
        };
        let holders = self.holders.at(self.function, class, self.function.position(place.site));
        holders
            .into_iter()
            .filter(|&holder| Some(holder) != place.avoided && !overwritten(holder))
            .filter(|&holder| self.extension(holder, place.site) != Extension::PastLoop)
            .filter_map(|holder| self.source_of(holder, place.site))
            .collect()
    }

    pub fn frequency(&self, site: Site) -> u32 {
        self.nesting.map_or(1, |nesting| nesting.frequency(site))
    }

    /// Whether a def may stand in for an equal value that `site` computes again.
    fn is_cheap_to_keep(&self, def: Def, site: Site) -> bool {
        self.extension(def, site) == Extension::Harmless
    }

    fn extension(&self, def: Def, reader: Site) -> Extension {
        self.live_ranges.as_ref().map_or(Extension::Harmless, |ranges| ranges.extension(def, reader))
    }

    /// How `site` can read a def that dominates it.
    fn source_of(&self, def: Def, site: Site) -> Option<Source> {
        let data = self.function.def(def);
        if self.function.reaches(def, site) && self.selector.can_name(data.register, site) {
            return Some(Source::Home(def));
        }
        let can_save = matches!(data.origin, Origin::Site(origin) if self.selector.can_save(data.register, origin))
            && self.selector.can_copy(self.function.register_width(data.register));
        can_save.then_some(Source::Saved(def))
    }
}
