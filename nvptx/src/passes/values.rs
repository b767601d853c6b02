//! Computes each value in the cheapest way that the rules find, and removes what decided guards cut off.

use std::sync::LazyLock;

use ptx_opt_dag::{
    self as dag, Analysis, Def, Equalities, Form, Places, Plan, Replacement, RuleSet, Site, Source, Sums,
};

use super::emit::emit;
use crate::editor::Editor;
use crate::features::Features;
use crate::hazards::{Hazards, Precautions};
use crate::lift::Lifted;
use crate::nodes::{NvOp, Nvptx};
use crate::report::{Unanalysed, reasons};
use crate::select::{PtxSelector, Selected};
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
    let mut findings = Sums::new(&function.dag, &analysis.facts).findings(function);
    analysis.facts.extend(&function.dag, &lifted.target);
    findings.extend(super::bytes::findings(function, &analysis.facts));
    analysis.facts.extend(&function.dag, &lifted.target);
    let rules = if strategy.changes_widths() { &RULES } else { &SAME_WIDTH_RULES };
    dag::rewrite(function, analysis, &findings, rules).map_err(|dag::Contradiction| Unanalysed::Contradiction)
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

    let Precautions { frozen, watched, keeps_shape } =
        with_hazards(lifted, &equalities, analysis, |hazards| hazards.assess());
    frozen.into_iter().for_each(|site| lifted.function.freeze(site));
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
            editor.count(reason(lifted, &equalities, &plan, site));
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
            editor.count(if places.guard(site).is_some() {
                reasons::DECIDED_GUARD
            } else {
                reasons::UNREACHABLE
            });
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
    ask(&Hazards::new(function, decoded, &facts))
}

/// Why a site's original instruction is gone.
fn reason(
    Lifted { function, .. }: &Lifted,
    equalities: &Equalities<NvOp>,
    plan: &Plan<Nvptx, Selected>,
    site: Site,
) -> &'static str {
    let Some(def) = function.defs_of(site).find(|&def| plan.bypasses(def)) else { return reasons::DEAD_CODE };
    let data = function.def(def);
    let root = match plan.replacement(def) {
        Some(Replacement { form: Form::Instruction { instruction, .. }, .. }) => Some(instruction.op),
        _ => None,
    };
    let mut sources = function.readers(def).iter().filter_map(|&(_, read)| plan.redirection(read));
    if sources.any(|source| matches!(source, Source::Displaced(..))) {
        return reasons::ADDRESS_OFFSET;
    }
    equalities.cause(def, [data.computed, data.value], root).unwrap_or(match root {
        _ if equalities.facts(equalities.class_of(data.value)).as_constant().is_some() => reasons::CONSTANT,
        Some(_) => reasons::FEWER_STEPS,
        None => reasons::SAME_VALUE,
    })
}
