//! Conversions to and from floats. Each rounds once.

use ptx_opt_ir::{Float, FloatPredicate, IntegerOp, Predicate};
use ptx_opt_known_bits::word::mask;

use super::{Floats, Scalar, register_width, sign, when};

impl Floats<'_> {
    /// From another format into this one.
    pub fn convert(self, from: Float, value: Scalar) -> Scalar {
        let (code, to, source) = (self.code, self.format, self.exactly(from));
        let singles = self.exactly(Float::Single);
        match (from, to) {
            (Float::Brain, Float::Single) => code.shift_left(code.any_width(value, 32), 16),
            (Float::Brain, _) => self.unflushed().convert(Float::Single, singles.convert(from, value)),
            (Float::Single, Float::Brain) if code.target.machine < 80 => {
                let tie_break = code.and(code.shift_right(value, 16, false), value.like(1));
                let rounded =
                    code.shift_right(code.add(code.add(value, value.like(0x7fff)), tie_break), 16, false);
                code.select(
                    singles.compare(FloatPredicate::Uno, value, value),
                    self.number(f64::NAN),
                    code.any_width(rounded, 16),
                )
            }
            (Float::Double, Float::Brain) if code.target.machine < 90 => {
                let value = source.operand(value);
                self.through_odd(|mode| code.compute(32, format_args!("cvt.{mode}.f32.f64"), &[value]))
            }
            _ => {
                let rounding = when(to.width() < from.width(), ".rn");
                let flush = self.flush(if to == Float::Double { from } else { to });
                let mnemonic = format_args!("cvt{rounding}{flush}.{}.{}", to.short_name(), from.short_name());
                code.compute(to.width(), mnemonic, &[source.operand(value)])
            }
        }
    }

    /// The same for each lane, and for two at once where the machine can.
    pub fn convert_lanes(self, from: Float, lanes: &[Scalar]) -> Vec<Scalar> {
        let (code, width) = (self.code, self.format.width());
        let takes_pairs = from == Float::Single && width == 16 && code.target.machine >= 80;
        let results = lanes.chunks(if takes_pairs { 2 } else { 1 }).map(|chunk| match *chunk {
            [low, high] => {
                let sources = [high, low].map(|it| self.exactly(from).operand(it));
                code.compute(32, format_args!("cvt.rn.{}x2.f32", self.format.short_name()), &sources)
            }
            _ => self.convert(from, chunk[0]),
        });
        code.split(&Vec::from_iter(results), width)
    }

    /// By way of a single that is made odd if it is inexact, so that the second rounding sees no false tie.
    /// `rounded` gives the single in a mode such as `rz`.
    pub(super) fn through_odd(self, rounded: impl Fn(&str) -> Scalar) -> Scalar {
        let (code, singles) = (self.code, self.exactly(Float::Single));
        let [cut, below, above] = ["rz", "rm", "rp"].map(rounded);
        let is_inexact = singles.compare(FloatPredicate::One, below, above);
        self.convert(Float::Single, code.or(cut, code.resize(is_inexact, false, 32)))
    }

    pub fn of_integer(self, value: Scalar, is_signed: bool) -> Scalar {
        let code = self.code;
        let value = code.held(code.extended(value, is_signed));
        let ty = format!("{}{}", sign(is_signed), value.width);
        match self.format {
            _ if value.is_wide() => self.of_wide_integer(value, is_signed),
            Float::Brain if code.target.machine < 90 => {
                let rounded = |mode: &str| code.compute(32, format_args!("cvt.{mode}.f32.{ty}"), &[value]);
                if value.width == 16 {
                    self.convert(Float::Single, rounded("rn"))
                } else {
                    self.through_odd(rounded)
                }
            }
            format => {
                code.compute(format.width(), format_args!("cvt.rn.{}.{ty}", format.short_name()), &[value])
            }
        }
    }

    fn of_wide_integer(self, value: Scalar, is_signed: bool) -> Scalar {
        let (code, doubles) = (self.code, self.exactly(Float::Double));
        let magnitude = if is_signed { code.abs(value) } else { value };
        let zeros = code.extremum(false, false, code.leading_zeros(magnitude), Scalar::word(127));
        // The top bits, made odd if any below them are set. For a narrower format they must fit a double.
        let kept = if self.format == Float::Double { 64 } else { 53 };
        let normal = code.integer(IntegerOp::Shl, magnitude, zeros);
        let is_inexact = code.compare(Predicate::Ne, code.shift_left(normal, kept), normal.like(0));
        let top = code
            .or(code.shift_right(normal, 128 - kept, false).halves()[0], code.resize(is_inexact, false, 64));
        let exponent = code.sub(Scalar::word(1023 + 128 - kept), zeros);
        let scale = code.shift_left(code.resize(exponent, false, 64), 52);
        let scale = if is_signed { doubles.with_sign(scale, value.halves()[1]) } else { scale };
        let double = doubles.apply("mul.rn", &[doubles.of_integer(top, false), scale]);
        if self.format == Float::Double { double } else { self.convert(Float::Double, double) }
    }

    /// Towards zero. What does not fit may give anything.
    pub fn to_integer(self, value: Scalar, is_signed: bool, width: u32) -> Scalar {
        let (code, bits, doubles) = (self.code, register_width(width.max(16)), self.exactly(Float::Double));
        let result = match self.format {
            Float::Brain if code.target.machine < 90 => {
                let singles = self.exactly(Float::Single);
                singles.to_integer(singles.convert(self.format, value), is_signed, width)
            }
            Float::Double if bits == 128 => {
                let magnitude = self.apply("abs", &[value]);
                let high = self.to_integer(
                    self.apply("mul.rn", &[magnitude, self.number(2f64.powi(-64))]),
                    false,
                    64,
                );
                let rest = self
                    .apply("fma.rn", &[self.of_integer(high, false), self.number(-2f64.powi(64)), magnitude]);
                let whole = code.pair(self.to_integer(rest, false, 64), high);
                if is_signed { code.negated_if(code.is_negative(value), whole) } else { whole }
            }
            _ if bits == 128 => doubles.to_integer(doubles.convert(self.format, value), is_signed, width),
            format => {
                let (flush, ty) = (self.flush(format), format.short_name());
                code.compute(
                    bits,
                    format_args!("cvt.rzi{flush}.{}{bits}.{ty}", sign(is_signed)),
                    &[self.operand(value)],
                )
            }
        };
        code.any_width(result, width)
    }

    /// The nearest integer of at most 64 bits towards zero, and 0 for a NaN.
    pub fn to_saturated(self, value: Scalar, is_signed: bool, width: u32) -> Scalar {
        let (code, greatest) = (self.code, mask(width - u32::from(is_signed)));
        let mut result = self.to_integer(value, is_signed, register_width(width.max(16)));
        if width < result.width {
            result = code.extremum(false, is_signed, result, result.like(greatest));
            result =
                if is_signed { code.extremum(true, true, result, result.like(!greatest)) } else { result };
        }
        // The machine gives the least integer for the NaNs of these.
        if self.format == Float::Double || result.width == 64 {
            result = code.select(self.compare(FloatPredicate::Uno, value, value), result.like(0), result);
        }
        code.any_width(result, width)
    }
}
