//! Refuses the attributes and annotations that change what a module means and that lowering does not honour.
//!
//! Of those that LLVM has for every target, the reader knows each keyword. A quoted one, such as `"frame-pointer"`,
//! or metadata on an instruction is a hint unless it is named here.

use ptx_opt_ir::{Attributes, Global, Metadata, Module, Op, Result, Span, quoted};

/// Any other that starts with `nvvm.` is refused.
const HONOURED: [&str; 8] = [
    "nvvm.blocksareclusters",
    "nvvm.cluster_dim",
    "nvvm.grid_constant",
    "nvvm.maxclusterrank",
    "nvvm.maxnreg",
    "nvvm.maxntid",
    "nvvm.minctasm",
    "nvvm.reqntid",
];

/// Each makes a back end add calls.
const REFUSED: [&str; 5] = [
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "instrument-function-exit",
    "instrument-function-exit-inlined",
    "trap-func-name",
];

/// The annotations of variables. The reader turns those of kernels into attributes.
const VARIABLE_KINDS: [&[u8]; 4] = [b"managed", b"sampler", b"surface", b"texture"];

const WARP_SIZE: u32 = 32;

pub fn check(module: &Module) -> Result<()> {
    for items in module.named_tuples("nvvm.annotations") {
        if let [Metadata::Constant(subject), Metadata::Text(key), _] = items
            && let Some(global) = module.symbol_of((*subject).into()).map(|it| &module[it])
            && (global.variable().is_none() || !VARIABLE_KINDS.contains(&&key[..]))
        {
            return Err(global.span.unsupported(format!("the annotation {}", quoted(key))));
        }
    }
    module.symbols().try_for_each(|(_, global)| check_function(module, global))
}

fn check_function(module: &Module, global: &Global) -> Result<()> {
    let Some(function) = global.function() else { return Ok(()) };
    if let Some(size) = module.group_sizes(global)?.subgroup.filter(|&it| it != WARP_SIZE) {
        return Err(global
            .span
            .unsupported(format!("a sub-group of {size} threads, rather than {WARP_SIZE},")));
    }
    let own = [&module.attribute_sets[function.attributes], &function.result];
    check_all(own.into_iter().chain(&function.parameters), global.span)?;
    for instruction in function.body.iter().flat_map(|body| body.instructions.values()) {
        if let Op::Call(call) = &instruction.op {
            let own = [&module.attribute_sets[call.attributes], &call.result];
            check_all(own.into_iter().chain(&call.arguments), instruction.span)?;
        }
    }
    Ok(())
}

fn check_all<'a>(lists: impl Iterator<Item = &'a Attributes>, place: Span) -> Result<()> {
    let is_refused =
        |name: &&str| REFUSED.contains(name) || name.starts_with("nvvm.") && !HONOURED.contains(name);
    match lists.flat_map(|list| &list.0).map(|it| it.name.as_ref()).find(is_refused) {
        Some(name) => Err(place.unsupported(format!("the attribute {}", quoted(name)))),
        None => Ok(()),
    }
}

/// Whether a function flushes subnormal numbers of 32 bits. A mode may flush results, but must flush operands.
pub fn flushes(attributes: &Attributes, place: Span) -> Result<bool> {
    let older = attributes.text("denormal-fp-math-f32").or(attributes.text("denormal-fp-math"));
    let newer = attributes.text("denormal_fpenv").and_then(|modes| modes.rsplit("float:").next());
    let Some(mode) = older.or(newer) else { return Ok(false) };
    let (results, operands) = mode.split_once([',', '|']).unwrap_or((mode, mode));
    match [results, operands].map(|it| it.trim().replace('-', "")).each_ref().map(String::as_str) {
        ["preservesign", "preservesign"] => Ok(true),
        [_, "preservesign" | "positivezero"] => {
            Err(place.unsupported(format!("the denormal mode {}", quoted(mode.trim()))))
        }
        _ => Ok(false),
    }
}
