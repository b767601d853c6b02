//! Answers "why is this AND still here?".

use ptx_opt_dag::{Def, NodeKind, Origin, Site, Value};

use super::{Ground, Source, Witness, phrases};
use crate::decode::{Meaning, Operation};
use crate::nodes::Op;
use crate::passes::{demanded_bits, precautions};

/// How far back an unknown bit is followed.
const MAX_STEPS: usize = 64;

impl Witness<'_> {
    /// For each AND with a constant, by statement, what would keep it.
    pub(super) fn remarks(&self) -> Vec<(usize, Ground)> {
        let (function, decoded) = (&self.lifted.function, &self.lifted.decoded);
        let (demanded, mut careful) =
            (demanded_bits(self.lifted, self.analysis), precautions(self.lifted, self.analysis));
        careful.frozen.sort_unstable();
        let remark = |&site: &Site| {
            let is_and = matches!(decoded.sites[site].meaning, Meaning::Modelled(Operation::Node(Op::And)));
            let def = function.defs_of(site).next().filter(|_| is_and)?;
            let (_, &[a, b]) = function.dag.as_pure(function.def(def).computed)? else { return None };
            let (value, mask) = [(a, b), (b, a)]
                .into_iter()
                .find_map(|(value, mask)| Some((value, self.tracer.facts_at(mask, site).as_constant()?)))?;
            let holder = self.tracer.holder(value, site)?;
            let ground = match self.tracer.facts_at(value, site).may_set() & !mask & demanded[def] {
                0 if careful.keeps_shape || careful.frozen.binary_search(&site).is_ok() => self.citing(
                    "without it, `ptxas` might treat the floats or the loop around it differently",
                    "",
                    [],
                ),
                0 => self.citing("it changes no bit that is used, but nothing cheaper was found", "", []),
                cleared => Ground {
                    text: format!(
                        "{} used, and not known to be zero",
                        phrases::bits_are(cleared, Some(self.name(holder)))
                    ),
                    sources: self.unknown_source(holder).into_iter().collect(),
                },
            };
            Some((self.origin(decoded.sites[site].statement?), ground))
        };
        let mut remarks: Vec<_> = function.sites().iter().filter_map(remark).collect();
        remarks.sort_by_key(|remark| remark.0);
        remarks
    }

    /// Follows the least known operand back to where it enters the function, or a loop.
    fn unknown_source(&self, mut def: Def) -> Option<Source> {
        let function = &self.lifted.function;
        let unknown_bits = |value: Value| {
            let facts = self.analysis.facts[value];
            (facts.may_set() & !facts.ones()).count_ones()
        };
        for _ in 0..MAX_STEPS {
            let (value, claim) = (function.def(def).value, format!("it depends on {}", self.name(def)));
            let Origin::Site(site) = function.def(def).origin else {
                return self
                    .source(function.first_site_with(def)?, claim, |_| "the ways into this block".into());
            };
            let operands = function.reads_of(site).map(|read| function.def_read(read));
            let is_loaded = matches!(function.dag.kind(function.dag.node(value)), NodeKind::Effect(_))
                && function.effect(site).is_some();
            match operands.max_by_key(|&it| unknown_bits(function.def(it).value)).filter(|_| !is_loaded) {
                Some(earlier) => def = earlier,
                None => return self.source(site, claim, |mnemonic| mnemonic),
            }
        }
        None
    }
}
