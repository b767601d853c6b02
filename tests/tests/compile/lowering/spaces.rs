//! The state space of each access, and whether it takes the read-only path.

use ptx_opt_tests::ir::compile;
use ptx_opt_tests::tools::assemble;

use super::{SHORT_POINTERS, lower, matches};

const VARIABLES: &str = "@tile = internal addrspace(3) global [8 x i32] undef
@table = addrspace(4) global [8 x i32] zeroinitializer
@fixed = addrspace(1) constant i32 7
declare void @elsewhere(ptr)";

/// The modifiers of each access of 16 bits. No parameter has that size.
fn accesses(heading: &str, body: &str) -> String {
    let ptx = lower(&format!("{VARIABLES}\ndefine {heading} {{\n{body}\nret void\n}}"), "sm_90");
    matches(r"\b(ld|st)[\w.]*\.u16", &ptx).replace(".u16", "")
}

#[test]
fn only_a_kernel_s_pointers_are_global() {
    let body = "%v = load i16, ptr %p\n%q = load ptr, ptr %p\nstore i16 %v, ptr %q";
    assert_eq!(accesses("ptx_kernel void @k(ptr %p)", body), "ld.global st");
    assert_eq!(accesses("void @f(ptr readonly noalias %p)", body), "ld st");
}

#[test]
fn the_read_only_path_needs_both_attributes_and_a_plain_load() {
    let of = |attributes: &str, body| {
        accesses(&format!("ptx_kernel void @k(ptr {attributes} %p, ptr %q, i1 %c)"), body)
    };
    let plain = "%at = getelementptr i16, ptr %p, i64 3\nload i16, ptr %at";
    assert_eq!(of("readonly noalias", plain), "ld.global.nc");
    assert_eq!(of("readonly", plain), "ld.global");
    assert_eq!(of("noalias", plain), "ld.global");
    assert_eq!(of("readonly noalias", "load volatile i16, ptr %p"), "ld.volatile.global");
    assert_eq!(of("readonly noalias", "load atomic i16, ptr %p unordered, align 2"), "ld.relaxed.sys.global");
    assert_eq!(of("readonly noalias", "%it = select i1 %c, ptr %p, ptr %q\nload i16, ptr %it"), "ld.global");
    assert_eq!(of("", "call i16 @llvm.nvvm.ldg.global.i.i16.p0(ptr %p, i32 2)"), "ld.global.nc");
    assert_eq!(of("", "load i16, ptr addrspace(1) @fixed"), "ld.global.nc");
}

#[test]
fn a_pointer_that_a_loop_changes_has_what_all_its_values_share() {
    let of = |next: &str| {
        let body = format!(
            "entry: br label %loop
            loop: %at = phi ptr [%p, %entry], [%next, %loop]
                load i16, ptr %at
                %next = getelementptr i16, ptr {next}, i64 1
                br i1 %c, label %loop, label %end
            end:"
        );
        accesses("ptx_kernel void @k(ptr readonly noalias %p, ptr %q, i1 %c)", &body)
    };
    assert_eq!(of("%at"), "ld.global.nc");
    assert_eq!(of("%q"), "ld.global");
    assert_eq!(of("addrspacecast (ptr addrspace(3) @tile to ptr)"), "ld");
}

#[test]
fn a_copied_parameter_stays_in_place_until_it_may_change() {
    let of = |attributes: &str, body: &str| {
        let heading = format!("ptx_kernel void @k(ptr byval({{ptr, i64}}) align 8 {attributes} %p)");
        accesses(
            &heading,
            &format!("{body}\n%q = load ptr, ptr %p\n%v = load i16, ptr %p\nstore i16 %v, ptr %q"),
        )
    };
    let escape = "call void @elsewhere(ptr %p)";
    assert_eq!(of("", ""), "ld.param st.global");
    assert_eq!(of("", "store i32 1, ptr %p"), "ld.local st");
    assert_eq!(of("", escape), "ld.local st");
    assert_eq!(of(r#""nvvm.grid_constant""#, escape), "ld.param st.global");
}

#[test]
fn an_intrinsic_names_only_a_space_that_its_instruction_has() {
    let source = "define ptx_kernel void @k(ptr %p) {
        %own = alloca i32
        call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %own, i32 1)
        call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %p, i32 1)
        call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p0(ptr %p)
        ret void
    }";
    assert_eq!(
        matches(r"(cvta.local|atom|ldmatrix)\S*", &lower(source, "sm_90")),
        "cvta.local.u64 atom.inc.u32 atom.global.inc.u32 ldmatrix.sync.aligned.m8n8.x1.b16"
    );
}

#[test]
fn a_known_space_answers_a_question_about_it() {
    let source = "define ptx_kernel void @k(ptr %p) {
        %own = alloca i32
        %unknown = load ptr, ptr %p
        %no = call i1 @llvm.nvvm.isspacep.local(ptr %p)
        %yes = call i1 @llvm.nvvm.isspacep.local(ptr %own)
        call i1 @llvm.nvvm.isspacep.shared(ptr %unknown)
        call void asm sideeffect \"// $0 $1\", \"r,r\"(i1 %no, i1 %yes)
        ret void
    }";
    assert_eq!(
        matches(r"isspacep\S*|mov\.b32.*", &lower(source, "sm_90")),
        "isspacep.shared mov.b32 %r0, 0; mov.b32 %r1, 1;"
    );
}

const SHORT: &str = "define ptx_kernel void @k(ptr addrspace(3) %given, i32 %i, ptr %out) {
    %own = alloca [8 x i32], addrspace(5)
    %in_tile = getelementptr i32, ptr addrspace(3) @tile, i32 %i
    %in_table = getelementptr i32, ptr addrspace(4) @table, i32 %i
    %in_own = getelementptr i32, ptr addrspace(5) %own, i32 %i
    %v = load i32, ptr addrspace(4) %in_table
    store volatile i32 %v, ptr addrspace(5) %in_own
    store i32 %v, ptr addrspace(3) %given
    %generic = addrspacecast ptr addrspace(3) %in_tile to ptr
    store ptr %generic, ptr %out
    %back = addrspacecast ptr %generic to ptr addrspace(3)
    store ptr addrspace(3) %back, ptr %generic
    ret void
}";

#[test]
fn short_pointers_have_short_registers() {
    let ptx = lower(&format!("{SHORT_POINTERS}\n{VARIABLES}\n{SHORT}"), "sm_90");
    assert_eq!(
        matches(r"\.param \.u32 \.ptr \.shared|mov\.u\d+ %r|cvta\.shared\.u64|st\.shared\.b\d+", &ptx),
        ".param .u32 .ptr .shared mov.u32 %r mov.u32 %r mov.u32 %r st.shared.b32 cvta.shared.u64 st.shared.b32"
    );
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn short_pointers_assemble() {
    assemble(&compile(&format!("{SHORT_POINTERS}\n{VARIABLES}\n{SHORT}"))).unwrap();
}
