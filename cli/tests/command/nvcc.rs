//! `ptx-opt nvcc` in front of mocks. `tests/toolchains/` tries the real programs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::stand_in::{Build, KERNEL, Run};

impl Build {
    pub fn nvcc(&self, words: &str, environment: &[(&str, &str)]) -> Run {
        self.shell(&format!("\"$OURS\" nvcc {words}"), environment)
    }

    fn script(&self, name: &str, line: &str) {
        fs::write(self.path(name), format!("#!/bin/sh\n{line}\n")).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn kept_ptx(&self) -> String {
        fs::read_to_string(self.path("kept.ptx")).unwrap()
    }
}

fn assemblies(run: &Run) -> usize {
    run.calls.iter().filter(|call| call.starts_with("-arch")).count()
}

#[test]
fn the_ptx_is_replaced_and_assembled_once() {
    let build = Build::new();
    let run = build.nvcc("toolkit/nvcc kernel.cu", &[("PTX_OPT_FLAGS", "--stats"), ("STATUS", "7")]);
    assert!(run.is_optimized() && run.stderr.starts_with("kernel.cu (compute_90):\n"), "{}", run.stderr);
    assert_eq!((run.status, assemblies(&run)), (7, 1));
    assert_eq!(build.kept_ptx(), run.assembled);
    assert_eq!(fs::read_to_string(build.path("out.cubin")).unwrap(), run.assembled);
    assert_eq!(run.stderr.matches("ptxas info: read kernel.cu").count(), 1, "{}", run.stderr);
}

#[test]
fn ptx_for_the_driver_is_replaced_only_if_ptxas_takes_it() {
    let build = Build::new();
    let run = build.nvcc("toolkit/nvcc kernel.cu", &[("VIRTUAL", "1")]);
    assert_eq!((&*run.stderr, build.kept_ptx() == KERNEL), ("", false));
    let run = build.nvcc("toolkit/nvcc kernel.cu", &[("VIRTUAL", "1"), ("INSIST_ON", "1023")]);
    assert!(
        run.stderr.contains("warning: kernel.cu (compute_90) is not optimized: ptxas failed"),
        "{}",
        run.stderr
    );
    assert_eq!((run.status, &*build.kept_ptx()), (0, KERNEL));
}

#[test]
fn a_debug_build_passes_quietly() {
    let run = Build::new().nvcc("toolkit/nvcc kernel.cu", &[("PTXAS_FLAGS", "-g")]);
    assert_eq!((&*run.assembled, run.stderr.contains("ptx-opt")), (KERNEL, false));
}

#[test]
fn ptx_that_is_given_is_optimized_as_a_copy() {
    let build = Build::new();
    assert!(build.nvcc("toolkit/nvcc kernel.s", &[]).is_optimized());
    assert_eq!(fs::read_to_string(build.path("kernel.s")).unwrap(), KERNEL);
}

#[test]
fn a_wrapper_of_any_name_works() {
    let build = Build::new();
    build.script("nvcc-13.5", "# No sccache here.\nexec toolkit/nvcc \"$@\"");
    let run = build.nvcc("./nvcc-13.5 kernel.cu", &[]);
    assert!(run.is_optimized() && !run.stderr.contains("warning"), "{}", run.stderr);
}

#[test]
fn whatever_keeps_us_out_gets_a_warning() {
    let build = Build::new();
    build.script("clearing", "unset NVCC_APPEND_FLAGS; exec toolkit/nvcc \"$@\"");
    build.script("replacing", "NVCC_APPEND_FLAGS=-w exec toolkit/nvcc \"$@\"");
    build.script("deaf", "exec toolkit/nvcc \"$1\"");
    build.script("caching", "exec toolkit/nvcc \"$@\" # as if behind sccache");
    for (compiler, variable, reason) in [
        ("./caching", ("A", ""), "runs sccache"),
        ("./clearing", ("A", ""), "ignores NVCC_APPEND_FLAGS"),
        ("./deaf", ("A", ""), "does not list its steps"),
        ("toolkit/nvcc", ("PTX_OPT_FLAGS", "--stast"), "PTX_OPT_FLAGS: unexpected argument '--stast'"),
        ("./replacing", ("A", ""), "ignores NVCC_APPEND_FLAGS"),
    ] {
        let run = build.nvcc(&format!("{compiler} kernel.cu"), &[variable]);
        assert_eq!((run.status, &*build.kept_ptx()), (0, KERNEL), "{}", run.stderr);
        assert!(
            run.stderr.contains("warning: nothing is optimized") && run.stderr.contains(reason),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_cache_hashes_our_version_and_facts_after_its_own_files() {
    let build = Build::new();
    fs::write(build.path("theirs"), "their key\n").unwrap();
    build.script(
        "real/ccache",
        "[ $1 = --get-config ] && echo theirs && exit; IFS=:; /bin/cat $CCACHE_EXTRAFILES",
    );
    let key = |flags| build.nvcc("ccache toolkit/nvcc kernel.cu", &[("PTX_OPT_FLAGS", flags)]).stdout;
    assert!(
        key("").starts_with(concat!("their key\nThrough ptx-opt ", env!("CARGO_PKG_VERSION"))),
        "{}",
        key("")
    );
    assert_eq!(key(""), key("-j1"));
    assert_ne!(key("--assume 'param0 == 0'"), key("--expect 'param0 == 0'"));
}
