//! Widths, signs and constants, mostly at their corners.

use crate::kernel::Kernel;

pub fn ones(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - count.min(64))
}

/// The low `width` bits of a number, as an operand.
pub fn literal(width: u32, bits: u64) -> String {
    format!("{:#x}", bits & ones(width))
}

impl Kernel {
    /// The width of an integer instruction.
    pub fn width(&mut self) -> u32 {
        self.dice.pick(&[32, 16, 32, 64])
    }

    /// `s` or `u`
    pub fn sign(&mut self) -> char {
        self.dice.pick(&['u', 's'])
    }

    /// Mostly the same sign.
    pub fn sign_like(&mut self, sign: char) -> char {
        if self.dice.one_in(4) { self.sign() } else { sign }
    }

    /// The number, or one off.
    pub fn near(&mut self, number: u32) -> u32 {
        number.saturating_add_signed(self.dice.pick(&[0, 0, -1, 1]))
    }

    /// `%p` or `!%p`
    pub fn predicate(&mut self) -> String {
        format!("{}{}", if self.dice.one_in(3) { "!" } else { "" }, self.source(1))
    }

    /// A constant, usually at a corner.
    pub fn constant(&mut self, width: u32) -> u64 {
        let bits = match self.dice.below(8) {
            0 | 1 => self.dice.below(3).into(),
            2 => self.dice.below(40).into(),
            3 => ones(self.dice.below(width + 1)),
            4 => 1 << self.dice.below(width),
            5 => self.dice.pick(&[
                0xff,
                0xffff,
                0x00ff_00ff_00ff_00ff,
                0x0f0f_0f0f_0f0f_0f0f,
                0xffff_ffff,
                1 << (width - 1),
            ]),
            6 => ones(self.dice.below(width)) << self.dice.below(width),
            _ => self.dice.word(),
        };
        (if self.dice.one_in(5) { !bits } else { bits }) & ones(width)
    }

    /// A register or a constant.
    pub fn operand(&mut self, width: u32) -> String {
        if self.dice.one_in(3) {
            format!("{:#x}", self.constant(width))
        } else {
            self.source(width).to_string()
        }
    }

    /// A shift amount, position or length: often a whole number of bytes, or at the edge of `width`.
    pub fn count(&mut self, width: u32) -> u32 {
        match self.dice.below(4) {
            0 => 8 * self.dice.below(width / 8),
            1 => self.dice.pick(&[0, 1, width / 2, width - 1, width, width + 1, 255]),
            _ => self.dice.below(width),
        }
    }

    /// The same, or a register.
    pub fn amount(&mut self, width: u32) -> String {
        if self.dice.one_in(4) { self.source(32).to_string() } else { self.count(width).to_string() }
    }
}

pub fn braces(parts: &[impl ToString]) -> String {
    format!("{{{}}}", parts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}
