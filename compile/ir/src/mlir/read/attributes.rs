//! Attributes, read into one loose tree.

use std::borrow::Cow;

use ptx_opt_known_bits::word::signed;

use super::Parser;
use super::types::scalar_named;
use crate::scanner::{Reader, integer_bits};
use crate::{Result, Signature, Type, TypeKind};

/// Those of dialects whose contents matter.
const READ: [&str; 17] = [
    "dlti.dl_entry",
    "dlti.dl_spec",
    "llvm.address_space",
    "llvm.cconv",
    "llvm.constant_range",
    "llvm.dereferenceable",
    "llvm.fastmath",
    "llvm.linkage",
    "llvm.loop_annotation",
    "llvm.loop_unroll",
    "llvm.mlir.module_flag",
    "llvm.overflow",
    "llvm.tailcallkind",
    "llvm.target_features",
    "nvvm.memory_space",
    "nvvm.target",
    "ptr.address",
];

#[derive(Clone, Debug)]
pub(super) enum Attribute<'a> {
    /// A number, or a bare word. Alone in a list, it is also an entry without a value.
    Word(Cow<'a, str>),
    Text(Vec<u8>),
    Symbol(String),
    Type(Type),
    Signature(Signature),
    /// Anything in brackets. An entry `key = value` is a list of those two.
    List(Vec<Attribute<'a>>),
    /// With the type of each element, unless that is `index`.
    Dense(Box<Attribute<'a>>, Option<Type>),
    Ignored,
}

impl<'a> Attribute<'a> {
    pub fn entry(key: &'static str, value: Self) -> Self {
        Self::List(vec![Self::Word(key.into()), value])
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.items().iter().filter_map(|item| match item.items() {
            [key, value] => Some((key.word()?, value)),
            _ => Some((item.word()?, &Self::Ignored)),
        })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// Whether an entry is there, and is not `false`.
    pub fn is_set(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.integer() != Some(0))
    }

    /// A bare or quoted word, or the only one in brackets.
    pub fn word(&self) -> Option<&str> {
        match self {
            Self::Word(word) => Some(word),
            Self::Text(text) => str::from_utf8(text).ok(),
            Self::List(items) if items.len() == 1 => items[0].word(),
            _ => None,
        }
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }

    pub fn text(&self) -> Option<String> {
        if let Self::Text(text) = self { Some(String::from_utf8_lossy(text).into_owned()) } else { None }
    }

    pub fn integer(&self) -> Option<i128> {
        let Self::Word(word) = self else { return None };
        match word.as_ref() {
            "true" | "false" => Some((word == "true").into()),
            _ => integer_bits(word, 128).map(|bits| bits as i128),
        }
    }

    pub fn integers(&self) -> Option<Vec<i128>> {
        matches!(self, Self::List(_)).then(|| self.items().iter().map(Self::integer).collect())?
    }

    pub fn ty(&self) -> Option<Type> {
        if let Self::Type(ty) = self { Some(*ty) } else { None }
    }
}

impl<'a> Parser<'a> {
    /// The type after a number or an address is dropped: where it matters, the operation has one too.
    pub(super) fn attribute(&mut self) -> Result<Attribute<'a>> {
        let is_of_dialect = self.text.peek() == b'#';
        let attribute = self.untyped_attribute()?;
        if !(is_of_dialect || matches!(attribute, Attribute::Word(_) | Attribute::Text(_)))
            || !self.text.eat(":")
        {
            return Ok(attribute);
        }
        // An integer is signed, so `255 : i8` is -1 in any wider type.
        if let (Some(ty), Attribute::Word(word)) = (self.number_type()?, &attribute)
            && let TypeKind::Integer(width @ 2..) = self.module.types[ty]
            && let Some(number @ ..0) = integer_bits(word, width).map(|bits| signed(width, bits))
        {
            return Ok(Attribute::Word(number.to_string().into()));
        }
        Ok(attribute)
    }

    /// `None` for those that only attributes have: `index`, `si32` and `ui32`.
    fn number_type(&mut self) -> Result<Option<Type>> {
        let is_own = |word: &str| word == "index" || word.starts_with("si") || word.starts_with("ui");
        if self.text.word_as(|word| is_own(word).then_some(())).is_some() {
            Ok(None)
        } else {
            self.ty().map(Some)
        }
    }

    fn is_at_key(&self) -> bool {
        let mut ahead = self.text.clone();
        ahead.word().is_some() && ahead.peek() == b'='
    }

    pub(super) fn untyped_attribute(&mut self) -> Result<Attribute<'a>> {
        let (place, word) = (self.text.here(), self.text.peek_word());
        Ok(match (self.text.peek(), word) {
            (b'"', _) => Attribute::Text(self.text.string()?),
            (b'@', _) => {
                let mut name = self.text.text_name("@")?;
                while self.text.eat("::") {
                    name = self.text.text_name("@")?;
                }
                Attribute::Symbol(name)
            }
            (b'[', _) => self.items("[", "]")?,
            (b'{', _) => self.items("{", "}")?,
            (b'<', _) => self.items("<", ">")?,
            (b'#', _) => self.dialect_attribute()?,
            (b'!', _) if self.text.eat_word("!llvm.func") => {
                Attribute::Signature(self.nested(Self::signature)?)
            }
            (b'!', _) | (_, "vector") => Attribute::Type(self.ty()?),
            // A data layout has keys such as `i256`.
            _ if scalar_named(word, place).is_some() && !self.is_at_key() => Attribute::Type(self.ty()?),
            (_, "dense") => self.nested(Self::dense)?,
            (_, "dense_resource" | "sparse") => return Err(place.unsupported(format!("`{word}`"))),
            (_, "array") => {
                self.text.advance(word.len());
                self.text.expect("<").and_then(|()| self.ty())?;
                self.text.eat(":");
                self.items("", ">")?
            }
            (_, "loc" | "distinct" | "affine_map" | "affine_set") => {
                self.text.advance(word.len());
                self.text.skip_brackets()?;
                (word == "distinct").then(|| self.text.skip_brackets()).transpose()?;
                Attribute::Ignored
            }
            _ => match self.text.peek_literal() {
                "" => return Err(self.text.expected("an attribute")),
                literal => {
                    self.text.advance(literal.len());
                    Attribute::Word(literal.into())
                }
            },
        })
    }

    fn items(&mut self, open: &str, close: &str) -> Result<Attribute<'a>> {
        self.text.expect(open)?;
        let item = |parser: &mut Self| {
            let key = parser.attribute()?;
            Ok(if parser.text.eat("=") { Attribute::List(vec![key, parser.attribute()?]) } else { key })
        };
        self.nested(|parser| parser.list(close, item)).map(Attribute::List)
    }

    /// Adds the entries in braces, if there are any.
    pub(super) fn dictionary(&mut self, entries: &mut Vec<Attribute<'a>>) -> Result<()> {
        if self.text.peek() == b'{'
            && let Attribute::List(more) = self.items("{", "}")?
        {
            entries.extend(more);
        }
        Ok(())
    }

    fn dialect_attribute(&mut self) -> Result<Attribute<'a>> {
        let (place, name) = (self.text.here(), self.alias_name()?);
        match &name[1..] {
            own if READ.iter().any(|known| known.as_bytes() == own) && self.text.peek() == b'<' => {
                self.items("<", ">")
            }
            // `#nvvm<shfl_kind bfly>`
            b"nvvm" if self.text.eat("<") && self.text.word().is_some() => self.items("", ">"),
            _ if self.text.peek() == b'<' => self.text.skip_brackets().map(|_| Attribute::Ignored),
            own if own.contains(&b'.') => Ok(Attribute::Word(String::from_utf8_lossy(own))),
            _ => self.expanded(name, place, Self::attribute),
        }
    }

    fn dense(&mut self) -> Result<Attribute<'a>> {
        self.text.expect_word("dense").and_then(|()| self.text.expect("<"))?;
        let elements =
            if self.text.peek() == b'>' { Attribute::List(Vec::new()) } else { self.untyped_attribute()? };
        self.text.expect(">").and_then(|()| self.text.expect(":"))?;
        self.text.word().ok_or_else(|| self.text.expected("`vector` or `tensor`"))?;
        self.text.expect("<")?;
        while self.text.peek().is_ascii_digit() {
            self.text.count().and_then(|_| self.text.expect("x"))?;
        }
        let element = self.number_type()?;
        self.text.expect(">").map(|()| Attribute::Dense(elements.into(), element))
    }
}
