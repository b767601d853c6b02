//! When the extension is needed, and what is refused.

use ptx_opt::{Culprit, Emit};
use ptx_opt_tests::programs::some_ir;

use super::{assert_has, compile};

const EXTENSION: &str = "+SPV_INTEL_masked_gather_scatter";

const EXECUTION_MODE: u32 = 16;
const CAPABILITY: u32 = 17;
const CONSTANT: u32 = 43;
const SELECT: u32 = 169;
const MASKED_CAPABILITY: u32 = 6427;
const LOAD: u32 = 61;
const STORE: u32 = 62;
const GATHER: u32 = 6428;
const SCATTER: u32 = 6429;

fn binary(source: &str) -> Vec<u8> {
    compile(source, Emit::Spirv, &[EXTENSION]).unwrap_or_else(|error| panic!("{error}\n{source}")).output
}

/// Each opcode, with the words after it.
fn instructions(bytes: &[u8]) -> Vec<(u32, Vec<u32>)> {
    let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let starts = std::iter::successors(Some(5), |&at| {
        Some(at + (words[at] >> 16) as usize).filter(|&it| it < words.len())
    });
    starts.map(|at| (words[at] & 0xffff, words[at + 1..at + (words[at] >> 16) as usize].to_vec())).collect()
}

fn operands_of(source: &str, opcode: u32) -> Vec<Vec<u32>> {
    instructions(&binary(source)).into_iter().filter(|it| it.0 == opcode).map(|it| it.1).collect()
}

/// The opcodes of the accesses. The extension and its capability must be declared, and be needed, exactly if `is_needed`.
fn accesses(source: &str, is_needed: bool) -> Vec<u32> {
    let bytes = binary(source);
    let instructions = instructions(&bytes);
    let has_name = String::from_utf8_lossy(&bytes).contains(&EXTENSION[1..]);
    assert_eq!(
        (instructions.contains(&(CAPABILITY, vec![MASKED_CAPABILITY])), has_name),
        (is_needed, is_needed),
        "{source}"
    );
    match compile(source, Emit::Spirv, &[]) {
        Ok(without) => assert!(!is_needed && without.output == bytes),
        Err(error) => assert!(
            is_needed && error.line > 0 && error.message.contains(&format!("--spirv-ext {EXTENSION}"))
        ),
    }
    instructions.into_iter().map(|it| it.0).filter(|it| [LOAD, STORE, GATHER, SCATTER].contains(it)).collect()
}

fn kernel(body: &str) -> String {
    format!(
        "define spir_kernel void @k(ptr addrspace(1) %p, <2 x i32> %i, i32 %n) {{\n{body}\nret void\n}}\n"
    )
}

#[test]
fn decided_masks_are_folded_before_the_extension_is_asked_for() {
    let (neighbours, apart) =
        ("add nsw <2 x i32> %ns, <i32 0, i32 1>", "add nsw <2 x i32> %ns, <i32 0, i32 2>");
    for (indices, limit, expected) in [
        (neighbours, 16, &[LOAD, STORE, STORE][..]),
        (neighbours, 15, &[GATHER, SCATTER, STORE]),
        (neighbours, 0, &[STORE]),
        (apart, 16, &[GATHER, SCATTER, STORE]),
        (apart, 0, &[STORE]),
        ("add nsw <2 x i32> %counted, splat (i32 7)", 16, &[LOAD, STORE, STORE]),
        // The second lane may wrap round.
        (&neighbours.replace("nsw ", ""), 16, &[GATHER, SCATTER, STORE]),
    ] {
        let place = "<2 x ptr addrspace(1)> align 4 %at, <2 x i1> %m";
        let source = kernel(&format!(
            "%one = insertelement <2 x i32> poison, i32 %n, i32 0
             %ns = shufflevector <2 x i32> %one, <2 x i32> poison, <2 x i32> zeroinitializer
             %steps = call <2 x i32> @llvm.stepvector.v2i32()
             %counted = add nsw <2 x i32> %steps, %ns
             %j = {indices}
             %low = and <2 x i32> %i, splat (i32 15)
             %m = icmp ult <2 x i32> %low, splat (i32 {limit})
             %at = getelementptr i32, ptr addrspace(1) %p, <2 x i32> %j
             %v = call <2 x i32> @llvm.masked.gather.v2i32.v2p1({place}, <2 x i32> %i)
             call void @llvm.masked.scatter.v2i32.v2p1(<2 x i32> %low, {place})
             store <2 x i32> %v, ptr addrspace(1) %p"
        ));
        assert_eq!(accesses(&source, expected.contains(&GATHER)), expected, "{source}");
    }
}

#[test]
fn a_vector_of_pointers_needs_the_extension_only_if_it_is_used() {
    let numbers = "%at = inttoptr <2 x i32> %i to <2 x ptr addrspace(1)>\n%v = ptrtoint <2 x ptr addrspace(1)> %at to <2 x i64>";
    assert_eq!(accesses(&kernel(numbers), false), [0; 0]);
    assert_eq!(
        accesses(&kernel(&format!("{numbers}\nstore <2 x i64> %v, ptr addrspace(1) %p")), true),
        [STORE]
    );
}

#[test]
fn a_gather_is_written_even_if_nothing_reads_it() {
    let source = "define spir_func void @f(<2 x i1> %on, <2 x ptr addrspace(1)> %at) {
        %v = call <2 x i32> @llvm.masked.gather.v2i32.v2p1(<2 x ptr addrspace(1)> align 4 %at, <2 x i1> %on, <2 x i32> poison)
        ret void\n}";
    assert_eq!(accesses(source, true), [GATHER]);
}

#[test]
fn a_mask_of_one_lane_is_refused_in_memory() {
    let source =
        kernel("%m = load <1 x i1>, ptr addrspace(1) %p\nstore volatile <1 x i1> %m, ptr addrspace(1) %p");
    assert_has(&compile(&source, Emit::Spirv, &[]).unwrap_err().message, "<1 x i1>");
}

#[test]
fn masks_addresses_and_passthroughs_can_be_parameters() {
    for convention in ["spir_kernel", "spir_func"] {
        let source = format!(
            "define {convention} void @k(<2 x i1> %on, <2 x ptr addrspace(1)> %at, <2 x i32> %old) {{
             %v = call <2 x i32> @llvm.masked.gather.v2i32.v2p1(<2 x ptr addrspace(1)> align 4 %at, <2 x i1> %on, <2 x i32> %old)
             call void @llvm.masked.scatter.v2i32.v2p1(<2 x i32> %v, <2 x ptr addrspace(1)> align 4 %at, <2 x i1> %on)
             ret void\n}}"
        );
        assert_eq!(accesses(&source, true), [GATHER, SCATTER]);
    }
}

#[test]
fn what_is_not_supported_is_named_with_its_line() {
    for (line, what) in [
        ("store i24 1, ptr addrspace(1) %p", "the type `i24`"),
        ("store <5 x i8> zeroinitializer, ptr addrspace(1) %p", "the type `<5 x i8>`"),
        ("store i8 0, ptr addrspace(2) null", "a write to constant memory"),
        ("store i8 0, ptr addrspace(9) null", "address space 9"),
        ("%old = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic", "`atomicrmw`"),
        ("call void asm \"\", \"\"()", "assembly"),
        ("%id = call i32 @llvm.nvvm.read.ptx.sreg.laneid()", "`@llvm.nvvm.read.ptx.sreg.laneid`"),
    ] {
        let error = compile(&kernel(line), Emit::Spirv, &[]).unwrap_err();
        assert_has(&error.message, what);
        assert_eq!(error.line, 2, "{error}");
    }
    assert_eq!(compile(&kernel(""), Emit::Spirv, &["+SPV_KHR_other"]).unwrap_err().culprit, Culprit::Target);
}

#[test]
fn address_spaces_that_opencl_cannot_have_are_refused() {
    for (source, what) in [
        ("target triple = \"amdgcn-amd-amdhsa\"", "not for SPIR-V"),
        ("define spir_kernel void @k(ptr %p) { ret void }", "a pointer to private memory"),
    ] {
        assert_has(&compile(source, Emit::Spirv, &[]).unwrap_err().message, what);
    }
}

#[test]
fn sizes_of_groups_become_execution_modes() {
    const LOCAL_SIZE: u32 = 17;
    const SUBGROUP_SIZE: u32 = 35;
    for (annotation, expected) in [
        ("!reqd_work_group_size !{i32 4, i32 2, i32 1}", &[LOCAL_SIZE, 4, 2, 1][..]),
        ("!intel_reqd_sub_group_size !{i32 16}", &[SUBGROUP_SIZE, 16]),
        (r#""nvvm.reqntid"="32,4""#, &[LOCAL_SIZE, 32, 4, 1]),
    ] {
        let source = format!("define ptx_kernel void @k() {annotation} {{ ret void }}");
        let modes = operands_of(&source, EXECUTION_MODE);
        assert!(modes.iter().any(|mode| mode[1..] == *expected), "{annotation}: {modes:?}");
    }
}

#[test]
fn attributes_that_change_the_meaning_are_refused() {
    let with = |attributes: &str| {
        format!(
            "define ptx_kernel void @k(ptr %p, float %x) {attributes} {{
               %y = fadd float %x, %x
               store float %y, ptr %p
               ret void
             }}"
        )
    };
    for (source, what) in [
        (with(r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#), "denormal"),
        (with(r#""denormal-fp-math"="positive-zero""#), "denormal"),
        (with("denormal_fpenv(ieee, float: preservesign)"), "denormal"),
        (with(r#""nvvm.cluster_dim"="2""#), "a cluster"),
        (with(r#""nvvm.blocksareclusters""#), "blocksareclusters"),
        (with(r#""nvvm.reqntid"="8" !reqd_work_group_size !{i32 4, i32 1, i32 1}"#), "differ"),
        (with(r#""instrument-function-entry"="f""#), "instrument"),
        (r#"@g = global i8 0 !nvvm.annotations = !{!{ptr @g, !"managed", i32 1}}"#.into(), "`managed`"),
        (with("null_pointer_is_valid"), "null_pointer_is_valid"),
        (with("").replace("%x, %x", "%x, %x, !spirv.Decorations !{}"), "`!spirv.Decorations`"),
        (with("").replace("(ptr %p", "(ptr byref(i32) %p"), "byref"),
        ("define signext i4 @f() { ret i4 -1 }".into(), "signext"),
        (
            with("") + "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] zeroinitializer",
            "global_ctors",
        ),
    ] {
        assert_has(&compile(&source, Emit::Spirv, &[]).unwrap_err().message, what);
    }
    for harmless in [
        r#""denormal-fp-math"="preserve-sign,ieee""#,
        r#""denormal-fp-math"="preserve-sign" "denormal-fp-math-f32"="ieee""#,
        r#""nvvm.maxntid"="64" "nvvm.minctasm"="2" "nvvm.cluster_dim"="1,1""#,
    ] {
        assert_eq!(binary(&with(harmless)), binary(&with("")), "{harmless}");
    }
}

#[test]
fn recursion_is_refused_at_a_call_of_the_cycle() {
    let module = |callees: &[&[usize]]| {
        String::from_iter(callees.iter().enumerate().map(|(own, callees)| {
            let calls = String::from_iter(callees.iter().map(|it| format!("call void @f{it}() ")));
            format!("define void @f{own}() {{ {calls} ret void }}\n")
        }))
    };
    for (callees, line) in [(&[&[0][..]][..], 1), (&[&[1], &[2], &[3, 1], &[]], 3)] {
        let error = compile(&module(callees), Emit::Spirv, &[]).unwrap_err();
        assert_has(&error.message, "is recursive");
        assert_eq!(error.line, line);
    }
    binary(&module(&[&[1, 2, 1], &[3], &[3], &[]]));
}

#[test]
fn offsets_follow_the_data_layout() {
    for (header, field, offset) in [
        (r#"target datalayout = "e-i64:64-G1""#, "i128", 24),
        (r#"target datalayout = "e-i64:64""#, "i65", 24),
        (r#"target datalayout = "e-i64:64-i128:128""#, "i128", 32),
        (r#"target datalayout = "e-i64:64-i256:256""#, "i128", 64),
        (r#"target datalayout = "e""#, "i64", 12),
        (r#"target datalayout = "e""#, "[2 x i96]", 28),
        (r#"target datalayout = "e""#, "double", 16),
        (r#"target triple = "spir64""#, "i128", 24),
        (r#"target triple = "nvptx64-nvidia-cuda""#, "i128", 32),
    ] {
        let body = format!(
            "%q = getelementptr {{ i8, {field}, i32 }}, ptr addrspace(1) %p, i64 0, i32 2\nstore i32 %n, ptr addrspace(1) %q"
        );
        let constants = operands_of(&format!("{header}\n{}", kernel(&body)), CONSTANT);
        assert!(constants.iter().any(|it| it[2..] == [offset, 0]), "{header} {field}: {constants:?}");
    }
    let source = format!(
        "target datalayout = \"e\"\n{}",
        kernel("store { i8, i64 } zeroinitializer, ptr addrspace(1) %p")
    );
    assert_has(&compile(&source, Emit::Spirv, &[]).unwrap_err().message, "in another way than OpenCL");
}

#[test]
fn only_a_value_that_may_be_undefined_is_frozen_in_memory() {
    for (value, expected) in [
        ("shl i32 %n, 40", &[STORE, STORE, LOAD, STORE][..]),
        ("shl i32 1, %n", &[STORE, STORE, LOAD, STORE]),
        ("extractelement <2 x i32> %i, i32 %n", &[STORE, STORE, LOAD, STORE]),
        ("shl nsw i32 %n, 4", &[STORE]),
        ("add i32 %n, poison", &[STORE]),
    ] {
        let body = format!("%v = {value}\n%f = freeze i32 %v\nstore i32 %f, ptr addrspace(1) %p");
        assert_eq!(accesses(&kernel(&body), false), expected, "{value}");
    }
}

#[test]
fn a_mask_is_not_decided_by_what_holds_before_a_freeze() {
    for (operation, expected) in
        [("freeze <2 x i32> %small", SCATTER), ("or <2 x i32> %small, %small", STORE)]
    {
        let body = format!(
            "%small = load <2 x i32>, ptr addrspace(1) %p, !range !{{i32 0, i32 9}}
             %v = {operation}
             %m = icmp ult <2 x i32> %v, splat (i32 16)
             call void @llvm.masked.store.v2i32.p1(<2 x i32> %i, ptr addrspace(1) align 4 %p, <2 x i1> %m)"
        );
        assert_eq!(accesses(&kernel(&body), expected == SCATTER).last(), Some(&expected));
    }
}

/// The selects are those that switch off a lane that is overwritten, and the one that aligns the lanes that are off.
#[test]
fn a_scatter_has_no_lanes_that_overlap_or_are_misaligned() {
    for (indices, alignment, mask, scatters, selects) in [
        ("<i32 0, i32 8>", 4, "splat (i1 true)", 1, 0),
        ("<i32 0, i32 8>", 4, "%m", 1, 1),
        ("<i32 0, i32 5>", 1, "%m", 1, 0),
        ("%i", 4, "%m", 1, 3),
        ("<i32 0, i32 3>", 1, "%m", 2, 0),
        ("%i", 1, "%m", 2, 0),
    ] {
        let source = kernel(&format!(
            "%m = icmp sgt <2 x i32> %i, zeroinitializer
             %at = getelementptr i8, ptr addrspace(1) %p, <2 x i32> {indices}
             call void @llvm.masked.scatter.v2i32.v2p1(<2 x i32> %i, <2 x ptr addrspace(1)> align {alignment} %at, <2 x i1> {mask})"
        ));
        assert_eq!(
            [SCATTER, SELECT].map(|it| operands_of(&source, it).len()),
            [scatters, selects],
            "{source}"
        );
    }
}

#[test]
fn generated_kernels_are_written_or_refused() {
    let outcomes = Vec::from_iter(some_ir(500).map(|ir| compile(&ir, Emit::Spirv, &[EXTENSION])));
    outcomes
        .iter()
        .filter_map(|it| it.as_ref().err())
        .for_each(|error| assert_has(&error.message, "not supported for SPIR-V"));
    assert!(outcomes.iter().any(Result::is_ok));
}
