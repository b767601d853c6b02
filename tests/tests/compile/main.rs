//! What `compile` makes of integer and masked kernels.

mod with_llvm;

use ptx_opt_interpreter::{BUFFER, Byte, Program, execute};
use ptx_opt_nvptx::syntax::Module;

fn load(ptx: &str) -> Program {
    Program::new(&Module::parse(ptx.as_bytes()).unwrap()).unwrap_or_else(|error| panic!("{error:?}\n{ptx}"))
}

/// Runs a kernel whose one parameter points to the buffer.
fn run(program: &mut Program, kernel: &str, buffer: &[u8]) -> Result<Vec<Byte>, String> {
    execute(program, kernel, &[(64, BUFFER)], buffer)
}
