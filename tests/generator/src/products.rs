//! Products of indices and strides.

use crate::kernel::Kernel;
use crate::operands::literal;
use crate::registers::Register;

impl Kernel {
    pub fn products(&mut self) {
        match self.dice.below(7) {
            0 | 1 => self.long_product(),
            2 => self.word_product_with_sum(),
            3 | 4 => self.rows_of_one_stride(),
            5 => self.halves_of_products(),
            _ => self.many_products_of_sizes(),
        }
    }

    /// A word extended in either way, perhaps a bit too long, or any number.
    fn long_factor(&mut self) -> Register {
        let (word, sign) = (self.any_register(32), self.sign());
        match self.dice.below(5) {
            0 | 1 => self.convert(word, sign, 64),
            2 => {
                let (long, amount) = (self.any_register(64), self.dice.pick(&[31, 32, 33]));
                self.temporary(64, &format!("shr.{sign}64"), format!("{long}, {amount}"))
            }
            _ => self.any_register(64),
        }
    }

    fn long_product(&mut self) {
        let a = self.long_factor();
        let b =
            if self.dice.one_in(4) { literal(64, self.constant(64)) } else { self.long_factor().to_string() };
        let addend = self.any_register(64);
        let result = match self.dice.below(3) {
            0 => self.intermediate(64, "mul.lo.s64", format!("{a}, {b}")),
            1 => self.intermediate(64, "mad.lo.s64", format!("{a}, {b}, {addend}")),
            _ => {
                let product = self.intermediate(64, "mul.lo.u64", format!("{a}, {b}"));
                self.sometimes_overwrite(a);
                self.intermediate(64, "add.s64", format!("{addend}, {product}"))
            }
        };
        self.observe(result);
    }

    fn word_product_with_sum(&mut self) {
        let (a, sign, constant) = (self.source(32), self.sign(), literal(32, self.constant(32)));
        let result = if self.dice.one_in(2) {
            let base = self.any_register(64);
            self.intermediate(64, &format!("mad.wide.{sign}32"), format!("{a}, {constant}, {base}"))
        } else {
            let b = self.operand(32);
            let high = self.intermediate(32, &format!("mul.hi.{sign}32"), format!("{a}, {b}"));
            self.intermediate(32, "add.s32", format!("{high}, {a}"))
        };
        self.observe(result);
    }

    /// One half of each of two products, and then the other.
    fn halves_of_products(&mut self) {
        let (numbers, factor, first) =
            ([(); 2].map(|()| self.source(32)), self.operand(32), self.dice.below(2));
        for part in [first, 1 - first].map(|half| ["lo", "hi"][half as usize]) {
            for number in numbers {
                let sign = self.sign();
                let half =
                    self.intermediate(32, &format!("mul.{part}.{sign}32"), format!("{number}, {factor}"));
                self.observe(half);
            }
        }
    }

    fn rows_of_one_stride(&mut self) {
        let width = self.dice.pick(&[32, 32, 64]);
        let [first, stride, start] = [(); 3].map(|()| self.any_register(width));
        let has_start = self.dice.one_in(2);
        for step in 0..2 + self.dice.below(3) {
            let combine = self.dice.pick(&["add.s", "add.s", "add.s", "or.b"]);
            let row = self.temporary(width, &format!("{combine}{width}"), format!("{first}, {}", 3 * step));
            let offset = match has_start {
                true => {
                    self.temporary(width, &format!("mad.lo.s{width}"), format!("{row}, {stride}, {start}"))
                }
                false => self.temporary(width, &format!("mul.lo.s{width}"), format!("{stride}, {row}")),
            };
            self.observe(offset);
            self.sometimes_overwrite(stride);
        }
    }

    /// So many that a copy of the kernel for small sizes pays.
    fn many_products_of_sizes(&mut self) {
        let offset = 8 * self.dice.below(8);
        let size = self.temporary(64, "ld.param.u64", format!("[scalars+{offset}]"));
        let mut sum = self.any_register(64);
        for _ in 0..8 + self.dice.below(8) {
            let index = self.long_factor();
            let product = self.temporary(64, "mul.lo.s64", format!("{index}, {size}"));
            sum = self.temporary(64, "xor.b64", format!("{sum}, {product}"));
        }
        let is_zero = self.temporary(1, "setp.eq.s64", format!("{sum}, 0"));
        self.observe(is_zero);
        self.observe(sum);
    }
}
