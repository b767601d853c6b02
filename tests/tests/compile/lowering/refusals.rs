//! What cannot be lowered is an error that names it and its line.

use ptx_opt_tests::ir::options;

/// What the attributes of a function may say of its target.
const AMPERE: &str = r#""target-cpu"="sm_80" "target-features"="+ptx71""#;

fn refusal(source: &str) -> (usize, String) {
    let error = ptx_opt::compile(source, &options()).expect_err(source);
    (error.line, error.message)
}

#[test]
fn instructions() {
    let cases = [
        "call float @llvm.sin.f32(float 1.0)",
        "call afn double @llvm.exp2.f64(double 1.0)",
        "call float @llvm.pow.f32(float 1.0, float 1.0)",
        "call i128 @llvm.fptosi.sat.i128.f32(float 1.0)",
        "call i1 @llvm.nvvm.vote.all(i1 true)",
        "call i64 @llvm.nvvm.read.ptx.sreg.tid.x()",
        "call void @llvm.nvvm.cp.async.wait.group(i32 %i)",
        "call i32 @llvm.nvvm.read.ptx.sreg.clusterid.x()",
        "call i32 @llvm.nvvm.bmsk.wrap(i32 1, i32 2)",
        "call void @llvm.nvvm.wgmma.fence.sync.aligned()",
        "call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 64)",
        "call i32 @__nvvm_reflect(ptr %p)",
        "call void (i32, ...) %p(i32 1, i32 2)",
        "call void @kernel()",
        "call void %p({i32, i32} zeroinitializer), !callalign !{i32 65544}",
        "call void %p(ptr byval([65537 x i8]) %p)",
        "atomicrmw xchg ptr %p, i128 1 monotonic",
        "atomicrmw add ptr %p, i32 1 monotonic, align 2",
        "store i32 1, ptr addrspace(4) null",
        "addrspacecast ptr %p to ptr addrspace(7)",
        "addrspacecast ptr %p to ptr addrspace(6)",
        r#"call void %p() "nvvm.not_yet_invented""#,
        r#"call void @llvm.trap() "trap-func-name"="stop""#,
        r#"call void asm "", "m"(ptr %p)"#,
        r#"call void asm "", "=*m"(ptr elementtype(i32) %p)"#,
        r#"call void asm "", "n"(i32 %i)"#,
        r#"call void asm "", "q"(i128 1)"#,
        r#"call void asm "", "r"({i32, i32} zeroinitializer)"#,
        r#"call void asm "", "r,r"(i32 %i)"#,
        r#"call void asm "nanosleep.u32 $1;", "r"(i32 %i)"#,
        r#"call void asm "add.u32 ], 1;", ""()"#,
    ];
    let rows = cases.map(|case| {
        let (line, message) = refusal(&format!(
            "define void @f(ptr %p, i32 %i) {AMPERE} {{\n{case}\nret void\n}}
            declare ptx_kernel void @kernel()
            declare i32 @__nvvm_reflect(ptr)"
        ));
        assert_eq!(line, 2, "{case}: {message}");
        format!("{case}\n  {message}\n")
    });
    insta::assert_snapshot!(rows.concat());
}

#[test]
fn definitions() {
    let cases = [
        "@a.b = global i32 0",
        "@inlined_at = global i32 0",
        "@loop = global ptr @loop",
        "@own = addrspace(5) global i32 0",
        "@set = addrspace(3) global i32 1",
        "@to_shared = global ptr addrspace(3) @tile",
        "@cut = global i32 ptrtoint (ptr @word to i32)",
        "@null = global ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))",
        "@image = addrspace(1) global i64 0 !nvvm.annotations = !{!0} !0 = !{ptr addrspace(1) @image, !\"sampler\", i32 1}",
        "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] zeroinitializer",
        "define void @f(i32, ...) { ret void }",
        r#"define ptx_kernel void @k() "nvvm.maxntid"="1,2,3,4" { ret void }"#,
        r#"define ptx_kernel void @k() "nvvm.maxnreg"="32,32" { ret void }"#,
        r#"define ptx_kernel void @k() "nvvm.cluster_dim"="2" "target-cpu"="sm_80" { ret void }"#,
        r#"define ptx_kernel void @k() "nvvm.blocksareclusters" "target-features"="+ptx87" { ret void }"#,
        r#"define ptx_kernel void @k() "nvvm.not_yet_invented"="1" { ret void }"#,
        r#"define ptx_kernel void @k(ptr "nvvm.not_yet_invented" %p) { ret void }"#,
        r#"define ptx_kernel void @k(i64 %t) { ret void } !nvvm.annotations = !{!{ptr @k, !"rdoimage", i32 0}}"#,
        "define ptx_kernel void @k() !intel_reqd_sub_group_size !{i32 16} { ret void }",
        r#"define void @f() "instrument-function-entry-inlined"="enter" { ret void }"#,
        r#"define void @f() "denormal-fp-math-f32"="ieee,preserve-sign" { ret void }"#,
        r#"define ptx_kernel void @k() "nvvm.blocksareclusters" "target-features"="+ptx90" { ret void }"#,
    ];
    let rows = cases.map(|case| {
        let (line, message) =
            refusal(&format!("@word = global i32 0\n@tile = addrspace(3) global i32 undef\n{case}"));
        assert_eq!(line, 3, "{case}: {message}");
        format!("{case}\n  {message}\n")
    });
    insta::assert_snapshot!(rows.concat());
}

#[test]
fn targets() {
    let short = "a module with generic addresses of 32 bits is not supported";
    assert_eq!(refusal(r#"target triple = "nvptx-nvidia-cuda""#).1, short);
    assert_eq!(refusal(r#"target datalayout = "e-p:32:32""#).1, short);
    assert!(refusal(r#"target triple = "x86_64-linux-gnu""#).1.contains("not for an NVIDIA GPU"));
    for (architecture, version, expected) in [
        ("sm_61", "8.0", "expected an architecture"),
        ("sm_71", "8.0", "expected an architecture"),
        ("sm_80a", "8.0", "expected an architecture"),
        ("sm_90a", "8.9", "there is no version 8.9"),
        ("sm_90a", "7.8", "sm_90a needs PTX 8.0 or later"),
    ] {
        let mut options = options();
        (options.architecture, options.ptx_version) = (Some(architecture.into()), Some(version.into()));
        let message = ptx_opt::compile("@word = global i32 0", &options).unwrap_err().message;
        assert!(message.starts_with(expected), "{message}");
    }
}
