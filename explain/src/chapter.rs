//! One function as rows: its instructions, and the labels, comments and source lines between them.

use crate::analysis::{Change, Citation, Explained, Explanation, Hint, Line};
use ptx_opt_nvptx::Task;
use ptx_opt_syntax::text::one_line;
use ptx_opt_syntax::{Module, StatementKind};

use crate::Lines;

pub struct Chapter {
    pub(crate) name: String,
    pub(crate) demangled: Option<String>,
    /// Without the types of its result and parameters.
    pub(crate) short_name: String,
    pub(crate) is_kernel: bool,
    pub(crate) line: usize,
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

pub(crate) struct Row {
    pub line: usize,
    pub content: Content,
    /// One that follows on the same line.
    pub comment: String,
}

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
    /// The row is only its comment.
    Nothing,
}

/// All about one instruction of the input.
pub(crate) struct Entry<'a> {
    pub before: &'a Line,
    pub after: &'a [Line],
    pub is_changed: bool,
    pub changes: &'a [Change],
    /// Why it stays.
    pub remark: Option<&'a Explanation>,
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
        Self {
            name: task.function.name.to_owned(),
            demangled: demangled.map(|(whole, _)| one_line(whole.as_bytes())),
            short_name: one_line(demangled.map_or(task.function.name, |(_, short)| short).as_bytes()),
            is_kernel: task.function.is_kernel,
            line: lines.at(module.span_of(task.function.name).start),
            assumptions: task.assumptions.all().iter().map(|promise| promise.fact.to_string()).collect(),
            hints,
            explained,
            rows: rows(module, lines, task),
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
        let Explained { before, after, changes, remarks, .. } = &self.explained;
        let later = &changes[changes.partition_point(|change| change.statement < statement)..];
        Entry {
            before: &before.of(statement)[0],
            after: after.of(statement),
            is_changed: before.differs(after, statement),
            changes: &later[..later.partition_point(|change| change.statement == statement)],
            remark: remarks.binary_search_by_key(&statement, |remark| remark.0).ok().map(|at| &remarks[at].1),
        }
    }

    /// `bits 15..8 are zero: ld.param.v2.b8`, and the line.
    pub(crate) fn cite(&self, source: &Citation) -> (String, usize) {
        (format!("{}: {}", source.claim, source.what), self.line_of(source.statement))
    }

    /// The facts of a hint, as `--assume` takes them. They name the kernel, since one list may serve a whole build.
    pub(crate) fn facts(&self, hint: &Hint) -> Vec<String> {
        hint.facts.iter().map(|fact| format!("{}:{fact}", self.name)).collect()
    }

    /// No name in PTX has a quote in it.
    pub(crate) fn flags(&self, hint: &Hint) -> Vec<String> {
        self.facts(hint).iter().map(|fact| format!("--assume '{fact}'")).collect()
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
                None => rows.push(Row { line, content: Content::Nothing, comment }),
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
        rows.push(Row { line: lines.at(parsed.span.start), content, comment: String::new() });
    }
    rows.retain(|row| !matches!(row.content, Content::Nothing) || !row.comment.is_empty());
    rows
}
