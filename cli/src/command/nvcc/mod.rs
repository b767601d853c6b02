//! `ptx-opt nvcc`: runs `nvcc` with this program as its `cicc` and its `ptxas`.
//!
//! The profile of `nvcc` fixes where those are. So a dry run asks what the profile sets, and the real run gets that
//! from the environment instead, which passes through wrappers and compiler caches.

mod cache;
mod plan;
mod steps;

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use self::plan::Plan;
use self::steps::Brief;
pub use self::steps::Build;
use super::assembler::{self, CHOICE};
use super::fallback::{self, Fallback};
use super::job::Job;
use super::process::{self, Child};
use super::{Launcher, Outcome, Status, files, flags, is_named};
use crate::log::{self, Origin};

pub const NAME: &str = "nvcc";
pub const CICC: &str = "cicc";

/// Why a source file has no record of its own.
pub const NOT_COMPILED: &str = "its code came from a compiler cache, as an earlier build made it";

pub const COMPILED_LATER: &str = "the device code is compiled later, from IR (-dlto or -optix-ir)";
const MORE_FLAGS: &str = "NVCC_APPEND_FLAGS";
const ONE_THREAD: &str = "--threads=1";
const ON_WINDOWS: &str = "`ptx-opt nvcc` does not work on Windows. Compile with `nvcc -ptx`, optimize that file with \
                          `ptx-opt`, and load or assemble the result; or build under WSL";

pub fn nvcc(launcher: Launcher, arguments: &[OsString]) -> Outcome<u8> {
    if cfg!(windows) {
        return Err((Status::BadUsage, format!("ptx-opt: error: {ON_WINDOWS}")));
    }
    let compilation = Compilation::new(arguments)?;
    if arguments.iter().any(|argument| argument == "--dryrun" || argument == "-dryrun") {
        return compilation.run_without_us();
    }
    let job = flags::from_environment(launcher);
    let wants_notes = job.as_ref().is_ok_and(|job| job.tuning.stats);
    let (plan, prepared) = match compilation.plan() {
        Ok(plan) if plan.sources.is_empty() && plan.given_ptx.is_empty() => {
            if !plan.embeds_ptx {
                return compilation.run_without_us();
            }
            let advice = "run `ptx-opt` on it first";
            (plan, Err(Fallback::Fault(format!("PTX that is an input is embedded as it is; {advice}"))))
        }
        Ok(plan) => {
            let prepared = compilation.prepare(launcher, &plan, job);
            (plan, prepared)
        }
        Err(fallback) => (Plan::default(), Err(fallback)),
    };

    let (status, reason) = match prepared {
        Ok((mut command, folder)) => {
            let status = run(&mut command)?;
            if steps::has_run(folder.path()) || plan.sources.is_empty() {
                return Ok(status);
            }
            (status, NOT_COMPILED.to_owned())
        }
        Err(fallback) => {
            let status = compilation.run_without_us()?;
            // Otherwise its own error says more.
            if status == 0 {
                fallback.tell("nothing is optimized", wants_notes);
            }
            (status, fallback.reason())
        }
    };
    let sources = if plan.sources.is_empty() { compilation.input_files() } else { plan.sources };
    for source in sources.iter().filter(|_| status == 0) {
        fallback::log(Origin { route: NAME, source, ptx: &[] }, Err(&reason));
    }
    Ok(status)
}

fn run(command: &mut Command) -> Outcome<u8> {
    // `nvcc` does not remove its intermediate files on `SIGTERM` or `SIGHUP`.
    let litter = |process: u32| Some(env::temp_dir().join(format!("tmpxft_{process:08x}_")));
    Child::spawn_untidy(command, litter).and_then(Child::wait).map(process::exit_code).map_err(|error| {
        let name = files::describe(command.get_program().as_ref(), "-");
        (Status::BadFile, format!("ptx-opt: error: cannot run {name}: {error}"))
    })
}

struct Compilation<'a> {
    cache: Option<&'a OsString>,
    compiler: PathBuf,
    arguments: &'a [OsString],
}

impl<'a> Compilation<'a> {
    /// A compiler launcher gets the compiler as its first argument, after any other launcher.
    fn new(arguments: &'a [OsString]) -> Outcome<Self> {
        let cache = arguments.first().filter(|first| cache::is_cache(first));
        let (compiler, arguments) = match &arguments[usize::from(cache.is_some())..] {
            [first, rest @ ..] if is_compiler(first) => (which::which(first).ok(), rest),
            all => (which::which(NAME).ok().or_else(|| assembler::in_toolkits(NAME).next()), all),
        };
        let advice = "put it on PATH, set CUDA_HOME, or give its path as the first argument";
        let compiler =
            compiler.ok_or((Status::BadFile, format!("ptx-opt: error: cannot find nvcc: {advice}")))?;
        Ok(Self { cache, compiler, arguments })
    }

    fn command(&self, compiler: &Path) -> Command {
        let mut command = Command::new(self.cache.map_or(compiler.as_os_str(), OsString::as_os_str));
        command.args(self.cache.map(|_| compiler)).args(self.arguments);
        command
    }

    fn run_without_us(&self) -> Outcome<u8> {
        run(&mut self.command(&self.compiler))
    }

    fn input_files(&self) -> Vec<String> {
        let is_input =
            |path: &&Path| path.extension().is_some_and(|it| it == "cu" || it == "ptx") && path.is_file();
        self.arguments
            .iter()
            .map(Path::new)
            .filter(is_input)
            .map(|it| it.to_string_lossy().into_owned())
            .collect()
    }

    fn has_options_in_a_pipe(&self) -> bool {
        let words = Vec::from_iter(self.arguments.iter().map(|word| word.to_string_lossy()));
        let pieces = Vec::from_iter(words.iter().flat_map(|word| word.splitn(2, '=')));
        let lists = pieces.windows(2).filter(|pair| ["--options-file", "-optf"].contains(&pair[0]));
        lists
            .flat_map(|pair| pair[1].split(','))
            .map(Path::new)
            .any(|path| path.exists() && !files::is_regular(path))
    }

    fn plan(&self) -> Result<Plan, Fallback> {
        let name = files::describe(&self.compiler, "-");
        let fault = |predicate: &str| Fallback::Fault(format!("{name} {predicate}"));
        if cache::hides_sccache(&self.compiler) && !self.input_files().is_empty() {
            return Err(fault(
                "runs sccache; run `ptx-opt nvcc sccache nvcc ...` with the real nvcc instead",
            ));
        }
        if self.has_options_in_a_pipe() {
            return Err(Fallback::Fault("an options file is a pipe, which a dry run would use up".into()));
        }
        let mut command = Command::new(&self.compiler);
        // With several threads, older ones fail in a dry run.
        command.args(self.arguments).arg("--dryrun").env(MORE_FLAGS, more_flags(ONE_THREAD));
        command.env("CCACHE_DISABLE", "1");
        let output = process::output(command, |_| true)
            .map_err(|error| fault(&format!("cannot be asked for a dry run: {error}")))?;
        let text = String::from_utf8(output.stderr).map_err(|_| fault("has a path that is not UTF-8"))?;
        let plan = Plan::parse(&text);
        if !output.status.success() || !plan.has_steps && !self.input_files().is_empty() {
            Err(fault("does not list its steps with --dryrun"))
        } else if plan.has_steps && !plan.variables.get(MORE_FLAGS).is_some_and(|it| it.contains(ONE_THREAD))
        {
            Err(fault(&format!(
                "ignores {MORE_FLAGS}: it is older than 11.5, or a wrapper that replaces that"
            )))
        } else {
            Ok(plan)
        }
    }

    /// The command that runs it with the stand-ins, which are in the folder.
    fn prepare(
        &self,
        launcher: Launcher,
        plan: &Plan,
        job: Result<Job, String>,
    ) -> Result<(Command, process::TemporaryFolder), Fallback> {
        let job = job.map_err(Fallback::Fault)?;
        if job.tuning.level == 0 {
            return Err(Fallback::switched_off());
        } else if cache::is_our_caller() {
            let advice = "run `ptx-opt nvcc ccache nvcc ...` instead";
            return Err(Fallback::Fault(format!(
                "ccache has started us, and would mix up its results; {advice}"
            )));
        } else if plan.units.is_empty() && plan.given_ptx.is_empty() {
            return Err(Fallback::Fault(COMPILED_LATER.into()));
        }
        let variable = |name| plan.variables.get(name).map(OsString::from).or(env::var_os(name));
        let path = variable("PATH").unwrap_or_default();
        let find = |name, places: OsString| {
            let ours = launcher.program.canonicalize().ok();
            let mut found = which::which_in_all(name, Some(places), ".").into_iter().flatten();
            let real = found.find(|path| path.canonicalize().ok() != ours);
            real.map(OsString::from).ok_or_else(|| Fallback::Fault(format!("cannot find the {name} of nvcc")))
        };
        let brief = Brief {
            nvcc: std::path::absolute(&self.compiler).unwrap_or(self.compiler.clone()).into(),
            cicc: find(CICC, variable("CICC_PATH").unwrap_or(path.clone()))?,
            ptxas: find(assembler::NAME, path.clone())?,
            units: plan.units.clone(),
            given_ptx: plan.given_ptx.clone(),
            job,
        };

        let with_stand_ins = || -> io::Result<_> {
            let (folder, program) = (process::temporary_folder()?, std::path::absolute(launcher.program)?);
            for name in [CICC, assembler::NAME] {
                link(&program, &folder.path().join(name))?;
            }
            brief.leave_in(folder.path())?;
            let path = [folder.path().to_owned()].into_iter().chain(env::split_paths(&path));
            let mut compiler = self.compiler.clone();
            if self.cache.is_some_and(cache::is_sccache) {
                // It is not on `PATH`, where a wrapper may look for the real one.
                compiler = folder.path().join("for-sccache").join(NAME);
                fs::create_dir(compiler.with_file_name(""))?;
                link(&program, &compiler)?;
            }
            let mut command = self.command(&compiler);
            command.envs(plan.variables.iter().filter(|(name, _)| !name.starts_with("NVCC_")));
            command
                .env("PATH", env::join_paths(path).map_err(io::Error::other)?)
                .env("CICC_PATH", folder.path());
            command.env(MORE_FLAGS, more_flags("--dont-use-profile"));
            // Another toolkit's `ptxas` may be too old for what this one writes.
            command.env(steps::FOLDER, folder.path()).env(CHOICE, &brief.ptxas);
            // sccache runs the steps in a folder of its own.
            command.envs(log::folder().map(std::path::absolute).transpose()?.map(|it| (log::VARIABLE, it)));
            command.envs(cache::key_variables(&brief, self.cache, folder.path())?);
            Ok((command, folder))
        };
        with_stand_ins()
            .map_err(|error| Fallback::Fault(format!("cannot set up a temporary folder: {error}")))
    }
}

/// Those that the user has set, and then ours.
fn more_flags(ours: &str) -> OsString {
    let mut flags = env::var_os(MORE_FLAGS).unwrap_or_default();
    flags.push(format!(" {ours}"));
    flags
}

/// A source or an object can be marked as executable too.
fn is_compiler(argument: &OsString) -> bool {
    let is_object =
        Path::new(argument).extension().is_some_and(|it| ["o", "so", "cubin"].iter().any(|own| it == *own));
    let is_program = |path: PathBuf| {
        let mut start = [0; 4];
        let is_read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
        is_read && (start.starts_with(b"#!") || start == *b"\x7fELF")
    };
    let is_library = argument.to_string_lossy().contains(".so.");
    is_named(argument, NAME) || !is_object && !is_library && which::which(argument).is_ok_and(is_program)
}

#[cfg(unix)]
fn link(target: &Path, place: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, place)
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
