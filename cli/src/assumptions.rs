//! Works out which kernels each assumed or expected fact is about.

use std::cell::LazyCell;

use ptx_opt_nvptx::assume::{Assumption, Assumptions, Fact, Misfit, Relation};
use ptx_opt_nvptx::{Optimizer, Task};
use ptx_opt_syntax::{Function, Module, Statement};

use crate::Options;
use crate::error::{Culprit, Error, excerpt_of};
use crate::names::{self, Name};

/// What each line of the record in the output starts with.
pub const RECORD: &str = "// ptx-opt assumes: ";

pub(crate) struct ModuleAssumptions {
    /// For each function with a body.
    pub per_function: Vec<Assumptions>,
    /// The same with what is only expected, for the functions of which anything is.
    pub expected: Vec<Option<Assumptions>>,
    /// As they were understood, with their globs.
    pub record: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Assumed,
    Expected,
}

impl ModuleAssumptions {
    pub fn resolve(module: &Module, options: &Options) -> Result<Self, Error> {
        let count = module.definitions().count();
        let new =
            |per_function| Self { per_function, expected: Vec::new(), record: Vec::new(), notes: Vec::new() };
        let mut assumed = new(vec![Assumptions::default(); count]);
        assumed.add(module, options, Kind::Assumed)?;
        let mut both = new(assumed.per_function.clone());
        both.add(module, options, Kind::Expected)?;
        assumed.notes.append(&mut both.notes);
        let pairs = both.per_function.into_iter().zip(&assumed.per_function);
        assumed.expected =
            pairs.map(|(both, assumed)| (both.all().len() > assumed.all().len()).then_some(both)).collect();
        Ok(assumed)
    }

    /// For the function with a body at this position.
    pub fn task<'a>(
        &'a self,
        at: usize,
        function: &'a Function<'a>,
        statements: &'a [Statement<'a>],
    ) -> Task<'a> {
        Task {
            function,
            statements,
            assumptions: &self.per_function[at],
            expectations: self.expected[at].as_ref(),
        }
    }

    /// For each function with a body, what holds in the launches that are expected.
    pub fn usual(&self) -> Vec<Assumptions> {
        self.expected
            .iter()
            .zip(&self.per_function)
            .map(|(expected, assumed)| expected.as_ref().unwrap_or(assumed).clone())
            .collect()
    }

    fn add(&mut self, module: &Module, options: &Options, kind: Kind) -> Result<(), Error> {
        let functions: Vec<&Function> = module.definitions().map(|(function, _)| function).collect();
        let (texts, verb, culprit): (_, _, fn(usize) -> Culprit) = match kind {
            Kind::Assumed => (&options.assume, "assume", Culprit::Assumption),
            Kind::Expected => (&options.expect, "expect", Culprit::Expectation),
        };
        let kernels: Vec<usize> = (0..functions.len()).filter(|&at| functions[at].is_kernel).collect();
        let names = LazyCell::new(|| Vec::from_iter(kernels.iter().map(|&at| Name::new(functions[at].name))));
        let optimizer = LazyCell::new(|| Optimizer::new(module));

        for (position, text) in texts.iter().enumerate() {
            let fail = |reason: String| {
                let message = format!("cannot {verb} `{}`: {reason}", excerpt_of(text.trim()));
                Error::without_place(culprit(position), message)
            };
            // A C++ name has colons too, but a fact has none.
            let (glob, fact) =
                text.rsplit_once(':').map_or((None, &**text), |(glob, fact)| (Some(glob.trim()), fact));
            let fact: Fact = fact.parse().map_err(fail)?;
            if kind == Kind::Expected && fact.relation == Relation::Dereferenceable {
                return Err(fail("no code can test it, so it can only be assumed".into()));
            }
            let chosen = glob.map_or((0..kernels.len()).collect(), |glob| names::matching(&names, glob));
            if chosen.is_empty() {
                let reason = glob.map(|glob| names::miss(&names, glob, "kernel"));
                self.unmatched(fail(reason.unwrap_or("the file has no kernels".into())), options)?;
                continue;
            }

            let (mut absences, mut understood) = (Vec::new(), Vec::new());
            for at in chosen.iter().map(|&kernel| kernels[kernel]) {
                let kernel = functions[at];
                let statements =
                    || kernel.body.and_then(|body| module.statements(body).ok()).unwrap_or_default();
                let place = |reason| format!("in `{}`, {reason}", excerpt_of(kernel.name));
                match self.per_function[at]
                    .add(&fact, kernel, || optimizer.loaded_fields(kernel, &statements()))
                {
                    Ok(promise) => understood.push((kernel.name, promise.clone())),
                    Err(Misfit::Absent(reason)) => absences.push(place(reason)),
                    Err(Misfit::Invalid(reason)) => return Err(fail(place(reason))),
                }
            }
            if absences.len() == chosen.len() {
                self.unmatched(fail(format!("it matches nothing: {}", absences[0])), options)?;
                continue;
            }
            self.note_if_vacuous(&understood[0].1);

            // A width that was worked out from one kernel's loads may not suit another.
            let first = &understood[0].1.fact;
            let is_general =
                *first == fact || absences.is_empty() && understood.iter().all(|it| it.1.fact == *first);
            match is_general {
                true => self.record.push(format!("{}{first}", glob.map_or(String::new(), prefix))),
                false => {
                    self.record.extend(understood.iter().map(|(name, it)| format!("{name}:{}", it.fact)))
                }
            }
        }
        Ok(())
    }

    fn unmatched(&mut self, error: Error, options: &Options) -> Result<(), Error> {
        if !options.skip_unmatched_assumptions {
            return Err(error);
        }
        self.notes.push(error.message);
        Ok(())
    }

    fn note_if_vacuous(&mut self, promise: &Assumption) {
        if let Some(fact) = promise.meant_as_signed() {
            let advice = format!("comparisons are unsigned; `{fact}` says that it is not negative");
            self.notes.push(format!("`{}` is always true, because {advice}", promise.fact));
        }
    }
}

/// `ptxas` takes only ASCII, even in a comment. In a glob, `?` still matches what it replaces.
fn prefix(glob: &str) -> String {
    glob.chars().map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '?' }).chain([':']).collect()
}
