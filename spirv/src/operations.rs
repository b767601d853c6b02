//! The instructions that only compute.

use ptx_opt_ir::{
    self as ir, Cast, FloatOp, FloatPredicate, IntegerOp, Predicate, Result, Type, TypeKind, Value,
};
use rspirv::dr::Operand::{IdRef, LiteralBit32};
use rspirv::spirv::Op;

use crate::types::BYTE;
use crate::{Typed, Writer, ids};

fn comparison(predicate: Predicate) -> Op {
    match predicate {
        Predicate::Eq => Op::IEqual,
        Predicate::Ne => Op::INotEqual,
        Predicate::Slt => Op::SLessThan,
        Predicate::Sle => Op::SLessThanEqual,
        Predicate::Sgt => Op::SGreaterThan,
        Predicate::Sge => Op::SGreaterThanEqual,
        Predicate::Ult => Op::ULessThan,
        Predicate::Ule => Op::ULessThanEqual,
        Predicate::Ugt => Op::UGreaterThan,
        Predicate::Uge => Op::UGreaterThanEqual,
    }
}

/// `None` if the result is a constant.
fn float_comparison(predicate: FloatPredicate) -> Option<Op> {
    Some(match predicate {
        FloatPredicate::False | FloatPredicate::True => return None,
        FloatPredicate::Oeq => Op::FOrdEqual,
        FloatPredicate::Ogt => Op::FOrdGreaterThan,
        FloatPredicate::Oge => Op::FOrdGreaterThanEqual,
        FloatPredicate::Olt => Op::FOrdLessThan,
        FloatPredicate::Ole => Op::FOrdLessThanEqual,
        FloatPredicate::One => Op::FOrdNotEqual,
        FloatPredicate::Ord => Op::Ordered,
        FloatPredicate::Ueq => Op::FUnordEqual,
        FloatPredicate::Ugt => Op::FUnordGreaterThan,
        FloatPredicate::Uge => Op::FUnordGreaterThanEqual,
        FloatPredicate::Ult => Op::FUnordLessThan,
        FloatPredicate::Ule => Op::FUnordLessThanEqual,
        FloatPredicate::Une => Op::FUnordNotEqual,
        FloatPredicate::Uno => Op::Unordered,
    })
}

fn float_op(op: FloatOp) -> Op {
    match op {
        FloatOp::Add => Op::FAdd,
        FloatOp::Sub => Op::FSub,
        FloatOp::Mul => Op::FMul,
        FloatOp::Div => Op::FDiv,
        FloatOp::Rem => Op::FRem,
    }
}

impl Writer<'_> {
    /// An instruction or a constant expression, whose operands have their values.
    pub(crate) fn expression(&mut self, op: &ir::Op, ty: Type, operands: &[Value]) -> Result<Typed> {
        let values = Vec::from_iter(operands.iter().map(|it| self.values[it]));
        let with_path = |values: &[Typed], path: &[u32]| {
            ids(values).into_iter().chain(path.iter().copied().map(LiteralBit32)).collect()
        };
        let constant_lane = |index: Value, vector: Typed| {
            let lanes = self.types.lanes(vector.ty)?;
            self.module.uniform_bits(index).map(|lane| (lane % u128::from(lanes)) as u32)
        };
        match (op, &values[..]) {
            (&ir::Op::Integer(op), &[a, b]) => self.integer(op, a, b),
            (&ir::Op::Float(op), _) => self.compute(float_op(op), ty, &values),
            (ir::Op::Negate, _) => self.compute(Op::FNegate, ty, &values),
            (&ir::Op::Cast(cast), &[value]) => self.cast(cast, value, ty),
            (&ir::Op::Compare(predicate), &[a, b]) => self.compare(predicate, a, b),
            (&ir::Op::CompareFloats(predicate), _) => match float_comparison(predicate) {
                Some(op) => self.compute(op, ty, &values),
                None => self.number(ty, (predicate == FloatPredicate::True).into()),
            },
            (ir::Op::Select, &[condition, a, b]) => self.select(condition, a, b),
            (ir::Op::Freeze, &[value]) => Ok(value),
            (ir::Op::ExtractElement, &[vector, index]) => match constant_lane(operands[1], vector) {
                Some(lane) => self.lane(vector, lane),
                None => self
                    .as_number(index, false)
                    .and_then(|index| self.compute(Op::VectorExtractDynamic, ty, &[vector, index])),
            },
            (ir::Op::InsertElement, &[vector, new, index]) => match constant_lane(operands[2], vector) {
                Some(lane) => self.compute_with(Op::CompositeInsert, ty, with_path(&[new, vector], &[lane])),
                None => self
                    .as_number(index, false)
                    .and_then(|index| self.compute(Op::VectorInsertDynamic, ty, &[vector, new, index])),
            },
            (ir::Op::Shuffle(mask), _) => {
                let lanes = Vec::from_iter(mask.iter().map(|lane| lane.unwrap_or(0)));
                self.compute_with(Op::VectorShuffle, ty, with_path(&values, &lanes))
            }
            (ir::Op::ExtractValue(path), _) => {
                self.compute_with(Op::CompositeExtract, ty, with_path(&values, path))
            }
            (ir::Op::InsertValue(path), &[whole, new]) => {
                self.compute_with(Op::CompositeInsert, ty, with_path(&[new, whole], path))
            }
            (&ir::Op::Offset(element), _) => self.offset(element, operands, ty),
            _ => self.unsupported(format!("`{}`", op.name())),
        }
    }

    pub(crate) fn integer(&mut self, op: IntegerOp, a: Typed, b: Typed) -> Result<Typed> {
        let is_bit = self.types.width(a.ty) == 1;
        let op = match op {
            IntegerOp::Add | IntegerOp::Sub | IntegerOp::Xor if is_bit => Op::LogicalNotEqual,
            IntegerOp::Mul | IntegerOp::And if is_bit => Op::LogicalAnd,
            IntegerOp::Or if is_bit => Op::LogicalOr,
            // A bit can only be divided by 1 and shifted by 0.
            IntegerOp::URem | IntegerOp::SRem if is_bit => return self.number(a.ty, 0),
            _ if is_bit => return Ok(a),
            IntegerOp::Add => Op::IAdd,
            IntegerOp::Sub => Op::ISub,
            IntegerOp::Mul => Op::IMul,
            IntegerOp::UDiv => Op::UDiv,
            IntegerOp::SDiv => Op::SDiv,
            IntegerOp::URem => Op::UMod,
            IntegerOp::SRem => Op::SRem,
            IntegerOp::Shl => Op::ShiftLeftLogical,
            IntegerOp::LShr => Op::ShiftRightLogical,
            IntegerOp::AShr => Op::ShiftRightArithmetic,
            IntegerOp::And => Op::BitwiseAnd,
            IntegerOp::Or => Op::BitwiseOr,
            IntegerOp::Xor => Op::BitwiseXor,
        };
        self.compute(op, a.ty, &[a, b])
    }

    pub(crate) fn with_number(&mut self, op: IntegerOp, a: Typed, bits: u128) -> Result<Typed> {
        self.number(a.ty, bits).and_then(|b| self.integer(op, a, b))
    }

    pub(crate) fn compare(&mut self, predicate: Predicate, a: Typed, b: Typed) -> Result<Typed> {
        let both = [self.as_number(a, predicate.is_signed())?, self.as_number(b, predicate.is_signed())?];
        let ty = self.types.shaped_like(a.ty, Type::BIT);
        self.compute(comparison(predicate), ty, &both)
    }

    pub(crate) fn select(&mut self, condition: Typed, a: Typed, b: Typed) -> Result<Typed> {
        if self.types.width(a.ty) == 0 {
            return self.unsupported("a `select` of structs or arrays");
        }
        let condition = self.in_every_lane(condition, a.ty)?;
        self.compute(Op::Select, a.ty, &[condition, a, b])
    }

    /// A scalar as a vector, if `model` is one.
    pub(crate) fn in_every_lane(&mut self, value: Typed, model: Type) -> Result<Typed> {
        let Some(lanes) = self.types.lanes(model).filter(|_| self.types.is_scalar(value.ty)) else {
            return Ok(value);
        };
        let ty = self.types.intern(TypeKind::Vector(lanes, value.ty));
        self.compute(Op::CompositeConstruct, ty, &vec![value; lanes as usize])
    }

    pub(crate) fn lane(&mut self, vector: Typed, lane: u32) -> Result<Typed> {
        self.compute_with(
            Op::CompositeExtract,
            self.types.lane(vector.ty),
            vec![IdRef(vector.id), LiteralBit32(lane)],
        )
    }

    /// A constant whose lanes depend on their positions.
    pub(crate) fn by_lane(&mut self, ty: Type, bits: impl Fn(u32) -> u128) -> Result<Typed> {
        let lanes =
            (0..self.types.lanes(ty).unwrap_or(1)).map(|at| self.number(self.types.lane(ty), bits(at)));
        let lanes = lanes.collect::<Result<Vec<_>>>()?;
        self.declare_constant(Op::ConstantComposite, ty, ids(&lanes))
    }

    pub(crate) fn reduce(
        &mut self,
        vector: Typed,
        mut combine: impl FnMut(&mut Self, Typed, Typed) -> Result<Typed>,
    ) -> Result<Typed> {
        let first = self.lane(vector, 0)?;
        (1..self.types.lanes(vector.ty).unwrap_or(1))
            .try_fold(first, |all, at| self.lane(vector, at).and_then(|next| combine(self, all, next)))
    }

    /// A bit or a pointer as an integer that SPIR-V can compute with. Anything else stays.
    pub(crate) fn as_number(&mut self, value: Typed, is_signed: bool) -> Result<Typed> {
        if self.types.space(value.ty).is_some() {
            let ty = self.address_type(value.ty);
            return self.compute(Op::ConvertPtrToU, ty, &[value]);
        }
        let bytes = self.types.shaped_like(value.ty, BYTE);
        if self.types.width(value.ty) == 1 { self.resize(value, is_signed, bytes) } else { Ok(value) }
    }

    pub(crate) fn resize(&mut self, value: Typed, is_signed: bool, ty: Type) -> Result<Typed> {
        match (self.types.width(value.ty), self.types.width(ty)) {
            (from, to) if from == to => Ok(value),
            (1, _) => {
                let (set, clear) = (self.number(ty, if is_signed { !0 } else { 1 })?, self.number(ty, 0)?);
                self.select(value, set, clear)
            }
            (_, 1) => {
                let (low, zero) = (self.with_number(IntegerOp::And, value, 1)?, self.number(value.ty, 0)?);
                self.compare(Predicate::Ne, low, zero)
            }
            _ => self.compute(if is_signed { Op::SConvert } else { Op::UConvert }, ty, &[value]),
        }
    }

    fn cast(&mut self, cast: Cast, value: Typed, ty: Type) -> Result<Typed> {
        let is_signed = matches!(cast, Cast::SignExtend | Cast::FromSigned | Cast::ToSigned);
        match cast {
            _ if ty == value.ty => Ok(value),
            Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend => self.resize(value, is_signed, ty),
            Cast::FromPointer => {
                self.as_number(value, false).and_then(|address| self.resize(address, false, ty))
            }
            Cast::ToPointer => {
                let number = self.address_type(ty);
                self.resize(value, false, number)
                    .and_then(|address| self.compute(Op::ConvertUToPtr, ty, &[address]))
            }
            Cast::NarrowFloat | Cast::WidenFloat => self.compute(Op::FConvert, ty, &[value]),
            Cast::FromSigned | Cast::FromUnsigned => {
                let number = self.as_number(value, is_signed)?;
                self.compute(if is_signed { Op::ConvertSToF } else { Op::ConvertUToF }, ty, &[number])
            }
            Cast::ToSigned | Cast::ToUnsigned => {
                let number = self.types.shaped_like(ty, Type::integer(self.types.width(ty).max(8)));
                let converted = self.compute(
                    if is_signed { Op::ConvertFToS } else { Op::ConvertFToU },
                    number,
                    &[value],
                )?;
                self.resize(converted, false, ty)
            }
            Cast::Space => self.class_of(value.ty).and_then(|class| self.change_class(value, class, ty)),
            Cast::Bits => self.reinterpret(value, ty),
        }
    }

    /// A vector of bits has no layout in SPIR-V, so it goes lane by lane.
    fn reinterpret(&mut self, value: Typed, ty: Type) -> Result<Typed> {
        let Some(bits) = [value.ty, ty].into_iter().find(|&it| self.types.width(it) == 1) else {
            return self.compute(Op::Bitcast, ty, &[value]);
        };
        self.type_id(bits)?;
        let whole = Type::integer(self.types.lanes(bits).unwrap_or(1));
        let lanes = self.types.shaped_like(bits, whole);
        let (powers, zeros) = (self.by_lane(lanes, |at| 1 << at)?, self.number(lanes, 0)?);
        if bits == ty {
            let number = self.cast(Cast::Bits, value, whole)?;
            let picked =
                self.in_every_lane(number, ty).and_then(|all| self.integer(IntegerOp::And, all, powers))?;
            return self.compare(Predicate::Ne, picked, zeros);
        }
        let placed = self.select(value, powers, zeros)?;
        let number = self.reduce(placed, |writer, a, b| writer.integer(IntegerOp::Or, a, b))?;
        self.cast(Cast::Bits, number, ty)
    }
}
