//! Takes one function through the passes.

use std::collections::BTreeMap;

use ptx_opt_dag as dag;

use crate::decode::{Globals, decode};
use crate::editor::{Editor, Journal};
use crate::error::Result;
use crate::features::Features;
use crate::lift::Lifted;
use crate::nodes::{LaunchBounds, Nvptx};
use crate::passes::{reshape, simplify_values};
use crate::report::{Failure, Optimized, Unanalysed, reasons};
use crate::strategy::Strategy;
use crate::syntax::{self, Body, Edit, Function, Module, Span, Statement, StatementKind};

/// What the functions of a module share. They can be optimized in any order, or at once.
pub struct Optimizer<'a> {
    module: &'a Module<'a>,
    globals: Globals<'a>,
    features: Features,
    fresh_prefix: String,
}

/// The changes that leave the DAG as it was, and so give a second pass over values nothing new to see.
const KEEP_THE_DAG: [&str; 4] =
    [reasons::CONSTANT, reasons::SAME_VALUE, reasons::DEAD_CODE, reasons::ADDRESS_OFFSET];

/// One function on its way through the passes.
struct Job<'a> {
    function: &'a Function<'a>,
    strategy: Strategy,
    journal: Journal<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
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

    /// Builds the DAG of one of the module's functions from its statements.
    pub fn lift<'b>(&'b self, function: &'b Function, statements: &'b [Statement]) -> Outcome<Lifted<'b>> {
        self.lift_body(function, Body { source: self.module.source, statements })
    }

    fn lift_body<'b>(&'b self, function: &'b Function, body: Body<'b>) -> Outcome<Lifted<'b>> {
        let (outline, decoded) = decode(self.module, &self.globals, function, body)?;
        let target = Nvptx { launch: LaunchBounds::of(function) };
        Ok(Lifted::new(outline, decoded, target).map_err(|dag::TooComplex| Unanalysed::TooComplex)?)
    }

    /// Optimizes one of the module's functions, given its statements.
    pub fn optimize(
        &self,
        function: &Function,
        statements: &[Statement],
        strategy: Strategy,
    ) -> Result<Optimized> {
        let body = Body { source: self.module.source, statements };
        let mut job = Job { function, strategy, journal: Journal::new(&self.fresh_prefix) };
        let mut optimized = Optimized::unchanged(statements);
        match self.run_passes(&mut job, body) {
            Ok(text) => {
                optimized.edits.extend(text.map(|text| Edit { span: body.span(), text }));
                optimized.instructions_after =
                    optimized.instructions_before.saturating_add_signed(job.journal.growth);
                optimized.changes = job.journal.changes;
            }
            Err(Failure::Unanalysed(reason)) => optimized.unanalysed = Some(reason),
            Err(Failure::Invalid(error)) => return Err(error),
        }
        Ok(optimized)
    }

    /// The new body, if it differs.
    ///
    /// Values are simplified first, which brings addresses to one base, and last, which tidies up.
    fn run_passes(&self, job: &mut Job, original: Body) -> Outcome<Option<Vec<u8>>> {
        let mut text = self.round(job, original, &[Pass::Values])?.map(|(_, text)| text);
        let is_new_code = |reason: &&str| !KEEP_THE_DAG.contains(reason);
        let mut passes = Vec::from_iter(job.strategy.reshapes().then_some(Pass::Reshape));
        passes.extend(job.journal.changes.keys().any(is_new_code).then_some(Pass::Values));
        while !passes.is_empty() {
            let next = match &text {
                None => self.round(job, original, &passes)?,
                Some(source) => syntax::statements(source, Span::new(0, source.len()))
                    .map_err(Failure::Invalid)
                    .and_then(|statements| self.round(job, Body { source, statements: &statements }, &passes))
                    // The input was valid, so the fault is ours.
                    .map_err(|_| Unanalysed::Contradiction)?,
            };
            let Some((pass, next)) = next else { break };
            text = Some(next);
            passes = Vec::from_iter((pass == Pass::Reshape).then_some(Pass::Values));
        }
        Ok(text)
    }

    /// Analyses a body once, and applies the first of the passes that changes it.
    fn round(&self, job: &mut Job, body: Body, passes: &[Pass]) -> Outcome<Option<(Pass, Vec<u8>)>> {
        let mut lifted = self.lift_body(job.function, body)?;
        let mut analysis = dag::analyse(&lifted.function, &lifted.target);
        for &pass in passes {
            let mut editor = Editor::new(body, &mut job.journal);
            match pass {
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
            edits: Vec::new(),
            instructions_before: count,
            instructions_after: count,
            changes: BTreeMap::new(),
            unanalysed: None,
        }
    }
}
