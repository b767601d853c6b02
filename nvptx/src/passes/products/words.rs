//! Takes the sum out of two products of words.
//!
//! ```text
//! mad.wide.s32 %rd2, %r1, 4, %rd1;    =>    mul.wide.s32 %t, %r1, 4;     add.s64 %rd2, %rd1, %t;
//!
//! mul.hi.u32 %r3, %r1, %r2;           =>    mul.wide.u32 %t, %r1, %r2;   mov.b64 {%low, %r3}, %t;
//! add.s32 %r4, %r3, %r1;                    add.s32 %r4, %r3, %r1;
//! ```
//!
//! `ptxas` makes one machine instruction of the first pair, and shares it among addresses that differ by a constant. Of
//! `mad.wide` by a power of two it makes two. The high product it would fuse with its sum, but the fused instruction takes a
//! pair of registers as its addend, and filling those costs two more.

use ptx_opt_dag::{Inst, Register};

use super::{is_plain_addition, plain_product};
use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::opcode::Part;
use crate::reasons;

/// Whether it saves a whole instruction depends on how registers are allocated.
const SAVING: u32 = ONE / 2;

pub(super) fn is_candidate(function: &Function, inst: Inst) -> bool {
    plain_product(function, inst).is_some_and(|product| match (product.part, function.sources(inst)) {
        _ if product.factor_width != WORD => false,
        (Part::Wide, [_, factor, _]) => factor.is_immediate(),
        (Part::High, [_, _]) => true,
        _ => false,
    })
}

/// Returns what it has saved at each instruction.
pub(super) fn expand(editor: &mut Editor, Analyses { ssa, .. }: &Analyses) -> Vec<(Inst, u32)> {
    let mut saved = Vec::new();
    for &inst in ssa.insts() {
        let Some(def) = is_candidate(editor, inst).then(|| ssa.plain_result(inst)).flatten() else {
            continue;
        };
        let is_summed = matches!(*ssa.users(def), [(user, _)] if is_plain_addition(editor, user));
        if editor.sources(inst).len() == 3 || is_summed {
            split(editor, inst, ssa.def(def).register);
            saved.push((inst, SAVING));
        }
    }
    saved
}

fn split(editor: &mut Editor, inst: Inst, result: Register) {
    let is_signed = plain_product(editor, inst).expect("it is one").signed;
    let sources = Vec::from_iter(editor.sources(inst).iter().map(|source| source.value));
    let mut code = Sequence::new(editor);
    let wide = code.add(if is_signed { "mul.wide.s32" } else { "mul.wide.u32" }, &sources[..2]);
    let copy = match sources.get(2) {
        Some(&addend) => NewInst::copy(64, result, code.add("add.s64", &[addend, wide.into()])),
        None => NewInst::copy(WORD, result, code.unpack_words(wide)[1]),
    };
    let code = code.finish();
    editor.replace(inst, code.into_iter().chain([copy]));
    editor.report(inst, reasons::SPLIT_PRODUCT, || None);
}
