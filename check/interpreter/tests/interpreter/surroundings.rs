//! Launches, alignments, signatures and module-level variables.

use ptx_opt_interpreter::compare_modules;

use crate::{REGISTERS, assert_differs, assert_same, difference, module, values};

fn entry(signature: &str, body: &str) -> String {
    format!(".entry f{signature} {{ {REGISTERS} {body} }}")
}

#[test]
fn indices_reach_their_limits_and_no_further() {
    for (register, largest) in [
        ("%tid.x", 1023),
        ("%tid.z", 63),
        ("%ctaid.x", 0x7fff_fffe),
        ("%nctaid.y", 0xffff),
        ("%laneid", 31),
        ("%tid.w", 0),
    ] {
        let values = values(&entry("()", &format!("mov.u32 %r0, {register};")), "%r0");
        assert_eq!(values.into_iter().max(), Some(largest), "{register}");
    }
}

#[test]
fn maxntid_bounds_only_the_product() {
    let body = "mov.u32 %r0, %tid.y; mov.v4.u32 {%r1, %r2, %r3, _}, %ntid;
                mul.lo.u32 %r1, %r1, %r2; mul.lo.u32 %r1, %r1, %r3;";
    let largest = |bounds: &str, register| values(&entry(bounds, body), register).into_iter().max();
    assert_eq!(largest("() .maxntid 64, 1, 1", "%r0"), Some(63));
    assert_eq!(largest("() .maxntid 64, 1, 1", "%r1"), Some(64));
    assert_eq!(largest("() .reqntid 64", "%r0"), Some(0));
    assert_eq!(values(&entry("() .reqntid 8, 3", body), "%r1").into_iter().min(), Some(24));
}

#[test]
fn addresses_have_the_promised_alignment_and_at_times_no_more() {
    for (signature, body, alignment) in [
        ("(.param .u64 p)", "ld.param.u64 %d0, [p]; ld.global.u8 %r0, [%d0];", 1),
        ("(.param .u64 .ptr .align 32 p)", "ld.param.u64 %d0, [p];", 32),
        ("()", ".shared .align 8 .b8 s[8]; mov.u64 %d0, s;", 8),
        ("()", ".shared .align 128 .b8 s[]; mov.u64 %d0, s;", 128),
        ("()", ".local .b8 s[8]; mov.u64 %d0, s;", 1),
        ("()", ".shared .align 128 .b8 s[8]; cvta.shared.u64 %d0, s;", 16),
    ] {
        let any_bit = values(&entry(signature, body), "%d0").into_iter().fold(0, |bits, value| bits | value);
        assert_eq!(1 << any_bit.trailing_zeros(), alignment, "{signature} {body}");
    }
}

#[test]
fn a_changed_signature_is_a_difference() {
    let original = entry("(.param .u32 n) .maxntid 64", "");
    for new in [
        entry("(.param .u64 n) .maxntid 64", ""),
        entry("(.param .u32 n) .maxntid 128", ""),
        entry("(.param .u32 n)", ""),
        String::new(),
    ] {
        assert!(difference(&original, &new).what.contains(".maxntid [64] in the original"), "{new}");
    }
}

#[test]
fn modules_are_compared_by_their_variables_and_functions() {
    let original = module(".global .align 4 .b8 t[2] = {1, 2};");
    assert_eq!(compare_modules(&original, &module(".global .align 4 .b8 t[2]={1,2};")), None);
    for (new, name) in [
        (".global .align 4 .b8 t[2] = {1, 3};", "t"),
        (".global .align 8 .b8 t[2] = {1, 2};", "t"),
        (".global .align 4 .b8 t[3] = {1, 2};", "t"),
        (".const .align 4 .b8 t[2] = {1, 2};", "t"),
        ("", "t"),
        (".global .align 4 .b8 t[2] = {1, 2}; .func g() {}", "g"),
    ] {
        assert_eq!(
            compare_modules(&original, &module(new)).map(|difference| difference.name),
            Some(name.into()),
            "{new}"
        );
    }
}

#[test]
fn linkage_counts_unless_it_is_in_a_comment() {
    for item in [".global .u32 a, b;", ".func (.param .b32 y) g() {}"] {
        let differs =
            |prefix: &str| compare_modules(&module(item), &module(&format!("{prefix} {item}"))).is_some();
        assert!(differs(".visible") && differs(".weak /* .func */"), "{item}");
        assert!(!differs("// .weak\n") && !differs("/* .visible */"), "{item}");
    }
}

#[test]
fn a_variable_of_a_function_may_not_shrink() {
    for space in ["shared", "local"] {
        assert_differs(&format!(".{space} .b8 s[64];"), &format!(".{space} .b8 s[4];"), "`s` has 64 bytes");
    }
}

#[test]
fn variables_are_matched_by_name() {
    let body = |names: &str| format!(".shared .u32 {names}; st.shared.u32 [a], 1; st.shared.u32 [b], 2;");
    for names in ["b, a", "unused, a, b"] {
        assert_same(&body("a, b"), &body(names));
        assert_same(&body(names), &body("a, b"));
    }
}

#[test]
fn long_ranges_and_large_alignments_are_accepted() {
    let text =
        format!(".global .u32 g<300>; .global .align 2097152 .u32 h; {}", entry("()", "mov.u64 %d0, h;"));
    assert!(values(&text, "%d0").iter().all(|address| address.is_multiple_of(2_097_152)));
}
