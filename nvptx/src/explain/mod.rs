//! What is known about one function, what happens to each instruction, and why.

mod candidates;
mod graph;
mod hints;
mod listing;
mod phrases;
mod remarks;
mod sources;
mod story;
mod study;
mod witness;

pub use self::graph::{GraphNode, GraphOperand, GraphResult};
pub use self::hints::Hint;
pub use self::listing::{Line, Listing, Written};
pub use self::phrases::{bit_ranges, number};
pub(crate) use self::story::Story;
pub use self::story::{Change, Ground, Source};
pub(crate) use self::study::Study;
pub(crate) use self::witness::Witness;
use crate::report::{Failure, Unanalysed, contain};
use crate::{Optimizer, Strategy, Task};
use ptx_opt_syntax::Body;
use ptx_opt_syntax::Result;

const GAINS_TOO_LITTLE: &str = "the whole function stays: its loops would gain less than `ptxas` may lose by allocating \
                                registers anew. --measure finds out";

#[derive(Default)]
pub struct Explained {
    pub before: Listing,
    pub after: Listing,
    /// By statement, then in the order in which they were made.
    pub changes: Vec<Change>,
    /// Why some instructions that look needless stay, by statement.
    pub remarks: Vec<(usize, Ground)>,
    /// The SelectionDAG of the input.
    pub graph: Vec<GraphNode>,
    pub unanalysed: Option<Unanalysed>,
}

impl Optimizer<'_> {
    /// Without a strategy, the function is only analysed.
    pub fn explain(&self, task: Task, strategy: Option<Strategy>) -> Result<Explained> {
        match contain(|| self.try_to_explain(task, strategy)) {
            Ok(explained) => Ok(explained),
            Err(Failure::Invalid(error)) => Err(error),
            Err(Failure::Unanalysed(reason)) => {
                let before = Listing::unanalysed(self.body(task));
                Ok(Explained {
                    after: before.clone(),
                    before,
                    unanalysed: Some(reason),
                    ..Default::default()
                })
            }
        }
    }

    fn try_to_explain(
        &self,
        task: Task,
        strategy: Option<Strategy>,
    ) -> std::result::Result<Explained, Failure> {
        let (body, mut story) = (self.body(task), Story::new(task.statements));
        let (graph, mut remarks, before) = {
            let study = Study::new(self.lift(task)?)?;
            let remarks = Witness::new(&study, task, body, &story).remarks();
            (graph::graph(self.module, task, &study), remarks, Listing::new(&study, body, story.origins()))
        };
        let outcome = strategy.map(|strategy| self.run(task, strategy, Some(&mut story))).transpose()?;
        if outcome.as_ref().is_some_and(|outcome| outcome.gains_too_little) {
            story = Story::new(task.statements);
            let why = Ground { text: GAINS_TOO_LITTLE.into(), sources: Vec::new() };
            remarks.splice(..0, story.origins().first().map(|&first| (first, why)));
        }
        let list =
            |body: Body| Ok(Listing::new(&Study::new(self.lift_body(task, body)?)?, body, story.origins()));
        let after = match outcome.and_then(|outcome| outcome.body) {
            Some(text) => Self::with_own_output(&text, list)?,
            None => before.clone(),
        };
        let changes = story.changes(&before, &after, &self.fresh_prefix);
        remarks.retain(|&(statement, _)| {
            !before.differs(&after, statement)
                || after.of(statement).iter().any(|line| line.text.contains("and."))
        });
        Ok(Explained { before, after, changes, remarks, graph, unanalysed: None })
    }
}
