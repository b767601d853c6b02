//! How a function takes its parameters.

use ptx_opt_ir::{Attributes, Function, Result, Type, Value};
use rspirv::dr::Operand::{self, IdRef};
use rspirv::spirv::{Decoration, FunctionParameterAttribute, Op, StorageClass, Word};

use crate::types::BYTE;
use crate::{Typed, Writer};

impl Writer<'_> {
    /// The class and the pointee of a pointer that is passed as another type than it is held as.
    pub(crate) fn passed_as(
        &mut self,
        function: &Function,
        number: usize,
    ) -> Result<Option<(StorageClass, Type)>> {
        let ty = function.signature.parameters[number];
        if !self.types.is_scalar(ty) || self.types.space(ty).is_none() {
            return Ok(None);
        }
        // A launch cannot pass a generic pointer.
        Ok(match (function.is_kernel(), self.class_of(ty)?, function.parameters[number].by_value()) {
            (true, StorageClass::Generic, Some(copied)) => Some((StorageClass::Function, copied)),
            (true, StorageClass::Generic, None) => Some((StorageClass::CrossWorkgroup, BYTE)),
            (true, StorageClass::Function, None) => {
                return self.unsupported("a kernel that takes a pointer to private memory");
            }
            (_, class, copied) => copied.map(|copied| (class, copied)),
        })
    }

    /// Returns their types.
    pub(crate) fn declare_parameters(&mut self, function: &Function) -> Result<Vec<Operand>> {
        let (signature, mut types) = (&function.signature, Vec::new());
        if signature.is_variadic {
            return self.unsupported("a variadic function");
        }
        if function.is_kernel() && signature.result != Type::VOID {
            return self.unsupported("a kernel that returns a value");
        }
        for (number, (&ty, attributes)) in signature.parameters.iter().zip(&function.parameters).enumerate() {
            let passed = self.passed_as(function, number)?;
            let type_id = match passed {
                Some((class, pointee)) => {
                    self.stored_type_id(pointee).and_then(|it| self.pointer_id(class, it))?
                }
                None if function.is_kernel() => self.stored_type_id(ty)?,
                None => self.type_id(ty)?,
            };
            let id = self.push(Op::FunctionParameter, Some(type_id), Vec::new())?;
            // A kernel's bit is a byte of 0 or 1.
            if !function.is_kernel() || ty != Type::BIT {
                self.describe_extension(id, attributes);
            }
            if passed.and(attributes.by_value()).is_some() {
                self.sections.decorate(
                    id,
                    Decoration::FuncParamAttr,
                    [FunctionParameterAttribute::ByVal.into()],
                );
                attributes.number("align").inspect(|&bytes| self.align(id, bytes));
            }
            self.values.insert(Value::Parameter(number as u32), Typed { id, ty });
            types.push(IdRef(type_id));
        }
        Ok(types)
    }

    /// Casts those that are passed as other types.
    pub(crate) fn receive_parameters(&mut self, function: &Function) -> Result<()> {
        for number in 0..function.parameters.len() {
            let parameter = Value::Parameter(number as u32);
            let passed = self.values[&parameter];
            let held = match self.passed_as(function, number)? {
                Some((class, BYTE)) => self.change_class(passed, class, passed.ty)?,
                Some((class, _)) => self.pointer_to_bytes(passed.id, class, passed.ty)?,
                None if function.is_kernel() => {
                    let stored = self.stored_form(passed.ty);
                    self.repack(Typed { ty: stored, ..passed }, passed.ty)?
                }
                None => passed,
            };
            self.values.insert(parameter, held);
        }
        Ok(())
    }

    pub(crate) fn describe_extension(&mut self, id: Word, attributes: &Attributes) {
        let kinds =
            [("zeroext", FunctionParameterAttribute::Zext), ("signext", FunctionParameterAttribute::Sext)];
        for (_, kind) in kinds.into_iter().filter(|(name, _)| attributes.has(name)) {
            self.sections.decorate(id, Decoration::FuncParamAttr, [kind.into()]);
        }
    }
}
