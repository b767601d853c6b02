//! Which changes to a kernel show as differences.

use ptx_opt_sass::{Comparison, Listing, NotRun, Reason, compare};

use crate::{launch, listing};

fn compare_texts(before: &str, after: &str) -> Result<Comparison, NotRun> {
    compare(&Listing::parse(before).kernels()[0], &Listing::parse(after).kernels()[0], &[launch(0)])
}

fn difference(before: &str, after: &str) -> Option<String> {
    compare_texts(&listing(before), &listing(after)).unwrap().difference
}

#[test]
fn stores_are_compared_by_the_byte() {
    let (whole, low) = ("STG.E.U16 [R2.64], RZ", "STG.E.U8 [R2.64], RZ");
    let same = compare_texts(&listing(&format!("{low}; STG.E.U8 [R2.64+0x1], RZ")), &listing(whole)).unwrap();
    assert_eq!((same.ratio(), same.executed, same.difference), (0.75, vec![[4, 3]], None));
    for (before, after, expected) in [
        (whole, low, "global byte 0x10000001 was 0x00 and is now not stored"),
        (low, whole, "global byte 0x10000001 was not stored and is now 0x00"),
        (whole, "MOV R0, 0x700; STG.E.U16 [R2.64], R0", "global byte 0x10000001 was 0x00 and is now 0x07"),
        (whole, "STG.E.U16 [R2.64], R9", "global byte 0x10000000 was 0x00 and is now undefined"),
        (whole, "BPT.TRAP 0x1", "only the new version traps at `BPT.TRAP 0x1`"),
        (
            "STS [RZ], RZ; BAR.SYNC 0x0",
            "BAR.SYNC 0x0; STS [RZ], RZ",
            "shared byte 0x0 before barrier 1 was 0x00 and is now not stored",
        ),
    ] {
        assert_eq!(difference(before, after).as_deref(), Some(expected));
    }
}

#[test]
fn an_undefined_store_may_become_anything() {
    assert_eq!(difference("STG.E [R2.64], R9", "STG.E [R2.64], R2"), None);
    assert_eq!(difference("STG.E [R2.64], R9", "NOP"), None);
}

#[test]
fn an_unknown_instruction_is_no_difference() {
    assert_eq!(compare_texts(&listing("NOP"), &listing("FROB")).unwrap_err().reason, Reason::Unsupported);
}

#[test]
fn layouts_do_not_show() {
    let version = |offset: u32| {
        let code = format!(
            "STL [RZ+{offset:#x}], R2; LDL R4, [RZ+{offset:#x}]; STS [RZ+{offset:#x}], R4; BAR.SYNC 0x0; \
             LDS.64 R4, [RZ+{offset:#x}]; LDC.64 R6, c[0x0][0x20]; VIADD R6, R6, {offset:#x}; STG.E.128 [R2.64], R4"
        );
        format!("{}.section .nv.shared.k,\"aw\",@nobits\n.zero {}\n", listing(&code), offset + 8)
    };
    assert_eq!(compare_texts(&version(8), &version(64)).unwrap().difference, None);
}
