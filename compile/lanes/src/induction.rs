//! A vectorized loop tests a scalar counter, and takes its indices from a vector that moves in step with that.

use ptx_opt_ir::{Block, Body, Inst, IntegerOp, Module, Op, Value};

/// How many of a block's first phis are tried as the counter.
const MAX_COUNTERS: usize = 8;

/// The vector is always `start + (counter - counter_start) * factor`.
pub struct Follower {
    pub start: Value,
    pub counter: Value,
    pub counter_start: Value,
    pub factor: u128,
}

/// The start of a phi that grows by a constant, that constant, and the block that it comes round from.
fn progression(module: &Module, body: &Body, phi: Inst) -> Option<(Value, u128, Block)> {
    let instruction = Some(&body.instructions[phi]).filter(|it| it.operands.len() == 2)?;
    (0..2).find_map(|at| {
        let next = body.producer(instruction.operands[at])?;
        let grows = next.op == Op::Integer(IntegerOp::Add) && next.operands[0] == Value::Result(phi);
        let step = grows.then(|| module.uniform_bits(next.operands[1]))??;
        Some((instruction.operands[1 - at], step, instruction.blocks[at]))
    })
}

/// The counter comes before the phi.
pub fn follower(module: &Module, body: &Body, phi: Inst) -> Option<Follower> {
    let (types, ty) = (&module.types, body.instructions[phi].ty);
    let (start, step, latch) = types.lanes(ty).and_then(|_| progression(module, body, phi))?;
    let earlier = body.phis(body.block_of(phi)).take(MAX_COUNTERS).take_while(|it| it.0 != phi);
    earlier.filter(|(_, it)| types.is_scalar(it.ty) && types.width(it.ty) >= types.width(ty)).find_map(
        |(counter, _)| {
            let (counter_start, count, _) = progression(module, body, counter).filter(|it| it.2 == latch)?;
            let factor = step.checked_div(count).filter(|factor| factor * count == step)?;
            Some(Follower { start, counter: Value::Result(counter), counter_start, factor })
        },
    )
}
