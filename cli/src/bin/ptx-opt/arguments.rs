//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::files::{STANDARD_STREAM, is_stream};
use crate::measure::Architecture;

const EXIT_STATUS: &str = "\
Exit status:
  0  done
  1  bad input, a file that cannot be read or written, or no working ptxas
  2  bad usage
  3  verifying found a difference
  4  `verify` had no conclusive run";

/// Optimizes NVIDIA PTX: works out which bits of every value are known, and erases the work that this makes
/// needless.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub optimize: Optimize,

    /// How many threads to use [default: one per core]
    #[arg(short, long, value_name = "N", global = true)]
    pub jobs: Option<NonZeroUsize>,
}

impl Arguments {
    /// Exits on bad usage.
    pub fn of_process() -> Self {
        let arguments = Self::parse();
        if matches!(&arguments.command, Some(Command::Verify { original, new }) if is_stream(original) && is_stream(new))
        {
            Self::command().error(ErrorKind::ArgumentConflict, "only one file can be standard input").exit();
        }
        if arguments.optimize.measure && arguments.optimize.level == 0 {
            Self::command()
                .error(ErrorKind::ArgumentConflict, "'--measure' cannot be used with '-O0'")
                .exit();
        }
        arguments
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Test whether two files behave alike, by running one thread of each function in both
    #[command(after_help = EXIT_STATUS)]
    Verify {
        /// The PTX that is taken to be right; - is standard input
        original: PathBuf,
        /// The PTX to compare with it; - is standard input
        new: PathBuf,
    },
}

#[derive(Args)]
pub struct Optimize {
    /// The PTX to optimize; - is standard input
    #[arg(value_name = "FILE", default_value = STANDARD_STREAM)]
    pub input: PathBuf,

    /// Where to write the result; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = STANDARD_STREAM)]
    pub output: PathBuf,

    /// -O0 only checks the syntax and gives back the same bytes; 1 to 3 all optimize alike
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=3))]
    pub level: u8,

    /// Print what changed, per function and rule, on standard error
    #[arg(long)]
    pub stats: bool,

    /// Run the input and the output side by side, and write nothing if they differ
    #[arg(long)]
    pub verify: bool,

    /// Assemble several versions with ptxas, keep each kernel's cheapest, and print a table on standard error
    #[arg(long)]
    pub measure: bool,

    /// The ptxas to measure with [default: the one on PATH, or else under CUDA_HOME]
    #[arg(long, value_name = "PATH", requires = "measure")]
    pub ptxas: Option<PathBuf>,

    /// The GPU to measure for, such as sm_90 [default: the file's target, or ptxas's oldest if that is newer]
    #[arg(long, value_name = "ARCH", requires = "measure")]
    pub arch: Option<Architecture>,
}
