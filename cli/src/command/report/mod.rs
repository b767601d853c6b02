//! `ptx-opt report`: what a log says happened.

mod summary;
mod text;

use std::fs;
use std::path::Path;

use self::summary::Summary;
use super::arguments::{Report, ReportFormat};
use super::input::Text;
use super::{Outcome, Status, files, write};
use crate::log::{self, Record};

pub fn report(arguments: &Report) -> Outcome<()> {
    let summary = Summary::new(read(&arguments.folder)?);
    let text = match arguments.format {
        ReportFormat::Text => text::render(&summary),
        ReportFormat::Json => format!("{:#}\n", serde_json::json!(summary)),
    };
    write(Path::new(files::STANDARD_STREAM), text.as_bytes())
}

/// The oldest first.
fn read(folder: &Path) -> Outcome<Vec<Record>> {
    let fail =
        |message: String| (Status::BadFile, format!("{}: error: {message}", files::describe(folder, "-")));
    let advice = format!("nothing was optimized with {} set to it, or all came from a cache", log::VARIABLE);
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => fail(format!("there is no such folder: {advice}")),
        _ => fail(format!("cannot read this folder: {error}")),
    })?;
    paths.retain(|path| path.as_os_str().as_encoded_bytes().ends_with(log::EXTENSION.as_bytes()));
    paths.sort_by_cached_key(|path| (fs::metadata(path).and_then(|file| file.modified()).ok(), path.clone()));
    if paths.is_empty() {
        return Err(fail(format!("it has no records: {advice}")));
    }
    paths.iter().map(|path| parse(&Text::read(path)?)).collect()
}

fn parse(Text { name, bytes }: &Text) -> Outcome<Record> {
    let text = String::from_utf8_lossy(bytes);
    let record =
        serde_json::from_str(text.trim_matches(['\u{feff}', '\0'])).map_err(|error| error.to_string());
    let record = record.and_then(|record: Record| match record.format {
        log::FORMAT => Ok(record),
        other => Err(format!("its format is {other}, which needs a later ptx-opt")),
    });
    record.map_err(|fault| {
        let fault = ptx_opt_syntax::text::printable_lines(&fault);
        (Status::BadFile, format!("{name}: error: cannot read this record: {fault}"))
    })
}
