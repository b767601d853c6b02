//! Types.

use super::Parser;
use crate::scanner::Reader;
use crate::{Float, Result, Signature, Span, Type, TypeKind, Types, quoted};

const NVVM_SPACES: [(&str, u64); 7] = [
    ("generic", 0),
    ("global", 1),
    ("shared", 3),
    ("constant", 4),
    ("local", 5),
    ("tensor", 6),
    ("shared_cluster", 7),
];

pub(super) fn scalar_named(word: &str, place: Span) -> Option<Result<Type>> {
    let float = Float::ALL.iter().find(|format| format.short_name() == word).map(|&it| Ok(Type::float(it)));
    float.or_else(|| Type::integer_named(word, place))
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let (place, word) = (self.text.here(), self.text.peek_word());
        if let Some(scalar) = scalar_named(word, place) {
            self.text.advance(word.len());
            return scalar;
        }
        let name = match self.text.peek() {
            b'!' => self.alias_name()?,
            _ => self.text.word().ok_or_else(|| self.text.expected("a type"))?.as_bytes(),
        };
        // Within a type of the `llvm` dialect, its others need no prefix.
        let kind = match name.strip_prefix(b"!llvm.").unwrap_or(name) {
            b"void" => TypeKind::Void,
            b"ptr" if self.text.eat("<") => {
                let space = self.text.count().and_then(|space| Types::checked_space(space, place))?;
                self.text.expect(">").map(|()| TypeKind::Pointer(space))?
            }
            b"ptr" => TypeKind::Pointer(0),
            b"!ptr.ptr" => self.pointer()?,
            b"vector" | b"vec" => self
                .nested(Self::sequence)
                .map(|(lanes, lane)| TypeKind::Vector(lanes.try_into().unwrap_or(u32::MAX), lane))?,
            b"array" => {
                self.nested(Self::sequence).map(|(length, member)| TypeKind::Array(length, member))?
            }
            b"struct" => return self.nested(|parser| parser.structure(place)),
            [b'!', ..] if !name.contains(&b'.') => {
                return self
                    .struct_aliases
                    .get(name)
                    .copied()
                    .map_or_else(|| self.expanded(name, place, Self::ty), Ok);
            }
            _ => return Err(place.unsupported(format!("the type {}", quoted(name)))),
        };
        self.module.types.checked(kind, self.text.since(place.start))
    }

    fn pointer(&mut self) -> Result<TypeKind> {
        self.text.expect("<")?;
        let (start, space) = (self.text.start(), self.attribute()?);
        let place = self.text.since(start);
        let named = NVVM_SPACES.iter().find(|it| space.word() == Some(it.0)).map(|it| it.1);
        let space = named.or_else(|| space.items().first()?.integer()?.try_into().ok());
        let space = space.ok_or_else(|| {
            place.unsupported("a memory space other than `#llvm.address_space` and `#nvvm.memory_space`")
        })?;
        self.text.expect(">").and_then(|()| Types::checked_space(space, place)).map(TypeKind::Pointer)
    }

    /// `<4 x i32>`
    fn sequence(&mut self) -> Result<(u64, Type)> {
        self.text.expect("<")?;
        if self.text.peek() == b'[' {
            return Err(self.text.here().unsupported("a scalable vector"));
        }
        let length = self.text.count()?;
        self.text.expect("x")?;
        if self.text.peek().is_ascii_digit() {
            return Err(self.text.here().unsupported("a vector of more than one dimension"));
        }
        let member = self.ty()?;
        self.text.expect(">").map(|()| (length, member))
    }

    fn structure(&mut self, place: Span) -> Result<Type> {
        self.text.expect("<")?;
        let name = (self.text.peek() == b'"').then(|| self.text.text_name("")).transpose()?;
        let mut body = None;
        if name.is_none() || self.text.eat(",") && !self.text.eat_word("opaque") {
            let is_packed = self.text.eat_word("packed");
            let fields = self.text.expect("(").and_then(|()| self.list(")", Self::ty))?;
            body = Some(self.module.types.checked(TypeKind::Struct { fields, is_packed }, place)?);
        }
        self.text.expect(">")?;
        let (Some(name), types) = (name, &mut self.module.types) else {
            return Ok(body.expect("it has been read"));
        };
        let ty = types.checked(TypeKind::Named(name), place)?;
        match body.is_none_or(|body| *types.bodies.entry(ty).or_insert(body) == body) {
            true => Ok(ty),
            false => Err(place.error("a struct of this name already has other fields")),
        }
    }

    /// `<i32 (ptr, ...)>`
    pub(super) fn signature(&mut self) -> Result<Signature> {
        let result = self.text.expect("<").and_then(|()| self.ty())?;
        self.text.expect("(")?;
        let parameters =
            self.list(")", |parser| (!parser.text.eat("...")).then(|| parser.ty()).transpose())?;
        let is_variadic = parameters.contains(&None);
        self.text.expect(">").map(|()| Signature {
            result,
            parameters: parameters.into_iter().flatten().collect(),
            is_variadic,
        })
    }
}
