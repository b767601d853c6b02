//! Tiles of elements: their masks, the loops over them, and the local arrays that hold them.

use crate::kernel::Kernel;
use crate::operands::{literal, ones};
use crate::registers::Register;

impl Kernel {
    pub fn tile(&mut self) {
        match self.dice.below(7) {
            0 | 1 => self.row_of_masks(),
            2 => self.masked_tile(),
            3 | 4 => self.loop_with_long_counters(),
            _ => self.local_array(),
        }
    }

    /// `index < bound` in any of its four spellings.
    fn is_below(&mut self, index: Register, bound: Register, sign: char) -> Register {
        let (test, a, b) = self.dice.pick(&[
            ("lt", index, bound),
            ("gt", bound, index),
            ("ge", index, bound),
            ("le", bound, index),
        ]);
        self.temporary(1, &format!("setp.{test}.{sign}{}", index.width), format!("{a}, {b}"))
    }

    /// The sums may just wrap.
    fn row_of_masks(&mut self) {
        let width = self.dice.pick(&[32, 64]);
        let (source, mut bound, sign) = (self.any_register(width), self.any_register(width), self.sign());
        let limit = literal(width, ones(width - self.dice.below(2)) - self.dice.pick(&[7, 7, 4, 3]));
        let base = match self.dice.one_in(2) {
            true => self.temporary(width, &format!("and.b{width}"), format!("{source}, {limit}")),
            false => self.temporary(width, &format!("min.{sign}{width}"), format!("{source}, {limit}")),
        };
        if self.dice.one_in(2) {
            let distance = literal(width, self.dice.pick(&[7, 0x1_0000_0007, 0x8000_0000_8000_0007]));
            let distance = self.temporary(width, &format!("and.b{width}"), format!("{bound}, {distance}"));
            bound = self.intermediate(width, &format!("add.s{width}"), format!("{base}, {distance}"));
        }
        let combine = self.dice.pick(&["add.s", "add.s", "or.b", "xor.b"]);
        for offset in 1..6 + self.dice.below(4) {
            let index = self.temporary(width, &format!("{combine}{width}"), format!("{base}, {offset}"));
            let mask = self.is_below(index, bound, sign);
            self.observe(mask);
            self.sometimes_overwrite(bound);
        }
    }

    fn masked_tile(&mut self) {
        let (offset, sign) = (4 * self.dice.below(16), self.sign());
        let load = self.dice.pick(&["ld.param.u8", "ld.param.u8", "ld.param.u32"]);
        let bound = self.temporary(32, load, format!("[scalars+{offset}]"));
        let [block, thread] = ["%ctaid.x", "%tid.x"].map(|name| self.temporary(32, "mov.u32", name));
        let lane = self.temporary(32, "and.b32", format!("{thread}, 3"));
        let size = self.dice.pick(&[64, 64, 48, 1 << 20]);
        let first = self.temporary(32, "mad.lo.s32", format!("{block}, {size}, {lane}"));
        for element in 0..12 {
            let index = self.temporary(32, "add.s32", format!("{first}, {}", 4 * element));
            let mask = self.is_below(index, bound, sign);
            let value = self.temporary(32, "mov.b32", element);
            self.line(format!("@{mask} ld.global.u32 {value}, [%in+{}];", 4 * element));
            self.observe(value);
        }
    }

    /// One counter is at the edge of 32 bits, and two pointers take the same steps.
    fn loop_with_long_counters(&mut self) {
        let step: i64 = self.dice.pick(&[1, 3, -1, -2]);
        let edge: i64 = self.dice.pick(&[0, 20, 1 << 31, 1 << 32, -(1 << 31)]);
        let end = edge + self.dice.pick(&[0, -1, 1, -3, 3]);
        let counter = self.temporary(64, "mov.b64", end - 3 * step);
        let distance = self.dice.pick(&[0, 16, 32]);
        let pointers = [8, distance].map(|offset| self.temporary(64, "add.s64", format!("%in, {offset}")));
        let steps = [4, self.dice.pick(&[4, 4, 4, 8])];
        let (word, size) = (self.any_register(32), self.any_register(64));
        let word = self.temporary(32, "mov.b32", word);
        let head = self.new_label();
        self.line(format!("{head}:"));
        if self.dice.one_in(4) {
            self.line(".pragma \"nounroll\";");
        }
        let index = self.convert(word, 'u', 64);
        let is_inside = self.is_below(index, size, 'u');
        self.observe(is_inside);
        self.observe(counter);
        self.line(format!("add.u32 %trips, %trips, 1; add.s32 {word}, {word}, 1;"));
        for (pointer, step) in pointers.into_iter().zip(steps) {
            let loaded = self.temporary(32, "ld.global.u32", format!("[{pointer}]"));
            self.observe(loaded);
            self.line(format!("add.s64 {pointer}, {pointer}, {step};"));
        }
        let (opcode, amount) = self.dice.pick(&[("add", step), ("add", step), ("sub", -step)]);
        self.line(format!("{opcode}.s64 {counter}, {counter}, {amount};"));
        let test = if step > 0 { "lt" } else { "gt" };
        let goes_on = self.temporary(1, &format!("setp.{test}.s64"), format!("{counter}, {end}"));
        self.line(format!("@{goes_on} bra {head};"));
        self.observe(counter);
    }

    fn local_array(&mut self) {
        let (bits, count) = (self.dice.pick(&[32, 32, 8, 16, 64]), self.dice.pick(&[4, 2, 8, 3, 6]));
        let (bytes, name) = (bits / 8, format!("array_{}", self.new_label()));
        self.line(format!("{{ .local .align 16 .b8 {name}[{}];", bytes * count));
        let mut start = self.temporary(64, "mov.u64", &name);
        let space = self.dice.pick(&[".local", ".local", ""]);
        if space.is_empty() {
            start = self.temporary(64, "cvta.local.u64", start);
        }
        for element in (0..count).chain([0]) {
            let width = self.dice.pick(&[bits.max(16), bits.max(32)]);
            let value = self.operand(width);
            let value = if value.starts_with('%') { value } else { literal(bits, self.constant(bits)) };
            self.line(format!("st{space}.b{bits} [{start}+{}], {value};", bytes * element));
        }
        let (guard, other) = (self.guard_one_in(2), self.any_register(bits.max(16)));
        self.line(format!("{guard}st.local.b{bits} [{name}+{bytes}], {other};"));
        let (source, first) = (self.any_register(32), self.dice.below(2));
        let index = self.temporary(32, "min.u32", format!("{source}, {}", count - 1 - first));
        let offset = self.temporary(64, "mul.wide.u32", format!("{index}, {bytes}"));
        let address = self.temporary(64, "add.s64", format!("{start}, {offset}"));
        if self.dice.one_in(8) {
            self.line(format!("st{space}.u8 [{address}], 7;"));
        }
        let (sign, width) = (self.sign(), self.dice.pick(&[bits.max(16), bits.max(32), 64]));
        let loaded =
            self.result(width, &format!("ld{space}.{sign}{bits}"), format!("[{address}+{}]", bytes * first));
        self.observe(loaded);
        self.line("}");
    }
}
