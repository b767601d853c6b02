//! An optimizer for NVIDIA PTX. It works out which bits of every value are known, and erases the work that
//! those facts make needless.
//!
//! ```
//! let ptx = "
//!     .version 8.0
//!     .target sm_90
//!     .func (.reg .b32 lane) f()
//!     {
//!         mov.u32 lane, %laneid;
//!         and.b32 lane, lane, 31;
//!         ret;
//!     }";
//! let optimized = ptx_opt::optimize(ptx, &ptx_opt::Options::default())?;
//! assert!(!String::from_utf8_lossy(&optimized.ptx).contains("and.b32"));
//! # Ok::<(), ptx_opt::Error>(())
//! ```

#![warn(missing_docs)]

mod error;
mod parallel;
mod report;
mod verify;

use std::num::NonZeroUsize;

use ptx_opt_nvptx::syntax::{Function, Module, Span};
use ptx_opt_nvptx::{self as nvptx, Optimizer, Strategy};

pub use crate::error::Error;
use crate::parallel::map_in_parallel;
pub use crate::report::{FunctionReport, Optimized};
pub use crate::verify::{Coverage, Verification, VerifyError, verify};

/// How to optimize. Start from [`Options::default`] and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How much to change.
    pub level: Level,
    /// How many functions to work on at once; by default, one per core. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
}

/// How much [`optimize`] changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Check the syntax and give back the same bytes.
    Off,
    /// Apply every rewrite that pays.
    #[default]
    Standard,
}

const DEBUG_NOTE: &str =
    "the target is `debug`, so the code is left unchanged: its debug information refers to registers by name";

/// Optimizes a PTX module. Whatever is not rewritten keeps its bytes, so the input need not be UTF-8.
///
/// # Errors
/// If the input is not valid PTX. The error is the first one in the file's top level, or else in its functions.
pub fn optimize(ptx: impl AsRef<[u8]>, options: &Options) -> Result<Optimized, Error> {
    let source = ptx.as_ref();
    optimize_module(source, options).map_err(|error| Error::new(source, error))
}

fn optimize_module(source: &[u8], options: &Options) -> Result<Optimized, nvptx::Error> {
    let module = Module::parse(source)?;
    let is_on = options.level != Level::Off;
    let optimizer = (is_on && !module.is_debug()).then(|| Optimizer::new(&module));

    let defined: Vec<(&Function, Span)> =
        module.functions.iter().filter_map(|function| Some((function, function.body?))).collect();
    let outcomes = map_in_parallel(&defined, options.threads, |&(function, body)| {
        let body = module.statements(body)?;
        optimizer.as_ref().map_or_else(
            || Ok(nvptx::Optimized::unchanged(&body)),
            |it| it.optimize(function, &body, Strategy::Standard),
        )
    });
    let outcomes = outcomes.into_iter().collect::<Result<Vec<_>, _>>()?;

    let ptx = if is_on {
        module.print(outcomes.iter().flat_map(|outcome| &outcome.edits))
    } else {
        source.to_vec()
    };
    let notes = (is_on && module.is_debug()).then(|| DEBUG_NOTE.to_owned()).into_iter().collect();
    let functions = defined
        .iter()
        .zip(outcomes)
        .map(|((function, _), outcome)| FunctionReport::new(function.name, outcome));
    Ok(Optimized { ptx, functions: functions.collect(), notes })
}
