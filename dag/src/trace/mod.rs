//! Finds where a fact came from, after the event.
//!
//! The analysis keeps no proofs, which would slow every build. Instead each operand's facts are weakened for as
//! long as the claim about the result still follows, and what is left of them is traced in turn.

mod claim;
mod premises;
mod roots;

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

pub use self::claim::Claim;
pub use self::premises::Premise;
pub use self::roots::{Root, RootKind};
use crate::analysis::Note;
use crate::{Analysis, Def, Equalities, Function, Site, Target, Value};
use ptx_opt_cfg::index::Groups;

/// How many of a value's latest notes are searched for those that hold at a place.
const MAX_NOTES: usize = 64;
/// How many of the branches that cut a block off are named.
const MAX_DECIDERS: usize = 3;

/// For a function that has not been pruned.
pub struct Tracer<'a, T: Target> {
    function: &'a Function<T>,
    analysis: &'a Analysis,
    equalities: &'a Equalities<T::Op>,
    notes: Groups<Value, &'a Note>,
    deciders: SecondaryMap<Site, SmallVec<[Site; MAX_DECIDERS]>>,
}

impl<'a, T: Target> Tracer<'a, T> {
    pub fn new(function: &'a Function<T>, analysis: &'a Analysis, equalities: &'a Equalities<T::Op>) -> Self {
        let notes: Vec<_> = analysis.places.notes.iter().map(|note| (note.value, note)).collect();
        let notes = Groups::new(function.dag.value_count(), &notes);
        let mut tracer = Self { function, analysis, equalities, notes, deciders: SecondaryMap::new() };
        tracer.find_deciders();
        tracer
    }

    /// What the analysis and the rules know about a value, wherever it is computed.
    pub fn everywhere(&self, value: Value) -> Facts {
        self.equalities.facts(self.equalities.class_of(value))
    }

    /// What is known about a register just after a def.
    pub fn content(&self, def: Def) -> Facts {
        let everywhere = self.everywhere(self.function.def(def).value);
        self.analysis.places.content(def).and_then(|here| here.meet(everywhere)).unwrap_or(everywhere)
    }

    /// What is known about a value at a site.
    pub fn facts_at(&self, value: Value, site: Site) -> Facts {
        let everywhere = self.everywhere(value);
        self.notes_at(value, site)
            .next()
            .and_then(|note| self.noted(note).meet(everywhere))
            .unwrap_or(everywhere)
    }

    /// The decided branches that lead around a site.
    pub fn deciders(&self, site: Site) -> &[Site] {
        &self.deciders[site]
    }

    /// The def from which a site gets a value: one that it reads, or that its guard may leave in place.
    pub fn holder(&self, value: Value, site: Site) -> Option<Def> {
        let function = self.function;
        let kept = function.defs_of(site).flat_map(|def| function.carried(def)).copied();
        let mut defs = function.reads_of(site).map(|read| function.def_read(read)).chain(kept);
        defs.find(|&def| function.def(def).value == value)
    }

    fn noted(&self, note: &Note) -> Facts {
        self.analysis.places.table.get(note.known)
    }

    /// The latest, and so the sharpest, first.
    fn notes_at(&self, value: Value, site: Site) -> impl Iterator<Item = &'a Note> {
        let (notes, position) = (self.notes.of(value), self.function.position(site));
        let earlier = &notes[..notes.partition_point(|note| note.positions.start <= position)];
        earlier.iter().rev().take(MAX_NOTES).copied().filter(move |note| note.positions.contains(&position))
    }

    fn find_deciders(&mut self) {
        let (function, places) = (self.function, &self.analysis.places);
        let mut of_blocks = SecondaryMap::<_, SmallVec<[Site; MAX_DECIDERS]>>::new();
        for &block in function.flow.dominators.order.iter().filter(|&&block| !places.is_reached(block)) {
            let mut found = SmallVec::new();
            for &from in function.flow.dominators.predecessors.of(block) {
                let own = function.fork(from, block).filter(|_| places.is_reached(from)).map(|fork| fork.0);
                found.extend(own.into_iter().chain(of_blocks[from].iter().copied()));
                found.sort_unstable();
                found.dedup();
                found.truncate(MAX_DECIDERS);
            }
            function.sites_of(block).for_each(|site| self.deciders[site] = found.clone());
            of_blocks[block] = found;
        }
    }
}
