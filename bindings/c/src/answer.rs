//! Optimizes a module so that whatever happens, even a panic, becomes an answer.

use std::ffi::CStr;
use std::panic::{self, UnwindSafe};

use ptx_opt::log::{self, Findings, Origin};
use ptx_opt::{Culprit, Options};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub enum Status {
    Success = 0,
    BadPtx = 1,
    BadOption = 2,
    InternalError = 3,
}

/// Both texts end with a NUL.
pub struct Answer {
    pub status: Status,
    pub ptx: Vec<u8>,
    pub log: String,
}

impl Answer {
    pub fn new(ptx: &[u8], words: &[&CStr]) -> Self {
        Self::contain(ptx, || match parse(words) {
            Ok((name, options)) => Self::optimize(ptx, &name, &options),
            Err(message) => Self::failure(ptx, Status::BadOption, &format!("error: {message}")),
        })
    }

    pub fn failure(original: &[u8], status: Status, message: &str) -> Self {
        Self::with(status, original, [message.to_owned()])
    }

    fn with(status: Status, ptx: &[u8], lines: impl IntoIterator<Item = String>) -> Self {
        let end = ptx.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let log = lines.into_iter().map(|line| line.replace('\0', "?") + "\n").chain(["\0".into()]).collect();
        Self { status, ptx: [&ptx[..end], b"\0"].concat(), log }
    }

    fn contain(original: &[u8], work: impl FnOnce() -> Self + UnwindSafe) -> Self {
        let message = "error: ptx-opt has a bug; please report this, with the input";
        panic::catch_unwind(work).unwrap_or_else(|_| Self::failure(original, Status::InternalError, message))
    }

    fn optimize(ptx: &[u8], name: &str, options: &Options) -> Self {
        let origin = Origin { route: "c", source: name, ptx };
        let warning = |text: String| format!("{name}: warning: {text}");
        match ptx_opt::optimize(ptx, options) {
            Ok(optimized) => {
                let complaint = origin.log(Ok(&Findings::from(&optimized)));
                Self::with(
                    Status::Success,
                    &optimized.ptx,
                    optimized.warnings.into_iter().chain(complaint).map(warning),
                )
            }
            Err(error) => {
                let (status, place) = match error.culprit {
                    Culprit::Module => (Status::BadPtx, format!("{name}:{}:{}", error.line, error.column)),
                    _ => (Status::BadOption, name.to_owned()),
                };
                let complaint = origin.log(Err(&error.to_string())).map(warning);
                Self::with(
                    status,
                    ptx,
                    [format!("{place}: error: {}", error.message)].into_iter().chain(complaint),
                )
            }
        }
    }
}

/// The module's name, and the options.
fn parse(words: &[&CStr]) -> Result<(String, Options), String> {
    let (mut name, mut options) = ("<ptx>".to_owned(), Options::default());
    options.estimate = log::folder().is_some();
    for word in words.iter().map(|word| word.to_string_lossy()) {
        match word.split_once('=').map_or((&*word, None), |(option, value)| (option, Some(value))) {
            ("--expect", Some(fact)) => options.expect.push(fact.into()),
            ("--assume", Some(fact)) => options.assume.push(fact.into()),
            ("--check-assumptions", None) => options.check_assumptions = true,
            ("--skip-unmatched", None) => options.skip_unmatched_assumptions = true,
            ("--jobs", Some(count)) => {
                options.threads =
                    Some(count.parse().map_err(|_| format!("{word:?} needs a positive number"))?);
            }
            ("--name", Some(given)) => name = given.into(),
            _ => return Err(format!("unknown option {word:?}")),
        }
    }
    Ok((name, options))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_the_original() {
        let answer = Answer::contain(b"ptx\0", || panic!("it tripped"));
        assert_eq!((answer.status, &*answer.ptx), (Status::InternalError, &b"ptx\0"[..]));
        assert!(answer.log.contains("has a bug") && answer.log.ends_with("\n\0"));
    }
}
