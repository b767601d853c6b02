//! Works round a fault of `ptxas` 13.5. If the amount of a 64-bit shift comes straight from an `.f32` instruction, it converts
//! that float to an integer instead of taking its bits. It is right once a copy stands between the two.
//!
//! ```text
//! ld.global.f32 %r1, [%rd1];               ld.global.f32 %r1, [%rd1];
//! shl.b64 %rd3, %rd2, %r1;         =>      mov.b32 %t, %r1;   shl.b64 %rd3, %rd2, %t;
//! ```
//!
//! Any optimization can remove such a copy, so this pass runs after them all.

use ptx_opt_dag::{Inst, Register};
use rustc_hash::FxHashSet;

use super::{Pass, PassContext};
use crate::cost::WORD;
use crate::function::{Editor, Function, NewInst};
use crate::nodes::Op;
use crate::opcode::Operation;
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const AVOID_FLOAT_SHIFTS: Pass =
    Pass { name: "avoid-float-shifts", applies: |function| !find(function).is_empty(), run };

fn run(editor: &mut Editor, _: &mut PassContext) -> Result<(), Unanalysed> {
    for (shift, amount) in find(editor) {
        let (copy, operand) = (editor.fresh_register(WORD), editor.source_use(shift, 1));
        editor.insert_before(shift, [NewInst::copy(WORD, copy, amount)]);
        editor.replace_operand(operand, copy.into());
        editor.report(shift, reasons::SAFE_SHIFT, || None);
    }
    Ok(())
}

/// Each such shift, with its amount.
fn find(function: &Function) -> Vec<(Inst, Register)> {
    let long_shift = |inst| match function.inst(inst).opcode.operation()? {
        Operation::Node(Op::Shl | Op::LShr | Op::AShr) if function.sources(inst)[0].ty.width > WORD => {
            Some((inst, function.sources(inst)[1].register()?))
        }
        _ => None,
    };
    let mut shifts = Vec::from_iter(function.insts().filter_map(long_shift));
    if !shifts.is_empty() {
        let writers = function.insts().filter(|&inst| may_write_float(function, inst));
        let floats = FxHashSet::from_iter(writers.flat_map(|inst| function.written_registers(inst)));
        shifts.retain(|(_, amount)| floats.contains(amount));
    }
    shifts
}

fn may_write_float(function: &Function, inst: Inst) -> bool {
    let opcode = &function.inst(inst).opcode;
    match opcode.operation() {
        Some(_) => function.results(inst).iter().any(|result| result.ty.is_float()),
        None => opcode.mnemonic.contains("f32"),
    }
}
