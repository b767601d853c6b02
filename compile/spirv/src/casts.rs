//! Conversions. An integer of a width that SPIR-V lacks is held in the next wider one, with zeros above it.

use ptx_opt_ir::{Cast, IntegerOp, Predicate, Result, Type};
use rspirv::spirv::Op;

use crate::{Typed, Writer};

impl Writer<'_> {
    /// The type that holds an integer, or a vector of them, if that is another.
    pub(crate) fn container(&mut self, ty: Type) -> Option<Type> {
        let is_narrow = self.types.is_integer(ty) && (2..64).contains(&self.types.width(ty));
        is_narrow.then(|| self.computing_type(ty)).filter(|&wide| wide != ty)
    }

    /// The narrowest integers of SPIR-V that can hold these.
    fn computing_type(&mut self, ty: Type) -> Type {
        self.types.shaped_like(ty, Type::integer(self.types.width(ty).next_power_of_two().max(8)))
    }

    /// An integer or a pointer as an integer that SPIR-V can compute with.
    pub(crate) fn as_number(&mut self, value: Typed, is_signed: bool) -> Result<Typed> {
        if self.types.space(value.ty).is_some() {
            let ty = self.address_type(value.ty);
            return self.compute(Op::ConvertPtrToU, ty, &[value]);
        }
        let ty = self.computing_type(value.ty);
        self.resize(value, is_signed, ty)
    }

    pub(crate) fn resize(&mut self, value: Typed, is_signed: bool, ty: Type) -> Result<Typed> {
        let (from, to) = (self.types.width(value.ty), self.types.width(ty));
        match ((from, self.container(value.ty)), (to, self.container(ty))) {
            _ if from == to => Ok(value),
            ((1, _), _) => {
                let (set, clear) = (self.number(ty, if is_signed { !0 } else { 1 })?, self.number(ty, 0)?);
                self.select(value, set, clear)
            }
            (_, (1, _)) => {
                let (low, zero) = (self.with_number(IntegerOp::And, value, 1)?, self.number(value.ty, 0)?);
                self.compare(Predicate::Ne, low, zero)
            }
            ((_, Some(wide)), _) => {
                let (mut held, spare) =
                    (Typed { ty: wide, ..value }, u128::from(self.types.width(wide) - from));
                if is_signed {
                    held = self.with_number(IntegerOp::Shl, held, spare)?;
                    held = self.with_number(IntegerOp::AShr, held, spare)?;
                }
                self.resize(held, is_signed, ty)
            }
            (_, (_, Some(wide))) => {
                let held = self.resize(value, is_signed, wide)?;
                Ok(Typed { ty, ..self.with_number(IntegerOp::And, held, (1 << to) - 1)? })
            }
            _ => self.compute(if is_signed { Op::SConvert } else { Op::UConvert }, ty, &[value]),
        }
    }

    pub(crate) fn cast(&mut self, cast: Cast, value: Typed, ty: Type) -> Result<Typed> {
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
                let number = self.computing_type(ty);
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
            return match self.container(value.ty).or(self.container(ty)) {
                Some(_) => self.unsupported("a `bitcast` of integers of this width"),
                None => self.compute(Op::Bitcast, ty, &[value]),
            };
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
        let number = self.reduce(None, placed, |writer, a, b| writer.integer(IntegerOp::Or, a, b))?;
        self.cast(Cast::Bits, number, ty)
    }
}
