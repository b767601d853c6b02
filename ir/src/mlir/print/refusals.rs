//! What LLVM IR has and MLIR 22 would reject, or translate to something else.

use crate::metadata::ANNOTATIONS;
use crate::mlir::VARIABLE_KINDS;
use crate::{Function, Instruction, Metadata, Module, Op, Result, Span};

fn refuse(place: Span, construct: &str) -> Result<()> {
    Err(place.error(format!("{construct} cannot be written as MLIR")))
}

pub fn check(module: &Module) -> Result<()> {
    for items in module.named_tuples(ANNOTATIONS) {
        if let [Metadata::Constant(subject), Metadata::Text(kind), _] = items
            && let Some(symbol) = module.symbol_of((*subject).into())
            && let Some(kind) = VARIABLE_KINDS.iter().find(|it| it.as_bytes() == &kind[..])
        {
            return refuse(module[symbol].span, &format!("a {kind} variable"));
        }
    }
    module.functions().try_for_each(|(_, function)| {
        let mut instructions = function.body.iter().flat_map(|body| body.instructions.values());
        instructions
            .try_for_each(|it| unprintable(module, function, it).map_or(Ok(()), |what| refuse(it.span, what)))
    })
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
