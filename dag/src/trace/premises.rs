//! What a rule needed to know about the values that it matched.

use std::collections::VecDeque;

use ptx_opt_known_bits::Facts;

use super::{Claim, Tracer};
use crate::rules::{MAX_VARIABLES, RESULT};
use crate::{Cause, Class, Def, Equalities, NodeKind, Origin, Site, Target, Value};

/// How many values below a result are searched for a part of a rule's left side.
const MAX_SEARCHED: usize = 64;

pub struct Premise {
    pub value: Value,
    pub claim: Claim,
    /// An instruction that reads or computes the value.
    pub site: Site,
}

impl<T: Target> Tracer<'_, T> {
    /// The facts without which a rule would not have applied to the def that `site` writes.
    pub fn premises(
        &self,
        equalities: &Equalities<T::Op>,
        cause: &Cause<T::Op>,
        def: Def,
        site: Site,
    ) -> Vec<Premise> {
        let Some((rule, bindings)) = cause.matched else { return Vec::new() };
        let (dag, result) = (&self.function.dag, self.function.def(def).computed);
        let mut places = [None; MAX_VARIABLES];
        let mut known = [Facts::unknown(1); MAX_VARIABLES];
        for (variable, class) in
            bindings.0.into_iter().enumerate().filter_map(|(at, class)| Some((at, class?)))
        {
            let everywhere = equalities.facts(class);
            places[variable] = match variable {
                RESULT => Some((result, site)).filter(|_| dag.width(result) == everywhere.width()),
                _ => self.below(result, site, equalities, class),
            };
            let here = places[variable].and_then(|(value, _)| self.facts_at(value, site).meet(everywhere));
            known[variable] = here.unwrap_or(everywhere);
        }

        let mut premises = Vec::new();
        for (variable, place) in places.into_iter().enumerate() {
            let Some((value, site)) = place else { continue };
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
            premises.extend((!claim.is_empty()).then_some(Premise { value, claim, site }));
        }
        premises
    }

    /// The nearest value of a class from which `result` is computed, and an instruction that uses it.
    fn below(
        &self,
        result: Value,
        site: Site,
        equalities: &Equalities<T::Op>,
        class: Class,
    ) -> Option<(Value, Site)> {
        let mut pending = VecDeque::from([(result, site)]);
        for _ in 0..MAX_SEARCHED {
            let (value, site) = pending.pop_front()?;
            if value != result && equalities.is_in(value, class) {
                return Some((value, site));
            }
            match self.holder(value, site).map(|def| self.function.def(def).origin) {
                Some(Origin::Site(writer)) => pending.push_front((value, writer)),
                Some(_) => {}
                None => {
                    let operands = self.function.dag.as_pure(value).map_or(&[][..], |pure| pure.1);
                    pending.extend(operands.iter().map(|&operand| (operand, site)));
                }
            }
        }
        None
    }
}
