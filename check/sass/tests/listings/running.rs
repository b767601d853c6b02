//! What instructions do.

use ptx_opt_sass::{Listing, Reason};

use crate::{OUTPUT, launch, listing, result, stored};

fn check(cases: &[(&str, Option<u32>)]) {
    for &(code, expected) in cases {
        assert_eq!(result(code), Ok(expected), "{code}");
    }
}

#[test]
fn an_instruction_counts_even_if_its_guard_is_false() {
    let code = "MOV R0, 0x3; A:; VIADD R0, R0, 0xffffffff; ISETP.NE.AND P0, PT, R0, RZ, PT; @P0 BRA `(A)";
    let run = Listing::parse(&listing(code)).kernels()[0].run(&launch(0)).unwrap();
    assert_eq!((run.executed, run.counts), (12, vec![1, 1, 3, 3, 3, 1]));
}

#[test]
fn buffers_are_read_at_any_alignment() {
    let mut launch = launch(0);
    launch.buffers = vec![(OUTPUT + 7, vec![0x80, 0x12])];
    let code = "LDG.E.S8 R0, desc[UR4][R2.64+0x7]; LDG.E.U8 R1, desc[UR4][R2.64+0x8]; IADD3 R0, R0, R1, RZ; \
                STG.E.U16 desc[UR4][R2.64], R0";
    assert_eq!(stored(&listing(code), &launch), Ok(vec![Some(0x92), Some(0xff)]));
}

#[test]
fn floats_are_rounded_once_and_as_told() {
    check(&[
        ("MOV R4, 0x3f800001; FMUL R5, R4, R4; FFMA R0, R4, R4, -R5", Some(0x2880_0000)),
        ("MOV R4, 0x3f800001; FMUL.RP R0, R4, R4", Some(0x3f80_0003)),
        ("MOV R4, 0x800000; FMUL R0, R4, -0.5", Some(0x8040_0000)),
        ("MOV R4, 0x800000; FMUL.FTZ R0, R4, -0.5", Some(0x8000_0000)),
        ("MOV R4, 0x400000; FMUL.FTZ R0, R4, 4", Some(0)),
        ("I2F.U64.RP R0, 0x800", Some(0x5500_0000)),
        ("FADD.SAT R0, RZ, +QNAN", Some(0)),
        ("FMNMX R0, RZ, -RZ, PT", Some(0x8000_0000)),
        ("HFMA2.MMA R0, -RZ, RZ, 1.875, 5.9604644775390625e-08", Some(0x3f80_0001)),
        ("MOV R4, 0x40403f80; HMUL2.BF16_V2 R0, R4, -R4.H1_H1", Some(0xc110_c040)),
        ("MOV R4, 0x7f000000; F2FP.SATFINITE.F16.F32.PACK_AB R0, -R4, R4", Some(0xfbff_7bff)),
    ]);
}

#[test]
fn undefined_bits_spread_no_further_than_they_must() {
    check(&[
        ("MOV R0, R9", None),
        ("FADD R0, R9, RZ", None),
        ("LDL R0, [RZ]", None),
        ("LDC R0, c[0x0][0x100]", None),
        ("MOV R0, RZ; @P5 MOV R0, 0x1", None),
        ("FSEL R0, RZ, -QNAN, !PT", None),
        ("IMAD R0, R9, RZ, 0x5", Some(5)),
        ("SEL R0, R9, 0x5, !PT", Some(5)),
        ("LOP3.LUT R0, R9, 0xffffffff, RZ, 0xfc, !PT", Some(u32::MAX)),
        ("ISETP.EQ.AND P0, PT, R9, RZ, !PT; SEL R0, RZ, 0x5, P0", Some(5)),
        ("PRMT R4, RZ, 0x5410, R9; VIADD R4, R4, 0x5; SHF.L.U32 R0, R4, 0x10, RZ", Some(0x5_0000)),
        ("PRMT R4, RZ, 0x1054, R9; IADD3 R4, R4, R4, RZ; SHF.R.U32.HI R0, RZ, 0x10, R4", None),
        ("PRMT R4, RZ, 0x5410, R9; HADD2 R4, R4, 1, 1; SGXT.U32 R0, R4, 0x10", Some(0x3c00)),
    ]);
}

#[test]
fn some_runs_do_not_count() {
    for (code, reason) in [
        ("@P0 BRA `(A); A:", Reason::Undefined),
        ("BRA P0, `(A); A:", Reason::Undefined),
        ("@P0 STS [RZ], RZ", Reason::Undefined),
        ("LDS R0, [R9]", Reason::Undefined),
        ("LDG.E R0, desc[UR4][R2.64+0x2]", Reason::Misaligned),
        ("BPT.TRAP 0x1", Reason::Trap),
        ("CALL.ABS.NOINC R2", Reason::OutsideCall),
        ("RET.REL.NODEC R2 `(k)", Reason::LeavesCode),
        ("MOV R0, RZ; A:; VIADD R0, R0, 0x1; BRA `(A)", Reason::TooLong),
        ("A:; LDS R0, [RZ]; BRA `(A)", Reason::Waits),
    ] {
        assert_eq!(result(code).map_err(|stop| stop.reason), Err(reason), "{code}");
    }
}

#[test]
fn other_threads_do_what_this_one_waits_for() {
    check(&[
        ("STS [RZ], RZ; A:; LDS R0, [RZ]; ISETP.NE.AND P0, PT, R0, 0x2, PT; @P0 BRA `(A)", Some(2)),
        ("A:; SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [URZ+0x8], RZ; @!P0 BRA `(A); MOV R0, 0x1", Some(1)),
        // This loop ends by itself, so what it reads stays as it is.
        (
            "STS [RZ], RZ; MOV R4, 0x9; A:; LDS R0, [RZ]; VIADD R4, R4, 0xffffffff; ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 BRA `(A)",
            Some(0),
        ),
    ]);
}

#[test]
fn the_threads_that_exist_vote_alike() {
    let code = "BAR.RED.POPC.DEFER_BLOCKING 0x0, PT; B2R.RESULT R4; VOTE.ANY R5, PT, PT; STG.E.64 desc[UR4][R2.64], R4";
    let mut launch = launch(0);
    (launch.block, launch.thread_index) = ([18, 2, 1], [15, 1, 0]);
    assert_eq!(stored(&listing(code), &launch).unwrap(), [36, 0, 0, 0, 0b10, 0, 0, 0].map(Some));
    launch.is_alone = false;
    assert_eq!(stored(&listing(code), &launch).unwrap(), [36, 0, 0, 0, 0b1111, 0, 0, 0].map(Some));
}

#[test]
fn a_matrix_product_depends_on_every_input() {
    let zeros = "CS2R R4, SRZ; CS2R R6, SRZ; CS2R R8, SRZ; CS2R R10, SRZ; CS2R R12, SRZ; CS2UR UR4, SRZ; CS2UR UR6, SRZ";
    for (product, inputs) in [
        ("HMMA.16816.F32 R12, R4, R8, R10", &["R4", "R7", "R8", "R9", "R10"][..]),
        ("IMMA.16832.S8.S8 R12, R4.ROW, R8.COL, R10", &["R4", "R7", "R9", "R11"]),
        ("HGMMA.64x8x16.F32.BF16 R12, gdesc[UR4], R8, gsb0", &["UR4", "UR7", "R8"]),
        ("HGMMA.64x8x16.F16 R12, R4, gdesc[UR4].tnspB, R8", &["R7", "UR6", "R9"]),
    ] {
        let run = |change: &str| {
            let code =
                format!("{zeros}; MOV {change}, 0x3c003c00; {product}; STG.E.64 desc[UR8][R2.64], R12");
            stored(&listing(&code), &launch(0)).unwrap().into_iter().collect::<Option<Vec<u8>>>().unwrap()
        };
        assert_eq!(run("R30"), run("R31"));
        for input in inputs {
            assert_ne!(run(input), run("R30"), "{input} of {product}");
        }
    }
}
