//! Turns an operation into an instruction or a constant.

use super::attributes::Attribute;
use super::constants::constant;
use super::operation::{DYNAMIC_INDEX, Operation};
use crate::build::Builder;
use crate::limits::checked_alignment;
use crate::llvm::words::is_annotation;
use crate::metadata::NodeKind;
use crate::{
    Access, Attachment, Block, Cast, ConstantKind, Error, Flags, FloatOp, FloatPredicate, Instruction,
    IntegerOp, Masked, Metadata, Module, Op, Ordering, Predicate, Result, Type, TypeKind, Update, Value,
};

/// By their numbers in the `ptr` dialect. The `llvm` dialect leaves 3 out.
const ORDERINGS: [Option<Ordering>; 7] = {
    use Ordering::*;
    [
        None,
        Some(Unordered),
        Some(Monotonic),
        Some(Acquire),
        Some(Release),
        Some(AcquireRelease),
        Some(Sequential),
    ]
};

/// Those of `ptr.ptr_add`, by their numbers.
const ADDITION_FLAGS: [Flags; 4] = [Flags::empty(), Flags::NUSW, Flags::NUW, Flags::INBOUNDS];

/// How many operations on an address become one constant.
const MAX_FOLDED: usize = 4;

/// The attributes that stand for flags, with the flag of each bit of their number.
const FLAGS: [(&str, &[Flags]); 8] = [
    ("overflowFlags", &[Flags::NSW, Flags::NUW]),
    ("noWrapFlags", &[Flags::INBOUNDS, Flags::NUSW, Flags::NUW]),
    ("fastmathFlags", &[]),
    ("isExact", &[Flags::EXACT]),
    ("isDisjoint", &[Flags::DISJOINT]),
    ("nonNeg", &[Flags::NNEG]),
    ("volatile_", &[Flags::VOLATILE]),
    ("weak", &[Flags::WEAK]),
];

pub(super) struct Translator<'a, 't> {
    pub module: &'t mut Module,
    pub builder: &'t mut Builder<'a>,
    pub operation: &'t Operation<'a>,
}

impl<'a, 't> Translator<'a, 't> {
    pub fn translate(&mut self, blocks: Vec<Block>) -> Result<Option<Value>> {
        let Operation { name, span, result, .. } = self.operation;
        if name.strip_prefix("llvm.intr.").is_some_and(|stem| is_annotation(&format!("llvm.{stem}"))) {
            return Ok(None);
        }
        let ty = result.unwrap_or(Type::VOID);
        if let Some(constant) = self.constant(ty)? {
            return Ok(Some(constant));
        }
        let mut operands = self.operands()?;
        if name == "ptr.ptr_diff" && blocks.is_empty() {
            return self.difference(&operands, ty).map(Some);
        }
        let op = match self.op(&mut operands)? {
            Some(op) => op,
            None => self.call(&mut operands, ty)?,
        };
        if !blocks.is_empty() && !matches!(op, Op::Branch | Op::Switch) {
            return Err(span.error("this operation has no successors"));
        }
        let (flags, attachments) = (self.flags(), self.attachments()?);
        let instruction =
            Instruction { flags, blocks, attachments, ..Instruction::new(op, ty, &operands, *span) };
        if !self.is_constant_address(&instruction) {
            return self.builder.push(self.module, instruction).map(Some);
        }
        let types = Vec::from_iter(operands.iter().map(|&it| self.builder.type_of(self.module, it)));
        let ty = crate::typing::result_type(self.module, &instruction, &types)?;
        Ok(Some(self.module.constant(ty, ConstantKind::Expression(instruction.op, flags, operands)).into()))
    }

    /// `ptr.ptr_diff`. The difference has the width of the pointers, and is signed.
    fn difference(&mut self, pointers: &[Value], ty: Type) -> Result<Value> {
        let span = self.operation.span;
        let &[a, b] = pointers else { return Err(span.error("this takes two pointers")) };
        let pointer = self.builder.type_of(self.module, a);
        let space = self.module.types.space(pointer).ok_or_else(|| span.error("this takes two pointers"))?;
        let width = self.module.types.pointer_width(space);
        let number = self.module.types.shaped_like(pointer, Type::integer(width));
        let numbered = self.get("flags").and_then(Attribute::integer).unwrap_or(0);
        let flags = [Flags::NUW, Flags::NSW].into_iter().zip([1, 2]).filter(|(_, bit)| numbered & bit != 0);
        let flags = flags.map(|(flag, _)| flag).chain([self.operation.flags]).collect();

        let order = self.module.types.width(ty).cmp(&width);
        let mut push = |op, ty, operands: &[Value], flags| {
            self.builder.push(self.module, Instruction { flags, ..Instruction::new(op, ty, operands, span) })
        };
        let [a, b] = [a, b].map(|it| push(Op::Cast(Cast::FromPointer), number, &[it], Flags::empty()));
        let difference = push(Op::Integer(IntegerOp::Sub), number, &[a?, b?], flags)?;
        match order {
            _ if ty == number => Ok(difference),
            std::cmp::Ordering::Less => push(Op::Cast(Cast::Truncate), ty, &[difference], Flags::empty()),
            _ => push(Op::Cast(Cast::SignExtend), ty, &[difference], Flags::empty()),
        }
    }

    /// MLIR spells out what LLVM IR has as a constant, and some intrinsics need it to be one.
    fn is_constant_address(&self, instruction: &Instruction) -> bool {
        let (Op::Offset(_) | Op::Cast(Cast::Space), [base, indices @ ..]) =
            (&instruction.op, &instruction.operands[..])
        else {
            return false;
        };
        let inner = |value: &Value| match *value {
            Value::Constant(constant) => match self.module.constant_kind(constant) {
                ConstantKind::Expression(_, _, operands) => Some(operands[0]),
                _ => None,
            },
            _ => None,
        };
        indices.len() <= MAX_FOLDED
            && indices.iter().all(|&index| self.module.uniform_bits(index).is_some())
            && std::iter::successors(Some(*base), inner)
                .take(MAX_FOLDED)
                .any(|it| self.module.symbol_of(it).is_some())
    }

    pub fn get(&self, key: &str) -> Option<&'t Attribute<'a>> {
        self.operation.attributes.get(key)
    }

    fn malformed(&self, key: &str) -> Error {
        self.operation.span.error(format!("the attribute `{key}` is missing or malformed"))
    }

    pub fn required<T>(&self, key: &str, meaning: impl FnOnce(&'t Attribute<'a>) -> Option<T>) -> Result<T> {
        self.get(key).and_then(meaning).ok_or_else(|| self.malformed(key))
    }

    /// One that is written as a word or as its number.
    fn choice<T: Copy>(&self, key: &str, all: &[T], named: fn(&str) -> Option<T>) -> Result<T> {
        self.required(key, |it| match it.integer().filter(|_| !matches!(it.word(), Some("true" | "false"))) {
            Some(number) => all.get(usize::try_from(number).ok()?).copied(),
            None => named(it.word()?.trim_start_matches('_')),
        })
    }

    fn constant(&mut self, ty: Type) -> Result<Option<Value>> {
        let kind = match self.operation.name.as_ref() {
            "llvm.mlir.constant" | "ptr.constant" => {
                return constant(self.module, self.required("value", Some)?, ty, self.operation.span)
                    .map(|it| Some(it.into()));
            }
            "ptr.type_offset" if matches!(self.module.types[ty], TypeKind::Integer(_)) => {
                self.size_of_type()?
            }
            "llvm.mlir.undef" => ConstantKind::Undefined,
            "llvm.mlir.poison" => ConstantKind::Poison,
            "llvm.mlir.zero" => ConstantKind::Zero,
            "llvm.mlir.addressof" if self.module.types.is_scalar(ty) => {
                let name = self.required("global_name", |it| {
                    if let Attribute::Symbol(name) = it { Some(name) } else { None }
                })?;
                ConstantKind::Address(self.module.mention(name, self.operation.span))
            }
            _ => return Ok(None),
        };
        Ok(Some(self.module.constant(ty, kind).into()))
    }

    /// The address of the second element of an array at null.
    fn size_of_type(&mut self) -> Result<ConstantKind> {
        let element =
            self.required("elementType", Attribute::ty).or(self.required("elem_type", Attribute::ty))?;
        let (module, none) = (&mut *self.module, Flags::empty());
        let pointer = module.types.intern(TypeKind::Pointer(0));
        let operands = vec![
            module.constant(pointer, ConstantKind::Zero).into(),
            module.number(Type::integer(32), 1).into(),
        ];
        let second = module.constant(pointer, ConstantKind::Expression(Op::Offset(element), none, operands));
        Ok(ConstantKind::Expression(Op::Cast(Cast::FromPointer), none, vec![second.into()]))
    }

    fn is_of_ptr_dialect(&self) -> bool {
        self.operation.name.starts_with("ptr.")
    }

    fn masked(&self) -> Option<Masked> {
        let name = &self.operation.name;
        ["llvm.intr.masked.", "ptr.masked_", "ptr."].iter().find_map(|stem| {
            Masked::named(name.strip_prefix(stem)?).filter(|kind| kind.is_scattered() || *stem != "ptr.")
        })
    }

    fn operands(&mut self) -> Result<Vec<Value>> {
        let operands = self.operation.operands.iter().enumerate().map(|(position, operand)| {
            let ty = match operand.ty {
                Some(ty) => ty,
                None => self.implied_type(position).ok_or_else(|| self.malformed("position"))?,
            };
            self.builder.value(self.module, operand.name.clone(), ty, operand.span)
        });
        operands.collect()
    }

    /// That of an operand whose type the custom syntax leaves out.
    fn implied_type(&mut self, position: usize) -> Option<Type> {
        let (Operation { name, operands, result, .. }, masked) = (self.operation, self.masked());
        let (whole, path, types) = (operands[0].ty, self.get("position"), &mut self.module.types);
        match name.as_ref() {
            _ if masked.is_some() => Some(types.shaped_like(result.or(whole)?, Type::BIT)),
            "llvm.insertelement" => Some(types.lane(whole?)),
            "llvm.insertvalue" => path?
                .integers()?
                .into_iter()
                .try_fold(whole?, |ty, index| types.member(ty, index.try_into().ok()?)),
            "llvm.cond_br" => Some(Type::BIT),
            "nvvm.vote.sync" if position == 1 => Some(Type::BIT),
            _ => Some(Type::integer(32)),
        }
    }

    /// `None` for a call.
    fn op(&mut self, operands: &mut Vec<Value>) -> Result<Option<Op>> {
        if let Some(kind) = self.masked() {
            // `llvm.intr` may leave the passthrough out.
            let may_lack = kind.is_load() && !self.is_of_ptr_dialect();
            if let (true, 2, Some(ty)) = (may_lack, operands.len(), self.operation.result) {
                operands.push(self.module.constant(ty, ConstantKind::Poison).into());
            }
            return Ok(Some(Op::Masked(kind, self.alignment()?.unwrap_or(1))));
        }
        let indices =
            |it: &Attribute| it.integers()?.into_iter().map(|index| index.try_into().ok()).collect();
        let name = self.operation.name.as_ref();
        let opcode = name.strip_prefix("llvm.").or(name.strip_prefix("ptr.")).unwrap_or(name);
        Ok(Some(match opcode {
            "fneg" => Op::Negate,
            "freeze" => Op::Freeze,
            "select" => Op::Select,
            "icmp" => Op::Compare(self.choice("predicate", Predicate::ALL, Predicate::named)?),
            "fcmp" => {
                Op::CompareFloats(self.choice("predicate", FloatPredicate::ALL, FloatPredicate::named)?)
            }
            "extractelement" => Op::ExtractElement,
            "insertelement" => Op::InsertElement,
            "extractvalue" => Op::ExtractValue(self.required("position", indices)?),
            "insertvalue" => Op::InsertValue(self.required("position", indices)?),
            "shufflevector" => {
                let lane = |lane: i128| if lane == -1 { Some(None) } else { lane.try_into().ok().map(Some) };
                Op::Shuffle(self.required("mask", |it| it.integers()?.into_iter().map(lane).collect())?)
            }
            "alloca" => Op::Allocate {
                element: self.required("elem_type", Attribute::ty)?,
                alignment: self.alignment()?,
            },
            "getelementptr" => self.offset(operands)?,
            "ptr_add" => Op::Offset(Type::integer(8)),
            "load" => Op::Load(self.access()?),
            "store" => Op::Store(self.access()?),
            "atomicrmw" => Op::Update(self.choice("bin_op", Update::ALL, Update::named)?, self.access()?),
            "cmpxchg" => {
                let failure =
                    self.ordering("failure_ordering")?.ok_or_else(|| self.malformed("failure_ordering"))?;
                Op::CompareExchange(self.access()?, failure)
            }
            "fence" => Op::Fence(self.access()?),
            "return" => Op::Return,
            "br" | "cond_br" => Op::Branch,
            "unreachable" => Op::Unreachable,
            "switch" => self.switch(operands)?,
            _ => {
                let arithmetic =
                    IntegerOp::named(opcode).map(Op::Integer).or(FloatOp::named(opcode).map(Op::Float));
                return Ok(arithmetic.or(Cast::named(opcode).map(Op::Cast)));
            }
        }))
    }

    fn offset(&mut self, operands: &mut Vec<Value>) -> Result<Op> {
        let indices = self.required("rawConstantIndices", Attribute::integers)?;
        let mut dynamic = operands.split_off(operands.len().min(1)).into_iter();
        for index in indices {
            let fixed = i32::try_from(index)
                .ok()
                .map(|_| self.module.number(Type::integer(32), index as u128).into());
            let index = if index == DYNAMIC_INDEX { dynamic.next() } else { fixed };
            operands.push(index.ok_or_else(|| self.malformed("rawConstantIndices"))?);
        }
        self.required("elem_type", Attribute::ty).map(Op::Offset)
    }

    fn switch(&mut self, operands: &mut Vec<Value>) -> Result<Op> {
        let ty = operands.first().map_or(Type::VOID, |&value| self.builder.type_of(self.module, value));
        let cases = match self.get("case_values") {
            Some(Attribute::Dense(cases, _)) if !matches!(**cases, Attribute::List(_)) => {
                std::slice::from_ref(&**cases)
            }
            Some(Attribute::Dense(cases, _)) => cases.items(),
            cases => cases.map_or(&[][..], Attribute::items),
        };
        for case in cases {
            operands.push(constant(self.module, case, ty, self.operation.span)?.into());
        }
        Ok(Op::Switch)
    }

    fn alignment(&self) -> Result<Option<u64>> {
        // The generic syntax of the `ptr` dialect has a list of one or none.
        let bytes = match self.get("alignment") {
            Some(Attribute::List(one)) if one.len() <= 1 => one.first(),
            other => other,
        };
        let bytes = bytes.map(|it| it.integer().ok_or_else(|| self.malformed("alignment"))).transpose()?;
        bytes.map(|bytes| checked_alignment(bytes, self.operation.span)).transpose()
    }

    fn ordering(&self, key: &str) -> Result<Option<Ordering>> {
        match self.get(key).map(Attribute::integer) {
            None => Ok(None),
            Some(Some(number @ 3..)) if !self.is_of_ptr_dialect() => {
                let ordering = ORDERINGS[3..].iter().zip(4..).find(|it| it.1 == number);
                ordering.map(|it| *it.0).ok_or_else(|| self.malformed(key))
            }
            Some(_) => self.choice(key, &ORDERINGS, |word| Ordering::named(word).map(Some)),
        }
    }

    fn access(&mut self) -> Result<Access> {
        let scope = self.get("syncscope").map_or(Ok(""), |_| self.required("syncscope", Attribute::word))?;
        Ok(Access {
            alignment: self.alignment()?,
            ordering: self.ordering("ordering")?.or(self.ordering("success_ordering")?),
            scope: self.module.scope(scope),
        })
    }

    fn flags(&self) -> Flags {
        let of_attribute = |&(key, bits): &(&str, &[Flags])| match self.get(key)? {
            Attribute::List(words) => {
                Some(words.iter().filter_map(|word| Flags::named(word.word()?)).collect())
            }
            other => {
                let number = other.integer().unwrap_or(1);
                Some(
                    (0..)
                        .zip(bits)
                        .filter(|(bit, _)| number >> bit & 1 == 1)
                        .map(|(_, &flag)| flag)
                        .collect::<Flags>(),
                )
            }
        };
        let of_addition =
            self.choice("flags", &ADDITION_FLAGS, Flags::named).ok().filter(|_| self.is_of_ptr_dialect());
        let flags: Flags =
            FLAGS.iter().filter_map(of_attribute).chain(of_addition).chain([self.operation.flags]).collect();
        // The one implies the other.
        if flags.contains(Flags::INBOUNDS) { flags - Flags::NUSW } else { flags }
    }

    fn attachments(&mut self) -> Result<Vec<Attachment>> {
        let mut all = Vec::new();
        if let Some(promise) = self.get("dereferenceable") {
            let bytes =
                promise.get("bytes").and_then(Attribute::integer).and_then(|bytes| i64::try_from(bytes).ok());
            let bytes = self
                .module
                .number(Type::integer(64), bytes.ok_or_else(|| self.malformed("dereferenceable"))? as u128);
            let name =
                if promise.is_set("mayBeNull") { "dereferenceable_or_null" } else { "dereferenceable" };
            all.push((name, self.module.tuple(vec![Metadata::Constant(bytes)])));
        }
        if self.operation.attributes.is_set("invariant") {
            all.push(("invariant.load", self.module.tuple(Vec::new())));
        }
        if self.get("loop_annotation").and_then(|it| it.get("unroll")).is_some_and(|it| it.is_set("disable"))
        {
            let hint = self.module.tuple(vec![Metadata::Text(b"llvm.loop.unroll.disable".into())]);
            let items = [self.module.nodes.next_key(), hint].map(Metadata::Node).into();
            all.push(("llvm.loop", self.module.nodes.push(NodeKind::Tuple { is_distinct: true, items })));
        }
        Ok(all
            .into_iter()
            .map(|(name, node)| Attachment { name: name.into(), node, span: self.operation.span })
            .collect())
    }
}
