//! Works round a fault of `ptxas` 13.5. If only bits 16 to 31 are unpacked from a value that a load of one or two bytes has
//! extended, it takes the low bits instead. It looks through copies, conversions and choices to do so, but is right about shifts.
//!
//! ```text
//! ld.global.u8 %r1, [%rd1];                ld.global.u8 %r1, [%rd1];
//! selp.b32 %r3, %r1, %r2, %p1;       =>    selp.b32 %r3, %r1, %r2, %p1;
//! mov.b32 {_, %rs1}, %r3;                  shr.b32 %t, %r3, 16;   cvt.u16.u32 %rs1, %t;
//! ```
//!
//! Any pass can bring that form about, if only by removing another use, so this one runs last.

use ptx_opt_dag::{Inst, Register};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Pass, PassContext};
use crate::cost::WORD;
use crate::function::OperandValue::Immediate;
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::nodes::Op;
use crate::opcode::Operation;
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const AVOID_LOAD_UNPACKS: Pass =
    Pass { name: "avoid-load-unpacks", applies: |function| !find(function).is_empty(), run };

const HIGH_HALF: std::ops::Range<u32> = WORD / 2..WORD;

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    let ssa = &context.analyses.ssa;
    for inst in find(editor) {
        let lanes = Vec::from_iter(lanes(editor, inst));
        let is_read = |register| {
            let mut defs = ssa.defs_of(inst).filter(|&def| ssa.def(def).register == register);
            ssa.is_pinned(register)
                || defs.any(|def| !ssa.users(def).is_empty() || !ssa.phi_users(def).is_empty())
        };
        if lanes.iter().any(|&(offset, register)| HIGH_HALF.contains(&offset) && is_read(register)) {
            shift_out(editor, inst, &lanes);
        }
    }
    Ok(())
}

fn shift_out(editor: &mut Editor, unpack: Inst, lanes: &[(u32, Register)]) {
    let (source, width, guard) =
        (editor.sources(unpack)[0], editor.results(unpack)[0].ty.width, editor.guard(unpack));
    let (mut code, mut writes) = (Sequence::new(editor), Vec::new());
    for &(offset, result) in lanes {
        // The source may be a float register, which only an untyped shift can read.
        let shifted =
            code.add(&format!("shr.b{}", source.ty.width), &[source.value, Immediate(offset.into())]);
        // A half may go to a float register, which no conversion of integers can write.
        writes.push(match width {
            8 => NewInst::resize(false, (width, result), (source.ty.width, shifted)),
            _ => NewInst::copy(
                width,
                result,
                code.add(&format!("cvt.u{width}.u{}", source.ty.width), &[shifted.into()]),
            ),
        });
    }
    let code = code.finish();
    editor.replace(unpack, code.into_iter().chain(writes.into_iter().map(|write| write.guarded(guard))));
    editor.report(unpack, reasons::SAFE_UNPACK, || None);
}

/// The offset and the register of each lane that an unpack writes.
fn lanes(function: &Function, unpack: Inst) -> impl Iterator<Item = (u32, Register)> {
    (0..)
        .zip(function.results(unpack))
        .filter_map(|(lane, result)| Some((lane * result.ty.width, result.register.expand()?)))
}

/// It goes by registers, not by values, so that it needs no analysis.
fn find(function: &Function) -> Vec<Inst> {
    let operation = |inst| function.inst(inst).opcode.operation();
    let mut unpacks = Vec::from_iter(function.insts().filter(|&inst| {
        operation(inst) == Some(Operation::Unpack)
            && lanes(function, inst).any(|(offset, _)| HIGH_HALF.contains(&offset))
    }));
    if unpacks.is_empty() {
        return unpacks;
    }
    let (mut pending, mut copies) = (Vec::new(), FxHashMap::<Register, Vec<Inst>>::default());
    for inst in function.insts() {
        let sources = function.sources(inst);
        let copied = match operation(inst) {
            Some(Operation::Load(load, 1)) if load.access.memory_width < WORD => {
                pending.push(inst);
                &[]
            }
            Some(Operation::Move | Operation::Convert { .. }) => sources,
            Some(Operation::Node(Op::And)) if sources[1].is_immediate() => sources,
            Some(Operation::Node(Op::Select)) => &sources[..2],
            Some(Operation::Pack) if sources[0].ty.width >= WORD => sources,
            Some(Operation::Unpack) if function.results(inst)[0].ty.width >= WORD => sources,
            _ => &[],
        };
        copied
            .iter()
            .filter_map(|source| source.register())
            .for_each(|it| copies.entry(it).or_default().push(inst));
    }
    let mut loaded = FxHashSet::default();
    while let Some(inst) = pending.pop() {
        let new = function.written_registers(inst).filter(|&register| loaded.insert(register));
        pending.extend(new.filter_map(|register| copies.get(&register)).flatten());
    }
    unpacks.retain(|&inst| function.sources(inst)[0].register().is_some_and(|it| loaded.contains(&it)));
    unpacks
}
