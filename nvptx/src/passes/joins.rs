//! Shows `ptxas` that the high word of a 64-bit join is zero. It then needs neither a register for that word
//! nor an instruction on each way in.

use ptx_opt_dag::{Analysis, Origin, Plan, Site};

use crate::decode::{Meaning, Operation};
use crate::editor::Editor;
use crate::lift::Lifted;
use crate::nodes::Nvptx;
use crate::reasons;
use crate::select::Selected;

pub(super) fn narrow_joins(
    Lifted { function, decoded, .. }: &Lifted,
    analysis: &Analysis,
    plan: &Plan<Nvptx, Selected>,
    editor: &mut Editor,
) {
    let computes = |&(reader, _): &(Site, _)| {
        plan.needs_results_of(reader)
            && matches!(
                decoded.sites[reader].meaning,
                Meaning::Modelled(Operation::Sum { .. } | Operation::Product(_))
            )
    };
    for def in function.defs().filter(|&def| function.def(def).origin == Origin::Join) {
        let (facts, register) = (analysis.facts.of(function.def(def).value), function.def(def).register);
        if facts.width() == 64
            && plan.needs(def)
            && facts.unsigned_max() <= u32::MAX.into()
            && function.readers(def).iter().any(computes)
            && let Some(first) =
                function.first_site_with(def).filter(|&site| decoded.can_name(register, site))
            && let (Some(statement), Some(named)) =
                (decoded.sites[first].statement, decoded.registers[register])
            && !named.ty.is_float()
        {
            let (name, word) = (named.name, editor.fresh_register(32));
            let lines = [
                editor.line(statement, false, "cvt.u32.u64", &format!("{word}, {name}")),
                editor.line(statement, false, "cvt.u64.u32", &format!("{name}, {word}")),
            ];
            editor.insert_before(statement, &lines);
            editor.count(statement, reasons::NARROW_JOIN, |witness| witness.narrow(def));
        }
    }
}
