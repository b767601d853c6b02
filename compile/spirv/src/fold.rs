//! Folds the masks that the analysis decides. What is left of a masked access is a gather, or scatters of lanes that
//! do not overlap.

use ptx_opt_ir::{Access as Plain, Cast, Instruction, Masked, Module, Op, Predicate, Type, Value};
use ptx_opt_lanes::{Access, Edit, Editor, accesses, rewrite};

use crate::types::WORD;

/// How many instructions are looked through for the pointer of one lane.
const MAX_STEPS: u32 = 40;

/// A longer vector is refused later, so its lanes are not compared.
const MAX_LANES: u32 = 16;

pub fn fold_masks(module: &mut Module) {
    for symbol in Vec::from_iter(module.functions().map(|(symbol, _)| symbol)) {
        let function = module[symbol].function().expect("it is a function");
        let mut instructions = function.body.iter().flat_map(|body| body.instructions.values());
        if instructions.any(|it| matches!(it.op, Op::Masked(..))) {
            let accesses = accesses(module, function);
            rewrite(module, symbol, |editor, inst, instruction| {
                fold(editor, instruction, accesses.get(&inst))
            });
        }
    }
}

fn fold(editor: &mut Editor, instruction: &Instruction, access: Option<&Access>) -> Edit {
    let Op::Masked(kind, mut alignment) = instruction.op else { return Edit::Keep };
    let [mut pointer, mut mask, value] = kind.parts(&instruction.operands);
    let ty = editor.type_of(value);
    let (lane, bytes) = (editor.module.types.lane(ty), editor.module.types.width(ty) / 8);
    let replaced = |result| Edit::Remove(kind.is_load().then_some(result));
    if let Some(access) = access {
        if access.live_lanes().next().is_none() {
            return replaced(value);
        }
        let follows = |pair: &[ptx_opt_lanes::Lane]| pair[0].distance_to(pair[1]) == Some(bytes.into());
        if access.is_fully_enabled() && bytes > 0 && access.lanes.windows(2).all(follows) {
            let (start, plain) = (
                lane_of(editor, pointer, 0, MAX_STEPS),
                Plain { alignment: Some(alignment), ..Plain::PLAIN },
            );
            return replaced(match kind.is_load() {
                true => editor.add(Op::Load(plain), ty, &[start]),
                false => editor.add(Op::Store(plain), Type::VOID, &[value, start]),
            });
        }
        if let Some(bits) = access.lanes.iter().map(|lane| lane.is_enabled).collect::<Option<Vec<_>>>() {
            mask = editor.numbers(Type::BIT, bits.into_iter().map(u128::from));
        }
    }
    if !kind.is_scattered() {
        let lanes = editor.module.types.lanes(ty).unwrap_or(1);
        let (pointers, steps) =
            (editor.vector(lanes, editor.type_of(pointer)), editor.numbers(WORD, 0..lanes.into()));
        pointer = editor.add(Op::Offset(lane), pointers, &[pointer, steps]);
        alignment = alignment.min(bytes.next_power_of_two().into());
    }
    if kind.is_load() {
        return replaced(editor.add(Op::Masked(Masked::Gather, alignment), ty, &[pointer, mask, value]));
    }
    // LLVM's highest lane wins, but SPIR-V promises no order within a scatter.
    let (lanes, is_aligned) = (editor.module.types.lanes(ty).unwrap_or(1), alignment >= bytes.into());
    let clashes = match access {
        _ if !kind.is_scattered() || lanes > MAX_LANES => Vec::new(),
        Some(access) => access.clashes(bytes, is_aligned),
        None => Vec::from_iter(1..lanes),
    };
    let masks = match clashes.first() {
        None => vec![mask],
        Some(_) if is_aligned => vec![last_to_each_address(editor, pointer, mask, &clashes)],
        // A lane may overwrite only a part of another, so both must be written.
        Some(&nearest) => in_runs(editor, mask, nearest),
    };
    for mask in masks {
        editor.add(Op::Masked(Masked::Scatter, alignment), Type::VOID, &[value, pointer, mask]);
    }
    Edit::Remove(None)
}

/// The mask without each lane whose address comes again, at one of these distances.
///
/// A lane that is off may have an undefined address, which a `select` stops and an `and` would not.
fn last_to_each_address(editor: &mut Editor, pointers: Value, mask: Value, distances: &[u32]) -> Value {
    let (types, ty) = (&editor.module.types, editor.type_of(pointers));
    let (lanes, width) = (types.lanes(ty).unwrap_or(1), types.width(ty));
    let addresses = editor.cast(Cast::FromPointer, pointers, Type::integer(width));
    let none = editor.number(editor.type_of(mask), 0);
    distances.iter().fold(mask, |kept, &distance| {
        let later = editor.shuffle(addresses, addresses, distance..distance + lanes);
        let is_later_on = editor.shuffle(mask, none, distance..distance + lanes);
        let differs = editor.compare(Predicate::Ne, addresses, later);
        let still_kept = editor.select(kept, differs, none);
        editor.select(is_later_on, still_kept, kept)
    })
}

/// One mask for each run of so many lanes.
fn in_runs(editor: &mut Editor, mask: Value, length: u32) -> Vec<Value> {
    let lanes = editor.module.types.lanes(editor.type_of(mask)).unwrap_or(1);
    let none = editor.number(editor.type_of(mask), 0);
    let run =
        |run| editor.shuffle(mask, none, (0..lanes).map(|at| if at / length == run { at } else { lanes }));
    (0..lanes.div_ceil(length)).map(run).collect()
}

/// Computes it from scalars where it can, so that no vector of pointers is needed.
fn lane_of(editor: &mut Editor, value: Value, lane: u32, steps: u32) -> Value {
    let (types, ty) = (&editor.module.types, editor.type_of(value));
    let (scalar, is_pointer) = (types.lane(ty), types.space(ty).is_some());
    if scalar == ty {
        return value;
    }
    if let Some(member) = value.as_constant().and_then(|it| editor.module.member(it, lane.into())) {
        return member.into();
    }
    let expression = value.as_constant().and_then(|it| match editor.module.constant_kind(it) {
        ptx_opt_ir::ConstantKind::Expression(op, _, operands) => Some((op.clone(), operands.clone())),
        _ => None,
    });
    let source =
        expression.or_else(|| editor.body.producer(value).map(|it| (it.op.clone(), it.operands.to_vec())));
    match source.filter(|_| is_pointer && steps > 0) {
        Some((op @ (Op::Offset(_) | Op::Cast(Cast::ToPointer | Cast::Space)), operands)) => {
            let operands =
                Vec::from_iter(operands.into_iter().map(|it| lane_of(editor, it, lane, steps - 1)));
            editor.add(op, scalar, &operands)
        }
        Some((Op::Shuffle(mask), operands)) if mask[lane as usize].is_some() => {
            let lanes = editor.module.types.lanes(editor.type_of(operands[0])).unwrap_or(1);
            let from = mask[lane as usize].unwrap_or_default();
            lane_of(editor, operands[(from / lanes) as usize], from % lanes, steps - 1)
        }
        Some((Op::InsertElement, operands)) if editor.module.uniform_bits(operands[2]).is_some() => {
            let is_new = editor.module.uniform_bits(operands[2]) == Some(lane.into());
            lane_of(editor, operands[usize::from(is_new)], lane, steps - 1)
        }
        _ => {
            let index = editor.number(WORD, lane.into());
            editor.add(Op::ExtractElement, scalar, &[value, index])
        }
    }
}
