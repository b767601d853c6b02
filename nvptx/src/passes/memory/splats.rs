//! Accesses to one address under different guards become one access.
//!
//! Other lanes can see each store that is not to local memory, and which of two came last. So those become one only if
//! they are the lanes of one scatter.

use super::transfer::{Style, Transfer};
use super::{Merger, WINDOW};
use crate::decode::Base;
use crate::reasons;

/// Fewer guarded accesses cost no more than combining their guards.
const MIN_GUARDED: usize = 3;

impl Merger<'_, '_, '_> {
    pub(super) fn merge_splats(&mut self, transfers: &mut [Transfer]) {
        for first in 0..transfers.len() {
            let members = self.same_address(transfers, first);
            match (members.last().map(|&last| &transfers[last]), members.len()) {
                (Some(Transfer { load: Some(_), .. }), MIN_GUARDED..) => self.load_once(transfers, &members),
                (Some(Transfer { load: None, style: Style { guard: None, .. }, .. }), 2..)
                | (_, MIN_GUARDED..) => {
                    self.store_once(transfers, &members);
                }
                _ => {}
            }
        }
    }

    /// Those like the first, up to one that is in their way.
    fn same_address(&self, transfers: &[Transfer], first: usize) -> Vec<usize> {
        let (model, mut members) = (&transfers[first], Vec::new());
        let key = |it: &Transfer| (Style { guard: None, ..it.style }, it.offset, it.width, it.lanes, it.load);
        let is_simple = |it: &Transfer| match it.load {
            Some(_) => {
                it.style.guard.is_some()
                    && self.guard_at(it, model).is_some()
                    && self
                        .destinations(it.site)
                        .all(|to| self.destinations(model.site).all(|model| model.ty.width == to.ty.width))
            }
            None => {
                let scatter = |store: &Transfer| self.lifted.decoded.scatter_of(store.site);
                matches!(self.values(it)[0].base, Base::Read(_) | Base::Constant(_))
                    && (it.is_private() || scatter(it).is_some() && scatter(it) == scatter(model))
            }
        };
        if !model.is_movable || model.lanes > 1 || model.load.is_some() && model.style.guard.is_none() {
            return members;
        }
        for (index, other) in transfers.iter().enumerate().skip(first).take(WINDOW) {
            if other.is_movable
                && other.offset == model.offset
                && key(other) == key(model)
                && is_simple(other)
            {
                members.push(index);
            } else if index == first || other.conflicts_with(model) {
                break;
            }
        }
        // A load from further on may have moved up among them.
        let (end, later) = (members.last().map_or(first, |last| last + 1), |end| {
            transfers.iter().skip(end).take(2 * WINDOW)
        });
        if members.len() > 1
            && later(end).any(|it| {
                it.moved_to.is_some_and(|to| (first..end).contains(&to)) && it.conflicts_with(model)
            })
        {
            members.clear();
        }
        members
    }

    /// Makes `any` true if a guard passes, or else false or what it was.
    fn gather_guard(&mut self, any: &str, transfer: &Transfer, is_first: bool, lines: &mut Vec<String>) {
        let guard = self.editor.instruction(transfer.statement).guard.expect("it is guarded");
        let own = if is_first { any.to_owned() } else { self.editor.fresh_register(1) };
        let mnemonic = if guard.negated { "not.pred" } else { "mov.pred" };
        lines.push(self.editor.line(
            transfer.statement,
            false,
            mnemonic,
            &format!("{own}, {}", guard.predicate.text),
        ));
        lines.extend((!is_first).then(|| {
            self.editor.line(transfer.statement, false, "or.pred", &format!("{any}, {any}, {own}"))
        }));
    }

    fn load_once(&mut self, transfers: &mut [Transfer], members: &[usize]) {
        let anchor = transfers[members[0]].clone();
        let width = self.destinations(anchor.site).next().expect("it has a lane").ty.width;
        let (any, loaded, mut lines) =
            (self.editor.fresh_register(1), self.editor.fresh_register(width), Vec::new());
        for &member in members {
            self.gather_guard(&any, &transfers[member], member == members[0], &mut lines);
        }
        let ty = format!("{}{}", if anchor.is_signed() { 's' } else { 'u' }, anchor.width);
        lines.push(self.editor.line(
            anchor.statement,
            false,
            &format!("mov.b{width}"),
            &format!("{loaded}, 0"),
        ));
        lines.push(format!(
            "@{any} {}",
            self.access_line(&anchor, false, anchor.offset, &ty, std::slice::from_ref(&loaded))
        ));
        for &member in members {
            let load = &mut transfers[member];
            for to in self.destinations(load.site) {
                lines.push(self.editor.line(
                    load.statement,
                    true,
                    &format!("mov.b{width}"),
                    &format!("{}, {loaded}", to.name),
                ));
            }
            self.replace(load, &std::mem::take(&mut lines), reasons::SAME_ADDRESS, |_| None);
            load.moved_to = Some(members[0]);
        }
    }

    /// The last store whose guard passes decides what is left there.
    fn store_once(&mut self, transfers: &mut [Transfer], members: &[usize]) {
        let (last, word) = (members[members.len() - 1], transfers[members[0]].width.max(32));
        let is_sure = members.iter().any(|&it| transfers[it].style.guard.is_none());
        let (any, stored) =
            ((!is_sure).then(|| self.editor.fresh_register(1)), self.editor.fresh_register(word));
        for &member in members {
            let (store, mut lines, is_first) = (&mut transfers[member], Vec::new(), member == members[0]);
            let element = self.element(store, self.values(store)[0], &mut lines);
            lines.push(self.editor.line(
                store.statement,
                !is_first,
                &format!("mov.b{word}"),
                &format!("{stored}, {element}"),
            ));
            if let Some(any) = &any {
                self.gather_guard(any, store, is_first, &mut lines);
            }
            if member == last {
                let line = self.access_line(
                    store,
                    false,
                    store.offset,
                    &format!("b{}", store.width),
                    std::slice::from_ref(&stored),
                );
                lines.push(any.as_ref().map_or(line.clone(), |any| format!("@{any} {line}")));
            }
            self.replace(store, &lines, reasons::SAME_ADDRESS, |_| None);
        }
    }
}
