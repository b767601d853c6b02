//! Recognizes a division by a constant that the compiler has already turned into a product with the reciprocal.
//!
//! `mul.hi.u64 %t, %x, 0xcccccccccccccccd; shr.u64 %q, %t, 3` is `x / 10`. And `x - 10 * q` is `x % 10`. The rules
//! can then narrow the remainder, and pick a shorter product for a dividend that is small.

use ptx_opt_dag::{Dag, Equivalence, Ssa, Value, ValueFacts};
use ptx_opt_known_bits::word::mask;

use crate::nodes::{Nvptx, Op};
use crate::reasons;

/// `dividend * factor >> shift`, computed without overflow.
#[derive(Clone, Copy)]
struct Scaled {
    dividend: Value,
    factor: u128,
    shift: u32,
}

struct Matcher<'a> {
    dag: &'a Dag<Nvptx>,
    facts: &'a ValueFacts,
}

pub(super) fn equivalences(ssa: &mut Ssa<Nvptx>, facts: &ValueFacts) -> Vec<Equivalence> {
    let dag = &mut ssa.dag;
    let mut equivalences = Vec::new();
    for value in dag.values() {
        let matcher = Matcher { dag, facts };
        let found = matcher.division(value).map(|it| (Op::UDiv, it));
        let Some((op, (dividend, divisor))) = found.or_else(|| Some((Op::URem, matcher.remainder(value)?)))
        else {
            continue;
        };
        let divisor = dag.constant(dag.width(dividend), divisor);
        let result = dag.apply(op, &[dividend, divisor]);
        equivalences.push(Equivalence {
            value,
            equal: dag.resize(result, false, dag.width(value)),
            reason: reasons::RECIPROCAL,
        });
    }
    equivalences
}

impl Scaled {
    /// What it divides by, if the factor is so little above that number's reciprocal that no dividend up to `greatest` reaches
    /// the next quotient.
    fn divisor(self, greatest: u128) -> Option<u128> {
        let scale = 1u128.checked_shl(self.shift)?;
        let divisor = scale.checked_div(self.factor)?.checked_add(1)?;
        let excess = divisor.checked_mul(self.factor)? - scale;
        (divisor > 2 && excess.checked_mul(greatest)? < scale).then_some(divisor)
    }
}

impl Matcher<'_> {
    /// The dividend and the divisor, if the value is their quotient, perhaps extended.
    fn division(&self, value: Value) -> Option<(Value, u128)> {
        let scaled = self.quotient(value)?;
        let divisor = scaled.divisor(self.facts.of(scaled.dividend).unsigned_max())?;
        (divisor >> self.dag.width(scaled.dividend) == 0).then_some((scaled.dividend, divisor))
    }

    /// The same for `x - q * d`, or `x + q * -d`.
    fn remainder(&self, value: Value) -> Option<(Value, u128)> {
        let (op @ (Op::Add | Op::Sub), &[a, b]) = self.dag.as_pure(value)? else { return None };
        [(a, b), (b, a)][..if op == Op::Add { 2 } else { 1 }].iter().find_map(|&(whole, product)| {
            let (Op::Mul, &[a, b]) = self.dag.as_pure(product)? else { return None };
            let (quotient, factor) =
                [(a, b), (b, a)].into_iter().find_map(|(q, d)| Some((q, self.dag.as_constant(d)?)))?;
            let factor =
                if op == Op::Add { factor.wrapping_neg() & mask(self.dag.width(value)) } else { factor };
            let uncut = match self.dag.as_pure(quotient)? {
                (Op::Extract, &[wide, offset]) if self.dag.as_constant(offset) == Some(0) => wide,
                _ => quotient,
            };
            self.division(uncut).filter(|&found| found == (whole, factor))
        })
    }

    fn quotient(&self, value: Value) -> Option<Scaled> {
        let Some((shifted, amount)) = self.right_shift(value) else { return self.high_half(value) };
        let scaled =
            self.product(shifted).or_else(|| self.high_half(shifted)).or_else(|| self.averaged(shifted))?;
        Some(Scaled { shift: scaled.shift + amount, ..scaled })
    }

    /// A shift that fills with zeros, by a constant below the width.
    fn right_shift(&self, value: Value) -> Option<(Value, u32)> {
        let (op @ (Op::LShr | Op::AShr), &[shifted, amount]) = self.dag.as_pure(value)? else { return None };
        let amount = self.dag.as_constant(amount).filter(|&amount| amount < self.dag.width(value).into())?;
        (op == Op::LShr || self.facts.of(shifted).signed_min() >= 0).then_some((shifted, amount as u32))
    }

    /// A number that is not negative, times a constant, in twice its width.
    fn product(&self, value: Value) -> Option<Scaled> {
        let (Op::Mul, &[a, b]) = self.dag.as_pure(value)? else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(extended, constant)| {
            let (op @ (Op::ZExt | Op::SExt), &[dividend]) = self.dag.as_pure(extended)? else { return None };
            let (factor, width) = (self.facts.of(constant).as_constant()?, self.dag.width(dividend));
            let is_exact = self.dag.width(value) == 2 * width
                && factor >> width == 0
                && (op == Op::ZExt || self.facts.of(dividend).signed_min() >= 0);
            is_exact.then_some(Scaled { dividend, factor, shift: 0 })
        })
    }

    fn high_half(&self, value: Value) -> Option<Scaled> {
        let (Op::Extract, &[whole, offset]) = self.dag.as_pure(value)? else { return None };
        let (whole, amount) = self.right_shift(whole).unwrap_or((whole, 0));
        let (scaled, shift) = (self.product(whole)?, amount + self.dag.as_constant(offset)? as u32);
        (shift == self.dag.width(value) && shift == self.dag.width(scaled.dividend))
            .then_some(Scaled { shift, ..scaled })
    }

    /// `(x - t) / 2 + t`, where `t` is a high half. It gives the factor one more bit.
    fn averaged(&self, value: Value) -> Option<Scaled> {
        let (Op::Add, &[a, b]) = self.dag.as_pure(value)? else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(halved, high)| {
            let (Scaled { dividend, factor, shift }, (rest, 1)) =
                (self.high_half(high)?, self.right_shift(halved)?)
            else {
                return None;
            };
            (self.dag.as_pure(rest)? == (Op::Sub, &[dividend, high][..])).then_some(Scaled {
                dividend,
                factor: factor + (1 << shift),
                shift: shift + 1,
            })
        })
    }
}
