//! The shapes that the rules look for, each as often just wrong as just right.

use crate::kernel::Kernel;
use crate::operands::{braces, ones};
use crate::registers::Register;

impl Kernel {
    /// Writes `mnemonic` with a new destination as wide as `source`, and returns that.
    fn derive(&mut self, mnemonic: &str, source: Register, rest: &str, significant: u32) -> Register {
        let result = if self.dice.one_in(4) { source } else { self.destination(source.width, 0) };
        self.note_write(result, significant);
        self.instruction(format!("{mnemonic}{} {result}, {source}{rest}", source.width));
        result
    }

    /// A mask that is redundant, or one bit short of it.
    pub fn mask(&mut self) {
        let width = self.width();
        let mut source = self.source(width);
        let length = self.near_significant(source);
        match self.dice.below(12) {
            0..=3 => _ = self.derive("and.b", source, &format!(", {:#x}", ones(length)), length),
            4 => {
                let low = self.dice.below(5);
                let (shift, count) = (format!("shr.{}", self.sign()), format!(", {low}"));
                if self.dice.one_in(2) {
                    source = self.derive("shl.b", source, &count, length + low);
                }
                if self.dice.one_in(2) {
                    let alignment = self.dice.pick(&[1, 1, 2]) << low;
                    self.derive("and.b", source, &format!(", -{alignment}"), length + low);
                } else {
                    let down = self.derive(&shift, source, &count, length);
                    self.derive("shl.b", down, &count, length + low);
                }
            }
            5..=8 => {
                let (first, other) = (self.constant(width), self.constant(width));
                let near = self.dice.pick(&[
                    first,
                    !first,
                    other,
                    first ^ 1 << (length % width),
                    first & other,
                    !first & other,
                ]);
                let register = self.source(width).to_string();
                let operands = match self.dice.one_in(4) {
                    true => [register.clone(), register],
                    false => [first, near].map(|bits| format!("{:#x}", bits & ones(width))),
                };
                for operand in operands {
                    let opcode = self.dice.pick(&["and.b", "or.b", "and.b", "xor.b"]);
                    source = self.derive(opcode, source, &format!(", {operand}"), length);
                }
            }
            9 if self.dice.one_in(2) => {
                let mask = self.constant(width);
                let part = self.intermediate(width, &format!("and.b{width}"), format!("{source}, {mask:#x}"));
                self.derive("sub.s", source, &format!(", {part}"), length);
            }
            _ => self.field_mask(),
        }
    }

    /// A mask or an extension, in one of its other spellings.
    fn field_mask(&mut self) {
        let (source, sign) = (self.source(32), self.sign());
        let length = self.near_significant(source);
        let (mnemonic, rest) = match self.dice.below(if self.is_recent { 5 } else { 3 }) {
            0 => (format!("bfe.{sign}"), format!(", 0, {length}")),
            1 => {
                let second = if self.dice.one_in(4) { self.source(32).to_string() } else { "0".into() };
                (
                    "prmt.b".into(),
                    format!(
                        ", {second}, {}",
                        self.dice.pick(&["0x7770", "0x7710", "0x8880", "0x9910", "0x3210", "0x7654"])
                    ),
                )
            }
            2 => ("lop3.b".into(), format!(", {:#x}, {}, 0xc0", ones(length), self.operand(32))),
            _ => (format!("szext.{}.{sign}", self.dice.pick(&["clamp", "wrap"])), format!(", {length}")),
        };
        self.derive(&mnemonic, source, &rest, length);
    }

    /// Two shifts by constants, of which the first may just lose a bit.
    pub fn shift_twice(&mut self) {
        let mut value = self.any_source();
        let (width, spare) = (value.width, value.width - self.near_significant(value));
        let shifts = [spare, self.dice.below(spare + 1), self.dice.below(8), self.dice.below(width)];
        for _ in 0..2 + self.dice.below(2) {
            let (opcode, count) =
                (self.dice.pick(&["shl.b", "shr.u", "shl.b", "shr.u", "shr.s"]), self.dice.pick(&shifts));
            value = self.intermediate(width, &format!("{opcode}{width}"), format!("{value}, {count}"));
        }
        self.keep(value);
    }

    /// Conversions between any types and registers, and extension by two shifts.
    pub fn extension(&mut self) {
        let width = self.width();
        let mut source = self.source(width);
        if self.dice.one_in(5) {
            let count = format!(", {}", width - self.near_significant(source));
            let (up, shift) = (self.derive("shl.b", source, &count, width), format!("shr.{}", self.sign()));
            self.derive(&shift, up, &count, self.significant(source));
            return;
        }
        for _ in 0..=self.dice.below(2) {
            let (result_width, from_sign) = (self.width(), self.sign());
            let to_sign = self.sign_like(from_sign);
            let [from, to] =
                [source.width, result_width].map(|register| self.dice.pick(&[register, register, 8, 16]));
            let can_saturate =
                to < from || (from_sign, to_sign) == ('s', 'u') || (to == from && from_sign != to_sign);
            let saturate = if can_saturate && self.dice.one_in(5) { ".sat" } else { "" };
            let result = self.destination(result_width, self.significant(source).min(from).min(to));
            self.instruction(format!("cvt{saturate}.{to_sign}{to}.{from_sign}{from} {result}, {source}"));
            source = result;
        }
    }

    /// Packing and unpacking in either order, with something between them.
    pub fn lanes(&mut self) {
        let (width, lanes) = self.dice.pick(&[(32, 2), (32, 2), (64, 2), (64, 4)]);
        match self.dice.below(10) {
            0..=4 => {
                let parts: Vec<Register> = (0..lanes).map(|_| self.source(width / lanes)).collect();
                let packed = self.pack(&parts);
                let keep = |kernel: &mut Self, (lane, &part): (u32, &Register)| {
                    ones(kernel.near_significant(part)) << (lane * part.width)
                };
                let mask: u64 = (0..).zip(&parts).map(|lane| keep(self, lane)).sum();
                let between = match self.dice.below(6) {
                    0..=2 => self.derive("and.b", packed, &format!(", {mask:#x}"), width),
                    3 => {
                        let (opcode, count) =
                            (self.dice.pick(&["shl.b", "shr.u", "shr.s", "or.b"]), self.count(width));
                        self.derive(opcode, packed, &format!(", {count}"), width)
                    }
                    _ => packed,
                };
                self.unpack(between, lanes);
            }
            5..=7 => {
                let whole = self.source(width);
                let mut parts = self.unpack(whole, lanes);
                if self.dice.one_in(2) {
                    for &part in &parts {
                        let mask = self.constant(part.width);
                        self.line(format!("and.b{} {part}, {part}, {mask:#x};", part.width));
                    }
                }
                if self.dice.one_in(3) {
                    parts.swap(0, 1);
                }
                self.pack(&parts);
            }
            8 if self.is_recent => {
                let halves = braces(&[self.source(64), self.source(64)]);
                let results = braces(&self.destinations(64, 64, 2));
                self.line(format!("mov.b128 %quad, {halves}; mov.b128 {results}, %quad;"));
            }
            _ => {
                let (whole, result) = (self.source(32), self.destination(32, 32));
                let order = self
                    .dice
                    .pick(&[[0, 1, 2, 3], [0, 1, 0, 1], [2, 3, 0, 1], [3, 2, 1, 0]])
                    .map(|lane| format!("%c{lane}"));
                self.line(format!("mov.b32 {{%c0, %c1, %c2, %c3}}, {whole};"));
                let (byte, sign) = (self.dice.below(4), self.sign());
                match self.dice.one_in(2) {
                    true => self.instruction(format!("cvt.{sign}32.{sign}8 {result}, %c{byte}")),
                    false => self.instruction(format!("mov.b32 {result}, {}", braces(&order))),
                }
            }
        }
    }

    fn pack(&mut self, parts: &[Register]) -> Register {
        let width = parts.iter().map(|part| part.width).sum();
        let mut operands: Vec<String> = parts.iter().map(Register::to_string).collect();
        if self.dice.one_in(8) {
            operands[1] = "0".into();
        }
        let packed = self.destination(width, width);
        self.instruction(format!("mov.b{width} {packed}, {}", braces(&operands)));
        packed
    }

    pub fn unpack(&mut self, whole: Register, lanes: u32) -> Vec<Register> {
        let (width, lane_width) = (whole.width, whole.width / lanes);
        let parts = self.destinations(lane_width, lane_width, lanes);
        let mut names: Vec<String> = parts.iter().map(Register::to_string).collect();
        if self.dice.one_in(4) {
            // Each lane by an instruction of its own, as LLVM writes it.
            self.instruction(format!("cvt.u{lane_width}.u{width} {}, {whole}", parts[0]));
            names[0] = "unused".into();
            self.line(format!("{{ .reg .b{lane_width} unused; mov.b{width} {}, {whole}; }}", braces(&names)));
        } else {
            self.instruction(format!("mov.b{width} {}, {whole}", braces(&names)));
        }
        parts
    }

    /// An operation with a neutral operand, or with the same operand twice.
    pub fn identity(&mut self) {
        let width = self.width();
        let source = self.source(width);
        let significant = self.significant(source);
        let opcode = self.dice.pick(&[
            "add.s", "sub.s", "mul.lo.s", "and.b", "or.b", "xor.b", "shl.b", "shr.u", "shr.s", "not.b",
        ]);
        let rest = match self.dice.below(3) {
            _ if opcode == "not.b" => {
                let inverted = self.derive(opcode, source, "", width);
                self.derive(opcode, inverted, "", significant);
                return;
            }
            2 if !opcode.starts_with("sh") => format!(", {source}"),
            _ => format!(", {}", self.dice.pick(&[0, 0, 1])),
        };
        self.derive(opcode, source, &rest, significant);
    }

    /// Copies, swaps, and trips through registers that have a type.
    pub fn copy(&mut self) {
        let width = self.width();
        let source = self.source(width);
        match self.dice.below(4) {
            0 => _ = self.derive("mov.b", source, "", self.significant(source)),
            1 => {
                let (bits, result) = (self.constant(width), self.destination(width, 0));
                self.note_write(result, u64::BITS - bits.leading_zeros());
                self.instruction(format!("mov.b{width} {result}, {bits:#x}"));
            }
            2 => {
                let [a, b, spare] = self.destinations(width, self.significant(source), 3)[..] else {
                    unreachable!()
                };
                self.line(format!(
                    "mov.b{width} {spare}, {a}; mov.b{width} {a}, {b}; mov.b{width} {b}, {spare};"
                ));
            }
            _ => {
                let (source, typed) = (self.source(32), self.dice.pick(&["%float", "%unsigned", "%signed"]));
                let [first, second] = [(); 2].map(|()| ones(self.near_significant(source)));
                let result = self.destination(32, self.significant(source));
                self.line(format!(
                    "and.b32 {typed}, {source}, {first:#x}; and.b32 {result}, {typed}, {second:#x};"
                ));
            }
        }
    }
}
