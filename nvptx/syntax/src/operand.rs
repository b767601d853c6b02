//! The operands of an instruction.

use crate::Span;
use crate::constant::WARP_SIZE_NAME;
use crate::cursor::Cursor;
use crate::error::Result;

/// How deep the forms below nest: a vector inside a texture's brackets.
const MAX_DEPTH: u32 = 2;

/// A register, variable, label or function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    pub text: &'a str,
    /// The `x` of `%tid.x`, or the `b1` of `%r1.b1`.
    pub selector: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand<'a> {
    pub span: Span,
    pub kind: OperandKind<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OperandKind<'a> {
    Name(Name<'a>),
    /// `!p`
    Not(Name<'a>),
    /// `_`
    Sink,
    /// A literal or a constant expression, as 64 bits.
    Integer(u64),
    /// The bits of a `0f` literal.
    Float32(u32),
    /// The bits of a `0d` or decimal literal.
    Float64(u64),
    /// `name+4`
    Offset(Name<'a>, i64),
    /// `[base+4]`, `[base]` or `[4]`
    Address(Option<Name<'a>>, i64),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `a|b`
    Pair(Box<[Operand<'a>; 2]>),
    /// A call's `(a, b)`.
    List(Vec<Operand<'a>>),
    /// `[texture, sampler, {x, y}]`
    Coordinates(Vec<Operand<'a>>),
    /// Anything else, with the names in it.
    Other(Vec<Name<'a>>),
}

impl<'a> Operand<'a> {
    /// Calls `visit` on every name in the operand, in order.
    pub fn for_each_name(&self, visit: &mut impl FnMut(Name<'a>)) {
        use OperandKind::*;
        match &self.kind {
            Name(name) | Not(name) | Offset(name, _) | Address(Some(name), _) => visit(*name),
            Vector(parts) | List(parts) | Coordinates(parts) => {
                parts.iter().for_each(|part| part.for_each_name(visit))
            }
            Pair(parts) => parts.iter().for_each(|part| part.for_each_name(visit)),
            Other(names) => names.iter().for_each(|name| visit(*name)),
            Sink | Integer(_) | Float32(_) | Float64(_) | Address(None, _) => {}
        }
    }
}

impl<'a> Cursor<'a> {
    /// The operands of an instruction, up to its `;`. Only in a call do parentheses make a list.
    #[inline]
    pub fn operands(&mut self, in_call: bool) -> Result<Vec<Operand<'a>>> {
        if self.peek() == Some(b';') {
            return Ok(Vec::new());
        }
        let mut operands = Vec::with_capacity(4);
        while operands.is_empty() || self.eat(b',') {
            let start = self.position();
            if let Some(text) = self.lone_register() {
                let kind = OperandKind::Name(Name { text, selector: None });
                operands.push(Operand { span: self.span_from(start), kind });
            } else if let Some(value) = self.lone_number() {
                operands.push(Operand { span: self.span_from(start), kind: OperandKind::Integer(value) });
            } else {
                operands.push(self.operand(in_call)?);
            }
        }
        Ok(operands)
    }

    #[inline(never)]
    fn operand(&mut self, in_call: bool) -> Result<Operand<'a>> {
        let before = self.clone();
        if let Some(operand) = self.pair(in_call).filter(|_| matches!(self.peek(), Some(b',' | b';'))) {
            return Ok(operand);
        }
        *self = before;
        self.unfamiliar_operand()
    }

    fn pair(&mut self, in_call: bool) -> Option<Operand<'a>> {
        let start = self.position();
        let first = self.item(in_call, 0)?;
        if !self.eat(b'|') {
            return Some(first);
        }
        let kind = OperandKind::Pair(Box::new([first, self.item(false, 0)?]));
        Some(Operand { span: self.span_from(start), kind })
    }

    fn item(&mut self, in_call: bool, depth: u32) -> Option<Operand<'a>> {
        let start = self.position();
        let kind = match self.peek()? {
            b'{' => OperandKind::Vector(self.items(b'}', depth)?),
            b'(' if in_call => OperandKind::List(self.items(b')', depth)?),
            b'[' => self.brackets(depth)?,
            b'!' => self.negated_name().or_else(|| self.constant())?,
            _ => match self.name() {
                Some(Name { text: "_", selector: None }) => OperandKind::Sink,
                Some(name) if self.eat(b'+') => OperandKind::Offset(name, self.integer_expression()? as i64),
                Some(name) => OperandKind::Name(name),
                None => self.constant()?,
            },
        };
        Some(Operand { span: self.span_from(start), kind })
    }

    /// The items between the next byte and `close`.
    fn items(&mut self, close: u8, depth: u32) -> Option<Vec<Operand<'a>>> {
        self.skip(1);
        let mut items = Vec::new();
        while !self.eat(close) {
            if depth == MAX_DEPTH || !(items.is_empty() || self.eat(b',')) {
                return None;
            }
            items.push(self.item(false, depth + 1)?);
        }
        Some(items)
    }

    fn brackets(&mut self, depth: u32) -> Option<OperandKind<'a>> {
        let before = self.clone();
        self.skip(1);
        let base = self.name();
        let offset = if base.is_none() || self.eat(b'+') { self.integer_expression() } else { Some(0) };
        if let Some(offset) = offset.filter(|_| self.eat(b']')) {
            return Some(OperandKind::Address(base, offset as i64));
        }
        *self = before;
        self.items(b']', depth).filter(|items| items.len() > 1).map(OperandKind::Coordinates)
    }

    fn negated_name(&mut self) -> Option<OperandKind<'a>> {
        let mut ahead = self.clone();
        ahead.skip(1);
        let name = ahead.name()?;
        *self = ahead;
        Some(OperandKind::Not(name))
    }

    pub fn name(&mut self) -> Option<Name<'a>> {
        let mut ahead = self.clone();
        let text = ahead.identifier().filter(|&text| text != WARP_SIZE_NAME)?;
        *self = ahead;
        Some(Name { text, selector: self.dotted() })
    }

    /// Accepts any balanced tokens, except two words in a row: that is a missing comma or semicolon.
    fn unfamiliar_operand(&mut self) -> Result<Operand<'a>> {
        let start = self.position();
        let (mut names, mut closers, mut after_word) = (Vec::new(), Vec::new(), false);
        loop {
            let here = self.clone();
            let unexpected = |closers: &[u8]| match closers.last() {
                Some(&closer) => here.expected(&format!("`{}`", char::from(closer))),
                None if here.position() == start => here.expected("an operand"),
                None => here.expected("`,` or `;`"),
            };
            let name = self.name();
            if name.is_some() || self.number().or_else(|| self.identifier()).is_some() {
                if std::mem::replace(&mut after_word, true) {
                    return Err(unexpected(&closers));
                }
                names.extend(name);
                continue;
            }
            if self.dotted().is_some() {
                continue;
            }
            match self.peek() {
                Some(b',' | b';') if closers.is_empty() && self.position() > start => break,
                Some(b',') if !closers.is_empty() => {}
                Some(b'(') => closers.push(b')'),
                Some(b'[') => closers.push(b']'),
                Some(b'{') if !after_word => closers.push(b'}'),
                Some(byte) if closers.last() == Some(&byte) => _ = closers.pop(),
                Some(byte) if b"+-*/%&|^~!<>=?:".contains(&byte) && !self.rest().starts_with(b"/*") => {}
                _ => return Err(unexpected(&closers)),
            }
            // A cast is the one bracket that a word may follow.
            after_word = matches!(self.peek(), Some(b']' | b'}'));
            self.skip(1);
        }
        Ok(Operand { span: self.span_from(start), kind: OperandKind::Other(names) })
    }
}
