//! Reads tokens from bytes. Tokens are ASCII; comments and strings may hold anything.

use memchr::{memchr, memchr2, memchr3, memmem};

use crate::Span;
use crate::error::{Error, Result, quoted};
use crate::limits::MAX_NESTING;

/// A position that is always at the start of a token, or at the end.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    /// The source up to the end of what is being parsed.
    source: &'a [u8],
    /// A stretch of it that is valid UTF-8, so that no token in there needs checking again.
    text: &'a str,
    position: usize,
    previous_end: usize,
}

/// A load is faster than the comparisons.
static WORD_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

fn is_word_byte(byte: u8) -> bool {
    WORD_BYTES[usize::from(byte)]
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a [u8], span: Span) -> Self {
        let mut cursor =
            Self { source: &source[..span.end as usize], text: "", position: 0, previous_end: 0 };
        cursor.advance_to(span.start as usize);
        cursor
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// From `start` to the end of the last token taken.
    pub fn span_from(&self, start: usize) -> Span {
        Span::new(start, self.previous_end)
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.source.get(self.position).copied()
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.source[self.position..]
    }

    /// Whether a line break comes between the last token and the next.
    pub fn is_on_new_line(&self) -> bool {
        self.source[self.previous_end..self.position].contains(&b'\n')
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.skip(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(byte)))) }
    }

    pub fn skip(&mut self, bytes: usize) {
        self.advance_to(self.position + bytes);
    }

    pub fn skip_line(&mut self) {
        self.advance_to(self.line_end(self.position));
    }

    #[inline]
    pub fn identifier(&mut self) -> Option<&'a str> {
        let end = self.identifier_end()?;
        Some(self.take(end))
    }

    /// A name that starts with `%`, if a `,` or `;` touches it. Most operands are one.
    #[inline]
    pub fn lone_register(&mut self) -> Option<&'a str> {
        let end = self.identifier_end().filter(|_| self.peek() == Some(b'%'))?;
        matches!(self.source.get(end), Some(b',' | b';')).then(|| self.take(end))
    }

    /// The same for a short decimal number.
    #[inline]
    pub fn lone_number(&mut self) -> Option<u64> {
        const MOST_DIGITS: usize = 18;
        let digits = self.rest().iter().take(MOST_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
        let (number, rest) = self.rest().split_at(digits);
        // A longer one that starts with 0 is octal.
        let is_lone = matches!(number, [_] | [b'1'..=b'9', ..]) && matches!(rest, [b',' | b';', ..]);
        is_lone.then(|| self.skip(digits))?;
        Some(number.iter().fold(0, |value, digit| 10 * value + u64::from(digit - b'0')))
    }

    pub fn expect_identifier(&mut self, what: &str) -> Result<&'a str> {
        self.identifier().ok_or_else(|| self.expected(what))
    }

    /// A word after a dot, such as a directive or a modifier, without the dot.
    #[inline]
    pub fn dotted(&mut self) -> Option<&'a str> {
        let end = self.dotted_end(self.position)?;
        Some(&self.take(end)[1..])
    }

    /// An identifier with the dotted words that touch it.
    #[inline]
    pub fn dotted_identifier(&mut self) -> Option<&'a str> {
        let mut end = self.identifier_end()?;
        while let Some(further) = self.dotted_end(end) {
            end = further;
        }
        Some(self.take(end))
    }

    /// An integer or float literal, not yet checked.
    pub fn number(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        if !matches!(rest, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) {
            return None;
        }
        let is_decimal = !matches!(rest, [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..]);
        let continues = |at: usize| match rest[at] {
            b'+' | b'-' => is_decimal && rest[at - 1].eq_ignore_ascii_case(&b'e'),
            byte => byte.is_ascii_alphanumeric() || (byte == b'.' && is_decimal),
        };
        let length = (1..rest.len()).find(|&at| !continues(at)).unwrap_or(rest.len());
        Some(self.take(self.position + length))
    }

    /// Skips a string, if one is next. A backslash escapes nothing, as in `ptxas`.
    pub fn string(&mut self) -> Result<bool> {
        let found = self.peek() == Some(b'"');
        if found {
            self.advance_to(self.string_end(self.position)?);
        }
        Ok(found)
    }

    /// Skips from an opening bracket to just after its partner, without reading what is between.
    pub fn skip_group(&mut self, open: u8, close: u8) -> Result<Span> {
        let start = self.position;
        self.expect(open)?;
        let (mut at, mut depth) = (self.position, 1usize);
        // Where the next bracket or slash is. Quotes and line markers are rare, and are sought only up to there.
        let mut common = 0;
        while depth > 0 {
            if common < at {
                common =
                    memchr3(open, close, b'/', &self.source[at..]).map_or(self.source.len(), |it| at + it);
            }
            at = memchr2(b'"', b'#', &self.source[at..common]).map_or(common, |offset| at + offset);
            if at == self.source.len() {
                return Err(Error::new(
                    Span::new(start, start + 1),
                    format!("this `{}` is never closed; the file may be cut off", open as char),
                ));
            }
            depth = depth + usize::from(self.source[at] == open) - usize::from(self.source[at] == close);
            if depth > MAX_NESTING {
                return Err(Error::new(
                    Span::new(at, at + 1),
                    format!("nested more than {MAX_NESTING} deep"),
                ));
            }
            at = match &self.source[at..] {
                [b'"', ..] => self.string_end(at)?,
                [b'/', b'*', ..] => self.comment_end(at).ok_or_else(|| unclosed_comment(at))?,
                _ => self.comment_end(at).unwrap_or(at + 1),
            };
        }
        self.advance_to(at);
        Ok(self.span_from(start))
    }

    /// Skips any one token, or a whole bracketed group.
    pub fn skip_item(&mut self, wanted: &str) -> Result<()> {
        match self.peek() {
            Some(b'{') => _ = self.skip_group(b'{', b'}')?,
            Some(b'(') => _ = self.skip_group(b'(', b')')?,
            _ if self.string()?
                || self.number().or_else(|| self.dotted()).or_else(|| self.identifier()).is_some() => {}
            Some(byte) if byte.is_ascii_punctuation() && byte != b'}' && !self.rest().starts_with(b"/*") => {
                self.skip(1)
            }
            _ => return Err(self.expected(wanted)),
        }
        Ok(())
    }

    /// An error about the next token.
    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        if self.rest().starts_with(b"/*") {
            return unclosed_comment(self.position);
        }
        let mut probe = self.clone();
        let is_word =
            probe.dotted_identifier().or_else(|| probe.number()).or_else(|| probe.dotted()).is_some();
        let span = if is_word {
            probe.span_from(self.position)
        } else {
            Span::new(self.position, self.position + 1)
        };
        let (span, found) = match self.peek() {
            None => (Span::new(self.previous_end, self.previous_end), "the end of the file".to_owned()),
            Some(byte) if byte.is_ascii_graphic() => {
                (span, quoted(&String::from_utf8_lossy(&self.source[span.range()])))
            }
            Some(byte) => (span, format!("the byte {byte:#04x}")),
        };
        Error::new(span, format!("expected {what}, found {found}"))
    }

    #[inline(always)]
    fn take(&mut self, end: usize) -> &'a str {
        let start = self.rest().as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        let token = self.text.get(start..start.wrapping_add(end - self.position));
        let token = token.unwrap_or_else(|| self.check_text(end - self.position));
        self.advance_to(end);
        token
    }

    /// Starts a new stretch of text with the next token, which it returns.
    #[cold]
    fn check_text(&mut self, token_length: usize) -> &'a str {
        // Copies of the cursor may each come here, and so must not go far.
        const STRETCH: usize = 2048;
        let bytes = &self.rest()[..self.rest().len().min(token_length + STRETCH)];
        let valid = str::from_utf8(bytes).or_else(|fault| str::from_utf8(&bytes[..fault.valid_up_to()]));
        self.text = valid.expect("it ends before its first fault");
        &self.text[..token_length]
    }

    #[inline(always)]
    fn advance_to(&mut self, token_end: usize) {
        let mut next = token_end;
        while self.source.get(next).is_some_and(is_space) {
            next += 1;
        }
        (self.previous_end, self.position) = (token_end, next);
        if matches!(self.peek(), Some(b'/' | b'#')) {
            self.skip_comments();
        }
    }

    fn skip_comments(&mut self) {
        while let Some(end) = self.comment_end(self.position) {
            self.position = end + self.source[end..].iter().take_while(|byte| is_space(byte)).count();
        }
    }

    /// The end of the comment or line marker (`#line 4`, `# 4`) at `at`, if there is one and it is closed.
    fn comment_end(&self, at: usize) -> Option<usize> {
        match &self.source[at..] {
            [b'/', b'/', ..] => Some(self.line_end(at)),
            [b'/', b'*', rest @ ..] => Some(at + memmem::find(rest, b"*/")? + 4),
            [b'#', rest @ ..] => {
                let rest = rest.trim_ascii_start();
                (rest.starts_with(b"line") || rest.first()?.is_ascii_digit()).then(|| self.line_end(at))
            }
            _ => None,
        }
    }

    fn line_end(&self, at: usize) -> usize {
        memchr(b'\n', &self.source[at..]).map_or(self.source.len(), |offset| at + offset)
    }

    fn string_end(&self, at: usize) -> Result<usize> {
        let length = memchr(b'"', &self.source[at + 1..]);
        Ok(at + length.ok_or_else(|| Error::new(Span::new(at, at + 1), "this string is never closed"))? + 2)
    }

    #[inline]
    fn word_end(&self, at: usize) -> usize {
        let mut end = at;
        while self.source.get(end).is_some_and(|&byte| is_word_byte(byte)) {
            end += 1;
        }
        end
    }

    #[inline]
    fn identifier_end(&self) -> Option<usize> {
        match self.rest() {
            [b'%', second, ..] if is_word_byte(*second) => Some(self.word_end(self.position + 1)),
            [first, ..] if is_word_byte(*first) && !first.is_ascii_digit() => {
                Some(self.word_end(self.position))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn dotted_end(&self, at: usize) -> Option<usize> {
        let mut end = (self.source.get(at) == Some(&b'.'))
            .then(|| self.word_end(at + 1))
            .filter(|&end| end > at + 1)?;
        while matches!(self.source.get(end..end + 2), Some(b"::")) {
            end = self.word_end(end + 2);
            // As in `.sp::2:4`.
            while matches!(self.source.get(end..end + 2), Some(&[b':', next]) if is_word_byte(next)) {
                end = self.word_end(end + 1);
            }
        }
        Some(end)
    }
}

fn unclosed_comment(at: usize) -> Error {
    Error::new(Span::new(at, at + 2), "this comment is never closed")
}
