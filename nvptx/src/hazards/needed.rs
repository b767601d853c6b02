//! The float values that `ptxas` still has to compute, whatever becomes of the integer code around them.

use ptx_opt_dag::{Def, Origin, Site};

use super::Hazards;
use super::paths::Defs;
use crate::decode::{Base, Flow, Meaning, Operation};
use crate::nodes::Op;
use ptx_opt_syntax::Space;

impl Hazards<'_> {
    /// The defs that reach an effect through nothing but float instructions, copies and undecided choices.
    pub(super) fn surely_needed(&self) -> Defs {
        let function = self.function;
        let effects =
            Vec::from_iter(function.sites().iter().copied().filter(|&site| self.is_lasting_effect(site)));
        let (mut needed, mut pending) = (self.set_of(Vec::new()), self.operands(&effects));
        while let Some(def) = pending.pop() {
            if !needed.insert(def) {
                continue;
            }
            if !self.decides_any_guard() {
                pending.extend(function.carried(def));
            }
            if let Origin::Site(site) = function.def(def).origin
                && self.passes_need(site)
            {
                let operands = self.operands(&[site]).into_iter();
                pending.extend(
                    operands.filter(|&operand| function.register_width(function.def(operand).register) > 1),
                );
            }
        }
        needed
    }

    pub(super) fn surely_uses_operands(&self, site: Site, needed: &Defs) -> bool {
        self.is_lasting_effect(site)
            || self.passes_need(site) && self.function.defs_of(site).any(|def| needed.contains(def))
    }

    /// Whether a phi or a guarded write goes on choosing between `value` and something else.
    pub(super) fn stays_a_choice(&self, choice: Def, value: Def, needed: &Defs) -> bool {
        let mut others = self.function.carried(choice).iter().filter(|&&other| other != value);
        let has_other = match self.function.def(choice).origin {
            Origin::Site(_) => self.is_plainly_another(choice),
            Origin::Join | Origin::Outside => others.any(|&other| self.is_plainly_another(other)),
        };
        // Unrolling turns a value that comes round a loop into a plain operand.
        has_other
            && value < choice
            && needed.contains(choice)
            && !self.decides_any_guard()
            && !self.has_counted_loop()
    }

    fn is_lasting_effect(&self, site: Site) -> bool {
        let is_effect = match self.meaning(site) {
            Meaning::Modelled(Operation::Store(..)) => !self.may_store_locally(site),
            Meaning::Opaque(None) => {
                let data = &self.decoded.sites[site];
                !data.is_removable && !matches!(data.flow, Flow::Branch | Flow::IndexedBranch | Flow::Unknown)
            }
            _ => false,
        };
        is_effect && self.stays_reachable(site)
    }

    fn passes_need(&self, site: Site) -> bool {
        let passes = match self.meaning(site) {
            Meaning::Opaque(Some(_)) | Meaning::Exchange(_) => true,
            Meaning::Opaque(None) => self.decoded.sites[site].is_removable,
            Meaning::Modelled(Operation::Move | Operation::Pack | Operation::FloatToInteger { .. }) => true,
            Meaning::Modelled(Operation::Node(Op::Select)) => self.is_undecided_select(site),
            _ => false,
        };
        passes && self.stays_reachable(site)
    }

    fn is_undecided_select(&self, site: Site) -> bool {
        let operand = |position: usize| match self.decoded.arguments(site)[position].base {
            Base::Read(read) | Base::NegatedRead(read) => {
                Some(self.function.def_read(self.function.read_at(site, read)))
            }
            _ => None,
        };
        let (arms, condition) = ([operand(0), operand(1)], operand(2));
        arms[0] != arms[1]
            && arms.into_iter().flatten().all(|arm| self.is_plainly_another(arm))
            && condition.is_some_and(|it| !self.is_constant(it))
            && !self.decides_any_guard()
            && !self.has_counted_loop()
    }

    /// Whether no rewrite can show that the def is a copy of some other float.
    fn is_plainly_another(&self, def: Def) -> bool {
        let Origin::Site(site) = self.function.def(def).origin else { return false };
        match self.meaning(site) {
            Meaning::Opaque(_) | Meaning::Exchange(_) => !self.is_copy(site),
            Meaning::Modelled(Operation::Load(load, _)) => {
                !matches!(load.access.space, None | Some(Space::Local))
            }
            Meaning::Modelled(_) => {
                self.decoded.arguments(site).iter().all(|it| matches!(it.base, Base::Constant(_)))
            }
        }
    }
}
