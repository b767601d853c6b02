//! Errors in the input, with their place.

use std::fmt;

use ptx_opt_syntax::text::{printable, printable_lines};

/// How many characters an excerpt shows on each side of the fault. A whole module can be on one line.
const CONTEXT: usize = 80;

/// A fault in the input. It displays as `line:column: message`.
///
/// Only a fault in the module has a place. For any other, the line and column are 0 and the excerpt is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// Which input it is in.
    pub culprit: Culprit,
    /// What is wrong, for people to read.
    pub message: String,
    /// The line, counting from 1.
    pub line: usize,
    /// The character in that line, counting from 1.
    pub column: usize,
    /// Two lines to show to people: the faulty one, cut short if it is long, and carets under the fault.
    /// It is empty if the fault is the whole file.
    pub excerpt: String,
}

/// The input that an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Culprit {
    /// The module.
    Module,
    /// The one of [`Options::assume`](crate::Options::assume) at this position.
    Assumption(usize),
    /// The one of [`Options::expect`](crate::Options::expect) at this position.
    Expectation(usize),
    /// [`ExplainOptions::function`](crate::ExplainOptions::function).
    Function,
    /// The architecture, the version of PTX, an extension or a pointer in [`CompileOptions`](crate::CompileOptions).
    Target,
}

impl Error {
    pub(crate) fn without_place(culprit: Culprit, message: String) -> Self {
        Self { culprit, message: printable_lines(&message), line: 0, column: 0, excerpt: String::new() }
    }

    pub(crate) fn in_ir(source: &[u8], ptx_opt_ir::Error { span, message }: ptx_opt_ir::Error) -> Self {
        let span = ptx_opt_syntax::Span { start: span.start, end: span.end };
        Self::new(source, ptx_opt_syntax::Error { span, message: printable_lines(&message) })
    }

    pub(crate) fn new(source: &[u8], error: ptx_opt_syntax::Error) -> Self {
        let (above, below) = source.split_at(error.span.start as usize);
        let is_about_all = error.span.end == 0;
        let is_line_break = |byte: &u8| *byte == b'\n';
        let before = String::from_utf8_lossy(above.rsplit(is_line_break).next().unwrap_or_default());
        let before = before.trim_start_matches('\u{feff}');
        let after = String::from_utf8_lossy(below.split(is_line_break).next().unwrap_or_default());
        Self {
            culprit: Culprit::Module,
            message: error.message,
            line: above.split(is_line_break).count(),
            column: before.chars().count() + 1,
            excerpt: if is_about_all {
                String::new()
            } else {
                excerpt(before, after.trim_end(), error.span.range().len())
            },
        }
    }
}

/// A user's text, safe to print, and cut short if it would swamp a message.
pub(crate) fn excerpt_of(text: &str) -> String {
    let shown: String = text.chars().take(2 * CONTEXT).map(printable).collect();
    if text.chars().nth(2 * CONTEXT).is_some() { shown + "..." } else { shown }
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
        match self.culprit {
            Culprit::Module => write!(out, "{}:{}: {}", self.line, self.column, self.message),
            _ => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
