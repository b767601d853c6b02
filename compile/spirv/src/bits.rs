//! SPIR-V's Booleans have no form in memory or in a kernel's parameters. There they are numbers, packed as LLVM packs them.

use ptx_opt_ir::{Cast, Constant, ConstantKind, Result, Type, TypeKind};
use rspirv::dr::Operand::{IdRef, LiteralBit32};
use rspirv::spirv::{Op, Word};

use crate::types::BYTE;
use crate::{Typed, Writer};

impl Writer<'_> {
    /// The type of the same layout that has no `i1`.
    pub(crate) fn stored_form(&mut self, ty: Type) -> Type {
        if let Some(&known) = self.stored_forms.get(&ty) {
            return known;
        }
        let form = match self.types.shape(ty).clone() {
            TypeKind::Integer(1) => BYTE,
            TypeKind::Vector(lanes @ 2..=16, Type::BIT) => Type::integer(lanes.next_power_of_two().max(8)),
            TypeKind::Array(length, element) => {
                let element = self.stored_form(element);
                self.types.intern(TypeKind::Array(length, element))
            }
            TypeKind::Struct { fields, is_packed } if self.has_natural_layout(ty) => {
                let stored = Vec::from_iter(fields.iter().map(|&field| self.stored_form(field)));
                if stored == fields {
                    ty
                } else {
                    self.types.intern(TypeKind::Struct { fields: stored, is_packed })
                }
            }
            _ => ty,
        };
        self.stored_forms.insert(ty, form);
        form
    }

    /// Converts a value to its stored form, or back. `ty` is the other of the two.
    pub(crate) fn repack(&mut self, value: Typed, ty: Type) -> Result<Typed> {
        let bits = |types: &ptx_opt_ir::Types, mask: Type| Type::integer(types.lanes(mask).unwrap_or(1));
        match (self.types.width(value.ty), self.types.width(ty)) {
            _ if value.ty == ty => Ok(value),
            (1, _) => {
                let number = self.cast(Cast::Bits, value, bits(&self.types, value.ty))?;
                self.resize(number, false, ty)
            }
            (_, 1) => {
                let number = self.resize(value, false, bits(&self.types, ty))?;
                self.cast(Cast::Bits, number, ty)
            }
            _ => {
                let mut members = Vec::new();
                for index in 0..self.types.member_count(ty) {
                    let [from, to] =
                        [value.ty, ty].map(|it| self.types.member(it, index).expect("it has one"));
                    let place = vec![IdRef(value.id), LiteralBit32(index as u32)];
                    let member = self.compute_with(Op::CompositeExtract, from, place)?;
                    members.push(self.repack(member, to)?);
                }
                self.compute(Op::CompositeConstruct, ty, &members)
            }
        }
    }

    /// An initializer in its stored form. `None` if it holds an address.
    pub(crate) fn stored_literal(&mut self, constant: Constant) -> Result<Option<Word>> {
        let (module, ty) = (self.module, self.module.constant_type(constant));
        let (form, is_bits) = (self.stored_form(ty), self.types.width(ty) == 1);
        let is_set = |lane: Constant| module.uniform_bits(lane.into()).unwrap_or(0) & 1;
        let stored = match module.constant_kind(constant) {
            _ if form == ty => return self.literal(constant),
            ConstantKind::Address(_) | ConstantKind::Expression(..) => return Ok(None),
            ConstantKind::Members(_) | ConstantKind::Splat(_) if is_bits => {
                let lanes = self.members(constant)?.into_iter().rev();
                self.number(form, lanes.fold(0, |bits, lane| bits << 1 | is_set(lane)))?
            }
            _ if is_bits => self.number(form, is_set(constant))?,
            ConstantKind::Members(_) | ConstantKind::Splat(_) => {
                let members =
                    self.members(constant)?.into_iter().map(|it| Ok(self.stored_literal(it)?.map(IdRef)));
                let Some(members) = members.collect::<Result<Option<_>>>()? else { return Ok(None) };
                self.declare_constant(Op::ConstantComposite, form, members)?
            }
            _ => self.declare_constant(Op::ConstantNull, form, Vec::new())?,
        };
        Ok(Some(stored.id))
    }
}
