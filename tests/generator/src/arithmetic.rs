//! Every integer instruction, on operands that overflow, saturate and sit at the width.

use crate::kernel::Kernel;

impl Kernel {
    pub fn arithmetic(&mut self) {
        if self.dice.one_in(4) {
            return self.word_instruction();
        }
        let (width, sign) = (self.width(), self.sign());
        let (a, b) = (self.source(width), self.operand(width));
        let bits = self.significant(a);
        let (mnemonic, operands, result_width, significant) = match self.dice.below(20) {
            0..=2 => {
                (format!("{}.b", self.dice.pick(&["and", "or", "xor"])), format!("{a}, {b}"), width, bits)
            }
            3..=5 => {
                (format!("{}.{sign}", self.dice.pick(&["add", "sub"])), format!("{a}, {b}"), width, bits + 1)
            }
            6..=8 => {
                let count = self.count(width);
                let amount =
                    if self.dice.one_in(4) { self.source(32).to_string() } else { count.to_string() };
                match self.dice.below(3) {
                    0 => ("shl.b".into(), format!("{a}, {amount}"), width, bits + count),
                    _ => (format!("shr.{sign}"), format!("{a}, {amount}"), width, bits.saturating_sub(count)),
                }
            }
            9 => (format!("{}.{sign}", self.dice.pick(&["min", "max"])), format!("{a}, {b}"), width, bits),
            10 => return self.divide(a, &b, sign),
            11 => (self.dice.pick(&["not.b", "neg.s", "abs.s", "cnot.b"]).into(), a.to_string(), width, bits),
            12 | 13 => ("selp.b".into(), format!("{a}, {b}, {}", self.predicate()), width, bits),
            14..=16 => {
                let part = self.dice.pick(&["lo", "lo", "hi", if width < 64 { "wide" } else { "lo" }]);
                let result_width = if part == "wide" { 2 * width } else { width };
                match self.dice.one_in(2).then(|| self.operand(result_width)) {
                    Some(addend) => (
                        format!("mad.{part}.{sign}"),
                        format!("{a}, {b}, {addend}"),
                        result_width,
                        2 * bits + 1,
                    ),
                    None => (format!("mul.{part}.{sign}"), format!("{a}, {b}"), result_width, 2 * bits),
                }
            }
            17 if width > 16 => {
                let opcode =
                    self.dice.pick(&["popc.b", "clz.b", "bfind.u", "bfind.s", "bfind.shiftamt.u", "brev.b"]);
                (opcode.into(), a.to_string(), if opcode == "brev.b" { width } else { 32 }, width.ilog2() + 1)
            }
            18 if width > 16 => {
                let (position, length) = (self.field_amount(width), self.field_amount(width));
                let significant = length.parse().unwrap_or(width);
                match self.dice.one_in(3) {
                    true => ("bfi.b".into(), format!("{a}, {b}, {position}, {length}"), width, width),
                    false => {
                        (format!("bfe.{sign}"), format!("{a}, {position}, {length}"), width, significant)
                    }
                }
            }
            _ => (format!("sad.{sign}"), format!("{a}, {b}, {}", self.operand(width)), width, bits + 1),
        };
        let result = self.destination(result_width, significant);
        self.instruction(format!("{mnemonic}{width} {result}, {operands}"));
    }

    /// At 64 bits, a position or length above 255 has no agreed meaning.
    fn field_amount(&mut self, width: u32) -> String {
        let amount = self.amount(width);
        if width == 32 || !amount.starts_with('%') {
            return amount;
        }
        let mask = self.dice.pick(&[7, 63, 255]);
        self.line(format!("and.b32 {amount}, {amount}, {mask};"));
        amount
    }

    /// The instructions that only have 32 bits.
    fn word_instruction(&mut self) {
        let (sign, overflow) = (self.sign(), self.dice.pick(&["clamp", "wrap"]));
        let (a, b, c) = (self.source(32), self.operand(32), self.operand(32));
        let (mnemonic, operands) = match self.dice.below(if self.is_recent { 14 } else { 11 }) {
            0 | 1 => {
                let random = self.dice.word() & 0xffff;
                let selector =
                    self.dice.pick(&[0x5410, 0x7632, 0x3340, 0x7771, 0x8880, 0x9910, 0xbb32, random, random]);
                ("prmt.b32".into(), format!("{a}, {b}, {selector:#x}"))
            }
            2 => {
                let mode = self.dice.pick(&["", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"]);
                (format!("prmt.b32{mode}"), format!("{a}, {b}, {c}"))
            }
            3 => ("lop3.b32".into(), format!("{a}, {b}, {c}, {}", self.dice.below(256))),
            4 => (
                format!("shf.{}.{overflow}.b32", self.dice.pick(&['l', 'r'])),
                format!("{a}, {b}, {}", self.amount(32)),
            ),
            5 => (
                format!("{}.{sign}32.{}32", self.dice.pick(&["dp4a", "dp2a.lo", "dp2a.hi"]), self.sign()),
                format!("{a}, {b}, {c}"),
            ),
            6 => (format!("{}.sat.s32", self.dice.pick(&["add", "sub"])), format!("{a}, {b}")),
            7 => (
                self.dice
                    .pick(&["mad.hi.sat.s32", "mad24.hi.sat.s32", "mad24.lo.u32", "slct.b32.s32"])
                    .into(),
                format!("{a}, {b}, {c}"),
            ),
            8 => (format!("mul24.{}.{sign}32", self.dice.pick(&["lo", "hi"])), format!("{a}, {b}")),
            9 => (
                "fns.b32".into(),
                format!("{a}, {}, {}", self.dice.below(32), self.dice.pick(&[0, 1, -1, 3])),
            ),
            10 => match self.dice.pick(&[16, 8, 4, 2]) {
                16 => (format!("cvt.pack.sat.{sign}16.s32"), format!("{a}, {b}")),
                to => (format!("cvt.pack.sat.{sign}{to}.s32.b32"), format!("{a}, {b}, {c}")),
            },
            11 => (format!("szext.{overflow}.{sign}32"), format!("{a}, {}", self.amount(32))),
            12 => (format!("bmsk.{overflow}.b32"), format!("{}, {}", self.amount(32), self.amount(32))),
            _ => {
                let mnemonic = self.dice.pick(&[
                    "add.u16x2",
                    "min.u16x2",
                    "max.s16x2",
                    "min.relu.s16x2",
                    "max.relu.s32",
                ]);
                (mnemonic.into(), format!("{a}, {}", self.source(32)))
            }
        };
        let significant = self.dice.pick(&[8, 16, 32]);
        let result = self.destination(32, significant);
        self.instruction(format!("{mnemonic} {result}, {operands}"));
    }

    /// Two or three links, with other work in between.
    pub fn carry_chain(&mut self) {
        let (width, subtract, last) =
            (self.dice.pick(&[32, 32, 64]), self.dice.one_in(3), 1 + self.dice.below(2));
        for link in 0..=last {
            let (reads, writes) = (if link > 0 { "c" } else { "" }, if link < last { ".cc" } else { "" });
            let (a, b, sign) = (self.source(width), self.operand(width), self.sign());
            let (mnemonic, operands) = match self.dice.pick(&["", "", ".lo", ".hi"]) {
                _ if subtract => (format!("sub{reads}"), format!("{a}, {b}")),
                "" => (format!("add{reads}"), format!("{a}, {b}")),
                part => (format!("mad{reads}{part}"), format!("{a}, {b}, {}", self.operand(width))),
            };
            let text = format!(
                "{mnemonic}{writes}.{sign}{width} {}, {operands}",
                self.destination(width, self.significant(a) + 1)
            );
            // The first link always runs, so that the carry is never read before it is written.
            if link == 0 {
                self.line(text + ";")
            } else {
                self.instruction(text)
            }
            if self.dice.one_in(4) {
                self.mask();
            }
        }
    }
}
