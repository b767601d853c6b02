//! Moves, logic, shifts and bit fields.

use crate::decoder::{Action, Decoder, computes};
use crate::operand::{Predicate, Source, UNIFORM_PREDICATES};
use crate::thread::Thread;
use crate::value::{Value, mask};

pub fn copy(decoder: &mut Decoder) -> Option<Action> {
    let width = decoder.width();
    let (target, source) = (decoder.target(width)?, decoder.source(width)?);
    computes(move |thread| thread.set(target, thread.value(source)))
}

pub fn select(decoder: &mut Decoder) -> Option<Action> {
    let width = decoder.width();
    let (target, a, b) = (decoder.target(width)?, decoder.source(width)?, decoder.source(width)?);
    let condition = decoder.predicate()?;
    computes(move |thread| {
        thread.set(target, thread.flag(condition).choose(thread.value(a), thread.value(b)))
    })
}

fn truth_table(decoder: &mut Decoder) -> Option<u8> {
    decoder.immediate()?.try_into().ok()
}

pub fn logic(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["LUT"]);
    let needs_both = decoder.has("PAND");
    let (test, target) = (decoder.predicate_target(), decoder.target(32)?);
    let sources = [decoder.source(32)?, decoder.source(32)?, decoder.source(32)?];
    let (table, other) = (truth_table(decoder)?, decoder.predicate()?);
    computes(move |thread| {
        let result = Value::look_up(table, sources.map(|source| thread.value(source))).field(0, 32);
        thread.set(target, result);
        if let Some(test) = test {
            let has_one = result.bits & !result.undefined != 0;
            let is_nonzero =
                Value { bits: has_one.into(), undefined: (!has_one && result.undefined != 0).into() };
            let other = thread.flag(other);
            let both = if needs_both {
                other.choose(is_nonzero, Value::ZERO)
            } else {
                other.choose(other, is_nonzero)
            };
            thread.set_flag(test, both);
        }
    })
}

pub fn predicate_logic(decoder: &mut Decoder) -> Option<Action> {
    #[derive(Clone, Copy)]
    enum Input {
        Predicate(Predicate),
        SignOf(Source),
    }
    decoder.allow(&["LUT"]);
    let targets = [decoder.predicate_target()?, decoder.predicate_target()?];
    let mut input = || {
        decoder.operand(|text| match text.strip_suffix(".SIGN") {
            Some(name) => Source::parse(name, 32).map(Input::SignOf),
            None => Predicate::parse(text).map(Input::Predicate),
        })
    };
    let inputs = [input()?, input()?, input()?];
    let tables = [truth_table(decoder)?, truth_table(decoder)?];
    computes(move |thread| {
        let inputs = inputs.map(|input| match input {
            Input::Predicate(predicate) => thread.flag(predicate),
            Input::SignOf(source) => thread.value(source).field(31, 1),
        });
        for (target, table) in targets.into_iter().zip(tables) {
            thread.set_flag(target, Value::look_up(table, inputs));
        }
    })
}

/// A shift or a field's size, which wraps around at `limit` or stops there.
fn amount(thread: &mut Thread, source: Source, limit: u32, wraps: bool) -> u32 {
    let value = thread.value(source);
    let value = if wraps { value.field(0, limit.ilog2()) } else { value };
    thread.plain(value).min(limit.into()) as u32
}

pub fn funnel_shift(decoder: &mut Decoder) -> Option<Action> {
    let is_left = decoder.one_of(&[("L", true), ("R", false)])?;
    let ty = decoder.integer_type().filter(|ty| ty.width >= 32)?;
    let (wraps, start) = (decoder.has("W"), if decoder.has("HI") { 32 } else { 0 });
    let (target, low, shift, high) =
        (decoder.target(32)?, decoder.source(32)?, decoder.source(32)?, decoder.source(32)?);
    computes(move |thread| {
        let shift = amount(thread, shift, ty.width, wraps);
        let shifted = thread.value(low).with_field(32, 32, thread.value(high)).moved(|bits| {
            let whole = if ty.is_signed { i128::from(bits as i64) } else { i128::from(bits) };
            (if is_left { whole << shift } else { whole >> shift }) as u64
        });
        let result = thread.steered(shifted.field(start, 32));
        thread.set(target, result);
    })
}

pub fn permute(decoder: &mut Decoder) -> Option<Action> {
    let mode: Option<[u64; 4]> = decoder.one_of(&[
        ("F4E", [0x3210, 0x4321, 0x5432, 0x6543]),
        ("B4E", [0x5670, 0x6701, 0x7012, 0x0123]),
        ("RC8", [0x0000, 0x1111, 0x2222, 0x3333]),
        ("ECL", [0x3210, 0x3211, 0x3222, 0x3333]),
        ("ECR", [0x0000, 0x1110, 0x2210, 0x3210]),
        ("RC16", [0x1010, 0x3232, 0x1010, 0x3232]),
    ]);
    let (target, low, selector, high) =
        (decoder.target(32)?, decoder.source(32)?, decoder.source(32)?, decoder.source(32)?);
    computes(move |thread| {
        let (pool, selector) =
            (thread.value(low).with_field(32, 32, thread.value(high)), thread.value(selector));
        let mut result = Value::ZERO;
        for position in 0..4 {
            let pick = match mode {
                Some(selectors) => selectors[thread.plain(selector.field(0, 2)) as usize] >> (4 * position),
                None => thread.plain(selector.field(4 * position, 4)),
            };
            let byte = pool.field(8 * (pick as u32 & 7), 8);
            let byte = if pick & 8 == 0 { byte } else { byte.field(7, 1).extended(1, true) };
            result = result.with_field(8 * position, 8, thread.steered(byte));
        }
        thread.set(target, result);
    })
}

pub fn count_ones(decoder: &mut Decoder) -> Option<Action> {
    let (target, source) = (decoder.target(32)?, decoder.term(32)?);
    computes(move |thread| {
        let bits = thread.plain(thread.term(source));
        thread.set_result(target, bits.count_ones().into());
    })
}

pub fn reverse(decoder: &mut Decoder) -> Option<Action> {
    let (target, source) = (decoder.target(32)?, decoder.source(32)?);
    computes(move |thread| thread.set(target, thread.value(source).moved(|bits| bits.reverse_bits() >> 32)))
}

pub fn find_leading_one(decoder: &mut Decoder) -> Option<Action> {
    let (is_signed, gives_shift) = (decoder.is_signed(), decoder.has("SH"));
    let (target, source) = (decoder.target(32)?, decoder.term(32)?);
    computes(move |thread| {
        let bits = thread.plain(thread.term(source)) as u32;
        let bits = if is_signed && bits >> 31 == 1 { !bits } else { bits };
        let found = bits.checked_ilog2().map(|position| if gives_shift { 31 - position } else { position });
        thread.set_result(target, found.unwrap_or(u32::MAX).into());
    })
}

pub fn bit_mask(decoder: &mut Decoder) -> Option<Action> {
    let wraps = decoder.has("W");
    let (target, sources) = (decoder.target(32)?, [decoder.source(32)?, decoder.source(32)?]);
    computes(move |thread| {
        let [start, size] = sources.map(|source| amount(thread, source, 32, wraps));
        thread.set_result(target, mask(size) << start);
    })
}

pub fn extend_field(decoder: &mut Decoder) -> Option<Action> {
    let (is_signed, wraps) = (decoder.is_signed(), decoder.has("W"));
    let (target, source, size) = (decoder.target(32)?, decoder.source(32)?, decoder.source(32)?);
    computes(move |thread| {
        let size = amount(thread, size, 32, wraps);
        let result = if size == 0 { Value::ZERO } else { thread.value(source).extended(size, is_signed) };
        let result = thread.steered(result);
        thread.set(target, result);
    })
}

/// The first predicate of `PR` or `UPR`.
fn predicate_file(decoder: &mut Decoder) -> Option<usize> {
    decoder.operand(|text| match text {
        "PR" => Some(0),
        "UPR" => Some(UNIFORM_PREDICATES),
        _ => None,
    })
}

/// The predicates that a mask picks, each with its position.
fn chosen_predicates(first: usize, chosen: u64) -> impl Iterator<Item = (u32, Predicate)> {
    let positions = (0..7).filter(move |position| chosen >> position & 1 == 1);
    positions
        .map(move |position| (position, Predicate { index: first + position as usize, is_negated: false }))
}

/// A source and the first bit of the part that its `.B2` or `.H1` selects.
pub fn source_part(text: &str, width: u32) -> Option<(Source, u32)> {
    let (name, selector) = text.split_once('.').unwrap_or((text, "B0"));
    let start = match selector {
        "B0" | "H0" => 0,
        "B1" => 8,
        "B2" | "H1" => 16,
        "B3" => 24,
        _ => return None,
    };
    Some((Source::parse(name, width)?, start))
}

pub fn pack_predicates(decoder: &mut Decoder) -> Option<Action> {
    let start = decoder.one_of(&[("B1", 8), ("B2", 16), ("B3", 24)]).unwrap_or(0);
    let (target, first, rest) = (decoder.target(32)?, predicate_file(decoder)?, decoder.source(32)?);
    let chosen = decoder.immediate().filter(|&chosen| chosen < 0x80)?;
    computes(move |thread| {
        let packed = chosen_predicates(first, chosen)
            .fold(thread.value(rest), |packed, (position, predicate)| {
                packed.with_field(start + position, 1, thread.flag(predicate))
            });
        thread.set(target, packed);
    })
}

pub fn unpack_predicates(decoder: &mut Decoder) -> Option<Action> {
    let (first, (source, start)) = (predicate_file(decoder)?, decoder.operand(|text| source_part(text, 32))?);
    let chosen = decoder.immediate().unwrap_or(0xff);
    computes(move |thread| {
        for (position, predicate) in chosen_predicates(first, chosen) {
            thread.set_flag(predicate, thread.value(source).field(start + position, 1));
        }
    })
}
