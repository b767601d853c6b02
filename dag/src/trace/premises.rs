//! What a rule needed to know about the values that it matched.

use std::collections::VecDeque;

use ptx_opt_known_bits::Facts;

use super::{Claim, Tracer};
use crate::rules::{MAX_VARIABLES, RESULT};
use crate::{Cause, Class, Def, DefKind, Equalities, Inst, NodeKind, Target, Value};

/// How many values below a result are searched for a part of a rule's left side.
const MAX_SEARCHED: usize = 64;

pub struct Premise {
    pub value: Value,
    pub claim: Claim,
    /// An instruction that reads or computes the value.
    pub inst: Inst,
}

impl<T: Target> Tracer<'_, T> {
    /// The facts without which a rule would not have applied to the def that `inst` writes.
    pub fn premises(
        &self,
        equalities: &Equalities<T::Op>,
        cause: &Cause<T::Op>,
        def: Def,
        inst: Inst,
    ) -> Vec<Premise> {
        let Some((rule, bindings)) = cause.matched else { return Vec::new() };
        let dag = &self.ssa.dag;
        let result = self.ssa.def(def).computed;
        let mut flow_facts = [None; MAX_VARIABLES];
        let mut known = [Facts::unknown(1); MAX_VARIABLES];
        for (variable, class) in
            bindings.0.into_iter().enumerate().filter_map(|(at, class)| Some((at, class?)))
        {
            let everywhere = equalities.facts(class);
            flow_facts[variable] = match variable {
                RESULT => (dag.width(result) == everywhere.width()).then_some((result, inst)),
                _ => self.below(result, inst, equalities, class),
            };
            let here =
                flow_facts[variable].and_then(|(value, _)| self.facts_at(value, inst).meet(everywhere));
            known[variable] = here.unwrap_or(everywhere);
        }

        let mut premises = Vec::new();
        for (variable, place) in flow_facts.into_iter().enumerate() {
            let Some((value, inst)) = place else { continue };
            let holds = |facts| {
                let facts_of = |asked| if asked == variable { facts } else { known[asked] };
                rule.condition.as_ref().is_none_or(|condition| condition.evaluate(&facts_of) != 0)
            };
            let claim = match known[variable] {
                _ if matches!(dag.kind(dag.node(value)), NodeKind::Constant(_)) => continue,
                facts if facts.as_constant().is_some() => Claim::of(facts),
                // The rule also saw facts about a value that only the e-graph has.
                facts if !holds(facts) => continue,
                facts => Claim::weakest(facts, holds),
            };
            known[variable] = claim.facts();
            premises.extend((!claim.is_empty()).then_some(Premise { value, claim, inst }));
        }
        premises
    }

    /// The nearest value of a class from which `result` is computed, and an instruction that uses it.
    fn below(
        &self,
        result: Value,
        inst: Inst,
        equalities: &Equalities<T::Op>,
        class: Class,
    ) -> Option<(Value, Inst)> {
        let mut pending = VecDeque::from([(result, inst)]);
        for _ in 0..MAX_SEARCHED {
            let (value, inst) = pending.pop_front()?;
            if value != result && equalities.is_in(value, class) {
                return Some((value, inst));
            }
            match self.def_with(value, inst).map(|def| self.ssa.def(def).kind) {
                Some(DefKind::Inst(writer)) => pending.push_front((value, writer)),
                Some(_) => {}
                None => {
                    let operands = self.ssa.dag.as_pure(value).map_or(&[][..], |pure| pure.1);
                    pending.extend(operands.iter().map(|&operand| (operand, inst)));
                }
            }
        }
        None
    }
}
