//! What is printed can be read again, and means the same.

use ptx_opt_tests::ir::compile_naively;

use super::{as_llvm, as_mlir, assert_has, llvm_function, samples};

#[test]
fn printed_llvm_ir_reads_as_itself() {
    for sample in samples().chain(["module {}"]) {
        let printed = as_llvm(sample);
        assert_eq!(as_llvm(&printed), printed);
    }
}

#[test]
fn both_printed_forms_compile_to_the_same_ptx() {
    let sorted = |source: &str| {
        let ptx = compile_naively(source);
        let mut lines = Vec::from_iter(ptx.lines().map(str::to_owned));
        lines.sort();
        lines
    };
    for sample in samples().chain([include_str!("../../../ir/masked-kernels.ll")]) {
        let ptx = sorted(sample);
        assert_eq!(sorted(&as_llvm(sample)), ptx);
        assert_eq!(sorted(&as_mlir(sample)), ptx);
    }
}

#[test]
fn dereferenceability_goes_to_mlir_and_back() {
    for (name, attribute) in
        [("dereferenceable", "<bytes = 24>"), ("dereferenceable_or_null", "<bytes = 24, mayBeNull = true>")]
    {
        for instruction in ["load ptr, ptr %p", "inttoptr i32 %a to ptr"] {
            let source = llvm_function(&format!("%x = {instruction}, !{name} !{{i64 24}}"));
            let mlir = as_mlir(&source);
            assert_has(&mlir, &format!(" dereferenceable{attribute} "));
            assert_has(&as_llvm(&mlir), &format!(", !{name} !0\n  ret void\n}}\n!0 = !{{i64 24}}\n"));
        }
    }
}

#[test]
fn the_mode_of_subnormals_gets_the_form_that_llvm_22_has() {
    let source = "declare void @f() denormal_fpenv(ieee, float: preservesign|positivezero)";
    let expected =
        r#"{ "denormal-fp-math"="ieee,ieee" "denormal-fp-math-f32"="preserve-sign,positive-zero" }"#;
    assert_has(&as_llvm(source), expected);
    assert_has(&as_llvm(&as_mlir(source)), expected);
}

#[test]
fn a_call_stays_convergent_in_mlir() {
    assert_has(&as_llvm(&as_mlir(&llvm_function("call void %p() convergent"))), "#0 = { convergent }");
}

#[test]
fn visibility_flags_and_the_place_of_assembly_go_to_mlir_and_back() {
    let source = r#"@g = protected global i8 0
        define hidden void @f() { call void asm "", ""() convergent ret void }
        !llvm.module.flags = !{!{i32 1, !"target-abi", !"own"}}"#;
    let text = as_llvm(&as_mlir(source));
    for part in ["protected global", "define hidden void", "asm sideeffect", r#"!"target-abi", !"own""#] {
        assert_has(&text, part);
    }
}

#[test]
fn globals_without_names_stay_apart_from_those_with_names() {
    let source = "@0 = private global i8 1\n@__unnamed_0 = global ptr @0\n";
    assert_eq!(as_llvm(source), source);
}

#[test]
fn what_mlir_cannot_hold_is_refused() {
    let managed = r#"@g = addrspace(1) global i32 0
        !nvvm.annotations = !{!{ptr addrspace(1) @g, !"managed", i32 1}}"#;
    for (source, what) in [
        (managed.to_owned(), "1:1: a managed variable"),
        (
            llvm_function("%x = load atomic <2 x i16>, ptr %p monotonic, align 4"),
            "an atomic access of a vector",
        ),
        (llvm_function("switch i128 0, label %on []\non:"), "a `switch` on more than 64 bits"),
        (llvm_function(r#"call void asm "", "*m"(ptr elementtype(i32) %p)"#), "an indirect operand"),
        (llvm_function("call void %p() noduplicate"), "2:1: the attribute `noduplicate` on a call"),
        (llvm_function("call void %p(), !callalign !{i32 65544}"), "`!callalign`"),
        (llvm_function("") + r#"!nvvm.annotations = !{!{ptr @f, !"rdoimage", i32 0}}"#, "`rdoimage`"),
    ] {
        assert_has(&super::translate(source, ptx_opt::Emit::Mlir).unwrap_err().to_string(), what);
    }
}

#[test]
fn the_sizes_of_groups_go_to_mlir_and_back() {
    let source = "define spir_kernel void @k() !reqd_work_group_size !0 !work_group_size_hint !1 \
        !max_work_group_size !2 !intel_reqd_sub_group_size !3 {\nb0:\n  ret void\n}\n\
        !0 = !{i32 4, i32 2, i32 1}\n!1 = !{i32 8, i32 1, i32 1}\n!2 = !{i32 64, i32 2}\n!3 = !{i32 16}\n";
    let mlir = as_mlir(source);
    assert_has(&mlir, "reqd_work_group_size = array<i32: 4, 2, 1>");
    assert_has(&mlir, "intel_reqd_sub_group_size = 16 : i32");
    assert_eq!(as_llvm(source).trim(), source.trim());
    assert_eq!(as_llvm(&mlir).trim(), source.trim());
    assert_has(&super::refusal(source.replace("i32 16", "i32 0")), "must be one positive integer");
}

#[test]
fn variables_and_declarations_keep_their_metadata() {
    let source = "@g = global i8 1, !own !0\n\ndeclare !own !0 void @f()\n!0 = !{i32 1}\n";
    assert_eq!(as_llvm(source), source);
}
