//! Code may exist twice, as long as each thread has the effects of one copy.

use crate::{assert_differs, assert_same};

const ENTRY: &str = "ld.param.u32 %r1, [m]; mov.u32 %r3, %tid.x; ld.global.u64 %d3, [%d2];
    mad.wide.u32 %d4, %r1, %r3, %d3;";
const WIDE: &str = "cvt.u64.u32 %d5, %r2; div.u64 %d5, %d4, %d5; cvt.u32.u64 %r4, %d5;";
const NARROW: &str = "cvt.u32.u64 %r4, %d4; div.u32 %r4, %r4, %r2;";
const TAIL: &str = "griddepcontrol.wait; st.shared.u32 [tile], %r4; bar.sync 0; ld.shared.u32 %r5, [tile+4];
    shfl.sync.bfly.b32 %r5, %r5, 1, 31, -1; atom.global.add.u32 %r0, [%d1], %r5;
    { .param .b64 x; st.param.b64 [x], %d4; call outside, (x); }
    griddepcontrol.launch_dependents; st.global.u32 [%d1+4], %r0; ret;";

/// Takes the fast copy if the dividend has no bits from `limit` up. Otherwise it starts again in the `slow` one.
fn versioned(limit: u32, fast: &str, slow: &str) -> String {
    format!(
        "bra FAST; SLOW: {slow}
         FAST: {ENTRY} shr.u64 %d6, %d4, {limit}; setp.ne.u64 %p1, %d6, 0; @%p1 bra SLOW; {NARROW} {fast}"
    )
}

#[test]
fn a_side_exit_may_lead_to_a_copy_of_the_tail_or_of_the_whole_body() {
    let original = [ENTRY, WIDE, TAIL].concat();
    assert_same(&original, &versioned(32, TAIL, &[WIDE, TAIL].concat()));
    assert_same(&original, &versioned(32, TAIL, &original));
}

#[test]
fn a_wrong_test_or_a_flaw_in_either_copy_differs() {
    let original = [ENTRY, WIDE, TAIL].concat();
    assert_differs(&original, &versioned(33, TAIL, &original), "the byte at");
    assert_differs(&original, &versioned(32, &TAIL.replace("bar.sync 0;", ""), &original), "");
    assert_differs(&original, &versioned(32, TAIL, &original.replace("bfly", "up")), "ordered effect 3");
}

#[test]
fn starting_again_may_not_repeat_an_effect() {
    let original = format!("red.global.add.u32 [%d1], 1; {ENTRY} {WIDE} {TAIL}");
    let new = format!("red.global.add.u32 [%d1], 1; {}", versioned(32, TAIL, &original));
    assert_differs(&original, &new, "ordered effect 2");
}
