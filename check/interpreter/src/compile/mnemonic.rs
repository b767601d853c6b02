//! An opcode and its modifiers.

use ptx_opt_syntax::{self as syntax, Kind, Type};
use smallvec::SmallVec;

use crate::code::Space;
use crate::value::Format;

pub struct Mnemonic<'a> {
    pub text: &'a str,
    pub opcode: &'a str,
    pub types: SmallVec<[Type; 4]>,
    /// The modifiers that are not types.
    pub words: SmallVec<[&'a str; 4]>,
}

impl<'a> Mnemonic<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        let opcode = parts.next().unwrap_or(text);
        let (mut types, mut words) = (SmallVec::new(), SmallVec::new());
        for part in parts {
            match Type::named(part) {
                Some(ty) => types.push(ty),
                None => words.push(part),
            }
        }
        Self { text, opcode, types, words }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub fn has_brain_float(&self) -> bool {
        self.text.contains(".bf16")
    }

    pub fn space(&self) -> Space {
        match self.words.iter().find_map(|word| syntax::Space::named(word)) {
            Some(syntax::Space::Global | syntax::Space::Texture) => Space::Global,
            Some(syntax::Space::Shared | syntax::Space::ClusterShared) => Space::Shared,
            Some(syntax::Space::Const) => Space::Const,
            Some(syntax::Space::Local | syntax::Space::Param) => Space::Local,
            Some(syntax::Space::Register) | None => Space::Generic,
        }
    }

    pub fn lanes(&self) -> usize {
        [("v2", 2), ("v4", 4), ("v8", 8)].iter().find(|row| self.has(row.0)).map_or(1, |row| row.1)
    }

    /// The type that literals take: that of the sources, which comes last.
    pub fn source_type(&self) -> Type {
        self.types.last().copied().unwrap_or(Type::new(Kind::Bits, 32))
    }
}

/// A 128-bit type counts as its halves.
pub fn format(ty: Type) -> Format {
    Format { width: ty.width.min(64), signed: ty.is_signed() }
}
