//! Calls of functions.

use ptx_opt_ir::{Attributes, Call, Inst, Instruction, Result, Type, Value, quoted};

use super::Lowering;
use crate::code::{OWN, Scalar};
use crate::passing::Slot;

/// A larger argument would be copied by more instructions than any program can afford.
const MAX_ARGUMENT_BYTES: u64 = 1 << 16;

impl Lowering<'_, '_> {
    pub(super) fn call(&self, inst: Inst, instruction: &Instruction, call: &Call) -> Result<Vec<Scalar>> {
        if let Some(assembly) = &call.assembly {
            return self.inline_assembly(inst, instruction, assembly);
        }
        let (&callee, arguments) = instruction.operands.split_last().expect("it has a callee");
        let symbol = self.module.symbol_of(callee);
        match symbol.map(|symbol| self.module.name(symbol)) {
            Some("__nvvm_reflect" | "__nvvm_reflect_ocl" | "llvm.nvvm.reflect") => {
                return self.reflect(arguments, instruction.ty);
            }
            Some(name) if name.starts_with("llvm.") => {
                return self.intrinsic(&name["llvm.".len()..], arguments, instruction);
            }
            _ if call.fixed_parameters.is_some() => {
                return self.unsupported("a call with a variable number of arguments");
            }
            None if instruction.attachment("callalign").is_some() => {
                return self.unsupported("`!callalign` on an indirect call");
            }
            _ => {}
        }
        let (code, types) = (&self.code, self.types);
        let declared = symbol.and_then(|symbol| Some((symbol, self.module[symbol].function()?)));
        let argument_types = Vec::from_iter(arguments.iter().map(|&it| self.type_of(it)));
        if let Some((symbol, _)) = declared.filter(|(_, function)| function.is_kernel()) {
            let name = quoted(format!("@{}", self.module.name(symbol)));
            return self.unsupported(format!("a call of {name}, which is a kernel,"));
        }
        // `ptxas` checks a direct call against the callee, so one with other types goes through its address, as in `llc`.
        let declared = declared.filter(|(_, function)| {
            let is_copied = |all: &[Attributes]| Vec::from_iter(all.iter().map(|it| it.by_value().is_some()));
            function.signature.parameters == argument_types
                && function.signature.result == instruction.ty
                && is_copied(&function.parameters) == is_copied(&call.arguments)
        });
        let (attributes, result) =
            declared.map_or((&call.arguments, &call.result), |(_, it)| (&it.parameters, &it.result));
        let slots = Vec::from_iter(
            argument_types.iter().zip(attributes).map(|(&ty, it)| Slot::new(types, ty, it, false)),
        );
        let result = (instruction.ty != Type::VOID).then(|| Slot::new(types, instruction.ty, result, false));
        let target = match declared {
            Some((symbol, _)) => self.unit.mention(symbol)?.to_owned(),
            None => code.held(self.scalar(callee)?).to_string(),
        };

        // `ptxas` wants nothing but stores between the declarations of the arguments and the call.
        let names = Vec::from_iter((0..slots.len()).map(|number| format!("{OWN}param{number}")));
        let sources = arguments
            .iter()
            .zip(&call.arguments)
            .zip(&slots)
            .map(|((&it, own), slot)| self.argument(it, own, slot));
        let (sources, result_name) = (sources.collect::<Result<Vec<_>>>()?, format!("{OWN}result"));
        code.write(format_args!("\t{{\n"));
        for (((slot, name), scalars), own) in slots.iter().zip(&names).zip(sources).zip(attributes) {
            code.line(format_args!("{}", slot.declaration(name, "")));
            match own.by_value() {
                Some(_) if scalars.is_empty() => {}
                Some(_) => code.store(slot.place(name), &scalars),
                None => slot.write(code, types, name, &scalars),
            }
        }
        result.inspect(|slot| code.line(format_args!("{}", slot.declaration(&result_name, ""))));
        let (results, names) =
            (result.map_or(String::new(), |_| format!("({result_name}), ")), names.join(", "));
        if declared.is_some() {
            code.line(format_args!("call.uni {results}{target}, ({names})"));
        } else {
            let (prototype, result) = (
                code.label(),
                result.map_or(String::new(), |slot| format!("({}) ", slot.declaration("_", ""))),
            );
            let parameters = Vec::from_iter(slots.iter().map(|slot| slot.declaration("_", ""))).join(", ");
            code.line(format_args!("{prototype}: .callprototype {result}_ ({parameters})"));
            code.line(format_args!("call {results}{target}, ({names}), {prototype}"));
        }
        let scalars = result.map_or(Vec::new(), |slot| slot.read(code, types, &result_name));
        code.write(format_args!("\t}}\n"));
        Ok(scalars)
    }

    /// Its value, or what it points to if that is what is passed.
    fn argument(&self, value: Value, attributes: &Attributes, slot: &Slot) -> Result<Vec<Scalar>> {
        let Some(copied) = attributes.by_value() else { return Ok(self.value(value)?.to_vec()) };
        if slot.size > MAX_ARGUMENT_BYTES {
            return self.unsupported("an argument of more than 64 KiB");
        }
        let alignment = attributes.number("align").unwrap_or(self.types.layout(copied).alignment);
        let unit = 1 << (slot.size | alignment | 4).trailing_zeros();
        let run = crate::code::Run { width: 8 * unit, lanes: slot.size as u32 / unit };
        Ok(self.code.load(self.place(value, self.held(value)?[0], alignment), run))
    }
}
