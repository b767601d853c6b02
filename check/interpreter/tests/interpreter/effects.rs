//! The ordered trace, and uninterpreted functions.

use crate::{assert_differs, assert_same, kernel, stored, values};

#[test]
fn effects_keep_their_count_and_order() {
    for effect in [
        "bar.sync 0;",
        "atom.global.add.u32 %r0, [%d1], 1;",
        "ld.volatile.global.u32 %r0, [%d2];",
        "st.volatile.global.u32 [%d1], 1;",
        "shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1;",
        "mov.u32 %r0, %clock;",
        "frobnicate.b32 %r1;",
    ] {
        assert_same(effect, effect);
        assert_differs(&effect.repeat(2), effect, "ordered effect 2");
        assert_differs(&format!("{effect} membar.gl;"), &format!("membar.gl; {effect}"), "ordered effect 1");
    }
}

#[test]
fn operands_are_compared_by_value() {
    let shuffle =
        |mask: &str| stored(&format!("mov.b32 %r5, -1; shfl.sync.down.b32 %r0, %r1, 1, 31, {mask};"));
    assert_same(&shuffle("%r5"), &shuffle("-1"));
    assert_same(&shuffle("0xffffffff"), &shuffle("-1"));
    assert_differs(&shuffle("%r5"), &shuffle("0xffff"), "value 4 of ordered effect 1");
    assert_same("red.global.add.u32 [%d1+4], 1;", "add.u64 %d3, %d1, 4; red.global.add.u32 [%d3], 1;");
}

#[test]
fn other_lanes_see_bits_that_this_one_does_not_use() {
    let rest = "shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1; st.global.u8 [%d1], %r0;";
    assert_differs(&format!("and.b32 %r1, %r1, 255; {rest}"), rest, "value 1");
}

#[test]
fn an_unknown_instruction_writes_what_it_names_and_may_jump() {
    assert_differs(
        &stored("mov.b32 %r0, 1; frobnicate %r3, %r0;"),
        "mov.b32 %r0, 1; frobnicate %r3, %r0; st.global.u32 [%d1], 1;",
        "the byte at",
    );
    assert_differs("frobnicate L; ret; L: trap;", "frobnicate L; ret; L: ret;", "ordered effect 2");
}

#[test]
fn floats_are_functions_of_their_inputs_alone() {
    let original = stored("mov.f32 %f1, 0f3F800000; add.f32 %r0, %r1, %f1;");
    assert_same(&original, &stored("mov.b32 %r7, %r1;\n mul.f32 %f3, %r2, %r2; add.f32 %r0, %r7, 1.0;"));
    assert_differs(&original, &stored("add.rn.f32 %r0, %r1, 1.0;"), "the byte at");
    assert_differs(&original, &stored("add.f32 %r0, %r2, 1.0;"), "the byte at");
}

#[test]
fn float_comparisons_agree_with_each_other() {
    let select = |test: &str| stored(&format!("{test}; selp.b32 %r0, 1, 2, %p1;"));
    let less = select("setp.lt.f32 %p1, %r1, %r2");
    assert_same(&less, &select("setp.gt.f32 %p1, %r2, %r1"));
    assert_same(&less, &select("setp.geu.f32 %p2|%p1, %r1, %r2"));
    assert_differs(&less, &select("setp.ge.f32 %p2|%p1, %r1, %r2"), "the byte at");
}

#[test]
fn conversion_to_float_depends_on_the_number_alone() {
    let convert =
        |load: &str, from: &str| stored(&format!("ld.global.{load} %r3, [%d2]; cvt.rn.f32.{from} %r0, %r3;"));
    assert_same(&convert("u8", "s32"), &convert("u8", "u16"));
    assert_same(&convert("s8", "s32"), &convert("u8", "s8"));
    assert_differs(&convert("s8", "s32"), &convert("s8", "u32"), "the byte at");
}

#[test]
fn results_stay_within_what_the_hardware_returns() {
    let all = |body: &str, is_allowed: fn(u128) -> bool| {
        assert!(values(&kernel(body), "%r0").into_iter().all(is_allowed), "{body}");
    };
    all("cvt.rzi.u8.f32 %r0, %r1;", |value| value < 256);
    all("cvt.rzi.s8.f32 %r0, %r1;", |value| value as i8 as u32 == value as u32);
    all("cvt.sat.f32.f32 %r0, %r1;", |value| value <= 0x3f80_0000);
    all("set.lt.u32.f32 %r0, %r1, %r2;", |value| value == 0 || value == 0xffff_ffff);
    all("bar.red.popc.u32 %r0, 0, 1;", |value| value <= 1024);
    all("vote.sync.all.pred %p1, 0, -1; selp.b32 %r0, 1, 0, %p1;", |value| value == 0);
    all("redux.sync.min.u32 %r0, 9, -1;", |value| value <= 9);
    all("shfl.sync.bfly.b32 %r0, 7, 0, 31, -1;", |value| value == 7);
    all("activemask.b32 %r3; mov.u32 %r4, %lanemask_eq; and.b32 %r0, %r3, %r4;", |value| value != 0);
}

#[test]
fn float_results_reach_zero_infinity_and_nan() {
    let values = values(&kernel("mul.rn.f32 %r0, %r1, %r2;"), "%r0");
    for corner in [0, 0x8000_0000, 0x7f80_0000, 0xff80_0000, 0x7fff_ffff] {
        assert!(values.contains(&corner), "{corner:#x}");
    }
}

#[test]
fn uncached_loads_are_not_merged() {
    let load = "ld.global.cv.u32 %r0, [%d2];";
    assert_differs(&stored(&load.repeat(2)), &stored(load), "ordered effect 2");
}
