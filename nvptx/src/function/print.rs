//! The printer. It copies the input's bytes for whatever is untouched, and lays new code out like its neighbours.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use ptx_opt_dag::{Inst, Register, Use};
use ptx_opt_known_bits::word::{self, mask};
use ptx_opt_syntax::{self as syntax, Edit, Kind, OperandKind, Space, Span, StatementKind, Type};

use super::{Function, Item, Label, Operand, OperandEdit, OperandValue, Table, Text};
use crate::opcode::Direction;

impl Function<'_> {
    /// The body, with its braces.
    pub fn print(&self) -> Vec<u8> {
        let mut printer = Printer { function: self, edits: Vec::new(), anchor: 0, is_anchor_kept: true };
        printer.declare_fresh_registers();
        let items = self.items_without_emptied_scopes();
        let mut waiting = 0..0;
        for (index, &item) in items.iter().enumerate() {
            match self.own_statement(item) {
                Some(statement) => {
                    printer.print_gap(&items[waiting], statement);
                    if let Item::Inst(inst) = item {
                        self.edit_original(inst, &mut printer.edits);
                    }
                    waiting = index + 1..index + 1;
                }
                None => waiting.end = index + 1,
            }
        }
        syntax::print(self.body.source, self.body.span(), &printer.edits)
    }

    /// Declares the tables that the body has gained, before the function. Inside it they would crash `ptxas -g`.
    pub fn declare_tables(&self, line_break: &str) -> Option<Edit> {
        const CACHE_LINE: usize = 128;
        let declare = |Table { symbol, width, entries }: &Table| {
            let alignment = (entries.len() * *width as usize / 8).next_power_of_two().min(CACHE_LINE);
            let name = self.symbol_name(*symbol);
            let list = Vec::from_iter(entries.iter().map(|&bits| immediate(bits, Type::untyped(*width))));
            format!(
                ".global .align {alignment} .b{width} {name}[{}] = {{{}}};{line_break}",
                list.len(),
                list.join(", ")
            )
        };
        let text = String::from_iter(self.tables.iter().map(declare));
        let start = self.signature.start;
        (!text.is_empty()).then(|| Edit { span: Span { start, end: start }, text: text.into() })
    }

    /// One instruction, with its `;`.
    pub fn print_inst(&self, inst: Inst) -> Vec<u8> {
        let data = self.inst(inst);
        if data.text == Text::New {
            return self.print_new(inst).into();
        }
        let mut edits = Vec::new();
        self.edit_original(inst, &mut edits);
        syntax::print(self.body.source, self.body.statements[data.origin()].span, &edits)
    }

    /// An operand as it is now, without any `!` before it.
    pub fn print_operand(&self, operand: Use) -> String {
        let operand = self.operand(operand);
        match operand.edit {
            OperandEdit::WholeAddress => self.address(operand),
            OperandEdit::None | OperandEdit::Value => self.value(operand).into_owned(),
        }
    }

    /// The statement of the input that an item is, if it still stands in its own place.
    fn own_statement(&self, item: Item) -> Option<usize> {
        match item {
            Item::Inst(inst) => (self.inst(inst).text == Text::Original).then(|| self.inst(inst).origin()),
            Item::Label(label) => self.labels[label].name.map(|name| {
                let start = self.body.span_of(name).start;
                self.body.statements.partition_point(|statement| statement.span.start < start)
            }),
            Item::Directive(statement) => Some(statement as usize),
            Item::ClonedDirective(_) => None,
        }
    }

    /// An inner scope goes once deletions have left it with nothing but declarations of registers.
    fn items_without_emptied_scopes(&self) -> Vec<Item> {
        let kind = |item: &Item| match *item {
            Item::Directive(statement) => Some(&self.body.statements[statement as usize].kind),
            _ => None,
        };
        let declares_registers = |item: &Item| matches!(kind(item), Some(StatementKind::Declaration(it)) if it.space == Space::Register);
        let mut items = Vec::with_capacity(self.body.statements.len());
        for item in self.layout.items() {
            match item {
                Item::Inst(inst) if self.inst(inst).is_implicit() => continue,
                Item::Directive(close) if matches!(kind(&item), Some(StatementKind::Close)) => {
                    let first =
                        items.iter().rposition(|it| !declares_registers(it)).expect("the body has a brace");
                    if let Item::Directive(open @ 1..) = items[first]
                        && matches!(kind(&items[first]), Some(StatementKind::Open))
                        && (close - open) as usize > items.len() - first
                    {
                        items.truncate(first);
                        continue;
                    }
                }
                _ => {}
            }
            items.push(item);
        }
        items
    }

    /// Appends the edits that turn the statement at an instruction's origin into that instruction.
    fn edit_original(&self, inst: Inst, edits: &mut Vec<Edit>) {
        let data = self.inst(inst);
        let written = self.body.instruction(data.origin());
        if written.guard.is_some() && data.guard.is_none() {
            let span = Span { end: written.mnemonic_span.start, ..self.body.statements[data.origin()].span };
            edits.push(Edit { span, text: Vec::new() });
        }
        for (id, operand) in self.operands_of(inst) {
            let span = match operand.edit {
                OperandEdit::None => continue,
                OperandEdit::Value => operand.span,
                OperandEdit::WholeAddress => {
                    let mut addresses = written.operands.iter();
                    addresses.find(|it| matches!(it.kind, OperandKind::Address(..))).expect("it has one").span
                }
            };
            // A name that starts with `%` may touch the mnemonic.
            let gap =
                if self.body.source[span.start as usize - 1].is_ascii_alphanumeric() { " " } else { "" };
            edits.push(Edit { span, text: format!("{gap}{}", self.print_operand(id)).into() });
        }
    }

    fn print_new(&self, inst: Inst) -> String {
        let data = self.inst(inst);
        let mut text = String::new();
        if let Some(guard) = self.guard(inst) {
            text.extend(["@", if guard.runs_if { "" } else { "!" }, &self.name(guard.register), " "]);
        }
        text += &data.opcode.mnemonic;

        let mut sources = self.sources(inst).iter();
        let mut results = self.results(inst).iter();
        let mut operands = Vec::new();
        for slot in &data.opcode.slots {
            let mut lane = || match slot.direction {
                Direction::Source => self.value(sources.next().expect("each lane has a source")),
                Direction::Address => self.address(sources.next().expect("it has an address")).into(),
                Direction::Destination | Direction::DestinationAndPredicate => {
                    let register = results.next().expect("each lane has a result").register;
                    register.expand().map_or("_".into(), |register| self.name(register))
                }
            };
            operands.push(match slot.lanes {
                1 => lane(),
                lanes => format!("{{{}}}", Vec::from_iter((0..lanes).map(|_| lane())).join(", ")).into(),
            });
        }
        if data.may_jump {
            operands.push(self.label_name(self.targets[&inst][0]));
        }
        if !operands.is_empty() {
            let after_mnemonic =
                &self.body.source[self.body.instruction(data.origin()).mnemonic_span.end as usize..];
            let gap = after_mnemonic.iter().take_while(|&&byte| syntax::is_blank(byte)).count();
            text += &if gap == 0 { " ".into() } else { String::from_utf8_lossy(&after_mnemonic[..gap]) };
            text += &operands.join(", ");
        }
        text + ";"
    }

    fn name(&self, register: Register) -> Cow<'_, str> {
        self.register_name(register).expect("no operand is hidden state")
    }

    fn label_name(&self, label: Label) -> Cow<'_, str> {
        // New ones count from 0, so that the labels of line information do not show in their names.
        let fresh = || {
            let named = self.labels.values().as_slice().partition_point(|it| it.name.is_some());
            format!("{}label{}", self.fresh_prefix, label.index() - named).into()
        };
        self.labels[label].name.map_or_else(fresh, Cow::from)
    }

    fn value(&self, operand: &Operand) -> Cow<'_, str> {
        match operand.value {
            OperandValue::Register(register) => self.name(register),
            // In the input's own text, the `!` stays where it is.
            OperandValue::NegatedRegister(register) if operand.span != Span::default() => self.name(register),
            OperandValue::NegatedRegister(register) => format!("!{}", self.name(register)).into(),
            OperandValue::Immediate(bits) => immediate(bits, operand.ty).into(),
            OperandValue::Special(register) => register.to_string().into(),
            OperandValue::Symbol(symbol) => self.symbol_name(symbol).into(),
            OperandValue::Unknown => unreachable!("no pass makes an unknown operand"),
        }
    }

    /// `ptxas` reads `+-4`, but not `-4`.
    fn address(&self, operand: &Operand) -> String {
        match operand.offset {
            0 => format!("[{}]", self.value(operand)),
            offset => format!("[{}+{offset}]", self.value(operand)),
        }
    }
}

fn immediate(bits: u64, ty: Type) -> String {
    let bits = u128::from(bits) & mask(ty.width);
    match ty.kind {
        Kind::Signed => word::signed(ty.width, bits).to_string(),
        Kind::Bits if bits > 255 => format!("{bits:#x}"),
        Kind::Float if ty.width == 32 => format!("0f{bits:08X}"),
        Kind::Float if ty.width == 64 => format!("0d{bits:016X}"),
        _ => bits.to_string(),
    }
}

/// Turns the layout into edits of the input.
struct Printer<'f, 'a> {
    function: &'f Function<'a>,
    edits: Vec<Edit>,
    /// The last statement of the input that has been dealt with. New lines go after it.
    anchor: usize,
    /// If not, it has been deleted by the last edit, and new lines can take its place.
    is_anchor_kept: bool,
}

impl Printer<'_, '_> {
    fn declare_fresh_registers(&mut self) {
        for (&width, count) in &self.function.fresh_counts {
            let text =
                format!(".reg .{} {}<{count}>;", Type::untyped(width), self.function.fresh_stem(width));
            self.add_line(&self.line_break_like(1), text.as_bytes());
        }
    }

    /// Prints the new items that come before a statement that stays, and deletes the statements that are gone. An
    /// instruction takes the place of its origin if that is among those.
    fn print_gap(&mut self, items: &[Item], next_kept: usize) {
        let function = self.function;
        for &item in items {
            let (model, text) = match item {
                Item::Inst(inst) => (function.inst(inst).origin(), function.print_inst(inst)),
                Item::Label(label) => (next_kept, format!("{}:", function.label_name(label)).into()),
                Item::Directive(statement) | Item::ClonedDirective(statement) => {
                    let span = function.body.statements[statement as usize].span;
                    (statement as usize, function.body.source[span.range()].to_vec())
                }
            };
            if item.as_inst().is_some() && model < next_kept {
                self.delete_through(model);
            }
            self.add_line(&self.line_break_like(model), &text);
        }
        self.delete_through(next_kept.saturating_sub(1));
        self.anchor = next_kept;
        self.is_anchor_kept = true;
    }

    fn delete_through(&mut self, last: usize) {
        while self.anchor < last {
            self.anchor += 1;
            self.is_anchor_kept = false;
            self.edits.push(Edit { span: self.function.body.statements[self.anchor].span, text: Vec::new() });
        }
    }

    fn add_line(&mut self, line_break: &[u8], text: &[u8]) {
        if std::mem::replace(&mut self.is_anchor_kept, true) {
            let anchor = self.function.body.statements[self.anchor].span;
            self.edits
                .push(Edit { span: Span { start: anchor.end, ..anchor }, text: [line_break, text].concat() });
        } else {
            self.edits.last_mut().expect("the anchor has been deleted").text = text.to_vec();
        }
    }

    /// What starts a new line like the one that a statement starts; a space if it starts none.
    fn line_break_like(&self, statement: usize) -> Vec<u8> {
        let body = self.function.body;
        let before = &body.source[..body.statements[statement].span.start as usize];
        let indented = before.len() - before.iter().rev().take_while(|&&byte| syntax::is_blank(byte)).count();
        match before[..indented] {
            [.., b'\r', b'\n'] => before[indented - 2..].to_vec(),
            [.., b'\n'] => before[indented - 1..].to_vec(),
            _ => b" ".to_vec(),
        }
    }
}
