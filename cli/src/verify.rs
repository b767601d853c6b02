//! Runs two versions of a module side by side.

use std::fmt;

use ptx_opt_interpreter::{
    Difference, Program, Promise, Promised, Settings, Verdict, compare, compare_modules,
};
use ptx_opt_nvptx::Optimizer;
use ptx_opt_nvptx::assume::Assumptions;
use ptx_opt_nvptx::nodes::{Bounds, Field, Given};
use ptx_opt_syntax::Module;
use ptx_opt_syntax::text::printable_lines;

use crate::assumptions::ModuleAssumptions;
use crate::parallel::map_in_parallel;
use crate::{Culprit, Error, Options};

/// What [`verify`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// The first difference, for people to read: the function, the effect that diverges, and the inputs.
    pub difference: Option<String>,
    /// How far each function was tested, in the original's order. Empty if there is a difference.
    pub functions: Vec<Coverage>,
}

/// How far one function was tested.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// Its name in the PTX.
    pub name: String,
    /// The runs in which the original ended and did nothing undefined. Without any, nothing is known.
    pub conclusive_runs: u64,
    /// The instructions of the original.
    pub instructions: u64,
    /// How many of those ran in a conclusive run.
    pub reached: u64,
}

/// A fault in one of the two inputs of [`verify`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VerifyError {
    /// Whether it is in the original rather than the new version.
    pub in_original: bool,
    /// The fault.
    pub error: Error,
}

/// Looks for inputs on which `new` behaves unlike `original`, by interpreting one thread of each function.
///
/// This is testing, not proof. The inputs are seeded, so the result is the same on every run. Of the options,
/// only [`threads`](Options::threads), [`assume`](Options::assume) and [`expect`](Options::expect) matter: every run keeps the
/// assumptions, and a second set of runs the expected facts too.
///
/// # Errors
/// If either input is not valid PTX, or an assumption does not fit the original.
pub fn verify(
    original: impl AsRef<[u8]>,
    new: impl AsRef<[u8]>,
    options: &Options,
) -> Result<Verification, VerifyError> {
    let (original, new) = (original.as_ref(), new.as_ref());
    let module = Module::parse(original)
        .map_err(|error| VerifyError { in_original: true, error: Error::new(original, error) })?;
    let assumptions = ModuleAssumptions::resolve(&module, options)
        .map_err(|error| VerifyError { in_original: true, error })?;
    // Few launches would meet the expected facts by chance.
    if !options.expect.is_empty() {
        let expected = verify_given(original, new, &assumptions.usual(), options)?;
        if expected.difference.is_some() {
            return Ok(expected);
        }
    }
    verify_given(original, new, &assumptions.per_function, options)
}

fn verify_given(
    original: &[u8],
    new: &[u8],
    facts: &[Assumptions],
    options: &Options,
) -> Result<Verification, VerifyError> {
    let ((module, mut original), (_, mut new)) = (load(original, true)?, load(new, false)?);
    // An internal function need only be right for what its callers pass. Their own runs show whether they keep to that.
    let call_facts = Optimizer::new(&module).call_facts;
    for (index, ((kernel, _), promises)) in module.definitions().zip(facts).enumerate() {
        let readable = |given| {
            promises
                .dereferenceable()
                .filter(|it| Given::Field(it.0) == given)
                .map(|it| it.1)
                .max()
                .unwrap_or(0)
        };
        let arguments =
            call_facts.arguments(index).iter().map(|&(field, bounds)| (Given::Field(field), bounds));
        let all = promises.merged().into_iter().chain(arguments);
        let promises = Vec::from_iter(all.map(|(given, it)| promise(given, it, readable(given))));
        original.assume(kernel.name, promises.clone());
        new.assume(kernel.name, promises);
    }
    Ok(match compare_programs(&original, &new, options) {
        Ok(functions) => Verification { difference: None, functions },
        Err(difference) => {
            Verification { difference: Some(printable_lines(&difference.to_string())), functions: Vec::new() }
        }
    })
}

fn load(source: &[u8], in_original: bool) -> Result<(Module<'_>, Program), VerifyError> {
    let program =
        Module::parse(source).and_then(|module| Program::new(&module).map(|program| (module, program)));
    program.map_err(|error| VerifyError { in_original, error: Error::new(source, error) })
}

fn promise(given: Given, Bounds { least, greatest, multiple }: Bounds, readable: u64) -> Promise {
    let subject = match given {
        Given::Field(Field { parameter, offset, width }) => {
            Promised::Field { parameter: parameter as usize, offset: offset.into(), width }
        }
        Given::BlockSize(axis) => Promised::BlockSize(axis.into()),
        Given::GridSize(axis) => Promised::GridSize(axis.into()),
    };
    Promise { subject, least, greatest, multiple, readable }
}

fn compare_programs(
    original: &Program,
    new: &Program,
    options: &Options,
) -> Result<Vec<Coverage>, Box<Difference>> {
    compare_modules(original, new).map_or(Ok(()), Err)?;
    let names: Vec<&str> = original.functions().collect();
    let outcomes = map_in_parallel(&names, options.threads, |&name| {
        match compare(original, new, name, &Settings::default()) {
            Verdict::Different(difference) => Err(difference),
            Verdict::Same(found) => Ok(Coverage {
                name: name.to_owned(),
                conclusive_runs: found.conclusive_runs,
                instructions: found.instructions,
                reached: found.reached,
            }),
        }
    });
    outcomes.into_iter().collect()
}

impl fmt::Display for VerifyError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = if self.in_original { "original" } else { "new version" };
        match self.error.culprit {
            Culprit::Module => write!(out, "in the {input}, at {}", self.error),
            _ => self.error.fmt(out),
        }
    }
}

impl std::error::Error for VerifyError {}
