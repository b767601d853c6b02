//! Finds which state space each generic pointer points into, and whether anything writes there.

use ptx_opt_ir::{
    Block, Body, Cast, ConstantKind, Function, Inst, Instruction, Op, Result, TENSOR_MEMORY, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Version;
use crate::code::Space;
use crate::unit::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pointee {
    pub space: Space,
    pub is_read_only: bool,
}

/// A pointer that has no entry is undefined, or so far not known to be anything else.
pub struct Spaces(FxHashMap<Value, Pointee>);

fn written(space: Space) -> Pointee {
    Pointee { space, is_read_only: false }
}

/// The pointers that the result of an instruction is made from, if it is made from nothing else.
fn sources<'v>(op: &Op, operands: &'v [Value]) -> Option<&'v [Value]> {
    Some(match op {
        Op::Offset(_) | Op::Cast(Cast::Space | Cast::Bits) | Op::Freeze | Op::ExtractElement => {
            &operands[..1]
        }
        Op::Select => &operands[1..],
        Op::InsertElement => &operands[..2],
        Op::Phi | Op::Shuffle(_) => operands,
        _ => return None,
    })
}

fn is_step(op: &Op) -> bool {
    matches!(op, Op::Offset(_) | Op::Cast(Cast::Space | Cast::Bits))
}

impl Spaces {
    pub fn infer(unit: &Unit, function: &Function, body: &Body, order: &[Block]) -> Result<Self> {
        let (types, mut spaces) = (&unit.module.types, Self(FxHashMap::default()));
        let instructions = || order.iter().flat_map(|&block| body.of_block(block));
        let uses = Uses::find(unit, function, instructions());
        let inferred = |ty| types.space(ty).filter(|&space| space != TENSOR_MEMORY);
        for (number, (&ty, attributes)) in
            (0..).zip(function.signature.parameters.iter().zip(&function.parameters))
        {
            let (Some(declared), parameter) = (inferred(ty), Value::Parameter(number)) else { continue };
            let is_read_only = attributes.has("readonly") || attributes.has("readnone");
            let has_address = unit.target.version >= Version(7, 7)
                && (is_read_only || attributes.has("nvvm.grid_constant"));
            let space = match unit.space(declared, body.terminator(order[0]).span)? {
                _ if attributes.by_value().is_some() => {
                    match function.is_kernel() && (has_address || !uses.escaping.contains(&number)) {
                        true => Space::Parameter,
                        false => Space::Local,
                    }
                }
                // A launch can pass no other kind.
                Space::Generic if function.is_kernel() => Space::Global,
                space => space,
            };
            spaces.0.insert(
                parameter,
                Pointee {
                    space,
                    is_read_only: function.is_kernel() && is_read_only && attributes.has("noalias"),
                },
            );
        }

        let (mut pending, mut users) = (Vec::new(), FxHashMap::<Value, Vec<Inst>>::default());
        for (inst, instruction) in instructions().filter(|(_, it)| inferred(it.ty).is_some()) {
            unit.space(types.space(instruction.ty).unwrap_or(0), instruction.span)?;
            instruction.operands.iter().for_each(|&operand| users.entry(operand).or_default().push(inst));
            pending.push(inst);
        }
        pending.reverse();
        let all = pending.clone();
        // The second round is for those that are made of nothing but undefined pointers.
        for is_last in [false, true] {
            while let Some(inst) = pending.pop() {
                let (Instruction { op, operands, ty, .. }, value) =
                    (&body.instructions[inst], Value::Result(inst));
                let found = match (op, operands.first()) {
                    (Op::Allocate { .. }, _) => Some(written(Space::Local)),
                    // The host wrote it.
                    (Op::Load(_), Some(&from))
                        if types.space(*ty) == Some(0)
                            && spaces.of(unit, from).space == Space::Parameter
                            && function.is_kernel() =>
                    {
                        Some(written(Space::Global))
                    }
                    (Op::Cast(Cast::ToPointer), Some(Value::Parameter(number)))
                        if types.space(*ty) == Some(0)
                            && function.is_kernel()
                            && !uses.numeric.contains(number) =>
                    {
                        Some(written(Space::Global))
                    }
                    _ => spaces.derived(unit, op, operands, *ty).or(is_last.then(|| declared(unit, *ty))),
                };
                let old = spaces.0.get(&value).copied();
                if let Some(new) = found
                    .map(|found| old.map_or(found, |old| join(old, found)))
                    .filter(|&new| Some(new) != old)
                {
                    spaces.0.insert(value, new);
                    pending.extend(users.get(&value).into_iter().flatten());
                }
            }
            pending.extend(all.iter().filter(|&&inst| !spaces.0.contains_key(&Value::Result(inst))));
        }
        Ok(spaces)
    }

    pub fn of(&self, unit: &Unit, pointer: Value) -> Pointee {
        self.known(unit, pointer).unwrap_or_else(|| match pointer {
            Value::Constant(constant) => declared(unit, unit.module.constant_type(constant)),
            _ => written(Space::Generic),
        })
    }

    fn known(&self, unit: &Unit, pointer: Value) -> Option<Pointee> {
        let Value::Constant(constant) = pointer else { return self.0.get(&pointer).copied() };
        let (module, ty) = (unit.module, unit.module.constant_type(constant));
        match module.constant_kind(constant) {
            ConstantKind::Undefined | ConstantKind::Poison => None,
            &ConstantKind::Address(symbol) => {
                let is_read_only = module[symbol].variable().is_some_and(|it| it.is_constant);
                Some(Pointee { space: unit.home(&module[symbol]).ok()?, is_read_only })
            }
            ConstantKind::Expression(op, _, operands) => self.derived(unit, op, operands, ty),
            _ => Some(declared(unit, ty)),
        }
    }

    fn derived(&self, unit: &Unit, op: &Op, operands: &[Value], ty: Type) -> Option<Pointee> {
        let (own, Some(sources)) = (declared(unit, ty), sources(op, operands)) else {
            return Some(declared(unit, ty));
        };
        let found = sources.iter().filter_map(|&source| self.known(unit, source)).reduce(join)?;
        Some(match found.space {
            _ if own.space != Space::Generic => Pointee { space: own.space, ..found },
            // `ptxas` must see which parameter an address is in.
            Space::Parameter if !is_step(op) => own,
            _ => found,
        })
    }
}

fn declared(unit: &Unit, ty: Type) -> Pointee {
    written(unit.module.types.space(ty).and_then(Space::numbered).unwrap_or(Space::Generic))
}

fn join(a: Pointee, b: Pointee) -> Pointee {
    Pointee {
        space: if a.space == b.space { a.space } else { Space::Generic },
        is_read_only: a.is_read_only && b.is_read_only,
    }
}

/// What is done with the parameters, by their numbers.
#[derive(Default)]
struct Uses {
    /// Those whose memory is not only read, or whose address is seen.
    escaping: FxHashSet<u32>,
    /// Those that are not only turned into pointers.
    numeric: FxHashSet<u32>,
}

impl Uses {
    fn find<'i>(
        unit: &Unit,
        function: &Function,
        instructions: impl Iterator<Item = (Inst, &'i Instruction)> + Clone,
    ) -> Self {
        let copied =
            (0..).zip(&function.parameters).filter(|(_, attributes)| attributes.by_value().is_some());
        let mut roots = FxHashMap::from_iter(copied.map(|(number, _)| (Value::Parameter(number), number)));
        let is_plain_step = |it: &Instruction| {
            is_step(&it.op)
                && matches!(unit.module.types.space(it.ty), Some(0 | 101))
                && unit.module.types.is_scalar(it.ty)
        };
        for (inst, step) in instructions.clone().filter(|(_, it)| is_plain_step(it)) {
            roots.extend(roots.get(&step.operands[0]).map(|&root| (Value::Result(inst), root)));
        }
        let mut uses = Self::default();
        for (_, instruction) in instructions {
            for (position, operand) in instruction.operands.iter().enumerate() {
                if let (&Value::Parameter(number), false) =
                    (operand, instruction.op == Op::Cast(Cast::ToPointer))
                {
                    uses.numeric.insert(number);
                }
                let is_read = || match &instruction.op {
                    Op::Load(_) => true,
                    Op::Call(call)
                        if call.arguments.get(position).is_some_and(|it| it.by_value().is_some()) =>
                    {
                        true
                    }
                    Op::Call(_) => {
                        position == 1
                            && unit
                                .module
                                .intrinsic(instruction)
                                .is_some_and(|name| name.starts_with("memcpy."))
                    }
                    _ => is_plain_step(instruction),
                };
                uses.escaping.extend(roots.get(operand).filter(|_| !is_read()));
            }
        }
        uses
    }
}
