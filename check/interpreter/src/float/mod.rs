//! The meaning of the float instructions whose results PTX defines or bounds.

pub mod ieee;

use std::cmp::Ordering;

use self::ieee::{Encoding, F64, Number, Rounding};
use crate::random::mix;
use crate::value::{Format, mask};

/// For one seed in this many, an instruction returns the NaN with all bits but the sign, as GPUs mostly do.
const CANONICAL_NAN_INTERVAL: u64 = 8;

/// A float type as one instruction reads or writes it.
#[derive(Clone, Copy)]
pub struct FloatFormat {
    pub encoding: Encoding,
    /// Whether subnormals count as zero.
    pub flushes: bool,
}

impl FloatFormat {
    fn flushed(self, bits: u64) -> u64 {
        if self.flushes { self.encoding.flush(bits) } else { bits }
    }

    fn number(self, bits: u64) -> Number {
        self.encoding.decode(self.flushed(bits))
    }

    pub fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        self.encoding.compare(self.flushed(a), self.flushed(b))
    }
}

/// The classes that `testp` tells apart, as bits of a set.
pub const ZERO_OR_NORMAL: u8 = 1;
pub const SUBNORMAL: u8 = 2;
pub const INFINITE: u8 = 4;
pub const NAN: u8 = 8;

#[derive(Clone, Copy)]
pub enum FloatOperation {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
    Reciprocal,
    ApproximateReciprocal,
    SquareRoot,
    Negate,
    Absolute,
    CopySign,
    /// `min` keeps the lesser operand, and `max` the greater.
    Extremum {
        keeps: Ordering,
        propagates_nan: bool,
    },
    /// Whether the operand is in one of these classes.
    Test(u8),
    FromInteger(Format),
    FromFloat {
        from: FloatFormat,
        to_integral: bool,
    },
    /// Converts two floats, the first to the upper half.
    Pack {
        from: FloatFormat,
    },
    /// `cvt.f32.bf16`, which `ptxas` makes a shift that keeps a NaN's payload.
    AppendZeros,
    ToInteger(Format),
}

/// The modifiers that limit a result.
#[derive(Clone, Copy)]
pub struct Clamps {
    /// `.sat`
    pub to_unit_interval: bool,
    /// `.relu`
    pub to_non_negative: bool,
    /// `.satfinite`
    pub to_finite: bool,
}

#[derive(Clone, Copy)]
pub struct Float {
    pub operation: FloatOperation,
    /// That of the result if it is a float, and otherwise that of the operand.
    pub format: FloatFormat,
    /// Whether the result has two 16-bit halves.
    pub is_pair: bool,
    pub rounding: Rounding,
    pub clamps: Clamps,
}

impl Float {
    /// The low bits of each operand that it reads. [`Self::apply`] must be given no others.
    pub fn operand_width(self) -> u32 {
        match self.operation {
            FloatOperation::FromFloat { from, .. } | FloatOperation::Pack { from } => from.encoding.width(),
            FloatOperation::FromInteger(from) => from.width,
            FloatOperation::AppendZeros => 16,
            _ if self.is_pair => 32,
            _ => self.format.encoding.width(),
        }
    }

    /// `seed` and the operands decide what PTX leaves open: a NaN's bits and an approximation's error.
    pub fn apply(self, operands: [u64; 3], seed: u64) -> u64 {
        if !self.is_pair {
            return self.scalar(operands, seed);
        }
        let [low, high] = match self.operation {
            FloatOperation::Pack { .. } => [[operands[1], 0, 0], [operands[0], 0, 0]],
            _ => [0, 16].map(|shift| operands.map(|bits| bits >> shift & mask(16))),
        };
        self.scalar(low, seed) | self.scalar(high, seed) << 16
    }

    fn scalar(self, operands: [u64; 3], seed: u64) -> u64 {
        use FloatOperation::*;
        let Self { format, rounding, .. } = self;
        let encoding = format.encoding;
        let [a, b, c] = operands;
        let choice = || [a, b, c].into_iter().fold(seed, mix);
        let number = |bits| format.number(bits);
        let exact = match self.operation {
            Add => number(a).plus(number(b), rounding),
            Subtract => number(a).plus(number(b ^ encoding.sign()), rounding),
            Multiply => number(a).times(number(b)),
            MultiplyAdd => number(a).times(number(b)).plus(number(c), rounding),
            Divide => number(a).over(number(b)),
            Reciprocal => Number::integer(1).over(number(a)),
            ApproximateReciprocal => within_one_ulp(encoding, Number::integer(1).over(number(a)), choice()),
            SquareRoot => number(a).square_root(),
            Negate => number(a ^ encoding.sign()),
            Absolute => number(encoding.magnitude(a)),
            Extremum { keeps, propagates_nan } => match format.compare(a, b) {
                None if propagates_nan => Number::Nan,
                None => number(if encoding.is_nan(a) { b } else { a }),
                Some(order) => {
                    // Of two zeros, the negative one is the lesser.
                    let order = order.then((b & encoding.sign()).cmp(&(a & encoding.sign())));
                    number(if order == keeps { a } else { b })
                }
            },
            FromInteger(from) => Number::integer(from.number(a)),
            FromFloat { from, to_integral: true } => from.number(a).integral(rounding),
            FromFloat { from, to_integral: false } | Pack { from } => from.number(a),
            CopySign => return a & encoding.sign() | encoding.magnitude(b),
            AppendZeros => return a << 16,
            Test(classes) => return (class(encoding, a) & classes != 0).into(),
            ToInteger(to) => return self.integer(number(a), to),
        };
        match encoding.encode(exact, rounding) {
            Some(bits) if format.flushes && encoding.is_tiny(exact, rounding) => {
                self.clamped(bits & encoding.sign())
            }
            Some(bits) => self.clamped(bits),
            None if self.clamps.to_unit_interval => 0,
            None if seed.is_multiple_of(CANONICAL_NAN_INTERVAL) => encoding.sign() - 1,
            None => some_nan(encoding, choice()),
        }
    }

    fn clamped(self, bits: u64) -> u64 {
        let encoding = self.format.encoding;
        let Clamps { to_unit_interval, to_non_negative, to_finite } = self.clamps;
        if (to_unit_interval || to_non_negative) && bits & encoding.sign() != 0 {
            0
        } else if to_unit_interval {
            bits.min(encoding.one())
        } else if to_finite && encoding.magnitude(bits) == encoding.infinity() {
            bits - 1
        } else {
            bits
        }
    }

    fn integer(self, number: Number, to: Format) -> u64 {
        match number.to_integer(self.rounding) {
            Some(integer) => to.saturate(integer),
            None if self.format.encoding == F64 || to.width == 64 => to.extend(1 << (to.width - 1)),
            None => 0,
        }
    }
}

fn class(encoding: Encoding, bits: u64) -> u8 {
    match encoding.magnitude(bits).cmp(&encoding.infinity()) {
        Ordering::Greater => NAN,
        Ordering::Equal => INFINITE,
        Ordering::Less if encoding.flush(bits) != bits => SUBNORMAL,
        Ordering::Less => ZERO_OR_NORMAL,
    }
}

/// A payload that depends on every operand keeps a NaN from hiding a wrong one.
fn some_nan(encoding: Encoding, choice: u64) -> u64 {
    let quiet = encoding.least_normal() >> 1;
    (choice | encoding.infinity() | quiet) & mask(encoding.width())
}

/// One of the two floats around `exact`. If that is a normal float itself, it or one of its neighbours.
fn within_one_ulp(encoding: Encoding, exact: Number, choice: u64) -> Number {
    let [Some(below), Some(above)] = [Rounding::Down, Rounding::Up].map(|way| encoding.encode(exact, way))
    else {
        return Number::Nan;
    };
    let has_neighbours =
        (encoding.least_normal() + 1..encoding.infinity()).contains(&encoding.magnitude(below));
    encoding.decode(if below == above && has_neighbours {
        below + choice % 3 - 1
    } else if choice.is_multiple_of(2) {
        below
    } else {
        above
    })
}
