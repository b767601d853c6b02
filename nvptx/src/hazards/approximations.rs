//! `ptxas` works out an approximate float instruction itself if it sees a constant operand, and need not get
//! the bits that the GPU would.

use ptx_opt_dag::Site;

use super::Hazards;
use crate::decode::{Meaning, Operation};

impl Hazards<'_> {
    /// The sites that compute constants for approximations, directly or through other float instructions.
    pub(super) fn approximated_constants(&self) -> Vec<Site> {
        let sites = self.function.sites().iter().copied();
        let approximations = Vec::from_iter(sites.filter(|&site| self.decoded.sites[site].is_approximate));
        if approximations.is_empty() {
            return Vec::new();
        }
        let passes = |site| {
            self.meaning(site).is_float() || matches!(self.meaning(site), Meaning::Modelled(Operation::Move))
        };
        self.hiding_constants(
            self.backward(self.operands(&approximations), |_| true, passes).iter().collect(),
        )
    }
}
