//! With the real `ptxas`, and `nvdisasm` as the judge.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::{Folder, KERNELS, STAND_IN};

/// Instructions, registers and bytes of spills.
type Figures = [u64; 3];

pub fn tool(name: &str) -> String {
    let tools =
        std::env::var("PTX_OPT_TOOLS").expect("this test needs tools: run it with `python3 tests/run.py`");
    format!("{tools}/nvidia/cu13/bin/{name}")
}

/// Standard error.
fn measure(folder: &Folder, arguments: &[&str], environment: &[(&str, &str)]) -> String {
    let (ptxas, nvdisasm) = (tool("ptxas"), tool("nvdisasm"));
    let environment =
        [&[("REAL_PTXAS", ptxas.as_str()), ("PTX_OPT_NVDISASM", &nvdisasm)], environment].concat();
    let (status, stderr) =
        folder.run(&[&["--measure", "--ptxas", STAND_IN], arguments].concat(), &environment);
    assert_eq!(status, 0, "{stderr}");
    stderr
}

/// A row's static figures before and after, and its version.
pub fn row(stderr: &str, name: &str) -> (Figures, Figures, String) {
    let is_its = |line: &&str| line.split("  (not run").next().unwrap().ends_with(&format!("  {name}"));
    let line = stderr.lines().find(is_its);
    let words: Vec<&str> =
        line.unwrap_or_else(|| panic!("no {name} in {stderr}")).split_whitespace().collect();
    let words = &words[if words[0] == "-" { 1 } else { 3 }..];
    let figures = |columns: [usize; 3]| columns.map(|column| words[column].parse().unwrap());
    (figures([0, 3, 6]), figures([2, 5, 8]), words[9].to_owned())
}

/// Each kernel's figures, from the text that NVIDIA's tools print.
fn assemble_afresh(folder: &Folder, file: &str, architecture: &str) -> BTreeMap<String, Figures> {
    let run = |name, arguments: &[&str]| {
        let output = Command::new(tool(name)).current_dir(&folder.0).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let log = run("ptxas", &["-v", "-arch", architecture, file, "-o", "afresh.cubin"]);
    let listing = run("nvdisasm", &["-c", "afresh.cubin"]);
    let kernel = |report: &str| {
        let name = report.split('\'').next().unwrap();
        let section =
            listing.split(".section\t.text.").find(|it| it.starts_with(&format!("{name},"))).unwrap();
        let is_counted = |line: &&str| line.trim_start().starts_with("/*") && !line.contains(" NOP");
        let words: Vec<&str> = report.split_whitespace().collect();
        let sum = |unit: &[&str]| -> u64 {
            let found = words.windows(1 + unit.len()).filter(|window| &window[1..] == unit);
            found.map(|window| window[0].parse::<u64>().unwrap()).sum()
        };
        let instructions = section.lines().filter(is_counted).count() as u64;
        (name.to_owned(), [instructions, sum(&["registers,"]), sum(&["bytes", "spill"])])
    };
    log.split("Compiling entry function '").skip(1).map(kernel).collect()
}

/// A kernel that has more values alive than registers.
fn spilling_kernel() -> String {
    let each = |line: fn(u32) -> String| (0..64).map(line).collect::<String>();
    format!(
        ".visible .entry spills(.param .u64 pointer) .maxnreg 24
        {{ .reg .b64 address; .reg .b32 %r<64>; ld.param.u64 address, [pointer]; {} {} ret; }}\n",
        each(|index| format!("ld.volatile.global.u32 %r{index}, [address+{}];\n", 4 * index)),
        each(|index| format!("st.volatile.global.u32 [address], %r{index};\n")),
    )
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn the_table_has_what_nvidias_tools_report_and_no_kernel_is_worse() {
    let folder = Folder::with(&[KERNELS, &spilling_kernel()].concat());
    for architecture in ["sm_75", "sm_90", "sm_120"] {
        let stderr = measure(&folder, &["--arch", architecture], &[]);
        let [before, after] = ["in.ptx", "out.ptx"].map(|file| assemble_afresh(&folder, file, architecture));
        assert_eq!((before.len(), stderr.lines().count()), (5, 7), "{stderr}");
        for (name, &old) in &before {
            let (shown_before, shown_after, _) = row(&stderr, name);
            assert_eq!((shown_before, shown_after), (old, after[name]), "{name} on {architecture}");
            assert!(after[name][2] <= old[2], "{stderr}");
        }
        assert!(before["spills"][2] > 0);
        assert!(["masks", "calls"].iter().all(|&name| after[name][0] < before[name][0]), "{stderr}");
        assert_eq!(row(&stderr, "total").1[0], after.values().map(|figures| figures[0]).sum());
        assert_eq!(row(&stderr, "idle").2, "original");
        let reason = if architecture == "sm_75" { "is not for sm_80 to sm_120" } else { "stores nothing" };
        assert!(stderr.contains(&format!("  idle  (not run: it {reason})")), "{stderr}");
        assert!(row(&stderr, "calls").2.starts_with("original+"), "{stderr}");
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn no_text_is_assembled_twice_and_threads_do_not_matter() {
    let outcomes = ["-j1", "-j4"].map(|threads| {
        let folder = Folder::with(KERNELS);
        let stderr = measure(&folder, &[threads], &[("LOG", "log")]);
        let log = folder.read("log");
        assert_eq!(log.lines().collect::<BTreeSet<_>>().len(), log.lines().count());
        (stderr, folder.read("out.ptx"))
    });
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn stats_and_verify_are_about_the_mixture() {
    let folder = Folder::with(KERNELS);
    let stderr = measure(&folder, &["--stats", "--verify"], &[]);
    assert!(stderr.starts_with("no difference in ") && stderr.contains("\nmasks: 9 -> "), "{stderr}");
    assert!(!stderr.contains("uncalled") && folder.read("out.ptx").contains("lane, lane, 31;"), "{stderr}");
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn modules_that_need_linking_are_measured_function_by_function() {
    let only_functions = KERNELS.split(".visible .entry").next().unwrap();
    let with_extern =
        format!("{KERNELS}.extern .func elsewhere();\n.entry links() {{ call elsewhere; ret; }}\n");
    for ptx in [only_functions, &with_extern] {
        let folder = Folder::with(ptx);
        let stderr = measure(&folder, &[], &[]);
        let (before, after, _) = row(&stderr, "add_bytes");
        assert!(stderr.contains("(sm_75, relocatable)") && after[0] < before[0] && after[1] > 0, "{stderr}");
        assert!(stderr.contains("add_bytes  (not run: it is a device function)"), "{stderr}");
        assert!(!folder.read("out.ptx").contains("16711935"));
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_module_without_functions_and_with_padding_is_measured() {
    let folder = Folder::with("\u{feff}.version 8.0\n.target sm_52\n.address_size 64\n\0");
    assert_eq!(row(&measure(&folder, &[], &[]), "total").1, [0; 3]);
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_version_that_crashes_ptxas_is_dropped_with_a_note() {
    let folder = Folder::with(KERNELS);
    let stderr = measure(&folder, &[], &[("CRASH_WITHOUT", "16711935")]);
    assert!(stderr.starts_with("in.ptx: note: the version `standard` is dropped: "), "{stderr}");
    assert!(stderr.contains("SIGKILL") && folder.read("out.ptx").contains("16711935"), "{stderr}");
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_version_that_hangs_ptxas_is_dropped_with_a_note() {
    let folder = Folder::with(KERNELS);
    // With no thread to be had, there is none to keep the time either.
    let environment = [("HANG_WITHOUT", "16711935"), ("RUST_MIN_STACK", "1000000000000000000")];
    let stderr = measure(&folder, &["--ptxas-timeout", "1"], &environment);
    assert!(stderr.starts_with("in.ptx: note: the version `standard` is dropped: "), "{stderr}");
    assert!(
        stderr.contains("not finished after 1 s") && folder.read("out.ptx").contains("16711935"),
        "{stderr}"
    );
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn what_ptxas_rejects_is_shown_with_its_line() {
    let folder = Folder::with(&KERNELS.replace("div.u64", "novel.u64"));
    let (status, stderr) = folder.run(&["--measure", "--ptxas", &tool("ptxas")], &[]);
    assert!(status == 1 && stderr.contains("ptxas in.ptx, line 44;"), "{stderr}");
}
