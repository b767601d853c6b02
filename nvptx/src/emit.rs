//! Turns a plan into edits of the source.

use std::collections::BTreeMap;

use bitvec::vec::BitVec;
use ptx_opt_dag::{Def, Form, Function, Plan, Read, Replacement, Site, Source};
use ptx_opt_known_bits::word;
use rustc_hash::FxHashMap;

use crate::decode::{Decoded, Operation};
use crate::nodes::Nvptx;
use crate::select::{Features, Selected};
use crate::syntax::{Edit, Instruction, Kind, Module, Space, Span, Statement, StatementKind, Type};

pub(crate) struct Emitter<'a> {
    pub module: &'a Module<'a>,
    pub features: Features,
    /// No name in the module starts with this.
    pub fresh_prefix: &'a str,
    pub body: &'a [Statement<'a>],
    pub decoded: &'a Decoded<'a>,
    pub function: &'a Function<Nvptx>,
    pub plan: &'a Plan<'a, Nvptx, Selected>,
}

/// The edits, in order, and by how many instructions they lengthen the function.
pub(crate) struct Emitted {
    pub edits: Vec<Edit>,
    pub growth: isize,
}

impl Emitter<'_> {
    pub fn emit(&self) -> Emitted {
        let mut writer = Writer {
            context: self,
            counts: BTreeMap::new(),
            saved: FxHashMap::default(),
            lines: Vec::new(),
            gap: String::new(),
        };
        let (mut edits, mut growth) = (Vec::new(), 0);
        let mut deleted = BitVec::repeat(false, self.body.len());
        for &site in self.function.sites() {
            let Some(index) = self.decoded.sites[site].statement else { continue };
            let Statement { span, kind: StatementKind::Instruction(instruction) } = &self.body[index] else {
                unreachable!("a site's statement is an instruction");
            };
            let keeps = self.plan.keeps(site);
            if keeps {
                edits.extend(self.function.reads_of(site).filter_map(|read| writer.redirected_operand(read)));
            }
            let lines = writer.new_lines(site, instruction);
            growth += lines.len() as isize - isize::from(!keeps);
            if !keeps {
                deleted.set(index, lines.is_empty());
                edits.push(Edit { span: *span, text: lines.join(&self.module.line_break_like(*span)) });
            } else if !lines.is_empty() {
                edits.push(self.insert_after(*span, *span, &lines));
            }
        }
        edits.extend(emptied_scopes(self.body, &deleted).map(|span| Edit { span, text: String::new() }));
        if !writer.counts.is_empty() {
            edits.push(self.declare(&writer.counts));
        }
        edits.sort_by_key(|edit| edit.span);
        Emitted { edits, growth }
    }

    /// Lines after `previous`, laid out like `model`.
    fn insert_after(&self, previous: Span, model: Span, lines: &[String]) -> Edit {
        let line_break = self.module.line_break_like(model);
        Edit {
            span: Span { start: previous.end, ..previous },
            text: format!("{line_break}{}", lines.join(&line_break)),
        }
    }

    fn declare(&self, counts: &BTreeMap<u32, usize>) -> Edit {
        let declaration =
            |(&width, count)| format!(".reg .{} {}<{count}>;", untyped(width), self.fresh_stem(width));
        self.insert_after(
            self.body[0].span,
            self.body[1].span,
            &counts.iter().map(declaration).collect::<Vec<_>>(),
        )
    }

    fn fresh_stem(&self, width: u32) -> String {
        format!("{}{}_", self.fresh_prefix, untyped(width))
    }
}

fn untyped(width: u32) -> Type {
    if width == 1 { Type::PREDICATE } else { Type::new(Kind::Bits, width) }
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

/// A register as it is printed.
#[derive(Clone)]
struct Named {
    name: String,
    ty: Type,
}

struct Writer<'a> {
    context: &'a Emitter<'a>,
    /// The fresh registers of each width so far.
    counts: BTreeMap<u32, usize>,
    saved: FxHashMap<Def, Named>,
    lines: Vec<String>,
    /// What the current site has between its mnemonic and its operands.
    gap: String,
}

impl Writer<'_> {
    fn redirected_operand(&mut self, read: Read) -> Option<Edit> {
        let (source, operand) = (self.context.plan.redirection(read)?, self.context.decoded.reads[read]);
        let text = match (source, operand.slot) {
            (Source::Constant(bits), Some(slot)) => immediate(bits, slot.ty),
            _ => self.register(source).name,
        };
        let span = operand.span.expect("only replaceable reads are redirected");
        // A name that starts with `%` may touch the mnemonic.
        let touches_word = self.context.module.source[span.start as usize - 1].is_ascii_alphanumeric();
        Some(Edit { span, text: if touches_word { format!(" {text}") } else { text } })
    }

    /// The instructions that replace a site, or follow it.
    fn new_lines(&mut self, site: Site, original: &Instruction) -> Vec<String> {
        let Emitter { function, plan, module, .. } = *self.context;
        if function.defs_of(site).all(|def| plan.replacement(def).is_none() && !plan.saves(def)) {
            return Vec::new();
        }
        self.gap = module.gap_after(original.mnemonic_span);
        for def in function.defs_of(site) {
            let Some(Replacement { form, guarded, .. }) = plan.replacement(def) else { continue };
            let guard = original.guard.filter(|_| *guarded);
            let guard = guard
                .map(|guard| format!("@{}{} ", if guard.negated { "!" } else { "" }, guard.predicate.text));
            let home = self.register(Source::Home(def));
            self.assign(&guard.unwrap_or_default(), &home, form);
        }
        for def in function.defs_of(site).filter(|&def| plan.saves(def)) {
            let copy = self.register(Source::Saved(def));
            self.assign("", &copy, &Form::Source(Source::Home(def)));
        }
        std::mem::take(&mut self.lines)
    }

    fn assign(&mut self, guard: &str, destination: &Named, form: &Form<Selected>) {
        let ty = untyped(destination.ty.width);
        let source = match form {
            Form::Source(Source::Constant(bits)) => immediate(*bits, ty),
            Form::Source(source) => self.register(*source).name,
            Form::Instruction { instruction, operands, .. } if !destination.ty.is_float() => {
                return self.instruction(guard, &destination.name, instruction, operands);
            }
            Form::Instruction { .. } => self.in_fresh_register(form, ty.width),
        };
        if source != destination.name {
            self.lines.push(format!("{guard}mov.{ty}{}{}, {source};", self.gap, destination.name));
        }
    }

    fn instruction(
        &mut self,
        guard: &str,
        destination: &str,
        selected: &Selected,
        operands: &[Form<Selected>],
    ) {
        let Selected { mnemonic, model, literals, lane } = selected;
        let mut types =
            model.slots[1..].iter().flat_map(|slot| std::iter::repeat_n(slot, slot.lanes as usize));
        let mut sources = Vec::new();
        for (form, slot) in operands.iter().zip(types.by_ref()) {
            sources.push(self.operand(form, slot.ty));
        }
        sources.extend(literals.iter().zip(types).map(|(&bits, slot)| immediate(bits.into(), slot.ty)));
        let sources = sources.join(", ");

        let operands = match (model.operation, model.slots[0]) {
            (Operation::Pack, _) => format!("{destination}, {{{sources}}}"),
            (Operation::Unpack, results) => {
                let mut names: Vec<String> =
                    (1..results.lanes).map(|_| self.sink(results.ty.width)).collect();
                names.insert(*lane as usize, destination.to_owned());
                format!("{{{}}}, {sources}", names.join(", "))
            }
            _ => format!("{destination}, {sources}"),
        };
        self.lines.push(format!("{guard}{mnemonic}{}{operands};", self.gap));
    }

    fn operand(&mut self, form: &Form<Selected>, ty: Type) -> String {
        match form {
            Form::Source(Source::Constant(bits)) => immediate(*bits, ty),
            Form::Source(source) => match self.register(*source) {
                // Only a copy is sure to take a float register.
                register if !register.ty.is_float() => register.name,
                register => self.in_fresh_register(form, register.ty.width),
            },
            Form::Instruction { width, .. } => self.in_fresh_register(form, *width),
        }
    }

    fn in_fresh_register(&mut self, form: &Form<Selected>, width: u32) -> String {
        let register = self.fresh(width);
        self.assign("", &register, form);
        register.name
    }

    fn sink(&mut self, width: u32) -> String {
        if self.context.features.sink_in_unpack { "_".to_owned() } else { self.fresh(width).name }
    }

    fn fresh(&mut self, width: u32) -> Named {
        let count = self.counts.entry(width).or_default();
        *count += 1;
        Named { name: format!("{}{}", self.context.fresh_stem(width), *count - 1), ty: untyped(width) }
    }

    fn register(&mut self, source: Source) -> Named {
        let Emitter { function, decoded, .. } = *self.context;
        match source {
            Source::Home(def) => {
                let home =
                    decoded.registers[function.def(def).register].expect("only named registers are chosen");
                Named { name: home.name.to_owned(), ty: home.ty }
            }
            Source::Saved(def) => {
                if !self.saved.contains_key(&def) {
                    let copy = self.fresh(function.register_width(function.def(def).register));
                    self.saved.insert(def, copy);
                }
                self.saved[&def].clone()
            }
            Source::Constant(_) => unreachable!("a constant is printed as an immediate"),
        }
    }
}

fn immediate(bits: u128, ty: Type) -> String {
    match ty.kind {
        Kind::Signed => word::signed(ty.width, bits).to_string(),
        Kind::Bits if bits > 255 => format!("{bits:#x}"),
        _ => bits.to_string(),
    }
}
