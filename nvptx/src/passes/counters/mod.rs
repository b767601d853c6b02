//! Makes the counters of loops cheaper, as LLVM's `IndVarSimplify` and `LoopStrengthReduce` do.

mod narrowing;
mod sharing;

use ptx_opt_dag::{Def, InductionVariable, Inst};

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::function::{Editor, Function};
use crate::report::Unanalysed;

pub(crate) const SIMPLIFY_COUNTERS: Pass = Pass { name: "simplify-counters", applies: |_| true, run };

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    let analyses = &*context.analyses;
    // In a cycle that is no loop, an increment could run several times in one trip.
    if !context.strategy.changes_widths() || !analyses.ssa.is_reducible() {
        return Ok(());
    }
    let counters = analyses.loops.induction_variables.iter();
    let counters = Vec::from_iter(counters.filter_map(|variable| Counter::new(editor, analyses, variable)));
    let followers = sharing::find(editor, analyses, &counters);
    let is_free = |counter: &&Counter| followers.iter().all(|it| !it.involves(counter));
    let narrow = Vec::from_iter(
        counters.iter().filter(is_free).filter_map(|counter| narrowing::find(editor, analyses, counter)),
    );
    if followers.is_empty() && narrow.is_empty()
        || !analyses.ask_hazards(editor, |hazards| hazards.may_change_counters())
    {
        return Ok(());
    }
    // One counter may start where another is stepped, so nothing is removed until all is inserted.
    let registers = Vec::from_iter(narrow.iter().map(|narrow| narrow.introduce(editor, analyses)));
    followers.iter().for_each(|follower| follower.rewrite(editor));
    narrow.iter().zip(registers).for_each(|(narrow, own)| narrow.step(editor, analyses, own));
    Ok(())
}

/// An induction variable that each trip steps once, by one unguarded instruction and any copies of its result.
struct Counter<'a> {
    variable: &'a InductionVariable,
    /// The first instruction of the loop's header.
    top: Inst,
    increment: Inst,
    next: Def,
}

impl<'a> Counter<'a> {
    fn new(
        function: &Function,
        Analyses { ssa, loops, .. }: &Analyses,
        variable: &'a InductionVariable,
    ) -> Option<Self> {
        let data = &loops.forest[variable.of_loop];
        let &top = ssa.insts_of(data.header).first()?;
        let register = ssa.def(variable.phi).register;
        let changes_value = |&&inst: &&Inst| {
            let mut operands = ssa.used_defs(inst).map(|def| ssa.def(def).value);
            ssa.defs_of(inst).all(|def| operands.all(|operand| operand != ssa.def(def).value))
        };
        let mut steps = variable.increments.iter().filter(changes_value);
        let (Some(&increment), None) = (steps.next(), steps.next()) else { return None };
        let next = ssa.plain_result(increment)?;
        let mut coming_round = ssa.incoming(variable.phi).iter().filter(|&&def| def >= variable.phi);
        let is_plain = coming_round.all(|&def| ssa.def(def).value == ssa.def(next).value)
            && loops.forest.loop_of(ssa.block_of(increment)) == Some(variable.of_loop)
            && !ssa.is_pinned(register)
            && function.can_name(register, top)
            && !function.register_type(register).is_float();
        is_plain.then_some(Self { variable, top, increment, next })
    }
}
