//! The basic blocks that `ptxas` sees, and the loops that it may unroll.

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Def, DefKind, Inst, Loop};

use super::Hazards;
use super::paths::DefSet;
use crate::function::OperandValue;
use crate::nodes::{NvOp, Op};
use crate::opcode::{Control, FloatRole, Meaning, Operation};

/// A number for each block, in the order of the function's instructions.
pub(super) struct MachineBlocks {
    numbers: SecondaryMap<Inst, usize>,
    count: usize,
}

impl MachineBlocks {
    pub fn containing(&self, inst: Inst) -> usize {
        self.numbers[inst]
    }
}

impl Hazards<'_> {
    pub(super) fn blocks(&self) -> MachineBlocks {
        let mut blocks = MachineBlocks { numbers: SecondaryMap::new(), count: 0 };
        for region in self.ssa.straight_line_regions() {
            for inst in region {
                let own_block = usize::from(self.expands_to_branch(inst));
                blocks.numbers[inst] = blocks.count + own_block;
                // A region goes on after a guarded `ret` or `exit`, since that leads to no other block.
                let may_leave = matches!(self.function.inst(inst).control(), Control::Return | Control::Exit)
                    && self.ssa.guard(inst).is_some();
                blocks.count += 2 * own_block + usize::from(may_leave);
            }
            blocks.count += 1;
        }
        blocks
    }

    pub(super) fn expands_to_branch(&self, inst: Inst) -> bool {
        let is_guarded = self.ssa.guard(inst).is_some();
        match self.meaning(inst) {
            Meaning::Modelled(Operation::Node(Op::SDiv | Op::SRem)) => true,
            Meaning::Modelled(Operation::Node(Op::UDiv | Op::URem)) => {
                is_guarded || self.function.sources(inst)[0].ty.width != 32
            }
            Meaning::Modelled(Operation::Count(Op::Target(NvOp::FindTopBit { .. }))) => {
                self.function.sources(inst)[0].ty.width == 64
            }
            Meaning::Modelled(Operation::Load(..) | Operation::Store(..)) => is_guarded,
            _ => false,
        }
    }

    /// The instructions in the blocks that lie between a value and a user on these paths. Without them, `ptxas` could
    /// merge the blocks at both ends. `None` if unrolling could do that, which any change to a loop may bring about. The
    /// same goes for a decided branch: whether `ptxas` folds it before it fuses depends on what else it finds to fold.
    pub(super) fn separating_blocks(&self, paths: &DefSet) -> Option<Vec<Inst>> {
        let ssa = self.ssa;
        let blocks = self.blocks();
        let mut sources = SecondaryMap::<Def, Option<usize>>::new();
        // For each block, the furthest one that a value from it is read in.
        let mut reach = vec![0; blocks.count];
        for def in paths.iter() {
            let incoming = || ssa.incoming(def).iter().copied().filter(|&it| paths.contains(it));
            if incoming().any(|earlier| earlier > def) {
                return None;
            }
            let own = match ssa.def(def).kind {
                DefKind::Inst(inst) => Some(blocks.containing(inst)),
                DefKind::Phi | DefKind::PassThrough | DefKind::Undefined => None,
            };
            sources[def] = incoming().filter_map(|earlier| sources[earlier]).chain(own).min();
            let Some(source) = sources[def] else { continue };
            for &(user, _) in ssa.users(def) {
                reach[source] = reach[source].max(blocks.containing(user));
            }
        }
        let crosses_blocks = reach.iter().enumerate().any(|(source, &user)| source < user);
        if crosses_blocks && self.has_counted_loop() {
            return None;
        }
        let mut furthest = 0;
        let is_between = Vec::from_iter(reach.iter().enumerate().map(|(block, &user)| {
            let is_passed_over = block < furthest;
            furthest = furthest.max(user);
            is_passed_over
        }));
        let is_on_the_way = |inst: Inst| {
            let block = blocks.containing(inst);
            is_between[block] || reach[block] > block
        };
        if ssa.insts().iter().any(|&inst| is_on_the_way(inst) && self.is_decided_branch(inst)) {
            return None;
        }
        Some(ssa.insts().iter().copied().filter(|&inst| is_between[blocks.containing(inst)]).collect())
    }

    fn is_decided_branch(&self, inst: Inst) -> bool {
        let is_decided = |guard| self.is_constant(guard) || self.analysis.flow_facts.guard(inst).is_some();
        self.function.inst(inst).control() != Control::Next
            && self.ssa.guard_def(inst).is_some_and(is_decided)
            || self.branch_index(inst).is_some_and(|index| self.is_constant(index))
    }

    /// Whether a product or an approximation has an operand that is a constant in each trip of an unrolled loop.
    pub(super) fn unrolling_shows_constants(&self, floats: &[Inst]) -> bool {
        let can_fold = |&&inst: &&Inst| {
            self.role(inst) == Some(FloatRole::Product)
                || self.function.inst(inst).opcode.roles.is_approximate
        };
        let foldable = Vec::from_iter(floats.iter().filter(can_fold).copied());
        !foldable.is_empty()
            && self.has_counted_loop()
            && self
                .operands(&foldable)
                .into_iter()
                .any(|def| !self.varying().contains(def) && self.counters().contains(def))
    }

    /// Whether `ptxas` could come to know how often some loop runs.
    pub(super) fn has_counted_loop(&self) -> bool {
        *self.has_counted_loop.get_or_init(|| {
            let mut tests = self.latch_branches().filter_map(|(_, branch)| self.ssa.guard_def(branch));
            tests.any(|test| !self.varying().contains(test))
        })
    }

    /// Each branch that decides whether a loop goes round again.
    pub(super) fn latch_branches(&self) -> impl Iterator<Item = (Loop, Inst)> {
        self.loops.forest.iter().flat_map(move |(own, data)| {
            data.latches
                .iter()
                .filter_map(move |&latch| Some((own, self.ssa.latch_branch(latch, data.header)?)))
        })
    }

    /// The defs that depend on a loop's phis.
    pub(super) fn counters(&self) -> &DefSet {
        self.counters.get_or_init(|| {
            let comes_round = |&def: &Def| self.ssa.incoming(def).iter().any(|&later| later > def);
            self.forward(self.ssa.defs().filter(comes_round).collect(), |_| true)
        })
    }

    /// The defs that depend on the launch or on memory.
    fn varying(&self) -> &DefSet {
        self.varying.get_or_init(|| {
            let is_input = |inst: Inst| match self.meaning(inst) {
                Meaning::Modelled(Operation::Load(..)) | Meaning::Opaque(None) => true,
                _ => (self.function.sources(inst).iter())
                    .any(|source| matches!(source.value, OperandValue::Special(_) | OperandValue::Unknown)),
            };
            let is_unknown = |inst| !self.ssa.defs_of(inst).all(|def| self.is_constant(def));
            let inputs =
                Vec::from_iter(self.ssa.insts().iter().copied().filter(|&it| is_input(it) && is_unknown(it)));
            self.forward(self.results(&inputs), is_unknown)
        })
    }
}
