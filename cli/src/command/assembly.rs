//! Assembles optimized PTX, to see that it can replace the original.

use std::process::Output;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::arguments::Tuning;
use super::assembler::Assembler;
use super::fallback::Fallback;
use super::input::Text;
use super::invocation::Invocation;
use super::{process, registers};

/// `ptxas` is taken to hang on the optimized copy after the floor, and this much more for each byte. Timing the
/// original would be a better guide, but would double the time of every build.
const TIMEOUT_PER_BYTE: Duration = Duration::from_micros(300);
const TIMEOUT_FLOOR: Duration = Duration::from_secs(120);

pub fn timeout(tuning: &Tuning, bytes: usize) -> Duration {
    tuning.ptxas_timeout().unwrap_or(TIMEOUT_FLOOR + TIMEOUT_PER_BYTE.mul_f64(bytes as f64))
}

/// What a successful `ptxas` has written.
#[derive(Serialize, Deserialize)]
pub struct Assembly {
    #[serde(with = "serde_bytes")]
    pub cubin: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

/// A run of `ptxas` that lacks only its input and output.
pub struct Trial<'a> {
    pub ptxas: &'a Assembler,
    pub invocation: &'a Invocation,
    pub tuning: &'a Tuning,
    /// Whether the build runs this same `ptxas` on the original if need be.
    pub is_step_of_build: bool,
}

impl Trial<'_> {
    /// The original is assembled too only if there is a doubt. Messages have its name.
    pub fn run(&self, original: &Text, optimized: &[u8]) -> Result<Assembly, Fallback> {
        let trouble = |error| Fallback::Fault(format!("cannot assemble a temporary copy: {error}"));
        let of_original = || self.assemble(&original.bytes, &original.name, Duration::MAX).map_err(trouble);
        let timeout = timeout(self.tuning, optimized.len());
        match self.assemble(optimized, &original.name, timeout).map_err(trouble)? {
            Ok(assembly) => {
                let cubin = || Ok(of_original()?.ok().map(|original| original.cubin));
                match registers::grown_function(&assembly.cubin, self.invocation.is_relocatable(), cubin)? {
                    Some(function) => Err(Fallback::more_registers(function)),
                    None => Ok(assembly),
                }
            }
            Err(log) if of_original()?.is_ok() => Err(Fallback::rejected(&log)),
            Err(_) => Err(Fallback::unassemblable(self.is_step_of_build)),
        }
    }

    /// The inner error is what `ptxas` had against it.
    fn assemble(&self, ptx: &[u8], name: &str, timeout: Duration) -> io::Result<Result<Assembly, String>> {
        let folder = process::temporary_folder()?;
        let (input, output) = (folder.path().join("module.ptx"), folder.path().join("module.cubin"));
        fs::write(&input, ptx)?;
        let mut command = self.ptxas.command();
        command.args(&self.invocation.arguments).arg(&input).arg("-o").arg(&output);
        let Output { status, stdout, stderr } = match process::output(command, |waited| waited < timeout) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => return Ok(Err(format!("it {error}"))),
            output => output?,
        };
        let [stdout, stderr] = [stdout, stderr]
            .map(|text| String::from_utf8_lossy(&text).replace(&*input.to_string_lossy(), name));
        Ok(match status.success() {
            true => Ok(Assembly { cubin: fs::read(output)?, stdout, stderr }),
            false => Err(format!("{status}\n{stderr}")),
        })
    }
}
