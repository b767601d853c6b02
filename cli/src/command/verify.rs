//! `ptx-opt verify`, and `--verify`.

use std::path::Path;

use super::input::{Facts, Text};
use super::{Outcome, Status, coverage, files, write};
use crate::assumptions::RECORD;
use crate::{Coverage, Options};

pub fn verify(original: &Path, new: &Path, facts: &Facts, options: &Options) -> Outcome<()> {
    let functions = compare(&Text::read(original)?, &Text::read(new)?, facts, options)?;
    let summary = coverage::summary(&functions);
    if coverage::is_inconclusive(&functions) {
        return Err((Status::Inconclusive, summary));
    }
    write(Path::new(files::STANDARD_STREAM), format!("{summary}\n").as_bytes())
}

pub fn compare(original: &Text, new: &Text, facts: &Facts, options: &Options) -> Outcome<Vec<Coverage>> {
    let found = crate::verify(&original.bytes, &new.bytes, options)
        .map_err(|fault| facts.blame(if fault.in_original { original } else { new }, &fault.error))?;
    match found.difference {
        Some(difference) => {
            let mut message = format!("{} against {}: {difference}", original.name, new.name);
            // A comment must not weaken the test unasked.
            if options.assume.is_empty() && new.bytes.starts_with(RECORD.as_bytes()) {
                message += &format!(
                    "\n{}: note: it records assumptions at its top; give them with `--assume`",
                    new.name
                );
            }
            Err((Status::Different, message))
        }
        None => Ok(found.functions),
    }
}
