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
    ///
    /// Values are simplified first, which brings addresses to one base, and last, which tidies up. Accesses
    /// and unused bits have their turn in between.
    fn run_passes(
        &self,
        function: &Function,
        original: Body,
        journal: &mut Journal,
    ) -> Outcome<Option<Vec<u8>>> {
        let mut text = self.round(function, original, Pass::Values, journal)?;
        let mut pass = if text.is_some() { Pass::ReshapeOrValues } else { Pass::Reshape };
        let mut extra = crate::knob("extra", 0);
        loop {
            let reshapes_before = journal.reshapes;
            let next = match &text {
                None => self.round(function, original, pass, journal)?,
                Some(source) => syntax::statements(source, Span::new(0, source.len()))
                    .map_err(Failure::Invalid)
                    .and_then(|statements| {
                        self.round(function, Body { source, statements: &statements }, pass, journal)
                    })
                    // The input was valid, so the fault is ours.
                    .map_err(|_| Unanalysed::Contradiction)?,
            };
            let changed = next.is_some();
            text = next.or(text);
            if journal.reshapes == reshapes_before {
                if changed && extra > 0 {
                    extra -= 1;
                } else {
                    return Ok(text);
                }
            }
            pass = Pass::Values;
        }
    }

    fn round(
        &self,
        function: &Function,
        body: Body,
        pass: Pass,
        journal: &mut Journal,
    ) -> Outcome<Option<Vec<u8>>> {
        let mut lifted = self.lift_body(function, body)?;
        let analysis = dag::analyse(&lifted.function, &lifted.target);
        let mut editor = Editor::new(body, journal);
        if pass != Pass::Values {
            passes::reshape(&mut lifted, &analysis, self.features, &mut editor);
        }
        let reshaped = editor.has_edits();
        if pass != Pass::Reshape && !reshaped {
            passes::simplify_values(lifted, analysis, self.features, &mut editor)?;
        }
        let text = editor.finish();
        journal.reshapes += u32::from(reshaped);
        Ok(text)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Values,
    Reshape,
    ReshapeOrValues,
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
