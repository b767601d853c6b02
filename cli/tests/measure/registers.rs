//! The stand-in for `ptxas` keeps the original where more registers would break a link or a launch.

use std::fs;
use std::process::Command;

use crate::Folder;
use crate::real::tool;

/// A function that holds this many loaded values at once, at an address that `start` puts in `p`.
fn holding(start: &str, values: usize) -> String {
    let each = |line: fn(usize) -> String| String::from_iter((0..values).map(line));
    format!(
        ".version 8.0 .target sm_90 .address_size 64 {start} .reg .b32 r<{values}>; {} {} ret; }}",
        each(|index| format!("ld.volatile.u32 r{index}, [p];")),
        each(|index| format!("st.volatile.u32 [p], r{index};")),
    )
}

/// Whether the stand-in keeps the original when optimizing makes it hold `after` values, and how often `ptxas` runs.
fn keeps_original(start: &str, [before, after]: [usize; 2], options: &[&str]) -> (bool, usize) {
    let folder = Folder::with(&holding(start, before));
    fs::write(folder.path("instead.ptx"), holding(start, after)).unwrap();
    // The script assembles `instead.ptx` for the optimized copy, so that no weakness of the optimizer is needed.
    let script = "echo >>calls
        case $1 in *optimized.ptx) shift; set -- instead.ptx \"$@\"; esac
        exec \"$REAL_PTXAS\" \"$@\"";
    let script = folder.script("ptxas", script);
    let assemble = |command: &mut Command, input| {
        command.current_dir(&folder.0).args([input, "-arch=sm_90", "-o", "out.cubin"]).args(options);
        command.env("REAL_PTXAS", tool("ptxas")).env("PTX_OPT_PTXAS", &script);
        assert!(command.status().unwrap().success());
        fs::read(folder.path("out.cubin")).unwrap()
    };
    let cubin = assemble(Command::new(env!("CARGO_BIN_EXE_ptx-opt")).arg("ptxas"), "in.ptx");
    let [original, optimized] =
        ["in.ptx", "instead.ptx"].map(|input| assemble(&mut Command::new(tool("ptxas")), input));
    assert!(cubin == original || cubin == optimized);
    (cubin == original, folder.read("calls").lines().count())
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn no_function_that_is_linked_later_gains_registers() {
    let start = ".visible .func f(.reg .b64 p) {";
    assert!(keeps_original(start, [40, 60], &["-c"]).0);
    assert!(!keeps_original(start, [40, 30], &["-c"]).0);
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn no_kernel_loses_its_largest_block() {
    for (directive, values, expected) in [
        ("", [40, 80], (true, 3)),
        ("", [80, 140], (true, 3)),
        ("", [140, 80], (false, 2)),
        ("", [140, 144], (false, 2)),
        ("", [20, 50], (false, 1)),
        (".maxntid 64, 4", [40, 140], (false, 1)),
        (".reqntid 256", [40, 140], (false, 1)),
    ] {
        let start = format!(".entry k(.param .u64 a) {directive} {{ .reg .b64 p; ld.param.u64 p, [a];");
        assert_eq!(keeps_original(&start, values, &[]), expected, "{directive} {values:?}");
    }
}
