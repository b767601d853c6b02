//! Any bytes, read as LLVM IR, give a result or an error with its place. What is printed can be read again.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The kind of comment settles the language.
    ptx_opt_fuzz::check_compiling(&[b";\n", bytes].concat());
});
