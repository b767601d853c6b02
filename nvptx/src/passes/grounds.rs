//! Says why a plan does without an instruction.

use ptx_opt_dag::{Def, Equalities, Form, Plan, Replacement, Site, Source};

use crate::editor::Editor;
use crate::lift::Lifted;
use crate::nodes::{NvOp, Nvptx};
use crate::reasons;
use crate::select::Selected;

pub(super) fn record_change(
    Lifted { function, decoded, .. }: &Lifted,
    equalities: &Equalities<NvOp>,
    plan: &Plan<Nvptx, Selected>,
    site: Site,
    editor: &mut Editor,
) {
    let statement = decoded.sites[site].statement.expect("entering and leaving always stay");
    let Some(def) = function.defs_of(site).find(|&def| plan.bypasses(def)) else {
        return editor.count(statement, reasons::DEAD_CODE, |_| None);
    };
    let data = function.def(def);
    let (root, copied) = match plan.replacement(def) {
        Some(Replacement { form: Form::Instruction { instruction, .. }, .. }) => (Some(instruction.op), None),
        Some(&Replacement { form: Form::Source(source), .. }) => (None, Some(source)),
        None => (None, None),
    };
    let sources =
        || function.readers(def).iter().filter_map(|&(_, read)| plan.redirection(read)).chain(copied);
    let cause = equalities.cause(def, [data.computed, data.value], root);
    let reason = match (cause, root) {
        _ if sources().any(|source| matches!(source, Source::Displaced(..))) => reasons::ADDRESS_OFFSET,
        (Some(cause), _) => cause.name,
        _ if equalities.facts(equalities.class_of(data.value)).as_constant().is_some() => reasons::CONSTANT,
        _ if sources().any(|source| matches!(source, Source::Constant(_))) => reasons::CONSTANT,
        (_, Some(_)) => reasons::FEWER_STEPS,
        (_, None) => reasons::SAME_VALUE,
    };

    // One change can take several rules. It is counted for one of them.
    let steps = cause.filter(|_| editor.is_explaining()).map(|cause| equalities.steps(def, cause, root));
    let mut steps: Vec<_> = steps.into_iter().flatten().map(|step| (step.name, Some(step))).collect();
    steps.extend(steps.iter().all(|step| step.0 != reason).then_some((reason, None)));
    editor.tally(reason);
    for (position, (name, step)) in steps.into_iter().enumerate() {
        editor.note(statement, name, |witness| {
            let mut grounds = match name {
                reasons::CONSTANT => return Vec::from_iter(witness.constant_result(def, site)),
                reasons::KNOWN_ORDER => Vec::from_iter(witness.order(def, site)),
                _ => step.map_or(Vec::new(), |step| witness.premises(equalities, step, def, site)),
            };
            if position == 0 && name != reasons::SAME_VALUE {
                grounds.extend(witness.constant_operands(site));
            }
            if name == reason && (grounds.is_empty() || name == reasons::ADDRESS_OFFSET) {
                grounds.extend(
                    sources().find_map(holder).map(|(other, offset)| witness.stand_in(def, other, offset)),
                );
            }
            grounds
        });
    }
}

fn holder(source: Source) -> Option<(Def, i32)> {
    match source {
        Source::Home(def) | Source::Saved(def) => Some((def, 0)),
        Source::Displaced(def, offset) => Some((def, offset)),
        Source::Constant(_) => None,
    }
}
