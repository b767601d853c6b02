//! The launches that are made up.

use ptx_opt_sass::{Fact, Launch, Listing, Ptx, Reason, Subject, find_launches};

use crate::{listing, stored};

pub const PTX: &str = "
.visible .entry k(.param .u64 .ptr .align 4 data, /* a count; */ .param .u32 count, .param .f32 scale) // ) {
{
    .reg .b32 %r<4>; .reg .b64 %rd<3>;
    .loc 1 2 3
    ld.param.u64 %rd1, [data];
    ld.param.u32 %r1, [count];
    ld.param.b32 %r2, [scale];
start:
    mad.wide.u32 %rd2, %r1, 4, %rd1;
    @%p1 ld.global.b32 %r3, [%rd2+4];
    mul.f32 %r3, %r3, %r2;
}";

const STORE: &str = "STG.E [R2.64], RZ";

fn launches(code: &str, facts: &[Fact]) -> Result<Vec<Launch>, Reason> {
    find_launches(&Listing::parse(&listing(code)).kernels()[0], &Ptx::new(PTX), facts)
        .map_err(|stop| stop.reason)
}

fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(bytes[offset..offset + 4].try_into().unwrap())
}

#[test]
fn parameters_and_contents_suit_their_use() {
    let code = "LDG.E R0, [R2.64]; STG.E [R2.64], R0";
    let found = launches(code, &[]).unwrap();
    assert_eq!(found.len(), 3);
    assert_eq!(format!("{found:?}"), format!("{:?}", launches(code, &[]).unwrap()));
    for launch in found {
        let [low, high, count, scale] = [0, 4, 8, 12].map(|offset| word(&launch.parameters, offset));
        assert!(low == 0 && high != 0 && (1..=1 << 20).contains(&count), "{launch:?}");
        assert!((0.25..2.0).contains(&f32::from_bits(scale)), "{launch:?}");
        let loaded: Vec<u8> = stored(&listing(code), &launch).unwrap().into_iter().flatten().collect();
        assert!((0.5..1.0).contains(&f32::from_bits(word(&loaded, 0)).abs()), "{loaded:?}");
    }
}

#[test]
fn launches_keep_to_facts() {
    let fact = |subject, least, greatest, multiple| Fact { subject, least, greatest, multiple };
    let facts = [
        fact(Subject::Field { parameter: 1, offset: 0, width: 32 }, 35, 700, 7),
        fact(Subject::Field { parameter: 2, offset: 2, width: 16 }, 5, 5, 1),
        fact(Subject::BlockSize(1), 64, 64, 1),
        fact(Subject::GridSize(0), 3, 6, 3),
    ];
    for launch in launches(STORE, &facts).unwrap() {
        let count = word(&launch.parameters, 8);
        assert!((35..=700).contains(&count) && count.is_multiple_of(7), "{launch:?}");
        assert_eq!((word(&launch.parameters, 12) >> 16, launch.block[1], launch.grid[0]), (5, 64, 6));
        assert!(launch.block.iter().product::<u32>() <= 1024, "{launch:?}");
        assert!((0..3).all(|axis| launch.thread_index[axis] < launch.block[axis]), "{launch:?}");
    }
}

#[test]
fn launches_reach_much_code_and_avoid_long_divisions() {
    let counts = |code: &str| {
        let code =
            format!("{STORE}; LDC R4, c[0x0][0x218]; ISETP.GT.AND P0, PT, R4, 0x80, PT; @!P0 EXIT; {code}");
        Vec::from_iter(launches(&code, &[]).unwrap().iter().map(|launch| word(&launch.parameters, 8) > 0x80))
    };
    assert_eq!(counts("NOP"), [true; 3]);
    assert_eq!(counts("$__internal_0_$__cuda_sm20_div_u64:; NOP"), [false; 3]);
}

#[test]
fn odd_launches_are_tried_when_ordinary_ones_fail() {
    let code = format!("LDC R4, c[0x0][0x218]; ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 BPT.TRAP 0x1; {STORE}");
    assert_eq!(word(&launches(&code, &[]).unwrap()[0].parameters, 8), 0);
}

#[test]
fn the_reason_for_finding_none_is_given() {
    for (code, reason) in
        [("NOP", Reason::StoresNothing), ("FROB", Reason::Unsupported), ("BPT.TRAP 0x1", Reason::Trap)]
    {
        assert_eq!(launches(code, &[]).unwrap_err(), reason);
    }
    let stop = find_launches(&Listing::parse(&listing(STORE)).kernels()[0], &Ptx::new(""), &[]).unwrap_err();
    assert_eq!(stop.reason, Reason::NotInPtx);
}
