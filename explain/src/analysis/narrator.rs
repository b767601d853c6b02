//! Puts the remarks of a pass into words.

use std::borrow::Cow;

use ptx_opt_dag::{Analysis, Claim, Def, DemandedBits, Inst, Ssa, Tracer, Value};
use ptx_opt_known_bits::word::mask;
use ptx_opt_nvptx::Task;
use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::nodes::Nvptx;
use ptx_opt_nvptx::remarks::{Evidence, Remark};

use super::placement::Placement;
use super::{Change, Citation, Explanation, Snapshot, phrases};

/// How many users are followed to see what becomes of a result, and how many are named.
const MAX_USERS_FOLLOWED: usize = 32;
const MAX_USERS_NAMED: usize = 3;

pub(super) struct Narrator<'a> {
    /// As it is after the pass. What that has removed can still be looked at.
    pub function: &'a Function<'a>,
    /// These are from before the pass.
    pub ssa: &'a Ssa<Nvptx>,
    pub analysis: &'a Analysis,
    pub tracer: Tracer<'a, Nvptx>,
    placement: &'a Placement,
    pub task: Task<'a>,
}

impl<'a> Narrator<'a> {
    pub fn new(function: &'a Function<'a>, snapshot: &'a Snapshot, task: Task<'a>) -> Self {
        let analyses = &snapshot.analyses;
        Self {
            function,
            ssa: &analyses.ssa,
            analysis: &analyses.dataflow,
            tracer: snapshot.tracer(),
            placement: &snapshot.placement,
            task,
        }
    }

    pub fn tell(&self, &Remark { inst, reason, ref evidence }: &Remark) -> Change {
        let mut told = Vec::new();
        for evidence in evidence.iter().filter(|evidence| self.can_trace(evidence, inst)) {
            match *evidence {
                Evidence::ConstantResult(def) => told.extend(self.constant(self.ssa.def(def).computed, inst)),
                Evidence::ConstantOperands => {
                    told.extend(
                        self.ssa
                            .used_defs(inst)
                            .filter_map(|def| self.constant(self.ssa.def(def).value, inst)),
                    );
                }
                Evidence::KnownOrder(def) => told.extend(self.order(def, inst)),
                Evidence::Rule { def, ref cause, ref equalities } => {
                    let premises = self.tracer.premises(equalities, cause, def, inst).into_iter();
                    told.extend(
                        premises.map(|premise| {
                            self.explanation(premise.value, premise.claim, premise.inst, inst)
                        }),
                    );
                }
                // Where a rule's premises say why the two are the same, this would add nothing.
                Evidence::Available { offset: 0, .. } if !told.is_empty() => {}
                Evidence::Available { def, other, offset } => told.push(self.stand_in(def, other, offset)),
                Evidence::NewOperand { operand, old } => {
                    told.push(self.bypassed(old, &self.function.print_operand(operand)))
                }
                Evidence::DecidedGuard => told.extend(self.guard(inst)),
                Evidence::Unreachable => told.extend(self.detours(inst)),
                Evidence::ConstantDivisor { division, divisor } => {
                    told.extend(self.divisor(division, divisor))
                }
                Evidence::Aligned { access, bytes } => told.extend(self.alignment(access, bytes)),
                Evidence::PartlyDemanded { def, ref demanded } => told.push(self.usage(def, demanded)),
                Evidence::Stated { text, source: Some((source, claim)) } => {
                    told.push(self.citing(text, claim, [source]))
                }
                Evidence::Stated { text, source: None } => told.push(self.citing(text, "", [])),
            }
        }
        Change { site: self.placement.site(self.function, inst), reason, explanations: told }
    }

    /// The analyses know nothing of an instruction that the pass itself has made, such as a clone.
    fn can_trace(&self, evidence: &Evidence, inst: Inst) -> bool {
        match *evidence {
            Evidence::Stated { .. }
            | Evidence::Available { .. }
            | Evidence::NewOperand { .. }
            | Evidence::PartlyDemanded { .. } => true,
            Evidence::ConstantDivisor { division: other, .. } | Evidence::Aligned { access: other, .. } => {
                self.placement.has(other)
            }
            _ => self.placement.has(inst),
        }
    }

    pub fn name(&self, def: Def) -> Cow<'a, str> {
        self.function.register_name(self.ssa.def(def).register).unwrap_or("the carry".into())
    }

    /// A claim about a value that `inst` reads or computes, which holds at `place`.
    fn explanation(&self, value: Value, claim: Claim, inst: Inst, place: Inst) -> Explanation {
        let ssa = self.ssa;
        let written =
            || ssa.defs_of(inst).find(|&def| [ssa.def(def).computed, ssa.def(def).value].contains(&value));
        let subject = self
            .tracer
            .def_with(value, inst)
            .or_else(written)
            .map_or("an inner value".into(), |def| self.name(def));
        Explanation {
            text: phrases::claim(claim, Some(&subject)),
            sources: self.sources(value, claim, inst, place),
        }
    }

    fn constant(&self, value: Value, inst: Inst) -> Option<Explanation> {
        let facts = Some(self.tracer.facts_at(value, inst)).filter(|facts| facts.as_constant().is_some())?;
        Some(self.explanation(value, Claim::of(facts), inst, inst))
    }

    /// How the two operands of a def's instruction compare.
    fn order(&self, def: Def, inst: Inst) -> Option<Explanation> {
        let ssa = self.ssa;
        let (_, &[a, b]) = ssa.dag.as_pure(ssa.def(def).computed)? else { return None };
        let [first, second] =
            [a, b].map(|it| self.tracer.def_with(it, inst).map_or("an operand".into(), |def| self.name(def)));
        let source = match self.tracer.comparison(a, b, inst) {
            Some((test, _)) => {
                self.source(test, "they were compared".into(), |it| format!("the condition of {it}"))
            }
            None => self.source(
                inst,
                "an index is below its size, and a remainder below its divisor".into(),
                |it| it,
            ),
        };
        Some(Explanation {
            text: format!("which of {first} and {second} is the greater is known"),
            sources: source.into_iter().collect(),
        })
    }

    /// That `def` can be had from `other`, plus a constant.
    fn stand_in(&self, def: Def, other: Def, offset: i32) -> Explanation {
        let name = self.name(def);
        let other_name = self.name(other);
        let text = match offset {
            0 if name == other_name => format!("{name} already has that value"),
            0 => format!("{name} is the same as {other_name}"),
            _ => format!("{name} is {other_name} plus {offset}"),
        };
        Explanation {
            text,
            sources: self.writer(other, format!("{other_name} is written")).into_iter().collect(),
        }
    }

    /// That an operand is no longer read from `def`. The history adds the reason for that to the claim.
    fn bypassed(&self, def: Def, new_operand: &str) -> Explanation {
        let text = format!("{new_operand} stands for {}", self.name(def));
        Explanation {
            text,
            sources: self.writer(def, format!("bypasses {}", self.name(def))).into_iter().collect(),
        }
    }

    fn writer(&self, def: Def, claim: String) -> Option<Citation> {
        let inst = self.ssa.defining_inst(def)?;
        self.source(inst, claim, |mnemonic| mnemonic)
    }

    /// A fact whose sources are whole instructions.
    fn citing(&self, text: &str, claim: &str, insts: impl IntoIterator<Item = Inst>) -> Explanation {
        let sources =
            insts.into_iter().filter_map(|inst| self.source(inst, claim.into(), |mnemonic| mnemonic));
        Explanation { text: text.into(), sources: sources.collect() }
    }

    fn guard(&self, inst: Inst) -> Option<Explanation> {
        let ssa = self.ssa;
        let predicate = ssa.def(ssa.guard_def(inst)?).value;
        self.constant(predicate, inst).or_else(|| self.constant(ssa.guard(inst)?, inst))
    }

    /// The guards of the branches that lead around an instruction.
    fn detours(&self, inst: Inst) -> Vec<Explanation> {
        let detour = |&branch: &Inst| {
            let explanation = self.citing(
                "no branch that can be taken leads here",
                "it always goes the other way",
                [branch],
            );
            let sources = explanation
                .sources
                .into_iter()
                .chain(self.guard(branch).into_iter().flat_map(|it| it.sources));
            Explanation { sources: sources.collect(), ..explanation }
        };
        self.tracer.deciders(inst).iter().map(detour).collect()
    }

    fn divisor(&self, division: Inst, divisor: Value) -> Option<Explanation> {
        let facts = self.analysis.facts.of(divisor);
        let sources = self.sources(divisor, Claim::of(facts), division, division);
        Some(Explanation {
            text: format!("the divisor is {}", phrases::number(facts.as_constant()?)),
            sources,
        })
    }

    /// The low bits of an access's address, which show that `bytes` around it are aligned.
    fn alignment(&self, inst: Inst, bytes: i64) -> Option<Explanation> {
        let ssa = self.ssa;
        let low_bits = bytes as u128 - 1;
        let address = ssa.dag.own_operands(ssa.effect(inst)?)[0];
        let facts = self.analysis.flow_facts.address(inst)?;
        let claim = Claim::bits(facts.width(), facts.zeros() & low_bits, facts.ones() & low_bits);
        let text = format!("the accesses fill {bytes} bytes that are aligned to {bytes}");
        Some(Explanation { text, sources: self.sources(address, claim, inst, inst) })
    }

    /// Which bits of a def are used, and the instructions that drop the others.
    fn usage(&self, def: Def, demanded: &DemandedBits) -> Explanation {
        let demanded = |def: Def| demanded.of(self.ssa.def(def).value);
        let ssa = self.ssa;
        let is_partial = |def: Def| demanded(def) != mask(ssa.register_width(ssa.def(def).register));
        let mut users = Vec::from_iter(ssa.users(def).iter().map(|it| it.0));
        let mut ends = Vec::new();
        for next in 0..MAX_USERS_FOLLOWED {
            let Some(&user) = users.get(next) else { break };
            if ssa.is_replaceable(user) && ssa.defs_of(user).all(is_partial) {
                let further = ssa.defs_of(user).flat_map(|def| ssa.users(def));
                users.extend(further.take(MAX_USERS_FOLLOWED).map(|it| it.0));
            } else if ends.len() < MAX_USERS_NAMED && !ends.contains(&user) {
                ends.push(user);
            }
        }
        let text = match demanded(def) {
            0 => format!("no bit of {} is used", self.name(def)),
            bits => format!("only {} used", phrases::bits_are(bits, Some(&self.name(def)))),
        };
        self.citing(&text, "it needs no others", ends)
    }
}
