//! Accesses may be merged, unless something between them or their alignment forbids it.

use crate::{assert_differs, assert_same, coverage, difference, kernel, stored};

const ALIGNED: &str = "and.b64 %d2, %d2, -16; .shared .align 16 .b8 wide[64]; mov.u64 %d3, wide;";
/// Each with an address that [`ALIGNED`] makes a multiple of 16.
const LOADS: [(&str, &str); 4] =
    [("ld.global", "%d2"), ("ld.global.nc", "%d2"), ("ld", "%d2"), ("ld.shared", "%d3")];

/// Two loads, and the same with the second replaced by a copy.
fn repeated(before: &str, load: &str, address: &str, between: &str) -> [String; 2] {
    [format!("{load} %r0, {address};"), "mov.b32 %r0, %r3;".to_owned()].map(|second| {
        stored(&format!("{before} {load} %r3, {address}; {between} {second} add.u32 %r0, %r0, %r3;"))
    })
}

/// Two adjacent loads, and the same as a vector at the first one's place.
fn adjacent(before: &str, load: &str, base: &str, between: &str) -> [String; 2] {
    [
        format!("{load}.u32 %r3, [{base}]; {between} {load}.u32 %r4, [{base}+4];"),
        format!("{load}.v2.u32 {{%r3, %r4}}, [{base}]; {between}"),
    ]
    .map(|body| stored(&format!("{before} {body} sub.u32 %r0, %r3, %r4;")))
}

/// Two adjacent stores, and the same as a vector at the last one's place.
fn adjacent_stores(before: &str, store: &str, base: &str, between: &str) -> [String; 2] {
    [
        format!("{before} {store}.u32 [{base}], %r1; {between} {store}.u32 [{base}+4], %r2;"),
        format!("{before} {between} {store}.v2.u32 [{base}], {{%r1, %r2}};"),
    ]
}

#[track_caller]
fn assert_allowed([original, new]: [String; 2]) {
    assert_same(&original, &new);
}

#[track_caller]
fn assert_forbidden([original, new]: [String; 2], message: &str) {
    assert_differs(&original, &new, message);
}

#[test]
fn repeated_loads_may_become_one() {
    let policy = "createpolicy.fractional.L2::evict_last.b64 %d4, 1.0;";
    for (load, address) in [
        ("ld.global.u32", "[%d2]"),
        ("ld.global.nc.L1::no_allocate.L2::128B.u32", "[%d2]"),
        ("ld.global.cs.u32", "[%d2]"),
        ("ld.global.L2::cache_hint.u32", "[%d2], %d4"),
        ("ld.shared.u32", "[tile]"),
        ("ld.param.u32", "[m]"),
    ] {
        assert_allowed(repeated(policy, load, address, "st.shared.u32 [tile+4], 1;"));
    }
    assert_allowed(repeated("", "ld.global.nc.u32", "[%d2]", "st.global.u32 [%d1], 1; bar.sync 0;"));
}

#[test]
fn guarded_loads_may_become_one_only_under_the_same_guard() {
    let body = |second: &str| {
        stored(&format!(
            "setp.lt.u32 %p1, %r1, %r2; setp.le.u32 %p2, %r1, %r2; mov.b32 %r3, 1; mov.b32 %r4, 2;
             @%p1 ld.global.u32 %r3, [%d2]; {second} add.u32 %r0, %r3, %r4;"
        ))
    };
    let same_guard = body("@%p1 ld.global.u32 %r4, [%d2];");
    assert_same(&same_guard, &body("@%p1 mov.b32 %r4, %r3;"));
    assert_differs(&same_guard, &body("mov.b32 %r4, %r3;"), "the byte at");
    assert_differs(&body("@%p2 ld.global.u32 %r4, [%d2];"), &body("@%p2 mov.b32 %r4, %r3;"), "the byte at");
}

#[test]
fn adjacent_loads_may_become_a_vector_or_a_word() {
    for (load, base) in LOADS {
        assert_allowed(adjacent(ALIGNED, load, base, "shfl.sync.bfly.b32 %r5, %r3, 1, 31, -1;"));
        let halves = |loads: String| stored(&format!("{ALIGNED} {loads} sub.u32 %r0, %r3, %r4;"));
        let word = |shift: &str| {
            halves(format!("{load}.u32 %r5, [{base}]; and.b32 %r3, %r5, 0xffff; {shift} %r4, %r5, 16;"))
        };
        let original = halves(format!("{load}.s16 %r4, [{base}+2]; {load}.u16 %r3, [{base}];"));
        assert_same(&original, &word("shr.s32"));
        assert_differs(&original, &word("shr.u32"), "the byte at");
    }
}

#[test]
fn the_fields_of_a_parameter_may_be_loaded_together_if_it_is_aligned() {
    let versions = |alignment: u32| {
        let declared = format!(".param .u32 n, .param .align {alignment} .b8 fields[16])");
        adjacent("", "ld.param", "fields", "").map(|body| kernel(&body).replace(".param .u32 n)", &declared))
    };
    let [original, new] = versions(8);
    assert!(coverage(&original, &new).conclusive_runs > 0);
    let [original, new] = versions(4);
    assert!(difference(&original, &new).what.contains("misaligned"));
}

#[test]
fn adjacent_stores_may_become_one_unless_something_looks_in_between() {
    for (store, base) in [("st.global", "%d2"), ("st", "%d2"), ("st.shared", "%d3")] {
        assert_allowed(adjacent_stores(ALIGNED, store, base, &format!("{store}.u32 [{base}+8], 1;")));
        for between in ["bar.sync 0;", "atom.global.add.u32 %r5, [%d1], 1;"] {
            assert_forbidden(adjacent_stores(ALIGNED, store, base, between), "not written");
        }
    }
    for between in ["st.global.u32 [%d1], 1;", "ld.u32 %r5, [%d1]; st.shared.u32 [tile], %r5;"] {
        assert_forbidden(adjacent_stores(ALIGNED, "st.global", "%d2", between), "the byte at");
    }
}

#[test]
fn loads_are_not_merged_across_a_store_that_may_alias() {
    let indexed = "cvta.shared.u64 %d4, wide; mad.wide.u32 %d4, %r1, 4, %d4; mad.wide.u32 %d5, %r2, 4, %d3;";
    let before = format!("{ALIGNED} {indexed} cvta.shared.u64 %d6, wide;");
    for (load, base, store) in [
        ("ld.global", "%d2", "st.global.u32 [%d1], 7;"),
        ("ld.global", "%d2", "st.global.u8 [%d1+301], 7;"),
        ("ld.global", "%d2", "st.u32 [%d1], 7;"),
        ("ld", "%d2", "st.global.u32 [%d1], 7;"),
        ("ld.shared", "%d3", "st.shared.u32 [%d5], 7;"),
        ("ld.shared", "%d3", "st.u32 [%d4], 7;"),
        ("ld", "%d6", "st.shared.u32 [%d5], 7;"),
        // A pointer from memory may be one to shared memory that another thread has left there.
        ("ld.shared", "%d3", "ld.global.u64 %d7, [%d1+32]; st.u32 [%d7], 7;"),
    ] {
        assert_forbidden(
            repeated(&before, &format!("{load}.u32"), &format!("[{base}]"), store),
            "the byte at",
        );
        assert_forbidden(adjacent(&before, load, base, store), "the byte at");
    }
}

#[test]
fn loads_are_not_merged_across_a_barrier_or_an_atomic() {
    for (load, base) in LOADS.into_iter().filter(|(load, _)| !load.ends_with(".nc")) {
        for between in ["bar.sync 0;", "bar.warp.sync -1;", "atom.global.add.u32 %r5, [%d1], 1;"] {
            assert_forbidden(repeated(ALIGNED, &format!("{load}.u32"), &format!("[{base}]"), between), "");
            assert_forbidden(adjacent(ALIGNED, load, base, between), "");
        }
    }
}

#[test]
fn volatile_accesses_are_not_merged() {
    assert_forbidden(repeated("", "ld.volatile.global.u32", "[%d2]", ""), "ordered effect");
    assert_forbidden(adjacent(ALIGNED, "ld.volatile.shared", "%d3", ""), "ordered effect");
    assert_forbidden(adjacent_stores(ALIGNED, "st.volatile.global", "%d2", ""), "ordered effect");
}

#[test]
fn merging_needs_alignment() {
    for (space, base) in [("global", "%d2"), ("shared", "tile")] {
        assert_forbidden(adjacent("", &format!("ld.{space}"), base, ""), "misaligned");
        assert_forbidden(adjacent_stores("", &format!("st.{space}"), base, ""), "misaligned");
    }
}

#[test]
fn an_access_proves_alignment_only_where_it_has_run() {
    let proof = "ld.global.u64 %d4, [%d2+16];";
    let guarded = format!("setp.lt.u32 %p1, %r1, %r2; @%p1 {proof}");
    let offset =
        |before: &str, opcode: &str| format!("{before} {opcode} %d0, %d2, 4; st.global.u64 [%d1], %d0;");
    assert_allowed(adjacent(proof, "ld.global", "%d2", ""));
    assert_same(&offset(proof, "add.u64"), &offset("", "or.b64"));
    for before in [&guarded, "ld.global.u32 %r5, [%d2+16];", "ld.global.u64 %d4, [%d2+20];"] {
        assert_forbidden(adjacent(before, "ld.global", "%d2", ""), "misaligned");
        assert_differs(&offset(before, "add.u64"), &offset(before, "or.b64"), "the byte at");
    }
}

#[test]
fn a_load_may_take_over_the_extension_that_follows_it() {
    for (load, base) in LOADS {
        let body = |rest: String| stored(&format!("{ALIGNED} {load}.{rest}"));
        let original = body(format!("u8 %h1, [{base}]; cvt.s32.s8 %r0, %h1;"));
        assert_same(&original, &body(format!("s8 %r0, [{base}];")));
        assert_differs(&original, &body(format!("u8 %r0, [{base}];")), "the byte at");
    }
}
