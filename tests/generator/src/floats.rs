//! Float products and sums, and what decides whether `ptxas` fuses them.
//!
//! `%product` registers are never stored at the end, so the steps decide what else reads them. `%sum` registers are.

use crate::kernel::Kernel;
use crate::registers::Register;

const POOL: u32 = 2;
const ONE: u32 = 0x3f80_0000;
const HALF: u32 = 0x3f00_0000;

impl Kernel {
    pub fn start_floats(&mut self) {
        self.line(format!(".reg .b32 %product<{POOL}>, %sum<{POOL}>; .local .align 4 .b8 slots[8];"));
        for number in 0..POOL {
            for stem in ["%product", "%sum"] {
                let value = self.fresh_float();
                self.line(format!("mov.b32 {stem}{number}, {value};"));
            }
        }
    }

    pub fn observe_floats(&mut self) {
        for number in 0..POOL {
            let sum = self.temporary(32, "mov.b32", format!("%sum{number}"));
            self.observe(sum);
        }
    }

    pub fn float_step(&mut self) {
        let product = format!("%product{}", self.dice.below(POOL));
        match self.dice.below(12) {
            0 | 1 => self.multiply(&product),
            2 | 3 => self.absorb(&product),
            4 => self.disguise(&product),
            5 => self.read_elsewhere(&product),
            6 => self.float_loop(&product),
            _ => {
                self.multiply(&product);
                for _ in 0..self.dice.below(3) {
                    match self.dice.below(3) {
                        0 => self.disguise(&product),
                        1 => self.read_elsewhere(&product),
                        _ => self.end_block(),
                    }
                }
                self.absorb(&product);
            }
        }
    }

    /// A number from 1 to 2, or from -2 to -1, with all its bits in use.
    fn fresh_float(&mut self) -> Register {
        let offset = 64 + 4 * self.dice.below(16);
        let word = self.temporary(32, "ld.global.b32", format!("[%in+{offset}]"));
        self.temporary(32, "lop3.b32", format!("{word}, 0x807fffff, {ONE:#x}, 0xea"))
    }

    /// A predicate that always holds, which `ptxas` cannot see.
    fn hidden_truth(&mut self) -> Register {
        let [index, size] = ["%tid.x", "%ntid.x"].map(|name| self.temporary(32, "mov.u32", name));
        self.temporary(1, "setp.lt.u32", format!("{index}, {size}"))
    }

    fn hidden_constant(&mut self, bits: u32) -> Register {
        let (holds, other) = (self.hidden_truth(), self.source(32));
        self.temporary(32, "selp.b32", format!("{bits:#x}, {other}, {holds}"))
    }

    fn any_truth(&mut self) -> String {
        if self.dice.one_in(2) { self.hidden_truth().to_string() } else { self.source(1).to_string() }
    }

    fn float_operand(&mut self) -> Register {
        match self.dice.below(10) {
            0 => {
                let bits = self.dice.pick(&[ONE, HALF, 0x3f91_2345]);
                self.hidden_constant(bits)
            }
            1 => {
                let number = self.source(32);
                let small = self.temporary(32, "and.b32", format!("{number}, 7"));
                self.temporary(32, "cvt.rn.f32.u32", small)
            }
            _ => self.fresh_float(),
        }
    }

    fn multiply(&mut self, product: &str) {
        let [mut a, b] = [self.float_operand(), self.float_operand()];
        if self.dice.one_in(8) {
            // The product may then overflow, unless a later scaling is merged into it.
            a = self.temporary(32, "xor.b32", format!("{a}, 0x40800000"));
        }
        let mnemonic =
            self.dice.pick(&["mul", "mul", "mul", "mul", "mul", "mul.rn", "div.approx", "div.full"]);
        self.instruction(format!("{mnemonic}.f32 {product}, {a}, {b}"));
    }

    fn absorb(&mut self, product: &str) {
        let sum = format!("%sum{}", self.dice.below(POOL));
        match self.dice.below(8) {
            0 => {
                let bits = self.dice.pick(&[HALF, ONE]);
                let scale = self.hidden_constant(bits);
                let scaled = self.temporary(32, "mul.f32", format!("{product}, {scale}"));
                let mnemonic = self.dice.pick(&["add", "add.rn"]);
                self.line(format!("{mnemonic}.f32 {sum}, {sum}, {scaled};"));
            }
            1 => self.instruction(format!("sub.f32 {sum}, %product0, %product1")),
            _ => self.instruction(format!("add.f32 {sum}, {sum}, {product}")),
        }
    }

    /// Passes the product through something that may leave it as it is.
    fn disguise(&mut self, product: &str) {
        match self.dice.below(6) {
            0 => {
                let (mnemonic, neutral) =
                    self.dice.pick(&[("or.b32", 0), ("and.b32", u32::MAX), ("add.u32", 0)]);
                let neutral = self.hidden_constant(neutral);
                self.line(format!("{mnemonic} {product}, {product}, {neutral};"));
            }
            1 => {
                let [low, high] = [16, 16].map(|width| self.new_temporary(width));
                self.line(format!(
                    "mov.b32 {{{low}, {high}}}, {product}; mov.b32 {product}, {{{low}, {high}}};"
                ));
            }
            2 => {
                let (other, holds) = (self.fresh_float(), self.any_truth());
                self.line(format!("selp.b32 {product}, {product}, {other}, {holds};"));
            }
            3 => {
                let (zero, base) = (self.hidden_constant(0), self.temporary(64, "mov.u64", "slots"));
                let slot = self.temporary(64, "mad.wide.u32", format!("{zero}, 4, {base}"));
                self.line(format!("st.local.b32 [{slot}], {product}; ld.local.b32 {product}, [slots];"));
            }
            4 => {
                let (other, holds) = (self.fresh_float(), self.any_truth());
                self.line(format!("@!{holds} mov.b32 {product}, {other};"));
            }
            _ => self.line(format!("neg.f32 {product}, {product};")),
        }
    }

    /// A second reader, which may turn out to be dead.
    fn read_elsewhere(&mut self, product: &str) {
        let seen = match self.dice.below(6) {
            0 => {
                let place =
                    self.dice.pick(&["global.b32 [%out+124]", "local.b32 [slots+4]", "shared.b32 [tile+60]"]);
                let other = self.source(32);
                self.line(format!("st.{place}, {product}; st.{place}, {other};"));
                return;
            }
            1 => {
                let holds = self.any_truth();
                return self.line(format!("@!{holds} st.global.b32 [%out+120], {product};"));
            }
            2 => {
                let (value, all_ones) = (self.source(32), self.hidden_constant(u32::MAX));
                let same = self.temporary(32, "and.b32", format!("{value}, {all_ones}"));
                let test = self.temporary(1, "setp.gt.f32", format!("{product}, %sum0"));
                self.temporary(32, "selp.b32", format!("{value}, {same}, {test}"))
            }
            3 => {
                let zero = self.hidden_constant(0);
                self.temporary(32, "and.b32", format!("{product}, {zero}"))
            }
            4 => {
                let twice = self.temporary(32, "add.f32", format!("{product}, {product}"));
                let (high, low) =
                    (self.temporary(32, "mul.lo.u32", format!("{twice}, 0x30000")), self.source(32));
                let both = self.temporary(32, "add.u32", format!("{high}, {low}"));
                self.temporary(16, "cvt.u16.u32", both)
            }
            _ => self.temporary(32, "fma.rn.f32", format!("{product}, %sum0, %sum1")),
        };
        self.observe(seen);
    }

    /// Something that ends a basic block for `ptxas`, and that may turn out not to be needed.
    fn end_block(&mut self) {
        let value = self.source(32);
        let result = match self.dice.below(4) {
            0 => {
                let (holds, loaded) = (self.any_truth(), self.temporary(32, "ld.global.b32", "[%in+60]"));
                let again = self.temporary(32, "mov.b32", value);
                self.line(format!("@{holds} ld.global.b32 {again}, [%in+60];"));
                self.temporary(32, "add.u32", format!("{loaded}, {again}"))
            }
            1 => {
                let (width, sign) = (self.width(), self.sign());
                let dividend = self.temporary(width, &format!("cvt.u{width}.u32"), value);
                let size = self.temporary(32, "mov.u32", "%ntid.x");
                let size = self.convert(size, 'u', width).to_string();
                let (opcode, divisor) =
                    (self.dice.pick(&["div", "rem"]), self.dice.pick(&["8", "10", &size]));
                self.temporary(width, &format!("{opcode}.{sign}{width}"), format!("{dividend}, {divisor}"))
            }
            2 => {
                let (skips, end, zero) = (self.any_truth(), self.new_label(), self.hidden_constant(0));
                let copy = self.temporary(32, "mov.b32", value);
                self.line(format!("@{skips} bra {end}; add.u32 {copy}, {copy}, {zero}; {end}:"));
                copy
            }
            _ => return self.straight_step(),
        };
        self.observe(result);
    }

    /// A short loop in which one trip's product feeds the next trip's sum, or its counter is a factor.
    fn float_loop(&mut self, product: &str) {
        let trips = 1 + self.dice.below(4);
        let bound = match self.dice.below(3) {
            0 => trips.to_string(),
            1 => self.hidden_constant(trips).to_string(),
            _ => {
                let number = self.source(32);
                self.temporary(32, "and.b32", format!("{number}, 7")).to_string()
            }
        };
        let (counter, head, factor) =
            (self.temporary(32, "mov.u32", 0), self.new_label(), self.fresh_float());
        self.line(format!("{head}: add.u32 {counter}, {counter}, 1;"));
        if self.dice.one_in(2) {
            self.absorb(product);
            self.multiply(product);
        } else {
            let count = self.temporary(32, "cvt.rn.f32.u32", counter);
            let other = if self.dice.one_in(2) { factor.to_string() } else { "0f3f912345".into() };
            self.line(format!("mul.f32 {product}, {count}, {other};"));
            self.absorb(product);
        }
        let again = self.temporary(1, "setp.lt.u32", format!("{counter}, {bound}"));
        self.line(format!("@{again} bra {head};"));
    }
}
