//! Constants, which are attributes or else the results of operations.

use ptx_opt_known_bits::word::signed;

use super::{Printer, symbol_name};
use crate::scanner::string_literal;
use crate::{Constant, ConstantKind, Instruction, Span, Type, TypeKind};

impl Printer<'_> {
    /// Without its type.
    fn number(&self, constant: Constant) -> Option<String> {
        let bits = self.module.uniform_bits(constant.into())?;
        match self.module.types[self.module.constant_type(constant)] {
            TypeKind::Integer(1) => Some((bits == 1).to_string()),
            TypeKind::Integer(width) => Some(signed(width, bits).to_string()),
            TypeKind::Float(format) => {
                Some(format.widened(bits as u64)).map(|number| match number.is_finite() {
                    true => format!("{number:.16e}"),
                    false => format!("0x{bits:X}"),
                })
            }
            _ => None,
        }
    }

    /// For numbers, strings, and vectors and arrays of numbers.
    pub(super) fn attribute(&self, constant: Constant) -> Option<String> {
        let ty = self.module.constant_type(constant);
        let elements = match self.module.constant_kind(constant) {
            ConstantKind::Bytes(bytes) => return Some(string_literal(bytes)),
            ConstantKind::Splat(member) => self.number(*member)?,
            ConstantKind::Members(members) if !members.is_empty() => {
                format!(
                    "[{}]",
                    members.iter().map(|&it| self.number(it)).collect::<Option<Vec<_>>>()?.join(", ")
                )
            }
            _ if ty == Type::BIT => return self.number(constant),
            _ => return Some(format!("{} : {}", self.number(constant)?, self.ty(ty))),
        };
        match self.module.types[ty] {
            TypeKind::Vector(..) => Some(format!("dense<{elements}> : {}", self.ty(ty))),
            TypeKind::Array(length, member) => {
                Some(format!("dense<{elements}> : tensor<{length}x{}>", self.ty(member)))
            }
            _ => None,
        }
    }

    fn make(&mut self, operation: String) -> String {
        let name = format!("%c{}", self.temporaries);
        self.temporaries += 1;
        self.lines.push(format!("    {name} = {operation}"));
        name
    }

    /// The name of a value that has the constant, which is made here if this region has none.
    pub(super) fn constant(&mut self, constant: Constant) -> String {
        if let Some(name) = self.constants.get(&constant) {
            return name.clone();
        }
        let (module, ty) = (self.module, self.module.constant_type(constant));
        let (written, count) = (self.ty(ty), module.types.member_count(ty));
        let name = match (self.attribute(constant), module.constant_kind(constant)) {
            (Some(attribute), _) => self.make(format!("llvm.mlir.constant({attribute}) : {written}")),
            (_, ConstantKind::Undefined) => self.make(format!("llvm.mlir.undef : {written}")),
            (_, ConstantKind::Poison) => self.make(format!("llvm.mlir.poison : {written}")),
            (_, ConstantKind::Address(symbol)) => {
                self.make(format!("llvm.mlir.addressof {} : {written}", symbol_name(module.name(*symbol))))
            }
            (_, ConstantKind::Members(members)) => self.assemble(ty, members.iter().copied()),
            (_, ConstantKind::Splat(member)) => self.assemble(ty, (0..count).map(|_| *member)),
            (_, ConstantKind::Expression(op, flags, operands)) => {
                let constants = operands.iter().filter_map(|it| it.as_constant());
                let types = Vec::from_iter(constants.clone().map(|it| module.constant_type(it)));
                constants.for_each(|it| _ = self.constant(it));
                let instruction = Instruction {
                    flags: *flags,
                    ..Instruction::new(op.clone(), ty, operands, Span::default())
                };
                self.make(self.operation(&instruction, &types))
            }
            _ => self.make(format!("llvm.mlir.zero : {written}")),
        };
        self.constants.insert(constant, name.clone());
        name
    }

    fn assemble(&mut self, ty: Type, members: impl Iterator<Item = Constant>) -> String {
        let written = self.ty(ty);
        let mut whole = self.make(format!("llvm.mlir.undef : {written}"));
        for (index, member) in members.enumerate() {
            let member = self.constant(member);
            whole = if self.module.types.lanes(ty).is_some() {
                let index = self.make(format!("llvm.mlir.constant({index} : i32) : i32"));
                self.make(format!("llvm.insertelement {member}, {whole}[{index} : i32] : {written}"))
            } else {
                self.make(format!("llvm.insertvalue {member}, {whole}[{index}] : {written}"))
            };
        }
        whole
    }
}
