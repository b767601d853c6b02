//! One page with no outside parts.
//!
//! Each function is a block of JSON that the page's script reads only when it is shown. The script puts the
//! input's text into the page as text nodes alone.

use crate::analysis::{Explanation, Line, Listing, ORIGINAL};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::chapter::{Content, Fate};
use crate::{Chapter, Document, Row, gutter, notation};

const PAGE: &str = include_str!("../page/page.html");
const STYLE: &str = include_str!("../page/page.css");
const SCRIPT: &str = include_str!("../page/page.js");

pub fn html(document: &Document) -> String {
    let functions = document.chapters.iter().map(|chapter| {
        let (before, after) = chapter.sizes();
        let statements = chapter.explained.before.lines.iter().map(|line| line.site.statement);
        let changes = statements.filter(|&statement| chapter.entry(statement).is_changed()).count();
        json!({
            "title": chapter.title(),
            "short": chapter.short_name,
            "name": chapter.name,
            "before": before,
            "after": after,
            "changes": changes,
        })
    });
    let index =
        json!({ "title": document.title, "notes": document.notes, "functions": Vec::from_iter(functions) });
    let mut page = PAGE.replace("/* style */", STYLE) + &block("index", &index);
    for (number, chapter) in document.chapters.iter().enumerate() {
        page += &block(&format!("function-{number}"), &Encoder::new(document, chapter).function());
    }
    page + &format!("<script>\n{SCRIPT}</script>\n")
}

/// Without a `<`, nothing in it can end the element.
fn block(id: &str, data: &impl Serialize) -> String {
    let text = serde_json::to_string(data).expect("its keys are strings").replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{text}</script>\n")
}

/// Rows are lists rather than objects, which halves a large page. `page.js` names their parts.
struct Encoder<'a> {
    document: &'a Document,
    chapter: &'a Chapter,
    /// Many results have the same facts. Each is listed once, and referred to by its position.
    facts: FxHashMap<[String; 5], usize>,
}

impl<'a> Encoder<'a> {
    fn new(document: &'a Document, chapter: &'a Chapter) -> Self {
        Self { document, chapter, facts: FxHashMap::default() }
    }

    fn function(mut self) -> Value {
        let chapter = self.chapter;
        let rows: Vec<Value> = chapter.rows.iter().map(|row| self.row(row)).collect();
        let mut facts = Vec::from_iter(self.facts);
        facts.sort_by_key(|entry| entry.1);
        let hints =
            chapter.hints.iter().map(|hint| (notation::saving(hint), chapter.flags(hint).join(" \\\n")));
        let carried = [&chapter.explained.before, &chapter.explained.after].map(|it: &Listing| &it.phis);
        let heat = &chapter.explained.heat;
        json!({
            "rows": rows,
            "bars": (!heat.is_flat()).then(|| gutter::width(heat)),
            "copies": Vec::from_iter(chapter.copies()),
            "facts": Vec::from_iter(facts.into_iter().map(|entry| entry.0)),
            "carried": carried,
            "hints": Vec::from_iter(hints),
            "expectations": chapter.expectations,
            "assumptions": chapter.assumptions,
            "unanalysed": chapter.explained.unanalysed.as_ref().map(ToString::to_string),
        })
    }

    fn row(&mut self, row: &Row) -> Value {
        let (kind, text) = match &row.content {
            Content::Instruction { statement, .. } => return self.instruction(row, *statement),
            Content::Label(text) => ("label", text.clone()),
            Content::Other(text) => ("other", text.clone()),
            Content::Source(location) => ("source", self.document.source_line(*location)),
            Content::LoopStart(index) => ("loop-start", self.chapter.loop_start(*index)),
            Content::LoopEnd(index) => ("loop-end", notation::loop_end(*index)),
            Content::Nothing => ("other", String::new()),
        };
        json!([row.line, kind, row.comment, [row.bars.solid, row.bars.dotted], text])
    }

    fn instruction(&mut self, row: &Row, statement: usize) -> Value {
        let chapter = self.chapter;
        let entry = chapter.entry(statement);
        let note = |copy: u32, reason: &str, explanation: &Explanation| {
            let sources = Vec::from_iter(explanation.sources.iter().map(|it| chapter.cite(it)));
            json!([copy, reason, explanation.text, sources])
        };
        let mut fates = Vec::new();
        let mut notes = Vec::new();
        for fate in std::iter::once(&entry.original).chain(&entry.clones) {
            fates.push(self.fate(fate));
            for change in fate.changes {
                notes.extend(change.explanations.iter().map(|it| note(fate.copy, change.reason, it)));
            }
        }
        notes.extend(entry.remark.map(|explanation| note(ORIGINAL, "kept", explanation)));
        let kind = if entry.is_changed() { "changed" } else { "same" };
        let bars = [row.bars.solid, row.bars.dotted];
        let heat = entry.runs.map(|runs| (runs.per_entry, notation::runs_per_entry(runs)));
        json!([row.line, kind, row.comment, bars, self.line(entry.before, true), fates, notes, heat])
    }

    fn fate(&mut self, fate: &Fate) -> Value {
        let lines = Vec::from_iter(fate.after.iter().map(|line| self.line(line, fate.is_changed)));
        json!([fate.copy, fate.is_changed, lines])
    }

    fn line(&mut self, line: &Line, with_text: bool) -> Value {
        let writes = line.writes.iter().map(|written| {
            let (facts, next) = (written.facts, self.facts.len());
            let words = [notation::runs(facts).concat(), notation::range(facts), notation::demanded(written)];
            let [runs, range, demanded] = words;
            let key = [notation::bits(facts), notation::demanded_bits(written), runs, range, demanded];
            json!([written.register, written.def, *self.facts.entry(key).or_insert(next)])
        });
        let mut parts = vec![json!(with_text.then_some(&line.text)), writes.collect(), json!(line.reads)];
        parts.extend(notation::position(line.position).map(Value::from));
        parts.into()
    }
}
