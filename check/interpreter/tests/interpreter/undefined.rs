//! What the original leaves undefined decides nothing.

use ptx_opt_interpreter::observe;

use crate::{assert_differs, assert_same, coverage, kernel, last_write, module, stored};

#[test]
fn unspecified_results_may_be_anything() {
    for body in [
        "rem.s32 %r0, 0x80000000, -1;",
        "mov.b32 %r3, 256; bfe.u64 %d3, -1, %r3, 8; cvt.u32.u64 %r0, %d3;",
        "sub.cc.u32 %r3, %r1, %r2; addc.u32 %r0, 0, 0;",
        "add.u32 %r0, %r8, 1;",
        ".local .b32 own; ld.local.u32 %r0, [own];",
    ] {
        assert_same(&stored(body), &stored("mov.b32 %r0, 77;"));
        assert_differs(&stored("mov.b32 %r0, 77;"), &stored(body), "the byte at");
        assert_eq!(last_write(&module(&kernel(body)), "%r0", 0), None, "{body}");
    }
}

#[test]
fn the_defined_bits_of_a_value_still_count() {
    let packed = |half: u32| stored(&format!("mov.b16 %h1, {half}; mov.b32 %r0, {{%h8, %h1}};"));
    assert_differs(&packed(1), &packed(2), "the byte at");
    assert_differs(&stored("and.b32 %r0, %r8, 255;"), &stored("mov.b32 %r0, 256;"), "the byte at");
}

#[test]
fn a_guarded_load_into_a_fresh_register_does_not_waste_the_run() {
    let body = kernel(
        "setp.lt.u32 %p1, %r1, %r2; @%p1 ld.global.u8 %r3, [%d2];
         add.u32 %r3, %r3, 1; @%p1 st.global.u8 [%d1], %r3;",
    );
    let coverage = coverage(&body, &body);
    assert_eq!(coverage.conclusive_runs, coverage.runs);
}

#[test]
fn an_undefined_run_decides_nothing() {
    for body in [
        "ld.shared.u32 %r0, [tile+1];",
        "@%p8 ret;",
        "st.global.u8 [%d8], 0;",
        "T: .branchtargets L; brx.idx 1, T; L:",
    ] {
        let coverage = coverage(&kernel(body), &kernel("trap;"));
        assert_eq!((coverage.conclusive_runs, coverage.reached), (0, 0), "{body}");
        assert_eq!(observe(&module(&kernel(body)), "f", 0, |_, _, _| {}), Some(false), "{body}");
    }
}
