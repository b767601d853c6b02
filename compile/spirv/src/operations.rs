//! The instructions that only compute.

use ptx_opt_ir::{self as ir, FloatOp, FloatPredicate, IntegerOp, Predicate, Result, Type, TypeKind, Value};
use rspirv::dr::Operand::{IdRef, LiteralBit32};
use rspirv::spirv::Op;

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
        if self.container(a.ty).is_some() {
            let is_signed = matches!(op, IntegerOp::SDiv | IntegerOp::SRem | IntegerOp::AShr);
            let [left, right] = [self.as_number(a, is_signed)?, self.as_number(b, is_signed)?];
            return self.integer(op, left, right).and_then(|result| self.resize(result, false, a.ty));
        }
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
        start: Option<Typed>,
        vector: Typed,
        mut combine: impl FnMut(&mut Self, Typed, Typed) -> Result<Typed>,
    ) -> Result<Typed> {
        let first = start.map_or_else(|| self.lane(vector, 0), Ok)?;
        (u32::from(start.is_none())..self.types.lanes(vector.ty).unwrap_or(1))
            .try_fold(first, |all, at| self.lane(vector, at).and_then(|next| combine(self, all, next)))
    }
}
