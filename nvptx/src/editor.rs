//! Collects one pass's changes to a function, and prints it with them in the input's own layout.

use std::collections::{BTreeMap, BTreeSet};

use bitvec::vec::BitVec;
use memchr::memmem;
use rustc_hash::FxHashSet;

use crate::explain::{Change, Ground, Story, Witness};
use ptx_opt_syntax::{
    self as syntax, Body, Edit, Instruction, Module, Space, Span, Statement, StatementKind, Type,
};

/// What the passes over one function share.
pub(crate) struct Journal<'a> {
    /// No name in the module starts with this.
    prefix: &'a str,
    /// The fresh registers of each width so far.
    registers: BTreeMap<u32, usize>,
    /// How many instructions were changed for each reason.
    pub changes: BTreeMap<&'static str, usize>,
    /// What each work budget that ran out was for.
    pub exhausted: BTreeSet<&'static str>,
    /// By how many instructions the function has grown.
    pub growth: isize,
    /// The changes one by one, if they are to be explained.
    pub story: Option<&'a mut Story>,
}

impl<'a> Journal<'a> {
    pub fn new(prefix: &'a str, story: Option<&'a mut Story>) -> Self {
        Self {
            prefix,
            registers: BTreeMap::new(),
            changes: BTreeMap::new(),
            exhausted: BTreeSet::new(),
            growth: 0,
            story,
        }
    }

    /// A start for register names that is nowhere in the module, which may be our own earlier output.
    pub fn prefix_for(module: &Module) -> String {
        const STEM: &str = "%opt";
        let number_at = |at: usize| {
            let digits = module.source[at + STEM.len()..].iter().take_while(|byte| byte.is_ascii_digit());
            digits.copied().map(char::from).collect::<String>()
        };
        let taken: FxHashSet<String> = memmem::find_iter(module.source, STEM).map(number_at).collect();
        let mut numbers = std::iter::once(String::new()).chain((2u64..).map(|number| number.to_string()));
        format!("{STEM}{}_", numbers.find(|number| !taken.contains(number)).expect("the numbers do not end"))
    }

    fn stem(&self, width: u32) -> String {
        format!("{}{}_", self.prefix, Type::untyped(width))
    }
}

pub(crate) struct Editor<'a, 'j> {
    body: Body<'a>,
    journal: &'a mut Journal<'j>,
    /// How many declarations of fresh registers earlier passes put at the top.
    declared: usize,
    edits: Vec<Edit>,
    deleted: BitVec,
    /// By how many instructions each statement has grown.
    growths: Vec<isize>,
    witness: Option<&'a Witness<'a>>,
}

impl<'a, 'j> Editor<'a, 'j> {
    pub fn new(body: Body<'a>, journal: &'a mut Journal<'j>, witness: Option<&'a Witness<'a>>) -> Self {
        let (declared, deleted) = (journal.registers.len(), BitVec::repeat(false, body.statements.len()));
        Self {
            body,
            journal,
            declared,
            edits: Vec::new(),
            deleted,
            growths: vec![0; body.statements.len()],
            witness,
        }
    }

    pub fn instruction(&self, statement: usize) -> &'a Instruction<'a> {
        self.body.instruction(statement)
    }

    pub fn text(&self, span: Span) -> String {
        String::from_utf8_lossy(&self.body.source[span.range()]).into_owned()
    }

    /// Records why an instruction is replaced or deleted. The grounds are worked out only to explain that.
    pub fn count<G: IntoIterator<Item = Ground>>(
        &mut self,
        statement: usize,
        reason: &'static str,
        grounds: impl FnOnce(&'a Witness<'a>) -> G,
    ) {
        self.tally(reason);
        self.note(statement, reason, grounds);
    }

    /// Counts a change, for `--stats`.
    pub fn tally(&mut self, reason: &'static str) {
        *self.journal.changes.entry(reason).or_default() += 1;
    }

    pub fn note_exhausted(&mut self, budget: &'static str) {
        self.journal.exhausted.insert(budget);
    }

    pub fn is_explaining(&self) -> bool {
        self.witness.is_some()
    }

    /// Explains a change without counting it.
    pub fn note<G: IntoIterator<Item = Ground>>(
        &mut self,
        statement: usize,
        reason: &'static str,
        grounds: impl FnOnce(&'a Witness<'a>) -> G,
    ) {
        if let (Some(witness), Some(story)) = (self.witness, &mut self.journal.story) {
            let grounds = grounds(witness).into_iter().collect();
            story.add(Change { statement: witness.origin(statement), reason, grounds });
        }
    }

    pub fn fresh_register(&mut self, width: u32) -> String {
        let stem = self.journal.stem(width);
        let count = self.journal.registers.entry(width).or_default();
        *count += 1;
        format!("{stem}{}", *count - 1)
    }

    /// A new instruction, spaced like that of `statement`, and with its guard if it is `guarded`.
    pub fn line(&self, statement: usize, guarded: bool, mnemonic: &str, operands: &str) -> String {
        let model = self.instruction(statement);
        let guard = model.guard.filter(|_| guarded);
        let guard =
            guard.map(|guard| format!("@{}{} ", if guard.negated { "!" } else { "" }, guard.predicate.text));
        let after = &self.body.source[model.mnemonic_span.end as usize..];
        let gap: String =
            after.iter().take_while(|&&byte| syntax::is_blank(byte)).map(|&it| char::from(it)).collect();
        format!(
            "{}{mnemonic}{}{operands};",
            guard.unwrap_or_default(),
            if gap.is_empty() { " " } else { &gap }
        )
    }

    /// Puts any number of instructions in the place of one.
    pub fn replace(&mut self, statement: usize, lines: &[String]) {
        let span = self.body.statements[statement].span;
        self.growths[statement] += lines.len() as isize - 1;
        self.deleted.set(statement, lines.is_empty());
        self.edits.push(Edit { span, text: lines.join(&self.line_break_like(span)).into() });
    }

    pub fn insert_after(&mut self, statement: usize, lines: &[String]) {
        let span = self.body.statements[statement].span;
        self.growths[statement] += lines.len() as isize;
        self.edits.push(self.lines_after(span, span, lines));
    }

    pub fn replace_operand(&mut self, span: Span, text: &str) {
        // A name that starts with `%` may touch the mnemonic.
        let touches_word = self.body.source[span.start as usize - 1].is_ascii_alphanumeric();
        self.edits.push(Edit { span, text: format!("{}{text}", if touches_word { " " } else { "" }).into() });
    }

    pub fn remove_guard(&mut self, statement: usize) {
        let (whole, mnemonic) =
            (self.body.statements[statement].span, self.instruction(statement).mnemonic_span);
        self.edits.push(Edit { span: Span { end: mnemonic.start, ..whole }, text: Vec::new() });
    }

    /// The new body, if anything has changed.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        if self.edits.is_empty() {
            return None;
        }
        let statements = self.body.statements;
        self.journal.growth += self.growths.iter().sum::<isize>();
        self.journal.story.iter_mut().for_each(|story| story.advance(statements, &self.growths));
        self.edits
            .extend(emptied_scopes(statements, &self.deleted).map(|span| Edit { span, text: Vec::new() }));
        let declaration = |(&width, count)| {
            format!(".reg .{} {}<{count}>;", Type::untyped(width), self.journal.stem(width))
        };
        let declarations: Vec<String> = self.journal.registers.iter().map(declaration).collect();
        if !declarations.is_empty() {
            let mut edit = self.lines_after(statements[0].span, statements[1].span, &declarations);
            edit.span.end = statements[self.declared].span.end;
            self.edits.push(edit);
        }
        self.edits.sort_by_key(|edit| edit.span);
        Some(syntax::print(self.body.source, self.body.span(), &self.edits))
    }

    /// Lines after `previous`, laid out like `model`.
    fn lines_after(&self, previous: Span, model: Span, lines: &[String]) -> Edit {
        let line_break = self.line_break_like(model);
        Edit {
            span: Span { start: previous.end, ..previous },
            text: format!("{line_break}{}", lines.join(&line_break)).into(),
        }
    }

    /// What starts a new line like the one that `statement` starts; a space if it starts none.
    fn line_break_like(&self, statement: Span) -> String {
        let before = &self.body.source[..statement.start as usize];
        let indented = before.len() - before.iter().rev().take_while(|&&byte| syntax::is_blank(byte)).count();
        let line_break = match before[..indented] {
            [.., b'\r', b'\n'] => 2,
            [.., b'\n'] => 1,
            _ => return " ".to_owned(),
        };
        String::from_utf8_lossy(&before[indented - line_break..]).into_owned()
    }
}

/// The braces and declarations of each inner scope that deletions have left with nothing else.
fn emptied_scopes(body: &[Statement], deleted: &BitVec) -> impl Iterator<Item = Span> {
    let declares_registers = |statement: &Statement| matches!(&statement.kind, StatementKind::Declaration(declaration) if declaration.space == Space::Register);
    let inner_scopes = (1..body.len()).filter(|&open| body[open].kind == StatementKind::Open);
    let emptied = inner_scopes.filter_map(move |open| {
        let close =
            (open + 1..body.len()).find(|&index| !deleted[index] && !declares_registers(&body[index]))?;
        (body[close].kind == StatementKind::Close && deleted[open..close].any()).then_some(open..=close)
    });
    emptied.flatten().filter(|&index| !deleted[index]).map(|index| body[index].span)
}
