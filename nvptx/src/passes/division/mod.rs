//! Integer division. The machine has no such instruction: one of 32 bits takes about twenty, and one of 64 a call.
//!
//! Compilers therefore test whether both operands of a 64-bit division fit 32 bits, and divide in 32 bits if so (LLVM's
//! `BypassSlowDivision`). [`DIVISION_BYPASS`] gets rid of the phis at the end of such a bypass, in one of three ways. It
//! runs before `combine`, while both arms still show their divisions. [`expand`] runs after it.

mod bypass;
mod constant_divisor;
mod expansion;
mod remainders;
mod short_dividend;
mod side_exits;

use ptx_opt_dag::FactStack;

pub(super) use self::expansion::{expand, may_expand};
use super::{Pass, PassContext};
use crate::function::{Editor, Function};
use crate::nodes::Op;
use crate::opcode::Operation;
use crate::report::Unanalysed;

pub(crate) const DIVISION_BYPASS: Pass = Pass { name: "division-bypass", applies: divides, run };

fn divides(function: &Function) -> bool {
    function.has_operation(|it| matches!(it, Operation::Node(Op::UDiv | Op::SDiv | Op::URem | Op::SRem)))
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if bypass::find(editor, context.analyses).is_empty()
        || context.analyses.pin_hazards(editor).keeps_structure
    {
        return Ok(());
    }
    let analyses = &*context.analyses;
    let mut stack = FactStack::new(&analyses.ssa.dag, &analyses.target, &analyses.dataflow.facts);
    let mut remaining = Vec::new();
    for bypass in bypass::find(editor, analyses) {
        let is_gone = constant_divisor::remove_fast_arm(editor, analyses, &mut stack, &bypass)
            || short_dividend::remove_slow_arm(editor, analyses, &mut stack, &bypass);
        if !is_gone {
            remaining.push(bypass);
        }
    }
    // What has just changed is no longer as the analyses say, so it must not be cloned.
    if !editor.has_changed && context.strategy.clones_code() {
        side_exits::split_off_slow_arms(editor, analyses, &remaining);
    }
    Ok(())
}
