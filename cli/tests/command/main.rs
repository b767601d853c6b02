//! The `ptx-opt` command, as a user runs it.

mod assume;
mod batch;
mod compile;
mod expect;
mod explain;
#[cfg(target_os = "linux")]
mod interruptions;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod nvcc;
mod optimize;
#[cfg(unix)]
mod report;
#[cfg(unix)]
mod stand_in;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// The exit status, standard output and standard error.
fn run(folder: &Path, arguments: &[&str], stdin: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptx-opt"));
    command.current_dir(folder).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // Bad usage ends the command before it reads.
    _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn pipe(arguments: &[&str], stdin: &str) -> (i32, String, String) {
    run(Path::new("."), arguments, stdin)
}

fn folder_with(name: &str, text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    folder
}

#[test]
fn it_describes_itself() {
    assert_eq!(pipe(&["--version"], "").1, format!("ptx-opt {}\n", env!("CARGO_PKG_VERSION")));
    assert!(pipe(&["--help"], "").1.contains("Examples:\n  ptx-opt kernel.ptx"));
    assert!(pipe(&["help", "nvcc"], "").1.contains("PTX_OPT_FLAGS"));
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let (status, script, _) = pipe(&["completions", shell], "");
        assert!(status == 0 && script.contains("check-assumptions") && script.contains("explain"), "{shell}");
    }
}
