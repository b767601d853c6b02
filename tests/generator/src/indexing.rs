//! The ways in which kernels put an index together, take one apart, and make an address of it.

use crate::kernel::Kernel;
use crate::operands::{literal, ones};

impl Kernel {
    pub fn indexing(&mut self) {
        match self.dice.below(10) {
            0 | 1 => self.unflatten_in_two_widths(),
            2 | 3 => self.flatten_and_divide(),
            4 | 5 => self.addresses_in_one_row(),
            6 => self.divide_for_guarded_use(),
            7 | 8 => self.quotient_and_remainder(),
            _ => self.scale_low_half(),
        }
    }

    /// A row of 64-bit divisions with a 32-bit bypass each, whose remainders are multiplied by strides.
    fn unflatten_in_two_widths(&mut self) {
        let mut index = self.source(64);
        let mut sum = self.any_register(64);
        for _ in 0..2 + self.dice.below(2) {
            let extent = self.extent(64);
            let size = self.value_in(extent);
            let size = self.temporary(64, "max.s64", format!("{size}, 1"));
            let either = self.temporary(64, "or.b64", format!("{index}, {size}"));
            let high = self.temporary(64, "and.b64", format!("{either}, {:#x}", !ones(32)));
            let fits = self.temporary(1, "setp.eq.s64", format!("{high}, 0"));
            let (fast, done, sign) = (self.new_label(), self.new_label(), self.sign());
            self.line(format!("@{fits} bra {fast};"));
            let quotient = self.temporary(64, &format!("div.{sign}64"), format!("{index}, {size}"));
            self.line(format!("bra.uni {done}; {fast}:"));
            let [a, b] = [index, size].map(|wide| self.convert(wide, 'u', 32));
            let narrow = self.temporary(32, "div.u32", format!("{a}, {b}"));
            self.line(format!("cvt.u64.u32 {quotient}, {narrow}; {done}:"));
            let product = self.temporary(64, "mul.lo.s64", format!("{quotient}, {size}"));
            let rest = self.temporary(64, "sub.s64", format!("{index}, {product}"));
            let stride = self.any_register(64);
            sum = if self.dice.one_in(2) {
                self.intermediate(64, "mad.lo.s64", format!("{rest}, {stride}, {sum}"))
            } else {
                let offset = self.intermediate(64, "mul.lo.s64", format!("{rest}, {stride}"));
                self.sometimes_overwrite(stride);
                self.intermediate(64, "add.s64", format!("{sum}, {offset}"))
            };
            index = quotient;
        }
        self.observe(sum);
    }

    /// `(a * n + b) / n`, where `b` may just reach `n` and the sum may just overflow.
    fn flatten_and_divide(&mut self) {
        let (width, sign) = (self.width(), self.sign());
        let size: u64 = self.dice.pick(&[3, 6, 10, 48, 100]);
        let most_rows = ones(width - u32::from(sign == 's')) / size;
        let rows = self.dice.pick(&[most_rows - 1, 100, most_rows, most_rows + 1]);
        let columns = self.dice.pick(&[size - 1, size - 1, size]);
        let [row, column] = [rows, columns].map(|greatest| {
            let source = self.any_register(width);
            self.temporary(width, &format!("min.u{width}"), format!("{source}, {}", literal(width, greatest)))
        });
        let mut index =
            self.temporary(width, &format!("mad.lo.s{width}"), format!("{row}, {size}, {column}"));
        if self.dice.one_in(3) {
            let offset = self.dice.pick(&[size, 1, size.wrapping_neg(), 3 * size]);
            index = self.temporary(
                width,
                &format!("add.s{width}"),
                format!("{index}, {}", literal(width, offset)),
            );
        }
        self.divide(index, &literal(width, size), sign);
        self.observe_latest();
    }

    /// Addresses that differ in a 32-bit term alone.
    fn addresses_in_one_row(&mut self) {
        let source = self.any_register(64);
        let row = self.temporary(64, "and.b64", format!("{source}, 7"));
        let sign = self.sign();
        for _ in 0..2 + self.dice.below(3) {
            let source = self.any_register(32);
            let column = self.temporary(32, &format!("shr.{sign}32"), format!("{source}, 30"));
            let wide = self.convert(column, sign, 64);
            let index = self.temporary(64, "add.s64", format!("{row}, {wide}"));
            let index = self.temporary(64, "add.s64", format!("{index}, 2"));
            let offset = self.temporary(64, "shl.b64", format!("{index}, 2"));
            let address = self.temporary(64, "add.s64", format!("%in, {offset}"));
            let loaded = self.result(32, "ld.global.u32", format!("[{address}]"));
            self.observe(loaded);
            if self.dice.one_in(8) {
                self.line(format!("xor.b64 {row}, {row}, 1;"));
            }
        }
    }

    /// A signed division whose result is stored only if the dividend is at least about zero.
    fn divide_for_guarded_use(&mut self) {
        let width = self.width();
        let (dividend, bound) = (self.source(width), self.dice.pick(&[0, 0, 1, -1, -40]));
        let is_wanted = self.temporary(1, &format!("setp.ge.s{width}"), format!("{dividend}, {bound}"));
        let (opcode, divisor) = (self.dice.pick(&["div", "rem"]), self.dice.pick(&[32, 7, -4]));
        let result = self.temporary(width, &format!("{opcode}.s{width}"), format!("{dividend}, {divisor}"));
        let result = self.temporary(width, &format!("add.s{width}"), format!("{result}, 3"));
        let guard = self.dice.pick(&["@", "@", "@", "@!"]);
        self.observe_under(&format!("{guard}{is_wanted} "), result);
        if self.dice.one_in(6) {
            self.observe(result);
        }
    }

    /// Several divisions by one number that is not known.
    fn quotient_and_remainder(&mut self) {
        let (sign, source) = (self.sign(), self.any_register(32));
        let divisor = self.temporary(32, &format!("max.{sign}32"), format!("{source}, 1"));
        let mut dividend = self.source(32);
        for _ in 0..=self.dice.below(2) {
            let quotient = self.temporary(32, &format!("div.{sign}32"), format!("{dividend}, {divisor}"));
            if !self.dice.one_in(3) {
                self.observe(quotient);
            }
            self.sometimes_overwrite(dividend);
            let remainder = match self.dice.one_in(2) {
                true => {
                    // An unsigned divisor could be -1 to a signed remainder, which may overflow.
                    let sign = if sign == 's' { self.sign_like(sign) } else { sign };
                    self.temporary(32, &format!("rem.{sign}32"), format!("{dividend}, {divisor}"))
                }
                false => {
                    let product = self.temporary(32, "mul.lo.s32", format!("{quotient}, {divisor}"));
                    self.temporary(32, "sub.s32", format!("{dividend}, {product}"))
                }
            };
            self.observe(remainder);
            dividend = quotient;
        }
    }

    fn scale_low_half(&mut self) {
        let (source, amount) = (self.source(64), self.dice.pick(&[2, 1, 4, 31, 32]));
        let shifted = self.temporary(64, "shl.b64", format!("{source}, {amount}"));
        let mask = ones(self.near(32)) << amount;
        let offset = self.temporary(64, "and.b64", format!("{shifted}, {mask:#x}"));
        let base = self.any_register(64);
        let result = self.result(64, "add.s64", format!("{base}, {offset}"));
        self.observe(result);
    }
}
