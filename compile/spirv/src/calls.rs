//! Calls, and the intrinsics that have an effect.

use ptx_opt_ir::{self as ir, Instruction, Result, Symbol, Type, TypeKind, quoted, stem};
use rspirv::dr::Operand::IdRef;
use rspirv::spirv::Op;

use crate::memory::memory_operands;
use crate::sections::MAX_WORDS;
use crate::types::BYTE;
use crate::{Typed, Writer, ids};

/// Those that only tell an optimizer something.
const HINTS: [&str; 4] = ["llvm.assume", "llvm.sideeffect", "llvm.donothing", "llvm.prefetch"];

impl Writer<'_> {
    pub(crate) fn call(&mut self, caller: Symbol, call: &Instruction) -> Result<Option<Typed>> {
        let module = self.module;
        let symbol = call.callee().and_then(|callee| module.symbol_of(callee));
        let Some((symbol, callee)) = symbol.and_then(|it| Some((it, module[it].function()?))) else {
            return self.unsupported("an indirect call, or assembly,");
        };
        let arguments =
            Vec::from_iter(call.operands[..call.operands.len() - 1].iter().map(|it| self.values[it]));
        let (name, is_intrinsic) = (module.name(symbol), module.intrinsic(call).is_some());
        if callee.body.is_none() {
            let plain = if is_intrinsic { stem(name) } else { name };
            if self.is_barrier(plain, call) {
                return self.barrier().map(|()| None);
            }
            if let Some(id) = self.work_item_id(plain, &arguments, call.ty)? {
                return Ok(Some(id));
            }
            if call.ty == Type::VOID
                && (HINTS.contains(&plain) || self.block_operation(plain, call, &arguments)?)
            {
                return Ok(None);
            }
        }
        if is_intrinsic {
            let result =
                self.intrinsic(stem(&name["llvm.".len()..]), call, &arguments)?.filter(|it| it.ty == call.ty);
            return result.map_or(
                self.unsupported(format!(
                    "the intrinsic {}, with these operands,",
                    quoted(format!("@{name}"))
                )),
                |it| Ok(Some(it)),
            );
        }
        let fits = call.ty == callee.signature.result
            && arguments.iter().map(|it| &it.ty).eq(&callee.signature.parameters);
        if callee.is_kernel() || !fits {
            return self.unsupported("a call of a kernel, or with other types than its callee's,");
        }
        self.calls.add(caller, symbol, call.span);
        let mut operands = vec![IdRef(self.function_id(symbol))];
        for (number, argument) in arguments.into_iter().enumerate() {
            operands.push(match self.passed_as(callee, number)? {
                Some((_, pointee)) => self.typed_pointer(argument, pointee, false)?,
                None => IdRef(argument.id),
            });
        }
        self.compute_with(Op::FunctionCall, call.ty, operands).map(Some)
    }

    /// Returns whether the call is a `memcpy`, or a `memset` or `memmove` of a fixed size.
    fn block_operation(&mut self, name: &str, call: &Instruction, arguments: &[Typed]) -> Result<bool> {
        let (&[to, from, length, _], ir::Op::Call(details)) = (arguments, &call.op) else { return Ok(false) };
        let is_pointer = |it: Typed| self.types.is_scalar(it.ty) && self.types.space(it.ty).is_some();
        let [source, count, volatility] = [1, 2, 3].map(|at| self.module.uniform_bits(call.operands[at]));
        let is_volatile = volatility != Some(0);
        let alignment = |at: usize| details.arguments[at].number("align").unwrap_or(1);
        let is_count =
            self.types.is_integer(length.ty) && self.types.is_scalar(length.ty) && length.ty != Type::BIT;
        let (op, operands, alignment) = match (name, count.and_then(|it| u32::try_from(it).ok())) {
            ("llvm.memcpy" | "llvm.memmove" | "llvm.memset", Some(0)) => return Ok(true),
            ("llvm.memcpy", _) if is_pointer(to) && is_pointer(from) && is_count => {
                let operands = [vec![self.typed_pointer(to, BYTE, true)?], ids(&[from, length])].concat();
                (Op::CopyMemorySized, operands, alignment(0).min(alignment(1)))
            }
            ("llvm.memmove" | "llvm.memset", Some(count)) if is_pointer(to) => {
                let (is_move, is_from_pointer) = (name == "llvm.memmove", is_pointer(from));
                let ty = self.types.intern(TypeKind::Array(count.into(), BYTE));
                let bytes = match source {
                    _ if is_move && is_from_pointer => {
                        let place = vec![self.typed_pointer(from, ty, false)?];
                        self.compute_with(
                            Op::Load,
                            ty,
                            [place, memory_operands(alignment(1), is_volatile)].concat(),
                        )?
                    }
                    _ if is_move || from.ty != BYTE => return Ok(false),
                    Some(0) => self.declare_constant(Op::ConstantNull, ty, Vec::new())?,
                    _ => {
                        let all = vec![IdRef(from.id); MAX_WORDS.min(count as usize)];
                        self.compute_with(Op::CompositeConstruct, ty, all)?
                    }
                };
                (Op::Store, vec![self.typed_pointer(to, ty, true)?, IdRef(bytes.id)], alignment(0))
            }
            _ => return Ok(false),
        };
        self.push(op, None, [operands, memory_operands(alignment, is_volatile)].concat()).map(|_| true)
    }
}
