//! Types, constants, and the choice of operands.

use std::fmt::{self, Display};

use super::Builder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub bits: u32,
    /// Zero for a scalar.
    pub lanes: u32,
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub text: String,
}

impl Type {
    pub fn scalar(bits: u32) -> Self {
        Self { bits, lanes: 0 }
    }

    pub fn of_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    /// The nearest whose lanes have no padding in memory.
    pub fn storable(self) -> Self {
        self.of_bits(if self.lanes > 0 {
            self.bits.next_power_of_two().max(8)
        } else {
            self.bits.next_multiple_of(8)
        })
    }

    pub fn bytes(self) -> u32 {
        (self.bits * self.lanes.max(1)).div_ceil(8)
    }

    /// As in the name of an intrinsic.
    pub fn mangled(self) -> String {
        if self.lanes > 0 { format!("v{}i{}", self.lanes, self.bits) } else { self.to_string() }
    }

    pub fn constant(self, mut lane: impl FnMut(u32) -> u128) -> Value {
        let mut number = |at| (lane(at) << (128 - self.bits)) as i128 >> (128 - self.bits);
        let text = match self.lanes {
            0 => number(0).to_string(),
            _ => {
                let lanes = (0..self.lanes).map(|at| format!("i{} {}", self.bits, number(at)));
                format!("<{}>", Vec::from_iter(lanes).join(", "))
            }
        };
        Value { ty: self, text }
    }

    pub fn splat(self, number: u128) -> Value {
        self.constant(|_| number)
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            0 => write!(out, "i{}", self.bits),
            lanes => write!(out, "<{lanes} x i{}>", self.bits),
        }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.text)
    }
}

impl Builder {
    pub(super) fn bits(&mut self) -> u32 {
        match self.dice.one_in(3) {
            true => 1 + self.dice.below(128),
            false => self.dice.pick(&[32, 8, 16, 64, 1, 128, 32, 24, 4]),
        }
    }

    /// Often that of the latest result, so that steps build on one another.
    pub(super) fn ty(&mut self) -> Type {
        match self.values.last() {
            Some(latest) if self.dice.one_in(2) => latest.ty,
            _ => Type { bits: self.bits(), lanes: self.dice.pick(&[0, 0, 0, 0, 2, 4, 3, 1]) },
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        let mut number = || {
            let power = 1u128 << self.dice.below(ty.bits);
            let any = u128::from(self.dice.word()) << 64 | u128::from(self.dice.word());
            self.dice.pick(&[1, 0, power, power - 1, !0, !(power - 1), 1 << (ty.bits - 1), any, any % 20])
        };
        let (first, is_splat) = (number(), number() % 2 == 0);
        ty.constant(|_| if is_splat { first } else { number() })
    }

    pub(super) fn operand(&mut self, ty: Type) -> Value {
        if self.dice.one_in(4) { self.constant(ty) } else { self.variable(ty) }
    }

    pub(super) fn variable(&mut self, ty: Type) -> Value {
        let skipped = self.dice.below(3) as usize;
        match self.values.iter().rev().filter(|it| it.ty.lanes == ty.lanes).nth(skipped).cloned() {
            Some(earlier) => self.resize(&earlier, ty.bits),
            None => {
                let loaded = self.plain_load(ty.storable());
                self.resize(&loaded, ty.bits)
            }
        }
    }

    pub(super) fn resize(&mut self, value: &Value, bits: u32) -> Value {
        let extension = self.dice.pick(&["zext", "sext"]);
        self.convert(value, extension, bits)
    }

    pub(super) fn convert(&mut self, value: &Value, extension: &str, bits: u32) -> Value {
        if bits == value.ty.bits {
            return value.clone();
        }
        let (ty, cast) = (value.ty.of_bits(bits), if bits < value.ty.bits { "trunc" } else { extension });
        self.define(ty, format!("{cast} {value} to {ty}"))
    }

    pub(super) fn binary(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        self.define(a.ty, format!("{op} {a}, {}", b.text))
    }

    pub(super) fn compare(&mut self, predicate: &str, a: &Value, b: &Value) -> Value {
        self.define(a.ty.of_bits(1), format!("icmp {predicate} {a}, {}", b.text))
    }

    pub(super) fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.define(a.ty, format!("select {condition}, {a}, {b}"))
    }

    /// A number less than `limit`, which fits the type.
    pub(super) fn below(&mut self, ty: Type, limit: u32) -> Value {
        let any = self.variable(ty);
        match limit.is_power_of_two() {
            true => self.binary("and", &any, &ty.splat((limit - 1).into())),
            false => self.binary("urem", &any, &ty.splat(limit.into())),
        }
    }

    pub(super) fn condition(&mut self, lanes: u32) -> Value {
        let ty = Type { bits: self.bits(), lanes };
        let (a, b) = (self.variable(ty), self.operand(ty));
        let predicate = self.dice.pick(&["ult", "slt", "eq", "ne", "ule", "sle", "ugt", "sgt", "uge", "sge"]);
        self.compare(predicate, &a, &b)
    }

    pub(super) fn broadcast(&mut self, scalar: &Value, lanes: u32) -> Value {
        let ty = Type { lanes, ..scalar.ty };
        let first = self.define(ty, format!("insertelement {ty} poison, {scalar}, i32 0"));
        self.define(ty, format!("shufflevector {first}, {ty} poison, <{lanes} x i32> zeroinitializer"))
    }
}
