//! Errors in the input, with their place.

use std::fmt;

/// How many characters an excerpt shows on each side of the fault. A whole module can be on one line.
const CONTEXT: usize = 80;

/// A fault in the input. It displays as `line:column: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong, for people to read.
    pub message: String,
    /// The line, counting from 1.
    pub line: usize,
    /// The character in that line, counting from 1.
    pub column: usize,
    /// Two lines to show to people: the faulty one, cut short if it is long, and carets under the fault.
    pub excerpt: String,
}

impl Error {
    pub(crate) fn new(source: &[u8], error: ptx_opt_nvptx::Error) -> Self {
        let (above, below) = source.split_at(error.span.start as usize);
        let is_line_break = |byte: &u8| *byte == b'\n';
        let before = String::from_utf8_lossy(above.rsplit(is_line_break).next().unwrap_or_default());
        let before = before.trim_start_matches('\u{feff}');
        let after = String::from_utf8_lossy(below.split(is_line_break).next().unwrap_or_default());
        Self {
            message: error.message,
            line: above.split(is_line_break).count(),
            column: before.chars().count() + 1,
            excerpt: excerpt(before, after.trim_end(), error.span.range().len()),
        }
    }
}

/// A control character from the input must not reach a terminal as one.
pub fn printable(character: char) -> char {
    match character {
        '\t' => ' ',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

fn excerpt(before: &str, after: &str, length: usize) -> String {
    let ellipsis = |text: &str| if text.chars().count() > CONTEXT { "..." } else { "" };
    let skipped = before.chars().count().saturating_sub(CONTEXT);
    let left: String = ellipsis(before).chars().chain(before.chars().skip(skipped).map(printable)).collect();
    let right: String = after.chars().take(CONTEXT).map(printable).collect();
    let (indent, carets) =
        (" ".repeat(left.chars().count()), "^".repeat(length.min(right.chars().count()).max(1)));
    format!("{left}{right}{}\n{indent}{carets}", ellipsis(after))
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}
