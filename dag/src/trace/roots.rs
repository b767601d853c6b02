//! Follows a claim back through the DAG to the instructions that first make it true.

use std::collections::VecDeque;

use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashSet;

use super::{Claim, Tracer};
use crate::{Def, NodeKind, Op, Origin, Site, Target, Value};

/// How many values one claim is followed through. The next one then counts as its root.
const MAX_STEPS: usize = 100;
const MAX_ROOTS: usize = 4;

/// A claim that needs no other value's facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Root {
    pub kind: RootKind,
    pub site: Site,
    pub value: Value,
    pub claim: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    /// The site makes the value so.
    Computed,
    /// The site's guard has passed or failed, or its access has run.
    Learnt,
    /// The branches into the block that starts with the site see to it.
    Joined(Def),
    /// It follows from how the site's operands are related, as the rules or the analysis found.
    Related,
}

#[derive(Clone, Copy)]
struct Step {
    /// The instruction that reads or computes the value.
    site: Site,
    /// The one whose local facts are in force.
    place: Site,
    value: Value,
    claim: Claim,
}

struct Search<'t, 'a, T: Target> {
    tracer: &'t Tracer<'a, T>,
    pending: VecDeque<Step>,
    seen: FxHashSet<(Site, Value, Claim)>,
    roots: Vec<Root>,
}

impl<T: Target> Tracer<'_, T> {
    /// The nearest roots of a claim about a value that `site` reads or computes, which holds at `place`.
    pub fn roots(&self, value: Value, claim: Claim, site: Site, place: Site) -> Vec<Root> {
        let mut search =
            Search { tracer: self, pending: VecDeque::new(), seen: Default::default(), roots: Vec::new() };
        search.push(Step { site, place, value, claim });
        while let Some(step) = search.pending.pop_front().filter(|_| search.roots.len() < MAX_ROOTS) {
            search.follow(step);
        }
        search.roots
    }

    /// The branch or guard that has compared two values by the time that `place` runs.
    pub fn comparison(&self, a: Value, b: Value, place: Site) -> Option<(Site, Value)> {
        let tests = [Op::Ult, Op::Slt].into_iter().flat_map(|op| [(op, [a, b]), (op, [b, a])]);
        let mut tests = tests.filter_map(|(op, operands)| self.function.dag.find(op, 1, &operands));
        tests.find_map(|test| Some((self.notes_at(test, place).find_map(|note| note.teacher)?, test)))
    }
}

impl<T: Target> Search<'_, '_, T> {
    fn push(&mut self, step: Step) {
        if self.seen.len() >= MAX_STEPS {
            self.found(RootKind::Computed, step);
        } else if !step.claim.is_empty() && self.seen.insert((step.site, step.value, step.claim)) {
            self.pending.push_back(step);
        }
    }

    fn found(&mut self, kind: RootKind, Step { site, value, claim, .. }: Step) {
        let is_new = !self.roots.iter().any(|root| (root.site, root.claim) == (site, claim));
        if is_new && self.roots.len() < MAX_ROOTS {
            self.roots.push(Root { kind, site, value, claim });
        }
    }

    fn follow(&mut self, step: Step) {
        let (tracer, Step { site, place, value, claim }) = (self.tracer, step);
        if !claim.follows_from(tracer.everywhere(value)) {
            let first =
                tracer.notes_at(value, place).filter(|note| claim.follows_from(tracer.noted(note))).last();
            if let Some(teacher) = first.and_then(|note| note.teacher) {
                return self.found(RootKind::Learnt, Step { site: teacher, ..step });
            }
        }
        match (tracer.holder(value, site), tracer.function.dag.as_pure(value)) {
            (Some(def), _) => self.enter(def, step),
            (None, Some((op, operands))) => self.split(op, operands, step),
            (None, None) => self.found(RootKind::Computed, step),
        }
    }

    /// Goes to where a def is written.
    fn enter(&mut self, def: Def, step: Step) {
        let function = self.tracer.function;
        let mut seen = FxHashSet::from_iter([def]);
        let mut defs = vec![def];
        while let Some(def) = defs.pop().filter(|_| seen.len() < MAX_STEPS) {
            let step = Step { value: function.def(def).value, ..step };
            match function.def(def).origin {
                // What a guard shows holds only at its own instruction.
                Origin::Site(site) if function.guard(site).is_some() || seen.len() > 1 => {
                    self.push(Step { site, place: site, ..step });
                }
                Origin::Site(site) => self.push(Step { site, ..step }),
                Origin::Join
                    if function
                        .carried(def)
                        .iter()
                        .all(|&it| step.claim.follows_from(self.tracer.content(it))) =>
                {
                    defs.extend(function.carried(def).iter().filter(|&&earlier| seen.insert(earlier)));
                }
                Origin::Join => {
                    let site = function.first_site_with(def).unwrap_or(step.site);
                    self.found(RootKind::Joined(def), Step { site, ..step });
                }
                Origin::Outside => {}
            }
        }
    }

    /// Passes a claim about a result on to the operands that it needs.
    fn split(&mut self, op: Op<T::Op>, operands: &[Value], step: Step) {
        let (tracer, dag) = (self.tracer, &self.tracer.function.dag);
        let mut known: Vec<Facts> = operands.iter().map(|&it| tracer.facts_at(it, step.place)).collect();
        let suffices = |known: &[Facts]| step.claim.follows_from(op.facts(step.claim.width, known));
        if !suffices(&known) {
            return self.relate(operands, step);
        }
        // A mask that changes nothing is not why its result is as it is.
        let result = op.facts(step.claim.width, &known);
        if let Some(same) =
            known.iter().position(|&it| it == result).filter(|_| matches!(op, Op::And | Op::Or))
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
            Some((site, value)) => {
                let claim = Claim::of(self.tracer.facts_at(value, step.place));
                self.found(RootKind::Learnt, Step { site, value, claim, ..step });
            }
            None => {
                self.found(RootKind::Related, step);
                self.push_constants(step, 2);
            }
        }
    }

    /// The constants that a site's operands are made from, such as the divisor behind a remainder.
    fn push_constants(&mut self, step: Step, depth: u32) {
        let function = self.tracer.function;
        for def in function.reads_of(step.site).map(|read| function.def(function.def_read(read))) {
            let facts = self.tracer.everywhere(def.value);
            match def.origin {
                _ if facts.as_constant().is_some() => {
                    self.push(Step { value: def.value, claim: Claim::of(facts), ..step });
                }
                Origin::Site(site) if depth > 1 => self.push_constants(Step { site, ..step }, depth - 1),
                _ => {}
            }
        }
    }
}
