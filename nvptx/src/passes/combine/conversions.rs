//! A conversion to a float depends on the number alone. From a word it takes the fast unit, and from a half the slow one.

use ptx_opt_dag::{Equivalence, Ssa};

use crate::cost::WORD;
use crate::nodes::{NvOp, Nvptx, Op};
use crate::reasons;

pub(super) fn equivalences(ssa: &mut Ssa<Nvptx>) -> Vec<Equivalence> {
    let dag = &mut ssa.dag;
    let mut equivalences = Vec::new();
    for value in dag.values() {
        if let Some((op @ Op::Target(NvOp::IntegerToFloat { signed, .. }), &[half])) = dag.as_pure(value)
            && (dag.width(half), dag.width(value)) == (WORD / 2, WORD)
        {
            let word = dag.resize(half, signed, WORD);
            equivalences.push(Equivalence {
                value,
                equal: dag.pure(op, WORD, &[word]),
                reason: reasons::FEWER_STEPS,
            });
        }
    }
    equivalences
}
