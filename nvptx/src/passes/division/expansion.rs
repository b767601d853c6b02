//! Writes a 32-bit division out. `ptxas` would do so too, but with a fix-up for a zero divisor, with steps that a small
//! dividend does not need, and without sharing the remainder that it has along the way.
//!
//! ```text
//! div.u32 %r3, %r1, %r2;             cvt.rp.f32.u32 %z, %r2;     rcp.approx.ftz.f32 %z, %z;
//! mul.lo.s32 %r4, %r3, %r2;    =>    ...
//! sub.s32 %r5, %r1, %r4;             mul.hi.u32 %r3, %z, %r1;    mad.lo.u32 %r5, %r3, %minus, %r1;
//!                                    setp.ge.u32 %p, %r5, %r2;   @%p add.u32 %r3, %r3, 1;  ...
//! ```
//!
//! `z` is below `2^32 / d` by some error, so `x * z / 2^32` is below `x / d` by `x * error / 2^32`. Each whole number of that
//! takes one correction. The bounds on the error rest on `rcp.approx` being within 1 ulp, as the manual says. With a zero
//! divisor the result is unspecified before and after, but not the same, so no optimization follows it.

use std::iter::{once, successors};

use ptx_opt_dag::{Def, Inst, Loop, Register, Ssa, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use super::remainders::{low_word_source, quotient_behind};
use crate::analyses::Analyses;
use crate::cost::{self, WORD, division};
use crate::function::OperandValue::{self, Immediate};
use crate::function::{Editor, Function, NewInst, Predicate, Sequence};
use crate::nodes::{Nvptx, Op};
use crate::opcode::RECIPROCAL;
use crate::passes::{PassContext, preheaders};
use crate::reasons;

/// Added to the bits of `1 / d`, it multiplies by `2^32` and takes off 2 ulps, so that the result is never too great.
const SCALING: u64 = (32 << 23) - 2;

/// Up to this dividend, the scaled reciprocal needs only one correction as it is.
const GREATEST_WITHOUT_NEWTON: u128 = 1 << 21;
/// The same after one step of Newton's method. Beyond it, there are two.
const GREATEST_WITH_ONE_CORRECTION: u128 = (1 << 32) - (1 << 24);

/// Out of how many loops a reciprocal is hoisted.
const MAX_NESTING: usize = 8;
/// How many are hoisted out of one loop. Each takes a register, and is computed even if its branch never runs.
const MAX_HOISTED: usize = 4;

/// The instructions that get their results from one expansion. The first dominates the others.
struct Group {
    is_signed: bool,
    quotients: Vec<Inst>,
    remainders: Vec<Inst>,
    first: Inst,
}

pub(in crate::passes) fn may_expand(function: &Function, inst: Inst) -> bool {
    division(function, inst).is_some_and(|(_, width)| width == WORD)
        && function.sources(inst)[1].register().is_some()
}

pub(in crate::passes) fn expand(editor: &mut Editor, context: &mut PassContext) {
    let analyses = &*context.analyses;
    let mut followers = Vec::new();
    let mut expanded = Vec::new();
    let mut added = Vec::new();
    let groups = groups(editor, analyses);
    // Reciprocals are hoisted first, since a loop's insertion point may be a division that is about to be replaced.
    let mut counts = FxHashMap::default();
    let plans = Vec::from_iter(groups.iter().map(|group| plan(editor, analyses, group, &mut counts)));
    for (group, plan) in groups.into_iter().zip(plans) {
        let cost = expand_group(editor, analyses, &group, plan) * cost::ONE;
        added.push((group.first, cost as f32 - analyses.inst_costs[group.first] as f32));
        expanded.push(result(&analyses.ssa, group.first));
        followers
            .extend(group.quotients.into_iter().chain(group.remainders).filter(|&inst| inst != group.first));
    }
    let unused = analyses.ssa.exclusive_cone(&followers, &expanded);
    for &inst in &unused {
        editor.remove(inst);
        editor.report(inst, reasons::DEAD_CODE, || None);
    }
    added.extend(followers.iter().chain(&unused).map(|&inst| (inst, -(analyses.inst_costs[inst] as f32))));
    context.add_costs(added);
}

fn groups(function: &Function, analyses: &Analyses) -> Vec<Group> {
    let ssa = &analyses.ssa;
    let mut groups = Vec::<Group>::new();
    let mut latest = FxHashMap::default();
    for &inst in ssa.insts() {
        let Some((division, is_remainder)) = division_behind(function, analyses, inst) else { continue };
        let (op, operands) = ssa.dag.as_pure(division).expect("it is a division");
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        let key = (is_signed, low_word_source(&ssa.dag, operands[0]), low_word_source(&ssa.dag, operands[1]));
        let dominates = |&index: &usize| ssa.dominates(result(ssa, groups[index].first), inst);
        let index = match latest.get(&key).copied().filter(dominates) {
            Some(index) => index,
            None if division == ssa.def(result(ssa, inst)).value => {
                groups.push(Group { is_signed, quotients: Vec::new(), remainders: Vec::new(), first: inst });
                latest.insert(key, groups.len() - 1);
                groups.len() - 1
            }
            None => continue,
        };
        let group = &mut groups[index];
        if is_remainder { group.remainders.push(inst) } else { group.quotients.push(inst) }
    }
    groups
}

fn result(ssa: &Ssa<Nvptx>, inst: Inst) -> Def {
    ssa.defs_of(inst).next().expect("it has one")
}

/// The division node whose quotient or remainder an instruction computes, and whether it is the remainder.
fn division_behind(function: &Function, analyses: &Analyses, inst: Inst) -> Option<(Value, bool)> {
    let ssa = &analyses.ssa;
    let value = ssa.def(ssa.plain_result(inst)?).value;
    if ssa.dag.width(value) != WORD || ssa.used_defs(inst).any(|def| ssa.def(def).value == value) {
        return None;
    }
    let Some((op, _)) = division(function, inst) else {
        return Some((quotient_behind(&ssa.dag, value)?, true));
    };
    let [dividend, divisor] = [0, 1].map(|position| function.sources(inst)[position]);
    let is_plain = (dividend.register().is_some() || dividend.is_immediate())
        && divisor.register().is_some()
        && source_facts(analyses, inst, 1).as_constant().is_none();
    is_plain.then_some((value, matches!(op, Op::URem | Op::SRem)))
}

fn source_facts(analyses: &Analyses, inst: Inst, position: usize) -> Facts {
    let ssa = &analyses.ssa;
    let (_, operands) = ssa.dag.as_pure(ssa.def(result(ssa, inst)).value).expect("it is a division");
    let everywhere = analyses.dataflow.facts.of(operands[position]);
    let here = analyses.dataflow.flow_facts.division_operands(inst).map(|facts| facts[position]);
    here.unwrap_or(everywhere)
}

/// `counts` has how many reciprocals have been hoisted to each place.
fn plan(
    editor: &mut Editor,
    analyses: &Analyses,
    group: &Group,
    counts: &mut FxHashMap<Inst, usize>,
) -> Plan {
    let [x, d] = [0, 1].map(|position| source_facts(analyses, group.first, position));
    let greatest = match group.is_signed {
        true => x.signed_min().unsigned_abs().max(x.signed_max().unsigned_abs()),
        false => x.unsigned_max(),
    };
    let is_divisor_unsigned = !group.is_signed || d.signed_min() >= 0;
    let hoisted = is_divisor_unsigned
        .then(|| hoist_reciprocal(editor, analyses, group.first, greatest, counts))
        .flatten();
    Plan { greatest, hoisted }
}

/// Returns how many machine instructions it has added.
fn expand_group(editor: &mut Editor, analyses: &Analyses, group: &Group, plan: Plan) -> u32 {
    let ssa = &analyses.ssa;
    let operands = [0, 1].map(|position| Number {
        value: editor.sources(group.first)[position].value,
        facts: source_facts(analyses, group.first, position),
    });
    let mut code = Sequence::new(editor);
    let wanted = Wanted { quotient: !group.quotients.is_empty(), remainder: !group.remainders.is_empty() };
    let [quotient, remainder] = match group.is_signed {
        true => signed(&mut code, operands, plan, wanted),
        false => unsigned(&mut code, operands.map(|it| it.value), plan, wanted),
    };
    let code = code.finish();
    let length = code.len() as u32;
    editor.insert_before(group.first, code);
    for (insts, source) in [(&group.quotients, quotient), (&group.remainders, remainder)] {
        for &inst in insts {
            editor.replace(inst, [NewInst::copy(WORD, ssa.def(result(ssa, inst)).register, source)]);
            let reason = if inst == group.first { reasons::LEAN_DIVISION } else { reasons::SHARED_DIVISION };
            editor.report(inst, reason, || None);
        }
    }
    length
}

#[derive(Clone, Copy)]
struct Number {
    value: OperandValue,
    facts: Facts,
}

#[derive(Clone, Copy)]
struct Wanted {
    quotient: bool,
    remainder: bool,
}

/// What decides how the reciprocal is found.
#[derive(Clone, Copy)]
struct Plan {
    /// Of the dividend's magnitudes.
    greatest: u128,
    /// The reciprocal, if it has been computed before the loop.
    hoisted: Option<Register>,
}

/// `ptxas` hoists the reciprocal of an invariant divisor, but not out of a branch, such as the fast arm of a bypass.
fn hoist_reciprocal(
    editor: &mut Editor,
    analyses: &Analyses,
    division: Inst,
    greatest: u128,
    counts: &mut FxHashMap<Inst, usize>,
) -> Option<Register> {
    let Analyses { ssa, loops, .. } = analyses;
    let block = ssa.block_of(division);
    let innermost = loops.forest.loop_of(block).filter(|&it| loops.forest[it].header != block)?;
    let divisor = ssa.reaching_def(editor.source_use(division, 1))?;
    let word = |def: Def| low_word_source(&ssa.dag, ssa.def(def).value);
    let uncut = ssa.defining_inst(divisor).into_iter().flat_map(|inst| ssa.used_defs(inst));
    let can_cut = |def: Def| ssa.register_width(ssa.def(def).register) <= 2 * WORD;
    let sources =
        Vec::from_iter(once(divisor).chain(uncut.filter(|&def| word(def) == word(divisor) && can_cut(def))));
    let before = |around: Loop| {
        let (data, anchor) = (&loops.forest[around], preheaders::anchor(editor, analyses, around)?);
        let mut invariant = sources.iter().filter(|&&def| ssa.def_precedes(def, data.header));
        let source = invariant.find_map(|&def| analyses.register_at(editor, def, anchor))?;
        (analyses.frequency(division) >= loops.frequencies.of(data.preheader?)).then_some((anchor, source))
    };
    let nest = successors(Some(innermost), |&inner| loops.forest[inner].parent).take(MAX_NESTING);
    let (anchor, source) = nest.filter_map(before).last()?;
    let count = counts.entry(anchor).or_default();
    *count += 1;
    if *count > MAX_HOISTED {
        return None;
    }
    let mut code = Sequence::new(editor);
    let d =
        if ssa.register_width(source) > WORD { code.add("cvt.u32.u64", &[source.into()]) } else { source };
    let minus_d = code.add("neg.s32", &[d.into()]);
    let z = reciprocal(&mut code, d.into(), minus_d.into(), greatest);
    let code = code.finish();
    preheaders::insert(editor, anchor, code);
    Some(z)
}

fn reciprocal(code: &mut Sequence, d: OperandValue, minus_d: OperandValue, greatest: u128) -> Register {
    let float = code.add("cvt.rp.f32.u32", &[d]);
    let reciprocal = code.add(RECIPROCAL, &[float.into()]);
    let scaled = code.add("add.u32", &[reciprocal.into(), Immediate(SCALING)]);
    let z = code.add("cvt.rzi.ftz.u32.f32", &[scaled.into()]);
    if greatest <= GREATEST_WITHOUT_NEWTON {
        return z;
    }
    let error = code.add("mul.lo.u32", &[z.into(), minus_d]);
    code.add("mad.hi.u32", &[z.into(), error.into(), z.into()])
}

/// The registers of the quotient and of the remainder.
fn unsigned(
    code: &mut Sequence,
    [x, d]: [OperandValue; 2],
    Plan { greatest, hoisted }: Plan,
    wanted: Wanted,
) -> [Register; 2] {
    let minus_d = code.add("neg.s32", &[d]).into();
    let z = hoisted.unwrap_or_else(|| reciprocal(code, d, minus_d, greatest));
    let quotient = code.add("mul.hi.u32", &[z.into(), x]);
    let mut remainder = code.add("mad.lo.u32", &[quotient.into(), minus_d, x]);
    let corrections = if greatest > GREATEST_WITH_ONE_CORRECTION { 2 } else { 1 };
    for left in (0..corrections).rev() {
        if !wanted.quotient {
            let less = code.add("add.u32", &[remainder.into(), minus_d]);
            remainder = code.add("min.u32", &[less.into(), remainder.into()]);
            continue;
        }
        let is_short = Predicate::when(code.add("setp.ge.u32", &[remainder.into(), d]));
        if wanted.remainder || left > 0 {
            code.update(is_short, "add.u32", remainder, &[minus_d]);
        }
        code.update(is_short, "add.u32", quotient, &[Immediate(1)]);
    }
    [quotient, remainder]
}

/// Divides the magnitudes. The remainder has the sign of the dividend, as it has from `ptxas`.
fn signed(code: &mut Sequence, [x, d]: [Number; 2], plan: Plan, wanted: Wanted) -> [Register; 2] {
    let may_be_negative = |number: &Number| number.facts.signed_min() < 0;
    let magnitudes = [x, d].map(|number| match may_be_negative(&number) {
        // `abs` of the least number is left open.
        true => code.add("sad.s32", &[number.value, Immediate(0), Immediate(0)]).into(),
        false => number.value,
    });
    let [quotient, remainder] = unsigned(code, magnitudes, plan, wanted);
    for (result, is_wanted, signs) in
        [(quotient, wanted.quotient, &[x, d][..]), (remainder, wanted.remainder, &[x])]
    {
        let signs = signs.iter().copied().filter(may_be_negative).map(|number| number.value);
        if is_wanted && let Some(sign) = signs.reduce(|a, b| code.add("xor.b32", &[a, b]).into()) {
            let is_negative = Predicate::when(code.add("setp.lt.s32", &[sign, Immediate(0)]));
            code.update(is_negative, "neg.s32", result, &[]);
        }
    }
    [quotient, remainder]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `z` is never too great, and so close that one correction serves every dividend up to `greatest`.
    fn is_close(z: u64, d: u64, greatest: u128) -> bool {
        z * d < 1 << 32 && greatest * u128::from((1 << 32) - z * d) <= u128::from(d) << 32
    }

    /// Up to `2^24`, every divisor is tried. Beyond that, the float is less than `2^-13` away from `2^32 / d`, which is
    /// well within both bounds, so a sample will do.
    #[test]
    fn the_bounds_hold_for_any_reciprocal_within_one_ulp() {
        for d in (1..1 << 24).chain((1 << 24..1 << 32).step_by(1021)).chain([u32::MAX.into()]) {
            let nearest = d as f32;
            let float = if (nearest as u64) < d { nearest.next_up() } else { nearest };
            for reciprocal in [float.recip().next_down(), float.recip(), float.recip().next_up()] {
                let z = f32::from_bits(reciprocal.to_bits() + SCALING as u32) as u64;
                let better = z + ((z * ((1 << 32) - z * d)) >> 32);
                assert!(is_close(z, d, GREATEST_WITHOUT_NEWTON), "{d}");
                assert!(is_close(better, d, GREATEST_WITH_ONE_CORRECTION), "{d}");
            }
        }
    }
}
