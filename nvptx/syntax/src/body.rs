//! The statements of a function.

use std::borrow::Cow;

use crate::cursor::Cursor;
use crate::error::Result;
use crate::limits::check_declared;
use crate::{Declaration, Module, Name, Operand, Space, Span};

const TYPICAL_STATEMENT_BYTES: usize = 28;

#[derive(Clone, Debug, PartialEq)]
pub struct Statement<'a> {
    pub span: Span,
    pub kind: StatementKind<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind<'a> {
    /// `{`, which starts a scope. A body's own braces are statements too.
    Open,
    Close,
    Label(&'a str),
    Declaration(Box<Declaration<'a>>),
    /// A named list of labels for `brx.idx`. One with a count stands for that many numbered labels.
    BranchTargets(&'a str, Vec<(&'a str, Option<u64>)>),
    /// A named `.callprototype` or `.calltargets`.
    CallInfo(&'a str),
    Pragma,
    /// `.loc` and the like, which do not affect what the code computes.
    Annotation,
    UnknownDirective(&'a str),
    Instruction(Instruction<'a>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction<'a> {
    pub guard: Option<Guard<'a>>,
    /// The opcode and its modifiers, joined by dots.
    pub mnemonic: Cow<'a, str>,
    pub mnemonic_span: Span,
    pub operands: Vec<Operand<'a>>,
}

/// `@p` or `@!p`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard<'a> {
    pub predicate: Name<'a>,
    pub negated: bool,
}

impl<'a> Module<'a> {
    /// Parses the body of one of this module's functions.
    pub fn statements(&self, body: Span) -> Result<Vec<Statement<'a>>> {
        let (statements, mut declared) = (statements(self.source, body)?, 0u64);
        for Statement { span, kind } in &statements {
            let StatementKind::Declaration(declaration) = kind else { continue };
            declared += declaration.variables.iter().map(|it| it.count.unwrap_or(1)).sum::<u64>();
            check_declared(declared, *span)?;
        }
        Ok(statements)
    }

    /// The number of the `.file` and the line in it, if the statement is a `.loc`.
    pub fn location(&self, statement: &Statement) -> Option<(u64, u64)> {
        let mut cursor = Cursor::new(self.source, statement.span);
        cursor.dotted().filter(|&word| word == "loc")?;
        Some((cursor.integer()?, cursor.integer()?))
    }
}

/// The size of a body for every budget, so that line information and declarations change no decision.
pub fn instruction_count(statements: &[Statement]) -> usize {
    statements.iter().filter(|statement| matches!(statement.kind, StatementKind::Instruction(_))).count()
}

/// A function's statements, with the text that they point into.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub source: &'a [u8],
    pub statements: &'a [Statement<'a>],
}

impl<'a> Body<'a> {
    pub fn instruction(self, statement: usize) -> &'a Instruction<'a> {
        match &self.statements[statement].kind {
            StatementKind::Instruction(instruction) => instruction,
            _ => unreachable!("the statement is an instruction"),
        }
    }

    /// Where a name from these statements stands in the source.
    pub fn span_of(self, name: &str) -> Span {
        Span::of(name, self.source)
    }

    /// From its opening brace to its closing one.
    pub fn span(self) -> Span {
        Span { start: self.statements[0].span.start, ..self.statements[self.statements.len() - 1].span }
    }
}

pub fn statements(source: &[u8], body: Span) -> Result<Vec<Statement<'_>>> {
    let mut cursor = Cursor::new(source, body);
    let likely_count = (body.range().len() / TYPICAL_STATEMENT_BYTES).min(1 << 16);
    let (mut statements, mut depth) = (Vec::with_capacity(likely_count), 0);
    while let Some(first) = cursor.peek() {
        let start = cursor.position();
        let kind = match first {
            b'{' => {
                cursor.skip(1);
                depth += 1;
                StatementKind::Open
            }
            b'}' if depth > 0 => {
                cursor.skip(1);
                depth -= 1;
                StatementKind::Close
            }
            _ if depth == 0 => return Err(cursor.expected("the end of the function")),
            _ => cursor.statement()?,
        };
        statements.push(Statement { span: cursor.span_from(start), kind });
    }
    if depth > 0 { Err(cursor.expected("`}`")) } else { Ok(statements) }
}

impl<'a> Cursor<'a> {
    fn statement(&mut self) -> Result<StatementKind<'a>> {
        if self.skip_dwarf_line() {
            return Ok(StatementKind::Annotation);
        }
        if let Some(word) = self.dotted() {
            return self.directive(word);
        }
        let guard = if self.eat(b'@') { Some(self.guard()?) } else { None };
        let start = self.position();
        let word = self.dotted_identifier().ok_or_else(|| self.expected("an instruction"))?;
        if guard.is_none() && self.eat(b':') {
            return self.labelled(word);
        }

        // A modifier may stand apart, and may start with a digit as `.2d` does.
        let mut mnemonic = Cow::Borrowed(word);
        while self.peek() == Some(b'.')
            && self.clone().number().is_none_or(|text| text.parse::<f64>().is_err())
            && let Some(detached) = self.dotted()
        {
            mnemonic.to_mut().extend([".", detached]);
        }
        let mnemonic_span = self.span_from(start);
        let in_call = mnemonic == "call" || mnemonic.starts_with("call.");
        let operands = self.operands(in_call)?;
        self.expect(b';')?;
        Ok(StatementKind::Instruction(Instruction { guard, mnemonic, mnemonic_span, operands }))
    }

    fn guard(&mut self) -> Result<Guard<'a>> {
        let negated = self.eat(b'!');
        Ok(Guard { predicate: self.name().ok_or_else(|| self.expected("a predicate"))?, negated })
    }

    #[inline(never)]
    fn directive(&mut self, word: &'a str) -> Result<StatementKind<'a>> {
        Ok(match (word, Space::named(word)) {
            (_, Some(space)) => StatementKind::Declaration(Box::new(self.declaration(space)?)),
            ("loc", _) => self.location().map(|()| StatementKind::Annotation)?,
            ("target", _) => self.targets().map(|_| StatementKind::Annotation)?,
            // The state space comes next, as a statement of its own.
            ("extern" | "visible" | "weak", _) => StatementKind::Annotation,
            ("pragma", _) => self.pragma().map(|()| StatementKind::Pragma)?,
            _ => self.skip_directive().map(|()| StatementKind::UnknownDirective(word))?,
        })
    }

    /// What follows `name:`.
    #[inline(never)]
    fn labelled(&mut self, name: &'a str) -> Result<StatementKind<'a>> {
        let mut ahead = self.clone();
        let kind = match ahead.dotted() {
            Some("branchtargets") => {
                let mut labels = Vec::new();
                while labels.is_empty() || ahead.eat(b',') {
                    labels.push((ahead.expect_identifier("a label")?, ahead.name_count()?));
                }
                StatementKind::BranchTargets(name, labels)
            }
            Some("callprototype" | "calltargets") => {
                while ahead.peek() != Some(b';') {
                    ahead.skip_item("`;`")?;
                }
                StatementKind::CallInfo(name)
            }
            _ => return Ok(StatementKind::Label(name)),
        };
        *self = ahead;
        self.expect(b';').map(|()| kind)
    }
}
