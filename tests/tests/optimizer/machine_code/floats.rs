//! Float instructions, against the host. Division and roots take long routines, which use most of the instruction set.

use super::{ARCHITECTURES, assert_none, evaluate, kernel_around, listing};

const NUMBERS: [f64; 20] = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    2.5,
    0.1,
    -7.0 / 3.0,
    255.5,
    16_777_217.0,
    -3e9,
    1e19,
    3e38,
    -1e-20,
    2e-38,
    1e-42,
    1e300,
    -1e-300,
    1e-320,
    f64::INFINITY,
    f64::NAN,
];

/// Code, the width of its sources, that of its result, and the result for the sources.
type Case = (&'static str, u32, u32, fn(f64, f64) -> u64);

/// All NaNs are taken to be alike.
fn single(number: f32) -> u64 {
    if number.is_nan() { u64::MAX } else { number.to_bits().into() }
}

fn double(number: f64) -> u64 {
    if number.is_nan() { u64::MAX } else { number.to_bits() }
}

fn least(a: f64, b: f64) -> f64 {
    if a == b && a.is_sign_negative() {
        a
    } else if a == b {
        b
    } else {
        a.min(b)
    }
}

const FLOAT_RESULTS: [Case; 18] = [
    ("sub.f32 %r8, %r0, %r1;", 32, 32, |a, b| single(a as f32 - b as f32)),
    ("fma.rn.f32 %r8, %r0, %r1, %r0;", 32, 32, |a, b| single((a as f32).mul_add(b as f32, a as f32))),
    ("div.rn.f32 %r8, %r0, %r1;", 32, 32, |a, b| single(a as f32 / b as f32)),
    ("rcp.rn.f32 %r8, %r0;", 32, 32, |a, _| single(1.0 / a as f32)),
    ("sqrt.rn.f32 %r8, %r0;", 32, 32, |a, _| single((a as f32).sqrt())),
    ("min.f32 %r8, %r0, %r1;", 32, 32, |a, b| single(least(a, b) as f32)),
    ("copysign.f32 %r8, %r0, %r1;", 32, 32, |a, b| single(b.copysign(a) as f32)),
    ("cvt.rni.f32.f32 %r8, %r0;", 32, 32, |a, _| single(a.round_ties_even() as f32)),
    ("cvt.f64.f32 %rd8, %r0;", 32, 64, |a, _| double(a)),
    ("fma.rn.f64 %rd8, %rd0, %rd1, %rd0;", 64, 64, |a, b| double(a.mul_add(b, a))),
    ("div.rn.f64 %rd8, %rd0, %rd1;", 64, 64, |a, b| double(a / b)),
    ("rcp.rn.f64 %rd8, %rd0;", 64, 64, |a, _| double(1.0 / a)),
    ("sqrt.rn.f64 %rd8, %rd0;", 64, 64, |a, _| double(a.sqrt())),
    ("min.f64 %rd8, %rd0, %rd1;", 64, 64, |a, b| double(least(a, b))),
    ("max.f64 %rd8, %rd0, %rd1;", 64, 64, |a, b| double(-least(-a, -b))),
    ("cvt.rmi.f64.f64 %rd8, %rd0;", 64, 64, |a, _| double(a.floor())),
    ("cvt.rn.f32.f64 %r8, %rd0;", 64, 32, |a, _| single(a as f32)),
    ("cvt.rn.f32.s64 %r8, %rd0;", 64, 32, |a, _| single(a.to_bits() as i64 as f32)),
];

const INTEGER_RESULTS: [Case; 6] = [
    ("setp.ltu.f32 %p8, %r0, %r1;", 32, 1, |a, b| (a < b || a.is_nan() || b.is_nan()).into()),
    ("setp.ne.f64 %p8, %rd0, %rd1;", 64, 1, |a, b| {
        a.partial_cmp(&b).is_some_and(|order| order.is_ne()).into()
    }),
    ("cvt.rzi.s32.f32 %r8, %r0;", 32, 32, |a, _| (a as i32 as u32).into()),
    ("cvt.rni.u8.f32 %h8, %r0;", 32, 16, |a, _| (a.round_ties_even() as u8).into()),
    ("cvt.rpi.s16.f32 %h8, %r0;", 32, 16, |a, _| (a.ceil() as i16 as u16).into()),
    ("cvt.rzi.u64.f64 %rd8, %rd0;", 64, 64, |a, _| if a.is_nan() { 1 << 63 } else { a as u64 }),
];

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn machine_code_computes_floats_as_the_host_does() {
    let cases = || FLOAT_RESULTS.into_iter().chain(INTEGER_RESULTS).enumerate();
    let kernels: String = cases()
        .map(|(number, (code, width, result, _))| {
            kernel_around(&format!("k{number}"), code, &[width; 2], result)
        })
        .collect();
    let mut mistakes = Vec::new();
    for architecture in ARCHITECTURES {
        let listing = listing(architecture, &kernels);
        for (number, (code, width, result, expected)) in cases() {
            let kernel = listing.kernel(&format!("k{number}")).unwrap();
            let mut pairs = NUMBERS.into_iter().flat_map(|a| NUMBERS.map(|b| [a, b]));
            mistakes.extend(pairs.find_map(|pair| {
                let [a, b] = pair.map(|number| if width == 32 { f64::from(number as f32) } else { number });
                let bits =
                    pair.map(
                        |number| {
                            if width == 32 { (number as f32).to_bits().into() } else { number.to_bits() }
                        },
                    );
                let found = evaluate(kernel, &bits).map(|bits| match result {
                    _ if number >= FLOAT_RESULTS.len() => bits,
                    32 => single(f32::from_bits(bits as u32)),
                    _ => double(f64::from_bits(bits)),
                });
                (found != Ok(expected(a, b)))
                    .then(|| format!("sm_{architecture}: {code} of {a:e} and {b:e}: {found:x?}"))
            }));
        }
    }
    assert_none(&mistakes);
}
