//! The changes of all the passes over a function, each tied to an instruction of the input.

use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::remarks::Remark;
use ptx_opt_nvptx::{PassObserver, Task, reasons};
use rustc_hash::FxHashSet;

use super::{Listing, Narrator, Snapshot};

/// A change to an instruction of the input, or to what an earlier pass made of it.
#[derive(Clone, Debug)]
pub struct Change {
    pub statement: usize,
    /// A rule's name, or one of [`reasons`].
    pub reason: &'static str,
    pub explanations: Vec<Explanation>,
}

/// A fact that allowed a change, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub text: String,
    pub sources: Vec<Citation>,
}

/// An instruction of the input that a fact comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Citation {
    /// What it contributes.
    pub claim: String,
    /// The instruction, and the part of it that matters.
    pub what: String,
    pub statement: usize,
}

/// The reasons that only follow from a change to another instruction.
const KNOCK_ON: [&str; 2] = [reasons::NEW_OPERAND, reasons::NEW_COPY];
const TIDYING: [&str; 2] = [reasons::SAME_VALUE, reasons::DEAD_CODE];

pub(super) struct History<'a> {
    task: Task<'a>,
    /// Of the function as the next pass will find it, once that is known.
    snapshot: Option<Snapshot>,
    changes: Vec<Change>,
}

impl PassObserver for History<'_> {
    fn before_pass(&mut self, function: &Function) {
        if self.snapshot.is_none() {
            // If this fails, so will the pass that needs the same facts, and that is reported.
            self.snapshot = Snapshot::new(function, self.task).ok();
        }
    }

    fn after_pass(&mut self, _: &'static str, function: &Function, remarks: Vec<Remark>) {
        if let Some(snapshot) = self.snapshot.take() {
            let narrator = Narrator::new(function, &snapshot, self.task);
            self.changes.extend(remarks.iter().map(|remark| narrator.tell(remark)));
        }
    }
}

impl<'a> History<'a> {
    pub fn new(task: Task<'a>, input: Snapshot) -> Self {
        Self { task, snapshot: Some(input), changes: Vec::new() }
    }

    /// The changes that show in the output, by statement.
    pub(super) fn changes(mut self, before: &Listing, after: &Listing, fresh_prefix: &str) -> Vec<Change> {
        self.changes.retain(|change| before.differs(after, change.statement));
        self.changes.sort_by_key(|change| change.statement);
        let mut told: Vec<Change> =
            self.changes.chunk_by(|a, b| a.statement == b.statement).flat_map(tell).collect();
        let reasons: Vec<_> = told.iter().map(|change| (change.statement, change.reason)).collect();
        let knock_ons = told.iter_mut().filter(|change| change.reason == reasons::NEW_OPERAND);
        for source in knock_ons
            .flat_map(|change| &mut change.explanations)
            .flat_map(|explanation| &mut explanation.sources)
        {
            let first = reasons.get(reasons.partition_point(|it| it.0 < source.statement));
            let reason = first.filter(|it| it.0 == source.statement && !KNOCK_ON.contains(&it.1));
            source.claim = format!("{} {}", reason.map_or(reasons::SAME_VALUE, |it| it.1), source.claim);
        }
        hide_temporaries(&mut told, after, fresh_prefix);
        told
    }
}

/// A register that one pass makes and the next removes is in no listing, so its name would mean nothing.
fn hide_temporaries(changes: &mut [Change], after: &Listing, fresh_prefix: &str) {
    let shown =
        FxHashSet::from_iter(after.lines.iter().flat_map(|line| &line.writes).map(|it| &*it.register));
    let reword = |text: &mut String| {
        let is_hidden = |name: &str| name.starts_with(fresh_prefix) && !shown.contains(name);
        let words = text.split_inclusive([' ', ',']).map(|word| match word.trim_end_matches([' ', ',']) {
            name if is_hidden(name) => word.replace(name, "a temporary"),
            _ => word.to_owned(),
        });
        *text = words.collect();
    };
    for explanation in changes.iter_mut().flat_map(|change| &mut change.explanations) {
        reword(&mut explanation.text);
        explanation.sources.iter_mut().flat_map(|it| [&mut it.claim, &mut it.what]).for_each(reword);
    }
}

/// One instruction's changes, with each fact once, and without the tidying of code that no user ever sees.
fn tell(changes: &[Change]) -> Vec<Change> {
    let is_knock_on = |change: &Change| KNOCK_ON.contains(&change.reason);
    let mut told = Vec::<Change>::new();
    let has_own = !changes.iter().all(is_knock_on);
    let mut facts = Vec::new();
    for change in changes.iter().filter(|change| !(has_own && is_knock_on(change))) {
        if !told.is_empty() && TIDYING.contains(&change.reason) {
            continue;
        }
        let mut explanations = Vec::new();
        for explanation in &change.explanations {
            if !facts.contains(&&explanation.text) {
                facts.push(&explanation.text);
                explanations.push(explanation.clone());
            }
        }
        match told.iter_mut().find(|earlier| earlier.reason == change.reason) {
            Some(earlier) => earlier.explanations.extend(explanations),
            None => told.push(Change { explanations, ..*change }),
        }
    }
    for change in told.iter_mut().filter(|change| change.explanations.is_empty()) {
        change.explanations.push(Explanation { text: reasons::meaning(change.reason), sources: Vec::new() });
    }
    told
}
