//! Reads the words, numbers, strings and signs of either language.

use memchr::memchr2;

use crate::limits::{MAX_NESTING, too_deep};
use crate::{Error, Result, Span, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Llvm,
    Mlir,
}

impl Language {
    /// By the first thing in a file.
    pub(crate) fn of(source: &[u8]) -> Result<Self> {
        let foreign = |what: &str| Err(Span::default().error(format!("this is {what}")));
        let mut text = Scanner::new(source, Self::Mlir);
        match source {
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
                return foreign("LLVM bitcode: turn it into text with `llvm-dis`");
            }
            [b'M', b'L', 0xef, b'R', ..] => {
                return foreign("MLIR bytecode: turn it into text with `mlir-opt`");
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] => {
                return foreign("UTF-16 text: save it as UTF-8");
            }
            _ if text.is_blank() => return Err(Span::default().error("the file is empty")),
            _ if text.peek_word() == ".version" => return foreign("PTX: optimize it without `compile`"),
            _ if text.rest().starts_with(b"#include") || text.peek_word() == "__global__" => {
                return foreign("CUDA source: compile it with `clang -S -emit-llvm --cuda-device-only`");
            }
            _ => {}
        }
        let has_own_comment = text.at > Scanner::new(source, Self::Llvm).at;
        let is_mlir = match text.peek() {
            // An alias of a type, unless metadata follows.
            b'!' if text.eat("!") && text.word().is_some() && text.eat("=") => {
                let rest = text.rest();
                !(rest.starts_with(b"!{") || rest.starts_with(b"!DI") || rest.starts_with(b"distinct"))
            }
            b'#' | b'"' => true,
            b'$' => false,
            _ => {
                has_own_comment
                    || text.peek_word() == "module" && !text.is_module_assembly()
                    || text.peek_word().contains('.')
            }
        };
        Ok(if is_mlir { Self::Mlir } else { Self::Llvm })
    }
}

/// It always stands at the start of a token, or at the end.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    source: &'a [u8],
    language: Language,
    at: usize,
    /// Where the last token ended.
    previous_end: usize,
    depth: u32,
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

const IS_IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
        byte += 1;
    }
    table
};

impl<'a> Scanner<'a> {
    pub fn new(source: &'a [u8], language: Language) -> Self {
        let source = &source[..source.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let mut scanner = Self { source, language, at: 0, previous_end: 0, depth: 0 };
        scanner.advance(if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
        scanner
    }

    fn is_blank(&self) -> bool {
        self.source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(self.source).trim_ascii().is_empty()
    }

    fn is_module_assembly(&self) -> bool {
        let mut ahead = self.clone();
        ahead.eat_word("module") && ahead.eat_word("asm")
    }

    /// Passes over some bytes, and over the blanks and comments after them.
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.previous_end = self.at;
        loop {
            match (self.rest(), self.language) {
                ([b' ' | b'\t' | b'\n' | b'\r', ..], _) => self.at += 1,
                (rest @ [b';', ..], Language::Llvm) | (rest @ [b'/', b'/', ..], Language::Mlir) => {
                    self.at += memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                }
                ([b'/', b'*', rest @ ..], Language::Llvm) => match memchr::memmem::find(rest, b"*/") {
                    Some(length) => self.at += length + 4,
                    None => return,
                },
                _ => return,
            }
        }
    }

    /// Goes on from where another stands, at the same depth.
    pub fn move_to(&mut self, other: &Self) {
        (self.at, self.previous_end) = (other.at, other.previous_end);
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.source[self.at..]
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.source.len()
    }

    /// 0 at the end.
    pub fn peek(&self) -> u8 {
        self.source.get(self.at).copied().unwrap_or(0)
    }

    pub fn start(&self) -> u32 {
        self.at as u32
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: u32) -> Span {
        Span { start, end: start.max(self.previous_end as u32) }
    }

    pub fn text(&self, span: Span) -> &'a [u8] {
        &self.source[span.start as usize..span.end as usize]
    }

    /// The next token, roughly.
    pub fn here(&self) -> Span {
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#' | b'^' | b'-'));
        let end = self.at + (sigil + self.word_length(self.at + sigil, false)).max(1);
        Span { start: self.start(), end: end.min(self.source.len()) as u32 }
    }

    /// One that is closed would have been passed over.
    fn is_at_open_comment(&self) -> bool {
        self.language == Language::Llvm && self.rest().starts_with(b"/*")
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.here() {
            _ if self.is_at_open_comment() => self.here().error("this comment is not closed"),
            _ if self.is_at_end() => {
                let end = self.previous_end as u32;
                Span { start: end, end }.error(format!("expected {what}, but the file ends here"))
            }
            found if !self.peek().is_ascii_graphic() => {
                found.error(format!("expected {what}, found the byte {:#04x}", self.peek()))
            }
            found => found.error(format!("expected {what}, found {}", quoted(self.text(found)))),
        }
    }

    #[inline]
    pub fn eat(&mut self, sign: &str) -> bool {
        let is_there = self.rest().starts_with(sign.as_bytes());
        if is_there {
            self.advance(sign.len());
        }
        is_there
    }

    #[inline]
    pub fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    fn word_length(&self, from: usize, has_hyphens: bool) -> usize {
        let is_inside = |byte: u8| IS_IN_WORD[usize::from(byte)] || has_hyphens && byte == b'-';
        let rest = &self.source[from..];
        rest.iter().position(|&byte| !is_inside(byte)).unwrap_or(rest.len())
    }

    fn ascii(&self, length: usize) -> &'a str {
        str::from_utf8(&self.rest()[..length]).expect("words are ASCII")
    }

    /// Empty if there is none.
    pub fn peek_word(&self) -> &'a str {
        self.ascii(self.word_length(self.at, false))
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.word_as(|word| Some(word).filter(|word| !word.is_empty()))
    }

    /// The next word, if it has a meaning.
    pub fn word_as<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let after = self.rest().strip_prefix(word.as_bytes());
        after.is_some_and(|after| after.first().is_none_or(|&next| !IS_IN_WORD[usize::from(next)]))
            && self.eat(word)
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// A bare name or a string, after any sigil.
    pub fn name(&mut self, sigil: &str) -> Result<std::borrow::Cow<'a, [u8]>> {
        let Some(after) = self.rest().strip_prefix(sigil.as_bytes()) else {
            return Err(self.expected(&format!("a name that starts with `{sigil}`")));
        };
        if after.first() == Some(&b'"') {
            self.at += sigil.len();
            return self.string().map(Into::into);
        }
        let has_hyphens = self.language == Language::Llvm || matches!(sigil, "%" | "^");
        match self.word_length(self.at + sigil.len(), has_hyphens) {
            0 => Err(self.expected("a name")),
            length => {
                self.advance(sigil.len() + length);
                Ok(after[..length].into())
            }
        }
    }

    /// The same, for a name that is printed again.
    pub fn text_name(&mut self, sigil: &str) -> Result<String> {
        let start = self.start();
        String::from_utf8(self.name(sigil)?.into())
            .map_err(|_| self.since(start).unsupported("a name that is not UTF-8"))
    }

    /// Whether a label, such as `exit:`, comes next.
    pub fn is_at_label(&self) -> bool {
        self.peek() == b'"' || self.source.get(self.at + self.word_length(self.at, true)) == Some(&b':')
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let Some(mut rest) = self.rest().strip_prefix(b"\"") else { return Err(self.expected("a string")) };
        let (mut bytes, is_mlir) = (Vec::new(), self.language == Language::Mlir);
        loop {
            let stop =
                memchr2(b'"', b'\\', rest).ok_or_else(|| self.here().error("this string is not closed"))?;
            bytes.extend_from_slice(&rest[..stop]);
            let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
            let (byte, length) = match rest[stop..] {
                [b'"', ..] => {
                    self.advance(self.rest().len() - rest.len() + stop + 1);
                    return Ok(bytes);
                }
                [_, high, low, ..] if digit(high).and(digit(low)).is_some() => {
                    (digit(high).zip(digit(low)).map_or(0, |(high, low)| high << 4 | low), 3)
                }
                [_, b'\\', ..] => (b'\\', 2),
                [_, b'"', ..] if is_mlir => (b'"', 2),
                [_, b'n', ..] if is_mlir => (b'\n', 2),
                [_, b't', ..] if is_mlir => (b'\t', 2),
                _ => (b'\\', 1),
            };
            bytes.push(byte);
            rest = &rest[stop + length..];
        }
    }

    /// A string that is not data, so that odd bytes in it do not matter.
    pub fn lossy_string(&mut self) -> Result<String> {
        self.string().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The text of a number, with its sign and any exponent.
    pub fn peek_literal(&self) -> &'a str {
        let sign = usize::from(matches!(self.peek(), b'-' | b'+'));
        let length = sign + self.word_length(self.at + sign, false);
        match self.rest()[..length] {
            [.., b'e' | b'E']
                if self.ascii(length).contains('.')
                    && matches!(self.rest().get(length), Some(b'-' | b'+')) =>
            {
                self.ascii(length + 1 + self.word_length(self.at + length + 1, false))
            }
            _ => self.ascii(length),
        }
    }

    /// Digits alone, which may touch a word, as in `4xi32`.
    pub fn count(&mut self) -> Result<u64> {
        let length = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        let count =
            self.ascii(length).parse().map_err(|_| self.expected("a whole number from 0 to 2^64 - 1"))?;
        self.advance(length);
        Ok(count)
    }

    /// Passes over a bracket and all up to its partner.
    pub fn skip_brackets(&mut self) -> Result<Span> {
        let (opening, start, mut depth) = (self.here(), self.start(), 0u32);
        let (open, close) = match self.peek() {
            b'(' => (b'(', b')'),
            b'[' => (b'[', b']'),
            b'{' => (b'{', b'}'),
            b'<' => (b'<', b'>'),
            _ => return Err(self.expected("a bracket")),
        };
        loop {
            let matters = |&byte: &u8| byte == open || byte == close || matches!(byte, b'"' | b';' | b'/');
            self.at += self
                .rest()
                .iter()
                .position(matters)
                .ok_or_else(|| opening.error("this bracket is not closed"))?;
            match self.peek() {
                b'"' => _ = self.string()?,
                b';' | b'/' => {
                    let before = self.at;
                    self.advance(0);
                    if self.is_at_open_comment() {
                        return Err(self.expected("a bracket"));
                    }
                    self.at = self.at.max(before + 1);
                }
                b'>' if self.source[self.at - 1] == b'-' => self.advance(1),
                byte => {
                    depth = if byte == open { depth + 1 } else { depth - 1 };
                    self.advance(1);
                }
            }
            if depth == 0 {
                return Ok(self.since(start));
            }
        }
    }
}

/// What the two readers share.
pub(crate) trait Reader<'a>: Sized {
    fn scanner(&mut self) -> &mut Scanner<'a>;

    /// Reads something that may hold more of its own kind.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.scanner().depth == MAX_NESTING {
            return Err(too_deep(self.scanner().here()));
        }
        self.scanner().depth += 1;
        let result = read(self);
        self.scanner().depth -= 1;
        result
    }

    /// Items with commas between them, up to and including `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.scanner().eat(close) {
            if !items.is_empty() && !self.scanner().eat(",") {
                return Err(self.scanner().expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// The bits of an integer literal, if it fits the width as a signed or an unsigned number.
pub(crate) fn integer_bits(literal: &str, width: u32) -> Option<u128> {
    use ptx_opt_known_bits::word::mask;
    let digits = literal.strip_prefix('-').unwrap_or(literal);
    let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("u0x")) {
        Some(digits) => u128::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    match (magnitude.ok()?, literal.starts_with('-')) {
        (magnitude, true) => (magnitude <= 1 << (width - 1)).then(|| magnitude.wrapping_neg() & mask(width)),
        (magnitude, false) => (magnitude <= mask(width)).then_some(magnitude),
    }
}

/// A string of either language.
pub(crate) fn string_literal(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => text.push(byte.into()),
            _ => text += &format!("\\{byte:02X}"),
        }
    }
    text + "\""
}
