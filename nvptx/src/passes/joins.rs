//! Shows `ptxas` that the high word of a 64-bit join is zero. It then needs neither a register for that word
//! nor an instruction on each way in.

use ptx_opt_dag::{Analysis, Def, Origin, Plan, Site};

use crate::decode::{Meaning, Operation};
use crate::editor::Editor;
use crate::lift::Lifted;
use crate::nodes::Nvptx;
use crate::reasons;
use crate::select::Selected;

/// A join whose values fit one word, and the first statement after it.
pub(super) struct WideJoin<'a> {
    def: Def,
    register: &'a str,
    statement: usize,
}

/// The function must not have been pruned.
pub(super) fn wide_joins<'a>(
    Lifted { function, decoded, .. }: &Lifted<'a>,
    analysis: &Analysis,
) -> Vec<WideJoin<'a>> {
    let joins = function.defs().filter(|&def| function.def(def).origin == Origin::Join);
    let found = joins.filter_map(|def| {
        let (facts, register) = (analysis.facts.of(function.def(def).value), function.def(def).register);
        let is_wasteful = facts.width() == 64 && facts.unsigned_max() <= u32::MAX.into();
        let named = decoded.registers[register].filter(|named| is_wasteful && !named.ty.is_float())?;
        let first = function.first_site_with(def).filter(|&site| decoded.can_name(register, site))?;
        Some(WideJoin { def, register: named.name, statement: decoded.sites[first].statement? })
    });
    found.collect()
}

/// Narrows those that are still joins after pruning, and that the plan computes with.
pub(super) fn narrow_joins(
    Lifted { function, decoded, .. }: &Lifted,
    joins: &[WideJoin],
    plan: &Plan<Nvptx, Selected>,
    editor: &mut Editor,
) {
    let computes = |&(reader, _): &(Site, _)| {
        let meaning = decoded.sites[reader].meaning;
        matches!(meaning, Meaning::Modelled(Operation::Sum { .. } | Operation::Product(_)))
            && function.defs_of(reader).any(|result| plan.needs(result))
    };
    for &WideJoin { def, register, statement } in joins {
        if plan.needs(def) && function.carried(def).len() > 1 && function.readers(def).iter().any(computes) {
            let word = editor.fresh_register(32);
            let lines = [
                editor.line(statement, false, "cvt.u32.u64", &format!("{word}, {register}")),
                editor.line(statement, false, "cvt.u64.u32", &format!("{register}, {word}")),
            ];
            editor.insert_before(statement, &lines);
            editor.count(statement, reasons::NARROW_JOIN, |witness| witness.narrow(def));
        }
    }
}
