//! Makes ccache and sccache tell our results from those of plain `nvcc`, and from each other.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use super::steps::Brief;
use crate::command::{flags, is_named, process};

pub fn is_cache(program: &OsString) -> bool {
    is_named(program, "ccache") || is_sccache(program)
}

pub fn is_sccache(program: &OsString) -> bool {
    is_named(program, "sccache")
}

/// Whether a compiler is a link to sccache, or a script that runs it. That would fail without the profile of `nvcc`.
pub fn hides_sccache(compiler: &Path) -> bool {
    const LONGEST_SCRIPT: u64 = 1 << 16;
    let runs_it = |line: &str| !line.trim_start().starts_with('#') && line.contains("sccache");
    let is_short = fs::metadata(compiler).is_ok_and(|file| file.len() <= LONGEST_SCRIPT);
    compiler.canonicalize().is_ok_and(|real| is_sccache(&real.into()))
        || is_short && fs::read_to_string(compiler).is_ok_and(|script| script.lines().any(runs_it))
}

/// ccache has made its key by the time that it runs a prefix or a wrapper, so our result would be served to builds with other
/// options, or without us. For what it cannot cache, it leaves no process behind.
pub fn is_our_caller() -> bool {
    process::ancestors().any(|program| is_named(&program.into(), "ccache"))
}

/// The variables that add a file in `folder` to the key. They are set even if no `cache` is named, since a wrapper may
/// run one.
pub fn key_variables(
    brief: &Brief,
    cache: Option<&OsString>,
    folder: &Path,
) -> io::Result<[(&'static str, OsString); 2]> {
    // sccache keys each step on its program and its arguments. It sees neither the real programs, nor that the result of
    // `cicc` now depends on the options of `ptxas`.
    let version = output(&brief.ptxas, &["--version"])?;
    let (size, options) = (fs::metadata(&brief.cicc).map(|it| it.len()).ok(), brief.units.values());
    let options = Vec::from_iter(options.map(|unit| &unit.assemblies));
    let key = folder.join("cache-key");
    fs::write(&key, format!("{}{version}{size:?} {options:?}", flags::cache_key(Some(&brief.job))))?;

    // The variable hides the same setting in ccache's own files.
    let ccache = cache.filter(|it| is_named(it, "ccache")).map_or(OsStr::new("ccache"), OsString::as_os_str);
    let configured = output(ccache, &["--get-config", "extra_files_to_hash"]).map(|it| it.trim().into());
    let with_key = |name, others: Option<OsString>| {
        let others = others.or(env::var_os(name)).unwrap_or_default();
        let others = env::split_paths(&others).filter(|path| !path.as_os_str().is_empty());
        env::join_paths(others.chain([key.clone()])).map(|list| (name, list)).map_err(io::Error::other)
    };
    Ok([with_key("CCACHE_EXTRAFILES", configured.ok())?, with_key("SCCACHE_EXTRAFILES", None)?])
}

fn output(program: &OsStr, arguments: &[&str]) -> io::Result<String> {
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(String::from_utf8_lossy(&process::output(command, |_| true)?.stdout).into_owned())
}
