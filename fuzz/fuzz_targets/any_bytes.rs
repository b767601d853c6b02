//! Any bytes give an output or an error, never a panic, and an output is accepted in turn.

#![no_main]

use std::num::NonZeroUsize;

use ptx_opt::Options;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = Options::default();
    options.threads = Some(NonZeroUsize::MIN);
    if let Ok(optimized) = ptx_opt::optimize(bytes, &options) {
        ptx_opt::optimize(&optimized.ptx, &options).expect("the output is valid");
    }
});
