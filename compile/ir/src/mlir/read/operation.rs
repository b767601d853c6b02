//! Reads an operation in its generic or its custom syntax. Both give the same [`Operation`].

use std::borrow::Cow;

use super::attributes::Attribute;
use super::formats::{USUAL_INTRINSIC, format_of};
use super::{Parser, unsupported_operation};
use crate::build::Name;
use crate::mlir::CONVENTIONS;
use crate::scanner::Reader;
use crate::{Flags, Ordering, Result, Span, Type};

/// In `rawConstantIndices`, it stands for the next operand.
pub(super) const DYNAMIC_INDEX: i128 = i32::MIN as i128;

const NO_TYPES: [&str; 6] = [":", "(", ")", "->", "(", ")"];

pub(super) struct Operand<'a> {
    pub name: Name<'a>,
    pub span: Span,
    /// If it is written.
    pub ty: Option<Type>,
}

pub(super) struct Successor<'a> {
    pub label: Name<'a>,
    pub span: Span,
    pub arguments: Vec<Operand<'a>>,
}

pub(super) struct Operation<'a> {
    pub name: Cow<'a, str>,
    pub span: Span,
    pub operands: Vec<Operand<'a>>,
    pub successors: Vec<Successor<'a>>,
    /// A list of entries.
    pub attributes: Attribute<'a>,
    /// Those that were written as words.
    pub flags: Flags,
    /// If it is written.
    pub result: Option<Type>,
}

impl<'a> Operation<'a> {
    fn entries(&mut self) -> &mut Vec<Attribute<'a>> {
        let Attribute::List(entries) = &mut self.attributes else { unreachable!("they are a list") };
        entries
    }

    fn is_after(&self, key: &str) -> bool {
        self.attributes.items().last().and_then(|entry| entry.items().first()?.word()) == Some(key)
    }

    fn set(&mut self, key: &'static str, value: Attribute<'a>) {
        self.entries().push(Attribute::entry(key, value));
    }
}

impl<'a> Parser<'a> {
    pub(super) fn operation_name(&mut self) -> Result<Cow<'a, str>> {
        match self.text.peek() {
            b'"' => self.text.lossy_string().map(Cow::from),
            _ => self.text.word().map(Cow::from).ok_or_else(|| self.text.expected("an operation")),
        }
    }

    pub(super) fn operation(&mut self) -> Result<Operation<'a>> {
        let (start, is_generic) = (self.text.start(), self.text.peek() == b'"');
        let (name, span) = (self.operation_name()?, self.text.since(start));
        let is_written_so = |format: &&str| *format != USUAL_INTRINSIC || self.text.peek() == b'(';
        let format =
            format_of(&name).filter(is_written_so).ok_or_else(|| unsupported_operation(&name, span))?;
        let (operands, successors, flags, result) = Default::default();
        let mut operation = Operation {
            name,
            span,
            operands,
            successors,
            attributes: Attribute::List(Vec::new()),
            flags,
            result,
        };
        if is_generic { self.generic(&mut operation) } else { self.custom(format, &mut operation) }?;
        operation.span = self.text.since(start);
        self.skip_location().map(|()| operation)
    }

    pub(super) fn operand(&mut self) -> Result<Operand<'a>> {
        let start = self.text.start();
        Ok(Operand { name: self.text.name("%")?, span: self.text.since(start), ty: None })
    }

    fn operands(&mut self) -> Result<Vec<Operand<'a>>> {
        let mut operands = Vec::new();
        while if operands.is_empty() { self.text.peek() == b'%' } else { self.text.eat(",") } {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    /// `: i32, f32`, unless there are no operands.
    fn operand_types(&mut self, operands: &mut [Operand]) -> Result<()> {
        for (position, operand) in operands.iter_mut().enumerate() {
            operand.ty =
                Some(self.text.expect(if position == 0 { ":" } else { "," }).and_then(|()| self.ty())?);
        }
        Ok(())
    }

    fn successor(&mut self) -> Result<Successor<'a>> {
        let start = self.text.start();
        let (label, span, mut arguments) = (self.text.name("^")?, self.text.since(start), Vec::new());
        if self.text.eat("(") {
            arguments = self.operands()?;
            self.operand_types(&mut arguments).and_then(|()| self.text.expect(")"))?;
        }
        Ok(Successor { label, span, arguments })
    }

    /// Up to the region of an operation that has one and no operands.
    pub(super) fn generic_start(&mut self, attributes: &mut Vec<Attribute<'a>>) -> Result<()> {
        self.signs(&["(", ")"])?;
        self.properties(attributes).and_then(|()| self.text.expect("("))
    }

    /// What follows that region.
    pub(super) fn generic_end(&mut self, attributes: &mut Vec<Attribute<'a>>) -> Result<()> {
        self.text.expect(")").and_then(|()| self.dictionary(attributes))?;
        self.signs(&NO_TYPES)
    }

    /// All of an operation that has nothing but attributes.
    pub(super) fn generic_without_region(&mut self, attributes: &mut Vec<Attribute<'a>>) -> Result<()> {
        self.signs(&["(", ")"]).and_then(|()| self.properties(attributes))?;
        self.dictionary(attributes).and_then(|()| self.signs(&NO_TYPES))
    }

    fn signs(&mut self, signs: &[&str]) -> Result<()> {
        signs.iter().try_for_each(|sign| self.text.expect(sign))
    }

    fn properties(&mut self, attributes: &mut Vec<Attribute<'a>>) -> Result<()> {
        if !self.text.eat("<") {
            return Ok(());
        }
        self.dictionary(attributes)?;
        self.text.expect(">")
    }

    fn generic(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        operation.operands = self.text.expect("(").and_then(|()| self.list(")", Self::operand))?;
        if self.text.eat("[") {
            operation.successors = self.list("]", Self::successor)?;
        }
        self.properties(operation.entries()).and_then(|()| self.dictionary(operation.entries()))?;
        self.text.expect(":").and_then(|()| self.functional_type(operation, 0))?;

        // The arguments of the successors follow the other operands.
        let sizes = |key| operation.attributes.get(key).and_then(Attribute::integers).unwrap_or_default();
        let counts = match (operation.name.as_ref(), &sizes("operandSegmentSizes")[..]) {
            ("llvm.br", _) => vec![operation.operands.len() as i128],
            ("llvm.cond_br", [_, counts @ ..]) => counts.to_vec(),
            ("llvm.switch", &[_, default, _]) => [vec![default], sizes("case_operand_segments")].concat(),
            _ => Vec::new(),
        };
        for (successor, count) in operation.successors.iter_mut().zip(counts).rev() {
            let first =
                usize::try_from(count).ok().and_then(|count| operation.operands.len().checked_sub(count));
            successor.arguments = operation
                .operands
                .split_off(first.ok_or_else(|| successor.span.error("this lacks arguments"))?);
        }
        Ok(())
    }

    /// A type and any attributes.
    pub(super) fn attributed_type(&mut self) -> Result<(Type, Attribute<'a>)> {
        let (ty, mut attributes) = (self.ty()?, Vec::new());
        self.dictionary(&mut attributes).map(|()| (ty, Attribute::List(attributes)))
    }

    /// What follows an arrow.
    pub(super) fn result_type(&mut self) -> Result<(Type, Attribute<'a>)> {
        let place = self.text.here();
        if !self.text.eat("(") {
            return self.ty().map(|ty| (ty, Attribute::Ignored));
        }
        let mut results = self.list(")", Self::attributed_type)?;
        let only = results.pop().unwrap_or((Type::VOID, Attribute::Ignored));
        results.is_empty().then_some(only).ok_or_else(|| place.error("there can be only one result"))
    }

    /// It leaves out the operands before `first`.
    fn functional_type(&mut self, operation: &mut Operation<'a>, first: usize) -> Result<()> {
        let start = self.text.start();
        let types = self.text.expect("(").and_then(|()| self.list(")", Self::attributed_type))?;
        let (types, attributes): (Vec<_>, Vec<_>) = types.into_iter().unzip();
        let operands = &mut operation.operands[first..];
        if types.len() != operands.len() {
            return Err(self.text.since(start).error(format!(
                "there must be a type for each operand: {}, not {}",
                operands.len(),
                types.len()
            )));
        }
        operands.iter_mut().zip(types).for_each(|(operand, ty)| operand.ty = Some(ty));
        let (result, own) = self.text.expect("->").and_then(|()| self.result_type())?;
        operation.result = Some(result);
        operation.set("arg_attrs", Attribute::List(attributes));
        operation.set("res_attrs", Attribute::List(vec![own]));
        Ok(())
    }

    fn custom(&mut self, format: &'static str, operation: &mut Operation<'a>) -> Result<()> {
        let mut is_indirect = false;
        for item in format.split_ascii_whitespace() {
            if !item.starts_with(['=', 'F', 'T', '#']) || item == "=*" {
                while self.clause(operation)? {}
            }
            match item.split_at(1) {
                ("$", "") => operation.operands.push(self.operand()?),
                ("$", _) => operation.operands.extend(self.operands()?),
                ("^", _) => operation.successors.push(self.successor()?),
                ("=", "*") => self.operand_types(&mut operation.operands)?,
                ("=", slots) => {
                    let ty = Some(self.ty()?);
                    slots.bytes().for_each(|slot| match slot {
                        b'r' => operation.result = ty,
                        _ => operation.operands[usize::from(slot - b'0')].ty = ty,
                    });
                }
                ("F", _) => {
                    if is_indirect {
                        operation.operands[0].ty = Some(self.ty()?);
                        self.text.expect(",")?;
                    }
                    self.functional_type(operation, is_indirect.into())?;
                }
                ("T", _) => operation.set("elem_type", Attribute::Type(self.ty()?)),
                ("@", key) => operation.set(key, self.untyped_attribute()?),
                ("#", key) => operation.set(key, self.attribute()?),
                _ if item == "indices" => self.indices(operation)?,
                _ if item == "bundles" => self.bundles(operation)?,
                _ if item == "barrier" => self.barrier(operation)?,
                _ if item == "variable" => {
                    while !self.text.eat("=") {
                        self.untyped_attribute()?;
                    }
                }
                _ if item == "cases" => self.cases(operation)?,
                _ if item == "callee" && self.text.peek() == b'%' => {
                    operation.operands.push(self.operand()?);
                    is_indirect = true;
                }
                _ if item == "callee" => operation.set("callee", self.untyped_attribute()?),
                _ => self.text.expect(item)?,
            }
        }
        while self.clause(operation)? {}
        // In these two, the part comes before the whole.
        if matches!(operation.name.as_ref(), "llvm.insertelement" | "llvm.insertvalue") {
            operation.operands.swap(0, 1);
        }
        Ok(())
    }

    fn indices(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        self.text.expect("[")?;
        let indices = self.list("]", |parser| match parser.text.peek() {
            b'%' => {
                operation.operands.push(parser.operand()?);
                Ok(Attribute::Word(DYNAMIC_INDEX.to_string().into()))
            }
            _ => parser.untyped_attribute(),
        })?;
        operation.set("rawConstantIndices", Attribute::List(indices));
        Ok(())
    }

    fn cases(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        self.text.expect("[")?;
        let values = self.list("]", |parser| {
            let value = parser.untyped_attribute()?;
            operation.successors.push(parser.text.expect(":").and_then(|()| parser.successor())?);
            Ok(value)
        })?;
        operation.set("case_values", Attribute::List(values));
        Ok(())
    }

    /// Their operands follow the others, as in the generic syntax.
    fn bundles(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        let place = self.text.here();
        if !self.text.eat("[") {
            return Ok(());
        } else if operation.name != "llvm.intr.assume" {
            return Err(place.unsupported("an operand bundle"));
        }
        let bundles = self.list("]", |parser| {
            let tag = Attribute::Text(parser.text.string()?);
            let mut operands = parser.text.expect("(").and_then(|()| parser.operands())?;
            parser.operand_types(&mut operands).and_then(|()| parser.text.expect(")"))?;
            let size = Attribute::Word(operands.len().to_string().into());
            operation.operands.extend(operands);
            Ok((tag, size))
        })?;
        let (tags, sizes): (Vec<_>, Vec<_>) = bundles.into_iter().unzip();
        operation.set("op_bundle_tags", Attribute::List(tags));
        operation.set("op_bundle_sizes", Attribute::List(sizes));
        Ok(())
    }

    fn barrier(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        for word in ["id", "number_of_threads"] {
            if !self.text.eat_word(word) {
                break;
            }
            operation.operands.push(self.text.expect("=").and_then(|()| self.operand())?);
        }
        match self.text.peek() {
            b'#' => Err(self.text.here().unsupported("a barrier that reduces")),
            _ => Ok(()),
        }
    }

    /// Reads attributes in braces, or one that is spelt as a word, if either is there.
    fn clause(&mut self, operation: &mut Operation<'a>) -> Result<bool> {
        if self.text.peek() == b'{' {
            return self.dictionary(operation.entries()).map(|()| true);
        }
        if self.text.rest().starts_with(b"<{") {
            return self.properties(operation.entries()).map(|()| true);
        }
        if let Some(flag) = self.text.word_as(Flags::named) {
            operation.flags |= flag;
            self.text.eat("|");
            return Ok(true);
        }
        let word = self.text.peek_word();
        let (key, opening) = match word {
            _ if Ordering::named(word).is_some() && operation.is_after("ordering") => {
                ("failure_ordering", None)
            }
            _ if Ordering::named(word).is_some() => ("ordering", None),
            _ if CONVENTIONS.iter().any(|it| it.0 == word) => ("CConv", None),
            "invariant" => ("invariant", None),
            "has_side_effects" => ("has_side_effects", None),
            "musttail" => ("TailCallKind", None),
            "none" if operation.name.starts_with("ptr.") => ("", None),
            "atomic" | "nontemporal" | "invariant_group" | "is_align_stack" | "tail" | "notail" => ("", None),
            "overflow" => ("overflowFlags", Some("")),
            "dereferenceable" => ("dereferenceable", Some("")),
            "range" => ("range", Some("")),
            "alignment" => ("alignment", Some("=")),
            "asm_dialect" | "tail_call_kind" | "operand_attrs" => ("", Some("=")),
            "syncscope" => ("syncscope", Some("(")),
            "vararg" => ("var_callee_type", Some("(")),
            "weights" => ("", Some("(")),
            _ => return Ok(false),
        };
        self.text.advance(word.len());
        let value =
            opening.map(|sign| self.text.expect(sign).and_then(|()| self.untyped_attribute())).transpose()?;
        (opening == Some("(")).then(|| self.text.expect(")")).transpose()?;
        operation.set(key, value.unwrap_or(Attribute::Word(word.into())));
        Ok(true)
    }
}
