//! Compiling LLVM IR and MLIR.

use std::fs;

use crate::{folder_with, pipe, run};

const KERNEL: &str = "\
define ptx_kernel void @k(ptr %to, i32 %n, float %x) {
  %low = and i32 %n, 255
  store i32 %low, ptr %to
  %square = fmul float %x, %x
  %sum = fadd float %square, %x
  store volatile float %sum, ptr %to
  ret void
}
";

fn compiled(flags: &[&str], input: &str) -> String {
    let (status, output, errors) = pipe(&[&["compile"], flags].concat(), input);
    assert_eq!((status, errors.as_str()), (0, ""));
    output
}

#[test]
fn each_flag_reaches_the_output() {
    let small = "--assume=param1 < 256";
    for (flags, text, is_there) in [
        (&[][..], ".version 8.7\n.target sm_90\n", true),
        (&["--arch=sm_80", "--ptx-version=7.8"], ".version 7.8\n.target sm_80\n", true),
        (&[], "fma.", false),
        (&["--fp-contract=fast"], "fma.", true),
        (&[], "and.b32", true),
        (&[small], "and.b32", false),
        (&[small, "-O0"], "and.b32", true),
        (&["--emit=llvm"], "define ptx_kernel void @k(", true),
        (&["--emit=mlir"], "llvm.func", true),
    ] {
        assert_eq!(compiled(flags, KERNEL).contains(text), is_there, "{flags:?} and {text}");
    }
    assert!(pipe(&["compile", "--stats", small], KERNEL).2.contains("and-redundant"));
}

#[test]
fn the_language_is_told_from_the_text() {
    assert_eq!(compiled(&[], &compiled(&["--emit=mlir"], KERNEL)), compiled(&[], KERNEL));
}

#[test]
fn bad_input_has_its_place_and_leaves_the_old_output() {
    let folder = folder_with("k.ll", &KERNEL.replace("%n, 255", "%m, 255"));
    fs::write(folder.path().join("k.ptx"), "old").unwrap();
    let (status, _, errors) = run(folder.path(), &["compile", "k.ll", "-o", "k.ptx"], "");
    assert!(status == 1 && errors.starts_with("k.ll:2:18: error: ") && errors.contains("%m"), "{errors}");
    assert_eq!(fs::read_to_string(folder.path().join("k.ptx")).unwrap(), "old");
}

#[test]
fn an_unknown_target_or_an_option_for_another_is_bad_usage() {
    for flags in [
        "--arch=gfx90a",
        "--arch=sm_35",
        "--ptx-version=new",
        "--vtcm=param0",
        "--emit=hvx --vtcm=param1",
        "--emit=llvm --assume=param1<4",
        "--spirv-ext=+SPV_INTEL_masked_gather_scatter",
    ] {
        let (status, output, errors) =
            pipe(&Vec::from_iter(["compile"].into_iter().chain(flags.split(' '))), KERNEL);
        assert!(status == 2 && output.is_empty() && errors.contains("error"), "{flags}: {errors}");
    }
}
