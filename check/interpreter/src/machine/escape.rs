//! Local variables whose addresses have left the thread's own code.
//!
//! An outside call or an unknown instruction can read and write them. The original decides which they are.

use super::access::STACKS;
use super::{Flow, Machine, SLOTS_PER_STEP, Version};
use crate::code::Space;
use crate::layout::Home;
use crate::memory::Location;
use crate::value::Value;
use crate::world::{Escape, Operand, escape_at};

impl Machine<'_, '_> {
    /// Comes before an effect that runs unknown code.
    pub(super) fn hand_over(&mut self, operands: &[Operand]) -> Flow {
        if self.version == Version::Original {
            // The cells that are searched below pile up in a long run.
            self.spend(
                (self.world.memory.private_writes() + self.world.pointer_cells.len()) as u64 / SLOTS_PER_STEP,
            )?;
        }
        self.note_escapes(operands);
        while self.follow_stored_pointers() {}
        let (escapes, handover) = (&self.world.escapes, self.handovers);
        self.world.memory.expose(|location| {
            escape_at(escapes, location.address).is_some_and(|escape| escape.handovers.contains(&handover))
        });
        self.handovers += 1;
        Ok(())
    }

    /// Comes before a known effect that accesses memory, maybe through a pointer into a frame.
    pub(super) fn expose_frames(&mut self, operands: &[Operand]) {
        if operands.iter().any(|operand| self.is_local_pointer(operand.value)) {
            self.note_escapes(operands);
            self.world.memory.expose(|location| location.address < STACKS[1]);
        }
    }

    /// An escaped variable has new contents after each handover.
    pub(super) fn local_epoch(&self, address: u64) -> u32 {
        escape_at(&self.world.escapes, address)
            .filter(|escape| escape.is_writable && escape.handovers.start < self.handovers)
            .map_or(0, |_| self.handovers)
    }

    pub(super) fn note_stored_pointer(&mut self, position: usize) {
        if self.version == Version::Original
            && self.is_local_pointer(self.world.memory.cells[position].writes.value)
        {
            self.world.pointer_cells.insert(position);
        }
    }

    /// Nobody can see the variables of a function that has returned.
    pub(super) fn end_escapes_of_frame(&mut self) {
        if self.version == Version::Original {
            let start = self.frame.bases[0];
            for (_, escape) in self.world.escapes.range_mut(start..start + self.frame.function.frame.size) {
                escape.handovers.end = self.handovers;
            }
        }
    }

    fn is_local_pointer(&self, value: Value) -> bool {
        value.undefined == 0 && self.world.resolve(value.bits).0 == Space::Local
    }

    fn is_reachable(&self, location: Location) -> bool {
        !self.is_private(location)
            || escape_at(&self.world.escapes, location.address)
                .is_some_and(|escape| escape.handovers.contains(&self.handovers))
    }

    fn note_escapes(&mut self, operands: &[Operand]) {
        operands.iter().for_each(|operand| self.note_escape(operand.value));
    }

    /// Returns whether there were any in memory that others can reach.
    fn follow_stored_pointers(&mut self) -> bool {
        let mut cells = std::mem::take(&mut self.world.pointer_cells);
        let reachable: Vec<_> =
            cells.extract_if(|&cell| self.is_reachable(self.world.memory.cells[cell].location)).collect();
        self.world.pointer_cells = cells;
        for &cell in &reachable {
            self.note_escape(self.world.memory.cells[cell].writes.value);
        }
        !reachable.is_empty()
    }

    fn note_escape(&mut self, pointer: Value) {
        if self.version != Version::Original || !self.is_local_pointer(pointer) {
            return;
        }
        let address = self.world.resolve(pointer.bits).1;
        let found = self.live_variables().find_map(|(variable, bases)| {
            let (space, start) = self.address_of(variable, bases);
            // A pointer to the end of an array leads to it too.
            let is_within = space == Space::Local && address.wrapping_sub(start) <= variable.size;
            (is_within && variable.home != Home::Arguments).then_some((start, start + variable.size))
        });
        if let Some((start, end)) = found {
            let is_writable = !self.callers.iter().chain([&self.frame]).any(|frame| frame.passes_at(start));
            let handovers = self.handovers..u32::MAX;
            self.world.escapes.entry(start).or_insert(Escape { end, is_writable, handovers });
        }
    }
}
