//! Guesses from a kernel's PTX which of its parameters are pointers, sizes and floats, and what the pointers point to.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::attributes::Attributes;
use crate::contents::Kind;
use crate::ieee::Format;
use crate::ptx::{Entry, Statement, names};

/// The instructions through which a pointer stays one.
const ADDRESS_ARITHMETIC: &[&str] = &["mov", "add", "sub", "cvta", "selp", "mad"];
const MOST_USES: usize = 400;

/// Bytes of the parameters that the kernel loads as one value.
pub struct Field {
    pub size: usize,
    pub kind: Kind,
    pub pointee: Kind,
}

/// Fields by their offset from the first parameter.
pub type Signature = BTreeMap<usize, Field>;

pub fn signature(entry: &Entry, attributes: &Attributes) -> Signature {
    let statements = entry.statements();
    let readers = Readers::new(&statements);
    let parameters = entry.parameters.iter().enumerate();
    let mut offsets: FxHashMap<&str, usize> = parameters
        .filter_map(|(number, name)| Some((name.as_str(), attributes.parameter_offset(number)?)))
        .collect();
    let mut fields = Signature::new();
    for statement in &statements {
        let [targets, source] = statement.operands[..] else { continue };
        let Some(&base) = names(source).next().and_then(|name| offsets.get(name)) else { continue };
        if statement.is_one_of(&["mov"]) {
            offsets.insert(targets, base);
        } else if statement.mnemonic.starts_with("ld.param") {
            let offset = source
                .trim_end_matches(']')
                .split_once('+')
                .and_then(|(_, offset)| offset.trim().parse::<u16>().ok());
            let size = (width(statement) as usize / 8).clamp(1, 8);
            for (index, name) in names(targets).enumerate() {
                let pointee = if size == 8 { readers.pointee(name) } else { Kind::Bits };
                let field = Field { size, kind: readers.kind(statement, name), pointee };
                fields.insert(base + usize::from(offset.unwrap_or(0)) + index * size, field);
            }
        }
    }
    fields
}

fn width(load: &Statement) -> u32 {
    load.last_type().trim_start_matches(char::is_alphabetic).parse().unwrap_or(32)
}

fn float_format(statement: &Statement) -> Option<Format> {
    match statement.last_type().trim_end_matches("x2") {
        "f16" => Some(Format::F16),
        "bf16" => Some(Format::BF16),
        "f32" => Some(Format::F32),
        "f64" => Some(Format::F64),
        _ => None,
    }
}

/// A statement, and the position of the operand that names a register.
type Use<'a> = (&'a Statement<'a>, usize);

struct Readers<'a>(FxHashMap<&'a str, Vec<Use<'a>>>);

impl<'a> Readers<'a> {
    fn new(statements: &'a [Statement<'a>]) -> Self {
        let mut readers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for statement in statements {
            for (position, operand) in statement.operands.iter().enumerate() {
                if position > 0 || operand.starts_with('[') {
                    names(operand)
                        .for_each(|name| readers.entry(name).or_default().push((statement, position)));
                }
            }
        }
        Self(readers)
    }

    /// The uses of a register, and of the results that these opcodes make of it.
    fn uses(&self, start: &'a str, through: &[&str]) -> Vec<Use<'a>> {
        let (mut seen, mut work, mut uses) = (FxHashSet::from_iter([start]), vec![start], Vec::new());
        while let Some(name) = work.pop()
            && uses.len() < MOST_USES
        {
            for &(statement, position) in self.0.get(name).into_iter().flatten() {
                uses.push((statement, position));
                if statement.is_one_of(through)
                    && float_format(statement).is_none()
                    && !is_factor((statement, position))
                {
                    work.extend(names(statement.operands[0]).filter(|&result| seen.insert(result)));
                }
            }
        }
        uses
    }

    /// What the register that `load` fills is used as.
    fn kind(&self, load: &Statement, name: &'a str) -> Kind {
        let direct = self.uses(name, &["mov"]);
        let any = |opcodes: &[&str]| direct.iter().any(|(statement, _)| statement.is_one_of(opcodes));
        let computations =
            direct.iter().map(|found| found.0).filter(|statement| !statement.is_one_of(&["st", "selp"]));
        if let Some(format) = float_format(load).or_else(|| computations.filter_map(float_format).next()) {
            return Kind::Float(format);
        }
        let is_ordered = |statement: &Statement| {
            ["setp.l", "setp.g"].iter().any(|start| statement.mnemonic.starts_with(start))
        };
        let scales = any(&["mul", "div", "rem", "shl", "cvt"])
            || direct.iter().any(|&found| is_ordered(found.0) || is_factor(found));
        let is_address = |(statement, position): Use| {
            statement.operands[position].starts_with('[') || statement.is_one_of(&["cvta"])
        };
        match width(load) {
            64 if any(&["cvta"])
                || !scales && self.uses(name, ADDRESS_ARITHMETIC).into_iter().any(is_address) =>
            {
                Kind::Pointer
            }
            64 => Kind::Number(64),
            32 if scales && !any(&["and", "shr", "prmt", "bfe", "dp4a", "xor", "shf"]) => Kind::Number(32),
            _ => Kind::Bits,
        }
    }

    /// The commonest kind among what is loaded through a pointer.
    fn pointee(&self, pointer: &'a str) -> Kind {
        let mut votes: Vec<(Kind, usize)> = Vec::new();
        for (load, position) in self.uses(pointer, ADDRESS_ARITHMETIC) {
            if position == 1 && load.is_one_of(&["ld", "ldu"]) {
                for kind in names(load.operands[0]).map(|name| self.kind(load, name)) {
                    match votes.iter_mut().find(|vote| vote.0 == kind) {
                        Some(vote) => vote.1 += 1,
                        None => votes.push((kind, 1)),
                    }
                }
            }
        }
        votes.into_iter().max_by_key(|vote| vote.1).map_or(Kind::Bits, |vote| vote.0)
    }
}

fn is_factor((statement, position): Use) -> bool {
    statement.is_one_of(&["mad"]) && position < 3
}
