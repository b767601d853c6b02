//! What `compile` makes of floats, intrinsics, calls, variables and atomics, mostly beside what `llc` makes.

mod accumulators;
mod assembly;
mod atomics;
mod cuda;
mod evaluator;
mod floats;
mod idioms;
mod kernels;
mod passing;
mod refusals;
mod rounding;
mod spaces;
mod table;
mod targets;
mod variables;

use std::collections::HashMap;

use ptx_opt::{CompileOptions, Level};
use ptx_opt_tests::ir::{compile_with, options};
use ptx_opt_tests::tools::llvm;
use regex::Regex;

const FLUSHING: &str = r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#;
const SHORT_POINTERS: &str =
    r#"target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p7:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64""#;

fn naive_options(architecture: &str) -> CompileOptions {
    let mut options = options();
    (options.architecture, options.optimize.level) = (Some(architecture.into()), Level::Off);
    options
}

/// At `-O0`.
fn lower(source: &str, architecture: &str) -> String {
    compile_with(source, &naive_options(architecture))
}

fn llc(source: &str, architecture: &str) -> String {
    llc_for(source, architecture, "87")
}

fn llc_for(source: &str, architecture: &str, version: &str) -> String {
    let arguments =
        ["-mtriple=nvptx64-nvidia-cuda", &format!("-mcpu={architecture}"), &format!("-mattr=+ptx{version}")];
    llvm("llc-22", &arguments, source).unwrap_or_else(|error| panic!("{error}"))
}

/// The statements of each function by its name, with single spaces. A label is one of them.
fn bodies(ptx: &str) -> HashMap<String, Vec<String>> {
    let ptx = Regex::new("//.*").unwrap().replace_all(ptx, "");
    let function =
        Regex::new(r"(?s)\.(?:func|entry)\s+(?:\([^)]*\)\s*)?([^\s(]+)\([^;{]*\{(.*?)\n\}").unwrap();
    let statements = |body: &str| {
        let body = body.replace(":\n", ":;");
        let all = body.split(';').map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
        all.filter(|it| !it.is_empty() && !it.starts_with(".reg")).collect()
    };
    function.captures_iter(&ptx).map(|found| (found[1].to_owned(), statements(&found[2]))).collect()
}

/// Each function must have been compared on some run.
fn assert_alike(theirs: &str, ours: &str) {
    let verification = ptx_opt::verify(theirs, ours, &options().optimize).unwrap();
    assert_eq!(verification.difference, None);
    assert!(!verification.functions.is_empty());
    verification.functions.iter().for_each(|it| assert!(it.conclusive_runs > 0, "{}", it.name));
}

/// Each match of a pattern, with spaces between them.
fn matches(pattern: &str, text: &str) -> String {
    Vec::from_iter(Regex::new(pattern).unwrap().find_iter(text).map(|it| it.as_str())).join(" ")
}

/// A type, by what the name of an overloaded intrinsic calls it.
fn type_named(word: &str) -> String {
    match word {
        "f16" => "half".into(),
        "bf16" => "bfloat".into(),
        "f32" => "float".into(),
        "f64" => "double".into(),
        _ if word.starts_with('p') => format!("ptr addrspace({})", &word[1..]),
        _ if word.starts_with('v') => {
            let lane = word[1..].trim_start_matches(|it: char| it.is_ascii_digit());
            format!("<{} x {}>", &word[1..word.len() - lane.len()], type_named(lane))
        }
        _ => word.into(),
    }
}
