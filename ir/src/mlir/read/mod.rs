//! The top level of a file: aliases and modules.

mod attributes;
mod bodies;
mod calls;
mod constants;
mod formats;
mod globals;
mod operation;
mod translate;
mod types;

use rustc_hash::FxHashMap;

use self::attributes::Attribute;
use crate::scanner::{Reader, Scanner};
use crate::{Language, Module, Result, Span, Type, TypeKind, quoted};

/// How many times its own size a file may grow to as its aliases are expanded, and how much in any case.
const MAX_EXPANSION: (usize, usize) = (50, 1 << 24);

struct Parser<'a> {
    text: Scanner<'a>,
    module: Module,
    /// Where the text of each `!name` and `#name` starts. It is read again at each use.
    aliases: FxHashMap<&'a [u8], Scanner<'a>>,
    /// Those of named structs, which need not be.
    struct_aliases: FxHashMap<&'a [u8], Type>,
    expansion_left: usize,
}

impl<'a> Reader<'a> for Parser<'a> {
    fn scanner(&mut self) -> &mut Scanner<'a> {
        &mut self.text
    }
}

pub(crate) fn read(source: &[u8]) -> Result<Module> {
    let mut parser = Parser {
        text: Scanner::new(source, Language::Mlir),
        module: Module::new(Language::Mlir),
        aliases: FxHashMap::default(),
        struct_aliases: FxHashMap::default(),
        expansion_left: source.len().saturating_mul(MAX_EXPANSION.0).max(MAX_EXPANSION.1),
    };
    while !parser.text.is_at_end() {
        match parser.text.peek() {
            b'!' | b'#' => parser.alias_definition()?,
            _ => parser.entity()?,
        }
    }
    let mut module = parser.module;
    module.types.set_target(module.triple.as_deref(), module.data_layout.as_deref(), Span::default())?;
    Ok(module)
}

impl<'a> Parser<'a> {
    /// With its sigil.
    fn alias_name(&mut self) -> Result<&'a [u8]> {
        let start = self.text.start();
        self.text.name(if self.text.peek() == b'!' { "!" } else { "#" })?;
        Ok(self.text.text(self.text.since(start)))
    }

    fn alias_definition(&mut self) -> Result<()> {
        let (place, name) = (self.text.here(), self.alias_name()?);
        self.text.expect("=")?;
        let start = self.text.clone();
        if let Attribute::Type(ty) = self.attribute()?
            && matches!(self.module.types[ty], TypeKind::Named(_))
        {
            self.struct_aliases.insert(name, ty);
        }
        self.aliases.insert(name, start).map_or(Ok(()), |_| Err(place.error("this alias is defined twice")))
    }

    /// Reads what an alias stands for.
    fn expanded<T>(
        &mut self,
        name: &[u8],
        place: Span,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(definition) = self.aliases.get(name) else {
            return Err(place.error(format!("the alias {} is not defined", quoted(name))));
        };
        let (start, resume) = (definition.start(), self.text.clone());
        self.text.move_to(definition);
        let meaning = self.nested(read)?;
        let left = self.expansion_left.checked_sub((self.text.start() - start) as usize);
        self.expansion_left = left.ok_or_else(|| {
            place.error(format!("aliases go past the limit of {} times the file's size", MAX_EXPANSION.0))
        })?;
        self.text.move_to(&resume);
        Ok(meaning)
    }

    fn entity(&mut self) -> Result<()> {
        let (start, is_generic) = (self.text.start(), self.text.peek() == b'"');
        let (name, place) = (self.operation_name()?, self.text.since(start));
        match name.as_ref() {
            "module" | "builtin.module" | "gpu.module" => {
                self.nested(|parser| parser.inner_module(is_generic))?
            }
            "llvm.func" => self.function(place, is_generic)?,
            "llvm.mlir.global" => self.variable(place, is_generic)?,
            "llvm.comdat" | "llvm.module_flags" if !is_generic => {
                (self.text.peek() == b'@').then(|| self.text.name("@")).transpose()?;
                self.text.skip_brackets()?;
            }
            _ => return Err(unsupported_operation(&name, place)),
        }
        self.skip_location()
    }

    /// Modules within modules become one.
    fn inner_module(&mut self, is_generic: bool) -> Result<()> {
        let mut attributes = Vec::new();
        if is_generic {
            self.generic_start(&mut attributes)?;
        } else {
            (self.text.peek() == b'@').then(|| self.text.name("@")).transpose()?;
            (self.text.peek() == b'[').then(|| self.text.skip_brackets()).transpose()?;
            self.text.eat_word("attributes").then(|| self.dictionary(&mut attributes)).transpose()?;
        }
        self.text.expect("{")?;
        while !self.text.eat("}") {
            self.entity()?;
        }
        is_generic.then(|| self.generic_end(&mut attributes)).transpose()?;
        self.take_target(&Attribute::List(attributes));
        Ok(())
    }

    fn take_target(&mut self, attributes: &Attribute) {
        let text = |name| attributes.get(name).and_then(Attribute::text);
        self.module.triple = text("llvm.target_triple").or(self.module.triple.take());
        let pointer = |entry: &Attribute| {
            let [Attribute::Type(ty), Attribute::Dense(sizes, _)] = entry.items() else { return None };
            let width = sizes.items().first().unwrap_or(sizes).integer()?;
            Some(format!("p{}:{width}:{width}", self.module.types.space(*ty)?))
        };
        let pointers =
            attributes.get("dlti.dl_spec").map_or(&[][..], Attribute::items).iter().filter_map(pointer);
        let specified =
            pointers.reduce(|all, more| all + "-" + &more).map(|all| format!("e-{all}-i64:64-i128:128"));
        self.module.data_layout = text("llvm.data_layout").or(specified).or(self.module.data_layout.take());
        for piece in attributes.get("llvm.module_asm").map_or(&[][..], Attribute::items) {
            self.module.assembly.extend(piece.text().map(|text| (text.into_bytes(), Span::default())));
        }
    }

    fn skip_location(&mut self) -> Result<()> {
        self.text.eat_word("loc").then(|| self.text.skip_brackets()).transpose().map(|_| ())
    }
}

fn unsupported_operation(name: &str, place: Span) -> crate::Error {
    match name.split('.').next() {
        Some("llvm" | "nvvm" | "ptr") => place.unsupported(quoted(name)),
        _ => place.error(format!(
            "{} is not supported: convert it to the `llvm`, `nvvm` or `ptr` dialect",
            quoted(name)
        )),
    }
}
