//! Divisions: by constants, of dividends at which a reciprocal stops being exact, and in two widths.

use crate::comparisons::Comparison;
use crate::kernel::Kernel;
use crate::operands::{literal, ones};
use crate::registers::Register;

impl Kernel {
    pub fn division(&mut self) {
        if self.dice.one_in(4) {
            return self.division_in_two_widths();
        }
        if self.dice.one_in(4) {
            return self.multiply_by_reciprocal();
        }
        let (width, sign) = (self.width(), self.sign());
        let mut dividend = self.any_register(width);
        let mut divisor = match self.dice.below(4) {
            0 => self.dice.pick(&[1, 3, 5, 6, 7, 10, 14, 641, 1000]),
            1 => 1 << self.dice.below(width),
            2 => 1 + u64::from(self.dice.below(256)),
            _ => self.constant(width).max(1),
        };
        if self.dice.one_in(2) {
            let shift = self.dice.pick(&[0, divisor.ilog2()]);
            let limit = first_inexact_dividend(divisor, width + shift).min(ones(width).into()) as u64;
            let greatest =
                self.dice.pick(&[limit, limit / 2, divisor]).saturating_sub(self.dice.below(2).into());
            dividend = self.value_between(dividend, 'u', [0, greatest]);
        } else if self.dice.one_in(4) {
            divisor = divisor.wrapping_neg();
        }
        if self.dice.one_in(5) && divisor & ones(width) != ones(width) && divisor & ones(width) != 0 {
            let result = self.destination(width, self.significant(dividend));
            self.spell_remainder(result, dividend, &literal(width, divisor), sign);
        } else {
            self.divide(dividend, &literal(width, divisor), sign);
        }
        self.observe_latest();
    }

    /// What compilers make of a division by a constant, on dividends for which it is exact, or only nearly.
    fn multiply_by_reciprocal(&mut self) {
        let (width, divisor) = (self.dice.pick(&[32, 64]), self.dice.pick(&[3u64, 6, 7, 10, 255, 641, 1000]));
        let (sign, shift_sign, is_long) = (self.sign_like('u'), self.sign_like('u'), self.dice.one_in(3));
        let shift = if is_long { divisor.ilog2() } else { self.dice.below(divisor.ilog2() + 1) };
        let bits = width + shift + u32::from(is_long);
        let factor = ((1u128 << bits) / u128::from(divisor)) as u64 + u64::from(self.near(1));
        let factor = literal(width, factor);
        let limit = first_inexact_dividend(divisor, bits).min(ones(width).into()) as u64;
        let greatest = self.dice.pick(&[limit, limit - 1, limit / 2, 70_000]);
        let source = self.any_register(width);
        let dividend = self.value_between(source, 'u', [0, greatest]);
        let dividend = self.keep(dividend);
        let quotient = if width == 32 && !is_long && self.dice.one_in(2) {
            let product = self.temporary(64, &format!("mul.wide.{sign}32"), format!("{dividend}, {factor}"));
            let shifted = self.temporary(64, &format!("shr.{shift_sign}64"), format!("{product}, {bits}"));
            self.temporary(32, "cvt.u32.u64", shifted)
        } else {
            let mut high =
                self.temporary(width, &format!("mul.hi.{sign}{width}"), format!("{dividend}, {factor}"));
            if is_long {
                let (rest, one) = (
                    self.temporary(width, &format!("sub.s{width}"), format!("{dividend}, {high}")),
                    self.near(1),
                );
                let half = self.temporary(width, &format!("shr.u{width}"), format!("{rest}, {one}"));
                high = self.temporary(width, &format!("add.s{width}"), format!("{half}, {high}"));
            }
            self.temporary(width, &format!("shr.{shift_sign}{width}"), format!("{high}, {shift}"))
        };
        let (join, sign) = self.dice.pick(&[("sub", ""), ("sub", ""), ("add", "-"), ("add", "")]);
        let factor = self.near(divisor as u32);
        let product =
            self.temporary(width, &format!("mul.lo.s{width}"), format!("{quotient}, {sign}{factor}"));
        let remainder = self.result(width, &format!("{join}.s{width}"), format!("{dividend}, {product}"));
        self.observe(remainder);
        self.observe(quotient);
    }

    /// `x - x / d * d`, or something close to it.
    fn spell_remainder(&mut self, result: Register, dividend: Register, divisor: &str, sign: char) {
        let width = dividend.width;
        let quotient = self.temporary(width, &format!("div.{sign}{width}"), format!("{dividend}, {divisor}"));
        let factor = if self.dice.one_in(8) { "6" } else { divisor };
        let product = self.temporary(width, &format!("mul.lo.s{width}"), format!("{quotient}, {factor}"));
        self.line(format!("sub.s{width} {result}, {dividend}, {product};"));
    }

    /// A quotient or a remainder.
    pub fn divide(&mut self, dividend: Register, divisor: &str, sign: char) {
        let (width, opcode) = (dividend.width, self.dice.pick(&["div", "rem"]));
        // `ptxas` warns about a constant zero.
        let divisor = if divisor == "0x0" { "0x1" } else { divisor };
        let (result, is_defined) = self.prepare_division(dividend, divisor, sign);
        let guard = is_defined.map_or_else(|| self.guard_one_in(10), |it| format!("@{it} "));
        if result.is_temporary() && !guard.is_empty() {
            self.line(format!("mov.b{width} {result}, 0;"));
        }
        self.line(format!("{guard}{opcode}.{sign}{width} {result}, {dividend}, {divisor};"));
        if result.is_temporary() {
            self.observe(result);
        }
    }

    /// A register for the result, and any predicate that must hold for the division to run.
    ///
    /// No quotient may overflow. Dividing by zero gives some value, but not one that two versions
    /// must agree on, so that goes to a temporary, which may only be stored.
    fn prepare_division(
        &mut self,
        dividend: Register,
        divisor: &str,
        sign: char,
    ) -> (Register, Option<Register>) {
        let (width, is_register) = (dividend.width, divisor.starts_with('%'));
        let may_overflow = sign == 's' && (is_register || divisor == literal(width, u64::MAX));
        let least = literal(width, 1 << (width - 1));
        let mut is_defined = may_overflow
            .then(|| self.temporary(1, &format!("setp.ne.s{width}"), format!("{dividend}, {least}")));
        if is_register {
            if self.dice.one_in(2) {
                return (self.new_temporary(width), is_defined);
            }
            is_defined = Some(match is_defined {
                Some(other) => {
                    self.temporary(1, &format!("setp.ne.and.s{width}"), format!("{divisor}, 0, {other}"))
                }
                None => self.temporary(1, &format!("setp.ne.s{width}"), format!("{divisor}, 0")),
            });
        }
        (self.destination(width, self.significant(dividend)), is_defined)
    }

    /// What nvcc writes for a 64-bit division: a 32-bit one if both high words are zero.
    fn division_in_two_widths(&mut self) {
        let extent = self.extent(64);
        let [a, mut b] =
            [(); 2].map(|()| if self.dice.one_in(4) { self.source(64) } else { self.value_in(extent) });
        let is_constant = self.dice.one_in(2);
        if is_constant {
            let divisor = self.dice.pick(&[1, 3, 7, 64, 1000, 1 << 31, ones(32) - 1, (1 << 32) + 3]);
            b = self.temporary(64, "mov.b64", literal(64, divisor));
        }
        let is_spelled = is_constant && self.dice.one_in(3);
        let (opcode, sign) = (self.dice.pick(&["div", "rem"]), self.sign());
        let (result, is_defined) = self.prepare_division(a, &b.to_string(), sign);
        if let Some(is_defined) = is_defined {
            self.leave_unless(&is_defined.to_string());
        }
        let either = if is_constant && self.dice.one_in(2) {
            a
        } else {
            self.temporary(64, "or.b64", format!("{a}, {b}"))
        };
        let low_bits = self.near(32);
        let high = self.temporary(64, "and.b64", format!("{either}, {:#x}", !ones(low_bits)));
        let fits = self.condition(Comparison { test: "eq", sign: 's', a: high, b: "0".into() });
        let (fast, done) = (self.new_label(), self.new_label());
        let work = |kernel: &mut Self, result: Register, [a, b]: [Register; 2], sign| match is_spelled {
            true => kernel.spell_remainder(result, a, &b.to_string(), sign),
            false => kernel.line(format!("{opcode}.{sign}{} {result}, {a}, {b};", a.width)),
        };
        self.line(format!("@{fits} bra {fast};"));
        work(self, result, [a, b], sign);
        self.line(format!("bra.uni {done}; {fast}:"));
        let operands = [a, b].map(|wide| self.temporary(32, "cvt.u32.u64", wide));
        // The two ways then differ for half of the dividends that fit.
        let narrow_sign = if is_constant && self.dice.one_in(6) { 's' } else { 'u' };
        let narrow = self.new_temporary(32);
        work(self, narrow, operands, narrow_sign);
        self.line(format!("cvt.u64.u32 {result}, {narrow};"));
        self.line(format!("{done}:"));
        if result.is_temporary() { self.observe(result) } else { self.consume(result) }
    }
}

/// The least number whose quotient comes out too great if it is multiplied by just over `2^bits / divisor`.
fn first_inexact_dividend(divisor: u64, bits: u32) -> u128 {
    let (divisor, scale) = (u128::from(divisor), 1 << bits);
    let least = u128::div_ceil(scale, divisor - scale % divisor);
    least + (divisor - 1 - least % divisor)
}
