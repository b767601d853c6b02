//! The readers and printers of LLVM IR and MLIR.

mod errors;
mod inputs;
mod limits;
mod llvm;
mod mlir;
mod printing;
mod with_llvm;

use ptx_opt::{Emit, Error};
use ptx_opt_tests::ir::{emit, options};

const LLVM_SAMPLES: [&str; 3] = [
    include_str!("../../../ir/readers/instructions.ll"),
    include_str!("../../../ir/readers/globals.ll"),
    include_str!("../../../ir/readers/intrinsics.ll"),
];

const MLIR_SAMPLES: [&str; 2] =
    [include_str!("../../../ir/readers/dialects.mlir"), include_str!("../../../ir/tail.mlir")];

fn samples() -> impl Iterator<Item = &'static str> {
    LLVM_SAMPLES.into_iter().chain(MLIR_SAMPLES)
}

fn translate(source: impl AsRef<[u8]>, emit: Emit) -> Result<Vec<u8>, Error> {
    let mut options = options();
    options.emit = emit;
    ptx_opt::compile(source, &options).map(|compiled| compiled.output)
}

fn as_llvm(source: &str) -> String {
    emit(source, Emit::Llvm)
}

fn as_mlir(source: &str) -> String {
    emit(source, Emit::Mlir)
}

/// With its line and column.
#[track_caller]
fn refusal(source: impl AsRef<[u8]>) -> String {
    translate(source, Emit::Llvm).map(|_| ()).expect_err("it is refused").to_string()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in\n{text}");
}

/// The body starts on line 2. The parameters are printed as `%p0` to `%p3`.
fn llvm_function(body: &str) -> String {
    format!("define void @f(ptr %p, i32 %a, <4 x i1> %m, <4 x i32> %v) {{\n{body}\nret void\n}}\n")
}

/// The body starts on line 3. The parameters are printed as `%p0` to `%p5`.
fn mlir_function(body: &str) -> String {
    format!(
        "!g = !ptr.ptr<#llvm.address_space<1>>\n\
         llvm.func @f(%p: !g, %each: vector<4x!g>, %m: vector<4xi1>, %v: vector<4xi32>, %a: i32, %q: !llvm.ptr) {{\n\
         {body}\nllvm.return\n}}\n"
    )
}
