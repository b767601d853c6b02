//! The kernel being written: its text, its registers, and how operands are chosen.

use std::fmt;

use crate::KERNEL_NAME;
use crate::control::Control;
use crate::dice::Dice;

/// The widths of integer instructions.
pub const WIDTHS: [u32; 4] = [32, 16, 32, 64];

/// Few registers of each width, so that they are reassigned often.
const POOL: u32 = 5;
/// A pool for each power of two up to 64.
const SLOTS: usize = 7 * POOL as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Register {
    pub width: u32,
    number: u32,
}

impl Register {
    fn all(width: u32) -> impl Iterator<Item = Self> {
        (0..POOL).map(move |number| Self { width, number })
    }

    fn slot(self) -> usize {
        (self.width.ilog2() * POOL + self.number) as usize
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = match self.width {
            1 => "p",
            16 => "h",
            32 => "r",
            _ => "rd",
        };
        write!(out, "%{stem}{}", self.number)
    }
}

pub fn ones(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - count.min(64))
}

pub struct Kernel {
    pub dice: Dice,
    pub control: Control,
    /// Whether the target has `szext`, `bmsk` and 128-bit registers.
    pub is_recent: bool,
    text: String,
    /// A guess at how many low bits of each register matter, for masks and extensions to aim at.
    significant: [u32; SLOTS],
    /// The registers written so far, latest last.
    written: Vec<Register>,
    /// One bit for each register: whether it is stored at the end.
    observed: u64,
}

impl Kernel {
    pub fn new(mut dice: Dice) -> Self {
        let is_recent = !dice.one_in(4);
        let header = if is_recent { ".version 8.3\n.target sm_90" } else { ".version 6.5\n.target sm_75" };
        let bounds = dice.pick(&[
            "",
            ".reqntid 128",
            ".reqntid 32, 4",
            ".maxntid 64",
            ".maxntid 16, 16",
            ".reqntid 33",
        ]);
        let text = format!(
            "{header}\n.address_size 64\n\n.shared .align 16 .b8 tile[64];\n\n\
             .func (.reg .b32 result) helper(.reg .b32 value)\n{{\n    add.cc.u32 result, value, value;\n    ret;\n}}\n\n\
             .visible .entry {KERNEL_NAME}(.param .u64 .ptr .global .align 16 input, \
             .param .u64 .ptr .global .align 16 output, .param .align 16 .b8 scalars[64])\n{bounds}\n{{\n"
        );
        let observed = dice.word() | if dice.one_in(2) { dice.word() } else { 0 };
        let (control, written) = Default::default();
        let mut kernel = Self { dice, control, is_recent, text, significant: [0; SLOTS], written, observed };
        kernel.line(format!(".reg .pred %p<{POOL}>, %again; .reg .b8 %c<4>; .reg .b16 %h<{POOL}>; .reg .b32 %r<{POOL}>, %trips, %index;"));
        kernel.line(format!(".reg .b64 %rd<{POOL}>, %in, %out, %address; .reg .f32 %float; .reg .u32 %unsigned; .reg .s32 %signed;"));
        kernel.line(".local .align 16 .b8 scratch[32];");
        if is_recent {
            kernel.line(".reg .b128 %quad;");
        }
        kernel.line("ld.param.u64 %in, [input]; ld.param.u64 %out, [output]; mov.u32 %trips, 0;");
        for register in [16, 32, 64].into_iter().flat_map(Register::all) {
            kernel.initialize(register);
        }
        kernel.line("st.local.v2.b64 [scratch], {%rd0, %rd1}; st.local.v2.b64 [scratch+16], {%rd2, %rd3};");
        for (predicate, tested) in Register::all(1).zip(Register::all(32)) {
            kernel.line(format!("and.b32 %index, {tested}, 1; setp.eq.u32 {predicate}, %index, 0;"));
        }
        kernel
    }

    pub fn roll(&mut self, dice: Dice) {
        self.dice = dice;
    }

    pub fn finish(mut self) -> String {
        self.finish_control();
        let registers = [1, 16, 32, 64].into_iter().flat_map(Register::all).enumerate();
        for (position, register) in registers {
            // The latest results are the likeliest to have been miscompiled unseen.
            if self.observed >> position & 1 == 1
                || self.written.iter().rev().take(2).any(|&late| late == register)
            {
                let address = format!("[%out+{}]", 64 + 8 * position);
                self.line(match register.width {
                    1 => format!("@{register} st.global.u8 {address}, 1;"),
                    width => format!("st.global.b{width} {address}, {register};"),
                });
            }
        }
        self.text + "    ret;\n}\n"
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend(["    ", text.as_ref(), "\n"]);
    }

    /// Writes an instruction, sometimes under a guard.
    pub fn instruction(&mut self, text: impl AsRef<str>) {
        let guard = if self.dice.one_in(10) { format!("@{} ", self.predicate()) } else { String::new() };
        self.line(format!("{guard}{};", text.as_ref()));
    }

    pub fn width(&mut self) -> u32 {
        self.dice.pick(&WIDTHS)
    }

    /// A register to read; often one that was just written, so that chains form.
    pub fn source(&mut self, width: u32) -> Register {
        let mut latest = self.written.iter().rev().filter(|register| register.width == width);
        let recent = latest.nth(self.dice.pick(&[0, 0, 0, 0, 1, 1, 2, usize::MAX, usize::MAX])).copied();
        recent.unwrap_or_else(|| Register { width, number: self.dice.below(POOL) })
    }

    /// A register to write, with about `significant` low bits that matter.
    pub fn destination(&mut self, width: u32, significant: u32) -> Register {
        self.destinations(width, significant, 1)[0]
    }

    /// Up to four different registers to write.
    pub fn destinations(&mut self, width: u32, significant: u32, count: u32) -> Vec<Register> {
        let (first, stride) = (self.dice.below(POOL), 1 + self.dice.below(POOL - 1));
        let registers: Vec<Register> =
            (0..count).map(|lane| Register { width, number: (first + lane * stride) % POOL }).collect();
        registers.iter().for_each(|&register| self.note_write(register, significant));
        registers
    }

    pub fn note_write(&mut self, register: Register, significant: u32) {
        self.significant[register.slot()] = significant.min(register.width);
        self.written.push(register);
    }

    pub fn significant(&self, register: Register) -> u32 {
        self.significant[register.slot()]
    }

    /// A number of bits at, or one off, those that matter in a register.
    pub fn near_significant(&mut self, register: Register) -> u32 {
        self.significant(register).saturating_add_signed(self.dice.pick(&[0, 0, -1, 1])).min(register.width)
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
