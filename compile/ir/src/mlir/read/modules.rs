//! A module's own settings: its target, its assembly and its flags.

use super::Parser;
use super::attributes::Attribute;
use crate::metadata::MODULE_FLAGS;
use crate::mlir::FLAG_BEHAVIORS;
use crate::{Attributes, Metadata, Result, Setting, Span, Symbol, Type, TypeKind};

/// What one module means for the functions in it.
#[derive(Default)]
pub(super) struct Scope {
    pub symbols: Vec<Symbol>,
    /// What its `#nvvm.target` says, as attributes of a function.
    pub target: Attributes,
}

/// Code for several GPUs must suit each, so the first serves.
fn gpu_target(attributes: &Attribute) -> Attributes {
    let targets = attributes.get("targets").map_or(&[][..], Attribute::items);
    let mut found = Attributes::default();
    if let Some(target) = targets.iter().find(|it| matches!(it, Attribute::List(_))) {
        for (key, name) in [("chip", "target-cpu"), ("features", "target-features")] {
            target
                .get(key)
                .and_then(Attribute::text)
                .into_iter()
                .for_each(|it| found.push(name, Setting::Text(it)));
        }
    }
    found
}

impl Parser<'_> {
    /// Modules within modules become one.
    pub(super) fn inner_module(&mut self, place: Span, is_generic: bool) -> Result<()> {
        let mut attributes = Vec::new();
        if is_generic {
            self.generic_start(&mut attributes)?;
        } else {
            (self.text.peek() == b'@').then(|| self.text.name("@")).transpose()?;
            if self.text.peek() == b'[' {
                attributes.push(Attribute::entry("targets", self.untyped_attribute()?));
            }
            self.text.eat_word("attributes").then(|| self.dictionary(&mut attributes)).transpose()?;
        }
        self.text.expect("{")?;
        (self.text.peek() == b'^')
            .then(|| self.text.name("^").and_then(|_| self.text.expect(":")))
            .transpose()?;
        let target = gpu_target(&Attribute::List(attributes.clone()));
        let outer = std::mem::replace(&mut self.scope, Scope { symbols: Vec::new(), target });
        while !self.text.eat("}") {
            self.entity()?;
        }
        is_generic.then(|| self.generic_end(&mut attributes)).transpose()?;
        let symbols = std::mem::replace(&mut self.scope, outer).symbols;
        self.take_target(&Attribute::List(attributes), symbols, place)
    }

    /// A module that ends first is further in, and its settings stand.
    fn take_target(&mut self, attributes: &Attribute, symbols: Vec<Symbol>, place: Span) -> Result<()> {
        let text = |name| attributes.get(name).and_then(Attribute::text).filter(|it| !it.is_empty());
        self.module.triple = self.module.triple.take().or(text("llvm.target_triple"));
        let specified = attributes.get("dlti.dl_spec").map(|entries| self.data_layout(entries));
        let layout = text("llvm.data_layout").or(specified);
        match (&self.module.data_layout, &layout) {
            (None, Some(_)) => (self.module.data_layout, self.layout) = (layout.clone(), place),
            (Some(earlier), Some(own)) if earlier != own && !symbols.is_empty() => {
                return Err(place.unsupported("a second module with another data layout"));
            }
            _ => {}
        }
        self.scopes.push((symbols, layout.unwrap_or_default()));
        for piece in attributes.get("llvm.module_asm").map_or(&[][..], Attribute::items) {
            self.module.assembly.extend(piece.bytes().map(|text| (text, place)));
        }
        Ok(())
    }

    /// Of a `#dlti.dl_spec`, the order of bytes and the entries of scalars count.
    fn data_layout(&self, entries: &Attribute) -> String {
        let item = |entry: &Attribute| {
            let [key, Attribute::Dense(sizes, _)] = entry.items() else { return None };
            let (name, count) = match key.ty().map(|ty| &self.module.types[ty]) {
                Some(TypeKind::Pointer(space)) => (format!("p{space}"), 4),
                Some(TypeKind::Integer(width)) => (format!("i{width}"), 2),
                Some(TypeKind::Float(format)) => (format!("f{}", format.width()), 2),
                _ => (
                    key.word()
                        .filter(|it| matches!(*it, "i64" | "i128" | "i32" | "i16" | "f64" | "f32"))?
                        .to_owned(),
                    2,
                ),
            };
            let sizes = sizes.integers().or_else(|| Some(vec![sizes.integer()?; count]))?;
            Some(format!("-{name}{}", String::from_iter(sizes.iter().map(|bits| format!(":{bits}")))))
        };
        // LLVM's importer spells this default out.
        let items = entries.items().iter().filter_map(item).filter(|it| it != "-i64:32:64");
        let is_big = entries.get("dlti.endianness").and_then(Attribute::word) == Some("big");
        format!("{}{}", if is_big { 'E' } else { 'e' }, String::from_iter(items))
    }

    /// Those that are integers or strings are kept.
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
            let mut word = |bits| Metadata::Constant(module.number(Type::integer(32), bits));
            let value = value.bytes().map(Metadata::Text).or_else(|| Some(word(value.integer()? as u128)))?;
            let behavior = word(behavior);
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
