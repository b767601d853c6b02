//! Keeps the choices that `ptxas` makes about unrolling.
//!
//! It unrolls a loop whose counter it recognizes, and can then keep a local array in registers. A counter that passes
//! through conversions is lost on it. In the other direction, it unrolls once it sees that the bound is fixed before
//! the loop starts; the compiler that left the bound inside has already made its choice.

use ptx_opt_dag::{Def, InductionVariable, Inst};

use super::Hazards;
use crate::cost::WORD;
use crate::nodes::Op;
use crate::opcode::{Meaning, Operation};

/// How many copies and negations are looked through for a loop's bound.
const MAX_STEPS: usize = 8;

impl Hazards<'_> {
    /// The instructions that step the loops' counters or test them for a branch, the subtractions that give their ends,
    /// and what is linear in a counter that is not a word.
    pub(super) fn counter_steps_and_tests(&self) -> Vec<Inst> {
        let ssa = self.ssa;
        let mut insts = Vec::new();
        let mut odd_counters = Vec::new();
        for InductionVariable { phi, step, increments, .. } in &self.loops.induction_variables {
            let values = [self.results(increments), vec![*phi]].concat();
            let users = values.iter().flat_map(|&def| ssa.users(def)).map(|&(user, _)| user);
            let tests = Vec::from_iter(users.filter(|&user| self.is_test_for_branch(user)));
            if !tests.is_empty() {
                let ends = [&self.operands(&tests)[..], ssa.incoming(*phi)].concat();
                insts.extend(ends.into_iter().filter_map(|end| self.last_subtraction(end)));
            }
            if step.is_some() && ssa.register_width(ssa.def(*phi).register) != WORD {
                odd_counters.extend(values);
            }
            insts.extend(tests);
            insts.extend(increments);
        }
        if !odd_counters.is_empty() {
            insts.extend(self.replaceable_definers(&self.forward(odd_counters, |inst| self.is_linear(inst))));
        }
        insts
    }

    /// Whether it only adds, extends or scales by a constant. `ptxas` folds the trips of an unrolled loop through these
    /// into the offsets of addresses, but not through a truncation.
    fn is_linear(&self, inst: Inst) -> bool {
        match self.meaning(inst) {
            Meaning::Modelled(Operation::Sum { .. } | Operation::Move) => true,
            Meaning::Modelled(Operation::Convert { to, from, .. }) => to.width >= from.width,
            Meaning::Modelled(Operation::Product(_) | Operation::Node(Op::Shl)) => {
                self.function.sources(inst)[1].is_immediate()
            }
            _ => false,
        }
    }

    /// The subtraction that a def is a copy or a negation of. A compiler that has unrolled a loop counts `n - n % 4`
    /// trips, and `ptxas` unrolls it once more if that is spelt as a mask.
    fn last_subtraction(&self, mut def: Def) -> Option<Inst> {
        for _ in 0..MAX_STEPS {
            let inst = self.ssa.defining_inst(def)?;
            match self.meaning(inst) {
                Meaning::Modelled(Operation::Sum { subtract: true, .. }) if !self.is_constant(def) => {
                    return Some(inst);
                }
                Meaning::Modelled(Operation::Move | Operation::Node(Op::Neg)) => {
                    def = *self.operands(&[inst]).first()?
                }
                _ => return None,
            }
        }
        None
    }

    fn is_test_for_branch(&self, inst: Inst) -> bool {
        let decides = |def| {
            let mut users = self.ssa.users(def).iter();
            !self.is_constant(def) && users.any(|&(user, _)| self.function.inst(user).may_jump)
        };
        matches!(self.meaning(inst), Meaning::Modelled(Operation::Compare { .. }))
            && self.ssa.defs_of(inst).any(decides)
    }

    /// The instructions inside a loop that compute its bound, if the same was computed before the loop.
    pub(super) fn repeated_loop_bounds(&self) -> Vec<Inst> {
        let ssa = self.ssa;
        let mut bounds = Vec::new();
        for (own, branch) in self.latch_branches() {
            let Some(test) = ssa.guard_def(branch).and_then(|guard| ssa.defining_inst(guard)) else {
                continue;
            };
            let Some(first_phi) = ssa.phis_of(self.loops.forest[own].header).next() else { continue };
            // Values are numbered in dominator order.
            let is_repeated = |def| ssa.def(def).value < ssa.def(first_phi).value && !self.is_constant(def);
            for inst in ssa.used_defs(test).filter_map(|operand| ssa.defining_inst(operand)) {
                if self.loops.forest.contains(own, ssa.block_of(inst))
                    && ssa.is_replaceable(inst)
                    && ssa.defs_of(inst).all(is_repeated)
                {
                    bounds.push(inst);
                }
            }
        }
        bounds
    }
}
