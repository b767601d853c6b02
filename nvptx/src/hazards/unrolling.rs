//! Keeps the choices that `ptxas` makes about unrolling.
//!
//! It unrolls a loop whose counter it recognizes, and can then keep a local array in registers. A counter that passes
//! through conversions is lost on it. In the other direction, it unrolls once it sees that the bound is fixed before
//! the loop starts; the compiler that left the bound inside has already made its choice.

use ptx_opt_dag::{Def, Origin, Site};

use super::Hazards;
use crate::decode::{Base, Meaning, Operation};
use crate::nodes::Op;

/// How many additions and copies may lie between a counter and its next value.
const MAX_STEPS: usize = 8;
/// The width of a machine register, to which the rules convert other integers.
const WORD: u32 = 32;

impl Hazards<'_> {
    /// The instructions that step the loops' counters or test them for a branch, the subtractions that give their ends,
    /// and what is linear in a counter that is not a word.
    pub(super) fn counter_steps_and_tests(&self) -> Vec<Site> {
        let function = self.function;
        let (mut sites, mut odd_counters) = (Vec::new(), Vec::new());
        for phi in function.defs().filter(|&def| function.def(def).origin == Origin::Join) {
            let nexts = function.carried(phi).iter().filter(|&&next| next > phi);
            let mut steps = Vec::from_iter(nexts.filter_map(|&next| self.steps_from(phi, next)).flatten());
            if steps.is_empty() {
                continue;
            }
            steps.sort_unstable();
            steps.dedup();
            let values = [self.results(&steps), vec![phi]].concat();
            let readers = values.iter().flat_map(|&def| function.readers(def)).map(|&(reader, _)| reader);
            let tests = Vec::from_iter(readers.filter(|&reader| self.is_test_for_branch(reader)));
            if !tests.is_empty() {
                let ends = [&self.operands(&tests)[..], function.carried(phi)].concat();
                sites.extend(ends.into_iter().filter_map(|end| self.last_subtraction(end)));
            }
            let has_constant_step =
                self.operands(&steps).into_iter().all(|operand| operand >= phi || self.is_constant(operand));
            if has_constant_step && function.register_width(function.def(phi).register) != WORD {
                odd_counters.extend(values);
            }
            sites.extend(tests);
            sites.extend(steps);
        }
        if !odd_counters.is_empty() {
            sites.extend(self.free_origins(&self.forward(odd_counters, |site| self.is_linear(site))));
        }
        sites
    }

    /// Whether it only adds, extends or scales by a constant. `ptxas` folds the trips of an unrolled loop through these
    /// into the offsets of addresses, but not through a truncation.
    fn is_linear(&self, site: Site) -> bool {
        match self.meaning(site) {
            Meaning::Modelled(Operation::Sum { .. } | Operation::Move) => true,
            Meaning::Modelled(Operation::Convert { to, from, .. }) => to.width >= from.width,
            Meaning::Modelled(Operation::Product(_) | Operation::Node(Op::Shl)) => {
                matches!(self.decoded.arguments(site)[1].base, Base::Constant(_))
            }
            _ => false,
        }
    }

    /// The sites that make `next` of a phi, if they only add values from before the loop to it.
    fn steps_from(&self, phi: Def, mut next: Def) -> Option<Vec<Site>> {
        let mut steps = Vec::new();
        while next != phi {
            let Origin::Site(site) = self.function.def(next).origin else { return None };
            let is_step =
                matches!(self.meaning(site), Meaning::Modelled(Operation::Sum { .. } | Operation::Move));
            let mut changing = self.operands(&[site]);
            changing.retain(|&operand| operand == phi || operand > phi && !self.is_constant(operand));
            match changing[..] {
                [previous] if is_step && steps.len() < MAX_STEPS => next = previous,
                _ => return None,
            }
            steps.push(site);
        }
        Some(steps)
    }

    /// The subtraction that a def is a copy or a negation of. A compiler that has unrolled a loop counts `n - n % 4`
    /// trips, and `ptxas` unrolls it once more if that is spelt as a mask.
    fn last_subtraction(&self, mut def: Def) -> Option<Site> {
        for _ in 0..MAX_STEPS {
            let Origin::Site(site) = self.function.def(def).origin else { return None };
            match self.meaning(site) {
                Meaning::Modelled(Operation::Sum { subtract: true, .. }) if !self.is_constant(def) => {
                    return Some(site);
                }
                Meaning::Modelled(Operation::Move | Operation::Node(Op::Neg)) => {
                    def = *self.operands(&[site]).first()?
                }
                _ => return None,
            }
        }
        None
    }

    fn is_test_for_branch(&self, site: Site) -> bool {
        let decides = |def| {
            let mut readers = self.function.readers(def).iter();
            !self.is_constant(def) && readers.any(|&(reader, _)| self.decoded.sites[reader].may_jump)
        };
        matches!(self.meaning(site), Meaning::Modelled(Operation::Compare { .. }))
            && self.function.defs_of(site).any(decides)
    }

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
