//! Prints how much of each PTX file the default settings reach.
//!
//! Usage: `reach FOLDER FILE...` compares each file with the one of the same name in the folder.

use std::error::Error;
use std::path::{Path, PathBuf};

use ptx_opt_interpreter::{Coverage, Program, Settings, Verdict, compare, compare_modules};
use ptx_opt_nvptx::syntax::Module;

fn load(path: &Path) -> Result<Program, Box<dyn Error>> {
    let source = std::fs::read(path)?;
    let program = Module::parse(&source).and_then(|module| Program::new(&module));
    Ok(program
        .map_err(|error| format!("{}, byte {}: {}", path.display(), error.span.start, error.message))?)
}

fn report(name: &str, Coverage { runs, conclusive_runs, reached, instructions }: Coverage) {
    let share = 100.0 * reached as f64 / instructions as f64;
    println!(
        "{share:5.1}% of {instructions:6} reached, {conclusive_runs:7} of {runs:7} runs conclusive: {name}"
    );
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let folder = paths.next().ok_or("usage: reach FOLDER FILE...")?;
    let (mut total, mut differences) = (Coverage::default(), 0);
    for path in paths {
        let name = path.file_name().ok_or("expected a file")?;
        let (original, new) = (load(&path)?, load(&folder.join(name))?);
        let verdicts =
            original.functions().map(|function| compare(&original, &new, function, &Settings::default()));
        let mut file = Coverage::default();
        for verdict in compare_modules(&original, &new).map(Verdict::Different).into_iter().chain(verdicts) {
            match verdict {
                Verdict::Same(coverage) => file += coverage,
                Verdict::Different(difference) => {
                    println!("{difference}");
                    differences += 1;
                }
            }
        }
        report(&name.to_string_lossy(), file);
        total += file;
    }
    report("all files", total);
    if differences == 0 { Ok(()) } else { Err(format!("{differences} differences").into()) }
}
