//! Follows the space that a generic pointer came from, through the registers of one frame.
//!
//! Inputs are made up, so an index can carry a pointer out of its window. No valid launch does that.

use super::Machine;
use crate::code::{Space, Step};
use crate::integer::{Operation, Part};

impl Machine<'_, '_> {
    /// The space of the pointer that an integer step is about to give, or `Generic` if none is known.
    #[inline(always)]
    pub(super) fn provenance_of_result(&self, operation: Operation, step: &Step) -> Space {
        let of = |position: usize| self.frame.provenance[step.inputs[position] as usize];
        match operation {
            Operation::Move => of(0),
            Operation::Add | Operation::Subtract | Operation::And | Operation::Or | Operation::Xor
                if of(1) == Space::Generic =>
            {
                of(0)
            }
            Operation::Add | Operation::Or if of(0) == Space::Generic => of(1),
            Operation::MultiplyAdd(Part::Low | Part::Wide) => of(2),
            Operation::Select if self.read(step.inputs[2]).bits & 1 == 1 => of(0),
            Operation::Select => of(1),
            _ => Space::Generic,
        }
    }

    /// Whether a generic access has come to `space` with a pointer into another.
    pub(super) fn has_left_window(&self, step: &Step, space: Space) -> bool {
        let provenance = self.frame.provenance[step.inputs[0] as usize];
        provenance != Space::Generic && provenance != space
    }
}
