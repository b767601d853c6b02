//! Which of two values is less, where their ranges overlap: `%tid.x` is below `%ntid.x`, a remainder is below
//! its divisor, and a comparison that a branch has made answers others of the same two values.

use ptx_opt_known_bits::Facts;

use super::FactStack;
use crate::cache::FactsId;
use crate::{NodeKind, Op, Target, Value};

/// How one value compares with another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Less,
    AtMost,
    AtLeast,
    Greater,
}

impl<T: Target> FactStack<'_, T> {
    /// What the order of its operands says about a result.
    #[inline]
    pub(super) fn by_order(&self, op: Op<T::Op>, operands: &[Value]) -> Option<FactsId> {
        match (op, operands) {
            (Op::Ult | Op::Slt | Op::Eq | Op::Sub | Op::UDiv | Op::SDiv, &[a, b]) => {
                Some(self.table.intern(self.ordered_result(op, a, b)?))
            }
            _ => None,
        }
    }

    fn ordered_result(&self, op: Op<T::Op>, a: Value, b: Value) -> Option<Facts> {
        let width = self.dag.width(a);
        let bit = |truth: bool| Facts::constant(1, truth.into());
        match op {
            Op::Ult | Op::Slt => match self.order(a, b, op == Op::Slt)? {
                Order::AtMost => None,
                order => Some(bit(order == Order::Less)),
            },
            Op::Eq => [false, true]
                .into_iter()
                .any(|signed| matches!(self.order(a, b, signed), Some(Order::Less | Order::Greater)))
                .then(|| bit(false)),
            Op::Sub => self.remainder(a, b).or_else(|| {
                let order =
                    self.order(a, b, false).filter(|it| matches!(it, Order::AtLeast | Order::Greater))?;
                let greatest = self.facts(a).unsigned_max().checked_sub(self.facts(b).unsigned_min())?;
                Some(Facts::between(width, greatest.min((order == Order::Greater).into()), greatest))
            }),
            Op::UDiv | Op::SDiv => self.is_smaller(a, b, op == Op::SDiv).then(|| Facts::constant(width, 0)),
            _ => None,
        }
    }

    /// Compilers spell a remainder as `x - x / d * d` once they have the quotient.
    fn remainder(&self, dividend: Value, product: Value) -> Option<Facts> {
        let (Op::Mul, &[a, b]) = self.dag.as_pure(product)? else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(quotient, divisor)| {
            let [x, d] = [dividend, divisor].map(|operand| self.facts(operand));
            let (op, operands) = self.dag.as_pure(self.unextended(quotient))?;
            let &[first, second] = operands else { return None };
            if !self.is_same_number(first, dividend) || !self.is_same_number(second, divisor) {
                return None;
            }
            match op {
                Op::UDiv if !d.contains(0) => Some(x.urem(d)),
                // Whatever the quotient by zero is, the product is zero.
                Op::UDiv => Some(Facts::between(x.width(), 0, x.unsigned_max())),
                Op::SDiv if first == dividend && d.signed_min() > 0 => Some(x.srem(d)),
                _ => None,
            }
        })
    }

    fn unextended(&self, value: Value) -> Value {
        match self.dag.as_pure(value) {
            Some((Op::ZExt, &[narrow])) => narrow,
            _ => value,
        }
    }

    /// Whether two values are the same unsigned number, though the first may be narrower.
    fn is_same_number(&self, narrow: Value, wide: Value) -> bool {
        let fits = || self.facts(wide).unsigned_max() >> self.dag.width(narrow) == 0;
        let is_truncation = matches!(self.dag.as_pure(narrow), Some((Op::Extract, &[whole, offset]))
            if whole == wide && self.dag.as_constant(offset) == Some(0));
        narrow == wide || narrow == self.unextended(wide) || is_truncation && fits()
    }

    /// The operand that a value equals, because of how its operands compare.
    pub(super) fn chosen_operand(&self, value: Value) -> Option<Value> {
        let (op, &[a, b]) = self.dag.as_pure(value)? else { return None };
        let first_is_least = |signed| Some(matches!(self.order(a, b, signed)?, Order::Less | Order::AtMost));
        match op {
            Op::URem | Op::SRem => self.is_smaller(a, b, op == Op::SRem).then_some(a),
            Op::UMin | Op::SMin => Some(if first_is_least(op == Op::SMin)? { a } else { b }),
            Op::UMax | Op::SMax => Some(if first_is_least(op == Op::SMax)? { b } else { a }),
            _ => None,
        }
    }

    /// Whether `0 <= a < b`.
    fn is_smaller(&self, a: Value, b: Value, signed: bool) -> bool {
        (!signed || self.facts(a).signed_min() >= 0) && self.order(a, b, signed) == Some(Order::Less)
    }

    fn order(&self, a: Value, b: Value, signed: bool) -> Option<Order> {
        // Ranges say all that there is to say about a constant.
        if self.facts(a).as_constant().is_some() || self.facts(b).as_constant().is_some() {
            return None;
        }
        match (self.is_less(a, b, signed), self.is_less(b, a, signed)) {
            (Some(true), _) => Some(Order::Less),
            (_, Some(true)) => Some(Order::Greater),
            (Some(false), _) => Some(Order::AtLeast),
            (_, Some(false)) => Some(Order::AtMost),
            (None, None) => None,
        }
    }

    fn is_less(&self, a: Value, b: Value, signed: bool) -> Option<bool> {
        let readings_agree = [a, b].iter().all(|&value| self.facts(value).signed_min() >= 0);
        let tested = |op| self.known(self.dag.find(op, 1, &[a, b])?).as_bit();
        let as_signed = || if signed || readings_agree { tested(Op::Slt) } else { None };
        let as_unsigned = || {
            if signed && !readings_agree {
                return None;
            }
            tested(Op::Ult).or_else(|| self.is_below_by_nature(a, b).then_some(true))
        };
        as_signed().or_else(as_unsigned).or_else(|| match (self.dag.as_pure(a)?, self.dag.as_pure(b)?) {
            // Either extension keeps the unsigned order. Only one by the sign keeps the signed order.
            ((op @ (Op::ZExt | Op::SExt), &[a]), (same, &[b]))
                if op == same && self.dag.width(a) == self.dag.width(b) =>
            {
                self.is_less(a, b, signed && op == Op::SExt)
            }
            _ => None,
        })
    }

    fn is_below_by_nature(&self, a: Value, b: Value) -> bool {
        let first = self.dag.node(a);
        let second = self.dag.node(b);
        let divides = || self.dag.operands(first)[1] == b && !self.facts(b).contains(0);
        match (self.dag.kind(first), self.dag.kind(second)) {
            (NodeKind::Input(a), NodeKind::Input(b)) => self.target.is_below(*a, *b),
            (NodeKind::Pure(Op::URem), _) => divides(),
            _ => false,
        }
    }
}
