//! The command line.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use serde::{Deserialize, Serialize};

use super::files::{STANDARD_STREAM, is_stream};
use super::measure::Architecture;

/// The variable that has our own options while the arguments are another program's.
pub const FLAGS: &str = "PTX_OPT_FLAGS";

const EXAMPLES: &str = "\
Examples:
  ptx-opt kernel.ptx -o kernel.opt.ptx --stats     optimize a file, and say what changed
  ptx-opt *.ptx --out-dir optimized                optimize many
  ptx-opt kernel.ptx --expect 'param0 % 16 == 0'   specialize its kernels
  ptx-opt explain kernel.ptx                       see what is known, and why
  ptx-opt compile kernel.ll -o kernel.ptx          compile LLVM IR or MLIR
  ptx-opt nvcc -arch=sm_90 -c kernel.cu            optimize inside a build
  PTX_OPT_LOG=$PWD/log make; ptx-opt report log    see what that did";

const ENVIRONMENT: &str = "\
Environment:
  PTX_OPT_FLAGS     our own options, quoted as in a shell: --expect, --expect-file, --assume, --assume-file,
                    --check-assumptions, --stats, --verify, --measure, --ptxas-timeout, -O0 and -j
  PTX_OPT_LOG       a folder in which to record each kernel, for `ptx-opt report`
  PTX_OPT_PTXAS     the real ptxas [default: the first on PATH, or else under CUDA_HOME or /usr/local/cuda]
  PTX_OPT_NVDISASM  the nvdisasm for --measure [default: the one beside ptxas, or else found as ptxas is]";

const EXIT_STATUS: &str = "\
Exit status:
  0  done
  1  bad input, a file that cannot be read, optimized or written, or no working ptxas or nvdisasm
  2  bad usage
  3  verifying found a difference
  4  `verify` had no conclusive run";

/// Optimizes NVIDIA PTX: works out which bits of every value are known, and erases the work that this makes
/// needless.
#[derive(Parser)]
#[command(name = "ptx-opt", version, after_help = format!("{EXAMPLES}\n\n{EXIT_STATUS}"))]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub optimize: Optimize,

    #[command(flatten)]
    pub shared: Shared,
}

/// What [`FLAGS`] may hold.
#[derive(Parser)]
#[command(name = FLAGS, no_binary_name = true, disable_help_flag = true, args_override_self = true)]
pub struct Flags {
    #[command(flatten)]
    pub tuning: Tuning,

    #[command(flatten)]
    pub shared: Shared,
}

impl Arguments {
    /// Exits on bad usage.
    pub fn or_exit(words: &[OsString]) -> Self {
        let arguments = Self::parse_from(words);
        if let Some(conflict) = arguments.conflict() {
            Self::command().error(ErrorKind::ArgumentConflict, conflict).exit();
        }
        arguments
    }

    fn conflict(&self) -> Option<&'static str> {
        let Self { optimize, shared, .. } = self;
        let inputs = match &self.command {
            None => optimize.inputs.iter().collect(),
            Some(Command::Compile(compile)) => vec![&compile.input],
            Some(Command::Explain(explain)) => vec![&explain.input],
            Some(Command::Verify { original, new }) => vec![original, new],
            Some(_) => Vec::new(),
        };
        let streams = inputs.into_iter().chain(shared.fact_files()).filter(|path| is_stream(path)).count();
        let conflicts = [
            (optimize.inputs.len() > 1 && optimize.out_dir.is_none(), "several files need '--out-dir'"),
            (
                optimize.out_dir.is_some() && optimize.inputs.iter().any(|path| is_stream(path)),
                "'--out-dir' needs files with names, not standard input",
            ),
            (streams > 1, "only one file can be standard input"),
        ];
        let own = match &self.command {
            Some(Command::Compile(compile)) => compile.conflict(shared),
            _ => optimize.tuning.conflict(shared),
        };
        first_conflict(conflicts).or(own)
    }
}

impl Shared {
    pub fn fact_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.assume_file.iter().chain(&self.expect_file)
    }

    fn has_expectations(&self) -> bool {
        !self.expect.is_empty() || !self.expect_file.is_empty()
    }

    fn has_assumptions(&self) -> bool {
        !(self.assume.is_empty() && self.assume_file.is_empty())
    }
}

impl Compile {
    fn conflict(&self, shared: &Shared) -> Option<&'static str> {
        let is_for_ptx =
            shared.has_expectations() || self.stats || self.arch.is_some() || self.ptx_version.is_some();
        first_conflict([
            (
                is_for_ptx && self.emit != EmitName::Ptx,
                "'--arch', '--ptx-version', '--expect' and '--stats' are for '--emit ptx'",
            ),
            (
                shared.has_assumptions() && !matches!(self.emit, EmitName::Ptx | EmitName::Hvx),
                "'--assume' is for '--emit ptx' and '--emit hvx'",
            ),
            (
                !self.spirv_ext.is_empty() && self.emit != EmitName::Spirv,
                "'--spirv-ext' needs '--emit spirv'",
            ),
            (!self.vtcm.is_empty() && self.emit != EmitName::Hvx, "'--vtcm' needs '--emit hvx'"),
        ])
    }
}

impl Tuning {
    pub fn ptxas_timeout(&self) -> Option<Duration> {
        self.ptxas_timeout.map(|seconds| Duration::from_secs(seconds.get()))
    }

    pub fn conflict(&self, shared: &Shared) -> Option<&'static str> {
        first_conflict([
            (self.measure && self.level == 0, "'--measure' cannot be used with '-O0'"),
            (self.check_assumptions && self.level == 0, "'--check-assumptions' cannot be used with '-O0'"),
            (
                self.check_assumptions && !shared.has_assumptions(),
                "'--check-assumptions' needs '--assume' or '--assume-file'",
            ),
        ])
    }
}

fn first_conflict<const N: usize>(conflicts: [(bool, &str); N]) -> Option<&str> {
    conflicts.into_iter().find_map(|(is_there, message)| is_there.then_some(message))
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what is known about each value, why each instruction changes or stays, and which facts would pay
    #[command(after_help = EXIT_STATUS)]
    Explain(Explain),
    /// Test whether two files behave alike, by running one thread of each function in both
    #[command(after_help = EXIT_STATUS)]
    Verify {
        /// The PTX that is taken to be right; - is standard input
        original: PathBuf,
        /// The PTX to compare with it; - is standard input
        new: PathBuf,
    },
    /// Compile textual LLVM IR or MLIR to PTX, SPIR-V or IR for HVX
    #[command(after_help = EXIT_STATUS)]
    Compile(Compile),
    /// Optimize the input, then run the real ptxas; a link to this program named ptxas does the same
    #[command(after_help = ENVIRONMENT, disable_help_flag = true)]
    Ptxas {
        /// Those of ptxas
        #[arg(value_name = "ARGS", allow_hyphen_values = true)]
        _arguments: Vec<OsString>,
    },
    /// Run nvcc, and optimize all the PTX that it makes
    #[command(after_help = ENVIRONMENT, disable_help_flag = true)]
    Nvcc {
        /// Those of nvcc, after ccache or sccache if you use one, and after its own path if it is not on PATH
        #[arg(value_name = "ARGS", allow_hyphen_values = true)]
        _arguments: Vec<OsString>,
    },
    /// Sum up what happened in the builds that ran with PTX_OPT_LOG=DIR
    Report(Report),
    /// Print a script that completes this command's arguments in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Report {
    /// The folder that PTX_OPT_LOG named
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,

    /// One screen, or an object with every function
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

#[derive(Args)]
pub struct Compile {
    /// The LLVM IR or MLIR to compile; - is standard input
    #[arg(value_name = "FILE", default_value = STANDARD_STREAM)]
    pub input: PathBuf,

    /// Where to write the result; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = STANDARD_STREAM)]
    pub output: PathBuf,

    /// What to write
    #[arg(long, value_name = "KIND", default_value = "ptx")]
    pub emit: EmitName,

    /// The GPU, such as sm_90a [default: the module's, or else sm_90]
    #[arg(long, value_name = "ARCH")]
    pub arch: Option<String>,

    /// The version of PTX [default: the module's, or else 8.7, raised to what the architecture needs]
    #[arg(long, value_name = "X.Y")]
    pub ptx_version: Option<String>,

    /// Where a float product may be fused into a sum
    #[arg(long, value_name = "MODE", default_value = "flags")]
    pub fp_contract: Contraction,

    /// An extension that SPIR-V may use: +SPV_INTEL_masked_gather_scatter
    #[arg(long, value_name = "+NAME", value_delimiter = ',')]
    pub spirv_ext: Vec<String>,

    /// For HVX, a pointer into one page of VTCM: param1, FUNCTION:param1, or a global's name, then =BYTES if you know its table's size; may be repeated
    #[arg(long, value_name = "POINTER")]
    pub vtcm: Vec<String>,

    /// -O0 gives the naive PTX; 1 to 3 all optimize it alike
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=3))]
    pub level: u8,

    /// Print what the optimizer changed, per function and rule, on standard error
    #[arg(long)]
    pub stats: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum EmitName {
    /// PTX
    Ptx,
    /// The module as it was read, in LLVM IR
    Llvm,
    /// The module as it was read, in MLIR
    Mlir,
    /// Binary SPIR-V for OpenCL
    Spirv,
    /// LLVM IR for Hexagon, with HVX gathers and scatters
    Hvx,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Contraction {
    /// Where both have the flag `contract`
    Flags,
    /// Anywhere, as Triton has it
    Fast,
}

#[derive(Args)]
pub struct Explain {
    /// The PTX to explain; - is standard input
    #[arg(value_name = "FILE", default_value = STANDARD_STREAM)]
    pub input: PathBuf,

    /// Where to write the explanation; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = STANDARD_STREAM)]
    pub output: PathBuf,

    /// A listing, an object for programs, a page for a browser, or the SelectionDAG for Graphviz
    #[arg(long, default_value = "text")]
    pub format: FormatName,

    /// Only the functions with this name, mangled or demangled, in which * and ? are wildcards
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,

    /// Read the source files that the PTX names, and quote their lines
    #[arg(long)]
    pub source: bool,

    /// Do not look for assumptions that would pay, which takes most of the time
    #[arg(long)]
    pub no_hints: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FormatName {
    Text,
    Json,
    Html,
    Dot,
}

#[derive(Args)]
pub struct Shared {
    /// A fact that holds in most launches: 'param0 % 16 == 0', 'param3 < 65536', 'param1+8.u32 == 4',
    /// 'ntid.x == 256', or 'GLOB:FACT' for some kernels. They test it, and run a specialized copy if it holds; may be repeated
    #[arg(long, value_name = "FACT", global = true)]
    pub expect: Vec<String>,

    /// A file with one such fact on each line, and comments after #; may be repeated
    #[arg(long, value_name = "FILE", global = true)]
    pub expect_file: Vec<PathBuf>,

    /// Like --expect, but without the test: if the fact is false, the output may do anything
    #[arg(long, value_name = "FACT", global = true)]
    pub assume: Vec<String>,

    /// Like --expect-file, for --assume
    #[arg(long, value_name = "FILE", global = true)]
    pub assume_file: Vec<PathBuf>,

    /// How many threads to use [default: one per core]
    #[arg(short, long, value_name = "N", global = true)]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Optimize {
    /// The PTX to optimize; - is standard input. Several files need --out-dir
    #[arg(value_name = "FILE", default_value = STANDARD_STREAM)]
    pub inputs: Vec<PathBuf>,

    /// Where to write the result; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = STANDARD_STREAM)]
    pub output: PathBuf,

    /// Write each result into this folder, under its input's name; the folder is made if it is missing
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    pub out_dir: Option<PathBuf>,

    #[command(flatten)]
    pub tuning: Tuning,

    /// The ptxas to measure with [default: PTX_OPT_PTXAS, the one on PATH, or else under CUDA_HOME]
    #[arg(long, value_name = "PATH", requires = "measure")]
    pub ptxas: Option<PathBuf>,

    /// The nvdisasm to measure with [default: PTX_OPT_NVDISASM, the one beside ptxas, or else found as ptxas is]
    #[arg(long, value_name = "PATH", requires = "measure")]
    pub nvdisasm: Option<PathBuf>,

    /// The GPU to measure for, such as sm_90 [default: the file's target, or ptxas's oldest if that is newer]
    #[arg(long, value_name = "ARCH", requires = "measure")]
    pub arch: Option<Architecture>,
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Tuning {
    /// -O0 only checks the syntax and gives back the same bytes; 1 to 3 all optimize alike
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=3))]
    pub level: u8,

    /// Print what changed, per function and rule, on standard error
    #[arg(long)]
    pub stats: bool,

    /// Run the input and the output side by side, and write nothing if they differ
    #[arg(long)]
    pub verify: bool,

    /// Start each kernel with a check that traps if a fact about it is false
    #[arg(long)]
    pub check_assumptions: bool,

    /// Print each function on standard error after every pass that changes it
    #[arg(long)]
    pub print_after_all: bool,

    /// Assemble several versions, keep the one of each kernel that executes the fewest machine instructions, and
    /// print a table on standard error; needs ptxas and nvdisasm, but no GPU
    #[arg(long)]
    pub measure: bool,

    /// How long ptxas may take on optimized PTX before that is dropped [default: far longer than it should need]
    #[arg(long, value_name = "SECONDS")]
    ptxas_timeout: Option<NonZeroU64>,
}
