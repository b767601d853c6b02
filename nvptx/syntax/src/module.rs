//! The top level of a file. Function bodies are only delimited here, so that they can be parsed in parallel.

use crate::cursor::Cursor;
use crate::error::{Error, Result};
use crate::{Declaration, MAX_FILE_BYTES, Space, Span, foreign};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug)]
pub struct Module<'a> {
    pub source: &'a [u8],
    /// The source without a byte order mark or trailing NULs, both of which `ptxas` rejects.
    pub text: Span,
    /// Major and minor.
    pub version: (u32, u32),
    /// The words of every `.target`: the architecture and its options.
    pub targets: Vec<&'a str>,
    pub address_size: u32,
    /// The number and the path of each `.file`.
    pub files: Vec<(u64, String)>,
    pub variables: Vec<Declaration<'a>>,
    /// Definitions and prototypes, in order.
    pub functions: Vec<Function<'a>>,
}

#[derive(Debug)]
pub struct Function<'a> {
    /// The offset of its first word, which may be its linkage.
    pub start: u32,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub name: &'a str,
    pub results: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
    pub directives: Vec<Directive<'a>>,
    /// With its braces; `None` for a prototype.
    pub body: Option<Span>,
}

/// Who can call a function, and whether the linker may put another in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    Visible,
    /// `.weak`, or `.extern`.
    Replaceable,
}

/// A directive between a function's parameters and its body, such as `.maxntid 256, 1, 1`.
#[derive(Debug)]
pub struct Directive<'a> {
    pub name: &'a str,
    pub values: Vec<u64>,
}

impl<'a> Module<'a> {
    pub fn parse(source: &'a [u8]) -> Result<Self> {
        if source.len() > MAX_FILE_BYTES {
            return Err(Error::new(Span::default(), "the file is larger than the limit of 1 GiB"));
        }
        let text = text_of(source);
        let mut cursor = Cursor::new(source, text);
        let explain =
            |error| foreign::diagnose(source).map_or(error, |what| Error::new(Span::default(), what));
        let version = cursor.version().map_err(explain)?;
        let mut module = Self {
            source,
            text,
            version,
            targets: Vec::new(),
            address_size: 32,
            files: Vec::new(),
            variables: Vec::new(),
            functions: Vec::new(),
        };
        if !cursor.rest().starts_with(b".target") {
            return Err(cursor.expected("`.target`"));
        }
        while cursor.peek().is_some() {
            module.parse_item(&mut cursor)?;
        }
        Ok(module)
    }

    /// The number in `sm_90a`; 0 for an architecture that is named in some other way.
    pub fn architecture(&self) -> u32 {
        let number = |target: &&str| {
            let name = target.strip_prefix("sm_").or(target.strip_prefix("compute_"))?;
            name.trim_end_matches(char::is_alphabetic).parse().ok()
        };
        self.targets.iter().find_map(number).unwrap_or(0)
    }

    /// The functions that have a body, with it.
    pub fn definitions(&self) -> impl Iterator<Item = (&Function<'a>, Span)> {
        self.functions.iter().filter_map(|function| Some((function, function.body?)))
    }

    /// What ends the first line.
    pub fn line_break(&self) -> &'static str {
        let end = memchr::memchr(b'\n', self.source).unwrap_or(0);
        if self.source[..end].ends_with(b"\r") { "\r\n" } else { "\n" }
    }

    pub fn is_debug(&self) -> bool {
        self.targets.contains(&"debug")
    }

    /// Where a name from this module's tree stands in the source.
    pub fn span_of(&self, name: &str) -> Span {
        Span::of(name, self.source)
    }

    fn parse_item(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        if cursor.skip_dwarf_line() {
            return Ok(());
        }
        let mut word = cursor.dotted().ok_or_else(|| cursor.expected("a directive"))?;
        let start = self.span_of(word).start - 1;
        let mut linkage = Linkage::Internal;
        while matches!(word, "visible" | "extern" | "weak" | "common") && cursor.peek().is_some() {
            let is_plain = (linkage, word) == (Linkage::Internal, "visible");
            linkage = if is_plain { Linkage::Visible } else { Linkage::Replaceable };
            word = cursor.dotted().ok_or_else(|| cursor.expected("a directive"))?;
        }
        match word {
            "target" => self.targets.extend(cursor.targets()?),
            "address_size" => {
                let before = cursor.clone();
                let size = cursor.integer().filter(|size| matches!(size, 32 | 64));
                self.address_size = size.ok_or_else(|| before.expected("32 or 64"))? as u32;
            }
            // Linkage, or the start of a longer word.
            _ if cursor.peek().is_none() => return Err(cursor.expected("the rest of this directive")),
            "entry" | "func" => self.functions.push(cursor.function(start, linkage, word == "entry")?),
            "file" => self.files.push(cursor.file()?),
            "loc" => cursor.location()?,
            "section" => {
                cursor
                    .dotted()
                    .or_else(|| cursor.dotted_identifier())
                    .ok_or_else(|| cursor.expected("a section's name"))?;
                cursor.skip_group(b'{', b'}')?;
            }
            _ => match Space::named(word) {
                Some(space) => self.variables.push(cursor.declaration(space)?),
                None => cursor.skip_directive()?,
            },
        }
        Ok(())
    }
}

fn text_of(source: &[u8]) -> Span {
    let start = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let padding = source.iter().rev().take_while(|byte| **byte == 0 || byte.is_ascii_whitespace()).count();
    let end = (source.len() - padding..source.len()).find(|&at| source[at] == 0).unwrap_or(source.len());
    Span::new(start, end)
}

impl<'a> Cursor<'a> {
    fn version(&mut self) -> Result<(u32, u32)> {
        let before = self.clone();
        if self.dotted() != Some("version") {
            return Err(before.expected("`.version`, with which PTX starts"));
        }
        let before = self.clone();
        let parse = |(major, minor): (&str, &str)| Some((major.parse().ok()?, minor.parse().ok()?));
        let version = self.number().and_then(|number| parse(number.split_once('.')?));
        version.ok_or_else(|| before.expected("a version such as 8.0"))
    }

    pub fn targets(&mut self) -> Result<Vec<&'a str>> {
        let mut targets = vec![self.expect_identifier("an architecture such as sm_90")?];
        while self.eat(b',') {
            targets.push(self.expect_identifier("a target option")?);
        }
        Ok(targets)
    }

    fn function(&mut self, start: u32, linkage: Linkage, is_kernel: bool) -> Result<Function<'a>> {
        while let Some(attribute) = self.dotted() {
            if attribute == "attribute" {
                self.skip_arguments()?;
            }
        }
        let results = self.parameters()?;
        let (name, parameters) = (self.expect_identifier("a function's name")?, self.parameters()?);

        let mut directives = Vec::new();
        while let Some(name) = self.function_directive() {
            if name == "pragma" {
                self.pragma()?;
                continue;
            }
            let mut values = Vec::new();
            while self.clone().integer().is_some() {
                values.push(self.expect_integer()?);
                self.eat(b',');
            }
            self.skip_arguments()?;
            while self.string()? {}
            directives.push(Directive { name, values });
        }
        let body = match self.peek() {
            Some(b'{') => Some(self.skip_group(b'{', b'}')?),
            // `ptxas` lets the next declaration follow a prototype directly.
            Some(b'.') => None,
            _ if self.eat(b';') => None,
            _ => return Err(self.expected("`{` or `;`")),
        };
        Ok(Function { start, linkage, is_kernel, name, results, parameters, directives, body })
    }

    fn function_directive(&mut self) -> Option<&'a str> {
        if self.starts_item() { None } else { self.dotted() }
    }

    /// Whether a function or variable is declared next.
    fn starts_item(&self) -> bool {
        self.clone().dotted().is_some_and(|word| {
            matches!(word, "visible" | "extern" | "weak" | "common" | "entry" | "func")
                || Space::named(word).is_some()
        })
    }

    /// LLVM may give the folder as a string of its own.
    fn file(&mut self) -> Result<(u64, String)> {
        let (number, mut parts) = (self.expect_integer()?, Vec::new());
        loop {
            let (start, rest) = (self.position(), self.rest());
            if !self.string()? {
                break;
            }
            parts.push(String::from_utf8_lossy(&rest[1..self.span_from(start).range().len() - 1]));
        }
        if parts.is_empty() {
            return Err(self.expected("a file name in quotes"));
        }
        while self.eat(b',') {
            self.expect_integer()?;
        }
        let root = parts.iter().rposition(|part| part.starts_with('/')).unwrap_or(0);
        Ok((number, parts[root..].join("/")))
    }

    /// What follows `.loc`: three numbers, then `, function_name label+4` or `, inlined_at 1 2 3`.
    pub fn location(&mut self) -> Result<()> {
        self.expect_integer()?;
        loop {
            while self.number().is_some() {}
            if !self.eat(b',') {
                return Ok(());
            }
            if self.expect_identifier("`function_name` or `inlined_at`")? == "function_name" {
                self.identifier().or_else(|| self.dotted()).ok_or_else(|| self.expected("a label"))?;
                self.eat(b'+');
            }
        }
    }

    pub fn pragma(&mut self) -> Result<()> {
        while self.string()? && self.eat(b',') {}
        self.expect(b';')
    }

    /// Skips an `@@DWARF` line, the form that debug information had before `.section`.
    #[inline]
    pub fn skip_dwarf_line(&mut self) -> bool {
        let found = self.rest().starts_with(b"@@");
        if found {
            self.skip_line();
        }
        found
    }

    /// Skips the rest of a directive whose grammar is not known: to its `;`, or to what must be something else.
    pub fn skip_directive(&mut self) -> Result<()> {
        while !self.eat(b';') && !matches!(self.peek(), None | Some(b'}')) && !self.starts_item() {
            if self.is_on_new_line() && self.peek() == Some(b'.') {
                break;
            }
            self.skip_item("`;`")?;
        }
        Ok(())
    }
}
