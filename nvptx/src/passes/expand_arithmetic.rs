//! Writes divisions, products and comparisons out, in forms that take fewer machine instructions than those of `ptxas`. It is the last optimization,
//! since the other passes could not read these. `division/expansion.rs`, `products/` and `bounds_checks.rs` have examples.

use super::{Pass, PassContext, bounds_checks, division, products};
use crate::function::{Editor, Function};
use crate::report::Unanalysed;

pub(crate) const EXPAND_ARITHMETIC: Pass = Pass { name: "expand-arithmetic", applies, run };

fn applies(function: &Function) -> bool {
    function.insts().any(|inst| division::may_expand(function, inst) || products::may_expand(function, inst))
        || bounds_checks::may_simplify(function)
}

/// No part changes what a register holds, so they share their analyses.
fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    type Part = fn(&mut Editor, &mut PassContext);
    let strategy = context.strategy;
    let parts: [(bool, Part); 4] = [
        (context.features.reciprocal && strategy.expands_divisions(), division::expand),
        (strategy.changes_widths(), products::expand_long),
        (strategy.changes_widths(), products::split_words),
        (strategy.changes_widths(), bounds_checks::simplify),
    ];
    context.analyses.pin_hazards(editor);
    for (_, part) in parts.into_iter().filter(|&(is_wanted, _)| is_wanted) {
        part(editor, context);
        context.analyses.pin_removed(editor);
    }
    Ok(())
}
