//! Choosing by what the machine code does. A script swaps the optimized text, so the optimizer need not be harmful.

use std::fs;

use crate::real::{row, tool};
use crate::{Folder, KERNELS};

const STEP: &str = "mad.lo.u32 x, x, x, n;";

/// A kernel that stores what `body` makes of `x`. It has a needless mask, so that its versions are not the original.
fn kernel(body: &str) -> String {
    format!(
        ".version 8.0 .target sm_75 .address_size 64
        .entry _Z4hashPjj(.param .u64 out, .param .u32 seed) {{
            .reg .b64 p; .reg .b32 x, n, i; .reg .pred more;
            ld.param.u64 p, [out]; ld.param.u32 n, [seed];
            mov.u32 x, %laneid; and.b32 x, x, 31;
            {body}
            st.global.u32 [p], x; ret;
        }}"
    )
}

fn rolled() -> String {
    kernel(&format!(
        "mov.u32 i, 0; again: .pragma \"nounroll\"; {STEP} add.u32 i, i, 1; setp.lt.u32 more, i, 32; @more bra again;"
    ))
}

/// Standard error, when `ptxas` is given `instead` for every optimized version of `original`.
fn measure(original: &str, instead: &str, architecture: &str, arguments: &[&str]) -> String {
    let folder = Folder::with(original);
    fs::write(folder.path("instead.ptx"), instead).unwrap();
    let script = format!(
        "PATH=/usr/bin:/bin
        [ $1 = --help ] || grep -q 'x, x, 31' \"$4\" || cp instead.ptx \"$4\"
        exec '{}' \"$@\"",
        tool("ptxas")
    );
    let tools = ["--measure", "--ptxas", &folder.script("ptxas", &script), "--nvdisasm", &tool("nvdisasm")];
    let (status, stderr) = folder.run(&[&tools, &["--arch", architecture][..], arguments].concat(), &[]);
    assert_eq!(status, 0, "{stderr}");
    assert_eq!(folder.read("out.ptx").contains("x, x, 31"), row(&stderr, "hash").2 == "original");
    stderr
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn fewer_executed_instructions_beat_shorter_code() {
    let unrolled = kernel(&STEP.repeat(32));
    for architecture in ["sm_90", "sm_75"] {
        let stderr = measure(&unrolled, &rolled(), architecture, &[]);
        assert!(row(&stderr, "hash").2 == "original" && !stderr.contains("note"), "{stderr}");
    }
    let stderr = measure(&rolled(), &unrolled, "sm_90", &[]);
    let (before, after, version) = row(&stderr, "hash");
    assert!(version != "original" && after[0] > before[0], "{stderr}");
    // Straight code executes all but the branch that follows its exit.
    let executed = stderr.lines().nth(1).unwrap().split_whitespace().nth(2).unwrap();
    assert_eq!(executed, (after[0] - 1).to_string());
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_version_that_stores_other_bytes_or_cannot_run_is_refused_with_a_note() {
    for (body, reason) in [(STEP, "`: global byte 0x"), ("trap;", "`: only the new version traps")] {
        let stderr = measure(&kernel(&STEP.repeat(8)), &kernel(body), "sm_90", &[]);
        let note = stderr.lines().next().unwrap();
        assert!(note.starts_with("in.ptx: note: `hash` is refused in versions `"), "{stderr}");
        assert!(note.contains("`standard`") && note.contains(reason), "{stderr}");
        assert_eq!(row(&stderr, "hash").2, "original");
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn launches_keep_to_the_assumptions() {
    let (original, specialized) = (kernel("div.u32 x, 7000, n;"), kernel("mov.u32 x, 7;"));
    assert!(measure(&original, &specialized, "sm_90", &[]).contains("is refused"));
    let stderr = measure(&original, &specialized, "sm_90", &["--assume", "param1 == 1000"]);
    assert!(row(&stderr, "hash").2 == "standard" && !stderr.contains("note"), "{stderr}");
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn nvdisasm_is_named_or_else_beside_ptxas_or_else_found_as_that_is() {
    let folder = Folder::with(KERNELS);
    let ptxas = folder.script("beside/ptxas", &format!("exec '{}' \"$@\"", tool("ptxas")));
    let places = ["option", "variable", "beside", "path", "home/bin"];
    let scripts = places.map(|place| folder.script(&format!("{place}/nvdisasm"), "echo broken >&2; exit 1"));
    let [path, home] = ["path", "home"].map(|name| folder.path(name).to_str().unwrap().to_owned());
    for (rank, script) in scripts.iter().enumerate() {
        let mut arguments = vec!["--measure", "--ptxas", &ptxas];
        if rank == 0 {
            arguments.extend(["--nvdisasm", script]);
        }
        let variable = if rank <= 1 { &scripts[1] } else { "" };
        let (status, stderr) =
            folder.run(&arguments, &[("PTX_OPT_NVDISASM", variable), ("PATH", &path), ("CUDA_HOME", &home)]);
        assert!(
            status == 1 && stderr.contains(&format!("{script} failed")) && stderr.contains("broken"),
            "{stderr}"
        );
        fs::remove_file(script).unwrap();
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn machine_code_that_is_unchanged_is_not_disassembled_again() {
    // `ptxas` drops the mask by itself.
    let folder = Folder::with(&kernel("").replace("and.b32 x, x, 31;", "and.b32 x, x, -1;"));
    let nvdisasm = folder.script("nvdisasm", &format!("echo >>calls; exec '{}' \"$@\"", tool("nvdisasm")));
    let (status, stderr) =
        folder.run(&["--measure", "--ptxas", &tool("ptxas"), "--nvdisasm", &nvdisasm], &[]);
    assert_eq!((status, &*row(&stderr, "hash").2, &*folder.read("calls")), (0, "standard", "\n"), "{stderr}");
}
