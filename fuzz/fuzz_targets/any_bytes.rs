//! Any bytes give a result or an error with its place, never a panic: in the parser, the optimizer and the
//! interpreter.

#![no_main]

use ptx_opt_fuzz::{load, optimize};
use ptx_opt_interpreter::{Settings, compare};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = optimize(bytes) {
        assert!(error.line <= bytes.split(|&byte| byte == b'\n').count());
    }
    if let Ok(program) = load(bytes) {
        for function in program.functions() {
            compare(&program, &program, function, &Settings { effort: 2, seed: 0 });
        }
    }
});
