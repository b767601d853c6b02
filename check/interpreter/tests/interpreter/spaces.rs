//! A generic access may name the space that its pointer came from.

use crate::{assert_differs, assert_same, stored};

/// Stores to and loads from `variable` at `%d4` and `%d5` bytes from its start.
fn exchange(offsets: &str, variable: &str, conversion: &str, space: &str) -> String {
    stored(&format!(
        ".local .align 4 .b8 own[64]; .global .align 4 .b8 all[64]; {offsets}
         mov.u64 %d3, {variable}; {conversion} add.s64 %d4, %d3, %d4; add.s64 %d5, %d5, %d3;
         st{space}.u32 [%d4], %r1; ld{space}.u32 %r0, [%d5];"
    ))
}

#[test]
fn an_index_of_any_size_keeps_the_pointer_in_its_space() {
    for offsets in [
        "mul.wide.s32 %d4, %r1, 4; mul.wide.u32 %d5, %r2, 4;",
        "ld.global.v2.u64 {%d4, %d5}, [%d2]; shl.b64 %d4, %d4, 2; shl.b64 %d5, %d5, 2;",
    ] {
        for (variable, space) in [("tile", ".shared"), ("own", ".local"), ("all", ".global")] {
            let original = exchange(offsets, variable, &format!("cvta{space}.u64 %d3, %d3;"), "");
            assert_same(&original, &exchange(offsets, variable, "", space));
            assert_differs(&original, &exchange(offsets, variable, "add.s64 %d3, %d3, 4;", space), "");
        }
    }
}

#[test]
fn a_pointer_that_is_shared_only_at_times_must_stay_generic() {
    let body = |store: &str| {
        format!(
            "mov.u64 %d3, tile; cvta.shared.u64 %d3, %d3; setp.lt.u32 %p1, %r1, %r2;
             selp.b64 %d3, %d3, %d1, %p1; {store}.u32 [%d3], 1;"
        )
    };
    assert_differs(&body("st"), &body("cvta.to.shared.u64 %d3, %d3; st.shared"), "accesses 4 bytes");
}
