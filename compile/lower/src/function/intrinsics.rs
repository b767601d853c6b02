//! The intrinsics that LLVM has for every target.

use ptx_opt_ir::{Flags, Float, Instruction, IntegerOp, Predicate, Result, Type, Value, quoted, stem};
use ptx_opt_known_bits::Facts;
use ptx_opt_nvptx::function::Metadata;

use super::Lowering;
use super::instructions::lanewise;
use crate::code::{Floats, Scalar};

/// `None` if the intrinsic is not of this family, or has other types.
type Found = Result<Option<Vec<Scalar>>>;

fn overflow_op(name: &str) -> Option<(IntegerOp, bool)> {
    let op = IntegerOp::named(name.get(1..)?)
        .filter(|op| matches!(op, IntegerOp::Add | IntegerOp::Sub | IntegerOp::Mul))?;
    name.starts_with(['s', 'u']).then_some((op, name.starts_with('s')))
}

impl<'m> Lowering<'_, 'm> {
    /// `name` is what follows `llvm.`.
    pub(super) fn intrinsic(
        &self,
        name: &'m str,
        arguments: &[Value],
        call: &Instruction,
    ) -> Result<Vec<Scalar>> {
        let (stem, types) = (stem(name), Vec::from_iter(arguments.iter().map(|&it| self.type_of(it))));
        let mut found = self.tabled(name, arguments, call)?;
        for family in [Self::of_memory, Self::of_integers, Self::of_floats, Self::of_vectors, Self::of_hints]
        {
            found = if found.is_some() { found } else { family(self, stem, arguments, &types, call)? };
        }
        let is_right = |scalars: &Vec<Scalar>| scalars.iter().map(|it| it.width).eq(self.widths(call.ty));
        found.filter(is_right).map_or_else(
            || {
                let needs = match stem {
                    "sin" | "cos" | "log2" => ", other than with `afn` on floats of up to 32 bits,",
                    "tanh" => ", other than with `afn` on floats of up to 32 bits from sm_75 on,",
                    _ if name.starts_with("nvvm.") => "",
                    "exp" | "exp10" | "log" | "log10" | "pow" | "powi" | "tan" | "ldexp" => {
                        ", which needs libdevice,"
                    }
                    _ => ", with these types,",
                };
                self.unsupported(format!("the intrinsic {}{needs}", quoted(format!("@llvm.{name}"))))
            },
            Ok,
        )
    }

    fn of_memory(&self, stem: &str, arguments: &[Value], types: &[Type], call: &Instruction) -> Found {
        let (code, ptx_opt_ir::Op::Call(details)) = (&self.code, &call.op) else { return Ok(None) };
        let is_pointer = |at: usize| self.types.space(types[at]).is_some() && self.types.is_scalar(types[at]);
        let is_count = |at: usize| {
            self.types.is_integer(types[at])
                && self.types.is_scalar(types[at])
                && self.types.width(types[at]) <= 64
        };
        let place = |at: usize| {
            let mut place = self.place(
                arguments[at],
                self.held(arguments[at])?[0],
                details.arguments[at].number("align").unwrap_or(1),
            );
            place.ordering = crate::code::when(
                self.module.uniform_bits(arguments[3]) != Some(0) && place.space.is_contended(),
                ".volatile",
            );
            Ok(place)
        };
        let length =
            || Ok(code.resize(self.scalar(arguments[2])?, false, self.types.width(types[2]).max(32)));
        match (stem.trim_end_matches(".inline"), types) {
            ("memcpy" | "memmove", [_, _, _, _]) if is_pointer(0) && is_pointer(1) && is_count(2) => {
                code.copy_block(self.writable(place(0)?)?, place(1)?, length()?, stem == "memmove");
            }
            ("memset", &[_, byte, _, _]) if is_pointer(0) && byte == Type::integer(8) && is_count(2) => {
                code.fill_block(self.writable(place(0)?)?, self.scalar(arguments[1])?, length()?);
            }
            ("ptrmask", &[pointer, mask])
                if self.types.space(pointer).is_some() && self.widths(pointer).eq(self.widths(mask)) =>
            {
                return Ok(Some(lanewise(&self.value(arguments[0])?, &self.value(arguments[1])?, |a, b| {
                    code.and(a, b)
                })));
            }
            _ => return Ok(None),
        }
        Ok(Some(Vec::new()))
    }

    /// The operation that `llvm.NAME` or `llvm.vector.reduce.NAME` applies to two integers.
    fn combine_integers(&self, name: &str, a: Scalar, b: Scalar) -> Option<Scalar> {
        Some(match name {
            "smin" | "smax" | "umin" | "umax" => {
                self.code.extremum(name.ends_with("max"), name.starts_with('s'), a, b)
            }
            "add" | "mul" | "and" | "or" | "xor" => self.code.integer(IntegerOp::named(name)?, a, b),
            _ => return None,
        })
    }

    fn of_integers(&self, stem: &str, arguments: &[Value], types: &[Type], call: &Instruction) -> Found {
        let (code, Some(&ty)) = (&self.code, types.first().filter(|&&ty| self.types.is_integer(ty))) else {
            return Ok(None);
        };
        let (all, width, alike) =
            (self.values(arguments)?, self.types.width(ty), types.iter().take_while(|&&it| it == ty).count());
        let (head, tail) = stem.split_once('.').unwrap_or((stem, ""));
        if let (Some((op, is_signed)), "with.overflow", 2) = (overflow_op(head), tail, alike) {
            let pairs =
                all[0].iter().zip(&*all[1]).map(|(&a, &b)| code.overflowing(op, is_signed, a, b).into());
            let (results, flags): (Vec<Scalar>, Vec<Scalar>) = pairs.unzip();
            return Ok(Some([results, flags].concat()));
        }
        let lanes = (0..all[0].len()).map(|lane| {
            let (a, at) = (all[0][lane], |position: usize| all[position][lane]);
            let counted = |count| code.resize(count, false, width);
            Some(match (stem, alike) {
                ("abs", _) => code.abs(a),
                ("ctpop", _) => counted(code.ones(a)),
                ("ctlz", _) => counted(code.leading_zeros(a)),
                ("cttz", _) => counted(code.trailing_zeros(a)),
                ("bitreverse", _) => code.reverse_bits(a),
                ("bswap", _) if width.is_multiple_of(16) => code.reverse_bytes(a),
                ("fshl" | "fshr", 3) => code.funnel_shift(stem == "fshl", [a, at(1), at(2)]),
                ("scmp" | "ucmp", 2) if self.types.width(call.ty) > 1 => {
                    code.order(stem == "scmp", a, at(1), self.types.width(call.ty))
                }
                ("sadd.sat" | "ssub.sat" | "uadd.sat" | "usub.sat", 2) => {
                    let (op, is_signed) = overflow_op(head)?;
                    code.saturating(op, is_signed, a, at(1))
                }
                ("smin" | "smax" | "umin" | "umax", 2) => self.combine_integers(stem, a, at(1))?,
                _ => return None,
            })
        });
        Ok(lanes.collect())
    }

    fn of_floats(&self, stem: &str, arguments: &[Value], types: &[Type], call: &Instruction) -> Found {
        let Some(&ty) = types.first().filter(|&&ty| self.types.format(ty).is_some()) else { return Ok(None) };
        let (floats, all, alike) =
            (self.floats(ty), self.values(arguments)?, types.iter().take_while(|&&it| it == ty).count());
        let (width, is_narrow) = (self.types.width(call.ty), floats.format != Float::Double);
        let is_approximate = call.flags.contains(Flags::AFN) && is_narrow;
        let gives_integer = self.types.is_integer(call.ty);
        let on_lanes =
            |name| Some(floats.apply_to_lanes(name, &Vec::from_iter(all.iter().map(|it| &it[..]))));
        let each = |work: &dyn Fn(Scalar) -> Scalar| Some(all[0].iter().map(|&it| work(it)).collect());
        let both = |work: &dyn Fn(Scalar, Scalar) -> Scalar| Some(lanewise(&all[0], &all[1], work));
        Ok(match (stem, alike, types.len()) {
            ("fabs", _, 1) => on_lanes("abs"),
            ("sqrt", _, 1) => on_lanes(if is_approximate { "sqrt.approx" } else { "sqrt.rn" }),
            ("exp2", _, 1) if is_narrow => on_lanes("ex2.approx"),
            ("log2", _, 1) if is_approximate => on_lanes("lg2.approx"),
            ("sin" | "cos", _, 1) if is_approximate => on_lanes(&format!("{stem}.approx")),
            ("tanh", _, 1) if is_approximate && self.code.target.machine >= 75 => {
                each(&|it| floats.unflushed().apply("tanh.approx", &[it]))
            }
            ("floor", _, 1) => each(&|it| floats.integral("rmi", it)),
            ("ceil", _, 1) => each(&|it| floats.integral("rpi", it)),
            ("trunc", _, 1) => each(&|it| floats.integral("rzi", it)),
            ("rint" | "nearbyint" | "roundeven", _, 1) => each(&|it| floats.integral("rni", it)),
            ("round", _, 1) => each(&|it| floats.round(it)),
            ("canonicalize", _, 1) => each(&|it| floats.apply("mul.rn", &[it, floats.number(1.0)])),
            ("lrint" | "llrint", _, 1) if gives_integer => {
                each(&|it| floats.to_integer(floats.integral("rni", it), true, width))
            }
            ("lround" | "llround", _, 1) if gives_integer => {
                each(&|it| floats.to_integer(floats.round(it), true, width))
            }
            ("fptosi.sat" | "fptoui.sat", _, 1) if gives_integer && width <= 64 => {
                each(&|it| floats.to_saturated(it, stem == "fptosi.sat", width))
            }
            ("convert.to.fp16", _, 1) if floats.format.width() > 16 => {
                each(&|it| self.code.floats(Float::Half).convert(floats.format, it))
            }
            ("is.fpclass", _, 2) => self
                .module
                .uniform_bits(arguments[1])
                .and_then(|classes| each(&|it| floats.is_in(it, classes))),
            ("copysign", 2, 2) => both(&|a, b| floats.with_sign(a, b)),
            ("minnum" | "maxnum" | "minimumnum" | "maximumnum", 2, 2) => on_lanes(&stem[..3]),
            ("minimum" | "maximum", 2, 2) => both(&|a, b| floats.propagating(&stem[..3], a, b)),
            ("fma" | "fmuladd", 3, 3) => on_lanes("fma.rn"),
            _ => None,
        })
    }

    fn of_vectors(&self, stem: &str, arguments: &[Value], types: &[Type], call: &Instruction) -> Found {
        let (code, lanes, width) =
            (&self.code, self.types.lanes(call.ty).unwrap_or(0), self.types.width(call.ty));
        let is_number = |ty: Type| self.types.is_integer(ty) && self.types.is_scalar(ty);
        Ok(match (stem.trim_start_matches("experimental."), types) {
            ("stepvector", []) => Some((0..lanes).map(|lane| Scalar::constant(width, lane.into())).collect()),
            ("vector.reverse", &[ty]) if ty == call.ty && lanes > 0 => {
                Some(self.value(arguments[0])?.iter().rev().copied().collect())
            }
            ("get.active.lane.mask", &[a, b]) if a == b && is_number(a) => {
                // The sum of the base and a lane's number does not wrap.
                let (base, limit) = (self.scalar(arguments[0])?, self.scalar(arguments[1])?);
                let left = code.sub(code.extremum(true, false, base, limit), base);
                let is_active = |lane: u32| match left.like(lane.into()) {
                    number if number.as_constant() == Some(lane.into()) => {
                        code.compare(Predicate::Ugt, left, number)
                    }
                    _ => Scalar::FALSE,
                };
                Some((0..lanes).map(is_active).collect())
            }
            (name, &[.., ty])
                if name.starts_with("vector.reduce.")
                    && types.iter().all(|&it| self.types.lane(it) == call.ty) =>
            {
                let (name, terms) = (&name["vector.reduce.".len()..], self.values(arguments)?.concat());
                let combine = |a, &b| match self.types.format(ty) {
                    Some(format) => combine_floats(code.floats(format), name, a, b),
                    None => self.combine_integers(name, a, b),
                };
                terms
                    .split_first()
                    .filter(|_| width > 0)
                    .and_then(|(&first, rest)| rest.iter().try_fold(first, combine))
                    .map(|it| vec![it])
            }
            _ => None,
        })
    }

    /// Those that only tell an optimizer something.
    fn of_hints(&self, stem: &str, arguments: &[Value], types: &[Type], call: &Instruction) -> Found {
        let width = self.types.width(call.ty);
        Ok(Some(match (stem, types) {
            ("assume", [Type::BIT]) => {
                self.code.annotate_value(self.scalar(arguments[0])?, Metadata::range(Facts::constant(1, 1)));
                Vec::new()
            }
            (
                "expect"
                | "expect.with.probability"
                | "ssa.copy"
                | "arithmetic.fence"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "annotation"
                | "ptr.annotation",
                &[ty, ..],
            ) if ty == call.ty => self.value(arguments[0])?.to_vec(),
            (
                "sideeffect" | "donothing" | "prefetch" | "var.annotation" | "invariant.end" | "fake.use",
                _,
            ) => Vec::new(),
            ("invariant.start" | "is.constant", _) => vec![Scalar::constant(width, 0)],
            ("objectsize", [_, _, ..]) => vec![Scalar::constant(
                width,
                if self.module.uniform_bits(arguments[1]) == Some(0) { !0 } else { 0 },
            )],
            _ => return Ok(None),
        }))
    }
}

fn combine_floats(floats: Floats, name: &str, a: Scalar, b: Scalar) -> Option<Scalar> {
    Some(match name {
        "fadd" | "fmul" => floats.apply(&format!("{}.rn", &name[1..]), &[a, b]),
        "fmin" | "fmax" => floats.apply(&name[1..], &[a, b]),
        "fminimum" | "fmaximum" => floats.propagating(&name[1..4], a, b),
        _ => return None,
    })
}
