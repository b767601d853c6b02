//! Writes divisions and products out, in forms that take fewer machine instructions than those of `ptxas`. It runs last,
//! since the other passes could not read these. `division/expansion.rs` and `products/` have examples.

use super::{Pass, PassContext, division, products};
use crate::function::{Editor, Function};
use crate::report::Unanalysed;

pub(crate) const EXPAND_ARITHMETIC: Pass = Pass { name: "expand-arithmetic", applies, run };

fn applies(function: &Function) -> bool {
    function.insts().any(|inst| division::may_expand(function, inst) || products::may_expand(function, inst))
}

/// Neither part changes what a register holds, so they share their analyses.
fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    context.analyses.pin_hazards(editor);
    if context.features.reciprocal && context.strategy.expands_divisions() {
        division::expand(editor, context);
    }
    if context.strategy.changes_widths() {
        products::expand(editor, context);
    }
    Ok(())
}
