//! Takes one function through the passes.

use std::collections::BTreeMap;

use ptx_opt_dag as dag;

use crate::decode::{Globals, decode};
use crate::editor::{Editor, Journal};
use crate::error::Result;
use crate::features::Features;
use crate::lift::Lifted;
use crate::nodes::{LaunchBounds, Nvptx};
use crate::passes;
use crate::report::{Failure, Optimized, Unanalysed};
use crate::strategy::Strategy;
use crate::syntax::{self, Body, Edit, Function, Module, Span, Statement, StatementKind};

/// What the functions of a module share. They can be optimized in any order, or at once.
pub struct Optimizer<'a> {
    module: &'a Module<'a>,
    globals: Globals<'a>,
    features: Features,
    fresh_prefix: String,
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
        let Strategy::Standard = strategy;
        let (body, mut journal) =
            (Body { source: self.module.source, statements }, Journal::new(&self.fresh_prefix));
        let mut optimized = Optimized::unchanged(statements);
        match self.run_passes(function, body, &mut journal) {
            Ok(text) => {
                optimized.edits.extend(text.map(|text| Edit { span: body.span(), text }));
                optimized.instructions_after =
                    optimized.instructions_before.saturating_add_signed(journal.growth);
                optimized.changes = journal.changes;
            }
            Err(Failure::Unanalysed(reason)) => optimized.unanalysed = Some(reason),
            Err(Failure::Invalid(error)) => return Err(error),
        }
        Ok(optimized)
    }

    /// The new body, if it differs.
    fn run_passes(
        &self,
        function: &Function,
        original: Body,
        journal: &mut Journal,
    ) -> Outcome<Option<Vec<u8>>> {
        let Some(mut text) = self.round(function, original, journal)? else { return Ok(None) };
        for _ in 1..crate::knob("rounds", 2) {
            let next = syntax::statements(&text, Span::new(0, text.len()))
                .map_err(Failure::Invalid)
                .and_then(|statements| {
                    self.round(function, Body { source: &text, statements: &statements }, journal)
                });
            match next {
                Ok(Some(next)) => text = next,
                Ok(None) => break,
                // The input was valid, so the fault is ours.
                Err(_) => return Err(Unanalysed::Contradiction.into()),
            }
        }
        Ok(Some(text))
    }

    fn round(&self, function: &Function, body: Body, journal: &mut Journal) -> Outcome<Option<Vec<u8>>> {
        let lifted = self.lift_body(function, body)?;
        let analysis = dag::analyse(&lifted.function, &lifted.target);
        let mut editor = Editor::new(body, journal);
        passes::simplify_values(lifted, analysis, self.features, &mut editor)?;
        Ok(editor.finish())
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
