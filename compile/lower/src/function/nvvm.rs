//! The intrinsics of NVVM. Nearly all are in the table.

use ptx_opt_ir::{Cast, ConstantKind, Instruction, Metadata, Op, Result, Type, Value, quoted};

use super::Lowering;
use super::assembly::substitute;
use crate::code::{Place, Scalar, Space};
use crate::table::Intrinsic;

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
        let found = self
            .unit
            .intrinsics
            .borrow_mut()
            .entry(name)
            .or_insert_with(|| Intrinsic::named(name).map(Into::into))
            .clone();
        let Some(intrinsic) = found else { return Ok(None) };

        let results = self.result_types(call.ty);
        let fits = |word: &str, ty: Type| match word {
            "p" => self.types.space(ty).is_some() && self.types.is_scalar(ty),
            _ => self.types.mangled(ty) == word.trim_start_matches('#'),
        };
        let is_right = |words: &[String], types: &[Type]| {
            words.len() == types.len() && words.iter().zip(types).all(|(word, &ty)| fits(word, ty))
        };
        if !is_right(&intrinsic.results, &results)
            || !is_right(&intrinsic.parameters, &Vec::from_iter(arguments.iter().map(|&it| self.type_of(it))))
        {
            return Err(self.misused(name));
        }
        let shown = format_args!("`@llvm.{}`", intrinsic.name);
        code.target.require(&intrinsic.needs, shown, call.span)?;
        let registers =
            results.iter().map(|&ty| Ok(code.fresh(self.packed_width(ty)?))).collect::<Result<Vec<_>>>()?;
        let (mut names, mut space) =
            (Vec::from_iter(registers.iter().map(Scalar::to_string)), Space::Generic);
        for (word, &argument) in intrinsic.parameters.iter().zip(arguments) {
            names.push(match word.as_str() {
                "p" => {
                    let (own, address) = (self.space_of(argument), self.held(argument)?[0]);
                    if own == Space::Shared || own == Space::Global && intrinsic.template.contains("<space>")
                    {
                        space = own;
                    }
                    let width = if space == own { address.width } else { code.target.address_width };
                    code.held(code.convert_address(address, own, space, width)).to_string()
                }
                _ if word.starts_with('#') => {
                    self.module.uniform_bits(argument).ok_or_else(|| self.misused(name))?.to_string()
                }
                // Some vectors of operands cannot hold a constant.
                "i32" if !intrinsic.template.contains("{$") => self.packed(argument)?.to_string(),
                _ => code.held(self.packed(argument)?).to_string(),
            });
        }
        let template = intrinsic
            .template
            .replace("<space>", &space.to_string())
            .replace("<shared>", &space.to_string())
            .replace("<ftz>", crate::code::when(code.flushes, ".ftz"));
        code.write(format_args!("\t{}\n", substitute(&template, &names, 0).expect("the table is tested")));
        Ok(Some(self.unpacked(&registers, &results)))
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
