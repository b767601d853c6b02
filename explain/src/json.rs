//! The form for programs. `docs/explain.md` describes it; a field, once released, stays.

use crate::analysis::{Explanation, Written};
use serde::Serialize;

use crate::chapter::{Content, Location};
use crate::{Chapter, Document, notation};

#[derive(Default, Serialize)]
struct Report<'a> {
    notes: &'a [String],
    functions: Vec<Function<'a>>,
    values: Vec<Value<'a>>,
    changes: Vec<Change<'a>>,
    kept: Vec<Kept<'a>>,
    hints: Vec<Hint<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    demangled: Option<&'a str>,
    kernel: bool,
    line: usize,
    instructions_before: usize,
    instructions_after: usize,
    assumptions: &'a [String],
    unanalysed: Option<String>,
}

/// The bounds are strings, since many readers of JSON round long numbers.
#[derive(Serialize)]
struct Value<'a> {
    function: &'a str,
    line: usize,
    register: &'a str,
    bits: String,
    demanded: String,
    unsigned: [String; 2],
    signed: [String; 2],
    source: Option<SourceLine>,
}

#[derive(Serialize)]
struct SourceLine {
    file: String,
    line: u64,
}

#[derive(Serialize)]
struct Change<'a> {
    function: &'a str,
    line: usize,
    before: &'a str,
    after: Vec<&'a str>,
    reasons: Vec<Reason<'a>>,
}

#[derive(Serialize)]
struct Reason<'a> {
    rule: &'a str,
    facts: Vec<Fact<'a>>,
}

#[derive(Serialize)]
struct Fact<'a> {
    text: &'a str,
    origins: Vec<Origin>,
}

#[derive(Serialize)]
struct Origin {
    text: String,
    line: usize,
}

#[derive(Serialize)]
struct Kept<'a> {
    function: &'a str,
    line: usize,
    instruction: &'a str,
    why: Fact<'a>,
}

#[derive(Serialize)]
struct Hint<'a> {
    function: &'a str,
    summary: &'a str,
    assume: Vec<String>,
    example: bool,
    estimated_machine_instructions_saved: u32,
    ptx_instructions_saved: isize,
    rules: &'a [&'static str],
}

pub fn json(document: &Document) -> String {
    let mut report = Report { notes: &document.notes, ..Default::default() };
    for chapter in &document.chapters {
        report.add_function(chapter);
        for row in &chapter.rows {
            if let Content::Instruction { statement, location } = row.content {
                report.add_instruction(document, chapter, statement, location);
            }
        }
    }
    serde_json::to_string(&report).expect("it has only strings, numbers and lists") + "\n"
}

impl<'a> Report<'a> {
    fn add_function(&mut self, chapter: &'a Chapter) {
        let (instructions_before, instructions_after) = chapter.sizes();
        self.functions.push(Function {
            name: &chapter.name,
            demangled: chapter.demangled.as_deref(),
            kernel: chapter.is_kernel,
            line: chapter.line,
            instructions_before,
            instructions_after,
            assumptions: &chapter.assumptions,
            unanalysed: chapter.explained.unanalysed.as_ref().map(ToString::to_string),
        });
        self.hints.extend(chapter.hints.iter().map(|hint| Hint {
            function: &chapter.name,
            summary: hint.summary,
            assume: chapter.facts(hint),
            example: hint.is_example,
            estimated_machine_instructions_saved: hint.machine_instructions,
            ptx_instructions_saved: hint.ptx_instructions,
            rules: &hint.unlocks,
        }));
    }

    fn add_instruction(
        &mut self,
        document: &Document,
        chapter: &'a Chapter,
        statement: usize,
        location: Option<Location>,
    ) {
        let (function, line, entry) = (&*chapter.name, chapter.line_of(statement), chapter.entry(statement));
        let fact = |explanation: &'a Explanation| {
            let origins = explanation.sources.iter().map(|source| chapter.cite(source));
            Fact {
                text: &explanation.text,
                origins: origins.map(|(text, line)| Origin { text, line }).collect(),
            }
        };
        self.values.extend(entry.before.writes.iter().map(|written @ Written { register, facts, .. }| {
            Value {
                function,
                line,
                register,
                bits: notation::bits(*facts),
                demanded: notation::demanded_bits(written),
                unsigned: [facts.unsigned_min(), facts.unsigned_max()].map(|bound| bound.to_string()),
                signed: [facts.signed_min(), facts.signed_max()].map(|bound| bound.to_string()),
                source: location
                    .map(|location| SourceLine { file: document.path(location), line: location.line }),
            }
        }));
        let before = &entry.before.text;
        if entry.is_changed {
            let reasons = entry.changes.iter();
            let reasons = reasons
                .map(|it| Reason { rule: it.reason, facts: it.explanations.iter().map(fact).collect() });
            let after = entry.after.iter().map(|line| &*line.text).collect();
            self.changes.push(Change { function, line, before, after, reasons: reasons.collect() });
        }
        self.kept.extend(entry.remark.map(|explanation| Kept {
            function,
            line,
            instruction: before,
            why: fact(explanation),
        }));
    }
}
