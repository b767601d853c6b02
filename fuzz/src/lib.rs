//! What the fuzz targets share.

use std::num::NonZeroUsize;

use ptx_opt::{Error, ExplainOptions, Explanation, Optimized, Options};
use ptx_opt_interpreter::Program;
use ptx_opt_nvptx::syntax::Module;

/// The fuzzer measures coverage on the calling thread.
fn on_this_thread() -> Options {
    let mut options = Options::default();
    options.threads = Some(NonZeroUsize::MIN);
    options
}

pub fn optimize(ptx: &[u8]) -> Result<Optimized, Error> {
    ptx_opt::optimize(ptx, &on_this_thread())
}

/// Without hints, which would take most of the fuzzer's time.
pub fn explain(ptx: &[u8]) -> Result<Explanation, Error> {
    let mut wanted = ExplainOptions::default();
    wanted.hints = false;
    ptx_opt::explain(ptx, &on_this_thread(), &wanted)
}

pub fn load(ptx: &[u8]) -> Result<Program, ptx_opt_nvptx::Error> {
    Program::new(&Module::parse(ptx)?)
}
