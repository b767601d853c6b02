//! Integers of 65 to 128 bits, in two registers.

use ptx_opt_ir::{IntegerOp, Predicate};

use super::{Code, Form, Scalar};

impl Code<'_> {
    pub fn pair(&self, low: Scalar, high: Scalar) -> Scalar {
        match [low, high].map(|half| self.held(half).form) {
            [Form::Register(low), Form::Register(high)] => Scalar { width: 128, form: Form::Pair(low, high) },
            _ => unreachable!("a half fits a register"),
        }
    }

    pub(super) fn by_halves(&self, a: Scalar, b: Scalar, op: impl Fn(Scalar, Scalar) -> Scalar) -> Scalar {
        let ([a_low, a_high], [b_low, b_high]) = (a.halves(), b.halves());
        Scalar { width: a.width, ..self.pair(op(a_low, b_low), op(a_high, b_high)) }
    }

    pub(super) fn wide(&self, op: IntegerOp, a: Scalar, b: Scalar) -> Scalar {
        use IntegerOp::*;
        let ([a_low, a_high], [b_low, b_high], name) = (a.halves(), b.halves(), op.name());
        match op {
            And | Or | Xor => self.by_halves(a, b, |a, b| self.integer(op, a, b)),
            Add | Sub => self.pair(
                self.compute(64, format_args!("{name}.cc.u64"), &[a_low, b_low]),
                self.compute(64, format_args!("{name}c.u64"), &[a_high, b_high]),
            ),
            Mul => {
                let crossed = self.add(self.mul(a_low, b_high), self.mul(a_high, b_low));
                self.pair(
                    self.mul(a_low, b_low),
                    self.add(self.compute(64, "mul.hi.u64", &[a_low, b_low]), crossed),
                )
            }
            Shl => self.shift_wide(op, a, self.resize(b, false, 32)),
            LShr | AShr => self.shift_wide(op, self.extended(a, op == AShr), self.resize(b, false, 32)),
            UDiv | URem => {
                self.divide_wide(self.extended(a, false), self.extended(b, false))[usize::from(op == URem)]
            }
            SDiv | SRem => {
                let [a, b] = [a, b].map(|it| self.extended(it, true));
                let magnitude = self.divide_wide(self.abs(a), self.abs(b))[usize::from(op == SRem)];
                self.negated_if(self.is_negative(if op == SRem { a } else { self.xor(a, b) }), magnitude)
            }
        }
    }

    fn shift_wide(&self, op: IntegerOp, value: Scalar, amount: Scalar) -> Scalar {
        // Bits move from `source` into `sink`. PTX shifts everything out from an amount of 64 on.
        let ([low, high], word) = (value.halves(), Scalar::word(64));
        let (source, sink, onwards, back) = match op {
            IntegerOp::Shl => (low, high, op, IntegerOp::LShr),
            _ => (high, low, IntegerOp::LShr, IntegerOp::Shl),
        };
        let near = |rest| self.or(self.integer(onwards, sink, amount), self.integer(back, source, rest));
        let far = |excess| self.integer(op, source, excess);
        let sink = match amount.as_constant() {
            Some(amount @ ..64) => near(word.like(64 - amount)),
            Some(amount) => far(word.like(amount - 64)),
            None => {
                let is_near = self.compare(Predicate::Ult, amount, word);
                self.select(is_near, near(self.sub(word, amount)), far(self.sub(amount, word)))
            }
        };
        let source = self.integer(op, source, amount);
        if op == IntegerOp::Shl { self.pair(source, sink) } else { self.pair(sink, source) }
    }

    /// The quotient and the remainder, a bit at a time. The quotient takes the place of the dividend.
    fn divide_wide(&self, dividend: Scalar, divisor: Scalar) -> [Scalar; 2] {
        let skipped = self.extremum(false, false, self.leading_zeros(dividend), Scalar::word(127));
        let first = [self.integer(IntegerOp::Shl, dividend, skipped), dividend.like(0), skipped];
        let [quotient, remainder, _] = self.repeat(first, |[bits, rest, done]| {
            // The rest is never more than the bits taken so far, so it cannot overflow.
            let rest = self.or(self.shift_left(rest, 1), self.shift_right(bits, 127, false));
            let (fits, done) = (self.compare(Predicate::Uge, rest, divisor), self.add(done, done.like(1)));
            let bits = self.or(self.shift_left(bits, 1), self.resize(fits, false, 128));
            let rest = self.select(fits, self.sub(rest, divisor), rest);
            ([bits, rest, done], self.compare(Predicate::Ult, done, done.like(128)))
        });
        [quotient, remainder]
    }

    pub(super) fn compare_wide(&self, predicate: Predicate, a: Scalar, b: Scalar) -> Scalar {
        use Predicate::*;
        let ([a_low, a_high], [b_low, b_high]) = (a.halves(), b.halves());
        let unsigned = match predicate {
            Eq | Ne => {
                return self.compare(
                    predicate,
                    self.or(self.xor(a_low, b_low), self.xor(a_high, b_high)),
                    a_low.like(0),
                );
            }
            Slt | Ult => Ult,
            Sle | Ule => Ule,
            Sgt | Ugt => Ugt,
            Sge | Uge => Uge,
        };
        let is_tied = self.compare(Eq, a_high, b_high);
        self.select(is_tied, self.compare(unsigned, a_low, b_low), self.compare(predicate, a_high, b_high))
    }
}
