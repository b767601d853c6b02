//! Makes a signed division unsigned if its result is only used under a guard that shows both operands not to be negative.
//!
//! ```text
//! setp.ge.s32 %p1, %r1, 0;                 setp.ge.s32 %p1, %r1, 0;
//! div.s32 %r2, %r1, 32;              =>    div.u32 %r2, %r1, 32;
//! ...                                      ...
//! @%p1 ld.global.u32 %r3, [%rd2];          @%p1 ld.global.u32 %r3, [%rd2];
//! ```
//!
//! Where the guard fails, registers then hold other values than before. Nothing reads those.

use ptx_opt_dag::{Def, FactStack, Inst, Ssa, Value};
use ptx_opt_syntax::Type;
use rustc_hash::FxHashSet;

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::cost::division;
use crate::function::{Editor, Function, NewInst};
use crate::nodes::{Nvptx, Op};
use crate::opcode::{Operation, Spelling};
use crate::reasons;
use crate::remarks::Evidence;
use crate::report::Unanalysed;

pub(crate) const GUARDED_USES: Pass = Pass { name: "guarded-uses", applies: divides_with_signs, run };

/// How many instructions are followed from a division.
const MAX_USERS: usize = 64;

fn divides_with_signs(function: &Function) -> bool {
    function.has_operation(|it| matches!(it, Operation::Node(Op::SDiv | Op::SRem)))
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.strategy.changes_accesses_and_unused_bits()
        || find(editor, context.analyses).is_empty()
        || context.analyses.pin_hazards(editor).keeps_structure
    {
        return Ok(());
    }
    for (inst, user) in find(editor, context.analyses) {
        let (op, width) = division(editor, inst).expect("it is one");
        let spelling =
            Spelling::Typed(if op == Op::SDiv { "div" } else { "rem" }, Type::integer(false, width));
        let result = editor.written_registers(inst).next().expect("it has one");
        let sources = [0, 1].map(|position| editor.sources(inst)[position].value);
        editor.replace(inst, [NewInst::compute(spelling, result, &sources)]);
        let text = "neither operand is negative wherever the result is used";
        editor.report(inst, reasons::GUARDED_USE, || {
            [Evidence::Stated { text, source: Some((user, "its guard shows that")) }]
        });
    }
    Ok(())
}

/// Each division, with one of its guarded users.
fn find(function: &Function, Analyses { ssa, target, dataflow, .. }: &Analyses) -> Vec<(Inst, Inst)> {
    let mut stack = None;
    let mut check = |inst: Inst| {
        division(function, inst).filter(|(op, _)| matches!(op, Op::SDiv | Op::SRem))?;
        let def = ssa.plain_result(inst)?;
        let is_plain = function.sources(inst).iter().all(|it| it.is_immediate() || it.register().is_some());
        let is_obvious = dataflow.flow_facts.division_operands(inst)?.iter().all(|it| it.signed_min() >= 0);
        if !is_plain || is_obvious {
            return None;
        }
        let (guard, user) = common_guard(ssa, def)?;
        let stack = stack.get_or_insert_with(|| FactStack::new(&ssa.dag, target, &dataflow.facts));
        stack.pop_to(0);
        stack.assume_bit(guard, true, user)?;
        let (_, operands) = ssa.dag.as_pure(ssa.def(def).value)?;
        operands.iter().all(|&operand| stack.facts_here(operand).signed_min() >= 0).then_some((inst, user))
    };
    ssa.insts().iter().filter_map(|&inst| check(inst)).collect()
}

/// The guard under which all that follows from a def is used, unless that guard follows from the def itself.
fn common_guard(ssa: &Ssa<Nvptx>, def: Def) -> Option<(Value, Inst)> {
    let mut found = None;
    let mut seen = FxHashSet::default();
    let mut pending = vec![def];
    while let Some(def) = pending.pop() {
        if !ssa.phi_users(def).is_empty() || ssa.is_pinned(ssa.def(def).register) || seen.len() > MAX_USERS {
            return None;
        }
        for &(user, _) in ssa.users(def) {
            match ssa.guard(user) {
                // Metadata is about what an instruction gives whenever it runs.
                None if ssa.metadata(user).is_some() => return None,
                None if seen.insert(user) => pending.push(ssa.plain_result(user)?),
                None => {}
                Some(_) if ssa.guard_def(user) == Some(def) => return None,
                Some(guard) if found.get_or_insert((guard, user)).0 != guard => return None,
                Some(_) => {}
            }
        }
    }
    found
}
