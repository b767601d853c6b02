//! The float values that `ptxas` still has to compute, whatever becomes of the integer code around them.

use ptx_opt_dag::{Def, DefKind, Inst};

use super::Hazards;
use super::paths::DefSet;
use crate::function::Operand;
use crate::nodes::Op;
use crate::opcode::{Control, Meaning, Operation};
use ptx_opt_syntax::Space;

impl Hazards<'_> {
    /// The defs that reach an effect through nothing but float instructions, copies and undecided choices.
    pub(super) fn surely_needed(&self) -> DefSet {
        let ssa = self.ssa;
        let effects =
            Vec::from_iter(ssa.insts().iter().copied().filter(|&inst| self.is_lasting_effect(inst)));
        let mut needed = self.set_of(Vec::new());
        let mut pending = self.operands(&effects);
        while let Some(def) = pending.pop() {
            if !needed.insert(def) {
                continue;
            }
            if !self.decides_any_guard() {
                pending.extend(ssa.incoming(def));
            }
            if let DefKind::Inst(inst) = ssa.def(def).kind
                && self.passes_need(inst)
            {
                let operands = self.ssa.used_defs(inst);
                pending.extend(operands.filter(|&operand| ssa.register_width(ssa.def(operand).register) > 1));
            }
        }
        needed
    }

    pub(super) fn surely_uses_operands(&self, inst: Inst, needed: &DefSet) -> bool {
        self.is_lasting_effect(inst)
            || self.passes_need(inst) && self.ssa.defs_of(inst).any(|def| needed.contains(def))
    }

    /// Whether a phi or a guarded write goes on choosing between `value` and something else.
    pub(super) fn stays_a_choice(&self, choice: Def, value: Def, needed: &DefSet) -> bool {
        let mut others = self.ssa.incoming(choice).iter().filter(|&&other| other != value);
        let has_other = match self.ssa.def(choice).kind {
            DefKind::Inst(_) => self.is_plainly_another(choice),
            DefKind::Phi | DefKind::PassThrough | DefKind::Undefined => {
                others.any(|&other| self.is_plainly_another(other))
            }
        };
        // Unrolling turns a value that comes round a loop into a plain operand.
        has_other
            && value < choice
            && needed.contains(choice)
            && !self.decides_any_guard()
            && !self.has_counted_loop()
    }

    fn is_lasting_effect(&self, inst: Inst) -> bool {
        let is_effect = match self.meaning(inst) {
            Meaning::Modelled(Operation::Store(..)) => !self.may_store_locally(inst),
            Meaning::Opaque(None) => {
                let data = self.function.inst(inst);
                !data.opcode.roles.is_removable
                    && !matches!(data.control(), Control::Branch | Control::IndexedBranch | Control::Unknown)
            }
            _ => false,
        };
        is_effect && self.stays_reachable(inst)
    }

    fn passes_need(&self, inst: Inst) -> bool {
        let passes = match self.meaning(inst) {
            Meaning::Opaque(Some(_)) => true,
            Meaning::Opaque(None) => self.function.inst(inst).opcode.roles.is_removable,
            Meaning::Modelled(Operation::Move | Operation::Pack | Operation::FloatToInteger { .. }) => true,
            Meaning::Modelled(Operation::Node(Op::Select)) => self.is_undecided_select(inst),
            _ => false,
        };
        passes && self.stays_reachable(inst)
    }

    fn is_undecided_select(&self, inst: Inst) -> bool {
        let arms = [self.source_def(inst, 0), self.source_def(inst, 1)];
        let condition = self.source_def(inst, 2);
        arms[0] != arms[1]
            && arms.into_iter().flatten().all(|arm| self.is_plainly_another(arm))
            && condition.is_some_and(|it| !self.is_constant(it))
            && !self.decides_any_guard()
            && !self.has_counted_loop()
    }

    /// Whether no rewrite can show that the def is a copy of some other float.
    fn is_plainly_another(&self, def: Def) -> bool {
        let DefKind::Inst(inst) = self.ssa.def(def).kind else { return false };
        match self.meaning(inst) {
            Meaning::Opaque(_) => !self.is_copy(inst),
            Meaning::Modelled(Operation::Load(load, _)) => {
                !matches!(load.access.space, None | Some(Space::Local))
            }
            Meaning::Modelled(_) => self.function.sources(inst).iter().all(Operand::is_immediate),
        }
    }
}
