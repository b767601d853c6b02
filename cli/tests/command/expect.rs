//! `--expect` and `--expect-file`, in each command that takes them.

use std::fs;

use serde_json::{Value, json};

use crate::{folder_with, pipe, run};

/// `divide` gains much from knowing `size`, and `mask` one instruction.
const MODULE: &str = "\
.version 8.0
.target sm_90
.address_size 64
.entry divide(.param .u64 out, .param .u32 size)
{
    .reg .b32 x, n;
    .reg .b64 p;
    ld.param.u64 p, [out];
    ld.param.u32 n, [size];
    mov.u32 x, %tid.x;
    div.u32 x, x, n;
    st.global.u32 [p], x;
    ret;
}
.entry mask(.param .u64 out, .param .u32 size)
{
    .reg .b32 n;
    .reg .b64 p;
    ld.param.u64 p, [out];
    ld.param.u32 n, [size];
    and.b32 n, n, 255;
    st.global.u32 [p], n;
    ret;
}
";
const SIZE: &str = "--expect=divide:size == 64";

/// Whether the first kernel stores a quotient twice, and one of them is a shift.
fn has_both_versions(output: &str) -> bool {
    let kernel = output.split(".entry").nth(1).unwrap();
    kernel.matches("st.global").count() == 2 && kernel.contains("shr.")
}

fn report(flags: &[&str], ptx: &str) -> Value {
    serde_json::from_str(&pipe(&[&["explain", "--format=json"], flags].concat(), ptx).1).unwrap()
}

#[test]
fn a_kernel_gets_a_copy_and_means_the_same_without_the_facts() {
    let (status, output, errors) = pipe(&[SIZE, "--verify", "--stats"], MODULE);
    assert!(status == 0 && has_both_versions(&output) && !output.contains("assumes"), "{errors}{output}");
    assert!(errors.contains("1  expected") && !errors.contains("note"), "{errors}");
    let folder = folder_with("a.ptx", MODULE);
    assert_eq!(run(folder.path(), &["verify", "a.ptx", "-"], &output).0, 0);
}

#[test]
fn verify_tries_launches_that_meet_the_facts_and_others() {
    let folder = folder_with("a.ptx", MODULE);
    let output = pipe(&[SIZE], MODULE).1;
    let verify = |new: &str| run(folder.path(), &["verify", "a.ptx", "-", SIZE], new).0;
    assert_eq!(verify(&output), 0);
    assert_eq!(verify(&output.replace("shr.u32", "shl.b32")), 3, "a wrong copy");
    assert_eq!(verify(&output.replacen("[p]", "[p+4]", 1)), 3, "wrong general code");
}

#[test]
fn a_kernel_without_a_copy_gets_a_note() {
    let late_declaration = MODULE.replace("    ret;", "    .reg .b32 late;\n    ret;");
    for (ptx, fact, note) in [
        (MODULE, "mask:size < 256", "`mask` gets no copy for the expected facts: they would save less"),
        (&late_declaration, "divide:size == 64", "code that cannot appear twice"),
    ] {
        let (status, output, errors) = pipe(&["--expect", fact], ptx);
        assert_eq!((status, output), (0, pipe(&[], ptx).1));
        assert!(errors.contains(note), "{errors}");
        let report = report(&["--expect", fact], ptx);
        assert!(report["notes"][0].as_str().unwrap().contains(note), "{}", report["notes"]);
        assert_eq!(report["copies"], json!([]));
    }
}

#[test]
fn a_bad_fact_is_named_with_its_cause() {
    for (flags, message) in [
        (
            &["--expect=dereferenceable(out, 16)"][..],
            "cannot expect `dereferenceable(out, 16)`: no code can test it",
        ),
        (&[SIZE, "--expect=size != 0"], "cannot expect `size != 0`: expected `== N`"),
        (&["--expect=param2 == 1"], "cannot expect `param2 == 1`: it matches nothing"),
        (
            &[SIZE, "--assume=size < 9"],
            "cannot expect `divide:size == 64`: in `divide`, it contradicts `size < 9`",
        ),
        (&[SIZE, "--assume=size < 0"], "cannot assume `size < 0`"),
        (&["--expect=size < 0", "-O0"], "cannot expect `size < 0`"),
        (&[SIZE, "--check-assumptions"], "needs '--assume'"),
        (&["--expect-file=-"], "standard input"),
    ] {
        let (status, output, errors) = pipe(flags, MODULE);
        assert!(status == 2 && output.is_empty() && errors.contains(message), "{flags:?}: {errors}");
    }
}

#[test]
fn a_file_of_facts_is_read_and_blamed_by_its_line() {
    let folder = folder_with("in.ptx", MODULE);
    fs::write(folder.path().join("assumed"), "out % 4 == 0\nntid.y == 1\n").unwrap();
    let with =
        |flags: &[&str], facts| run(folder.path(), &[&["in.ptx", "--expect-file=-"], flags].concat(), facts);
    assert_eq!(with(&[], "# The usual size\ndivide:size == 64\n"), pipe(&[SIZE], MODULE));
    let (status, _, errors) = with(&["--assume-file=assumed"], "\n\nsize == 64\nparam9 == 1");
    assert!(status == 1 && errors.starts_with("<stdin>:4: error: cannot expect `param9 == 1`"), "{errors}");
}

#[test]
fn assumptions_hold_in_both_versions_and_only_they_are_checked() {
    let flags = [SIZE, "--assume=divide:out % 16 == 0", "--check-assumptions", "--verify"];
    let (status, output, errors) = pipe(&flags, MODULE);
    assert!(status == 0 && has_both_versions(&output), "{errors}{output}");
    assert_eq!((output.matches("trap;").count(), output.matches("assumes").count()), (1, 1));

    let assumed = "--assume=divide:size == 64";
    assert_eq!(pipe(&[SIZE, assumed], MODULE).1, pipe(&[assumed], MODULE).1);
}

#[test]
fn a_debug_build_and_level_zero_change_nothing() {
    assert_eq!(pipe(&[SIZE, "-O0"], MODULE), (0, MODULE.into(), String::new()));
    let debug = MODULE.replace("sm_90", "sm_90, debug");
    assert_eq!(pipe(&[SIZE], &debug).1, debug);
    assert_eq!(report(&[SIZE], &debug)["functions"][0]["expectations"], json!([]));
}

#[test]
fn each_file_of_a_batch_gets_its_copies() {
    let folder = folder_with("a.ptx", MODULE);
    fs::write(folder.path().join("b.ptx"), MODULE).unwrap();
    let (status, _, errors) = run(folder.path(), &["a.ptx", "b.ptx", "--out-dir=out", SIZE, "--verify"], "");
    assert_eq!(status, 0, "{errors}");
    for name in ["out/a.ptx", "out/b.ptx"] {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), pipe(&[SIZE], MODULE).1);
    }
}

#[test]
fn compiled_kernels_get_a_copy() {
    let ir = "define ptx_kernel void @k(ptr addrspace(1) %to, i32 %x, i32 %n) {\n%q = udiv i32 %x, %n\nstore i32 %q, ptr addrspace(1) %to\nret void\n}\n";
    let (status, output, errors) = pipe(&["compile", "--expect=param2 == 64"], ir);
    assert!(status == 0 && has_both_versions(&output), "{errors}{output}");
    assert_eq!(pipe(&["compile", "--expect=param2 == 64", "--emit=llvm"], ir).0, 2);
}

#[cfg(unix)]
#[test]
fn the_flags_of_a_build_reach_the_assembler_and_the_cache_key() {
    let build = crate::stand_in::Build::new();
    fs::write(build.path("kernel.s"), MODULE).unwrap();
    let flags = ("PTX_OPT_FLAGS", "--expect 'other:param0 == 0' --expect-file facts --verify");
    let key = |facts: &str| {
        fs::write(build.path("facts"), facts).unwrap();
        let mut command =
            build.command("\"$OURS\" ptxas --version", &[flags, ("TRITON_PTXAS_PATH", "ptxas")]);
        command.output().unwrap().stdout
    };
    assert_ne!(key("divide:size == 32"), key("divide:size == 64"));
    for launcher in ["ptxas", "nvcc toolkit/nvcc"] {
        let output = build.command(&format!("\"$OURS\" {launcher} kernel.s"), &[flags]).output().unwrap();
        let assembled = fs::read_to_string(build.path("assembled")).unwrap();
        assert!(has_both_versions(&assembled), "{launcher}: {}", String::from_utf8_lossy(&output.stderr));
        fs::remove_file(build.path("assembled")).unwrap();
    }
}

#[test]
fn an_explanation_names_the_flag_behind_a_fact() {
    let ptx = MODULE.replace("div.u32 x, x, n;", "and.b32 x, x, 63;\ndiv.u32 x, x, n;");
    let flags = [SIZE, "--expect=divide:ntid.x <= 64", "--assume=size < 256"];
    let explain = |format| {
        let (status, output, errors) = pipe(&[&["explain", format], &flags[..]].concat(), &ptx);
        assert_eq!(status, 0, "{errors}");
        output
    };
    let listing = explain("--format=text");
    for wanted in [
        "  expecting size == 64\n  expecting ntid.x <= 64\n  assuming size < 256\n",
        "ld.param.u32 under --expect 'size == 64'",
        "%tid.x under --expect 'ntid.x <= 64'",
        "ld.param.u32 under --assume 'size < 256'",
    ] {
        assert!(listing.contains(wanted), "{wanted} in\n{listing}");
    }
    assert!(
        explain("--format=html")
            .contains(r#""expectations":["size == 64","ntid.x <= 64"]"#.replace('<', "\\u003c").as_str())
    );
    assert!(explain("--format=dot").starts_with("digraph"));
    let report = report(&flags, &ptx);
    assert_eq!(report["functions"][0]["expectations"], json!(["size == 64", "ntid.x <= 64"]));
    assert_eq!(report["functions"][0]["assumptions"], json!(["size < 256"]));
    assert_eq!(report["copies"][0]["function"], "divide");
}

#[test]
fn a_hint_is_for_expect_unless_that_would_make_no_copy() {
    let hints = |flags: &[&str], kernel: &str| {
        report(&[flags, &["--function", kernel]].concat(), MODULE)["hints"].as_array().unwrap().clone()
    };
    let (best, fact) = (&hints(&[], "divide")[0], json!(["divide:param1 == 64"]));
    assert_eq!((&best["expect"], &best["assume"]), (&fact, &fact));
    let best = &hints(&[], "mask")[0];
    assert_eq!((&best["expect"], &best["assume"]), (&json!([]), &json!(["mask:param1 < 256"])));
    assert!(hints(&[SIZE], "divide").iter().all(|hint| hint["assume"] != fact));

    let listing = pipe(&["explain"], MODULE).1;
    for flag in ["--expect 'divide:param1 == 64'", "no copy for that\n    --assume 'mask:param1 < 256'"] {
        assert!(listing.contains(flag), "{listing}");
    }
}
