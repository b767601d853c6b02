//! Combines instructions: applies the rules in the e-graph, and selects the cheapest way to compute each value.
//!
//! ```text
//! ld.param.v2.b8 {%rs1, %rs2}, [p];            ld.param.v2.b8 {%rs1, %rs2}, [p];
//! mov.b32 %r1, {%rs1, %rs2};             =>    mov.b32 %r1, {%rs1, %rs2};
//! and.b32 %r2, %r1, 0xff00ff;
//! st.global.u32 [%rd1], %r2;                   st.global.u32 [%rd1], %r1;
//! ```
//!
//! That AND is erased by the rule `and-redundant` in `dag/rules/logic.rules`. The pass is LLVM's `DAGCombiner` and its
//! instruction selection in one, and with them constant propagation, common subexpression elimination (CSE) and
//! dead-code elimination. It also folds the branches and guards that the facts decide.

mod bit_spreads;
mod conversions;
mod dot_products;
mod emit;
mod permutes;
mod reciprocals;
mod remarks;
mod strides;

use std::rc::Rc;
use std::sync::LazyLock;

use ptx_opt_dag::{self as dag, Def, Equalities, RuleSet, Selection};

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::cost::Estimate;
use crate::function::{Editor, Function};
use crate::hazards::{Hazards, Restraints};
use crate::nodes::NvOp;
use crate::reasons;
use crate::remarks::Evidence;
use crate::report::Unanalysed;
use crate::select::PtxSelector;
use crate::strategy::Strategy;

pub(crate) const COMBINE: Pass = Pass { name: "combine", applies: |_| true, run };

/// Every rule that runs on PTX.
pub static RULES: LazyLock<RuleSet<NvOp>> = LazyLock::new(rules);

/// A rule pays only at some widths if it moves work to another.
static SAME_WIDTH_RULES: LazyLock<RuleSet<NvOp>> =
    LazyLock::new(|| rules().without(|rule| rule.pays.is_some()));

fn rules() -> RuleSet<NvOp> {
    RuleSet::with(include_str!("../../../rules/ptx.rules")).expect("the built-in rules are well formed")
}

/// Which of a function's values are equal. It adds the nodes that it needs to say so.
pub fn equalities(analyses: &mut Analyses, strategy: Strategy) -> Result<Equalities<NvOp>, Unanalysed> {
    let Analyses { ssa, target, dataflow, .. } = analyses;
    let mut equivalences = dataflow.affine.equivalences(ssa);
    equivalences.extend(strides::equivalences(ssa, &dataflow.affine));
    dataflow.facts.extend(&ssa.dag, target);
    equivalences.extend(dataflow.affine.quotients(&mut ssa.dag, &dataflow.facts));
    dataflow.facts.extend(&ssa.dag, target);
    equivalences.extend(reciprocals::equivalences(ssa, &dataflow.facts));
    dataflow.facts.extend(&ssa.dag, target);
    equivalences.extend(conversions::equivalences(ssa));
    dataflow.facts.extend(&ssa.dag, target);
    equivalences.extend(bit_spreads::equivalences(ssa, &dataflow.facts));
    dataflow.facts.extend(&ssa.dag, target);
    equivalences.extend(dot_products::equivalences(ssa, &dataflow.facts));
    dataflow.facts.extend(&ssa.dag, target);
    equivalences.extend(permutes::equivalences(ssa, &dataflow.facts));
    dataflow.facts.extend(&ssa.dag, target);
    let rules = if strategy.changes_widths() { &RULES } else { &SAME_WIDTH_RULES };
    dag::rewrite(ssa, target, dataflow, &equivalences, rules)
        .map_err(|dag::Contradiction| Unanalysed::Bug("two of its facts contradict each other".into()))
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    let analyses = &mut *context.analyses;
    let equalities = Rc::new(equalities(analyses, context.strategy)?);
    if equalities.is_over_budget {
        context.exhausted.insert("rewriting");
    }
    let restraints = restrain(editor, analyses, &equalities);
    if !restraints.keeps_structure {
        remove_unreachable(editor, analyses);
    }

    // A selection that loses a watched user is made again without the edits to blame, and then given up.
    for is_last_try in [false, true] {
        let Analyses { ssa, dataflow, loops, .. } = &*analyses;
        let selector = PtxSelector::new(editor, analyses, &equalities, context.features);
        let mut selection = dag::extract(ssa, &equalities, &dataflow.flow_facts, loops, &selector);
        let lost = with_hazards(editor, analyses, &equalities, |hazards| {
            hazards.lost_users(&restraints.watched, &selection)
        });
        if !lost.is_empty() && !is_last_try {
            lost.into_iter().for_each(|inst| analyses.ssa.pin(inst));
            continue;
        }
        if !lost.is_empty() {
            selection = Selection::unedited(ssa);
        }
        *context.estimate = (!loops.forest.is_empty()).then(|| Estimate::new(analyses, &selection));
        emit::emit(editor, ssa, &selection, context.features);
        for &inst in ssa.insts().iter().filter(|&&inst| !selection.keeps(inst)) {
            remarks::report_change(editor, ssa, &equalities, &selection, inst);
        }
        break;
    }
    Ok(())
}

/// Pins what has to stay, going by all that the rules have found out.
fn restrain(function: &Function, analyses: &mut Analyses, equalities: &Equalities<NvOp>) -> Restraints {
    let is_copy_of = |def, operand| {
        let original = equalities.class_of(analyses.ssa.def(operand).value);
        equalities.local_classes(def).any(|class| class == original)
    };
    let restraints = with_hazards(function, analyses, equalities, |hazards| {
        let mut restraints = hazards.assess();
        restraints.pinned.extend(hazards.hiding_equal_operands(is_copy_of));
        restraints
    });
    restraints.pinned.iter().for_each(|&inst| analyses.ssa.pin(inst));
    restraints
}

/// An instruction after a pragma stays, because the pragma might pass to the next one.
fn remove_unreachable(editor: &mut Editor, Analyses { ssa, dataflow, .. }: &mut Analyses) {
    let flow_facts = &dataflow.flow_facts;
    if !flow_facts.decides_any_guard() {
        return;
    }
    let mut staying = ssa.insts().to_vec();
    staying.retain(|&inst| editor.inst(inst).follows_pragma && flow_facts.guard(inst).is_some());
    staying.into_iter().for_each(|inst| ssa.pin(inst));
    for inst in ssa.prune(flow_facts) {
        if editor.inst(inst).is_implicit() || editor.inst(inst).follows_pragma {
            continue;
        }
        editor.remove(inst);
        match flow_facts.guard(inst) {
            Some(_) => editor.report(inst, reasons::DECIDED_GUARD, || [Evidence::DecidedGuard]),
            None => editor.report(inst, reasons::UNREACHABLE, || [Evidence::Unreachable]),
        }
    }
}

fn with_hazards<R>(
    function: &Function,
    analyses: &Analyses,
    equalities: &Equalities<NvOp>,
    ask: impl FnOnce(&Hazards) -> R,
) -> R {
    let facts = |def: Def| {
        let everywhere = equalities.facts(equalities.class_of(analyses.ssa.def(def).value));
        let here = equalities.local_classes(def).map(|class| equalities.facts(class));
        here.chain(analyses.dataflow.flow_facts.at_def(def))
            .fold(everywhere, |all, more| all.meet(more).unwrap_or(more))
    };
    ask(&Hazards::new(function, analyses, &facts))
}
