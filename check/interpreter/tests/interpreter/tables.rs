//! The new version may read constants from a table of its own.

use ptx_opt_interpreter::compare_modules;

use crate::{assert_differs, assert_same, coverage, difference, kernel, module, stored};

const SELECTS: &str = "ld.global.u32 %r3, [%d2]; bar.sync 0;
    and.b32 %r4, %r3, 1; setp.ne.u32 %p1, %r4, 0; and.b32 %r4, %r3, 2; setp.ne.u32 %p2, %r4, 0;
    selp.f32 %f1, -2.0, 1.0, %p1; selp.f32 %f2, 0.0, 0.5, %p1; selp.f32 %r0, %f2, %f1, %p2;";

fn look_up(load: &str, mask: u32) -> String {
    stored(&format!(
        "ld.global.u32 %r3, [%d2]; bar.sync 0;
         and.b32 %r4, %r3, {mask}; mov.u64 %d3, table; mad.wide.u32 %d3, %r4, 4, %d3; {load}.f32 %r0, [%d3];"
    ))
}

#[test]
fn selects_may_become_a_table_in_either_space_and_scope() {
    let original = kernel(&stored(SELECTS));
    for (space, load) in [("global", "ld.global.nc"), ("global", "ld.global"), ("const", "ld.const")] {
        for table in [
            ".b32 table[4] = {0x3f800000, 0xc0000000, 0x3f000000, 0}",
            ".f32 table[4] = {0f3F800000, -2.0, /* The rest is zero. */ 0.5}",
            ".align 4 .b8 table[] = {0, 0, 128, 63, 0, 0, 0, 192, 0, 0, 0, 63, 0, 0, 0, 0}",
        ] {
            let declaration = format!(".{space} {table};");
            let body = look_up(load, 3);
            for new in [declaration.clone() + &kernel(&body), kernel(&(declaration + &body))] {
                assert_eq!(compare_modules(&module(&original), &module(&new)), None);
                assert!(coverage(&original, &new).conclusive_runs > 0);
            }
        }
    }
}

#[test]
fn a_wrong_entry_an_overrun_and_a_store_differ() {
    let table =
        |last: u32| format!(".global .b32 table[4] = {{0x3f800000, 0xc0000000, 0x3f000000, {last}}};");
    let original = stored(SELECTS);
    assert_same(&original, &(table(0) + &look_up("ld.global.nc", 3)));
    assert_differs(&original, &(table(1) + &look_up("ld.global.nc", 3)), "the byte at");
    assert_differs(&original, &(table(0) + &look_up("ld.global.nc", 7)), "accesses 4 bytes");
    assert_differs(&original, &(table(0) + &look_up("ld.const", 3)), "accesses 4 bytes");
    assert_differs(&original, &(table(0) + &original + "st.global.u32 [table], 0;"), "not written");
}

#[test]
fn only_a_private_table_may_be_added() {
    for added in [".visible .global .b32 t[1] = {1};", ".global .b32 t[1];"] {
        assert!(compare_modules(&module(""), &module(added)).is_some(), "{added}");
    }
}

#[test]
fn the_host_may_have_overwritten_a_table_of_the_original() {
    let program = |body: &str| format!(".const .b32 t[1] = {{7}}; {}", kernel(&stored(body)));
    let difference = difference(&program("ld.const.u32 %r0, [t];"), &program("mov.b32 %r0, 7;"));
    assert!(difference.what.contains("the byte at"), "{difference}");
}
