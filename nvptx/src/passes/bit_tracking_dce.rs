//! Bit-tracking dead-code elimination: drops work on bits that nothing demands.
//!
//! ```text
//! and.b32 %r2, %r1, 255;             mov.b32 %r2, %r1;
//! st.global.u8 [%rd1], %r2;    =>    st.global.u8 [%rd1], %r2;
//! ```
//!
//! It changes what a register holds, so no other change may rest on the same facts: in
//! `a = x & 255; b = a & 255`, known bits erase the second AND and this pass the first.

use std::rc::Rc;

use ptx_opt_dag::{Def, DemandedBits, Inst};

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::function::{Editor, Function, NewInst, OperandValue};
use crate::reasons;
use crate::remarks::Evidence;
use crate::report::Unanalysed;

pub(crate) const BIT_TRACKING_DCE: Pass = Pass { name: "bit-tracking-dce", applies: |_| true, run };

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    // Few functions have anything to drop, and only those need their hazards looked for, which pins instructions.
    if !context.strategy.changes_accesses_and_unused_bits()
        || find(editor, context.analyses).1.is_empty()
        || context.analyses.pin_hazards(editor).keeps_structure
    {
        return Ok(());
    }
    let analyses = &*context.analyses;
    let (demanded, needless) = find(editor, analyses);
    let demanded = Rc::new(demanded);
    for (inst, def, source) in needless {
        let register = analyses.ssa.def(def).register;
        let copy = NewInst::copy(analyses.ssa.register_width(register), register, source);
        editor.replace(inst, [copy.guarded(editor.guard(inst))]);
        editor.report(inst, reasons::UNUSED_BITS, || {
            [Evidence::PartlyDemanded { def, demanded: Rc::clone(&demanded) }, Evidence::ConstantOperands]
        });
    }
    Ok(())
}

/// The demanded bits, and each instruction that a copy can replace, with its result and the source of that copy.
fn find(function: &Function, analyses: &Analyses) -> (DemandedBits, Vec<(Inst, Def, OperandValue)>) {
    let demanded = DemandedBits::for_simplification(&analyses.ssa, &analyses.dataflow.facts);
    let needless = |&inst: &Inst| {
        let def = replaceable_result(function, analyses, inst)?;
        Some((inst, def, sufficient_source(function, analyses, &demanded, inst, def)?))
    };
    let needless = analyses.ssa.insts().iter().filter_map(needless).collect();
    (demanded, needless)
}

/// The one result of an instruction that a `mov` could take the place of.
fn replaceable_result(function: &Function, Analyses { ssa, .. }: &Analyses, inst: Inst) -> Option<Def> {
    if !ssa.is_replaceable(inst) || ssa.effect(inst).is_some() || function.results(inst).len() != 1 {
        return None;
    }
    let def = ssa.defs_of(inst).next()?;
    matches!(ssa.register_width(ssa.def(def).register), 16 | 32 | 64).then_some(def)
}

/// What has all the demanded bits of an instruction's result without its work.
fn sufficient_source(
    function: &Function,
    Analyses { ssa, dataflow, .. }: &Analyses,
    demanded: &DemandedBits,
    inst: Inst,
    def: Def,
) -> Option<OperandValue> {
    let data = ssa.def(def);
    if demanded.of(data.value) == 0 {
        // A user may be alive for the sake of its other operands. Without one, `combine` deletes the instruction.
        let is_alive =
            |&(user, _): &(Inst, _)| ssa.defs_of(user).any(|result| demanded.of(ssa.def(result).value) != 0);
        let is_worth_clearing =
            ssa.users(def).iter().any(is_alive) && dataflow.facts.of(data.value).as_constant().is_none();
        return is_worth_clearing.then_some(OperandValue::Immediate(0));
    }
    let sufficient = demanded.sufficient_operand(&ssa.dag, &dataflow.facts, data.computed)?;
    let mut sources = ssa.used_defs(inst).map(|source| ssa.def(source));
    let source = sources.find(|source| source.value == sufficient && !ssa.is_pinned(source.register))?;
    function.can_name(source.register, inst).then_some(source.register.into())
}
