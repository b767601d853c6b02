//! When the extension is needed, and what is refused.

use ptx_opt::{Culprit, Emit};
use ptx_opt_tests::programs::some_ir;

use crate::{assert_has, compile};

const EXTENSION: &str = "+SPV_INTEL_masked_gather_scatter";

const CAPABILITY: u32 = 17;
const MASKED_CAPABILITY: u32 = 6427;
const LOAD: u32 = 61;
const STORE: u32 = 62;
const GATHER: u32 = 6428;
const SCATTER: u32 = 6429;

/// The opcodes of the accesses. The extension and its capability must be declared, and be needed, exactly if `is_needed`.
fn accesses(source: &str, is_needed: bool) -> Vec<u32> {
    let bytes =
        compile(source, Emit::Spirv, &[EXTENSION]).unwrap_or_else(|error| panic!("{error}\n{source}")).output;
    let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let starts = std::iter::successors(Some(5), |&at| {
        Some(at + (words[at] >> 16) as usize).filter(|&it| it < words.len())
    });
    let instructions = Vec::from_iter(starts.map(|at| (words[at] & 0xffff, words.get(at + 1).copied())));
    let has_name = String::from_utf8_lossy(&bytes).contains(&EXTENSION[1..]);
    assert_eq!(
        (instructions.contains(&(CAPABILITY, Some(MASKED_CAPABILITY))), has_name),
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
fn what_is_not_supported_is_named_with_its_line() {
    for (line, what) in [
        ("store i24 1, ptr addrspace(1) %p", "the type `i24`"),
        ("store <5 x i8> zeroinitializer, ptr addrspace(1) %p", "the type `<5 x i8>`"),
        ("store <2 x i1> zeroinitializer, ptr addrspace(1) %p", "an `i1`"),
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
fn generated_kernels_are_written_or_refused() {
    let outcomes = Vec::from_iter(some_ir(500).map(|ir| compile(&ir, Emit::Spirv, &[EXTENSION])));
    outcomes
        .iter()
        .filter_map(|it| it.as_ref().err())
        .for_each(|error| assert_has(&error.message, "not supported for SPIR-V"));
    assert!(outcomes.iter().any(Result::is_ok));
}
