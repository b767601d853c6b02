//! A function's header, and the names in its body.

use super::Parser;

use crate::build::{Builder, Name};
use crate::llvm::words::{ADDRESS_QUALIFIERS, CONVENTIONS, LEADING_QUALIFIERS, is_absorbed};
use crate::scanner::Reader;
use crate::{
    Block, Body, Definition, Function, Global, Linkage, Result, Signature, Span, Type, Value, quoted,
};

/// A body that is being read.
pub(super) struct Frame<'a> {
    pub builder: Builder<'a>,
    /// The number of the next value or block that has no name.
    next_number: u64,
}

impl<'a> Frame<'a> {
    pub fn name(&mut self, written: Option<Name<'a>>) -> Name<'a> {
        let name = written.unwrap_or_else(|| self.next_number.to_string().into_bytes().into());
        if name.first().is_some_and(u8::is_ascii_digit) {
            let number = str::from_utf8(&name).ok().and_then(|digits| digits.parse::<u32>().ok());
            self.next_number = number.map_or(self.next_number, |number| u64::from(number) + 1);
        }
        name
    }
}

impl<'a> Parser<'a> {
    pub(super) fn function(&mut self) -> Result<()> {
        let has_body = self.text.word() == Some("define");
        let attachments = self.attachments()?;
        let (linkage, mut qualifiers) =
            (self.text.word_as(Linkage::named), self.qualifiers(&LEADING_QUALIFIERS));
        let (convention, result, ty, start) =
            (self.convention()?, self.attributes()?, self.ty()?, self.text.start());
        let (name, span) = (self.text.text_name("@")?, self.text.since(start));
        if !has_body && is_absorbed(&name) {
            self.text.skip_brackets()?;
            self.qualifiers(&ADDRESS_QUALIFIERS);
            return self.function_attributes().map(|_| ());
        }

        let (mut types, mut parameters, mut names, mut is_variadic) =
            (Vec::new(), Vec::new(), Vec::new(), false);
        self.text.expect("(")?;
        self.list(")", |parser| {
            if is_variadic || parser.text.eat("...") {
                is_variadic = true;
                return Ok(());
            }
            let place = parser.text.here();
            types.push(
                Some(parser.ty()?)
                    .filter(|&ty| ty != Type::VOID)
                    .ok_or_else(|| place.error("a parameter cannot be `void`"))?,
            );
            parameters.push(parser.attributes()?);
            let place = parser.text.here();
            names.push(((parser.text.peek() == b'%').then(|| parser.text.name("%")).transpose()?, place));
            Ok(())
        })?;
        qualifiers.extend(self.qualifiers(&ADDRESS_QUALIFIERS));
        let (space, attributes) = (self.address_space()?, self.function_attributes()?);
        let signature = Signature { result: ty, parameters: types, is_variadic };
        let function = Function { signature, convention, attributes, result, parameters, body: None };
        let linkage = linkage.unwrap_or(Linkage::External);
        let mut global = Global {
            linkage,
            qualifiers,
            space,
            attachments,
            ..Global::new(Definition::Function(function), span)
        };
        while self.placement(&mut global)? {}
        // Only `invoke`, which is refused, would have a use for it.
        self.text.eat_word("personality").then(|| self.typed_constant()).transpose()?;
        if let word @ ("gc" | "prefix" | "prologue") = self.text.peek_word() {
            return Err(self.text.here().unsupported(format!("`{word}`")));
        }
        if let (true, Definition::Function(function)) = (has_body, &mut global.definition) {
            global.attachments.extend(self.attachments()?);
            function.body = Some(self.body(&function.signature, names)?);
        }
        self.module.define(&name, global).map(|_| ())
    }

    pub(super) fn convention(&mut self) -> Result<Option<String>> {
        let word = self.text.peek_word();
        if word.ends_with("cc") && !CONVENTIONS.contains(&word) || word.starts_with("amdgpu_") {
            return Err(self.text.here().unsupported(format!("the calling convention {}", quoted(word))));
        }
        Ok(self
            .text
            .word_as(|word| CONVENTIONS.contains(&word).then(|| word.to_owned()))
            .filter(|it| it != "ccc"))
    }

    fn body(&mut self, signature: &Signature, names: Vec<(Option<Name<'a>>, Span)>) -> Result<Body> {
        let mut frame =
            Frame { builder: Builder::new(&signature.parameters, signature.result), next_number: 0 };
        for (number, (name, place)) in (0..).zip(names) {
            let name = frame.name(name);
            frame.builder.define(name, Value::Parameter(number), place)?;
        }
        self.text.expect("{")?;
        while self.text.peek() != b'}' {
            let start = self.text.start();
            if self.text.eat("#") {
                self.text
                    .word()
                    .filter(|word| word.starts_with("dbg_"))
                    .ok_or_else(|| self.text.expected("a debug record"))?;
                self.text.skip_brackets()?;
            } else if self.text.peek_word() == "uselistorder" && !self.text.is_at_label() {
                self.skip_use_list_order()?;
            } else if self.text.is_at_label() || !frame.builder.is_in_block() && !self.text.is_at_end() {
                let label = self.text.is_at_label().then(|| self.text.name("")).transpose()?;
                label.as_ref().map(|_| self.text.expect(":")).transpose()?;
                let label = frame.name(label);
                frame.builder.start_block(label, self.text.since(start))?;
            } else {
                self.statement(&mut frame)?;
            }
        }
        let end = self.text.here();
        self.text.expect("}").and_then(|()| frame.builder.finish(&self.module, end))
    }

    pub(super) fn value(&mut self, frame: &mut Frame<'a>, ty: Type) -> Result<Value> {
        if self.text.peek() != b'%' {
            return self.constant(ty).map(Value::from);
        }
        let start = self.text.start();
        let name = self.text.name("%")?;
        frame.builder.value(&self.module, name, ty, self.text.since(start))
    }

    pub(super) fn typed_value(&mut self, frame: &mut Frame<'a>) -> Result<Value> {
        self.ty().and_then(|ty| self.value(frame, ty))
    }

    pub(super) fn label(&mut self, frame: &mut Frame<'a>) -> Result<Block> {
        let start = self.text.start();
        self.text.name("%").map(|name| frame.builder.label(name, self.text.since(start)))
    }
}
