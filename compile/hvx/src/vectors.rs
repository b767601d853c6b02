//! Respells the operations on ordinary vectors that LLVM 22 compiles wrongly for HVX.

use ptx_opt_ir::{Cast, Instruction, IntegerOp, Op, Predicate, Value};
use ptx_opt_lanes::{Edit, Editor};

use crate::code::{VECTOR_BYTES, WORD, hidden};

pub fn respell(editor: &mut Editor, instruction: &Instruction) -> Edit {
    let result = match (&instruction.op, &instruction.operands[..]) {
        _ if editor.module.types.lanes(instruction.ty).is_none() => None,
        (&Op::Integer(op @ (IntegerOp::LShr | IntegerOp::AShr)), &[value, amount]) => {
            shift(editor, op, value, amount)
        }
        (Op::InsertElement, &[vector, new, index]) => insert(editor, vector, new, index),
        _ => None,
    };
    result.map_or(Edit::Keep, |it| Edit::Remove(Some(it)))
}

/// LLVM takes a product that is shifted right by a constant for a fixed-point multiplication, and then keeps the bits
/// that the product should have lost.
fn shift(editor: &mut Editor, op: IntegerOp, value: Value, amount: Value) -> Option<Value> {
    let made_by = |value, op| editor.body.producer(value).filter(|it| it.op == Op::Integer(op));
    // A constant may have been added, which LLVM takes for rounding.
    let product = made_by(value, IntegerOp::Add).map_or(value, |sum| sum.operands[0]);
    made_by(product, IntegerOp::Mul)?;
    let amount = match editor.module.uniform_bits(amount) {
        Some(bits) => hidden(editor, editor.type_of(amount), bits as i32),
        // `llc` may still fold it into a constant.
        None => {
            let zeros = hidden(editor, editor.type_of(amount), 0);
            editor.integer(IntegerOp::Or, amount, zeros)
        }
    };
    Some(editor.integer(op, value, amount))
}

/// LLVM can go wrong at a variable index into a vector of several registers.
fn insert(editor: &mut Editor, vector: Value, new: Value, index: Value) -> Option<Value> {
    let (types, ty) = (&editor.module.types, editor.type_of(vector));
    let (lanes, index_width) = (types.lanes(ty)?, types.width(editor.type_of(index)));
    if index.as_constant().is_some() || lanes * types.width(ty) <= 8 * VECTOR_BYTES {
        return None;
    }
    let index = editor.cast(if index_width < 32 { Cast::ZeroExtend } else { Cast::Truncate }, index, WORD);
    let (indices, positions) = (editor.splat(index, lanes), editor.numbers(WORD, 0..lanes.into()));
    let (is_it, everywhere) = (editor.compare(Predicate::Eq, indices, positions), editor.splat(new, lanes));
    Some(editor.select(is_it, everywhere, vector))
}
