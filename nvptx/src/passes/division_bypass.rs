//! Removes the bypass of a 64-bit division whose divisor has turned out to be a constant.
//!
//! Compilers test whether both operands fit 32 bits, and divide in 32 bits if so (LLVM's `BypassSlowDivision`). By a
//! constant the wide division is a few instructions, so it can serve every case.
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
//!
//! It runs before `combine`, while both ways still show their divisions.

use ptx_opt_dag::{Block, Dag, FactStack, Inst, Mutability, Value};
use ptx_opt_known_bits::Facts;

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::function::{Editor, Function};
use crate::nodes::{Nvptx, Op};
use crate::opcode::Control;
use crate::reasons;
use crate::remarks::Evidence;
use crate::report::Unanalysed;

pub(crate) const DIVISION_BYPASS: Pass = Pass { name: "division-bypass", run };

/// How many operations deep the two ways are compared.
const MAX_DEPTH: u32 = 5;

/// One way of a branch, which computes nothing that the other way would not.
struct Bypass {
    branch: Inst,
    /// Whether the branch's guard passes on the way to it.
    is_taken: bool,
    block: Block,
    /// A division on the other way.
    division: Inst,
    divisor: Value,
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    // Few functions have a bypass to remove, and only those need their hazards looked for, which pins instructions.
    if find(editor, context.analyses).is_empty() || context.analyses.pin_hazards(editor).keeps_structure {
        return Ok(());
    }
    for Bypass { branch, is_taken, block, division, divisor } in find(editor, context.analyses) {
        for &inst in context.analyses.ssa.insts_of(block).iter().chain([&branch]) {
            if inst == branch && !is_taken {
                editor.remove_guard(inst);
            } else {
                editor.remove(inst);
            }
            editor.report(inst, reasons::NEEDLESS_FAST_PATH, || {
                [Evidence::ConstantDivisor { division, divisor }]
            });
        }
    }
    Ok(())
}

struct Finder<'a> {
    function: &'a Function<'a>,
    analyses: &'a Analyses,
    /// It is made when the first candidate turns up.
    stack: Option<FactStack<'a, Nvptx>>,
}

fn find(function: &Function, analyses: &Analyses) -> Vec<Bypass> {
    let mut finder = Finder { function, analyses, stack: None };
    let bypass_at = |&head: &Block| match *analyses.ssa.successors(head) {
        [(a, _), (b, _)] => finder.check(head, a, b).or_else(|| finder.check(head, b, a)),
        _ => None,
    };
    analyses.ssa.blocks().iter().filter_map(bypass_at).collect()
}

impl Finder<'_> {
    fn check(&mut self, head: Block, fast: Block, slow: Block) -> Option<Bypass> {
        let Analyses { ssa, target, dataflow, .. } = self.analyses;
        let (branch, is_taken) = ssa.edge_condition(head, fast)?;
        let (&[(join, fast_index)], &[(same, slow_index)]) = (ssa.successors(fast), ssa.successors(slow))
        else {
            return None;
        };
        let is_arm = |arm| ssa.predecessors(arm) == [head] && self.only_computes(arm);
        if join != same || !is_arm(fast) || !is_arm(slow) || !self.is_removable_branch(branch) {
            return None;
        }
        // A pragma might pass to the next instruction.
        if ssa.insts_of(fast).iter().chain([&branch]).any(|&inst| self.function.inst(inst).follows_pragma) {
            return None;
        }
        let (division, divisor) = self.constant_division(slow)?;

        let stack = self.stack.get_or_insert_with(|| FactStack::new(&ssa.dag, target, &dataflow.facts));
        stack.pop_to(0);
        stack.assume_bit(ssa.guard(branch)?, is_taken, branch)?;
        let mut prover = Prover { dag: &ssa.dag, stack };
        let agrees = ssa.phis_of(join).all(|phi| {
            let incoming = ssa.dag.operands(ssa.dag.node(ssa.def(phi).value));
            prover.are_equal(incoming[slow_index], incoming[fast_index])
        });
        agrees.then_some(Bypass { branch, is_taken, block: fast, division, divisor })
    }

    fn is_removable_branch(&self, inst: Inst) -> bool {
        self.function.inst(inst).control() == Control::Branch
            && self.analyses.ssa.mutability(inst) != Mutability::Pinned
    }

    fn only_computes(&self, block: Block) -> bool {
        let ssa = &self.analyses.ssa;
        ssa.insts_of(block).iter().all(|&inst| {
            ssa.is_replaceable(inst) && ssa.effect(inst).is_none() || self.is_removable_branch(inst)
        })
    }

    /// The block's first division with its divisor, if all of them are by constants.
    fn constant_division(&self, block: Block) -> Option<(Inst, Value)> {
        let Analyses { ssa, dataflow, .. } = self.analyses;
        let mut first = None;
        for &inst in ssa.insts_of(block) {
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
}

/// Compares the results of the two ways, given that the operands have passed the bypass's test.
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
