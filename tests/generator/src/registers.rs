//! The kernel's registers, and how an instruction comes by those that it reads and writes.
//!
//! A register of the pool always has a value. A temporary is written and read within one step, so no branch
//! can lead past its first write.

use std::collections::HashMap;
use std::fmt;

use crate::kernel::Kernel;
use crate::operands::ones;

/// Few registers of each width, so that they are reassigned often.
const POOL: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register {
    pub width: u32,
    number: u32,
}

impl Register {
    pub fn pool(width: u32) -> impl Iterator<Item = Self> {
        (0..POOL).map(move |number| Self { width, number })
    }

    pub fn is_temporary(self) -> bool {
        self.number >= POOL
    }
}

fn stem(width: u32) -> &'static str {
    match width {
        1 => "%p",
        16 => "%h",
        32 => "%r",
        _ => "%rd",
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", stem(self.width), self.number)
    }
}

/// What a register probably holds, for masks, extensions and comparisons to aim at.
#[derive(Clone, Copy)]
struct Guess {
    /// How many low bits matter.
    significant: u32,
    /// One end of its range.
    edge: u64,
}

#[derive(Default)]
pub struct Registers {
    guesses: HashMap<Register, Guess>,
    /// The pool's registers that have been written or tested, latest last.
    recent: Vec<Register>,
    temporaries: u32,
}

impl Registers {
    pub fn declarations(&self) -> String {
        let count = POOL + self.temporaries;
        [(1, "pred"), (16, "b16"), (32, "b32"), (64, "b64")]
            .map(|(width, ty)| format!(".reg .{ty} {}<{count}>;", stem(width)))
            .join(" ")
    }

    pub fn latest(&self) -> impl Iterator<Item = Register> {
        self.recent.iter().rev().copied()
    }
}

impl Kernel {
    /// A register to read; often one that was just written, so that chains form.
    pub fn source(&mut self, width: u32) -> Register {
        let age = self.dice.pick(&[0, 0, 0, 0, 1, 1, 2, usize::MAX, usize::MAX]);
        let recent = self.registers.latest().filter(|register| register.width == width).nth(age);
        recent.unwrap_or_else(|| self.any_register(width))
    }

    pub fn any_source(&mut self) -> Register {
        let width = self.width();
        self.source(width)
    }

    pub fn any_register(&mut self, width: u32) -> Register {
        Register { width, number: self.dice.below(POOL) }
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

    pub fn new_temporary(&mut self, width: u32) -> Register {
        let register = Register { width, number: POOL + self.registers.temporaries };
        self.registers.temporaries += 1;
        self.note_write(register, width);
        register
    }

    /// Writes an instruction whose result goes to a new temporary.
    pub fn temporary(&mut self, width: u32, mnemonic: &str, operands: impl fmt::Display) -> Register {
        let result = self.new_temporary(width);
        self.line(format!("{mnemonic} {result}, {operands};"));
        result
    }

    /// Writes an instruction whose result goes to the pool, sometimes under a guard.
    pub fn result(&mut self, width: u32, mnemonic: &str, operands: impl fmt::Display) -> Register {
        let result = self.destination(width, width);
        self.instruction(format!("{mnemonic} {result}, {operands}"));
        result
    }

    /// Either. In the pool, a value may overwrite an operand, or have readers later on.
    pub fn intermediate(&mut self, width: u32, mnemonic: &str, operands: impl fmt::Display) -> Register {
        match self.dice.one_in(6) {
            true => self.result(width, mnemonic, operands),
            false => self.temporary(width, mnemonic, operands),
        }
    }

    /// Puts a value in the pool, where later steps find it.
    pub fn keep(&mut self, value: Register) -> Register {
        let kept = self.result(value.width, &format!("mov.b{}", value.width), value);
        self.note_write(kept, self.significant(value));
        kept
    }

    /// Gives a register another value in the middle of an idiom, now and then.
    pub fn sometimes_overwrite(&mut self, register: Register) {
        if self.dice.one_in(12) {
            self.instruction(format!("xor.b{} {register}, {register}, 0x155", register.width));
        }
    }

    pub fn note_write(&mut self, register: Register, significant: u32) {
        let significant = significant.min(register.width);
        self.note(register, Guess { significant, edge: ones(significant) });
    }

    pub fn note_edge(&mut self, register: Register, edge: u64) {
        let edge = edge & ones(register.width);
        self.note(register, Guess { significant: u64::BITS - edge.leading_zeros(), edge });
    }

    fn note(&mut self, register: Register, guess: Guess) {
        self.registers.guesses.insert(register, guess);
        if !register.is_temporary() {
            self.registers.recent.push(register);
        }
    }

    pub fn significant(&self, register: Register) -> u32 {
        self.registers.guesses[&register].significant
    }

    /// A number of bits at, or one off, those that matter in a register.
    pub fn near_significant(&mut self, register: Register) -> u32 {
        self.near(self.significant(register)).min(register.width)
    }

    /// A bound that the facts only just decide, or only just do not.
    pub fn near_edge(&mut self, register: Register) -> u64 {
        let edge = self.registers.guesses[&register].edge;
        edge.wrapping_add_signed(self.dice.pick(&[0, 1, 0, 1, -1, 2])) & ones(register.width)
    }
}
