//! Kernels as clang compiles them.

mod with_llvm {
    use ptx_opt_tests::ir::compile;
    use ptx_opt_tests::tools::{assemble, llvm};

    use crate::lowering::{assert_alike, llc};

    fn clang(more: &[&str]) -> String {
        let usual =
            "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx87";
        let arguments = Vec::from_iter(usual.split(' ').chain(more.iter().copied()).chain([
            "-S",
            "-emit-llvm",
            "-o-",
            "-",
        ]));
        llvm("clang-22", &arguments, include_str!("../../../ir/lowering/kernels.cu")).unwrap()
    }

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn they_assemble() {
        for options in [&["-O0", "-g"][..], &["-O3", "-fcuda-short-ptr", "-ffast-math"]] {
            assemble(&compile(&clang(options))).unwrap();
        }
    }

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn they_behave_as_those_of_llc() {
        for level in ["-O0", "-O3"] {
            let source = clang(&[level, "-DCOMPARED"]);
            assert_alike(&llc(&source, "sm_90"), &compile(&source));
        }
    }
}
