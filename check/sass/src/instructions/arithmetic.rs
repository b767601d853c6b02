//! Integer sums and products, with their carries.

use crate::decoder::{Action, Decoder, computes};
use crate::operand::{Predicate, Registers, Sign, Source, Term};
use crate::thread::Thread;
use crate::value::Sum;

/// Where a sum and its two carries go.
#[derive(Clone, Copy)]
struct Targets {
    registers: Registers,
    carries: [Option<Predicate>; 2],
}

impl Targets {
    fn decode(decoder: &mut Decoder, width: u32) -> Option<Self> {
        let registers = decoder.target(width)?;
        let mut carry = || if decoder.skip(&["PT", "UPT"]) { None } else { decoder.predicate_target() };
        match [carry(), carry()] {
            // Only the total of the two is known, not which addition gives which.
            [None, Some(_)] => None,
            carries => Some(Self { registers, carries }),
        }
    }

    /// The register takes the bits from `start` on, and the carries are what lies above it.
    fn set(self, thread: &mut Thread, sum: Sum, start: u32) {
        thread.set(self.registers, sum.value().moved(|bits| bits >> start));
        for (count, carry) in (0..).zip(self.carries) {
            if let Some(carry) = carry {
                thread
                    .set_flag(carry, sum.carries_more_than(count, start + 32 * self.registers.words as u32));
            }
        }
    }
}

/// The carries that `.X` adds.
#[derive(Clone, Copy)]
struct CarriesIn(Option<[Predicate; 2]>);

impl CarriesIn {
    fn decode(decoder: &mut Decoder) -> Option<Self> {
        if !decoder.has("X") {
            return Some(Self(None));
        }
        Some(Self(Some([decoder.predicate()?, decoder.predicate().unwrap_or(Predicate::FALSE)])))
    }

    fn sum(self, thread: &Thread) -> Sum {
        self.0.iter().flatten().fold(Sum::default(), |sum, &carry| sum.plus(thread.flag(carry)))
    }
}

pub fn add(decoder: &mut Decoder, count: usize) -> Option<Action> {
    let width = decoder.width();
    let targets = Targets::decode(decoder, width)?;
    let (a, b) = (decoder.term(width)?, decoder.term(width)?);
    let c = if count == 3 { Some(decoder.term(width)?) } else { None };
    let carries = CarriesIn::decode(decoder)?;
    computes(move |thread| {
        let sum = thread.add(thread.add(carries.sum(thread), a), b);
        targets.set(thread, c.map_or(sum, |c| thread.add(sum, c)), 0);
    })
}

pub fn multiply_add(decoder: &mut Decoder) -> Option<Action> {
    // These only name what the operands make of the instruction.
    decoder.allow(&["MOV", "IADD", "SHL"]);
    let is_signed = decoder.is_signed();
    let (width, start) = decoder.one_of(&[("WIDE", (64, 0)), ("HI", (64, 32))]).unwrap_or((32, 0));
    let targets = Targets::decode(decoder, width - start)?;
    let (a, b, c) = (decoder.source(32)?, decoder.source(32)?, decoder.term(width)?);
    let carries = CarriesIn::decode(decoder)?;
    computes(move |thread| {
        let [a, b] = [a, b].map(|factor| thread.value(factor).extended(32, is_signed));
        let sum = thread.add(carries.sum(thread).plus(a.times(b).field(0, width)), c);
        targets.set(thread, sum, start);
    })
}

pub fn shift_add(decoder: &mut Decoder) -> Option<Action> {
    let (is_high, extends) = (decoder.has("HI"), decoder.has("SX32"));
    let targets = Targets::decode(decoder, 32)?;
    let (low, addend) = (decoder.term(32)?, decoder.term(32)?);
    let high = if is_high && !extends { Some(decoder.source(32)?) } else { None };
    let shift = decoder.immediate().filter(|&shift| shift < 32)?;
    let carries = CarriesIn::decode(decoder)?;
    computes(move |thread| {
        let whole = thread.value(low.source).extended(32, extends);
        let whole = high.map_or(whole, |high| whole.with_field(32, 32, thread.value(high)));
        let shifted = whole.moved(|bits| bits << shift).field(if is_high { 32 } else { 0 }, 32);
        // The sign applies after the shift.
        let term = Term { source: Source::Immediate(shifted), ..low };
        targets.set(thread, thread.add(thread.add(carries.sum(thread), term), addend), 0);
    })
}

pub fn absolute(decoder: &mut Decoder) -> Option<Action> {
    let (target, source) = (decoder.target(32)?, decoder.source(32)?);
    computes(move |thread| {
        let number = thread.bits(source) as i32;
        thread.set_result(target, number.unsigned_abs().into());
    })
}

pub fn dot_product(decoder: &mut Decoder) -> Option<Action> {
    let count = decoder.one_of(&[("4A", 4), ("2A", 2)])?;
    let first_byte = if count == 2 { decoder.one_of(&[("LO", 0), ("HI", 2)])? } else { 0 };
    let (left, right) = (decoder.integer_type()?, decoder.integer_type()?);
    let (target, a, b, c) =
        (decoder.target(32)?, decoder.source(32)?, decoder.source(32)?, decoder.term(32)?);
    if left.width * count != 32 || right.width != 8 || c.sign == Sign::Inverted {
        return None;
    }
    computes(move |thread| {
        let (a, b) = (thread.value(a), thread.value(b));
        let sum = (0..count).fold(thread.add(Sum::default(), c), |sum, lane| {
            let a = a.field(lane * left.width, left.width).extended(left.width, left.is_signed);
            let b = b.field(8 * (first_byte + lane), 8).extended(8, right.is_signed);
            sum.plus(a.times(b))
        });
        thread.set(target, sum.value());
    })
}
