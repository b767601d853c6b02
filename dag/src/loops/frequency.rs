//! An estimate of how often each block runs for one entry to the function, as in LLVM's `BlockFrequencyInfo`.
//!
//! A loop's header runs once for each trip. What enters the loop comes out of it again, shared among its exits. Only
//! costs depend on these numbers.

use cranelift_entity::SecondaryMap;
use ptx_opt_cfg::index::filled;

use super::{Loop, LoopForest};
use crate::{Block, FlowFacts, Ssa, Target};

/// How often a loop is taken to go round if nothing shows it. Those of real kernels often do so once or twice.
const DEFAULT_TRIPS: u32 = 2;
/// A count above this is cut down to it, so that code outside the loop keeps some weight.
const MAX_TRIPS: u32 = 32;
const MAX_FREQUENCY: f32 = 4096.0;

/// The odds of a branch's ways. The code that a bounds check can skip usually runs.
const ORDINARY_ODDS: f32 = 1.0;
const SKIPPING_ODDS: f32 = 0.25;
const COLD_ODDS: f32 = 1.0 / 128.0;

/// How many loops one edge is followed out of.
const MAX_EXITED_LOOPS: usize = 8;

pub struct BlockFrequencies {
    frequencies: SecondaryMap<Block, f32>,
    is_cold: SecondaryMap<Block, bool>,
}

impl BlockFrequencies {
    pub(super) fn new<T: Target>(
        ssa: &Ssa<T>,
        flow_facts: &FlowFacts,
        forest: &LoopForest,
        trip_counts: &SecondaryMap<Loop, Option<u32>>,
        is_unlikely: impl Fn(Block) -> bool,
    ) -> Self {
        let mut is_cold = filled::<Block, bool>(ssa.block_count());
        for &block in &ssa.blocks()[1..] {
            let mut earlier =
                ssa.predecessors(block).iter().filter(|&&it| ssa.dominators.precedes(it, block));
            is_cold[block] =
                earlier.all(|&it| is_cold[it]) || ssa.predecessors(block).len() == 1 && is_unlikely(block);
        }
        // The outermost loop that an edge leaves.
        let exited = |from: Block, to: Block| {
            forest
                .around(from)
                .take(MAX_EXITED_LOOPS)
                .take_while(|&around| !forest.contains(around, to))
                .last()
        };
        let odds = |from: Block, to: Block| match ssa.predecessors(to) {
            _ if !flow_facts.is_taken(ssa, from, to) => 0.0,
            [_] if is_cold[to] && !is_cold[from] => COLD_ODDS,
            [_] => ORDINARY_ODDS,
            _ => SKIPPING_ODDS,
        };
        let mut exit_odds = SecondaryMap::<Loop, f32>::new();
        for &from in ssa.blocks() {
            for &(to, _) in ssa.successors(from) {
                if let Some(left) = exited(from, to) {
                    exit_odds[left] += odds(from, to);
                }
            }
        }

        let mut frequencies = filled::<Block, f32>(ssa.block_count());
        let mut entries = SecondaryMap::<Loop, f32>::new();
        frequencies[ssa.blocks()[0]] = 1.0;
        for &from in ssa.blocks() {
            if let Some(entered) = forest.loop_of(from)
                && forest[entered].header == from
            {
                entries[entered] = frequencies[from];
                let trips = trip_counts[entered].unwrap_or(DEFAULT_TRIPS).min(MAX_TRIPS);
                frequencies[from] = (frequencies[from] * trips as f32).min(MAX_FREQUENCY);
            }
            let successors = || ssa.successors(from).iter().map(|&(to, _)| to);
            let staying = successors().filter(|&to| exited(from, to).is_none());
            let staying_odds: f32 = staying.map(|to| odds(from, to)).sum();
            for to in successors().filter(|&to| ssa.dominators.precedes(from, to)) {
                let (flow, all_odds) = match exited(from, to) {
                    Some(left) => (entries[left], exit_odds[left]),
                    None => (frequencies[from], staying_odds),
                };
                if all_odds > 0.0 {
                    frequencies[to] += flow * odds(from, to) / all_odds;
                }
            }
        }
        Self { frequencies, is_cold }
    }

    /// Whether it is reached only through a branch that is hardly ever taken.
    pub fn is_cold(&self, block: Block) -> bool {
        self.is_cold[block]
    }

    /// It is 1 for the entry, and 0 for a block that decided branches lead around.
    pub fn of(&self, block: Block) -> f32 {
        self.frequencies[block]
    }
}
