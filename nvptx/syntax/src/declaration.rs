//! Declarations of registers, variables and parameters.

use crate::cursor::Cursor;
use crate::error::Result;
use crate::{Span, Type, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Register,
    Const,
    Global,
    Local,
    Param,
    Shared,
    /// The shared memory of the whole cluster.
    ClusterShared,
    Texture,
}

impl Space {
    /// The state space that a modifier names, given without its dot.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Register,
            "const" => Self::Const,
            "global" => Self::Global,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            "shared" | "shared::cta" => Self::Shared,
            "shared::cluster" => Self::ClusterShared,
            "tex" => Self::Texture,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration<'a> {
    pub space: Space,
    /// `None` for an opaque type such as `.texref`, or one that is newer than this parser.
    pub ty: Option<Type>,
    /// The number in `.v2`, `.v4` or `.v8`, else 1.
    pub lanes: u32,
    pub alignment: Option<u64>,
    /// For a `.ptr` parameter, the alignment of what it points to.
    pub pointee_alignment: Option<u64>,
    pub variables: Vec<Variable<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// The `n` of `name<n>`, which declares `name0` and onwards.
    pub count: Option<u64>,
    /// An array's lengths; `None` for `[]`.
    pub dimensions: Vec<Option<u64>>,
    pub initializer: Option<Span>,
}

/// What `.ptr` promises without an `.align`.
const DEFAULT_POINTEE_ALIGNMENT: u64 = 4;

impl<'a> Cursor<'a> {
    /// What follows the state space in a declaration statement, with its `;`.
    pub fn declaration(&mut self, space: Space) -> Result<Declaration<'a>> {
        let mut declaration = self.single_declaration(space)?;
        while self.eat(b',') {
            declaration.variables.push(self.variable()?);
        }
        self.expect(b';')?;
        Ok(declaration)
    }

    /// The parameters in parentheses, if there are any.
    pub fn parameters(&mut self) -> Result<Vec<Declaration<'a>>> {
        let mut parameters = Vec::new();
        if !self.eat(b'(') {
            return Ok(parameters);
        }
        while !self.eat(b')') {
            if !parameters.is_empty() && !self.eat(b',') {
                return Err(self.expected("`,` or `)`"));
            }
            let before = self.clone();
            let space =
                self.dotted().and_then(Space::named).ok_or_else(|| before.expected("`.param` or `.reg`"))?;
            parameters.push(self.single_declaration(space)?);
        }
        Ok(parameters)
    }

    fn single_declaration(&mut self, space: Space) -> Result<Declaration<'a>> {
        let mut declaration = Declaration {
            space,
            ty: None,
            lanes: 1,
            alignment: None,
            pointee_alignment: None,
            variables: Vec::new(),
        };
        // Old files put a bank after `.const`.
        if space == Space::Const && self.peek() == Some(b'[') {
            self.skip_group(b'[', b']')?;
        }
        while let Some(word) = self.dotted() {
            match word {
                "align" if declaration.pointee_alignment.is_some() => {
                    declaration.pointee_alignment = Some(self.expect_integer()?);
                }
                "align" => declaration.alignment = Some(self.expect_integer()?),
                "ptr" => declaration.pointee_alignment = Some(DEFAULT_POINTEE_ALIGNMENT),
                "v2" => declaration.lanes = 2,
                "v4" => declaration.lanes = 4,
                "v8" => declaration.lanes = 8,
                _ => declaration.ty = Type::named(word).or(declaration.ty),
            }
            self.skip_arguments()?;
        }
        declaration.variables.push(self.variable()?);
        Ok(declaration)
    }

    /// Skips the parentheses of an attribute such as `.attribute(.managed)`.
    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.peek() == Some(b'(') {
            self.skip_group(b'(', b')')?;
        }
        Ok(())
    }

    /// The `<n>` after a name.
    pub fn name_count(&mut self) -> Result<Option<u64>> {
        if !self.eat(b'<') {
            return Ok(None);
        }
        let count = self.expect_integer()?;
        self.expect(b'>')?;
        Ok(Some(count))
    }

    fn variable(&mut self) -> Result<Variable<'a>> {
        let start = self.position();
        let (name, count) = (self.expect_identifier("a name")?, self.name_count()?);
        limits::check_declared(count.unwrap_or(1), self.span_from(start))?;
        let mut dimensions = Vec::new();
        while self.eat(b'[') {
            let before = self.clone();
            dimensions.push(match self.peek() {
                Some(b']') => None,
                _ => Some(self.integer_expression().ok_or_else(|| before.expected("a length"))?),
            });
            self.expect(b']')?;
        }
        let initializer = if self.eat(b'=') { Some(self.initializer()?) } else { None };
        Ok(Variable { name, count, dimensions, initializer })
    }

    fn initializer(&mut self) -> Result<Span> {
        let start = self.position();
        if self.peek() == Some(b'{') {
            return self.skip_group(b'{', b'}');
        }
        while !matches!(self.peek(), Some(b',' | b';')) {
            self.skip_item("`;`")?;
        }
        if self.position() == start { Err(self.expected("a value")) } else { Ok(self.span_from(start)) }
    }
}

impl Declaration<'_> {
    /// The bytes of one of its variables; 0 if a length is left open.
    pub fn size_of(&self, variable: &Variable) -> u64 {
        let element = self.ty.map_or(0, |ty| u64::from(ty.width / 8 * self.lanes));
        variable.dimensions.iter().map(|length| length.unwrap_or(0)).fold(element, u64::saturating_mul)
    }
}
