//! Each function of a module under several strategies.

use std::num::NonZeroUsize;

use ptx_opt_nvptx::syntax::{Function, Module, Span};
use ptx_opt_nvptx::{self as nvptx, Optimizer, Strategy};

use crate::parallel::map_in_parallel;
use crate::{Error, FunctionReport, Optimized};

const DEBUG_NOTE: &str =
    "the target is `debug`, so the code is left unchanged: its debug information refers to registers by name";

/// A function's edits lie within its body, so any version of one goes with any version of another.
#[non_exhaustive]
pub struct Versions<'a> {
    /// The input.
    pub module: Module<'a>,
    /// For each function with a body: the original, then one version for each strategy.
    pub outcomes: Vec<Vec<nvptx::Optimized>>,
}

impl<'a> Versions<'a> {
    /// Optimizes every function with each of the strategies.
    pub fn new(
        source: &'a [u8],
        strategies: &[Strategy],
        threads: Option<NonZeroUsize>,
    ) -> Result<Self, Error> {
        let locate = |error| Error::new(source, error);
        let mut versions = Self { module: Module::parse(source).map_err(locate)?, outcomes: Vec::new() };
        versions.outcomes = versions.optimize(strategies, threads).map_err(locate)?;
        Ok(versions)
    }

    /// The functions that have a body, with it.
    pub fn functions(&self) -> impl Iterator<Item = (&Function<'a>, Span)> {
        self.module.functions.iter().filter_map(|function| Some((function, function.body?)))
    }

    /// The module that has the given version of each function.
    pub fn mix(&self, mixture: &[usize]) -> Optimized {
        let chosen = || self.outcomes.iter().zip(mixture).map(|(outcomes, &version)| &outcomes[version]);
        let reports = self
            .functions()
            .zip(chosen())
            .map(|((function, _), outcome)| FunctionReport::new(function.name, outcome));
        Optimized {
            ptx: self.module.print(chosen().flat_map(|outcome| &outcome.edits)),
            functions: reports.collect(),
            notes: self.module.is_debug().then(|| DEBUG_NOTE.to_owned()).into_iter().collect(),
        }
    }

    fn optimize(
        &self,
        strategies: &[Strategy],
        threads: Option<NonZeroUsize>,
    ) -> Result<Vec<Vec<nvptx::Optimized>>, nvptx::Error> {
        let optimizer =
            (!strategies.is_empty() && !self.module.is_debug()).then(|| Optimizer::new(&self.module));
        let functions: Vec<_> = self.functions().collect();
        let outcomes = map_in_parallel(&functions, threads, |&(function, body)| {
            let body = self.module.statements(body)?;
            let mut outcomes = vec![nvptx::Optimized::unchanged(&body)];
            for &strategy in strategies {
                outcomes.push(match &optimizer {
                    Some(optimizer) => optimizer.optimize(function, &body, strategy)?,
                    None => nvptx::Optimized::unchanged(&body),
                });
            }
            // Whoever keeps the original still learns why the default strategy had nothing to offer.
            outcomes[0].unanalysed = outcomes.get(1).and_then(|outcome| outcome.unanalysed.clone());
            Ok(outcomes)
        });
        outcomes.into_iter().collect()
    }
}
