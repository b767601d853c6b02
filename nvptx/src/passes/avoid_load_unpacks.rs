//! Works round a fault of `ptxas` 13.5. If only bits 16 to 31 are unpacked from a value that a load of one or two bytes has
//! extended, it takes the low bits instead. It looks through copies, conversions, choices, shuffles, local memory and calls to
//! do so, but is right about shifts.
//!
//! ```text
//! ld.global.u8 %r1, [%rd1];                ld.global.u8 %r1, [%rd1];
//! selp.b32 %r3, %r1, %r2, %p1;       =>    selp.b32 %r3, %r1, %r2, %p1;
//! mov.b32 {_, %rs1}, %r3;                  shr.b32 %t, %r3, 16;   cvt.u16.u32 %rs1, %t;
//! ```
//!
//! Any optimization can bring that form about, if only by removing another use, so this pass runs after them all.

use std::ops::Range;

use ptx_opt_dag::{Inst, Register};
use ptx_opt_syntax::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Pass, PassContext};
use crate::cost::WORD;
use crate::function::OperandValue::{self, Immediate};
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::nodes::Op;
use crate::opcode::Operation;
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const AVOID_LOAD_UNPACKS: Pass = Pass {
    name: "avoid-load-unpacks",
    applies: |function| !find(function, Origins::Possible).is_empty(),
    run,
};

const HIGH_HALF: Range<u32> = WORD / 2..WORD;

/// Which short loads to reckon with.
#[derive(Clone, Copy, PartialEq)]
enum Origins {
    /// Those that reach the unpack through registers.
    Seen,
    /// Also any that could come from a place into which `ptxas` can see and this pass cannot.
    Possible,
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    let ssa = &context.analyses.ssa;
    let seen = FxHashSet::from_iter(find(editor, Origins::Seen));
    for inst in find(editor, Origins::Possible) {
        let lanes = Vec::from_iter(lanes(editor, inst));
        let is_read = |register| {
            let mut defs = ssa.defs_of(inst).filter(|&def| ssa.def(def).register == register);
            ssa.is_pinned(register)
                || defs.any(|def| !ssa.users(def).is_empty() || !ssa.phi_users(def).is_empty())
        };
        let reads =
            |bits: Range<u32>| lanes.iter().any(|&(offset, it)| bits.contains(&offset) && is_read(it));
        // `ptxas` may find the low half dead. But shifts can cost an instruction, so a used low half counts
        // as enough protection unless the load is in sight.
        if reads(HIGH_HALF) && (seen.contains(&inst) || !reads(0..HIGH_HALF.start)) {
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
fn find(function: &Function, origins: Origins) -> Vec<Inst> {
    let operation = |inst| function.inst(inst).opcode.operation();
    let mut unpacks = Vec::from_iter(function.insts().filter(|&inst| {
        operation(inst) == Some(Operation::Unpack)
            && lanes(function, inst).any(|(offset, _)| HIGH_HALF.contains(&offset))
    }));
    if unpacks.is_empty() {
        return unpacks;
    }
    let has_frame = !function.signature.is_kernel
        || function.symbols.values().any(|symbol| symbol.space == Space::Local)
        || function.has_calls();
    let (mut pending, mut copies) = (Vec::new(), FxHashMap::<Register, Vec<Inst>>::default());
    if origins == Origins::Possible {
        pending.extend(function.registers.keys().filter(|&register| function.is_parameter(register)));
    }
    for inst in function.insts() {
        if is_short_load(function, inst)
            || origins == Origins::Possible && hides_origin(function, inst, has_frame)
        {
            pending.extend(function.written_registers(inst));
        } else if may_copy(function, inst) {
            for register in function.operands_of(inst).filter_map(|(_, operand)| operand.register()) {
                copies.entry(register).or_default().push(inst);
            }
        }
    }
    let mut loaded = FxHashSet::default();
    while let Some(register) = pending.pop() {
        if loaded.insert(register) {
            let users = copies.get(&register).into_iter().flatten();
            pending.extend(users.flat_map(|&inst| function.written_registers(inst)));
        }
    }
    unpacks.retain(|&inst| function.sources(inst)[0].register().is_some_and(|it| loaded.contains(&it)));
    unpacks
}

fn is_short_load(function: &Function, inst: Inst) -> bool {
    let operation = function.inst(inst).opcode.operation();
    matches!(operation, Some(Operation::Load(load, 1)) if load.access.memory_width < WORD)
}

/// Whether its result comes from local memory, another function or a vector register.
fn hides_origin(function: &Function, inst: Inst, has_frame: bool) -> bool {
    let opcode = &function.inst(inst).opcode;
    match opcode.operation() {
        Some(Operation::Load(load, _)) => match load.access.space {
            None | Some(Space::Param) => has_frame,
            Some(space) => space == Space::Local,
        },
        Some(_) => function.sources(inst).iter().any(|source| source.value == OperandValue::Unknown),
        None => matches!(opcode.mnemonic.split('.').next(), Some("call" | "ld" | "mov")),
    }
}

/// Whether `ptxas` may take an operand for the result itself.
fn may_copy(function: &Function, inst: Inst) -> bool {
    let (opcode, sources) = (&function.inst(inst).opcode, function.sources(inst));
    match opcode.operation() {
        Some(Operation::Move | Operation::Convert { .. } | Operation::Node(Op::Select)) => true,
        Some(Operation::Node(Op::And)) => sources[1].is_immediate(),
        Some(Operation::Pack) => sources[0].ty.width >= WORD,
        Some(Operation::Unpack) => function.results(inst)[0].ty.width >= WORD,
        Some(_) => false,
        None => opcode.mnemonic.starts_with("shfl."),
    }
}
