//! Follows a claim back through the DAG to the instructions that first make it true.

use std::collections::VecDeque;

use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashSet;

use super::{Claim, Tracer};
use crate::{Def, DefKind, Inst, NodeKind, Op, Target, Value};

/// How many values one claim is followed through. The next one then counts as its root.
const MAX_STEPS: usize = 100;
const MAX_ROOTS: usize = 4;

/// A claim that needs no other value's facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Root {
    pub kind: RootKind,
    pub inst: Inst,
    pub value: Value,
    pub claim: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    /// The instruction makes the value so.
    Computed,
    /// The instruction's guard has passed or failed, or its access has run.
    Learnt,
    /// The branches into the block that starts with the instruction see to it.
    Phi(Def),
    /// It follows from how the instruction's operands are related, as the rules or the analysis found.
    Related,
}

#[derive(Clone, Copy)]
struct Step {
    /// The instruction that reads or computes the value.
    inst: Inst,
    /// The one whose local facts are in force.
    place: Inst,
    value: Value,
    claim: Claim,
}

struct RootSearch<'t, 'a, T: Target> {
    tracer: &'t Tracer<'a, T>,
    pending: VecDeque<Step>,
    seen: FxHashSet<(Inst, Value, Claim)>,
    roots: Vec<Root>,
}

impl<T: Target> Tracer<'_, T> {
    /// The nearest roots of a claim about a value that `inst` reads or computes, which holds at `place`.
    pub fn roots(&self, value: Value, claim: Claim, inst: Inst, place: Inst) -> Vec<Root> {
        let mut search = RootSearch {
            tracer: self,
            pending: VecDeque::new(),
            seen: Default::default(),
            roots: Vec::new(),
        };
        search.push(Step { inst, place, value, claim });
        while search.roots.len() < MAX_ROOTS
            && let Some(step) = search.pending.pop_front()
        {
            search.follow(step);
        }
        search.roots
    }

    /// The branch or guard that has compared two values by the time that `place` runs.
    pub fn comparison(&self, a: Value, b: Value, place: Inst) -> Option<(Inst, Value)> {
        let tests = [Op::Ult, Op::Slt].into_iter().flat_map(|op| [(op, [a, b]), (op, [b, a])]);
        let mut tests = tests.filter_map(|(op, operands)| self.ssa.dag.find(op, 1, &operands));
        tests.find_map(|test| Some((self.scoped_facts_at(test, place).find_map(|fact| fact.source)?, test)))
    }
}

impl<T: Target> RootSearch<'_, '_, T> {
    fn push(&mut self, step: Step) {
        if self.seen.len() >= MAX_STEPS {
            self.found(RootKind::Computed, step);
        } else if !step.claim.is_empty() && self.seen.insert((step.inst, step.value, step.claim)) {
            self.pending.push_back(step);
        }
    }

    fn found(&mut self, kind: RootKind, Step { inst, value, claim, .. }: Step) {
        let is_new = !self.roots.iter().any(|root| (root.inst, root.claim) == (inst, claim));
        if is_new && self.roots.len() < MAX_ROOTS {
            self.roots.push(Root { kind, inst, value, claim });
        }
    }

    fn follow(&mut self, step: Step) {
        let tracer = self.tracer;
        let Step { inst, place, value, claim } = step;
        if !claim.follows_from(tracer.everywhere(value)) {
            let first = tracer
                .scoped_facts_at(value, place)
                .filter(|fact| claim.follows_from(tracer.facts_of(fact)))
                .last();
            if let Some(source) = first.and_then(|fact| fact.source) {
                return self.found(RootKind::Learnt, Step { inst: source, ..step });
            }
        }
        match (tracer.def_with(value, inst), tracer.ssa.dag.as_pure(value)) {
            (Some(def), _) => self.enter(def, step),
            (None, Some((op, operands))) => self.split(op, operands, step),
            (None, None) => self.found(RootKind::Computed, step),
        }
    }

    /// Goes to where a def is written.
    fn enter(&mut self, def: Def, step: Step) {
        let ssa = self.tracer.ssa;
        let mut seen = FxHashSet::from_iter([def]);
        let mut defs = vec![def];
        while seen.len() < MAX_STEPS
            && let Some(def) = defs.pop()
        {
            let step = Step { value: ssa.def(def).value, ..step };
            match ssa.def(def).kind {
                // What a guard shows holds only at its own instruction.
                DefKind::Inst(inst) if ssa.guard(inst).is_some() || seen.len() > 1 => {
                    self.push(Step { inst, place: inst, ..step });
                }
                DefKind::Inst(inst) => self.push(Step { inst, ..step }),
                DefKind::Phi | DefKind::PassThrough
                    if ssa
                        .incoming(def)
                        .iter()
                        .all(|&it| step.claim.follows_from(self.tracer.at_def(it))) =>
                {
                    defs.extend(ssa.incoming(def).iter().filter(|&&earlier| seen.insert(earlier)));
                }
                DefKind::Phi | DefKind::PassThrough => {
                    let inst = ssa.first_inst_with(def).unwrap_or(step.inst);
                    self.found(RootKind::Phi(def), Step { inst, ..step });
                }
                DefKind::Undefined => {}
            }
        }
    }

    /// Passes a claim about a result on to the operands that it needs.
    fn split(&mut self, op: Op<T::Op>, operands: &[Value], step: Step) {
        let tracer = self.tracer;
        let dag = &self.tracer.ssa.dag;
        let mut known: Vec<Facts> = operands.iter().map(|&it| tracer.facts_at(it, step.place)).collect();
        let suffices = |known: &[Facts]| step.claim.follows_from(op.facts(step.claim.width, known));
        if !suffices(&known) {
            return self.relate(operands, step);
        }
        // A mask that changes nothing is not why its result is as it is.
        let result = op.facts(step.claim.width, &known);
        if matches!(op, Op::And | Op::Or)
            && let Some(same) = known.iter().position(|&it| it == result)
        {
            return self.push(Step { value: operands[same], ..step });
        }
        let mut is_root = true;
        for (position, &value) in operands.iter().enumerate() {
            if !matches!(dag.kind(dag.node(value)), NodeKind::Constant(_)) {
                let with = |facts| [&known[..position], &[facts], &known[position + 1..]].concat();
                let claim = Claim::weakest(known[position], |facts| suffices(&with(facts)));
                // Only some bits of a constant may matter, but it is easier to grasp whole.
                let is_whole = known[position].as_constant().is_some() && !claim.is_empty();
                let claim = if is_whole { Claim::of(known[position]) } else { claim };
                (known[position], is_root) = (claim.facts(), is_root && claim.is_empty());
                self.push(Step { value, claim, ..step });
            }
        }
        if is_root {
            self.found(RootKind::Computed, step);
        }
    }

    fn relate(&mut self, operands: &[Value], step: Step) {
        let tested = match *operands {
            [a, b] => self.tracer.comparison(a, b, step.place),
            _ => None,
        };
        match tested {
            Some((inst, value)) => {
                let claim = Claim::of(self.tracer.facts_at(value, step.place));
                self.found(RootKind::Learnt, Step { inst, value, claim, ..step });
            }
            None => {
                self.found(RootKind::Related, step);
                self.push_constants(step, 2);
            }
        }
    }

    /// The constants that an instruction's operands are made from, such as the divisor behind a remainder.
    fn push_constants(&mut self, step: Step, depth: u32) {
        let ssa = self.tracer.ssa;
        for def in ssa.uses_of(step.inst).map(|used| ssa.def(ssa.def_of(used))) {
            let facts = self.tracer.everywhere(def.value);
            match def.kind {
                _ if facts.as_constant().is_some() => {
                    self.push(Step { value: def.value, claim: Claim::of(facts), ..step });
                }
                DefKind::Inst(inst) if depth > 1 => self.push_constants(Step { inst, ..step }, depth - 1),
                _ => {}
            }
        }
    }
}
