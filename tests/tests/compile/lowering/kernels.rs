//! The target of a module, the directives of a kernel, and line tables.

use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::tools::assemble;

use super::matches;

const DIRECTIVES: [(&str, &str); 7] = [
    (
        r#""nvvm.maxntid"="64,2" "nvvm.minctasm"="2" "nvvm.maxnreg"="40""#,
        ".maxntid 64, 2 .minnctapersm 2 .maxnreg 40",
    ),
    (r#""nvvm.maxntid"="256" "nvvm.reqntid"="32,4""#, ".reqntid 32, 4"),
    (r#""nvvm.maxntid"="128" "nvvm.minctasm"="0""#, ".maxntid 128"),
    (r#""nvvm.maxclusterrank"="4""#, ".maxclusterrank 4"),
    (
        r#""nvvm.cluster_dim"="2,1,1" "nvvm.maxclusterrank"="4""#,
        ".reqnctapercluster 2, 1, 1 .explicitcluster",
    ),
    (r#""nvvm.cluster_dim"="0,0,0""#, ".explicitcluster"),
    (
        r#""nvvm.reqntid"="64" "nvvm.cluster_dim"="2" "nvvm.blocksareclusters" "target-features"="+ptx90""#,
        ".reqntid 64 .reqnctapercluster 2 .blocksareclusters",
    ),
];

const WITH_LINES: &str = r#"define ptx_kernel void @k(ptr %p) !dbg !3 {
    store i32 1, ptr %p, !dbg !4
    ret void, !dbg !5
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "caf\C3\A9 \22k\22.py", directory: "/src")
!3 = distinct !DISubprogram(name: "k", file: !2, line: 1, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 7, column: 3, scope: !3)
!5 = !DILocation(line: 0, scope: !3)"#;

fn kernel(name: &str, attributes: &str, body: &str) -> String {
    format!("define ptx_kernel void @{name}() {attributes} {{\n{body}\nret void\n}}\n")
}

fn directives(source: &str) -> String {
    matches(r"(?m)^\.(max|min|req|explicit|blocks).*", &compile_naively(source))
}

#[test]
fn attributes_become_directives() {
    for (attributes, expected) in DIRECTIVES {
        assert_eq!(directives(&kernel("k", attributes, "")), expected);
    }
}

#[test]
fn so_do_annotations() {
    let source = r#"define void @k() { ret void }
    !nvvm.annotations = !{!0, !1}
    !0 = !{ptr @k, !"kernel", i32 1, !"reqntidx", i32 32, !"reqntidy", i32 4}
    !1 = !{ptr @k, !"maxnreg", i32 64}"#;
    assert_eq!(directives(source), ".reqntid 32, 4, 1 .maxnreg 64");
}

#[test]
fn the_target_is_the_module_s_own_or_the_nearest() {
    let of =
        |attributes, body| matches(r"\.(version|target).*", &compile_naively(&kernel("k", attributes, body)));
    assert_eq!(of("", ""), ".version 8.7 .target sm_90");
    assert_eq!(
        of(r#""target-cpu"="sm_86" "target-features"="+ptx80,+sm_86""#, ""),
        ".version 8.0 .target sm_86"
    );
    assert_eq!(of(r#""target-cpu"="sm_52" "target-features"="+ptx42""#, ""), ".version 7.1 .target sm_70");
    assert_eq!(of("", "call void @llvm.nvvm.wgmma.fence.sync.aligned()"), ".version 8.7 .target sm_90a");
    assert_eq!(
        of("", r#"call void asm sideeffect "wgmma.fence.sync.aligned;", ""()"#),
        ".version 8.7 .target sm_90a"
    );
}

#[test]
fn reflection_tells_of_the_target_and_the_module() {
    for (question, answer) in [("__CUDA_ARCH", 860), ("__CUDA_FTZ", 1), ("__CUDA_PREC_DIV", 0)] {
        let source = format!(
            r#"@question = private constant [{} x i8] c"{question}\00"
            declare i32 @__nvvm_reflect(ptr)
            define i32 @f() "target-cpu"="sm_86" {{
                %answer = call i32 @__nvvm_reflect(ptr @question)
                ret i32 %answer
            }}
            !llvm.module.flags = !{{!0}}
            !0 = !{{i32 4, !"nvvm-reflect-ftz", i32 1}}"#,
            question.len() + 1
        );
        assert_eq!(matches("mov.*", &compile_naively(&source)), format!("mov.b32 %r0, {answer};"));
    }
}

#[test]
fn lines_are_kept_without_a_debug_target() {
    assert_eq!(
        matches(r"\.(target|loc|file|section).*", &compile(WITH_LINES)),
        r#".target sm_90 .loc 1 7 3 .loc 1 0 0 .file 1 "/src/caf? ?k?.py""#
    );
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn directives_and_lines_assemble() {
    let kernels = DIRECTIVES.iter().enumerate().map(|(id, it)| kernel(&format!("k{id}"), it.0, ""));
    assemble(&compile(&(String::from_iter(kernels) + WITH_LINES))).unwrap();
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn each_architecture_has_a_version_that_knows_it() {
    for number in "70 75 80 86 87 88 89 90 90a 100 100a 100f 103 110 120 121a".split(' ') {
        let attributes = format!(r#""target-cpu"="sm_{number}" "target-features"="+ptx60""#);
        assemble(&compile_naively(&kernel("k", &attributes, ""))).unwrap();
    }
}
