//! Covers a class with new instructions, down to values that registers already hold.

use smallvec::SmallVec;

use super::forms::{Forms, Place};
use super::ledger::Ledger;
use super::plan::{Cost, Form};
use super::{Selector, Tile, TileOperand};
use crate::op::MAX_OPERANDS;
use crate::{Class, Def, Target};

/// How many classes are tiled for one def. This also bounds the recursion.
const MAX_CLASSES: usize = 24;

/// The most instructions that replace one. A signed remainder by a negative constant takes the most.
const MAX_LINES: i64 = 12;

/// A form, the cost of its own instructions, and that together with the dead ones it would revive.
#[derive(Clone)]
pub(super) struct Priced<I> {
    pub form: Form<I>,
    pub own: Cost,
    price: Cost,
}

pub(super) struct Tiling<'a, T: Target, S: Selector<T::Op>> {
    forms: &'a Forms<'a, T, S>,
    ledger: &'a Ledger<'a, T, S::Instruction>,
    place: Place,
    /// While a class is being tiled, its entry is what registers hold, so that a cycle ends there.
    cheapest: Vec<(Class, Option<Priced<S::Instruction>>)>,
}

impl<'a, T: Target, S: Selector<T::Op>> Tiling<'a, T, S> {
    pub fn new(forms: &'a Forms<'a, T, S>, ledger: &'a Ledger<'a, T, S::Instruction>, place: Place) -> Self {
        Self { forms, ledger, place, cheapest: Vec::new() }
    }

    /// Each instruction that could write a class to a def's register, with its cheapest operands.
    pub fn roots(&mut self, class: Class, def: Def) -> Vec<Priced<S::Instruction>> {
        if self.cheapest.iter().all(|known| known.0 != class) {
            self.cheapest.push((class, self.held(class)));
        }
        let selector = self.forms.selector;
        let tiles = self.tiles(class).into_iter();
        tiles.filter_map(|tile| self.priced(Tile { cost: selector.cost_into(def, &tile), ..tile })).collect()
    }

    fn tiles(&self, class: Class) -> Vec<Tile<S::Instruction>> {
        let mut tiles = Vec::new();
        for (op, node) in self.forms.equalities.definitions(class) {
            self.forms.selector.tiles(op, node, &mut tiles);
        }
        tiles
    }

    fn priced(&mut self, tile: Tile<S::Instruction>) -> Option<Priced<S::Instruction>> {
        let Tile { instruction, width, operands: wanted, cost } = tile;
        let mut own = Cost::line(cost * self.forms.frequency(self.place.site));
        let mut price = own;
        let mut operands = SmallVec::<[_; MAX_OPERANDS]>::new();
        for operand in wanted {
            let operand = match operand {
                TileOperand::Class(class) => self.operand(class)?,
                TileOperand::Tile(tile) => self.priced(*tile)?,
            };
            (own, price) = (own.plus(1, operand.own), price.plus(1, operand.price));
            operands.push(operand.form);
        }
        (own.lines <= MAX_LINES).then(|| Priced {
            form: Form::Instruction { instruction, width, operands: operands.into_iter().collect() },
            own,
            price,
        })
    }

    fn held(&self, class: Class) -> Option<Priced<S::Instruction>> {
        let (source, price) = self.ledger.cheapest_source(self.forms.sources(class, self.place))?;
        Some(Priced { form: Form::Source(source), own: Cost::default(), price })
    }

    fn operand(&mut self, class: Class) -> Option<Priced<S::Instruction>> {
        if let Some((_, known)) = self.cheapest.iter().find(|known| known.0 == class) {
            return known.clone();
        }
        let held = self.held(class);
        if self.cheapest.len() >= MAX_CLASSES || held.as_ref().is_some_and(|held| held.price.machine == 0) {
            return held;
        }
        let entry = self.cheapest.len();
        self.cheapest.push((class, held.clone()));
        let tiled = self.tiles(class).into_iter().filter_map(|tile| self.priced(tile));
        let cheapest = held.into_iter().chain(tiled).min_by_key(|priced| priced.price);
        self.cheapest[entry].1 = cheapest.clone();
        cheapest
    }
}
