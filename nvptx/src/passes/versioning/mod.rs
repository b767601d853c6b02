//! Gives a kernel a second copy for the launches that `--expect` describes, and a test that picks one.
//!
//! ```text
//!                                              ld.param.u32 %n, [size];
//!                                              setp.ne.u32 %other, %n, 64;
//!                                              @!%other bra SPECIALIZED;
//!     ld.param.u32 %r1, [size];        =>      ld.param.u32 %r1, [size];
//!     ...                                      ...
//!                                          SPECIALIZED:
//!                                              ld.param.u32 %r1, [size];
//!                                              ...
//! ```
//!
//! In the copy, parameters and special registers have the expected facts, and the other passes do the rest. The test is
//! the same for every thread of a launch, so the copy may have barriers; `convergence.rs` checks that.

mod full_tiles;
mod sizes;

use ptx_opt_dag::{Inst, Register};
use ptx_opt_known_bits::word::mask;

pub(crate) use self::full_tiles::FULL_TILES;
pub(crate) use self::sizes::guess as guess_sizes;
use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::function::OperandValue::{Immediate, Special};
use crate::function::{Editor, Function, Metadata, NewInst, Predicate, Sequence, Symbol};
use crate::nodes::{Bounds, Field, Given, Input, SpecialRegister};
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const VERSIONING: Pass = Pass { name: "versioning", applies: |_| true, run };

/// How many times more an instruction in a loop counts. The copies' own trip counts cannot be compared.
const WEIGHT_IN_LOOPS: u32 = 8;

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    let Some(expected) = &context.analyses.target.expected else { return Ok(()) };
    let (Some(first), Some(last)) = (editor.insts().next(), editor.insts().last()) else { return Ok(()) };
    // A parameter that the kernel never names can be neither tested nor of use.
    let is_named = |given: Given| !matches!(given, Given::Field(field) if symbol_of(editor, field).is_none());
    let tests = Vec::from_iter(expected.tests.iter().copied().filter(|&(given, _)| is_named(given)));
    // A branch to before the test would run it again, and lead from the copy back into the original.
    if tests.is_empty() || editor.has_branch_target_before(first) {
        return Ok(());
    }
    let Some(copy) = editor.clone_region(first, last) else { return Ok(()) };
    copy.insts.values().for_each(|&inst| editor.mark_specialized(inst));
    let mut code = Sequence::new(editor);
    let fails = any_fails(&mut code, &tests);
    let mut code = code.finish();
    code.push(NewInst::branch(copy.entry).guarded(Some(Predicate::when(fails).negated())));
    let test = editor.insert_before_block(first, code).expect("the region starts in the outer scope");
    let reason = if expected.is_guess { reasons::SMALL_SIZES } else { reasons::EXPECTED };
    if expected.is_guess {
        editor.attach(first, Metadata::Cold);
    }
    editor.count(reason);
    test.iter().for_each(|inst| editor.remark(inst, reason, || None));
    Ok(())
}

fn symbol_of(function: &Function, field: Field) -> Option<Symbol> {
    function
        .symbols
        .iter()
        .find(|(_, data)| data.address == Input::Parameter(field.parameter))
        .map(|(symbol, _)| symbol)
}

/// Most facts say that some bits are zero or have some value, and all of those share one comparison.
fn any_fails(code: &mut Sequence, tests: &[(Given, Bounds)]) -> Register {
    let mut wrong_bits = Vec::new();
    let mut failures = Vec::new();
    for &(given, Bounds { least, greatest, multiple }) in tests {
        let number = read(code, given).into();
        if least == greatest {
            wrong_bits.push(code.add("xor.b64", &[number, Immediate(least)]));
            continue;
        }
        let mut zeros = 0;
        if multiple.is_power_of_two() {
            zeros |= multiple - 1;
        } else {
            wrong_bits.push(code.add("rem.u64", &[number, Immediate(multiple)]));
        }
        match greatest.checked_add(multiple) {
            Some(limit) if limit.is_power_of_two() => zeros |= !(limit - 1),
            Some(limit) if u128::from(limit) <= mask(given.width()) => {
                failures.push(code.add("setp.gt.u64", &[number, Immediate(greatest)]));
            }
            // Beyond the last multiple, the remainder gives it away.
            _ => {}
        }
        wrong_bits.push(code.add("and.b64", &[number, Immediate(zeros)]));
        if least > 0 {
            failures.push(code.add("setp.lt.u64", &[number, Immediate(least)]));
        }
    }
    let wrong = wrong_bits.into_iter().reduce(|a, b| code.add("or.b64", &[a.into(), b.into()]));
    let fails = code.add("setp.ne.u64", &[wrong.expect("there is a test").into(), Immediate(0)]);
    failures.into_iter().fold(fails, |a, b| code.add("or.pred", &[a.into(), b.into()]))
}

/// Into 64 bits. A field of a packed struct is loaded in aligned pieces.
fn read(code: &mut Sequence, given: Given) -> Register {
    let special = match given {
        Given::BlockSize(axis) => SpecialRegister::BlockSize(axis),
        Given::GridSize(axis) => SpecialRegister::GridSize(axis),
        Given::Field(field) => {
            let symbol = symbol_of(code.function(), field).expect("the kernel names it");
            let piece = field.aligned_width(code.function().signature);
            let mut number = code.load_parameter(symbol, field.offset, piece);
            for position in (piece..field.width).step_by(piece as usize) {
                let part = code.load_parameter(symbol, field.offset + position / 8, piece);
                let placed = code.add("shl.b64", &[part.into(), Immediate(position.into())]);
                number = code.add("or.b64", &[number.into(), placed.into()]);
            }
            return number;
        }
    };
    let word = code.add("mov.u32", &[Special(special)]);
    code.add("cvt.u64.u32", &[word.into()])
}

/// Whether the specialized copy, with the test, is expected to execute less than the general code.
pub(crate) fn copy_pays(function: &Function, Analyses { ssa, loops, inst_costs, .. }: &Analyses) -> bool {
    let Some(&entry) = ssa.insts().iter().find(|&&inst| function.inst(inst).is_specialized) else {
        return false;
    };
    let cost = |is_counted: &dyn Fn(Inst) -> bool| -> u32 {
        let hot = ssa.insts().iter().filter(|&&inst| !loops.frequencies.is_cold(ssa.block_of(inst)));
        let weight =
            |inst| if loops.forest.loop_of(ssa.block_of(inst)).is_some() { WEIGHT_IN_LOOPS } else { 1 };
        hot.filter(|&&inst| is_counted(inst)).map(|&inst| inst_costs[inst] * weight(inst)).sum()
    };
    let is_on_expected_way = |inst| {
        function.inst(inst).is_specialized
            || ssa.dominators.dominates(ssa.block_of(inst), ssa.block_of(entry))
    };
    let general = cost(&|inst| !is_on_expected_way(inst));
    // Facts that the launch bounds already give leave no general code.
    general == 0 || cost(&is_on_expected_way) < general
}
