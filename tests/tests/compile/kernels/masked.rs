//! Which accesses a masked operation becomes.

use ptx_opt_interpreter::{BUFFER, execute};
use ptx_opt_tests::ir::{compile, compile_naively};
use regex::Regex;

use super::{MASKED_KERNELS, load};

/// Each global access, as its guard's mark, its kind and its number of lanes, such as `@ld4`.
fn accesses(ir: &str) -> String {
    let (ptx, access) = (compile(ir), Regex::new(r"(?:(@)\S+ )?\b(ld|st)\.global(?:\.v(\d))?").unwrap());
    let parts =
        |found: regex::Captures| String::from_iter(found.iter().skip(1).flatten().map(|it| it.as_str()));
    Vec::from_iter(access.captures_iter(&ptx).map(parts)).join(" ")
}

fn kernel(name: &str) -> &'static str {
    MASKED_KERNELS.split_inclusive("\n}\n").find(|it| it.contains(&format!("@{name}("))).unwrap()
}

#[test]
fn lanes_vanish_lose_their_guards_and_merge() {
    for (name, expected) in [
        ("load_4i32_unk_none", "@ld @ld @ld @ld st4"),
        ("load_4i32_const_none", "ld2 ld st4"),
        ("load_4i32_kb_none", "ld4 st4"),
        ("load_4i32_uni_none", "@ld4 st4"),
        ("load_8i8_uni_none", "@ld2 st2"),
        ("store_4i32_uni_none", "ld4 @st4"),
        ("gather_8i8_kb_contig_none", "ld2 st2"),
        ("scatter_4i32_kb_contig_none", "ld4 st4"),
        ("gather_4i32_unk_splat_none", "@ld st4"),
        ("scatter_4i32_unk_splat_none", "ld4 @st"),
        ("load_4i32_unk_attr", "ld4 st4"),
        ("load_8i8_unk_mdload", "ld ld2 st2"),
        // Choosing among pairs of words would cost more than it saves.
        ("load_4double_unk_attr", "@ld @ld @ld @ld st2 st2"),
    ] {
        assert_eq!(accesses(kernel(name)), expected, "{name}");
    }
}

#[test]
fn a_masked_off_lane_is_read_only_where_that_is_proved_harmless() {
    let (attribute, metadata) = (kernel("load_4i32_unk_attr"), kernel("load_4i32_unk_mdload"));
    let or_null = attribute.replace("dereferenceable", "dereferenceable_or_null");
    let from_integer = kernel("load_4i32_unk_mdi2p");
    for (ir, is_read) in [
        (attribute.replace("16384", "16383"), false),
        (metadata.replace("16384", "16383"), false),
        (metadata.replace("!dereferenceable", "!dereferenceable_or_null"), false),
        (or_null.clone(), false),
        (or_null.replacen(" %p,", " nonnull %p,", 1), true),
        (attribute.replace("  %t =", "  call void @may_free()\n  %t =") + "declare void @may_free()", false),
        // Nothing says that it is aligned, unless a lane is on.
        (from_integer.to_owned(), false),
        (
            from_integer
                .replace("%p = inttoptr i64 %pi", "%even = and i64 %pi, -16\n%p = inttoptr i64 %even"),
            true,
        ),
    ] {
        assert_eq!(!accesses(&ir).contains('@'), is_read, "{ir}");
    }
}

#[test]
fn a_masked_off_lane_is_never_written() {
    let ir = kernel("store_4i32_unk_none").replacen(" %p,", " dereferenceable(16384) %p,", 1);
    assert_eq!(accesses(&ir), "ld4 @st @st @st @st");
}

#[test]
fn a_constant_mask_keeps_the_passthrough() {
    let ir = include_str!("../../../ir/constant-mask-passthru.ll");
    for ptx in [compile_naively(ir), compile(ir)] {
        let bytes = execute(&mut load(&ptx), "k", &[(64, BUFFER), (64, BUFFER + 16)], &[1; 32]).unwrap();
        let lanes = Vec::from_iter(bytes[16..].iter().step_by(4).map(|it| it.value.unwrap()));
        assert_eq!((&lanes[..], bytes[8].is_accessed), (&[1, 1, 77, 1][..], false));
    }
}
