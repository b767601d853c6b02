//! Memory as bytes, shared by the runs of both versions.
//!
//! What a byte holds before this thread writes it is made up when it is first read, and kept, so that both
//! versions see the same bytes however they group their loads.

use std::fmt;

use ptx_opt_syntax::Span;
use rustc_hash::FxHashMap;

use crate::code::Space;
use crate::value::{Value, mask};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    /// Never generic.
    pub space: Space,
    /// Other threads write between one epoch and the next, so each has contents of its own.
    pub epoch: u32,
    pub address: u64,
}

impl Location {
    pub fn plus(self, offset: u64) -> Self {
        Self { address: self.address.wrapping_add(offset), ..self }
    }

    /// Where its bits start in its cell.
    pub fn shift(self) -> u32 {
        self.address as u32 % 8 * 8
    }

    /// The bits of its cell that an aligned access of `width` covers.
    pub fn bits(self, width: u32) -> u64 {
        mask(width) << self.shift()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {:#x}", format!("{:?}", self.space).to_lowercase(), self.address)
    }
}

/// What one version has written to a cell.
#[derive(Clone, Copy, Default)]
pub struct Writes {
    pub value: Value,
    pub mask: u64,
    /// The step that wrote last.
    pub by: Option<Span>,
}

/// Eight aligned bytes. All masks have eight bits to a byte.
pub struct Cell {
    pub location: Location,
    pub initial: Value,
    /// Where `initial` has been made up.
    pub drawn: u64,
    pub writes: Writes,
    /// The original's writes up to the effect that the new version has reached.
    expected: Writes,
    /// The bytes that the original touched in its whole run.
    pub accessed: u64,
    /// Those that it read through the non-coherent cache, which promises that nobody writes them.
    pub read_only: u64,
    /// How many releasing stores it had made when it last touched the cell.
    pub releases: u32,
    is_pending: bool,
}

impl Cell {
    /// What this thread sees. A byte that is neither drawn nor written is zero.
    pub fn contents(&self) -> Value {
        self.initial.masked(!self.writes.mask).joined(self.writes.value)
    }
}

/// A byte on which the versions disagree. `None` stands for a version that has not written it.
pub struct Mismatch {
    pub location: Location,
    pub original: Option<(u8, Span)>,
    pub new: Option<(u8, Span)>,
}

#[derive(Default)]
pub struct Memory {
    positions: FxHashMap<Location, usize>,
    pub cells: Vec<Cell>,
    /// The cells written since they were last compared: those that others can see, and the thread's own.
    pending: Vec<usize>,
    pending_private: Vec<usize>,
    /// The original's writes, in the order in which they became visible.
    log: Vec<(usize, Writes)>,
    replayed: usize,
}

impl Memory {
    pub fn clear(&mut self) {
        self.positions.clear();
        self.cells.clear();
        self.log.clear();
        self.rewind();
    }

    /// Undoes the original's writes.
    pub fn rewind(&mut self) {
        self.cells.iter_mut().for_each(|cell| (cell.writes, cell.is_pending) = (Writes::default(), false));
        self.pending.clear();
        self.pending_private.clear();
        self.replayed = 0;
    }

    /// The position of the cell that holds `location`.
    pub fn find(&mut self, location: Location) -> usize {
        let location = Location { address: location.address & !7, ..location };
        *self.positions.entry(location).or_insert_with(|| {
            let (initial, writes) = Default::default();
            self.cells.push(Cell {
                location,
                initial,
                drawn: 0,
                writes,
                expected: writes,
                accessed: 0,
                read_only: 0,
                releases: 0,
                is_pending: false,
            });
            self.cells.len() - 1
        })
    }

    pub fn write(&mut self, position: usize, new: Writes, is_private: bool) {
        let cell = &mut self.cells[position];
        let mut kept = cell.writes.value.masked(!new.mask);
        if cell.writes.mask & !new.mask == 0 {
            kept.origins = 0;
        }
        cell.writes = Writes { value: kept.joined(new.value), mask: cell.writes.mask | new.mask, by: new.by };
        if !std::mem::replace(&mut cell.is_pending, true) {
            if is_private { &mut self.pending_private } else { &mut self.pending }.push(position);
        }
    }

    /// How many of the thread's own cells wait to be exposed.
    pub fn private_writes(&self) -> usize {
        self.pending_private.len()
    }

    /// Lets the next effect see the thread's own variables too.
    pub fn expose(&mut self, is_exposed: impl Fn(Location) -> bool) {
        let cells = &self.cells;
        self.pending.extend(
            self.pending_private.extract_if(.., |&mut position| is_exposed(cells[position].location)),
        );
    }

    /// Logs the original's pending writes, and returns the length of the log.
    pub fn publish(&mut self) -> usize {
        for position in self.pending.drain(..) {
            self.cells[position].is_pending = false;
            self.log.push((position, self.cells[position].writes));
        }
        self.log.len()
    }

    /// Compares the new version's memory with the original's when its log had this length.
    pub fn check(&mut self, logged: usize) -> Result<(), Mismatch> {
        for &(position, writes) in &self.log[self.replayed..logged] {
            self.cells[position].expected = writes;
            self.pending.push(position);
        }
        self.replayed = logged;
        for position in self.pending.drain(..) {
            let cell = &mut self.cells[position];
            cell.is_pending = false;
            let (old, new) = (cell.expected, cell.writes);
            // Writing a byte back is needless, but adding such a write races with other threads.
            let changed = (cell.contents().bits ^ old.value.bits) | !(new.mask | cell.drawn);
            let wrong = changed & old.mask & !old.value.undefined | new.mask & !old.mask;
            if wrong != 0 {
                let shift = wrong.trailing_zeros() / 8 * 8;
                let byte = |writes: Writes| {
                    writes
                        .by
                        .filter(|_| writes.mask >> shift & 1 == 1)
                        .map(|by| ((writes.value.bits >> shift) as u8, by))
                };
                let location = cell.location.plus((shift / 8).into());
                return Err(Mismatch { location, original: byte(old), new: byte(new) });
            }
        }
        Ok(())
    }
}
