//! Respells the ways of making a mask that LLVM 22 compiles wrongly for HVX, or crashes on.

use ptx_opt_ir::{Cast, Instruction, IntegerOp, Module, Op, Predicate, Symbol, Type, Value};
use ptx_opt_lanes::{Edit, Editor, rewrite};

use crate::code::{VECTOR_BYTES, WORD, assembly};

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
        respelt(editor, &instruction).map_or(Edit::Keep, |it| Edit::Remove(Some(it)))
    });
}

/// A mask is passed in wider lanes, which LLVM would `trunc`.
fn received(editor: &mut Editor, parameter: Value) -> Value {
    let (types, ty) = (&editor.module.types, editor.type_of(parameter));
    let lanes = types.lanes(ty).unwrap_or(1);
    let Some(width) = lane_width(lanes).filter(|_| types.width(ty) == 1) else { return parameter };
    let wide = editor.cast(Cast::ZeroExtend, parameter, Type::integer(width));
    let ones = hidden_ones(editor, wide);
    editor.compare(Predicate::Eq, wide, ones)
}

/// The same result, if the instruction needs another spelling.
fn respelt(editor: &mut Editor, instruction: &Instruction) -> Option<Value> {
    let (module, operands, ty) = (&*editor.module, &instruction.operands[..], instruction.ty);
    let lanes = module.types.lanes(ty).filter(|_| module.types.width(ty) == 1)?;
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
            let packed = packed_type(editor, lanes)?;
            let packed = editor.bits_as(operands[0], packed);
            unpacked(editor, packed, lanes)
        }
        Op::Load(access) if instruction.flags.is_empty() && access.ordering.is_none() => {
            let packed = packed_type(editor, lanes)?;
            let packed = editor.add(Op::Load(access), packed, operands);
            unpacked(editor, packed, lanes)
        }
        _ => return None,
    })
}

fn compare_low_bits(editor: &mut Editor, predicate: Predicate, value: Value, other: Value) -> Value {
    let ones = hidden_ones(editor, value);
    let low = editor.integer(IntegerOp::And, value, ones);
    editor.compare(predicate, low, other)
}

/// A vector like this one, with a 1 in each lane that an optimizer cannot see.
fn hidden_ones(editor: &mut Editor, model: Value) -> Value {
    let (types, ty) = (&editor.module.types, editor.type_of(model));
    let (lane, lanes) = (types.lane(ty), types.lanes(ty).unwrap_or(1));
    let cast = if types.width(lane) < 32 { Cast::Truncate } else { Cast::ZeroExtend };
    let one = editor.number(WORD, 1);
    let one = assembly(editor, "", "=r,0", WORD, one);
    let one = editor.cast(cast, one, lane);
    editor.splat(one, lanes)
}

/// The width at which so many lanes fill a register.
fn lane_width(lanes: u32) -> Option<u32> {
    matches!(lanes, 32 | 64 | 128).then(|| 8 * VECTOR_BYTES / lanes)
}

fn packed_type(editor: &mut Editor, lanes: u32) -> Option<Type> {
    lane_width(lanes).map(|width| editor.vector(lanes / width, Type::integer(width)))
}

fn unpacked(editor: &mut Editor, packed: Value, lanes: u32) -> Value {
    let width = editor.module.types.width(editor.type_of(packed));
    let copies = editor.shuffle(packed, packed, (0..lanes).map(|at| at / width));
    let bits = editor.numbers(Type::integer(width), (0..lanes).map(|at| 1 << (at % width)));
    let own = editor.integer(IntegerOp::And, copies, bits);
    editor.compare(Predicate::Eq, own, bits)
}
