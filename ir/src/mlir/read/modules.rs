//! A module's own settings: its target, its assembly and its flags.

use super::Parser;
use super::attributes::Attribute;
use crate::metadata::MODULE_FLAGS;
use crate::mlir::FLAG_BEHAVIORS;
use crate::{Metadata, Result, Span, Type};

impl Parser<'_> {
    /// Modules within modules become one.
    pub(super) fn inner_module(&mut self, place: Span, is_generic: bool) -> Result<()> {
        let mut attributes = Vec::new();
        if is_generic {
            self.generic_start(&mut attributes)?;
        } else {
            (self.text.peek() == b'@').then(|| self.text.name("@")).transpose()?;
            (self.text.peek() == b'[').then(|| self.text.skip_brackets()).transpose()?;
            self.text.eat_word("attributes").then(|| self.dictionary(&mut attributes)).transpose()?;
        }
        self.text.expect("{")?;
        (self.text.peek() == b'^')
            .then(|| self.text.name("^").and_then(|_| self.text.expect(":")))
            .transpose()?;
        while !self.text.eat("}") {
            self.entity()?;
        }
        is_generic.then(|| self.generic_end(&mut attributes)).transpose()?;
        self.take_target(&Attribute::List(attributes), place);
        Ok(())
    }

    fn take_target(&mut self, attributes: &Attribute, place: Span) {
        let text = |name| attributes.get(name).and_then(Attribute::text);
        self.module.triple = text("llvm.target_triple").or(self.module.triple.take());
        let specified = attributes.get("dlti.dl_spec").and_then(|entries| self.data_layout(entries));
        if let Some(layout) = text("llvm.data_layout").or(specified) {
            (self.module.data_layout, self.layout) = (Some(layout), place);
        }
        for piece in attributes.get("llvm.module_asm").map_or(&[][..], Attribute::items) {
            self.module.assembly.extend(piece.bytes().map(|text| (text, place)));
        }
    }

    /// Of a `#dlti.dl_spec`, the order of bytes and the widths of pointers count.
    fn data_layout(&self, entries: &Attribute) -> Option<String> {
        let pointer = |entry: &Attribute| {
            let [Attribute::Type(ty), Attribute::Dense(sizes, _)] = entry.items() else { return None };
            let width = sizes.items().first().unwrap_or(sizes).integer()?;
            Some(format!("-p{}:{width}:{width}", self.module.types.space(*ty)?))
        };
        let pointers = String::from_iter(entries.items().iter().filter_map(pointer));
        let is_big = entries.get("dlti.endianness").and_then(Attribute::word) == Some("big");
        let order = if is_big { 'E' } else { 'e' };
        (is_big || !pointers.is_empty()).then(|| format!("{order}{pointers}-i64:64-i128:128"))
    }

    /// Those that are integers are kept: `__nvvm_reflect` asks for some.
    pub(super) fn module_flags(&mut self, is_generic: bool) -> Result<()> {
        let mut entries = Vec::new();
        if is_generic {
            self.generic_without_region(&mut entries)?;
        } else {
            entries.push(Attribute::entry("flags", self.untyped_attribute()?));
        }
        let (all, module) = (Attribute::List(entries), &mut self.module);
        let flag = |flag: &Attribute| {
            let [behavior, name, value] = flag.items() else { return None };
            let behavior = FLAG_BEHAVIORS.iter().find(|it| behavior.word() == Some(it.0))?.1;
            let [behavior, value] = [behavior, value.integer()? as u128]
                .map(|bits| Metadata::Constant(module.number(Type::integer(32), bits)));
            Some(module.tuple(vec![behavior, Metadata::Text(name.bytes()?), value]))
        };
        let flags =
            Vec::from_iter(all.get("flags").map_or(&[][..], Attribute::items).iter().filter_map(flag));
        self.module.named_metadata.push((MODULE_FLAGS.into(), flags));
        Ok(())
    }

    pub(super) fn skip_comdats(&mut self, is_generic: bool) -> Result<()> {
        if is_generic { self.generic_start(&mut Vec::new()) } else { self.text.name("@").map(|_| ()) }?;
        self.text.skip_brackets()?;
        is_generic.then(|| self.generic_end(&mut Vec::new())).transpose().map(|_| ())
    }
}
