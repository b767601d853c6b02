//! `ptxas` unrolls a loop once it sees that the bound is fixed before the loop starts, which can add half as
//! much code again. The compiler that left the bound inside has already made its choice.

use ptx_opt_dag::{Origin, Site};

use super::Hazards;

impl Hazards<'_> {
    /// The instructions inside a loop that compute its bound, if the same was computed before the loop.
    pub(super) fn repeated_loop_bounds(&self) -> Vec<Site> {
        let function = self.function;
        let origin = |read| match function.def(function.def_read(read)).origin {
            Origin::Site(site) => Some(site),
            Origin::Join | Origin::Outside => None,
        };
        let mut bounds = Vec::new();
        for found in function.loops() {
            let tests = function.reads_of(found.branch).next().and_then(origin);
            let sites = tests.into_iter().flat_map(|test| function.reads_of(test)).filter_map(origin);
            bounds.extend(sites.filter(|&site| {
                let is_repeated = |def| function.def(def).value < found.first_value && !self.is_constant(def);
                found.has(function, site) && self.is_free(site) && function.defs_of(site).all(is_repeated)
            }));
        }
        bounds
    }
}
