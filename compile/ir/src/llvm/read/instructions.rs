//! Instructions other than calls.

use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::functions::Frame;
use crate::llvm::words::cast_named;
use crate::{
    Access, Block, Constant, ConstantKind, Flags, FloatOp, FloatPredicate, Instruction, IntegerOp, Op,
    Ordering, Predicate, Result, Scope, Span, Type, TypeKind, Update, Value, quoted,
};

type Operands = SmallVec<[Value; 3]>;

const UNSUPPORTED: [&str; 11] = [
    "invoke",
    "callbr",
    "indirectbr",
    "resume",
    "landingpad",
    "va_arg",
    "catchswitch",
    "catchret",
    "catchpad",
    "cleanupret",
    "cleanuppad",
];

/// They mean nothing without the declarations of their scopes, or without debug information.
const DROPPED_METADATA: [&str; 4] = ["noalias", "alias.scope", "DIAssignID", "heapallocsite"];

impl<'a> Parser<'a> {
    pub(super) fn statement(&mut self, frame: &mut Frame<'a>) -> Result<()> {
        let start = self.text.start();
        let name = (self.text.peek() == b'%').then(|| self.text.name("%")).transpose()?;
        let name_span = self.text.since(start);
        name.as_ref().map(|_| self.text.expect("=")).transpose()?;

        let mut instruction = match self.text.peek_word() {
            "call" | "tail" | "notail" | "musttail" => self.call(frame)?,
            _ => Some(self.instruction(frame)?),
        };
        instruction.iter_mut().for_each(|it| it.span = self.text.since(start));
        while self.text.eat(",") {
            let is_location = self.text.eat_word("!dbg");
            let Some(instruction) = &mut instruction else {
                if is_location { self.node().map(|_| ()) } else { self.attachment().map(|_| ()) }?;
                continue;
            };
            if is_location {
                instruction.location = Some(self.node()?);
            } else {
                let attachment = self.attachment()?;
                instruction
                    .attachments
                    .extend(Some(attachment).filter(|it| !DROPPED_METADATA.contains(&it.name.as_str())));
            }
        }
        let value = instruction.map(|it| frame.builder.push(&mut self.module, it)).transpose()?;
        match value.filter(|&value| frame.builder.type_of(&self.module, value) != Type::VOID) {
            Some(value) => {
                let name = frame.name(name);
                frame.builder.define(name, value, name_span)
            }
            None if name.is_some() => Err(name_span.error("this instruction gives no value to name")),
            None => Ok(()),
        }
    }

    pub(super) fn flags(&mut self) -> Flags {
        std::iter::from_fn(|| self.text.word_as(Flags::named)).collect()
    }

    fn keyword<T>(&mut self, meaning: fn(&str) -> Option<T>, what: &str) -> Result<T> {
        self.text.word_as(meaning).ok_or_else(|| self.text.expected(what))
    }

    /// Passes over a comma, unless metadata follows it.
    fn has_more(&mut self) -> bool {
        let mut ahead = self.text.clone();
        ahead.eat(",") && ahead.peek() != b'!' && self.text.eat(",")
    }

    fn typed_values(&mut self, frame: &mut Frame<'a>, count: usize) -> Result<Operands> {
        let mut values: Operands = smallvec![self.typed_value(frame)?];
        for _ in 1..count {
            values.push(self.text.expect(",").and_then(|()| self.typed_value(frame))?);
        }
        Ok(values)
    }

    /// `i32 %a, %b`
    fn pair(&mut self, frame: &mut Frame<'a>) -> Result<Operands> {
        let ty = self.ty()?;
        Ok(smallvec![self.value(frame, ty)?, self.text.expect(",").and_then(|()| self.value(frame, ty))?])
    }

    fn instruction(&mut self, frame: &mut Frame<'a>) -> Result<Instruction> {
        let start = self.text.start();
        let word = self.text.word().ok_or_else(|| self.text.expected("an instruction"))?;
        let place = self.text.since(start);
        let (mut ty, mut blocks) = (Type::VOID, Vec::new());
        let is_atomic = matches!(word, "load" | "store") && self.text.eat_word("atomic");
        let flags = if word == "unreachable" { Flags::empty() } else { self.flags() };
        let (operands, op) = match word {
            "fneg" => (self.typed_values(frame, 1)?, Op::Negate),
            "freeze" => (self.typed_values(frame, 1)?, Op::Freeze),
            "select" => (self.typed_values(frame, 3)?, Op::Select),
            "extractelement" => (self.typed_values(frame, 2)?, Op::ExtractElement),
            "insertelement" => (self.typed_values(frame, 3)?, Op::InsertElement),
            "extractvalue" => (self.typed_values(frame, 1)?, Op::ExtractValue(self.path()?)),
            "insertvalue" => (self.typed_values(frame, 2)?, Op::InsertValue(self.path()?)),
            "shufflevector" => (self.typed_values(frame, 2)?, Op::Shuffle(self.shuffle_mask()?)),
            "icmp" => {
                let predicate = self.keyword(Predicate::named, "a comparison of integers")?;
                (self.pair(frame)?, Op::Compare(predicate))
            }
            "fcmp" => {
                let predicate = self.keyword(FloatPredicate::named, "a comparison of floats")?;
                (self.pair(frame)?, Op::CompareFloats(predicate))
            }
            "phi" => {
                ty = self.ty()?;
                (self.incoming(frame, ty, &mut blocks)?, Op::Phi)
            }
            "getelementptr" => {
                let (element, mut operands) = (self.ty()?, Operands::new());
                while self.has_more() {
                    operands.push(self.typed_value(frame)?);
                }
                (operands, Op::Offset(element))
            }
            "alloca" => self.allocation(frame, &mut ty)?,
            "load" => {
                ty = self.ty()?;
                self.text.expect(",")?;
                (self.typed_values(frame, 1)?, Op::Load(self.access(is_atomic)?))
            }
            "store" => (self.typed_values(frame, 2)?, Op::Store(self.access(is_atomic)?)),
            "atomicrmw" => {
                let update = self.keyword(Update::named, "an atomic operation")?;
                (self.typed_values(frame, 2)?, Op::Update(update, self.access(true)?))
            }
            "cmpxchg" => {
                let (operands, access) = (self.typed_values(frame, 3)?, self.synchronization()?);
                let failure = self.keyword(Ordering::named, "an ordering")?;
                (
                    operands,
                    Op::CompareExchange(
                        Access { alignment: self.access(false)?.alignment, ..access },
                        failure,
                    ),
                )
            }
            "fence" => (Operands::new(), Op::Fence(self.synchronization()?)),
            "ret" => match self.ty()? {
                Type::VOID => (Operands::new(), Op::Return),
                returned => (smallvec![self.value(frame, returned)?], Op::Return),
            },
            "br" => (self.branch(frame, &mut blocks)?, Op::Branch),
            "switch" => (self.switch(frame, &mut blocks)?, Op::Switch),
            "unreachable" => (Operands::new(), Op::Unreachable),
            _ => match (
                IntegerOp::named(word).map(Op::Integer).or(FloatOp::named(word).map(Op::Float)),
                cast_named(word),
            ) {
                (Some(op), _) => (self.pair(frame)?, op),
                (_, Some(cast)) => {
                    let operands = self.typed_values(frame, 1)?;
                    ty = self.text.expect_word("to").and_then(|()| self.ty())?;
                    (operands, Op::Cast(cast))
                }
                _ if UNSUPPORTED.contains(&word) => return Err(place.unsupported(quoted(word))),
                _ => return Err(place.error(format!("{} is not an instruction", quoted(word)))),
            },
        };
        Ok(Instruction { flags, operands, blocks, ..Instruction::new(op, ty, &[], place) })
    }

    fn path(&mut self) -> Result<Vec<u32>> {
        let mut path = Vec::new();
        while self.has_more() {
            path.push(self.text.count()?.try_into().unwrap_or(u32::MAX));
        }
        Ok(path)
    }

    fn shuffle_mask(&mut self) -> Result<Vec<Option<u32>>> {
        self.text.expect(",")?;
        let (place, mask, module): (Span, _, _) = (self.text.here(), self.typed_constant()?, &self.module);
        let lane = |lane: Constant| match module.constant_kind(lane) {
            ConstantKind::Undefined | ConstantKind::Poison => Some(None),
            _ => module.uniform_bits(lane.into()).map(|bits| Some(bits as u32)),
        };
        let lanes = match (&module.types[module.constant_type(mask)], module.constant_kind(mask)) {
            (&TypeKind::Vector(_, index), _) if index != Type::integer(32) => None,
            (TypeKind::Vector(..), ConstantKind::Members(lanes)) => {
                lanes.iter().map(|&it| lane(it)).collect()
            }
            (&TypeKind::Vector(lanes, _), _) => lane(mask).map(|all| vec![all; lanes as usize]),
            _ => None,
        };
        lanes.ok_or_else(|| place.error("a mask is a vector of constants of `i32`"))
    }

    fn incoming(&mut self, frame: &mut Frame<'a>, ty: Type, blocks: &mut Vec<Block>) -> Result<Operands> {
        let mut values = Operands::new();
        while if values.is_empty() { self.text.peek() == b'[' } else { self.has_more() } {
            values.push(self.text.expect("[").and_then(|()| self.value(frame, ty))?);
            blocks.push(self.text.expect(",").and_then(|()| self.label(frame))?);
            self.text.expect("]")?;
        }
        Ok(values)
    }

    fn allocation(&mut self, frame: &mut Frame<'a>, ty: &mut Type) -> Result<(Operands, Op)> {
        let (element, mut alignment, mut space) = (self.ty()?, None, 0);
        let mut count = self.module.number(Type::integer(32), 1).into();
        while self.has_more() {
            match self.text.peek_word() {
                "align" => alignment = Some(self.text.expect("align").and_then(|()| self.alignment())?),
                "addrspace" => space = self.address_space()?,
                _ => count = self.typed_value(frame)?,
            }
        }
        *ty = self.module.types.intern(TypeKind::Pointer(space));
        Ok((smallvec![count], Op::Allocate { element, alignment }))
    }

    fn access(&mut self, is_atomic: bool) -> Result<Access> {
        let access = if is_atomic { self.synchronization()? } else { Access::PLAIN };
        let alignment =
            self.has_more().then(|| self.text.expect_word("align").and_then(|()| self.alignment()));
        Ok(Access { alignment: alignment.transpose()?, ..access })
    }

    fn synchronization(&mut self) -> Result<Access> {
        let mut scope = Scope::System;
        if self.text.eat_word("syncscope") {
            let name = self.text.expect("(").and_then(|()| self.text.lossy_string())?;
            self.text.expect(")")?;
            scope = self.module.scope(&name);
        }
        Ok(Access { alignment: None, ordering: Some(self.keyword(Ordering::named, "an ordering")?), scope })
    }

    fn target(&mut self, frame: &mut Frame<'a>) -> Result<Block> {
        self.text.expect_word("label").and_then(|()| self.label(frame))
    }

    fn next_target(&mut self, frame: &mut Frame<'a>) -> Result<Block> {
        self.text.expect(",").and_then(|()| self.target(frame))
    }

    fn branch(&mut self, frame: &mut Frame<'a>, blocks: &mut Vec<Block>) -> Result<Operands> {
        if self.text.peek_word() == "label" {
            blocks.push(self.target(frame)?);
            return Ok(Operands::new());
        }
        let condition = self.typed_values(frame, 1)?;
        blocks.extend([self.next_target(frame)?, self.next_target(frame)?]);
        Ok(condition)
    }

    fn switch(&mut self, frame: &mut Frame<'a>, blocks: &mut Vec<Block>) -> Result<Operands> {
        let mut operands = self.typed_values(frame, 1)?;
        blocks.push(self.next_target(frame)?);
        self.text.expect("[")?;
        while !self.text.eat("]") {
            operands.push(self.typed_constant()?.into());
            blocks.push(self.next_target(frame)?);
        }
        Ok(operands)
    }
}
