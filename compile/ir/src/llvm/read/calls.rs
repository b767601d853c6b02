//! Calls. Those of the masked intrinsics become instructions, and those that only annotate are dropped.

use ptx_opt_known_bits::word::signed;

use super::Parser;
use super::functions::Frame;
use crate::limits::checked_alignment;
use crate::llvm::words::{is_annotation, masked};
use crate::scanner::Reader;
use crate::{
    Assembly, Attributes, Call, ConstantKind, Instruction, Masked, Op, Result, Span, Type, TypeKind, Value,
    quoted,
};

enum Callee {
    Named(String, Span),
    Value(Value),
    Assembly(Assembly),
}

impl<'a> Parser<'a> {
    pub(super) fn call(&mut self, frame: &mut Frame<'a>) -> Result<Option<Instruction>> {
        let place = self.text.here();
        match self.text.word() {
            Some("call") => {}
            Some("musttail") => return Err(place.unsupported("`musttail`")),
            _ => self.text.expect_word("call")?,
        }
        let (flags, convention, result) = (self.flags(), self.convention()?, self.attributes()?);
        let (space, ty) = (self.address_space()?, self.ty()?);
        let fixed_parameters = if self.text.eat("(") { self.parameter_types()? } else { None };
        let callee = self.callee(frame, space)?;
        if matches!(&callee, Callee::Named(name, _) if is_annotation(name)) {
            return self.text.skip_brackets().and_then(|_| self.function_attributes()).map(|_| None);
        }

        self.text.expect("(")?;
        let arguments = self.list(")", |parser| {
            let (ty, attributes) = (parser.ty()?, parser.attributes()?);
            Ok((parser.value(frame, ty)?, attributes))
        })?;
        let (mut operands, arguments): (Vec<Value>, Vec<Attributes>) = arguments.into_iter().unzip();
        if fixed_parameters.is_some_and(|count| count > operands.len()) {
            return Err(place.error("this call has too few arguments"));
        }
        let attributes = self.function_attributes()?;
        if self.text.peek() == b'[' {
            self.bundles(frame, matches!(&callee, Callee::Named(name, _) if name == "llvm.assume"))?;
        }
        let mut call = Call { convention, fixed_parameters, attributes, result, arguments, assembly: None };
        match callee {
            Callee::Named(name, span) => match masked(&name) {
                Some(kind) => {
                    return self.masked_access(kind, operands, &call.arguments, (frame, ty, span)).map(Some);
                }
                None => {
                    let pointer = self.module.types.intern(TypeKind::Pointer(space));
                    let address = ConstantKind::Address(self.module.mention(&name, span));
                    operands.push(self.module.constant(pointer, address).into());
                }
            },
            Callee::Value(value) => operands.push(value),
            Callee::Assembly(assembly) => call.assembly = Some(assembly),
        }
        Ok(Some(Instruction { flags, ..Instruction::new(Op::Call(call.into()), ty, &operands, place) }))
    }

    /// How many come before a `...`, if there is one.
    fn parameter_types(&mut self) -> Result<Option<usize>> {
        let dots = self
            .list(")", |parser| if parser.text.eat("...") { Ok(true) } else { parser.ty().map(|_| false) })?;
        Ok(dots.iter().position(|&is_dots| is_dots))
    }

    fn callee(&mut self, frame: &mut Frame<'a>, space: u32) -> Result<Callee> {
        let start = self.text.start();
        if self.text.peek() == b'@' {
            return Ok(Callee::Named(self.text.text_name("@")?, self.text.since(start)));
        }
        if !self.text.eat_word("asm") {
            let pointer = self.module.types.intern(TypeKind::Pointer(space));
            return self.value(frame, pointer).map(Callee::Value);
        }
        let has_side_effects = self.text.eat_word("sideeffect");
        self.text.eat_word("alignstack");
        let text = self.text.string()?;
        let constraints = self.text.expect(",").and_then(|()| self.text.lossy_string())?;
        Ok(Callee::Assembly(Assembly { text, constraints, has_side_effects }))
    }

    /// Before LLVM 22 the alignment follows the pointer, and from then on it is the pointer's attribute.
    fn masked_access(
        &mut self,
        kind: Masked,
        mut operands: Vec<Value>,
        attributes: &[Attributes],
        (frame, ty, place): (&Frame, Type, Span),
    ) -> Result<Instruction> {
        let pointer = usize::from(!kind.is_load());
        let alignment = match operands.len() {
            3 => attributes[pointer].number("align").unwrap_or(1),
            4 => {
                let operand = operands.remove(pointer + 1);
                let is_word = frame.builder.type_of(&self.module, operand) == Type::integer(32);
                match self.module.uniform_bits(operand).filter(|_| is_word) {
                    // That stands for the alignment of a lane.
                    Some(0) if kind.is_scattered() => {
                        let value = frame.builder.type_of(&self.module, kind.parts(&operands)[2]);
                        let is_pointer = self.module.types.space(value).is_some();
                        if is_pointer {
                            4
                        } else {
                            self.module.types.width(value).div_ceil(8).next_power_of_two().into()
                        }
                    }
                    Some(bytes) => checked_alignment(signed(32, bytes), place)?,
                    None => return Err(place.error("the alignment must be a constant `i32`")),
                }
            }
            count => {
                return Err(
                    place.error(format!("this takes 3 arguments, or 4 with the alignment, not {count}"))
                );
            }
        };
        let expected =
            if kind.is_load() { frame.builder.type_of(&self.module, operands[2]) } else { Type::VOID };
        if ty != expected {
            let [ty, expected] = [ty, expected].map(|it| self.module.describe(it));
            return Err(place.error(format!("with these arguments the result is {expected}, not {ty}")));
        }
        Ok(Instruction::new(Op::Masked(kind, alignment), ty, &operands, place))
    }

    /// Those of `llvm.assume` only add knowledge, so all but an alignment can be dropped.
    fn bundles(&mut self, frame: &mut Frame<'a>, is_assumption: bool) -> Result<()> {
        self.text.expect("[")?;
        let bundles = self.list("]", |parser| {
            let (place, name) = (parser.text.here(), parser.text.string()?);
            if !is_assumption {
                return Err(place.unsupported(format!("the operand bundle {}", quoted(name))));
            }
            let operands =
                parser.text.expect("(").and_then(|()| parser.list(")", |it| it.typed_value(frame)))?;
            match (&name[..], &operands[..]) {
                (b"align", &[pointer, bytes]) => {
                    frame.builder.assume_alignment(&mut parser.module, pointer, bytes, place)
                }
                _ => Ok(()),
            }
        });
        bundles.map(|_| ())
    }
}
