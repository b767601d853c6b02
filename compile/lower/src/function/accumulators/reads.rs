//! Finds the accumulators that can be read from their register, and so need no copy.

use ptx_opt_ir::{Block, FloatOp, Inst, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Links, Predecessors, Word, Writes};
use crate::function::Lowering;

#[derive(Clone, Copy)]
struct Read {
    user: Inst,
    /// For a phi, the predecessor that passes the value.
    block: Block,
    is_at_end: bool,
}

/// Every use that does not merely pass a word on in its register.
#[derive(Default)]
pub(super) struct Reads {
    of_words: FxHashMap<Word, Vec<Read>>,
    of_others: FxHashMap<Value, Vec<Read>>,
}

impl Reads {
    /// Whether something reads all results of a piece of assembly as one value.
    pub fn has_whole(&self, inst: Inst) -> bool {
        !self.of_result(inst).is_empty()
    }

    fn of_result(&self, inst: Inst) -> &[Read] {
        self.of_others.get(&Value::Result(inst)).map_or(&[], Vec::as_slice)
    }
}

impl Lowering<'_, '_> {
    pub(super) fn reads(&self, reached: &[Block], links: &Links) -> Reads {
        let linked_word = |value| self.word(value).filter(|word| links.contains_key(word));
        let mut passed_on = FxHashSet::default();
        for (word, own) in links {
            passed_on.extend(own.iter().filter(|it| it.source.is_some()).map(|it| (word.0, it.position)));
        }
        let mut reads = Reads::default();
        for &block in reached {
            for (user, instruction) in self.body.of_block(block) {
                let is_part = linked_word(Value::Result(user)).is_some_and(|word| word.0 != user);
                for (position, &operand) in instruction.operands.iter().enumerate() {
                    if is_part || passed_on.contains(&(user, position)) {
                        continue;
                    }
                    let read = match instruction.op {
                        Op::Phi => Read { user, block: instruction.blocks[position], is_at_end: true },
                        _ => Read { user, block, is_at_end: instruction.op.is_terminator() },
                    };
                    match linked_word(operand) {
                        Some(word) => reads.of_words.entry(word).or_default().push(read),
                        None => reads.of_others.entry(operand).or_default().push(read),
                    }
                }
            }
        }
        reads
    }

    /// Whether the users of a result may in fact read the registers of its operands.
    fn may_forward(&self, inst: Inst, reads: &Reads) -> bool {
        let instruction = &self.body.instructions[inst];
        match instruction.op {
            Op::Float(FloatOp::Mul) => {
                reads.of_result(inst).iter().any(|it| self.fusions.products[it.user].is_some())
            }
            Op::Call(_) => self.module.intrinsic(instruction).is_some(),
            Op::Phi | Op::Float(_) | Op::Load(_) | Op::Update(..) => false,
            _ => true,
        }
    }

    /// Whether a word is still in its register wherever it is read.
    pub(super) fn outlasts_reads(
        &self,
        word: Word,
        reads: &Reads,
        writes: &Writes,
        predecessors: &Predecessors,
    ) -> Result<bool> {
        let direct = reads.of_words.get(&word).into_iter().flatten().chain(reads.of_result(word.0));
        let (mut pending, mut seen, mut wanted) = (Vec::from_iter(direct), FxHashSet::default(), Vec::new());
        while let Some(&Read { user, block, is_at_end }) = pending.pop() {
            self.unit.spend(1, self.span.get())?;
            if is_at_end && writes.overwrites_at_end(block) {
                return Ok(false);
            }
            // Assembly may write its outputs before it reads its inputs.
            wanted.push((
                word,
                block,
                if is_at_end { self.body.blocks[block].end } else { user.as_u32() + 1 },
            ));
            if seen.insert(user) && self.may_forward(user, reads) {
                pending.extend(reads.of_result(user));
            }
        }
        self.are_current(wanted, writes, predecessors)
    }
}
