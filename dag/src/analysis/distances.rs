//! How far one address lies from another, going by what holds at a site whether or not its guard passes.

use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use super::{Analysis, Note};
use crate::{Function, Site, Target, Value};

/// How many of the latest notes on a value are looked at.
const MAX_NOTES: usize = 16;

pub struct Distances<'a, T: Target> {
    function: &'a Function<T>,
    analysis: &'a Analysis,
    notes: FxHashMap<Value, Vec<&'a Note>>,
}

impl<'a, T: Target> Distances<'a, T> {
    pub fn new(function: &'a Function<T>, analysis: &'a Analysis) -> Self {
        let mut notes = FxHashMap::<Value, Vec<&Note>>::default();
        // What holds under a guard is noted for that one position.
        for note in analysis.places.notes.iter().filter(|note| note.positions.len() > 1) {
            notes.entry(note.value).or_default().push(note);
        }
        Self { function, analysis, notes }
    }

    pub fn facts(&self, site: Site, value: Value) -> Facts {
        let (position, notes) =
            (self.function.position(site), self.notes.get(&value).map_or(&[][..], |it| it));
        let started = &notes[..notes.partition_point(|note| note.positions.start <= position)];
        let holding = started.iter().rev().take(MAX_NOTES).filter(|note| note.positions.contains(&position));
        let noted = holding.map(|note| self.analysis.places.table.get(note.known));
        noted.fold(self.analysis.facts.of(value), |all, more| all.meet(more).unwrap_or(all))
    }

    /// `to - from`, modulo their width.
    pub fn between(&self, site: Site, from: Value, to: Value) -> Option<Facts> {
        self.analysis.sums.difference(from, to, |value| self.facts(site, value))
    }
}
