//! Calls and intrinsics.

use ptx_opt_ir::{self as ir, Instruction, IntegerOp, Predicate, Result, Type, TypeKind, quoted, stem};
use rspirv::dr::Operand::{IdRef, LiteralExtInstInteger};
use rspirv::spirv::{Op, OpenclStd100Op as Library};

use crate::memory::memory_operands;
use crate::types::BYTE;
use crate::{Typed, Writer, ids};

/// Those that only tell an optimizer something.
const HINTS: [&str; 4] = ["llvm.assume", "llvm.sideeffect", "llvm.donothing", "llvm.prefetch"];

/// The extended instruction for an intrinsic, and how many of its operands that takes.
fn in_library(name: &str, is_float: bool) -> Option<(Library, usize)> {
    use Library::*;
    Some(match (is_float, name) {
        (true, "fabs") => (fabs, 1),
        (true, "sqrt") => (sqrt, 1),
        (true, "floor") => (floor, 1),
        (true, "ceil") => (ceil, 1),
        (true, "trunc") => (trunc, 1),
        (true, "round") => (round, 1),
        (true, "rint" | "nearbyint" | "roundeven") => (rint, 1),
        (true, "exp") => (exp, 1),
        (true, "exp2") => (exp2, 1),
        (true, "log") => (log, 1),
        (true, "log2") => (log2, 1),
        (true, "sin") => (sin, 1),
        (true, "cos") => (cos, 1),
        (true, "pow") => (pow, 2),
        (true, "copysign") => (copysign, 2),
        (true, "minnum") => (fmin, 2),
        (true, "maxnum") => (fmax, 2),
        (true, "fma" | "fmuladd") => (fma, 3),
        (false, "abs") => (s_abs, 1),
        (false, "ctlz") => (clz, 1),
        (false, "cttz") => (ctz, 1),
        (false, "ctpop") => (popcount, 1),
        (false, "smin") => (s_min, 2),
        (false, "smax") => (s_max, 2),
        (false, "umin") => (u_min, 2),
        (false, "umax") => (u_max, 2),
        (false, "sadd.sat") => (s_add_sat, 2),
        (false, "uadd.sat") => (u_add_sat, 2),
        (false, "ssub.sat") => (s_sub_sat, 2),
        (false, "usub.sat") => (u_sub_sat, 2),
        _ => return None,
    })
}

impl Writer<'_> {
    pub(crate) fn call(&mut self, call: &Instruction) -> Result<Option<Typed>> {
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
            let result = self
                .intrinsic(stem(&name["llvm.".len()..]), &arguments, call.ty)?
                .filter(|it| it.ty == call.ty);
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
        let operands = [vec![IdRef(self.function_id(symbol))], ids(&arguments)].concat();
        self.compute_with(Op::FunctionCall, call.ty, operands).map(Some)
    }

    /// `None` if it is not known, or has other types.
    fn intrinsic(&mut self, name: &str, arguments: &[Typed], ty: Type) -> Result<Option<Typed>> {
        let (is_float, alike) =
            (self.types.format(ty).is_some(), arguments.iter().take_while(|it| it.ty == ty).count());
        let (is_integer, is_vector, width) =
            (self.types.is_integer(ty), self.types.lanes(ty).is_some(), self.types.width(ty));
        let is_number = is_float || is_integer && width > 1;
        if let Some((op, count)) = in_library(name, is_float).filter(|it| is_number && it.1 == alike) {
            let head = vec![IdRef(self.sections.library()), LiteralExtInstInteger(op as u32)];
            return self.compute_with(Op::ExtInst, ty, [head, ids(&arguments[..count])].concat()).map(Some);
        }
        let result = match (name, arguments) {
            ("expect", &[value, ..]) => value,
            ("stepvector", []) if is_integer && is_vector => self.by_lane(ty, u128::from)?,
            ("fshl" | "fshr", &[high, low, amount]) if is_integer && is_number && alike == 3 => {
                self.funnel_shift(name == "fshl", high, low, amount)?
            }
            ("get.active.lane.mask", &[base, limit])
                if is_vector && base.ty == limit.ty && self.types.is_scalar(base.ty) =>
            {
                // The sum of the base and a lane's number does not wrap.
                let Some(left) = self.intrinsic("usub.sat", &[limit, base], base.ty)? else {
                    return Ok(None);
                };
                let left = self.in_every_lane(left, ty)?;
                self.by_lane(left.ty, u128::from)
                    .and_then(|lanes| self.compare(Predicate::Ult, lanes, left))?
            }
            (_, &[vector])
                if is_integer
                    && self.types.lanes(vector.ty).is_some()
                    && self.types.lane(vector.ty) == ty =>
            {
                match name.strip_prefix("vector.reduce.") {
                    Some(name @ ("add" | "mul" | "and" | "or" | "xor")) => {
                        let op = IntegerOp::named(name).expect("each is an instruction too");
                        self.reduce(vector, |writer, a, b| writer.integer(op, a, b))?
                    }
                    Some(name @ ("smin" | "smax" | "umin" | "umax")) => {
                        self.reduce(vector, |writer, a, b| {
                            let is_less = writer.compare(
                                if name.starts_with('s') { Predicate::Slt } else { Predicate::Ult },
                                a,
                                b,
                            )?;
                            if name.ends_with("min") {
                                writer.select(is_less, a, b)
                            } else {
                                writer.select(is_less, b, a)
                            }
                        })?
                    }
                    _ => return Ok(None),
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(result))
    }

    /// The other half moves in two steps, since a shift by the whole width is undefined.
    fn funnel_shift(&mut self, is_left: bool, high: Typed, low: Typed, amount: Typed) -> Result<Typed> {
        let last = u128::from(self.types.width(high.ty) - 1);
        let amount = self.with_number(IntegerOp::And, amount, last)?;
        let rest = self.with_number(IntegerOp::Xor, amount, last)?;
        let halves = [(high, IntegerOp::Shl), (low, IntegerOp::LShr)];
        let ((main, toward), (other, away)) = (halves[usize::from(!is_left)], halves[usize::from(is_left)]);
        let (main, other) = (self.integer(toward, main, amount)?, self.with_number(away, other, 1)?);
        self.integer(away, other, rest).and_then(|other| self.integer(IntegerOp::Or, main, other))
    }

    /// Returns whether the call is a `memcpy`, or a `memset` of a fixed number of zeros.
    fn block_operation(&mut self, name: &str, call: &Instruction, arguments: &[Typed]) -> Result<bool> {
        let (&[to, from, length, _], ir::Op::Call(details)) = (arguments, &call.op) else { return Ok(false) };
        let is_pointer = |it: Typed| self.types.is_scalar(it.ty) && self.types.space(it.ty).is_some();
        let [source, count, volatility] = [1, 2, 3].map(|at| self.module.uniform_bits(call.operands[at]));
        let alignment = |at: usize| details.arguments[at].number("align").unwrap_or(1);
        let is_count =
            self.types.is_integer(length.ty) && self.types.is_scalar(length.ty) && length.ty != Type::BIT;
        let (op, operands, alignment) = match (name, count.and_then(|it| u32::try_from(it).ok())) {
            ("llvm.memcpy" | "llvm.memset", Some(0)) => return Ok(true),
            ("llvm.memcpy", _) if is_pointer(to) && is_pointer(from) && is_count => {
                let operands = [vec![self.typed_pointer(to, BYTE, true)?], ids(&[from, length])].concat();
                (Op::CopyMemorySized, operands, alignment(0).min(alignment(1)))
            }
            ("llvm.memset", Some(count)) if is_pointer(to) && source == Some(0) => {
                let bytes = self.types.intern(TypeKind::Array(count.into(), BYTE));
                let zeros = self.declare_constant(Op::ConstantNull, bytes, Vec::new())?;
                (Op::Store, vec![self.typed_pointer(to, bytes, true)?, IdRef(zeros.id)], alignment(0))
            }
            _ => return Ok(false),
        };
        self.push(op, None, [operands, memory_operands(alignment, volatility != Some(0))].concat())
            .map(|_| true)
    }
}
