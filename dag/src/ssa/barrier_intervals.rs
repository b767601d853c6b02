//! Which instructions can follow one another with no boundary, such as a barrier, in between.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Inst, Ssa};
use crate::Target;
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::{Groups, UnionFind};

index!(
    /// A part of a block that has no boundary in it.
    Segment, "segment"
);

/// The control-flow graph, cut at each boundary.
pub struct BarrierIntervals {
    segments: SecondaryMap<Inst, Option<Segment>>,
    edges: Vec<(Segment, Segment)>,
    successors: Groups<Segment, Segment>,
    predecessors: Groups<Segment, Segment>,
    count: usize,
}

impl BarrierIntervals {
    pub fn new<T: Target>(ssa: &Ssa<T>, is_boundary: impl Fn(Inst) -> bool) -> Self {
        // Each block starts the segment with its own number, and each boundary a new one.
        let mut segments = SecondaryMap::new();
        let mut edges = Vec::new();
        let mut count = ssa.block_count();
        for &block in ssa.blocks() {
            let mut segment = Segment::new(block.index());
            for &inst in ssa.insts_of(block) {
                if is_boundary(inst) {
                    segment = Segment::new(count);
                    count += 1;
                }
                segments[inst] = Some(segment);
            }
            let successors = ssa.successors(block).iter();
            edges.extend(successors.map(|&(successor, _)| (segment, Segment::new(successor.index()))));
        }
        let reversed = Vec::from_iter(edges.iter().map(|&(from, to)| (to, from)));
        Self {
            successors: Groups::new(count, &edges),
            predecessors: Groups::new(count, &reversed),
            segments,
            edges,
            count,
        }
    }

    /// A number for each of these instructions. Two have the same if one can follow the other, or a chain of such pairs
    /// links them, or their paths cross. It takes time for the whole graph.
    pub fn partition(&self, insts: &[Inst]) -> Vec<usize> {
        let own = Vec::from_iter(insts.iter().map(|&inst| self.segments[inst].expect("it is reachable")));
        let after = self.reach(&own, &self.successors);
        let before = self.reach(&own, &self.predecessors);
        let mut joined = UnionFind::default();
        for &(from, to) in self.edges.iter().filter(|(from, to)| after[from.index()] && before[to.index()]) {
            joined.union(from, to);
        }
        own.into_iter().map(|segment| joined.find(segment).index()).collect()
    }

    /// Whether an instruction may run twice with no boundary in between. The search spends from `budget`, and without any
    /// the answer is yes.
    pub fn can_repeat(&self, inst: Inst, budget: &mut usize) -> bool {
        let own = self.segments[inst].expect("it is reachable");
        let mut seen = FxHashSet::default();
        let mut pending = self.successors.of(own).to_vec();
        while let Some(segment) = pending.pop() {
            if segment == own || *budget == 0 {
                return true;
            }
            *budget -= 1;
            if seen.insert(segment) {
                pending.extend(self.successors.of(segment));
            }
        }
        false
    }

    fn reach(&self, starts: &[Segment], next: &Groups<Segment, Segment>) -> Vec<bool> {
        let mut reached = vec![false; self.count];
        let mut pending = starts.to_vec();
        while let Some(segment) = pending.pop() {
            if !std::mem::replace(&mut reached[segment.index()], true) {
                pending.extend(next.of(segment));
            }
        }
        reached
    }
}
