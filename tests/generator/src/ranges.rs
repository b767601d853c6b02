//! Values with a chosen range, which ends at a power of two or just beside one, and work on them.

use crate::comparisons::Comparison;
use crate::kernel::Kernel;
use crate::operands::{literal, ones};
use crate::registers::Register;

/// The numbers of a type with any number of bits, held in a register of `width`.
#[derive(Clone, Copy)]
pub struct Extent {
    pub width: u32,
    pub sign: char,
    pub bits: u32,
}

impl Extent {
    /// The least and the greatest.
    fn ends(self) -> [u64; 2] {
        if self.sign == 's' { [!ones(self.bits - 1), ones(self.bits - 1)] } else { [0, ones(self.bits)] }
    }
}

impl Kernel {
    pub fn extent(&mut self, width: u32) -> Extent {
        let any = 1 + self.dice.below(width);
        let bits = self.dice.pick(&[width / 2, width / 2, width / 2 - 1, width - 1, width / 4, any]);
        Extent { width, sign: self.sign(), bits }
    }

    /// A value that fills about this extent.
    pub fn value_in(&mut self, extent: Extent) -> Register {
        let bits = if self.dice.one_in(4) { self.near(extent.bits) } else { extent.bits };
        let extent = Extent { bits: bits.clamp(1, extent.width), ..extent };
        let Extent { width, sign, bits } = extent;
        if width > 16 && bits <= width / 2 && !self.dice.one_in(3) {
            let half = Extent { width: width / 2, ..extent };
            let narrow = if bits == half.width { self.any_register(bits) } else { self.value_in(half) };
            return self.convert(narrow, sign, width);
        }
        let source = self.any_register(width);
        let value = match self.dice.below(6) {
            0 if sign == 'u' => {
                self.temporary(width, &format!("and.b{width}"), format!("{source}, {:#x}", ones(bits)))
            }
            0 | 1 => {
                self.temporary(width, &format!("shr.{sign}{width}"), format!("{source}, {}", width - bits))
            }
            _ => {
                let [low, high] =
                    extent.ends().map(|end| end.wrapping_add_signed(self.dice.pick(&[0, 0, 0, 0, 1, -1])));
                return self.value_between(source, sign, [low, high]);
            }
        };
        self.note_write(value, bits);
        value
    }

    /// Brings a value into a range, or lets only the threads go on in which it lies there.
    pub fn value_between(&mut self, source: Register, sign: char, ends: [u64; 2]) -> Register {
        let width = source.width;
        let [low, high] = ends.map(|end| literal(width, end));
        let needs_low = sign == 's' || ends[0] != 0;
        let value = match self.dice.below(4) {
            0 => {
                let condition = self.any_register(1);
                self.temporary(width, &format!("selp.b{width}"), format!("{low}, {high}, {condition}"))
            }
            1 | 2 => {
                let below = self.temporary(width, &format!("min.{sign}{width}"), format!("{source}, {high}"));
                match needs_low {
                    true => self.temporary(width, &format!("max.{sign}{width}"), format!("{below}, {low}")),
                    false => below,
                }
            }
            _ => {
                self.require_between(source, sign, ends);
                source
            }
        };
        let edge = ends[usize::from(!self.dice.one_in(4))];
        self.note_edge(value, edge);
        value
    }

    fn require_between(&mut self, value: Register, sign: char, [low, high]: [u64; 2]) {
        let width = value.width;
        let (test, beyond) = self.dice.pick(&[("le", 0), ("lt", 1)]);
        if low != 0 && self.dice.one_in(2) {
            // One unsigned test does for both ends.
            let a =
                self.temporary(width, &format!("sub.s{width}"), format!("{value}, {}", literal(width, low)));
            let b = literal(width, high.wrapping_sub(low).wrapping_add(beyond));
            return self.require(Comparison { test, sign: 'u', a, b });
        }
        self.require(Comparison { test, sign, a: value, b: literal(width, high.wrapping_add(beyond)) });
        if sign == 's' || low != 0 {
            self.require(Comparison { test: "ge", sign, a: value, b: literal(width, low) });
        }
    }

    /// Extends or truncates a value.
    pub fn convert(&mut self, value: Register, sign: char, width: u32) -> Register {
        let result = self.temporary(width, &format!("cvt.{sign}{width}.{sign}{}", value.width), value);
        self.note_write(result, self.significant(value));
        result
    }

    /// Leaves a value with a range in the pool.
    pub fn confine(&mut self) {
        let width = self.width();
        let extent = self.extent(width);
        let value = self.value_in(extent);
        self.keep(value);
    }

    /// An operation that a narrower one, or one of the other sign, could do if the operands allow.
    pub fn operation_in_range(&mut self) {
        let width = self.dice.pick(&[64, 32, 64, 64, 64, 16]);
        let extent = self.extent(width);
        let a = self.value_in(extent);
        let b = match self.dice.below(6) {
            0 => literal(width, self.near_edge(a)),
            1 => {
                let other = self.extent(width);
                self.value_in(other).to_string()
            }
            _ => self.value_in(extent).to_string(),
        };
        let sign = self.sign_like(extent.sign);
        let (stem, operands) = match self.dice.below(16) {
            0..=2 => return self.compare(a, &b, sign),
            3 | 4 => return self.divide(a, &b, sign),
            5 => return self.convert_to_float(a),
            6 | 7 => (format!("{}.{sign}", self.dice.pick(&["min", "max"])), format!("{a}, {b}")),
            8..=10 => {
                (self.dice.pick(&["mul.lo.s", "add.s", "mul.lo.s", "sub.s"]).into(), format!("{a}, {b}"))
            }
            11 => (self.dice.pick(&["and.b", "or.b", "xor.b"]).into(), format!("{a}, {b}")),
            12 => ("selp.b".into(), format!("{a}, {b}, {}", self.predicate())),
            13 => (format!("shr.{sign}"), format!("{a}, {}", self.amount(width / 2))),
            14 => {
                let room = self.near((width / 2).saturating_sub(extent.bits));
                (
                    "shl.b".into(),
                    format!("{a}, {}", if self.dice.one_in(2) { room } else { self.count(width / 2) }),
                )
            }
            _ => (self.dice.pick(&["abs.s", "neg.s"]).into(), a.to_string()),
        };
        let result = self.intermediate(width, &format!("{stem}{width}"), operands);
        self.note_write(result, extent.bits);
        self.consume(result);
    }

    /// Uses all of a result or its low half, or asks about its range.
    pub fn consume(&mut self, value: Register) {
        let (width, sign) = (value.width, self.sign());
        match self.dice.below(4) {
            0 if width > 16 => _ = self.result(width / 2, &format!("cvt.u{}.u{width}", width / 2), value),
            1 => {
                let bound = literal(width, self.near_edge(value));
                self.compare(value, &bound, sign);
            }
            _ => _ = self.keep(value),
        }
        self.observe_latest();
    }
}
