//! Rewrites that add or remove float instructions, and mistakes that float work could hide.

use crate::{assert_differs, assert_same, coverage, kernel, stored};

#[test]
fn a_bf16_becomes_a_float_by_a_shift_or_a_mask() {
    let sum = |halves: &str| stored(&format!("ld.global.b32 %r3, [%d2]; {halves} add.f32 %r0, %f1, %f2;"));
    let converted =
        |ty: &str| sum(&format!("mov.b32 {{%h1, %h2}}, %r3; cvt.{ty} %f1, %h1; cvt.{ty} %f2, %h2;"));
    let shifted = |mask: &str| sum(&format!("shl.b32 %f1, %r3, 16; and.b32 %f2, %r3, {mask};"));
    assert_same(&converted("f32.bf16"), &shifted("0xffff0000"));
    for mask in ["0xffff0001", "0xfffe0000", "0x7fff0000"] {
        assert_differs(&converted("f32.bf16"), &shifted(mask), "the byte at");
    }
    for ty in ["f32.f16", "ftz.f32.bf16"] {
        assert_differs(&converted(ty), &shifted("0xffff0000"), "the byte at");
    }
}

#[test]
fn a_conversion_may_read_the_extended_value() {
    let original = stored("ld.global.u16 %h1, [%d2]; shr.u16 %h1, %h1, 4; cvt.rn.f32.u16 %r0, %h1;");
    let widened = |ty: &str| {
        stored(&format!("ld.global.{ty} %r3, [%d2]; shr.u32 %r3, %r3, 4; cvt.rn.f32.u32 %r0, %r3;"))
    };
    assert_same(&original, &widened("u16"));
    assert_differs(&original, &widened("s16"), "the byte at");
}

#[test]
fn a_conversion_may_become_a_subtraction_if_the_integer_fits_the_fraction() {
    for (mask, fits) in [("0x7fffff", true), ("0xffffff", false)] {
        let body =
            |rest: &str| stored(&format!("ld.global.b32 %r3, [%d2]; and.b32 %r3, %r3, {mask}; {rest}"));
        let original = body("cvt.rn.f32.u32 %r0, %r3;");
        let new = body("or.b32 %r3, %r3, 0x4b000000; sub.rn.f32 %r0, %r3, 0f4B000000;");
        if fits { assert_same(&original, &new) } else { assert_differs(&original, &new, "the byte at") }
    }
}

#[test]
fn a_long_sum_does_not_hide_a_wrong_integer() {
    let body = |mask: u32| {
        let term = |n: u32| {
            format!("ld.global.v2.f32 {{%f1, %f2}}, [%d2+{}]; fma.rn.f32 %r0, %f1, %f2, %r0;", 8 * n)
        };
        let terms: String = (1..200).map(term).collect();
        stored(&format!(
            "ld.global.b32 %r3, [%d2]; and.b32 %r3, %r3, {mask}; cvt.rn.f32.u32 %r0, %r3; {terms}
             max.f32 %r0, %r0, 0.0; cvt.rn.f16.f32 %r0, %r0;"
        ))
    };
    assert_differs(&body(15), &body(14), "the byte at");
}

#[test]
fn the_search_reaches_code_behind_float_comparisons() {
    let body = kernel(
        "ld.global.v2.f32 {%f1, %f2}, [%d2]; setp.neu.f32 %p1, %f1, 0f42F6E979; @%p1 ret;
         mul.f32 %f2, %f2, %f2; setp.leu.f32 %p1, %f2, 1000.0; @%p1 ret; st.global.f32 [%d1], %f2;",
    );
    let coverage = coverage(&body, &body);
    assert_eq!(coverage.reached, coverage.instructions);
}
