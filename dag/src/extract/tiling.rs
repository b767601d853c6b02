//! Covers a class with new instructions, down to values that registers already hold, as a tree-pattern selector does.

use smallvec::SmallVec;

use super::candidates::{Candidates, InsertionPoint};
use super::running_cost::RunningCost;
use super::selection::{Cost, Form};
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

/// A class, with its cheapest form if it has any.
type Cheapest<I> = (Class, Option<Priced<I>>);

pub(super) struct Tiling<'a, T: Target, S: Selector<T::Op>> {
    candidates: &'a Candidates<'a, T, S>,
    running_cost: &'a RunningCost<'a, T, S::Instruction>,
    point: InsertionPoint,
    weight: u32,
    /// While a class is being tiled, its entry is what registers hold, so that a cycle ends there.
    cheapest: SmallVec<[Cheapest<S::Instruction>; 4]>,
}

impl<'a, T: Target, S: Selector<T::Op>> Tiling<'a, T, S> {
    pub fn new(
        candidates: &'a Candidates<'a, T, S>,
        running_cost: &'a RunningCost<'a, T, S::Instruction>,
        point: InsertionPoint,
    ) -> Self {
        Self {
            candidates,
            running_cost,
            point,
            weight: candidates.weight(point.inst),
            cheapest: SmallVec::new(),
        }
    }

    /// Visits each instruction that could write a class to a def's register, with its cheapest operands.
    pub fn for_each_root(&mut self, class: Class, def: Def, mut visit: impl FnMut(Priced<S::Instruction>)) {
        for tile in self.candidates.tiles(class) {
            let cost = self.candidates.selector.cost_into(def, tile);
            if Cost::line(cost * self.weight) >= self.point.budget {
                continue;
            }
            if self.cheapest.iter().all(|known| known.0 != class) {
                self.cheapest.push((class, self.available(class)));
            }
            self.priced(tile, cost).into_iter().for_each(&mut visit);
        }
    }

    fn priced(&mut self, tile: &Tile<S::Instruction>, cost: u32) -> Option<Priced<S::Instruction>> {
        let mut own = Cost::line(cost * self.weight);
        let mut price = own;
        let mut operands = SmallVec::<[_; MAX_OPERANDS]>::new();
        for operand in &tile.operands {
            if price >= self.point.budget {
                return None;
            }
            let operand = match operand {
                TileOperand::Class(class) => self.operand(*class)?,
                TileOperand::Tile(inner) => self.priced(inner, inner.cost)?,
            };
            own = own + operand.own;
            price = price + operand.price;
            operands.push(operand.form);
        }
        if own.lines > MAX_LINES || own >= self.point.budget {
            return None;
        }
        let form = Form::Instruction {
            instruction: tile.instruction.clone(),
            width: tile.width,
            operands: operands[..].into(),
        };
        Some(Priced { form, own, price })
    }

    fn available(&self, class: Class) -> Option<Priced<S::Instruction>> {
        let (source, price) =
            self.running_cost.cheapest_source(&self.candidates.sources(class, self.point))?;
        Some(Priced { form: Form::Source(source), own: Cost::default(), price })
    }

    fn operand(&mut self, class: Class) -> Option<Priced<S::Instruction>> {
        if let Some((_, known)) = self.cheapest.iter().find(|known| known.0 == class) {
            return known.clone();
        }
        let mut cheapest = self.available(class);
        if self.cheapest.len() >= MAX_CLASSES || cheapest.as_ref().is_some_and(|it| it.price.machine == 0) {
            return cheapest;
        }
        let entry = self.cheapest.len();
        self.cheapest.push((class, cheapest.clone()));
        for tile in self.candidates.tiles(class) {
            if let Some(tiled) = self.priced(tile, tile.cost)
                && cheapest.as_ref().is_none_or(|best| tiled.price < best.price)
            {
                cheapest = Some(tiled);
            }
        }
        self.cheapest[entry].1 = cheapest.clone();
        cheapest
    }
}
