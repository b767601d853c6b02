//! A division by zero gives some value, of which nothing may be assumed.

use crate::{assert_differs, assert_same, stored};

/// Divides `%r1` by `%r2` in 64 bits, and then in 32. Each type says how its values are extended.
fn wide_and_narrow(opcode: &str, limits: &str, [operands, wide, narrow]: [&str; 3]) -> [String; 2] {
    [
        format!(
            "cvt.{wide}.{operands} %d3, %r1; cvt.{wide}.{operands} %d4, %r2; {opcode}.{wide} %d0, %d3, %d4;"
        ),
        format!("{opcode}.{narrow} %r0, %r1, %r2; cvt.{wide}.{narrow} %d0, %r0;"),
    ]
    .map(|body| format!("{limits} {body} st.global.u64 [%d1], %d0;"))
}

const NON_NEGATIVE: &str = "and.b32 %r1, %r1, 0x7fffffff; and.b32 %r2, %r2, 3;";
const SMALL_DIVISOR: &str = "and.b32 %r2, %r2, 3;";

#[test]
fn a_division_of_non_negative_operands_may_become_unsigned() {
    for opcode in ["div", "rem"] {
        let body = |limits: &str, ty: &str| stored(&format!("{limits} {opcode}.{ty} %r0, %r1, %r2;"));
        assert_same(&body(NON_NEGATIVE, "s32"), &body(NON_NEGATIVE, "u32"));
        assert_differs(&body(SMALL_DIVISOR, "s32"), &body(SMALL_DIVISOR, "u32"), "the byte at");
    }
}

#[test]
fn a_division_may_be_narrowed_only_to_a_type_that_its_operands_fit() {
    for opcode in ["div", "rem"] {
        for (limits, types) in [
            (NON_NEGATIVE, ["u32", "s64", "s32"]),
            (NON_NEGATIVE, ["u32", "s64", "u32"]),
            (SMALL_DIVISOR, ["u32", "s64", "u32"]),
            (SMALL_DIVISOR, ["u32", "u64", "u32"]),
            (SMALL_DIVISOR, ["s32", "s64", "s32"]),
            ("shr.s32 %r1, %r1, 1; shr.s32 %r2, %r2, 30;", ["s32", "s64", "s32"]),
        ] {
            let [original, new] = wide_and_narrow(opcode, limits, types);
            assert_same(&original, &new);
        }
        for types in [["u32", "s64", "s32"], ["s32", "s64", "u32"]] {
            let [original, new] = wide_and_narrow(opcode, SMALL_DIVISOR, types);
            assert_differs(&original, &new, "the byte at");
        }
    }
}

#[test]
fn the_one_quotient_that_overflows_forbids_narrowing() {
    let [original, new] = wide_and_narrow("div", "shr.s32 %r2, %r2, 31;", ["s32", "s64", "s32"]);
    assert_differs(&original, &new, "the byte at");
}

#[test]
fn a_mask_on_the_result_may_go_only_if_the_divisor_is_not_zero() {
    for (division, mask) in [
        ("div.u32 %r0, %r1, %r2;", "and.b32 %r0, %r0, 255;"),
        ("rem.u32 %r0, %r1, %r2;", "and.b32 %r0, %r0, 0xffff;"),
        ("div.s32 %r0, %r1, %r2;", "and.b32 %r0, %r0, 0x7fffffff;"),
        ("rem.s32 %r0, %r1, %r2;", "max.s32 %r0, %r0, 0;"),
        (
            "cvt.u64.u32 %d3, %r1; cvt.u64.u32 %d4, %r2; div.u64 %d0, %d3, %d4; cvt.u32.u64 %r0, %d0;",
            "and.b32 %r0, %r0, 0xffff;",
        ),
    ] {
        let body = |least: u32, mask: &str| {
            stored(&format!(
                "and.b32 %r1, %r1, 255; {SMALL_DIVISOR} or.b32 %r2, %r2, {least}; {division} {mask}"
            ))
        };
        assert_same(&body(1, mask), &body(1, ""));
        assert_differs(&body(0, mask), &body(0, ""), "the byte at");
    }
}

#[test]
fn a_divisor_may_not_be_assumed_to_differ_from_zero() {
    let remainder = "and.b32 %r2, %r2, 15; rem.u32 %r0, %r1, %r2;";
    for bound in ["15", "%r1"] {
        assert_differs(
            &stored(&format!("{remainder} min.u32 %r0, %r0, {bound};")),
            &stored(remainder),
            "the byte at",
        );
    }
}
