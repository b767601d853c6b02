//! Compilers branch around a 64-bit division when both operands fit 32 bits. If the dividend always does, the slow
//! way shrinks to a few moves. `ptxas` then predicates the whole fast way instead of branching, which takes more
//! instructions than before. The slow way hardly ever runs, so nothing is lost by leaving it as it is.

use ptx_opt_dag::Site;

use super::Hazards;
use crate::decode::{Base, Meaning, Operation};
use crate::nodes::Op;

impl Hazards<'_> {
    /// The blocks that do nothing but divide a number of one word by one of two, for a phi.
    pub(super) fn vanishing_slow_paths(&self) -> Vec<Site> {
        if !self.function.sites().iter().any(|&site| self.divides_word_by_pair(site)) {
            return Vec::new();
        }
        let mut stretches = self.function.stretches();
        stretches.retain(|sites| {
            let only_computes = |&site: &Site| self.is_free(site) || self.decoded.sites[site].may_jump;
            sites.iter().any(|&site| self.divides_word_by_pair(site))
                && sites.iter().all(only_computes)
                && self.results(sites).into_iter().any(|def| self.carriers_of(def).next().is_some())
        });
        stretches.concat().into_iter().filter(|&site| self.is_free(site)).collect()
    }

    fn divides_word_by_pair(&self, site: Site) -> bool {
        let Meaning::Modelled(Operation::Node(Op::UDiv | Op::SDiv | Op::URem | Op::SRem)) =
            self.meaning(site)
        else {
            return false;
        };
        let fits_word = |position: usize| match self.decoded.arguments(site)[position].base {
            Base::Read(read) => {
                let facts = (self.facts)(self.function.def_read(self.function.read_at(site, read)));
                facts.unsigned_max() <= u32::MAX.into() || facts.as_constant().is_some()
            }
            _ => true,
        };
        fits_word(0) && !fits_word(1) && self.analysis.places.may_run(site)
    }
}
