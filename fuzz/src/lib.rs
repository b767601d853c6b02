//! What the fuzz targets share.

use std::num::NonZeroUsize;

use ptx_opt::{Error, Optimized, Options};
use ptx_opt_interpreter::Program;
use ptx_opt_nvptx::syntax::Module;

/// Optimizes on the calling thread, where the fuzzer measures coverage.
pub fn optimize(ptx: &[u8]) -> Result<Optimized, Error> {
    let mut options = Options::default();
    options.threads = Some(NonZeroUsize::MIN);
    ptx_opt::optimize(ptx, &options)
}

pub fn load(ptx: &[u8]) -> Result<Program, ptx_opt_nvptx::Error> {
    Program::new(&Module::parse(ptx)?)
}
