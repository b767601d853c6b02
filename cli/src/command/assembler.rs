//! Finds the real `ptxas`, on a machine where this program may go by that name too.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use ptx_opt_syntax::text::printable_lines;

pub const NAME: &str = "ptxas";

/// The variable that names the real one.
pub const CHOICE: &str = "PTX_OPT_PTXAS";

/// The variable that lists the programs that have been taken for the real one on the way to this process. A script
/// or a copy that leads back here cannot be told from the real one until it does.
const TRIED: &str = "PTX_OPT_TRIED";

const USUAL_TOOLKIT: &str = "/usr/local/cuda";

#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// This program.
    pub program: &'a Path,
    pub given: Option<&'a Path>,
}

pub struct Assembler {
    pub path: PathBuf,
}

/// Whether this process was started by one of ours that took it for the real `ptxas`.
pub fn is_reentered() -> bool {
    env::var_os(TRIED).is_some()
}

fn tried() -> Vec<PathBuf> {
    env::var_os(TRIED).map_or(Vec::new(), |list| env::split_paths(&list).collect())
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Search<'_> {
    /// The error says where it is not, and is safe to print.
    pub fn find(self) -> Result<Assembler, String> {
        let ours = Vec::from_iter(tried().into_iter().chain(self.program.canonicalize()));
        let is_other = |path: &PathBuf| path.canonicalize().is_ok_and(|path| !ours.contains(&path));
        let mut candidates = (named(self.given, CHOICE)?.into_iter())
            .chain(which::which_all(NAME).into_iter().flatten())
            .chain(in_toolkits(NAME));
        candidates.find(is_other).map(|path| Assembler { path }).ok_or_else(|| places_searched(NAME))
    }
}

/// The program that the user has named, by an option or else in a variable. The error is safe to print.
pub fn named(given: Option<&Path>, choice: &str) -> Result<Option<PathBuf>, String> {
    let runnable = |path: &Path| {
        which::which(path)
            .map_err(|_| printable_lines(&format!("{} is not a program that can be run", path.display())))
    };
    match given {
        Some(path) => runnable(path).map(Some),
        None => variable(choice)
            .map(|path| runnable(&path).map_err(|fault| format!("  {choice}: {fault}")))
            .transpose(),
    }
}

/// Where a program of CUDA's may be, if not on `PATH`.
pub fn in_toolkits(name: &str) -> impl Iterator<Item = PathBuf> {
    let toolkits = variable("CUDA_HOME").into_iter().chain([USUAL_TOOLKIT.into()]);
    toolkits.flat_map(move |toolkit| which::which(toolkit.join("bin").join(name)))
}

/// Says that a program is neither on `PATH` nor [`in_toolkits`].
pub fn places_searched(name: &str) -> String {
    let home = variable("CUDA_HOME").map_or("CUDA_HOME is not set".into(), |home| {
        format!("it is not under CUDA_HOME ({})", home.join("bin").join(name).display())
    });
    let path = variable("PATH").unwrap_or_default();
    printable_lines(&format!(
        "  it is not on PATH ({})\n  {home}\n  it is not under {USUAL_TOOLKIT}",
        path.display()
    ))
}

impl Assembler {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // A path with the separator in it cannot have come from PATH, so it will not be found again.
        command.env(
            TRIED,
            env::join_paths(tried().into_iter().chain(self.path.canonicalize())).unwrap_or_default(),
        );
        command
    }
}
