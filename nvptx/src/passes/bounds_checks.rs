//! Makes comparisons with one bound cheaper: the masks of a tile, and the test of a loop whose bound has 64 bits.
//!
//! ```text
//!                                           max.s32 %t, %n, %r1;   sub.s32 %room, %t, %r1;
//! or.b32 %r2, %r1, 1;
//! setp.lt.s32 %p2, %r2, %n;           =>    setp.gt.u32 %p2, %room, 1;
//! or.b32 %r3, %r1, 2;
//! setp.lt.s32 %p3, %r3, %n;                 setp.gt.u32 %p3, %room, 2;
//!
//! cvt.u64.u32 %rd1, %r1;                    mov.b64 {%low, %high}, %size;   setp.ne.u32 %is_great, %high, 0;
//! setp.lt.u64 %p1, %rd1, %size;       =>    setp.lt.or.u32 %p1, %r1, %low, %is_great;
//! ```
//!
//! The first takes sums that cannot wrap. In the second, `ptxas` moves the test of the high word out of the loop.

use ptx_opt_dag::{Def, Inst, Register};
use ptx_opt_known_bits::word::mask;
use rustc_hash::FxHashMap;

use super::PassContext;
use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::OperandValue::{self, Immediate, NegatedRegister};
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::nodes::Op;
use crate::opcode::{Comparison, Opcode, Operation};
use crate::reasons;

/// Fewer checks cannot pay for working out the room.
const LEAST_CHECKS: usize = 4;
/// In machine instructions.
const LEAST_GAIN: usize = 2;

/// `index < bound`, or its opposite.
#[derive(Clone, Copy)]
pub(super) struct Check {
    pub inst: Inst,
    pub index: Def,
    pub bound: Def,
    pub is_signed: bool,
    pub is_negated: bool,
}

/// Checks of one bound, whose indices are one value plus a constant each. The first dominates the others.
struct Row {
    base: Def,
    checks: Vec<(Check, u64)>,
}

/// Whether one register is the bound of enough checks, or a check of 64 bits comes before a branch, as a loop's is.
pub(super) fn may_simplify(function: &Function) -> bool {
    let mut counts = FxHashMap::<_, usize>::default();
    let mut is_after_long_check = false;
    function.insts().any(|inst| {
        let Some(Comparison { op, swapped, .. }) = comparison(function, inst) else {
            return function.inst(inst).may_jump && std::mem::take(&mut is_after_long_check);
        };
        let bound = function.sources(inst)[usize::from(!swapped)];
        is_after_long_check |= op == Op::Ult && bound.ty.width > WORD;
        let count = counts.entry(bound.register()).or_default();
        *count += usize::from(bound.ty.width >= WORD);
        *count >= LEAST_CHECKS
    })
}

pub(super) fn simplify(editor: &mut Editor, context: &mut PassContext) {
    let analyses = &*context.analyses;
    let ssa = &analyses.ssa;
    let checks = Vec::from_iter(ssa.insts().iter().filter_map(|&inst| check(editor, analyses, inst)));
    let mut changes = Vec::new();
    for row in rows(editor, analyses, &checks) {
        changes.extend(share_room(editor, analyses, &row));
    }
    for check in &checks {
        if !editor.inst(check.inst).is_removed {
            changes.extend(compare_low_words(editor, analyses, check));
        }
    }
    context.add_costs(changes);
}

/// An ordering of two registers, with one result.
fn comparison(function: &Function, inst: Inst) -> Option<Comparison> {
    let Operation::Compare { comparison, combine: None, when_true: None } =
        function.inst(inst).opcode.operation()?
    else {
        return None;
    };
    let is_plain = function.sources(inst).iter().all(|source| source.register().is_some());
    (comparison.op != Op::Eq && is_plain && function.results(inst).len() == 1).then_some(comparison)
}

pub(super) fn check(function: &Function, Analyses { ssa, .. }: &Analyses, inst: Inst) -> Option<Check> {
    let Comparison { op, swapped, negated } = comparison(function, inst)?;
    ssa.plain_result(inst)?;
    let [index, bound] =
        [swapped, !swapped].map(|position| ssa.def_of(function.source_use(inst, position.into())));
    Some(Check { inst, index, bound, is_signed: op == Op::Slt, is_negated: negated })
}

fn rows(function: &Function, analyses: &Analyses, checks: &[Check]) -> Vec<Row> {
    let ssa = &analyses.ssa;
    let mut rows = Vec::<Row>::new();
    let mut latest = FxHashMap::default();
    for &check in checks {
        let Some((base, offset)) = exact_sum(function, analyses, &check) else { continue };
        let key = (ssa.def(base).value, ssa.def(check.bound).value, check.is_signed);
        let dominates = |&row: &usize| {
            ssa.defs_of(rows[row].checks[0].0.inst).all(|first| ssa.dominates(first, check.inst))
        };
        if let Some(row) = latest.get(&key).copied().filter(dominates) {
            rows[row].checks.push((check, offset));
        } else if analyses.register_at(function, base, check.inst).is_some() {
            latest.insert(key, rows.len());
            rows.push(Row { base, checks: vec![(check, offset)] });
        }
    }
    rows
}

/// The number and the constant that an index is the sum of, if that cannot wrap.
fn exact_sum(function: &Function, analyses: &Analyses, check: &Check) -> Option<(Def, u64)> {
    let ssa = &analyses.ssa;
    let inst = ssa.defining_inst(check.index)?;
    let value = ssa.def(ssa.plain_result(inst)?).value;
    let width = ssa.dag.width(value);
    let (op, &[_, constant]) = ssa.dag.as_pure(value).filter(|_| width >= WORD)? else {
        return None;
    };
    let offset = ssa.dag.as_constant(constant).filter(|&offset| offset >> (WORD - 1) == 0)?;
    let base =
        ssa.reaching_def(function.source_use(inst, 0)).filter(|_| function.sources(inst).len() == 2)?;
    if ssa.dag.operands(ssa.dag.node(value))[0] != ssa.def(base).value {
        return None;
    }
    let facts = analyses.facts_of(base);
    let is_exact = match op {
        Op::Add | Op::Or | Op::Xor if facts.may_set() & offset == 0 => true,
        Op::Add if check.is_signed => facts.signed_max() + offset as i128 <= mask(width - 1) as i128,
        Op::Add => facts.unsigned_max() + offset <= mask(width),
        _ => false,
    };
    is_exact.then_some((base, offset as u64))
}

/// Returns the change in cost at each instruction.
fn share_room(editor: &mut Editor, Analyses { ssa, .. }: &Analyses, row: &Row) -> Vec<(Inst, f32)> {
    let checks = Vec::from_iter(row.checks.iter().map(|(check, _)| check.inst));
    let first = row.checks[0].0;
    let sums = ssa.exclusive_cone(&checks, &[row.base, first.bound]);
    let is_long = ssa.register_width(ssa.def(row.base).register) > WORD;
    // Each sum that goes saves an instruction, and so does each comparison that now has one word.
    let (saved, added) = if is_long { (sums.len() + checks.len(), 7) } else { (sums.len(), 2) };
    if saved < added + LEAST_GAIN || checks.iter().chain(&sums).any(|&inst| editor.inst(inst).is_removed) {
        return Vec::new();
    }
    let [base, bound] = [row.base, first.bound].map(|def| ssa.def(def).register.into());
    let mut code = Sequence::new(editor);
    let room = if is_long {
        long_room(&mut code, first.is_signed, base, bound)
    } else {
        let greater = code.add(if first.is_signed { "max.s32" } else { "max.u32" }, &[bound, base]);
        code.add("sub.s32", &[greater.into(), base])
    };
    let code = code.finish();
    editor.insert_before(first.inst, code);
    for &(Check { inst, is_negated, .. }, offset) in &row.checks {
        let result = editor.written_registers(inst).next().expect("it has one");
        let opcode = Opcode::named(if is_negated { "setp.le.u32" } else { "setp.gt.u32" });
        editor.replace(inst, [NewInst::with_result(opcode, result, &[room.into(), Immediate(offset)])]);
        editor.report(inst, reasons::SHARED_BOUND, || None);
    }
    for &inst in &sums {
        editor.remove(inst);
        editor.report(inst, reasons::DEAD_CODE, || None);
    }
    let cheaper = sums.iter().chain(checks.iter().filter(|_| is_long));
    cheaper.map(|&inst| (inst, -(ONE as f32))).chain([(first.inst, added as f32 * ONE as f32)]).collect()
}

/// How far the bound is above the base, or the greatest word if it is further.
fn long_room(code: &mut Sequence, is_signed: bool, base: OperandValue, bound: OperandValue) -> Register {
    let distance = code.add("sub.s64", &[bound, base]);
    let [low, high] = code.unpack_words(distance);
    let is_near = code.add("setp.eq.u32", &[high.into(), Immediate(0)]);
    let room = code.add("selp.b32", &[low.into(), Immediate(u32::MAX.into()), is_near.into()]);
    let is_below = code.add(if is_signed { "setp.lt.s64" } else { "setp.lt.u64" }, &[base, bound]);
    code.add("selp.b32", &[room.into(), Immediate(0), is_below.into()])
}

fn compare_low_words(editor: &mut Editor, analyses: &Analyses, check: &Check) -> Option<(Inst, f32)> {
    let Analyses { ssa, loops, .. } = analyses;
    let header = loops.forest[loops.forest.loop_of(ssa.block_of(check.inst))?].header;
    let is_word = |def| analyses.facts_of(def).unsigned_max() >> WORD == 0;
    let is_fixed = |def| ssa.def_precedes(def, header);
    // `size < index` is the opposite of `index <= size`.
    let (word, long, test, is_negated) = match [check.index, check.bound] {
        _ if check.is_signed || editor.sources(check.inst)[0].ty.width != 2 * WORD => return None,
        [index, bound] if is_word(index) && !is_fixed(index) && is_fixed(bound) => {
            (index, bound, ["setp.lt.or.u32", "setp.ge.and.u32"], check.is_negated)
        }
        [size, index] if is_word(index) && !is_fixed(index) && is_fixed(size) => {
            (index, size, ["setp.le.or.u32", "setp.gt.and.u32"], !check.is_negated)
        }
        _ => return None,
    };
    let result = editor.written_registers(check.inst).next().expect("it has one");
    let mut code = Sequence::new(editor);
    let word = code.add("cvt.u32.u64", &[ssa.def(word).register.into()]);
    let [low, high] = code.unpack_words(ssa.def(long).register);
    let is_great = code.add("setp.ne.u32", &[high.into(), Immediate(0)]);
    let code = code.finish();
    let sources =
        [word.into(), low.into(), if is_negated { NegatedRegister(is_great) } else { is_great.into() }];
    let compare = NewInst::with_result(Opcode::named(test[usize::from(is_negated)]), result, &sources);
    editor.replace(check.inst, code.into_iter().chain([compare]));
    editor.report(check.inst, reasons::LOW_WORD_TEST, || None);
    Some((check.inst, -(ONE as f32) / 2.0))
}
