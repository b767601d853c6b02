//! Recognizes the integer instructions that have an exact meaning.

use super::mnemonic::{Mnemonic, format};
use crate::code::Action;
use crate::integer::{Integer, Operation, Part};
use crate::value::Format;

/// The action and the number of its sources.
pub fn decode(mnemonic: &Mnemonic) -> Option<(Action, usize)> {
    let integer = scalar(mnemonic).or_else(|| on_halves(mnemonic));
    integer.map(|(integer, count)| (Action::Integer(integer), count)).or_else(|| carrying(mnemonic))
}

fn scalar(mnemonic: &Mnemonic) -> Option<(Integer, usize)> {
    use Operation::*;
    let (&first, last) = (mnemonic.types.first()?, mnemonic.source_type());
    if mnemonic.opcode != "selp" && mnemonic.types.iter().any(|ty| ty.is_float() || ty.width > 64) {
        return None;
    }
    let (mut ty, clamp, relu) = (format(first), mnemonic.has("clamp"), mnemonic.has("relu"));
    let (operation, count) = match (mnemonic.opcode, &mnemonic.words[..]) {
        ("add", []) => (Add, 2),
        ("sub", []) => (Subtract, 2),
        ("add", ["sat"]) => (AddSaturating, 2),
        ("sub", ["sat"]) => (SubtractSaturating, 2),
        ("mul" | "mul24", [_]) => (MultiplyAdd(part(mnemonic)?), 2),
        ("mad" | "mad24", [_]) => (MultiplyAdd(part(mnemonic)?), 3),
        ("mad" | "mad24", ["hi", "sat"]) => (MultiplyAddSaturating(part(mnemonic)?), 3),
        ("sad", []) => (AbsoluteDifference, 3),
        ("div", []) => (Divide, 2),
        ("rem", []) => (Remainder, 2),
        ("abs", []) => (Absolute, 1),
        ("neg", []) => (Negate, 1),
        ("min", [] | ["relu"]) => (Minimum { relu }, 2),
        ("max", [] | ["relu"]) => (Maximum { relu }, 2),
        ("and", []) => (And, 2),
        ("or", []) => (Or, 2),
        ("xor", []) => (Xor, 2),
        ("not", []) => (Not, 1),
        ("cnot", []) => (IsZero, 1),
        ("lop3", []) => (LookUp, 4),
        ("shl", []) => (ShiftLeft, 2),
        ("shr", []) => (ShiftRight, 2),
        ("shf", ["l" | "r", "clamp" | "wrap"]) => (Funnel { left: mnemonic.has("l"), clamp }, 3),
        ("popc", []) => (CountOnes, 1),
        ("clz", []) => (LeadingZeros, 1),
        ("bfind", [] | ["shiftamt"]) => (FindHighest { as_shift: mnemonic.has("shiftamt") }, 1),
        ("fns", []) => (FindNth, 3),
        ("brev", []) => (Reverse, 1),
        ("bfe", []) => (Extract, 3),
        ("bfi", []) => (Insert, 4),
        ("szext", ["clamp" | "wrap"]) => (Extend { clamp }, 2),
        ("bmsk", ["clamp" | "wrap"]) => (Mask { clamp }, 2),
        ("prmt", []) => (Permute(None), 3),
        ("prmt", [mode]) => (Permute(Some(permutation(mode)?)), 3),
        ("selp", []) => (Select, 3),
        ("dp4a", []) | ("dp2a", ["lo" | "hi"]) => {
            ty.width = if mnemonic.opcode == "dp4a" { 8 } else { 16 };
            (Dot { bytes_signed: last.is_signed(), first: if mnemonic.has("hi") { 2 } else { 0 } }, 3)
        }
        ("cvt", [] | ["sat"]) if mnemonic.types.len() == 2 => {
            ty = format(last);
            (Convert { to: format(first), saturate: mnemonic.has("sat") }, 1)
        }
        ("cvt", ["pack", "sat"]) if first.width <= 16 => (Pack, if first.width == 16 { 2 } else { 3 }),
        ("cvt", ["pack", "sat", field @ ("u2" | "s2" | "u4" | "s4")]) => {
            ty = Format { width: if field.ends_with('2') { 2 } else { 4 }, signed: field.starts_with('s') };
            (Pack, 3)
        }
        _ => return None,
    };
    Some((Integer { operation, format: ty }, count))
}

fn on_halves(mnemonic: &Mnemonic) -> Option<(Integer, usize)> {
    let (signed, relu) = (mnemonic.has("s16x2"), mnemonic.has("relu"));
    let is_plain = (signed || mnemonic.has("u16x2")) && mnemonic.words.len() == 1 + usize::from(relu);
    let operation = match mnemonic.opcode {
        "add" => Operation::AddHalves,
        "min" => Operation::MinimumHalves { relu },
        "max" => Operation::MaximumHalves { relu },
        _ => return None,
    };
    is_plain.then_some((Integer { operation, format: Format { width: 16, signed } }, 2))
}

fn part(mnemonic: &Mnemonic) -> Option<Part> {
    Some(match (*mnemonic.words.first()?, mnemonic.opcode.ends_with("24")) {
        ("lo", false) => Part::Low,
        ("hi", false) => Part::High,
        ("wide", false) => Part::Wide,
        ("lo", true) => Part::Low24,
        ("hi", true) => Part::High24,
        _ => return None,
    })
}

fn permutation(mode: &str) -> Option<[u16; 4]> {
    Some(match mode {
        "f4e" => [0x3210, 0x4321, 0x5432, 0x6543],
        "b4e" => [0x5670, 0x6701, 0x7012, 0x0123],
        "rc8" => [0x0000, 0x1111, 0x2222, 0x3333],
        "ecl" => [0x3210, 0x3211, 0x3222, 0x3333],
        "ecr" => [0x0000, 0x1110, 0x2210, 0x3210],
        "rc16" => [0x1010, 0x3232, 0x1010, 0x3232],
        _ => return None,
    })
}

fn carrying(mnemonic: &Mnemonic) -> Option<(Action, usize)> {
    let (reads, writes) = (matches!(mnemonic.opcode, "addc" | "subc" | "madc"), mnemonic.has("cc"));
    let (product, count) = match mnemonic.opcode {
        "add" | "addc" | "sub" | "subc" => (None, 2),
        "mad" | "madc" => (Some(if mnemonic.has("hi") { Part::High } else { Part::Low }), 3),
        _ => return None,
    };
    let (format, subtract) = (format(mnemonic.source_type()), mnemonic.opcode.starts_with("sub"));
    (reads || writes).then_some((Action::Carry { format, product, subtract, reads, writes }, count))
}
