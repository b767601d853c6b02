//! If-converts a bypass whose dividend always fits 32 bits. Its slow arm is taken only for a greater divisor, and then the
//! quotient is 0 and the remainder is the dividend.
//!
//! ```text
//!     @%p1 bra FAST;
//!     div.u64 %rd3, %rd1, %rd2;
//!     bra.uni DONE;
//! FAST:                               =>
//!     div.u32 %r3, %r1, %r2;                 div.u32 %r3, %r1, %r2;
//!     cvt.u64.u32 %rd3, %r3;                 cvt.u64.u32 %rd3, %r3;
//! DONE:                                      selp.b64 %rd3, %rd3, 0, %p1;
//! ```

use ptx_opt_dag::{Def, FactStack, Inst, Ssa, Value};
use ptx_opt_syntax::Type;

use super::bypass::Bypass;
use crate::analyses::Analyses;
use crate::cost::WORD;
use crate::function::{Editor, NewInst, OperandValue, Predicate};
use crate::nodes::{Nvptx, Op};
use crate::opcode::Spelling;
use crate::reasons;
use crate::remarks::Evidence;

/// What the slow arm passes to a phi.
enum SlowResult {
    Constant(u64),
    /// It is in its register at the branch.
    Earlier(Def),
}

/// Returns whether it has.
pub(super) fn remove_slow_arm<'a>(
    editor: &mut Editor,
    Analyses { ssa, .. }: &'a Analyses,
    stack: &mut FactStack<'a, Nvptx>,
    bypass: &Bypass,
) -> bool {
    let &Bypass { branch, is_fast_if, .. } = bypass;
    let Some(&last) = bypass.fast.insts.iter().rfind(|&&inst| !editor.inst(inst).may_jump) else {
        return false;
    };
    let Some(results) = slow_results(ssa, stack, bypass) else { return false };
    let can_copy = |(phi, result): &(Def, SlowResult)| {
        let register = ssa.def(*phi).register;
        let can_read = match *result {
            SlowResult::Constant(_) => true,
            SlowResult::Earlier(def) => editor.can_name(ssa.def(def).register, branch),
        };
        can_read && editor.can_name(register, last) && matches!(ssa.register_width(register), 16 | 32 | 64)
    };
    if !results.iter().all(can_copy) {
        return false;
    }

    // The fast arm may overwrite any register.
    let guard = editor.guard(branch).expect("it is conditional");
    let is_slow = Predicate { register: editor.fresh_register(1), runs_if: guard.runs_if != is_fast_if };
    let mut saves = vec![NewInst::copy(1, is_slow.register, guard.register)];
    let mut selects = Vec::new();
    for (phi, result) in results {
        let register = ssa.def(phi).register;
        let width = ssa.register_width(register);
        let source = match result {
            SlowResult::Constant(bits) => OperandValue::Immediate(bits),
            SlowResult::Earlier(def) => {
                let saved = editor.fresh_register(width);
                saves.push(NewInst::copy(width, saved, ssa.def(def).register));
                saved.into()
            }
        };
        let [if_true, if_false] =
            if is_slow.runs_if { [source, register.into()] } else { [register.into(), source] };
        let spelling = Spelling::Typed("selp", Type::untyped(width));
        selects.push(NewInst::compute(spelling, register, &[if_true, if_false, is_slow.register.into()]));
    }
    editor.insert_before(branch, saves);
    editor.insert_after(last, selects);
    for &inst in bypass.slow.insts.iter().chain([&branch]) {
        if inst == branch && is_fast_if {
            editor.remove_guard(inst);
        } else {
            editor.remove(inst);
        }
        let text = "this arm is taken only if the divisor is greater than any dividend";
        editor.report(inst, reasons::SHORT_DIVIDEND, || [Evidence::Stated { text, source: None }]);
    }
    true
}

/// For each phi that something reads.
fn slow_results(
    ssa: &Ssa<Nvptx>,
    stack: &mut FactStack<Nvptx>,
    bypass: &Bypass,
) -> Option<Vec<(Def, SlowResult)>> {
    stack.pop_to(0);
    stack.assume_bit(ssa.guard(bypass.branch)?, !bypass.is_fast_if, bypass.branch)?;
    // Any other way round a division may well be the common one.
    let mut divisors = bypass.fast.insts.iter().filter_map(|&inst| whole_divisor(ssa, inst));
    if !divisors.any(|divisor| stack.facts_here(divisor).unsigned_min() >> WORD != 0) {
        return None;
    }
    let mut results = Vec::new();
    for phi in ssa.phis_of(bypass.join).filter(|&phi| ssa.is_used(phi)) {
        let value = bypass.slow.incoming(ssa, ssa.def(phi).value);
        let result = match stack.facts_here(value).as_constant() {
            Some(bits) => SlowResult::Constant(bits.try_into().ok()?),
            None => {
                let value = dividend_if_remainder(ssa, stack, value).unwrap_or(value);
                let operands = bypass.slow.insts.iter().flat_map(|&inst| ssa.used_defs(inst));
                let mut earlier = operands.chain([ssa.incoming(phi)[bypass.slow.index]]);
                let is_at_hand = |&def: &Def| {
                    ssa.def(def).value == value
                        && ssa.dominates(def, bypass.branch)
                        && ssa.reaches(def, bypass.branch)
                        && !ssa.is_pinned(ssa.def(def).register)
                };
                SlowResult::Earlier(earlier.find(is_at_hand)?)
            }
        };
        results.push((phi, result));
    }
    Some(results)
}

/// The 64-bit number whose low word an instruction divides by.
fn whole_divisor(ssa: &Ssa<Nvptx>, inst: Inst) -> Option<Value> {
    let (Op::UDiv | Op::URem, &[_, low]) = ssa.dag.as_pure(ssa.def(ssa.defs_of(inst).next()?).computed)?
    else {
        return None;
    };
    let (Op::Extract, &[whole, _]) = ssa.dag.as_pure(low)? else { return None };
    Some(whole)
}

/// The dividend, if the value is its remainder by a greater number.
fn dividend_if_remainder(ssa: &Ssa<Nvptx>, stack: &mut FactStack<Nvptx>, value: Value) -> Option<Value> {
    let (op, &[dividend, other]) = ssa.dag.as_pure(value)? else { return None };
    let [first, second] = [dividend, other].map(|operand| stack.facts_here(operand));
    let is_dividend = match op {
        Op::URem => first.unsigned_max() < second.unsigned_min(),
        Op::SRem => first.signed_min() >= 0 && first.signed_max() < second.signed_min(),
        Op::Sub => second.as_constant() == Some(0),
        _ => false,
    };
    is_dividend.then_some(dividend)
}
