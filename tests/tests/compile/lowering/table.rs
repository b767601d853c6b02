//! The table of intrinsics.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use ptx_opt_lower::{Intrinsic, Parameter, ParameterKind, intrinsics};
use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::tools::assemble;

use super::{SHORT_POINTERS, lower, naive_options, type_named};

const OVERLOADED: [&str; 7] =
    ["texsurf.", "atomic.", "matrix.", ".load.", ".store.", "tensormap.replace", "prefetch.tensormap"];

/// Each form, and one that takes any pointer once for each space that it can name.
fn instances() -> Vec<Intrinsic> {
    let instances = intrinsics().flat_map(|it| {
        let spaces: &[&str] = match it.parameters.iter().any(|parameter| parameter.ty == "p") {
            false => return vec![it],
            true if it.template.contains("<shared>") => &["p0", "p3"],
            true => &["p0", "p1", "p3"],
        };
        let in_space = |&space: &&str| {
            let mut instance = it.clone();
            instance.parameters.iter_mut().filter(|it| it.ty == "p").for_each(|it| it.ty = space.into());
            instance
        };
        spaces.iter().map(in_space).collect()
    });
    instances.collect()
}

fn constraint(word: &str) -> char {
    match word {
        "i1" => 'b',
        "i16" | "f16" | "bf16" => 'h',
        "i128" => 'q',
        "i64" | "f64" => 'l',
        _ if word.starts_with('p') && word != "p6" => 'l',
        _ => 'r',
    }
}

/// How many lanes a vector has, and their type, if each is an operand of its own.
fn listed_lanes(word: &str) -> Option<(usize, &str)> {
    let (count, lane) = word.strip_prefix('v')?.split_at_checked(word.len().checked_sub(4)?)?;
    Some((count.parse().ok().filter(|_| lane.ends_with("32"))?, lane))
}

/// Instructions that make `%NAME`. A comment in the output says which register holds it.
fn input(name: &str, label: &str, word: &str) -> String {
    let ty = type_named(word);
    let Some((count, lane)) = listed_lanes(word) else {
        return format!(
            "%{name} = call {ty} asm sideeffect \"// {label} is $0\", \"={}\"()\n",
            constraint(word)
        );
    };
    let vector = |lanes: usize| match lanes {
        0 => "poison".to_owned(),
        _ if lanes == count => format!("%{name}"),
        _ => format!("%{name}.first{lanes}"),
    };
    let insert = |at: usize| {
        let (old, new, element) = (vector(at), vector(at + 1), type_named(lane));
        input(&format!("{name}.{at}"), &format!("{label}_{at}"), lane)
            + &format!("{new} = insertelement {ty} {old}, {element} %{name}.{at}, i32 {at}\n")
    };
    (0..count).map(insert).collect()
}

/// The same for instructions that use it.
fn output(name: &str, label: &str, word: &str) -> String {
    let ty = type_named(word);
    let Some((count, lane)) = listed_lanes(word) else {
        return format!(
            "call void asm sideeffect \"// {label} is $0\", \"{}\"({ty} %{name})\n",
            constraint(word)
        );
    };
    let extract = |at: usize| {
        format!("%{name}.{at} = extractelement {ty} %{name}, i32 {at}\n")
            + &output(&format!("{name}.{at}"), &format!("{label}_{at}"), lane)
    };
    (0..count).map(extract).collect()
}

/// Instructions that call it, with constants that `ptxas` allows.
fn call(intrinsic: &Intrinsic, id: usize, with_constants: bool) -> String {
    let (mut text, mut arguments) = (String::new(), Vec::new());
    let is_one_of = |families: &[&str]| families.iter().any(|family| intrinsic.name.contains(family));
    for (at, Parameter { ty: word, kind }) in intrinsic.parameters.iter().enumerate() {
        let value = match (kind, word.as_str()) {
            (ParameterKind::Flag(bits), _) => bits.to_string(),
            (ParameterKind::Constant, _) if is_one_of(&["setmaxnreg", "fence"]) => "128".into(),
            (ParameterKind::Constant, _) if is_one_of(&["mma.sp.m", "mma.sp.ordered"]) => "0".into(),
            (ParameterKind::Constant, _) => "1".into(),
            // A barrier counts whole warps, and tensor memory has columns in that unit.
            (_, "i32") if with_constants && at == 1 && is_one_of(&["nvvm.barrier", "alloc"]) => "32".into(),
            (_, "i32") if with_constants && is_one_of(&["async.bulk"]) => "16".into(),
            (_, "i32") if with_constants => "1".into(),
            _ if with_constants => "zeroinitializer".into(),
            _ => {
                text += &input(&format!("a{id}.{at}"), &format!("in{at}"), word);
                format!("%a{id}.{at}")
            }
        };
        arguments.push(format!("{} {value}", type_named(word)));
    }
    let types = Vec::from_iter(intrinsic.results.iter().map(|word| type_named(word)));
    // Readers work out the types at the end of an overloaded name, but one name cannot have two signatures.
    let is_overloaded = OVERLOADED.iter().any(|family| intrinsic.name.contains(family));
    let pointer = intrinsic.parameters.iter().find(|it| is_overloaded && it.ty.starts_with('p'));
    let suffix = pointer.map_or(String::new(), |pointer| format!(".{}", pointer.ty));
    let (whole, call) =
        (types.join(", "), format!("@llvm.{}{suffix}({})", intrinsic.name, arguments.join(", ")));
    _ = match types.len() {
        0 => writeln!(text, "call void {call}"),
        1 => writeln!(text, "%r{id}.0 = call {whole} {call}"),
        _ => writeln!(text, "%r{id} = call {{{whole}}} {call}"),
    };
    for (at, word) in intrinsic.results.iter().enumerate() {
        if types.len() > 1 {
            _ = writeln!(text, "%r{id}.{at} = extractvalue {{{whole}}} %r{id}, {at}");
        }
        text += &output(&format!("r{id}.{at}"), &format!("out{at}"), word);
    }
    text
}

/// The least architecture that it says will do.
fn least_architecture(intrinsic: &Intrinsic) -> String {
    let words = || intrinsic.needs.split(' ');
    let numbers =
        words().filter_map(|word| word.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok());
    match words().any(|word| word.ends_with(['a', 'f']) || word == "specific") {
        true => format!("sm_{}a", numbers.fold(90, u32::max)),
        false => format!("sm_{}", numbers.fold(70, u32::max)),
    }
}

/// The attributes that ask for no more than it says that it needs.
fn least_target(intrinsic: &Intrinsic) -> String {
    let versions = intrinsic.needs.split(' ').filter(|word| word.starts_with(['7', '8', '9']));
    let version = versions
        .fold(if intrinsic.parameters.iter().any(|it| it.ty == "i128") { "8.3" } else { "6.0" }, Ord::max);
    format!(
        r#""target-cpu"="{}" "target-features"="+ptx{}""#,
        least_architecture(intrinsic),
        version.replace('.', "")
    )
}

#[test]
fn no_form_is_there_twice() {
    let mut forms = HashSet::new();
    intrinsics()
        .for_each(|it| assert!(forms.insert((it.name.clone(), it.results, it.parameters)), "{}", it.name));
}

#[test]
fn tensor_memory_is_a_number_that_only_its_instructions_follow() {
    let source = "define void @f(ptr addrspace(3) %slot) {
        %base = load ptr addrspace(6), ptr addrspace(3) %slot
        %at = getelementptr i8, ptr addrspace(6) %base, i32 16
        %v = call <2 x i32> @llvm.nvvm.tcgen05.ld.32x32b.x2(ptr addrspace(6) %at, i1 false)
        call void @llvm.nvvm.tcgen05.wait.ld()
        store <2 x i32> %v, ptr addrspace(3) %slot
        ret void
    }";
    let ptx = lower(source, "sm_100a");
    assert!(ptx.contains("ld.shared.b32") && ptx.contains("tcgen05.ld.sync.aligned.32x32b.x2.b32"), "{ptx}");
    for (from, to, architecture, fault) in [
        ("", "", "sm_120a", "needs sm_100a or one of its family"),
        ("%v, ptr addrspace(3) %slot", "%v, ptr addrspace(6) %at", "sm_100a", "tensor memory"),
        (
            "call void @llvm.nvvm.tcgen05.wait.ld()",
            "%p = addrspacecast ptr addrspace(6) %at to ptr",
            "sm_100a",
            "tensor memory",
        ),
    ] {
        let error = ptx_opt::compile(source.replacen(from, to, 1), &naive_options(architecture)).unwrap_err();
        assert!(error.message.contains(fault), "{error}");
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn each_assembles_for_the_least_target_that_it_accepts() {
    let mut bodies = BTreeMap::<_, String>::new();
    for (id, intrinsic) in instances().iter().enumerate() {
        let calls = call(intrinsic, 2 * id, false) + &call(intrinsic, 2 * id + 1, true);
        // All the instructions of a kernel must be for groups of one size.
        let is_for_pairs = intrinsic.template.contains("cta_group::2");
        // All the textures of a module must have samplers, or none.
        let is_unified = intrinsic.name.contains(".unified.");
        *bodies.entry((least_target(intrinsic), [is_for_pairs, is_unified])).or_default() += &calls;
    }
    let mut faults = Vec::new();
    for ((target, _), body) in bodies {
        // It starts with `exit`, so `ptxas` checks each instruction and then has nothing to do.
        let source = format!(
            "{SHORT_POINTERS}\ndefine ptx_kernel void @all() {target} {{\ncall void @llvm.nvvm.exit()\n{body}ret void\n}}"
        );
        // It remarks that it ignores `setmaxnreg` in code that is still to be linked.
        let fault = assemble(&compile_naively(&source)).err().filter(|it| !it.starts_with("exit status: 0"));
        faults.extend(fault.map(|fault| format!("{target}\n{fault}")));
    }
    assert!(faults.is_empty(), "{}", faults.concat());
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn references_to_textures_and_surfaces_assemble() {
    let source = r#"@image = addrspace(1) global i64 0
    @canvas = internal addrspace(1) global i64 0
    declare {float, float, float, float} @llvm.nvvm.tex.1d.v4f32.s32(i64, i64, i32)
    define ptx_kernel void @k(i32 %i) {
        %from = call i64 @llvm.nvvm.texsurf.handle.internal.p1(ptr addrspace(1) @image)
        %texel = call {i32, i32, i32, i32} @llvm.nvvm.tex.unified.1d.v4s32.s32(i64 %from, i32 %i)
        %red = extractvalue {i32, i32, i32, i32} %texel, 0
        %to = call i64 @llvm.nvvm.texsurf.handle.internal.p1(ptr addrspace(1) @canvas)
        call void @llvm.nvvm.sust.b.1d.i32.trap(i64 %to, i32 %i, i32 %red)
        ret void
    }
    !nvvm.annotations = !{!0, !1}
    !0 = !{ptr addrspace(1) @image, !"texture", i32 1}
    !1 = !{ptr addrspace(1) @canvas, !"surface", i32 1}"#;
    let ptx = compile(source);
    assert!(
        ptx.contains(".visible .global .texref image;") && ptx.contains(".global .surfref canvas;"),
        "{ptx}"
    );
    // A form with a sampler is declared, but not called.
    assert!(!ptx.contains("texmode_independent"), "{ptx}");
    assemble(&ptx).unwrap();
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
    use std::collections::BTreeSet;

    use regex::{Captures, Regex};

    use super::*;
    use crate::lowering::llc_for;

    /// The code of each function, with its operands named after the comments.
    fn listings(ptx: &str) -> Vec<String> {
        let comment = Regex::new(r"// ((?:in|out)[\d_]+) is (%\w+)").unwrap();
        let noise = Regex::new(r"(?m)//.*|^\s*(\.reg .*<\d+>;|ret;|mov.b32 \{%rs.*)").unwrap();
        let default = Regex::new(r"\.(release|acquire)\.cta\.shared").unwrap();
        let register = Regex::new(r"%(p|rs|r|rd|rq)\d+").unwrap();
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
        // It first casts the older forms of these to address space 7, and takes a handle only from a variable.
        let is_converted = |it: &Intrinsic| {
            let is_shared = |ty: &String| ty == "p3";
            let is_for_cluster = it.template.starts_with("mapa")
                || it.template.contains(".shared::cluster.") && it.name.contains("bulk");
            is_for_cluster && is_shared(it.results.first().unwrap_or(&it.parameters[0].ty))
                || it.name.contains("texsurf")
        };
        let mut by_architecture = BTreeMap::<_, Vec<_>>::new();
        for intrinsic in instances().into_iter().filter(|it| !is_misread(it) && !is_converted(it)) {
            let least = least_architecture(&intrinsic);
            let architecture =
                ["sm_120", "sm_100"].into_iter().find(|it| least.starts_with(it)).unwrap_or("sm_90");
            by_architecture.entry(format!("{architecture}a")).or_default().push(intrinsic);
        }
        let mut rows = String::new();
        for (architecture, all) in by_architecture {
            let function =
                |(id, it)| format!("define void @f{id}() {{\n{}ret void\n}}\n", call(it, 0, false));
            let source = String::from_iter(all.iter().enumerate().map(function));
            let mut options = naive_options(&architecture);
            options.ptx_version = Some("8.8".into());
            let theirs = listings(&llc_for(&source, &architecture, "88"));
            let ours = listings(&ptx_opt_tests::ir::compile_with(&source, &options));
            assert_eq!((theirs.len(), ours.len()), (all.len(), all.len()));
            for (it, (theirs, ours)) in all.iter().zip(theirs.iter().zip(&ours)).filter(|(_, (a, b))| a != b)
            {
                _ = writeln!(rows, "{}\n  llc:  {theirs}\n  ours: {ours}", it.name);
            }
        }
        insta::assert_snapshot!("differences", rows);
    }

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn llvm_has_no_others_than_these() {
        // Only the library lists them, and Debian has it here.
        let library =
            std::fs::read(format!("/usr/lib/{}-linux-gnu/libLLVM.so.22.1", std::env::consts::ARCH)).unwrap();
        let name = regex::bytes::Regex::new(r"llvm\.(nvvm\.[\w.]*\w)\x00").unwrap();
        let names = name.captures_iter(&library).map(|found| String::from_utf8_lossy(&found[1]).into_owned());
        let theirs = BTreeSet::from_iter(names);
        // An overloaded one has its types after its name.
        let stem = |name: String| match name.rsplit_once('.') {
            Some((stem, _)) if !theirs.contains(&name) => stem.to_owned(),
            _ => name,
        };
        let ours = BTreeSet::from_iter(intrinsics().map(|it| stem(it.name)));
        // These are lowered by code.
        let is_missing = |name: &&str| !name.starts_with("nvvm.ldu.") && *name != "nvvm.reflect";
        let missing = Vec::from_iter(theirs.difference(&ours).map(String::as_str).filter(is_missing));
        insta::assert_snapshot!(
            "missing",
            format!("{} of {}\n{}", missing.len(), theirs.len(), missing.join("\n"))
        );
    }
}
