//! Writes products of words as `mul.wide`: two without their sum, and the two halves of one product together.
//!
//! ```text
//! mad.wide.s32 %rd2, %r1, 4, %rd1;    =>    mul.wide.s32 %t, %r1, 4;     add.s64 %rd2, %rd1, %t;
//!
//! mul.hi.u32 %r3, %r1, %r2;           =>    mul.wide.u32 %t, %r1, %r2;   mov.b64 {%low, %r3}, %t;
//! add.s32 %r4, %r3, %r1;                    add.s32 %r4, %r3, %r1;
//!
//! mul.hi.u32 %r3, %r1, %r2;           =>    mul.wide.u32 %t, %r1, %r2;   mov.b64 {%r4, %r3}, %t;
//! mul.lo.s32 %r4, %r1, %r2;
//! ```
//!
//! `ptxas` makes one machine instruction of the first pair, and shares it among addresses that differ by a constant. Of
//! `mad.wide` by a power of two it makes two. The high product it would fuse with its sum, but the fused instruction takes a
//! pair of registers as its addend, and filling those costs two more. It joins the two halves by itself
//! only if no other product lies between them.

use ptx_opt_dag::{Inst, Register, Ssa};
use rustc_hash::FxHashMap;

use super::{factor_values, is_plain_addition, plain_product};
use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::nodes::Nvptx;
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
    for [high, low] in halves(editor, ssa) {
        join(editor, ssa, high, low);
        saved.push((low, ONE));
    }
    for &inst in ssa.insts() {
        let is_left = !editor.inst(inst).is_removed;
        let Some(def) = (is_left && is_candidate(editor, inst)).then(|| ssa.plain_result(inst)).flatten()
        else {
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

/// High products, each with the low product of the same factors in its block. No sum could take in the low one.
fn halves(function: &Function, ssa: &Ssa<Nvptx>) -> Vec<[Inst; 2]> {
    let is_summed = |inst| {
        ssa.defs_of(inst).flat_map(|def| ssa.users(def)).all(|&(user, _)| is_plain_addition(function, user))
    };
    let products = ssa.insts().iter().filter_map(|&inst| Some((inst, plain_product(function, inst)?)));
    let (mut single, mut pairs) = (FxHashMap::default(), Vec::new());
    for (position, (inst, product)) in products.enumerate() {
        let is_high = product.part == Part::High;
        let is_half = product.factor_width == WORD
            && function.sources(inst).len() == 2
            && ssa.plain_result(inst).is_some()
            && (is_high || product.part == Part::Low && !is_summed(inst));
        if !is_half {
            continue;
        }
        let key = (ssa.block_of(inst), factor_values(function, ssa, inst));
        match single.remove(&(key, !is_high)) {
            Some((earlier, _)) if earlier + 1 == position => {}
            Some((_, other)) => pairs.push(if is_high { [inst, other] } else { [other, inst] }),
            None => _ = single.insert((key, is_high), (position, inst)),
        }
    }
    pairs
}

fn join(editor: &mut Editor, ssa: &Ssa<Nvptx>, high: Inst, low: Inst) {
    let first = if ssa.defs_of(high).all(|def| ssa.dominates(def, low)) { high } else { low };
    let is_signed = plain_product(editor, high).expect("it is one").signed;
    let factors = [0, 1].map(|position| editor.sources(first)[position].value);
    let mut code = Sequence::new(editor);
    let wide = code.add(if is_signed { "mul.wide.s32" } else { "mul.wide.u32" }, &factors);
    let words = code.unpack_words(wide);
    let code = code.finish();
    editor.insert_before(first, code);
    for (inst, word) in [low, high].into_iter().zip(words) {
        let result = editor.written_registers(inst).next().expect("it has one");
        editor.replace(inst, [NewInst::copy(WORD, result, word)]);
        editor.report(inst, reasons::WHOLE_PRODUCT, || None);
    }
}
