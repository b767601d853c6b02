//! Any bytes give a result or an error with its place, never a panic: in the parser, the optimizer, `explain`
//! and the interpreter.

#![no_main]

use ptx_opt::Format;
use ptx_opt_fuzz::{explain, load, optimize};
use ptx_opt_interpreter::{Settings, compare};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = optimize(bytes) {
        assert!(error.line <= bytes.split(|&byte| byte == b'\n').count());
    }
    if let Ok(explanation) = explain(bytes) {
        for format in [Format::Text, Format::Json, Format::Html, Format::Dot] {
            assert!(!explanation.render(format).contains('\u{1b}'));
        }
    }
    if let Ok(program) = load(bytes) {
        for function in program.functions() {
            compare(&program, &program, function, &Settings { effort: 2, seed: 0 });
        }
    }
});
