//! A load whose result is only ever extended does that extension itself.

use ptx_opt_dag::{Def, Site, Treatment};
use rustc_hash::FxHashSet;

use super::Merger;
use super::transfer::Transfer;
use crate::decode::{Meaning, Operation};
use crate::nodes::Extension;
use crate::report::reasons;
use crate::syntax::Type;

impl Merger<'_, '_, '_> {
    pub(super) fn fold_extensions(&mut self, loads: &[Transfer]) {
        let function = &self.lifted.function;
        let carried: FxHashSet<Def> =
            function.defs().flat_map(|def| function.carried(def)).copied().collect();
        for load in loads.iter().filter(|load| load.lanes == 1 && load.style.guard.is_none()) {
            let Some(def) = function.defs_of(load.site).next().filter(|def| !carried.contains(def)) else {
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
            if from.is_signed() == load.load.is_some_and(|load| load.extension == Extension::Sign) {
                continue;
            }
            let extended = self.editor.fresh_register(width);
            let line =
                self.access_line(load, load.offset, &from.to_string(), std::slice::from_ref(&extended));
            self.editor.replace(load.statement, &[line]);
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
                self.editor.count(reasons::EXTENDING_LOAD);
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
