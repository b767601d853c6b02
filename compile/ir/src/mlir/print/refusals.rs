//! What LLVM IR has and MLIR 22 would reject, or translate to something else.

use crate::metadata::ANNOTATIONS;
use crate::mlir::VARIABLE_KINDS;
use crate::{
    Attachment, Attribute, Attributes, Function, Instruction, Metadata, Module, Op, Result, Span, quoted,
};

fn refuse(place: Span, construct: &str) -> Result<()> {
    Err(place.error(format!("{construct} cannot be written as MLIR")))
}

pub fn check(module: &Module) -> Result<()> {
    for items in module.named_tuples(ANNOTATIONS) {
        if let [Metadata::Constant(subject), Metadata::Text(kind), _] = items
            && let Some(symbol) = module.symbol_of((*subject).into())
        {
            let construct = match VARIABLE_KINDS.iter().find(|it| it.as_bytes() == &kind[..]) {
                Some(kind) => format!("a {kind} variable"),
                None => format!("the annotation {}", quoted(kind)),
            };
            return refuse(module[symbol].span, &construct);
        }
    }
    for items in module.named_tuples("spirv.ExecutionMode") {
        if let Some(&Metadata::Constant(subject)) = items.first()
            && let Some(symbol) = module.symbol_of(subject.into())
        {
            return refuse(module[symbol].span, "`!spirv.ExecutionMode`");
        }
    }
    for (_, global) in module.symbols() {
        check_metadata(&global.attachments)?;
        let Some(function) = global.function() else { continue };
        check_parameters(&function.parameters, global.span)?;
        for instruction in function.body.iter().flat_map(|body| body.instructions.values()) {
            check_metadata(&instruction.attachments)?;
            check_call(module, instruction)?;
            unprintable(module, function, instruction)
                .map_or(Ok(()), |what| refuse(instruction.span, what))?;
        }
    }
    Ok(())
}

/// All other metadata is a hint, or has an attribute in MLIR.
fn check_metadata(attachments: &[Attachment]) -> Result<()> {
    let changes_meaning =
        |name: &str| matches!(name, "callalign" | "absolute_symbol") || name.starts_with("spirv.");
    match attachments.iter().find(|it| changes_meaning(&it.name)) {
        Some(it) => refuse(it.span, &quoted(format!("!{}", it.name))),
        None => Ok(()),
    }
}

fn check_parameters(parameters: &[Attributes], place: Span) -> Result<()> {
    let mut names = parameters.iter().flat_map(|it| &it.0).map(|it| it.name.as_ref());
    match names.find(|&name| name.starts_with("nvvm.") && name != "nvvm.grid_constant") {
        Some(name) => refuse(place, &format!("the attribute {}", quoted(name))),
        None => Ok(()),
    }
}

/// A call has no `passthrough`, so it can have only what its callee has too.
fn check_call(module: &Module, instruction: &Instruction) -> Result<()> {
    let Op::Call(call) = &instruction.op else { return Ok(()) };
    let callee = instruction.callee().and_then(|it| module[module.symbol_of(it)?].function());
    for Attribute { name, .. } in &module.attribute_sets[call.attributes].0 {
        let changes_meaning =
            matches!(name.as_ref(), "noduplicate" | "returns_twice" | "strictfp" | "trap-func-name")
                || name.starts_with("nvvm.");
        if changes_meaning && !callee.is_some_and(|it| module.attribute_sets[it.attributes].has(name)) {
            return refuse(instruction.span, &format!("the attribute {} on a call", quoted(&**name)));
        }
    }
    check_parameters(&call.arguments, instruction.span)
}

fn unprintable(module: &Module, function: &Function, instruction: &Instruction) -> Option<&'static str> {
    let (types, first) = (&module.types, || module.type_of(function, instruction.operands[0]));
    match &instruction.op {
        Op::Load(access) | Op::Store(access) if access.ordering.is_some() => {
            types.lanes(instruction.ty).or(types.lanes(first())).map(|_| "an atomic access of a vector")
        }
        Op::Switch => (types.width(first()) > 64).then_some("a `switch` on more than 64 bits"),
        Op::Call(call) => {
            call.assembly.as_ref()?.constraints.contains('*').then_some("assembly with an indirect operand")
        }
        _ => None,
    }
}
