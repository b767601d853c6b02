//! Gives a kernel a copy without masks, for the blocks whose tile lies wholly below the bound: all but the last.
//!
//! ```text
//! shl.b32 %r2, %ctaid, 10;                     ...
//! or.b32 %r3, %r2, %tid;                       max.s32 %t, %n, %r2;   sub.s32 %room, %t, %r2;
//! ...                                          setp.gt.u32 %is_full, %room, 1023;
//! setp.lt.s32 %p1, %r3, %n;             =>     @%is_full bra FULL;
//! @%p1 ld.global.f32 %f1, [%rd1];              setp.lt.s32 %p1, %r3, %n;
//! ...                                          ...
//!                                          FULL:
//!                                              mov.pred %p1, 1;
//!                                              ...
//! ```
//!
//! The test is the same for every thread of a block, so the copy may have barriers; `convergence.rs` checks that.

use ptx_opt_dag::{Def, DefKind, DefsByValue, Inst, NodeKind, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::OperandValue::{self, Immediate};
use crate::function::{Editor, Function, Metadata, NewInst, Predicate, Sequence};
use crate::nodes::{Input, SpecialRegister};
use crate::opcode::{FloatRole, Operation};
use crate::passes::bounds_checks::{Check, check};
use crate::passes::{Pass, PassContext};
use crate::reasons;
use crate::remarks::Evidence;
use crate::report::Unanalysed;

pub(crate) const FULL_TILES: Pass = Pass { name: "full-tiles", applies: has_many_masks, run };

const LEAST_MASKS: usize = 4;
const GREATEST_TILE: u128 = 1 << 16;
const COST_OF_TEST: u32 = 4 * ONE;
/// The copy doubles what `ptxas` has to do, so it must save this share of what the kernel executes.
const LEAST_SHARE_SAVED: f32 = 0.08;
/// How many operations deep a value is shown to be the same throughout a block.
const MAX_DEPTH: u32 = 6;

/// A sum of values that are the same throughout a block, each with its factor.
type Start = Vec<(Value, u64)>;

/// Checks of one bound, whose indices are a start plus up to `last`.
#[derive(Default)]
struct Tile {
    checks: Vec<Check>,
    last: u128,
}

fn has_many_masks(function: &Function) -> bool {
    let is_masked = |&inst: &Inst| {
        let data = function.inst(inst);
        data.guard.is_some() && data.opcode.access_stem.is_some()
    };
    function.signature.is_kernel
        && function.clone_count == 0
        && function.insts().filter(is_masked).nth(LEAST_MASKS - 1).is_some()
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    let analyses = &mut *context.analyses;
    if !context.strategy.guesses() || !analyses.loops.forest.is_empty() {
        return Ok(());
    }
    let entry = analyses.ssa.straight_line_regions().swap_remove(0);
    if let Some((start, tile)) = greatest_tile(editor, analyses, &entry)
        && pays(analyses, &tile)
        && !stores_twice(editor, analyses)
        && !analyses.pin_hazards(editor).keeps_structure
    {
        version(editor, analyses, &entry, &start, &tile);
    }
    Ok(())
}

fn greatest_tile(function: &Function, analyses: &Analyses, entry: &[Inst]) -> Option<(Start, Tile)> {
    let ssa = &analyses.ssa;
    let mut tiles = FxHashMap::<_, Tile>::default();
    for check in entry.iter().filter_map(|&inst| check(function, analyses, inst)) {
        let bound = ssa.def(check.bound).value;
        if ssa.dag.width(bound) == WORD
            && varies_between_blocks(analyses, bound, MAX_DEPTH).is_some()
            && only_enables_accesses(function, analyses, &check)
            && let Some((start, last)) = split_index(analyses, ssa.def(check.index).value)
        {
            let tile = tiles.entry((start, bound, check.is_signed)).or_default();
            tile.checks.push(check);
            tile.last = tile.last.max(last);
        }
    }
    let greatest = tiles.into_iter().max_by_key(|(_, tile)| (tile.checks.len(), tile.checks[0].inst));
    greatest.map(|((start, ..), tile)| (start, tile))
}

/// Whether the mask only lets loads and stores run, and the loads leave a constant otherwise. Any other use could be a choice
/// between floats or a reader of a product, without which `ptxas` would fuse.
fn only_enables_accesses(function: &Function, analyses: &Analyses, check: &Check) -> bool {
    let ssa = &analyses.ssa;
    let is_filler = |&old: &Def| {
        ssa.def(old).kind == DefKind::Undefined || ssa.dag.as_constant(ssa.def(old).value).is_some()
    };
    let is_enabled = |&(user, _): &(Inst, _)| {
        matches!(function.inst(user).opcode.operation(), Some(Operation::Load(..) | Operation::Store(..)))
            && function.guard(user).is_some_and(|guard| guard.runs_if != check.is_negated)
            && ssa.defs_of(user).all(|def| ssa.incoming(def).iter().all(is_filler))
    };
    ssa.defs_of(check.inst)
        .all(|mask| ssa.phi_users(mask).is_empty() && ssa.users(mask).iter().all(is_enabled))
}

/// Without its mask, the later of two stores to one address would make the earlier dead, and so take a reader from a product.
fn stores_twice(function: &Function, Analyses { ssa, dataflow, .. }: &Analyses) -> bool {
    let is_store =
        |&&inst: &&Inst| matches!(function.inst(inst).opcode.operation(), Some(Operation::Store(..)));
    let mut seen = FxHashSet::default();
    let addresses = ssa.insts().iter().filter(is_store).filter_map(|&inst| ssa.effect(inst));
    addresses
        .filter_map(|node| dataflow.affine.of(ssa.dag.own_operands(node)[0]))
        .any(|it| !seen.insert((it.base, it.offset)))
}

/// An index as the start of its block's tile, plus at most a small number.
fn split_index(analyses: &Analyses, index: Value) -> Option<(Start, u128)> {
    let Analyses { ssa, dataflow, .. } = analyses;
    let constant = |bits: u64| Facts::constant(WORD, (bits as u32).into());
    let mut within = constant(dataflow.affine.of(index)?.offset as u64);
    let mut start = Vec::new();
    let mut has_block_index = false;
    for (atom, factor) in dataflow.affine.terms(index) {
        if ssa.dag.width(atom) != WORD {
            return None;
        }
        match varies_between_blocks(analyses, atom, MAX_DEPTH) {
            Some(varies) => {
                has_block_index |= varies;
                start.push((atom, factor));
            }
            None => within = within + dataflow.facts.of(atom) * constant(factor),
        }
    }
    // With one tile for all blocks, nothing says that it is usually full.
    (has_block_index && within.unsigned_max() < GREATEST_TILE).then_some((start, within.unsigned_max()))
}

/// `None` if the value may differ within a block.
fn varies_between_blocks(analyses: &Analyses, value: Value, depth: u32) -> Option<bool> {
    let dag = &analyses.ssa.dag;
    let node = dag.node(value);
    match dag.kind(node) {
        NodeKind::Constant(_) => Some(false),
        NodeKind::Input(Input::Special { register, .. }) => match register {
            SpecialRegister::BlockIndex(_) => Some(true),
            SpecialRegister::BlockSize(_) | SpecialRegister::GridSize(_) => Some(false),
            _ => None,
        },
        NodeKind::Effect(effect) => effect.as_load()?.0.field.map(|_| false),
        NodeKind::Pure(_) if depth > 0 => (dag.operands(node).iter()).try_fold(false, |any, &operand| {
            Some(any | varies_between_blocks(analyses, operand, depth - 1)?)
        }),
        _ => None,
    }
}

/// Each mask goes, and with it the value that each load leaves in place, of which one instruction clears two.
fn pays(analyses: &Analyses, tile: &Tile) -> bool {
    let ssa = &analyses.ssa;
    let masks = tile.checks.iter().flat_map(|check| ssa.defs_of(check.inst));
    let loaded = masks.flat_map(|mask| ssa.users(mask)).map(|&(user, _)| ssa.defs_of(user).len() as u32);
    let saved = ONE * tile.checks.len() as u32 + ONE / 2 * loaded.sum::<u32>();
    tile.checks.len() >= LEAST_MASKS
        && saved.saturating_sub(COST_OF_TEST) as f32
            >= LEAST_SHARE_SAVED * analyses.executed_cost(ssa.insts())
}

fn version(
    editor: &mut Editor,
    analyses: &Analyses,
    entry: &[Inst],
    start: &Start,
    tile: &Tile,
) -> Option<()> {
    let ssa = &analyses.ssa;
    let Check { inst: first, bound, is_signed, .. } = tile.checks[0];
    let last = editor.insts().last()?;
    let earlier = &entry[..entry.iter().position(|&inst| inst == first)?];
    let is_in_place = |&inst: &Inst| ssa.layout_index(inst) < ssa.layout_index(first);
    // The test ends a block, and so could come between a product and its sum.
    let is_product = |&inst: &Inst| editor.inst(inst).opcode.roles.float == Some(FloatRole::Product);
    let can_change = |check: &Check| ssa.is_replaceable(check.inst) && !is_in_place(&check.inst);
    // A branch from the copy to any other code before it would lead back into the original.
    if ssa.layout_index(first) as usize != earlier.len()
        || !earlier.iter().all(is_in_place)
        || earlier.iter().any(is_product)
        || !tile.checks.iter().all(can_change)
    {
        return None;
    }
    let defs = DefsByValue::new(ssa);
    let register = |value| defs.of(value).find_map(|def| analyses.register_at(editor, def, first));
    let terms =
        start.iter().map(|&(atom, factor)| Some((register(atom)?, factor))).collect::<Option<Vec<_>>>()?;

    let copy = editor.clone_region(first, last)?;
    let mut code = Sequence::new(editor);
    let start = terms.into_iter().fold(Immediate(0), |sum, (atom, factor)| -> OperandValue {
        code.add("mad.lo.s32", &[atom.into(), Immediate(factor), sum]).into()
    });
    let greater =
        code.add(if is_signed { "max.s32" } else { "max.u32" }, &[ssa.def(bound).register.into(), start]);
    let room = code.add("sub.s32", &[greater.into(), start]);
    let is_full = code.add("setp.gt.u32", &[room.into(), Immediate(tile.last as u64)]);
    let mut code = code.finish();
    code.push(NewInst::branch(copy.entry).guarded(Some(Predicate::when(is_full))));
    let test = editor.insert_before(first, code);
    editor.attach(first, Metadata::Cold);
    editor.count(reasons::FULL_TILE);
    test.iter().for_each(|inst| editor.remark(inst, reasons::FULL_TILE, || None));
    for check in &tile.checks {
        let inst = copy.insts[&check.inst];
        let mask = editor.written_registers(inst).next().expect("it has one");
        editor.replace(inst, [NewInst::copy(1, mask, Immediate((!check.is_negated).into()))]);
        let text = "this copy runs only where the whole tile lies below the bound";
        editor.remark(inst, reasons::CONSTANT, || [Evidence::Stated { text, source: None }]);
    }
    Some(())
}
