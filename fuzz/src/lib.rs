//! What the fuzz targets share.

use std::num::NonZeroUsize;

use ptx_opt::{
    CompileOptions, Compiled, Culprit, Emit, Error, ExplainOptions, Explanation, Optimized, Options,
};
use ptx_opt_interpreter::Program;
use ptx_opt_syntax::Module;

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

pub fn load(ptx: &[u8]) -> Result<Program, ptx_opt_syntax::Error> {
    Program::new(&Module::parse(ptx)?)
}

fn compile(source: &[u8], emit: Emit) -> Result<Compiled, Error> {
    let mut options = CompileOptions::default();
    (options.emit, options.optimize) = (emit, on_this_thread());
    options.spirv_extensions.push("+SPV_INTEL_masked_gather_scatter".into());
    options.vtcm.push("param0".into());
    ptx_opt::compile(source, &options)
}

/// LLVM IR or MLIR gives a result or an error with its place, and what is printed in either can be read again.
pub fn check_compiling(source: &[u8]) {
    let is_placed = |error: &Error| {
        (1..=source.split(|&byte| matches!(byte, b'\n' | b'\r')).count()).contains(&error.line)
            && !error.message.contains(char::is_control)
    };
    for emit in [Emit::Llvm, Emit::Mlir, Emit::Hvx, Emit::Ptx, Emit::Spirv] {
        match compile(source, emit) {
            Ok(compiled) if matches!(emit, Emit::Ptx | Emit::Spirv) => assert_eq!(compiled.warnings, [""; 0]),
            Ok(Compiled { output, .. }) => {
                if let Err(error) = compile(&output, Emit::Llvm) {
                    panic!("{error}\n{}", String::from_utf8_lossy(&output));
                }
            }
            Err(error) => assert!(error.culprit == Culprit::Target || is_placed(&error), "{error}"),
        }
    }
}
