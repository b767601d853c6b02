//! Recognizes the float instructions whose results PTX defines or bounds.

use std::cmp::Ordering;

use super::mnemonic::{Mnemonic, format};
use crate::float::FloatOperation::{self, *};
use crate::float::ieee::{BF16, Encoding, F16, F32, F64, Rounding};
use crate::float::{Clamps, Float, FloatFormat, INFINITE, NAN, SUBNORMAL, ZERO_OR_NORMAL};

/// With an `i` after it, each rounds to an integer.
const ROUNDINGS: [(&str, Rounding); 4] = [
    ("rn", Rounding::NearestEven),
    ("rz", Rounding::TowardZero),
    ("rm", Rounding::Down),
    ("rp", Rounding::Up),
];
/// The modifiers that mean the same in every instruction.
const COMMON_MODIFIERS: [&str; 4] = ["ftz", "sat", "relu", "satfinite"];

/// The instruction and the number of its sources.
pub fn decode(mnemonic: &Mnemonic) -> Option<(Float, usize)> {
    let encodings = encodings(mnemonic);
    let &encoding = encodings.first()?;
    let rounding = mnemonic.words.iter().find_map(|word| rounding(word));
    let is_common = |word: &&str| COMMON_MODIFIERS.contains(word) || self::rounding(word).is_some();
    let others: Vec<_> = mnemonic.words.iter().copied().filter(|word| !is_common(word)).collect();
    let result = mnemonic.types[0];
    let is_pair = result.is_float() && result.width > encoding.width();
    let (format, (operation, count)) = match (mnemonic.opcode, mnemonic.types.len()) {
        ("cvt", 2) if others.is_empty() => {
            (converted(mnemonic, encoding), conversion(mnemonic, &encodings, is_pair)?)
        }
        (opcode, 1) => (
            FloatFormat { encoding, flushes: mnemonic.has("ftz") },
            arithmetic(opcode, &others, encoding, rounding.is_some())?,
        ),
        _ => return None,
    };
    let clamps = Clamps {
        to_unit_interval: mnemonic.has("sat"),
        to_non_negative: mnemonic.has("relu"),
        to_finite: mnemonic.has("satfinite"),
    };
    let rounding = rounding.unwrap_or(Rounding::NearestEven);
    Some((Float { operation, format, is_pair, rounding, clamps }, count))
}

/// How `set`, `setp` or `slct` reads what it compares, if those are floats.
pub fn compared(mnemonic: &Mnemonic) -> Option<FloatFormat> {
    if !mnemonic.source_type().is_float() {
        return None;
    }
    Some(FloatFormat { encoding: encodings(mnemonic).pop()?, flushes: mnemonic.has("ftz") })
}

/// Those of the float types in order. The parser's types do not tell `.f16` from `.bf16`.
fn encodings(mnemonic: &Mnemonic) -> Vec<Encoding> {
    let named = |word| match word {
        "f16" | "f16x2" => Some(F16),
        "bf16" | "bf16x2" => Some(BF16),
        "f32" => Some(F32),
        "f64" => Some(F64),
        _ => None,
    };
    mnemonic.text.split('.').skip(1).filter_map(named).collect()
}

fn rounding(word: &str) -> Option<Rounding> {
    let direction = word.strip_suffix('i').unwrap_or(word);
    ROUNDINGS.iter().find(|row| row.0 == direction).map(|row| row.1)
}

fn arithmetic(
    opcode: &str,
    modifiers: &[&str],
    encoding: Encoding,
    is_rounded: bool,
) -> Option<(FloatOperation, usize)> {
    Some(match (opcode, modifiers) {
        ("add", []) => (Add, 2),
        ("sub", []) => (Subtract, 2),
        ("mul", []) => (Multiply, 2),
        ("fma" | "mad", []) if is_rounded => (MultiplyAdd, 3),
        ("div", []) if is_rounded => (Divide, 2),
        ("rcp", []) if is_rounded => (Reciprocal, 1),
        ("rcp", ["approx"]) if encoding == F32 => (ApproximateReciprocal, 1),
        ("sqrt", []) if is_rounded => (SquareRoot, 1),
        ("neg", []) => (Negate, 1),
        ("abs", []) => (Absolute, 1),
        ("copysign", []) => (CopySign, 2),
        ("min" | "max", [] | ["NaN"]) => {
            let keeps = if opcode == "min" { Ordering::Less } else { Ordering::Greater };
            (Extremum { keeps, propagates_nan: !modifiers.is_empty() }, 2)
        }
        ("testp", [property]) => (Test(classes(property)?), 1),
        _ => return None,
    })
}

fn classes(property: &str) -> Option<u8> {
    Some(match property {
        "finite" => ZERO_OR_NORMAL | SUBNORMAL,
        "infinite" => INFINITE,
        "number" => !NAN,
        "notanumber" => NAN,
        "normal" => ZERO_OR_NORMAL,
        "subnormal" => SUBNORMAL,
        _ => return None,
    })
}

/// In a conversion, `.ftz` is about `.f32` alone.
fn converted(mnemonic: &Mnemonic, encoding: Encoding) -> FloatFormat {
    FloatFormat { encoding, flushes: mnemonic.has("ftz") && encoding == F32 }
}

fn conversion(mnemonic: &Mnemonic, encodings: &[Encoding], is_pair: bool) -> Option<(FloatOperation, usize)> {
    let result = mnemonic.types[0];
    let source = mnemonic.source_type();
    let to_integral = mnemonic.words.iter().any(|word| word.ends_with('i'));
    Some(match *encodings {
        [_, F32] if is_pair => (Pack { from: converted(mnemonic, F32) }, 2),
        _ if is_pair => return None,
        [F32, BF16] if mnemonic.words.is_empty() => (AppendZeros, 1),
        [_, from] => (FromFloat { from: converted(mnemonic, from), to_integral }, 1),
        [_] if source.is_integer() => (FromInteger(format(source)), 1),
        [_] if result.is_integer() => (ToInteger(format(result)), 1),
        _ => return None,
    })
}
