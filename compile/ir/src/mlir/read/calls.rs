//! Calls, and the operations that stand for intrinsics.

use super::attributes::Attribute;
use super::function_attributes::{convention, function_attributes, parameter_attributes, range};
use super::translate::Translator;
use crate::{Assembly, Attributes, Call, Op, Result, Type, Types, Value};

/// The attributes that are an intrinsic's last arguments, in order, and their widths.
const IMMEDIATES: [(&str, u32); 10] = [
    ("is_int_min_poison", 1),
    ("is_zero_poison", 1),
    ("len", 64),
    ("isVolatile", 1),
    ("bit", 32),
    ("n", 32),
    ("rw", 32),
    ("hint", 32),
    ("cache", 32),
    ("failureKind", 8),
];

impl Translator<'_, '_> {
    pub(super) fn call(&mut self, operands: &mut Vec<Value>, result: Type) -> Result<Op> {
        let (mut call, span) = (Call::default(), self.operation.span);
        self.take_bundles(operands)?;
        if self.get("TailCallKind").and_then(Attribute::word) == Some("musttail") {
            return Err(span.unsupported("`musttail`"));
        }
        let callee = match (self.operation.name.as_ref(), self.get("callee")) {
            ("llvm.call", Some(Attribute::Symbol(name))) => Some(self.module.symbol_address(name, span)),
            ("llvm.call", _) if operands.is_empty() => return Err(span.error("this has nothing to call")),
            ("llvm.call", _) => Some(operands.remove(0)),
            ("llvm.inline_asm", _) => {
                call.assembly = Some(Assembly {
                    text: self.required("asm_string", Attribute::bytes)?,
                    constraints: self.required("constraints", Attribute::text)?,
                    has_side_effects: self.operation.attributes.is_set("has_side_effects"),
                });
                None
            }
            _ => {
                let name = self.intrinsic(operands, result)?;
                Some(self.module.symbol_address(&name, span))
            }
        };
        let arguments = self.get("arg_attrs").map_or(&[][..], Attribute::items);
        let own = |all: &[Attribute], position: usize| match all.get(position) {
            Some(attributes) => parameter_attributes(self.module, attributes, span),
            None => Ok(Attributes::default()),
        };
        call.arguments =
            (0..operands.len()).map(|position| own(arguments, position)).collect::<Result<_>>()?;
        call.result = own(self.get("res_attrs").map_or(&[][..], Attribute::items), 0)?;
        if self.get("range").is_some() {
            call.result.push("range", self.required("range", |it| range(self.module, it))?);
        }
        let attributes = function_attributes(&self.operation.attributes, span)?;
        if !attributes.0.is_empty() {
            call.attributes = self.module.attribute_sets.push(attributes);
        }
        call.convention = convention(&self.operation.attributes, span)?;
        if let Some(Attribute::Signature(signature)) = self.get("var_callee_type") {
            call.fixed_parameters = Some(signature.parameters.len().min(operands.len()));
        }
        operands.extend(callee);
        Ok(Op::Call(call.into()))
    }

    /// Those of `llvm.assume` only add knowledge, so all but an alignment can be dropped.
    fn take_bundles(&mut self, operands: &mut Vec<Value>) -> Result<()> {
        let (span, list) = (self.operation.span, |key| self.get(key).map_or(&[][..], Attribute::items));
        let (sizes, tags) = (list("op_bundle_sizes"), list("op_bundle_tags"));
        if !sizes.is_empty() && self.operation.name != "llvm.intr.assume" {
            return Err(span.unsupported("an operand bundle"));
        }
        for (position, size) in sizes.iter().enumerate().rev() {
            let first = size.integer().and_then(|size| operands.len().checked_sub(size.try_into().ok()?));
            let bundle = operands.split_off(first.ok_or_else(|| span.error("a bundle lacks operands"))?);
            if let (Some("align"), &[pointer, bytes]) =
                (tags.get(position).and_then(Attribute::word), &bundle[..])
            {
                self.builder.assume_alignment(self.module, pointer, bytes, span)?;
            }
        }
        Ok(())
    }

    /// Its name. Attributes that are arguments in LLVM IR are added to the operands.
    fn intrinsic(&mut self, operands: &mut Vec<Value>, result: Type) -> Result<String> {
        for (key, width) in IMMEDIATES {
            if self.get(key).is_some() {
                let bits = self.required(key, Attribute::integer)? as u128;
                operands.push(self.module.number(Type::integer(width), bits).into());
            }
        }
        let types = Vec::from_iter(operands.iter().map(|&it| self.builder.type_of(self.module, it)));
        let kind = || self.required("kind", Attribute::word);
        Ok(match self.operation.name.as_ref() {
            "llvm.call_intrinsic" => {
                self.required("intrin", |it| it.text().filter(|name| name.starts_with("llvm.")))?
            }
            "nvvm.barrier" | "nvvm.barrier0" => {
                if result != Type::VOID {
                    return Err(self.operation.span.unsupported("a barrier that reduces"));
                }
                if operands.is_empty() {
                    operands.push(self.module.number(Type::integer(32), 0).into());
                }
                let is_aligned = self.get("aligned").is_none() || self.operation.attributes.is_set("aligned");
                format!(
                    "llvm.nvvm.barrier.cta.sync{}.{}",
                    if is_aligned { ".aligned" } else { "" },
                    if operands.len() == 1 { "all" } else { "count" }
                )
            }
            "nvvm.shfl.sync" => {
                let value = types.get(1).map_or(String::new(), |&ty| self.module.types.mangled(ty));
                format!(
                    "llvm.nvvm.shfl.sync.{}.{value}{}",
                    kind()?,
                    if self.module.types.is_scalar(result) { "" } else { "p" }
                )
            }
            "nvvm.vote.sync" => format!("llvm.nvvm.vote.{}.sync", kind()?),
            name => match name.strip_prefix("llvm.intr.") {
                Some(stem) => {
                    let suffixes = overloaded(stem, result, &types, &self.module.types)
                        .into_iter()
                        .map(|ty| format!(".{}", self.module.types.mangled(ty)));
                    format!("llvm.{stem}{}", String::from_iter(suffixes))
                }
                None => format!("llvm.{name}"),
            },
        })
    }
}

/// The types that an intrinsic has in its name.
fn overloaded(stem: &str, result: Type, operands: &[Type], types: &Types) -> Vec<Type> {
    let (has_result, positions): (bool, &[usize]) = match stem {
        "assume" | "trap" | "debugtrap" | "ubsantrap" => (false, &[]),
        "frexp" => return (0..2).filter_map(|field| types.member(result, field)).collect(),
        "prefetch" | "stackrestore" | "sincos" => (false, &[0]),
        "memcpy" | "memcpy.inline" | "memmove" => (false, &[0, 1, 2]),
        "memset" | "memset.inline" => (false, &[0, 2]),
        "vector.reduce.fadd" | "vector.reduce.fmul" => (false, &[1]),
        _ if stem.starts_with("vector.reduce.")
            || stem.ends_with(".with.overflow")
            || stem.starts_with("is.") =>
        {
            (false, &[0])
        }
        "get.active.lane.mask" | "lround" | "llround" | "lrint" | "llrint" | "scmp" | "ucmp" => (true, &[0]),
        "powi" | "ldexp" | "ptrmask" => (true, &[1]),
        _ => (result != Type::VOID, &[]),
    };
    has_result
        .then_some(result)
        .into_iter()
        .chain(positions.iter().filter_map(|&it| operands.get(it).copied()))
        .collect()
}
