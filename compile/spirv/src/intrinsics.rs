//! The intrinsics that only compute.

use ptx_opt_ir::{Instruction, IntegerOp, Predicate, Result, Type, TypeKind};
use rspirv::dr::Operand::{IdRef, LiteralExtInstInteger};
use rspirv::spirv::{Op, OpenclStd100Op as Library};

use crate::{Typed, Writer, ids};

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
    /// `None` if it is not known, or has other types.
    pub(crate) fn intrinsic(
        &mut self,
        name: &str,
        call: &Instruction,
        arguments: &[Typed],
    ) -> Result<Option<Typed>> {
        let (types, ty) = (&self.types, call.ty);
        let Some(&first) = arguments.first() else {
            let counts = name == "stepvector" && types.is_integer(ty) && types.lanes(ty).is_some();
            return counts.then(|| self.by_lane(ty, u128::from)).transpose();
        };
        let (is_float, width) = (types.format(first.ty).is_some(), types.width(first.ty));
        let is_integer = types.is_integer(first.ty) && width > 1;
        let (alike, has_own_width) =
            (arguments.iter().take_while(|it| it.ty == first.ty).count(), self.container(first.ty).is_none());
        if let Some((op, count)) =
            in_library(name, is_float).filter(|it| (is_float || is_integer) && it.1 == alike)
        {
            return self.in_container(op, &arguments[..count]);
        }
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            return self.reduction(name, arguments, ty);
        }
        let (types, is_power) = (&self.types, is_integer && width.is_power_of_two());
        let gives_integers = types.is_integer(ty) && types.lanes(ty) == types.lanes(first.ty);
        Ok(Some(match (name, arguments) {
            ("expect", _) => first,
            ("bswap", [_]) if is_power => self.reverse(first, 8)?,
            ("bitreverse", [_]) if is_power => self.reverse(first, 1)?,
            ("fshl" | "fshr", &[high, low, amount]) if is_power && alike == 3 => {
                self.funnel_shift(name == "fshl", high, low, amount)?
            }
            ("scmp" | "ucmp", &[a, b]) if is_integer && alike == 2 && gives_integers => {
                let less = if name == "scmp" { Predicate::Slt } else { Predicate::Ult };
                let below = self.compare(less, a, b).and_then(|it| self.resize(it, false, ty))?;
                let above = self.compare(less, b, a).and_then(|it| self.resize(it, false, ty))?;
                self.integer(IntegerOp::Sub, above, below)?
            }
            ("minimum" | "maximum", &[a, b]) if is_float && alike == 2 => {
                self.extreme(name == "minimum", a, b)?
            }
            ("is.fpclass", [_, _]) if is_float => match self.module.uniform_bits(call.operands[1]) {
                Some(classes) => self.is_in_classes(first, classes)?,
                None => return Ok(None),
            },
            ("get.active.lane.mask", &[base, limit])
                if is_integer
                    && has_own_width
                    && alike == 2
                    && types.is_scalar(base.ty)
                    && types.lanes(ty).is_some() =>
            {
                // The sum of the base and a lane's number does not wrap.
                let left = self.library(Library::u_sub_sat, &[limit, base])?;
                let left = self.in_every_lane(left, ty)?;
                self.by_lane(left.ty, u128::from)
                    .and_then(|lanes| self.compare(Predicate::Ult, lanes, left))?
            }
            (_, &[a, b]) if is_integer && alike == 2 => return self.with_overflow(name, a, b, ty),
            _ => return Ok(None),
        }))
    }

    fn library(&mut self, op: Library, operands: &[Typed]) -> Result<Typed> {
        let head = vec![IdRef(self.sections.library()), LiteralExtInstInteger(op as u32)];
        self.compute_with(Op::ExtInst, operands[0].ty, [head, ids(operands)].concat())
    }

    /// `None` if the result depends on a width that SPIR-V lacks.
    fn in_container(&mut self, op: Library, operands: &[Typed]) -> Result<Option<Typed>> {
        let (wide, is_signed) = match (self.container(operands[0].ty), op) {
            (None, _) => return self.library(op, operands).map(Some),
            (Some(wide), Library::s_abs | Library::s_min | Library::s_max) => (wide, true),
            (Some(wide), Library::popcount | Library::u_min | Library::u_max | Library::u_sub_sat) => {
                (wide, false)
            }
            _ => return Ok(None),
        };
        let widened =
            operands.iter().map(|&it| self.resize(it, is_signed, wide)).collect::<Result<Vec<_>>>()?;
        self.library(op, &widened).and_then(|it| self.resize(it, false, operands[0].ty)).map(Some)
    }

    fn reduction(&mut self, name: &str, arguments: &[Typed], ty: Type) -> Result<Option<Typed>> {
        let (start, vector) = match *arguments {
            [vector] => (None, vector),
            [start, vector] if start.ty == ty => (Some(start), vector),
            _ => return Ok(None),
        };
        if self.types.lanes(vector.ty).is_none() || self.types.lane(vector.ty) != ty {
            return Ok(None);
        }
        let (is_integer, is_float) = (self.types.is_integer(ty), self.types.format(ty).is_some());
        let is_least = name.contains("min");
        match (name, start) {
            ("add" | "mul" | "and" | "or" | "xor", None) if is_integer => {
                let op = IntegerOp::named(name).expect("each is an instruction too");
                self.reduce(None, vector, |writer, a, b| writer.integer(op, a, b))
            }
            ("smin" | "smax" | "umin" | "umax", None) if is_integer => {
                self.reduce(None, vector, |writer, a, b| {
                    let is_less = writer.compare(
                        if name.starts_with('s') { Predicate::Slt } else { Predicate::Ult },
                        a,
                        b,
                    )?;
                    if is_least { writer.select(is_less, a, b) } else { writer.select(is_less, b, a) }
                })
            }
            ("fadd" | "fmul", Some(_)) if is_float => {
                let op = if name == "fadd" { Op::FAdd } else { Op::FMul };
                self.reduce(start, vector, |writer, a, b| writer.compute(op, ty, &[a, b]))
            }
            ("fmin" | "fmax", None) if is_float => {
                let op = if is_least { Library::fmin } else { Library::fmax };
                self.reduce(None, vector, |writer, a, b| writer.library(op, &[a, b]))
            }
            ("fminimum" | "fmaximum", None) if is_float => {
                self.reduce(None, vector, |writer, a, b| writer.extreme(is_least, a, b))
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// `None` if the name is not like `uadd.with.overflow`.
    fn with_overflow(&mut self, name: &str, a: Typed, b: Typed, ty: Type) -> Result<Option<Typed>> {
        let fields = vec![a.ty, self.types.shaped_like(a.ty, Type::BIT)];
        let fits = *self.types.shape(ty) == TypeKind::Struct { fields, is_packed: false };
        let (op, check) =
            match name.strip_suffix(".with.overflow").filter(|_| fits && self.container(a.ty).is_none()) {
                Some("uadd") => (IntegerOp::Add, Library::u_add_sat),
                Some("sadd") => (IntegerOp::Add, Library::s_add_sat),
                Some("usub") => (IntegerOp::Sub, Library::u_sub_sat),
                Some("ssub") => (IntegerOp::Sub, Library::s_sub_sat),
                Some("umul") => (IntegerOp::Mul, Library::u_mul_hi),
                Some("smul") => (IntegerOp::Mul, Library::s_mul_hi),
                _ => return Ok(None),
            };
        let (wrapped, found) = (self.integer(op, a, b)?, self.library(check, &[a, b])?);
        let if_exact = match check {
            Library::u_mul_hi => self.number(a.ty, 0)?,
            Library::s_mul_hi => {
                self.with_number(IntegerOp::AShr, wrapped, (self.types.width(a.ty) - 1).into())?
            }
            _ => wrapped,
        };
        let overflows = self.compare(Predicate::Ne, found, if_exact)?;
        self.compute(Op::CompositeConstruct, ty, &[wrapped, overflows]).map(Some)
    }

    /// Reverses the order of groups of this many bits, by swapping ever larger neighbours.
    fn reverse(&mut self, value: Typed, group: u32) -> Result<Typed> {
        (group.ilog2()..self.types.width(value.ty).ilog2()).try_fold(value, |value, level| {
            let size = 1 << level;
            let lower_of_each_pair = u128::from(u64::MAX) / ((1 << size) + 1);
            let low = self.with_number(IntegerOp::And, value, lower_of_each_pair)?;
            let high = self.integer(IntegerOp::Xor, value, low)?;
            let (up, down) = (
                self.with_number(IntegerOp::Shl, low, size)?,
                self.with_number(IntegerOp::LShr, high, size)?,
            );
            self.integer(IntegerOp::Or, up, down)
        })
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

    fn bits_of(&mut self, float: Typed) -> Result<Typed> {
        let ty = self.types.shaped_like(float.ty, Type::integer(self.types.width(float.ty)));
        self.compute(Op::Bitcast, ty, &[float])
    }

    /// A NaN wins, and -0 is less than 0.
    fn extreme(&mut self, is_least: bool, a: Typed, b: Typed) -> Result<Typed> {
        let (bit, zero) = (self.types.shaped_like(a.ty, Type::BIT), self.number(a.ty, 0)?);
        let [zero, a_bits, b_bits] = [self.bits_of(zero)?, self.bits_of(a)?, self.bits_of(b)?];
        let is_negative = self
            .integer(IntegerOp::And, a_bits, b_bits)
            .and_then(|both| self.compare(Predicate::Slt, both, zero))?;
        let is_less = self.compare(Predicate::Slt, a_bits, b_bits)?;
        let is_less = self.integer(IntegerOp::Xor, is_less, is_negative)?;
        let chosen = if is_least { self.select(is_less, a, b) } else { self.select(is_less, b, a) }?;
        let (has_nan, nan) =
            (self.compute(Op::Unordered, bit, &[a, b])?, self.compute(Op::FAdd, a.ty, &[a, b])?);
        self.select(has_nan, nan, chosen)
    }

    /// Each class of each sign is one range of bit patterns.
    fn is_in_classes(&mut self, value: Typed, classes: u128) -> Result<Typed> {
        let (bits, width) = (self.bits_of(value)?, self.types.width(value.ty));
        let fraction = match width {
            16 => 10,
            32 => 23,
            _ => 52,
        };
        let (normal, sign) = (1 << fraction, 1 << (width - 1));
        let starts: [u128; 7] = [0, 1, normal, sign - normal, sign - normal + 1, sign - normal / 2, sign];
        let bit = self.types.shaped_like(value.ty, Type::BIT);
        let mut found = self.number(bit, 0)?;
        for (sign, positions) in [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])] {
            for (range, _) in starts.windows(2).zip(positions).filter(|(_, at)| classes >> at & 1 == 1) {
                let distance = self.with_number(IntegerOp::Sub, bits, sign + range[0])?;
                let is_inside = self
                    .number(bits.ty, range[1] - range[0])
                    .and_then(|length| self.compare(Predicate::Ult, distance, length))?;
                found = self.integer(IntegerOp::Or, found, is_inside)?;
            }
        }
        Ok(found)
    }
}
