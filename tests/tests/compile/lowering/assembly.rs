//! Inline assembly.

use ptx_opt_tests::ir::compile;
use ptx_opt_tests::tools::assemble;

use super::{assert_alike, lower, matches};

/// A kernel that stores what some instructions make of `%a` and `%b`.
fn kernel(body: &str) -> String {
    format!(
        "define ptx_kernel void @k(i32 %a, i32 %b, ptr %out) {{\n{body}\nstore i32 %r, ptr %out\nret void\n}}"
    )
}

fn assert_means(assembly: &str, plain: &str) {
    for ptx in [lower(&kernel(assembly), "sm_90"), compile(&kernel(assembly))] {
        assert_alike(&lower(&kernel(plain), "sm_90"), &ptx);
    }
}

#[test]
fn a_tied_input_keeps_its_value() {
    assert_means(
        r#"%s = call i32 asm "sub.u32 $0, $0, $1;", "=r,r,0"(i32 %b, i32 %a)
        %r = xor i32 %s, %a"#,
        "%s = sub i32 %a, %b\n%r = xor i32 %s, %a",
    );
}

#[test]
fn results_come_in_order_and_narrow_operands_are_extended() {
    assert_means(
        r#"%byte = trunc i32 %a to i8
        %both = call {i32, i1} asm "add.u32 $0, $2, $3; setp.lt.u32 $1, $2, 7;", "=r,=b,r,n,~{memory}"(i8 %byte, i32 -3)
        %sum = extractvalue {i32, i1} %both, 0
        %bit = extractvalue {i32, i1} %both, 1
        %r = select i1 %bit, i32 %sum, i32 %b"#,
        "%byte = and i32 %a, 255
        %sum = add i32 %byte, -3
        %bit = icmp ult i32 %byte, 7
        %r = select i1 %bit, i32 %sum, i32 %b",
    );
}

#[test]
fn a_constant_operand_is_signed() {
    let call =
        r#"call void asm sideeffect "// $0 $1 $2 $3", "n,i,n,n"(i1 true, i1 false, i8 255, i16 40000)"#;
    let ptx = lower(&kernel(&format!("{call}\n%r = add i32 %a, %b")), "sm_90");
    assert_eq!(matches("// .*", &ptx), "// -1 0 -1 -25536");
}

#[test]
fn its_own_registers_do_not_hide_its_operands() {
    assert_means(
        r#"%r = call i32 asm "{ .reg .b32 %r<9>; not.b32 %r0, $1; add.u32 $0, %r0, $2; }", "=r,r,0"(i32 %a, i32 %b)"#,
        "%not = xor i32 %a, -1\n%r = add i32 %not, %b",
    );
}

#[test]
fn a_declaration_reaches_later_pieces() {
    assert_means(
        r#"call void asm sideeffect ".reg .pred %pick; setp.lt.s32 %pick, $0, 0;", "r"(i32 %a)
        %r = call i32 asm sideeffect "selp.b32 $0, $1, 5, %pick;", "=r,r"(i32 %b)"#,
        "%pick = icmp slt i32 %a, 0\n%r = select i1 %pick, i32 %b, i32 5",
    );
}

#[test]
fn each_piece_has_its_own_number() {
    let piece = "call void asm sideeffect \"$$again${:uid}: bra $$again${:uid};\", \"\"()\n";
    let labels =
        matches(r"\$again\d+", &lower(&kernel(&format!("{piece}{piece}%r = add i32 %a, %b")), "sm_90"));
    let labels = Vec::from_iter(labels.split(' '));
    assert!(labels[0] == labels[1] && labels[1] != labels[2] && labels[2] == labels[3], "{labels:?}");
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn every_constraint_assembles() {
    let source = r#"module asm ".global .b32 from_assembly;"
    define void @f(ptr %p, i128 %wide, <2 x half> %pair, double %d, i8 %byte) {
        %q = call i128 asm sideeffect "atom.exch.b128 $0, [$1], $0;", "=q,l,0"(ptr %p, i128 %wide)
        call void asm sideeffect "st.b128 [$0], $1;", "l,q"(ptr %p, i128 %q)
        %f = call float asm "cvt.rn.f32.f64 $0, $1;", "=f,d"(double %d)
        %h = call half asm "cvt.rn.f16.f32 $0, $1;", "=&h,f"(float %f)
        call void asm sideeffect "@$0 st.b16 [$1], $2; st.b8 [$1+2], $3;", "b,l,h,c"(i1 true, ptr %p, half %h, i8 %byte)
        call void asm sideeffect "st.b32 [from_assembly], ${0:r};", "r"(<2 x half> %pair)
        ret void
    }"#;
    assemble(&compile(source)).unwrap();
}

#[test]
fn a_constant_operand_can_be_bare_or_negated() {
    let source = r#"define void @f() {
        call void asm sideeffect "bar.sync ${0:c}; // ${0:n}", "i"(i32 3)
        ret void
    }"#;
    assert!(super::lower(source, "sm_90").contains("bar.sync 3; // -3"));
}
