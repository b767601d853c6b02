//! The intrinsics of NVVM. Nearly all are in the table.

use ptx_opt_ir::{Cast, ConstantKind, Instruction, Metadata, Op, Result, TENSOR_MEMORY, Type, Value, quoted};

use super::Lowering;
use super::assembly::substitute;
use crate::code::{Place, Scalar, Space};
use crate::table::{Intrinsic, Parameter, ParameterKind};

impl<'m> Lowering<'_, 'm> {
    /// `name` is what follows `llvm.`. `None` if there is no such intrinsic.
    pub(super) fn tabled(
        &self,
        name: &'m str,
        arguments: &[Value],
        call: &Instruction,
    ) -> Result<Option<Vec<Scalar>>> {
        let code = &self.code;
        let is_read_only_load = name.starts_with("nvvm.ldg.global.") || name.starts_with("nvvm.ldu.global.");
        if let (true, &[pointer, alignment]) = (is_read_only_load, arguments)
            && let Some(alignment) = self.module.uniform_bits(alignment).filter(|it| it.is_power_of_two())
            && self.types.space(self.type_of(pointer)).is_some()
            && call.ty != Type::VOID
        {
            let address = self.in_space(pointer, Space::Global)?[0];
            let place = self.place(pointer, address, alignment.min(16) as u64);
            return Ok(Some(self.read(Place { space: Space::Global, is_read_only: true, ..place }, call.ty)));
        }
        if let (Some(asked @ ("shared" | "local")), &[pointer]) =
            (name.strip_prefix("nvvm.isspacep."), arguments)
            && let own @ (Space::Global | Space::Shared | Space::Local) = self.space_of(pointer)
        {
            let asked = if asked == "shared" { Space::Shared } else { Space::Local };
            return Ok(Some(vec![Scalar::constant(1, (own == asked).into())]));
        }
        let forms = self
            .unit
            .intrinsics
            .borrow_mut()
            .entry(name)
            .or_insert_with(|| Intrinsic::forms(name).into())
            .clone();
        if forms.is_empty() {
            return Ok(None);
        }
        let results = self.result_types(call.ty);
        let form = forms.iter().find(|form| self.is_form(form, &results, arguments));
        let intrinsic = form.ok_or_else(|| self.misused(name))?;
        code.target.require(&intrinsic.needs, format_args!("`@llvm.{}`", intrinsic.name), call.span)?;
        self.write_intrinsic(intrinsic, &results, arguments).map(Some)
    }

    fn is_form(&self, form: &Intrinsic, results: &[Type], arguments: &[Value]) -> bool {
        let fits = |word: &str, ty: Type| match word {
            "p" => self.types.space(ty).is_some_and(|it| it != TENSOR_MEMORY) && self.types.is_scalar(ty),
            _ => self.types.mangled(ty) == word,
        };
        let takes = |(Parameter { ty, kind }, &argument): (&Parameter, &Value)| {
            fits(ty, self.type_of(argument))
                && match *kind {
                    ParameterKind::Value => true,
                    ParameterKind::Constant => self.module.uniform_bits(argument).is_some(),
                    ParameterKind::Flag(bits) => self.module.uniform_bits(argument) == Some(bits),
                }
        };
        (form.results.len(), form.parameters.len()) == (results.len(), arguments.len())
            && form.results.iter().zip(results).all(|(word, &ty)| fits(word, ty))
            && form.parameters.iter().zip(arguments).all(takes)
    }

    fn write_intrinsic(
        &self,
        intrinsic: &Intrinsic,
        results: &[Type],
        arguments: &[Value],
    ) -> Result<Vec<Scalar>> {
        let code = &self.code;
        let is_list = |ty: Type| self.types.lanes(ty).is_some() && self.types.width(ty) == 32;
        let list = |registers: &[Scalar]| Vec::from_iter(registers.iter().map(Scalar::to_string)).join(", ");
        let registers = |&ty: &Type| match is_list(ty) {
            true => Ok(Vec::from_iter(self.widths(ty).map(|width| code.fresh(width)))),
            false => Ok(vec![code.fresh(self.packed_width(ty)?)]),
        };
        let registers = results.iter().map(registers).collect::<Result<Vec<_>>>()?;
        let (mut names, mut space) = (Vec::from_iter(registers.iter().map(|it| list(it))), Space::Generic);
        for (Parameter { ty, kind }, &argument) in intrinsic.parameters.iter().zip(arguments) {
            names.push(match ty.as_str() {
                _ if *kind != ParameterKind::Value => {
                    self.module.uniform_bits(argument).unwrap_or(0).to_string()
                }
                "p" => {
                    let (own, address) = (self.space_of(argument), self.held(argument)?[0]);
                    if own == Space::Shared || own == Space::Global && intrinsic.template.contains("<space>")
                    {
                        space = own;
                    }
                    let width = if space == own { address.width } else { code.target.address_width };
                    code.held(code.convert_address(address, own, space, width)).to_string()
                }
                _ if is_list(self.type_of(argument)) => {
                    list(&Vec::from_iter(self.value(argument)?.iter().map(|&lane| code.held(lane))))
                }
                // Some vectors of operands cannot hold a constant, nor can the random bits of a rounding.
                "i32" if !["{$", "cvt.rs"].iter().any(|it| intrinsic.template.contains(it)) => {
                    self.packed(argument)?.to_string()
                }
                _ => code.held(self.packed(argument)?).to_string(),
            });
        }
        let template = intrinsic
            .template
            .replace("<space>", &space.to_string())
            .replace("<shared>", &space.to_string())
            .replace("<width>", &self.types.pointer_width(3).to_string())
            .replace("<ftz>", crate::code::when(code.flushes, ".ftz"));
        code.write(format_args!("\t{}\n", substitute(&template, &names, 0).expect("the table is tested")));
        Ok(registers
            .iter()
            .zip(results)
            .flat_map(|(registers, &ty)| code.repack(registers, self.widths(ty)))
            .collect())
    }

    /// A question about the target, which is asked by name.
    pub(super) fn reflect(&self, arguments: &[Value], ty: Type) -> Result<Vec<Scalar>> {
        let question = arguments.first().and_then(|&it| self.string(it)).filter(|_| ty == Type::integer(32));
        let flag = |name: &str| {
            self.module.named_tuples("llvm.module.flags").find_map(|items| match items {
                [_, Metadata::Text(own), value] if own == name.as_bytes() => self.module.integer(value),
                _ => None,
            })
        };
        let answer = match question.ok_or_else(|| {
            self.span.get().error("`__nvvm_reflect` takes one constant string, and gives an `i32`")
        })? {
            b"__CUDA_ARCH" => Some(u128::from(10 * self.code.target.machine)),
            b"__CUDA_FTZ" => flag("nvvm-reflect-ftz"),
            b"__CUDA_PREC_SQRT" => flag("nvvm-reflect-prec-sqrt"),
            _ => None,
        };
        Ok(vec![Scalar::constant(32, answer.unwrap_or(0))])
    }

    /// The text that a pointer to the start of a constant holds.
    fn string(&self, pointer: Value) -> Option<&'m [u8]> {
        let (module, Value::Constant(constant)) = (self.module, pointer) else { return None };
        match module.constant_kind(constant) {
            ConstantKind::Expression(Op::Cast(Cast::Space | Cast::Bits) | Op::Offset(_), _, operands)
                if operands[1..].iter().all(|&it| module.uniform_bits(it) == Some(0)) =>
            {
                self.string(operands[0])
            }
            &ConstantKind::Address(symbol) => {
                match module.constant_kind(module[symbol].variable()?.initializer?) {
                    ConstantKind::Bytes(bytes) => bytes.split(|&byte| byte == 0).next(),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub(super) fn misused(&self, name: &str) -> ptx_opt_ir::Error {
        self.span.get().error(format!(
            "{} does not take these arguments, or give this result",
            quoted(format!("@llvm.{name}"))
        ))
    }
}
