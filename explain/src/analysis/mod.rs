//! What is known about one function, what happens to each instruction, and why.
//!
//! It watches the optimizer's own passes, and reads their remarks and each instruction's origin. So it cannot differ
//! from what they do.

mod candidates;
mod graph;
mod hints;
mod history;
mod listing;
mod missed;
mod narrator;
mod phrases;
mod snapshot;
mod sources;

use ptx_opt_nvptx::{Failure, Optimizer, Strategy, Task, Unanalysed, contain};
use ptx_opt_syntax::Body;

pub use self::graph::{GraphNode, GraphOperand, GraphResult};
pub use self::hints::{Hint, hints};
use self::history::History;
pub use self::history::{Change, Citation, Explanation};
pub use self::listing::{Line, Listing, Written};
use self::narrator::Narrator;
pub use self::phrases::{bit_ranges, number};
use self::snapshot::Snapshot;

const GAINS_TOO_LITTLE: &str = "the whole function stays: its loops would gain less than `ptxas` may lose by allocating \
                                registers anew. --measure finds out";

#[derive(Default)]
pub struct Explained {
    pub(crate) before: Listing,
    pub(crate) after: Listing,
    /// By statement, then in the order in which they were made.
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
    match contain(|| try_to_explain(optimizer, task, strategy)) {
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
    strategy: Option<Strategy>,
) -> Result<Explained, Failure> {
    let mut function = optimizer.decode(task)?;
    let input = Snapshot::new(&function, task)?;
    let before = Listing::new(&function, &input);
    let mut explained = Explained {
        remarks: missed::remarks(&function, &input, task),
        graph: graph::graph(&function, &input),
        after: before.clone(),
        before,
        ..Default::default()
    };
    let Some(strategy) = strategy else { return Ok(explained) };

    let mut history = History::new(task, input);
    let statistics = optimizer.run_pipeline(&mut function, task, strategy, Some(&mut history))?;
    if statistics.gains_too_little {
        let why = Explanation { text: GAINS_TOO_LITTLE.into(), sources: Vec::new() };
        explained.remarks.splice(..0, explained.before.lines.first().map(|first| (first.statement, why)));
    } else if statistics.has_changed {
        let after = Listing::new(&function, &Snapshot::new(&function, task)?);
        let before = &explained.before;
        explained.changes = history.changes(before, &after, function.fresh_prefix);
        explained.remarks.retain(|&(statement, _)| {
            !before.differs(&after, statement)
                || after.of(statement).iter().any(|line| line.text.contains("and."))
        });
        explained.after = after;
    }
    Ok(explained)
}
