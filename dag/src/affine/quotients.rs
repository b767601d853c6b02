//! Takes a flattened index apart again: `(a * n + b) / n` is `a`, and the remainder is `b`, if `b` is below `n` and nothing
//! overflows.

use ptx_opt_known_bits::word::{mask, signed};

use super::{AffineForms, Atom, range};
use crate::{Dag, Equivalence, Op, Target, Value, ValueFacts, reasons};

/// A sum of multiples, as exact numbers.
#[derive(Default)]
struct Part {
    terms: Vec<(Atom, i128)>,
    least: i128,
    greatest: i128,
}

impl AffineForms {
    /// For each division by a constant that the dividend's terms can do without.
    pub fn quotients<T: Target>(&self, dag: &mut Dag<T>, facts: &ValueFacts) -> Vec<Equivalence> {
        let mut equivalences = Vec::new();
        for value in dag.values().take(self.forms.len()) {
            if let Some((op @ (Op::UDiv | Op::SDiv | Op::URem | Op::SRem), &[dividend, divisor])) =
                dag.as_pure(value)
                && let Some(divisor) = facts.of(divisor).as_constant()
                && let Some(parts) = self.divide(facts, dividend, divisor, matches!(op, Op::SDiv | Op::SRem))
            {
                let (part, offset) = &parts[usize::from(matches!(op, Op::URem | Op::SRem))];
                let equal = part.build(dag, dag.width(value), *offset);
                equivalences.push(Equivalence { value, equal, reason: reasons::SPLIT_INDEX });
            }
        }
        equivalences
    }

    /// The quotient and the remainder, each with its constant.
    fn divide(
        &self,
        facts: &ValueFacts,
        dividend: Value,
        divisor: u128,
        is_signed: bool,
    ) -> Option<[(Part, i128); 2]> {
        let form = self.of(dividend)?;
        let (width, terms) = self.base(form.base);
        let limit = mask(width - u32::from(is_signed)) as i128;
        let divisor = Some(divisor as i128).filter(|divisor| (2..=limit).contains(divisor))?;
        let mut quotient = Part::default();
        let mut remainder = Part::default();
        for &(atom, factor) in terms {
            let factor = signed(width, factor.into());
            let bounds = range(facts.of(atom.value), atom.signed);
            match factor % divisor {
                0 => quotient.add(atom, factor / divisor, bounds)?,
                _ => remainder.add(atom, factor, bounds)?,
            }
        }
        let offset = i128::from(form.offset);
        let whole = remainder.least.checked_add(offset)?.div_euclid(divisor);
        let rest = offset - whole * divisor;
        let greatest_remainder = remainder.greatest.checked_add(rest)?;
        let greatest =
            quotient.greatest.checked_add(whole)?.checked_mul(divisor)?.checked_add(greatest_remainder)?;
        let is_exact =
            greatest_remainder < divisor && quotient.least.checked_add(whole)? >= 0 && greatest <= limit;
        (is_exact && !quotient.terms.is_empty()).then_some([(quotient, whole), (remainder, rest)])
    }
}

impl Part {
    fn add(&mut self, atom: Atom, factor: i128, (from, to): (i128, i128)) -> Option<()> {
        let ends = [from.checked_mul(factor)?, to.checked_mul(factor)?];
        self.least = self.least.checked_add(ends[0].min(ends[1]))?;
        self.greatest = self.greatest.checked_add(ends[0].max(ends[1]))?;
        self.terms.push((atom, factor));
        Some(())
    }

    fn build<T: Target>(&self, dag: &mut Dag<T>, width: u32, offset: i128) -> Value {
        let mut parts = Vec::new();
        for &(atom, factor) in &self.terms {
            let operands = [dag.resize(atom.value, atom.signed, width), dag.constant(width, factor as u128)];
            parts.push(if factor == 1 { operands[0] } else { dag.apply(Op::Mul, &operands) });
        }
        if offset != 0 || parts.is_empty() {
            parts.push(dag.constant(width, offset as u128));
        }
        parts.into_iter().reduce(|sum, part| dag.apply(Op::Add, &[sum, part])).expect("there is one")
    }
}
