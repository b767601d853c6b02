//! Finds the branches around a 64-bit division that a constant divisor has made needless.
//!
//! Compilers test whether both operands fit 32 bits, and divide in 32 bits if so. By a constant the wide
//! division is a few instructions, so it can serve every case.

use ptx_opt_known_bits::Facts;

use super::ValueFacts;
use super::scoped::Scoped;
use crate::memo::Known;
use crate::{Block, Function, Op, Site, Target, Treatment, Value};

/// How many operations deep the two ways are compared.
const MAX_DEPTH: u32 = 5;

/// One way of a branch, which computes nothing that the other way would not.
pub struct FastPath {
    pub branch: Site,
    /// Whether the branch's guard passes on the way to it.
    pub is_taken: bool,
    pub sites: Vec<Site>,
    /// A division on the other way, with its divisor.
    pub division: (Site, Value),
}

/// `is_jump` says whether a site does nothing but branch.
pub fn needless_fast_paths<T: Target>(
    function: &Function<T>,
    target: &T,
    facts: &ValueFacts,
    is_jump: impl Fn(Site) -> bool,
) -> Vec<FastPath> {
    let (flow, mut scoped) = (&function.flow, None);
    let only_computes = |block| {
        function.sites_of(block).all(|site| {
            let is_pure = function.site(site).treatment == Treatment::Free && function.effect(site).is_none();
            is_pure || is_jump(site)
        })
    };
    let mut check = |head: Block, fast: Block, slow: Block| {
        let (branch, is_taken) = function.fork(head, fast)?;
        let (&[(join, fast_place)], &[(same, slow_place)]) =
            (flow.successors.of(fast), flow.successors.of(slow))
        else {
            return None;
        };
        let is_arm = |arm| flow.dominators.predecessors.of(arm) == [head] && only_computes(arm);
        let is_diamond = join == same && is_arm(fast) && is_arm(slow);
        let division = is_diamond.then(|| constant_division(function, facts, slow))??;

        let scoped = scoped.get_or_insert_with(|| Scoped::new(&function.dag, target, facts));
        scoped.forget(0);
        scoped.assume(function.guard(branch)?, Known::bit(is_taken), branch)?;
        let agrees = flow.blocks[join].parameters.iter().all(|def| {
            let arguments = function.dag.operands(function.dag.node(function.def(def).value));
            scoped.are_equal(arguments[slow_place], arguments[fast_place])
        });
        agrees.then(|| FastPath { branch, is_taken, sites: function.sites_of(fast).collect(), division })
    };
    let forks = flow.dominators.order.iter().filter_map(|&head| match flow.successors.of(head) {
        &[(a, _), (b, _)] => check(head, a, b).or_else(|| check(head, b, a)),
        _ => None,
    });
    forks.collect()
}

/// The block's first division, if all of them are by constants.
fn constant_division<T: Target>(
    function: &Function<T>,
    facts: &ValueFacts,
    block: Block,
) -> Option<(Site, Value)> {
    let defs = function.sites_of(block).flat_map(|site| function.defs_of(site).map(move |def| (site, def)));
    let divisions: Vec<(Site, Value)> = defs
        .filter_map(|(site, def)| {
            let (op, operands) = function.dag.as_pure(function.def(def).computed)?;
            op.may_be_unspecified().then(|| (site, operands[1]))
        })
        .collect();
    let is_constant =
        |&(_, divisor): &(Site, Value)| facts.of(divisor).as_constant().is_some_and(|it| it != 0);
    divisions.first().copied().filter(|_| divisions.iter().all(is_constant))
}

impl<T: Target> Scoped<'_, T> {
    fn are_equal(&mut self, slow: Value, fast: Value) -> bool {
        match (self.dag.as_pure(slow), self.dag.as_pure(fast)) {
            _ if slow == fast => true,
            (_, Some((Op::ZExt, &[narrow]))) => {
                self.is_low_part(slow, narrow, MAX_DEPTH) && self.fits(slow, narrow)
            }
            (Some((Op::Extract, &[wide, offset])), _) if self.facts(offset).as_constant() == Some(0) => {
                self.is_low_part(wide, fast, MAX_DEPTH)
            }
            _ => false,
        }
    }

    /// Whether `wide` has no bits above the width of `narrow`, and so is not negative either.
    fn fits(&mut self, wide: Value, narrow: Value) -> bool {
        self.table.get(self.here(wide)).unsigned_max() >> self.dag.width(narrow) == 0
    }

    /// Whether `narrow` is `wide`, truncated.
    fn is_low_part(&mut self, wide: Value, narrow: Value, depth: u32) -> bool {
        let (dag, width) = (self.dag, self.dag.width(narrow));
        if dag.width(wide) <= width {
            return false;
        }
        if let (Some(whole), Some(part)) = (self.facts(wide).as_constant(), self.facts(narrow).as_constant())
        {
            return Facts::constant(dag.width(wide), whole).extract(0, width).contains(part);
        }
        match (dag.as_pure(wide), dag.as_pure(narrow)) {
            (Some((Op::ZExt | Op::SExt, &[source])), _) if source == narrow => true,
            (_, Some((Op::Extract, &[source, offset]))) => {
                source == wide && self.facts(offset).as_constant() == Some(0)
            }
            (Some((op, &[a, b])), Some((same, &[low_a, low_b]))) if depth > 0 => {
                let is_alike = match (op, same) {
                    (Op::Add | Op::Sub | Op::Mul, _) => op == same,
                    (Op::UDiv | Op::SDiv, Op::UDiv) | (Op::URem | Op::SRem, Op::URem) => {
                        self.fits(a, low_a)
                            && self.fits(b, low_b)
                            && !self.table.get(self.here(b)).contains(0)
                    }
                    _ => false,
                };
                let mut pair = |x, y| self.is_low_part(a, x, depth - 1) && self.is_low_part(b, y, depth - 1);
                is_alike && (pair(low_a, low_b) || op.is_commutative() && pair(low_b, low_a))
            }
            _ => false,
        }
    }
}
