//! Printing: the source, with edits.

use crate::{Module, Span};

/// Puts `text` in place of a span. An empty span inserts, and an empty text deletes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: Vec<u8>,
}

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

impl Module<'_> {
    /// The module's text with `edits` applied. They are in order and do not overlap.
    pub fn print<'e>(&self, edits: impl IntoIterator<Item = &'e Edit>) -> Vec<u8> {
        print(self.source, self.text, edits)
    }
}

/// A part of the source with `edits` applied. A line that deletions leave blank goes too; a comment on it stays.
pub fn print<'e>(source: &[u8], part: Span, edits: impl IntoIterator<Item = &'e Edit>) -> Vec<u8> {
    let source = &source[..part.end as usize];
    let mut output = Vec::with_capacity(part.range().len());
    let mut copied = part.start as usize;
    for edit in edits {
        // A deletion takes the white space after it, which may be where an insertion was to go.
        output.extend_from_slice(&source[copied..copied.max(edit.span.start as usize)]);
        output.extend_from_slice(&edit.text);
        copied = copied.max(edit.span.end as usize);
        if edit.text.is_empty() {
            copied += source[copied..].iter().take_while(|&&byte| is_blank(byte)).count();
            if let Some(line_break) =
                [&b"\n"[..], b"\r\n"].into_iter().find(|end| source[copied..].starts_with(end))
            {
                output.truncate(output.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1));
                if output.ends_with(b"\n") {
                    copied += line_break.len();
                }
            }
        }
    }
    output.extend_from_slice(&source[copied..]);
    output
}
