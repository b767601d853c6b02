//! What LLVM IR means, in the spellings of its different versions and producers.

use ptx_opt_tests::ir::compile_naively;

use super::{as_llvm, assert_has, llvm_function};

#[test]
fn both_signatures_of_the_masked_intrinsics_mean_the_same() {
    for (head, pointer, tail) in [
        ("<4 x i32> @llvm.masked.load.v4i32.p0(", "ptr", ", <4 x i1> %m, <4 x i32> %v)"),
        ("<4 x i32> @llvm.masked.gather.v4i32.v4p0(", "<4 x ptr>", ", <4 x i1> %m, <4 x i32> %v)"),
        ("void @llvm.masked.store.v4i32.p0(<4 x i32> %v, ", "ptr", ", <4 x i1> %m)"),
        ("void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %v, ", "<4 x ptr>", ", <4 x i1> %m)"),
    ] {
        let read = |address: String| as_llvm(&llvm_function(&format!("call {head}{address}{tail}")));
        let newer = read(format!("{pointer} align 8 undef"));
        assert_has(&newer, &format!("{head}{pointer} align 8 undef,").replace("%v", "%p3"));
        assert_eq!(read(format!("{pointer} undef, i32 8")), newer);
        assert_eq!(read(format!("{pointer} undef")), read(format!("{pointer} undef, i32 1")));
    }
}

#[test]
fn literals_have_their_bits() {
    for (written, printed) in [
        ("i8 255", "i8 -1"),
        ("i1 1", "i1 true"),
        ("i16 u0x8001", "i16 -32767"),
        ("i128 340282366920938463463374607431768211455", "i128 -1"),
        ("float f0x3F3913B3", "float 0x3FE7227660000000"),
        ("float -inf", "float 0xFFF0000000000000"),
        ("float +qnan", "float 0x7FF8000000000000"),
        ("float -snan(0x1)", "float 0xFFF0000020000000"),
        ("float 1.000000e-01", "float 0x3FB99999A0000000"),
        ("double       0x0", "double 0x0000000000000000"),
        ("half -2.5", "half 0xHC100"),
        ("half f0x7BFF", "half 0xH7BFF"),
        ("bfloat 0x3FF0000000000000", "bfloat 0xR3F80"),
    ] {
        assert_has(&as_llvm(&format!("@g = global {written}")), &format!("global {printed}\n"));
    }
}

#[test]
fn typed_pointers_are_plain_pointers() {
    let typed = r#"
        declare i32 @"print"(i8*, ...)
        define void (i32)* @"f"({ i64, float* }* %".1", i32 addrspace(3)** %".2") {
        entry:
            %"x" = load i32 addrspace(3)*, i32 addrspace(3)** %".2"
            %"n" = call i32 (i8*, ...) @"print"(i8* null, i32 addrspace(3)* %"x")
            ret void (i32)* null
        }"#;
    let plain = "
        declare i32 @print(ptr, ...)
        define ptr @f(ptr, ptr) {
            %3 = load ptr addrspace(3), ptr %1
            call i32 (ptr, ...) @print(ptr null, ptr addrspace(3) %3)
            ret ptr null
        }";
    assert_eq!(as_llvm(typed), as_llvm(plain));
}

#[test]
fn annotations_become_what_newer_versions_have() {
    let older = r#"
        define void @k(ptr byval(i32) %a) #0 { ret void }
        define void @other() #0 { ret void }
        attributes #0 = { nounwind }
        !nvvm.annotations = !{!0, !1}
        !0 = !{ptr @k, !"kernel", i32 1, !"maxntidx", i32 64, !"maxntidz", i32 2}
        !1 = !{ptr @k, !"minctasm", i32 3, !"grid_constant", !{i32 1}}"#;
    let newer = r#"
        define ptx_kernel void @k(ptr byval(i32) "nvvm.grid_constant" %a) nounwind "nvvm.maxntid"="64,1,2" "nvvm.minctasm"="3" { ret void }
        define void @other() nounwind { ret void }"#;
    assert_eq!(as_llvm(older), as_llvm(newer));
}

#[test]
fn what_has_no_effect_on_a_gpu_is_dropped() {
    let decorated = r#"$f.shared = comdat any
        define void @f(ptr %p) #0 comdat($f.shared) personality ptr null !dbg !0 {
            tail call void @llvm.lifetime.start.p0(i64 4, ptr %p)
            call void @llvm.dbg.value(metadata ptr %p, metadata !0, metadata !DIExpression()), !dbg !0
            #dbg_value(ptr %p, !0, !DIExpression(DW_OP_deref), !0)
            %n = ptrtoaddr ptr %p to i64
            store i64 %n, ptr %p, !noalias !{}
            ret void
        }
        declare void @llvm.dbg.value(metadata, metadata, metadata)
        attributes #0 = { nooutline }
        !0 = distinct !DISubprogram(name: "f)", flags: DIFlagPrototyped | DIFlagArtificial)"#;
    let plain = "define void @f(ptr %p) { %n = ptrtoint ptr %p to i64 store i64 %n, ptr %p ret void }";
    assert_eq!(as_llvm(decorated), as_llvm(plain));
}

#[test]
fn a_bundle_that_promises_an_alignment_becomes_an_assumption() {
    let bundled = r#"call void @llvm.assume(i1 true) [ "nonnull"(ptr %p), "align"(ptr %p, i64 16) ]"#;
    let plain = "%n = ptrtoint ptr %p to i32 %low = and i32 %n, 15 %is = icmp eq i32 %low, 0
        call void @llvm.assume(i1 %is) call void @llvm.assume(i1 true)";
    assert_eq!(as_llvm(&llvm_function(bundled)), as_llvm(&llvm_function(plain)));
}

#[test]
fn a_location_is_kept_however_it_is_spaced() {
    for gap in [" ", "\t", ""] {
        let source = llvm_function(&format!("store i32 %a, ptr %p, !dbg{gap}!0"))
            + r#"!0 = !DILocation(line: 12, column: 5, scope: !DISubprogram(file: !1))
                 !1 = !DIFile(filename: "k.py", directory: "/src")"#;
        let ptx = compile_naively(&source).replace('\t', " ");
        assert_has(&ptx, ".loc 1 12 5");
        assert_has(&ptx, ".file 1 \"/src/k.py\"");
    }
}

#[test]
fn what_may_change_the_meaning_is_not_dropped() {
    for (source, expected) in [
        ("attributes #0 = { not_yet_invented(3) }", "1:19: the attribute `not_yet_invented` is not"),
        ("@g = global i8 0 #0", "1:1: an attribute of a variable is not"),
        ("$g = comdat largest", "1:1: `comdat largest` is not"),
        ("define void @f() {\nmusttail call void @f()\nret void }", "2:1: `musttail` is not"),
    ] {
        assert_has(&super::refusal(source), expected);
    }
    assert_has(&as_llvm("declare void @f() alignstack(128)"), "#0 = { alignstack=128 }");
}

#[test]
fn the_order_of_uses_is_dropped() {
    let source = "@g = global i32 0
        define i32 @f(i32 %x) {
        entry:
          br label %next
        next:
          %a = mul i32 %x, %x
          ret i32 %a
          uselistorder i32 %x, { 1, 0 }
          uselistorder label %next, { 1, 0 }
        }
        uselistorder ptr @g, { 1, 0 }
        uselistorder_bb @f, %next, { 1, 0 }";
    let plain = Vec::from_iter(source.lines().filter(|line| !line.contains("uselistorder"))).join("\n");
    assert_eq!(super::as_llvm(source), super::as_llvm(&plain));
}
