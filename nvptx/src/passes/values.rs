//! Computes each value in the cheapest way that the rules find, and removes what decided guards cut off.

use std::sync::LazyLock;

use ptx_opt_dag::{self as dag, Analysis, Def, Equalities, Places, Plan, RuleSet};

use super::emit::emit;
use super::grounds::record_change;
use crate::editor::Editor;
use crate::features::Features;
use crate::hazards::{Hazards, Precautions};
use crate::lift::Lifted;
use crate::nodes::NvOp;
use crate::reasons;
use crate::report::Unanalysed;
use crate::select::PtxSelector;
use crate::strategy::Strategy;

/// Every rule that runs on PTX.
pub static RULES: LazyLock<RuleSet<NvOp>> = LazyLock::new(rules);

/// A rule pays only at some widths if it moves work to another.
static SAME_WIDTH_RULES: LazyLock<RuleSet<NvOp>> =
    LazyLock::new(|| rules().without(|rule| rule.pays.is_some()));

fn rules() -> RuleSet<NvOp> {
    RuleSet::with(include_str!("../../rules/ptx.rules")).expect("the built-in rules are well formed")
}

/// Which of a function's values are equal. It adds the nodes that it needs to say so.
pub fn equalities(
    lifted: &mut Lifted,
    analysis: &mut Analysis,
    strategy: Strategy,
) -> Result<Equalities<NvOp>, Unanalysed> {
    let function = &mut lifted.function;
    let mut findings = analysis.sums.findings(function);
    analysis.facts.extend(&function.dag, &lifted.target);
    findings.extend(super::bytes::findings(function, &analysis.facts));
    analysis.facts.extend(&function.dag, &lifted.target);
    let rules = if strategy.changes_widths() { &RULES } else { &SAME_WIDTH_RULES };
    dag::rewrite(function, &lifted.target, analysis, &findings, rules)
        .map_err(|dag::Contradiction| Unanalysed::Bug("two of its facts contradict each other".into()))
}

pub(crate) fn simplify_values(
    lifted: &mut Lifted,
    analysis: &mut Analysis,
    features: Features,
    strategy: Strategy,
    editor: &mut Editor,
) -> Result<(), Unanalysed> {
    let equalities = equalities(lifted, analysis, strategy)?;
    let places = &analysis.places;
    if equalities.is_over_budget {
        editor.note_exhausted("rewriting");
    }

    let is_copy_of = |def, operand| {
        let original = equalities.class_of(lifted.function.def(operand).value);
        equalities.local_classes(def).any(|class| class == original)
    };
    let (Precautions { frozen, watched, keeps_shape }, copies) =
        with_hazards(lifted, &equalities, analysis, |hazards| {
            (hazards.assess(), hazards.hiding_equal_operands(is_copy_of))
        });
    frozen.into_iter().chain(copies).for_each(|site| lifted.function.freeze(site));
    if !keeps_shape {
        prune(lifted, places, editor);
    }

    // A plan that loses a watched reader is made again without the edits to blame, and then given up.
    for is_last in [false, true] {
        let selector = PtxSelector::new(lifted, &equalities, features);
        let mut plan = dag::extract(&lifted.function, &equalities, places, &selector);
        let lost =
            with_hazards(lifted, &equalities, analysis, |hazards| hazards.lost_readers(&watched, &plan));
        if !lost.is_empty() && !is_last {
            lost.into_iter().for_each(|site| lifted.function.freeze(site));
            continue;
        }
        if !lost.is_empty() {
            plan = Plan::unedited(&lifted.function);
        }
        emit(lifted, &plan, features, editor);
        for &site in lifted.function.sites().iter().filter(|&&site| !plan.keeps(site)) {
            record_change(lifted, &equalities, &plan, site, editor);
        }
        break;
    }
    Ok(())
}

/// An instruction after a pragma stays, because the pragma might pass to the next one.
fn prune(Lifted { function, decoded, .. }: &mut Lifted, places: &Places, editor: &mut Editor) {
    for (site, data) in &decoded.sites {
        if data.follows_pragma && places.guard(site).is_some() {
            function.freeze(site);
        }
    }
    for site in function.prune(places) {
        if let Some(statement) = decoded.sites[site].statement.filter(|_| !decoded.sites[site].follows_pragma)
        {
            editor.replace(statement, &[]);
            match places.guard(site) {
                Some(_) => editor.count(statement, reasons::DECIDED_GUARD, |witness| witness.guard(site)),
                None => editor.count(statement, reasons::UNREACHABLE, |witness| witness.detours(site)),
            }
        }
    }
}

fn with_hazards<R>(
    Lifted { function, decoded, .. }: &Lifted,
    equalities: &Equalities<NvOp>,
    analysis: &Analysis,
    ask: impl FnOnce(&Hazards) -> R,
) -> R {
    let facts = |def: Def| {
        let everywhere = equalities.facts(equalities.class_of(function.def(def).value));
        let here = equalities.local_classes(def).map(|class| equalities.facts(class));
        here.chain(analysis.places.content(def)).fold(everywhere, |all, more| all.meet(more).unwrap_or(more))
    };
    ask(&Hazards::new(function, decoded, analysis, &facts))
}
