//! The scalar types that registers and instructions have.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Predicate,
    /// Untyped, and so accepted wherever its width is.
    Bits,
    Unsigned,
    Signed,
    Float,
    /// A half, a brain float, or two of either in one register.
    SmallFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    pub width: u32,
}

impl Type {
    pub const PREDICATE: Self = Self::new(Kind::Predicate, 1);

    pub const fn new(kind: Kind, width: u32) -> Self {
        Self { kind, width }
    }

    pub fn integer(signed: bool, width: u32) -> Self {
        Self::new(if signed { Kind::Signed } else { Kind::Unsigned }, width)
    }

    /// The type that any register of this width fits.
    pub fn untyped(width: u32) -> Self {
        if width == 1 { Self::PREDICATE } else { Self::new(Kind::Bits, width) }
    }

    /// The type that a modifier names, given without its dot.
    pub fn named(name: &str) -> Option<Self> {
        let (kind, width) = match name {
            "pred" => return Some(Self::PREDICATE),
            "b128" => (Kind::Bits, 128),
            "f16" | "bf16" => (Kind::SmallFloat, 16),
            "f16x2" | "bf16x2" => (Kind::SmallFloat, 32),
            "f32" => (Kind::Float, 32),
            "f64" => (Kind::Float, 64),
            _ => {
                let (letter, digits) = name.as_bytes().split_first()?;
                let kind = match letter {
                    b'b' => Kind::Bits,
                    b'u' => Kind::Unsigned,
                    b's' => Kind::Signed,
                    _ => return None,
                };
                let width = match digits {
                    b"8" => 8,
                    b"16" => 16,
                    b"32" => 32,
                    b"64" => 64,
                    _ => return None,
                };
                (kind, width)
            }
        };
        Some(Self::new(kind, width))
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    /// Whether a register of this type can be the result of an instruction of that one.
    pub fn fits(self, result: Self) -> bool {
        self.kind == Kind::Bits || self == result || !(self.is_float() || result.is_float())
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::SmallFloat)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.width) {
            (Kind::Predicate, _) => out.write_str("pred"),
            (Kind::SmallFloat, 32) => out.write_str("f16x2"),
            (Kind::Bits, width) => write!(out, "b{width}"),
            (Kind::Unsigned, width) => write!(out, "u{width}"),
            (Kind::Signed, width) => write!(out, "s{width}"),
            (Kind::Float | Kind::SmallFloat, width) => write!(out, "f{width}"),
        }
    }
}
