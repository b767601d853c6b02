//! Compiles LLVM IR and MLIR.

use ptx_opt::{CompileOptions, Emit, Level};

/// The default options, on the calling thread.
pub fn options() -> CompileOptions {
    let mut options = CompileOptions::default();
    options.optimize.threads = std::num::NonZeroUsize::new(1);
    options
}

/// Every function must be analysed.
pub fn compile_with(source: &str, options: &CompileOptions) -> String {
    let compiled =
        ptx_opt::compile(source, options).unwrap_or_else(|error| panic!("{error}\n{}", error.excerpt));
    for function in &compiled.functions {
        assert_eq!(function.unanalysed, None, "in {}", function.name);
    }
    String::from_utf8(compiled.output).expect("the output is text")
}

pub fn compile(source: &str) -> String {
    compile_with(source, &options())
}

/// At `-O0`.
pub fn compile_naively(source: &str) -> String {
    let mut options = options();
    options.optimize.level = Level::Off;
    compile_with(source, &options)
}

pub fn emit(source: &str, emit: Emit) -> String {
    let mut options = options();
    options.emit = emit;
    compile_with(source, &options)
}
