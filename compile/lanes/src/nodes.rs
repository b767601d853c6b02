//! Operations on single lanes, spelt so that the analysis sees their bounds.

use ptx_opt_dag::{Dag, NodeKind, Op, Value};
use ptx_opt_ir::Predicate;

use crate::target::Lanes;

pub type Graph = Dag<Lanes>;

/// How many operations of a condition are looked through for comparisons.
const MAX_CONDITION_DEPTH: u32 = 4;

pub fn compare(dag: &mut Graph, predicate: Predicate, a: Value, b: Value) -> Value {
    use Predicate::*;
    let op = match predicate {
        Eq | Ne => Op::Eq,
        _ if predicate.is_signed() => Op::Slt,
        _ => Op::Ult,
    };
    let bit = dag.pure(op, 1, &if matches!(predicate, Sgt | Ugt | Sle | Ule) { [b, a] } else { [a, b] });
    if matches!(predicate, Ne | Sle | Ule | Sge | Uge) { dag.apply(Op::Not, &[bit]) } else { bit }
}

/// `sum + value * factor`
pub fn add_multiple(dag: &mut Graph, sum: Value, value: Value, factor: u128) -> Value {
    let times = dag.constant(dag.width(value), factor);
    let term = if factor == 1 { value } else { dag.apply(Op::Mul, &[value, times]) };
    if constant(dag, sum) == Some(0) { term } else { dag.apply(Op::Add, &[sum, term]) }
}

pub fn constant(dag: &Graph, value: Value) -> Option<u128> {
    if let NodeKind::Constant(bits) = *dag.kind(dag.node(value)) { Some(bits) } else { None }
}

/// Each side is clamped to what the condition says of it, which changes nothing when it is chosen.
pub fn select(dag: &mut Graph, condition: Value, sides: [Value; 2]) -> Value {
    let [if_true, if_false] = [(sides[0], true), (sides[1], false)].map(|(side, holds)| {
        let mut found = Vec::new();
        comparisons(dag, condition, holds, MAX_CONDITION_DEPTH, &mut found);
        found.into_iter().fold(side, |clamped, Comparison { is_signed, is_strict, low, high }| {
            let (least, greatest) = if is_signed { (Op::SMin, Op::SMax) } else { (Op::UMin, Op::UMax) };
            let (limit, inward, clamp) = match side {
                _ if side == low => (high, Op::Sub, least),
                _ if side == high => (low, Op::Add, greatest),
                _ => return clamped,
            };
            let gap = dag.constant(dag.width(side), is_strict.into());
            let limit = dag.apply(inward, &[limit, gap]);
            dag.apply(clamp, &[clamped, limit])
        })
    });
    dag.select(condition, if_true, if_false)
}

struct Comparison {
    is_signed: bool,
    is_strict: bool,
    low: Value,
    high: Value,
}

/// Finds those that follow from a condition's being true, or false.
fn comparisons(dag: &Graph, condition: Value, holds: bool, depth: u32, found: &mut Vec<Comparison>) {
    let mut follow = |parts: &[Value], holds| {
        parts.iter().for_each(|&part| comparisons(dag, part, holds, depth - 1, found));
    };
    match (dag.as_pure(condition).filter(|_| depth > 0), holds) {
        (Some((Op::Not, parts)), _) => follow(parts, !holds),
        (Some((Op::And, parts)), true) | (Some((Op::Or, parts)), false) => follow(parts, holds),
        (Some((Op::Select, parts)), true) if constant(dag, parts[2]) == Some(0) => follow(&parts[..2], holds),
        (Some((op @ (Op::Ult | Op::Slt), &[a, b])), _) => {
            let (low, high) = if holds { (a, b) } else { (b, a) };
            found.push(Comparison { is_signed: op == Op::Slt, is_strict: holds, low, high });
        }
        _ => {}
    }
}

/// An intrinsic of integers that have its result's type. `None` if it is not modelled.
pub fn intrinsic(dag: &mut Graph, name: &str, operands: &[Value]) -> Option<Value> {
    Some(match (name, operands) {
        ("smin" | "smax" | "umin" | "umax", [_, _]) | ("abs", [_]) => dag.apply(Op::named(name)?, operands),
        ("ctpop", [_]) => dag.apply(Op::CountOnes, operands),
        ("ctlz", [_]) => dag.apply(Op::CountLeadingZeros, operands),
        ("cttz", [_]) => {
            let reversed = dag.apply(Op::ReverseBits, operands);
            dag.apply(Op::CountLeadingZeros, &[reversed])
        }
        ("usub.sat", &[a, b]) => {
            let greater = dag.apply(Op::UMax, operands);
            let difference = dag.apply(Op::Sub, &[greater, b]);
            dag.apply(Op::UMin, &[difference, a])
        }
        _ => return None,
    })
}
