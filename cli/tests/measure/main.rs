//! `ptx-opt --measure`, as a user runs it.

#![cfg(unix)]

mod execution;
mod real;
mod registers;
mod stand_in;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/measure/stand-in-ptxas");
const KERNELS: &str = include_str!("kernels.ptx");

/// A folder with `in.ptx`, an earlier `out.ptx`, and a place for temporary files.
struct Folder(TempDir);

impl Folder {
    fn with(ptx: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::write(folder.path("in.ptx"), ptx).unwrap();
        fs::write(folder.path("out.ptx"), "old").unwrap();
        fs::create_dir(folder.path("temporary")).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a shell script, and returns its path.
    fn script(&self, name: &str, text: &str) -> String {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), format!("#!/bin/sh\n{text}\n")).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self.path(name).to_str().unwrap().to_owned()
    }

    /// The exit status and standard error of `ptx-opt in.ptx -o out.ptx`, with little but this environment.
    fn run(&self, arguments: &[&str], environment: &[(&str, &str)]) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptx-opt"));
        command.current_dir(&self.0).args(["in.ptx", "-o", "out.ptx"]).args(arguments);
        command.env_clear().env("TMPDIR", self.path("temporary"));
        // A test that gets as far as running it names the real one.
        command.env("PTX_OPT_NVDISASM", STAND_IN).envs(environment.iter().copied());
        let output = command.output().unwrap();
        assert!(output.stdout.is_empty());
        assert!(output.status.success() || self.read("out.ptx") == "old");
        assert_eq!(fs::read_dir(self.path("temporary")).unwrap().count(), 0);
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }
}
