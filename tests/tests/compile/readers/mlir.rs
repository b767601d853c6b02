//! What MLIR means, as the LLVM IR that it becomes.

use ptx_opt_tests::ir::compile;

use super::{as_llvm, assert_has, mlir_function};

#[track_caller]
fn assert_translations(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(body, expected)| assert_has(&as_llvm(&mlir_function(body)), expected));
}

#[test]
fn the_masked_operations_are_the_masked_intrinsics() {
    assert_translations(&[
        (
            "%x = ptr.masked_load %p, %m, %v alignment = 8 : !g -> vector<4xi32>",
            "@llvm.masked.load.v4i32.p1(ptr addrspace(1) align 8 %p0, <4 x i1> %p2, <4 x i32> %p3)",
        ),
        (
            "ptr.masked_store %v, %p, %m : vector<4xi32>, !g",
            "@llvm.masked.store.v4i32.p1(<4 x i32> %p3, ptr addrspace(1) align 1 %p0, <4 x i1> %p2)",
        ),
        (
            r#"%x = "ptr.gather"(%each, %m, %v) <{alignment = []}> : (vector<4x!g>, vector<4xi1>, vector<4xi32>) -> vector<4xi32>"#,
            "@llvm.masked.gather.v4i32.v4p1(<4 x ptr addrspace(1)> align 1 %p1, <4 x i1> %p2, <4 x i32> %p3)",
        ),
        (
            r#""ptr.scatter"(%v, %each, %m) <{alignment = [4]}> : (vector<4xi32>, vector<4x!g>, vector<4xi1>) -> ()"#,
            "@llvm.masked.scatter.v4i32.v4p1(<4 x i32> %p3, <4 x ptr addrspace(1)> align 4 %p1, <4 x i1> %p2)",
        ),
        (
            "%x = llvm.intr.masked.load %q, %m {alignment = 2 : i32} : (!llvm.ptr, vector<4xi1>) -> vector<4xi32>",
            "(ptr align 2 %p5, <4 x i1> %p2, <4 x i32> poison)",
        ),
    ]);
}

#[test]
fn the_rest_of_the_ptr_dialect_is_as_mlir_translate_has_it() {
    assert_translations(&[
        ("%x = ptr.ptr_add none %p, %a : !g, i32", "getelementptr i8"),
        ("%x = ptr.ptr_add nusw %p, %a : !g, i32", "getelementptr nusw i8"),
        ("%x = ptr.ptr_diff nuw|nsw %p, %p : !g -> i32", "sub nuw nsw i64"),
        ("%x = ptr.ptr_diff none %each, %each : vector<4x!g> -> vector<4xi16>", "to <4 x i16>"),
        (r#"%x = "ptr.ptr_diff"(%p, %p) <{flags = 2 : i8}> : (!g, !g) -> i128"#, "sub nsw i64"),
        (
            "%k = ptr.constant #ptr.address<0x1000> : !g\nptr.store %a, %k : i32, !g",
            "inttoptr (i64 4096 to ptr addrspace(1))",
        ),
        (
            "%k = \"ptr.constant\"() <{value = #ptr.address<8> : !g}> : () -> !g\nptr.store %a, %k : i32, !g",
            "inttoptr (i64 8 to ptr addrspace(1))",
        ),
        (
            r#"ptr.store %a, %p atomic syncscope("a\22b") release alignment = 4 : i32, !g"#,
            r#"syncscope("a\22b")"#,
        ),
        (
            "%x = ptr.constant #ptr.null : !ptr.ptr<#nvvm.memory_space<shared>>\nptr.store %a, %x : i32, !ptr.ptr<#nvvm.memory_space<shared>>",
            "ptr addrspace(3) null",
        ),
    ]);
}

#[test]
fn a_difference_of_pointers_has_the_width_that_the_module_states_last() {
    let function = mlir_function("%x = ptr.ptr_diff %p, %p : !g -> i64");
    let (alias, function) = function.split_once('\n').unwrap();
    let source = format!(
        r#"{alias} "builtin.module"() ({{ {function} }}) {{llvm.data_layout = "e-p1:32:32"}} : () -> ()"#
    );
    assert_has(&as_llvm(&source), "sext i32");
}

#[test]
fn an_unknown_scope_is_the_widest_in_ptx() {
    let ptx = compile(&mlir_function(
        r#"ptr.store %a, %p atomic syncscope("agent") release alignment = 4 : i32, !g"#,
    ));
    assert_has(&ptx, "st.release.sys");
}

#[test]
fn each_dialect_has_its_own_numbers_for_orderings_and_flags() {
    assert_translations(&[
        (r#"%x = "ptr.load"(%p) <{ordering = 3 : i32}> : (!g) -> i32"#, "%p0 acquire"),
        (r#""ptr.store"(%a, %p) <{ordering = 4 : i32}> : (i32, !g) -> ()"#, "%p0 release"),
        (r#""ptr.store"(%a, %p) <{ordering = 6 : i32}> : (i32, !g) -> ()"#, "%p0 seq_cst"),
        (r#"%x = "llvm.load"(%q) <{ordering = 4 : i64}> : (!llvm.ptr) -> i32"#, "%p5 acquire"),
        (r#""llvm.fence"() <{ordering = 6 : i64}> : () -> ()"#, "fence acq_rel"),
        (r#"%x = "ptr.ptr_add"(%p, %a) <{flags = 2 : i32}> : (!g, i32) -> !g"#, "getelementptr nuw i8"),
        (r#"%x = "ptr.ptr_add"(%p, %a) <{flags = 3 : i32}> : (!g, i32) -> !g"#, "getelementptr inbounds i8"),
    ]);
}

#[test]
fn constants_have_their_bits() {
    for (written, printed) in [
        ("(255 : i8) : i32", "i32 -1"),
        ("(255 : index) : i32", "i32 255"),
        ("(true) : i1", "i1 true"),
        ("(0x7FC00000 : f32) : f32", "float 0x7FF8000000000000"),
        ("(-2.5e-1 : f16) : f16", "half 0xHB400"),
        ("(dense<[1, -2]> : vector<2xindex>) : vector<2xi64>", "<2 x i64> <i64 1, i64 -2>"),
        ("(dense<7> : tensor<2xi8>) : !llvm.array<2 x i8>", "[2 x i8] [i8 7, i8 7]"),
        (r#"(dense<"0x01020304"> : vector<2xi16>) : vector<2xi16>"#, "<2 x i16> <i16 513, i16 1027>"),
        (r#"(dense<"0x05"> : vector<3xi1>) : vector<3xi1>"#, "<3 x i1> <i1 true, i1 false, i1 true>"),
        (r#"("a\n\"\00")"#, r#"[4 x i8] c"a\0A\22\00""#),
    ] {
        assert_has(&as_llvm(&format!("llvm.mlir.global @g{written}")), &format!("global {printed}\n"));
    }
}

#[test]
fn two_edges_to_one_block_keep_their_own_arguments() {
    let branch = |other: &str| {
        as_llvm(&mlir_function(&format!(
            "%c = llvm.mlir.undef : i1 %b = llvm.mlir.constant(7 : i32) : i32
             llvm.cond_br %c, ^next(%a : i32), ^next({other} : i32) ^next(%x: i32):"
        )))
    };
    assert_has(
        &branch("%b"),
        "label %b2, label %b1\nb1:\n  br label %b2\nb2:\n  %v2 = phi i32 [ %p4, %b0 ], [ 7, %b1 ]",
    );
    assert_has(&branch("%a"), "label %b1, label %b1\nb1:\n  %v1 = phi i32 [ %p4, %b0 ], [ %p4, %b0 ]");
}

#[test]
fn an_assumed_alignment_is_kept_in_either_syntax() {
    let start = "%c = llvm.mlir.constant(true) : i1 %n = llvm.mlir.constant(16 : i64) : i64\n";
    for assumption in [
        r#"llvm.intr.assume %c ["align"(%q, %n : !llvm.ptr, i64), "nonnull"(%q : !llvm.ptr)] : i1"#,
        r#""llvm.intr.assume"(%c, %q, %n, %q) <{op_bundle_sizes = array<i32: 2, 1>, op_bundle_tags = ["align", "nonnull"]}>
            : (i1, !llvm.ptr, i64, !llvm.ptr) -> ()"#,
    ] {
        let text = as_llvm(&mlir_function(&(start.to_owned() + assumption)));
        assert_has(&text, "%v0 = ptrtoint ptr %p5 to i32\n  %v1 = and i32 %v0, 15\n");
        assert_has(&text, "@llvm.assume(i1 %v2)\n  call void @llvm.assume(i1 true)\n");
    }
}

#[test]
fn a_module_keeps_its_target_and_skips_what_it_does_not_know() {
    let text = as_llvm(
        r#"#map = affine_map<(d0) -> (d0)>
        module attributes {"other.flag" = 1 : ui1, dlti.dl_spec = #dlti.dl_spec<
            i256 = dense<256> : vector<2xi64>, !llvm.ptr<3> = dense<32> : vector<4xi64>>} {
          "builtin.module"() ({ ^bb0: }) : () -> ()
          gpu.module @kernels { llvm.func @k() attributes {gpu.kernel, nvvm.kernel} { llvm.return loc("a":1:2) } }
        }"#,
    );
    assert_has(&text, "target datalayout = \"e-p3:32:32:");
    assert_has(&text, "define ptx_kernel void @k()");
}

#[test]
fn what_mlir_spells_out_is_still_known_when_compiling() {
    let ptx = compile(
        r#"llvm.module_flags [#llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 41 : i32>]
        llvm.mlir.global private constant @question("__CUDA_FTZ\00") {addr_space = 1 : i32}
        llvm.func @__nvvm_reflect(!llvm.ptr) -> i32
        llvm.func @f() -> i32 {
          %global = llvm.mlir.addressof @question : !llvm.ptr<1>
          %generic = llvm.addrspacecast %global : !llvm.ptr<1> to !llvm.ptr
          %answer = llvm.call @__nvvm_reflect(%generic) : (!llvm.ptr) -> i32
          %size = ptr.type_offset !llvm.array<125 x f64> : i32
          %sum = llvm.add %answer, %size : i32
          llvm.return %sum : i32
        }"#,
    );
    assert_has(&ptx, "1041;");
}

#[test]
fn a_missing_alignment_is_that_of_the_data_layout_of_its_own_module() {
    let module = |name: &str, attributes: &str| {
        format!(
            "module attributes {{{attributes}}} {{ llvm.func @{name}(%p: !llvm.ptr) {{
                %v = llvm.load %p : !llvm.ptr -> i64
                llvm.return
            }} }}"
        )
    };
    let text = as_llvm(&(module("plain", "") + &module("own", r#"llvm.data_layout = "e-i64:64""#)));
    let (plain, own) = text.split_once("@own").unwrap();
    assert_has(plain, "load i64, ptr %p0, align 4");
    assert_has(own, "load i64, ptr %p0, align 8");
}

#[test]
fn what_may_change_the_meaning_is_not_dropped() {
    for (source, expected) in [
        ("llvm.func @f() attributes {nvvm.not_yet_invented}", "`nvvm.not_yet_invented`"),
        ("llvm.func @f(i8 {nvvm.not_yet_invented})", "`nvvm.not_yet_invented`"),
        ("llvm.mlir.global @g() {nvvm.not_yet_invented} : i8", "`nvvm.not_yet_invented`"),
        ("llvm.func @f() attributes {rocdl.kernel}", "`rocdl.kernel`"),
        (r#"llvm.func @f() attributes {garbageCollector = "gc"}"#, "`garbageCollector`"),
        ("llvm.func @f() attributes {CConv = #llvm.cconv<amdgpu_kernelcc>}", "`amdgpu_kernelcc`"),
        ("llvm.func @f() { llvm.call musttail @f() : () -> () llvm.return }", "`musttail`"),
    ] {
        assert_has(&super::refusal(source), &format!("{expected} is not supported"));
    }
    assert_has(
        &as_llvm(&mlir_function("nvvm.barrier {aligned = false}")),
        "@llvm.nvvm.barrier.cta.sync.all(",
    );
}
