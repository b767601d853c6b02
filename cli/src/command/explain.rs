//! `ptx-opt explain`

use std::io::{self, IsTerminal};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use ptx_opt_syntax::text::printable_lines;

use super::arguments::{Explain, FormatName};
use super::input::{Facts, Text};
use super::{Outcome, files, tell, write};
use crate::{ExplainOptions, Format, Options};

pub fn explain(arguments: &Explain, facts: &Facts, options: &Options) -> Outcome<()> {
    let input = Text::read(&arguments.input)?;
    let mut wanted = ExplainOptions::default();
    wanted.function.clone_from(&arguments.function);
    wanted.hints = !arguments.no_hints && arguments.format != FormatName::Dot;
    // A page gets passed around, and the folders are nobody else's business.
    wanted.title = Path::new(&input.name).file_name().unwrap_or_default().to_string_lossy().into_owned();

    let mut explanation =
        crate::explain(&input.bytes, options, &wanted).map_err(|error| facts.blame(&input, &error))?;
    if arguments.source {
        explanation.read_sources(read_source);
    }
    let is_terminal = files::is_stream(&arguments.output) && io::stdout().is_terminal();
    let format = match arguments.format {
        FormatName::Text if is_terminal && AutoStream::choice(&io::stdout()) != ColorChoice::Never => {
            Format::ColouredText
        }
        FormatName::Text => Format::Text,
        FormatName::Json => Format::Json,
        FormatName::Html => Format::Html,
        FormatName::Dot => Format::Dot,
    };
    write(&arguments.output, explanation.render(format).as_bytes())
}

/// A device or a pipe might never end.
fn read_source(path: &str) -> Option<Vec<u8>> {
    let text = Path::new(path).is_file().then(|| std::fs::read(path).ok()).flatten();
    if text.is_none() {
        tell(&printable_lines(&format!("note: cannot read the source file {path}")));
    }
    text
}
