//! Writes a 64-bit product and the sum that reads it in words. `ptxas` takes five or six machine instructions for the two,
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

use ptx_opt_dag::{Def, Inst, Register, Value};
use rustc_hash::FxHashSet;

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::cost::WORD;
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::nodes::Op;
use crate::opcode::{Carry, Operation, Part, Product};
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const MULTIPLY_ADD: Pass = Pass { name: "multiply-add", applies: has_long_products, run };

/// With fewer, the gain is not worth analysing the function again.
const LEAST_PRODUCTS: usize = 2;

/// How many operations may lie between a counter and a factor that follows it.
const MAX_DEPTH: u32 = 4;

struct MultiplyAdd {
    /// It is the sum itself if that is a `mad`.
    product: Inst,
    sum: Inst,
    factors: [Def; 2],
    addend: Def,
}

fn is_long_product(function: &Function, inst: Inst) -> bool {
    matches!(
        function.inst(inst).opcode.operation(),
        Some(Operation::Product(Product { part: Part::Low, factor_width: 64, carry, .. })) if carry == Carry::default()
    ) && function.sources(inst).iter().all(|source| source.register().is_some())
}

fn has_long_products(function: &Function) -> bool {
    function.insts().filter(|&inst| is_long_product(function, inst)).count() >= LEAST_PRODUCTS
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.strategy.changes_widths() || find(editor, context.analyses).is_empty() {
        return Ok(());
    }
    context.analyses.pin_hazards(editor);
    for found in find(editor, context.analyses) {
        rewrite(editor, context.analyses, &found);
    }
    Ok(())
}

fn rewrite(editor: &mut Editor, Analyses { ssa, dataflow, .. }: &Analyses, found: &MultiplyAdd) {
    let result = editor.written_registers(found.sum).next().expect("it has one");
    let mut code = Sequence::new(editor);
    let [a, b] = found.factors.map(|def| code.unpack_words(ssa.def(def).register));
    let product = code.add("mul.wide.u32", &[a[0].into(), b[0].into()]);
    let sum = code.add("add.s64", &[product.into(), ssa.def(found.addend).register.into()]);
    let [low, mut high] = code.unpack_words(sum);
    let cross_products: [(Def, [Register; 2]); 2] =
        [(found.factors[1], [a[0], b[1]]), (found.factors[0], [a[1], b[0]])];
    for (factor, [x, y]) in cross_products {
        if dataflow.facts.of(ssa.def(factor).value).unsigned_max() >> WORD != 0 {
            high = code.add("mad.lo.u32", &[x.into(), y.into(), high.into()]);
        }
    }
    let code = code.finish();
    editor.replace(found.sum, code.into_iter().chain([NewInst::pack_words(result, [low, high])]));
    editor.report(found.sum, reasons::MULTIPLY_ADD, || None);
    if found.product != found.sum {
        editor.remove(found.product);
        editor.report(found.product, reasons::MULTIPLY_ADD, || None);
    }
}

fn find(function: &Function, analyses: &Analyses) -> Vec<MultiplyAdd> {
    let ssa = &analyses.ssa;
    let counters =
        FxHashSet::from_iter(analyses.loops.induction_variables.iter().map(|it| ssa.def(it.phi).value));
    let mut taken = FxHashSet::default();
    let products = ssa.insts().iter().filter(|&&inst| is_long_product(function, inst));
    products
        .filter_map(|&product| with_sum(function, analyses, product))
        .filter(|found| !is_cheaper_in_its_loop(analyses, &counters, found) && taken.insert(found.sum))
        .collect()
}

fn with_sum(function: &Function, analyses: &Analyses, product: Inst) -> Option<MultiplyAdd> {
    let ssa = &analyses.ssa;
    let result = ssa.plain_result(product)?;
    let source = |inst, position| ssa.reaching_def(function.source_use(inst, position));
    let (sum, addend) = match *ssa.users(result) {
        _ if function.sources(product).len() == 3 => (product, source(product, 2)?),
        [(sum, used)] if ssa.phi_users(result).is_empty() && ssa.block_of(sum) == ssa.block_of(product) => {
            let plain_sum = Operation::Sum { subtract: false, saturate: false, carry: Carry::default() };
            ssa.plain_result(sum).filter(|_| function.inst(sum).opcode.operation() == Some(plain_sum))?;
            (sum, source(sum, usize::from(used == function.source_use(sum, 0)))?)
        }
        _ => return None,
    };
    let factors = [source(product, 0)?, source(product, 1)?];
    let is_readable = |&def: &Def| {
        analyses.register_at(function, def, sum).is_some() && ssa.register_width(ssa.def(def).register) == 64
    };
    factors.iter().chain([&addend]).all(is_readable).then_some(MultiplyAdd { product, sum, factors, addend })
}

/// Whether `ptxas` could hoist the product as it is, or turn it into a running sum.
fn is_cheaper_in_its_loop(analyses: &Analyses, counters: &FxHashSet<Value>, found: &MultiplyAdd) -> bool {
    let Analyses { ssa, loops, .. } = analyses;
    let Some(around) = loops.forest.loop_of(ssa.block_of(found.sum)) else { return false };
    found.factors.iter().all(|&factor| {
        ssa.def_precedes(factor, loops.forest[around].header)
            || follows_counter(analyses, counters, ssa.def(factor).value, MAX_DEPTH)
    })
}

fn follows_counter(analyses: &Analyses, counters: &FxHashSet<Value>, value: Value, depth: u32) -> bool {
    match analyses.ssa.dag.as_pure(value) {
        Some((Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::ZExt | Op::SExt, operands)) if depth > 0 => {
            operands.iter().any(|&operand| follows_counter(analyses, counters, operand, depth - 1))
        }
        _ => counters.contains(&value),
    }
}
