//! Finds and runs the user's `nvdisasm`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ptx_opt_sass::NVDISASM_FLAGS;
use ptx_opt_syntax::text::printable_lines;

use super::tool::{self, unwritable};
use crate::command::{assembler, process};

const NAME: &str = "nvdisasm";

/// The variable that names it.
const CHOICE: &str = "PTX_OPT_NVDISASM";

/// Its errors are messages that are safe to print.
pub struct Nvdisasm(PathBuf);

impl Nvdisasm {
    /// The one beside `ptxas` is preferred, since an older one may not read what that writes.
    pub fn find(given: Option<&Path>, ptxas: &Path) -> Result<Self, String> {
        let missing = |places: String| {
            format!(
                "--measure needs {NAME}, which is in the CUDA toolkit and in `pip install nvidia-cuda-nvdisasm`: \
                 name it with --{NAME} or {CHOICE}\n{places}"
            )
        };
        let named = assembler::named(given, CHOICE).map_err(|fault| match given {
            Some(_) => format!("--{NAME} {fault}"),
            None => missing(fault),
        })?;
        let beside = [ptxas.to_owned()].into_iter().chain(ptxas.canonicalize());
        let mut candidates = (named.into_iter())
            .chain(beside.flat_map(|ptxas| which::which(ptxas.with_file_name(NAME))))
            .chain(which::which(NAME))
            .chain(assembler::in_toolkits(NAME));
        candidates.next().map(Self).ok_or_else(|| {
            let first = printable_lines(&format!("  it is not beside {}", ptxas.display()));
            missing(format!("{first}\n{}", assembler::places_searched(NAME)))
        })
    }

    /// `tick` is called now and then while it runs.
    pub fn listing(&self, cubin: &[u8], tick: impl Fn()) -> Result<String, String> {
        let folder = process::temporary_folder().map_err(unwritable)?;
        let path = folder.path().join("module.cubin");
        fs::write(&path, cubin).map_err(unwritable)?;

        let mut command = Command::new(&self.0);
        command.args(NVDISASM_FLAGS).arg(path);
        let output = tool::run(command, |_| {
            tick();
            true
        })?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(tool::message(&self.0, &format!("failed ({})\n  {log}", output.status)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
