//! What is read from a listing.

use ptx_opt_sass::{Listing, Ptx, Reason, compare, find_launches};

use crate::{launch, launches, listing, result, stored};

const DATA: &str = "\
.section .nv.info,\"\",@\"SHT_CUDA_INFO\"
//----- nvinfo : EIATTR_MIN_STACK_SIZE
/*0004*/ .word index@(k)
/*0008*/ .word 0x00000040
.section .nv.constant4,\"a\",@progbits
/*0000*/ .dword pointer
.section .nv.constant2.k,\"a\",@progbits
/*0000*/ .byte 0x60, 0x00, 0x00, 0x00, 0x80, 0x00, 0x00, 0x00
.section .nv.global.init,\"aw\",@progbits
pointer:
/*0000*/ .dword (table + 0x2)
table:
/*0008*/ .byte 0x01, 0x02, 0x03, 0x04
";

const SWITCH: &str = "LDC R4, c[0x0][0x218]; SHF.L.U32 R4, R4, 0x2, RZ; LDC R4, c[0x2][R4]; MOV R5, RZ; .L_x_0:; \
                      BRX R4 -0x60; .L_x_1:; MOV R0, 0x7; BRA `(.L_x_3); .L_x_2:; MOV R0, 0x9; .L_x_3:; \
                      STG.E.U8 desc[UR4][R2.64], R0";

#[test]
fn a_kernel_has_a_size_loops_and_a_stack() {
    // The branch back from the code after `EXIT` closes no loop, and neither does the one that no path reaches.
    let code = "A:; NOP; B:; @P0 BRA `(D); C:; @P1 BRA `(B); @P2 BRA `(B); @P3 BRA `(A); @P4 BRA `(E); F:; EXIT; \
                D:; BRA `(C); E:; BRA `(F); G:; BRA `(G)";
    for line_end in ["\n", "\r\n"] {
        let listing = Listing::parse(&(listing(code) + DATA).replace('\n', line_end));
        let kernel = listing.kernel("k").unwrap();
        assert_eq!((kernel.instructions(), kernel.loops(), kernel.local_bytes()), (11, 2, 64));
        assert!(listing.kernel("other").is_none());
    }
}

#[test]
fn variables_hold_their_initial_values() {
    let code = "LDC.64 R4, c[0x4][RZ]; LDG.E.64 R4, desc[UR4][R4.64]; LDG.E.U16 R0, desc[UR4][R4.64]; \
                STG.E.U16 desc[UR4][R2.64], R0";
    assert_eq!(stored(&(listing(code) + DATA), &launch(0)), Ok(vec![Some(3), Some(4)]));
}

#[test]
fn an_indirect_branch_follows_its_table() {
    let run = |index| stored(&(listing(SWITCH) + DATA), &launch(index)).map_err(|stop| stop.reason);
    assert_eq!([0, 1, 2].map(run), [Ok(vec![Some(7)]), Ok(vec![Some(9)]), Err(Reason::Undefined)]);
}

#[test]
fn a_loop_through_an_indirect_branch_is_counted() {
    let targets = "//----- nvinfo : EIATTR_INDIRECT_BRANCH_TARGETS\n.word A@srel\n.short 0x0\n.short 0x0\n.word 0x2\n\
                   .word B@srel\n.word C@srel\n.section\t.text";
    let text = listing("A:; BRX R4 -0x20; B:; BRA `(A); C:").replace(".section\t.text", targets);
    assert_eq!(Listing::parse(&text).kernels()[0].loops(), 1);
}

#[test]
fn whatever_is_unknown_stops_a_run_that_reaches_it() {
    for instruction in [
        "FROB R0, R2",
        "IADD3.FROB R0, R2, R2, RZ",
        "IADD3 R0, R2, R2",
        "IADD3 R0, R2, R2, RZ, RZ",
        "MOV R0, 32@lo(table)",
        "MOV R0, R2.H1",
        "MOV R255, RZ",
        "FADD R0, R2.B1, R2",
        "S2R R0, SR_FROB",
        "MEMBAR.FROB",
        "BRA `(nowhere)",
        "@Q0 NOP",
    ] {
        let stop = result(instruction).unwrap_err();
        assert_eq!(stop.to_string(), format!("has an unknown instruction at `{instruction}`"));
        assert_eq!(result(&format!("MOV R0, 0x1; BRA `(A); {instruction}; A:")), Ok(Some(1)));
    }
}

#[test]
fn no_damage_to_a_listing_makes_it_panic() {
    let code = "MOV R4, 0x3; IMAD.WIDE.U32 R6, P0, R4, 0x8, R2; I2F.F64.S64 R8, R6; F2I.S16.F64.TRUNC R8, R8; \
                F2FP.SATFINITE.E4M3.F32.PACK_AB_MERGE_C R8, R4, R4, RZ; HFMA2 R8, -R4.H0_H0, |R4|, 1, -0.5; \
                SHF.R.S64 R8, R4, R4, R4; VIMNMX.S16x2 R8, R4, R4, PT; HMMA.16816.F32 R8, R4, R4, RZ; \
                HGMMA.64x8x16.F32 R8, gdesc[UR4], RZ, !UPT; ATOMS.ADD.64 R8, [RZ+0x8], R6; LDS.128 R8, [RZ+0x10]; \
                LDGSTS.E.128.ZFILL [RZ], desc[UR4][R6.64]; R2P PR, R4.B1, 0x3; STG.E.64 desc[UR4][R6.64+0x8], R8";
    let text = listing(code) + DATA;
    let splices =
        ["", "64", "8", "E4M3", "F64", "U8", "RZ", "R254", "-0x1", "0xffffffffffffffff", "1e999", "é", "\n"];
    let (original, ptx, mut finished) = (Listing::parse(&text), Ptx::new(launches::PTX), 0);
    let mut start = 0;
    for piece in text.split_inclusive(|character: char| !character.is_alphanumeric()) {
        for splice in splices {
            let damaged =
                Listing::parse(&[&text[..start], splice, &text[start + piece.len() - 1..]].concat());
            for kernel in damaged.kernels() {
                assert!(kernel.loops() <= kernel.instructions());
                finished += usize::from(compare(&original.kernels()[0], kernel, &[launch(0)]).is_ok());
                if start < text.find(".text").unwrap() {
                    finished += usize::from(find_launches(kernel, &ptx, &[]).is_ok());
                }
            }
        }
        start += piece.len();
    }
    assert!(finished > 1000, "{finished}");
}
