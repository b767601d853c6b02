//! Claims about bits and ranges, in words.

use ptx_opt_dag::Claim;
use ptx_opt_known_bits::word::mask;

/// In decimal, or in hexadecimal if it is long.
pub fn number(value: u128) -> String {
    if value >> 24 == 0 { value.to_string() } else { format!("{value:#x}") }
}

/// The runs of set bits from the top, such as `31..24` and `7`.
pub fn bit_ranges(mut bits: u128) -> Vec<String> {
    let mut ranges = Vec::new();
    while let Some(top) = bits.checked_ilog2() {
        let bottom = top + 1 - (bits << (127 - top)).leading_ones();
        ranges.push(if top == bottom { top.to_string() } else { format!("{top}..{bottom}") });
        bits &= mask(bottom);
    }
    ranges
}

/// `bits 15..8 of %r1 are`, or `bit 3 is`.
pub(super) fn bits_are(bits: u128, subject: Option<&str>) -> String {
    let (noun, verb) = if bits.count_ones() == 1 { ("bit", "is") } else { ("bits", "are") };
    let of = subject.map_or(String::new(), |subject| format!(" of {subject}"));
    format!("{noun} {}{of} {verb}", list(bit_ranges(bits)))
}

pub(super) fn list(mut items: Vec<String>) -> String {
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// Without a subject, the claim is about "it".
pub(super) fn claim(claim: Claim, subject: Option<&str>) -> String {
    let name = subject.unwrap_or("it");
    match claim.facts().as_constant() {
        Some(bit) if claim.width == 1 => return format!("{name} is {}", bit == 1),
        Some(value) => return format!("{name} is {}", number(value)),
        None => {}
    }
    let bits = |bits: u128, value: &str| (bits != 0).then(|| format!("{} {value}", bits_are(bits, subject)));
    let unsigned = match (claim.least.map(number), claim.greatest.map(number)) {
        (Some(least), Some(greatest)) => Some(format!("{name} is from {least} to {greatest}")),
        (Some(least), None) => Some(format!("{name} is at least {least}")),
        (None, greatest) => greatest.map(|greatest| format!("{name} is at most {greatest}")),
    };
    let signed =
        claim.signed.map(|(least, greatest)| format!("{name} is from {least} to {greatest}, signed"));
    let parts = [bits(claim.zeros, "zero"), bits(claim.ones, "one"), unsigned, signed];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", and ")
}
