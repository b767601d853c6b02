//! Optimizes `lane.ptx` into the folder of build outputs.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=lane.ptx");
    let mut options = ptx_opt::Options::default();
    options.assume.push("ntid.x == 32".into());

    let optimized =
        ptx_opt::optimize(fs::read("lane.ptx")?, &options).map_err(|error| format!("lane.ptx: {error}"))?;
    for warning in &optimized.warnings {
        println!("cargo::warning={warning}");
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("lane.ptx"), &optimized.ptx)?;
    Ok(())
}
