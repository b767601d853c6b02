//! Takes the text of an instruction apart. Whatever an opcode's decoder does not ask for makes the instruction unknown.

use rustc_hash::FxHashMap;

use crate::ieee::{Format, Rounding};
use crate::instructions;
use crate::operand::{Address, Predicate, Real, Registers, Source, Term, integer};
use crate::run::Reason;
use crate::thread::Thread;

/// The index of the instruction that each label stands before.
pub type Labels<'a> = FxHashMap<&'a str, usize>;

pub type Action = Box<dyn Fn(&mut Thread) -> Result<(), Reason> + Send + Sync>;

/// An action that only changes registers.
pub fn computes(work: impl Fn(&mut Thread) + Send + Sync + 'static) -> Option<Action> {
    acts(move |thread| {
        work(thread);
        Ok(())
    })
}

pub fn acts(work: impl Fn(&mut Thread) -> Result<(), Reason> + Send + Sync + 'static) -> Option<Action> {
    Some(Box::new(work))
}

/// Where control may go after an instruction.
#[derive(Clone, Copy)]
pub struct Flow {
    pub falls_through: bool,
    pub target: Option<usize>,
}

pub struct Instruction {
    pub text: Box<str>,
    pub guard: Predicate,
    pub flow: Flow,
    pub action: Action,
}

impl Instruction {
    pub fn decode(text: &str, labels: &Labels) -> Self {
        let plain = text.replace(".reuse", "");
        let (guard, rest) = match plain.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
            Some((guard, rest)) => (Predicate::parse(guard), rest.trim_start()),
            None => (Some(Predicate::TRUE), plain.as_str()),
        };
        let (mnemonic, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        let (opcode, modifiers) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
        let mut decoder = Decoder {
            modifiers: modifiers.split_terminator('.').collect(),
            operands: operands.split_terminator(',').map(str::trim).rev().collect(),
            labels,
            flow: Flow { falls_through: true, target: None },
        };
        let action = match instructions::decode(opcode, &mut decoder) {
            Some(action) if guard.is_some() && decoder.modifiers.is_empty() && decoder.remaining() == 0 => {
                action
            }
            _ => Box::new(|_: &mut Thread| Err(Reason::Unsupported)),
        };
        decoder.flow.falls_through |= text.starts_with('@');
        Self { text: text.into(), guard: guard.unwrap_or(Predicate::TRUE), flow: decoder.flow, action }
    }
}

/// The type of an integer, or of each of those that share a register.
#[derive(Clone, Copy)]
pub struct Integer {
    pub width: u32,
    pub is_signed: bool,
}

impl Integer {
    pub const S32: Self = Self { width: 32, is_signed: true };

    pub fn clamp(self, number: i128) -> i128 {
        let least = if self.is_signed { -1 << (self.width - 1) } else { 0 };
        number.clamp(least, least + (1 << self.width) - 1)
    }
}

pub struct Decoder<'a> {
    modifiers: Vec<&'a str>,
    /// The next one is last.
    operands: Vec<&'a str>,
    pub labels: &'a Labels<'a>,
    pub flow: Flow,
}

impl<'a> Decoder<'a> {
    /// Takes the first modifier that has a meaning.
    pub fn modifier<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (position, found) = self
            .modifiers
            .iter()
            .enumerate()
            .find_map(|(position, name)| Some((position, meaning(name)?)))?;
        self.modifiers.remove(position);
        Some(found)
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.modifier(|name| choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1))
    }

    pub fn has(&mut self, name: &str) -> bool {
        self.one_of(&[(name, ())]).is_some()
    }

    /// Accepts modifiers that change nothing for one thread.
    pub fn allow(&mut self, names: &[&str]) {
        self.modifiers.retain(|name| !names.contains(name));
    }

    /// 64 with the modifier `.64`, and otherwise 32.
    pub fn width(&mut self) -> u32 {
        if self.has("64") { 64 } else { 32 }
    }

    pub fn integer_type(&mut self) -> Option<Integer> {
        self.modifier(|name| match name.split_at_checked(1)? {
            (sign @ ("S" | "U"), width @ ("8" | "16" | "32" | "64")) => {
                Some(Integer { width: width.parse().ok()?, is_signed: sign == "S" })
            }
            _ => None,
        })
    }

    /// For an instruction that only takes 32 bits.
    pub fn is_signed(&mut self) -> bool {
        self.one_of(&[("U32", false), ("S32", true)]).unwrap_or(true)
    }

    pub fn format(&mut self) -> Option<Format> {
        self.one_of(&[
            ("F16", Format::F16),
            ("BF16", Format::BF16),
            ("TF32", Format::TF32),
            ("F32", Format::F32),
            ("F64", Format::F64),
            ("E4M3", Format::E4M3),
            ("E5M2", Format::E5M2),
        ])
    }

    pub fn rounding(&mut self) -> Rounding {
        use Rounding::{Down, Nearest, Up, Zero};
        self.one_of(&[("RZ", Zero), ("RM", Down), ("RP", Up), ("TRUNC", Zero), ("FLOOR", Down), ("CEIL", Up)])
            .unwrap_or(Nearest)
    }

    pub fn remaining(&self) -> usize {
        self.operands.len()
    }

    /// Takes the next operand if it has a meaning.
    pub fn operand<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let found = meaning(self.operands.last()?)?;
        self.operands.pop();
        Some(found)
    }

    /// Takes the next operand if it is one of these.
    pub fn skip(&mut self, spellings: &[&str]) -> bool {
        self.operand(|text| spellings.contains(&text).then_some(())).is_some()
    }

    /// Accepts the remaining operands, which change nothing for one thread.
    pub fn ignore_operands(&mut self) {
        self.operands.clear();
    }

    pub fn target(&mut self, width: u32) -> Option<Registers> {
        self.operand(|text| Registers::parse_target(text, width.div_ceil(32) as usize))
    }

    pub fn registers(&mut self, width: u32) -> Option<Registers> {
        self.operand(|text| Registers::parse(text, width.div_ceil(32) as usize))
    }

    pub fn source(&mut self, width: u32) -> Option<Source> {
        self.operand(|text| Source::parse(text, width))
    }

    pub fn term(&mut self, width: u32) -> Option<Term> {
        self.operand(|text| Term::parse(text, width))
    }

    pub fn immediate(&mut self) -> Option<u64> {
        self.operand(integer)
    }

    pub fn predicate(&mut self) -> Option<Predicate> {
        self.operand(Predicate::parse)
    }

    pub fn predicate_target(&mut self) -> Option<Predicate> {
        self.operand(Predicate::parse_target)
    }

    pub fn real(&mut self, format: Format) -> Option<Real> {
        self.operand(|text| match Real::parse(text, format)? {
            (real, "") => Some(real),
            (real, "H0" | "H0_H0") if format.width() <= 16 => Some(real),
            (real, "H1" | "H1_H1") if format.width() <= 16 => Some(Real { start: 16, ..real }),
            _ => None,
        })
    }

    /// An address in brackets. A descriptor in front of it only sets the cache policy.
    pub fn address(&mut self, words: usize) -> Option<Address> {
        self.operand(|text| {
            let text = if text.starts_with("desc[") { text.split_once(']')?.1 } else { text };
            Address::parse(text.strip_prefix('[')?.strip_suffix(']')?, words)
        })
    }
}
