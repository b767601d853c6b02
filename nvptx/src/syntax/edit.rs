//! Printing: the source, with edits.

use super::{Module, Span};

/// Puts `text` in place of a span. An empty span inserts, and an empty text deletes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

impl Module<'_> {
    /// The module's text with `edits` applied. They are in order and do not overlap.
    ///
    /// A line that deletions leave blank goes too; a comment on it stays.
    pub fn print<'e>(&self, edits: impl IntoIterator<Item = &'e Edit>) -> Vec<u8> {
        let source = &self.source[..self.text.end as usize];
        let mut output = Vec::with_capacity(source.len());
        let mut copied = self.text.start as usize;
        for edit in edits {
            // A deletion takes the white space after it, which may be where an insertion was to go.
            output.extend_from_slice(&source[copied..copied.max(edit.span.start as usize)]);
            output.extend_from_slice(edit.text.as_bytes());
            copied = copied.max(edit.span.end as usize);
            if edit.text.is_empty() {
                copied += source[copied..].iter().take_while(|&&byte| is_blank(byte)).count();
                if let Some(line_break) =
                    [&b"\n"[..], b"\r\n"].into_iter().find(|end| source[copied..].starts_with(end))
                {
                    output.truncate(
                        output.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1),
                    );
                    if output.ends_with(b"\n") {
                        copied += line_break.len();
                    }
                }
            }
        }
        output.extend_from_slice(&source[copied..]);
        output
    }

    /// What starts a new line like the one that `statement` starts; a space if it starts none.
    pub(crate) fn line_break_like(&self, statement: Span) -> String {
        let before = &self.source[..statement.start as usize];
        let indented = before.len() - before.iter().rev().take_while(|&&byte| is_blank(byte)).count();
        let line_break = match before[..indented] {
            [.., b'\r', b'\n'] => 2,
            [.., b'\n'] => 1,
            _ => return " ".to_owned(),
        };
        String::from_utf8_lossy(&before[indented - line_break..]).into_owned()
    }

    /// The spaces and tabs after a span; a space if there are none.
    pub(crate) fn gap_after(&self, span: Span) -> String {
        let blanks = self.source[span.end as usize..].iter().take_while(|&&byte| is_blank(byte));
        Some(blanks.map(|&byte| char::from(byte)).collect::<String>())
            .filter(|gap| !gap.is_empty())
            .unwrap_or(" ".into())
    }
}
