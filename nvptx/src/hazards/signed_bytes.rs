//! `ptxas` 13.5 compiles an unsigned conversion to float of a lane of `ld.v4.s8` as a signed one, if it sees
//! that the value is that lane.

use ptx_opt_dag::Site;

use super::Hazards;
use crate::decode::{Meaning, Operation};
use crate::nodes::{Extension, NvOp, Op};

impl Hazards<'_> {
    /// Whatever lies between such a load and such a conversion.
    pub(super) fn signed_byte_conversions(&self) -> Vec<Site> {
        let loads = self.sites_where(|meaning| {
            matches!(meaning, Meaning::Modelled(Operation::Load(load, lanes))
                if load.extension == Extension::Sign && lanes > 1 && load.access.memory_width == 8 * lanes)
        });
        if loads.is_empty() {
            return Vec::new();
        }
        let conversions = self.sites_where(|meaning| {
            matches!(
                meaning,
                Meaning::Modelled(Operation::Node(Op::Target(NvOp::IntegerToFloat { signed: false, .. })))
            )
        });
        let mut frozen = self.preserving(&self.between(&loads, &conversions, |_| true));
        // A conversion from 64 bits, signed or not, could become an unsigned one from 32.
        let mut wide = self.sites_where(|meaning| {
            matches!(meaning, Meaning::Modelled(Operation::Node(Op::Target(NvOp::IntegerToFloat { .. }))))
        });
        wide.retain(|&site| self.decoded.arguments(site)[0].width == 64);
        let reaching = self.between(&loads, &wide, |_| true);
        frozen.extend(
            wide.into_iter().filter(|&site| self.operands(&[site]).iter().any(|&def| reaching.contains(def))),
        );
        frozen
    }
}
