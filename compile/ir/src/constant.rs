//! Constants. Equal ones have the same number.

use std::sync::Arc;

use ptx_opt_known_bits::word::mask;

use crate::names::index;
use crate::{Flags, Module, Op, Symbol, Type, Value};

index!(Constant);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    /// An integer or a float that is not all zeros.
    Bits(u128),
    /// Of any type.
    Zero,
    Undefined,
    Poison,
    /// The lanes, elements or fields.
    Members(Vec<Constant>),
    /// A vector or array with this in every place.
    Splat(Constant),
    /// An array of `i8`.
    Bytes(Arc<[u8]>),
    Address(Symbol),
    /// An instruction whose operands are all constants.
    Expression(Op, Flags, Vec<Value>),
}

impl Module {
    pub fn constant(&mut self, ty: Type, kind: ConstantKind) -> Constant {
        Constant(self.constants.insert_full((ty, kind)).0 as u32)
    }

    /// A number, or a vector with it in every lane. Bits above the width are dropped.
    pub fn number(&mut self, ty: Type, bits: u128) -> Constant {
        let kind = match bits & mask(self.types.width(ty)) {
            0 => ConstantKind::Zero,
            _ if self.types.lanes(ty).is_some() => {
                ConstantKind::Splat(self.number(self.types.lane(ty), bits))
            }
            bits => ConstantKind::Bits(bits),
        };
        self.constant(ty, kind)
    }

    pub fn constant_type(&self, constant: Constant) -> Type {
        self.constants[constant.0 as usize].0
    }

    pub fn constant_kind(&self, constant: Constant) -> &ConstantKind {
        &self.constants[constant.0 as usize].1
    }

    /// The bits of a constant scalar, or those that every lane of a constant vector has.
    pub fn uniform_bits(&self, value: Value) -> Option<u128> {
        let Value::Constant(constant) = value else { return None };
        match *self.constant_kind(constant) {
            ConstantKind::Bits(bits) => Some(bits),
            ConstantKind::Zero => Some(0),
            ConstantKind::Splat(lane) => self.uniform_bits(lane.into()),
            ConstantKind::Members(ref lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => {
                self.uniform_bits((*lanes.first()?).into())
            }
            _ => None,
        }
    }

    /// A lane, an element or a field. `None` if an expression computes it.
    pub fn member(&mut self, whole: Constant, index: u64) -> Option<Constant> {
        let ty = self.types.member(self.constant_type(whole), index)?;
        match self.constant_kind(whole) {
            ConstantKind::Members(members) => Some(members[index as usize]),
            ConstantKind::Splat(member) => Some(*member),
            ConstantKind::Bytes(bytes) => Some(self.number(ty, bytes[index as usize].into())),
            ConstantKind::Expression(..) => None,
            everywhere => Some(self.constant(ty, everywhere.clone())),
        }
    }

    /// The global whose address a value is.
    pub fn symbol_of(&self, value: Value) -> Option<Symbol> {
        let Value::Constant(constant) = value else { return None };
        if let ConstantKind::Address(symbol) = *self.constant_kind(constant) { Some(symbol) } else { None }
    }
}
