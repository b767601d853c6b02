//! What is wrong with an input, and where.

/// A range of the source's bytes. The default stands for the whole file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub span: Span,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Span {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { span: self, message: message.into() }
    }

    pub fn unsupported(self, construct: impl std::fmt::Display) -> Error {
        self.error(format!("{construct} is not supported"))
    }
}

/// Text from the input in backquotes, cut short if it would swamp a message.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 80;
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).replace(char::is_control, " ");
    format!("`{shown}{}`", if text.len() > LONGEST { "..." } else { "" })
}
