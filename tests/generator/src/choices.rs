//! Choices that are already settled, or that guard a shift which may need no guard.

use crate::comparisons::Comparison;
use crate::kernel::Kernel;
use crate::registers::Register;

impl Kernel {
    pub fn choice(&mut self) {
        let source = self.any_source();
        match self.dice.below(4) {
            0 | 1 => self.nested_choice(source),
            2 => self.guarded_shift(source),
            _ => self.clamped_shift(source),
        }
    }

    fn nested_choice(&mut self, mut value: Register) {
        let (width, mut condition) = (value.width, self.any_condition());
        for _ in 0..=self.dice.below(2) {
            let other = if self.dice.one_in(6) { value.to_string() } else { self.operand(width) };
            let arms =
                if self.dice.one_in(2) { format!("{other}, {value}") } else { format!("{value}, {other}") };
            value = self.intermediate(width, &format!("selp.b{width}"), format!("{arms}, {condition}"));
            match self.dice.below(6) {
                4 => condition = self.temporary(1, "not.pred", condition).to_string(),
                5 => condition = self.predicate(),
                _ => {}
            }
        }
        self.keep(value);
    }

    fn guarded_shift(&mut self, source: Register) {
        let (width, amount) = (source.width, self.source(32));
        let shifted = self.shift(source, amount);
        let (test, limit) = self.dice.pick(&[("lt", width), ("le", width - 1)]);
        let in_range =
            Comparison { test, sign: self.sign_like('u'), a: amount, b: self.near(limit).to_string() };
        let operands = match self.dice.one_in(2) {
            true => format!("0, {shifted}, {}", self.test(&in_range.negated())),
            false => format!("{shifted}, 0, {}", self.test(&in_range)),
        };
        self.result(width, &format!("selp.b{width}"), operands);
    }

    fn clamped_shift(&mut self, source: Register) {
        let (amount, sign) = (self.source(32), self.sign_like('u'));
        let limit = source.width + 1 - self.dice.below(4);
        let clamped = self.intermediate(32, &format!("min.{sign}32"), format!("{amount}, {limit}"));
        let shifted = self.shift(source, clamped);
        self.keep(shifted);
    }

    fn shift(&mut self, source: Register, amount: Register) -> Register {
        let opcode = self.dice.pick(&["shl.b", "shr.u", "shr.s"]);
        self.intermediate(source.width, &format!("{opcode}{}", source.width), format!("{source}, {amount}"))
    }
}
