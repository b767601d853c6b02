//! The regions that initialize globals, worked out into constants.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::limits::{Budget, MAX_NESTING, too_deep};
use crate::{Body, Constant, ConstantKind, Inst, Module, Op, Result, Span, Value};

/// How many parts a constant has once it is written out. A few operations can make very many.
pub(super) fn written_size(module: &Module, constant: Constant, place: Span) -> Result<u64> {
    measure(module, constant, 0, &mut FxHashMap::default())
        .map(|(size, _)| size)
        .ok_or_else(|| too_deep(place))
}

/// With its height. `None` if it nests too deep.
fn measure(
    module: &Module,
    constant: Constant,
    depth: u32,
    known: &mut FxHashMap<Constant, (u64, u32)>,
) -> Option<(u64, u32)> {
    if let Some(&(size, height)) = known.get(&constant) {
        return (depth + height <= MAX_NESTING).then_some((size, height));
    }
    let (parts, repeats) = match module.constant_kind(constant) {
        ConstantKind::Members(members) => (members.clone(), 1),
        ConstantKind::Splat(member) => {
            (vec![*member], module.types.member_count(module.constant_type(constant)))
        }
        ConstantKind::Expression(_, _, operands) => {
            (operands.iter().filter_map(|it| it.as_constant()).collect(), 1)
        }
        ConstantKind::Bytes(bytes) => return Some((bytes.len() as u64, 0)),
        _ => return Some((1, 0)),
    };
    let (mut size, mut height) = (1u64, 1);
    for part in parts {
        let own = (depth < MAX_NESTING).then(|| measure(module, part, depth + 1, known))??;
        (size, height) = (size.saturating_add(own.0.saturating_mul(repeats)), height.max(own.1 + 1));
    }
    known.insert(constant, (size, height));
    Some((size, height))
}

/// What an initializer's region returns.
pub(super) fn evaluate(
    module: &mut Module,
    body: &Body,
    budget: &mut Budget,
    place: Span,
) -> Result<Constant> {
    let last =
        body.instructions.values().next_back().filter(|it| it.op == Op::Return && body.blocks.len() == 1);
    let value = last
        .and_then(|it| it.operands.first())
        .ok_or_else(|| place.error("an initializer is one block that returns a value"))?;
    Evaluator { module, body, budget, known: FxHashMap::default() }.value(*value, 0)
}

struct Evaluator<'a> {
    module: &'a mut Module,
    body: &'a Body,
    budget: &'a mut Budget,
    known: FxHashMap<Inst, Constant>,
}

impl Evaluator<'_> {
    fn value(&mut self, value: Value, depth: u32) -> Result<Constant> {
        let inst = match value {
            Value::Constant(constant) => return Ok(constant),
            Value::Result(inst) => inst,
            Value::Parameter(_) => unreachable!("an initializer has none"),
        };
        let instruction = &self.body.instructions[inst];
        if let Some(&known) = self.known.get(&inst) {
            return Ok(known);
        } else if depth == MAX_NESTING {
            return Err(too_deep(instruction.span));
        }
        let constant = match &instruction.op {
            op if op.can_be_constant() => {
                let operands =
                    instruction.operands.iter().map(|&it| self.value(it, depth + 1).map(Value::from));
                let kind =
                    ConstantKind::Expression(op.clone(), instruction.flags, operands.collect::<Result<_>>()?);
                self.module.constant(instruction.ty, kind)
            }
            Op::InsertValue(_) | Op::InsertElement => self.insertions(value, depth, instruction.span)?,
            _ => return Err(instruction.span.unsupported("this operation in an initializer")),
        };
        self.known.insert(inst, constant);
        Ok(constant)
    }

    /// A chain of them is taken at once, so that a long array is built only once.
    fn insertions(&mut self, mut base: Value, depth: u32, place: Span) -> Result<Constant> {
        let (body, mut changes) = (self.body, Vec::new());
        while let Some(insert) = body.producer(base) {
            let lane = insert.operands.get(2).and_then(|&it| self.module.uniform_bits(it));
            let path = match (&insert.op, lane) {
                (Op::InsertValue(path), _) if path.len() <= MAX_NESTING as usize => path.clone(),
                (Op::InsertElement, Some(lane)) => vec![lane.try_into().unwrap_or(u32::MAX)],
                _ => return Err(unworkable(insert.span)),
            };
            if changes.len() == body.instructions.len() {
                return Err(place.error("this value depends on itself"));
            }
            self.budget.spend(path.len() as u64, place)?;
            changes.push((path, self.value(insert.operands[1], depth + 1)?));
            base = insert.operands[0];
        }
        let changes = Vec::from_iter(changes.iter().rev().map(|(path, part)| (&path[..], *part)));
        self.value(base, depth + 1).and_then(|base| self.changed(base, &changes, place))
    }

    /// `whole` with parts replaced, in order.
    fn changed(&mut self, whole: Constant, changes: &[(&[u32], Constant)], place: Span) -> Result<Constant> {
        let (whole, changes) = match changes.iter().rposition(|(path, _)| path.is_empty()) {
            Some(last) => (changes[last].1, &changes[last + 1..]),
            None => (whole, changes),
        };
        if changes.is_empty() {
            return Ok(whole);
        }
        let ty = self.module.constant_type(whole);
        let count = self.module.types.member_count(ty);
        self.budget.spend(count, place)?;
        let members = (0..count).map(|index| self.module.member(whole, index)).collect::<Option<Vec<_>>>();
        let mut members = members.ok_or_else(|| unworkable(place))?;
        let mut by_member = BTreeMap::<usize, Vec<_>>::new();
        for &(path, part) in changes {
            by_member.entry(path[0] as usize).or_default().push((&path[1..], part));
        }
        for (index, changes) in by_member {
            let member = members.get_mut(index).ok_or_else(|| unworkable(place))?;
            *member = self.changed(*member, &changes, place)?;
        }
        Ok(self.module.constant(ty, ConstantKind::Members(members)))
    }
}

fn unworkable(place: Span) -> crate::Error {
    place.unsupported("this way to make a constant")
}
