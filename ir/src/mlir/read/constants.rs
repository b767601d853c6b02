//! Constants, from attributes and from the regions that initialize globals.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::attributes::Attribute;
use crate::limits::{MAX_NESTING, too_deep};
use crate::scanner::integer_bits;
use crate::{Body, Constant, ConstantKind, Inst, Module, Op, Result, Span, Type, TypeKind, Value};

/// How long an array may be whose elements are set one by one, or all from one.
const MAX_MEMBERS: u64 = 1 << 24;

pub(super) fn constant(
    module: &mut Module,
    attribute: &Attribute,
    ty: Type,
    place: Span,
) -> Result<Constant> {
    converted(module, attribute, ty, 0)
        .ok_or_else(|| place.error(format!("this value is not a {}", module.describe(ty))))
}

fn converted(module: &mut Module, attribute: &Attribute, ty: Type, depth: u32) -> Option<Constant> {
    let count = Some(module.types.member_count(ty)).filter(|_| depth < MAX_NESTING)?;
    let kind = match (attribute, &module.types[ty]) {
        (Attribute::Word(word), _) if matches!(word.as_ref(), "llvm.zero" | "ptr.null") => ConstantKind::Zero,
        (Attribute::Word(word), _) if word == "llvm.undef" => ConstantKind::Undefined,
        (Attribute::Word(word), _) if word == "llvm.poison" => ConstantKind::Poison,
        (Attribute::Word(word), &TypeKind::Integer(width)) => {
            let truth =
                attribute.integer().filter(|_| word.ends_with('e') && width == 1).map(|bit| bit as u128);
            return Some(module.number(ty, integer_bits(word, width).or(truth)?));
        }
        (Attribute::Word(word), &TypeKind::Float(format)) => {
            let bits = if word.starts_with("0x") {
                integer_bits(word, format.width())?
            } else {
                format.parse_decimal(word)?.into()
            };
            return Some(module.number(ty, bits));
        }
        (Attribute::Text(bytes), &TypeKind::Array(length, byte))
            if (length, byte) == (bytes.len() as u64, Type::integer(8)) =>
        {
            ConstantKind::Bytes(bytes[..].into())
        }
        (Attribute::List(items), _) if items.len() as u64 == count && !module.types.is_scalar(ty) => {
            let member = |(index, item)| converted(module, item, module.types.member(ty, index)?, depth + 1);
            ConstantKind::Members((0..).zip(items).map(member).collect::<Option<_>>()?)
        }
        (Attribute::Dense(elements, element), _) => {
            let mut flat = Vec::new();
            flatten(module, elements, *element, &mut flat)?;
            return shaped(module, &flat, ty, depth);
        }
        _ => return None,
    };
    Some(module.constant(ty, kind))
}

fn flatten(module: &mut Module, elements: &Attribute, ty: Type, flat: &mut Vec<Constant>) -> Option<()> {
    match elements {
        Attribute::List(items) => return items.iter().try_for_each(|item| flatten(module, item, ty, flat)),
        // Long ones are printed as the bytes of their memory.
        Attribute::Text(text) => {
            let width =
                Some(module.types.width(ty) as usize).filter(|&width| width >= 8 && width % 8 == 0)?;
            for digits in text.strip_prefix(b"0x")?.chunks(width / 4) {
                let bits =
                    u128::from_str_radix(str::from_utf8(digits).ok().filter(|it| it.len() == width / 4)?, 16)
                        .ok()?;
                flat.push(module.number(ty, bits.swap_bytes() >> (128 - width)));
            }
        }
        _ => flat.push(converted(module, elements, ty, 0)?),
    }
    Some(())
}

/// One element stands for all.
fn shaped(module: &mut Module, flat: &[Constant], ty: Type, depth: u32) -> Option<Constant> {
    let (count, member) = match module.types[ty] {
        TypeKind::Vector(..) | TypeKind::Array(..) if depth < MAX_NESTING => {
            (module.types.member_count(ty), module.types.member(ty, 0))
        }
        _ => {
            return flat.first().copied().filter(|&only| flat.len() == 1 && module.constant_type(only) == ty);
        }
    };
    let kind = match flat {
        _ if count == 0 => ConstantKind::Zero,
        [_] => match shaped(module, flat, member?, depth + 1)? {
            all if *module.constant_kind(all) == ConstantKind::Zero => ConstantKind::Zero,
            all => (count <= MAX_MEMBERS).then_some(ConstantKind::Splat(all))?,
        },
        _ if flat.is_empty() || !(flat.len() as u64).is_multiple_of(count) => return None,
        _ => {
            let parts =
                flat.chunks(flat.len() / count as usize).map(|part| shaped(module, part, member?, depth + 1));
            ConstantKind::Members(parts.collect::<Option<_>>()?)
        }
    };
    Some(module.constant(ty, kind))
}

/// What an initializer's region returns.
pub(super) fn evaluate(module: &mut Module, body: &Body, place: Span) -> Result<Constant> {
    let last =
        body.instructions.values().next_back().filter(|it| it.op == Op::Return && body.blocks.len() == 1);
    let value = last
        .and_then(|it| it.operands.first())
        .ok_or_else(|| place.error("an initializer is one block that returns a value"))?;
    Evaluator { module, body, known: FxHashMap::default() }.value(*value, 0).map(|(constant, _)| constant)
}

struct Evaluator<'a> {
    module: &'a mut Module,
    body: &'a Body,
    /// With how many operations each is made of, counting repeats.
    known: FxHashMap<Inst, (Constant, u64)>,
}

impl Evaluator<'_> {
    fn value(&mut self, value: Value, depth: u32) -> Result<(Constant, u64)> {
        let inst = match value {
            Value::Constant(constant) => return Ok((constant, 1)),
            Value::Result(inst) => inst,
            Value::Parameter(_) => unreachable!("an initializer has none"),
        };
        let instruction = &self.body.instructions[inst];
        if let Some(&known) = self.known.get(&inst) {
            return Ok(known);
        } else if depth == MAX_NESTING {
            return Err(too_deep(instruction.span));
        }
        let (mut size, body) = (1u64, self.body);
        let mut operand = |this: &mut Self, operand| {
            let (constant, own) = this.value(operand, depth + 1)?;
            size = size.saturating_add(own);
            Ok(constant)
        };
        let constant = match instruction.op {
            Op::Offset(_) | Op::Cast(_) => {
                let operands = instruction.operands.iter().map(|&it| operand(self, it).map(Value::from));
                let kind = ConstantKind::Expression(
                    instruction.op.clone(),
                    instruction.flags,
                    operands.collect::<Result<_>>()?,
                );
                self.module.constant(instruction.ty, kind)
            }
            Op::InsertValue(_) | Op::InsertElement => {
                let (mut base, mut changes) = (value, Vec::new());
                while let Some(insert) =
                    body.producer(base).filter(|_| changes.len() <= body.instructions.len())
                {
                    let path = match (
                        &insert.op,
                        insert.operands.get(2).and_then(|&it| self.module.uniform_bits(it)),
                    ) {
                        (Op::InsertValue(path), _) => path.clone(),
                        (Op::InsertElement, Some(lane)) => vec![lane.try_into().unwrap_or(u32::MAX)],
                        _ => break,
                    };
                    changes.push((path, operand(self, insert.operands[1])?));
                    base = insert.operands[0];
                }
                let base = body.producer(base).is_none().then(|| operand(self, base)).transpose()?;
                let changes = Vec::from_iter(changes.iter().rev().map(|(path, part)| (&path[..], *part)));
                base.and_then(|base| self.changed(base, &changes))
                    .ok_or_else(|| instruction.span.unsupported("this way to make a constant"))?
            }
            _ => return Err(instruction.span.unsupported("this operation in an initializer")),
        };
        if size > MAX_MEMBERS {
            return Err(instruction
                .span
                .error(format!("this constant goes past the limit of {MAX_MEMBERS} parts")));
        }
        self.known.insert(inst, (constant, size));
        Ok((constant, size))
    }

    /// `whole` with parts replaced, in order.
    fn changed(&mut self, whole: Constant, changes: &[(&[u32], Constant)]) -> Option<Constant> {
        let (whole, changes) = match changes.iter().rposition(|(path, _)| path.is_empty()) {
            Some(last) => (changes[last].1, &changes[last + 1..]),
            None => (whole, changes),
        };
        if changes.is_empty() {
            return Some(whole);
        }
        let ty = self.module.constant_type(whole);
        let count = Some(self.module.types.member_count(ty)).filter(|&count| count <= MAX_MEMBERS)?;
        let mut members = Vec::from_iter((0..count).map_while(|index| self.module.member(whole, index)));
        let mut by_member = BTreeMap::<usize, Vec<_>>::new();
        changes.iter().for_each(|&(path, part)| {
            by_member.entry(path[0] as usize).or_default().push((&path[1..], part))
        });
        for (index, changes) in by_member {
            members[index] = self.changed(*members.get(index)?, &changes)?;
        }
        (members.len() as u64 == count).then(|| self.module.constant(ty, ConstantKind::Members(members)))
    }
}
