//! `ptxas` 13.5 compiles an unsigned conversion to float as a signed one if it sees that the value is a lane of
//! `ld.v4.s8`, or a byte or half from `bfe.s32`. Any narrow signed number could be rewritten into the latter.

use ptx_opt_dag::Inst;
use ptx_opt_known_bits::Facts;

use super::{Hazards, Restraints};
use crate::nodes::{NvOp, Op};
use crate::opcode::{Meaning, Operation};

fn is_signed_field(facts: Facts) -> bool {
    let length = facts.width() - facts.sign_bits() + 1;
    length <= 16 && length < facts.width() && facts.signed_min() < 0 && facts.as_constant().is_none()
}

impl Hazards<'_> {
    /// Keeps whatever lies between such a number and such a conversion.
    pub(super) fn signed_field_conversions(&self) -> Restraints {
        let mut unsigned = Vec::new();
        let mut wide = Vec::new();
        for &inst in self.ssa.insts() {
            let Meaning::Modelled(Operation::Node(Op::Target(NvOp::IntegerToFloat { signed, .. }))) =
                self.meaning(inst)
            else {
                continue;
            };
            unsigned.extend((!signed).then_some(inst));
            // A conversion from 64 bits, signed or not, could become an unsigned one from 32.
            wide.extend((self.function.sources(inst)[0].ty.width == 64).then_some(inst));
        }
        if unsigned.is_empty() && wide.is_empty() {
            return Restraints::default();
        }
        let gives_field = |&inst: &Inst| self.ssa.defs_of(inst).any(|def| is_signed_field((self.facts)(def)));
        let fields: Vec<Inst> = self.ssa.insts().iter().copied().filter(gives_field).collect();
        if fields.is_empty() {
            return Restraints::default();
        }

        let between = self.between(&fields, &unsigned, |_| true);
        let mut pinned = self.preserving(&between.defs);
        pinned.extend(self.hiding_addresses(&between.accesses));
        let reaching = self.between(&fields, &wide, |_| true).defs;
        wide.retain(|&inst| self.operands(&[inst]).iter().any(|&def| reaching.contains(def)));
        pinned.extend(wide);
        Restraints { pinned, watched: Vec::new(), keeps_structure: !between.defs.is_empty() }
    }
}
