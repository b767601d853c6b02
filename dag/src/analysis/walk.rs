//! One walk of the dominator tree, which learns flow-sensitive facts from each branch, guard and access that it passes.
//!
//! Like LLVM's `EarlyCSE` with its scoped tables, it pushes what it learns in a block and pops it when it leaves that
//! block's subtree. Like sparse conditional constant propagation, it does not follow an edge that a decided branch
//! never takes.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ptx_opt_cfg::index::filled;
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use super::slice::Slice;
use super::{FactStack, FlowFacts, ScopedFact, ValueFacts};
use crate::cache::FactsId;
use crate::{Block, FactMetadata, Inst, NodeKind, Ssa, Target, Value};

/// Facts for some phis.
pub(super) type PhiFacts = SecondaryMap<Value, PackedOption<FactsId>>;

/// What a walk makes of the guesses about the phis of loop headers, whose back edges it has not seen yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// A guess is known to be right. A phi without one has only the facts that hold everywhere.
    Pessimistic,
    /// A guess grows to hold what enters the loop, and is yet to be checked against what the back edges bring.
    Optimistic,
    /// The same, but every branch is taken to go both ways, so that the guesses grow faster.
    Widening,
}

/// The flow-sensitive facts of the whole function, given facts that are sure to hold for the phis of loop headers.
/// Also what each phi of a reached block holds.
pub(super) fn find_flow_facts<T: Target>(
    ssa: &Ssa<T>,
    target: &T,
    facts: &ValueFacts,
    of_headers: &PhiFacts,
) -> (FlowFacts, Vec<(Value, FactsId)>) {
    let mut walk = DominatorWalk::new(ssa, target, facts, Mode::Pessimistic, None);
    for &block in ssa.blocks() {
        walk.visit_block(block, ssa.insts_of(block), of_headers);
    }
    (walk.flow_facts, walk.phis)
}

/// What a walk over a slice has found out about phis.
pub(super) struct SliceOutcome {
    /// The join of each phi's incoming values.
    pub incoming: PhiFacts,
    /// What each phi of a loop header was taken to hold.
    pub assumed: Vec<(Value, FactsId)>,
    pub decides_any_guard: bool,
}

pub(super) fn walk_slice<T: Target>(
    ssa: &Ssa<T>,
    target: &T,
    facts: &ValueFacts,
    slice: &Slice,
    guesses: &PhiFacts,
    mode: Mode,
) -> SliceOutcome {
    let mut walk = DominatorWalk::new(ssa, target, facts, mode, Some(slice));
    for &block in &ssa.blocks()[..slice.block_count] {
        if slice.has_block(block) {
            walk.visit_block(block, slice.insts.of(block), guesses);
        } else {
            walk.pass_over(block);
        }
    }
    SliceOutcome {
        incoming: walk.incoming,
        assumed: walk.header_phis,
        decides_any_guard: walk.flow_facts.decides_any_guard,
    }
}

struct DominatorWalk<'a, T: Target> {
    ssa: &'a Ssa<T>,
    stack: FactStack<'a, T>,
    /// The blocks that dominate the current one, each with the depth of the stack before it.
    open_blocks: Vec<(Block, usize)>,
    mode: Mode,
    /// A walk of a slice is after nothing but `incoming`, and records no facts in `flow_facts`.
    slice: Option<&'a Slice>,
    /// The refinements below this depth of the stack are already in `flow_facts`.
    recorded_depth: usize,
    flow_facts: FlowFacts,
    /// The join of what the edges walked so far pass to each phi.
    incoming: PhiFacts,
    /// What each phi of a reached block was taken to hold, and the same for loop headers alone.
    phis: Vec<(Value, FactsId)>,
    header_phis: Vec<(Value, FactsId)>,
    has_taken_edge_to: SecondaryMap<Block, bool>,
}

impl<'a, T: Target> DominatorWalk<'a, T> {
    fn new(
        ssa: &'a Ssa<T>,
        target: &'a T,
        facts: &'a ValueFacts,
        mode: Mode,
        slice: Option<&'a Slice>,
    ) -> Self {
        Self {
            ssa,
            stack: FactStack::new(&ssa.dag, target, facts),
            open_blocks: Vec::new(),
            mode,
            slice,
            recorded_depth: 0,
            flow_facts: FlowFacts::new(ssa, target),
            incoming: filled(ssa.dag.value_count()),
            phis: Vec::new(),
            header_phis: Vec::new(),
            has_taken_edge_to: filled(ssa.block_count()),
        }
    }

    fn visit_block(&mut self, block: Block, insts: &[Inst], guesses: &PhiFacts) {
        if self.enter(block, guesses) {
            let scope_end = self.ssa.dominated_positions(block).end;
            insts.iter().for_each(|&inst| self.visit(inst, scope_end));
            self.leave(block);
        }
    }

    /// For a block outside the slice, whose branch is taken to go every way.
    fn pass_over(&mut self, block: Block) {
        let parent = self.ssa.dominators.parent(block).expect("the entry is in every slice");
        if self.flow_facts.reached[parent] {
            self.flow_facts.reached[block] = true;
            self.ssa
                .successors(block)
                .iter()
                .for_each(|&(successor, _)| self.has_taken_edge_to[successor] = true);
        }
    }

    /// The phis of a block that this walk is about.
    fn phis_of(&self, block: Block) -> impl Iterator<Item = Value> + use<'a, T> {
        let ssa = self.ssa;
        let slice = self.slice;
        let phis = ssa.phis_of(block).filter(move |&phi| slice.is_none_or(|slice| slice.has_phi(phi)));
        phis.map(|phi| ssa.def(phi).value)
    }

    /// Returns whether the block can be reached.
    fn enter(&mut self, block: Block, guesses: &PhiFacts) -> bool {
        let ssa = self.ssa;
        let dominators = &self.ssa.dominators;
        let predecessors = ssa.predecessors(block);
        let unvisited = || predecessors.iter().filter(|&&other| !dominators.precedes(other, block));
        // Such a loop has another way in, about which nothing is known yet.
        let is_irreducible = unvisited().any(|&other| !dominators.dominates(block, other));
        if let Some(parent) = dominators.parent(block)
            && !(self.flow_facts.reached[parent] && (self.has_taken_edge_to[block] || is_irreducible))
        {
            return false;
        }
        self.flow_facts.reached[block] = true;
        while let Some((_, depth)) = self.open_blocks.pop_if(|(open, _)| !dominators.dominates(*open, block))
        {
            self.pop_to(depth);
        }
        self.open_blocks.push((block, self.stack.depth()));

        if let &[only] = predecessors {
            self.assume_edge(only, block);
        }
        let is_header = unvisited().next().is_some();
        for phi in self.phis_of(block) {
            let incoming = self.incoming[phi].expand();
            let guess = guesses[phi].expand();
            let facts = match self.mode {
                _ if !is_header => incoming,
                Mode::Pessimistic => guess,
                Mode::Optimistic | Mode::Widening if is_irreducible => None,
                Mode::Optimistic | Mode::Widening => {
                    incoming.into_iter().chain(guess).reduce(|a, b| self.stack.table.join(a, b))
                }
            };
            if let Some(facts) = facts {
                self.stack.learn(phi, facts, None);
            }
            self.phis.push((phi, self.stack.known(phi)));
            if is_header {
                self.header_phis.push((phi, self.stack.known(phi)));
            }
        }
        true
    }

    /// `scope_end` is the position after the last instruction that this one dominates.
    fn visit(&mut self, inst: Inst, scope_end: u32) {
        match self.ssa.guard(inst) {
            Some(guard) => self.visit_guarded(inst, guard, scope_end),
            None => {
                self.compute_results(inst);
                self.record(self.ssa.position(inst)..scope_end);
                self.assume_metadata(inst);
                self.record_results(inst);
                self.assume_alignment(inst);
            }
        }
    }

    fn visit_guarded(&mut self, inst: Inst, guard: Value, scope_end: u32) {
        let ssa = self.ssa;
        let position = ssa.position(inst);
        let decided = self.stack.refreshed(guard).as_bit();
        self.record(position..scope_end);
        if decided.is_some() && self.mode != Mode::Widening {
            self.flow_facts.guards[inst] = decided;
            self.flow_facts.decides_any_guard = true;
        }

        let mut written = SmallVec::<[FactsId; 4]>::new();
        let has_work = ssa.defs_of(inst).len() > 0 || self.accessed(inst).is_some();
        if has_work && decided != Some(false) {
            let before = self.recorded_depth;
            self.stack.assume_bit(guard, true, inst);
            self.compute_results(inst);
            self.record(position..position + 1);
            written.extend(ssa.defs_of(inst).map(|def| self.stack.known(ssa.def(def).computed)));
            self.assume_alignment(inst);
            self.pop_to(before);
        }
        for (def, written) in ssa.defs_of(inst).zip(written) {
            let kept = self.stack.refreshed(ssa.def(ssa.incoming(def)[0]).value);
            let either = if decided.is_none() { self.stack.table.join(written, kept) } else { written };
            self.stack.learn(ssa.def(def).value, either, None);
        }
        self.record_results(inst);
    }

    fn compute_results(&mut self, inst: Inst) {
        for def in self.ssa.defs_of(inst) {
            let computed = self.ssa.def(def).computed;
            self.stack.refreshed(computed);
            if self.slice.is_some() {
                continue;
            }
            if let Some(operand) = self.stack.chosen_operand(computed) {
                self.flow_facts.copies.push((def, operand));
            }
            if let Some((op, &[a, b])) = self.ssa.dag.as_pure(computed)
                && op.may_be_unspecified()
            {
                self.flow_facts.division_operands.insert(inst, [a, b].map(|it| self.stack.known(it)));
            }
        }
    }

    /// It is recorded with the next instruction, so it cannot be the reason for a change to its own.
    fn assume_metadata(&mut self, inst: Inst) {
        let Some(metadata) = self.ssa.metadata(inst) else { return };
        let Some(def) = self.ssa.defs_of(inst).next() else { return };
        let value = self.ssa.def(def).computed;
        match metadata {
            FactMetadata::Range(facts) if facts.width() == self.ssa.dag.width(value) => {
                self.assume_if_possible(value, facts, inst);
            }
            FactMetadata::NoWrap { signed, unsigned } => {
                let ranges = [(signed, true), (unsigned, false)].map(|(holds, as_signed)| {
                    if holds { self.stack.without_wrapping(value, as_signed) } else { None }
                });
                ranges.into_iter().flatten().for_each(|facts| self.assume_if_possible(value, facts, inst));
            }
            _ => {}
        }
    }

    /// Facts that cannot hold mean that the program is undefined here, and are left out.
    fn assume_if_possible(&mut self, value: Value, facts: Facts, source: Inst) {
        let before = self.stack.depth();
        if self.stack.assume(value, self.stack.table.intern(facts), source).is_none() {
            self.pop_to(before);
        }
    }

    fn record_results(&mut self, inst: Inst) {
        for def in self.ssa.defs_of(inst) {
            let value = self.ssa.def(def).value;
            if self.slice.is_none() && self.stack.is_refined(value) {
                self.flow_facts.at_defs[def] = self.stack.known(value).into();
            }
        }
    }

    /// The address of a load or store, and how many of its low bits must be zero.
    fn accessed(&self, inst: Inst) -> Option<(Value, u32)> {
        let node = self.ssa.effect(inst)?;
        let NodeKind::Effect(effect) = self.ssa.dag.kind(node) else { return None };
        let trailing_zeros = self.stack.target.required_trailing_zeros(effect)?;
        Some((*self.ssa.dag.own_operands(node).first()?, trailing_zeros))
    }

    /// A misaligned access is undefined, so one that has run was aligned.
    fn assume_alignment(&mut self, inst: Inst) {
        let Some((address, trailing_zeros)) = self.accessed(inst) else { return };
        let width = self.ssa.dag.width(address);
        if self.stack.facts_here(address).trailing_zeros() < trailing_zeros {
            self.assume_if_possible(address, Facts::aligned(width, trailing_zeros), inst);
        }
        if let Some(FactMetadata::Aligned { alignment, remainder }) = self.ssa.metadata(inst) {
            let low_bits = Facts::from_masks(width, (!remainder & (alignment - 1)).into(), remainder.into());
            self.assume_if_possible(address, low_bits, inst);
        }
        self.flow_facts.addresses[inst] = self.stack.known(address).into();
    }

    /// Passes values to the phis of each successor that can be reached.
    fn leave(&mut self, block: Block) {
        let ssa = self.ssa;
        let dominated = ssa.dominated_positions(block);
        self.record(dominated.start + ssa.insts_of(block).len() as u32..dominated.end);
        for &(successor, own_index) in ssa.successors(block) {
            if !self.flow_facts.is_taken(ssa, block, successor) {
                continue;
            }
            self.has_taken_edge_to[successor] = true;
            if self.phis_of(successor).next().is_none() {
                continue;
            }
            self.assume_edge(block, successor);
            for phi in self.phis_of(successor) {
                let passed = self.stack.refreshed(ssa.dag.operands(ssa.dag.node(phi))[own_index]);
                let joined = self.incoming[phi].map(|earlier| self.stack.table.join(earlier, passed));
                self.incoming[phi] = joined.unwrap_or(passed).into();
            }
            self.pop_to(self.recorded_depth);
        }
    }

    fn assume_edge(&mut self, from: Block, to: Block) {
        if let Some((branch, passes)) = self.ssa.edge_condition(from, to) {
            let guard = self.ssa.guard(branch).expect("a conditional branch has a guard");
            self.stack.assume_bit(guard, passes, branch);
        }
    }

    /// Records that what has been learnt since the last call holds at these positions.
    fn record(&mut self, positions: Range<u32>) {
        if self.slice.is_none() && !positions.is_empty() {
            for refinement in self.stack.refinements_from(self.recorded_depth) {
                self.flow_facts.scoped_facts.push(ScopedFact {
                    positions: positions.clone(),
                    value: refinement.value,
                    known: refinement.known,
                    source: refinement.source,
                });
            }
        }
        self.recorded_depth = self.stack.depth();
    }

    fn pop_to(&mut self, depth: usize) {
        self.stack.pop_to(depth);
        self.recorded_depth = self.recorded_depth.min(depth);
    }
}
