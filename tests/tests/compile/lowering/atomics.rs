//! The orderings and scopes of atomics, and those that become loops.

use ptx_opt_tests::tools::assemble;

use super::evaluator::Function;
use super::{bodies, lower, matches};

const ACCESSES: &str = r"\b(atom|fence|(ld|st)\.(relaxed|acquire|release|volatile|mmio))[\w.]*";

fn function(name: &str, body: &str) -> String {
    format!(
        "define void @{name}(ptr %p, ptr addrspace(1) %global, ptr addrspace(3) %shared) {{\n{body}\nret void\n}}\n"
    )
}

fn cases() -> Vec<String> {
    let mut all = Vec::new();
    for ordering in ["monotonic", "acquire", "release", "acq_rel", "seq_cst"] {
        all.push(format!("atomicrmw add ptr %p, i32 1 {ordering}"));
        all.push(format!("cmpxchg ptr %p, i64 1, i64 2 {ordering} monotonic"));
        all.extend((ordering != "monotonic").then(|| format!("fence {ordering}")));
        all.extend(
            (!ordering.contains("rel")).then(|| format!("load atomic i32, ptr %p {ordering}, align 4")),
        );
        all.extend(
            (!ordering.contains("acq")).then(|| format!("store atomic i32 1, ptr %p {ordering}, align 4")),
        );
    }
    for scope in ["block", "cluster", "device"] {
        all.push(format!(r#"fence syncscope("{scope}") seq_cst"#));
        all.push(format!(
            r#"cmpxchg ptr addrspace(1) %global, i32 1, i32 2 syncscope("{scope}") release acquire"#
        ));
    }
    for update in "xchg sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_sat".split(' ') {
        all.push(format!("atomicrmw {update} ptr addrspace(3) %shared, i32 9 monotonic"));
    }
    for value in ["half 1.0", "bfloat 1.0", "float 1.0", "double 1.0", "<2 x half> splat (half 1.0)"] {
        all.extend(["fadd", "fmax"].map(|update| format!("atomicrmw {update} ptr %p, {value} monotonic")));
    }
    for pointer in ["ptr %p", "ptr addrspace(1) %global", "ptr addrspace(3) %shared"] {
        all.push(format!("load atomic volatile i32, {pointer} monotonic, align 4"));
        all.push(format!("store atomic volatile i8 1, {pointer} unordered, align 1"));
    }
    all.push("atomicrmw fadd ptr addrspace(1) %global, float 0.0 monotonic".into());
    all.extend(
        ["atomicrmw add ptr %p, i8 1 acq_rel", "cmpxchg ptr %p, i16 1, i16 2 monotonic seq_cst"]
            .map(String::from),
    );
    all
}

#[test]
fn a_sequential_update_has_a_fence_and_its_scope() {
    let of = |body, architecture| matches(ACCESSES, &lower(&function("f", body), architecture));
    let update = r#"atomicrmw umin ptr addrspace(1) %global, i64 1 syncscope("cluster") seq_cst"#;
    assert_eq!(of(update, "sm_90"), "fence.sc.cluster atom.acquire.cluster.global.min.u64");
    assert_eq!(of(update, "sm_80"), "fence.sc.gpu atom.acquire.gpu.global.min.u64");
}

#[test]
fn a_vector_is_updated_in_one_access_and_a_volatile_one_stays_so() {
    let of = |body| matches(ACCESSES, &lower(&function("f", body), "sm_90"));
    let sum = "atomicrmw fadd ptr addrspace(1) %global, <2 x half> splat (half 1.0) monotonic";
    assert_eq!(of(sum), "ld.relaxed.sys.global.b32 atom.relaxed.sys.global.cas.b32");
    let load = "load atomic volatile i32, ptr addrspace(1) %global monotonic, align 4";
    assert_eq!(of(load), "ld.mmio.relaxed.sys.global.b32");
}

#[test]
fn a_sum_of_floats_keeps_subnormal_numbers() {
    let module = |attributes: &str| {
        format!(
            "define float @f(ptr %p, float %v) {attributes} {{\n%old = atomicrmw fadd ptr %p, float %v monotonic\nret float %old\n}}"
        )
    };
    let (code, least_safe) = (&bodies(&lower(&module(""), "sm_90"))["f"], 2f32.powi(-101));
    let sizes =
        [0.0, 1e-45, 1e-38, f32::MIN_POSITIVE, least_safe / 2.0, least_safe.next_down(), least_safe, 1.0];
    let numbers = sizes.map(|it| [it, -it]);
    for &old in numbers.as_flattened() {
        for &addend in numbers.as_flattened() {
            let mut word = old.to_bits().into();
            let found = Function::new(code).run_on(&[0, addend.to_bits().into()], &mut word);
            assert_eq!(
                [found as u32, word as u32],
                [old, old + addend].map(f32::to_bits),
                "{old:e} + {addend:e}"
            );
        }
    }
    let of = |attributes| matches(ACCESSES, &lower(&module(attributes), "sm_90"));
    assert_eq!(of(super::FLUSHING), "atom.relaxed.sys.add.f32");
    assert_eq!(of(r#""target-features"="+ptx94""#), "atom.relaxed.sys.add.noftz.f32");
}

#[test]
fn local_memory_has_no_atomics() {
    let body = "%own = alloca i32\natomicrmw add ptr %own, i32 1 seq_cst\ncmpxchg ptr %own, i32 1, i32 2 acquire acquire";
    let ptx = lower(&function("f", body), "sm_90");
    assert_eq!(matches(r"atom|fence|(ld|st)\.local", &ptx), "ld.local st.local ld.local st.local");
}

#[test]
fn an_update_of_a_byte_leaves_its_neighbours_alone() {
    type Update = fn(u8, u8) -> u8;
    let updates: [(&str, Update); 13] = [
        ("xchg", |_, new| new),
        ("add", u8::wrapping_add),
        ("sub", u8::wrapping_sub),
        ("nand", |old, new| !(old & new)),
        ("or", |old, new| old | new),
        ("max", |old, new| (old as i8).max(new as i8) as u8),
        ("min", |old, new| (old as i8).min(new as i8) as u8),
        ("umax", u8::max),
        ("uinc_wrap", |old, limit| if old >= limit { 0 } else { old + 1 }),
        ("udec_wrap", |old, limit| if old == 0 || old > limit { limit } else { old - 1 }),
        ("usub_cond", |old, new| old.checked_sub(new).unwrap_or(old)),
        ("usub_sat", u8::saturating_sub),
        ("cmpxchg", |old, expected| if old == expected { 77 } else { old }),
    ];
    for (name, update) in updates {
        let body = match name {
            "cmpxchg" => "%both = cmpxchg ptr %p, i8 %v, i8 77 monotonic monotonic\n%old = extractvalue {i8, i1} %both, 0".into(),
            _ => format!("%old = atomicrmw {name} ptr %p, i8 %v monotonic"),
        };
        let code = &bodies(&lower(
            &format!("define i8 @f(ptr %p, i8 %v) {{\n{body}\nret i8 %old\n}}"),
            "sm_90",
        ))["f"];
        let before = [0, 5, 128, 255];
        for (at, value) in (0..4).flat_map(|at| [0, 5, 6, 127, 200, 255].map(|value| (at, value))) {
            let (mut word, mut after) = (u32::from_le_bytes(before).into(), before);
            after[at] = update(before[at], value);
            let old = Function::new(code).run_on(&[at as u128, value.into()], &mut word);
            assert_eq!(
                (old as u8, word),
                (before[at], u32::from_le_bytes(after).into()),
                "{name} {value} at {at}"
            );
        }
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn each_assembles() {
    for architecture in ["sm_70", "sm_90"] {
        assemble(&lower(&function("f", &cases().join("\n")), architecture)).unwrap();
    }
}

mod with_llvm {
    use super::*;
    use crate::lowering::llc;

    /// `llc` drops the ordering and the scope of an `atomicrmw`.
    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn beside_llc() {
        let cases = cases();
        let source =
            String::from_iter(cases.iter().enumerate().map(|(id, it)| function(&format!("f{id}"), it)));
        let both = [llc(&source, "sm_90"), lower(&source, "sm_90")].map(|ptx| bodies(&ptx));
        let rows = cases.iter().enumerate().map(|(id, case)| {
            let [theirs, ours] =
                both.each_ref().map(|it| matches(ACCESSES, &it[&format!("f{id}")].join("\n")));
            format!(
                "{case}\n  {ours}{}\n",
                if theirs == ours { String::new() } else { format!("   but llc: {theirs}") }
            )
        });
        insta::assert_snapshot!("beside_llc", String::from_iter(rows));
    }
}
