//! Turns an operation into an instruction or a constant.

use super::attributes::Attribute;
use super::constants::constant;
use super::operation::{DYNAMIC_INDEX, Operation};
use crate::build::Builder;
use crate::limits::checked_alignment;
use crate::metadata::NodeKind;
use crate::{
    Access, Attachment, Block, Cast, ConstantKind, Error, Flags, FloatOp, FloatPredicate, Instruction,
    IntegerOp, Masked, Metadata, Module, Op, Ordering, Predicate, Result, Scope, Type, Update, Value,
};

/// By their numbers.
const ORDERINGS: [Option<Ordering>; 8] = {
    use Ordering::*;
    [
        None,
        Some(Unordered),
        Some(Monotonic),
        None,
        Some(Acquire),
        Some(Release),
        Some(AcquireRelease),
        Some(Sequential),
    ]
};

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
        let ty = result.unwrap_or(Type::VOID);
        if let Some(constant) = self.constant(ty)? {
            return Ok(Some(constant));
        }
        let mut operands = self.operands()?;
        let op = match self.op(&mut operands)? {
            Some(op) => op,
            None if name.starts_with("llvm.intr.lifetime.") => return Ok(None),
            None => self.call(&mut operands, ty)?,
        };
        if !blocks.is_empty() && !matches!(op, Op::Branch | Op::Switch) {
            return Err(span.error("this operation has no successors"));
        }
        let (flags, attachments) = (self.flags(), self.attachments()?);
        self.builder
            .push(
                self.module,
                Instruction { flags, blocks, attachments, ..Instruction::new(op, ty, &operands, *span) },
            )
            .map(Some)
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
            if let (true, 2, Some(ty)) = (kind.is_load(), operands.len(), self.operation.result) {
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
        let bytes =
            self.get("alignment").map(|_| self.required("alignment", Attribute::integer)).transpose()?;
        bytes.map(|bytes| checked_alignment(bytes, self.operation.span)).transpose()
    }

    fn ordering(&self, key: &str) -> Result<Option<Ordering>> {
        self.get(key)
            .map_or(Ok(None), |_| self.choice(key, &ORDERINGS, |word| Ordering::named(word).map(Some)))
    }

    fn access(&self) -> Result<Access> {
        let scope = self.get("syncscope").map_or(Some(Scope::System), |scope| Scope::named(scope.word()?));
        Ok(Access {
            alignment: self.alignment()?,
            ordering: self.ordering("ordering")?.or(self.ordering("success_ordering")?),
            scope: scope.ok_or_else(|| self.operation.span.unsupported("this scope"))?,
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
        FLAGS.iter().filter_map(of_attribute).chain([self.operation.flags]).collect()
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
