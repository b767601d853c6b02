//! Respells the masked accesses that stay.
//!
//! LLVM 22 scalarizes most of them, and then tests the wrong bits of their masks. For the other loads it reads whole
//! registers, even from a page in which no lane is on.

use ptx_opt_ir::{Cast, Instruction, IntegerOp, Masked, Op, Predicate, Type, Value};
use ptx_opt_lanes::{Edit, Editor};

use crate::code::{BYTE, VECTOR_BYTES, WORD};
use crate::masks::mask_lanes;

/// The smallest that Hexagon has.
const PAGE_BYTES: u32 = 4096;

#[derive(Clone, Copy)]
struct Access {
    kind: Masked,
    alignment: u64,
    lanes: u32,
    pointer: Value,
    mask: Value,
    /// What is stored, or the passthrough.
    value: Value,
}

pub fn respell(editor: &mut Editor, instruction: &Instruction) -> Edit {
    let Op::Masked(kind, alignment) = instruction.op else { return Edit::Keep };
    let ([pointer, mask, value], types) = (kind.parts(&instruction.operands), &editor.module.types);
    let Some(lanes) = mask_lanes(types, editor.type_of(mask)) else { return Edit::Keep };
    let (access, width) =
        (Access { kind, alignment, lanes, pointer, mask, value }, types.width(editor.type_of(value)));
    let fills_registers =
        matches!(width, 8 | 16 | 32) && (VECTOR_BYTES / 2..=PAGE_BYTES).contains(&(lanes * width / 8));
    let result = match kind {
        _ if editor.module.uniform_bits(mask).is_some() => return Edit::Keep,
        Masked::Load if fills_registers => access.load_within_page(editor),
        Masked::Store if fills_registers => access.as_integers(editor),
        _ => access.lane_by_lane(editor),
    };
    Edit::Remove(kind.is_load().then_some(result))
}

impl Access {
    fn add(self, editor: &mut Editor) -> Value {
        let (op, Self { pointer, mask, value, .. }) = (Op::Masked(self.kind, self.alignment), self);
        match self.kind.is_load() {
            true => editor.add(op, editor.type_of(value), &[pointer, mask, value]),
            false => editor.add(op, Type::VOID, &[value, pointer, mask]),
        }
    }

    /// The address of a place on the stack, in the address space of the access.
    fn spare(self, editor: &mut Editor, ty: Type) -> Value {
        let (spare, pointer) = (editor.temporary(ty), editor.module.types.lane(editor.type_of(self.pointer)));
        editor.cast(Cast::Space, spare, pointer)
    }

    /// Leaves LLVM no mask to test: every lane is on, and those that were off go to the stack.
    fn lane_by_lane(self, editor: &mut Editor) -> Value {
        let (lane, mut pointers) = (editor.module.types.lane(editor.type_of(self.value)), self.pointer);
        if !self.kind.is_scattered() {
            let (ty, steps) = (
                editor.vector(self.lanes, editor.type_of(pointers)),
                editor.numbers(WORD, 0..self.lanes.into()),
            );
            pointers = editor.add(Op::Offset(lane), ty, &[pointers, steps]);
        }
        let spare = self.spare(editor, lane);
        let spares = editor.splat(spare, self.lanes);
        let unmasked = Self {
            kind: if self.kind.is_load() { Masked::Gather } else { Masked::Scatter },
            alignment: self.alignment.min(editor.module.types.layout(lane).alignment),
            pointer: editor.select(self.mask, pointers, spares),
            mask: editor.number(editor.type_of(self.mask), 1),
            ..self
        };
        let result = unmasked.add(editor);
        if self.kind.is_load() { editor.select(self.mask, result, self.value) } else { result }
    }

    /// LLVM would scalarize lanes of other types.
    fn as_integers(self, editor: &mut Editor) -> Value {
        let (types, ty) = (&editor.module.types, editor.type_of(self.value));
        let (lane, integer) = (types.lane(ty), Type::integer(types.width(ty)));
        let [there, back] =
            if types.space(ty).is_some() { [Cast::FromPointer, Cast::ToPointer] } else { [Cast::Bits; 2] };
        let result = Self { value: editor.cast(there, self.value, integer), ..self }.add(editor);
        if self.kind.is_load() { editor.cast(back, result, lane) } else { result }
    }

    /// Whole registers can be read if they lie in one page and a lane is on. If none is, they are read from the stack.
    fn load_within_page(self, editor: &mut Editor) -> Value {
        let bytes = self.lanes * editor.module.types.width(editor.type_of(self.value)) / 8;
        let bytes = bytes.next_power_of_two().max(VECTOR_BYTES);
        let is_any_on =
            editor.call(&format!("llvm.vector.reduce.or.v{}i1", self.lanes), Type::BIT, &[self.mask]);
        let registers = editor.vector(bytes, BYTE);
        let spare = self.spare(editor, registers);
        let pointer = editor.select(is_any_on, self.pointer, spare);
        let whole = Self { pointer, alignment: self.alignment.min(VECTOR_BYTES.into()), ..self };
        if self.alignment >= bytes.into() {
            return whole.as_integers(editor);
        }
        let address = editor.cast(Cast::FromPointer, pointer, WORD);
        let in_page = editor.with_number(IntegerOp::And, address, (PAGE_BYTES - 1).into());
        let last_start = editor.number(WORD, (PAGE_BYTES - bytes).into());
        let fits = editor.compare(Predicate::Ule, in_page, last_start);
        editor.either(fits, |editor| whole.as_integers(editor), |editor| self.lane_by_lane(editor))
    }
}
