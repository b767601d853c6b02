//! Writes a 64-bit product, and any sum that reads it, in words. `ptxas` takes five or six machine instructions for the two,
//! since it adds the cross products up before the sum. Added into the sum's high word, they make three in all.
//!
//! ```text
//!                                        mul.wide.u32 %t, %a_low, %b_low;
//! mul.lo.s64 %rd4, %rd1, %rd2;           add.s64 %t, %t, %rd3;
//! add.s64 %rd5, %rd4, %rd3;        =>    mov.b64 {%low, %high}, %t;
//!                                        mad.lo.u32 %high, %a_low, %b_high, %high;
//!                                        mad.lo.u32 %high, %a_high, %b_low, %high;
//!                                        mov.b64 %rd5, {%low, %high};
//! ```
//!
//! A factor that is an unsigned word has no cross product. Nor does a signed one, if the other factor is split into a signed
//! low word and a high word that makes up for that. `ptxas` computes such a high word once for a stride.

use std::cell::LazyCell;

use ptx_opt_dag::{Def, DemandedBits, Inst};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashSet;

use super::{factor_values, is_plain_addition, plain_product};
use crate::analyses::Analyses;
use crate::cost::{ONE, WORD, is_nearly_predicated};
use crate::function::OperandValue::{self, Immediate};
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::opcode::{Control, Part};
use crate::reasons;

struct LongProduct {
    product: Inst,
    factors: [Factor; 2],
    /// The instruction that adds it to something, with that. It is the product itself if that is a `mad`.
    sum: Option<(Inst, Def)>,
}

#[derive(Clone, Copy)]
struct Factor {
    source: OperandValue,
    size: Size,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Size {
    /// A word, whether that is read as signed or not.
    NonNegative,
    Unsigned,
    Signed,
    Long,
}

/// `ptxas` makes a shift of a product by a power of two.
pub(super) fn is_long_product(function: &Function, inst: Inst) -> bool {
    plain_product(function, inst)
        .is_some_and(|product| (product.part, product.factor_width) == (Part::Low, 64))
        && function.sources(inst)[0].register().is_some()
        && !matches!(function.sources(inst)[1].value, Immediate(factor) if factor.is_power_of_two())
}

/// Returns what it has saved at each instruction.
pub(super) fn expand(editor: &mut Editor, analyses: &Analyses) -> Vec<(Inst, u32)> {
    find(editor, analyses).iter().map(|found| rewrite(editor, analyses, found)).collect()
}

fn rewrite(editor: &mut Editor, Analyses { ssa, .. }: &Analyses, found: &LongProduct) -> (Inst, u32) {
    let place = found.sum.map_or(found.product, |(sum, _)| sum);
    let result = editor.written_registers(place).next().expect("it has one");
    let sizes = found.factors.map(|factor| factor.size);
    let is_signed = sizes.contains(&Size::Signed);
    let mut code = Sequence::new(editor);
    let [(a_low, a_high), (b_low, b_high)] = found.factors.map(|factor| words(&mut code, factor, is_signed));
    let mut wide = code.add(if is_signed { "mul.wide.s32" } else { "mul.wide.u32" }, &[a_low, b_low]);
    if let Some((_, addend)) = found.sum {
        wide = code.add("add.s64", &[wide.into(), ssa.def(addend).register.into()]);
    }
    let [low, mut high] = code.unpack_words(wide);
    for (own_low, other_high) in [(a_low, b_high), (b_low, a_high)] {
        if let Some(other_high) = other_high {
            high = code.add("mad.lo.u32", &[own_low, other_high, high.into()]);
        }
    }
    let code = code.finish();
    editor.replace(place, code.into_iter().chain([NewInst::pack_words(result, [low, high])]));
    editor.report(place, reasons::MULTIPLY_ADD, || None);
    if found.product != place {
        editor.remove(found.product);
        editor.report(found.product, reasons::MULTIPLY_ADD, || None);
    }
    let has_cross_product = a_high.is_some() || b_high.is_some();
    (place, ONE * u32::from(has_cross_product) * (1 + u32::from(is_signed)))
}

/// The low word and, unless that is zero, the high word. With `is_signed`, the low word counts as a signed number.
fn words(code: &mut Sequence, factor: Factor, is_signed: bool) -> (OperandValue, Option<OperandValue>) {
    let register = match factor.source {
        OperandValue::Register(register) => register,
        Immediate(bits) => {
            let high = ((bits >> WORD) as u32).wrapping_add(u32::from(is_signed && (bits as i32) < 0));
            return (Immediate((bits as u32).into()), (high != 0).then_some(Immediate(high.into())));
        }
        _ => unreachable!("the product is plain"),
    };
    let [low, high] = code.unpack_words(register).map(OperandValue::from);
    let high = match (factor.size, is_signed) {
        (Size::NonNegative, _) | (Size::Unsigned, false) | (Size::Signed, true) => None,
        (_, false) => Some(high),
        (_, true) => {
            let sign = code.add("shr.u32", &[low, Immediate((WORD - 1).into())]);
            Some(code.add("add.u32", &[high, sign.into()]).into())
        }
    };
    (low, high)
}

fn find(function: &Function, analyses: &Analyses) -> Vec<LongProduct> {
    let ssa = &analyses.ssa;
    let has_calls = ssa.insts().iter().any(|&inst| function.inst(inst).control() == Control::Call);
    // `ptxas` shares the partial products of the two halves of a whole product, but only as they stand.
    let is_high = |&&inst: &&Inst| {
        plain_product(function, inst).is_some_and(|it| (it.part, it.factor_width) == (Part::High, 64))
    };
    let high_halves =
        FxHashSet::from_iter(ssa.insts().iter().filter(is_high).map(|&it| factor_values(function, ssa, it)));
    let demanded = LazyCell::new(|| DemandedBits::new(ssa, &analyses.dataflow.facts));
    let mut taken = FxHashSet::default();
    let mut found = Vec::new();
    for &product in ssa.insts().iter().filter(|&&inst| is_long_product(function, inst)) {
        let Some(result) = ssa.plain_result(product) else { continue };
        if is_nearly_predicated(analyses, ssa.block_of(product))
            || high_halves.contains(&factor_values(function, ssa, product))
        {
            continue;
        }
        // `ptxas` drops the high word of such a product, as in a remainder by a constant, but not all that we would write for it.
        if function.sources(product)[1].is_immediate() && demanded.of(ssa.def(result).value) >> WORD == 0 {
            continue;
        }
        let sum = match function.sources(product).get(2) {
            Some(_) => {
                let Some(addend) = ssa.reaching_def(function.source_use(product, 2)) else { continue };
                Some((product, addend))
            }
            None => sum_of(function, analyses, product, result),
        };
        // A product that `ptxas` can hoist out of its loop must not take in a sum that has to stay there.
        let is_invariant = |def| is_invariant_at(analyses, def, product);
        let mut factors =
            (0..2).filter_map(|position| ssa.reaching_def(function.source_use(product, position)));
        let is_hoisted_alone =
            sum.is_some_and(|(_, addend)| !is_invariant(addend)) && factors.all(is_invariant);
        let sum = sum.filter(|&(sum, _)| !is_hoisted_alone && taken.insert(sum));
        // Around calls registers are short, and `ptxas` would rather compute a product again than keep it.
        let is_kept =
            has_calls && ssa.users(result).iter().any(|it| ssa.block_of(it.0) != ssa.block_of(product));
        if sum.is_some() || function.sources(product).len() == 2 && !is_kept {
            let factors = [0, 1].map(|position| factor(function, analyses, product, position));
            found.push(LongProduct { product, factors, sum });
        }
    }
    found
}

fn factor(function: &Function, analyses: &Analyses, product: Inst, position: usize) -> Factor {
    let source = function.sources(product)[position].value;
    let facts = match (source, analyses.ssa.reaching_def(function.source_use(product, position))) {
        (Immediate(bits), _) => Facts::constant(64, bits.into()),
        (_, def) => analyses.facts_of(def.expect("the product is plain")),
    };
    let size = match (facts.unsigned_max() >> WORD == 0, facts.sign_bits() > WORD) {
        (true, true) => Size::NonNegative,
        (true, false) => Size::Unsigned,
        (false, true) => Size::Signed,
        (false, false) => Size::Long,
    };
    Factor { source, size }
}

/// The product's only user, if that adds it to a register and can still read its factors.
fn sum_of(function: &Function, analyses: &Analyses, product: Inst, result: Def) -> Option<(Inst, Def)> {
    let ssa = &analyses.ssa;
    let &[(sum, used)] = ssa.users(result) else { return None };
    ssa.plain_result(sum).filter(|_| is_plain_addition(function, sum))?;
    let addend =
        ssa.reaching_def(function.source_use(sum, usize::from(used == function.source_use(sum, 0))))?;
    let is_readable = |def: Def| analyses.register_at(function, def, sum).is_some();
    let can_sink = ssa.phi_users(result).is_empty()
        && ssa.block_of(sum) == ssa.block_of(product)
        && ssa.used_defs(product).chain([addend]).all(is_readable);
    can_sink.then_some((sum, addend))
}

/// Whether an instruction is in a loop, and the def is from before that.
fn is_invariant_at(Analyses { ssa, loops, .. }: &Analyses, def: Def, inst: Inst) -> bool {
    let around = loops.forest.loop_of(ssa.block_of(inst));
    around.is_some_and(|around| ssa.def_precedes(def, loops.forest[around].header))
}
