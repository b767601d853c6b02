//! The exact meaning of the integer, bit and predicate instructions.

use crate::random::mix;
use crate::value::{Format, Value, mask};

const WORD: Format = Format { width: 32, signed: true };
const NOT_FOUND: u64 = 0xffff_ffff;

/// Which bits of a product an instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Low,
    High,
    Wide,
    Low24,
    High24,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Move,
    Add,
    Subtract,
    AddSaturating,
    SubtractSaturating,
    /// `mul` is this with nothing to add.
    MultiplyAdd(Part),
    MultiplyAddSaturating(Part),
    AbsoluteDifference,
    Divide,
    Remainder,
    Absolute,
    Negate,
    Minimum {
        relu: bool,
    },
    Maximum {
        relu: bool,
    },
    /// The forms for `.u16x2` and `.s16x2`.
    AddHalves,
    MinimumHalves {
        relu: bool,
    },
    MaximumHalves {
        relu: bool,
    },
    And,
    Or,
    Xor,
    Not,
    IsZero,
    LookUp,
    ShiftLeft,
    ShiftRight,
    Funnel {
        left: bool,
        clamp: bool,
    },
    CountOnes,
    LeadingZeros,
    FindHighest {
        as_shift: bool,
    },
    FindNth,
    Reverse,
    Extract,
    Insert,
    Extend {
        clamp: bool,
    },
    Mask {
        clamp: bool,
    },
    /// With the selectors that a named mode uses for each value of the low two bits.
    Permute(Option<[u16; 4]>),
    /// The format is that of the first operand's elements; `first` is the second operand's first byte.
    Dot {
        bytes_signed: bool,
        first: u8,
    },
    Select,
    /// The format is the source's.
    Convert {
        to: Format,
        saturate: bool,
    },
    /// `cvt.pack`. The format is that of each packed field.
    Pack,
}

#[derive(Clone, Copy, Debug)]
pub struct Integer {
    pub operation: Operation,
    pub format: Format,
}

impl Integer {
    /// `unspecified` stands in for a result that PTX leaves open. Bits above the destination are arbitrary.
    #[inline(always)]
    pub fn apply(self, sources: [Value; 4], unspecified: u64) -> Value {
        let [a, b, c, d] = sources;
        let origins = a.origins | b.origins | c.origins | d.origins;
        match self.evaluate([a.bits, b.bits, c.bits, d.bits]) {
            None if self.divides_by_zero(b) => {
                self.zero_division(a.bits, unspecified).joined(Value::derived(0, [a, b]))
            }
            None => Value { bits: unspecified, undefined: u64::MAX, origins },
            Some(bits) if a.undefined | b.undefined | c.undefined | d.undefined == 0 => {
                Value { bits, undefined: 0, origins }
            }
            Some(bits) => Value { bits, undefined: self.undefined_bits([a, b, c, d]), origins },
        }
    }

    #[inline(always)]
    pub fn is_division(self) -> bool {
        matches!(self.operation, Operation::Divide | Operation::Remainder)
    }

    #[inline(always)]
    pub fn divides_by_zero(self, divisor: Value) -> bool {
        self.is_division() && self.format.number(divisor.bits) == 0
    }

    /// The same for a division at any width, as long as its dividend is the same number.
    pub fn division_name(self, dividend: u64) -> u64 {
        mix(matches!(self.operation, Operation::Divide).into(), self.format.extend(dividend))
    }

    /// Some value that both versions get, so that neither can assume a divisor other than zero.
    ///
    /// A 64-bit division may be narrowed to any 32-bit type that its operands fit, so the value must fit
    /// those too. That would hide a wrong claim about the sign of a 32-bit result. So in half of the runs all
    /// 32 bits are free, and a 64-bit result is left undefined instead.
    #[cold]
    fn zero_division(self, dividend: u64, seed: u64) -> Value {
        let number = self.format.number(dividend);
        let hash = mix(seed, self.division_name(dividend));
        let bits = if hash.is_multiple_of(2) { u64::MAX } else { mix(hash, 1) };
        if mix(seed, 2).is_multiple_of(2) {
            return Value { bits, undefined: if self.format.width > 32 { u64::MAX } else { 0 }, origins: 0 };
        }
        let magnitude = number.max(!number);
        let width = [31, 32, 63].into_iter().find(|width| magnitude >> width == 0).unwrap_or(64);
        Value::constant(bits & mask(width))
    }

    /// At least those bits of the result that depend on undefined bits of the sources.
    #[cold]
    fn undefined_bits(self, sources: [Value; 4]) -> u64 {
        use Operation::*;
        let [a, b, c, d] = sources;
        let any = a.undefined | b.undefined | c.undefined | d.undefined;
        // The first `data` sources are only moved about, as the others direct.
        let moved = |data: usize| {
            let directed = sources[data..].iter().all(|source| source.undefined == 0);
            let masks =
                std::array::from_fn(|at| if at < data { sources[at].undefined } else { sources[at].bits });
            self.evaluate(masks).filter(|_| directed).unwrap_or(u64::MAX)
        };
        match self.operation {
            And => any & (a.bits | a.undefined) & (b.bits | b.undefined),
            Or => any & (!a.bits | a.undefined) & (!b.bits | b.undefined),
            Xor | Not | LookUp => any,
            Add | Subtract | Negate | MultiplyAdd(Part::Low) => any | any.wrapping_neg(),
            // Whether the two readings of a large field agree depends on the data.
            Extract if self.format.width == 64 && (b.bits | c.bits) as u32 > 255 => u64::MAX,
            Insert if self.format.width == 64 && (c.bits | d.bits) as u32 > 255 => u64::MAX,
            Move | ShiftLeft | ShiftRight | Reverse | Extract | Extend { .. } => moved(1),
            Convert { saturate: false, .. } => moved(1),
            Funnel { .. } | Insert | Permute(_) | Select => moved(2),
            _ => u64::MAX,
        }
    }

    #[inline(always)]
    fn evaluate(self, [a, b, c, d]: [u64; 4]) -> Option<u64> {
        use Operation::*;
        let (format, width) = (self.format, self.format.width);
        let number = |bits| format.number(bits);
        let amount = b as u32;
        Some(match self.operation {
            Move => a,
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            AddSaturating => format.saturate(number(a) + number(b)),
            SubtractSaturating => format.saturate(number(a) - number(b)),
            MultiplyAdd(part) => product(format, part, a, b).wrapping_add(c),
            MultiplyAddSaturating(part) => format.saturate(number(product(format, part, a, b)) + number(c)),
            AbsoluteDifference => (number(a).abs_diff(number(b)) as u64).wrapping_add(c),
            Divide => divide(format, a, b)?,
            Remainder => a.wrapping_sub(divide(format, a, b)?.wrapping_mul(b)),
            Absolute => number(a).unsigned_abs() as u64,
            Negate => a.wrapping_neg(),
            Minimum { relu } => rectified(number(a).min(number(b)), relu),
            Maximum { relu } => rectified(number(a).max(number(b)), relu),
            AddHalves => halves(format, a, b, |a, b| (a + b) as u64),
            MinimumHalves { relu } => halves(format, a, b, |a, b| rectified(a.min(b), relu)),
            MaximumHalves { relu } => halves(format, a, b, |a, b| rectified(a.max(b), relu)),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Not => !a,
            IsZero => (number(a) == 0).into(),
            LookUp => (0..8).filter(|row| d >> row & 1 == 1).fold(0, |result, row| {
                let literal = |bits: u64, weight: u32| if row & weight == 0 { !bits } else { bits };
                result | literal(a, 4) & literal(b, 2) & literal(c, 1)
            }),
            ShiftLeft => a.checked_shl(amount).unwrap_or(0),
            ShiftRight => (number(a) >> amount.min(64)) as u64,
            Funnel { left, clamp } => {
                let (both, amount) = (b << 32 | a & mask(32), bit_count(c, clamp));
                if left { both << amount >> 32 } else { both >> amount }
            }
            CountOnes => (a & mask(width)).count_ones().into(),
            LeadingZeros => ((a & mask(width)).leading_zeros() - (64 - width)).into(),
            FindHighest { as_shift } => {
                let magnitude = if number(a) < 0 { !number(a) } else { number(a) };
                let found = magnitude.checked_ilog2().map(|at| if as_shift { width - 1 - at } else { at });
                found.map_or(NOT_FOUND, u64::from)
            }
            FindNth => find_nth(a, amount, c as i32)?,
            Reverse => a.reverse_bits() >> (64 - width),
            Extract => with_field(width, b, c, |start, length| match length {
                0 => 0,
                _ => Format { width: length.min(64), ..format }.extend((number(a) >> start.min(64)) as u64),
            })?,
            Insert => with_field(width, c, d, |start, length| {
                let place = |bits: u64| (bits & mask(length)).checked_shl(start).unwrap_or(0);
                b & !place(u64::MAX) | place(a)
            })?,
            Extend { clamp } => match bit_count(b, clamp) {
                0 => 0,
                width => Format { width, ..format }.extend(a),
            },
            Mask { clamp } => mask(bit_count(b, clamp)) << bit_count(a, clamp),
            Permute(mode) => {
                permute(b << 32 | a & mask(32), mode.map_or(c as u16, |table| table[c as usize & 3]))
            }
            Dot { bytes_signed, first } => (0..32 / width).fold(c, |sum, at| {
                let byte =
                    Format { width: 8, signed: bytes_signed }.extend(b >> (8 * (u32::from(first) + at)));
                sum.wrapping_add(format.extend(a >> (width * at)).wrapping_mul(byte))
            }),
            Select => [b, a][c as usize & 1],
            Convert { to, saturate: true } => to.saturate(number(a)),
            Convert { to, saturate: false } => to.extend(format.extend(a)),
            Pack => {
                let narrow = |bits| format.saturate(WORD.number(bits)) & mask(width);
                (c << width | narrow(a)) << width | narrow(b)
            }
        })
    }
}

pub fn product(format: Format, part: Part, a: u64, b: u64) -> u64 {
    let of = |format: Format| format.number(a).wrapping_mul(format.number(b));
    match part {
        Part::Low => a.wrapping_mul(b),
        Part::Wide => format.extend(a).wrapping_mul(format.extend(b)),
        Part::High => (of(format) >> format.width) as u64,
        Part::Low24 => of(Format { width: 24, ..format }) as u64,
        Part::High24 => (of(Format { width: 24, ..format }) >> 16) as u64,
    }
}

/// `None` for a zero divisor, and for the one quotient that does not fit.
fn divide(format: Format, a: u64, b: u64) -> Option<u64> {
    let (a, b) = (format.extend(a), format.extend(b));
    if !format.signed {
        return a.checked_div(b);
    }
    let quotient = (a as i64).checked_div(b as i64)? as u64;
    (format.extend(quotient) == quotient).then_some(quotient)
}

fn halves(format: Format, a: u64, b: u64, combine: impl Fn(i128, i128) -> u64) -> u64 {
    let half =
        |shift: u32| (combine(format.number(a >> shift), format.number(b >> shift)) & mask(16)) << shift;
    half(0) | half(16)
}

fn rectified(number: i128, relu: bool) -> u64 {
    if relu { number.max(0) as u64 } else { number as u64 }
}

fn bit_count(operand: u64, clamp: bool) -> u32 {
    if clamp { (operand as u32).min(32) } else { operand as u32 % 32 }
}

/// At 64 bits, the manual takes the low byte of each operand and `ptxas` takes all of it.
/// `None` where that matters.
fn with_field(width: u32, start: u64, length: u64, result: impl Fn(u32, u32) -> u64) -> Option<u64> {
    let (start, length) = (start as u32, length as u32);
    let by_manual = result(start % 256, length % 256);
    (width < 64 || by_manual == result(start, length)).then_some(by_manual)
}

fn find_nth(bits: u64, base: u32, offset: i32) -> Option<u64> {
    let is_set = |at: &u32| bits >> at & 1 == 1;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    let found = match offset {
        _ if base > 31 => return None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    Some(found.map_or(NOT_FOUND, u64::from))
}

fn permute(bytes: u64, selectors: u16) -> u64 {
    (0..4).fold(0, |result, at| {
        let selector = selectors >> (4 * at);
        let byte = (bytes >> (8 * (selector & 7))) as u8;
        let byte = if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 };
        result | u64::from(byte) << (8 * at)
    })
}
