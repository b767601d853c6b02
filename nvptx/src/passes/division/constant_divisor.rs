//! Removes the bypass of a 64-bit division whose divisor has turned out to be a constant. The wide division is then a
//! few instructions, so it can serve every case.
//!
//! ```text
//!     @%p1 bra SLOW;                         bra SLOW;
//!     div.u32 %r3, %r1, 7;
//!     cvt.u64.u32 %rd2, %r3;       =>
//!     bra.uni DONE;
//! SLOW:                                  SLOW:
//!     div.u64 %rd2, %rd1, 7;                 div.u64 %rd2, %rd1, 7;
//! DONE:                                  DONE:
//! ```

use ptx_opt_dag::{Dag, FactStack, Inst, Value};
use ptx_opt_known_bits::Facts;

use super::bypass::Bypass;
use crate::analyses::Analyses;
use crate::function::Editor;
use crate::nodes::{Nvptx, Op};
use crate::reasons;
use crate::remarks::Evidence;

/// How many operations deep the two arms are compared.
const MAX_DEPTH: u32 = 5;

/// Returns whether it has.
pub(super) fn remove_fast_arm<'a>(
    editor: &mut Editor,
    analyses: &'a Analyses,
    stack: &mut FactStack<'a, Nvptx>,
    bypass: &Bypass,
) -> bool {
    let Some((division, divisor)) = constant_division(analyses, &bypass.slow.insts) else { return false };
    if !arms_agree(analyses, stack, bypass) {
        return false;
    }
    for &inst in bypass.fast.insts.iter().chain([&bypass.branch]) {
        if inst == bypass.branch && !bypass.is_fast_if {
            editor.remove_guard(inst);
        } else {
            editor.remove(inst);
        }
        editor
            .report(inst, reasons::NEEDLESS_FAST_PATH, || [Evidence::ConstantDivisor { division, divisor }]);
    }
    true
}

/// The first division with its divisor, if all of them are by constants.
fn constant_division(Analyses { ssa, dataflow, .. }: &Analyses, insts: &[Inst]) -> Option<(Inst, Value)> {
    let mut first = None;
    for &inst in insts {
        for def in ssa.defs_of(inst) {
            if let Some((Op::UDiv | Op::SDiv | Op::URem | Op::SRem, &[_, divisor])) =
                ssa.dag.as_pure(ssa.def(def).computed)
            {
                dataflow.facts.of(divisor).as_constant().filter(|&divisor| divisor != 0)?;
                first.get_or_insert((inst, divisor));
            }
        }
    }
    first
}

fn arms_agree<'a>(
    Analyses { ssa, .. }: &'a Analyses,
    stack: &mut FactStack<'a, Nvptx>,
    bypass: &Bypass,
) -> bool {
    stack.pop_to(0);
    let guard = ssa.guard(bypass.branch).expect("it is conditional");
    if stack.assume_bit(guard, bypass.is_fast_if, bypass.branch).is_none() {
        return false;
    }
    let mut prover = Prover { dag: &ssa.dag, stack };
    let mut phis = ssa.phis_of(bypass.join).map(|phi| ssa.def(phi).value);
    phis.all(|phi| prover.are_equal(bypass.slow.incoming(ssa, phi), bypass.fast.incoming(ssa, phi)))
}

/// Compares the results of the two arms, given that the operands have passed the bypass's test.
struct Prover<'p, 'a> {
    dag: &'a Dag<Nvptx>,
    stack: &'p mut FactStack<'a, Nvptx>,
}

impl Prover<'_, '_> {
    fn are_equal(&mut self, slow: Value, fast: Value) -> bool {
        match (self.dag.as_pure(slow), self.dag.as_pure(fast)) {
            _ if slow == fast => true,
            (_, Some((Op::ZExt, &[narrow]))) => {
                self.is_low_part(slow, narrow, MAX_DEPTH) && self.fits(slow, narrow)
            }
            (Some((Op::Extract, &[wide, offset])), _) if self.dag.as_constant(offset) == Some(0) => {
                self.is_low_part(wide, fast, MAX_DEPTH)
            }
            _ => false,
        }
    }

    /// Whether `wide` has no bits above the width of `narrow`, and so is not negative either.
    fn fits(&mut self, wide: Value, narrow: Value) -> bool {
        self.stack.facts_here(wide).unsigned_max() >> self.dag.width(narrow) == 0
    }

    /// Whether `narrow` is `wide`, truncated.
    fn is_low_part(&mut self, wide: Value, narrow: Value, depth: u32) -> bool {
        let dag = self.dag;
        let width = dag.width(narrow);
        if dag.width(wide) <= width {
            return false;
        }
        if let Some(whole) = self.stack.facts_here(wide).as_constant()
            && let Some(part) = self.stack.facts_here(narrow).as_constant()
        {
            return Facts::constant(dag.width(wide), whole).extract(0, width).contains(part);
        }
        match (dag.as_pure(wide), dag.as_pure(narrow)) {
            (Some((Op::ZExt | Op::SExt, &[source])), _) if source == narrow => true,
            (_, Some((Op::Extract, &[source, offset]))) => {
                source == wide && dag.as_constant(offset) == Some(0)
            }
            (Some((op, &[a, b])), Some((same, &[low_a, low_b]))) if depth > 0 => {
                let is_alike = match (op, same) {
                    (Op::Add | Op::Sub | Op::Mul, _) => op == same,
                    (Op::UDiv | Op::SDiv, Op::UDiv) | (Op::URem | Op::SRem, Op::URem) => {
                        self.fits(a, low_a) && self.fits(b, low_b) && !self.stack.facts_here(b).contains(0)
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
