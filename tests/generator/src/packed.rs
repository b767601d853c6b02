//! Work on the bits and bytes of one word, as quantized kernels do it. Each shape is often just off.

use crate::kernel::Kernel;
use crate::operands::{literal, ones};
use crate::registers::Register;

impl Kernel {
    pub fn packed_work(&mut self) {
        match self.dice.below(13) {
            0 | 1 => self.work_on_each_byte(),
            2 | 3 => self.select_tree(),
            4 | 5 => self.spread_bits(),
            6 => self.merge_under_mask(),
            7 => self.rotate(),
            8..=10 => self.dot_product(),
            11 => self.reduce_once(),
            _ => self.select_twice(),
        }
    }

    /// A byte or a nibble of a word, in one of the ways to take it out.
    fn field_of(&mut self, word: Register, position: u32, length: u32, sign: char) -> Register {
        match (self.dice.below(3), sign) {
            (0, _) => self.temporary(32, &format!("bfe.{sign}32"), format!("{word}, {position}, {length}")),
            (1, 'u') => {
                let sign = self.sign();
                let shifted = self.temporary(32, &format!("shr.{sign}32"), format!("{word}, {position}"));
                self.temporary(32, "and.b32", format!("{shifted}, {}", ones(length)))
            }
            (1, _) if length == 8 => {
                let shifted = self.temporary(32, "shr.u32", format!("{word}, {position}"));
                self.temporary(32, "cvt.s32.s8", shifted)
            }
            _ => {
                let up = 32u32.saturating_sub(position + length);
                let raised = self.temporary(32, "shl.b32", format!("{word}, {up}"));
                self.temporary(32, &format!("shr.{sign}32"), format!("{raised}, {}", 32 - length))
            }
        }
    }

    fn dot_product(&mut self) {
        let words = [(); 2].map(|()| (self.any_register(32), self.sign()));
        let (offset, length) = self.dice.pick(&[(0, 8), (0, 8), (0, 8), (4, 4), (0, 4), (4, 8), (0, 9)]);
        let has_weights = self.dice.one_in(2);
        let mut sum = self.any_register(32);
        for lane in 0..2 + self.dice.below(3) {
            let (lane, sign) = (self.dice.pick(&[lane, lane, lane, lane, 0]), self.sign_like(words[0].1));
            let a = self.field_of(words[0].0, 8 * lane + offset, length, sign);
            let b = match has_weights {
                true => self.dice.pick(&[1, 1, 2, 77, 127, 128, 255, 256, -1, -128, -129]).to_string(),
                false => self.field_of(words[1].0, 8 * lane, 8, words[1].1).to_string(),
            };
            sum = self.temporary(32, "mad.lo.s32", format!("{a}, {b}, {sum}"));
        }
        self.observe(sum);
    }

    /// The last step of modular arithmetic.
    fn reduce_once(&mut self) {
        let (source, sign) = (self.source(32), self.sign_like('u'));
        let modulus = self.dice.pick(&[0x7800_0001, 97, 0xffff_ff01]);
        let (limit, register) = (self.near(modulus), self.any_register(32));
        let (test, bound, opcode, amount) = match self.dice.below(4) {
            0 => ("ge", register.to_string(), "sub", register.to_string()),
            1 => ("ge", limit.to_string(), "add", format!("-{modulus}")),
            2 => ("gt", limit.to_string(), "add", format!("-{modulus}")),
            _ => ("gt", limit.to_string(), "sub", modulus.to_string()),
        };
        if test == "ge" && self.dice.one_in(2) {
            let less = self.temporary(32, &format!("{opcode}.s32"), format!("{source}, {amount}"));
            let is_small = self.temporary(1, &format!("setp.lt.{sign}32"), format!("{source}, {bound}"));
            let result = self.result(32, "selp.b32", format!("{source}, {less}, {is_small}"));
            return self.observe(result);
        }
        let value = self.temporary(32, "mov.b32", source);
        let is_great = self.temporary(1, &format!("setp.{test}.{sign}32"), format!("{value}, {bound}"));
        self.line(format!("@{is_great} {opcode}.s32 {value}, {value}, {amount};"));
        self.observe(value);
    }

    fn select_twice(&mut self) {
        let [inner, outer] = [(); 2].map(|()| self.any_register(1));
        let (value, fallback) = (self.operand(32), self.dice.pick(&[0, 0, 0, 1]));
        let first = self.temporary(32, "selp.b32", format!("{value}, 0, {inner}"));
        let second = self.temporary(32, "selp.b32", format!("{first}, {fallback}, {outer}"));
        self.observe(second);
    }

    fn work_on_each_byte(&mut self) {
        let (word, source) = (self.source(32), self.any_register(32));
        let limit = self.dice.pick(&[3, 6, 7, 8]);
        let amount = self.temporary(32, "and.b32", format!("{source}, {limit}"));
        let mut steps = Vec::new();
        for _ in 0..2 + self.dice.below(3) {
            let byte = self.dice.pick(&[3, 1, 15, 0x7f, 0x80, 0xff, 0x30, 0x100]);
            steps.push(match self.dice.below(8) {
                0 => ("shr.u", amount.to_string()),
                1 => (self.dice.pick(&["shr.u", "shr.s"]), self.dice.below(9).to_string()),
                2..=4 => ("and.b", byte.to_string()),
                5 => (self.dice.pick(&["or.b", "xor.b"]), byte.to_string()),
                _ => ("add.s", self.dice.pick(&[-1, -8, 1, 127, 128, -128, -129]).to_string()),
            });
        }
        let (sign, width) = (self.sign(), self.dice.pick(&[32, 32, 16]));
        for index in 0..4 {
            let mut lane = match self.dice.one_in(2) {
                true => self.temporary(32, &format!("bfe.{sign}32"), format!("{word}, {}, 8", 8 * index)),
                false => self.temporary(32, "prmt.b32", format!("{word}, 0, {:#x}", 0x7770 + index)),
            };
            if width != 32 {
                lane = self.convert(lane, 'u', width);
            }
            for (stem, operand) in &steps {
                lane = self.temporary(width, &format!("{stem}{width}"), format!("{lane}, {operand}"));
            }
            self.observe(lane);
            self.sometimes_overwrite(word);
        }
    }

    /// One of many constants, chosen by a field or by comparisons.
    fn select_tree(&mut self) {
        let (tested_width, width) = (self.dice.pick(&[32, 32, 16]), self.width());
        let source = self.source(tested_width);
        let mut choices = Vec::from_iter((0..16).map(|_| literal(width, self.dice.word())));
        let select = |kernel: &mut Self, a: &str, b: &str, condition: Register| {
            kernel.temporary(width, &format!("selp.b{width}"), format!("{a}, {b}, {condition}"))
        };
        let mut result = source;
        if self.dice.one_in(2) {
            let mut bit = self.dice.below(tested_width - 7);
            while choices.len() > 1 {
                let masked = self.temporary(
                    tested_width,
                    &format!("and.b{tested_width}"),
                    format!("{source}, {}", 1u32 << bit),
                );
                let is_set = self.temporary(1, &format!("setp.ne.u{tested_width}"), format!("{masked}, 0"));
                let level =
                    Vec::from_iter(choices.chunks(2).map(|pair| select(self, &pair[0], &pair[1], is_set)));
                result = level[0];
                choices = level.iter().map(Register::to_string).collect();
                bit += self.dice.pick(&[1, 1, 1, 2, 0]);
                self.sometimes_overwrite(source);
            }
        } else {
            let mut so_far = choices[15].clone();
            let (test, sign) = (self.dice.pick(&["eq", "eq", "le", "gt"]), self.sign());
            for case in (0..8 + self.dice.below(7)).rev() {
                let matches = self.temporary(
                    1,
                    &format!("setp.{test}.{sign}{tested_width}"),
                    format!("{source}, {case}"),
                );
                result = select(self, &choices[case as usize], &so_far, matches);
                so_far = result.to_string();
            }
        }
        self.observe(result);
    }

    /// Adjacent bits go to evenly spaced places. With a short stride, a product would carry.
    fn spread_bits(&mut self) {
        let source = self.source(32);
        let (first, target, stride) =
            (self.dice.below(28), self.dice.below(8), self.dice.pick(&[8, 8, 4, 3, 2]));
        let (field, sign) = (self.dice.pick(&[1, 1, 1, 3]), self.sign());
        let mut result = self.temporary(32, "and.b32", format!("{source}, 0"));
        for index in 0..3 + self.dice.below(2) {
            let (from, to) = (first + index, target + stride * index);
            let moved = match to.checked_sub(from) {
                Some(amount) => self.temporary(32, "shl.b32", format!("{source}, {amount}")),
                None => self.temporary(32, &format!("shr.{sign}32"), format!("{source}, {}", from - to)),
            };
            let masked = self.temporary(32, "and.b32", format!("{moved}, {}", literal(32, field << to)));
            result =
                if index == 0 { masked } else { self.temporary(32, "or.b32", format!("{result}, {masked}")) };
        }
        self.observe(result);
    }

    fn merge_under_mask(&mut self) {
        let mask = self.constant(32);
        let other = !mask ^ self.dice.pick(&[0, 0, 1, 1 << 31]);
        let [a, b] = [mask, other].map(|bits| {
            let source = self.any_register(32);
            self.temporary(32, "and.b32", format!("{source}, {:#x}", bits & ones(32)))
        });
        let result = self.result(32, "or.b32", format!("{a}, {b}"));
        self.observe(result);
    }

    fn rotate(&mut self) {
        let width = if self.dice.one_in(2) { 64 } else { 32 };
        let (source, left) = (self.source(width), self.dice.below(width));
        let high = match width == 64 || self.dice.one_in(2) {
            true => self.temporary(width, &format!("shl.b{width}"), format!("{source}, {left}")),
            false => {
                self.temporary(width, &format!("mul.lo.u{width}"), format!("{source}, {}", 1u64 << left))
            }
        };
        let (right, sign) = (self.near(width - left), self.sign_like('u'));
        let low = self.temporary(width, &format!("shr.{sign}{width}"), format!("{source}, {right}"));
        let join = if (width == 64) != self.dice.one_in(8) { "or.b" } else { "add.s" };
        let result = self.result(width, &format!("{join}{width}"), format!("{high}, {low}"));
        self.observe(result);
    }
}
