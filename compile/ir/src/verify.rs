//! The checks that need a whole function or a whole module.

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_known_bits::word::signed;
use rustc_hash::FxHashSet;

use crate::limits::MAX_ATTRIBUTES;
use crate::llvm::words::is_absorbed;
use crate::metadata::NodeKind;
use crate::{
    Attachment, Attributes, Block, Body, Cast, ConstantKind, Definition, Function, Global, Instruction,
    Linkage, MAX_LANES, Metadata, Module, Op, Result, Setting, Span, Type, Value, quoted,
};

pub(crate) fn verify(module: &mut Module) -> Result<()> {
    if let Some((name, (place, _))) = module.globals.iter().find(|(_, (_, global))| global.is_none()) {
        return Err(place.error(format!("{} is not defined", quoted(format!("@{name}")))));
    }
    if let Some(NodeKind::Missing(place)) =
        module.nodes.values().find(|it| matches!(it, NodeKind::Missing(_)))
    {
        return Err(place.error("this metadata is not defined"));
    }
    module.types.lay_out()?;
    constants(module)?;
    module.symbols().try_for_each(|(symbol, global)| self::global(module, module.name(symbol), global))
}

fn global(module: &Module, name: &str, global: &Global) -> Result<()> {
    let place = global.span;
    if is_absorbed(name) {
        return Err(place.unsupported(format!("this use of the intrinsic {}", quoted(format!("@{name}")))));
    }
    match &global.definition {
        Definition::Variable(variable) => match variable.initializer {
            Some(_) if global.linkage == Linkage::ExternWeak => {
                Err(place.error("an `extern_weak` variable cannot have an initializer"))
            }
            Some(_) => in_memory(module, variable.ty, place),
            None => Ok(()),
        },
        Definition::Function(_) if global.space != 0 => {
            Err(place.unsupported("a function outside address space 0"))
        }
        Definition::Function(function) if function.body.is_some() && name.starts_with("llvm.") => {
            Err(place.error("an intrinsic cannot have a body"))
        }
        Definition::Function(function) => {
            module.group_sizes(global)?;
            self::function(module, function, place)
        }
    }
}

fn constants(module: &Module) -> Result<()> {
    module.constants.iter().try_for_each(|(ty, kind)| match *kind {
        ConstantKind::Address(symbol) if module.types.space(*ty) != Some(module[symbol].space) => {
            let (name, space) = (quoted(format!("@{}", module.name(symbol))), module[symbol].space);
            Err(module[symbol].span.error(format!(
                "{name} is in address space {space}, but is used as {}",
                module.describe(*ty)
            )))
        }
        ConstantKind::Expression(Op::Offset(element), ..) => {
            in_memory(module, element, module.types.spans.get(&element).copied().unwrap_or_default())
        }
        _ => Ok(()),
    })
}

fn in_memory(module: &Module, ty: Type, place: Span) -> Result<()> {
    module
        .types
        .sized(ty)
        .map(|_| ())
        .ok_or_else(|| place.error(format!("{} has no size", module.describe(ty))))
}

fn as_value(module: &Module, ty: Type, place: Span) -> Result<()> {
    match module.types.sized(ty) {
        Some(layout) if layout.weight > MAX_LANES => Err(place.error(format!(
            "a value of {} goes past the limit of {MAX_LANES} lanes and fields",
            module.describe(ty)
        ))),
        None if ty != Type::VOID => in_memory(module, ty, place),
        _ => Ok(()),
    }
}

fn function(module: &Module, function: &Function, place: Span) -> Result<()> {
    let signature = &function.signature;
    let parameters = signature.parameters.iter().zip(&function.parameters);
    for (&ty, own) in parameters.chain([(&signature.result, &function.result)]) {
        as_value(module, ty, place)?;
        attributes(module, own, ty, place)?;
    }
    few_enough(&module.attribute_sets[function.attributes], place)?;
    if function.is_kernel() && signature.result != Type::VOID {
        return Err(place.error("a kernel cannot return a value"));
    }
    let Some(body) = &function.body else { return Ok(()) };
    body.instructions.values().try_for_each(|it| instruction(module, function, it))?;
    phis(body)?;
    dominance(body)
}

fn few_enough(attributes: &Attributes, place: Span) -> Result<()> {
    match attributes.0.len() {
        ..=MAX_ATTRIBUTES => Ok(()),
        _ => Err(place.error(format!("this goes past the limit of {MAX_ATTRIBUTES} attributes"))),
    }
}

fn attributes(module: &Module, attributes: &Attributes, ty: Type, place: Span) -> Result<()> {
    few_enough(attributes, place)?;
    let types = &module.types;
    for attribute in &attributes.0 {
        let fits = match (attribute.name.as_ref(), &attribute.setting) {
            ("byval", &Setting::Type(copied)) => {
                in_memory(module, copied, place)?;
                types.is_scalar(ty) && types.space(ty).is_some()
            }
            ("align" | "dereferenceable" | "dereferenceable_or_null", Setting::Number(_)) => {
                types.space(ty).is_some()
            }
            (_, &Setting::Range(lane, ..)) => lane == types.lane(ty),
            _ => true,
        };
        if !fits {
            return Err(place.error(format!(
                "this `{}` does not apply to {}",
                attribute.name,
                module.describe(ty)
            )));
        }
    }
    Ok(())
}

fn instruction(module: &Module, function: &Function, instruction: &Instruction) -> Result<()> {
    let Instruction { op, ty, operands, attachments, span, .. } = instruction;
    as_value(module, *ty, *span)?;
    for &operand in operands {
        if let Value::Constant(constant) = operand {
            as_value(module, module.constant_type(constant), *span)?;
        }
    }
    match op {
        Op::Allocate { element, .. } | Op::Offset(element) => in_memory(module, *element, *span)?,
        Op::Call(call) => {
            few_enough(&module.attribute_sets[call.attributes], *span)?;
            attributes(module, &call.result, *ty, *span)?;
            let mut arguments = call.arguments.iter().zip(operands);
            arguments.try_for_each(|(own, &value)| {
                attributes(module, own, module.type_of(function, value), *span)
            })?;
        }
        Op::Switch => {
            let mut seen = FxHashSet::default();
            if !operands[1..]
                .iter()
                .all(|&case| module.uniform_bits(case).is_some_and(|bits| seen.insert(bits)))
            {
                return Err(span.error("the cases of a `switch` must be different constants"));
            }
        }
        _ => {}
    }
    attachments.iter().try_for_each(|it| attachment(module, instruction, it))
}

fn attachment(
    module: &Module,
    instruction: &Instruction,
    Attachment { name, node, span }: &Attachment,
) -> Result<()> {
    let (types, items, ty) = (&module.types, module.items(*node), instruction.ty);
    let type_of = |item: &Metadata| {
        if let &Metadata::Constant(it) = item { module.constant_type(it) } else { Type::VOID }
    };
    let is_pointer = types.is_scalar(ty) && types.space(ty).is_some();
    let count = match items {
        [only] if type_of(only) == Type::integer(64) => module.integer(only).map(|bits| signed(64, bits)),
        _ => None,
    };
    let fault = match (name.as_str(), &instruction.op) {
        ("dereferenceable" | "dereferenceable_or_null", op) => match count {
            _ if !is_pointer || !matches!(op, Op::Load(_) | Op::Cast(Cast::ToPointer)) => {
                "belongs on a `load` of a pointer, or on an `inttoptr`"
            }
            None => "must be exactly one constant integer, an `i64`",
            Some(..0) => "must not be negative",
            Some(_) => return Ok(()),
        },
        ("align" | "nonnull", op) if !is_pointer || !matches!(op, Op::Load(_)) => {
            "belongs on a `load` of a pointer"
        }
        ("align", _) if count.is_none_or(|bytes| crate::limits::checked_alignment(bytes, *span).is_err()) => {
            "must be exactly one constant `i64`, a power of two"
        }
        ("noundef", op) if !matches!(op, Op::Load(_) | Op::Call(_)) => "belongs on a `load`",
        ("range", Op::Load(_) | Op::Call(_) | Op::Masked(..)) => {
            let is_bound = |item| module.integer(item).is_some() && type_of(item) == types.lane(ty);
            let is_range = |pair: &[Metadata]| matches!(pair, [start, end] if start != end);
            if !items.is_empty() && items.iter().all(is_bound) && items.chunks(2).all(is_range) {
                return Ok(());
            }
            "must be pairs of different constants of the result's type"
        }
        ("range", _) => "belongs on a `load` or a `call`",
        _ => return Ok(()),
    };
    Err(span.error(format!("`!{name}` {fault}")))
}

fn phis(body: &Body) -> Result<()> {
    let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
    for (from, to) in body.edges() {
        if to.index() == 0 {
            return Err(body.terminator(from).span.error("nothing may branch to the first block"));
        }
        predecessors[to].push(from);
    }
    let mut entries = Vec::new();
    for block in body.blocks.keys() {
        predecessors[block].dedup();
        for (_, phi) in body.phis(block) {
            entries.clear();
            entries.extend(phi.blocks.iter().zip(&phi.operands));
            entries.sort_by_key(|entry| entry.0);
            entries.dedup();
            if !entries.iter().map(|entry| entry.0).eq(&predecessors[block]) {
                return Err(phi
                    .span
                    .error("a `phi` needs one value from each block that branches to it, and no other"));
            }
        }
    }
    Ok(())
}

fn dominance(body: &Body) -> Result<()> {
    let dominators = body.dominators();
    let mut is_reached = SecondaryMap::<Block, bool>::new();
    dominators.order.iter().for_each(|&block| is_reached[block] = true);
    for &block in &dominators.order {
        for (user, instruction) in body.of_block(block) {
            for (position, &operand) in instruction.operands.iter().enumerate() {
                let Value::Result(used) = operand else { continue };
                let is_available = match instruction.op {
                    Op::Phi => {
                        let from = instruction.blocks[position];
                        !is_reached[from] || dominators.dominates(body.block_of(used), from)
                    }
                    _ if body.blocks[block].contains(&used.0) => used < user,
                    _ => dominators.dominates(body.block_of(used), block),
                };
                if !is_available {
                    return Err(instruction
                        .span
                        .error("this uses a value that is not computed on every path to it"));
                }
            }
        }
    }
    Ok(())
}
