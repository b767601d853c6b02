//! Answers "why is this AND still here?", and the same for a decided guard.

use ptx_opt_dag::{Def, Origin, Site, Value};

use super::{Ground, Source, Witness, phrases};
use crate::decode::{Meaning, Operation};
use crate::nodes::Op;
use crate::passes::{contributors, demanded_bits, precautions};

/// How far back an unknown bit is followed.
const MAX_STEPS: usize = 64;
const PRECAUTION: &str = "without it, `ptxas` might treat the floats, accesses or loop around it differently";

impl Witness<'_> {
    /// For each instruction that may look needless, by statement, what would keep it.
    pub(super) fn remarks(&self) -> Vec<(usize, Ground)> {
        let (function, decoded) = (&self.lifted.function, &self.lifted.decoded);
        let (demanded, mut careful) =
            (demanded_bits(self.lifted, self.analysis), precautions(self.lifted, self.analysis));
        careful.frozen.sort_unstable();
        let plain = |text: &str| Ground { text: text.into(), sources: Vec::new() };
        let remark = |&site: &Site| {
            let is_held = careful.keeps_shape || careful.frozen.binary_search(&site).is_ok();
            let ground = match self.masking(site) {
                _ if is_held && self.analysis.places.guard(site).is_some() => {
                    plain(&format!("its guard is decided, but {PRECAUTION}"))
                }
                Some((def, operands)) => match self.cleared_bits(site, operands, demanded[def]) {
                    Some(ground) => ground,
                    None if is_held => plain(PRECAUTION),
                    None => plain("it changes no bit that is used, but nothing cheaper was found"),
                },
                None => return None,
            };
            Some((self.origin(decoded.sites[site].statement?), ground))
        };
        let mut remarks: Vec<_> = function.sites().iter().filter_map(remark).collect();
        remarks.sort_by_key(|remark| remark.0);
        remarks
    }

    /// The result and the operands of an AND of integers.
    fn masking(&self, site: Site) -> Option<(Def, [Value; 2])> {
        let (function, meaning) = (&self.lifted.function, self.lifted.decoded.sites[site].meaning);
        let def = function.defs_of(site).next()?;
        match (meaning, function.dag.as_pure(function.def(def).computed)?) {
            (Meaning::Modelled(Operation::Node(Op::And)), (_, &[a, b])) if function.dag.width(a) > 1 => {
                Some((def, [a, b]))
            }
            _ => None,
        }
    }

    /// Of the two ways to see one operand as a mask for the other, the one that comes nearer to doing nothing.
    fn cleared_bits(&self, site: Site, [a, b]: [Value; 2], demanded: u128) -> Option<Ground> {
        let facts = |value| self.tracer.facts_at(value, site);
        let ways = [(a, b), (b, a)].into_iter().filter_map(|(value, mask)| {
            let cleared = facts(value).may_set() & !facts(mask).ones() & demanded;
            Some((self.tracer.holder(value, site)?, mask, cleared))
        });
        let (holder, mask, cleared) = ways
            .min_by_key(|&(_, mask, cleared)| (facts(mask).as_constant().is_none(), cleared.count_ones()))
            .filter(|way| way.2 != 0)?;
        let register = self.tracer.holder(mask, site).filter(|_| facts(mask).as_constant().is_none());
        let nor = register.map_or(String::new(), |def| format!(", nor one in {}", self.name(def)));
        let (bits, name) = (phrases::bits_are(cleared, None), self.name(holder));
        Some(Ground {
            text: format!("{bits} used after it, and not known to be zero in {name}{nor}"),
            sources: self.unknown_source(holder, cleared).into_iter().collect(),
        })
    }

    /// Follows some bits back, through the operand that has most of them unknown, to where they enter the
    /// function or a loop.
    fn unknown_source(&self, mut def: Def, mut bits: u128) -> Option<Source> {
        let function = &self.lifted.function;
        let unknown = |(def, bits): (Def, u128)| {
            let facts = self.tracer.content(def);
            Some((def, bits & facts.may_set() & !facts.ones())).filter(|it| it.1 != 0)
        };
        for _ in 0..MAX_STEPS {
            let claim = format!("it depends on {}", self.name(def));
            let Origin::Site(site) = function.def(def).origin else {
                return self
                    .source(function.first_site_with(def)?, claim, |_| "the ways into this block".into());
            };
            let earlier = contributors(self.lifted, self.analysis, def, bits).into_iter().filter_map(unknown);
            match earlier.max_by_key(|it| it.1.count_ones()).filter(|_| function.effect(site).is_none()) {
                Some(earlier) => (def, bits) = earlier,
                None => return self.source(site, claim, |mnemonic| mnemonic),
            }
        }
        None
    }
}
