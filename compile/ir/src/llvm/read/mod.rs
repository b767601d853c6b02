//! The top level of a module.

mod annotations;
mod attributes;
mod calls;
mod constants;
mod functions;
mod instructions;
mod metadata;
mod types;

use rustc_hash::FxHashMap;

use super::words::{ADDRESS_QUALIFIERS, LEADING_QUALIFIERS};
use crate::limits::Budget;
use crate::scanner::{Reader, Scanner};
use crate::{
    Attachment, AttributeSet, Definition, Global, Language, Linkage, Module, Node, Result, Span, Variable,
};

struct Parser<'a> {
    text: Scanner<'a>,
    module: Module,
    nodes: FxHashMap<u64, Node>,
    groups: FxHashMap<u64, AttributeSet>,
    /// A set, and a group that is to be added to it once all are known.
    mergers: Vec<(AttributeSet, AttributeSet, Span)>,
    /// The named types so far that have not been defined.
    undefined_types: FxHashMap<crate::Type, Span>,
    /// Where the data layout is.
    layout: Span,
}

impl<'a> Reader<'a> for Parser<'a> {
    fn scanner(&mut self) -> &mut Scanner<'a> {
        &mut self.text
    }
}

pub(crate) fn read(source: &[u8]) -> Result<Module> {
    let (nodes, groups, mergers, undefined_types, layout) = Default::default();
    let (text, module) = (Scanner::new(source, Language::Llvm), Module::new(Language::Llvm));
    let mut parser = Parser { text, module, nodes, groups, mergers, undefined_types, layout };
    while !parser.text.is_at_end() {
        parser.entity()?;
    }
    if let Some(place) = parser.undefined_types.values().min_by_key(|place| place.start) {
        return Err(place.error("this type is not defined"));
    }
    let (mut module, mut budget) = (parser.module, Budget::new(source));
    for (set, group, place) in parser.mergers {
        budget.spend(module.attribute_sets[group].size(), place)?;
        let more = module.attribute_sets[group].0.clone();
        module.attribute_sets[set].0.extend(more);
    }
    module.types.set_target(module.triple.as_deref(), module.data_layout.as_deref(), parser.layout)?;
    annotations::apply(&mut module, &mut budget)?;
    Ok(module)
}

impl Parser<'_> {
    fn entity(&mut self) -> Result<()> {
        let start = self.text.start();
        match (self.text.peek(), self.text.peek_word()) {
            (b'!', _) => self.metadata_definition(),
            (b'@', _) => self.variable(),
            (b'%', _) => self.type_definition(),
            (b'$', _) => {
                self.text.name("$")?;
                self.text.expect("=")?;
                self.text.expect_word("comdat")?;
                match self.text.word().ok_or_else(|| self.text.expected("a kind of comdat"))? {
                    // With any other kind, each definition is as good as the next, as it is without a comdat.
                    "largest" => Err(self.text.since(start).unsupported("`comdat largest`")),
                    _ => Ok(()),
                }
            }
            (_, "define" | "declare") => self.function(),
            (_, "uselistorder" | "uselistorder_bb") => self.skip_use_list_order(),
            (_, "attributes") => self.attribute_group(),
            (_, "source_filename") => self.setting("source_filename").map(|_| ()),
            _ if self.text.eat_word("target") => {
                if self.text.peek_word() == "triple" {
                    self.module.triple = Some(self.setting("triple")?);
                } else {
                    self.module.data_layout = Some(self.setting("datalayout")?);
                    self.layout = self.text.since(start);
                }
                Ok(())
            }
            _ if self.text.eat_word("module") => {
                self.text.expect_word("asm")?;
                self.module.assembly.push((self.text.string()?, self.text.since(start)));
                Ok(())
            }
            _ => Err(self.text.expected("a function, a global, a type, attributes or metadata")),
        }
    }

    /// It only keeps the order of a value's uses in LLVM's memory.
    fn skip_use_list_order(&mut self) -> Result<()> {
        if self.text.word() == Some("uselistorder_bb") {
            self.text.name("@").and_then(|_| self.text.expect(","))?;
        } else if !self.text.eat_word("label") {
            let ty = self.ty()?;
            (self.text.peek() != b'%').then(|| self.constant(ty)).transpose()?;
        }
        (self.text.peek() == b'%').then(|| self.text.name("%")).transpose()?;
        self.text.expect(",").and_then(|()| self.text.skip_brackets()).map(|_| ())
    }

    fn attachments(&mut self) -> Result<Vec<Attachment>> {
        std::iter::from_fn(|| (self.text.peek() == b'!').then(|| self.attachment())).collect()
    }

    fn setting(&mut self, name: &str) -> Result<String> {
        self.text.expect_word(name)?;
        self.text.expect("=")?;
        self.text.lossy_string()
    }

    fn qualifiers(&mut self, known: &[&'static str]) -> Vec<&'static str> {
        std::iter::from_fn(|| self.text.word_as(|word| known.iter().copied().find(|&it| it == word)))
            .collect()
    }

    fn variable(&mut self) -> Result<()> {
        let start = self.text.start();
        let (name, span) = (self.text.text_name("@")?, self.text.since(start));
        self.text.expect("=")?;
        let linkage = self.text.word_as(Linkage::named);
        let qualifiers =
            [self.qualifiers(&LEADING_QUALIFIERS), self.qualifiers(&ADDRESS_QUALIFIERS)].concat();
        let (space, is_externally_initialized) =
            (self.address_space()?, self.text.eat_word("externally_initialized"));
        let is_constant = match self.text.peek_word() {
            word @ ("alias" | "ifunc" | "thread_local") => {
                return Err(self.text.here().unsupported(format!("`{word}`")));
            }
            _ => self.text.eat_word("constant") || self.text.expect_word("global").map(|()| false)?,
        };
        let ty = self.ty()?;
        let is_declared = matches!(linkage, Some(Linkage::External | Linkage::ExternWeak));
        let initializer = (!is_declared).then(|| self.constant(ty)).transpose()?;
        let definition =
            Definition::Variable(Variable { ty, is_constant, is_externally_initialized, initializer });
        let linkage = linkage.unwrap_or(Linkage::External);
        let mut global = Global { linkage, qualifiers, space, ..Global::new(definition, span) };
        while self.text.eat(",") {
            if self.text.peek() == b'!' {
                global.attachments.push(self.attachment()?);
            } else if !self.placement(&mut global)? && !self.text.eat_word("no_sanitize_address") {
                return Err(self.text.expected("`align`, `section`, `comdat` or metadata"));
            }
        }
        if self.function_attributes()? != AttributeSet::default() {
            return Err(span.unsupported("an attribute of a variable"));
        }
        self.module.define(&name, global).map(|_| ())
    }

    /// Reads `align`, `section` or `comdat`, if one is there.
    fn placement(&mut self, global: &mut Global) -> Result<bool> {
        match self.text.word_as(|word| matches!(word, "align" | "section" | "comdat").then_some(word)) {
            Some("align") => global.alignment = Some(self.alignment()?),
            Some("section") => global.section = Some(self.text.lossy_string()?),
            Some(_) if self.text.peek() == b'(' => _ = self.text.skip_brackets()?,
            Some(_) => {}
            None => return Ok(false),
        }
        Ok(true)
    }
}
