//! What is known about each value, and why each instruction changes or stays.

use std::fmt;

use ptx_opt_explain::{Chapter, Document, Hint, Lines};
use ptx_opt_nvptx::{Optimizer, Strategy, Task};
use ptx_opt_syntax::{Module, instruction_count};

use crate::assumptions::ModuleAssumptions;
use crate::error::Culprit;
use crate::names::{self, Name};
use crate::parallel::map_in_parallel;
use crate::versions::{DEBUG_NOTE, no_copy_note};
use crate::{Error, Level, Options};

/// How many instructions the search for hints may optimize, at the most.
const HINT_BUDGET: usize = 400_000;

/// What to explain. Start from [`ExplainOptions::default`] and set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExplainOptions {
    /// A mangled or demangled name, or a glob with `*` and `?`. By default, every function.
    pub function: Option<String>,
    /// Whether to look for assumptions that would pay, which takes most of the time. By default it does.
    pub hints: bool,
    /// What a page calls the input.
    pub title: String,
}

impl Default for ExplainOptions {
    fn default() -> Self {
        Self { function: None, hints: true, title: "PTX".into() }
    }
}

/// How an [`Explanation`] is printed. Only the JSON is for programs, and keeps its fields between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A listing.
    Text,
    /// That listing with a terminal's colour codes.
    ColouredText,
    /// One object.
    Json,
    /// A page with no outside parts.
    Html,
    /// The SelectionDAG, for Graphviz.
    Dot,
}

/// What [`explain`] found.
pub struct Explanation(Document);

impl Explanation {
    /// Prints it.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text | Format::ColouredText => {
                ptx_opt_explain::text(&self.0, format == Format::ColouredText)
            }
            Format::Json => ptx_opt_explain::json(&self.0),
            Format::Html => ptx_opt_explain::html(&self.0),
            Format::Dot => ptx_opt_explain::dot(&self.0),
        }
    }

    /// Lets the listing and the page quote source lines. `read` gets the path of each `.file`, and may give its
    /// text. The paths come from the input, so they deserve only as much trust as that does.
    pub fn read_sources(&mut self, read: impl FnMut(&str) -> Option<Vec<u8>>) {
        self.0.read_sources(read);
    }
}

impl fmt::Debug for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Explanation").finish_non_exhaustive()
    }
}

/// Explains what [`optimize`](crate::optimize) does with the same options, apart from checking assumptions.
///
/// # Errors
/// Those of `optimize`, and if no function has the name that is asked for.
pub fn explain(
    ptx: impl AsRef<[u8]>,
    options: &Options,
    wanted: &ExplainOptions,
) -> Result<Explanation, Error> {
    let locate = |error| Error::new(ptx.as_ref(), error);
    let module = Module::parse(ptx.as_ref()).map_err(locate)?;
    let assumptions = ModuleAssumptions::resolve(&module, options)?;
    let functions: Vec<_> = module.definitions().collect();
    let names: Vec<Name> = functions.iter().map(|(function, _)| Name::new(function.name)).collect();
    let chosen = choose(&names, wanted.function.as_deref())?;

    let strategy = (options.level != Level::Off && !module.is_debug()).then_some(Strategy::Standard);
    let kernels =
        chosen.iter().filter(|&&at| functions[at].0.is_kernel && wanted.hints && strategy.is_some());
    let sizes = kernels.map(|&at| Ok((at, instruction_count(&module.statements(functions[at].1)?))));
    let (hinted, unhinted) = within_budget(sizes.collect::<Result<_, _>>().map_err(locate)?);
    let (optimizer, lines) = (Optimizer::new(&module), Lines::of(&module));
    let chapters = map_in_parallel(&chosen, options.threads, |&at| {
        let (function, body) = functions[at];
        let statements = module.statements(body)?;
        let asked = assumptions.task(at, function, &statements);
        let no_copy = match strategy.filter(|_| asked.expectations.is_some()) {
            Some(strategy) => optimizer.optimize(asked, strategy)?.statistics.no_copy,
            None => None,
        };
        let has_copy = strategy.is_some() && no_copy.is_none();
        let task = Task { expectations: asked.expectations.filter(|_| has_copy), ..asked };
        let explained = ptx_opt_explain::explain(&optimizer, task, strategy)?;
        let hints = if hinted.contains(&at) { ptx_opt_explain::hints(&optimizer, asked) } else { Vec::new() };
        let demangled = names[at].demangled.as_deref().zip(names[at].short.as_deref());
        let chapter = Chapter::new(&module, &lines, task, demangled, explained, hints);
        Ok((chapter, no_copy.map(|reason| no_copy_note(function.name, reason))))
    });
    let (chapters, no_copy_notes): (Vec<_>, Vec<_>) =
        chapters.into_iter().collect::<Result<_, _>>().map_err(locate)?;

    let advice = format!(
        "no hints were sought for the largest kernels ({unhinted}); name one with --function to get them"
    );
    let notes = [module.is_debug().then(|| DEBUG_NOTE.to_owned()), (unhinted > 0).then_some(advice)];
    Ok(Explanation(Document::new(
        &wanted.title,
        assumptions.notes.iter().cloned().chain(notes.into_iter().chain(no_copy_notes).flatten()).collect(),
        chapters,
        &module.files,
    )))
}

fn choose(names: &[Name], pattern: Option<&str>) -> Result<Vec<usize>, Error> {
    let Some(pattern) = pattern else { return Ok((0..names.len()).collect()) };
    // People leave out namespaces.
    [pattern.to_owned(), format!("*::{pattern}")]
        .iter()
        .map(|pattern| names::matching(names, pattern))
        .find(|chosen| !chosen.is_empty())
        .ok_or_else(|| Error::without_place(Culprit::Function, names::miss(names, pattern, "function")))
}

/// The smallest kernels that the budget covers, or the only one, and how many are left out. Each comes with
/// its number of instructions.
fn within_budget(mut kernels: Vec<(usize, usize)>) -> (Vec<usize>, usize) {
    kernels.sort_by_key(|&(_, size)| size);
    let mut spent = 0;
    let covered = kernels.iter().take_while(|(_, size)| {
        spent += size * Hint::MAX_TRIALS;
        spent <= HINT_BUDGET || kernels.len() == 1
    });
    let covered: Vec<usize> = covered.map(|kernel| kernel.0).collect();
    let left_out = kernels.len() - covered.len();
    (covered, left_out)
}
