//! Lays the explanation of each function over the input's lines, and prints it in four formats.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod analysis;
mod chapter;
mod dot;
mod gutter;
mod html;
mod json;
mod lines;
mod notation;
mod text;

use std::collections::BTreeMap;

use ptx_opt_syntax::text::printable;

pub use self::analysis::{Explained, Hint, explain, hints};
pub use self::chapter::Chapter;
use self::chapter::{Location, Row};
pub use self::dot::dot;
pub use self::html::html;
pub use self::json::json;
pub use self::lines::Lines;
pub use self::text::text;

/// A line of source code is cut to this many characters.
const LONGEST_SOURCE_LINE: usize = 200;

pub struct Document {
    /// What to call the input.
    pub title: String,
    pub notes: Vec<String>,
    pub chapters: Vec<Chapter>,
    /// By the number in its `.file`.
    files: BTreeMap<u64, SourceFile>,
}

struct SourceFile {
    path: String,
    lines: Vec<String>,
}

impl Document {
    pub fn new(title: &str, notes: Vec<String>, chapters: Vec<Chapter>, files: &[(u64, String)]) -> Self {
        let file =
            |(number, path): &(u64, String)| (*number, SourceFile { path: path.clone(), lines: Vec::new() });
        Self {
            title: title.chars().map(printable).collect(),
            notes,
            chapters,
            files: files.iter().map(file).collect(),
        }
    }

    /// Offers the path of each `.file` to `read`, and keeps the text that it gives.
    pub fn read_sources(&mut self, mut read: impl FnMut(&str) -> Option<Vec<u8>>) {
        let shown = |line: &str| {
            let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            line.chars().take(LONGEST_SOURCE_LINE).map(printable).collect()
        };
        for file in self.files.values_mut() {
            file.lines =
                String::from_utf8_lossy(&read(&file.path).unwrap_or_default()).lines().map(shown).collect();
        }
    }

    fn path(&self, location: Location) -> String {
        let path = self.files.get(&location.file).map(|file| file.path.chars().map(printable).collect());
        path.unwrap_or_else(|| format!("file {}", location.file))
    }

    /// `kernel.cu:12`, and that line's text if it has been read.
    fn source_line(&self, location: Location) -> String {
        let text = self.files.get(&location.file).and_then(|file| file.lines.get(location.line as usize - 1));
        format!(
            "{}:{}{}",
            self.path(location),
            location.line,
            text.map_or(String::new(), |text| format!("  {text}"))
        )
    }
}
