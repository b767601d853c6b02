//! Recognizes `x - x / d * d`, which is how compilers spell a remainder once they have the quotient.

use ptx_opt_dag::{Dag, Value};

use crate::cost::WORD;
use crate::nodes::{Nvptx, Op};

/// The earliest value with the same low word that the value is a truncation or an extension of.
pub(super) fn low_word_source(dag: &Dag<Nvptx>, mut value: Value) -> Value {
    loop {
        value = match dag.as_pure(value) {
            Some((Op::ZExt | Op::SExt, &[narrow])) if dag.width(narrow) >= WORD => narrow,
            Some((Op::Extract, &[wide, offset]))
                if dag.as_constant(offset) == Some(0) && dag.width(value) >= WORD =>
            {
                wide
            }
            _ => return value,
        };
    }
}

/// The 32-bit quotient whose remainder is the low word of this value.
pub(super) fn quotient_behind(dag: &Dag<Nvptx>, value: Value) -> Option<Value> {
    let source = |value| low_word_source(dag, value);
    let (Op::Sub, &[minuend, product]) = dag.as_pure(value)? else { return None };
    let (Op::Mul, &[a, b]) = dag.as_pure(source(product))? else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(quotient, factor)| {
        let quotient = source(quotient);
        let (Op::UDiv | Op::SDiv, &[dividend, divisor]) = dag.as_pure(quotient)? else { return None };
        let is_remainder = source(dividend) == source(minuend) && source(divisor) == source(factor);
        (is_remainder && dag.width(quotient) == WORD).then_some(quotient)
    })
}
