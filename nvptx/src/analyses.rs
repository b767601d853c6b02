//! The DAG of a function and its analyses, which passes share until one of them changes the function.

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{self as dag, Analysis, Def, Inst, Loops, Register, Ssa};
use ptx_opt_known_bits::Facts;

use crate::cost;
use crate::function::Function;
use crate::hazards::{Hazards, Restraints};
use crate::lift::lift;
use crate::nodes::Nvptx;

pub struct Analyses {
    pub ssa: Ssa<Nvptx>,
    pub target: Nvptx,
    /// Known bits, ranges and affine forms.
    pub dataflow: Analysis,
    pub loops: Loops,
    /// What each instruction costs each time that it runs.
    pub(crate) inst_costs: SecondaryMap<Inst, u32>,
    restraints: Option<Restraints>,
}

impl Analyses {
    pub fn new(function: &Function, target: &Nvptx) -> Self {
        let ssa = lift(function);
        let dataflow = dag::analyse(&ssa, target);
        let loops = Loops::new(&ssa, &dataflow, |block| cost::is_cold(function, &ssa, block));
        let inst_costs = cost::of_each_inst(function, &ssa);
        Self { ssa, target: target.clone(), dataflow, loops, inst_costs, restraints: None }
    }

    /// Pins the instructions that have to stay as they are, lest `ptxas` behave differently. They stay pinned for later
    /// passes too, until one changes the function.
    pub fn pin_hazards(&mut self, function: &Function) -> &Restraints {
        if self.restraints.is_none() {
            let restraints = self.find_restraints(function);
            restraints.pinned.iter().for_each(|&inst| self.ssa.pin(inst));
            self.restraints = Some(restraints);
        }
        self.restraints.as_ref().expect("they have just been found")
    }

    /// Lets the analyses serve further edits, after some that have left every register's value as it was.
    pub(crate) fn pin_removed(&mut self, function: &Function) {
        let removed =
            Vec::from_iter(self.ssa.insts().iter().copied().filter(|&it| function.inst(it).is_removed));
        removed.into_iter().for_each(|inst| self.ssa.pin(inst));
    }

    /// What [`Self::pin_hazards`] finds, without pinning anything.
    pub fn find_restraints(&self, function: &Function) -> Restraints {
        self.ask_hazards(function, |hazards| hazards.assess())
    }

    pub(crate) fn ask_hazards<R>(&self, function: &Function, ask: impl FnOnce(&Hazards) -> R) -> R {
        ask(&Hazards::new(function, self, &|def| self.facts_of(def)))
    }

    /// What is known about a register just after a def.
    pub fn facts_of(&self, def: Def) -> Facts {
        self.dataflow
            .flow_facts
            .at_def(def)
            .unwrap_or_else(|| self.dataflow.facts.of(self.ssa.def(def).value))
    }

    /// What these instructions cost for one entry to the function.
    pub(crate) fn executed_cost(&self, insts: &[Inst]) -> f32 {
        insts.iter().map(|&inst| self.frequency(inst) * self.inst_costs[inst] as f32).sum()
    }

    pub(crate) fn frequency(&self, inst: Inst) -> f32 {
        self.loops.frequencies.of(self.ssa.block_of(inst))
    }

    /// The integer register from which new code just before an instruction can read a def.
    pub(crate) fn register_at(&self, function: &Function, def: Def, inst: Inst) -> Option<Register> {
        let register = self.ssa.def(def).register;
        let is_there =
            self.ssa.dominates(def, inst) && self.ssa.reaches(def, inst) && !self.ssa.is_pinned(register);
        (is_there && function.can_name(register, inst) && !function.register_type(register).is_float())
            .then_some(register)
    }

    /// What each work budget that has run out was for.
    pub(crate) fn exhausted_budgets(&self) -> impl Iterator<Item = &'static str> {
        let budgets = [
            (self.ssa.is_over_budget, "joins"),
            (self.dataflow.is_over_budget, "loop bounds"),
            (self.dataflow.facts.is_over_budget, "known bits"),
        ];
        budgets.into_iter().filter_map(|(is_exhausted, name)| is_exhausted.then_some(name))
    }
}
