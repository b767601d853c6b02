//! Integer instructions that can work on several narrow lanes of a register.

use crate::decoder::{Action, Decoder, Integer, computes};
use crate::operand::{Predicate, Registers, Sign, Term};
use crate::thread::Thread;
use crate::value::{Value, extend};

fn lane_type(decoder: &mut Decoder) -> Integer {
    let lanes = [
        ("16x2", (16, false)),
        ("U16x2", (16, false)),
        ("S16x2", (16, true)),
        ("U8x4", (8, false)),
        ("S8x4", (8, true)),
    ];
    match decoder.one_of(&lanes) {
        Some((width, is_signed)) => Integer { width, is_signed },
        None => decoder.one_of(&[("U64", false), ("S64", true)]).map_or_else(
            || Integer { width: 32, is_signed: decoder.is_signed() },
            |is_signed| Integer { width: 64, is_signed },
        ),
    }
}

fn lane(thread: &mut Thread, term: Term, start: u32, ty: Integer) -> i128 {
    let bits = thread.plain(thread.value(term.source).field(start, ty.width));
    match term.sign {
        Sign::Plain => extend(bits, ty.width, ty.is_signed),
        Sign::Negated => -extend(bits, ty.width, ty.is_signed),
        Sign::Inverted => extend(!bits, ty.width, ty.is_signed),
    }
}

/// Computes each lane from the position of its first bit.
fn for_lanes(
    thread: &mut Thread,
    target: Registers,
    ty: Integer,
    compute: impl Fn(&mut Thread, u32) -> i128,
) {
    let mut whole = Value::ZERO;
    for start in (0..ty.width.max(32)).step_by(ty.width as usize) {
        let number = compute(thread, start);
        whole = whole.with_field(start, ty.width, thread.result(number as u64));
    }
    thread.set(target, whole);
}

pub fn add(decoder: &mut Decoder) -> Option<Action> {
    let (ty, saturates) = (lane_type(decoder), decoder.has("ISAT"));
    if ty.width == 32 && !saturates {
        return super::arithmetic::add(decoder, 2);
    }
    let (target, a, b) = (decoder.target(32)?, decoder.term(32)?, decoder.term(32)?);
    computes(move |thread| {
        for_lanes(thread, target, ty, |thread, start| {
            let sum = lane(thread, a, start, ty) + lane(thread, b, start, ty);
            if saturates { ty.clamp(sum) } else { sum }
        });
    })
}

/// Takes the least or the greatest.
#[derive(Clone, Copy)]
struct Choice {
    wants_least: Predicate,
    floor: i128,
}

impl Choice {
    fn decode(decoder: &mut Decoder) -> Option<Self> {
        Some(Self {
            wants_least: decoder.predicate()?,
            floor: if decoder.has("RELU") { 0 } else { i128::MIN },
        })
    }

    fn between(self, thread: &mut Thread, a: i128, b: i128) -> i128 {
        if thread.holds(self.wants_least) { a.min(b) } else { a.max(b) }.max(self.floor)
    }
}

pub fn extreme(decoder: &mut Decoder, count: usize) -> Option<Action> {
    let ty = lane_type(decoder);
    let width = ty.width.max(32);
    // From sm_100 on there are two more results, before or after the register. They are only known when unused.
    while decoder.skip(&["PT", "UPT"]) {}
    let target = decoder.target(width)?;
    while decoder.skip(&["PT", "UPT"]) {}
    let plain =
        |decoder: &mut Decoder| Some(Term { source: decoder.source(width)?, sign: Sign::Plain, width });
    let (first, others) = (plain(decoder)?, (1..count).map(|_| plain(decoder)).collect::<Option<Vec<_>>>()?);
    let choice = Choice::decode(decoder)?;
    decoder.skip(&["!PT", "!UPT"]);
    computes(move |thread| {
        for_lanes(thread, target, ty, |thread, start| {
            others.iter().fold(lane(thread, first, start, ty), |best, &other| {
                let other = lane(thread, other, start, ty);
                choice.between(thread, best, other)
            })
        });
    })
}

pub fn add_extreme(decoder: &mut Decoder) -> Option<Action> {
    let ty = lane_type(decoder);
    let (target, terms) = (decoder.target(32)?, [decoder.term(32)?, decoder.term(32)?, decoder.term(32)?]);
    let choice = Choice::decode(decoder)?;
    computes(move |thread| {
        for_lanes(thread, target, ty, |thread, start| {
            let [a, b, c] = terms.map(|term| lane(thread, term, start, ty));
            let [sum, c] = [a + b, c].map(|number| extend(number as u64, ty.width, ty.is_signed));
            choice.between(thread, sum, c)
        });
    })
}

pub fn absolute_difference(decoder: &mut Decoder, width: u32) -> Option<Action> {
    let ty = Integer { width, is_signed: !decoder.has(if width == 8 { "U8" } else { "U32" }) };
    let accumulates = width == 32 || decoder.has("ACC");
    let (target, a, b, c) = (decoder.target(32)?, decoder.term(32)?, decoder.term(32)?, decoder.source(32)?);
    computes(move |thread| {
        let difference =
            |thread: &mut Thread, start| (lane(thread, a, start, ty) - lane(thread, b, start, ty)).abs();
        if accumulates {
            let sum: i128 = (0..32).step_by(width as usize).map(|start| difference(thread, start)).sum();
            let sum = sum as u64 + thread.bits(c);
            thread.set_result(target, sum);
        } else {
            for_lanes(thread, target, ty, difference);
        }
    })
}
