//! The top level of a file, and its aliases.

mod attributes;
mod bodies;
mod calls;
mod constants;
mod formats;
mod function_attributes;
mod globals;
mod initializers;
mod modules;
mod operation;
mod translate;
mod types;

use rustc_hash::FxHashMap;

use self::attributes::Attribute;
use self::modules::Scope;
use crate::limits::Budget;
use crate::scanner::{Reader, Scanner};
use crate::{Language, Module, Result, Span, Symbol, Type, TypeKind, quoted};

struct Parser<'a> {
    text: Scanner<'a>,
    module: Module,
    /// Where the text of each `!name` and `#name` starts. It is read again at each use.
    aliases: FxHashMap<&'a [u8], Scanner<'a>>,
    /// Those of named structs, which need not be.
    struct_aliases: FxHashMap<&'a [u8], Type>,
    budget: Budget,
    /// The module that has the data layout.
    layout: Span,
    /// The innermost module that is being read.
    scope: Scope,
    /// What each module that has ended defines, with its data layout.
    scopes: Vec<(Vec<Symbol>, String)>,
}

impl<'a> Reader<'a> for Parser<'a> {
    fn scanner(&mut self) -> &mut Scanner<'a> {
        &mut self.text
    }
}

pub(crate) fn read(source: &[u8]) -> Result<Module> {
    let module = read_for(source, None, None)?;
    // That operation depends on the widths of pointers, which a module may state only after its functions.
    const DIFFERENCE: &[u8] = b"ptr.ptr_diff";
    let has_target = module.triple.is_some() || module.data_layout.is_some();
    match has_target && source.windows(DIFFERENCE.len()).any(|text| text == DIFFERENCE) {
        true => read_for(source, module.triple.as_deref(), module.data_layout.as_deref()),
        false => Ok(module),
    }
}

fn read_for(source: &[u8], triple: Option<&str>, data_layout: Option<&str>) -> Result<Module> {
    let mut module = Module::new(Language::Mlir);
    module.types.set_target(triple, data_layout, Span::default())?;
    let mut parser = Parser {
        text: Scanner::new(source, Language::Mlir),
        module,
        aliases: FxHashMap::default(),
        struct_aliases: FxHashMap::default(),
        budget: Budget::new(source),
        layout: Span::default(),
        scope: Scope::default(),
        scopes: Vec::new(),
    };
    while !parser.text.is_at_end() {
        match parser.text.peek() {
            b'!' | b'#' => parser.alias_definition()?,
            _ => parser.entity()?,
        }
    }
    let mut module = parser.module;
    module.types.set_target(module.triple.as_deref(), module.data_layout.as_deref(), parser.layout)?;
    module.types.lay_out()?;
    for (symbols, data_layout) in parser.scopes.into_iter().chain([(parser.scope.symbols, String::new())]) {
        module.state_alignments(&symbols, &data_layout);
    }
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
        self.budget.spend((self.text.start() - start).into(), place)?;
        self.text.move_to(&resume);
        Ok(meaning)
    }

    fn entity(&mut self) -> Result<()> {
        let (start, is_generic) = (self.text.start(), self.text.peek() == b'"');
        let (name, place) = (self.operation_name()?, self.text.since(start));
        match name.as_ref() {
            "module" | "builtin.module" | "gpu.module" => {
                self.nested(|parser| parser.inner_module(place, is_generic))?
            }
            "llvm.func" => self.function(place, is_generic)?,
            "llvm.mlir.global" => self.variable(place, is_generic)?,
            "llvm.module_flags" => self.module_flags(is_generic)?,
            "llvm.comdat" => self.skip_comdats(is_generic)?,
            _ => return Err(unsupported_operation(&name, place)),
        }
        self.skip_location()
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
