//! Writes the instructions for a plan.

use ptx_opt_ir::{Access, Assembly, Attributes, Call, Cast, IntegerOp, Masked, Op, Predicate, Type, Value};
use ptx_opt_lanes::Editor;

use crate::plan::Plan;
use crate::scratch::Scratch;

pub const VECTOR_BYTES: u32 = 128;

pub const BYTE: Type = Type::integer(8);
const HALF: Type = Type::integer(16);
pub const WORD: Type = Type::integer(32);

/// Returns the result of a gather, which needs the scratch vector.
pub fn convert(
    editor: &mut Editor,
    plan: &Plan,
    operands: &[Value],
    scratch: Option<Scratch>,
) -> Option<Value> {
    let [pointers, mask, value] =
        if plan.is_gather { Masked::Gather } else { Masked::Scatter }.parts(operands);
    let ty = editor.type_of(value);
    let value = editor.cast(Cast::Bits, value, Type::integer(8 * plan.bytes));
    let all = editor.number(editor.type_of(mask), 1);
    let mask = if plan.is_masked { editor.add(Op::Freeze, editor.type_of(mask), &[mask]) } else { all };
    let mut base = editor.cast(Cast::FromPointer, plan.root, WORD);
    if plan.rounds_base {
        base = editor.with_number(IntegerOp::And, base, !u128::from(plan.unit() - 1));
    }
    let (addresses, bases) = (editor.cast(Cast::FromPointer, pointers, WORD), editor.splat(base, plan.lanes));
    let offsets = editor.integer(IntegerOp::Sub, addresses, bases);
    let offsets = editor.cast(Cast::Truncate, offsets, Type::integer(plan.offset_bits()));
    let mut writer = Writer { editor, plan, base };
    // A lane that is off may have poison for an offset, or one that an emulator would still read from.
    let offsets = writer.where_set(mask, offsets, 0);
    writer.fence();
    match scratch.filter(|_| plan.is_gather) {
        Some(scratch) => {
            let lanes = writer.gather(scratch, offsets, mask, value);
            Some(editor.bits_as(lanes, ty))
        }
        None => {
            writer.scatter(offsets, mask, value);
            None
        }
    }
}

struct Writer<'a, 'm> {
    editor: &'a mut Editor<'m>,
    plan: &'a Plan,
    base: Value,
}

impl Writer<'_, '_> {
    /// No thread waits for the scratch vector, since the one that has it may have been preempted by this one.
    fn gather(&mut self, scratch: Scratch, offsets: Value, mask: Value, passthrough: Value) -> Value {
        let (plan, base, is_claimed) = (self.plan, self.base, scratch.claim(self.editor));
        let at_once = |editor: &mut Editor| {
            let lanes = Writer { editor, plan, base }.gather_through(scratch.vector, offsets, mask);
            scratch.release(editor);
            lanes
        };
        let one_by_one = |editor: &mut Editor| Writer { editor, plan, base }.gather_by_loop(offsets);
        let lanes = self.editor.either(is_claimed, at_once, one_by_one);
        if self.plan.is_masked { self.editor.select(mask, lanes, passthrough) } else { lanes }
    }

    /// A lane that is off reads the start of the region.
    fn gather_by_loop(&mut self, offsets: Value) -> Value {
        let (editor, plan) = (&mut *self.editor, self.plan);
        let (offset_type, lane_type) = (Type::integer(plan.offset_bits()), Type::integer(8 * plan.bytes));
        let (result_type, pointer) = (editor.vector(plan.lanes, lane_type), editor.type_of(plan.root));
        // These are one place if their types are equal, and then each lane replaces its own offset.
        let (all_offsets, results) =
            (editor.temporary(editor.type_of(offsets)), editor.temporary(result_type));
        editor.add(Op::Store(Access::PLAIN), Type::VOID, &[offsets, all_offsets]);
        // Only a lane that is on shows that the base is aligned.
        let base = editor.with_number(IntegerOp::And, self.base, !u128::from(plan.bytes - 1));
        let (before, body, after) = (editor.current_block(), editor.label(), editor.label());
        let [zero, count] = [0, plan.lanes].map(|it| editor.number(WORD, it.into()));
        editor.jump(body);

        editor.start_block(body);
        let lane = editor.phi(before, zero);
        let [from, to] = [(all_offsets, offset_type), (results, lane_type)]
            .map(|(start, ty)| editor.add(Op::Offset(ty), editor.type_of(start), &[start, lane]));
        let offset = editor.add(Op::Load(Access::PLAIN), offset_type, &[from]);
        let offset = editor.cast(Cast::ZeroExtend, offset, WORD);
        let address = editor.integer(IntegerOp::Add, base, offset);
        let address = editor.cast(Cast::ToPointer, address, pointer);
        let value = editor.add(Op::Load(Access::PLAIN), lane_type, &[address]);
        editor.add(Op::Store(Access::PLAIN), Type::VOID, &[value, to]);
        let next = editor.with_number(IntegerOp::Add, lane, 1);
        editor.pass(lane, body, next);
        let is_done = editor.compare(Predicate::Eq, next, count);
        editor.branch(is_done, after, body);

        editor.start_block(after);
        self.fence();
        self.editor.add(Op::Load(Access::PLAIN), result_type, &[results])
    }

    fn gather_through(&mut self, scratch: Value, offsets: Value, mask: Value) -> Value {
        let unit = Type::integer(8 * self.plan.unit());
        let (ty, mut parts) = (self.editor.vector(self.register_lanes(), unit), Vec::new());
        for (predicate, offsets) in self.parts(offsets, mask) {
            let last_byte = self.editor.number(WORD, self.plan.last_byte.into());
            self.intrinsic(
                &self.plan.mnemonic(),
                Type::VOID,
                &[scratch, predicate, self.base, last_byte, offsets],
            );
            let access = Access { alignment: Some(VECTOR_BYTES.into()), ..Access::PLAIN };
            parts.push(self.editor.add(Op::Load(access), ty, &[scratch]));
        }
        self.fence();
        let units = self.editor.shuffle(parts[0], parts[parts.len() - 1], 0..self.plan.lanes);
        if self.plan.bytes == 1 {
            let (is_odd, high) = (self.is_odd(offsets), self.editor.with_number(IntegerOp::LShr, units, 8));
            let low = self.editor.select(is_odd, high, units);
            self.editor.cast(Cast::Truncate, low, BYTE)
        } else {
            units
        }
    }

    fn scatter(&mut self, offsets: Value, mask: Value, value: Value) {
        // Poison in one lane must not spread to its neighbours in a word.
        let mut units = self.editor.add(Op::Freeze, self.editor.type_of(value), &[value]);
        if self.plan.bytes == 1 {
            let both = self.editor.shuffle(units, units, (0..2 * self.plan.lanes).map(|at| at / 2));
            let halves = self.editor.vector(self.plan.lanes, HALF);
            units = self.editor.bits_as(both, halves);
        }
        let mask = self.last_to_each_address(offsets, mask);
        for (part, (predicate, offsets)) in (0..).zip(self.parts(offsets, mask)) {
            let (last_byte, values) =
                (self.editor.number(WORD, self.plan.last_byte.into()), self.register(units, part, false));
            self.intrinsic(
                &self.plan.mnemonic(),
                Type::VOID,
                &[predicate, self.base, last_byte, offsets, values],
            );
        }
        // The load waits for the release, which waits for the scatter.
        let vector = self.editor.vector(VECTOR_BYTES / 4, WORD);
        self.assembly("vmem($1+#0):scatter_release\n$0 = vmem($1+#0)", "=v,r,~{memory}", vector);
    }

    /// The hardware writes lanes in any order, so those that a later one would overwrite are switched off.
    fn last_to_each_address(&mut self, offsets: Value, mask: Value) -> Value {
        if self.plan.clashes.is_empty() {
            return mask;
        }
        // A byte can have any 16-bit offset, so the key of a lane that is off then needs more bits.
        let needs_word = self.plan.bytes == 1 && self.plan.last_byte == u32::from(u16::MAX);
        let wide = if needs_word { self.editor.cast(Cast::ZeroExtend, offsets, WORD) } else { offsets };
        let keys = self.where_set(mask, wide, !0);
        let (ty, lanes) = (self.editor.type_of(keys), self.plan.lanes);
        let (step, none) =
            (8 * VECTOR_BYTES / self.editor.module.types.width(ty), self.editor.number(ty, !0));
        // LLVM shifts lanes cheaply only within whole registers.
        let starts = (0..lanes).step_by(step as usize);
        let registers =
            Vec::from_iter(starts.map(|start| self.editor.shuffle(keys, none, start..start + step)));
        let mut kept =
            Vec::from_iter((0..registers.len()).map(|own| self.unless_repeated(&registers[own..], step)));
        while kept.len() > 1 {
            let both = 2 * lanes / kept.len() as u32;
            kept = kept.chunks(2).map(|pair| self.editor.shuffle(pair[0], pair[1], 0..both)).collect();
        }
        let keys = self.editor.shuffle(kept[0], kept[0], 0..lanes);
        self.editor.compare(Predicate::Ne, keys, none)
    }

    /// The first register of keys, with all ones for each key that comes again. A register has `lanes` of them.
    fn unless_repeated(&mut self, registers: &[Value], lanes: u32) -> Value {
        let (own, none) = (registers[0], self.editor.number(self.editor.type_of(registers[0]), !0));
        let bits = self.editor.vector(lanes, Type::BIT);
        let mut is_repeated = self.editor.number(bits, 0);
        for &distance in self.plan.clashes.iter().filter(|&&it| it < lanes * registers.len() as u32) {
            let (first, shift) = ((distance / lanes) as usize, distance % lanes);
            let next = registers.get(first + 1).copied().unwrap_or(none);
            let later = self.editor.shuffle(registers[first], next, shift..shift + lanes);
            let is_equal = self.editor.compare(Predicate::Eq, own, later);
            is_repeated = self.editor.integer(IntegerOp::Or, is_repeated, is_equal);
        }
        self.editor.select(is_repeated, none, own)
    }

    /// The predicate, which has a bit for each byte, and the offsets of each instruction.
    fn parts(&mut self, offsets: Value, mask: Value) -> Vec<(Value, Value)> {
        let mut enabled = self.editor.cast(Cast::SignExtend, mask, Type::integer(8 * self.plan.unit()));
        let mut offsets = offsets;
        if self.plan.bytes == 1 {
            let [high, low] =
                [0xff00, 0xff].map(|bits| self.editor.number(self.editor.type_of(enabled), bits));
            let is_odd = self.is_odd(offsets);
            let byte = self.editor.select(is_odd, high, low);
            enabled = self.editor.integer(IntegerOp::And, enabled, byte);
            offsets = self.editor.with_number(IntegerOp::And, offsets, !1);
        }
        let (bits, every_byte) = (self.editor.vector(VECTOR_BYTES, Type::BIT), self.editor.number(WORD, !0));
        let count = self.plan.lanes.div_ceil(self.register_lanes());
        let part = |part| {
            let bytes = self.register(enabled, part, false);
            let is_pair = self.plan.offset_bits() > 8 * self.plan.unit();
            (self.intrinsic("vandvrt", bits, &[bytes, every_byte]), self.register(offsets, part, is_pair))
        };
        (0..count).map(part).collect()
    }

    fn register_lanes(&self) -> u32 {
        VECTOR_BYTES / self.plan.unit()
    }

    /// The lanes of one instruction as words, filled up with zeros. A pair has the even lanes first.
    fn register(&mut self, vector: Value, part: u32, is_pair: bool) -> Value {
        let (lanes, zeros) = (self.register_lanes(), self.editor.number(self.editor.type_of(vector), 0));
        let position = |at: u32| part * lanes + if is_pair { 2 * at % lanes + 2 * at / lanes } else { at };
        let picked = self.editor.shuffle(vector, zeros, (0..lanes).map(position));
        let words = self.editor.vector((VECTOR_BYTES / 4) << u32::from(is_pair), WORD);
        self.editor.bits_as(picked, words)
    }

    fn is_odd(&mut self, offsets: Value) -> Value {
        let low = self.editor.cast(Cast::Truncate, offsets, HALF);
        let (bit, zero) = (
            self.editor.with_number(IntegerOp::And, low, 1),
            self.editor.number(self.editor.type_of(low), 0),
        );
        self.editor.compare(Predicate::Ne, bit, zero)
    }

    fn where_set(&mut self, mask: Value, value: Value, otherwise: u128) -> Value {
        let other = self.editor.number(self.editor.type_of(value), otherwise);
        if self.plan.is_masked { self.editor.select(mask, value, other) } else { value }
    }

    fn intrinsic(&mut self, name: &str, result: Type, arguments: &[Value]) -> Value {
        self.editor.call(&format!("llvm.hexagon.V6.{name}.128B"), result, arguments)
    }

    fn fence(&mut self) {
        self.assembly("", "r,~{memory}", Type::VOID);
    }

    /// It takes the root. The intrinsics only have that as a number, so LLVM would move other accesses across them.
    fn assembly(&mut self, text: &str, constraints: &str, result: Type) {
        assembly(self.editor, text, constraints, result, self.plan.root);
    }
}

/// A small number in each lane of this type, which LLVM cannot see and so cannot fold.
pub fn hidden(editor: &mut Editor, ty: Type, number: i32) -> Value {
    let (lane, lanes) = (editor.module.types.lane(ty), editor.module.types.lanes(ty).unwrap_or(1));
    let cast = if editor.module.types.width(lane) < 32 { Cast::Truncate } else { Cast::SignExtend };
    let word = editor.number(WORD, number as u128);
    let word = assembly(editor, "", "=r,0", WORD, word);
    let scalar = editor.cast(cast, word, lane);
    editor.splat(scalar, lanes)
}

/// It has side effects if it clobbers memory.
fn assembly(editor: &mut Editor, text: &str, constraints: &str, result: Type, operand: Value) -> Value {
    let has_side_effects = constraints.contains("~{memory}");
    let assembly = Assembly { text: text.into(), constraints: constraints.into(), has_side_effects };
    let call = Call { arguments: vec![Attributes::default()], assembly: Some(assembly), ..Call::default() };
    editor.add(Op::Call(call.into()), result, &[operand])
}
