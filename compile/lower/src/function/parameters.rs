//! The start of a function: its parameters.

use ptx_opt_ir::{Result, Value};

use super::Lowering;
use super::values::Scalars;
use crate::code::{Base, Place, Scalar, Space};
use crate::passing::{Slot, parameter_name};

impl Lowering<'_, '_> {
    pub(super) fn receive(&self, function_name: &str) -> Result<Vec<Scalars>> {
        let (code, function) = (&self.code, self.function);
        let parameters = function.signature.parameters.iter().zip(&function.parameters).enumerate();
        let received = parameters.map(|(number, (&ty, attributes))| {
            let (name, parameter) = (parameter_name(function_name, number), Value::Parameter(number as u32));
            let (slot, space, width) = (
                Slot::new(self.types, ty, attributes, function.is_kernel()),
                self.space_of(parameter),
                self.types.width(ty),
            );
            let scalars = match attributes.by_value() {
                Some(_) if space == Space::Local && function.is_kernel() => {
                    let copy = self.local(slot.size, slot.alignment, width);
                    let to = Place::new(space, Base::Address(copy), slot.alignment);
                    code.copy_block(to, slot.place(&name), Scalar::constant(64, slot.size.into()), false);
                    vec![copy]
                }
                // In a device function, that is the address of a copy in local memory.
                Some(_) => vec![code.address_of(&name, width)],
                None => self.moved(slot.read(code, self.types, &name), ty, space)?,
            };
            self.unit.spend(super::SCALAR_BYTES * scalars.len(), self.span.get())?;
            let knowledge = self.module.knowledge_from(attributes, ty);
            if knowledge.is_defined && attributes.by_value().is_none() {
                self.annotate_knowledge(&scalars, ty, space, knowledge)?;
            }
            Ok(scalars.into())
        });
        received.collect()
    }
}
