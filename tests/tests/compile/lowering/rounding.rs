//! The values that float instructions give, above all those that take several in PTX.

use super::evaluator::{Function, number, rounded};
use super::{bodies, lower, type_named};

/// An instruction on `%0`, `%1` and so on. Types are named as in an overloaded intrinsic.
struct Operation {
    text: String,
    parameters: Vec<&'static str>,
    result: &'static str,
}

/// The code of each.
fn lowered(operations: &[Operation], architecture: &str) -> Vec<Vec<String>> {
    let functions = operations.iter().enumerate().map(|(id, Operation { text, parameters, result })| {
        let (result, parameters) =
            (type_named(result), Vec::from_iter(parameters.iter().map(|it| type_named(it))));
        format!("define {result} @f{id}({}) {{\n%r = {text}\nret {result} %r\n}}\n", parameters.join(", "))
    });
    let mut bodies = bodies(&lower(&String::from_iter(functions), architecture));
    (0..operations.len()).map(|id| bodies.remove(&format!("f{id}")).unwrap()).collect()
}

#[test]
fn bfloats_are_rounded_once_where_singles_stand_in() {
    let brain = |value| u128::from(rounded("bf16", value, "rn"));
    let above_a_tie = 1.0 + 2f64.powi(-8) + 2f64.powi(-40);
    let fma = "call bfloat @llvm.fma.bf16(bfloat %0, bfloat %1, bfloat %2)";
    let cases = [
        ("fptrunc double %0 to bfloat", vec!["f64"], vec![above_a_tie.to_bits().into()], 1.0 + 2f64.powi(-7)),
        ("uitofp i32 %0 to bfloat", vec!["i32"], vec![0x4040_0001], 2f64.powi(30) + 2f64.powi(23)),
        (fma, vec!["bf16"; 3], [17.0, 17.0, 1e-30].map(brain).into(), 290.0),
    ];
    for (text, parameters, arguments, expected) in cases {
        let code = lowered(&[Operation { text: text.into(), parameters, result: "bf16" }], "sm_70");
        assert_eq!(number("bf16", Function::new(&code[0]).run(&arguments) as u64), expected, "{text}");
    }
}

mod with_llvm {
    use std::fmt::Write;

    use ptx_opt_tests::tools::llvm;

    use super::*;

    const FLOATS: [&str; 4] = ["f16", "bf16", "f32", "f64"];

    fn width(word: &str) -> u32 {
        word.trim_start_matches(char::is_alphabetic).parse().unwrap()
    }

    fn operations(float: &'static str) -> Vec<Operation> {
        let (ty, mut all) = (type_named(float), Vec::new());
        let mut add = |text, parameters: &[_], result| {
            all.push(Operation { text, parameters: parameters.into(), result })
        };
        for name in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
            add(format!("{name} {ty} %0, %1"), &[float; 2], float);
        }
        add(format!("fneg {ty} %0"), &[float], float);
        add(format!("fdiv {ty} 1.0, %0"), &[float], float);
        for test in "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno".split(' ') {
            add(format!("fcmp {test} {ty} %0, %1"), &[float; 2], "i1");
        }
        let by_count =
            ["fabs floor ceil trunc rint roundeven round", "copysign minnum maxnum minimum maximum", "fma"];
        for (count, names) in (1..).zip(by_count) {
            let arguments = Vec::from_iter((0..count).map(|at| format!("{ty} %{at}"))).join(", ");
            for name in names.split(' ') {
                add(format!("call {ty} @llvm.{name}.{float}({arguments})"), &vec![float; count], float);
            }
        }
        for class in 0..10 {
            add(format!("call i1 @llvm.is.fpclass.{float}({ty} %0, i32 {})", 1 << class), &[float], "i1");
        }
        for other in FLOATS.into_iter().filter(|&it| width(it) != width(float)) {
            let name = if width(other) > width(float) { "fpext" } else { "fptrunc" };
            add(format!("{name} {ty} %0 to {}", type_named(other)), &[float], other);
        }
        for integer in ["i1", "i8", "i16", "i24", "i32", "i48", "i64", "i128"] {
            for sign in ['s', 'u'] {
                add(format!("{sign}itofp {integer} %0 to {ty}"), &[integer], float);
                add(format!("fpto{sign}i {ty} %0 to {integer}"), &[float], integer);
                if integer != "i128" {
                    add(
                        format!("call {integer} @llvm.fpto{sign}i.sat.{integer}.{float}({ty} %0)"),
                        &[float],
                        integer,
                    );
                }
            }
        }
        all
    }

    /// The first few are the most special. Many lie at or beside a tie of some format.
    fn samples(word: &str) -> Vec<u128> {
        let tops = [0, 7, 8, 15, 23, 30, 31, 47, 62, 63, 64, 100, 126, 127];
        let ties =
            tops.into_iter().flat_map(|top| [8, 11, 24, 53].map(|precision| (1u128 << top, precision)));
        let ties = ties.flat_map(|(top, precision)| [top + (top >> precision), top + 3 * (top >> precision)]);
        let mut all = match word {
            _ if word.starts_with('i') => {
                let near =
                    ties.flat_map(|tie| [tie - 1, tie, tie + 1]).flat_map(|it| [it, it.wrapping_neg()]);
                Vec::from_iter(near.map(|it| it & (u128::MAX >> (128 - width(word)))))
            }
            _ => {
                let (bits, sign) = (|value| u128::from(rounded(word, value, "rn")), 1 << (width(word) - 1));
                let special = [0.0, 17.0, 1e-30, f64::NAN, f64::INFINITY, 0.1, 1.0].map(bits);
                let extreme = [1, bits(f64::INFINITY) - 1];
                let plain = ties.map(|it| it as f64).chain([0.5, 1.5, 2.5, 65520.0, 3e-8, 1e-40]).map(bits);
                let near = plain.filter(|&it| it > 0 && it < extreme[1]).flat_map(|it| [it - 1, it, it + 1]);
                special.into_iter().chain(extreme).chain(near).flat_map(|it| [it, it | sign]).collect()
            }
        };
        let mut seen = std::collections::HashSet::new();
        all.retain(|&it| seen.insert(it));
        all
    }

    fn inputs(operation: &Operation) -> Vec<Vec<u128>> {
        let (count, mut samples) = (operation.parameters.len(), samples(operation.parameters[0]));
        samples.truncate(match count {
            _ if operation.text.contains("fpclass") || operation.text.starts_with("fcmp") => 18,
            1 => usize::MAX,
            2 => 18,
            _ => 10,
        });
        (0..count).fold(vec![Vec::new()], |all, _| {
            all.iter().flat_map(|start| samples.iter().map(move |&it| [&start[..], &[it]].concat())).collect()
        })
    }

    /// What LLVM folds each case to. `None` is poison.
    fn folded(operations: &[Operation], inputs: &[Vec<Vec<u128>>]) -> Vec<Option<u128>> {
        let mut source = "define void @all(ptr %p) {\n".to_owned();
        let cases = operations
            .iter()
            .zip(inputs)
            .flat_map(|(it, inputs)| inputs.iter().map(move |input| (it, input)));
        for (id, (Operation { text, parameters, result }, input)) in cases.enumerate() {
            let text =
                parameters.iter().zip(input).enumerate().fold(text.clone(), |text, (at, (word, bits))| {
                    text.replace(
                        &format!("%{at}"),
                        &format!("bitcast (i{} {bits} to {})", width(word), type_named(word)),
                    )
                });
            // LLVM folds no intrinsic of one `bfloat` to another, but their results as singles are exact.
            let text = match (&parameters[..], *result) {
                (["bf16"], "bf16") if text.starts_with("call") => {
                    let name = text.split('.').nth(1).unwrap();
                    let wide = format!("bitcast (i32 {} to float)", input[0] << 16);
                    _ = writeln!(source, "%w{id} = call float @llvm.{name}.f32(float {wide})");
                    format!("fptrunc float %w{id} to bfloat")
                }
                _ => text,
            };
            let (ty, bits) = (type_named(result), width(result));
            _ = writeln!(
                source,
                "%r{id} = {text}\n%b{id} = bitcast {ty} %r{id} to i{bits}\nstore i{bits} %b{id}, ptr %p"
            );
        }
        let output = llvm("opt-22", &["-S", "-passes=instsimplify"], &(source + "ret void\n}")).unwrap();
        let stored =
            output.lines().filter_map(|line| line.trim().strip_prefix("store ")?.split([' ', ',']).nth(1));
        let bits = |value: &str| match value {
            "poison" => None,
            "true" | "false" => Some((value == "true").into()),
            _ => Some(value.parse::<i128>().unwrap_or_else(|_| panic!("{value} is not folded")) as u128),
        };
        stored.map(bits).collect()
    }

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn each_operation_gives_what_llvm_folds_it_to() {
        let operations = Vec::from_iter(FLOATS.into_iter().flat_map(operations));
        let inputs = Vec::from_iter(operations.iter().map(inputs));
        let folded = folded(&operations, &inputs);
        assert_eq!(folded.len(), inputs.iter().map(Vec::len).sum::<usize>());
        for architecture in ["sm_70", "sm_80", "sm_90"] {
            let mut folded = folded.iter();
            for ((operation, inputs), code) in
                operations.iter().zip(&inputs).zip(lowered(&operations, architecture))
            {
                let (function, Operation { text, result, .. }) = (Function::new(&code), operation);
                let is_nan = |bits: u128| !result.starts_with('i') && number(result, bits as u64).is_nan();
                let plain =
                    |bits: u128| (!is_nan(bits)).then_some(bits & (u128::MAX >> (128 - width(result))));
                for (input, expected) in inputs.iter().zip(&mut folded) {
                    let found = plain(function.run(input));
                    assert!(
                        expected.is_none_or(|it| plain(it) == found),
                        "{text} of {input:x?} gives {found:x?}, not {expected:x?}, on {architecture}"
                    );
                }
            }
        }
    }
}
