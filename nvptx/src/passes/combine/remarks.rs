//! Says why a selection does without an instruction.

use std::rc::Rc;

use ptx_opt_dag::{Def, Equalities, Form, Inst, Replacement, Selection, Source, Ssa};

use crate::function::Editor;
use crate::nodes::{NvOp, Nvptx};
use crate::reasons;
use crate::remarks::Evidence;
use crate::select::Selected;

pub(super) fn report_change(
    editor: &mut Editor,
    ssa: &Ssa<Nvptx>,
    equalities: &Rc<Equalities<NvOp>>,
    selection: &Selection<Nvptx, Selected>,
    inst: Inst,
) {
    let Some(def) = ssa.defs_of(inst).find(|&def| selection.is_rerouted(def)) else {
        return editor.report(inst, reasons::DEAD_CODE, || None);
    };
    let data = ssa.def(def);
    let (root, copied) = match selection.replacement(def) {
        Some(Replacement { form: Form::Instruction { instruction, .. }, .. }) => (Some(instruction.op), None),
        Some(&Replacement { form: Form::Source(source), .. }) => (None, Some(source)),
        None => (None, None),
    };
    let sources = || ssa.users(def).iter().filter_map(|&(_, used)| selection.redirection(used)).chain(copied);
    // A copy has the value of its source, but the rule that has matched that is about another instruction.
    let is_copy = root.is_none() && ssa.used_defs(inst).any(|source| ssa.def(source).value == data.value);
    let cause = if is_copy { None } else { equalities.cause(def, [data.computed, data.value], root) };
    let reason = match (cause, root) {
        _ if sources().any(|source| matches!(source, Source::Displaced(..))) => reasons::ADDRESS_OFFSET,
        (Some(cause), _) => cause.name,
        _ if equalities.facts(equalities.class_of(data.value)).as_constant().is_some() => reasons::CONSTANT,
        _ if sources().any(|source| matches!(source, Source::Constant(_))) => reasons::CONSTANT,
        (_, Some(_)) => reasons::FEWER_STEPS,
        (_, None) => reasons::SAME_VALUE,
    };
    editor.count(reason);
    if !editor.takes_remarks() {
        return;
    }

    // One change can take several rules. It is counted for one of them, and has a remark for each.
    let causes = cause.map_or(Vec::new(), |cause| equalities.steps(def, cause, root));
    let mut steps = Vec::from_iter(causes.into_iter().map(|step| (step.name, Some(*step))));
    if steps.iter().all(|&(name, _)| name != reason) {
        steps.push((reason, None));
    }
    for (position, (name, cause)) in steps.into_iter().enumerate() {
        let mut evidence = Vec::from_iter(match name {
            reasons::CONSTANT => Some(Evidence::ConstantResult(def)),
            reasons::KNOWN_ORDER => Some(Evidence::KnownOrder(def)),
            _ => cause.map(|cause| Evidence::Rule { def, cause, equalities: Rc::clone(equalities) }),
        });
        if position == 0 && ![reasons::CONSTANT, reasons::SAME_VALUE].contains(&name) {
            evidence.push(Evidence::ConstantOperands);
        }
        if name == reason && name != reasons::CONSTANT {
            evidence.extend(sources().find_map(|source| available(def, source)));
        }
        editor.remark(inst, name, || evidence);
    }
}

fn available(def: Def, source: Source) -> Option<Evidence> {
    match source {
        Source::Register(other) | Source::Saved(other) => Some(Evidence::Available { def, other, offset: 0 }),
        Source::Displaced(other, offset) => Some(Evidence::Available { def, other, offset }),
        Source::Constant(_) => None,
    }
}
