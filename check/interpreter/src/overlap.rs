//! Moves an input so that a store and another access meet, which they hardly ever do by chance.

use crate::code::Space;
use crate::inputs::{Inputs, Rule, Site, Source, suspects};
use crate::random::Random;
use crate::value::Origins;

/// Accesses that are this close in a run are the likeliest to be swapped.
const NEARBY: usize = 3;

/// The first access that a step made to memory that threads share.
#[derive(Clone, Copy)]
pub struct Visit {
    pub space: Space,
    pub generic: u64,
    pub size: u64,
    pub origins: Origins,
    pub is_store: bool,
    pub is_generic: bool,
    pub is_in_kernel: bool,
}

/// The inputs of the run that made `visits`, with one of them changed.
pub fn overlapping(random: &mut Random, source: &Source, visits: &[Visit]) -> Option<Inputs> {
    let stores: Vec<_> = (0..visits.len()).filter(|&at| visits[at].is_store).collect();
    let store = *stores.get(random.below(stores.len() as u64) as usize)?;
    let reach = if random.one_in(2) { NEARBY } else { visits.len() };
    let other = random.pick(&visits[store.saturating_sub(reach)..visits.len().min(store + reach + 1)]);
    let (moved, target) = random.pick(&[(visits[store], other), (other, visits[store])]);
    if moved.space != target.space && !moved.is_generic {
        return None;
    }
    let mut suspects = suspects(&source.draws, moved.origins & !target.origins);
    if moved.space != target.space && moved.is_in_kernel {
        // A kernel cannot be handed a pointer to shared memory, but it can load one.
        suspects.retain(|draw| draw.is_pointer && matches!(draw.site, Site::Step { .. }));
    }
    let draw = suspects.get(random.below(suspects.len() as u64) as usize)?;
    // A narrow access keeps its place in the word, so that its pointer stays aligned for wider ones.
    let goal = target.generic.wrapping_add(moved.generic % target.size) & !(moved.size - 1);
    let distance = goal.wrapping_sub(moved.generic) as i64;
    // An index most often counts elements of the size that is accessed.
    let stride = if draw.is_pointer { 1 } else { random.pick(&[moved.size, moved.size, 1, 4]) };
    let mut inputs = source.inputs.clone();
    inputs.rules.insert(draw.site, Rule::Always(draw.bits.wrapping_add_signed(distance / stride as i64)));
    Some(inputs)
}
