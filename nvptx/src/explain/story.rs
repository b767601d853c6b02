//! The changes of all the passes over a function, each tied to an instruction of the input.

use rustc_hash::FxHashSet;

use super::Listing;
use crate::reasons;
use ptx_opt_syntax::{Statement, StatementKind};

/// A change to an instruction of the input, or to what an earlier pass made of it.
#[derive(Clone, Debug)]
pub struct Change {
    pub statement: usize,
    /// A rule's name, or one of [`reasons`].
    pub reason: &'static str,
    pub grounds: Vec<Ground>,
}

/// A fact that allowed a change, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ground {
    pub text: String,
    pub sources: Vec<Source>,
}

/// An instruction of the input that a fact comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What it contributes.
    pub claim: String,
    /// The instruction, and the part of it that matters.
    pub what: String,
    pub statement: usize,
}

/// The reasons that only follow from a change to another instruction.
const KNOCK_ON: [&str; 2] = [reasons::NEW_OPERAND, reasons::NEW_COPY];
const TIDYING: [&str; 2] = [reasons::SAME_VALUE, reasons::DEAD_CODE];

pub(crate) struct Story {
    /// For each instruction of the latest text, the statement of the input that it stands for.
    origins: Vec<usize>,
    changes: Vec<Change>,
}

impl Story {
    pub(super) fn new(statements: &[Statement]) -> Self {
        Self { origins: instructions(statements).collect(), changes: Vec::new() }
    }

    pub(super) fn origins(&self) -> &[usize] {
        &self.origins
    }

    pub fn add(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Moves on to a text in which each of the statements has become `1 + growth` instructions.
    pub fn advance(&mut self, statements: &[Statement], growths: &[isize]) {
        let counts = instructions(statements).map(|statement| (1 + growths[statement]) as usize);
        self.origins = self.origins.iter().zip(counts).flat_map(|(&it, count)| vec![it; count]).collect();
    }

    /// The changes that show in the output, by statement.
    pub(super) fn changes(mut self, before: &Listing, after: &Listing, fresh_prefix: &str) -> Vec<Change> {
        self.changes.retain(|change| before.differs(after, change.statement));
        self.changes.sort_by_key(|change| change.statement);
        let mut told: Vec<Change> =
            self.changes.chunk_by(|a, b| a.statement == b.statement).flat_map(tell).collect();
        let reasons: Vec<_> = told.iter().map(|change| (change.statement, change.reason)).collect();
        let knock_ons = told.iter_mut().filter(|change| change.reason == reasons::NEW_OPERAND);
        for source in knock_ons.flat_map(|change| &mut change.grounds).flat_map(|ground| &mut ground.sources)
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
    for ground in changes.iter_mut().flat_map(|change| &mut change.grounds) {
        reword(&mut ground.text);
        ground.sources.iter_mut().flat_map(|it| [&mut it.claim, &mut it.what]).for_each(reword);
    }
}

/// One instruction's changes, with each fact once, and without the tidying of code that no reader ever sees.
fn tell(changes: &[Change]) -> Vec<Change> {
    let is_knock_on = |change: &Change| KNOCK_ON.contains(&change.reason);
    let (mut told, has_own) = (Vec::<Change>::new(), !changes.iter().all(is_knock_on));
    let mut facts = Vec::new();
    for change in changes.iter().filter(|change| !(has_own && is_knock_on(change))) {
        if !told.is_empty() && TIDYING.contains(&change.reason) {
            continue;
        }
        let mut grounds = Vec::new();
        for ground in &change.grounds {
            if !facts.contains(&&ground.text) {
                facts.push(&ground.text);
                grounds.push(ground.clone());
            }
        }
        match told.iter_mut().find(|earlier| earlier.reason == change.reason) {
            Some(earlier) => earlier.grounds.extend(grounds),
            None => told.push(Change { grounds, ..*change }),
        }
    }
    for change in told.iter_mut().filter(|change| change.grounds.is_empty()) {
        change.grounds.push(Ground { text: reasons::meaning(change.reason), sources: Vec::new() });
    }
    told
}

/// The positions of the statements that are instructions.
pub(super) fn instructions(statements: &[Statement]) -> impl Iterator<Item = usize> {
    (0..statements.len()).filter(|&at| matches!(statements[at].kind, StatementKind::Instruction(_)))
}
