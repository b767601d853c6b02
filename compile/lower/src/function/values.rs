//! The scalars of each value.

use std::rc::Rc;

use ptx_opt_ir::{Constant, ConstantKind, Instruction, Result, Symbol, TENSOR_MEMORY, Type, Value};

use super::Lowering;
use crate::code::{Scalar, Space};
use crate::passing::runs;

pub type Scalars = Rc<[Scalar]>;

impl Lowering<'_, '_> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.function, value)
    }

    /// The width of each scalar.
    pub(super) fn widths(&self, ty: Type) -> impl Iterator<Item = u32> + use<> {
        runs(self.types, ty)
            .into_iter()
            .flat_map(|(_, run)| std::iter::repeat_n(run.width, run.lanes as usize))
    }

    /// The space that a type names, which for anything but pointers is the generic one.
    pub(super) fn declared_space(&self, ty: Type) -> Result<Space> {
        // An address in tensor memory is only ever a number, which needs no conversion.
        let number = self.types.space(ty).filter(|&space| space != TENSOR_MEMORY);
        self.unit.space(number.unwrap_or(0), self.span.get())
    }

    /// The space that a pointer is held in, which may say more than its type.
    pub(super) fn space_of(&self, value: Value) -> Space {
        self.spaces.of(self.unit, value).space
    }

    /// As it is held.
    pub(super) fn held(&self, value: Value) -> Result<Scalars> {
        if let Some(register) = self.in_place(value) {
            return Ok(self.code.repack(&[register], self.widths(self.type_of(value))).into());
        }
        Ok(match value {
            Value::Parameter(number) => Rc::clone(&self.parameters[number as usize]),
            Value::Result(inst) => self.results[inst].clone().expect("a value is lowered before its uses"),
            Value::Constant(constant) => self.constant(constant)?,
        })
    }

    /// As its type has it.
    pub(super) fn value(&self, value: Value) -> Result<Scalars> {
        self.in_space(value, self.declared_space(self.type_of(value))?)
    }

    pub(super) fn scalar(&self, value: Value) -> Result<Scalar> {
        Ok(self.value(value)?[0])
    }

    pub(super) fn values(&self, values: &[Value]) -> Result<Vec<Scalars>> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// Pointers as addresses in a space, and anything else as it is.
    pub(super) fn in_space(&self, value: Value, space: Space) -> Result<Scalars> {
        let scalars = self.held(value)?;
        Ok(match self.types.space(self.type_of(value)).map(|_| self.space_of(value)) {
            Some(own) if own != space => {
                scalars.iter().map(|&it| self.code.convert_address(it, own, space, it.width)).collect()
            }
            _ => scalars,
        })
    }

    fn constant(&self, constant: Constant) -> Result<Scalars> {
        let ty = self.module.constant_type(constant);
        let member = |member: &Constant| self.value((*member).into());
        let scalars = match self.module.constant_kind(constant) {
            &ConstantKind::Bits(bits) => return Ok([Scalar::constant(self.types.width(ty), bits)].into()),
            ConstantKind::Zero => self.widths(ty).map(|width| Scalar::constant(width, 0)).collect(),
            ConstantKind::Undefined | ConstantKind::Poison => {
                self.widths(ty).map(Scalar::undefined).collect()
            }
            ConstantKind::Bytes(bytes) => {
                bytes.iter().map(|&byte| Scalar::constant(8, byte.into())).collect()
            }
            ConstantKind::Members(members) => {
                members.iter().map(member).collect::<Result<Vec<_>>>()?.concat()
            }
            ConstantKind::Splat(only) => member(only)?.repeat(self.types.member_count(ty) as usize),
            &ConstantKind::Address(symbol) => vec![self.address_of(symbol, self.types.width(ty))?],
            ConstantKind::Expression(op, flags, operands) => {
                let mut instruction = Instruction::new(op.clone(), ty, operands, self.span.get());
                instruction.flags = *flags;
                self.expression(&instruction, self.space_of(constant.into()))?
            }
        };
        self.unit.spend(scalars.len(), self.span.get())?;
        Ok(scalars.into())
    }

    fn address_of(&self, symbol: Symbol, width: u32) -> Result<Scalar> {
        let (global, address) =
            (&self.module[symbol], self.code.address_of(self.unit.mention(symbol)?, width));
        if let Some(variable) = global.variable().filter(|_| self.unit.is_defined(global)) {
            self.annotate_extent(
                address,
                self.unit.home(global)?,
                self.types.layout(variable.ty).size,
                false,
            );
        }
        Ok(address)
    }
}
