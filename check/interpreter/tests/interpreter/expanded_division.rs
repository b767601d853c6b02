//! A 32-bit division may be expanded around an approximate reciprocal.

use crate::{assert_differs, assert_same, stored};

/// Leaves the quotient of `%r1` and `%r2` in `%r3`, and the remainder in `%r4`.
const UNSIGNED: &str = "cvt.rp.f32.u32 %r5, %r2; rcp.approx.ftz.f32 %r5, %r5; add.u32 %r5, %r5, 0x0ffffffe;
    cvt.rzi.ftz.u32.f32 %r5, %r5; neg.s32 %r6, %r2; mul.lo.u32 %r7, %r5, %r6; mad.hi.u32 %r5, %r5, %r7, %r5;
    mul.hi.u32 %r3, %r5, %r1; mad.lo.u32 %r4, %r3, %r6, %r1;
    setp.ge.u32 %p1, %r4, %r2; @%p1 sub.u32 %r4, %r4, %r2; @%p1 add.u32 %r3, %r3, 1;
    setp.ge.u32 %p2, %r4, %r2; @%p2 sub.u32 %r4, %r4, %r2; @%p2 add.u32 %r3, %r3, 1;";

fn both_stored(body: &str) -> String {
    format!("ld.global.u32 %r1, [%d2]; {body} st.global.v2.u32 [%d1], {{%r3, %r4}};")
}

fn divided(ty: &str) -> String {
    both_stored(&format!("div.{ty} %r3, %r1, %r2; rem.{ty} %r4, %r1, %r2;"))
}

#[test]
fn the_unsigned_expansion_equals_the_division() {
    assert_same(&divided("u32"), &both_stored(UNSIGNED));
}

#[test]
fn a_flawed_expansion_differs() {
    for (right, wrong) in [
        ("0x0ffffffe", "0x10000000"),
        ("ftz.u32", "ftz.s32"),
        ("mad.hi.u32 %r5, %r5, %r7, %r5;", ""),
        ("setp.ge.u32 %p1", "setp.ge.s32 %p1"),
        ("setp.ge.u32 %p2, %r4, %r2", "mov.pred %p2, 0"),
    ] {
        assert_differs(&divided("u32"), &both_stored(&UNSIGNED.replace(right, wrong)), "the byte at");
    }
}

#[test]
fn the_signed_expansion_needs_each_sign() {
    let signed = |remainder_sign: &str| {
        both_stored(&format!(
            "xor.b32 %r8, %r1, %r2; setp.lt.s32 %p3, %r8, 0; setp.lt.s32 %p4, {remainder_sign}, 0;
             abs.s32 %r1, %r1; abs.s32 %r2, %r2; {UNSIGNED} @%p3 neg.s32 %r3, %r3; @%p4 neg.s32 %r4, %r4;"
        ))
    };
    assert_same(&divided("s32"), &signed("%r1"));
    assert_differs(&divided("s32"), &signed("%r8"), "the byte at");
}

#[test]
fn a_replaced_division_by_zero_may_give_anything_and_lead_anywhere() {
    let body = |division: &str| {
        format!(
            "and.b32 %r2, %r2, 3; {division} div.u32 %r8, %r1, %r2; setp.lt.u32 %p3, %r3, 9; @%p3 bar.sync 0;
             mad.wide.u32 %d3, %r3, 4, %d1; st.global.u32 [%d3], %r8;"
        )
    };
    assert_same(&body("div.u32 %r3, %r1, %r2;"), &body(UNSIGNED));
}

#[test]
fn a_division_that_stays_does_not_pass_for_a_replaced_one() {
    for operands in ["%r4, %r2", "%r2, %r4"] {
        let body = |first: &str| {
            both_stored(&format!(
                "and.b32 %r1, %r1, 3; and.b32 %r2, %r2, 3; {first} rem.u32 %r3, {operands};"
            ))
        };
        assert_same(&body("rem.u32 %r4, %r1, %r2;"), &body(UNSIGNED));
    }
}

#[test]
fn a_mask_on_a_replaced_division_by_zero_must_stay() {
    let body = |rest: &str| stored(&format!("and.b32 %r1, %r1, 255; and.b32 %r2, %r2, 3; {rest}"));
    let original = body("div.u32 %r3, %r1, %r2; and.b32 %r0, %r3, 255;");
    let new = |mask: i32| {
        body(&format!("{UNSIGNED} setp.eq.u32 %p3, %r2, 0; @%p3 mov.b32 %r3, -1; and.b32 %r0, %r3, {mask};"))
    };
    assert_same(&original, &new(255));
    assert_differs(&original, &new(-1), "the byte at");
}
