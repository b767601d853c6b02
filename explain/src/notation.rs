//! How bits, ranges, heat and savings are written.

use crate::analysis::{Hint, Position, Runs, Written, bit_ranges, number};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;

/// A run of more equal bits is written as one, with their count.
const LONGEST_RUN: usize = 4;

/// `0`, `1` or `?` for each bit, the highest first.
pub fn bits(facts: Facts) -> String {
    let symbol = |bit: u32| match (facts.zeros() >> bit & 1, facts.ones() >> bit & 1) {
        (1, _) => '0',
        (_, 1) => '1',
        _ => '?',
    };
    (0..facts.width()).rev().map(symbol).collect()
}

/// `1` for each bit that is used, the highest first.
pub fn demanded_bits(written: &Written) -> String {
    format!("{:01$b}", written.demanded, written.facts.width() as usize)
}

/// The runs of equal bits, such as `0{24} `, `??` and `1`.
pub fn runs(facts: Facts) -> Vec<String> {
    let run = |run: &[u8]| match run.len() {
        length @ ..=LONGEST_RUN => char::from(run[0]).to_string().repeat(length),
        length => format!("{}{{{length}}}", char::from(run[0])),
    };
    let mut runs: Vec<String> = bits(facts).as_bytes().chunk_by(u8::eq).map(run).collect();
    // `1` and then `0{7}` must not read as `10` seven times.
    for next in 1..runs.len() {
        if runs[next - 1].ends_with('}') || runs[next].ends_with('}') {
            runs[next - 1].push(' ');
        }
    }
    runs
}

/// The narrower of the unsigned and the signed range; `any` if neither says anything.
pub fn range(facts: Facts) -> String {
    let signed =
        |value: i128| format!("{}{}", if value < 0 { "-" } else { "" }, number(value.unsigned_abs()));
    let span = facts.unsigned_max() - facts.unsigned_min();
    match (facts.as_constant(), facts.signed_max().abs_diff(facts.signed_min())) {
        (Some(value), _) => format!("= {}", number(value)),
        (_, signed_span) if signed_span < span => {
            format!("{}..{}", signed(facts.signed_min()), signed(facts.signed_max()))
        }
        _ if span | mask(facts.trailing_zeros()) == mask(facts.width()) => "any".into(),
        _ => format!("{}..{}", number(facts.unsigned_min()), number(facts.unsigned_max())),
    }
}

pub fn demanded(written: &Written) -> String {
    match written.demanded {
        0 => "none".into(),
        bits if bits == mask(written.facts.width()) => "all".into(),
        bits => bit_ranges(bits).join(","),
    }
}

/// No more digits than an estimate deserves: `cold`, `0.25`, `6.4` or `1024`.
pub fn runs_per_entry(runs: Runs) -> String {
    if runs.is_cold {
        return "cold".into();
    }
    let scale = match runs.per_entry {
        ..1.0 => 100.0,
        ..10.0 => 10.0,
        _ => 1.0,
    };
    ((runs.per_entry * scale).round() / scale).to_string()
}

pub fn loop_end(index: usize) -> String {
    format!("end of loop {}", index + 1)
}

/// `None` for the usual one.
pub fn position(position: Position) -> Option<&'static str> {
    match position {
        Position::InPlace => None,
        Position::BeforeLoop => Some("before the loop"),
        Position::AtEnd => Some("at the end of the function"),
    }
}

/// What a hint would save, as a sentence.
pub fn saving(hint: &Hint) -> String {
    let Hint { summary, machine_instructions, ptx_instructions, unlocks, .. } = hint;
    let example = if hint.is_example { " (the numbers are examples)" } else { "" };
    let through =
        if unlocks.is_empty() { String::new() } else { format!(", through {}", unlocks.join(", ")) };
    let (plural, change) =
        (if *machine_instructions == 1 { "" } else { "s" }, ptx_instructions.unsigned_abs());
    let direction = if *ptx_instructions < 0 { "more" } else { "fewer" };
    let test = if hint.can_be_expected { "" } else { "; --expect would make no copy for that" };
    format!(
        "{summary}{example} would save about {machine_instructions} machine instruction{plural} ({change} {direction} in PTX){through}{test}"
    )
}
