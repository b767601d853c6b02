//! LLVM's own tools accept what is printed, agree on what it means, and print what can be read.

use ptx_opt_tests::ir::compile;
use ptx_opt_tests::tools::llvm;
use regex::Regex;

use super::{LLVM_SAMPLES, MLIR_SAMPLES, as_llvm, as_mlir, assert_has, llvm_function};

fn run(tool: &str, arguments: &str, input: &str) -> String {
    llvm(tool, &Vec::from_iter(arguments.split(' ')), input)
        .unwrap_or_else(|error| panic!("{tool}: {error}\n{input}"))
}

fn exported(mlir: &str) -> String {
    run("mlir-translate-22", "--mlir-to-llvmir", mlir)
}

fn without(text: &str, patterns: &[&str]) -> String {
    Regex::new(&format!("(?m){}", patterns.join("|"))).unwrap().replace_all(text, "").into()
}

/// As `opt` prints it, without names and without the hints that are never kept.
fn normalized(module: &str) -> String {
    let printed = run("opt-22", "-S -passes=strip", module);
    let lines = r"^(?:;|source_filename|declare .*@llvm\.|.*@llvm\.lifetime|.*scope\.decl|!|attributes).*\n";
    without(&printed, &[lines, r" +; preds.*", r", !alias.scope !\d+", r" [!#]\d+", r"^\n"])
}

/// The same, without what either translation to MLIR or from it drops.
fn essence(module: &str) -> String {
    let words = r"(?:dso_local|unnamed_addr|samesign|externally_initialized) ";
    let text = without(
        &normalized(module),
        &[words, r"^target datalayout.*\n", r", !prof", r#" "nvvm.grid_constant""#],
    );
    // The order of a phi's entries says nothing.
    let line = |line: &str| {
        let mut parts = Vec::from_iter(line.split(['[', ']']));
        if line.contains(" = phi ") {
            parts.sort_unstable();
            return parts.concat() + "\n";
        }
        format!("{line}\n")
    };
    text.lines().map(line).collect()
}

#[track_caller]
fn assert_same(ours: &str, theirs: &str) {
    assert!(ours == theirs, "{}", similar::TextDiff::from_lines(theirs, ours).unified_diff());
}

/// Its generic form, with locations and without, reads as it does.
fn assert_generic_forms_agree(mlir: &str) {
    for more in ["", " --mlir-print-debuginfo", " --mlir-print-debuginfo --mlir-print-local-scope"] {
        let generic = run("mlir-opt-22", &format!("--mlir-print-op-generic{more}"), mlir);
        assert_same(&normalized(&as_llvm(&generic)), &normalized(&as_llvm(mlir)));
    }
}

#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn printed_llvm_ir_means_the_same() {
    for sample in LLVM_SAMPLES {
        assert_same(&normalized(&as_llvm(sample)), &normalized(sample));
    }
}

#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn printed_mlir_means_the_same() {
    for sample in LLVM_SAMPLES {
        assert_same(&essence(&exported(&as_mlir(sample))), &essence(sample));
    }
    let module = exported(&as_mlir(LLVM_SAMPLES[1]));
    for setting in [
        r#""nvvm.grid_constant""#,
        r#""nvvm.maxntid"="128,2""#,
        "preserve-sign",
        r#"!"nvvm-reflect-ftz", i32 1"#,
    ] {
        assert_has(&module, setting);
    }
}

#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn mlir_is_read_as_its_own_translator_reads_it() {
    for sample in MLIR_SAMPLES {
        let expected = essence(&exported(sample));
        assert_same(&essence(&as_llvm(sample)), &expected);
        assert_same(&essence(&exported(&as_mlir(sample))), &expected);
        assert_generic_forms_agree(sample);
    }
}

#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn missing_alignments_are_those_of_its_own_translator() {
    let types = "i1 i24 i48 i64 i128 bf16 f64 vector<3xf32> vector<4xi1> vector<2xi64> !llvm.ptr<3> \
        !llvm.struct<(i8,i64)> !llvm.struct<packed(i8,i64)> !llvm.array<2xi64> !llvm.array<2xstruct<(i8)>>";
    let body = String::from_iter(types.split(' ').enumerate().map(|(id, ty)| {
        let ty = ty.replace("array<2x", "array<2 x ");
        format!(
            "%v{id} = llvm.load %p : !llvm.ptr -> {ty}\nllvm.store %v{id}, %p : {ty}, !llvm.ptr
            %a{id} = llvm.alloca %n x {ty} : (i32) -> !llvm.ptr\n"
        )
    }));
    let alignments = |text: &str| {
        Vec::from_iter(text.lines().filter_map(|it| Some(it.split_once(", align ")?.1.to_owned())))
    };
    for attributes in [
        "",
        r#"llvm.target_triple = "nvptx64-nvidia-cuda""#,
        r#"llvm.data_layout = "e-p3:32:32-i64:64-a:8:32""#,
        r#"llvm.data_layout = "e-i128:128""#,
        "dlti.dl_spec = #dlti.dl_spec<i64 = dense<64> : vector<2xi64>, !llvm.ptr<3> = dense<32> : vector<4xi64>>",
        "dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<i64, dense<[32, 64]> : vector<2xi64>>>",
    ] {
        let module = format!(
            "module attributes {{{attributes}}} {{ llvm.func @f(%p: !llvm.ptr, %n: i32) {{\n{body}llvm.return }} }}"
        );
        let expected = alignments(&exported(&module));
        assert_eq!((alignments(&as_llvm(&module)), expected.len()), (expected, 45), "{attributes}");
    }
}

#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn imported_llvm_ir_means_the_same() {
    for sample in LLVM_SAMPLES {
        let imported = run("mlir-translate-22", "--import-llvm", sample);
        assert_same(&essence(&as_llvm(&imported)), &essence(sample));
        assert_generic_forms_agree(&imported);
    }
}

#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn what_mlir_is_stricter_about_is_still_accepted() {
    for source in [
        llvm_function("%x = call i32 @f(i8 1)"),
        llvm_function("switch i32 %a, label %b [ i32 1, label %b ] b: %x = phi i32 [ 1, %0 ], [ 1, %0 ]"),
        llvm_function("ret void dead: %x = phi i32 [ %y, %dead ] %y = add i32 %x, 1 br label %dead last:"),
        "declare void @f(<2 x ptr> align 8, ptr noundef noundef) readnone uwtable".into(),
        "declare void @f(ptr dead_on_return(4)) nooutline denormal_fpenv(float: preservesign)".into(),
    ] {
        assert_has(&normalized(&as_llvm(&source)), "@f(");
        assert_has(&exported(&as_mlir(&source)), "@f(");
    }
}

#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn what_clang_prints_with_debug_information_is_read_in_every_form() {
    for level in ["-O0", "-O3"] {
        let arguments = format!(
            "-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx80 -nocudainc -nocudalib -w -S -emit-llvm -g {level} -o - -"
        );
        let module = run("clang-22", &arguments, include_str!("../../../ir/readers/debug.cu"));
        // The importer would warn about these.
        let known = without(&module, &["-v16:16-v32:32"]);
        let imported = run("mlir-translate-22", "--import-llvm --mlir-print-debuginfo", &known);
        let generic = run("mlir-opt-22", "--mlir-print-op-generic --mlir-print-debuginfo", &imported);
        for form in [
            &module,
            &run("opt-22", "-S", &as_llvm(&module)),
            &exported(&as_mlir(&module)),
            &imported,
            &generic,
        ] {
            let ptx = compile(form);
            [".entry _Z6spread4CellPfDF16_", ".maxntid 128", ".target sm_80", "bar.sync"]
                .iter()
                .for_each(|part| assert_has(&ptx, part));
        }
    }
}
