//! A load of what an earlier one has loaded becomes a copy.

use rustc_hash::FxHashMap;

use super::transfer::{Style, Transfer};
use super::{Merger, WINDOW};
use crate::reasons;

impl Merger<'_, '_, '_> {
    pub(super) fn merge_repeats(&mut self, transfers: &mut Vec<Transfer>) {
        // The copy of each lane that is used again, since its own register may be overwritten.
        let mut copies = FxHashMap::<(usize, usize), String>::default();
        let mut repeated = vec![false; transfers.len()];
        for later in 0..transfers.len() {
            let load = &transfers[later];
            let lanes =
                (0..load.lanes as usize).map(|lane| self.earlier_lane(transfers, &repeated, later, lane));
            let Some(sources) = lanes.collect::<Option<Vec<_>>>() else { continue };
            let (first, mut lines) = (transfers[sources[0].0].site, Vec::new());
            for (destination, source) in self.destinations(load.site).zip(sources) {
                let width = destination.ty.width;
                let copy = copies.entry(source).or_insert_with(|| self.editor.fresh_register(width));
                let operands = format!("{}, {copy}", destination.name);
                lines.push(self.editor.line(load.statement, true, &format!("mov.b{width}"), &operands));
            }
            let why = match load.is_non_coherent() {
                true => "`.nc` promises that no store changes these bytes",
                false => "no store in between can change these bytes",
            };
            self.replace(&mut transfers[later], &lines, reasons::REPEATED_LOAD, |witness| {
                Some(witness.citing(why, "they are loaded", [first]))
            });
            repeated[later] = true;
        }

        for (index, first) in transfers.iter_mut().enumerate() {
            let saves = self.destinations(first.site).enumerate().filter_map(|(lane, register)| {
                let operands = format!("{}, {}", copies.get(&(index, lane))?, register.name);
                Some(self.editor.line(
                    first.statement,
                    false,
                    &format!("mov.b{}", register.ty.width),
                    &operands,
                ))
            });
            let lines: Vec<String> = saves.collect();
            if !lines.is_empty() {
                self.editor.insert_after(first.statement, &lines);
                self.editor.note(first.statement, reasons::NEW_COPY, |_| None);
                self.edited.push(first.site);
                first.is_movable = false;
            }
        }
        // They no longer touch memory, and no conflicting store moves across the loads that they copy.
        let mut repeated = repeated.into_iter();
        transfers.retain(|_| repeated.next() == Some(false));
    }

    /// A load, and a lane of it, that holds the same as one lane of a later load.
    fn earlier_lane(
        &self,
        transfers: &[Transfer],
        repeated: &[bool],
        later: usize,
        lane: usize,
    ) -> Option<(usize, usize)> {
        let wanted = Some(&transfers[later]).filter(|it| it.is_movable && it.load.is_some())?;
        let is_signed = wanted.is_signed();
        let (size, register) = (i64::from(wanted.width / 8), self.destinations(wanted.site).nth(lane)?);
        let earlier = (later.saturating_sub(WINDOW)..later).rev();
        earlier.take_while(|&index| !transfers[index].conflicts_with(wanted)).find_map(|index| {
            let found = Some(&transfers[index])
                .filter(|it| it.is_movable && !repeated[index] && it.width == wanted.width)?;
            let distance = wanted.offset + lane as i64 * size - found.offset;
            let source = usize::try_from(distance / size).ok().filter(|_| distance % size == 0)?;
            let has_run = found.style == wanted.style || found.style == Style { guard: None, ..wanted.style };
            // `ptxas` miscompiles some readers of a vector of signed bytes, so such a vector gets no new ones.
            let is_hazard = is_signed && found.width == 8 && found.lanes > 1;
            (has_run
                && !is_hazard
                && found.is_signed() == is_signed
                && self.destinations(found.site).nth(source)?.ty.width == register.ty.width)
                .then_some((index, source))
        })
    }
}
