//! What `compile` makes of integer and masked kernels.

mod fixed_values;
mod knowledge;
mod masked;
mod with_llvm;

use ptx_opt_interpreter::{BUFFER, Byte, Program, execute};
use ptx_opt_syntax::Module;
use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::programs::some_ir;
use ptx_opt_tests::tools::assemble;

const MASKED_KERNELS: &str = include_str!("../../../ir/masked-kernels.ll");

fn load(ptx: &str) -> Program {
    Program::new(&Module::parse(ptx.as_bytes()).unwrap()).unwrap_or_else(|error| panic!("{error:?}\n{ptx}"))
}

/// Runs a kernel whose one parameter points to the buffer.
fn run(program: &mut Program, kernel: &str, buffer: &[u8]) -> Result<Vec<Byte>, String> {
    execute(program, kernel, &[(64, BUFFER)], buffer)
}

#[test]
fn the_masks_of_naive_legalization_are_erased() {
    let ir = include_str!("../../../ir/byte-pairs.ll");
    let (naive, optimized) = (compile_naively(ir), compile(ir));
    assert!(naive.contains("and.b") && !optimized.contains("and.b"));
    insta::assert_snapshot!("byte-pairs-naive", naive);
    insta::assert_snapshot!("byte-pairs-optimized", optimized);
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn masked_and_generated_kernels_assemble() {
    for ir in some_ir(40).chain([MASKED_KERNELS, include_str!("../../../ir/tail.mlir")].map(String::from)) {
        for ptx in [compile_naively(&ir), compile(&ir)] {
            assemble(&ptx).unwrap_or_else(|error| panic!("{error}\n{ir}"));
        }
    }
}
