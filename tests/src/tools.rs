//! Runs the programs that `run.py` installs, and LLVM's.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use tempfile::NamedTempFile;

/// An installed program, by its path in the folder of tools.
pub fn program(path: &str) -> PathBuf {
    let folder =
        std::env::var_os("PTX_OPT_TOOLS").expect("this test needs tools: run it with `python3 tests/run.py`");
    Path::new(&folder).join(path)
}

/// Standard output. It is an error to fail or to complain.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    if output.status.success() && output.stderr.is_empty() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(format!(
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        ))
    }
}

/// The cubin for the module's own target, or for sm_90 if that is older. Uncalled functions are compiled too.
pub fn assemble(ptx: &str) -> Result<NamedTempFile, String> {
    let target = Regex::new(r"\.target (sm_(\d+)\w*)").unwrap().captures(ptx).expect("it has a target");
    let architecture = if target[2].parse::<u32>().unwrap() < 90 { "sm_90" } else { &target[1] };
    let (source, cubin) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
    std::fs::write(&source, ptx).unwrap();
    let mut ptxas = Command::new(program("nvidia/cu13/bin/ptxas"));
    run(ptxas.args(["--compile-only", "-arch", architecture, "-o"]).args([cubin.path(), source.path()]))?;
    Ok(cubin)
}

/// What Z3 prints for an SMT-LIB script.
pub fn z3(script: &str) -> String {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    run(Command::new(program("bin/z3")).arg("-smt2").arg(file.path()))
        .unwrap_or_else(|error| panic!("{error}\n{script}"))
}

/// What one of LLVM's tools, such as `llc-22`, prints for an input. A test that calls it is in a module `with_llvm`.
pub fn llvm(tool: &str, arguments: &[&str], input: &str) -> Result<String, String> {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    run(Command::new(tool).args(arguments).stdin(file.reopen().unwrap()))
}

/// The opcodes of the module's machine code, with their modifiers.
pub fn machine_code(ptx: &str) -> Vec<String> {
    let cubin = assemble(ptx).unwrap();
    let listing = run(Command::new(program("nvidia/cu13/bin/nvdisasm")).arg("-c").arg(cubin.path())).unwrap();
    let instruction = Regex::new(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)").unwrap();
    instruction
        .captures_iter(&listing)
        .map(|found| found[1].to_owned())
        .filter(|opcode| opcode != "NOP")
        .collect()
}
