//! Memory is compared as bytes.

use crate::{assert_differs, assert_same, difference, kernel, stored};

const PAIR: &str = "ld.global.v2.u32 {%r3, %r4}, [%d2]; sub.u32 %r0, %r3, %r4;";
const SINGLES: &str = "ld.global.u32 %r4, [%d2+4]; ld.global.u32 %r3, [%d2]; sub.u32 %r0, %r3, %r4;";

#[test]
fn a_difference_names_the_function_the_inputs_and_both_lines() {
    let original = kernel("mov.u32 %r0, %tid.x; st.global.u8 [%d1], 1;");
    let text = difference(&original, &kernel("\nst.global.u8 [%d1], 2;")).to_string();
    for part in [
        "`f` differs: the byte at global 0x",
        "is 0x01 in the original and 0x02 in the new version",
        "original, line 2: st.global.u8 [%d1], 1;",
        "new version, line 3: st.global.u8 [%d1], 2;",
        "out = 0x",
        "%tid = [",
    ] {
        assert!(text.contains(part), "no {part} in {text}");
    }
}

#[test]
fn accesses_may_be_merged_only_where_they_are_aligned() {
    assert_same(&stored(PAIR), &stored(SINGLES));
    assert_differs(&stored(SINGLES), &stored(PAIR), "misaligned");
    let aligned = |body| stored(&format!("and.b64 %d2, %d2, -8; {body}"));
    assert_same(&aligned(SINGLES), &aligned(PAIR));
    assert_same(
        "st.shared.u16 [tile+2], %r2; st.shared.u16 [tile], %r1;",
        "prmt.b32 %r0, %r1, %r2, 0x5410; st.shared.u32 [tile], %r0;",
    );
}

#[test]
fn loads_may_go_but_not_come() {
    let load = "ld.global.u8 %r0, [%d2];";
    assert_same(load, "");
    assert_differs("", load, "accesses 1 bytes");
    assert_differs("ld.global.u8 %r0, [%d2+1];", load, "accesses 1 bytes");
}

#[test]
fn declared_memory_may_always_be_read() {
    assert_same("", "ld.shared.u32 %r0, [tile+60]; ld.param.u8 %r0, [n+3];");
    assert_differs("", "ld.shared.u32 %r0, [tile+64];", "accesses 4 bytes");
}

#[test]
fn only_the_last_store_before_an_effect_counts() {
    let (first, second) = ("st.global.u32 [%d1], 1;", "st.global.u32 [%d1], 2;");
    assert_same(&format!("{first} {second}"), second);
    assert_differs(&format!("{first} bar.sync 0; {second}"), &format!("bar.sync 0; {second}"), "not written");
}

#[test]
fn writing_a_byte_back_may_go_but_not_come() {
    let (read, written_back) = ("ld.global.u32 %r0, [%d1];", stored("ld.global.u32 %r0, [%d1];"));
    assert_same(&written_back, read);
    assert_differs(read, &written_back, "not written in the original");
}

#[test]
fn other_threads_write_at_barriers() {
    let twice = |load: &str, between: &str| {
        let start = format!("{load} %r3, [%d2]; {between}");
        [format!("{start} {load} %r0, [%d2];"), format!("{start} mov.b32 %r0, %r3;")]
            .map(|body| stored(&body))
    };
    for between in ["bar.sync 0;", "fence.sc.gpu;", "ld.acquire.gpu.u32 %r5, [%d1];", "red.add.u32 [%d1], 1;"]
    {
        let [original, new] = twice("ld.global.u32", between);
        assert_differs(&original, &new, "the byte at");
    }
    for [original, new] in [twice("ld.global.u32", ""), twice("ld.global.nc.u32", "bar.sync 0;")] {
        assert_same(&original, &new);
    }
}

#[test]
fn pointers_sometimes_alias() {
    let (load, store) = ("ld.global.u32 %r0, [%d2];", "st.global.u32 [%d1], %r1;");
    let keep = "st.shared.u32 [tile], %r0;";
    assert_differs(
        &format!("{store} {load} {keep}"),
        &format!("{load} {store} {keep}"),
        "the byte at shared",
    );
}

#[test]
fn generic_addresses_reach_the_other_spaces() {
    assert_same("cvta.shared.u64 %d3, tile; st.u32 [%d3+4], %r1;", "st.shared.u32 [tile+4], %r1;");
    assert_same("st.u32 [%d1], %r1;", "cvta.to.global.u64 %d3, %d1; st.global.u32 [%d3], %r1;");
    assert_differs("st.shared.u32 [tile], %r1;", "mov.u64 %d3, tile; st.u32 [%d3], %r1;", "accesses 4 bytes");
}

#[test]
fn local_memory_counts_only_when_its_address_is_handed_out() {
    let body = |value: u32, rest: &str| format!(".local .b32 own; st.local.u32 [own], {value}; {rest}");
    assert_same(&body(1, "bar.sync 0;"), &body(2, "bar.sync 0;"));
    let call = "cvta.local.u64 %d3, own; { .param .b64 x; st.param.b64 [x], %d3; call outside, (x); }";
    assert_same(&body(1, call), &body(1, call));
    assert_differs(&body(1, call), &body(2, call), "the byte at local");
}

#[test]
fn loads_extend_by_their_type_up_to_the_register() {
    let masked = |load: &str| stored(&format!("{load} %r0, [%d2]; and.b32 %r0, %r0, 255;"));
    assert_same(&masked("ld.global.b8"), &stored("ld.global.u8 %r0, [%d2];"));
    assert_differs(&masked("ld.global.s8"), &stored("ld.global.s8 %r0, [%d2];"), "the byte at");
    assert_same(
        &stored("ld.global.s8 %h1, [%d2]; cvt.u32.u16 %r0, %h1;"),
        &stored("ld.global.s8 %r0, [%d2]; and.b32 %r0, %r0, 0xffff;"),
    );
}

#[test]
fn unknown_code_reads_and_writes_the_variables_that_have_escaped() {
    let start = ".local .b32 own, other; .local .b64 link; cvta.local.u64 %d3, own; mov.b64 %d4, 0;";
    let call = "{ .param .b64 x; st.param.b64 [x], %d4; call outside, (x); }";
    for escape in [
        "mov.b64 %d4, %d3;",
        "st.global.u64 [%d2], %d3;",
        "st.local.u64 [link], %d3; cvta.local.u64 %d4, link;",
    ] {
        for unknown in [call, "frobnicate %d4;"] {
            let body =
                |before: &str, after: &str| stored(&format!("{start} {escape} {before} {unknown} {after}"));
            let (store, forward) = ("st.local.u32 [own], %r1;", "mov.b32 %r0, %r1;");
            let load = "ld.local.u32 %r0, [own];";
            assert_differs(&body(store, load), &body(store, forward), "the byte at global");
            assert_differs(&body("", load), &body("", forward), "the byte at global");
            assert_differs(&body(store, forward), &body("", forward), "the byte at local");
            assert_same(&body(store, load), &body(store, load));
            assert_same(
                &body("st.local.u32 [other], %r1;", "ld.local.u32 %r0, [other];"),
                &body("", forward),
            );
        }
    }
}

#[test]
fn accesses_overlap_whatever_their_offsets() {
    let indices = "mov.u32 %r5, tile; mad.lo.u32 %r3, %r1, 4, %r5; mad.lo.u32 %r4, %r2, 4, %r5;";
    for (store, load) in [
        ("st.global.u32 [%d1+1280], 7;", "ld.global.u32 %r0, [%d2];"),
        ("st.shared.u32 [%r3], 7;", "ld.shared.u32 %r0, [%r4+400];"),
    ] {
        let [original, new] =
            [[store, load], [load, store]].map(|pair| stored(&format!("{indices} {}", pair.concat())));
        assert_differs(&original, &new, "the byte at");
    }
}

#[test]
fn carries_that_need_two_corners_or_a_boundary_occur() {
    let sum = |opcode: &str| {
        stored(&format!(
            "ld.global.v4.u32 {{%r3, %r4, %r5, %r6}}, [%d2]; add.cc.u32 %r7, %r3, %r5;
             {opcode}.cc.u32 %r8, %r4, %r6; addc.u32 %r0, 0, 0;"
        ))
    };
    assert_differs(&sum("addc"), &sum("add"), "the byte at");
    assert_differs(
        "ld.global.u32 %r0, [%d2+16];",
        "mov.b64 {%r3, %r4}, %d2; add.u32 %r3, %r3, 16; mov.b64 %d2, {%r3, %r4}; ld.global.u32 %r0, [%d2];",
        "accesses 4 bytes",
    );
}

#[test]
fn a_load_may_rise_above_a_release_but_not_sink_below_it() {
    let (load, release) = ("ld.shared.u32 %r0, [tile];", "st.release.cta.global.u32 [%d1+8], 1;");
    let [early, late] = [[load, release], [release, load]].map(|pair| stored(&pair.concat()));
    assert_differs(&early, &late, "the byte at");
    assert_same(&late, &early);
}

#[test]
fn a_non_coherent_load_may_become_a_plain_one() {
    let load = |cache: &str| stored(&format!("bar.sync 0; ld.global{cache}.u32 %r0, [%d2];"));
    assert_same(&load(".nc"), &load(""));
}

#[test]
fn a_sink_lane_stores_nothing() {
    let sparse = "st.global.v8.b32 [%d1], {%r1, _, _, _, _, _, _, _};";
    assert_same(sparse, "st.global.b32 [%d1], %r1;");
    assert_differs(sparse, &sparse.replace('_', "0"), "the original not all of them");
    assert_differs(&sparse.replace('_', "0"), sparse, "not written in the new version");
    assert_same("st.global.v4.b64 [%d1], {_, _, %d2, _};", "st.global.b64 [%d1+16], %d2;");
}

#[test]
fn a_literal_of_128_bits_has_zeros_above_64() {
    let halves = "st.global.v2.b64 [%d1], {-5, 0};";
    assert_same(halves, "mov.b128 %q0, -5; st.global.b128 [%d1], %q0;");
    assert_same(halves, "st.global.b128 [%d1], -5;");
    assert_same(halves, "mov.b128 {%d3, %d4}, -5; st.global.v2.b64 [%d1], {%d3, %d4};");
    assert_same(halves, "mov.b128 %q0, {-5, 0}; st.global.b128 [%d1], %q0;");
    assert_same(
        "atom.global.exch.b128 %q1, [%d1], 7;",
        "mov.b128 %q0, 7; atom.global.exch.b128 %q1, [%d1], %q0;",
    );
    assert_differs(halves, "st.global.b128 [%d1], 5;", "the byte at");
}
