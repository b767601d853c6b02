//! Flow-sensitive facts: what holds only behind a branch, under a guard, or after an access.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use crate::cache::{FactTable, FactsId};
use crate::{Block, Def, Inst, Ssa, Target, Value};
use ptx_opt_cfg::index::filled;

/// Facts about a value that hold for the instructions at some positions.
pub(crate) struct ScopedFact {
    pub positions: Range<u32>,
    pub value: Value,
    pub known: FactsId,
    /// The branch, guard or access that shows it, unless it follows from the value's operands.
    pub source: Option<Inst>,
}

pub struct FlowFacts {
    pub(crate) table: Rc<FactTable>,
    /// By their first position. Of two that overlap, the later ends no later.
    pub(crate) scoped_facts: Vec<ScopedFact>,
    /// Defs that compute the same as an operand, because of how the operands compare there.
    pub(crate) copies: Vec<(Def, Value)>,
    pub(super) reached: SecondaryMap<Block, bool>,
    pub(super) guards: SecondaryMap<Inst, Option<bool>>,
    pub(super) decides_any_guard: bool,
    pub(super) at_defs: SecondaryMap<Def, PackedOption<FactsId>>,
    pub(super) division_operands: FxHashMap<Inst, [FactsId; 2]>,
    pub(super) addresses: SecondaryMap<Inst, PackedOption<FactsId>>,
}

impl FlowFacts {
    pub(super) fn new<T: Target>(ssa: &Ssa<T>, target: &T) -> Self {
        Self {
            table: Rc::clone(&target.cache().table),
            scoped_facts: Vec::new(),
            copies: Vec::new(),
            reached: filled(ssa.block_count()),
            decides_any_guard: false,
            guards: SecondaryMap::new(),
            at_defs: SecondaryMap::new(),
            division_operands: FxHashMap::default(),
            addresses: SecondaryMap::new(),
        }
    }

    /// Whether the instruction's guard passes, if it does so every time or never.
    pub fn guard(&self, inst: Inst) -> Option<bool> {
        self.guards[inst]
    }

    pub fn decides_any_guard(&self) -> bool {
        self.decides_any_guard
    }

    /// False if decided branches lead around the instruction, or its guard never passes.
    pub fn may_run<T: Target>(&self, ssa: &Ssa<T>, inst: Inst) -> bool {
        self.reached[ssa.block_of(inst)] && self.guards[inst] != Some(false)
    }

    /// What is known about a def's value where it is written, if that is more than elsewhere.
    #[inline]
    pub fn at_def(&self, def: Def) -> Option<Facts> {
        self.at_defs[def].map(|known| self.table.get(known))
    }

    /// What is known about the address of an access, if it runs.
    pub fn address(&self, inst: Inst) -> Option<Facts> {
        self.addresses[inst].map(|known| self.table.get(known))
    }

    /// What is known about the dividend and the divisor of a division, if it runs.
    pub fn division_operands(&self, inst: Inst) -> Option<[Facts; 2]> {
        Some(self.division_operands.get(&inst)?.map(|known| self.table.get(known)))
    }

    pub(crate) fn is_reached(&self, block: Block) -> bool {
        self.reached[block]
    }

    pub(crate) fn is_taken<T: Target>(&self, ssa: &Ssa<T>, from: Block, to: Block) -> bool {
        self.reached[from]
            && ssa.edge_condition(from, to).is_none_or(|(inst, passes)| self.guards[inst] != Some(!passes))
    }
}
