//! One number or pointer, and where it is held.

use std::fmt;

use ptx_opt_known_bits::word::{mask, signed};

/// In a register, the bits above its width may be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub width: u32,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// By its number among those of its width.
    Register(u32),
    /// Two registers of 64 bits, the low one first.
    Pair(u32, u32),
    Constant(u128),
    /// A constant that is written as a float.
    Literal(u64),
    Undefined,
}

/// The width and the name of each kind of register.
pub const REGISTERS: [(u32, &str); 4] = [(1, "%p"), (16, "%rs"), (32, "%r"), (64, "%rd")];

/// The width of the register, or of the pair, that holds this many bits.
pub fn register_width(width: u32) -> u32 {
    if width == 1 { 1 } else { width.next_power_of_two().max(16) }
}

/// The position among [`REGISTERS`].
pub fn register_kind(width: u32) -> usize {
    register_width(width).ilog2().saturating_sub(3).min(3) as usize
}

impl Scalar {
    pub const TRUE: Self = Self::constant(1, 1);
    pub const FALSE: Self = Self::constant(1, 0);

    /// Bits above the width are dropped.
    pub const fn constant(width: u32, bits: u128) -> Self {
        Self { width, form: Form::Constant(bits & mask(width)) }
    }

    /// A constant of 32 bits.
    pub const fn word(bits: u32) -> Self {
        Self::constant(32, bits as u128)
    }

    pub fn undefined(width: u32) -> Self {
        Self { width, form: Form::Undefined }
    }

    /// A constant of the same width.
    pub fn like(self, bits: u128) -> Self {
        Self::constant(self.width, bits)
    }

    /// What is undefined counts as zero.
    pub fn as_constant(self) -> Option<u128> {
        match self.form {
            Form::Constant(bits) => Some(bits),
            Form::Literal(bits) => Some(bits.into()),
            Form::Undefined => Some(0),
            Form::Register(_) | Form::Pair(..) => None,
        }
    }

    pub fn register_width(self) -> u32 {
        register_width(self.width)
    }

    pub fn is_wide(self) -> bool {
        self.width > 64
    }

    /// The low and the high 64 bits of a wide one.
    pub fn halves(self) -> [Self; 2] {
        let forms = match self.form {
            Form::Pair(low, high) => [low, high].map(Form::Register),
            Form::Constant(bits) => [bits & mask(64), bits >> 64].map(Form::Constant),
            form => [form; 2],
        };
        forms.map(|form| Self { width: 64, form })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form {
            Form::Register(number) => {
                out.write_str(REGISTERS[register_kind(self.width)].1).and_then(|()| number.fmt(out))
            }
            Form::Pair(low, high) => write!(out, "{{%rd{low}, %rd{high}}}"),
            Form::Constant(bits) => (signed(self.register_width(), bits) as i64).fmt(out),
            Form::Literal(bits) if self.width == 32 => write!(out, "0f{bits:08X}"),
            Form::Literal(bits) => write!(out, "0d{bits:016X}"),
            Form::Undefined => out.write_str("0"),
        }
    }
}
