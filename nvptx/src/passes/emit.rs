//! Turns a plan into edits of the source.

use ptx_opt_dag::{Def, Form, Plan, Read, Replacement, Site, Source};
use ptx_opt_known_bits::word;
use rustc_hash::FxHashMap;

use crate::decode::{NamedRegister, Operation};
use crate::editor::Editor;
use crate::features::Features;
use crate::lift::Lifted;
use crate::nodes::Nvptx;
use crate::reasons;
use crate::select::{Opcode, Selected};
use ptx_opt_syntax::{Kind, Type};

pub(super) fn emit(lifted: &Lifted, plan: &Plan<Nvptx, Selected>, features: Features, editor: &mut Editor) {
    let mut writer = Writer {
        lifted,
        plan,
        features,
        editor,
        saved: FxHashMap::default(),
        statement: 0,
        lines: Vec::new(),
    };
    for &site in lifted.function.sites() {
        if let Some(statement) = lifted.decoded.sites[site].statement {
            writer.statement = statement;
            writer.site(site);
        }
    }
}

/// A register as it is printed.
#[derive(Clone)]
struct Named {
    name: String,
    ty: Type,
}

struct Writer<'a, 'e, 'j> {
    lifted: &'a Lifted<'a>,
    plan: &'a Plan<'a, Nvptx, Selected>,
    features: Features,
    editor: &'a mut Editor<'e, 'j>,
    saved: FxHashMap<Def, Named>,
    /// The current site's statement, and the instructions that replace or follow it.
    statement: usize,
    lines: Vec<String>,
}

impl Writer<'_, '_, '_> {
    fn site(&mut self, site: Site) {
        let (function, plan) = (&self.lifted.function, self.plan);
        for def in function.defs_of(site) {
            if let Some(Replacement { form, guarded, .. }) = plan.replacement(def) {
                let home = self.register(Source::Home(def));
                self.assign(*guarded, &home, form);
            }
        }
        for def in function.defs_of(site).filter(|&def| plan.saves(def)) {
            let copy = self.register(Source::Saved(def));
            self.assign(false, &copy, &Form::Source(Source::Home(def)));
        }
        let lines = std::mem::take(&mut self.lines);
        if !plan.keeps(site) {
            return self.editor.replace(self.statement, &lines);
        }
        if function.site(site).guard.is_none() && self.editor.instruction(self.statement).guard.is_some() {
            self.editor.remove_guard(self.statement);
            self.editor.count(self.statement, reasons::DECIDED_GUARD, |witness| witness.guard(site));
        }
        function.reads_of(site).for_each(|read| self.redirect(read));
        if !lines.is_empty() {
            self.editor.insert_after(self.statement, &lines);
            self.editor.note(self.statement, reasons::NEW_COPY, |_| None);
        }
    }

    fn redirect(&mut self, read: Read) {
        let (Some(source), operand) = (self.plan.redirection(read), self.lifted.decoded.reads[read]) else {
            return;
        };
        let span = operand.span.expect("only replaceable reads are redirected");
        let (span, text) = match (source, operand.slot, operand.address) {
            (Source::Constant(bits), Some(slot), _) => (span, immediate(bits, slot.ty)),
            (Source::Displaced(_, more), _, Some((whole, offset))) => {
                (whole, address(&self.register(source).name, offset + i64::from(more)))
            }
            _ => (span, self.register(source).name),
        };
        self.editor.replace_operand(span, &text);
        let old = self.lifted.function.def_read(read);
        self.editor.note(self.statement, reasons::NEW_OPERAND, |witness| [witness.bypassed(old, &text)]);
    }

    fn assign(&mut self, guarded: bool, destination: &Named, form: &Form<Selected>) {
        let ty = Type::untyped(destination.ty.width);
        let source = match form {
            Form::Source(Source::Constant(bits)) => immediate(*bits, ty),
            Form::Source(source) => self.register(*source).name,
            Form::Instruction { instruction, operands, .. }
                if destination.ty.fits(instruction.opcode.model.slots[0].ty) =>
            {
                return self.instruction(guarded, &destination.name, instruction, operands);
            }
            Form::Instruction { .. } => self.in_fresh_register(form, ty.width),
        };
        if source != destination.name {
            self.push(guarded, &format!("mov.{ty}"), &format!("{}, {source}", destination.name));
        }
    }

    fn instruction(
        &mut self,
        guarded: bool,
        destination: &str,
        selected: &Selected,
        operands: &[Form<Selected>],
    ) {
        let (Selected { literals, lane, .. }, Opcode { mnemonic, model }) = (selected, &*selected.opcode);
        let mut types =
            model.slots[1..].iter().flat_map(|slot| std::iter::repeat_n(slot, slot.lanes as usize));
        let mut sources = Vec::new();
        for (form, slot) in operands.iter().zip(types.by_ref()) {
            sources.push(self.operand(form, slot.ty));
        }
        sources.extend(
            literals.iter().flatten().zip(types).map(|(&bits, slot)| immediate(bits.into(), slot.ty)),
        );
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
        self.push(guarded, mnemonic, &operands);
    }

    fn push(&mut self, guarded: bool, mnemonic: &str, operands: &str) {
        self.lines.push(self.editor.line(self.statement, guarded, mnemonic, operands));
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
        self.assign(false, &register, form);
        register.name
    }

    fn sink(&mut self, width: u32) -> String {
        if self.features.sink_in_unpack { "_".to_owned() } else { self.fresh(width).name }
    }

    fn fresh(&mut self, width: u32) -> Named {
        Named { name: self.editor.fresh_register(width), ty: Type::untyped(width) }
    }

    fn register(&mut self, source: Source) -> Named {
        let Lifted { function, decoded, .. } = self.lifted;
        match source {
            Source::Home(def) | Source::Displaced(def, _) => {
                let NamedRegister { name, ty, .. } =
                    decoded.registers[function.def(def).register].expect("only named registers are chosen");
                Named { name: name.to_owned(), ty }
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

/// `ptxas` reads `+-4`, but not `-4`.
pub(super) fn address(base: &str, offset: i64) -> String {
    if offset == 0 { format!("[{base}]") } else { format!("[{base}+{offset}]") }
}

fn immediate(bits: u128, ty: Type) -> String {
    match ty.kind {
        Kind::Signed => word::signed(ty.width, bits).to_string(),
        Kind::Bits if bits > 255 => format!("{bits:#x}"),
        _ => bits.to_string(),
    }
}
