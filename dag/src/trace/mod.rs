//! Provenance: finds where a fact came from, after the event.
//!
//! The analysis keeps no proofs, which would slow every build. Instead each operand's facts are weakened for as
//! long as the claim about the result still follows, and what is left of them is traced in turn.

mod claim;
mod premises;
mod roots;

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

pub use self::claim::Claim;
pub use self::premises::Premise;
pub use self::roots::{Root, RootKind};
use crate::analysis::ScopedFact;
use crate::{Analysis, Def, Equalities, Inst, Ssa, Target, Value};
use ptx_opt_cfg::index::Groups;

/// How many of a value's latest flow-sensitive facts are searched for those that hold at a place.
const MAX_SCOPED_FACTS: usize = 64;
/// How many of the branches that cut a block off are named.
const MAX_DECIDERS: usize = 3;

/// For a function that has not been pruned.
pub struct Tracer<'a, T: Target> {
    ssa: &'a Ssa<T>,
    analysis: &'a Analysis,
    equalities: &'a Equalities<T::Op>,
    scoped_facts: Groups<Value, &'a ScopedFact>,
    deciders: SecondaryMap<Inst, SmallVec<[Inst; MAX_DECIDERS]>>,
}

impl<'a, T: Target> Tracer<'a, T> {
    pub fn new(ssa: &'a Ssa<T>, analysis: &'a Analysis, equalities: &'a Equalities<T::Op>) -> Self {
        let scoped_facts: Vec<_> =
            analysis.flow_facts.scoped_facts.iter().map(|fact| (fact.value, fact)).collect();
        let scoped_facts = Groups::new(ssa.dag.value_count(), &scoped_facts);
        let mut tracer = Self { ssa, analysis, equalities, scoped_facts, deciders: SecondaryMap::new() };
        tracer.find_deciders();
        tracer
    }

    /// What the analysis and the rules know about a value, wherever it is computed.
    pub fn everywhere(&self, value: Value) -> Facts {
        self.equalities.facts(self.equalities.class_of(value))
    }

    /// What is known about a register just after a def.
    pub fn at_def(&self, def: Def) -> Facts {
        let everywhere = self.everywhere(self.ssa.def(def).value);
        self.analysis.flow_facts.at_def(def).and_then(|here| here.meet(everywhere)).unwrap_or(everywhere)
    }

    /// What is known about a value at an instruction.
    pub fn facts_at(&self, value: Value, inst: Inst) -> Facts {
        let everywhere = self.everywhere(value);
        self.scoped_facts_at(value, inst)
            .next()
            .and_then(|fact| self.facts_of(fact).meet(everywhere))
            .unwrap_or(everywhere)
    }

    /// The decided branches that lead around an instruction.
    pub fn deciders(&self, inst: Inst) -> &[Inst] {
        &self.deciders[inst]
    }

    /// The def from which an instruction gets a value: one that it reads, or that its guard may leave in place.
    pub fn def_with(&self, value: Value, inst: Inst) -> Option<Def> {
        let ssa = self.ssa;
        let kept = ssa.defs_of(inst).flat_map(|def| ssa.incoming(def)).copied();
        let mut defs = ssa.used_defs(inst).chain(kept);
        defs.find(|&def| ssa.def(def).value == value)
    }

    fn facts_of(&self, fact: &ScopedFact) -> Facts {
        self.analysis.flow_facts.table.get(fact.known)
    }

    /// The latest, and so the sharpest, first.
    fn scoped_facts_at(&self, value: Value, inst: Inst) -> impl Iterator<Item = &'a ScopedFact> {
        let scoped_facts = self.scoped_facts.of(value);
        let position = self.ssa.position(inst);
        let earlier = &scoped_facts[..scoped_facts.partition_point(|fact| fact.positions.start <= position)];
        earlier
            .iter()
            .rev()
            .take(MAX_SCOPED_FACTS)
            .copied()
            .filter(move |fact| fact.positions.contains(&position))
    }

    fn find_deciders(&mut self) {
        let ssa = self.ssa;
        let flow_facts = &self.analysis.flow_facts;
        let mut of_blocks = SecondaryMap::<_, SmallVec<[Inst; MAX_DECIDERS]>>::new();
        for &block in ssa.blocks().iter().filter(|&&block| !flow_facts.is_reached(block)) {
            let mut found = SmallVec::new();
            for &from in ssa.predecessors(block) {
                let own = ssa
                    .edge_condition(from, block)
                    .filter(|_| flow_facts.is_reached(from))
                    .map(|fork| fork.0);
                found.extend(own.into_iter().chain(of_blocks[from].iter().copied()));
                found.sort_unstable();
                found.dedup();
                found.truncate(MAX_DECIDERS);
            }
            ssa.insts_of(block).iter().for_each(|&inst| self.deciders[inst] = found.clone());
            of_blocks[block] = found;
        }
    }
}
