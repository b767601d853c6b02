//! Signals, while a mock runs that would never end.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::stand_in::{Build, KERNEL};

/// Returns once the mock hangs. `env` undoes whatever the test runner ignores.
fn start(build: &Build, line: &str, environment: &[(&str, &str)]) -> Child {
    let line = format!("exec /usr/bin/env --default-signal {line}");
    let mut command = build.command(&line, environment);
    command.env("HANG_ON", "st.u32").process_group(0).stdin(Stdio::null());
    let mut child = command.stderr(fs::File::create(build.path("log")).unwrap()).spawn().unwrap();
    while build.hung().is_empty() {
        assert_eq!(child.try_wait().unwrap(), None, "{}", fs::read_to_string(build.path("log")).unwrap());
        sleep(Duration::from_millis(5));
    }
    child
}

fn assert_ends_cleanly(build: &Build, mut child: Child, signal: Signal) {
    assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
    build.assert_nothing_is_left();
    let log = fs::read_to_string(build.path("log")).unwrap();
    assert!(!log.contains("original is assembled") && !log.contains("error"), "{log}");
}

#[test]
fn a_signal_ends_every_process_and_leaves_no_file() {
    for (line, flags) in [
        ("ptxas kernel.s", ""),
        ("ptxas -g kernel.s", ""),
        ("ptxas kernel.s", "--measure"),
        ("nvcc toolkit/nvcc kernel.s", ""),
        ("nvcc toolkit/nvcc kernel.cu", ""),
        ("kernel.s --measure -o out/kernel.s", ""),
        ("kernel.s --measure --out-dir out", ""),
    ] {
        for (signal, send) in [
            (Signal::INT, kill_process as fn(_, _) -> _),
            (Signal::TERM, kill_process),
            (Signal::HUP, kill_process),
            (Signal::TERM, kill_process_group),
        ] {
            let build = Build::new();
            fs::create_dir(build.path("out")).unwrap();
            let child = start(&build, &format!("\"$OURS\" {line}"), &[("PTX_OPT_FLAGS", flags)]);
            send(Pid::from_child(&child), signal).unwrap();
            assert_ends_cleanly(&build, child, signal);
            assert_eq!(fs::read_dir(build.path("out")).unwrap().count(), 0, "{line}");
            assert_eq!(fs::read_to_string(build.path("kernel.s")).unwrap(), KERNEL);
        }
    }
}

#[test]
fn a_program_that_ignores_the_signal_is_killed() {
    let build = Build::new();
    let child = start(&build, "\"$OURS\" nvcc toolkit/nvcc kernel.s", &[("IGNORE", "TERM")]);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_ends_cleanly(&build, child, Signal::TERM);
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let build = Build::new();
    let mut child = start(&build, "--ignore-signal=HUP \"$OURS\" ptxas kernel.s", &[]);
    kill_process_group(Pid::from_child(&child), Signal::HUP).unwrap();
    kill_process(Pid::from_raw(build.hung()[0]).unwrap(), Signal::KILL).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(!fs::read_to_string(build.path("assembled")).unwrap().contains("1023"));
}

#[test]
fn a_ptxas_that_hangs_on_the_optimized_copy_is_killed() {
    let build = Build::new();
    let environment = [("HANG_ON", "and.b32 b"), ("PTX_OPT_FLAGS", "--ptxas-timeout 1")];
    build.ptxas("kernel.s", &environment).assert_warns("had not finished after 1 s");
    build.assert_nothing_is_left();
}
