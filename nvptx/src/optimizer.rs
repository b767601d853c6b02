//! Takes one function through the passes.

use std::collections::{BTreeMap, BTreeSet};

use ptx_opt_dag as dag;

use crate::assume::{Check, Promises};
use crate::decode::{DecodedSite, Globals, decode};
use crate::editor::{Editor, Journal};
use crate::explain::{Story, Study, Witness};
use crate::features::Features;
use crate::lift::Lifted;
use crate::nodes::Field;
use crate::passes::{remove_fast_paths, reshape, simplify_values};
use crate::pledges::{Pledge, Pledges};
use crate::reasons;
use crate::report::{Failure, Optimized, Unanalysed, contain};
use crate::select::Workload;
use crate::strategy::Strategy;
use ptx_opt_syntax::Result;
use ptx_opt_syntax::{self as syntax, Body, Function, Module, Span, Statement, instruction_count};

/// What the functions of a module share. They can be optimized in any order, or at once.
pub struct Optimizer<'a> {
    pub(crate) module: &'a Module<'a>,
    globals: Globals<'a>,
    features: Features,
    pledges: Option<&'a Pledges>,
    pub(crate) fresh_prefix: String,
}

/// The changes that leave the DAG as it was, and so give the passes nothing new to see.
const KEEP_THE_DAG: [&str; 4] =
    [reasons::CONSTANT, reasons::SAME_VALUE, reasons::DEAD_CODE, reasons::ADDRESS_OFFSET];

/// A function of at most this many instructions costs `ptxas` so much more than it costs us that it can have
/// another round.
const SHORT_FUNCTION: usize = 256;

/// A longer one has another if the first has made new code for one of this many instructions.
const INSTRUCTIONS_PER_CHANGE: usize = 20;

/// One of the module's functions, with what is assumed about it.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub function: &'a Function<'a>,
    pub statements: &'a [Statement<'a>],
    pub promises: &'a Promises,
}

/// One function on its way through the passes.
struct Job<'a, 'j> {
    task: Task<'a>,
    strategy: Strategy,
    journal: Journal<'j>,
    /// That of the input, once it has been lifted.
    workload: Option<Workload>,
}

impl Job<'_, '_> {
    /// How many of the changes so far give the passes something new to see.
    fn new_code(&self) -> usize {
        self.journal.changes.iter().filter(|(reason, _)| !KEEP_THE_DAG.contains(reason)).map(|it| it.1).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    FastPaths,
    Values,
    Reshape,
    /// Values again, if any change so far has made new code.
    NewValues,
}

type Outcome<T> = std::result::Result<T, Failure>;

impl<'a> Optimizer<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        Self {
            module,
            globals: Globals::of(module),
            features: Features::of(module),
            pledges: None,
            fresh_prefix: Journal::prefix_for(module),
        }
    }

    /// Takes the marks in the module at their word.
    pub fn trusting(self, pledges: Option<&'a Pledges>) -> Self {
        Self { pledges, ..self }
    }

    /// Builds a function's DAG.
    pub fn lift<'b>(&'b self, task: Task<'b>) -> Outcome<Lifted<'b>> {
        contain(|| self.lift_body(task, self.body(task)))
    }

    pub(crate) fn body<'b>(&'b self, task: Task<'b>) -> Body<'b> {
        Body { source: self.module.source, statements: task.statements }
    }

    /// Parses a body that a pass has written. The input was valid, so any fault is ours.
    pub(crate) fn with_own_output<T>(source: &[u8], then: impl FnOnce(Body) -> Outcome<T>) -> Outcome<T> {
        let statements = syntax::statements(source, Span::new(0, source.len())).map_err(Failure::Invalid);
        let outcome = statements.and_then(|statements| then(Body { source, statements: &statements }));
        outcome.map_err(|failure| match failure {
            Failure::Invalid(error) => {
                Unanalysed::Bug(format!("in its own output, {}", error.message)).into()
            }
            failure => failure,
        })
    }

    pub(crate) fn lift_body<'b>(&'b self, task: Task<'b>, body: Body<'b>) -> Outcome<Lifted<'b>> {
        let (mut outline, mut decoded) = decode(self.module, &self.globals, task.function, body)?;
        if let Some(pledges) = self.pledges {
            for (site, DecodedSite { statement, .. }) in &decoded.sites {
                let Some(statement) = *statement else { continue };
                for pledge in pledges.of(&body.source[body.statements[statement].span.range()]) {
                    match pledge {
                        Pledge::Facts(pledge) => outline.pledge(site, pledge),
                        Pledge::Readable(extent) => decoded.extents.push((site, extent)),
                        Pledge::Scatter(number) => decoded.scatters.push((site, number)),
                    }
                }
            }
        }
        let target = task.promises.target(task.function);
        Ok(Lifted::new(outline, decoded, target))
    }

    /// The parts of its parameters that a kernel loads; none if it cannot be analysed.
    pub fn loaded_fields(&self, kernel: &Function, statements: &[Statement]) -> Vec<Field> {
        let task = Task { function: kernel, statements, promises: &Promises::default() };
        self.lift(task).map_or(Vec::new(), |lifted| lifted.loaded_fields().map(|(field, _)| field).collect())
    }

    /// Code that traps if a promise is broken, if one can be.
    pub fn check(&self, kernel: &Function, promises: &Promises) -> Option<Check> {
        Check::new(kernel, promises, &self.fresh_prefix)
    }

    pub fn optimize(&self, task: Task, strategy: Strategy) -> Result<Optimized> {
        match self.run(task, strategy, None) {
            Ok(optimized) => Ok(optimized),
            Err(Failure::Unanalysed(reason)) => {
                Ok(Optimized { unanalysed: Some(reason), ..Optimized::unchanged(task.statements) })
            }
            Err(Failure::Invalid(error)) => Err(error),
        }
    }

    pub(crate) fn run(
        &self,
        task: Task,
        strategy: Strategy,
        story: Option<&mut Story>,
    ) -> Outcome<Optimized> {
        let mut job =
            Job { task, strategy, journal: Journal::new(&self.fresh_prefix, story), workload: None };
        let unchanged = Optimized::unchanged(task.statements);
        let body = contain(|| self.run_passes(&mut job, self.body(task)))?;
        if let Some(text) = &body
            && !contain(|| self.is_worth_having(&job, text))?
        {
            return Ok(Optimized { gains_too_little: true, exhausted: job.journal.exhausted, ..unchanged });
        }
        let instructions_after = unchanged.instructions_before.saturating_add_signed(job.journal.growth);
        Ok(Optimized {
            body,
            instructions_after,
            changes: job.journal.changes,
            exhausted: job.journal.exhausted,
            ..unchanged
        })
    }

    /// The other strategies are judged by `ptxas`. Assumptions and freshly lowered code always get what they ask for.
    fn is_worth_having(&self, job: &Job, text: &[u8]) -> Outcome<bool> {
        let is_default = job.strategy == Strategy::Standard
            && job.task.promises.all().is_empty()
            && self.pledges.is_none();
        match &job.workload {
            Some(before) if is_default && before.has_loops() => Self::with_own_output(text, |body| {
                Ok(before.is_clearly_above(&Workload::of(&self.lift_body(job.task, body)?)))
            }),
            _ => Ok(true),
        }
    }

    /// The new body, if it differs.
    ///
    /// One pass over values finds nearly everything. Given time, one before reshaping and one after find the rest.
    fn run_passes(&self, job: &mut Job, original: Body) -> Outcome<Option<Vec<u8>>> {
        let length = instruction_count(original.statements);
        let has_time = job.strategy != Strategy::Standard
            || length <= SHORT_FUNCTION
            || !job.task.promises.all().is_empty();
        let later = [Pass::Reshape, Pass::NewValues];
        // The pass over values deletes the copies that carry pledges, so reshaping must see them first.
        let text = match has_time && self.pledges.is_none() {
            true => self.cycle(job, original, &[Pass::FastPaths, Pass::Values])?,
            false => self.cycle(job, original, &[Pass::FastPaths, Pass::Reshape, Pass::Values])?,
        };
        if !has_time && job.new_code() * INSTRUCTIONS_PER_CHANGE < length {
            return Ok(text);
        }
        match text {
            Some(text) => {
                Ok(Self::with_own_output(&text, |body| self.cycle(job, body, &later))?.or(Some(text)))
            }
            None => self.cycle(job, original, &later),
        }
    }

    /// Applies each pass in turn. Those that find nothing share their analysis with the next.
    fn cycle(&self, job: &mut Job, body: Body, passes: &[Pass]) -> Outcome<Option<Vec<u8>>> {
        let Some((done, text)) = self.round(job, body, passes)? else { return Ok(None) };
        let rest = &passes[done + 1..];
        let later =
            (!rest.is_empty()).then(|| Self::with_own_output(&text, |body| self.cycle(job, body, rest)));
        Ok(later.transpose()?.flatten().or(Some(text)))
    }

    /// Analyses a body once, and applies the first of the passes that changes it, whose position it returns.
    fn round(&self, job: &mut Job, body: Body, passes: &[Pass]) -> Outcome<Option<(usize, Vec<u8>)>> {
        #[cfg(test)]
        assert!(job.task.function.name != tests::DOOMED, "a planted fault");
        let mut lifted = self.lift_body(job.task, body)?;
        job.workload.get_or_insert_with(|| Workload::of(&lifted));
        let mut analysis = dag::analyse(&lifted.function, &lifted.target);
        job.journal.exhausted.extend(lifted.function.is_over_budget.then_some("joins"));
        job.journal.exhausted.extend(analysis.is_over_budget.then_some("loop bounds"));
        job.journal.exhausted.extend(analysis.facts.is_over_budget.then_some("known bits"));
        let study =
            job.journal.story.is_some().then(|| Study::new(self.lift_body(job.task, body)?)).transpose()?;
        let witness = study.as_ref().zip(job.journal.story.as_deref());
        let witness = witness.map(|(study, story)| Witness::new(study, job.task, body, story));
        for (position, &pass) in passes.iter().enumerate() {
            let has_new_code = job.new_code() > 0;
            let mut editor = Editor::new(body, &mut job.journal, witness.as_ref());
            match pass {
                Pass::FastPaths => remove_fast_paths(&lifted, &analysis, &mut editor),
                Pass::Reshape if !job.strategy.reshapes() => {}
                Pass::Reshape => reshape(&mut lifted, &analysis, self.features, job.strategy, &mut editor),
                Pass::NewValues if !has_new_code => {}
                Pass::Values | Pass::NewValues => {
                    simplify_values(&mut lifted, &mut analysis, self.features, job.strategy, &mut editor)?
                }
            }
            if let Some(text) = editor.finish() {
                return Ok(Some((position, text)));
            }
        }
        Ok(None)
    }
}

impl Optimized {
    /// The outcome for a function that stays as it is.
    pub fn unchanged(body: &[Statement]) -> Self {
        let count = instruction_count(body);
        Self {
            body: None,
            instructions_before: count,
            instructions_after: count,
            changes: BTreeMap::new(),
            exhausted: BTreeSet::new(),
            gains_too_little: false,
            unanalysed: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub const DOOMED: &str = "doomed";

    #[test]
    fn a_panic_costs_only_its_own_function() {
        let function =
            |name| format!(".func (.reg .b32 x) {name}() {{ mov.u32 x, %laneid; and.b32 x, x, 31; }}");
        let source = format!(".version 8.0 .target sm_90 {} {}", function(DOOMED), function("next"));
        let module = Module::parse(source.as_bytes()).unwrap();
        let outcomes = module.definitions().map(|(function, body)| {
            let task = Task {
                function,
                statements: &module.statements(body).unwrap(),
                promises: &Promises::default(),
            };
            let outcome = Optimizer::new(&module).optimize(task, Strategy::Standard).unwrap();
            (outcome.body.is_some(), outcome.unanalysed)
        });
        assert_eq!(
            Vec::from_iter(outcomes),
            [(false, Some(Unanalysed::Bug("a planted fault".into()))), (true, None)]
        );
    }
}
