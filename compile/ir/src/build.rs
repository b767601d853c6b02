//! Puts a function's body together, from text in which names may come before their definitions.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{
    Attributes, Block, Body, Call, Cast, Error, Inst, Instruction, IntegerOp, Module, Op, Predicate, Result,
    Span, Type, Value, quoted,
};

pub(crate) type Name<'a> = Cow<'a, [u8]>;

/// An instruction number from here up stands for a value that is not yet defined.
const FIRST_PENDING: u32 = 1 << 31;

pub(crate) struct Builder<'a> {
    pub body: Body,
    parameters: Vec<Type>,
    result: Type,
    values: FxHashMap<Name<'a>, Value>,
    /// Each use of a name before its definition, with the type that it is taken to have.
    pending: Vec<(Name<'a>, Type, Span)>,
    /// Until the end, instructions name blocks by their position here. Each has its first mention.
    labels: IndexMap<Name<'a>, (Span, Option<Block>), FxBuildHasher>,
}

fn value_name(name: &[u8]) -> String {
    quoted([b"%", name].concat())
}

impl<'a> Builder<'a> {
    pub fn new(parameters: &[Type], result: Type) -> Self {
        let (body, values, pending, labels) = Default::default();
        Self { body, parameters: parameters.to_vec(), result, values, pending, labels }
    }

    pub fn type_of(&self, module: &Module, value: Value) -> Type {
        match value {
            Value::Parameter(number) => self.parameters[number as usize],
            Value::Result(Inst(number @ FIRST_PENDING..)) => {
                self.pending[(number - FIRST_PENDING) as usize].1
            }
            Value::Result(inst) => self.body.instructions[inst].ty,
            Value::Constant(constant) => module.constant_type(constant),
        }
    }

    pub fn define(&mut self, name: Name<'a>, value: Value, place: Span) -> Result<()> {
        match self.values.entry(name) {
            std::collections::hash_map::Entry::Vacant(entry) => _ = entry.insert(value),
            std::collections::hash_map::Entry::Occupied(entry) => {
                return Err(place.error(format!("{} is defined twice", value_name(entry.key()))));
            }
        }
        Ok(())
    }

    /// The value of a name that is used as a `ty`.
    pub fn value(&mut self, module: &Module, name: Name<'a>, ty: Type, place: Span) -> Result<Value> {
        match self.values.get(&name) {
            Some(&value) => self.checked(module, &name, value, ty, place),
            None => {
                self.pending.push((name, ty, place));
                Ok(Value::Result(Inst(FIRST_PENDING + self.pending.len() as u32 - 1)))
            }
        }
    }

    fn checked(&self, module: &Module, name: &[u8], value: Value, ty: Type, place: Span) -> Result<Value> {
        match self.type_of(module, value) {
            own if own == ty => Ok(value),
            own => Err(place.error(format!(
                "{} has type {}, but {} is needed here",
                value_name(name),
                module.describe(own),
                module.describe(ty)
            ))),
        }
    }

    pub fn label(&mut self, name: Name<'a>, place: Span) -> Block {
        let entry = self.labels.entry(name);
        let label = Block::new(entry.index());
        entry.or_insert((place, None));
        label
    }

    /// Whether the last block still lacks its terminator.
    pub fn is_in_block(&self) -> bool {
        let ends = |last: u32| self.body.instructions[Inst(last)].op.is_terminator();
        self.body
            .blocks
            .values()
            .next_back()
            .is_some_and(|block| !block.clone().next_back().is_some_and(ends))
    }

    fn unended(place: Span) -> Error {
        place.error("the block before this does not end with a branch or a return")
    }

    /// Returns its label.
    pub fn start_block(&mut self, name: Name<'a>, place: Span) -> Result<Block> {
        if self.is_in_block() {
            return Err(Self::unended(place));
        }
        let (label, start) = (self.label(name, place), self.body.instructions.len() as u32);
        match self.labels[label.index()].1.replace(self.body.blocks.push(start..start)) {
            None => Ok(label),
            Some(_) => Err(place.error("this label is defined twice")),
        }
    }

    /// Checks an instruction's types, and adds it to the last block. Its own type is worked out if it can be.
    pub fn push(&mut self, module: &mut Module, mut instruction: Instruction) -> Result<Value> {
        let types: smallvec::SmallVec<[Type; 4]> =
            instruction.operands.iter().map(|&operand| self.type_of(module, operand)).collect();
        instruction.ty = crate::typing::result_type(module, &instruction, &types)?;
        let (span, is_open) = (instruction.span, self.is_in_block());
        if instruction.op == Op::Return && types.first().copied().unwrap_or(Type::VOID) != self.result {
            return Err(span.error(format!("this function returns {}", module.describe(self.result))));
        }
        let Some(block) = self.body.blocks.values_mut().next_back().filter(|_| is_open) else {
            return Err(span.error("nothing can follow a branch or a return in its block"));
        };
        let previous = block.clone().next_back().map(|last| &self.body.instructions[Inst(last)].op);
        if instruction.op == Op::Phi && block.start == 0 {
            return Err(span.error("the first block cannot have a `phi`"));
        }
        if instruction.op == Op::Phi && previous.is_some_and(|op| *op != Op::Phi) {
            return Err(span.error("a `phi` must come before the other instructions of its block"));
        }
        block.end += 1;
        Ok(Value::Result(self.body.instructions.push(instruction)))
    }

    /// Adds what the bundle `"align"` of `llvm.assume` says, as an ordinary assumption.
    pub fn assume_alignment(
        &mut self,
        module: &mut Module,
        pointer: Value,
        bytes: Value,
        place: Span,
    ) -> Result<()> {
        let Some(bytes) = module.uniform_bits(bytes).filter(|bytes| bytes.is_power_of_two()) else {
            return Ok(());
        };
        let word = Type::integer(32);
        let [low_bits, zero] = [bytes - 1, 0].map(|bits| module.number(word, bits).into());
        let assume = module.symbol_address("llvm.assume", place);
        let mut push =
            |op, ty, operands: &[Value]| self.push(module, Instruction::new(op, ty, operands, place));
        let address = push(Op::Cast(Cast::FromPointer), word, &[pointer])?;
        let remainder = push(Op::Integer(IntegerOp::And), word, &[address, low_bits])?;
        let is_aligned = push(Op::Compare(Predicate::Eq), Type::BIT, &[remainder, zero])?;
        let call = Call { arguments: vec![Attributes::default()], ..Call::default() };
        push(Op::Call(call.into()), Type::VOID, &[is_aligned, assume]).map(|_| ())
    }

    /// The block that a label has turned out to mean.
    pub fn block(&self, label: Block) -> Result<Block> {
        let (name, (place, block)) = self.labels.get_index(label.index()).expect("it has been mentioned");
        block.ok_or_else(|| place.error(format!("the label {} is not defined", quoted(name))))
    }

    /// `end` is the closing brace.
    pub fn finish(mut self, module: &Module, end: Span) -> Result<Body> {
        if self.is_in_block() || self.body.blocks.is_empty() {
            return Err(Self::unended(end));
        }
        let resolved = self.pending.iter().map(|(name, ty, place)| match self.values.get(name) {
            Some(&value) => self.checked(module, name, value, *ty, *place),
            None => Err(place.error(format!("{} is not defined", value_name(name)))),
        });
        let values = resolved.collect::<Result<Vec<_>>>()?;
        let blocks =
            (0..self.labels.len()).map(|label| self.block(Block::new(label))).collect::<Result<Vec<_>>>()?;
        for instruction in self.body.instructions.values_mut() {
            instruction.blocks.iter_mut().for_each(|label| *label = blocks[label.index()]);
            for operand in &mut instruction.operands {
                if let Value::Result(Inst(number @ FIRST_PENDING..)) = *operand {
                    *operand = values[(number - FIRST_PENDING) as usize];
                }
            }
        }
        Ok(self.body)
    }
}
