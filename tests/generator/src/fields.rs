//! Parts of values: bytes that are moved about, and bits that are changed but perhaps never used.

use crate::kernel::Kernel;
use crate::operands::{braces, literal, ones};
use crate::registers::Register;

impl Kernel {
    /// Puts a value together from the bytes of a few others.
    pub fn gather_bytes(&mut self) {
        let sources = [self.source(32), self.any_source(), self.any_source()];
        let (count, bits) = self.dice.pick(&[(4, 8), (2, 16), (4, 8), (4, 16), (8, 8), (2, 8)]);
        let pieces: Vec<Register> = (0..count)
            .map(|_| {
                let source = sources[self.dice.pick(&[0, 0, 0, 1, 1, 2])];
                let position = 8 * self.dice.below(source.width / 8);
                let (position, length) = (self.rarely_near(position), self.rarely_near(bits));
                self.field(source, position, length)
            })
            .collect();
        self.join_pieces(&pieces, bits);
    }

    fn rarely_near(&mut self, number: u32) -> u32 {
        if self.dice.one_in(8) { self.near(number) } else { number }
    }

    /// Moves pieces of `bits` to their places, the first lowest, and combines them in a register of the pool.
    pub fn join_pieces(&mut self, pieces: &[Register], bits: u32) {
        let width = (bits * pieces.len() as u32).next_multiple_of(32);
        let combine = format!("{}{width}", self.dice.pick(&["or.b", "or.b", "xor.b", "add.s"]));
        let mut whole = self.resize(pieces[0], width);
        for (lane, &piece) in (1..).zip(&pieces[1..]) {
            let (piece, position) = (self.resize(piece, width), self.rarely_near(lane * bits));
            whole = match self.dice.below(8) {
                6 => self.temporary(
                    width,
                    &format!("bfi.b{width}"),
                    format!("{piece}, {whole}, {position}, {bits}"),
                ),
                7 => self.temporary(
                    width,
                    &format!("mad.lo.s{width}"),
                    format!("{piece}, {:#x}, {whole}", 1u64 << position),
                ),
                _ => {
                    let placed =
                        self.temporary(width, &format!("shl.b{width}"), format!("{piece}, {position}"));
                    self.temporary(width, &combine, format!("{whole}, {placed}"))
                }
            };
        }
        self.keep(whole);
    }

    fn resize(&mut self, value: Register, width: u32) -> Register {
        let sign = if self.dice.one_in(8) { 's' } else { 'u' };
        if value.width == width { value } else { self.convert(value, sign, width) }
    }

    /// Tests a field, or its sign or some of its bits, often in a register that is narrower than its source.
    pub fn test_field(&mut self) {
        let (source, any_length) = (self.source(32), 1 + self.dice.below(17));
        let (position, length) =
            (self.dice.pick(&[0, 8, 16, 24, 3, 17]), self.dice.pick(&[8, 16, any_length]));
        let mut field = if self.dice.one_in(4) {
            let (other, selector) = (self.operand(32), self.dice.word() & 0xffff);
            self.temporary(32, "prmt.b32", format!("{source}, {other}, {selector:#x}"))
        } else {
            self.field(source, position, length)
        };
        if self.dice.one_in(2) {
            field = self.convert(field, 'u', 16);
        }
        let (width, sign) = (field.width, self.sign());
        self.note_write(field, length);
        let bound = match self.dice.below(4) {
            0 => {
                let bits = self.constant(width);
                field = self.temporary(width, &format!("and.b{width}"), format!("{field}, {bits:#x}"));
                0
            }
            1 => 0,
            2 => self.near_edge(field),
            _ => self.constant(length.min(width)),
        };
        self.compare(field, &literal(width, bound), sign);
        self.observe_latest();
    }

    /// Takes a lane of a lane, or of a value that has been shifted or masked.
    pub fn lane_of_result(&mut self) {
        let width = self.dice.pick(&[64, 32]);
        let (source, half) = (self.source(width), width / 2);
        if self.dice.one_in(2) {
            // The lane may then be in a register already.
            let lanes = self.dice.pick(&[2, width / 16]);
            self.unpack(source, lanes).into_iter().for_each(|lane| self.observe(lane));
        }
        let (opcode, operand) = match self.dice.one_in(2) {
            true => (self.dice.pick(&["shl.b", "shr.s", "shr.u"]), self.dice.pick(&[half, 16, 8]).into()),
            false => {
                (self.dice.pick(&["or.b", "and.b"]), ones(self.near(half)) << self.dice.pick(&[half, 0]))
            }
        };
        let mut value = self.intermediate(
            width,
            &format!("{opcode}{width}"),
            format!("{source}, {}", literal(width, operand)),
        );
        while value.width > 16 && (value.width == width || self.dice.one_in(2)) {
            let halves = [(); 2].map(|()| self.new_temporary(value.width / 2));
            self.line(format!("mov.b{} {}, {value};", value.width, braces(&halves)));
            value = self.dice.pick(&halves);
        }
        self.keep(value);
    }

    /// Some bits of a value, in one of the ways to get at them.
    fn field(&mut self, source: Register, position: u32, length: u32) -> Register {
        let (width, sign) = (source.width, self.sign_like('u'));
        let spelling = self.dice.below(4);
        if spelling == 0 && width > 16 {
            return self.temporary(
                width,
                &format!("bfe.{sign}{width}"),
                format!("{source}, {position}, {length}"),
            );
        }
        if spelling == 1 && (width, position % 8, length) == (32, 0, 8) {
            let (byte, fill) = (position / 8, if sign == 's' { 8 + position / 8 } else { 7 });
            return self.temporary(32, "prmt.b32", format!("{source}, 0, {:#x}", fill * 0x1110 + byte));
        }
        let shift = format!("shr.{}{width}", self.sign());
        let low = if position == 0 {
            source
        } else {
            self.temporary(width, &shift, format!("{source}, {position}"))
        };
        match length {
            8 | 16 if spelling == 2 => self.temporary(32, &format!("cvt.{sign}32.{sign}{length}"), low),
            _ => self.temporary(
                width,
                &format!("and.b{width}"),
                format!("{low}, {}", literal(width, ones(length))),
            ),
        }
    }

    /// Changes the bits around a field, or just inside it, then works on the value and uses only that field.
    pub fn partial_use(&mut self) {
        let mut value = self.any_source();
        let (width, any_length) = (value.width, 1 + self.dice.below(value.width));
        let length = self.dice.pick(&[8, width / 2, any_length]);
        let mut position = if self.dice.one_in(2) { self.dice.below(width - length + 1) } else { 0 };
        let outside = !(ones(self.near(length)) << self.rarely_near(position).min(width - 1));
        let (opcode, bits) = self.dice.pick(&[
            ("and.b", !outside),
            ("or.b", outside),
            ("xor.b", outside),
            ("add.s", outside & outside.wrapping_neg()),
            ("sub.s", outside),
        ]);
        value =
            self.temporary(width, &format!("{opcode}{width}"), format!("{value}, {}", literal(width, bits)));
        for _ in 0..self.dice.below(3) {
            let count = self.dice.below(9);
            let (opcode, rest) = match self.dice.below(6) {
                0 => (self.dice.pick(&["not.b", "neg.s", "abs.s"]), String::new()),
                1 => {
                    position = (position + count).min(width - 1);
                    ("shl.b", format!(", {count}"))
                }
                2 => {
                    position = position.saturating_sub(count);
                    (self.dice.pick(&["shr.u", "shr.s"]), format!(", {count}"))
                }
                3 => ("selp.b", format!(", {}, {}", self.operand(width), self.predicate())),
                _ => {
                    let opcodes = ["add.s", "sub.s", "mul.lo.s", "mul.hi.u", "xor.b", "and.b", "or.b"];
                    (self.dice.pick(&opcodes), format!(", {}", self.operand(width)))
                }
            };
            value = self.intermediate(width, &format!("{opcode}{width}"), format!("{value}{rest}"));
        }
        let field = self.field(value, position, length);
        self.note_write(field, length);
        self.keep(field);
    }
}
