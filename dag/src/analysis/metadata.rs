//! What the compiler that wrote the code knows beyond what the code shows, like LLVM's `!range`, `nsw` and `align`.

use ptx_opt_known_bits::Facts;

use super::FactStack;
use crate::{Op, Target, Value};

/// It holds whenever its instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FactMetadata {
    /// Known bits and ranges of the first result.
    Range(Facts),
    /// The first result is a sum, a difference, a product or a left shift that does not wrap.
    NoWrap { signed: bool, unsigned: bool },
    /// The address of the access leaves this remainder.
    Aligned { alignment: u64, remainder: u64 },
}

impl<T: Target> FactStack<'_, T> {
    /// The range of a result that does not wrap.
    pub(super) fn without_wrapping(&self, value: Value, signed: bool) -> Option<Facts> {
        let (op, &[a, b]) = self.dag.as_pure(value)? else { return None };
        let range = |facts: Facts| match signed {
            true => (facts.signed_min(), facts.signed_max()),
            false => (facts.unsigned_min() as i128, facts.unsigned_max() as i128),
        };
        let width = Some(self.dag.width(value)).filter(|&it| it <= 64)?;
        let (a, b) = (self.facts(a), self.facts(b));
        let ((a_least, a_greatest), (b_least, b_greatest)) = match op {
            Op::Shl if b.unsigned_max() < width.into() => {
                (range(a), (1 << b.unsigned_min(), 1 << b.unsigned_max()))
            }
            Op::Add | Op::Sub | Op::Mul => (range(a), range(b)),
            _ => return None,
        };
        let corners =
            [(a_least, b_least), (a_least, b_greatest), (a_greatest, b_least), (a_greatest, b_greatest)].map(
                |(a, b)| match op {
                    Op::Add => a + b,
                    Op::Sub => a - b,
                    _ => a.saturating_mul(b),
                },
            );
        let (floor, ceiling) = range(Facts::unknown(width));
        let least = floor.max(*corners.iter().min()?);
        let greatest = ceiling.min(*corners.iter().max()?);
        (least <= greatest).then(|| match signed {
            true => Facts::signed_between(width, least, greatest),
            false => Facts::between(width, least as u128, greatest as u128),
        })
    }
}
