//! Sends each instruction to its lowering, and lowers those that only compute.

use ptx_opt_ir::{
    Cast, Flags, FloatOp, Inst, Instruction, IntegerOp, Op, Predicate, Result, TENSOR_MEMORY, Type, Value,
};

use super::Lowering;
use crate::code::{Floats, Form, Scalar, Space};

pub(super) fn lanewise(a: &[Scalar], b: &[Scalar], op: impl Fn(Scalar, Scalar) -> Scalar) -> Vec<Scalar> {
    a.iter().zip(b).map(|(&a, &b)| op(a, b)).collect()
}

/// A scalar counts as the same in every lane.
pub(super) fn lane(scalars: &[Scalar], lane: usize) -> Scalar {
    scalars[lane.min(scalars.len() - 1)]
}

impl Lowering<'_, '_> {
    /// Pointers come out in the space that they are held in.
    pub(super) fn instruction(&self, inst: Inst, instruction: &Instruction) -> Result<Vec<Scalar>> {
        let (operands, space) = (&instruction.operands[..], self.space_of(Value::Result(inst)));
        self.refuse_tensor_memory(instruction)?;
        let scalars = match instruction.op {
            Op::Float(FloatOp::Mul) if self.fusions.uses[inst] == 0 => return Ok(Vec::new()),
            Op::ExtractValue(_) | Op::Cast(_) if self.in_place(Value::Result(inst)).is_some() => {
                return Ok(Vec::new());
            }
            Op::Float(op) if self.fusions.products[inst].is_some() => {
                return self.fused(instruction, op, self.fusions.products[inst] == Some(0));
            }
            Op::Allocate { element, alignment } => {
                return self.allocate(inst, element, alignment, instruction);
            }
            Op::Load(access) => self.load(instruction, access)?,
            Op::Store(access) => self.store(instruction, access).map(|()| Vec::new())?,
            Op::Masked(kind, alignment) => self.masked(kind, alignment, operands)?,
            Op::Update(..) | Op::CompareExchange(..) | Op::Fence(_) => self.atomic(instruction)?,
            Op::Call(ref call) => self.call(inst, instruction, call)?,
            _ => return self.expression(instruction, space),
        };
        self.moved(scalars, instruction.ty, space)
    }

    fn refuse_tensor_memory(&self, instruction: &Instruction) -> Result<()> {
        let is_there = |ty: Type| self.types.space(ty) == Some(TENSOR_MEMORY);
        let operands = &instruction.operands[..];
        let addresses = match instruction.op {
            Op::Store(_) => &operands[1..],
            Op::Load(_) | Op::Update(..) | Op::CompareExchange(..) => &operands[..1],
            Op::Masked(..) | Op::Cast(Cast::Space) => operands,
            Op::Call(_) if self.module.intrinsic(instruction).is_some_and(|name| name.starts_with("mem")) => {
                operands
            }
            _ => &[],
        };
        let is_cast_there = matches!(instruction.op, Op::Cast(Cast::Space)) && is_there(instruction.ty);
        match is_cast_there || addresses.iter().any(|&address| is_there(self.type_of(address))) {
            true => self.unsupported(
                "an access to tensor memory, or a cast of its address, other than by `tcgen05`,",
            ),
            false => Ok(()),
        }
    }

    /// From the space of their type into another, if they are pointers.
    pub(super) fn moved(&self, mut scalars: Vec<Scalar>, ty: Type, space: Space) -> Result<Vec<Scalar>> {
        let declared = self.declared_space(ty)?;
        scalars
            .iter_mut()
            .filter(|_| declared != space)
            .for_each(|it| *it = self.code.convert_address(*it, declared, space, it.width));
        Ok(scalars)
    }

    pub(super) fn floats(&self, ty: Type) -> Floats<'_> {
        self.code.floats(self.types.format(ty).expect("it has been checked"))
    }

    /// An instruction without effects, or a constant expression. A pointer comes out in `space`.
    pub(super) fn expression(&self, instruction: &Instruction, space: Space) -> Result<Vec<Scalar>> {
        let (code, &Instruction { ref op, ref operands, ty, flags, .. }) = (&self.code, instruction);
        let (value, passed) =
            (|at: usize| self.value(operands[at]), |at: usize| self.in_space(operands[at], space));
        Ok(match *op {
            Op::Integer(op) => lanewise(&value(0)?, &value(1)?, |a, b| match (op, b.as_constant()) {
                (IntegerOp::SDiv | IntegerOp::UDiv, Some(divisor @ 1..)) if flags.contains(Flags::EXACT) => {
                    code.divide_exactly(a, divisor, op == IntegerOp::SDiv)
                }
                _ => code.integer(op, a, b),
            }),
            Op::Float(op) => {
                let (floats, a, b, is_approximate) =
                    (self.floats(ty), value(0)?, value(1)?, flags.contains(Flags::AFN));
                match op {
                    FloatOp::Div => lanewise(&a, &b, |a, b| floats.divide(a, b, is_approximate)),
                    FloatOp::Rem => lanewise(&a, &b, |a, b| floats.remainder(a, b, is_approximate)),
                    _ => floats.apply_to_lanes(&format!("{}.rn", &op.name()[1..]), &[&a, &b]),
                }
            }
            Op::Negate => self.floats(ty).apply_to_lanes("neg", &[&value(0)?]),
            Op::Cast(cast) => {
                self.refuse_tensor_memory(instruction)?;
                self.cast(cast, operands[0], ty, space)?
            }
            Op::Compare(predicate) => {
                let [first, second] = [0, 1].map(|at| self.space_of(operands[at]));
                let common =
                    if first == second { first } else { self.declared_space(self.type_of(operands[0]))? };
                lanewise(
                    &self.in_space(operands[0], common)?,
                    &self.in_space(operands[1], common)?,
                    |a, b| code.compare(predicate, a, b),
                )
            }
            Op::CompareFloats(predicate) => lanewise(&value(0)?, &value(1)?, |a, b| {
                self.floats(self.type_of(operands[0])).compare(predicate, a, b)
            }),
            Op::Select => {
                let (bits, a, b) = (value(0)?, passed(1)?, passed(2)?);
                (0..a.len()).map(|at| code.select(lane(&bits, at), a[at], b[at])).collect()
            }
            Op::Freeze => passed(0)?
                .iter()
                .map(|&it| if it.form == Form::Undefined { it.like(0) } else { it })
                .collect(),
            Op::ExtractElement => {
                let (lanes, index) = (passed(0)?, self.scalar(operands[1])?);
                let others = lanes.iter().enumerate().skip(1);
                vec![
                    others.fold(lanes[0], |found, (at, &lane)| {
                        code.select(self.is_lane(index, at), lane, found)
                    }),
                ]
            }
            Op::InsertElement => {
                let (new, index) = (passed(1)?[0], self.scalar(operands[2])?);
                passed(0)?
                    .iter()
                    .enumerate()
                    .map(|(at, &old)| code.select(self.is_lane(index, at), new, old))
                    .collect()
            }
            Op::Shuffle(ref mask) => {
                let (both, unused) =
                    ([passed(0)?, passed(1)?].concat(), Scalar::undefined(self.types.width(ty)));
                mask.iter().map(|from| from.map_or(unused, |from| both[from as usize])).collect()
            }
            Op::ExtractValue(ref path) => {
                value(0)?[self.scalars_at(self.type_of(operands[0]), path)].to_vec()
            }
            Op::InsertValue(ref path) => {
                let mut whole = value(0)?.to_vec();
                whole[self.scalars_at(ty, path)].copy_from_slice(&value(1)?);
                whole
            }
            Op::Offset(element) => self.offset(element, operands, ty, space)?,
            _ => return self.unsupported(format!("`{}` in a constant", op.name())),
        })
    }

    fn is_lane(&self, index: Scalar, lane: usize) -> Scalar {
        match index.as_constant() {
            Some(index) => Scalar::constant(1, (index == lane as u128).into()),
            None if index.like(lane as u128).as_constant() != Some(lane as u128) => Scalar::FALSE,
            None => self.code.compare(Predicate::Eq, index, index.like(lane as u128)),
        }
    }

    /// Which scalars of an aggregate make up a member.
    fn scalars_at(&self, whole: Type, path: &[u32]) -> std::ops::Range<usize> {
        let (member, first) = path.iter().fold((whole, 0), |(outer, first), &index| {
            (
                self.types.member(outer, index.into()).expect("it has been checked"),
                first + self.types.position(outer, index.into()).1,
            )
        });
        first as usize..(first + self.types.layout(member).scalars) as usize
    }

    fn fused(&self, sum: &Instruction, op: FloatOp, is_product_first: bool) -> Result<Vec<Scalar>> {
        let (floats, position) = (self.floats(sum.ty), usize::from(!is_product_first));
        let product = self.body.producer(sum.operands[position]).expect("it is a product");
        let mut terms =
            self.values(&[product.operands[0], product.operands[1], sum.operands[1 - position]])?;
        if op == FloatOp::Sub {
            let negated = &mut terms[if is_product_first { 2 } else { 0 }];
            *negated = floats.apply_to_lanes("neg", &[negated]).into();
        }
        Ok(floats.apply_to_lanes("fma.rn", &[&terms[0], &terms[1], &terms[2]]))
    }

    fn cast(&self, cast: Cast, operand: Value, to: Type, space: Space) -> Result<Vec<Scalar>> {
        let (code, from, width) = (&self.code, self.type_of(operand), self.types.width(to));
        let lanes = if self.types.space(from).and(self.types.space(to)).is_some() {
            self.held(operand)?
        } else {
            self.value(operand)?
        };
        let each = |convert: &dyn Fn(Scalar) -> Scalar| lanes.iter().map(|&lane| convert(lane)).collect();
        Ok(match cast {
            Cast::Space | Cast::Bits if self.types.space(to).is_some() => {
                each(&|it| code.convert_address(it, self.space_of(operand), space, width))
            }
            Cast::Space | Cast::Bits => code.split(&lanes, width),
            Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend | Cast::FromPointer => {
                each(&|it| code.resize(it, cast == Cast::SignExtend, width))
            }
            Cast::ToPointer => self.moved(each(&|it| code.resize(it, false, width)), to, space)?,
            Cast::NarrowFloat | Cast::WidenFloat => {
                self.floats(to).convert_lanes(self.floats(from).format, &lanes)
            }
            Cast::ToSigned | Cast::ToUnsigned => {
                each(&|it| self.floats(from).to_integer(it, cast == Cast::ToSigned, width))
            }
            Cast::FromSigned | Cast::FromUnsigned => {
                each(&|it| self.floats(to).of_integer(it, cast == Cast::FromSigned))
            }
        })
    }
}
