//! Float instructions are exact wherever PTX defines their results.

use std::collections::BTreeSet;
use std::ops::{Add, Div, Mul, Sub};

use ptx_opt_interpreter::observe;

use crate::{kernel, last_write, module, values};

/// Each run's last values of the registers with this prefix, from number 0 to 3, on made-up operands.
fn samples(prefix: &str, width: u32, instruction: &str) -> Vec<[u64; 4]> {
    let loads: String = (1..4).map(|n| format!("ld.global.b{width} {prefix}{n}, [%d8+{}];", 8 * n)).collect();
    let program = module(&kernel(&format!("mov.b64 %d8, 4096; {loads} {instruction};")));
    let run = |seed| {
        let mut registers = [0; 4];
        observe(&program, "f", seed, |_, name, value| {
            if let Some(number @ 0..4) = name.strip_prefix(prefix).and_then(|rest| rest.parse::<usize>().ok())
            {
                registers[number] = value as u64;
            }
        });
        registers
    };
    (0..4000).map(run).collect()
}

macro_rules! agrees_with_the_host {
    ($name:ident, $float:ident, $prefix:literal, $width:literal) => {
        #[test]
        fn $name() {
            type Host = fn($float, $float, $float) -> $float;
            let table: [(&str, usize, Host); 12] = [
                ("add.rn", 2, |a, b, _| a.add(b)),
                ("sub", 2, |a, b, _| a.sub(b)),
                ("mul.rn", 2, |a, b, _| a.mul(b)),
                ("div.rn", 2, |a, b, _| a.div(b)),
                ("fma.rn", 3, $float::mul_add),
                ("rcp.rn", 1, |a, _, _| a.recip()),
                ("sqrt.rn", 1, |a, _, _| a.sqrt()),
                ("copysign", 2, |a, b, _| b.copysign(a)),
                (concat!("cvt.rni.f", $width), 1, |a, _, _| a.round_ties_even()),
                (concat!("cvt.rzi.f", $width), 1, |a, _, _| a.trunc()),
                (concat!("cvt.rmi.f", $width), 1, |a, _, _| a.floor()),
                (concat!("cvt.rpi.f", $width), 1, |a, _, _| a.ceil()),
            ];
            for (mnemonic, count, host) in table {
                let operands: Vec<_> = (0..=count).map(|number| format!("{}{number}", $prefix)).collect();
                let instruction = format!("{mnemonic}.f{} {}", $width, operands.join(", "));
                for sample in samples($prefix, $width, &instruction) {
                    let [result, a, b, c] = sample.map(|bits| $float::from_bits(bits as _));
                    let expected = host(a, b, c);
                    let agrees =
                        result.to_bits() == expected.to_bits() || result.is_nan() && expected.is_nan();
                    assert!(agrees, "{instruction}: {sample:x?}");
                }
            }
        }
    };
}

agrees_with_the_host!(single_precision_agrees_with_the_host, f32, "%r", 32);
agrees_with_the_host!(double_precision_agrees_with_the_host, f64, "%d", 64);

#[test]
fn directed_roundings_enclose_the_exact_product() {
    let [down, up, toward_zero] =
        ["rm", "rp", "rz"].map(|way| samples("%r", 32, &format!("mul.{way}.f32 %r0, %r1, %r2")));
    for ((down, up), toward_zero) in down.into_iter().zip(up).zip(toward_zero) {
        let [down, a, b, _] = down.map(|bits| f32::from_bits(bits as u32));
        let [up, toward_zero] = [up, toward_zero].map(|sample| f32::from_bits(sample[0] as u32));
        let exact = f64::from(a) * f64::from(b);
        if exact.is_finite() {
            assert!(f64::from(down) <= exact && exact < f64::from(down.next_up()), "{a} {b}");
            assert!(f64::from(up.next_down()) < exact && exact <= f64::from(up), "{a} {b}");
            assert_eq!(toward_zero, if exact < 0.0 { up } else { down });
        }
    }
}

#[test]
fn conversions_agree_with_the_host() {
    type Host = fn(u64) -> u64;
    let table: [(&str, Host); 6] = [
        ("cvt.rn.f32.u64", |bits| (bits as f32).to_bits().into()),
        ("cvt.rn.f32.s32", |bits| (bits as i32 as f32).to_bits().into()),
        ("cvt.rn.f64.s64", |bits| (bits as i64 as f64).to_bits()),
        ("cvt.rn.f32.f64", |bits| (f64::from_bits(bits) as f32).to_bits().into()),
        ("cvt.rzi.s64.f64", |bits| f64::from_bits(bits) as i64 as u64),
        ("cvt.rzi.u32.f32", |bits| (f32::from_bits(bits as u32) as u32).into()),
    ];
    for (mnemonic, host) in table {
        for [result, source, ..] in samples("%d", 64, &format!("{mnemonic} %d0, %d1")) {
            if !(mnemonic.ends_with("f64") && f64::from_bits(source).is_nan()) {
                assert_eq!(result, host(source), "{mnemonic} of {source:#x}");
            }
        }
    }
}

#[test]
fn modifiers_and_small_formats_follow_the_manual() {
    for (instruction, expected) in [
        ("add.rm.f32 %r0, 1.0, -1.0", 0x8000_0000),
        ("add.rp.f32 %r0, 1.0, 0f00000001", 0x3f80_0001),
        ("add.rp.ftz.f32 %r0, 1.0, 0f00000001", 0x3f80_0000),
        ("sub.rz.f32 %r0, 1.0, 0f00000001", 0x3f7f_ffff),
        ("mul.ftz.f32 %r0, 0f80800000, 0.5", 0x8000_0000),
        ("mul.ftz.f32 %r0, 0f00800000, 0f3F7FFFFF", 0),
        ("mul.ftz.f32 %r0, 0f00800001, 0f3F7FFFFE", 0x0080_0000),
        ("add.sat.f32 %r0, 0.75, 0.5", 0x3f80_0000),
        ("mul.sat.f32 %r0, 0f7F800000, 0.0", 0),
        ("min.f32 %r0, 0f00000000, 0f80000000", 0x8000_0000),
        ("max.f32 %r0, 0f00000000, 0f80000000", 0),
        ("max.f32 %r0, 0f7FC00000, -2.0", 0xc000_0000),
        ("max.NaN.f32 %r3, 0f7FC00000, 2.0; set.nan.u32.f32 %r0, %r3, %r3", 0xffff_ffff),
        ("neg.ftz.f32 %r0, 0f00000001", 0x8000_0000),
        ("abs.f32 %r0, -2.0", 0x4000_0000),
        ("set.gt.f32.f32 %r0, 0f00000001, 0f80000000", 0x3f80_0000),
        ("set.gt.ftz.f32.f32 %r0, 0f00000001, 0f80000000", 0),
        ("slct.b32.f32 %r0, 1, 2, 0f80000000", 1),
        ("testp.subnormal.f32 %p1, 0f80000001; selp.b32 %r0, 1, 2, %p1", 1),
        ("testp.normal.f32 %p1, 0f00000000; selp.b32 %r0, 1, 2, %p1", 1),
        ("testp.finite.f32 %p1, 0fFF800000; selp.b32 %r0, 1, 2, %p1", 2),
        ("cvt.rp.f32.u32 %r0, 0x1000001", 0x4b80_0001),
        ("cvt.rni.s32.f32 %r0, -2.5", 0xffff_fffe),
        ("cvt.rzi.s8.f32 %r0, -1000.0", 0xffff_ff80),
        ("cvt.rpi.u32.f32 %r0, 0f00000001", 1),
        ("cvt.rpi.ftz.u32.f32 %r0, 0f00000001", 0),
        ("cvt.rzi.s32.f64 %r0, 0d7FF8000000000000", 0x8000_0000),
        ("cvt.rn.f16.f32 %r0, 65520.0", 0x7c00),
        ("cvt.rz.f16.f32 %r0, 1e9", 0x7bff),
        ("cvt.rn.satfinite.f16.f32 %r0, -1e9", 0xfbff),
        ("cvt.rn.ftz.f16.f32 %r0, 0f33800000", 1),
        ("cvt.rn.bf16.f32 %r0, 0f3F818000", 0x3f82),
        ("cvt.rn.relu.f16x2.f32 %r0, 1.0, -2.0", 0x3c00_0000),
        ("mov.b16 %h1, 1; cvt.f32.f16 %r0, %h1", 0x3380_0000),
        ("mov.b16 %h1, 0xff81; cvt.f32.bf16 %r0, %h1", 0xff81_0000),
        ("mov.b32 %r3, 0x3c00c000; fma.rn.f16x2 %r0, %r3, %r3, %r3", 0x4000_4000),
        ("mov.b32 %r3, 0x3f80c000; add.rn.bf16x2 %r0, %r3, %r3", 0x4000_c080),
    ] {
        let program = module(&kernel(&format!("{instruction};")));
        assert_eq!(last_write(&program, "%r0", 0), Some(expected), "{instruction}");
    }
}

#[test]
fn an_approximate_reciprocal_takes_every_value_within_one_ulp() {
    for (operand, expected) in [
        ("3.0", &[0x3eaa_aaaa, 0x3eaa_aaab][..]),
        ("2.0", &[0x3eff_ffff, 0x3f00_0000, 0x3f00_0001]),
        ("0f80000001", &[0xff80_0000]),
        ("0f7F800000", &[0]),
    ] {
        let seen = values(&kernel(&format!("rcp.approx.ftz.f32 %r0, {operand};")), "%r0");
        assert_eq!(Vec::from_iter(BTreeSet::from_iter(seen)), expected, "{operand}");
    }
}
