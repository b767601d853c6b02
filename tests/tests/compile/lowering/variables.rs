//! The names, linkage and initializers of variables.

use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::tools::assemble;

const COMMON: &str = include_str!("../../../ir/lowering/variables.ll");

/// Each with its declaration. `llc` has it otherwise, or in a form that `ptxas` refuses.
const OWN: [(&str, &str); 11] = [
    ("@h = global half 1.5", ".visible .global .align 2 .b16 h = 15872;"),
    ("@truth = global i1 true", ".visible .global .align 1 .u8 truth = 1;"),
    ("@bits = global <4 x i1> <i1 1, i1 0, i1 1, i1 1>", ".visible .global .align 1 .b8 bits[1] = {13};"),
    ("@odd = global i24 -2", ".visible .global .align 4 .u32 odd = 16777214;"),
    (
        "@before = global ptr getelementptr (i8, ptr @h, i64 -4)",
        ".visible .global .align 8 .u64 before = generic(h)+-4;",
    ),
    // LLVM's passes count on these alignments.
    ("@large = global [5 x i32] zeroinitializer", ".visible .global .align 16 .b8 large[20];"),
    ("@fields = global {i8, i8} zeroinitializer", ".visible .global .align 8 .b8 fields[2];"),
    ("@zero = addrspace(3) global i32 0", ".visible .shared .align 4 .u32 zero;"),
    ("@\"a b\" = internal global i8 0", ".global .align 1 .u8 a_$_b;"),
    ("@func_retval0 = internal global i8 0", ".global .align 1 .u8 $__9_func_retval0;"),
    ("@f_param_0 = internal global i8 0\ndeclare void @f(i8)", ".global .align 1 .u8 $__10_f_param_0;"),
];

fn own_module() -> String {
    OWN.map(|it| it.0).join("\n")
}

#[test]
fn these_are_declared_in_our_own_way() {
    let ptx = compile_naively(&own_module());
    assert_eq!(Vec::from_iter(ptx.lines().filter(|line| line.ends_with(';'))), OWN.map(|it| it.1));
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn all_assemble() {
    for source in [COMMON, &own_module()] {
        assemble(&compile(source)).unwrap();
    }
}

mod with_llvm {
    use super::*;
    use crate::lowering::{assert_alike, llc};

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn the_rest_are_declared_as_llc_declares_them() {
        assert_alike(&llc(COMMON, "sm_90"), &compile(COMMON));
    }
}
