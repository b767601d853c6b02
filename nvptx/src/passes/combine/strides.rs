//! Straight-line strength reduction: `(i + 8) * stride + c` is an earlier `i * stride + c`, plus `8 * stride`. That is one
//! machine instruction as before, but does without `i + 8`.

use ptx_opt_dag::{AffineForms, Def, Equivalence, Ssa, Value};
use rustc_hash::FxHashMap;

use crate::nodes::{Nvptx, Op};
use crate::reasons;

pub(super) fn equivalences(ssa: &mut Ssa<Nvptx>, affine: &AffineForms) -> Vec<Equivalence> {
    let mut bases = FxHashMap::<_, (Def, i64)>::default();
    let mut equivalences = Vec::new();
    for def in ssa.defs() {
        let value = ssa.def(def).value;
        let (Some((factors, addend)), Some(inst)) = (multiply_add(ssa, value), ssa.defining_inst(def)) else {
            continue;
        };
        for [index, stride] in [factors, [factors[1], factors[0]]] {
            let Some(form) = affine.of(index) else { continue };
            let (basis, first) = bases.entry((form.base, stride, addend)).or_insert((def, form.offset));
            if !ssa.dominates(*basis, inst) {
                (*basis, *first) = (def, form.offset);
            } else if *first != form.offset {
                let basis = ssa.def(*basis).value;
                let dag = &mut ssa.dag;
                let distance = dag.constant(dag.width(value), form.offset.wrapping_sub(*first) as u128);
                let step = dag.apply(Op::Mul, &[stride, distance]);
                let equal = dag.apply(Op::Add, &[basis, step]);
                equivalences.push(Equivalence { value, equal, reason: reasons::NEARBY_PRODUCT });
            }
        }
    }
    equivalences
}

/// The factors of a product, neither of which is a constant, and anything that is added to it.
fn multiply_add(Ssa { dag, .. }: &Ssa<Nvptx>, value: Value) -> Option<([Value; 2], Option<Value>)> {
    let factors = |value| match dag.as_pure(value)? {
        (Op::Mul, &[a, b]) if dag.as_constant(a).is_none() && dag.as_constant(b).is_none() => Some([a, b]),
        _ => None,
    };
    match dag.as_pure(value)? {
        (Op::Add, &[a, b]) => {
            [(a, b), (b, a)].into_iter().find_map(|(it, other)| Some((factors(it)?, Some(other))))
        }
        _ => Some((factors(value)?, None)),
    }
}
