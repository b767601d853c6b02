//! The form for programs. `docs/explain.md` describes it; a field, once released, stays.

use crate::analysis::{Explanation, Written};
use serde::Serialize;

use crate::chapter::{Content, Entry, Fate, Location};
use crate::{Chapter, Document, notation};

#[derive(Default, Serialize)]
struct Report<'a> {
    notes: &'a [String],
    functions: Vec<Function<'a>>,
    loops: Vec<Loop<'a>>,
    blocks: Vec<Block<'a>>,
    values: Vec<Value<'a>>,
    changes: Vec<Change<'a>>,
    copies: Vec<ClonedRegion<'a>>,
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
    expectations: &'a [String],
    assumptions: &'a [String],
    unanalysed: Option<String>,
}

#[derive(Serialize)]
struct Loop<'a> {
    function: &'a str,
    first_line: usize,
    last_line: usize,
    depth: usize,
    estimated_runs: f32,
}

#[derive(Serialize)]
struct Block<'a> {
    function: &'a str,
    first_line: usize,
    last_line: usize,
    loop_depth: usize,
    estimated_runs: f32,
    cold: bool,
}

#[derive(Serialize)]
struct ClonedRegion<'a> {
    function: &'a str,
    copy: u32,
    first_line: usize,
    last_line: usize,
    changes: Vec<Change<'a>>,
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
    estimated_runs: f32,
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
    expect: Vec<String>,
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
        report.add_heat(chapter);
        report.add_copies(chapter);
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
            expectations: &chapter.expectations,
            assumptions: &chapter.assumptions,
            unanalysed: chapter.explained.unanalysed.as_ref().map(ToString::to_string),
        });
        self.hints.extend(chapter.hints.iter().map(|hint| Hint {
            function: &chapter.name,
            summary: hint.summary,
            expect: if hint.can_be_expected { chapter.facts(hint) } else { Vec::new() },
            assume: chapter.facts(hint),
            example: hint.is_example,
            estimated_machine_instructions_saved: hint.machine_instructions,
            ptx_instructions_saved: hint.ptx_instructions,
            rules: &hint.unlocks,
        }));
    }

    fn add_heat(&mut self, chapter: &'a Chapter) {
        let heat = &chapter.explained.heat;
        self.loops.extend(heat.loops.iter().map(|it| Loop {
            function: &chapter.name,
            first_line: chapter.line_of(it.first),
            last_line: chapter.line_of(it.last),
            depth: it.depth,
            estimated_runs: it.runs.per_entry,
        }));
        self.blocks.extend(heat.blocks.iter().map(|it| Block {
            function: &chapter.name,
            first_line: chapter.line_of(it.first),
            last_line: chapter.line_of(it.last),
            loop_depth: it.depth,
            estimated_runs: it.runs.per_entry,
            cold: it.runs.is_cold,
        }));
    }

    fn add_copies(&mut self, chapter: &'a Chapter) {
        for (&copy, region) in &chapter.explained.copies {
            let statements = chapter.explained.before.lines.iter().map(|line| line.site.statement);
            let changes = statements.filter(|statement| region.contains(statement)).filter_map(|statement| {
                let entry = chapter.entry(statement);
                change(chapter, &entry, entry.clones.iter().find(|clone| clone.copy == copy)?)
            });
            self.copies.push(ClonedRegion {
                function: &chapter.name,
                copy,
                first_line: chapter.line_of(*region.start()),
                last_line: chapter.line_of(*region.end()),
                changes: changes.collect(),
            });
        }
    }

    fn add_instruction(
        &mut self,
        document: &Document,
        chapter: &'a Chapter,
        statement: usize,
        location: Option<Location>,
    ) {
        let (function, line, entry) = (&*chapter.name, chapter.line_of(statement), chapter.entry(statement));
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
        self.changes.extend(change(chapter, &entry, &entry.original));
        self.kept.extend(entry.remark.map(|explanation| Kept {
            function,
            line,
            instruction: &entry.before.text,
            why: fact(chapter, explanation),
        }));
    }
}

/// `None` if the instruction stays as it is in that copy.
fn change<'a>(chapter: &'a Chapter, entry: &Entry<'a>, fate: &Fate<'a>) -> Option<Change<'a>> {
    if !fate.is_changed {
        return None;
    }
    let reasons = fate.changes.iter().map(|it| Reason {
        rule: it.reason,
        facts: it.explanations.iter().map(|explanation| fact(chapter, explanation)).collect(),
    });
    let runs = entry.runs.expect("a function that changes has been analysed");
    Some(Change {
        function: &chapter.name,
        line: chapter.line_of(entry.before.site.statement),
        before: &entry.before.text,
        after: fate.after.iter().map(|line| &*line.text).collect(),
        reasons: reasons.collect(),
        estimated_runs: runs.per_entry,
    })
}

fn fact<'a>(chapter: &Chapter, explanation: &'a Explanation) -> Fact<'a> {
    let origins = explanation.sources.iter().map(|source| chapter.cite(source));
    Fact { text: &explanation.text, origins: origins.map(|(text, line)| Origin { text, line }).collect() }
}
