//! What a whole function costs, and whether a new version of it is worth having.

use std::fmt;

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_cfg::index::filled;
use ptx_opt_dag::{Block, Inst, Liveness, Selection, Ssa};
use ptx_opt_syntax::Space;

use super::instruction::{Costs, ONE, WORD};
use crate::analyses::Analyses;
use crate::function::{Function, Metadata};
use crate::lift::lift;
use crate::nodes::{Nvptx, Op};
use crate::opcode::Operation;

// Any change makes `ptxas` allocate registers anew, which moves the work in a loop by a few percent either way, and
// more so in a long one. So a function with loops is changed only if that promises enough.
const LEAST_SHARE_SAVED: f32 = 0.015;
const LEAST_SHARE_SAVED_WITH_LONG_LOOPS: f32 = 0.045;
/// No estimate says which of several loops the time goes to. So it is also enough to save this share of any one, if the
/// whole does not look much worse.
const LEAST_SHARE_OF_ONE_LOOP: f32 = 0.1;
const MOST_SHARE_LOST: f32 = 0.05;
/// Such noise grows with the trips, and a gain before the loops does not. So their cost counts this many times.
const WEIGHT_OF_LOOPS: f32 = 2.0;
/// What share of the executed cost the same share of more register pressure is worth.
const COST_OF_PRESSURE: f32 = 0.6;
/// In machine instructions, for all the loops of a function together.
const LONG_LOOPS: u32 = 100;

/// Roughly how many machine instructions a function has.
pub fn static_size(function: &Function) -> u32 {
    const CALL: u32 = 8 * ONE;
    let ssa = lift(function);
    let mut routines = Vec::new();
    let mut size = 0;
    for &inst in ssa.insts() {
        // Each kind of long division is one routine, however often it is called.
        match long_division(function, inst) {
            Some(op) if routines.contains(&op) => size += CALL,
            Some(op) => {
                routines.push(op);
                size += CALL + cost(function, &ssa, inst);
            }
            None => size += cost(function, &ssa, inst),
        }
    }
    size / ONE
}

/// Whether a branch hardly ever leads to a block: it traps, or is the slow way of a division bypass.
pub(crate) fn is_cold(function: &Function, ssa: &Ssa<Nvptx>, block: Block) -> bool {
    const LONGEST: usize = 8;
    let insts = ssa.insts_of(block);
    if insts.len() > LONGEST {
        return function.metadata(insts[0]).contains(&Metadata::Cold);
    }
    let divides_low_words = |&other: &Block| {
        let mut values =
            ssa.insts_of(other).iter().flat_map(|&inst| ssa.defs_of(inst)).map(|def| ssa.def(def).value);
        values.any(|value| match ssa.dag.as_pure(value) {
            Some((Op::UDiv | Op::URem, &[_, divisor])) => {
                matches!(ssa.dag.as_pure(divisor), Some((Op::Extract, _)))
            }
            _ => false,
        })
    };
    let is_marked = |&inst: &Inst| {
        function.inst(inst).opcode.roles.traps || function.metadata(inst).contains(&Metadata::Cold)
    };
    let only_computes = |arm| {
        let insts = ssa.insts_of(arm);
        insts.len() <= 2 * LONGEST
            && insts.iter().all(|&inst| ssa.is_replaceable(inst) || function.inst(inst).may_jump)
    };
    let joins_bypass = |&(join, _): &(Block, usize)| match ssa.predecessors(join) {
        [a, b] => {
            only_computes(*a) && only_computes(*b) && divides_low_words(if *a == block { b } else { a })
        }
        _ => false,
    };
    insts.iter().any(is_marked) || matches!(ssa.successors(block), [only] if joins_bypass(only))
}

/// Whether a branch in a loop skips a block that is only just too long for `ptxas` to predicate. Any shorter, and it would be
/// issued in every trip.
pub(crate) fn is_nearly_predicated(Analyses { ssa, loops, inst_costs, .. }: &Analyses, block: Block) -> bool {
    const LENGTHS: std::ops::Range<u32> = 18..26;
    let (&[head], &[(join, _)]) = (ssa.predecessors(block), ssa.successors(block)) else { return false };
    let insts = ssa.insts_of(block);
    loops.forest.loop_of(block).is_some()
        && ssa.successors(head).iter().any(|&(other, _)| other == join)
        && insts.len() < 2 * LENGTHS.end as usize
        && LENGTHS.contains(&(insts.iter().map(|&inst| inst_costs[inst]).sum::<u32>() / ONE))
}

pub(crate) fn of_each_inst(function: &Function, ssa: &Ssa<Nvptx>) -> SecondaryMap<Inst, u32> {
    let mut costs = filled(ssa.inst_count());
    ssa.insts().iter().for_each(|&inst| costs[inst] = cost(function, ssa, inst));
    costs
}

/// Roughly how many machine instructions one thread executes.
pub(crate) fn executed(Analyses { ssa, loops, inst_costs, .. }: &Analyses) -> f32 {
    let costs = Selection::<_, ()>::unedited(ssa).executed_costs(&loops.frequencies, |inst| inst_costs[inst]);
    costs.values().sum::<f32>() / ONE as f32
}

/// What one thread's run of a function costs.
#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    /// Each instruction's cost, times the frequency of its block.
    executed: f32,
    /// The part of that which is in each loop, but in none of the loops inside it.
    in_loops: Vec<f32>,
    /// The most machine registers that are live at once.
    pressure: u32,
}

impl Estimate {
    /// Of the function as a selection would leave it.
    pub fn new<I>(
        Analyses { ssa, loops, inst_costs, .. }: &Analyses,
        selection: &Selection<Nvptx, I>,
    ) -> Self {
        // Predicates have registers of their own.
        let registers = |width: u32| if width == 1 { 0 } else { width.div_ceil(WORD) };
        let costs = selection.executed_costs(&loops.frequencies, |inst| inst_costs[inst]);
        let mut in_loops = vec![0.0; loops.forest.iter().count()];
        for &block in ssa.blocks() {
            if let Some(innermost) = loops.forest.loop_of(block) {
                in_loops[innermost.index()] += costs[block];
            }
        }
        Self {
            executed: costs.values().sum(),
            in_loops,
            pressure: Liveness::after(selection, loops).max_pressure(registers),
        }
    }

    /// Takes in a change to what an instruction costs each time.
    pub fn add_at(&mut self, analyses: &Analyses, inst: Inst, cost: f32) {
        let cost = cost * analyses.frequency(inst);
        self.executed += cost;
        let innermost = analyses.loops.forest.loop_of(analyses.ssa.block_of(inst));
        if let Some(in_loop) = innermost.and_then(|innermost| self.in_loops.get_mut(innermost.index())) {
            *in_loop += cost;
        }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.1} executed, {} registers", self.executed / ONE as f32, self.pressure)
    }
}

/// A function with loops, before any pass has run.
pub(crate) struct Baseline {
    pub estimate: Estimate,
    has_long_loops: bool,
}

impl Baseline {
    /// `None` if it has no loop.
    pub fn new(function: &Function, analyses: &Analyses) -> Option<Self> {
        let Analyses { ssa, loops, inst_costs, .. } = analyses;
        if loops.forest.is_empty() {
            return None;
        }
        let in_loops = ssa.blocks().iter().filter(|&&block| loops.forest.loop_of(block).is_some());
        let insts = in_loops.flat_map(|&block| ssa.insts_of(block));
        let size: u32 = insts
            .filter(|&&inst| long_division(function, inst).is_none())
            .map(|&inst| inst_costs[inst])
            .sum();
        let estimate = Estimate::new(analyses, &Selection::<_, ()>::unedited(ssa));
        Some(Self { estimate, has_long_loops: size >= LONG_LOOPS * ONE })
    }

    pub fn is_clearly_above(&self, new: &Estimate) -> bool {
        let old = &self.estimate;
        let weighted =
            |it: &Estimate| it.executed + (WEIGHT_OF_LOOPS - 1.0) * it.in_loops.iter().sum::<f32>();
        let saved = 1.0 - weighted(new) / weighted(old);
        let added_pressure = new.pressure.saturating_sub(old.pressure) as f32 / old.pressure.max(1) as f32;
        let mut loops = old.in_loops.iter().zip(&new.in_loops);
        let has_far_cheaper_loop = old.in_loops.len() == new.in_loops.len()
            && loops.any(|(old, new)| 1.0 - new / old >= LEAST_SHARE_OF_ONE_LOOP);
        let least = match (has_far_cheaper_loop, self.has_long_loops) {
            (true, _) => -MOST_SHARE_LOST,
            (false, true) => LEAST_SHARE_SAVED_WITH_LONG_LOOPS,
            (false, false) => LEAST_SHARE_SAVED,
        };
        saved - COST_OF_PRESSURE * added_pressure >= least
    }
}

/// The kind of a division or remainder, and its width.
pub(crate) fn division(function: &Function, inst: Inst) -> Option<(Op, u32)> {
    match function.inst(inst).opcode.operation()? {
        Operation::Node(op @ (Op::UDiv | Op::SDiv | Op::URem | Op::SRem)) => {
            Some((op, function.sources(inst)[0].ty.width))
        }
        _ => None,
    }
}

fn long_division(function: &Function, inst: Inst) -> Option<Op> {
    let (op, width) = division(function, inst)?;
    (width > WORD).then_some(op)
}

/// An instruction that is not modelled counts as one.
fn cost(function: &Function, ssa: &Ssa<Nvptx>, inst: Inst) -> u32 {
    match function.inst(inst).opcode.operation() {
        // Most become operands in a constant bank.
        Some(Operation::Load(load, _)) if load.access.space == Some(Space::Param) => 1,
        Some(_) => Costs { function, ssa }.of_inst(inst),
        // An unconditional branch usually becomes a fall-through.
        None if function.inst(inst).may_jump && ssa.guard(inst).is_none() => 0,
        None => ONE,
    }
}
