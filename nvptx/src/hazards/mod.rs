//! Keeps correct rewrites from changing what `ptxas` does in ways that show: which floats it fuses, which accesses it
//! reorders, and which loops it unrolls. Each file finds the instructions to pin for one such hazard.

mod access_order;
mod addresses;
mod approximations;
mod blocks;
mod fusion;
mod needed;
mod paths;
mod signed_fields;
mod unrolling;

use std::cell::OnceCell;

use ptx_opt_dag::{Analysis, Def, Inst, Loops, Ssa};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashSet;

use self::paths::DefSet;
use crate::analyses::Analyses;
use crate::function::Function;
use crate::nodes::Nvptx;
use crate::opcode::{Control, FloatRole};

pub(crate) struct Hazards<'a> {
    function: &'a Function<'a>,
    ssa: &'a Ssa<Nvptx>,
    analysis: &'a Analysis,
    loops: &'a Loops,
    /// The most that a pass could come to know about a def.
    facts: &'a dyn Fn(Def) -> Facts,
    decides_any_guard: OnceCell<bool>,
    has_branch_decided_by_rules: OnceCell<bool>,
    has_counted_loop: OnceCell<bool>,
    counters: OnceCell<DefSet>,
    varying: OnceCell<DefSet>,
    generic_local_addresses: OnceCell<DefSet>,
}

/// What a pass has to leave alone.
#[derive(Default)]
pub struct Restraints {
    pub pinned: Vec<Inst>,
    /// Instructions to pass to `Hazards::lost_users` once there is a selection.
    pub watched: Vec<Inst>,
    /// Whether decided guards, and work on unused bits, have to stay. Without either, `ptxas` could come to see
    /// that two distant values are equal.
    pub keeps_structure: bool,
}

impl<'a> Hazards<'a> {
    pub fn new(function: &'a Function<'a>, analyses: &'a Analyses, facts: &'a dyn Fn(Def) -> Facts) -> Self {
        Self {
            function,
            ssa: &analyses.ssa,
            analysis: &analyses.dataflow,
            loops: &analyses.loops,
            facts,
            decides_any_guard: OnceCell::new(),
            has_branch_decided_by_rules: OnceCell::new(),
            has_counted_loop: OnceCell::new(),
            counters: OnceCell::new(),
            varying: OnceCell::new(),
            generic_local_addresses: OnceCell::new(),
        }
    }

    fn is_constant(&self, def: Def) -> bool {
        (self.facts)(def).as_constant().is_some()
    }

    /// The def that a source of a modelled instruction reads, if it is a register.
    fn source_def(&self, inst: Inst, position: usize) -> Option<Def> {
        self.ssa.reaching_def(self.function.source_use(inst, position))
    }

    /// The def that each guard reads, and the index of each indexed branch.
    fn guards(&self) -> impl Iterator<Item = Def> {
        let insts = self.ssa.insts().iter();
        insts.flat_map(|&inst| self.ssa.guard_def(inst).into_iter().chain(self.branch_index(inst)))
    }

    fn branch_index(&self, inst: Inst) -> Option<Def> {
        let is_indexed = self.function.inst(inst).control() == Control::IndexedBranch;
        is_indexed.then(|| self.ssa.used_defs(inst).find(|&def| Some(def) != self.ssa.guard_def(inst)))?
    }

    /// The rules decide some guards that the analysis does not.
    fn decides_any_guard(&self) -> bool {
        *self.decides_any_guard.get_or_init(|| {
            self.analysis.flow_facts.decides_any_guard() || self.guards().any(|guard| self.is_constant(guard))
        })
    }

    /// Whether no rewrite can show that the instruction never runs.
    fn stays_reachable(&self, inst: Inst) -> bool {
        let flow_facts = &self.analysis.flow_facts;
        let is_decided_by_rules = |inst: Inst| {
            flow_facts.guard(inst).is_none()
                && self.ssa.guard_def(inst).is_some_and(|guard| self.is_constant(guard))
        };
        // Which code such a branch leads around is not known yet.
        let hides_code = *self.has_branch_decided_by_rules.get_or_init(|| {
            let may_leave = |inst: Inst| self.function.inst(inst).control() != Control::Next;
            self.ssa.insts().iter().any(|&inst| may_leave(inst) && is_decided_by_rules(inst))
        });
        flow_facts.may_run(self.ssa, inst) && !is_decided_by_rules(inst) && !hides_code
    }

    /// Another counter may make `ptxas` unroll otherwise, or show it the distance between two addresses.
    pub fn may_change_counters(&self) -> bool {
        let restraints = self.for_results();
        let counters = self.counters();
        !restraints.keeps_structure
            && !restraints
                .pinned
                .iter()
                .any(|&inst| self.ssa.used_defs(inst).any(|def| counters.contains(def)))
    }

    /// Whether these loads of local memory may become copies of what was stored. Where `ptxas` would not have done so itself, it
    /// could come to see a constant, a product, a decided guard, or the distance between two addresses.
    pub fn may_forward(&self, accesses: &[Inst]) -> bool {
        let loaded = self.forward(self.results(accesses), |inst| self.ssa.effect(inst).is_none());
        let restraints = self.for_results();
        let has_products = self.ssa.insts().iter().any(|&inst| self.role(inst) == Some(FloatRole::Product));
        let leaving = FxHashSet::from_iter(self.call_boundaries().1);
        let is_at_risk = |def: Def| {
            let is_predicate = self.ssa.register_width(self.ssa.def(def).register) == 1;
            let may_reach_float = |&(user, _): &(Inst, _)| {
                self.meaning(user).is_float() || leaving.contains(&user) || self.may_store_locally(user)
            };
            has_products && is_predicate || self.ssa.users(def).iter().any(may_reach_float)
        };
        !loaded.iter().any(is_at_risk)
            && !restraints.pinned.iter().any(|&inst| self.ssa.used_defs(inst).any(|def| loaded.contains(def)))
    }

    pub fn assess(&self) -> Restraints {
        let mut restraints = self.for_results();
        restraints.pinned.extend(self.counter_steps_and_tests());
        restraints.pinned.extend(self.repeated_loop_bounds());
        restraints
    }

    /// What has to stay lest a result change, rather than the speed.
    fn for_results(&self) -> Restraints {
        let fusion = self.fusion();
        let fields = self.signed_field_conversions();
        let order = self.access_order();
        let keeps_structure = fusion.keeps_structure || fields.keeps_structure || order.keeps_structure;
        let guards = if keeps_structure { self.hiding_guards() } else { Vec::new() };
        let pinned = [
            fusion.pinned,
            fields.pinned,
            order.pinned,
            guards,
            self.approximated_constants(),
            self.passed_floats(),
        ]
        .concat();
        Restraints { pinned, watched: fusion.watched, keeps_structure }
    }
}
