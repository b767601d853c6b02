//! Compilers branch around a 64-bit division when both operands fit 32 bits. If the dividend always does, the slow
//! way shrinks to a few moves. `ptxas` then predicates the whole fast way instead of branching, which takes more
//! instructions than before. The slow way hardly ever runs, so nothing is lost by leaving it as it is.

use ptx_opt_dag::Inst;

use super::Hazards;
use crate::nodes::Op;
use crate::opcode::{Meaning, Operation};

impl Hazards<'_> {
    /// The blocks that do nothing but divide a number of one word by one of two, for a phi.
    pub(super) fn vanishing_slow_paths(&self) -> Vec<Inst> {
        if !self.ssa.insts().iter().any(|&inst| self.divides_word_by_pair(inst)) {
            return Vec::new();
        }
        let mut slow_paths = self.ssa.straight_line_regions();
        slow_paths.retain(|insts| {
            let only_computes =
                |&inst: &Inst| self.ssa.is_replaceable(inst) || self.function.inst(inst).may_jump;
            insts.iter().any(|&inst| self.divides_word_by_pair(inst))
                && insts.iter().all(only_computes)
                && self.results(insts).into_iter().any(|def| !self.ssa.phi_users(def).is_empty())
        });
        slow_paths.concat().into_iter().filter(|&inst| self.ssa.is_replaceable(inst)).collect()
    }

    fn divides_word_by_pair(&self, inst: Inst) -> bool {
        let Meaning::Modelled(Operation::Node(Op::UDiv | Op::SDiv | Op::URem | Op::SRem)) =
            self.meaning(inst)
        else {
            return false;
        };
        let fits_word = |position: usize| {
            let facts = self.source_def(inst, position).map(self.facts);
            facts.is_none_or(|facts| facts.unsigned_max() <= u32::MAX.into() || facts.as_constant().is_some())
        };
        fits_word(0) && !fits_word(1) && self.analysis.flow_facts.may_run(self.ssa, inst)
    }
}
