//! Turns gathers and scatters into the intrinsics of Hexagon's HVX, with 128-byte vectors, where that is proved right.
//! It also spells in another way the vector code that LLVM 22 compiles wrongly for HVX.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod code;
mod features;
mod masks;
mod plan;
mod scratch;
mod unconverted;
mod vectors;
mod vtcm;

use ptx_opt_ir::{Definition, Module, Op, Result, Span, Symbol, Value, quoted};
use ptx_opt_lanes::{Edit, accesses, rewrite};
use rustc_hash::FxHashMap;

use self::plan::Plan;
use self::scratch::Scratch;
pub use self::vtcm::Vtcm;

const TRIPLE: &str = "hexagon-unknown-linux-musl";
const DATA_LAYOUT: &str = "e-m:e-p:32:32:32-a:0-n16:32-i64:64:64-i32:32:32-i16:16:16-i1:8:8-f32:32:32-f64:64:64-\
                           v32:32:32-v64:64:64-v512:512:512-v1024:1024:1024-v2048:2048:2048";

/// The attributes that limit which memory a function touches, and how.
const MEMORY_PROMISES: [&str; 8] = [
    "nosync",
    "memory",
    "readnone",
    "readonly",
    "writeonly",
    "argmemonly",
    "inaccessiblemem_or_argmemonly",
    "speculatable",
];

/// What became of one gather or scatter.
pub struct Remark {
    pub span: Span,
    pub text: String,
}

/// Makes it a module for Hexagon, unless it is for another machine.
pub fn convert(module: &mut Module, vtcm: &Vtcm) -> Result<Vec<Remark>> {
    let triple = module.triple.clone().filter(|it| !it.is_empty()).unwrap_or(TRIPLE.into());
    if !triple.starts_with("hexagon") {
        return Err(Span::default().error(format!("this module is for {}, not for Hexagon", quoted(triple))));
    }
    module.retarget(&triple, DATA_LAYOUT)?;
    let (mut remarks, mut has_changed) = (Vec::new(), false);
    for symbol in Vec::from_iter(module.functions().map(|(symbol, _)| symbol)) {
        let plans = plan_function(module, symbol, vtcm, &mut remarks);
        let scratch = plans.values().any(|plan| plan.is_gather).then(|| Scratch::of(module)).transpose()?;
        masks::check(module, symbol)?;
        rewrite(module, symbol, |editor, inst, instruction| match plans.get(&inst) {
            Some(plan) => Edit::Remove(code::convert(editor, plan, &instruction.operands, scratch)),
            None => unconverted::respell(editor, instruction),
        });
        masks::respell(module, symbol);
        rewrite(module, symbol, |editor, _, instruction| vectors::respell(editor, instruction));
        plans.values().for_each(|plan| forget_promises(module, symbol, plan.root));
        has_changed |= !plans.is_empty();
    }
    // Their callers too now claim and write the scratch vector, or run assembly.
    for attributes in module.attribute_sets.values_mut().filter(|_| has_changed) {
        attributes.0.retain(|it| !MEMORY_PROMISES.contains(&&*it.name));
    }
    remarks.sort_by_key(|it| it.span.start);
    Ok(remarks)
}

fn plan_function(
    module: &Module,
    symbol: Symbol,
    vtcm: &Vtcm,
    remarks: &mut Vec<Remark>,
) -> FxHashMap<ptx_opt_ir::Inst, Plan> {
    let (function, mut plans) = (module[symbol].function().expect("it is a function"), FxHashMap::default());
    let accesses = accesses(module, function);
    for (inst, instruction) in function.body.iter().flat_map(|body| body.instructions.iter()) {
        let (&Op::Masked(kind, _), span) = (&instruction.op, instruction.span) else { continue };
        if kind.is_scattered() {
            let outcome = match Plan::new(module, symbol, vtcm, instruction, accesses.get(&inst)) {
                Ok(plan) => format!("becomes {}", plans.entry(inst).or_insert(plan)),
                Err(reason) => format!("stays, because {reason}"),
            };
            remarks.push(Remark { span, text: format!("this {} {outcome}", kind.name()) });
        }
    }
    plans
}

/// The root now becomes a number, and a scatter ends by reading from it.
fn forget_promises(module: &mut Module, symbol: Symbol, root: Value) {
    if let (Definition::Function(function), Value::Parameter(number)) = (&mut module[symbol].definition, root)
    {
        function.parameters[number as usize]
            .0
            .retain(|it| !matches!(&*it.name, "nocapture" | "captures" | "writeonly"));
    }
}
