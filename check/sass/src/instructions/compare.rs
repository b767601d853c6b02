//! Comparisons.

use std::cmp::Ordering;

use super::half;
use crate::decoder::{Action, Decoder, Integer, computes};
use crate::ieee::{Format, Rounding};
use crate::operand::{Predicate, Real};
use crate::thread::Thread;
use crate::value::{Value, extend};

/// A bit for each outcome that makes it hold: less, equal, greater, unordered.
#[derive(Clone, Copy)]
struct Relation(usize);

impl Relation {
    fn decode(decoder: &mut Decoder) -> Option<Self> {
        const NAMES: [&str; 16] = [
            "F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU",
            "T",
        ];
        decoder.modifier(|name| NAMES.iter().position(|&known| known == name)).map(Self)
    }

    fn holds(self, outcome: Option<Ordering>) -> bool {
        self.0 >> outcome.map_or(3, |ordering| ordering as i32 + 1) & 1 == 1
    }

    fn of_floats(self, thread: &mut Thread, operands: [Real; 2], flushes: bool) -> Value {
        let [a, b] = operands.map(|operand| thread.real(operand, flushes));
        thread.result(self.holds(a.partial_cmp(&b)).into())
    }
}

/// How a comparison's result is combined with another predicate.
#[derive(Clone, Copy)]
struct Combination {
    table: u8,
    other: Predicate,
}

impl Combination {
    fn decode(decoder: &mut Decoder) -> Option<Self> {
        let table = decoder.one_of(&[("AND", 0xc0), ("OR", 0xfc), ("XOR", 0x3c)])?;
        Some(Self { table, other: decoder.predicate()? })
    }

    fn of(self, thread: &Thread, test: Value) -> Value {
        Value::look_up(self.table, [test, thread.flag(self.other), Value::ZERO])
    }

    fn set(self, thread: &mut Thread, targets: [Predicate; 2], tests: [Value; 2]) {
        let results = tests.map(|test| self.of(thread, test));
        thread.set_flag(targets[0], results[0]);
        thread.set_flag(targets[1], results[1]);
    }
}

fn targets(decoder: &mut Decoder) -> Option<[Predicate; 2]> {
    Some([decoder.predicate_target()?, decoder.predicate_target()?])
}

pub fn integers(decoder: &mut Decoder) -> Option<Action> {
    let relation = Relation::decode(decoder)?;
    let ty = Some(decoder.integer_type().unwrap_or(Integer::S32)).filter(|ty| ty.width >= 32)?;
    let (targets, sources) = (targets(decoder)?, [decoder.source(ty.width)?, decoder.source(ty.width)?]);
    let combination = Combination::decode(decoder)?;
    let low_words = if decoder.has("EX") { Some(decoder.predicate()?) } else { None };
    computes(move |thread| {
        let [a, b] = sources.map(|source| extend(thread.bits(source), ty.width, ty.is_signed));
        let holds = match low_words {
            Some(low_words) if a == b => thread.holds(low_words),
            _ => relation.holds(Some(a.cmp(&b))),
        };
        let test = thread.result(holds.into());
        combination.set(thread, targets, [test, test.inverted(1)]);
    })
}

pub fn floats(decoder: &mut Decoder, format: Format) -> Option<Action> {
    let (targets, operands) = (targets(decoder)?, [decoder.real(format)?, decoder.real(format)?]);
    let (combination, flushes) = (Combination::decode(decoder)?, decoder.has("FTZ"));
    if let Some(wanted) = decoder.one_of(&[("MIN", Ordering::Less), ("MAX", Ordering::Greater)]) {
        // The results say whether to take the first operand, and whether both are NaN.
        return computes(move |thread| {
            let [a, b] = operands.map(|operand| thread.real(operand, flushes));
            let takes_first = !a.is_nan() && (b.is_nan() || a.total_cmp(&b) == wanted);
            let both = thread.result(u64::from(takes_first) | u64::from(a.is_nan() && b.is_nan()) << 1);
            combination.set(thread, targets, [both.field(0, 1), both.field(1, 1)]);
        });
    }
    let relation = Relation::decode(decoder)?;
    computes(move |thread| {
        let test = relation.of_floats(thread, operands, flushes);
        combination.set(thread, targets, [test, test.inverted(1)]);
    })
}

/// What stands for true in a register: 1.0 with `.BF`, and otherwise all ones.
fn truth(decoder: &mut Decoder, format: Format) -> Value {
    Value::new(if decoder.has("BF") { format.encode(1.0, Rounding::Nearest) } else { u64::MAX })
}

pub fn floats_to_register(decoder: &mut Decoder) -> Option<Action> {
    let (relation, flushes, truth) =
        (Relation::decode(decoder)?, decoder.has("FTZ"), truth(decoder, Format::F32));
    let (target, operands) = (decoder.target(32)?, [decoder.real(Format::F32)?, decoder.real(Format::F32)?]);
    let combination = Combination::decode(decoder)?;
    computes(move |thread| {
        let test = relation.of_floats(thread, operands, flushes);
        thread.set(target, combination.of(thread, test).choose(truth, Value::ZERO));
    })
}

/// The comparison of each half of the next two operands.
fn half_tests(decoder: &mut Decoder, format: Format) -> Option<impl Fn(&mut Thread) -> [Value; 2] + use<>> {
    let (relation, flushes) = (Relation::decode(decoder)?, decoder.has("FTZ"));
    let (a, b) = (half::operand(decoder, format)?, half::operand(decoder, format)?);
    Some(move |thread: &mut Thread| {
        [0, 1].map(|lane| relation.of_floats(thread, [a[lane], b[lane]], flushes))
    })
}

pub fn halves(decoder: &mut Decoder) -> Option<Action> {
    let (format, targets) = (half::format(decoder), targets(decoder)?);
    let (tests, combination) = (half_tests(decoder, format)?, Combination::decode(decoder)?);
    computes(move |thread| {
        let tests = tests(thread);
        combination.set(thread, targets, tests);
    })
}

pub fn halves_to_register(decoder: &mut Decoder) -> Option<Action> {
    let (format, target) = (half::format(decoder), decoder.target(32)?);
    let (tests, combination) = (half_tests(decoder, format)?, Combination::decode(decoder)?);
    let truth = truth(decoder, format);
    computes(move |thread| {
        let [low, high] = tests(thread).map(|test| combination.of(thread, test).choose(truth, Value::ZERO));
        thread.set(target, low.with_field(16, 16, high));
    })
}
