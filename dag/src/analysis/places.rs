//! What holds only at some places: behind a branch, under a guard, or after an access.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ptx_opt_known_bits::Facts;

use crate::memo::{FactTable, Known};
use crate::{Block, Def, Function, Site, Target, Value};
use ptx_opt_cfg::index::filled;

/// Facts about a value that hold for the instructions at some positions.
pub(crate) struct Note {
    pub positions: Range<u32>,
    pub value: Value,
    pub known: Known,
    /// The branch, guard or access that shows it, unless it follows from the value's operands.
    pub teacher: Option<Site>,
}

pub struct Places {
    pub(crate) table: Rc<FactTable>,
    /// By their first position. Of two that overlap, the later ends no later.
    pub(crate) notes: Vec<Note>,
    /// Defs that compute the same as an operand, because of how the operands compare there.
    pub(crate) copies: Vec<(Def, Value)>,
    pub(super) reached: SecondaryMap<Block, bool>,
    pub(super) reached_sites: SecondaryMap<Site, bool>,
    pub(super) guards: SecondaryMap<Site, Option<bool>>,
    pub(super) decides_any_guard: bool,
    pub(super) contents: SecondaryMap<Def, PackedOption<Known>>,
    pub(super) addresses: SecondaryMap<Site, PackedOption<Known>>,
}

impl Places {
    pub(super) fn new<T: Target>(function: &Function<T>, target: &T) -> Self {
        Self {
            table: Rc::clone(&target.memo().table),
            notes: Vec::new(),
            copies: Vec::new(),
            reached: filled(function.flow.block_count()),
            reached_sites: filled(function.site_count()),
            decides_any_guard: false,
            guards: filled(function.site_count()),
            contents: filled(function.defs().len()),
            addresses: filled(function.site_count()),
        }
    }

    /// Whether the site's guard passes, if it does so every time or never.
    pub fn guard(&self, site: Site) -> Option<bool> {
        self.guards[site]
    }

    pub fn decides_any_guard(&self) -> bool {
        self.decides_any_guard
    }

    /// False if decided branches lead around the site, or its guard never passes.
    pub fn may_run(&self, site: Site) -> bool {
        self.reached_sites[site] && self.guards[site] != Some(false)
    }

    /// What is known about a def's value where it is written, if that is more than elsewhere.
    #[inline]
    pub fn content(&self, def: Def) -> Option<Facts> {
        self.contents[def].map(|known| self.table.get(known))
    }

    /// What is known about the address of an access, if it runs.
    pub fn address(&self, site: Site) -> Option<Facts> {
        self.addresses[site].map(|known| self.table.get(known))
    }

    pub(crate) fn is_reached(&self, block: Block) -> bool {
        self.reached[block]
    }

    pub(crate) fn is_taken<T: Target>(&self, function: &Function<T>, from: Block, to: Block) -> bool {
        self.reached[from]
            && function.fork(from, to).is_none_or(|(site, passes)| self.guards[site] != Some(!passes))
    }
}
