//! Gives the grounds for a pass's changes.
//!
//! It looks at a [`Study`] of the text that the pass reads, in which everything has the same numbers.

use ptx_opt_dag::{Analysis, Cause, Claim, Def, Equalities, Origin, Site, Tracer, Treatment, Value};
use ptx_opt_known_bits::word::mask;

use super::story::instructions;
use super::{Ground, Story, Study, phrases};
use crate::Task;
use crate::lift::Lifted;
use crate::nodes::{NvOp, Nvptx};
use ptx_opt_syntax::Body;

/// How many readers are followed to see what becomes of a result, and how many are named.
const MAX_READERS: (usize, usize) = (32, 3);

pub(crate) struct Witness<'a> {
    pub(super) lifted: &'a Lifted<'a>,
    pub(super) analysis: &'a Analysis,
    pub(super) tracer: Tracer<'a, Nvptx>,
    pub(super) task: Task<'a>,
    /// The text that the pass reads.
    pub(super) body: Body<'a>,
    origins: Vec<usize>,
}

impl<'a> Witness<'a> {
    pub fn new(study: &'a Study, task: Task<'a>, body: Body<'a>, story: &Story) -> Self {
        let mut origins = vec![0; body.statements.len()];
        instructions(body.statements).zip(story.origins()).for_each(|(at, &origin)| origins[at] = origin);
        Self { lifted: &study.lifted, analysis: &study.analysis, tracer: study.tracer(), task, body, origins }
    }

    /// The statement of the input that one of the pass's instructions stands for.
    pub fn origin(&self, statement: usize) -> usize {
        self.origins[statement]
    }

    pub(super) fn name(&self, def: Def) -> &'a str {
        let register = self.lifted.decoded.registers[self.lifted.function.def(def).register];
        register.map_or("the carry", |register| register.name)
    }

    /// A claim about a value that `site` reads or computes, which holds at `place`.
    fn ground(&self, value: Value, claim: Claim, site: Site, place: Site) -> Ground {
        let function = &self.lifted.function;
        let written = || {
            function
                .defs_of(site)
                .find(|&def| [function.def(def).computed, function.def(def).value].contains(&value))
        };
        let subject =
            self.tracer.holder(value, site).or_else(written).map_or("an inner value", |def| self.name(def));
        Ground {
            text: phrases::claim(claim, Some(subject)),
            sources: self.sources(value, claim, site, place),
        }
    }

    fn constant(&self, value: Value, site: Site) -> Option<Ground> {
        let facts = Some(self.tracer.facts_at(value, site)).filter(|facts| facts.as_constant().is_some())?;
        Some(self.ground(value, Claim::of(facts), site, site))
    }

    pub fn constant_result(&self, def: Def, site: Site) -> Option<Ground> {
        self.constant(self.lifted.function.def(def).computed, site)
    }

    /// The registers that a site reads and that are known to hold one number.
    pub fn constant_operands(&self, site: Site) -> impl Iterator<Item = Ground> {
        let function = &self.lifted.function;
        function
            .reads_of(site)
            .filter_map(move |read| self.constant(function.def(function.def_read(read)).value, site))
    }

    /// What a rule had to know.
    pub fn premises(
        &self,
        equalities: &Equalities<NvOp>,
        cause: &Cause<NvOp>,
        def: Def,
        site: Site,
    ) -> Vec<Ground> {
        let premises = self.tracer.premises(equalities, cause, def, site).into_iter();
        premises.map(|premise| self.ground(premise.value, premise.claim, premise.site, site)).collect()
    }

    /// How the two operands of a def's instruction compare.
    pub fn order(&self, def: Def, site: Site) -> Option<Ground> {
        let function = &self.lifted.function;
        let (_, &[a, b]) = function.dag.as_pure(function.def(def).computed)? else { return None };
        let [first, second] =
            [a, b].map(|it| self.tracer.holder(it, site).map_or("an operand", |def| self.name(def)));
        let source = match self.tracer.comparison(a, b, site) {
            Some((test, _)) => {
                self.source(test, "they were compared".into(), |it| format!("the condition of {it}"))
            }
            None => self.source(
                site,
                "an index is below its size, and a remainder below its divisor".into(),
                |it| it,
            ),
        };
        Some(Ground {
            text: format!("which of {first} and {second} is the greater is known"),
            sources: source.into_iter().collect(),
        })
    }

    /// That `def` can be had from `other`, plus a constant.
    pub fn stand_in(&self, def: Def, other: Def, offset: i32) -> Ground {
        let (name, other_name) = (self.name(def), self.name(other));
        let text = match offset {
            0 if name == other_name => format!("{name} already has that value"),
            0 => format!("{name} is the same as {other_name}"),
            _ => format!("{name} is {other_name} plus {offset}"),
        };
        Ground { text, sources: self.writer(other, format!("{other_name} is written")).into_iter().collect() }
    }

    /// That an operand is no longer read from `def`. The story adds the reason for that to the claim.
    pub fn bypassed(&self, def: Def, new_operand: &str) -> Ground {
        let text = format!("{new_operand} stands for {}", self.name(def));
        Ground {
            text,
            sources: self.writer(def, format!("bypasses {}", self.name(def))).into_iter().collect(),
        }
    }

    fn writer(&self, def: Def, claim: String) -> Option<super::Source> {
        let Origin::Site(site) = self.lifted.function.def(def).origin else { return None };
        self.source(site, claim, |mnemonic| mnemonic)
    }

    /// A fact whose sources are whole instructions.
    pub fn citing(&self, text: &str, claim: &str, sites: impl IntoIterator<Item = Site>) -> Ground {
        let sources =
            sites.into_iter().filter_map(|site| self.source(site, claim.into(), |mnemonic| mnemonic));
        Ground { text: text.into(), sources: sources.collect() }
    }

    pub fn guard(&self, site: Site) -> Option<Ground> {
        let function = &self.lifted.function;
        let predicate = function.def(function.def_read(function.read_at(site, 0))).value;
        self.constant(predicate, site).or_else(|| self.constant(function.guard(site)?, site))
    }

    /// The guards of the branches that lead around a site.
    pub fn detours(&self, site: Site) -> Vec<Ground> {
        let detour = |&branch: &Site| {
            let ground = self.citing(
                "no branch that can be taken leads here",
                "it always goes the other way",
                [branch],
            );
            let sources =
                ground.sources.into_iter().chain(self.guard(branch).into_iter().flat_map(|it| it.sources));
            Ground { sources: sources.collect(), ..ground }
        };
        self.tracer.deciders(site).iter().map(detour).collect()
    }

    pub fn divisor(&self, (division, divisor): (Site, Value)) -> Option<Ground> {
        let facts = self.analysis.facts.of(divisor);
        let sources = self.sources(divisor, Claim::of(facts), division, division);
        Some(Ground { text: format!("the divisor is {}", phrases::number(facts.as_constant()?)), sources })
    }

    /// The low bits of an access's address, which show that `bytes` around it are aligned.
    pub fn alignment(&self, site: Site, bytes: i64) -> Option<Ground> {
        let (function, low_bits) = (&self.lifted.function, bytes as u128 - 1);
        let (address, facts) =
            (function.dag.own_operands(function.effect(site)?)[0], self.analysis.places.address(site)?);
        let claim = Claim::bits(facts.width(), facts.zeros() & low_bits, facts.ones() & low_bits);
        let text = format!("the accesses fill {bytes} bytes that are aligned to {bytes}");
        Some(Ground { text, sources: self.sources(address, claim, site, site) })
    }

    /// Which bits of a def are used, and the instructions that drop the others.
    pub fn usage(&self, def: Def, demanded: impl Fn(Def) -> u128) -> Ground {
        let function = &self.lifted.function;
        let is_partial =
            |def: Def| demanded(def) != mask(function.register_width(function.def(def).register));
        let (mut readers, mut ends) =
            (Vec::from_iter(function.readers(def).iter().map(|it| it.0)), Vec::new());
        for next in 0..MAX_READERS.0 {
            let Some(&reader) = readers.get(next) else { break };
            if function.site(reader).treatment == Treatment::Free && function.defs_of(reader).all(is_partial)
            {
                let further = function.defs_of(reader).flat_map(|def| function.readers(def));
                readers.extend(further.take(MAX_READERS.0).map(|it| it.0));
            } else if ends.len() < MAX_READERS.1 && !ends.contains(&reader) {
                ends.push(reader);
            }
        }
        let text = match demanded(def) {
            0 => format!("no bit of {} is used", self.name(def)),
            bits => format!("only {} used", phrases::bits_are(bits, Some(self.name(def)))),
        };
        self.citing(&text, "it needs no others", ends)
    }
}
