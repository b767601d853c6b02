//! `PTX_OPT_LOG`: a folder with one file of JSON for each module that a build has given us.
//!
//! A file appears whole, under a name that depends only on its module. So builds can run in parallel, and a module
//! that is built again replaces its record.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use ptx_opt_syntax::Module;
use ptx_opt_syntax::text::printable_lines;
use serde::{Deserialize, Serialize};

use crate::versions::DEBUG_NOTE;
use crate::{FunctionReport, Optimized};

pub const VARIABLE: &str = "PTX_OPT_LOG";
pub const EXTENSION: &str = "ptx-opt.json";
pub const FORMAT: u32 = 1;

pub fn folder() -> Option<PathBuf> {
    env::var_os(VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub route: String,
    pub source: String,
    pub target: Option<String>,
    /// Why the build went on with the original.
    pub passed_over: Option<String>,
    #[serde(flatten)]
    pub findings: Findings,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub functions: Vec<Function>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

/// Each pair is before and after.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub is_changed: bool,
    /// Why it is as it was, unless there was simply nothing to gain.
    pub passed_over: Option<String>,
    pub ptx_instructions: Option<[usize; 2]>,
    pub estimated_executed: Option<[f32; 2]>,
    pub measured: Option<Measurement>,
}

/// What `--measure` has counted in the machine code.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub executed: Option<[u64; 2]>,
    pub instructions: [usize; 2],
    pub registers: [u32; 2],
    pub spill_bytes: [i64; 2],
}

impl Measurement {
    pub fn plus(self, other: Self) -> Self {
        fn add<T: Copy>(a: [T; 2], b: [T; 2], add: fn(T, T) -> T) -> [T; 2] {
            [add(a[0], b[0]), add(a[1], b[1])]
        }
        Self {
            executed: self
                .executed
                .into_iter()
                .chain(other.executed)
                .reduce(|a, b| add(a, b, u64::saturating_add)),
            instructions: add(self.instructions, other.instructions, usize::saturating_add),
            registers: add(self.registers, other.registers, u32::saturating_add),
            spill_bytes: add(self.spill_bytes, other.spill_bytes, i64::saturating_add),
        }
    }
}

impl From<&Optimized> for Findings {
    fn from(optimized: &Optimized) -> Self {
        Self {
            functions: optimized.functions.iter().map(Function::from).collect(),
            warnings: optimized.warnings.clone(),
            notes: optimized.notes.clone(),
        }
    }
}

impl From<&FunctionReport> for Function {
    fn from(report: &FunctionReport) -> Self {
        Self {
            name: report.name.clone(),
            is_kernel: report.is_kernel,
            is_changed: !report.changes.is_empty(),
            passed_over: report.why_passed_over(),
            ptx_instructions: Some([report.instructions_before, report.instructions_after]),
            estimated_executed: report.estimated_executed,
            measured: None,
        }
    }
}

/// Where a module has come from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// The command or the integration.
    pub route: &'a str,
    pub source: &'a str,
    /// As it was given to us. It is empty if we never saw it.
    pub ptx: &'a [u8],
}

/// The file that a module says it was compiled from. Compilers hand `ptxas` temporary files.
pub fn source_of(ptx: &[u8]) -> Option<String> {
    Module::parse(ptx).ok()?.files.into_iter().min().map(|(_, path)| path)
}

impl Origin<'_> {
    /// Records what became of the module, if there is a log. Returns a warning if that fails.
    #[must_use]
    pub fn log(self, outcome: Result<&Findings, &str>) -> Option<String> {
        let folder = folder()?;
        let write = || -> io::Result<()> {
            let mut hasher = DefaultHasher::new();
            (self.route, self.source, self.ptx).hash(&mut hasher);
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::Builder::new().make_in(&folder, |name| fs::File::create_new(name))?;
            file.write_all(&serde_json::to_vec(&self.record(outcome))?)?;
            file.persist(folder.join(format!("{:016x}.{EXTENSION}", hasher.finish())))?;
            Ok(())
        };
        let error = write().err()?;
        Some(printable_lines(&format!("{VARIABLE}: cannot write to {}: {error}", folder.display())))
    }

    fn record(self, outcome: Result<&Findings, &str>) -> Record {
        let module = Module::parse(self.ptx).ok();
        let outcome = if module.as_ref().is_some_and(Module::is_debug) { Err(DEBUG_NOTE) } else { outcome };
        let untouched = || {
            let definitions = module.iter().flat_map(Module::definitions);
            let functions = definitions.map(|(function, _)| Function {
                name: function.name.into(),
                is_kernel: function.is_kernel,
                ..Function::default()
            });
            Findings { functions: functions.collect(), ..Findings::default() }
        };
        Record {
            format: FORMAT,
            route: self.route.into(),
            source: self.source.into(),
            target: module.as_ref().and_then(|module| module.targets.first()).map(|&target| target.into()),
            passed_over: outcome.err().map(str::to_owned),
            findings: outcome.map_or_else(|_| untouched(), Findings::clone),
        }
    }
}
