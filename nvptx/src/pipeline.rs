//! The passes in their order, and the pass manager that runs them.
//!
//! `docs/architecture.md` says how to add a pass.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::analyses::Analyses;
use crate::convergence::divergent_copy;
use crate::cost::{Baseline, Estimate, executed};
use crate::features::Features;
use crate::function::{Editor, Function};
use crate::nodes::Nvptx;
use crate::passes::{self, Pass, PassContext};
use crate::reasons;
use crate::remarks::Remark;
use crate::report::Unanalysed;
use crate::strategy::Strategy;

/// What comes before the first round.
const PREPARATION: &[Pass] = &[passes::VERSIONING, passes::FULL_TILES];

/// One round of passes. It ends with `combine`, which tidies up after the others.
const PIPELINE: &[Pass] = &[
    passes::DIVISION_BYPASS,
    passes::SIMPLIFY_COUNTERS,
    passes::GUARDED_USES,
    passes::PROMOTE_LOCALS,
    passes::INFER_ADDRESS_SPACES,
    passes::LOOKUP_TABLES,
    passes::PACK_PHIS,
    passes::BYTE_LANES,
    passes::LOAD_STORE_VECTORIZER,
    passes::REASSOCIATE_ADDRESSES,
    passes::BIT_TRACKING_DCE,
    passes::COMBINE,
];

/// What comes after the last round, because it would hide from the other passes what the code does.
const LOWERING: &[Pass] =
    &[passes::EXPAND_ARITHMETIC, passes::AVOID_LOAD_UNPACKS, passes::AVOID_FLOAT_SHIFTS];

/// One round finds nearly everything. A function of at most this many instructions gets a second after any change to
/// its DAG, since `ptxas` spends far longer on it than we do.
const SHORT_FUNCTION: usize = 64;

/// A longer function gets a second round if there was at least one such change for this many instructions.
const INSTRUCTIONS_PER_CHANGE: usize = 6;

/// It also gets one after any of these, since much is narrowed only step by step.
const REMOVE_PHIS: &[&str] = &[reasons::SIDE_EXIT, reasons::SHORT_DIVIDEND];

/// The changes that leave the DAG as it was, and so give the passes nothing new to see.
const KEEP_THE_DAG: &[&str] =
    &[reasons::CONSTANT, reasons::SAME_VALUE, reasons::DEAD_CODE, reasons::ADDRESS_OFFSET];

/// Watches a function go through the passes, like LLVM's pass instrumentation.
pub trait PassObserver {
    fn before_pass(&mut self, _function: &Function) {}

    /// It is called only if the pass has changed the function.
    fn after_pass(&mut self, name: &'static str, function: &Function, remarks: Vec<Remark>);
}

/// What the passes have done to a function.
#[derive(Debug, Default)]
pub struct Statistics {
    pub has_changed: bool,
    /// How many instructions were replaced or deleted for each reason: a rule's name, or one of [`crate::reasons`].
    pub changes: BTreeMap<&'static str, usize>,
    /// What each work budget that ran out was for.
    pub exhausted: BTreeSet<&'static str>,
    /// Whether the changes are to be thrown away, because its loops would gain too little to be sure of any gain.
    pub gains_too_little: bool,
    /// Why the function is better off without a specialized copy, if one was asked for.
    pub no_copy: Option<&'static str>,
    /// Roughly how many machine instructions a thread executes, before and after.
    pub executed: Option<[f32; 2]>,
    /// What `gains_too_little` was decided by: the estimates before and after.
    pub(crate) estimates: Option<[Estimate; 2]>,
}

impl Statistics {
    /// How many of the changes give the passes something new to see.
    fn dag_changes(&self) -> usize {
        let new = self.changes.iter().filter(|(reason, _)| !KEEP_THE_DAG.contains(reason));
        new.map(|(_, count)| count).sum()
    }
}

pub(crate) struct PassManager<'m> {
    pub target: Nvptx,
    pub features: Features,
    pub strategy: Strategy,
    /// Whether assumptions or another strategy ask for all that can be had, whatever time it takes.
    pub is_thorough: bool,
    /// Whether the result has to be clearly cheaper than the input.
    pub must_pay: bool,
    /// Whether to fill [`Statistics::executed`].
    pub estimates: bool,
    pub observer: Option<&'m mut dyn PassObserver>,
}

/// What is carried from one pass to the next.
#[derive(Default)]
struct State {
    /// `None` if the function has changed since they were made.
    analyses: Option<Analyses>,
    statistics: Statistics,
    estimate: Option<Estimate>,
}

impl PassManager<'_> {
    pub fn run(mut self, function: &mut Function) -> Result<Statistics, Unanalysed> {
        let length = function.inst_count();
        let mut analyses = Analyses::new(function, &self.target);
        let is_asked_for_copy = self.target.expected.is_some();
        if !is_asked_for_copy && self.strategy.guesses() {
            self.target.expected = passes::guess_sizes(function, &analyses).map(Rc::new);
            analyses.target = self.target.clone();
        }
        let baseline = if self.must_pay { Baseline::new(function, &analyses) } else { None };
        let executed_before = self.estimates.then(|| executed(&analyses));
        let mut state = State { analyses: Some(analyses), ..State::default() };

        self.run_passes(PREPARATION, function, &mut state)?;
        let has_copy = state.statistics.changes.contains_key(reasons::EXPECTED);
        self.run_passes(PIPELINE, function, &mut state)?;
        let dag_changes = state.statistics.dag_changes();
        let is_much = length <= SHORT_FUNCTION || dag_changes * INSTRUCTIONS_PER_CHANGE >= length;
        let has_lost_phis = REMOVE_PHIS.iter().any(|reason| state.statistics.changes.contains_key(reason));
        if dag_changes > 0 && (is_much || has_lost_phis || self.is_thorough) {
            self.run_passes(PIPELINE, function, &mut state)?;
        }
        if let Some(inst) = divergent_copy(function) {
            let mnemonic = &function.inst(inst).opcode.mnemonic;
            return Err(Unanalysed::Bug(format!("threads could take different copies of `{mnemonic}`")));
        }
        // Lowering hides which paths are cold, and spells out what `ptxas` would add to the original too.
        let executed_after = (self.estimates && state.statistics.has_changed)
            .then(|| executed(state.analyses.get_or_insert_with(|| Analyses::new(function, &self.target))));
        // It changes no control flow, but would hide that a test is the same in all threads.
        self.run_passes(LOWERING, function, &mut state)?;
        if is_asked_for_copy && !has_copy {
            state.statistics.no_copy = Some("it does not use them, or has code that cannot appear twice");
        } else if has_copy && !passes::copy_pays(function, &Analyses::new(function, &self.target)) {
            state.statistics.no_copy = Some("they would save less than testing them costs");
        }
        if let (Some(baseline), Some(estimate), true) =
            (baseline, state.estimate, state.statistics.has_changed)
        {
            state.statistics.gains_too_little = !baseline.is_clearly_above(&estimate);
            state.statistics.estimates = Some([baseline.estimate, estimate]);
        }
        let after = executed_after.filter(|_| !state.statistics.gains_too_little).or(executed_before);
        state.statistics.executed = executed_before.zip(after).map(Into::into);
        Ok(state.statistics)
    }

    fn run_passes(
        &mut self,
        passes: &[Pass],
        function: &mut Function,
        state: &mut State,
    ) -> Result<(), Unanalysed> {
        passes.iter().try_for_each(|pass| self.run_pass(pass, function, state))
    }

    /// Analyses the function unless that is cached, and drops the analyses if the pass changes it.
    fn run_pass(
        &mut self,
        pass: &Pass,
        function: &mut Function,
        state: &mut State,
    ) -> Result<(), Unanalysed> {
        if !(pass.applies)(function) {
            return Ok(());
        }
        let State { analyses: cached, statistics, estimate } = state;
        let analyses = cached.get_or_insert_with(|| Analyses::new(function, &self.target));
        statistics.exhausted.extend(analyses.exhausted_budgets());
        if let Some(observer) = &mut self.observer {
            observer.before_pass(function);
        }
        let mut editor = Editor::new(function);
        editor.remarks = self.observer.is_some().then(Vec::new);
        let mut context = PassContext {
            analyses,
            features: self.features,
            strategy: self.strategy,
            exhausted: &mut statistics.exhausted,
            estimate,
        };
        (pass.run)(&mut editor, &mut context)?;

        let Editor { has_changed, counts, remarks, .. } = editor;
        if has_changed {
            *cached = None;
            statistics.has_changed = true;
            for (reason, count) in counts {
                *statistics.changes.entry(reason).or_default() += count;
            }
            if let Some(observer) = &mut self.observer {
                observer.after_pass(pass.name, function, remarks.unwrap_or_default());
            }
        }
        Ok(())
    }
}
