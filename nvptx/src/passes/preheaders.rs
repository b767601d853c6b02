//! Where code goes that is hoisted out of a loop.

use ptx_opt_dag::{Inst, Loop};

use crate::analyses::Analyses;
use crate::function::{Editor, Function, NewInst};

/// The jump that ends a loop's preheader, or else the first instruction of the header that it falls into. An empty
/// preheader has no such place: it is only a label, which control would reach after the new code.
pub(super) fn anchor(
    function: &Function,
    Analyses { ssa, loops, .. }: &Analyses,
    before: Loop,
) -> Option<Inst> {
    let data = &loops.forest[before];
    let last = *ssa.insts_of(data.preheader?).last()?;
    let jump = function.inst(last).may_jump.then_some(last);
    let first = || ssa.insts_of(data.header).first().copied().filter(|&first| !function.inst(first).may_jump);
    jump.or_else(first).filter(|&anchor| !function.is_in_inner_scope(anchor))
}

pub(super) fn insert(editor: &mut Editor, anchor: Inst, code: Vec<NewInst>) {
    if editor.inst(anchor).may_jump {
        editor.insert_before(anchor, code);
    } else {
        editor.insert_before_block(anchor, code).expect("it is in the outer scope");
    }
}
