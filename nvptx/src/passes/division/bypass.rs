//! Finds the diamonds in which one arm divides in 32 bits, and the other in 64 or not at all.

use ptx_opt_dag::{Block, Inst, Mutability, NodeKind, Ssa, Value};

use crate::analyses::Analyses;
use crate::cost::{WORD, division};
use crate::function::Function;
use crate::nodes::Nvptx;
use crate::opcode::Control;

/// An arm is a few blocks: the division, and any that only jump.
const MAX_BLOCKS: usize = 4;

pub(super) struct Bypass {
    pub branch: Inst,
    /// Whether the branch's guard passes on the way to the fast arm.
    pub is_fast_if: bool,
    pub fast: Arm,
    pub slow: Arm,
    pub join: Block,
}

/// Straight-line code that only computes.
pub(super) struct Arm {
    pub insts: Vec<Inst>,
    /// Its index among the predecessors of the join.
    pub index: usize,
    join: Block,
}

impl Arm {
    /// What it passes to a phi of the join.
    pub fn incoming(&self, ssa: &Ssa<Nvptx>, phi: Value) -> Value {
        ssa.dag.operands(ssa.dag.node(phi))[self.index]
    }

    pub fn widest_division(&self, function: &Function) -> Option<u32> {
        self.insts.iter().filter_map(|&inst| Some(division(function, inst)?.1)).max()
    }
}

/// In the order of the dominator tree.
pub(super) fn find(function: &Function, Analyses { ssa, .. }: &Analyses) -> Vec<Bypass> {
    ssa.blocks().iter().filter_map(|&head| bypass_at(function, ssa, head)).collect()
}

fn bypass_at(function: &Function, ssa: &Ssa<Nvptx>, head: Block) -> Option<Bypass> {
    let &[mut to_fast, mut to_slow] = ssa.successors(head) else { return None };
    let mut fast = arm(function, ssa, to_fast)?;
    let mut slow = arm(function, ssa, to_slow)?;
    if fast.widest_division(function) != Some(WORD) {
        std::mem::swap(&mut fast, &mut slow);
        std::mem::swap(&mut to_fast, &mut to_slow);
    }
    let (branch, is_fast_if) = ssa.edge_condition(head, to_fast.0)?;
    let is_bypass = fast.join == slow.join
        && ssa.dominators.precedes(head, fast.join)
        && fast.widest_division(function) == Some(WORD)
        && slow.widest_division(function) != Some(WORD)
        && is_plain_branch(function, ssa, branch);
    is_bypass.then_some(Bypass { branch, is_fast_if, join: fast.join, fast, slow })
}

fn arm(function: &Function, ssa: &Ssa<Nvptx>, mut edge: (Block, usize)) -> Option<Arm> {
    let mut insts = Vec::new();
    for _ in 0..=MAX_BLOCKS {
        let (block, index) = edge;
        if ssa.predecessors(block).len() > 1 {
            return Some(Arm { insts, index, join: block });
        }
        let &[next] = ssa.successors(block) else { return None };
        let is_plain =
            |&inst: &Inst| only_computes(function, ssa, inst) || is_plain_branch(function, ssa, inst);
        if !ssa.insts_of(block).iter().all(is_plain) {
            return None;
        }
        insts.extend(ssa.insts_of(block));
        edge = next;
    }
    None
}

/// Whether it can run where it did not, or not at all, with no effect but on its registers.
fn only_computes(function: &Function, ssa: &Ssa<Nvptx>, inst: Inst) -> bool {
    let loads_parameter = |node| match ssa.dag.kind(node) {
        NodeKind::Effect(effect) => effect.as_load().is_some_and(|(load, _)| load.field.is_some()),
        _ => false,
    };
    ssa.is_replaceable(inst)
        && ssa.effect(inst).is_none_or(loads_parameter)
        && !function.inst(inst).follows_pragma
}

/// A pragma before it might pass to the next instruction.
fn is_plain_branch(function: &Function, ssa: &Ssa<Nvptx>, inst: Inst) -> bool {
    let data = function.inst(inst);
    data.control() == Control::Branch && ssa.mutability(inst) != Mutability::Pinned && !data.follows_pragma
}
