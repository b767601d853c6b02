//! The changes of all the passes over a function, each tied to an instruction of the input.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::remarks::Remark;
use ptx_opt_nvptx::{PassObserver, Task, reasons};
use rustc_hash::FxHashSet;

use super::{Line, Listing, Narrator, ORIGINAL, Site, Snapshot};

/// A change to an instruction of the input, or to what an earlier pass made of it.
#[derive(Clone, Debug)]
pub struct Change {
    pub site: Site,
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

/// The statements that each cloned region was made from, by the number of the copy.
pub type Copies = BTreeMap<u32, RangeInclusive<usize>>;

/// The reason for code that a pass has added without a remark on the statement that it is shown under.
const NEW_CODE: &str = "new-code";

/// The reasons that only follow from a change to another instruction.
const KNOCK_ON: [&str; 2] = [reasons::NEW_OPERAND, reasons::NEW_COPY];
const TIDYING: [&str; 2] = [reasons::SAME_VALUE, reasons::DEAD_CODE];

pub(super) struct History<'a> {
    task: Task<'a>,
    /// Of the function as the next pass will find it, once that is known.
    snapshot: Option<Snapshot>,
    changes: Vec<Change>,
    copies: Copies,
}

impl PassObserver for History<'_> {
    fn before_pass(&mut self, function: &Function) {
        if self.snapshot.is_none() {
            // If this fails, so will the pass that needs the same facts, and that is reported.
            self.snapshot = Snapshot::new(function, self.task).ok();
        }
    }

    fn after_pass(&mut self, _: &'static str, function: &Function, remarks: Vec<Remark>) {
        self.find_new_copies(function, &remarks);
        if let Some(snapshot) = self.snapshot.take() {
            let narrator = Narrator::new(function, &snapshot, self.task);
            self.changes.extend(remarks.iter().map(|remark| narrator.tell(remark)));
        }
    }
}

impl<'a> History<'a> {
    pub fn new(task: Task<'a>, input: Snapshot) -> Self {
        Self { task, snapshot: Some(input), changes: Vec::new(), copies: Copies::new() }
    }

    /// The remarks lead to the clones that the pass has already removed again.
    fn find_new_copies(&mut self, function: &Function, remarks: &[Remark]) {
        let mut new = Copies::new();
        for inst in function.insts().chain(remarks.iter().map(|remark| remark.inst)) {
            let copy = function.inst(inst).clone_id;
            if copy != ORIGINAL && !self.copies.contains_key(&copy) {
                let statement = function.inst(inst).origin();
                let region = new.entry(copy).or_insert(statement..=statement);
                *region = statement.min(*region.start())..=statement.max(*region.end());
            }
        }
        for (copy, region) in new {
            // A clone starts with what earlier passes have made of its original.
            let earlier = self
                .changes
                .iter()
                .filter(|it| it.site.copy == ORIGINAL && region.contains(&it.site.statement));
            let inherited =
                Vec::from_iter(earlier.map(|it| Change { site: Site { copy, ..it.site }, ..it.clone() }));
            self.changes.extend(inherited);
            self.copies.insert(copy, region);
        }
    }

    /// The changes that show in the output, by site, and the copies of which anything is left.
    pub(super) fn finish(
        mut self,
        before: &Listing,
        after: &Listing,
        fresh_prefix: &str,
    ) -> (Vec<Change>, Copies) {
        let surviving = FxHashSet::from_iter(after.lines.iter().map(|line| line.site.copy));
        self.copies.retain(|copy, _| surviving.contains(copy));
        for Site { statement, copy } in after.lines.iter().map(|line| line.site) {
            // A later pass may have put code into a copy for a statement outside its region.
            if let Some(region) = self.copies.get_mut(&copy) {
                *region = statement.min(*region.start())..=statement.max(*region.end());
            }
        }

        self.changes.retain(|change| after.differs_from(before, change.site));
        self.changes.sort_by_key(|change| change.site);
        let mut told: Vec<Change> = self.changes.chunk_by(|a, b| a.site == b.site).flat_map(tell).collect();
        name_causes(&mut told);
        hide_temporaries(&mut told, after, fresh_prefix);
        explain_new_code(&mut told, before, after);
        (told, self.copies)
    }
}

/// Says of each new operand what became of the instruction that wrote the old one.
fn name_causes(changes: &mut [Change]) {
    let mut first_reasons = BTreeMap::new();
    for change in changes.iter() {
        first_reasons.entry(change.site).or_insert(change.reason);
    }
    for change in changes.iter_mut().filter(|change| change.reason == reasons::NEW_OPERAND) {
        for source in change.explanations.iter_mut().flat_map(|explanation| &mut explanation.sources) {
            let sites =
                [Site { statement: source.statement, ..change.site }, Site::original(source.statement)];
            let reason = match sites.iter().find_map(|site| first_reasons.get(site)) {
                Some(reason) if !KNOCK_ON.contains(reason) => reason,
                _ => reasons::SAME_VALUE,
            };
            source.claim = format!("{reason} {}", source.claim);
        }
    }
}

/// A pass remarks on what it improves, which is not where it puts a test before a loop or the branches of a copy.
fn explain_new_code(changes: &mut Vec<Change>, before: &Listing, after: &Listing) {
    let explained = Vec::from_iter(changes.iter().map(|change| change.site));
    for lines in after.lines.chunk_by(|a, b| a.site == b.site) {
        let site = lines[0].site;
        if !after.differs_from(before, site) || explained.binary_search(&site).is_ok() {
            continue;
        }
        let input = before.of(Site::original(site.statement));
        let is_input = |line: &Line| input.iter().any(|it| it.text == line.text);
        let text = if lines.iter().any(is_input) {
            "the instruction stays, and a change elsewhere needs the others"
        } else if site.copy != ORIGINAL {
            "a copy has its own labels and branches"
        } else {
            continue;
        };
        let explanations = vec![Explanation { text: text.into(), sources: Vec::new() }];
        changes.push(Change { site, reason: NEW_CODE, explanations });
    }
    changes.sort_by_key(|change| change.site);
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
        change
            .explanations
            .push(Explanation { text: reasons::meaning(change.reason).to_owned(), sources: Vec::new() });
    }
    told
}
