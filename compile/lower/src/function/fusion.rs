//! Picks the products that are fused into sums.

use cranelift_entity::SecondaryMap;
use ptx_opt_ir::{Body, Flags, Float, FloatOp, Inst, Instruction, Module, Op, Value};

pub struct Fusions {
    /// Which operand of a sum is fused into it.
    pub products: SecondaryMap<Inst, Option<usize>>,
    /// How many uses of each result are left.
    pub uses: SecondaryMap<Inst, u32>,
}

impl Fusions {
    /// Only within a block, since a product from elsewhere would keep both its factors alive, and only where
    /// the machine has the instruction.
    pub fn find(module: &Module, body: &Body, fuses_all: bool, machine: u32) -> Self {
        let (mut products, mut uses) =
            (SecondaryMap::new(), SecondaryMap::<Inst, u32>::with_capacity(body.instructions.len()));
        let producer = |value: &Value| if let Value::Result(inst) = *value { Some(inst) } else { None };
        body.instructions
            .values()
            .flat_map(|it| &it.operands)
            .filter_map(producer)
            .for_each(|inst| uses[inst] += 1);
        let may_fuse = |it: &Instruction| {
            (fuses_all || it.flags.contains(Flags::CONTRACT))
                && (machine >= 80 || module.types.format(it.ty) != Some(Float::Brain))
        };
        let all_uses = uses.clone();
        for (block, range) in &body.blocks {
            let sums = body
                .of_block(block)
                .filter(|(_, it)| matches!(it.op, Op::Float(FloatOp::Add | FloatOp::Sub)) && may_fuse(it));
            for (inst, sum) in sums {
                let is_product = |&(_, it): &(usize, Inst)| {
                    range.contains(&it.as_u32())
                        && body.instructions[it].op == Op::Float(FloatOp::Mul)
                        && may_fuse(&body.instructions[it])
                };
                let operands = sum
                    .operands
                    .iter()
                    .enumerate()
                    .filter_map(|(position, it)| Some((position, producer(it)?)));
                if let Some((position, product)) =
                    operands.filter(is_product).min_by_key(|&(_, it)| all_uses[it])
                {
                    products[inst] = Some(position);
                    uses[product] -= 1;
                }
            }
        }
        Self { products, uses }
    }
}
