//! Prints, as one JSON object, what each kernel executes before and after optimization.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Parser;
use ptx_opt_sass::{Kernel, Listing, Ptx, compare, find_launches};
use regex::Regex;
use serde_json::{Map, Value, json};

/// Compares two listings that `nvdisasm -ndf` made.
#[derive(Parser)]
struct Arguments {
    /// The PTX of the first listing.
    ptx: PathBuf,
    before: PathBuf,
    after: PathBuf,
    /// Only kernels whose name matches.
    #[arg(long, value_name = "REGEX")]
    only: Option<Regex>,
    /// List each instruction of both versions with how often it ran in the first launch.
    #[arg(long)]
    profile: bool,
}

fn read(path: &Path) -> Result<String, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn summary(ptx: &Ptx, versions @ [before, after]: [&Kernel; 2]) -> Value {
    let outcome = find_launches(before, ptx, &[]).and_then(|launches| compare(before, after, &launches));
    let not_run = outcome.as_ref().err().map(ToString::to_string);
    let comparison = outcome.unwrap_or_default();
    json!({
        "executed": comparison.executed,
        "not_run": not_run,
        "difference": comparison.difference,
        "instructions": versions.map(Kernel::instructions),
        "loops": versions.map(Kernel::loops),
        "local_bytes": versions.map(Kernel::local_bytes),
    })
}

fn write_profile(out: &mut impl Write, ptx: &Ptx, versions: [&Kernel; 2]) -> std::io::Result<()> {
    let launches = find_launches(versions[0], ptx, &[]);
    for (title, kernel) in ["before", "after"].into_iter().zip(versions) {
        match launches.clone().and_then(|launches| kernel.run(&launches[0])) {
            Ok(run) => {
                writeln!(out, "{} {title}: {} executed", kernel.name(), run.executed)?;
                for (count, text) in run.counts.iter().zip(kernel.code()) {
                    writeln!(out, "{count:8} {text}")?;
                }
            }
            Err(not_run) => writeln!(out, "{} {title}: {not_run}", kernel.name())?,
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    let text = read(&arguments.ptx)?;
    let ptx = Ptx::new(&text);
    let (before, after) =
        (Listing::parse(&read(&arguments.before)?), Listing::parse(&read(&arguments.after)?));
    let (mut out, mut summaries) = (std::io::BufWriter::new(std::io::stdout().lock()), Map::new());
    for original in before.kernels() {
        let name = original.name();
        if arguments.only.as_ref().is_some_and(|only| !only.is_match(name)) {
            continue;
        }
        let optimized =
            after.kernel(name).ok_or_else(|| format!("{} lacks {name}", arguments.after.display()))?;
        if arguments.profile {
            write_profile(&mut out, &ptx, [original, optimized])?;
        } else {
            summaries.insert(name.into(), summary(&ptx, [original, optimized]));
        }
    }
    if !arguments.profile {
        writeln!(out, "{}", Value::Object(summaries))?;
    }
    Ok(out.flush()?)
}
