//! `ptxas` works out an approximate float instruction itself if it sees a constant operand, and need not get
//! the bits that the GPU would.

use ptx_opt_dag::Inst;

use super::Hazards;
use crate::opcode::{Meaning, Operation};

impl Hazards<'_> {
    /// The instructions that compute constants for approximations, directly or through other float instructions.
    pub(super) fn approximated_constants(&self) -> Vec<Inst> {
        let insts = self.ssa.insts().iter().copied();
        let approximations =
            Vec::from_iter(insts.filter(|&inst| self.function.inst(inst).opcode.roles.is_approximate));
        if approximations.is_empty() {
            return Vec::new();
        }
        let passes = |inst| {
            self.meaning(inst).is_float() || matches!(self.meaning(inst), Meaning::Modelled(Operation::Move))
        };
        self.hiding_constants(
            self.backward(self.operands(&approximations), |_| true, passes).iter().collect(),
        )
    }
}
