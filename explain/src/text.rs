//! The listing for a terminal.

use crate::analysis::{Explanation, Runs, Written};
use anstyle::{AnsiColor, Style};

use crate::chapter::{Content, Entry, Fate};
use crate::gutter::{self, Bars};
use crate::{Chapter, Document, Row, notation};

/// The widths of the columns: line, instruction, register, bits, range, demanded. That of ranges grows to fit.
const COLUMNS: [usize; 6] = [6, 48, 12, 24, 20, 20];
/// The width of the runs, which come after the line unless they are all 1.
const RUNS_WIDTH: usize = 6;

const ESTIMATE_NOTE: &str = "runs are estimates, for one entry to the function";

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
    let mut page = Page {
        document,
        has_colour,
        text: String::new(),
        column: 0,
        widths: COLUMNS,
        gutter_width: 0,
        bars: String::new(),
        has_noted_estimate: false,
    };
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
    widths: [usize; 6],
    /// What the runs and the bars of loops add to the columns of this function.
    gutter_width: usize,
    /// They are drawn on every line of the current row.
    bars: String,
    has_noted_estimate: bool,
}

/// Where the bars of loops start.
const BARS_START: usize = COLUMNS[0] + RUNS_WIDTH + 1;

impl Page<'_> {
    /// Where the nth column starts. Two characters before the instruction are for its sign.
    fn start(&self, column: usize) -> usize {
        self.widths[..column].iter().sum::<usize>() + self.gutter_width + 3
    }

    /// Writes at a column, or just after the text so far.
    fn put(&mut self, column: usize, style: Style, text: &str) -> &mut Self {
        if column > BARS_START && self.column < BARS_START {
            self.put_bars();
        }
        let gap = column.saturating_sub(self.column).max((self.column > 0 && column > 0).into());
        let style = if self.has_colour { style } else { PLAIN };
        self.text += &format!("{:gap$}{style}{text}{style:#}", "");
        self.column += gap + text.chars().count();
        self
    }

    fn put_bars(&mut self) {
        if !self.bars.is_empty() {
            self.put(BARS_START, FAINT, &self.bars.clone());
        }
    }

    /// Fills a cell. If the one before it has run over, this one goes below, so that it stays under its heading.
    fn cell(&mut self, column: usize, words: &[(Style, &str)]) {
        let start = self.start(column);
        if self.column >= start {
            self.end();
        }
        for (position, &(style, word)) in words.iter().enumerate() {
            let follows_space = position > 0 && words[position - 1].1.ends_with(' ');
            let wraps = position > 0
                && self.column + usize::from(follows_space) + word.trim_end().len() >= self.start(column + 1);
            if wraps {
                self.end();
            }
            // A word's trailing space is put only if another word follows it on the line.
            let column = if position == 0 || wraps {
                start
            } else if follows_space {
                self.column + 1
            } else {
                0
            };
            self.put(column, style, word.trim_end());
        }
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
        let expected = chapter.expectations.iter().map(|fact| format!("expecting {fact}"));
        let facts = expected.chain(chapter.assumptions.iter().map(|fact| format!("assuming {fact}")));
        let failure =
            chapter.explained.unanalysed.iter().map(|reason| format!("not analysed, because {reason}"));
        for line in chapter
            .demangled
            .iter()
            .map(|_| chapter.name.clone())
            .chain(facts)
            .chain(failure)
            .chain(chapter.copies())
        {
            self.put(2, PLAIN, &line).end();
        }
        let results = chapter.explained.before.lines.iter().flat_map(|line| &line.writes);
        self.widths[4] = results.map(|it| notation::range(it.facts).len() + 1).fold(COLUMNS[4], usize::max);
        let heat = &chapter.explained.heat;
        self.gutter_width = if heat.is_flat() { 0 } else { RUNS_WIDTH + 1 + gutter::width(heat) };
        if !heat.is_flat() && !self.has_noted_estimate {
            self.put(2, PLAIN, ESTIMATE_NOTE).end();
            self.has_noted_estimate = true;
        }
        self.end();
        self.put(COLUMNS[0] - 4, FAINT, "line");
        if !heat.is_flat() {
            self.put(COLUMNS[0] + RUNS_WIDTH - 4, FAINT, "runs");
        }
        for (column, name) in (1..).zip(["instruction", "result", "bits", "range", "demanded"]) {
            self.put(self.start(column), FAINT, name);
        }
        self.end();
        chapter.rows.iter().for_each(|row| self.row(chapter, row));
        self.bars.clear();
        self.end();
        for hint in &chapter.hints {
            self.put(0, TITLE, "hint:").put(1, PLAIN, &notation::saving(hint)).end();
            chapter.flags(hint).iter().for_each(|flag| self.put(4, PLAIN, flag).end());
            self.end();
        }
    }

    fn row(&mut self, chapter: &Chapter, row: &Row) {
        let Bars { solid, dotted } = row.bars;
        self.bars = "|".repeat(solid) + &":".repeat(dotted);
        let start = self.start(1);
        match &row.content {
            Content::Instruction { statement, .. } => {
                return self.number(row).instruction(chapter, *statement, &row.comment);
            }
            Content::Label(text) => self.number(row).put(start - 2, TITLE, text),
            Content::Other(text) => self.number(row).put(start, FAINT, text),
            Content::Source(location) => {
                let text = self.document.source_line(*location);
                self.number(row).put(start, SOURCE, &text)
            }
            Content::LoopStart(index) => self.loop_mark('/', TITLE, &chapter.loop_start(*index)),
            Content::LoopEnd(index) => self.loop_mark('\\', FAINT, &notation::loop_end(*index)),
            Content::Nothing => self.number(row),
        };
        self.comment(&row.comment);
    }

    fn number(&mut self, row: &Row) -> &mut Self {
        self.put(0, FAINT, &format!("{:>1$}", row.line, COLUMNS[0]))
    }

    /// The loop's own bar turns a corner.
    fn loop_mark(&mut self, corner: char, style: Style, text: &str) -> &mut Self {
        self.bars.pop();
        self.bars.push(corner);
        self.put(self.start(1) - 2, style, text)
    }

    fn runs(&mut self, runs: Runs) {
        let text = notation::runs_per_entry(runs);
        let style = if runs.per_entry > 1.0 { PLAIN } else { FAINT };
        self.put((COLUMNS[0] + RUNS_WIDTH).saturating_sub(text.len()), style, &text);
    }

    fn comment(&mut self, comment: &str) {
        if !comment.is_empty() {
            self.put(self.start(1), FAINT, comment);
        }
        self.end();
    }

    fn instruction(&mut self, chapter: &Chapter, statement: usize, comment: &str) {
        let entry = chapter.entry(statement);
        if let Some(runs) = entry.runs
            && self.gutter_width > 0
        {
            self.runs(runs);
        }
        match entry.original.is_changed {
            true => self.put(self.start(1) - 2, REMOVED, &format!("- {}", entry.before.text)),
            false => self.put(self.start(1), PLAIN, &entry.before.text),
        };
        entry.before.writes.iter().for_each(|written| self.result(written));
        self.comment(comment);
        self.fate(chapter, &entry.original);
        entry.remark.into_iter().for_each(|explanation| self.explanation(chapter, "kept", explanation));
        // The heading says which lines are cloned, so one that changes nowhere needs no more words.
        if entry.is_changed() {
            entry.clones.iter().for_each(|clone| self.cloned(chapter, &entry, clone));
        }
    }

    fn cloned(&mut self, chapter: &Chapter, entry: &Entry, clone: &Fate) {
        self.put(self.start(1), SOURCE, &format!("in copy {}:", clone.copy));
        if !clone.is_changed {
            return self.put(1, PLAIN, "unchanged").end();
        }
        if clone.is_like(&entry.original) {
            return self.put(1, PLAIN, "the same change").end();
        }
        if clone.after.is_empty() {
            self.put(1, REMOVED, "removed");
        }
        self.end();
        self.fate(chapter, clone);
    }

    /// What takes an instruction's place, and why.
    fn fate(&mut self, chapter: &Chapter, fate: &Fate) {
        if !fate.is_changed {
            return;
        }
        for line in fate.after {
            self.put(self.start(1) - 2, ADDED, &format!("+ {}", line.text));
            if let Some(position) = notation::position(line.position) {
                self.put(self.start(2), FAINT, &format!("({position})"));
            }
            self.end();
        }
        for change in fate.changes {
            for explanation in &change.explanations {
                self.explanation(chapter, change.reason, explanation);
            }
        }
    }

    fn result(&mut self, written: &Written) {
        let runs = notation::runs(written.facts);
        let bits = runs.iter().map(|run| match run.as_bytes()[0] {
            b'0' => (ZERO, &**run),
            b'1' => (ONE, &**run),
            _ => (FAINT, &**run),
        });
        let range = notation::range(written.facts);
        let demanded = notation::demanded(written);
        self.cell(2, &[(PLAIN, &written.register)]);
        self.cell(3, &Vec::from_iter(bits));
        self.cell(4, &[(PLAIN, &range)]);
        self.cell(5, &Vec::from_iter(demanded.split_inclusive(',').map(|part| (PLAIN, part))));
    }

    fn explanation(&mut self, chapter: &Chapter, reason: &str, explanation: &Explanation) {
        self.put(self.start(1) + 2, REASON, reason).put(0, PLAIN, &format!(": {}", explanation.text)).end();
        for (text, line) in explanation.sources.iter().map(|source| chapter.cite(source)) {
            self.put(self.start(1) + 4, FAINT, &format!("{text}, line {line}")).end();
        }
    }
}
