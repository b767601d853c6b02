//! Finds the slots that plainly differ between the lanes of a warp. A branch on one of them can split it.

use crate::code::{Action, Carrier, Function, Preset, Slot};
use crate::launch::Special;

/// Follows a thread's index, an atomic's result and a `.func`'s parameters through all that reads them.
pub fn of(function: &Function) -> Vec<bool> {
    let is_index = |preset| {
        matches!(
            preset,
            Preset::Special(Special::Index { level: 0, .. } | Special::Lane | Special::LaneMask(_))
        )
    };
    let mut waiting: Vec<Slot> =
        function.presets.iter().filter(|(_, preset)| is_index(*preset)).map(|&(slot, _)| slot).collect();
    for parameter in function.parameters.iter().filter(|_| !function.is_kernel) {
        match &parameter.carrier {
            Carrier::Registers(slots) => waiting.extend(slots),
            Carrier::Memory { address, .. } => waiting.push(*address),
        }
    }
    let mut dependents = vec![Vec::<Slot>::new(); function.masks.len()];
    for step in &function.steps {
        match &step.action {
            Action::Effect(effect) if effect.alignment > 1 => waiting.extend(&step.outputs),
            // Votes, reductions and broadcasts give all lanes the same.
            Action::Effect(_) => {}
            _ => {
                for slot in step.inputs.iter().copied().chain(step.guard.map(|guard| guard.0)) {
                    dependents[slot as usize].extend(&step.outputs);
                }
            }
        }
    }
    let mut varies = vec![false; function.masks.len()];
    while let Some(slot) = waiting.pop() {
        varies[slot as usize] = true;
        waiting.append(&mut dependents[slot as usize]);
    }
    varies
}
