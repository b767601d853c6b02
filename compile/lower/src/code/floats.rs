//! Float arithmetic. Every instruction names its rounding, so that `ptxas` fuses nothing.

use ptx_opt_ir::{Float, FloatPredicate};

use super::{Code, Form, Scalar, when};

/// Arithmetic in one format.
#[derive(Clone, Copy)]
pub struct Floats<'a> {
    pub(super) code: &'a Code<'a>,
    pub format: Float,
    /// Whether subnormal singles are flushed. That mode is not the one of any other format.
    pub(super) flushes: bool,
}

impl<'a> Code<'a> {
    pub fn floats(&'a self, format: Float) -> Floats<'a> {
        Floats { code: self, format, flushes: self.flushes }
    }
}

impl Floats<'_> {
    pub(super) fn exactly(self, format: Float) -> Self {
        Self { format, flushes: false, ..self }
    }

    pub fn unflushed(self) -> Self {
        self.exactly(self.format)
    }

    /// The modifier for an instruction that reads or writes this format.
    pub(super) fn flush(self, format: Float) -> &'static str {
        when(self.flushes && format == Float::Single, ".ftz")
    }

    pub fn number(self, number: f64) -> Scalar {
        Scalar::constant(self.format.width(), self.format.nearest(number).into())
    }

    pub(super) fn operand(self, value: Scalar) -> Scalar {
        match value.as_constant() {
            Some(bits) if self.format.width() > 16 => Scalar { form: Form::Literal(bits as u64), ..value },
            _ => self.code.held(value),
        }
    }

    /// Whether the machine has the instruction for this format.
    fn is_native(self, name: &str) -> bool {
        let (half, brain) = match name.split('.').next().unwrap_or(name) {
            "add" | "sub" | "mul" | "setp" => (0, 90),
            "fma" | "neg" | "abs" => (0, 80),
            "min" | "max" => (80, 80),
            _ => (u32::MAX, u32::MAX),
        };
        let needed = match self.format {
            Float::Half => half,
            Float::Brain => brain,
            Float::Single | Float::Double => 0,
        };
        self.code.target.machine >= needed
    }

    /// An instruction such as `add.rn`.
    pub fn apply(self, name: &str, operands: &[Scalar]) -> Scalar {
        if !self.is_native(name) {
            return self.emulate(name, operands);
        }
        let (ty, operands) =
            (self.format.short_name(), Vec::from_iter(operands.iter().map(|&it| self.operand(it))));
        let pair = when(operands[0].width > self.format.width(), "x2");
        let (stem, nan) = name.strip_suffix(".NaN").map_or((name, ""), |stem| (stem, ".NaN"));
        let width = if name.starts_with("setp") { 1 } else { operands[0].width };
        // Changing the sign is no arithmetic.
        let flush = when(!matches!(name, "neg" | "abs" | "copysign"), self.flush(self.format));
        self.code.compute(width, format_args!("{stem}{flush}{nan}.{ty}{pair}"), &operands)
    }

    /// Singles are wide enough that rounding through them changes nothing, except for `fma`.
    fn emulate(self, name: &str, operands: &[Scalar]) -> Scalar {
        let (code, first, sign) = (self.code, operands[0], u128::from(self.format.sign()));
        match name {
            "neg" => code.xor(first, first.like(sign)),
            "abs" => code.and(first, first.like(!sign)),
            "fma.rn" => {
                let singles = self.exactly(Float::Single);
                let terms = Vec::from_iter(operands.iter().map(|&it| singles.convert(self.format, it)));
                self.through_odd(|mode| singles.apply(&format!("fma.{mode}"), &terms))
            }
            _ => self.through_singles(operands, |singles, operands| singles.apply(name, operands)),
        }
    }

    fn through_singles(self, operands: &[Scalar], work: impl FnOnce(Floats, &[Scalar]) -> Scalar) -> Scalar {
        let singles = self.exactly(Float::Single);
        match work(singles, &Vec::from_iter(operands.iter().map(|&it| singles.convert(self.format, it)))) {
            bit if bit.width == 1 => bit,
            result => self.convert(Float::Single, result),
        }
    }

    /// The same on each lane of some vectors, and on two at once where the machine can.
    pub fn apply_to_lanes(self, name: &str, vectors: &[&[Scalar]]) -> Vec<Scalar> {
        let (lanes, step) =
            (vectors[0].len(), if self.format.width() == 16 && self.is_native(name) { 2 } else { 1 });
        let results = (0..lanes).step_by(step).map(|first| {
            let operands =
                vectors.iter().map(|vector| self.code.concat(&vector[first..lanes.min(first + step)]));
            self.apply(name, &Vec::from_iter(operands))
        });
        self.code.split(&Vec::from_iter(results), self.format.width())
    }

    pub fn compare(self, predicate: FloatPredicate, a: Scalar, b: Scalar) -> Scalar {
        use FloatPredicate::*;
        let name = match predicate {
            False => return Scalar::FALSE,
            True => return Scalar::TRUE,
            Ord => "setp.num".to_owned(),
            Uno => "setp.nan".to_owned(),
            _ => format!("setp.{}{}", &predicate.name()[1..], when(predicate.name().starts_with('u'), "u")),
        };
        self.apply(&name, &[a, b])
    }

    pub fn divide(self, a: Scalar, b: Scalar, is_approximate: bool) -> Scalar {
        let rounding = if is_approximate && self.format != Float::Double { "approx" } else { "rn" };
        match a == self.number(1.0) {
            true => self.apply(&format!("rcp.{rounding}"), &[b]),
            false => self.apply(&format!("div.{rounding}"), &[a, b]),
        }
    }

    /// What is left of `a` after as many `b` as fit, with the sign of `a`.
    pub fn remainder(self, a: Scalar, b: Scalar, is_approximate: bool) -> Scalar {
        use FloatPredicate::*;
        if self.format.width() == 16 {
            return self.through_singles(&[a, b], |singles, both| {
                singles.remainder(both[0], both[1], is_approximate)
            });
        }
        let (code, exact) = (self.code, self.unflushed());
        let [rest, divisor] = [a, b].map(|it| self.apply("abs", &[it]));
        if is_approximate {
            let times = self.apply("neg", &[self.integral("rzi", self.divide(a, b, true))]);
            return code.select(
                self.compare(Oeq, divisor, self.number(f64::INFINITY)),
                a,
                self.apply("fma.rn", &[times, b, a]),
            );
        }
        let is_valid = code.and(
            exact.compare(Olt, rest, self.number(f64::INFINITY)),
            exact.compare(Ogt, divisor, self.number(0.0)),
        );
        // Long division. Each doubling, halving and subtraction is exact.
        let reduce = || {
            let [step] = code.repeat([divisor], |[step]| {
                let double = exact.apply("add.rn", &[step, step]);
                let fits = exact.compare(Ole, double, rest);
                ([code.select(fits, double, step)], fits)
            });
            let [rest, _] = code.repeat([rest, step], |[rest, step]| {
                let rest =
                    code.select(exact.compare(Oge, rest, step), exact.apply("sub.rn", &[rest, step]), rest);
                ([rest, exact.apply("mul.rn", &[step, self.number(0.5)])], exact.compare(Ogt, step, divisor))
            });
            self.with_sign(rest, a)
        };
        code.either(a.width, is_valid, reduce, || self.number(f64::NAN))
    }

    pub fn with_sign(self, magnitude: Scalar, model: Scalar) -> Scalar {
        let (code, sign) = (self.code, u128::from(self.format.sign()));
        match self.format.width() {
            16 => code.or(code.and(magnitude, model.like(!sign)), code.and(model, model.like(sign))),
            _ => self.apply("copysign", &[model, magnitude]),
        }
    }

    /// `min` or `max`, but a NaN if either operand is one.
    pub fn propagating(self, name: &str, a: Scalar, b: Scalar) -> Scalar {
        match self.format != Float::Double && self.code.target.machine >= 80 {
            true => self.apply(&format!("{name}.NaN"), &[a, b]),
            false => self.code.select(
                self.compare(FloatPredicate::Uno, a, b),
                self.number(f64::NAN),
                self.apply(name, &[a, b]),
            ),
        }
    }

    /// Rounds to a whole number, in a mode such as `rzi`.
    pub fn integral(self, mode: &str, value: Scalar) -> Scalar {
        let (ty, flush) = (self.format.short_name(), self.flush(self.format));
        match self.format == Float::Brain && self.code.target.machine < 90 {
            true => self.through_singles(&[value], |singles, it| singles.integral(mode, it[0])),
            false => self.code.compute(
                value.width,
                format_args!("cvt.{mode}{flush}.{ty}.{ty}"),
                &[self.operand(value)],
            ),
        }
    }

    /// Rounds to a whole number, with ties away from zero.
    pub fn round(self, value: Scalar) -> Scalar {
        let whole = self.integral("rzi", value);
        let fraction = self.apply("abs", &[self.apply("sub.rn", &[value, whole])]);
        let further = self.apply("add.rn", &[whole, self.with_sign(self.number(1.0), value)]);
        self.code.select(self.compare(FloatPredicate::Oge, fraction, self.number(0.5)), further, whole)
    }

    /// `classes` has a bit for each of signalling NaN, quiet NaN, and then -∞ to +∞ by kind.
    pub fn is_in(self, value: Scalar, classes: u128) -> Scalar {
        let (code, format) = (self.code, self.format);
        let (sign, infinity, normal) = (format.sign(), format.infinity(), 1 << format.fraction_width());
        let kinds = [(0, 0), (1, normal - 1), (normal, infinity - 1), (infinity, infinity)];
        let nans = [(infinity + 1, format.quiet_nan() - 1), (format.quiet_nan(), sign - 1)];
        let magnitude = code.and(value, value.like((sign - 1).into()));
        let negative = kinds.iter().rev().map(|&(first, last)| (value, (first + sign, last + sign)));
        let all = nans
            .map(|range| (magnitude, range))
            .into_iter()
            .chain(negative)
            .chain(kinds.map(|range| (value, range)));
        let tests = all.enumerate().filter(|(class, _)| classes >> class & 1 == 1).map(
            |(_, (bits, (first, last)))| {
                code.compare(
                    ptx_opt_ir::Predicate::Ule,
                    code.sub(bits, bits.like(first.into())),
                    bits.like((last - first).into()),
                )
            },
        );
        tests.fold(Scalar::FALSE, |any, test| code.or(any, test))
    }
}
