//! Keeps each accumulator of `wgmma` in one register, through tied operands and phis.
//!
//! The instruction goes on writing to it until a wait. `ptxas` takes a copy before then for a use, and waits at once.

use std::collections::BTreeMap;

use ptx_opt_ir::{Block, Inst, Instruction, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::assembly::constraints;
use crate::code::Scalar;

/// One word that assembly or a phi gives, by its position among the results.
pub type Word = (Inst, usize);

#[derive(Default)]
pub struct Accumulators {
    pub registers: FxHashMap<Word, Scalar>,
    /// Those that something reads, other than to pass them on in their register.
    read: FxHashSet<Word>,
}

/// A value that a word starts as.
#[derive(Clone, Copy)]
struct Link {
    value: Value,
    /// The word that the value is, if any.
    source: Option<Word>,
    /// The predecessor, for a phi.
    from: Option<Block>,
}

type Links = FxHashMap<Word, Vec<Link>>;

fn is_asynchronous(instruction: &Instruction) -> bool {
    let Op::Call(call) = &instruction.op else { return false };
    call.assembly.as_ref().is_some_and(|it| String::from_utf8_lossy(&it.text).contains("wgmma.mma_async"))
}

impl Lowering<'_, '_> {
    fn is_word(&self, ty: Type) -> bool {
        let width = self.types.width(ty);
        width >= 8 && width * self.types.lanes(ty).unwrap_or(1) == 32 && self.types.space(ty).is_none()
    }

    fn word(&self, value: Value) -> Option<Word> {
        let Value::Result(inst) = value else { return None };
        let instruction = Some(&self.body.instructions[inst]).filter(|it| self.is_word(it.ty))?;
        match (&instruction.op, &instruction.operands[..]) {
            (Op::ExtractValue(path), &[Value::Result(whole)]) if path.len() == 1 => {
                Some((whole, path[0] as usize))
            }
            _ => Some((inst, 0)),
        }
    }

    /// Whether a value is already in a register of an accumulator.
    pub(super) fn is_accumulated_in(&self, value: Value, register: Scalar) -> bool {
        let registers = &self.accumulators.registers;
        !registers.is_empty() && self.word(value).and_then(|word| registers.get(&word)) == Some(&register)
    }

    /// What stands for a word that has just been given its register. That of an accumulator is soon overwritten.
    pub(super) fn kept(&self, word: Word, register: Scalar) -> Scalar {
        match self.accumulators.registers.contains_key(&word) {
            false => register,
            true if self.accumulators.read.contains(&word) => self.code.copy(register),
            true => Scalar::undefined(register.width),
        }
    }

    pub(super) fn find_accumulators(&self, reached: &[Block]) -> Result<Accumulators> {
        let instructions = || reached.iter().flat_map(|&block| self.body.of_block(block));
        let (starts, mut found) =
            (Vec::from_iter(instructions().filter(|it| is_asynchronous(it.1))), Accumulators::default());
        if starts.is_empty() {
            return Ok(found);
        }
        let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
        for &block in reached {
            self.body
                .terminator(block)
                .blocks
                .iter()
                .for_each(|&to| predecessors.entry(to).or_default().push(block));
        }
        let links = self.links(instructions(), &FxHashSet::from_iter(reached.iter().copied()));
        let mut neighbours = FxHashMap::<Word, Vec<Word>>::default();
        for (&word, own) in &links {
            for source in own.iter().filter_map(|it| it.source) {
                neighbours.entry(word).or_default().push(source);
                neighbours.entry(source).or_default().push(word);
            }
        }
        let mut seen = FxHashSet::default();
        for first in starts
            .iter()
            .flat_map(|&(inst, it)| (0..self.result_types(it.ty).len()).map(move |at| (inst, at)))
        {
            let (mut family, mut pending) = (Vec::new(), vec![first]);
            while let Some(word) = pending.pop() {
                if links.contains_key(&word) && seen.insert(word) {
                    family.push(word);
                    pending.extend(neighbours.get(&word).into_iter().flatten());
                }
            }
            if family.len() > 1 && self.can_share(&family, &links, &predecessors)? {
                let register = self.code.fresh(32);
                found.registers.extend(family.into_iter().map(|word| (word, register)));
            }
        }

        found.read = self.read_words(instructions(), &links);
        Ok(found)
    }

    /// Those with a use that is not a link.
    fn read_words<'i>(
        &self,
        instructions: impl Iterator<Item = (Inst, &'i Instruction)>,
        links: &Links,
    ) -> FxHashSet<Word> {
        let (mut uses, mut wholes) = (FxHashMap::<Word, usize>::default(), FxHashSet::default());
        for (inst, user) in instructions {
            let is_part = matches!(user.op, Op::ExtractValue(_))
                && self.word(Value::Result(inst)).is_some_and(|it| links.contains_key(&it));
            for &operand in user.operands.iter().filter(|_| !is_part) {
                match self.word(operand) {
                    Some(word) => *uses.entry(word).or_default() += 1,
                    None => _ = wholes.insert(operand),
                }
            }
        }
        for source in links.values().flatten().filter_map(|it| it.source) {
            uses.entry(source).and_modify(|count| *count -= 1);
        }
        let is_read = |word: &Word| uses.get(word) > Some(&0) || wholes.contains(&Value::Result(word.0));
        links.keys().copied().filter(is_read).collect()
    }

    /// Each word, with what it starts as.
    fn links<'i>(
        &self,
        instructions: impl Iterator<Item = (Inst, &'i Instruction)>,
        reached: &FxHashSet<Block>,
    ) -> Links {
        let mut links = Links::default();
        let link = |value, from| Link { value, source: self.word(value), from };
        for (inst, instruction) in instructions {
            let operands = instruction.operands.iter().copied();
            if instruction.op == Op::Phi && self.is_word(instruction.ty) {
                let incoming = operands.zip(&instruction.blocks).filter(|(_, from)| reached.contains(from));
                links.insert((inst, 0), incoming.map(|(value, &from)| link(value, Some(from))).collect());
            } else if let Op::Call(call) = &instruction.op
                && let Some(assembly) = &call.assembly
            {
                let (outputs, inputs) = constraints(assembly);
                for (at, (constraint, ty)) in
                    outputs.iter().zip(self.result_types(instruction.ty)).enumerate()
                {
                    links.extend(
                        (constraint.ends_with(['r', 'f']) && self.is_word(ty))
                            .then(|| ((inst, at), Vec::new())),
                    );
                }
                for (constraint, value) in inputs.iter().zip(operands) {
                    if let Some(own) = constraint.parse().ok().and_then(|at| links.get_mut(&(inst, at))) {
                        own.push(link(value, None));
                    }
                }
            }
        }
        let words = FxHashSet::from_iter(links.keys().copied());
        links.values_mut().flatten().for_each(|it| it.source = it.source.filter(|word| words.contains(word)));
        links
    }

    /// Whether, wherever one of these words is passed on, it is the last that was written to their register.
    fn can_share(
        &self,
        family: &[Word],
        links: &Links,
        predecessors: &FxHashMap<Block, Vec<Block>>,
    ) -> Result<bool> {
        let writers = BTreeMap::from_iter(family.iter().map(|&word| (word.0.as_u32(), word)));
        // What each block passes to phis as it ends. It does that whichever way it then goes.
        let (mut passed, mut pending) = (FxHashMap::<Block, Link>::default(), Vec::new());
        for (inst, link) in family.iter().flat_map(|word| links[word].iter().map(|&link| (word.0, link))) {
            let (block, end) = match link.from {
                Some(from) if passed.insert(from, link).is_some_and(|other| other.value != link.value) => {
                    return Ok(false);
                }
                Some(from) => (from, self.body.blocks[from].end),
                None => (self.body.block_of(inst), inst.as_u32()),
            };
            pending.extend(link.source.map(|word| (word, block, end)));
        }
        let mut wanted_at_end = FxHashMap::default();
        while let Some((word, block, end)) = pending.pop() {
            match writers.range(self.body.blocks[block].start..end).next_back() {
                Some((_, &last)) if last == word => continue,
                Some(_) => return Ok(false),
                None => {}
            }
            for &from in predecessors.get(&block).into_iter().flatten() {
                self.unit.spend(1, self.span.get())?;
                match wanted_at_end.insert(from, word) {
                    _ if passed.get(&from).is_some_and(|it| it.source.is_none()) => return Ok(false),
                    Some(other) if other != word => return Ok(false),
                    Some(_) => {}
                    None => pending.push((word, from, self.body.blocks[from].end)),
                }
            }
        }
        Ok(writers.len() == family.len())
    }
}
