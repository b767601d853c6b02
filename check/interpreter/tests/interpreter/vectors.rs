//! Integer instructions are exact.

use crate::{kernel, last_write, module};

const VECTORS: &str = include_str!("../../../../tests/data/vectors.tsv");

fn register_type(width: &str) -> String {
    if width == "1" { ".pred".to_owned() } else { format!(".b{width}") }
}

fn run_row(instruction: &str, width: &str, sources: &str) -> Option<u128> {
    let (mnemonic, variant) = instruction.split_once('/').unwrap_or((instruction, ""));
    let mut body = format!(".reg {} result, other<4>;", register_type(width));
    let mut names = Vec::new();
    for (position, source) in sources.split(' ').enumerate() {
        let (width, value) = source.split_once(':').unwrap();
        let ty = register_type(width);
        body += &format!(".reg {ty} s{position}; mov{ty} s{position}, 0x{value};");
        names.push(format!("s{position}"));
    }
    let sources = names.join(", ");
    let operands = match (variant, variant.strip_prefix("unpack")) {
        ("q", _) => format!("other0|result, {sources}"),
        ("pack", _) => format!("result, {{{sources}}}"),
        (_, Some(wanted)) => {
            let count = mnemonic["mov.b".len()..].parse::<usize>().unwrap() / width.parse::<usize>().unwrap();
            let mut parts: Vec<_> = (0..count).map(|part| format!("other{part}")).collect();
            parts[wanted.parse::<usize>().unwrap()] = "result".to_owned();
            format!("{{{}}}, {sources}", parts.join(", "))
        }
        _ => format!("result, {sources}"),
    };
    last_write(&module(&format!(".entry f() {{ {body} {mnemonic} {operands}; }}")), "result", 0)
}

#[test]
fn every_golden_vector_passes() {
    let rows: Vec<_> = VECTORS.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(rows.len(), 7654);
    for row in rows {
        let [instruction, width, sources, expected] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not four columns: {row}");
        };
        let expected = u128::from_str_radix(expected, 16).unwrap();
        assert_eq!(run_row(instruction, width, sources), Some(expected), "{row}");
    }
}

#[test]
fn forms_without_golden_vectors_follow_the_manual() {
    for (body, expected) in [
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x9a;", 0x9a),
        ("lop3.and.b32 _|%p1, 1, 2, 4, 0x80, 1; selp.b32 %r0, 5, 6, %p1;", 6),
        ("bmsk.wrap.b32 %r0, 1, 2;", 6),
        ("bmsk.wrap.b32 %r0, 4, 32;", 0),
        ("bmsk.clamp.b32 %r0, 4, 32;", 0xffff_fff0),
        ("bmsk.clamp.b32 %r0, 32, 1;", 0),
        ("szext.clamp.s32 %r0, 0x18, 4;", 0xffff_fff8),
        ("szext.clamp.u32 %r0, -1, 40;", 0xffff_ffff),
        ("szext.wrap.s32 %r0, -1, 32;", 0),
        ("dp4a.s32.u32 %r0, 0xff02, 0xff03, 1000;", 1000 + 6 - 255),
        ("dp2a.hi.u32.s32 %r0, 0x00020003, 0xff040000, 1;", 11),
        ("max.relu.s32 %r0, -5, -3;", 0),
        ("add.u16x2 %r0, 0x1ffff, 0x10001;", 0x2_0000),
        ("min.relu.s16x2 %r0, 0xffff0005, 0x10007;", 5),
        ("max.u16x2 %r0, 0xffff0005, 0x10007;", 0xffff_0007),
        ("mad.hi.sat.s32 %r0, 0x7fffffff, 0x7fffffff, 0x7fffffff;", 0x7fff_ffff),
        ("cvt.pack.sat.s16.s32 %r0, 70000, -70000;", 0x7fff_8000),
        ("cvt.pack.sat.u8.s32.b32 %r0, -1, 300, 0xabcd;", 0xabcd_00ff),
        ("add.cc.u32 %r3, -1, 1; addc.cc.u32 %r3, -1, 0; addc.u32 %r0, 4, 0;", 5),
        ("sub.cc.u64 %d3, 0, 1; subc.u32 %r0, 4, 0;", 3),
        ("mad.lo.cc.u32 %r3, -1, 1, 1; madc.hi.u32 %r0, 0x80000000, 4, 0;", 3),
        ("shl.b32 %r0, 1, 0x100000001;", 2),
        ("mul.wide.s32 %d3, 0x80000000, 1; mov.b64 {_, %r0}, %d3;", 0xffff_ffff),
        (".reg .v2 .b32 v; mov.v2.b32 v, {1, 2}; mov.v2.b32 v, {v.y, v.x}; mov.b32 %r0, v.g;", 1),
    ] {
        assert_eq!(last_write(&module(&kernel(body)), "%r0", 0), Some(expected), "{body}");
    }
}

#[test]
fn a_128_bit_register_is_observed_whole() {
    let program = module(&kernel("mov.b128 %q1, {1, 2}; st.shared.b128 [0], %q1; ld.shared.b128 %q0, [0];"));
    assert_eq!(last_write(&program, "%q0", 0), Some(2 << 64 | 1));
}
