//! The state of a thread, and how instructions read and write it.

use crate::launch::Launch;
use crate::memory::Memory;
use crate::operand::{self, Address, Predicate, Real, Registers, Sign, Source, Term};
use crate::run::Reason;
use crate::value::{Sum, Value, mask};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Word {
    bits: u32,
    undefined: u32,
}

/// An instruction either works on [`Value`]s and so tracks each undefined bit, or reads plain numbers. Its result is
/// then wholly undefined if any of those was in part.
pub struct Thread<'a> {
    pub launch: &'a Launch,
    pub memory: Memory<'a>,
    pub registers: [Word; operand::REGISTERS],
    pub predicates: [Value; operand::PREDICATES],
    /// The index of the next instruction, or `None` after the last.
    pub next: Option<usize>,
    /// What the latest barrier with a reduction gave.
    pub barrier_result: Value,
    /// Every integer division starts by converting its divisor to a float, rounding up.
    pub has_rounded_zero_up: bool,
    guard_is_undefined: bool,
    has_read_undefined: bool,
}

impl<'a> Thread<'a> {
    pub fn new(launch: &'a Launch, memory: Memory<'a>) -> Self {
        let mut registers = [Word { bits: 0, undefined: u32::MAX }; operand::REGISTERS];
        registers[operand::ZEROS..].fill(Word { bits: 0, undefined: 0 });
        let mut predicates = [Value::UNDEFINED.field(0, 1); operand::PREDICATES];
        predicates[operand::TRUE] = Value::new(1);
        Self {
            launch,
            memory,
            registers,
            predicates,
            next: Some(0),
            barrier_result: Value::UNDEFINED,
            has_rounded_zero_up: false,
            guard_is_undefined: false,
            has_read_undefined: false,
        }
    }

    /// Whether an instruction with this guard runs. Under an undefined one it does, and writes undefined values.
    pub fn begin(&mut self, guard: Predicate) -> bool {
        let guard = self.flag(guard);
        (self.guard_is_undefined, self.has_read_undefined) = (guard.undefined != 0, false);
        guard != Value::ZERO
    }

    /// Ends the run if the guard, or any plain number read so far, was undefined.
    pub fn require_defined(&self) -> Result<(), Reason> {
        if self.guard_is_undefined || self.has_read_undefined { Err(Reason::Undefined) } else { Ok(()) }
    }

    /// One register or two.
    pub fn get(&self, registers: Registers) -> Value {
        let word = |index: usize| {
            let Word { bits, undefined } = self.registers[index % operand::REGISTERS];
            Value { bits: bits.into(), undefined: undefined.into() }
        };
        let low = word(registers.first);
        if registers.words == 1 { low } else { low.with_field(32, 32, word(registers.first + 1)) }
    }

    /// One register or two.
    pub fn set(&mut self, target: Registers, value: Value) {
        let Value { bits, undefined } = if self.guard_is_undefined { Value::UNDEFINED } else { value };
        let word = |shift: u32| Word { bits: (bits >> shift) as u32, undefined: (undefined >> shift) as u32 };
        self.registers[target.first % operand::REGISTERS] = word(0);
        if target.words > 1 {
            self.registers[(target.first + 1) % operand::REGISTERS] = word(32);
        }
    }

    pub fn value(&self, source: Source) -> Value {
        match source {
            Source::Registers(registers) => self.get(registers),
            Source::Immediate(value) => value,
            Source::Constant { bank, offset, size } => {
                self.memory.constants.read(bank, offset.into(), size.into())
            }
        }
    }

    pub fn flag(&self, predicate: Predicate) -> Value {
        let flag = self.predicates[predicate.index];
        Value { bits: flag.bits ^ u64::from(predicate.is_negated), ..flag }
    }

    pub fn set_flag(&mut self, target: Predicate, value: Value) {
        self.predicates[target.index] =
            if self.guard_is_undefined { Value::UNDEFINED } else { value }.field(0, 1);
    }

    /// Negation inverts and adds one, and so gives the carry of a subtraction.
    pub fn add(&self, sum: Sum, term: Term) -> Sum {
        let value = self.value(term.source);
        match term.sign {
            Sign::Plain => sum.plus(value),
            Sign::Inverted => sum.plus(value.inverted(term.width)),
            Sign::Negated => sum.plus(value.inverted(term.width)).plus(Value::new(1)),
        }
    }

    pub fn term(&self, term: Term) -> Value {
        self.add(Sum::default(), term).value().field(0, term.width)
    }

    /// Reads a value as a plain number.
    pub fn plain(&mut self, value: Value) -> u64 {
        self.has_read_undefined |= value.undefined != 0;
        value.bits
    }

    pub fn bits(&mut self, source: Source) -> u64 {
        self.plain(self.value(source))
    }

    pub fn holds(&mut self, predicate: Predicate) -> bool {
        self.plain(self.flag(predicate)) != 0
    }

    pub fn address(&mut self, Address { registers: [first, second], scale, offset }: Address) -> u64 {
        let [first, second] = [first, second].map(|registers| self.plain(self.get(registers)));
        first.wrapping_mul(scale).wrapping_add(second).wrapping_add(offset)
    }

    /// The bits of a float, after its `-` and `|`.
    pub fn real_bits(&self, real: Real) -> Value {
        let width = real.format.width();
        let kept = mask(width - u32::from(real.is_absolute));
        let value = self.value(real.source).moved(|bits| bits >> real.start & kept);
        Value { bits: value.bits ^ u64::from(real.is_negated) << (width - 1), ..value }
    }

    pub fn real(&mut self, real: Real, flushes: bool) -> f64 {
        let bits = self.plain(self.real_bits(real));
        real.format.decode(if flushes { real.format.flushed(bits) } else { bits })
    }

    /// A result of the plain numbers read since the previous result.
    pub fn result(&mut self, bits: u64) -> Value {
        if std::mem::take(&mut self.has_read_undefined) { Value::UNDEFINED } else { Value::new(bits) }
    }

    /// A value that the plain numbers read since the previous result have steered.
    pub fn steered(&mut self, value: Value) -> Value {
        Value { undefined: value.undefined | self.result(0).undefined, ..value }
    }

    pub fn set_result(&mut self, target: Registers, bits: u64) {
        let result = self.result(bits);
        self.set(target, result);
    }
}
