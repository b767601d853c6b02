//! The table of intrinsics.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use ptx_opt_lower::{Intrinsic, intrinsics};
use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::tools::assemble;

use super::{SHORT_POINTERS, type_named};

/// Each intrinsic, and one that takes any pointer once for each space that it can name.
fn instances() -> Vec<Intrinsic> {
    let instances = intrinsics().flat_map(|it| {
        let spaces: &[&str] = match it.parameters.iter().any(|word| word == "p") {
            false => return vec![it],
            true if it.template.contains("<shared>") => &["p0", "p3"],
            true => &["p0", "p1", "p3"],
        };
        let in_space = |space: &&str| Intrinsic {
            name: format!("{}.{space}", it.name),
            parameters: it
                .parameters
                .iter()
                .map(|word| if word == "p" { *space } else { word }.into())
                .collect(),
            ..it.clone()
        };
        spaces.iter().map(in_space).collect()
    });
    instances.collect()
}

fn constraint(word: &str) -> char {
    match word {
        "i1" => 'b',
        "i16" | "f16" | "bf16" => 'h',
        "i64" | "f64" => 'l',
        _ if word.starts_with('p') => 'l',
        _ => 'r',
    }
}

/// Instructions that call it. Comments in the output say which register holds each operand.
fn call(intrinsic: &Intrinsic, id: usize, with_constants: bool) -> String {
    let (mut text, mut arguments) = (String::new(), Vec::new());
    for (at, word) in intrinsic.parameters.iter().enumerate() {
        let (ty, letter) = (type_named(word.trim_start_matches('#')), constraint(word));
        arguments.push(match word.as_str() {
            "#i32" => "i32 128".to_owned(),
            _ if word.starts_with('#') => format!("{ty} 1"),
            // A barrier counts whole warps.
            "i32" if with_constants && at == 1 && intrinsic.name.starts_with("nvvm.barrier") => {
                "i32 32".to_owned()
            }
            "i32" if with_constants => "i32 1".to_owned(),
            _ if with_constants => format!("{ty} zeroinitializer"),
            _ => {
                _ = writeln!(
                    text,
                    r#"%a{id}.{at} = call {ty} asm sideeffect "// in{at} is $0", "={letter}"()"#
                );
                format!("{ty} %a{id}.{at}")
            }
        });
    }
    let types = Vec::from_iter(intrinsic.results.iter().map(|word| type_named(word)));
    let (whole, call) = (types.join(", "), format!("@llvm.{}({})", intrinsic.name, arguments.join(", ")));
    _ = match types.len() {
        0 => writeln!(text, "call void {call}"),
        1 => writeln!(text, "%r{id}.0 = call {whole} {call}"),
        _ => writeln!(text, "%r{id} = call {{{whole}}} {call}"),
    };
    for (at, (ty, word)) in types.iter().zip(&intrinsic.results).enumerate() {
        if types.len() > 1 {
            _ = writeln!(text, "%r{id}.{at} = extractvalue {{{whole}}} %r{id}, {at}");
        }
        let letter = constraint(word);
        _ = writeln!(text, r#"call void asm sideeffect "// out{at} is $0", "{letter}"({ty} %r{id}.{at})"#);
    }
    text
}

/// The attributes that ask for no more than it says that it needs.
fn least_target(intrinsic: &Intrinsic) -> String {
    let needs = intrinsic.needs.replace("specific", "sm_90a");
    let greatest = |start, least| needs.split(' ').filter(|it| it.starts_with(start)).fold(least, Ord::max);
    let (architecture, version) = (greatest(&['s'][..], "sm_70"), greatest(&['7', '8', '9'][..], "6.0"));
    format!(r#""target-cpu"="{architecture}" "target-features"="+ptx{}""#, version.replace('.', ""))
}

#[test]
fn no_name_is_there_twice() {
    let mut names = HashSet::new();
    intrinsics().for_each(|it| assert!(names.insert(it.name.clone()), "{}", it.name));
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn each_assembles_for_the_least_target_that_it_accepts() {
    let mut bodies = BTreeMap::<String, String>::new();
    for (id, intrinsic) in instances().iter().enumerate() {
        let calls = call(intrinsic, 2 * id, false) + &call(intrinsic, 2 * id + 1, true);
        *bodies.entry(least_target(intrinsic)).or_default() += &calls;
    }
    for (target, body) in bodies {
        // It starts with `exit`, so `ptxas` checks each instruction and then has nothing to do.
        let source = format!(
            "{SHORT_POINTERS}\ndefine ptx_kernel void @all() {target} {{\ncall void @llvm.nvvm.exit()\n{body}ret void\n}}"
        );
        // It remarks that it ignores `setmaxnreg` in code that is still to be linked.
        let fault = assemble(&compile_naively(&source)).err().filter(|it| !it.starts_with("exit status: 0"));
        assert_eq!(fault, None, "{target}");
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn constants_in_a_vector_of_operands_assemble_when_optimized() {
    let source = "define ptx_kernel void @k(ptr %p) {
        %d = call {i32, i32} @llvm.nvvm.mma.m8n8k16.row.col.s8(i32 1, i32 2, i32 0, i32 0)
        store {i32, i32} %d, ptr %p
        ret void
    }";
    assemble(&compile(source)).unwrap();
}

mod with_llvm {
    use regex::{Captures, Regex};

    use super::*;
    use crate::lowering::{llc, lower};

    /// The code of each function, with its operands named after the comments.
    fn listings(ptx: &str) -> Vec<String> {
        let comment = Regex::new(r"// ((?:in|out)\d+) is (%\w+)").unwrap();
        let noise = Regex::new(r"(?m)//.*|^\s*(\.reg .*<\d+>;|ret;|mov.b32 \{%rs.*)").unwrap();
        let default = Regex::new(r"\.(release|acquire)\.cta\.shared").unwrap();
        let register = Regex::new(r"%(p|rs|r|rd)\d+").unwrap();
        let listing = |function: &str| {
            let body = function.split_once('{').unwrap().1.rsplit_once('}').unwrap().0;
            let names = BTreeMap::from_iter(
                comment.captures_iter(body).map(|it| (it[2].to_owned(), it[1].to_owned())),
            );
            let code = noise.replace_all(body, "");
            let code = default.replace_all(&code, ".shared").replace("add.s", "add.u").replace(",{", ", {");
            let named = register
                .replace_all(&code, |it: &Captures| names.get(&it[0]).map_or("own", |it| it).to_owned());
            Vec::from_iter(named.split_whitespace())
                .join(" ")
                .replace(" ;", ";")
                .replace("{ ", "{")
                .replace(" }", "}")
        };
        ptx.split(".visible .func").skip(1).map(listing).collect()
    }

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn each_is_the_instruction_that_llc_picks_but_for_these() {
        // `llc` takes the address of these to be generic, whatever its type.
        let is_misread = |it: &Intrinsic| it.name.contains(".gen.") && !it.name.ends_with(".p0");
        let all = Vec::from_iter(instances().into_iter().filter(|it| !is_misread(it)));
        let functions = all
            .iter()
            .enumerate()
            .map(|(id, it)| format!("define void @f{id}() {{\n{}ret void\n}}\n", call(it, 0, false)));
        let source = String::from_iter(functions);
        let (theirs, ours) = (listings(&llc(&source, "sm_90a")), listings(&lower(&source, "sm_90a")));
        assert_eq!((theirs.len(), ours.len()), (all.len(), all.len()));
        let differing = all.iter().zip(theirs.iter().zip(&ours)).filter(|(_, (theirs, ours))| theirs != ours);
        let rows =
            differing.map(|(it, (theirs, ours))| format!("{}\n  llc:  {theirs}\n  ours: {ours}\n", it.name));
        insta::assert_snapshot!("differences", String::from_iter(rows));
    }
}
