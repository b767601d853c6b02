//! `ptxas` 13.5 compiles an unsigned conversion to float as a signed one if it sees that the value is a lane of
//! `ld.v4.s8`, or a byte or half from `bfe.s32`. Any narrow signed number could be rewritten into the latter.

use ptx_opt_dag::Site;
use ptx_opt_known_bits::Facts;

use super::{Hazards, Precautions};
use crate::decode::{Meaning, Operation};
use crate::nodes::{NvOp, Op};

fn is_signed_field(facts: Facts) -> bool {
    let length = facts.width() - facts.sign_bits() + 1;
    length <= 16 && length < facts.width() && facts.signed_min() < 0 && facts.as_constant().is_none()
}

impl Hazards<'_> {
    /// Keeps whatever lies between such a number and such a conversion.
    pub(super) fn signed_field_conversions(&self) -> Precautions {
        let (mut unsigned, mut wide) = (Vec::new(), Vec::new());
        for &site in self.function.sites() {
            let Meaning::Modelled(Operation::Node(Op::Target(NvOp::IntegerToFloat { signed, .. }))) =
                self.meaning(site)
            else {
                continue;
            };
            unsigned.extend((!signed).then_some(site));
            // A conversion from 64 bits, signed or not, could become an unsigned one from 32.
            wide.extend((self.decoded.arguments(site)[0].width == 64).then_some(site));
        }
        if unsigned.is_empty() && wide.is_empty() {
            return Precautions::default();
        }
        let gives_field =
            |&site: &Site| self.function.defs_of(site).any(|def| is_signed_field((self.facts)(def)));
        let fields: Vec<Site> = self.function.sites().iter().copied().filter(gives_field).collect();
        if fields.is_empty() {
            return Precautions::default();
        }

        let between = self.between(&fields, &unsigned, |_| true);
        let mut frozen = self.preserving(&between.defs);
        frozen.extend(self.hiding_addresses(&between.accesses));
        let reaching = self.between(&fields, &wide, |_| true).defs;
        wide.retain(|&site| self.operands(&[site]).iter().any(|&def| reaching.contains(def)));
        frozen.extend(wide);
        Precautions { frozen, watched: Vec::new(), keeps_shape: !between.defs.is_empty() }
    }
}
