//! Inline assembly, and what the table of intrinsics shares with it.

use ptx_opt_ir::{Assembly, Inst, Instruction, Result, Type, Value, quoted};
use ptx_opt_known_bits::word::signed;

use super::Lowering;
use super::accumulators::is_asynchronous;
use crate::code::{OWN, Scalar};

/// Replaces each `$0` or `${0}` by that operand, `${0:c}` by a constant one, `${0:n}` by its negation, and `$$` by `$`.
/// The error is what cannot be replaced.
pub(super) fn substitute(
    mut template: &str,
    operands: &[String],
    unique: usize,
) -> std::result::Result<String, String> {
    let mut text = String::with_capacity(template.len());
    while let Some((before, rest)) = template.split_once('$') {
        let length = match rest.bytes().next() {
            Some(b'{') => rest.find('}').map_or(0, |end| end + 1),
            Some(b'$') => 1,
            _ => rest.bytes().take_while(u8::is_ascii_digit).count(),
        };
        let (reference, unique) = (&rest[..length], || unique.to_string());
        text += before;
        match reference.trim_start_matches('{').trim_end_matches('}') {
            "$" => text += "$",
            ":uid" => text += &unique(),
            name => {
                let (number, modifier) = name.split_once(':').unwrap_or((name, "r"));
                let operand = number.parse().ok().and_then(|number: usize| operands.get(number));
                let modified = operand.and_then(|operand| match (modifier, operand.parse::<i128>()) {
                    ("r", _) | ("c", Ok(_)) => Some(operand.clone()),
                    ("n", Ok(constant)) => Some(constant.wrapping_neg().to_string()),
                    _ => None,
                });
                text += &modified.ok_or_else(|| format!("${reference}"))?;
            }
        }
        template = &rest[length..];
    }
    Ok(text + template)
}

/// Those of the outputs, and those of the inputs.
pub(super) fn constraints(assembly: &Assembly) -> (Vec<&str>, Vec<&str>) {
    let all = assembly.constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'));
    all.partition(|it| it.starts_with('='))
}

/// The width of the register that a constraint asks for.
fn register_width(constraint: &str) -> Option<u32> {
    Some(match constraint {
        "b" => 1,
        "c" | "h" => 16,
        "r" | "f" => 32,
        "l" | "N" | "d" => 64,
        "q" => 128,
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    /// The type of each result of a call.
    pub(super) fn result_types(&self, ty: Type) -> Vec<Type> {
        match self.types.width(ty) {
            0 => (0..self.types.member_count(ty)).filter_map(|index| self.types.member(ty, index)).collect(),
            _ => vec![ty],
        }
    }

    /// The bits of a scalar or a vector that one register is to hold.
    pub(super) fn packed_width(&self, ty: Type) -> Result<u32> {
        match self.types.width(ty) * self.types.lanes(ty).unwrap_or(1) {
            width @ 1..=128 => Ok(width),
            _ => self.unsupported(format!("{} in one register", self.module.describe(ty))),
        }
    }

    pub(super) fn packed(&self, value: Value) -> Result<Scalar> {
        self.packed_width(self.type_of(value))?;
        Ok(self.code.concat(&self.value(value)?))
    }

    pub(super) fn unpacked(&self, registers: &[Scalar], types: &[Type]) -> Vec<Scalar> {
        registers
            .iter()
            .zip(types)
            .flat_map(|(&register, &ty)| self.code.repack(&[register], self.widths(ty)))
            .collect()
    }

    pub(super) fn inline_assembly(
        &self,
        inst: Inst,
        call: &Instruction,
        assembly: &Assembly,
    ) -> Result<Vec<Scalar>> {
        let (code, place) = (&self.code, call.span);
        let (outputs, inputs) = constraints(assembly);
        let results = self.result_types(call.ty);
        let unsupported = |constraint| place.unsupported(format!("the constraint {}", quoted(constraint)));
        if let Some(&indirect) = outputs.iter().find(|it| it.contains('*')) {
            return Err(unsupported(indirect));
        }
        if (outputs.len(), inputs.len()) != (results.len(), call.operands.len()) {
            return Err(
                place.error("the constraints of this assembly do not match its results and arguments")
            );
        }
        let width = |constraint| match register_width(str::trim_start_matches(constraint, ['=', '&'])) {
            Some(128) => code.target.require("8.3", "the constraint `q`", place).map(|()| 128),
            width => width.ok_or_else(|| unsupported(constraint)),
        };
        let (mut registers, is_frozen) =
            (Vec::new(), self.freezes.has_source(self.symbol, inst) && !is_asynchronous(call));
        for (&constraint, &ty) in outputs.iter().zip(&results) {
            self.packed_width(ty)?;
            let (width, shared) =
                (width(constraint)?, self.accumulators.registers.get(&(inst, registers.len())));
            registers.push(match shared {
                Some(&register) => register,
                // The text need not write every output.
                None if is_frozen => code.copy(Scalar::constant(width, 0)),
                None => code.fresh(width),
            });
        }
        let template = String::from_utf8_lossy(&assembly.text);
        // Only `mov` can name a pair, and a register that the text declares could hide one of ours.
        let may_hide = template.contains(".reg") && (template.contains("%r") || template.contains("%p"));
        let mut stand_ins = Vec::new();
        let mut name = |register: Scalar, is_read: bool| match may_hide || register.is_wide() {
            true => {
                let ty = if register.width == 1 { "pred".to_owned() } else { format!("b{}", register.width) };
                let name = format!("{OWN}operand{}", self.locals.borrow().len());
                self.locals.borrow_mut().push(format!("\t.reg .{ty} {name};\n"));
                stand_ins.push((name.clone(), ty, register, is_read));
                name
            }
            false => register.to_string(),
        };
        let is_tied = |number: usize| inputs.iter().any(|it| it.parse() == Ok(number));
        let mut names =
            Vec::from_iter(registers.iter().enumerate().map(|(at, &it)| name(it, is_frozen || is_tied(at))));
        for (&constraint, &argument) in inputs.iter().zip(&call.operands) {
            let tied = constraint.parse().ok().filter(|&it: &usize| it < registers.len());
            if let Some(output) = tied.filter(|&it| self.is_accumulated_in(argument, registers[it])) {
                names.push(names[output].clone());
                continue;
            }
            let value = self.packed(argument)?;
            let text = match (constraint, tied, value.as_constant()) {
                ("n" | "i", _, Some(bits)) => signed(value.width, bits).to_string(),
                ("n" | "i", ..) => {
                    return Err(place.error("the constraint `n` or `i` needs a constant integer"));
                }
                (_, Some(output), _) => {
                    code.assign(registers[output], code.resize(value, false, registers[output].width));
                    names[output].clone()
                }
                _ => name(code.held(code.resize(value, false, width(constraint)?)), true),
            };
            names.push(text);
        }
        let text = substitute(&template, &names, code.position()).map_err(|reference| {
            place.error(format!("this assembly has no operand {}", quoted(reference)))
        })?;

        for (name, ty, register, _) in stand_ins.iter().filter(|(.., is_read)| *is_read) {
            code.line(format_args!("mov.{ty} {name}, {register}"));
        }
        let start = code.position();
        code.write(format_args!("\t{}\n", text.trim()));
        self.assembly.borrow_mut().push((start..code.position(), place));
        for (name, ty, register, _) in stand_ins.iter().filter(|(_, _, it, _)| registers.contains(it)) {
            code.line(format_args!("mov.{ty} {register}, {name}"));
        }
        let registers =
            Vec::from_iter(registers.iter().enumerate().map(|(at, &it)| self.kept((inst, at), it)));
        Ok(self.unpacked(&registers, &results))
    }
}
