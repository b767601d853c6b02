//! Types.

use super::Parser;
use crate::scanner::Reader;
use crate::{Float, Result, Type, TypeKind, Types};

const UNSUPPORTED: [&str; 8] =
    ["fp128", "x86_fp80", "ppc_fp128", "x86_amx", "token", "target", "metadata", "label"];

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.text.start();
        let mut ty = match self.text.peek() {
            b'%' => self.named_type()?,
            b'[' | b'<' | b'{' => {
                let kind = self.nested(Self::compound_type)?;
                self.module.types.checked(kind, self.text.since(start))?
            }
            _ => self.simple_type()?,
        };
        while let Some(space) = self.pointer_suffix()? {
            ty = self.module.types.intern(TypeKind::Pointer(space));
        }
        Ok(ty)
    }

    /// The space of a typed pointer, such as `i8 addrspace(1)*` or `void (i32)*`. LLVM still reads those, as `ptr`.
    fn pointer_suffix(&mut self) -> Result<Option<u32>> {
        if self.text.peek() == b'(' {
            let mut ahead = self.text.clone();
            if ahead.skip_brackets().is_ok() && (ahead.peek() == b'*' || ahead.peek_word() == "addrspace") {
                self.text = ahead;
            }
        }
        match self.text.peek() {
            b'*' => self.text.expect("*").map(|()| Some(0)),
            b'a' if self.text.peek_word() == "addrspace" => {
                let space = self.address_space()?;
                self.text.expect("*").map(|()| Some(space))
            }
            _ => Ok(None),
        }
    }

    fn simple_type(&mut self) -> Result<Type> {
        let word = self.text.peek_word();
        let place = crate::Span { start: self.text.start(), end: self.text.start() + word.len() as u32 };
        let ty = match word {
            "void" => Type::VOID,
            "ptr" => {
                self.text.advance(word.len());
                let space = self.address_space()?;
                return Ok(self.module.types.intern(TypeKind::Pointer(space)));
            }
            _ => match Type::integer_named(word, place)
                .or_else(|| Float::named(word).map(Type::float).map(Ok))
            {
                Some(ty) => ty?,
                None if UNSUPPORTED.contains(&word) => {
                    return Err(place.unsupported(format!("the type `{word}`")));
                }
                None => return Err(self.text.expected("a type")),
            },
        };
        self.text.advance(word.len());
        Ok(ty)
    }

    fn compound_type(&mut self) -> Result<TypeKind> {
        let is_angled = self.text.eat("<");
        if self.text.eat("{") {
            let fields = self.list("}", Self::ty)?;
            is_angled.then(|| self.text.expect(">")).transpose()?;
            return Ok(TypeKind::Struct { fields, is_packed: is_angled });
        }
        (!is_angled).then(|| self.text.expect("[")).transpose()?;
        if self.text.peek_word() == "vscale" {
            return Err(self.text.here().unsupported("a scalable vector"));
        }
        let length = self.text.count()?;
        self.text.expect_word("x")?;
        let member = self.ty()?;
        match is_angled {
            true => self
                .text
                .expect(">")
                .map(|()| TypeKind::Vector(length.try_into().unwrap_or(u32::MAX), member)),
            false => self.text.expect("]").map(|()| TypeKind::Array(length, member)),
        }
    }

    fn named_type(&mut self) -> Result<Type> {
        let start = self.text.start();
        let (kind, place) = (TypeKind::Named(self.text.text_name("%")?), self.text.since(start));
        let ty = self.module.types.checked(kind, place)?;
        if self.module.types.spans[&ty] == place {
            self.undefined_types.insert(ty, place);
        }
        Ok(ty)
    }

    pub(super) fn type_definition(&mut self) -> Result<()> {
        let (place, ty) = (self.text.here(), self.named_type()?);
        self.undefined_types.remove(&ty).ok_or_else(|| place.error("this type is defined twice"))?;
        self.text.expect("=")?;
        self.text.expect_word("type")?;
        if !self.text.eat_word("opaque") {
            let (place, body) = (self.text.here(), self.ty()?);
            if !matches!(self.module.types[body], TypeKind::Struct { .. }) {
                return Err(place.unsupported("a name for a type other than a struct"));
            }
            self.module.types.bodies.insert(ty, body);
        }
        Ok(())
    }

    /// 0 if none is written.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        let start = self.text.start();
        if !self.text.eat_word("addrspace") {
            return Ok(0);
        }
        self.text.expect("(")?;
        let space = self.text.count()?;
        self.text.expect(")")?;
        Types::checked_space(space, self.text.since(start))
    }
}
