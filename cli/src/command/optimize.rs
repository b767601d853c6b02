//! The main job: optimizing files.

use super::arguments::{Optimize, Shared};
use super::input::{Facts, Text};
use super::job::{Job, Messages, Product, log_file};
use super::{Launcher, Outcome, batch, tell, write};

pub fn optimize(launcher: Launcher, arguments: &Optimize, shared: &Shared, facts: Facts) -> Outcome<()> {
    let job = Job {
        tuning: arguments.tuning.clone(),
        facts,
        skips_unmatched_facts: false,
        threads: shared.jobs,
        program: launcher.program.into(),
        ptxas: arguments.ptxas.clone().map(Into::into),
        nvdisasm: arguments.nvdisasm.clone().map(Into::into),
        architecture: arguments.arch,
    };
    if let Some(folder) = &arguments.out_dir {
        return batch::run(launcher, &job, &arguments.inputs, folder);
    }
    let input = Text::read(&arguments.inputs[0])?;
    let outcome = job.optimize(&input);
    log_file(&input, &outcome);
    let Product { ptx, messages, .. } = outcome?;
    write(&arguments.output, &ptx)?;
    let Messages { warnings, notes, reports } = messages;
    [warnings, notes, reports].iter().flatten().for_each(|message| tell(message));
    Ok(())
}
