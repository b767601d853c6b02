//! Takes one function through the passes.

use std::collections::BTreeMap;

use ptx_opt_dag as dag;

use crate::assume::{Check, Promises};
use crate::decode::{Globals, decode};
use crate::editor::{Editor, Journal};
use crate::error::Result;
use crate::explain::{Story, Study, Witness};
use crate::features::Features;
use crate::lift::Lifted;
use crate::nodes::Field;
use crate::passes::{remove_fast_paths, reshape, simplify_values};
use crate::reasons;
use crate::report::{Failure, Optimized, Unanalysed};
use crate::strategy::Strategy;
use crate::syntax::{self, Body, Function, Module, Span, Statement, StatementKind};

/// What the functions of a module share. They can be optimized in any order, or at once.
pub struct Optimizer<'a> {
    pub(crate) module: &'a Module<'a>,
    globals: Globals<'a>,
    features: Features,
    pub(crate) fresh_prefix: String,
}

/// The changes that leave the DAG as it was, and so give a second pass over values nothing new to see.
const KEEP_THE_DAG: [&str; 4] =
    [reasons::CONSTANT, reasons::SAME_VALUE, reasons::DEAD_CODE, reasons::ADDRESS_OFFSET];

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    FastPaths,
    Values,
    Reshape,
}

type Outcome<T> = std::result::Result<T, Failure>;

impl<'a> Optimizer<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        Self {
            module,
            globals: Globals::of(module),
            features: Features::of(module),
            fresh_prefix: Journal::prefix_for(module),
        }
    }

    /// Builds a function's DAG.
    pub fn lift<'b>(&'b self, task: Task<'b>) -> Outcome<Lifted<'b>> {
        self.lift_body(task, self.body(task))
    }

    pub(crate) fn body<'b>(&'b self, task: Task<'b>) -> Body<'b> {
        Body { source: self.module.source, statements: task.statements }
    }

    /// Parses a body that a pass has written. The input was valid, so any fault is ours.
    pub(crate) fn with_own_output<T>(source: &[u8], then: impl FnOnce(Body) -> Outcome<T>) -> Outcome<T> {
        let statements = syntax::statements(source, Span::new(0, source.len())).map_err(Failure::Invalid);
        let outcome = statements.and_then(|statements| then(Body { source, statements: &statements }));
        outcome.map_err(|_| Unanalysed::Contradiction.into())
    }

    pub(crate) fn lift_body<'b>(&'b self, task: Task<'b>, body: Body<'b>) -> Outcome<Lifted<'b>> {
        let (outline, decoded) = decode(self.module, &self.globals, task.function, body)?;
        let target = task.promises.target(task.function);
        Ok(Lifted::new(outline, decoded, target).map_err(|dag::TooComplex| Unanalysed::TooComplex)?)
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
        let mut job = Job { task, strategy, journal: Journal::new(&self.fresh_prefix, story) };
        let (body, unchanged) =
            (self.run_passes(&mut job, self.body(task))?, Optimized::unchanged(task.statements));
        let instructions_after = unchanged.instructions_before.saturating_add_signed(job.journal.growth);
        Ok(Optimized { body, instructions_after, changes: job.journal.changes, ..unchanged })
    }

    /// The new body, if it differs.
    ///
    /// Values are simplified first, which brings addresses to one base, and last, which tidies up.
    fn run_passes(&self, job: &mut Job, original: Body) -> Outcome<Option<Vec<u8>>> {
        let (mut text, mut passes) = (None::<Vec<u8>>, vec![Pass::FastPaths, Pass::Values]);
        let mut is_simplified = false;
        while !passes.is_empty() {
            let next = match &text {
                None => self.round(job, original, &passes)?,
                Some(source) => Self::with_own_output(source, |body| self.round(job, body, &passes))?,
            };
            let pass = next.as_ref().map(|next| next.0);
            text = next.map(|next| next.1).or(text);
            passes = match pass {
                Some(Pass::FastPaths | Pass::Reshape) => vec![Pass::Values],
                _ if std::mem::replace(&mut is_simplified, true) => Vec::new(),
                _ => {
                    let has_new_code =
                        job.journal.changes.keys().any(|reason| !KEEP_THE_DAG.contains(reason));
                    let wanted = [(Pass::Reshape, job.strategy.reshapes()), (Pass::Values, has_new_code)];
                    wanted.into_iter().filter_map(|(pass, is_wanted)| is_wanted.then_some(pass)).collect()
                }
            };
        }
        Ok(text)
    }

    /// Analyses a body once, and applies the first of the passes that changes it.
    fn round(&self, job: &mut Job, body: Body, passes: &[Pass]) -> Outcome<Option<(Pass, Vec<u8>)>> {
        let mut lifted = self.lift_body(job.task, body)?;
        let mut analysis = dag::analyse(&lifted.function, &lifted.target);
        let study =
            job.journal.story.is_some().then(|| Study::new(self.lift_body(job.task, body)?)).transpose()?;
        let witness = study.as_ref().zip(job.journal.story.as_deref());
        let witness = witness.map(|(study, story)| Witness::new(study, job.task, body, story));
        for &pass in passes {
            let mut editor = Editor::new(body, &mut job.journal, witness.as_ref());
            match pass {
                Pass::FastPaths => remove_fast_paths(&lifted, &analysis, &mut editor),
                Pass::Reshape => reshape(&mut lifted, &analysis, self.features, job.strategy, &mut editor),
                Pass::Values => {
                    simplify_values(&mut lifted, &mut analysis, self.features, job.strategy, &mut editor)?
                }
            }
            if let Some(text) = editor.finish() {
                return Ok(Some((pass, text)));
            }
        }
        Ok(None)
    }
}

impl Optimized {
    /// The outcome for a function that stays as it is.
    pub fn unchanged(body: &[Statement]) -> Self {
        let count =
            body.iter().filter(|statement| matches!(statement.kind, StatementKind::Instruction(_))).count();
        Self {
            body: None,
            instructions_before: count,
            instructions_after: count,
            changes: BTreeMap::new(),
            unanalysed: None,
        }
    }
}
