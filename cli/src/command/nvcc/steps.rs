//! The stand-ins that `nvcc` runs.
//!
//! The one for `cicc` does the work, so all that is made of the PTX is made of the same text, and a cache of single
//! steps holds the optimized one. It has to assemble that text to trust it, and the one for `ptxas` hands on the result.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::plan::{Cicc, PREFIX, Ptxas, Unit, file_name};
use super::{COMPILED_LATER, NAME, run};
use crate::command::assembler::Assembler;
use crate::command::assembly::{Assembly, Trial};
use crate::command::fallback::{self, Fallback};
use crate::command::input::Text;
use crate::command::invocation::Invocation;
use crate::command::job::{Job, Product};
use crate::command::{Launcher, Outcome, Status, files, stand_in, tell};
use crate::log::Origin;

/// The variable that names the folder with the stand-ins, and with what they share.
pub const FOLDER: &str = "PTX_OPT_BUILD";
const BRIEF: &str = "brief";
/// The file that shows that `cicc` was not skipped by a cache.
const HAS_RUN: &str = "has-run";

/// What the stand-ins are told.
#[derive(Serialize, Deserialize)]
pub struct Brief {
    pub job: Job,
    pub nvcc: OsString,
    pub cicc: OsString,
    pub ptxas: OsString,
    pub units: BTreeMap<String, Unit>,
    pub given_ptx: Vec<String>,
}

impl Brief {
    pub fn leave_in(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(BRIEF), rmp_serde::to_vec(self).map_err(io::Error::other)?)
    }
}

pub fn has_run(folder: &Path) -> bool {
    folder.join(HAS_RUN).exists()
}

pub struct Build {
    folder: PathBuf,
    brief: Brief,
}

impl Build {
    /// The one that this process is a step of.
    pub fn current() -> Option<Self> {
        let folder = PathBuf::from(env::var_os(FOLDER)?);
        let brief = rmp_serde::from_slice(&fs::read(folder.join(BRIEF)).ok()?).ok()?;
        Some(Self { folder, brief })
    }

    /// sccache runs the steps itself, and finds them by these lines of a dry run. Only a profile has `nvcc` print them.
    pub fn nvcc(&self, arguments: &[OsString]) -> Outcome<u8> {
        if arguments.iter().any(|argument| argument == "--dryrun") {
            for name in ["PATH", "CICC_PATH"] {
                tell(&format!("{PREFIX}{name}={}", env::var(name).unwrap_or_default()));
            }
        }
        run(Command::new(&self.brief.nvcc).args(arguments))
    }

    pub fn cicc(&self, launcher: Launcher, arguments: &[OsString]) -> Outcome<u8> {
        _ = fs::write(self.folder.join(HAS_RUN), "");
        let status = run(Command::new(&self.brief.cicc).args(arguments))?;
        let arguments = texts(arguments);
        let cicc = Cicc(&arguments);
        let unit = cicc.architecture().and_then(|it| self.brief.units.get_key_value(it));
        let source = cicc.source().unwrap_or_default();
        let (0, Some(path), Some((architecture, unit))) = (status, cicc.ptx().map(Path::new), unit) else {
            if status == 0 {
                fallback::log(Origin { route: NAME, source, ptx: &[] }, Err(COMPILED_LATER));
            }
            return Ok(status);
        };
        let name = format!("{} ({architecture})", files::describe(Path::new(source), "-"));
        let bytes = files::is_regular(path).then(|| files::read(path).ok()).flatten();
        let input = Text { name, bytes: bytes.unwrap_or_default() };

        let origin = Origin { route: NAME, source, ptx: &input.bytes };
        match self.replace(launcher, &input, path, unit) {
            Ok(Product { messages, findings, .. }) => {
                fallback::log(origin, Ok(&findings));
                messages.tell_about(&input.name);
            }
            Err(fallback) => {
                fallback::log(origin, Err(&fallback.reason()));
                fallback.tell(&format!("{} is not optimized", input.name), self.brief.job.tuning.stats);
            }
        }
        Ok(0)
    }

    fn replace(
        &self,
        launcher: Launcher,
        input: &Text,
        path: &Path,
        unit: &Unit,
    ) -> Result<Product, Fallback> {
        if input.bytes.is_empty() {
            return Err(Fallback::Fault("its PTX is not written to a file".into()));
        }
        let read =
            |options: &Vec<String>| Invocation::read(&Vec::from_iter(options.iter().map(OsString::from)));
        let invocations = Vec::from_iter(unit.assemblies.iter().map(read));
        let job = invocations[0].adapt(Ok(self.brief.job.clone()))?;
        let product = fallback::optimize_apart(launcher, &job, input)?;
        if product.ptx == input.bytes {
            return Ok(product);
        }
        let (ptxas, tuning) = (&Assembler { path: self.brief.ptxas.clone().into() }, &job.tuning);
        for (options, invocation) in unit.assemblies.iter().zip(&invocations) {
            let assembly = Trial { ptxas, invocation, tuning, is_step_of_build: unit.is_assembled }
                .run(input, &product.ptx)?;
            if let (true, Ok(bytes)) = (unit.is_assembled, rmp_serde::to_vec(&assembly)) {
                // Without it, `ptxas` just runs again.
                _ = files::write(&self.place_of_assembly(options, &product.ptx), &bytes);
            }
        }
        files::write(path, &product.ptx)
            .map_err(|error| Fallback::Fault(format!("cannot replace its PTX: {error}")))?;
        Ok(product)
    }

    pub fn ptxas(&self, launcher: Launcher, arguments: &[OsString]) -> Outcome<u8> {
        let words = texts(arguments);
        if let Some(Ptxas { options, input, output: Some(output) }) = Ptxas::new(&words) {
            if self.brief.given_ptx.iter().any(|name| name == file_name(input)) {
                return stand_in::ptxas(launcher, arguments);
            }
            let kept = fs::read(input).and_then(|ptx| fs::read(self.place_of_assembly(options, &ptx)));
            if let Some(Assembly { cubin, stdout, stderr }) =
                kept.ok().and_then(|it| rmp_serde::from_slice(&it).ok())
            {
                _ = io::stdout().write_all(stdout.as_bytes());
                _ = io::stderr().write_all(stderr.as_bytes());
                let fail =
                    |error| (Status::BadFile, format!("ptx-opt: error: cannot write the cubin: {error}"));
                return files::write(Path::new(output), &cubin).map(|()| 0).map_err(fail);
            }
        }
        run(Assembler { path: self.brief.ptxas.clone().into() }.command().args(arguments))
    }

    fn place_of_assembly(&self, options: &[String], ptx: &[u8]) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (options, ptx).hash(&mut hasher);
        self.folder.join(format!("{:016x}.assembly", hasher.finish()))
    }
}

fn texts(arguments: &[OsString]) -> Vec<String> {
    arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
}
