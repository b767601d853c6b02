//! What a command line of `ptxas` asks for.

use std::ffi::OsString;
use std::path::Path;

use super::fallback::Fallback;
use super::files;
use super::job::Job;

/// The options whose value may be the next argument, by both their names. Any other's value is told from an input by
/// not being a file.
const WITH_VALUE: [[&str; 2]; 22] = [
    ["--apply-controls", "-apply-controls"],
    ["--entry", "-e"],
    ["--Ofast-compile", "-Ofc"],
    ["--allow-expensive-optimizations", "-allow-expensive-optimizations"],
    ["--def-load-cache", "-dlcm"],
    ["--def-store-cache", "-dscm"],
    ["--device-function-maxrregcount", "-func-maxrregcount"],
    ["--fmad", "-fmad"],
    ["--force-load-cache", "-flcm"],
    ["--force-store-cache", "-fscm"],
    ["--minnctapersm", "-minnctapersm"],
    ["--register-usage-level", "-regUsageLevel"],
    ["--split-compile", "-split-compile"],
    ["--machine", "-m"],
    ["--maxrregcount", "-maxrregcount"],
    GPU,
    INPUT_AS_STRING,
    LEVEL,
    MOST_THREADS,
    OPTIONS_FILE,
    OUTPUT,
    SANITIZE,
];
const GPU: [&str; 2] = ["--gpu-name", "-arch"];
const INPUT_AS_STRING: [&str; 2] = ["--input-as-string", "-ias"];
/// The short name always has its value attached.
const LEVEL: [&str; 2] = ["--opt-level", "--opt-level"];
const OPTIONS_FILE: [&str; 2] = ["--options-file", "-optf"];
const OUTPUT: [&str; 2] = ["--output-file", "-o"];
const RELOCATABLE: [&str; 2] = ["--compile-only", "-c"];
const SANITIZE: [&str; 2] = ["--sanitize", "-sanitize"];
const DEBUG: [&str; 2] = ["--device-debug", "-g"];
const OVERRIDE: [&str; 2] = ["--override-directive-values", "-override-directive-values"];
const MOST_THREADS: [&str; 2] = ["--maxntid", "-maxntid"];
const VERSION: [&str; 2] = ["--version", "-V"];

#[derive(Default)]
pub struct Invocation {
    /// With the content of each options file in its place.
    pub arguments: Vec<OsString>,
    /// The positions of the modules among them.
    pub inputs: Vec<usize>,
    /// Each option's name and value.
    options: Vec<(String, String)>,
    /// Why the modules have to stay as they are.
    obstacle: Option<String>,
}

impl Invocation {
    pub fn read(arguments: &[OsString]) -> Self {
        let mut invocation = Self::default();
        invocation.obstacle = invocation.extend(arguments, true).err().or_else(|| invocation.find_obstacle());
        invocation
    }

    fn find_obstacle(&self) -> Option<String> {
        if self.value(INPUT_AS_STRING).is_some() {
            Some("PTX that is given as a string is not optimized".into())
        } else if self.value(OVERRIDE).and(self.value(MOST_THREADS)).is_some() {
            Some(format!("with {}, a kernel's `.maxntid` cannot be trusted", OVERRIDE[0]))
        } else if self.inputs.iter().filter(|&&position| self.is_stream(position)).count() > 1 {
            Some("more than one input is a pipe".into())
        } else {
            None
        }
    }

    /// The job for the modules that are assembled in this way, unless they have to stay as they are.
    pub fn adapt(&self, job: Result<Job, String>) -> Result<Job, Fallback> {
        if let Some(obstacle) = &self.obstacle {
            return Err(Fallback::Fault(obstacle.clone()));
        } else if self.is_debug_build() {
            return Err(Fallback::debug_build());
        }
        match job.map_err(Fallback::Fault)? {
            job if job.tuning.level == 0 => Err(Fallback::switched_off()),
            job => Ok(Job { architecture: self.value(GPU).and_then(|gpu| gpu.parse().ok()), ..job }),
        }
    }

    fn extend(&mut self, arguments: &[OsString], may_include: bool) -> Result<(), String> {
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let (text, path) = (argument.to_string_lossy(), Path::new(argument));
            if files::is_stream(path) || !text.starts_with('-') {
                if files::is_stream(path) || path.exists() && !path.is_dir() {
                    self.inputs.push(self.arguments.len());
                }
                self.arguments.push(argument.clone());
                continue;
            }
            let next = WITH_VALUE.as_flattened().contains(&&*text).then(|| arguments.next()).flatten();
            let (name, value) = match text.strip_prefix("-O").map(|level| level.trim_start_matches('=')) {
                Some(level) if level.parse::<u32>().is_ok() => (LEVEL[0], level),
                _ => text.split_once('=').unwrap_or((&text, "")),
            };
            let value = next.map_or(value.into(), |next| next.to_string_lossy());
            if OPTIONS_FILE.contains(&name) {
                for file in value.split(',') {
                    let words = may_include.then(|| words_of(Path::new(file))).flatten();
                    self.extend(
                        &words.ok_or_else(|| format!("cannot follow the options in {file}"))?,
                        false,
                    )?;
                }
            } else {
                self.options.push((name.to_owned(), value.into_owned()));
                self.arguments.extend([argument].into_iter().chain(next).cloned());
            }
        }
        Ok(())
    }

    /// The last one counts.
    fn value(&self, names: [&str; 2]) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| names.contains(&&**name)).map(|(_, value)| &**value)
    }

    /// Whether the input at this position can be read only once.
    pub fn is_stream(&self, position: usize) -> bool {
        let path = Path::new(&self.arguments[position]);
        files::is_stream(path) || !path.is_file()
    }

    /// A sanitizer has to see each access that the program has, even a needless one.
    fn is_debug_build(&self) -> bool {
        self.value(DEBUG).or(self.value(SANITIZE)).is_some() || self.value(LEVEL) == Some("0")
    }

    /// The file that it has written, if that can be read back.
    pub fn output(&self) -> Option<&Path> {
        Some(Path::new(self.value(OUTPUT).unwrap_or("elf.o"))).filter(|path| path.is_file())
    }

    /// Whether the output is to be linked with others.
    pub fn is_relocatable(&self) -> bool {
        self.value(RELOCATABLE).is_some()
    }

    pub fn asks_for_version(&self) -> bool {
        self.value(VERSION).is_some()
    }

    pub fn has_no_module(&self) -> bool {
        self.inputs.is_empty() && self.obstacle.is_none()
    }

    /// For a virtual architecture it makes no machine code.
    pub fn only_checks_syntax(&self) -> bool {
        self.value(GPU).is_some_and(|gpu| gpu.starts_with("compute_"))
    }
}

/// `None` if `ptxas` might split it differently from a shell, or could not read it again.
fn words_of(file: &Path) -> Option<Vec<OsString>> {
    let text = file.is_file().then(|| std::fs::read_to_string(file).ok())??.replace('\r', " ");
    let words = shlex::split(&text).filter(|_| !text.contains(['\\', '\'', '#']))?;
    Some(words.into_iter().map(OsString::from).collect())
}
