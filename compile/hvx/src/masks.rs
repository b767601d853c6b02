//! Respells the operations on masks that LLVM 22 compiles wrongly for HVX, or crashes on.
//!
//! It is right about a mask that a comparison makes, that logic or a shuffle changes, and that a `select`, an extension
//! or a masked access uses. The other operations are done on wider lanes.

use ptx_opt_ir::{
    Cast, Instruction, IntegerOp, Module, Op, Predicate, Result, Symbol, Type, TypeKind, Types, Value,
    quoted, stem,
};
use ptx_opt_lanes::{Edit, Editor, rewrite};

use crate::code::{BYTE, VECTOR_BYTES, hidden};

/// The bits of a scalar predicate. LLVM is right about a mask that has one lane for each.
const SCALAR_LANES: u32 = 8;
const WIDEST_INTEGER: u32 = 128;

/// `None` unless it is a mask that LLVM may get wrong.
pub fn mask_lanes(types: &Types, ty: Type) -> Option<u32> {
    types.lanes(ty).filter(|&lanes| lanes != 1 && lanes != SCALAR_LANES && types.width(ty) == 1)
}

/// Refuses the uses of a mask that have no other spelling here.
pub fn check(module: &Module, symbol: Symbol) -> Result<()> {
    let (types, function) = (&module.types, module[symbol].function().expect("it is a function"));
    for instruction in function.body.iter().flat_map(|body| body.instructions.values()) {
        let mut operands = instruction.operands.iter().map(|&it| module.type_of(function, it));
        let mut all = operands.clone().chain([instruction.ty]);
        let is_mask = |ty| mask_lanes(types, ty).is_some();
        let has_no_bytes = |ty| mask_lanes(types, ty).is_some_and(|it| it > WIDEST_INTEGER && it % 8 != 0);
        let construct = match (&instruction.op, module.intrinsic(instruction)) {
            (_, Some(name)) if name.starts_with("hexagon.") || name.starts_with("vector.reduce.") => continue,
            (_, Some(name)) if operands.any(is_mask) => {
                format!("a mask in {}", quoted(format!("@llvm.{name}")))
            }
            (Op::Masked(..), _) if operands.filter(|&it| is_mask(it)).count() > 1 => {
                "a masked access of bits".into()
            }
            (Op::Load(_) | Op::Store(_) | Op::Cast(Cast::Bits), _) if all.clone().any(has_no_bytes) => {
                "the layout of so long a mask that fills no whole bytes".into()
            }
            (Op::Load(_) | Op::Store(_), _) if all.any(|ty| !is_mask(ty) && holds_mask(types, ty)) => {
                "a mask in a struct or an array in memory".into()
            }
            _ => continue,
        };
        return Err(instruction.span.error(format!("{construct} is not supported for HVX")));
    }
    Ok(())
}

fn holds_mask(types: &Types, ty: Type) -> bool {
    match types.shape(ty) {
        &TypeKind::Array(1.., element) => holds_mask(types, element),
        TypeKind::Struct { fields, .. } => fields.iter().any(|&field| holds_mask(types, field)),
        _ => mask_lanes(types, ty).is_some(),
    }
}

pub fn respell(module: &mut Module, symbol: Symbol) {
    let count = module[symbol].function().map_or(0, |it| it.parameters.len() as u32);
    let mut parameters = None;
    rewrite(module, symbol, |editor, inst, _| {
        let parameters = parameters.get_or_insert_with(|| {
            Vec::from_iter((0..count).map(|it| received(editor, Value::Parameter(it))))
        });
        for operand in &mut editor.body.instructions[inst].operands {
            if let Value::Parameter(number) = *operand {
                *operand = parameters[number as usize];
            }
        }
        let instruction = editor.body.instructions[inst].clone();
        let result =
            with_other_operand(editor, &instruction).or_else(|| with_other_result(editor, &instruction));
        result.map_or(Edit::Keep, |it| Edit::Remove(Some(it)))
    });
}

/// A mask is passed in wider lanes, which LLVM would `trunc`.
fn received(editor: &mut Editor, value: Value) -> Value {
    let Some(lanes) = mask_lanes(&editor.module.types, editor.type_of(value)) else { return value };
    let wide = editor.cast(Cast::ZeroExtend, value, Type::integer(lane_width(lanes)));
    let ones = hidden(editor, editor.type_of(wide), 1);
    editor.compare(Predicate::Eq, wide, ones)
}

/// The same result, if the instruction's first operand is a mask and needs another spelling.
fn with_other_operand(editor: &mut Editor, instruction: &Instruction) -> Option<Value> {
    let (operands, ty) = (&instruction.operands[..], instruction.ty);
    let mask = *operands.first()?;
    let lanes = mask_lanes(&editor.module.types, editor.type_of(mask))?;
    Some(match instruction.op {
        Op::Cast(Cast::Bits) if editor.type_of(mask) != ty => {
            let packed = packed(editor, mask, lanes);
            editor.bits_as(packed, ty)
        }
        Op::Store(_) => {
            let packed = packed(editor, mask, lanes);
            repeat(editor, instruction, ty, &[packed, operands[1]])
        }
        Op::InsertElement => {
            let wide = widened(editor, mask, lane_width(lanes));
            let lane = editor.cast(Cast::SignExtend, operands[1], Type::integer(lane_width(lanes)));
            let changed = editor.add(Op::InsertElement, editor.type_of(wide), &[wide, lane, operands[2]]);
            narrowed(editor, changed)
        }
        // With a constant, it becomes logic.
        Op::Select
            if editor.type_of(mask) == ty
                && operands[1..].iter().all(|&it| editor.module.uniform_bits(it).is_none()) =>
        {
            let [a, b] = [1, 2].map(|at| widened(editor, operands[at], lane_width(lanes)));
            let chosen = editor.select(mask, a, b);
            narrowed(editor, chosen)
        }
        Op::Call(_) => {
            let name =
                stem(editor.module.intrinsic(instruction).filter(|it| it.starts_with("vector.reduce."))?)
                    .to_owned();
            let (wide, lane) = (widened(editor, mask, lane_width(lanes)), Type::integer(lane_width(lanes)));
            let name = format!("llvm.{name}.{}", editor.module.types.mangled(editor.type_of(wide)));
            let reduced = editor.call(&name, lane, &[wide]);
            editor.cast(Cast::Truncate, reduced, ty)
        }
        _ => return None,
    })
}

/// The same result, if that is a mask and needs another spelling.
fn with_other_result(editor: &mut Editor, instruction: &Instruction) -> Option<Value> {
    let (module, operands, ty) = (&*editor.module, &instruction.operands[..], instruction.ty);
    let lanes = mask_lanes(&module.types, ty)?;
    Some(match instruction.op {
        Op::Cast(Cast::Truncate) => {
            let zero = editor.number(editor.type_of(operands[0]), 0);
            compare_low_bits(editor, Predicate::Ne, operands[0], zero)
        }
        // `opt` would make it a `trunc`.
        Op::Compare(predicate) => {
            let and = editor.body.producer(operands[0]).filter(|it| {
                it.op == Op::Integer(IntegerOp::And) && module.uniform_bits(it.operands[1]) == Some(1)
            })?;
            compare_low_bits(editor, predicate, and.operands[0], operands[1])
        }
        Op::Cast(Cast::Bits) if editor.type_of(operands[0]) != ty => {
            let packed = packed_type(editor, lanes);
            let packed = editor.bits_as(operands[0], packed);
            unpacked(editor, packed, lanes)
        }
        Op::Load(_) => {
            let packed = packed_type(editor, lanes);
            let packed = repeat(editor, instruction, packed, operands);
            unpacked(editor, packed, lanes)
        }
        _ => return None,
    })
}

/// The instruction with other types. It stays volatile if it is.
fn repeat(editor: &mut Editor, instruction: &Instruction, ty: Type, operands: &[Value]) -> Value {
    let result = editor.add(instruction.op.clone(), ty, operands);
    editor.last().flags = instruction.flags;
    result
}

fn compare_low_bits(editor: &mut Editor, predicate: Predicate, value: Value, other: Value) -> Value {
    let ones = hidden(editor, editor.type_of(value), 1);
    let low = editor.integer(IntegerOp::And, value, ones);
    editor.compare(predicate, low, other)
}

/// The bytes of the kind of register that so many lanes belong in.
fn register_bytes(lanes: u32) -> u32 {
    if lanes < SCALAR_LANES { SCALAR_LANES } else { VECTOR_BYTES }
}

/// The width at which so many lanes come nearest to filling a register.
fn lane_width(lanes: u32) -> u32 {
    (8 * register_bytes(lanes) / lanes.next_power_of_two()).clamp(8, 32)
}

/// A sign extension that LLVM cannot undo.
fn widened(editor: &mut Editor, mask: Value, width: u32) -> Value {
    let ty = editor.module.types.shaped_like(editor.type_of(mask), Type::integer(width));
    let (ones, zeros) = (hidden(editor, ty, -1), editor.number(ty, 0));
    editor.select(mask, ones, zeros)
}

fn narrowed(editor: &mut Editor, wide: Value) -> Value {
    let zeros = editor.number(editor.type_of(wide), 0);
    editor.compare(Predicate::Ne, wide, zeros)
}

/// One that has a bit for each lane.
fn packed_type(editor: &mut Editor, lanes: u32) -> Type {
    let width = lane_width(lanes);
    if lanes.is_multiple_of(width) {
        editor.vector(lanes / width, Type::integer(width))
    } else {
        Type::integer(lanes)
    }
}

/// LLVM packs a mask rightly if it has a lane for each byte of a register.
fn packed(editor: &mut Editor, mask: Value, lanes: u32) -> Value {
    let (bytes, filled) = (widened(editor, mask, 8), lanes.next_multiple_of(register_bytes(lanes)));
    let zeros = editor.number(editor.type_of(bytes), 0);
    let bytes = editor.shuffle(bytes, zeros, (0..filled).map(|at| at.min(lanes)));
    let bits = narrowed(editor, bytes);
    if lanes <= WIDEST_INTEGER {
        let number = editor.bits_as(bits, Type::integer(filled));
        return editor.cast(Cast::Truncate, number, Type::integer(lanes));
    }
    let all = editor.vector(filled / 8, BYTE);
    let all = editor.bits_as(bits, all);
    editor.shuffle(all, all, 0..lanes / 8)
}

fn unpacked(editor: &mut Editor, mut packed: Value, lanes: u32) -> Value {
    let width = lane_width(lanes);
    if !lanes.is_multiple_of(width) {
        let filled = lanes.next_multiple_of(width);
        let (number, words) = (
            editor.cast(Cast::ZeroExtend, packed, Type::integer(filled)),
            editor.vector(filled / width, Type::integer(width)),
        );
        packed = editor.bits_as(number, words);
    }
    let copies = editor.shuffle(packed, packed, (0..lanes).map(|at| at / width));
    let bits = editor.numbers(Type::integer(width), (0..lanes).map(|at| 1 << (at % width)));
    let own = editor.integer(IntegerOp::And, copies, bits);
    editor.compare(Predicate::Eq, own, bits)
}
