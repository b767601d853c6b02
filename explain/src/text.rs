//! The listing for a terminal.

use crate::analysis::{Explanation, Line, Written};
use anstyle::{AnsiColor, Style};

use crate::chapter::Content;
use crate::{Chapter, Document, Row, notation};

/// The widths of the columns: line, instruction, register, bits, range.
const COLUMNS: [usize; 5] = [6, 48, 12, 24, 20];

const PLAIN: Style = Style::new();
const TITLE: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();
const REASON: Style = AnsiColor::Magenta.on_default();
const SOURCE: Style = AnsiColor::Cyan.on_default();
const ZERO: Style = AnsiColor::Blue.on_default();
const ONE: Style = AnsiColor::Yellow.on_default();

pub fn text(document: &Document, has_colour: bool) -> String {
    let mut page = Page { document, has_colour, text: String::new(), column: 0 };
    for chapter in &document.chapters {
        page.chapter(chapter);
    }
    for note in &document.notes {
        page.put(0, PLAIN, &format!("note: {note}")).end();
    }
    page.text
}

struct Page<'a> {
    document: &'a Document,
    has_colour: bool,
    text: String,
    column: usize,
}

/// Where the nth column starts. Two characters before the instruction are for its sign.
fn start(column: usize) -> usize {
    COLUMNS[..column].iter().sum::<usize>() + 3
}

impl Page<'_> {
    /// Writes at a column, or just after the text so far.
    fn put(&mut self, column: usize, style: Style, text: &str) -> &mut Self {
        let gap = column.saturating_sub(self.column).max((self.column > 0 && column > 0).into());
        let style = if self.has_colour { style } else { PLAIN };
        self.text += &format!("{:gap$}{style}{text}{style:#}", "");
        self.column += gap + text.chars().count();
        self
    }

    fn end(&mut self) {
        self.text.push('\n');
        self.column = 0;
    }

    fn chapter(&mut self, chapter: &Chapter) {
        let (before, after) = chapter.sizes();
        self.put(0, TITLE, chapter.title())
            .put(0, PLAIN, &format!(": {before} -> {after} PTX instructions"))
            .end();
        let facts = chapter.assumptions.iter().map(|fact| format!("assuming {fact}"));
        let failure =
            chapter.explained.unanalysed.iter().map(|reason| format!("not analysed, because {reason}"));
        for line in chapter.demangled.iter().map(|_| chapter.name.clone()).chain(facts).chain(failure) {
            self.put(2, PLAIN, &line).end();
        }
        self.end();
        self.put(COLUMNS[0] - 4, FAINT, "line");
        for (column, name) in (1..).zip(["instruction", "result", "bits", "range", "demanded"]) {
            self.put(start(column), FAINT, name);
        }
        self.end();
        chapter.rows.iter().for_each(|row| self.row(chapter, row));
        self.end();
        for hint in &chapter.hints {
            self.put(0, TITLE, "hint:").put(1, PLAIN, &notation::saving(hint)).end();
            chapter.flags(hint).iter().for_each(|flag| self.put(4, PLAIN, flag).end());
            self.end();
        }
    }

    fn row(&mut self, chapter: &Chapter, row: &Row) {
        self.put(0, FAINT, &format!("{:>1$}", row.line, COLUMNS[0]));
        match &row.content {
            Content::Instruction { statement, .. } => {
                return self.instruction(chapter, *statement, &row.comment);
            }
            Content::Label(text) => self.put(COLUMNS[0] + 1, TITLE, text),
            Content::Other(text) => self.put(start(1), FAINT, text),
            Content::Source(location) => self.put(start(1), SOURCE, &self.document.source_line(*location)),
            Content::Nothing => self,
        };
        self.comment(&row.comment);
    }

    fn comment(&mut self, comment: &str) {
        if !comment.is_empty() {
            self.put(start(1), FAINT, comment);
        }
        self.end();
    }

    fn instruction(&mut self, chapter: &Chapter, statement: usize, comment: &str) {
        let entry = chapter.entry(statement);
        match entry.is_changed {
            true => self.put(start(1) - 2, REMOVED, &format!("- {}", entry.before.text)),
            false => self.put(start(1), PLAIN, &entry.before.text),
        };
        self.results(entry.before);
        self.comment(comment);
        for line in entry.after.iter().filter(|_| entry.is_changed) {
            self.put(start(1) - 2, ADDED, &format!("+ {}", line.text)).end();
        }
        for change in entry.changes {
            change
                .explanations
                .iter()
                .for_each(|explanation| self.explanation(chapter, change.reason, explanation));
        }
        entry.remark.into_iter().for_each(|explanation| self.explanation(chapter, "kept", explanation));
    }

    /// One result on each line.
    fn results(&mut self, line: &Line) {
        for (position, written) in line.writes.iter().enumerate() {
            if position > 0 || self.column >= start(2) {
                self.end();
            }
            self.result(written);
        }
    }

    fn result(&mut self, written: &Written) {
        self.put(start(2), PLAIN, &written.register);
        for (position, run) in notation::runs(written.facts).iter().enumerate() {
            let style = [("0", ZERO), ("1", ONE)]
                .into_iter()
                .find(|it| run.starts_with(it.0))
                .map_or(FAINT, |it| it.1);
            self.put(if position == 0 { start(3) } else { 0 }, style, run);
        }
        self.put(start(4), PLAIN, &notation::range(written.facts)).put(
            start(5),
            PLAIN,
            &notation::demanded(written),
        );
    }

    fn explanation(&mut self, chapter: &Chapter, reason: &str, explanation: &Explanation) {
        self.put(start(1) + 2, REASON, reason).put(0, PLAIN, &format!(": {}", explanation.text)).end();
        for (text, line) in explanation.sources.iter().map(|source| chapter.cite(source)) {
            self.put(start(1) + 4, FAINT, &format!("{text}, line {line}")).end();
        }
    }
}
