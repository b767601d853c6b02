//! Just enough reading of PTX to see how a kernel uses its parameters.

use rustc_hash::FxHashMap;

/// The text from which a listing was assembled.
pub struct Ptx<'a> {
    /// What follows the name of each kernel, up to the next kernel.
    entries: FxHashMap<&'a str, &'a str>,
}

impl<'a> Ptx<'a> {
    pub fn new(text: &'a str) -> Self {
        let entries = text.split(".entry").skip(1).filter_map(|entry| {
            let name = names(entry).next()?;
            Some((name, entry.split_once(name)?.1))
        });
        Self { entries: entries.collect() }
    }

    pub(crate) fn entry(&self, name: &str) -> Option<Entry> {
        let text = without_comments(self.entries.get(name)?);
        let (header, rest) = text.split_once('{')?;
        let declarations = header.split_once(')').map_or("", |(declarations, _)| declarations);
        let parameters = declarations.split(',').filter_map(|declaration| names(declaration).last());
        let body = rest.split_once(".func").map_or(rest, |(body, _)| body);
        Some(Entry { parameters: parameters.map(str::to_owned).collect(), body: body.to_owned() })
    }
}

pub struct Entry {
    pub parameters: Vec<String>,
    body: String,
}

impl Entry {
    pub fn statements(&self) -> Vec<Statement<'_>> {
        self.body.split(';').filter_map(Statement::parse).collect()
    }
}

pub struct Statement<'a> {
    /// With its modifiers.
    pub mnemonic: &'a str,
    pub operands: Vec<&'a str>,
}

impl<'a> Statement<'a> {
    fn parse(mut text: &'a str) -> Option<Self> {
        let mnemonic = loop {
            let word;
            (word, text) = text
                .trim_start_matches(|c: char| c.is_whitespace() || "{}".contains(c))
                .split_once(char::is_whitespace)?;
            if !word.starts_with('@') && !word.ends_with(':') {
                break word;
            }
        };
        let mut depth = 0;
        let operands = text.split(|character| {
            depth += i64::from("{[(".contains(character)) - i64::from("}])".contains(character));
            character == ',' && depth == 0
        });
        (!mnemonic.starts_with('.')).then(|| Self { mnemonic, operands: operands.map(str::trim).collect() })
    }

    pub fn is_one_of(&self, opcodes: &[&str]) -> bool {
        self.mnemonic.split('.').next().is_some_and(|opcode| opcodes.contains(&opcode))
    }

    /// The type at the end of the mnemonic.
    pub fn last_type(&self) -> &'a str {
        self.mnemonic.rsplit('.').next().unwrap_or_default()
    }
}

/// The registers and symbols in a piece of text.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let words =
        text.split(|character: char| !character.is_ascii_alphanumeric() && !"%_$.".contains(character));
    words.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit() && first != '.'))
}

/// Also drops `.loc` lines, which end without a semicolon.
fn without_comments(text: &str) -> String {
    let mut code = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('/') {
        code += before;
        let end = match after.bytes().next() {
            Some(b'/') => "\n",
            Some(b'*') => "*/",
            _ => "",
        };
        rest = after.split_once(end).map_or("", |(_, rest)| rest);
        code.push('\n');
    }
    code += rest;
    let is_location = |line: &str| line.split_whitespace().next() == Some(".loc");
    code.split_inclusive('\n').filter(|line| !is_location(line)).collect()
}
