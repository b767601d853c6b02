//! Lets loads do extensions themselves.

use std::cell::LazyCell;

use ptx_opt_dag::{Def, Site, Treatment};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashSet;

use super::Merger;
use super::transfer::Transfer;
use crate::decode::{Meaning, Operation};
use crate::reasons;
use ptx_opt_syntax::Type;

impl Merger<'_, '_, '_> {
    /// A masked load of a half starts by clearing its register. `ptxas` clears two whole registers with one
    /// instruction, but only one half.
    pub(super) fn widen_masked_loads(&mut self, loads: &[Transfer]) {
        let function = &self.lifted.function;
        for load in loads.iter().filter(|load| !load.is_signed()) {
            let kept = function.defs_of(load.site).flat_map(|def| function.carried(def)).next();
            let is_cleared = kept.is_some_and(|&kept| {
                self.analysis.facts.of(function.def(kept).value) == Facts::constant(16, 0)
            });
            let Some(half) = self.destinations(load.site).next().filter(|it| is_cleared && !it.ty.is_float())
            else {
                continue;
            };
            let word = self.editor.fresh_register(32);
            let lines = [
                self.editor.line(load.statement, false, "mov.b32", &format!("{word}, 0")),
                self.access_line(
                    load,
                    true,
                    load.offset,
                    &format!("u{}", load.width),
                    std::slice::from_ref(&word),
                ),
                self.editor.line(load.statement, false, "cvt.u16.u32", &format!("{}, {word}", half.name)),
            ];
            self.editor.replace(load.statement, &lines);
            self.editor.count(load.statement, reasons::EXTENDING_LOAD, |witness| {
                [witness.citing(
                    "the register is zero if the guard fails, and a whole word is cheaper to clear",
                    "",
                    [],
                )]
            });
            self.edited.push(load.site);
        }
    }

    /// A load whose result is only ever extended, and not in the load's own way, takes on that extension.
    pub(super) fn fold_extensions(&mut self, loads: &[Transfer]) {
        let function = &self.lifted.function;
        let carried = LazyCell::new(|| {
            FxHashSet::<Def>::from_iter(function.defs().flat_map(|it| function.carried(it)).copied())
        });
        // The machine's loads extend only within a word.
        for load in loads.iter().filter(|load| load.style.guard.is_none() && load.width < 32) {
            let Some(def) = function.defs_of(load.site).next() else {
                continue;
            };
            let mut extensions =
                function.readers(def).iter().map(|&(reader, _)| self.extension_by(reader, load.width));
            let Some((from, width)) =
                extensions.next().flatten().filter(|&first| extensions.all(|it| it == Some(first)))
            else {
                continue;
            };
            // `ptxas` itself folds an extension of the kind that the load has.
            if from.is_signed() == load.is_signed() || carried.contains(&def) {
                continue;
            }
            let extended = self.editor.fresh_register(width);
            let line =
                self.access_line(load, true, load.offset, &from.to_string(), std::slice::from_ref(&extended));
            self.editor.replace(load.statement, &[line]);
            self.editor.note(load.statement, reasons::EXTENDING_LOAD, |_| None);
            self.edited.push(load.site);
            for &(reader, _) in function.readers(def) {
                let statement =
                    self.lifted.decoded.sites[reader].statement.expect("a conversion is a statement");
                let destination = self.destinations(reader).next().expect("it has a result");
                let copy = self.editor.line(
                    statement,
                    true,
                    &format!("mov.b{width}"),
                    &format!("{}, {extended}", destination.name),
                );
                self.editor.replace(statement, &[copy]);
                self.editor.count(statement, reasons::EXTENDING_LOAD, |witness| {
                    [witness.citing("the loaded value is only used extended", "it is loaded", [load.site])]
                });
                self.edited.push(reader);
            }
        }
    }

    /// The type that a site extends, and the width of the register that this fills, if that is all it does.
    fn extension_by(&self, site: Site, loaded_width: u32) -> Option<(Type, u32)> {
        let Meaning::Modelled(Operation::Convert { to, from, saturate: false }) =
            self.lifted.decoded.sites[site].meaning
        else {
            return None;
        };
        let is_free = self.lifted.function.site(site).treatment == Treatment::Free;
        let fills = self.destinations(site).next()?.ty.width == to.width;
        (is_free && fills && from.width == loaded_width && to.width > from.width).then_some((from, to.width))
    }
}
