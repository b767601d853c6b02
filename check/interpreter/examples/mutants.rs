//! Measures how many one-edit mutants the default settings catch.
//!
//! Usage: `mutants COUNT FILE...` makes `COUNT` mutants of each file. Each takes a seeded kind of edit, and
//! applies it to an instruction drawn evenly from those in the file that it fits.
//!
//! Whether a mutant changes behaviour cannot be decided in general. Here it counts as doing so if the default
//! settings show a difference, or else a search with another seed and `THOROUGH` times the effort does. That
//! search is this same interpreter, so the first share printed is an upper bound: a change that neither
//! search finds counts as none. The second share also counts as missed each mutant in code that the thorough
//! search does not reach, which a `trap` in its place shows. The third counts every mutant, harmless or not,
//! and is a lower bound. Mutants are not assembled, so `ptxas` may reject a few.

use std::error::Error;

use ptx_opt_interpreter::{Program, Settings, Verdict, compare};
use ptx_opt_syntax::{Instruction, Module, OperandKind, Span, StatementKind, Type};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const THOROUGH: u64 = 20;
/// A wrong register is one that this many instructions before name.
const NEARBY: usize = 8;
/// After this many draws that do not fit, a file has no more mutants to give.
const MOST_DRAWS: usize = 10_000;

const OPCODES: [(&str, &str); 10] = [
    ("add", "sub"),
    ("and", "or"),
    ("xor", "or"),
    ("shl", "shr"),
    ("min", "max"),
    ("div", "rem"),
    ("neg", "abs"),
    ("popc", "clz"),
    ("not", "cnot"),
    ("sqrt", "rcp"),
];
const MODIFIERS: [(&str, &str); 10] = [
    ("lt", "le"),
    ("gt", "ge"),
    ("eq", "ne"),
    ("lo", "hi"),
    ("rn", "rz"),
    ("up", "down"),
    ("bfly", "idx"),
    ("clamp", "wrap"),
    ("any", "all"),
    ("global", "shared"),
];
/// With one of these in its mnemonic, an instruction's signedness can matter.
const SIGNED_WORDS: [&str; 14] =
    ["lt", "le", "gt", "ge", "shr", "div", "rem", "min", "max", "bfe", "dp4a", "bfind", "wide", "hi"];

#[derive(Clone, Copy, Debug)]
enum Edit {
    Constant,
    Opcode,
    Modifier,
    Signedness,
    Register,
    Drop,
    Guard,
}

const EDITS: [Edit; 7] =
    [Edit::Constant, Edit::Opcode, Edit::Modifier, Edit::Signedness, Edit::Register, Edit::Drop, Edit::Guard];

struct Random(u64);

impl Random {
    fn pick<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        choices.get((self.0 >> 33) as usize % choices.len().max(1))
    }
}

struct Place<'a> {
    function: &'a str,
    span: Span,
    instruction: Instruction<'a>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    mutants: u32,
    changed: u32,
    unreached: u32,
    caught: u32,
}

fn swap_word(
    instruction: &Instruction,
    pairs: &[(&str, &str)],
    is_opcode: bool,
    random: &mut Random,
) -> Option<(Span, String)> {
    let mut words: Vec<_> = instruction.mnemonic.split('.').collect();
    let swaps = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    let fitting = swaps.filter_map(|(from, to)| Some((words.iter().rposition(|&word| word == from)?, to)));
    let fitting: Vec<_> = fitting.filter(|&(at, _)| (at == 0) == is_opcode).collect();
    let &(at, word) = random.pick(&fitting)?;
    words[at] = word;
    Some((instruction.mnemonic_span, words.join(".")))
}

/// Changes the signedness of the last type, where that is not plainly without effect.
fn flip_sign(instruction: &Instruction) -> Option<(Span, String)> {
    let (rest, last) = instruction.mnemonic.rsplit_once('.')?;
    let ty = Type::named(last).filter(|ty| ty.is_integer())?;
    let widens = |word| Type::named(word).is_some_and(|result| result.is_float() || result.width > ty.width);
    let can_matter = rest
        .split('.')
        .any(|word| SIGNED_WORDS.contains(&word) || widens(word) || (word == "ld" && ty.width == 8));
    let letter = if ty.is_signed() { 'u' } else { 's' };
    can_matter.then(|| (instruction.mnemonic_span, format!("{rest}.{letter}{}", ty.width)))
}

/// The text to replace in the last of `places`, and what replaces it.
fn mutate(module: &Module, places: &[Place], edit: Edit, random: &mut Random) -> Option<(Span, String)> {
    let Place { instruction, span, function } = places.last()?;
    match edit {
        Edit::Opcode => swap_word(instruction, &OPCODES, true, random),
        Edit::Modifier => swap_word(instruction, &MODIFIERS, false, random),
        Edit::Signedness => flip_sign(instruction),
        Edit::Drop => Some((*span, String::new())),
        Edit::Guard => {
            let guard = instruction.guard?;
            let text = format!("@{}{} ", if guard.negated { "" } else { "!" }, guard.predicate.text);
            Some((Span { start: span.start, end: instruction.mnemonic_span.start }, text))
        }
        Edit::Constant => {
            let operand = random.pick(&instruction.operands)?;
            let change = *random.pick(&[1, -1, 2, 4, 16])?;
            let text = match operand.kind {
                OperandKind::Integer(value) => (value as i64).wrapping_add(change).to_string(),
                OperandKind::Float32(bits) => format!("0f{:08X}", bits ^ 1),
                OperandKind::Address(Some(base), offset) => {
                    format!("[{}+{}]", base.text, offset.wrapping_add(change))
                }
                _ => return None,
            };
            Some((operand.span, text))
        }
        Edit::Register => {
            let mut names = Vec::new();
            random.pick(instruction.operands.get(1..)?)?.for_each_name(&mut |name| names.push(name.text));
            let old = *random.pick(&names)?;
            let class = |name: &str| name.trim_end_matches(|digit: char| digit.is_ascii_digit()).to_owned();
            let mut others = Vec::new();
            let nearby = places.iter().rev().skip(1).take(NEARBY).filter(|place| place.function == *function);
            for operand in nearby.flat_map(|place| &place.instruction.operands) {
                operand.for_each_name(&mut |name| others.push(name.text));
            }
            others.retain(|&name| name != old && name.starts_with('%') && class(name) == class(old));
            Some((module.span_of(old), (*random.pick(&others)?).to_owned()))
        }
    }
}

/// The module with `change` applied, and the other kernels emptied to save time.
fn program(module: &Module, function: &str, change: Option<&(Span, String)>) -> Option<Program> {
    let others = module.functions.iter().filter(|other| other.is_kernel && other.name != function);
    let mut changes: Vec<_> = others.filter_map(|other| Some((other.body?, "{}"))).collect();
    changes.extend(change.map(|(span, text)| (*span, text.as_str())));
    changes.sort();
    let (mut source, mut copied) = (Vec::new(), 0);
    for (span, text) in changes {
        source.extend([&module.source[copied..span.start as usize], text.as_bytes()].concat());
        copied = span.end as usize;
    }
    source.extend(&module.source[copied..]);
    Program::new(&Module::parse(&source).ok()?).ok()
}

fn measure(path: &str, count: u32, tallies: &mut [Tally; EDITS.len()]) -> Result<()> {
    let source = std::fs::read(path)?;
    let module = Module::parse(&source).map_err(|error| error.message)?;
    let mut places = Vec::new();
    for (function, body) in
        module.functions.iter().filter_map(|function| Some((function.name, function.body?)))
    {
        for statement in module.statements(body).map_err(|error| error.message)? {
            if let StatementKind::Instruction(instruction) = statement.kind {
                places.push(Place { function, span: statement.span, instruction });
            }
        }
    }
    let (mut random, positions) = (Random(source.len() as u64), Vec::from_iter(0..places.len()));
    for _ in 0..count {
        let edit = *random.pick(&EDITS).ok_or("no edits")?;
        let draw = |_| {
            let position = *random.pick(&positions)?;
            let change = mutate(&module, &places[..=position], edit, &mut random)?;
            Some((&places[position], program(&module, places[position].function, Some(&change))?, change))
        };
        let Some((place, mutant, (span, text))) = (0..MOST_DRAWS).find_map(draw) else { continue };
        let original = program(&module, place.function, None).ok_or("the original is not valid")?;
        let differs = |new: &Program, settings| {
            matches!(compare(&original, new, place.function, &settings), Verdict::Different(_))
        };
        let default = Settings::default();
        let thorough = Settings { effort: default.effort * THOROUGH, seed: default.seed + 1 };
        let is_caught = differs(&mutant, default);
        let is_changed = is_caught || differs(&mutant, thorough);
        let trapping = || program(&module, place.function, Some(&(place.span, "trap;".to_owned())));
        let is_unreached = !is_changed && !trapping().is_some_and(|new| differs(&new, thorough));
        if !is_caught {
            let [statement, old] =
                [place.span, span].map(|span| String::from_utf8_lossy(&source[span.range()]));
            let line = source[..span.start as usize].iter().filter(|&&byte| byte == b'\n').count() + 1;
            let outcome = if is_changed {
                "missed"
            } else if is_unreached {
                "not reached"
            } else {
                "no change found"
            };
            println!("{outcome}: {path}:{line}: `{old}` to `{text}` in `{statement}`");
        }
        let tally = &mut tallies[edit as usize];
        tally.mutants += 1;
        tally.changed += u32::from(is_changed);
        tally.unreached += u32::from(is_unreached);
        tally.caught += u32::from(is_caught);
    }
    Ok(())
}

fn report(name: &str, Tally { mutants, changed, unreached, caught }: Tally) {
    let share = |total| format!("{total} ({:.1}%)", 100.0 * f64::from(caught) / f64::from(total));
    let [changed, possible, all] = [changed, changed + unreached, mutants].map(share);
    println!(
        "{name}: caught {caught} of {changed} known to differ, {possible} with the unreached, {all} in all"
    );
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let count = arguments.next().ok_or("usage: mutants COUNT FILE...")?.parse()?;
    let mut tallies = [Tally::default(); EDITS.len()];
    for path in arguments {
        measure(&path, count, &mut tallies)?;
    }
    for edit in EDITS {
        report(&format!("{edit:?}"), tallies[edit as usize]);
    }
    let sum = |count: fn(&Tally) -> u32| tallies.iter().map(count).sum();
    report(
        "All",
        Tally {
            mutants: sum(|tally| tally.mutants),
            changed: sum(|tally| tally.changed),
            unreached: sum(|tally| tally.unreached),
            caught: sum(|tally| tally.caught),
        },
    );
    Ok(())
}
