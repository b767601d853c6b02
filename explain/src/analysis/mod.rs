//! What is known about one function, what happens to each instruction, and why.
//!
//! It watches the optimizer's own passes, and reads their remarks and each instruction's origin. So it cannot differ
//! from what they do.

mod candidates;
mod graph;
mod heat;
mod hints;
mod history;
mod listing;
mod missed;
mod narrator;
mod phrases;
mod placement;
mod snapshot;
mod sources;
#[cfg(test)]
mod tests;

use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::{Failure, Optimizer, Statistics, Strategy, Task, Unanalysed, contain};
use ptx_opt_syntax::Body;

pub use self::graph::{GraphNode, GraphOperand, GraphResult};
pub use self::heat::{Heat, Runs};
pub use self::hints::{Hint, hints};
use self::history::History;
pub use self::history::{Change, Citation, Copies, Explanation};
pub use self::listing::{Line, Listing, Written};
use self::narrator::Narrator;
pub use self::phrases::{bit_ranges, number};
pub use self::placement::{ORIGINAL, Position, Site};
use self::snapshot::Snapshot;

const GAINS_TOO_LITTLE: &str = "the whole function stays: its loops would gain less than `ptxas` may lose by allocating \
                                registers anew. --measure finds out";

#[derive(Default)]
pub struct Explained {
    pub(crate) before: Listing,
    pub(crate) after: Listing,
    /// Of the input.
    pub(crate) heat: Heat,
    pub(crate) copies: Copies,
    /// By site, then in the order in which they were made.
    pub(crate) changes: Vec<Change>,
    /// Why some instructions that look needless stay, by statement.
    pub(crate) remarks: Vec<(usize, Explanation)>,
    /// The SelectionDAG of the input.
    pub(crate) graph: Vec<GraphNode>,
    pub(crate) unanalysed: Option<Unanalysed>,
}

/// Without a strategy, the function is only analysed.
pub fn explain(
    optimizer: &Optimizer,
    task: Task,
    strategy: Option<Strategy>,
) -> ptx_opt_syntax::Result<Explained> {
    let optimize = |function: &mut Function, history: &mut History| match strategy {
        Some(strategy) => optimizer.run_pipeline(function, task, strategy, Some(history)),
        None => Ok(Statistics::default()),
    };
    match contain(|| try_to_explain(optimizer, task, optimize)) {
        Ok(explained) => Ok(explained),
        Err(Failure::Invalid(error)) => Err(error),
        Err(Failure::Unanalysed(reason)) => {
            let before =
                Listing::unanalysed(Body { source: optimizer.module.source, statements: task.statements });
            Ok(Explained { after: before.clone(), before, unanalysed: Some(reason), ..Default::default() })
        }
    }
}

fn try_to_explain(
    optimizer: &Optimizer,
    task: Task,
    optimize: impl FnOnce(&mut Function, &mut History) -> Result<Statistics, Unanalysed>,
) -> Result<Explained, Failure> {
    let mut function = optimizer.decode(task)?;
    let input = Snapshot::new(&function, task)?;
    let heat = Heat::new(&function, &input.analyses);
    let before = Listing::new(&function, &input, &heat);
    let mut explained = Explained {
        remarks: missed::remarks(&function, &input, task),
        graph: graph::graph(&function, &input),
        after: before.clone(),
        before,
        heat,
        ..Default::default()
    };

    let mut history = History::new(task, input);
    let statistics = optimize(&mut function, &mut history)?;
    if statistics.gains_too_little {
        let why = Explanation { text: GAINS_TOO_LITTLE.into(), sources: Vec::new() };
        explained
            .remarks
            .splice(..0, explained.before.lines.first().map(|first| (first.site.statement, why)));
    } else if statistics.has_changed {
        let after = Listing::new(&function, &Snapshot::new(&function, task)?, &explained.heat);
        let before = &explained.before;
        (explained.changes, explained.copies) = history.finish(before, &after, function.fresh_prefix);
        explained.remarks.retain(|&(statement, _)| {
            let site = Site::original(statement);
            !after.differs_from(before, site) || after.of(site).iter().any(|line| line.text.contains("and."))
        });
        explained.after = after;
    }
    Ok(explained)
}
