//! Does the same work on each byte of a word once, on the whole word: SIMD within a register.
//!
//! ```text
//! prmt.b32 %r2, %r1, 0, 0x7770;            shr.u32 %w, %r1, %n;
//! shr.u32 %r3, %r2, %n;                    and.b32 %w, %w, 0x03030303;
//! and.b32 %r4, %r3, 3;              =>     add.u32 %w, %w, 0x7f7f7f7f;
//! add.s32 %r5, %r4, -1;                    xor.b32 %w, %w, 0x80808080;
//! ... and so for the other bytes           prmt.b32 %r5, %w, 0, 0x8880;  ...
//! ```
//!
//! Known bits must show that no carry crosses from one byte to the next, and that a mask hides what a shift brings in.

use std::collections::BTreeMap;

use ptx_opt_dag::{Def, DefsByValue, Inst, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::OperandValue::{self, Immediate};
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::nodes::{NvOp, Op, PermuteMode};
use crate::opcode::Opcode;
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const BYTE_LANES: Pass = Pass { name: "byte-lanes", applies: |_| true, run };

const MAX_STEPS: usize = 6;

/// What is done to each byte.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Right, by this amount.
    Shift(Value),
    And(u8),
    Or(u8),
    Xor(u8),
    /// No byte has its top bit set before.
    Add(u8),
}

/// A word, and the steps that are applied to it.
type Recipe = (Value, SmallVec<[Step; MAX_STEPS]>);

/// A value whose low byte is one byte of what a recipe gives.
#[derive(Clone)]
struct Lane {
    recipe: Recipe,
    index: u32,
    /// The bits of that byte for which it holds.
    valid: u8,
    /// The bits that may be set in any byte of what the recipe gives.
    may_set: u8,
}

/// The instructions that become one byte each of what a recipe gives. The first dominates the others.
struct Group {
    word: Def,
    steps: Vec<(Step, OperandValue)>,
    members: Vec<(Inst, u32)>,
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.features.byte_and_field
        || !context.strategy.changes_widths()
        || find(editor, context.analyses).is_empty()
    {
        return Ok(());
    }
    context.analyses.pin_hazards(editor);
    for group in find(editor, context.analyses) {
        rewrite(editor, context.analyses, &group);
    }
    Ok(())
}

fn rewrite(editor: &mut Editor, Analyses { ssa, dataflow, .. }: &Analyses, group: &Group) {
    let splat = |byte: u8| Immediate(u32::from_le_bytes([byte; 4]).into());
    let mut code = Sequence::new(editor);
    let mut word = ssa.def(group.word).register.into();
    for &(step, amount) in &group.steps {
        word = match step {
            Step::Shift(_) => code.add("shr.u32", &[word, amount]),
            Step::And(byte) => code.add("and.b32", &[word, splat(byte)]),
            Step::Or(byte) => code.add("or.b32", &[word, splat(byte)]),
            Step::Xor(byte) => code.add("xor.b32", &[word, splat(byte)]),
            Step::Add(byte) => {
                let sum = code.add("add.u32", &[word, splat(byte & 0x7f)]);
                code.add("xor.b32", &[sum.into(), splat(byte & 0x80)])
            }
        }
        .into();
    }
    let code = code.finish();
    editor.insert_before(group.members[0].0, code);
    for &(inst, index) in &group.members {
        let data = ssa.def(ssa.plain_result(inst).expect("it has one"));
        let fill = if is_unsigned_byte(dataflow.facts.of(data.value)) { 4 } else { 8 + index };
        let byte = editor.fresh_register(WORD);
        let sources = [word, Immediate(0), Immediate((fill * 0x1110 + index).into())];
        let pick = NewInst::with_result(Opcode::named("prmt.b32"), byte, &sources);
        let result = match ssa.register_width(data.register) {
            WORD => NewInst::copy(WORD, data.register, byte),
            width => NewInst::resize(false, (width, data.register), (WORD, byte)),
        };
        editor.replace(inst, [pick, result]);
        editor.report(inst, reasons::BYTE_LANES, || None);
    }
}

fn is_unsigned_byte(facts: Facts) -> bool {
    facts.unsigned_max() <= u8::MAX.into()
}

fn find(function: &Function, analyses: &Analyses) -> Vec<Group> {
    let Analyses { ssa, dataflow, .. } = analyses;
    let lanes = lanes(analyses);
    let whole_lane = |inst: Inst| {
        let data = ssa.def(ssa.plain_result(inst)?);
        let lane = lanes.get(&data.value)?;
        let facts = dataflow.facts.of(data.value);
        let is_byte = is_unsigned_byte(facts) || facts.sign_bits() + 8 > facts.width();
        let fits = matches!(facts.width(), 16 | 32) && !function.register_type(data.register).is_float();
        (lane.valid == u8::MAX && is_byte && fits).then_some(lane)
    };
    let mut candidates = BTreeMap::<_, Vec<(Inst, u32)>>::new();
    for &inst in ssa.insts() {
        let Some(lane) = whole_lane(inst).filter(|lane| !lane.recipe.1.is_empty()) else { continue };
        let goes_on = |&(user, _): &(Inst, _)| {
            whole_lane(user).is_some_and(|next| next.recipe.1.len() > lane.recipe.1.len())
        };
        if !ssa.defs_of(inst).all(|def| ssa.users(def).iter().all(goes_on)) {
            candidates.entry((ssa.block_of(inst), &lane.recipe)).or_default().push((inst, lane.index));
        }
    }
    candidates.retain(|_, members| members.len() > 2);
    if candidates.is_empty() {
        return Vec::new();
    }
    let defs = DefsByValue::new(ssa);
    let group = |((_, recipe), members)| profitable_group(function, analyses, &defs, recipe, members);
    candidates.into_iter().filter_map(group).collect()
}

fn profitable_group(
    function: &Function,
    analyses: &Analyses,
    defs: &DefsByValue,
    (word, steps): &Recipe,
    members: Vec<(Inst, u32)>,
) -> Option<Group> {
    let ssa = &analyses.ssa;
    let read =
        |value| defs.of(value).find(|&def| analyses.register_at(function, def, members[0].0).is_some());
    let mut kept = vec![read(*word)?];
    let mut operands = Vec::new();
    for &step in steps {
        let mut amount = Immediate(0);
        if let Step::Shift(value) = step {
            amount = match ssa.dag.as_constant(value) {
                Some(bits) => Immediate(bits as u64),
                None => {
                    kept.push(read(value)?);
                    ssa.def(kept[kept.len() - 1]).register.into()
                }
            };
        }
        operands.push((step, amount));
    }
    let roots = Vec::from_iter(members.iter().map(|&(inst, _)| inst));
    let freed: u32 =
        ssa.exclusive_cone(&roots, &kept).iter().chain(&roots).map(|&it| analyses.inst_costs[it]).sum();
    let sums = steps.iter().filter(|step| matches!(step, Step::Add(_))).count();
    let added = (steps.len() + sums + members.len()) as u32 * ONE;
    // `ptxas` merges some of the original's instructions, which the costs do not show.
    (added * 3 <= freed * 2).then_some(Group { word: kept[0], steps: operands, members })
}

fn lanes(Analyses { ssa, dataflow, .. }: &Analyses) -> FxHashMap<Value, Lane> {
    let dag = &ssa.dag;
    let mut lanes = FxHashMap::<Value, Lane>::default();
    for value in dag.values() {
        let Some((op, operands)) = dag.as_pure(value) else { continue };
        let lane = match (byte_of_word(op, operands, |it| dag.as_constant(it)), op) {
            (Some((word, index)), _) if dag.width(word) == WORD && dag.width(value) >= 8 => {
                Some(Lane { recipe: (word, SmallVec::new()), index, valid: u8::MAX, may_set: u8::MAX })
            }
            _ if lanes.is_empty() || dag.width(value) < 8 => None,
            (_, Op::ZExt | Op::SExt) => lanes.get(&operands[0]).cloned(),
            (_, Op::And | Op::Or | Op::Xor | Op::Add | Op::LShr) => {
                let swaps = op.is_commutative() && dag.as_constant(operands[0]).is_some();
                let [own, other] = [swaps, !swaps].map(|second| operands[usize::from(second)]);
                lanes.get(&own).and_then(|lane| lane.then(op, other, dataflow.facts.of(other)))
            }
            _ => None,
        };
        // A truncation of a lane is that lane, not the low byte of a new word.
        let truncated = match (op, operands) {
            (Op::Extract, &[wide, offset]) if dag.as_constant(offset) == Some(0) && dag.width(value) >= 8 => {
                lanes.get(&wide).cloned()
            }
            _ => None,
        };
        if let Some(lane) = truncated.or(lane) {
            lanes.insert(value, lane);
        }
    }
    lanes
}

/// The word and the index of the byte that an operation has as its low byte.
fn byte_of_word(
    op: Op,
    operands: &[Value],
    constant: impl Fn(Value) -> Option<u128>,
) -> Option<(Value, u32)> {
    let position = match op {
        Op::Target(NvOp::Permute(PermuteMode::Nibbles)) => 8 * (constant(operands[2])? & 15),
        Op::Target(NvOp::FieldExtract { .. }) if constant(operands[2])? == 8 => constant(operands[1])?,
        Op::Extract => constant(operands[1])?,
        _ => return None,
    };
    (position % 8 == 0 && position < WORD.into()).then_some((operands[0], position as u32 / 8))
}

impl Lane {
    /// After an operation on it and another value, given the facts of that.
    fn then(&self, op: Op, other: Value, others: Facts) -> Option<Self> {
        let Self { valid, may_set, .. } = *self;
        let byte = others.as_constant().map(|bits| bits as u8);
        let (step, valid, may_set) = match (op, byte) {
            _ if self.recipe.1.len() == MAX_STEPS => return None,
            (Op::LShr, _) if valid == u8::MAX && others.unsigned_max() < 8 && others.width() == WORD => {
                (Step::Shift(other), valid >> others.unsigned_max(), u8::MAX)
            }
            (Op::And, Some(byte)) => (Step::And(byte), valid | !byte, may_set & byte),
            (Op::Or, Some(byte)) => (Step::Or(byte), valid | byte, may_set | byte),
            (Op::Xor, Some(byte)) => (Step::Xor(byte), valid, may_set | byte),
            (Op::Add, Some(byte)) if valid == u8::MAX && may_set < 0x80 => (Step::Add(byte), valid, u8::MAX),
            _ => return None,
        };
        let mut recipe = self.recipe.clone();
        recipe.1.push(step);
        Some(Self { recipe, index: self.index, valid, may_set })
    }
}
