//! Each function of a module under several strategies.

use ptx_opt_nvptx::assume::AssumptionCheck;
use ptx_opt_nvptx::function::ModuleMetadata;
use ptx_opt_nvptx::{self as nvptx, Optimizer, Strategy, Task, Unanalysed};
use ptx_opt_syntax::{Edit, Function, Module, Span};

use crate::assumptions::{ModuleAssumptions, RECORD};
use crate::error::excerpt_of;
use crate::parallel::map_in_parallel;
use crate::{Error, FunctionReport, Optimized, Options};

pub(crate) const DEBUG_NOTE: &str =
    "the target is `debug`, so the code is left unchanged: its debug information refers to registers by name";

/// A function's edits lie within its body or just before it, so any version of one goes with any version of another.
pub struct Versions<'a> {
    /// The input.
    pub module: Module<'a>,
    /// For each function with a body: the original, then one version for each strategy.
    pub outcomes: Vec<Vec<nvptx::Optimized>>,
    /// For each function with a body, what every version of it starts with.
    checks: Vec<Option<AssumptionCheck>>,
    /// The comment that lists the assumptions.
    record: Option<Edit>,
    notes: Vec<String>,
}

impl<'a> Versions<'a> {
    /// Optimizes every function with each of the strategies.
    pub fn new(source: &'a [u8], strategies: &[Strategy], options: &Options) -> Result<Self, Error> {
        Self::with_metadata(source, None, strategies, options)
    }

    /// The same for a module that has just been lowered.
    pub(crate) fn with_metadata(
        source: &'a [u8],
        metadata: Option<&ModuleMetadata>,
        strategies: &[Strategy],
        options: &Options,
    ) -> Result<Self, Error> {
        let locate = |error| Error::new(source, error);
        let module = Module::parse(source).map_err(locate)?;
        let assumptions = ModuleAssumptions::resolve(&module, options)?;
        let is_active = !strategies.is_empty() && (!module.is_debug() || options.check_assumptions);
        let optimizer = is_active.then(|| {
            let mut optimizer = Optimizer::new(&module);
            optimizer.metadata = metadata;
            optimizer.prints_after_passes = options.print_after_all;
            optimizer.estimates = options.estimate;
            optimizer
        });

        let functions: Vec<_> = module.definitions().enumerate().collect();
        let outcomes = map_in_parallel(&functions, options.threads, |&(at, (function, body))| {
            let statements = module.statements(body)?;
            let task = assumptions.task(at, function, &statements);
            versions_of(task, optimizer.as_ref().filter(|_| !module.is_debug()), strategies)
        });
        let outcomes = outcomes.into_iter().collect::<Result<_, _>>().map_err(locate)?;
        let checker = optimizer.as_ref().filter(|_| options.check_assumptions);
        let checks = functions
            .iter()
            .map(|&(at, (kernel, _))| checker?.check(kernel, &assumptions.per_function[at]))
            .collect();
        let record = record(&module, &assumptions.record).filter(|_| is_active);
        let notes =
            assumptions.notes.into_iter().chain(module.is_debug().then(|| DEBUG_NOTE.into())).collect();
        Ok(Self { module, outcomes, checks, record, notes })
    }

    /// The functions that have a body, with it.
    pub fn functions(&self) -> impl Iterator<Item = (&Function<'a>, Span)> {
        self.module.definitions()
    }

    /// The input, byte for byte.
    pub(crate) fn untouched(&self) -> Optimized {
        let originals = self.functions().zip(&self.outcomes);
        let functions = originals.map(|((function, _), it)| FunctionReport::new(function, &it[0])).collect();
        Optimized { ptx: self.module.source.to_vec(), functions, notes: Vec::new(), warnings: Vec::new() }
    }

    /// The module that has the given version of each function.
    pub fn mix(&self, mixture: &[usize]) -> Optimized {
        let (mut edits, mut reports) = (Vec::from_iter(self.record.clone()), Vec::new());
        let mut notes = self.notes.clone();
        for (index, ((function, span), &version)) in self.functions().zip(mixture).enumerate() {
            let outcome = &self.outcomes[index][version];
            let (mut body, mut report) = (outcome.body.clone(), FunctionReport::new(function, outcome));
            if let Some(check) = &self.checks[index] {
                let unchecked = body.as_deref().unwrap_or(&self.module.source[span.range()]);
                body = Some(check.added_to(unchecked, self.module.line_break()));
                report.instructions_after += check.instruction_count();
            }
            notes.extend(outcome.statistics.no_copy.map(|reason| no_copy_note(function.name, reason)));
            edits.extend(outcome.tables.clone());
            edits.extend(body.map(|text| Edit { span, text }));
            reports.push(report);
        }
        Optimized { ptx: self.module.print(&edits), functions: reports, notes, warnings: self.warnings() }
    }

    fn warnings(&self) -> Vec<String> {
        let warning = |((function, _), versions): ((&Function, _), &Vec<nvptx::Optimized>)| {
            let bug = versions
                .iter()
                .find_map(|it| it.unanalysed.as_ref().filter(|it| matches!(it, Unanalysed::Bug(_))))?;
            Some(format!(
                "`{}` is left as it was, because {bug}. Please report this message with the input, the options, and \
                 the version, {}",
                excerpt_of(function.name),
                env!("CARGO_PKG_VERSION")
            ))
        };
        self.functions().zip(&self.outcomes).filter_map(warning).collect()
    }
}

pub(crate) fn no_copy_note(kernel: &str, reason: &str) -> String {
    format!("`{}` gets no copy for the expected facts: {reason}", excerpt_of(kernel))
}

fn versions_of(
    task: Task,
    optimizer: Option<&Optimizer>,
    strategies: &[Strategy],
) -> Result<Vec<nvptx::Optimized>, ptx_opt_syntax::Error> {
    let mut outcomes = vec![nvptx::Optimized::unchanged(task.statements)];
    for &strategy in strategies {
        outcomes.push(match optimizer {
            Some(optimizer) => optimizer.optimize(task, strategy)?,
            None => nvptx::Optimized::unchanged(task.statements),
        });
    }
    // Whoever keeps the original still learns why the default strategy had nothing to offer.
    outcomes[0].unanalysed = outcomes.get(1).and_then(|outcome| outcome.unanalysed.clone());
    Ok(outcomes)
}

/// A fact that an earlier run has recorded is not repeated.
fn record(module: &Module, assumptions: &[String]) -> Option<Edit> {
    let lines = module.source[module.text.range()].split(|&byte| byte == b'\n');
    let earlier = lines.map_while(|line| line.trim_ascii_end().strip_prefix(RECORD.as_bytes()));
    let mut recorded = std::collections::HashSet::<&[u8]>::from_iter(earlier);
    let new = assumptions.iter().filter(|line| recorded.insert(line.as_bytes()));
    let text: String = new.flat_map(|line| [RECORD, line, module.line_break()]).collect();
    (!text.is_empty())
        .then(|| Edit { span: Span { end: module.text.start, ..module.text }, text: text.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bug_gets_a_warning_that_says_what_to_report() {
        let source = b".version 8.0 .target sm_90 .func f() { .novel; } .func g() { }";
        let mut versions = Versions::new(source, &[Strategy::Standard], &Options::default()).unwrap();
        versions.outcomes[1][1].unanalysed = Some(Unanalysed::Bug("it tripped".into()));
        let Optimized { ptx, warnings, .. } = versions.mix(&[1, 1]);
        assert_eq!((&ptx[..], warnings.len()), (&source[..], 1));
        assert!(
            warnings[0]
                .starts_with("`g` is left as it was, because ptx-opt has a bug: it tripped. Please report")
        );
    }
}
