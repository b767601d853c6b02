//! Products, in the spellings that `ptxas` makes the least machine code of.

mod long;
mod words;

use ptx_opt_dag::{Inst, Ssa, Value};

use super::PassContext;
use crate::function::OperandValue::Immediate;
use crate::function::{Editor, Function};
use crate::nodes::Nvptx;
use crate::opcode::{Carry, Operation, Product};

pub(super) fn may_expand(function: &Function, inst: Inst) -> bool {
    long::is_long_product(function, inst) || words::is_candidate(function, inst)
}

pub(super) fn expand_long(editor: &mut Editor, context: &mut PassContext) {
    let costs = long::expand(editor, context.analyses);
    context.add_costs(costs.into_iter().map(|(inst, saved)| (inst, -(saved as f32))));
}

pub(super) fn split_words(editor: &mut Editor, context: &mut PassContext) {
    let costs = words::expand(editor, context.analyses);
    context.add_costs(costs.into_iter().map(|(inst, saved)| (inst, -(saved as f32))));
}

/// A product that neither saturates nor has to do with the carry, of registers and immediates.
fn plain_product(function: &Function, inst: Inst) -> Option<Product> {
    let Operation::Product(product) = function.inst(inst).opcode.operation()? else { return None };
    let is_plain = product.carry == Carry::default()
        && !product.saturate
        && function.sources(inst).iter().all(|source| source.register().is_some() || source.is_immediate());
    is_plain.then_some(product)
}

fn is_plain_addition(function: &Function, inst: Inst) -> bool {
    let addition = Operation::Sum { subtract: false, saturate: false, carry: Carry::default() };
    function.inst(inst).opcode.operation() == Some(addition)
}

/// The value of each factor, or else its constant, in an order that does not depend on theirs.
fn factor_values(function: &Function, ssa: &Ssa<Nvptx>, product: Inst) -> [Result<Value, u64>; 2] {
    let mut values = [0, 1].map(|position| match function.sources(product)[position].value {
        Immediate(bits) => Err(bits),
        _ => Ok(ssa.def(ssa.def_of(function.source_use(product, position))).value),
    });
    values.sort_unstable();
    values
}
