//! Keeps each accumulator of `wgmma` in one register, through tied operands and phis.
//!
//! The instruction goes on writing to it until a wait. `ptxas` takes a copy before then for a use, and waits at once.

mod reads;

use std::collections::BTreeMap;

use ptx_opt_ir::{Block, Cast, Inst, Instruction, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::assembly::constraints;
use crate::code::Scalar;

/// One word that assembly or a phi gives, by its position among the results.
pub type Word = (Inst, usize);

#[derive(Default)]
pub struct Accumulators {
    pub registers: FxHashMap<Word, Scalar>,
    /// Those that are still read when their register has been overwritten.
    copied: FxHashSet<Word>,
    /// The pieces of assembly whose results are read as one value.
    wholes: FxHashSet<Inst>,
}

/// A value that a word starts as.
#[derive(Clone, Copy)]
struct Link {
    value: Value,
    /// Among the operands.
    position: usize,
    /// The word that the value is, if any.
    source: Option<Word>,
    /// The predecessor, for a phi.
    from: Option<Block>,
}

type Links = FxHashMap<Word, Vec<Link>>;
type Predecessors = FxHashMap<Block, Vec<Block>>;

/// What is written to the register of one family of words.
struct Writes {
    /// By the number of their instruction.
    words: BTreeMap<u32, Word>,
    /// What each block passes to phis as it ends. It does that whichever way it then goes.
    passed: FxHashMap<Block, Link>,
}

impl Writes {
    fn overwrites_at_end(&self, block: Block) -> bool {
        self.passed.get(&block).is_some_and(|it| it.source.is_none())
    }
}

pub(super) fn is_asynchronous(instruction: &Instruction) -> bool {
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
            (Op::Cast(Cast::Bits), &[source]) if self.body.producer(source)?.op != instruction.op => {
                self.word(source)
            }
            _ => Some((inst, 0)),
        }
    }

    /// Whether a value is already in a register of an accumulator.
    pub(super) fn is_accumulated_in(&self, value: Value, register: Scalar) -> bool {
        let registers = &self.accumulators.registers;
        !registers.is_empty() && self.word(value).and_then(|word| registers.get(&word)) == Some(&register)
    }

    /// The register of an accumulator that is read from there, at each use.
    pub(super) fn in_place(&self, value: Value) -> Option<Scalar> {
        let Accumulators { registers, copied, .. } = &self.accumulators;
        if registers.is_empty() {
            return None;
        }
        registers.get(&self.word(value).filter(|word| !copied.contains(word))?).copied()
    }

    /// What stands for a word that has just been given its register.
    pub(super) fn kept(&self, word: Word, register: Scalar) -> Scalar {
        let Accumulators { registers, copied, wholes } = &self.accumulators;
        if copied.contains(&word) {
            self.code.copy(register)
        } else if registers.contains_key(&word) && !wholes.contains(&word.0) {
            Scalar::undefined(register.width)
        } else {
            register
        }
    }

    pub(super) fn find_accumulators(&self, reached: &[Block]) -> Result<Accumulators> {
        let instructions = || reached.iter().flat_map(|&block| self.body.of_block(block));
        let (starts, mut found) =
            (Vec::from_iter(instructions().filter(|it| is_asynchronous(it.1))), Accumulators::default());
        if starts.is_empty() {
            return Ok(found);
        }
        let mut predecessors = Predecessors::default();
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
        let (reads, mut seen) = (self.reads(reached, &links), FxHashSet::default());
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
            let Some(writes) = self.shared_writes(&family, &links, &predecessors)? else { continue };
            let register = self.code.fresh(32);
            for word in family {
                found.registers.insert(word, register);
                if !self.outlasts_reads(word, &reads, &writes, &predecessors)? {
                    found.copied.insert(word);
                } else if reads.has_whole(word.0) {
                    found.wholes.insert(word.0);
                }
            }
        }
        Ok(found)
    }

    /// Each word, with what it starts as.
    fn links<'i>(
        &self,
        instructions: impl Iterator<Item = (Inst, &'i Instruction)>,
        reached: &FxHashSet<Block>,
    ) -> Links {
        let mut links = Links::default();
        let link = |(position, value), from| Link { value, position, source: self.word(value), from };
        for (inst, instruction) in instructions {
            let operands = instruction.operands.iter().copied().enumerate();
            if instruction.op == Op::Phi && self.is_word(instruction.ty) {
                let incoming = operands.zip(&instruction.blocks).filter(|(_, from)| reached.contains(from));
                links.insert((inst, 0), incoming.map(|(operand, &from)| link(operand, Some(from))).collect());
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
                for (constraint, operand) in inputs.iter().zip(operands) {
                    if let Some(own) = constraint.parse().ok().and_then(|at| links.get_mut(&(inst, at))) {
                        own.push(link(operand, None));
                    }
                }
            }
        }
        let words = FxHashSet::from_iter(links.keys().copied());
        links.values_mut().flatten().for_each(|it| it.source = it.source.filter(|word| words.contains(word)));
        links
    }

    /// `None` unless, wherever one of these words is passed on, it is the last that was written to their register.
    fn shared_writes(
        &self,
        family: &[Word],
        links: &Links,
        predecessors: &Predecessors,
    ) -> Result<Option<Writes>> {
        let words = BTreeMap::from_iter(family.iter().map(|&word| (word.0.as_u32(), word)));
        if family.len() < 2 || words.len() < family.len() {
            return Ok(None);
        }
        let (mut passed, mut wanted) = (FxHashMap::<Block, Link>::default(), Vec::new());
        for (inst, link) in family.iter().flat_map(|word| links[word].iter().map(|&link| (word.0, link))) {
            let (block, end) = match link.from {
                Some(from) if passed.insert(from, link).is_some_and(|other| other.value != link.value) => {
                    return Ok(None);
                }
                Some(from) => (from, self.body.blocks[from].end),
                None => (self.body.block_of(inst), inst.as_u32()),
            };
            wanted.extend(link.source.map(|word| (word, block, end)));
        }
        let writes = Writes { words, passed };
        Ok(self.are_current(wanted, &writes, predecessors)?.then_some(writes))
    }

    /// Whether each word is the last that was written before the instruction of this number in this block.
    fn are_current(
        &self,
        mut pending: Vec<(Word, Block, u32)>,
        writes: &Writes,
        predecessors: &Predecessors,
    ) -> Result<bool> {
        let mut wanted_at_end = FxHashMap::default();
        while let Some((word, block, end)) = pending.pop() {
            match writes.words.range(self.body.blocks[block].start..end).next_back() {
                Some((_, &last)) if last == word => continue,
                Some(_) => return Ok(false),
                None => {}
            }
            for &from in predecessors.get(&block).into_iter().flatten() {
                self.unit.spend(1, self.span.get())?;
                match wanted_at_end.insert(from, word) {
                    _ if writes.overwrites_at_end(from) => return Ok(false),
                    Some(other) if other != word => return Ok(false),
                    Some(_) => {}
                    None => pending.push((word, from, self.body.blocks[from].end)),
                }
            }
        }
        Ok(true)
    }
}
