//! Float arithmetic.

use std::f64::consts::TAU;

use crate::decoder::{Action, Decoder, computes};
use crate::ieee::{Format, Rounding};
use crate::operand::{Real, Source};
use crate::thread::Thread;
use crate::value::{Value, mask};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Multiply,
    Fused,
}

impl Operation {
    /// Its two or three operands. The third of two repeats the second.
    pub fn operands<T: Copy>(self, mut next: impl FnMut() -> Option<T>) -> Option<[T; 3]> {
        let (a, b) = (next()?, next()?);
        Some([a, b, if self == Self::Fused { next()? } else { b }])
    }
}

/// An operation with its modifiers.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    operation: Operation,
    format: Format,
    rounding: Rounding,
    scale: f64,
    flushes: bool,
    /// The range of the result, whose lower end a NaN becomes if the upper one is finite.
    limits: Option<(f64, f64)>,
}

impl Arithmetic {
    pub fn decode(decoder: &mut Decoder, operation: Operation, format: Format) -> Self {
        let scales = [("D8", 0.125), ("D4", 0.25), ("D2", 0.5), ("M2", 2.0), ("M4", 4.0), ("M8", 8.0)];
        Self {
            operation,
            format,
            rounding: decoder.rounding(),
            scale: if operation == Operation::Multiply {
                decoder.one_of(&scales).unwrap_or(1.0)
            } else {
                1.0
            },
            flushes: decoder.has("FTZ"),
            limits: decoder.one_of(&[("SAT", (0.0, 1.0)), ("RELU", (0.0, f64::INFINITY))]),
        }
    }

    pub fn apply(self, thread: &mut Thread, [a, b, c]: [Real; 3]) -> Value {
        let Self { format, rounding, flushes, .. } = self;
        let (a, b) = (thread.real(a, flushes), thread.real(b, flushes));
        let bits = match self.operation {
            Operation::Add => format.fused([a, 1.0, b], rounding),
            Operation::Multiply => format.product(a * self.scale, b, rounding),
            Operation::Fused => format.fused([a, b, thread.real(c, flushes)], rounding),
        };
        let bits = if flushes { format.flushed(bits) } else { bits };
        let limited = self.limits.map_or(bits, |(least, greatest)| {
            let number = format.decode(bits);
            let is_too_low = number <= least || number.is_nan() && greatest.is_finite();
            format.encode(if is_too_low { least } else { number.clamp(least, greatest) }, rounding)
        });
        thread.result(limited)
    }
}

pub fn arithmetic(decoder: &mut Decoder, operation: Operation, format: Format) -> Option<Action> {
    let arithmetic = Arithmetic::decode(decoder, operation, format);
    let (target, operands) = (decoder.target(format.width())?, operation.operands(|| decoder.real(format))?);
    computes(move |thread| {
        let result = arithmetic.apply(thread, operands);
        thread.set(target, result);
    })
}

/// Two floats in a pair of registers, or one for both lanes.
fn pair(text: &str) -> Option<[Real; 2]> {
    let (real, selector) = Real::parse(text, Format::F32)?;
    let high = match real.source {
        Source::Registers(registers) => Real { source: Source::Registers(registers.part(1, 1)), ..real },
        _ => return selector.is_empty().then_some([real; 2]),
    };
    match selector {
        "F32" => Some([real; 2]),
        "F32x2.HI_LO" => Some([real, high]),
        "F32x2.LO_HI" => Some([high, real]),
        _ => None,
    }
}

pub fn pair_arithmetic(decoder: &mut Decoder, operation: Operation) -> Option<Action> {
    let arithmetic = Arithmetic::decode(decoder, operation, Format::F32);
    let (target, operands) = (decoder.target(64)?, operation.operands(|| decoder.operand(pair))?);
    computes(move |thread| {
        let [low, high] = [0, 1].map(|lane| arithmetic.apply(thread, operands.map(|pair| pair[lane])));
        thread.set(target, low.with_field(32, 32, high));
    })
}

/// Reads the modifiers and the predicate that follow the operands of a minimum or maximum.
pub fn extreme_of(
    decoder: &mut Decoder,
    format: Format,
) -> Option<impl Fn(&mut Thread, &[Real]) -> Value + use<>> {
    let (flushes, keeps_nan, combines_signs) =
        (decoder.has("FTZ"), decoder.has("NAN"), decoder.has("XORSIGN"));
    let wants_least = decoder.predicate()?;
    Some(move |thread: &mut Thread, operands: &[Real]| {
        let wants_least = thread.holds(wants_least);
        let better = |a: f64, b: f64| match (a.is_nan(), b.is_nan()) {
            (false, false) if a.total_cmp(&b).is_lt() == wants_least => a,
            (true, _) if keeps_nan => a,
            (false, true) if !keeps_nan => a,
            _ => b,
        };
        let mut best =
            operands.iter().map(|&operand| thread.real(operand, flushes)).reduce(better).unwrap_or(f64::NAN);
        if combines_signs {
            let signs =
                operands.iter().map(|&operand| thread.real(Real { is_absolute: false, ..operand }, false));
            best = best.copysign(signs.map(|number| 1f64.copysign(number)).product());
        }
        thread.result(format.encode(best, Rounding::Nearest))
    })
}

pub fn extreme(decoder: &mut Decoder, count: usize) -> Option<Action> {
    let target = decoder.target(32)?;
    let operands = (0..count).map(|_| decoder.real(Format::F32)).collect::<Option<Vec<_>>>()?;
    let extreme = extreme_of(decoder, Format::F32)?;
    computes(move |thread| {
        let result = extreme(thread, &operands);
        thread.set(target, result);
    })
}

pub fn select(decoder: &mut Decoder) -> Option<Action> {
    let target = decoder.target(32)?;
    let mut operand = || {
        let mut real = decoder.real(Format::F32)?;
        // This moves bits, and the listing does not give those of a NaN's payload.
        if let Source::Immediate(value) = &mut real.source
            && Format::F32.decode(value.bits).is_nan()
        {
            value.undefined = mask(22);
        }
        Some(real)
    };
    let (a, b, condition) = (operand()?, operand()?, decoder.predicate()?);
    computes(move |thread| {
        thread.set(target, thread.flag(condition).choose(thread.real_bits(a), thread.real_bits(b)))
    })
}

/// Whether a division needs its slow path. That is right for any operands, so only the count depends on the exact limits.
pub fn check_division(decoder: &mut Decoder) -> Option<Action> {
    let (target, operands) =
        (decoder.predicate_target()?, [decoder.real(Format::F32)?, decoder.real(Format::F32)?]);
    computes(move |thread| {
        let [a, b] = operands.map(|operand| thread.real(operand, false));
        let is_ordinary = |number: f64| (1e-18..1e18).contains(&number.abs());
        let is_fast = is_ordinary(b) && (is_ordinary(a) || a.to_bits() == 0 && b > 0.0);
        let result = thread.result((!is_fast).into());
        thread.set_flag(target, result);
    })
}

/// The hardware approximates these. Here they are as exact as the format allows.
pub fn special_function(decoder: &mut Decoder) -> Option<Action> {
    let reciprocal_root: fn(f64) -> f64 = |x| x.sqrt().recip();
    let (function, format) = match decoder.one_of(&[("RSQ64H", reciprocal_root), ("RCP64H", f64::recip)]) {
        Some(function) => (function, Format::F64_HIGH),
        None => {
            let function = decoder.one_of(&[
                ("RSQ", reciprocal_root),
                ("RCP", f64::recip),
                ("SQRT", f64::sqrt),
                ("EX2", f64::exp2),
                ("LG2", f64::log2),
                ("TANH", f64::tanh),
                ("SIN", |turns| (turns.fract() * TAU).sin()),
                ("COS", |turns| (turns.fract() * TAU).cos()),
            ])?;
            (function, decoder.one_of(&[("F16", Format::F16), ("BF16", Format::BF16)]).unwrap_or(Format::F32))
        }
    };
    let (target, source, flushes) = (decoder.target(32)?, decoder.real(format)?, format != Format::F16);
    computes(move |thread| {
        let bits = format.encode(function(thread.real(source, flushes)), Rounding::Nearest);
        thread.set_result(target, if flushes { format.flushed(bits) } else { bits });
    })
}
