//! Operands, and how `nvdisasm` spells them.

use crate::ieee::{Format, Rounding};
use crate::value::{Value, mask};

/// All registers lie in one file: ordinary ones, uniform ones, a run of zeros for `RZ` to read, and a run for it to write.
pub const UNIFORM: usize = 256;
pub const ZEROS: usize = 512;
const SINK: usize = 768;
pub const REGISTERS: usize = 1024;

/// Likewise for predicates.
pub const UNIFORM_PREDICATES: usize = 8;
pub const TRUE: usize = 16;
const PREDICATE_SINK: usize = 17;
pub const PREDICATES: usize = 18;

/// The first of `words` registers in a row.
#[derive(Clone, Copy)]
pub struct Registers {
    pub first: usize,
    pub words: usize,
}

impl Registers {
    pub fn parse(text: &str, words: usize) -> Option<Self> {
        let (base, name) = text.strip_prefix('U').map_or((0, text), |name| (UNIFORM, name));
        let number = name.strip_prefix('R')?;
        let (base, number) =
            if number == "Z" { (ZEROS, 0) } else { (base, usize::from(number.parse::<u8>().ok()?)) };
        (number + words < UNIFORM).then_some(Self { first: base + number, words })
    }

    pub fn parse_target(text: &str, words: usize) -> Option<Self> {
        Self::parse(text, words)
            .map(|found| if found.first == ZEROS { Self { first: SINK, words } } else { found })
    }

    /// The part with this index, where each has `words` registers.
    pub fn part(self, index: usize, words: usize) -> Self {
        Self { first: self.first + index * words, words }
    }
}

#[derive(Clone, Copy)]
pub struct Predicate {
    pub index: usize,
    pub is_negated: bool,
}

impl Predicate {
    pub const TRUE: Self = Self { index: TRUE, is_negated: false };
    pub const FALSE: Self = Self { index: TRUE, is_negated: true };
    pub const SINK: Self = Self { index: PREDICATE_SINK, is_negated: false };

    pub fn parse(text: &str) -> Option<Self> {
        let (is_negated, text) = strip(text, '!');
        let (is_uniform, text) = strip(text, 'U');
        let index = match text.as_bytes() {
            b"PT" => TRUE,
            [b'P', digit @ b'0'..=b'6'] => {
                usize::from(digit - b'0') + usize::from(is_uniform) * UNIFORM_PREDICATES
            }
            _ => return None,
        };
        Some(Self { index, is_negated })
    }

    pub fn parse_target(text: &str) -> Option<Self> {
        match Self::parse(text)? {
            Self { is_negated: true, .. } => None,
            Self { index: TRUE, .. } => Some(Self::SINK),
            predicate => Some(predicate),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Source {
    Registers(Registers),
    Immediate(Value),
    Constant { bank: u8, offset: u16, size: u8 },
}

impl Source {
    /// `width` is 32 or 64.
    pub fn parse(text: &str, width: u32) -> Option<Self> {
        if let Some(number) = integer(text) {
            return Some(Self::Immediate(Value::new(number & mask(width))));
        }
        if let Some((bank, offset)) = constant(text) {
            return Some(Self::Constant {
                bank,
                offset: integer(offset)?.try_into().ok()?,
                size: width as u8 / 8,
            });
        }
        Registers::parse(text, width as usize / 32).map(Self::Registers)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Plain,
    Negated,
    Inverted,
}

/// An integer operand with `-` or `~` in front, or neither.
#[derive(Clone, Copy)]
pub struct Term {
    pub source: Source,
    pub sign: Sign,
    pub width: u32,
}

impl Term {
    pub fn parse(text: &str, width: u32) -> Option<Self> {
        let (sign, name) = match text.split_at_checked(1)? {
            ("-", name) if integer(text).is_none() => (Sign::Negated, name),
            ("~", name) => (Sign::Inverted, name),
            _ => (Sign::Plain, text),
        };
        Some(Self { source: Source::parse(name, width)?, sign, width })
    }
}

/// A float in some part of a source.
#[derive(Clone, Copy)]
pub struct Real {
    pub source: Source,
    pub format: Format,
    pub start: u32,
    pub is_absolute: bool,
    pub is_negated: bool,
}

impl Real {
    /// The whole or the low part of the operand, and its selector, such as `H1`.
    pub fn parse(text: &str, format: Format) -> Option<(Self, &str)> {
        let plain = |source| Self { source, format, start: 0, is_absolute: false, is_negated: false };
        if let Some(bits) = float(text, format) {
            return Some((plain(Source::Immediate(Value::new(bits))), ""));
        }
        let (is_negated, text) = strip(text, '-');
        let (is_absolute, text) = strip(text, '|');
        // The closing bar stands before the selector or after it.
        let (name, selector) = text.split_once('.').unwrap_or((text, ""));
        let source = Source::parse(name.trim_end_matches(['|', ' ']), format.width().max(32))?;
        if is_negated && matches!(source, Source::Immediate(_)) {
            return None;
        }
        Some((Self { is_absolute, is_negated, ..plain(source) }, selector.trim_end_matches('|')))
    }
}

/// The sum of two registers, of which the first is scaled, and an offset.
#[derive(Clone, Copy)]
pub struct Address {
    pub registers: [Registers; 2],
    pub scale: u64,
    pub offset: u64,
}

impl Address {
    /// What stands between the brackets. A register has `words` words unless it says otherwise.
    pub fn parse(text: &str, words: usize) -> Option<Self> {
        let mut address = Self { registers: [Registers { first: ZEROS, words }; 2], scale: 1, offset: 0 };
        let mut unused = address.registers.iter_mut().enumerate();
        for term in text.split('+') {
            if let Some(number) = integer(term) {
                address.offset = address.offset.wrapping_add(number);
                continue;
            }
            let (position, registers) = unused.next()?;
            let (name, suffix) = term.split_once('.').unwrap_or((term, ""));
            let words = match suffix {
                "" => words,
                "64" => 2,
                "U32" => 1,
                "X4" | "X8" | "X16" if position == 0 => {
                    address.scale = suffix[1..].parse().ok()?;
                    1
                }
                _ => return None,
            };
            *registers = Registers::parse(name, words)?;
        }
        Some(address)
    }
}

fn strip(text: &str, prefix: char) -> (bool, &str) {
    text.strip_prefix(prefix).map_or((false, text), |rest| (true, rest))
}

pub fn integer(text: &str) -> Option<u64> {
    let (is_negative, text) = strip(text, '-');
    let magnitude = u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()?;
    Some(if is_negative { magnitude.wrapping_neg() } else { magnitude })
}

/// The bits of a float immediate. The listing leaves out the payload of a NaN, so that is the least one.
pub fn float(text: &str, format: Format) -> Option<u64> {
    let (is_negative, text) = strip(text.trim_start_matches('+'), '-');
    let infinity = || format.encode(f64::INFINITY, Rounding::Nearest);
    let magnitude = match text {
        "INF" => infinity(),
        "QNAN" => infinity() | infinity() >> 1,
        "SNAN" => infinity() | 1,
        _ if text.starts_with(|first: char| first.is_ascii_digit()) => {
            format.encode(text.parse().ok()?, Rounding::Nearest)
        }
        _ => return None,
    };
    Some(if is_negative { magnitude | format.sign() } else { magnitude })
}

/// The bank and the address of `c[BANK][ADDRESS]`.
pub fn constant(text: &str) -> Option<(u8, &str)> {
    let (bank, address) = text.strip_prefix("c[")?.strip_suffix(']')?.split_once(']')?;
    Some((integer(bank)?.try_into().ok()?, address.trim_start().strip_prefix('[')?))
}
