//! Lists the ways to obtain a class at one site, using only what is available there.

use smallvec::SmallVec;

use super::holders::Holders;
use super::ledger::Ledger;
use super::plan::{Cost, Form, Replacement, Source};
use super::{Selector, Tile};
use crate::{Class, Def, Equalities, Function, Origin, Read, Site, Target};

/// How many levels of new temporaries a replacement may have. Each level multiplies the search.
const MAX_TEMPORARY_DEPTH: u32 = 2;

pub(super) struct Forms<'a, T: Target, S> {
    pub function: &'a Function<T>,
    pub equalities: &'a Equalities<'a, T::Op>,
    pub selector: &'a S,
    pub holders: Holders,
}

/// Where new instructions would stand.
#[derive(Clone, Copy)]
struct Place {
    site: Site,
    /// A def that they must do without.
    avoided: Option<Def>,
}

/// A form, the cost of its own instructions, and that together with the dead ones it would revive.
struct Priced<I> {
    form: Form<I>,
    own: Cost,
    price: Cost,
}

impl<T: Target, S: Selector<T::Op>> Forms<'_, T, S> {
    /// Whether there could be anything better than the def's own instruction.
    pub fn has_alternative(&self, def: Def, site: Site) -> bool {
        let data = self.function.def(def);
        [data.value, data.computed].into_iter().any(|value| {
            let class = self.equalities.class_of(value);
            self.equalities.has_choice(class)
                || self.equalities.facts(class).as_constant().is_some()
                || !self.holders.at(self.function, class, self.function.position(site)).is_empty()
        })
    }

    /// The cheapest source, older than `def`, that could stand in for it in a read of `reader`.
    pub fn stand_in(
        &self,
        ledger: &Ledger<T, S::Instruction>,
        (def, site): (Def, Site),
        (reader, read): (Site, Read),
    ) -> Option<Source> {
        let class = self.equalities.class_of(self.function.def(def).value);
        if let Some(bits) = self.equalities.facts(class).as_constant() {
            return self.selector.accepts_constant(read, bits).then_some(Source::Constant(bits));
        }
        let holders = self.holders.at(self.function, class, self.function.position(site));
        let sources = holders.into_iter().filter_map(|holder| {
            let register = self.function.def(holder).register;
            self.source_of(holder, reader).filter(|_| self.selector.accepts_register(read, register))
        });
        Some(cheapest_source(ledger, sources)?.0)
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
        let guarded = self.function.site(site).guard.is_some();
        let (value, computed) =
            (self.equalities.class_of(data.value), self.equalities.class_of(data.computed));

        let mut found = Vec::new();
        for (class, guarded) in [(value, false)].into_iter().chain(guarded.then_some((computed, true))) {
            for source in
                self.sources(class, place).into_iter().filter(|&source| ledger.price(source).is_some())
            {
                let in_place =
                    matches!(source, Source::Home(held) if self.function.def(held).register == data.register);
                if in_place || self.selector.can_copy(self.function.register_width(data.register)) {
                    let cost = if in_place { Cost::default() } else { Cost::line(0) };
                    found.push(Replacement { form: Form::Source(source), guarded, cost });
                }
            }
        }
        // Computing a value again only to save a copy could move work into a loop.
        let is_at_hand = |replacement: &Replacement<_>| matches!(replacement.form, Form::Source(source) if ledger.price(source).is_some_and(|price| price.machine == 0));
        if self.equalities.has_choice(computed) && !found.iter().any(is_at_hand) {
            let tiled = self.tiled(ledger, computed, place, MAX_TEMPORARY_DEPTH);
            found.extend(tiled.map(|priced| Replacement { form: priced.form, guarded, cost: priced.own }));
        }
        found
    }

    fn sources(&self, class: Class, place: Place) -> SmallVec<[Source; 4]> {
        let facts = self.equalities.facts(class);
        if let Some(bits) = facts.as_constant() {
            return self
                .selector
                .has_immediates(facts.width())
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
            .filter_map(|holder| self.source_of(holder, place.site))
            .collect()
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

    fn tiled(
        &self,
        ledger: &Ledger<T, S::Instruction>,
        class: Class,
        place: Place,
        depth: u32,
    ) -> impl Iterator<Item = Priced<S::Instruction>> {
        let mut tiles = Vec::new();
        for (op, node) in self.equalities.definitions(class) {
            self.selector.tiles(self.equalities, op, node, &mut tiles);
        }
        let width = self.equalities.facts(class).width();
        tiles.into_iter().filter_map(move |Tile { instruction, operands: classes, cost }| {
            let (mut own, mut price, mut operands) = (Cost::line(cost), Cost::line(cost), Vec::new());
            for class in classes {
                let operand = self.cheapest(ledger, class, place, depth)?;
                (own, price) = (own.plus(1, operand.own), price.plus(1, operand.price));
                operands.push(operand.form);
            }
            Some(Priced { form: Form::Instruction { instruction, width, operands }, own, price })
        })
    }

    fn cheapest(
        &self,
        ledger: &Ledger<T, S::Instruction>,
        class: Class,
        place: Place,
        depth: u32,
    ) -> Option<Priced<S::Instruction>> {
        let held = cheapest_source(ledger, self.sources(class, place).into_iter())
            .map(|(source, price)| Priced { form: Form::Source(source), own: Cost::default(), price });
        if depth == 0 || held.as_ref().is_some_and(|held| held.price.machine == 0) {
            return held;
        }
        held.into_iter().chain(self.tiled(ledger, class, place, depth - 1)).min_by_key(|priced| priced.price)
    }
}

fn cheapest_source<T: Target, I>(
    ledger: &Ledger<T, I>,
    sources: impl Iterator<Item = Source>,
) -> Option<(Source, Cost)> {
    sources.filter_map(|source| Some((source, ledger.price(source)?))).min_by_key(|&(_, price)| price)
}
