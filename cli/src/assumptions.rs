//! Works out which kernels each assumption is about.

use std::cell::LazyCell;

use ptx_opt_nvptx::Optimizer;
use ptx_opt_nvptx::assume::{Assumption, Assumptions, Fact, Misfit};
use ptx_opt_syntax::{Function, Module};

use crate::Options;
use crate::error::{Culprit, Error, excerpt_of};
use crate::names::{self, Name};

/// What each line of the record in the output starts with.
pub const RECORD: &str = "// ptx-opt assumes: ";

pub(crate) struct ModuleAssumptions {
    /// For each function with a body.
    pub per_function: Vec<Assumptions>,
    /// As they were understood, with their globs.
    pub record: Vec<String>,
    pub notes: Vec<String>,
}

impl ModuleAssumptions {
    pub fn resolve(module: &Module, options: &Options) -> Result<Self, Error> {
        let functions: Vec<&Function> = module.definitions().map(|(function, _)| function).collect();
        let mut found = Self {
            per_function: vec![Assumptions::default(); functions.len()],
            record: Vec::new(),
            notes: Vec::new(),
        };
        let kernels: Vec<usize> = (0..functions.len()).filter(|&at| functions[at].is_kernel).collect();
        let names = LazyCell::new(|| Vec::from_iter(kernels.iter().map(|&at| Name::new(functions[at].name))));
        let optimizer = LazyCell::new(|| Optimizer::new(module));

        for (position, text) in options.assume.iter().enumerate() {
            let fail = |reason: String| {
                let message = format!("cannot assume `{}`: {reason}", excerpt_of(text.trim()));
                Error::without_place(Culprit::Assumption(position), message)
            };
            // A C++ name has colons too, but a fact has none.
            let (glob, fact) =
                text.rsplit_once(':').map_or((None, &**text), |(glob, fact)| (Some(glob.trim()), fact));
            let fact: Fact = fact.parse().map_err(fail)?;
            let chosen = glob.map_or((0..kernels.len()).collect(), |glob| names::matching(&names, glob));
            if chosen.is_empty() {
                let reason = glob.map(|glob| names::miss(&names, glob, "kernel"));
                found.unmatched(fail(reason.unwrap_or("the file has no kernels".into())), options)?;
                continue;
            }

            let (mut absences, mut understood) = (Vec::new(), Vec::new());
            for at in chosen.iter().map(|&kernel| kernels[kernel]) {
                let kernel = functions[at];
                let statements =
                    || kernel.body.and_then(|body| module.statements(body).ok()).unwrap_or_default();
                let place = |reason| format!("in `{}`, {reason}", excerpt_of(kernel.name));
                match found.per_function[at]
                    .add(&fact, kernel, || optimizer.loaded_fields(kernel, &statements()))
                {
                    Ok(promise) => understood.push((kernel.name, promise.clone())),
                    Err(Misfit::Absent(reason)) => absences.push(place(reason)),
                    Err(Misfit::Invalid(reason)) => return Err(fail(place(reason))),
                }
            }
            if absences.len() == chosen.len() {
                found.unmatched(fail(format!("it matches nothing: {}", absences[0])), options)?;
                continue;
            }
            found.note_if_vacuous(&understood[0].1);

            // A width that was worked out from one kernel's loads may not suit another.
            let first = &understood[0].1.fact;
            let is_general =
                *first == fact || absences.is_empty() && understood.iter().all(|it| it.1.fact == *first);
            match is_general {
                true => found.record.push(format!("{}{first}", glob.map_or(String::new(), prefix))),
                false => {
                    found.record.extend(understood.iter().map(|(name, it)| format!("{name}:{}", it.fact)))
                }
            }
        }
        Ok(found)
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
