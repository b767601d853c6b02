//! Finds the scalar pointer that each pointer, or vector of them, is made from.

use std::collections::VecDeque;

use ptx_opt_ir::{Block, Body, Cast, ConstantKind, Function, Inst, Instruction, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// `None` while nothing is known, and for an undefined pointer. `Some(None)` if there is no one root.
type Found = Option<Option<Value>>;

pub struct Roots<'a> {
    module: &'a Module,
    function: &'a Function,
    found: FxHashMap<Inst, Option<Value>>,
}

/// The pointers that a result is made from, if it is made from nothing else.
fn sources<'v>(op: &Op, operands: &'v [Value]) -> Option<&'v [Value]> {
    Some(match op {
        Op::Offset(_) | Op::Cast(Cast::Bits) | Op::ExtractElement => &operands[..1],
        Op::Select => &operands[1..],
        Op::InsertElement => &operands[..2],
        Op::Phi | Op::Shuffle(_) => operands,
        _ => return None,
    })
}

fn common(roots: impl Iterator<Item = Found>) -> Found {
    roots.flatten().reduce(|a, b| a.filter(|_| a == b))
}

impl<'a> Roots<'a> {
    /// A root dominates what is made from it, so it cannot change in between.
    pub fn find(module: &'a Module, function: &'a Function, body: &Body, order: &[Block]) -> Self {
        let mut roots = Self { module, function, found: FxHashMap::default() };
        let (mut pending, mut users) = (VecDeque::new(), FxHashMap::<Value, Vec<Inst>>::default());
        for (inst, instruction) in order.iter().flat_map(|&block| body.of_block(block)) {
            if module.types.space(instruction.ty).is_some() {
                instruction.operands.iter().for_each(|&operand| users.entry(operand).or_default().push(inst));
                pending.push_back(inst);
            }
        }
        let mut waiting = FxHashSet::from_iter(pending.iter().copied());
        while let Some(inst) = pending.pop_front() {
            waiting.remove(&inst);
            let (Instruction { op, operands, .. }, value) = (&body.instructions[inst], Value::Result(inst));
            // With an undefined argument, a phi could have a root that does not dominate it.
            let of = |source: &Value| match source {
                Value::Constant(_) if *op == Op::Phi => Some(roots.of(*source)),
                _ => roots.so_far(*source),
            };
            let new = sources(op, operands).map_or(roots.own(value), |all| common(all.iter().map(of)));
            let new = common([new.or(Some(None)), roots.so_far(value)].into_iter()).flatten();
            if roots.found.insert(inst, new) != Some(new) {
                pending.extend(users.get(&value).into_iter().flatten().filter(|&&it| waiting.insert(it)));
            }
        }
        roots
    }

    pub fn of(&self, pointer: Value) -> Option<Value> {
        self.so_far(pointer).flatten()
    }

    fn own(&self, pointer: Value) -> Found {
        let (types, ty) = (&self.module.types, self.module.type_of(self.function, pointer));
        Some((types.is_scalar(ty) && types.space(ty).is_some()).then_some(pointer))
    }

    fn so_far(&self, pointer: Value) -> Found {
        match pointer {
            Value::Result(inst) => self.found.get(&inst).copied(),
            Value::Parameter(_) => self.own(pointer),
            Value::Constant(constant)
                if self.module.types.space(self.module.constant_type(constant)).is_none() =>
            {
                Some(None)
            }
            Value::Constant(constant) => match self.module.constant_kind(constant) {
                ConstantKind::Undefined | ConstantKind::Poison => None,
                ConstantKind::Address(_) => self.own(pointer),
                &ConstantKind::Splat(lane) => self.so_far(lane.into()),
                ConstantKind::Members(lanes) => common(lanes.iter().map(|&lane| self.so_far(lane.into()))),
                ConstantKind::Expression(Op::Offset(_), _, operands) => self.so_far(operands[0]),
                _ => Some(None),
            },
        }
    }
}
