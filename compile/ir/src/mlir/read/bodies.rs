//! The region of a function. The arguments of its blocks become phis.

use rustc_hash::FxHashMap;

use super::Parser;
use super::operation::{Operand, Successor};
use super::translate::Translator;
use crate::build::{Builder, Name};
use crate::scanner::Reader;
use crate::{Block, Body, Inst, Instruction, Op, Result, Span, Type, Value};

/// A branch, between labels.
struct Edge {
    from: Block,
    to: Block,
    arguments: Vec<Value>,
    span: Span,
}

/// No text has a label with a space.
fn own_label<'a>(number: usize) -> Name<'a> {
    format!("block {number}").into_bytes().into()
}

impl<'a> Parser<'a> {
    /// `names` are those of the parameters, unless the first block has them.
    pub(super) fn body(
        &mut self,
        parameters: &[Type],
        result: Type,
        mut names: Vec<Operand<'a>>,
    ) -> Result<Body> {
        let (mut builder, mut edges, place) =
            (Builder::new(parameters, result), Vec::new(), self.text.here());
        self.text.expect("{")?;
        let mut label = own_label(0);
        if self.text.peek() == b'^' {
            let first = self.block_header()?;
            label = first.label;
            names.extend(first.arguments);
        }
        if !names.iter().map(|name| name.ty).eq(parameters.iter().copied().map(Some)) {
            return Err(place.error("the first block must have the parameters as its arguments"));
        }
        (0..)
            .zip(names)
            .try_for_each(|(number, it)| builder.define(it.name, Value::Parameter(number), it.span))?;

        let mut block = builder.start_block(label, place)?;
        while self.text.peek() != b'}' {
            if self.text.peek() != b'^' {
                self.statement(&mut builder, block, &mut edges)?;
                continue;
            }
            let Successor { label, span, arguments } = self.block_header()?;
            block = builder.start_block(label, span)?;
            for Operand { name, span, ty } in arguments {
                let phi = builder
                    .push(&mut self.module, Instruction::new(Op::Phi, ty.unwrap_or(Type::VOID), &[], span))?;
                builder.define(name, phi, span)?;
            }
        }
        edges.into_iter().try_for_each(|edge| self.connect(&mut builder, edge))?;
        let end = self.text.here();
        self.text.expect("}").and_then(|()| builder.finish(&self.module, end))
    }

    fn block_header(&mut self) -> Result<Successor<'a>> {
        let start = self.text.start();
        let (label, span) = (self.text.name("^")?, self.text.since(start));
        let argument = |parser: &mut Self| {
            let operand = parser.operand()?;
            let ty = Some(parser.text.expect(":").and_then(|()| parser.ty())?);
            parser.skip_location().map(|()| Operand { ty, ..operand })
        };
        let arguments = if self.text.eat("(") { self.list(")", argument)? } else { Vec::new() };
        self.text.expect(":").map(|()| Successor { label, span, arguments })
    }

    fn statement(&mut self, builder: &mut Builder<'a>, block: Block, edges: &mut Vec<Edge>) -> Result<()> {
        let name = (self.text.peek() == b'%').then(|| self.operand()).transpose()?;
        name.as_ref().map(|_| self.text.expect("=")).transpose()?;
        let operation = self.operation()?;
        if !builder.is_in_block() {
            return Err(operation.span.error("nothing can follow a branch or a return in its block"));
        }

        // A phi has one value for each block, so a second edge with other values goes through a block of its own.
        let (mut targets, mut detours, mut seen) = (Vec::new(), Vec::new(), FxHashMap::default());
        for Successor { label, span, arguments } in &operation.successors {
            let argument = |it: &Operand<'a>| {
                builder.value(&self.module, it.name.clone(), it.ty.unwrap_or(Type::VOID), it.span)
            };
            let arguments = arguments.iter().map(argument).collect::<Result<Vec<_>>>()?;
            let (mut from, to) = (block, builder.label(label.clone(), *span));
            if *seen.entry(to).or_insert_with(|| arguments.clone()) != arguments {
                from = builder.label(own_label(edges.len()), *span);
                detours.push((own_label(edges.len()), to));
            }
            targets.push(if from == block { to } else { from });
            edges.push(Edge { from, to, arguments, span: *span });
        }
        let value =
            Translator { module: &mut self.module, builder, operation: &operation }.translate(targets)?;
        for (label, to) in detours {
            builder.start_block(label, operation.span)?;
            let branch = Instruction::new(Op::Branch, Type::VOID, &[], operation.span);
            builder.push(&mut self.module, Instruction { blocks: vec![to], ..branch })?;
        }

        let ty = value.map_or(Type::VOID, |value| builder.type_of(&self.module, value));
        if operation.result.is_some_and(|written| written != ty) {
            return Err(operation
                .span
                .error(format!("the result of this has type {}", self.module.describe(ty))));
        }
        match (name, value.filter(|_| ty != Type::VOID)) {
            (Some(name), Some(value)) => builder.define(name.name, value, name.span),
            // LLVM's importer gives assembly without outputs a result of this type.
            (Some(_), None) if operation.name == "llvm.inline_asm" => Ok(()),
            (Some(name), None) => Err(name.span.error("this operation gives no value to name")),
            (None, _) => Ok(()),
        }
    }

    fn connect(&self, builder: &mut Builder, Edge { from, to, arguments, span }: Edge) -> Result<()> {
        let phis: Vec<(Inst, Type)> =
            builder.body.phis(builder.block(to)?).map(|(inst, phi)| (inst, phi.ty)).collect();
        if !phis.iter().map(|phi| phi.1).eq(arguments.iter().map(|&it| builder.type_of(&self.module, it))) {
            return Err(span.error("these arguments do not have the types that the block takes"));
        }
        for ((inst, _), argument) in phis.into_iter().zip(arguments) {
            let phi = &mut builder.body.instructions[inst];
            phi.operands.push(argument);
            phi.blocks.push(from);
        }
        Ok(())
    }
}
