//! What the command reads, and how it reports a fault in that.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::arguments::Shared;
use super::{Outcome, Status, files};
use crate::{Culprit, Error};

/// A file, and what to call it in a message.
#[derive(Serialize, Deserialize)]
pub struct Text {
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Text {
    pub fn read(path: &Path) -> Outcome<Self> {
        let name = files::describe(path, "<stdin>");
        let bytes = files::read(path)
            .map_err(|error| (Status::BadFile, format!("{name}: error: cannot read it: {error}")))?;
        Ok(Self { name, bytes })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub assumed: FactList,
    pub expected: FactList,
}

/// Facts from the command line and from files.
#[derive(Clone, Serialize, Deserialize)]
pub struct FactList {
    pub texts: Vec<String>,
    /// The file and line of each that has them.
    places: Vec<Option<String>>,
}

impl FactList {
    fn read(texts: &[String], files: &[PathBuf]) -> Outcome<Self> {
        let mut facts = Self { texts: texts.to_vec(), places: vec![None; texts.len()] };
        for path in files {
            let Text { name, bytes } = Text::read(path)?;
            for (number, line) in
                (1..).zip(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").split(['\n', '\r']))
            {
                let line = line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\0'));
                let fact = without_comment(line);
                if !fact.is_empty() {
                    facts.texts.push(fact.to_owned());
                    facts.places.push(Some(format!("{name}:{number}")));
                }
            }
        }
        Ok(facts)
    }
}

impl Facts {
    pub fn read(arguments: &Shared) -> Outcome<Self> {
        Ok(Self {
            assumed: FactList::read(&arguments.assume, &arguments.assume_file)?,
            expected: FactList::read(&arguments.expect, &arguments.expect_file)?,
        })
    }

    /// The status and the message for an error in these facts or in `ptx`.
    pub fn blame(&self, ptx: &Text, error: &Error) -> (Status, String) {
        let Error { line, column, message, excerpt, .. } = error;
        let place = match error.culprit {
            Culprit::Module => {
                let text = format!("{}:{line}:{column}: error: {message}\n{excerpt}", ptx.name);
                return (Status::BadFile, text.trim_end().to_owned());
            }
            Culprit::Assumption(position) => self.assumed.places[position].as_ref(),
            Culprit::Expectation(position) => self.expected.places[position].as_ref(),
            _ => None,
        };
        match place {
            Some(place) => (Status::BadFile, format!("{place}: error: {message}")),
            None => (Status::BadUsage, format!("{}: error: {message}", ptx.name)),
        }
    }
}

/// The name of a lambda, such as `{lambda()#1}`, has a `#` that starts no comment.
fn without_comment(line: &str) -> &str {
    let is_comment = |&at: &usize| !line[at + 1..].trim_start_matches(char::is_numeric).starts_with('}');
    line[..line.match_indices('#').map(|it| it.0).find(is_comment).unwrap_or(line.len())].trim_end()
}
