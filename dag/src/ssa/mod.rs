//! A function in SSA form: its DAG, and which register holds which value at each instruction.
//!
//! The registers are never renamed. SSA is a view of them, so there is no out-of-SSA pass.

mod barrier_intervals;
mod blocks;
mod build;
mod cfg;
mod cones;
mod defs_by_value;
mod phis;
mod prune;

use std::cell::OnceCell;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ptx_opt_cfg::index::{Groups, Run};
use ptx_opt_cfg::{Dominators, index};

pub use self::barrier_intervals::BarrierIntervals;
use self::build::BlockState;
pub use self::build::InstBuilder;
pub use self::cfg::{ControlFlowGraph, Inst, Mutability, Register, Use};
pub use self::defs_by_value::DefsByValue;
use crate::{Block, Dag, FactMetadata, Node, Target, Value};

index!(
    /// One definition of a register: a write, a phi, or what it held on entry. A def comes after those that
    /// dominate it.
    Def, "def"
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefKind {
    /// No instruction of this function is responsible for the value.
    Undefined,
    Phi,
    /// A write that [`Ssa::prune`] has deleted. The register keeps what it held.
    PassThrough,
    Inst(Inst),
}

#[derive(Clone, Debug)]
pub struct DefData {
    pub register: Register,
    pub kind: DefKind,
    /// What the register holds afterwards.
    pub value: Value,
    /// What the instruction computes if it runs. It differs from `value` only under a guard.
    pub computed: Value,
    /// The positions that this def dominates.
    pub(crate) scope: std::ops::Range<u32>,
}

/// What became of a reachable instruction.
#[derive(Clone, Copy, Default)]
struct Placement {
    /// Instructions are numbered in a preorder of the dominator tree, so what a def dominates is one range of
    /// positions. `None` for an unreachable instruction, which has no defs and whose uses see none.
    position: Option<u32>,
    defs: Run<Def>,
    guard: PackedOption<Value>,
    effect: PackedOption<Node>,
}

pub struct Ssa<T: Target> {
    pub dag: Dag<T>,
    /// Whether registers were pinned because they would need too many phis.
    pub is_over_budget: bool,
    pub dominators: Dominators,
    pub(crate) cfg: ControlFlowGraph,
    /// For each block, its successors, and its index among each one's predecessors.
    successors: Groups<Block, (Block, usize)>,
    blocks: SecondaryMap<Block, BlockState>,
    /// The reachable instructions, by position.
    order: Vec<Inst>,
    placements: SecondaryMap<Inst, Placement>,
    defs: PrimaryMap<Def, DefData>,
    /// Use-def chains, then def-use chains.
    reaching_defs: SecondaryMap<Use, PackedOption<Def>>,
    users: Groups<Def, (Inst, Use)>,
    incoming: Groups<Def, Def>,
    /// The reverse of `incoming`, once it has been asked for.
    phi_users: OnceCell<Groups<Def, Def>>,
    /// For each register, the positions at which another def starts to reach.
    timelines: Groups<Register, (u32, PackedOption<Def>)>,
}

impl<T: Target> Ssa<T> {
    /// The reachable instructions, each after those that dominate it.
    pub fn insts(&self) -> &[Inst] {
        &self.order
    }

    pub fn mutability(&self, inst: Inst) -> Mutability {
        self.cfg.insts[inst].mutability
    }

    pub fn is_replaceable(&self, inst: Inst) -> bool {
        self.mutability(inst) == Mutability::Replaceable
    }

    /// Forbids any change to an instruction.
    pub fn pin(&mut self, inst: Inst) {
        self.cfg.insts[inst].mutability = Mutability::Pinned;
    }

    /// The bit that says whether a guarded instruction runs.
    pub fn guard(&self, inst: Inst) -> Option<Value> {
        self.placements[inst].guard.expand()
    }

    /// The def of the predicate that guards an instruction.
    pub fn guard_def(&self, inst: Inst) -> Option<Def> {
        self.cfg.insts[inst].guard?;
        self.used_defs(inst).next()
    }

    /// The last effect node that an instruction became.
    pub fn effect(&self, inst: Inst) -> Option<Node> {
        self.placements[inst].effect.expand()
    }

    pub fn metadata(&self, inst: Inst) -> Option<FactMetadata> {
        self.cfg.metadata.get(&inst).copied()
    }

    pub fn def(&self, def: Def) -> &DefData {
        &self.defs[def]
    }

    /// The instruction that writes a def, unless it is a phi or undefined.
    pub fn defining_inst(&self, def: Def) -> Option<Inst> {
        match self.defs[def].kind {
            DefKind::Inst(inst) => Some(inst),
            DefKind::Phi | DefKind::PassThrough | DefKind::Undefined => None,
        }
    }

    pub fn defs(&self) -> impl ExactSizeIterator<Item = Def> + use<T> {
        self.defs.keys()
    }

    /// The defs of an instruction, in the order of its writes.
    pub fn defs_of(&self, inst: Inst) -> impl ExactSizeIterator<Item = Def> + Clone + use<T> {
        self.placements[inst].defs.iter()
    }

    /// The one def of an unguarded instruction that only computes it.
    pub fn plain_result(&self, inst: Inst) -> Option<Def> {
        let mut defs = self.defs_of(inst);
        let is_plain = self.is_replaceable(inst) && self.guard(inst).is_none() && self.effect(inst).is_none();
        if is_plain && defs.len() == 1 { defs.next() } else { None }
    }

    /// The operands of an instruction that are registers. A guard comes first.
    pub fn uses_of(&self, inst: Inst) -> impl ExactSizeIterator<Item = Use> {
        self.cfg.uses_of(inst).iter().map(|&(used, _)| used)
    }

    /// The def that each of those sees.
    pub fn used_defs(&self, inst: Inst) -> impl ExactSizeIterator<Item = Def> {
        self.uses_of(inst).map(|used| self.def_of(used))
    }

    /// The def that a use sees.
    ///
    /// # Panics
    /// If the operand is not a register, or its instruction is unreachable.
    pub fn def_of(&self, used: Use) -> Def {
        self.reaching_def(used).expect("it is a register that a reachable instruction reads")
    }

    /// The same for an operand that need not be a register.
    pub fn reaching_def(&self, operand: Use) -> Option<Def> {
        self.reaching_defs[operand].expand()
    }

    pub fn users(&self, def: Def) -> &[(Inst, Use)] {
        self.users.of(def)
    }

    /// Whether an instruction reads a def, or a phi or a guarded write may pass it on.
    pub fn is_used(&self, def: Def) -> bool {
        !self.users(def).is_empty() || !self.phi_users(def).is_empty()
    }

    /// The earlier defs of the register that a def may pass on: the incoming values of a phi, in the order of the
    /// block's predecessors, or what a guarded write leaves in place.
    pub fn incoming(&self, def: Def) -> &[Def] {
        self.incoming.of(def)
    }

    /// The phis and guarded writes that may pass a def on.
    pub fn phi_users(&self, def: Def) -> &[Def] {
        let phi_users = self.phi_users.get_or_init(|| {
            let mut pairs = Vec::new();
            for later in self.defs() {
                pairs.extend(self.incoming(later).iter().map(|&def| (def, later)));
            }
            Groups::new(self.defs.len(), &pairs)
        });
        phi_users.of(def)
    }

    pub fn register_width(&self, register: Register) -> u32 {
        self.cfg.registers[register].width
    }

    pub fn is_pinned(&self, register: Register) -> bool {
        self.cfg.registers[register].is_pinned
    }

    /// A bound on the instructions' numbers.
    pub fn inst_count(&self) -> usize {
        self.cfg.insts.keys().len()
    }

    /// Whether an instruction could be reached when the DAG was built.
    pub fn is_reachable(&self, inst: Inst) -> bool {
        self.placements[inst].position.is_some()
    }

    pub(crate) fn position(&self, inst: Inst) -> u32 {
        self.placements[inst].position.expect("the instruction is reachable")
    }

    /// The first instruction that runs with a def in its register. The function must not have been pruned.
    pub fn first_inst_with(&self, def: Def) -> Option<Inst> {
        let inst = self.order[self.defs[def].scope.clone().next()? as usize];
        self.reaches(def, inst).then_some(inst)
    }

    /// Whether the def has been made on every path to the instruction.
    pub fn dominates(&self, def: Def, inst: Inst) -> bool {
        self.defs[def].scope.contains(&self.position(inst))
    }

    /// Whether `def` is what its register holds just before `inst`.
    pub fn reaches(&self, def: Def, inst: Inst) -> bool {
        let timeline = self.timelines.of(self.defs[def].register);
        let changes = timeline.partition_point(|&(position, _)| position <= self.position(inst));
        timeline[..changes].last().is_some_and(|&(_, reaching)| reaching.expand() == Some(def))
    }
}
