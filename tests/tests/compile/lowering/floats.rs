//! Which instructions floats get: their rounding, flushing and fusing.

use ptx_opt_tests::ir::compile_with;
use ptx_opt_tests::tools::assemble;

use super::{FLUSHING, bodies, lower, matches, naive_options, type_named};

const ARCHITECTURES: [&str; 4] = ["sm_70", "sm_80", "sm_90", "sm_100"];
const MNEMONICS: &str = r"\b(?:cvt(?:\.\w+)*\.b?f\d\d(?:x2)?\.[su]\d+|[a-z]\w+(?:\.\w+)*\.b?f\d\d(?:x2)?)\b";

struct Case {
    instruction: String,
    /// That of `%a`, `%b` and `%c`.
    operand: String,
    result: String,
}

fn cases() -> Vec<Case> {
    let mut all = Vec::new();
    for word in ["f16", "bf16", "f32", "f64", "v2f16", "v2bf16", "v2f32"] {
        let (ty, lanes) = (type_named(word), if word.starts_with('v') { "v2" } else { "" });
        let mut add = |instruction, operand: &str, result: &str| {
            all.push(Case { instruction, operand: operand.into(), result: result.into() })
        };
        for name in ["fadd", "fsub", "fmul", "fdiv", "fdiv afn"] {
            add(format!("{name} {ty} %a, %b"), &ty, &ty);
        }
        add(format!("fneg {ty} %a"), &ty, &ty);
        add(format!("fcmp ult {ty} %a, %b"), &ty, &type_named(&format!("{lanes}i1")));
        let mut intrinsics = vec![("", "fabs", 1), ("", "sqrt", 1), ("afn ", "sqrt", 1), ("", "floor", 1)];
        intrinsics.extend([("", "minnum", 2), ("", "maximum", 2), ("", "fma", 3), ("", "fmuladd", 3)]);
        intrinsics.extend((word != "f64").then_some(("afn ", "sin", 1)));
        intrinsics.extend(word.ends_with("f32").then_some(("", "exp2", 1)));
        for (flags, name, count) in intrinsics {
            let arguments =
                Vec::from_iter(["a", "b", "c"][..count].iter().map(|it| format!("{ty} %{it}"))).join(", ");
            add(format!("call {flags}{ty} @llvm.{name}.{word}({arguments})"), &ty, &ty);
        }
        let integer = type_named(&format!("{lanes}i32"));
        add(format!("fptosi {ty} %a to {integer}"), &ty, &integer);
        add(format!("uitofp {integer} %a to {ty}"), &integer, &ty);
        for wider in ["f32", "f64"].into_iter().filter(|wider| wider[1..] > word[word.len() - 2..]) {
            let wider = type_named(&format!("{lanes}{wider}"));
            add(format!("fpext {ty} %a to {wider}"), &ty, &wider);
            add(format!("fptrunc {wider} %a to {ty}"), &wider, &ty);
        }
    }
    all
}

fn mnemonics(attributes: &str, ty: &str, body: &str, contracts_all: bool) -> String {
    let mut options = naive_options("sm_90");
    options.contract_all = contracts_all;
    let body = body.replace('T', ty);
    let source = format!("define void @f({ty} %a, {ty} %b, {ty} %c) {attributes} {{\n{body}\nret void\n}}");
    matches(MNEMONICS, &bodies(&compile_with(&source, &options))["f"].join("\n"))
}

#[test]
fn a_product_is_fused_only_if_both_instructions_allow_it() {
    let of = |product, sum, all| {
        mnemonics("", "float", &format!("%p = fmul {product} T %a, %b\n%s = fadd {sum} T %c, %p"), all)
    };
    assert_eq!(of("contract", "fast", false), "fma.rn.f32");
    assert_eq!(of("", "", true), "fma.rn.f32");
    for (product, sum) in [("", ""), ("contract", ""), ("", "contract"), ("reassoc afn", "reassoc afn")] {
        assert_eq!(of(product, sum, false), "mul.rn.f32 add.rn.f32");
    }
}

#[test]
fn a_fused_difference_negates_the_right_term() {
    for (operands, expected) in [("%p, %c", 1f32), ("%c, %p", -1.0)] {
        let source = format!(
            "define float @f(float %a, float %b, float %c) {{
                %p = fmul contract float %a, %b
                %s = fsub contract float {operands}
                ret float %s
            }}"
        );
        let code = &bodies(&lower(&source, "sm_90"))["f"];
        let found =
            super::evaluator::Function::new(code).run(&[2f32, 3.0, 5.0].map(|it| it.to_bits().into()));
        assert_eq!(f32::from_bits(found as u32), expected);
    }
}

#[test]
fn only_arithmetic_on_singles_flushes() {
    let body = "%s = fadd T %a, %b\n%n = fneg T %s";
    assert_eq!(mnemonics(FLUSHING, "float", body, false), "add.rn.ftz.f32 neg.f32");
    assert_eq!(mnemonics(FLUSHING, "half", body, false), "add.rn.f16 neg.f16");
    assert_eq!(mnemonics(FLUSHING, "double", body, false), "add.rn.f64 neg.f64");
    assert_eq!(mnemonics(FLUSHING, "float", "%w = fpext T %a to double", false), "cvt.ftz.f64.f32");
    let overridden = r#""denormal-fp-math"="preserve-sign" "denormal-fp-math-f32"="ieee""#;
    assert_eq!(mnemonics(overridden, "float", body, false), "add.rn.f32 neg.f32");
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn each_assembles_with_the_first_version_of_each_architecture() {
    let calls = cases().into_iter().enumerate().map(|(id, Case { instruction, operand, .. })| {
        let on_registers = ["%a", "%b", "%c"]
            .iter()
            .fold(instruction.clone(), |text, it| text.replace(it, &format!("%v{id}")));
        let on_constants =
            ["%a", "%b", "%c"].iter().fold(instruction, |text, it| text.replace(it, "zeroinitializer"));
        format!("%v{id} = load {operand}, ptr %p\n%r{id} = {on_registers}\n%k{id} = {on_constants}\n")
    });
    let body = String::from_iter(calls);
    let kernels = [("f", ""), ("z", FLUSHING)].map(|(name, mode)| {
        format!("define ptx_kernel void @{name}(ptr %p) {mode} \"target-features\"=\"+ptx60\" {{\n{body}ret void\n}}\n")
    });
    for architecture in ARCHITECTURES {
        assemble(&lower(&kernels.concat(), architecture))
            .unwrap_or_else(|error| panic!("{architecture}: {error}"));
    }
}

mod with_llvm {
    use std::fmt::Write;

    use super::*;
    use crate::lowering::llc;

    /// Each case as `@f0` and so on, and again with flushing as `@z0`.
    fn module(cases: &[Case]) -> String {
        let functions = cases.iter().enumerate().flat_map(|(id, Case { instruction, operand: ty, result })| {
        [("f", ""), ("z", FLUSHING)].map(|(letter, mode)| {
            format!("define {result} @{letter}{id}({ty} %a, {ty} %b, {ty} %c) {mode} {{\n%r = {instruction}\nret {result} %r\n}}\n")
        })
    });
        functions.collect()
    }

    /// Integer instructions and widenings of `bfloat`, which may be shifts, are left out.
    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn beside_llc() {
        let (cases, mnemonic) = (cases(), regex::Regex::new(MNEMONICS).unwrap());
        let source = module(&cases);
        let outputs =
            ARCHITECTURES.map(|it| (&it[3..], [bodies(&llc(&source, it)), bodies(&lower(&source, it))]));
        let summary = |body: &[String]| {
            let found = body.iter().filter_map(|it| Some(mnemonic.find(it)?.as_str()));
            let mut found =
                Vec::from_iter(found.filter(|it| !it.starts_with("selp") && *it != "cvt.f32.bf16"));
            found.sort_unstable();
            found.dedup();
            found.join(" ")
        };
        let mut listing = String::new();
        for (id, case) in cases.iter().enumerate() {
            let mut rows = Vec::<(Vec<String>, [String; 2])>::new();
            for (letter, mode) in [("f", ""), ("z", "z")] {
                for (machine, both) in &outputs {
                    let both = both.each_ref().map(|it| summary(&it[&format!("{letter}{id}")]));
                    match rows.iter_mut().find(|row| row.1 == both) {
                        Some((targets, _)) => targets.push(format!("{machine}{mode}")),
                        None => rows.push((vec![format!("{machine}{mode}")], both)),
                    }
                }
            }
            _ = writeln!(listing, "{}", case.instruction);
            for (targets, [theirs, ours]) in rows {
                let targets =
                    if targets.len() == 2 * outputs.len() { "all".into() } else { targets.join(",") };
                let theirs = if theirs == ours { String::new() } else { format!("   but llc: {theirs}") };
                _ = writeln!(listing, "{}", format!("  {targets}: {ours}{theirs}").trim_end());
            }
        }
        insta::assert_snapshot!("beside_llc", listing, "by architecture, with z where singles are flushed");
    }
}
