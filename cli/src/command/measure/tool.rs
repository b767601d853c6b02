//! What running `ptxas` and running `nvdisasm` have in common. Every message is safe to print.

use std::io;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use ptx_opt_syntax::text::printable_lines;

use crate::command::process;

/// The program is killed once `is_patient` says no to the time that it has taken.
pub fn run(command: Command, is_patient: impl Fn(Duration) -> bool) -> Result<Output, String> {
    let program = command.get_program().to_owned();
    process::output(command, is_patient).map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => message(program.as_ref(), &error.to_string()),
        _ => message(program.as_ref(), &format!("cannot be run: {error}")),
    })
}

pub fn message(program: &Path, predicate: &str) -> String {
    printable_lines(&format!("{} {}", program.display(), predicate.trim_end()))
}

pub fn unwritable(error: io::Error) -> String {
    printable_lines(&format!("cannot write a temporary file: {error}"))
}
