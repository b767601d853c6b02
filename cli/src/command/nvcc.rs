//! `ptx-opt nvcc`: runs `nvcc` from a mirror of its toolkit, in which `ptxas` is this program.
//!
//! The profile beside `nvcc` puts that folder ahead of `PATH`, so there is no other way to be found first.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::process::{self, Child};
use super::{Outcome, Status, assembler, files, is_named, tell};

pub const NAME: &str = "nvcc";
const PROFILE: &str = "nvcc.profile";

pub fn nvcc(program: &Path, arguments: &[OsString]) -> Outcome<u8> {
    let fail = |message: String| (Status::BadFile, format!("ptx-opt: error: {message}"));
    // A compiler launcher gets the compiler as its first argument.
    let (real, arguments) = match arguments {
        [first, rest @ ..] if is_compiler(first) => (which::which(first).ok(), rest),
        _ => (find(), arguments),
    };
    let real = real.ok_or_else(|| {
        fail("cannot find nvcc: put it on PATH, set CUDA_HOME, or give its path as the first argument".into())
    })?;
    let name = files::describe(&real, "-");

    let mirror =
        process::temporary_folder().and_then(|folder| Ok((mirror(program, &real, folder.path())?, folder)));
    let (mut command, _folder) = match mirror {
        Ok((command, folder)) => (command, Some(folder)),
        Err(error) => {
            tell(&format!("ptx-opt: warning: nothing is optimized, for want of a mirror of {name}: {error}"));
            (Command::new(&real), None)
        }
    };
    Child::spawn_untidy(command.args(arguments), intermediate_files)
        .and_then(Child::wait)
        .map(process::exit_code)
        .map_err(|error| fail(format!("cannot run {name}: {error}")))
}

/// What their paths start with. `nvcc` does not remove them on `SIGTERM` or `SIGHUP`.
fn intermediate_files(process: u32) -> Option<PathBuf> {
    Some(env::temp_dir().join(format!("tmpxft_{process:08x}_")))
}

/// A source file can be marked as executable too, but has an extension of a few letters.
fn is_compiler(argument: &OsString) -> bool {
    let has_extension =
        Path::new(argument).extension().is_some_and(|it| it.len() <= 6 && it != "sh" && it != "exe");
    is_named(argument, NAME) || !has_extension && which::which(argument).is_ok()
}

fn find() -> Option<PathBuf> {
    which::which(NAME).ok().or_else(|| assembler::in_toolkits(NAME).next())
}

/// Fills `folder`, and returns the command that runs `nvcc` from there.
fn mirror(program: &Path, real: &Path, folder: &Path) -> io::Result<Command> {
    let own_bin = folder.join("bin");
    fs::create_dir(&own_bin)?;
    link(&std::path::absolute(program)?, &own_bin.join(assembler::NAME))?;

    let places = [std::path::absolute(real)?, real.canonicalize()?];
    let Some(bin) = places.iter().flat_map(|path| path.parent()).find(|bin| bin.join(PROFILE).is_file())
    else {
        let name = files::describe(real, "-");
        tell(&format!(
            "ptx-opt: warning: {name} has no {PROFILE} beside it, so it may run a ptxas of its own"
        ));
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([own_bin].into_iter().chain(env::split_paths(&path)));
        let mut command = Command::new(real);
        command.env("PATH", path.map_err(io::Error::other)?);
        return Ok(command);
    };
    env::join_paths([&own_bin]).map_err(io::Error::other)?;
    fs::write(own_bin.join(PROFILE), profile(bin, &own_bin)?)?;
    link_the_rest(bin, &own_bin)?;
    link_the_rest(&bin.join(".."), folder)?;
    let mut command = Command::new(own_bin.join(NAME));
    // Another toolkit's may be too old for what this one writes.
    command.envs(which::which(bin.join(assembler::NAME)).map(|ptxas| (assembler::CHOICE, ptxas)));
    Ok(command)
}

/// Every other path is the real one, since those of headers end up in dependency files and line tables.
fn profile(bin: &Path, own_bin: &Path) -> io::Result<Vec<u8>> {
    let [bin_text, own_text] = [bin, own_bin].map(|path| path.as_os_str().as_encoded_bytes());
    let original = fs::read(bin.join(PROFILE))?;
    Ok([b"_HERE_ = ", bin_text, b"\n", &original, b"\nPATH += ", own_text, b":\n"].concat())
}

fn link_the_rest(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let (entry, place) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
        if !place.exists() {
            link(&entry, &place)?;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &Path, place: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, place)
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
