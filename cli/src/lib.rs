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
//!
//! [`optimize`] does the main job, [`explain`] says why, [`verify`] tests whether two modules behave alike, and
//! [`compile`] starts from LLVM IR or MLIR. None of them touches a file. With `default-features = false`, as a
//! `build.rs` would have it, the dependencies of the `ptx-opt` command are left out.

#![warn(missing_docs)]

mod assumptions;
/// The `ptx-opt` command, for its two launchers. It is not part of the API, and may change in any release.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod command;
mod compile;
mod error;
mod explain;
/// `PTX_OPT_LOG`, for the command and the bindings. It is not part of the API, and may change in any release.
#[cfg(feature = "log")]
#[doc(hidden)]
pub mod log;
mod names;
mod parallel;
mod report;
mod verify;
mod versions;

use std::num::NonZeroUsize;

use ptx_opt_nvptx::Strategy;

pub use crate::compile::{CompileOptions, Compiled, Emit, compile};
pub use crate::error::{Culprit, Error};
pub use crate::explain::{ExplainOptions, Explanation, Format, explain};
pub use crate::report::{FunctionReport, Optimized};
pub use crate::verify::{Coverage, Verification, VerifyError, verify};
use crate::versions::Versions;

/// How to optimize. Start from [`Options::default`] and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How much to change.
    pub level: Level,
    /// How many functions to work on at once; by default, one per core. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// Facts that hold in every launch, written as for `--assume`: `param0 % 16 == 0`, `scale*:ntid.x == 256`.
    /// If one is false, the output may do anything.
    pub assume: Vec<String>,
    /// Facts that hold in most launches, written in the same way. A kernel tests them, and runs a specialized copy if all
    /// of its own hold, so a false one costs only the test.
    pub expect: Vec<String>,
    /// Whether a fact that is about no kernel of this module gets a note, rather than an error. One list of facts
    /// can then serve a whole build.
    pub skip_unmatched_assumptions: bool,
    /// Whether each kernel first checks what is assumed about it, and traps if that is false.
    pub check_assumptions: bool,
    /// Whether to fill [`FunctionReport::estimated_executed`], which takes one more analysis of each function.
    pub estimate: bool,
    /// Whether to fill [`FunctionReport::after_passes`], for debugging the optimizer.
    pub print_after_all: bool,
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

/// Optimizes a PTX module. Whatever is not rewritten keeps its bytes, so the input need not be UTF-8.
///
/// # Errors
/// If the input is not valid PTX. The error is the first one in the file's top level, or else in its functions.
/// Also if an assumption cannot be read, matches nothing or contradicts another.
pub fn optimize(ptx: impl AsRef<[u8]>, options: &Options) -> Result<Optimized, Error> {
    let source = ptx.as_ref();
    if options.level == Level::Off {
        return Ok(Versions::new(source, &[], options)?.untouched());
    }
    let versions = Versions::new(source, &[Strategy::Standard], options)?;
    Ok(versions.mix(&vec![1; versions.outcomes.len()]))
}
