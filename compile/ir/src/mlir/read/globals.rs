//! Functions and variables, and their attributes.

use super::Parser;
use super::attributes::Attribute;
use super::constants::constant;
use super::function_attributes::{convention, function_attributes, parameter_attributes, pass_over};
use super::initializers::{evaluate, written_size};
use super::operation::Operand;
use crate::group_sizes::GROUP_SIZES;
use crate::limits::checked_alignment;
use crate::metadata::ANNOTATIONS;
use crate::mlir::{CONVENTIONS, VARIABLE_KINDS, VISIBILITIES};
use crate::scanner::Reader;
use crate::{
    Attachment, ConstantKind, Definition, Function, Global, Linkage, Metadata, Result, Signature, Span,
    Symbol, Type, TypeKind, Types, Variable, quoted,
};

impl<'a> Parser<'a> {
    /// The words before a name, and the name.
    fn heading(&mut self, entries: &mut Vec<Attribute<'a>>) -> Result<()> {
        while self.text.peek() != b'@' {
            let (place, word) = (
                self.text.here(),
                self.text.word().ok_or_else(|| self.text.expected("a name that starts with `@`"))?,
            );
            let key = match word {
                _ if Linkage::named(word).is_some() => "linkage",
                _ if CONVENTIONS.iter().any(|it| it.0 == word) => "CConv",
                "constant" => "constant",
                _ if VISIBILITIES.contains(&word) => "visibility_",
                "unnamed_addr" | "local_unnamed_addr" | "ccc" => continue,
                _ => return Err(place.unsupported(format!("{} here", quoted(word)))),
            };
            entries.push(Attribute::entry(key, Attribute::Word(word.into())));
        }
        self.text
            .text_name("@")
            .map(|name| entries.push(Attribute::entry("sym_name", Attribute::Text(name.into()))))
    }

    fn skip_comdat(&mut self) -> Result<()> {
        self.text.eat_word("comdat").then(|| self.text.skip_brackets()).transpose().map(|_| ())
    }

    /// Passes over a region of the generic syntax, if it is empty.
    fn eat_empty_region(&mut self) -> bool {
        let mut ahead = self.text.clone();
        ahead.eat("{") && ahead.eat("}") && self.text.eat("{") && self.text.eat("}")
    }

    /// Returns the names of the parameters, if they have any.
    fn custom_header(&mut self, entries: &mut Vec<Attribute<'a>>) -> Result<Vec<Operand<'a>>> {
        let (mut names, mut parameters, mut attributes, mut is_variadic) =
            (Vec::new(), Vec::new(), Vec::new(), false);
        self.heading(entries).and_then(|()| self.text.expect("("))?;
        self.list(")", |parser| {
            if is_variadic || parser.text.eat("...") {
                is_variadic = true;
                return Ok(());
            }
            let name = (parser.text.peek() == b'%').then(|| parser.operand()).transpose()?;
            name.as_ref().map(|_| parser.text.expect(":")).transpose()?;
            let (ty, own) = parser.attributed_type()?;
            names.extend(name.map(|name| Operand { ty: Some(ty), ..name }));
            parameters.push(ty);
            attributes.push(own);
            parser.skip_location()
        })?;
        let (result, own) =
            if self.text.eat("->") { self.result_type()? } else { (Type::VOID, Attribute::Ignored) };
        entries.extend([
            Attribute::entry(
                "function_type",
                Attribute::Signature(Signature { result, parameters, is_variadic }),
            ),
            Attribute::entry("arg_attrs", Attribute::List(attributes)),
            Attribute::entry("res_attrs", Attribute::List(vec![own])),
        ]);
        self.skip_comdat()?;
        self.text.eat_word("attributes").then(|| self.dictionary(entries)).transpose().map(|_| names)
    }

    pub(super) fn function(&mut self, place: Span, is_generic: bool) -> Result<()> {
        let mut entries = Vec::new();
        let names = if is_generic {
            self.generic_start(&mut entries).map(|()| Vec::new())
        } else {
            self.custom_header(&mut entries)
        }?;
        let signature = match Attribute::List(entries.clone()).get("function_type") {
            Some(Attribute::Signature(signature)) if !signature.parameters.contains(&Type::VOID) => {
                signature.clone()
            }
            _ => return Err(place.error("the type of this function is missing or malformed")),
        };
        let has_body = self.text.peek() == b'{' && !(is_generic && self.eat_empty_region());
        let body = has_body.then(|| self.body(&signature.parameters, signature.result, names)).transpose()?;
        is_generic.then(|| self.generic_end(&mut entries)).transpose()?;

        let all = Attribute::List(entries);
        let [arguments, results] =
            ["arg_attrs", "res_attrs"].map(|key| all.get(key).map_or(&[][..], Attribute::items));
        let own = |list: &[Attribute], position: usize| {
            parameter_attributes(&self.module, list.get(position).unwrap_or(&Attribute::Ignored), place)
        };
        let parameters = (0..signature.parameters.len())
            .map(|position| own(arguments, position))
            .collect::<Result<_>>()?;
        let (result, is_kernel) = (own(results, 0)?, all.is_set("nvvm.kernel"));
        let convention = is_kernel.then(|| "ptx_kernel".to_owned()).or(convention(&all, place)?);
        let mut attributes = function_attributes(&all, place)?;
        for setting in &self.scope.target.0 {
            if !attributes.has(&setting.name) {
                attributes.0.push(setting.clone());
            }
        }
        let attributes = self.module.attribute_sets.push(attributes);
        let function = Function { signature, convention, attributes, result, parameters, body };
        let symbol = self.define(&all, Definition::Function(function), place)?;
        self.module[symbol].attachments = self.group_sizes(&all, place)?;
        Ok(())
    }

    fn group_sizes(&mut self, all: &Attribute, span: Span) -> Result<Vec<Attachment>> {
        let mut attachments = Vec::new();
        for (name, value) in all.entries().filter(|(name, _)| GROUP_SIZES.contains(name)) {
            let sizes = value.integer().map(|size| vec![size]).or_else(|| value.integers());
            let sizes = sizes.and_then(|all| all.into_iter().map(|it| u32::try_from(it).ok()).collect());
            let sizes: Vec<u32> =
                sizes.ok_or_else(|| span.error(format!("the attribute `{name}` is malformed")))?;
            let item = |size: u32| Metadata::Constant(self.module.number(Type::integer(32), size.into()));
            let items = Vec::from_iter(sizes.into_iter().map(item));
            attachments.push(Attachment { name: name.into(), node: self.module.tuple(items), span });
        }
        Ok(attachments)
    }

    pub(super) fn variable(&mut self, place: Span, is_generic: bool) -> Result<()> {
        let mut entries = Vec::new();
        if is_generic {
            self.generic_start(&mut entries)?;
        } else {
            self.heading(&mut entries).and_then(|()| self.text.expect("("))?;
            entries
                .extend(self.list(")", Self::attribute)?.pop().map(|value| Attribute::entry("value", value)));
            self.skip_comdat().and_then(|()| self.dictionary(&mut entries))?;
            if self.text.eat(":") {
                entries.push(Attribute::entry("global_type", Attribute::Type(self.ty()?)));
            }
        }
        let all = Attribute::List(entries);
        let ty = match (all.get("global_type").and_then(Attribute::ty), all.get("value")) {
            (Some(ty), _) if ty != Type::VOID => ty,
            (None, Some(Attribute::Text(bytes))) => {
                self.module.types.intern(TypeKind::Array(bytes.len() as u64, Type::integer(8)))
            }
            _ => return Err(place.error("this global has no type")),
        };
        let mut initializer =
            all.get("value").map(|value| constant(&mut self.module, value, ty, place)).transpose()?;
        if self.text.peek() == b'{' && !self.eat_empty_region() {
            let body = self.body(&[], ty, Vec::new())?;
            initializer = Some(evaluate(&mut self.module, &body, &mut self.budget, place)?);
        }
        if let Some(constant) = initializer {
            self.budget.spend(written_size(&self.module, constant, place)?, place)?;
        }
        let mut trailing = Vec::new();
        is_generic.then(|| self.generic_end(&mut trailing)).transpose()?;
        let trailing = Attribute::List(trailing);
        if all.is_set("thread_local_") {
            return Err(place.unsupported("`thread_local`"));
        }
        if !matches!(all.get("linkage").and_then(Attribute::word), None | Some("external" | "extern_weak")) {
            initializer.get_or_insert_with(|| self.module.constant(ty, ConstantKind::Undefined));
        }
        let (is_constant, is_externally_initialized) =
            (all.is_set("constant"), all.is_set("externally_initialized"));
        let variable = Variable { ty, is_constant, is_externally_initialized, initializer };
        let symbol = self.define(&all, Definition::Variable(variable), place)?;
        for (key, value) in all.entries().chain(trailing.entries()) {
            match key.strip_prefix("nvvm.").filter(|kind| VARIABLE_KINDS.contains(kind)) {
                Some(_) if value.integer() == Some(0) => {}
                Some(kind) => self.annotate(symbol, kind),
                None if key == "target_specific_attrs" => {
                    return Err(place.unsupported("an attribute of a variable"));
                }
                None => pass_over(key, place)?,
            }
        }
        Ok(())
    }

    fn annotate(&mut self, symbol: Symbol, kind: &str) {
        let module = &mut self.module;
        let pointer = module.types.intern(TypeKind::Pointer(module[symbol].space));
        let (address, one) =
            (module.constant(pointer, ConstantKind::Address(symbol)), module.number(Type::integer(32), 1));
        let node = module.tuple(vec![
            Metadata::Constant(address),
            Metadata::Text(kind.into()),
            Metadata::Constant(one),
        ]);
        module.named_metadata.push((ANNOTATIONS.into(), vec![node]));
    }

    fn define(&mut self, all: &Attribute, definition: Definition, place: Span) -> Result<Symbol> {
        let number = |key| all.get(key).map(|it| it.integer().unwrap_or(-1));
        let visibility = all.get("visibility_").and_then(|written| {
            let is_written = |&(name, number): &(&str, i128)| {
                written.word() == Some(name) || written.integer() == Some(number)
            };
            VISIBILITIES.into_iter().zip(1..).find(is_written)
        });
        let global = Global {
            qualifiers: Vec::from_iter(visibility.map(|it| it.0)),
            linkage: all
                .get("linkage")
                .and_then(|it| Linkage::named(it.word()?))
                .unwrap_or(Linkage::External),
            space: Types::checked_space(
                number("addr_space").unwrap_or(0).try_into().unwrap_or(u64::MAX),
                place,
            )?,
            alignment: number("alignment").map(|bytes| checked_alignment(bytes, place)).transpose()?,
            section: all.get("section").and_then(Attribute::text),
            ..Global::new(definition, place)
        };
        let name =
            all.get("sym_name").and_then(Attribute::text).ok_or_else(|| place.error("this has no name"))?;
        self.module.define(&name, global).inspect(|&symbol| self.scope.symbols.push(symbol))
    }
}
