//! One function as rows: its instructions, and the labels, comments and source lines between them.

use crate::analysis::{Change, Citation, Explained, Explanation, Hint, Line, Runs, Site};
use ptx_opt_nvptx::Task;
use ptx_opt_nvptx::assume::Assumptions;
use ptx_opt_syntax::text::one_line;
use ptx_opt_syntax::{Module, StatementKind};

use crate::gutter::{self, Bars};
use crate::{Lines, notation};

pub struct Chapter {
    pub(crate) name: String,
    pub(crate) demangled: Option<String>,
    /// Without the types of its result and parameters.
    pub(crate) short_name: String,
    pub(crate) is_kernel: bool,
    pub(crate) line: usize,
    /// What its specialized copy is for, if it has one.
    pub(crate) expectations: Vec<String>,
    pub(crate) assumptions: Vec<String>,
    pub(crate) hints: Vec<Hint>,
    pub(crate) explained: Explained,
    pub(crate) rows: Vec<Row>,
    /// For each statement.
    lines: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Location {
    pub file: u64,
    /// From 1.
    pub line: u64,
}

#[derive(Clone)]
pub(crate) struct Row {
    pub line: usize,
    pub content: Content,
    /// One that follows on the same line.
    pub comment: String,
    pub bars: Bars,
}

impl Row {
    pub fn new(line: usize, content: Content) -> Self {
        Self { line, content, comment: String::new(), bars: Bars::default() }
    }
}

#[derive(Clone)]
pub(crate) enum Content {
    Instruction {
        statement: usize,
        location: Option<Location>,
    },
    Label(String),
    /// A declaration, a brace or a pragma.
    Other(String),
    /// A `.loc` that names another line than the last.
    Source(Location),
    /// These two have the index of the loop, and no text in the input.
    LoopStart(usize),
    LoopEnd(usize),
    /// The row is only its comment.
    Nothing,
}

/// All about one instruction of the input.
pub(crate) struct Entry<'a> {
    pub before: &'a Line,
    /// `None` if the function is not analysed.
    pub runs: Option<Runs>,
    pub original: Fate<'a>,
    /// One for each cloned region that it is in.
    pub clones: Vec<Fate<'a>>,
    /// Why it stays.
    pub remark: Option<&'a Explanation>,
}

/// What becomes of an instruction in one copy of the code.
pub(crate) struct Fate<'a> {
    pub copy: u32,
    pub after: &'a [Line],
    pub is_changed: bool,
    pub changes: &'a [Change],
}

impl Entry<'_> {
    /// Whether it changes in any copy. Being cloned is no change.
    pub fn is_changed(&self) -> bool {
        self.original.is_changed || self.clones.iter().any(|clone| clone.is_changed)
    }
}

impl Fate<'_> {
    /// Whether both have the same instructions for the same reasons.
    pub fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.after.iter().map(|line| (&line.text, line.position)));
        let [own_reasons, other_reasons] =
            [self, other].map(|it| it.changes.iter().map(|change| (change.reason, &change.explanations)));
        own.eq(others) && own_reasons.eq(other_reasons)
    }
}

impl Chapter {
    /// `demangled` is the whole name and the short one.
    pub fn new(
        module: &Module,
        lines: &Lines,
        task: Task,
        demangled: Option<(&str, &str)>,
        explained: Explained,
        hints: Vec<Hint>,
    ) -> Self {
        let texts = |facts: &Assumptions| Vec::from_iter(facts.all().iter().map(|it| it.fact.to_string()));
        let assumptions = texts(task.assumptions);
        let mut expectations = task.expectations.map(texts).unwrap_or_default();
        expectations.retain(|fact| !assumptions.contains(fact));
        Self {
            name: task.function.name.to_owned(),
            demangled: demangled.map(|(whole, _)| one_line(whole.as_bytes())),
            short_name: one_line(demangled.map_or(task.function.name, |(_, short)| short).as_bytes()),
            is_kernel: task.function.is_kernel,
            line: lines.at(module.span_of(task.function.name).start),
            expectations,
            assumptions,
            hints,
            rows: gutter::mark_loops(rows(module, lines, task), &explained.heat),
            explained,
            lines: task.statements.iter().map(|statement| lines.at(statement.span.start)).collect(),
        }
    }

    pub(crate) fn title(&self) -> &str {
        self.demangled.as_deref().unwrap_or(&self.name)
    }

    pub(crate) fn line_of(&self, statement: usize) -> usize {
        self.lines[statement]
    }

    /// The numbers of PTX instructions before and after.
    pub(crate) fn sizes(&self) -> (usize, usize) {
        (self.explained.before.lines.len(), self.explained.after.lines.len())
    }

    pub(crate) fn entry(&self, statement: usize) -> Entry<'_> {
        let Explained { before, heat, copies, remarks, .. } = &self.explained;
        let regions = copies.iter().filter(|(_, region)| region.contains(&statement));
        Entry {
            before: &before.of(Site::original(statement))[0],
            runs: heat.block_at(statement).map(|block| block.runs),
            original: self.fate(Site::original(statement)),
            clones: regions.map(|(&copy, _)| self.fate(Site { statement, copy })).collect(),
            remark: remarks.binary_search_by_key(&statement, |remark| remark.0).ok().map(|at| &remarks[at].1),
        }
    }

    fn fate(&self, site: Site) -> Fate<'_> {
        let Explained { before, after, changes, .. } = &self.explained;
        let later = &changes[changes.partition_point(|change| change.site < site)..];
        Fate {
            copy: site.copy,
            after: after.of(site),
            is_changed: after.differs_from(before, site),
            changes: &later[..later.partition_point(|change| change.site == site)],
        }
    }

    /// `loop 2, depth 1: lines 12..30, runs 32`
    pub(crate) fn loop_start(&self, index: usize) -> String {
        let it = &self.explained.heat.loops[index];
        let first = self.line_of(it.first);
        let last = self.line_of(it.last);
        let runs = notation::runs_per_entry(it.runs);
        let heat = if it.runs.is_cold { runs } else { format!("runs {runs}") };
        format!("loop {}, depth {}: lines {first}..{last}, {heat}", index + 1, it.depth)
    }

    /// A sentence for each cloned region.
    pub(crate) fn copies(&self) -> impl Iterator<Item = String> {
        self.explained.copies.iter().map(|(copy, region)| {
            let first = self.line_of(*region.start());
            let last = self.line_of(*region.end());
            format!("lines {first}..{last} are cloned as copy {copy}, at the end of the function")
        })
    }

    /// `bits 15..8 are zero: ld.param.v2.b8`, and the line.
    pub(crate) fn cite(&self, source: &Citation) -> (String, usize) {
        (format!("{}: {}", source.claim, source.what), self.line_of(source.statement))
    }

    /// The facts of a hint, as `--expect` and `--assume` take them. They name the kernel, since one list may serve a whole build.
    pub(crate) fn facts(&self, hint: &Hint) -> Vec<String> {
        hint.facts.iter().map(|fact| format!("{}:{fact}", self.name)).collect()
    }

    /// No name in PTX has a quote in it.
    pub(crate) fn flags(&self, hint: &Hint) -> Vec<String> {
        let flag = if hint.can_be_expected { "--expect" } else { "--assume" };
        self.facts(hint).iter().map(|fact| format!("{flag} '{fact}'")).collect()
    }
}

fn rows(module: &Module, lines: &Lines, task: Task) -> Vec<Row> {
    let (mut rows, mut location) = (Vec::<Row>::new(), None);
    let mut previous_end = task.statements[0].span.start;
    for (statement, parsed) in task.statements.iter().enumerate() {
        let gap = &module.source[previous_end as usize..parsed.span.start as usize];
        for (line, comment) in (lines.at(previous_end)..).zip(gap.split(|&byte| byte == b'\n').map(one_line))
        {
            match rows.last_mut().filter(|row| line == lines.at(previous_end) && row.comment.is_empty()) {
                _ if comment.is_empty() => {}
                Some(row) => row.comment = comment,
                None => rows.push(Row { comment, ..Row::new(line, Content::Nothing) }),
            }
        }
        previous_end = parsed.span.end;

        let text = || one_line(&module.source[parsed.span.range()]);
        let content = match (&parsed.kind, module.location(parsed)) {
            (StatementKind::Instruction(_), _) => Content::Instruction { statement, location },
            (StatementKind::Label(_), _) => Content::Label(text()),
            (_, None) => Content::Other(text()),
            (_, Some((file, line))) => {
                // Line 0 stands for no line.
                let new = (line > 0).then_some(Location { file, line });
                let is_same = std::mem::replace(&mut location, new) == new;
                new.filter(|_| !is_same).map_or(Content::Nothing, Content::Source)
            }
        };
        rows.push(Row::new(lines.at(parsed.span.start), content));
    }
    rows.retain(|row| !matches!(row.content, Content::Nothing) || !row.comment.is_empty());
    rows
}
