//! Says which instruction, declaration or assumption a traced fact comes from.

use ptx_opt_dag::{Claim, NodeKind, Root, RootKind, Site, Value};
use ptx_opt_known_bits::Facts;

use super::{Source, Witness, phrases};
use crate::decode::{Meaning, Operation};
use crate::nodes::{Effect, Input, Launch, Nvptx, SpecialRegister};
use ptx_opt_syntax::StatementKind;

impl Witness<'_> {
    /// The sources of a claim about a value that `site` reads or computes, which holds at `place`.
    pub(super) fn sources(&self, value: Value, claim: Claim, site: Site, place: Site) -> Vec<Source> {
        let roots = self.tracer.roots(value, claim, site, place);
        roots.into_iter().filter_map(|root| self.root(root)).collect()
    }

    /// `None` for a site that is no instruction.
    pub(super) fn source(
        &self,
        site: Site,
        claim: String,
        what: impl FnOnce(String) -> String,
    ) -> Option<Source> {
        let current = self.lifted.decoded.sites[site].statement?;
        let (statement, mnemonic) = (self.origin(current), &self.body.instruction(current).mnemonic);
        let is_original = matches!(&self.task.statements[statement].kind, StatementKind::Instruction(it) if it.mnemonic == *mnemonic);
        let what = what(if is_original { mnemonic.to_string() } else { format!("the new {mnemonic}") });
        Some(Source { claim, what, statement })
    }

    pub(super) fn root(&self, root: Root) -> Option<Source> {
        let claim = phrases::claim(root.claim, None);
        match root.kind {
            RootKind::Computed => self.source(root.site, claim, |mnemonic| self.computed(root, mnemonic)),
            RootKind::Learnt => self.source(root.site, claim, |mnemonic| self.learnt(root, mnemonic)),
            RootKind::Related => {
                self.source(root.site, claim, |it| format!("{it} of values that depend on one another"))
            }
            RootKind::Joined(def) => self.source(root.site, claim, |_| {
                format!("the tests on {} on the ways into this block", self.name(def))
            }),
        }
    }

    fn computed(&self, Root { value, claim, .. }: Root, mnemonic: String) -> String {
        let dag = &self.lifted.function.dag;
        match *dag.kind(dag.node(value)) {
            NodeKind::Input(Input::Special(register)) => self.special(register, claim),
            NodeKind::Input(_) => format!("the alignment of the variable in {mnemonic}"),
            NodeKind::Effect(effect) => self
                .loaded(effect, value, claim)
                .map_or(mnemonic.clone(), |promise| format!("{mnemonic} under {promise}")),
            _ => mnemonic,
        }
    }

    fn special(&self, register: SpecialRegister, claim: Claim) -> String {
        let function = self.task.function;
        if claim.follows_from(register.facts(&Launch::any())) {
            return format!("the range of {register}");
        }
        if claim.follows_from(register.facts(&Launch::of(function))) {
            let is_exact = function.directives.iter().any(|directive| directive.name == "reqntid");
            return format!("{register} under {}", if is_exact { ".reqntid" } else { ".maxntid" });
        }
        let assumed = self.assumed(|target| claim.follows_from(register.facts(&target.launch)));
        format!("{register} under {}", assumed.unwrap_or_default())
    }

    /// The promise behind a claim about a load of a parameter, unless the extension alone makes it true.
    fn loaded(&self, effect: Effect, value: Value, claim: Claim) -> Option<String> {
        let load = effect.as_load()?.0;
        let field = load.field?.lane(self.lifted.function.dag.result_number(value));
        if claim.follows_from(load.extend(Facts::unknown(field.width), claim.width)) {
            return None;
        }
        let assumed = self
            .assumed(|target| claim.follows_from(load.extend(target.parameters.facts(field), claim.width)));
        Some(assumed.unwrap_or("the parameter's .ptr alignment".into()))
    }

    /// The flags without which the test would fail, if there are any.
    fn assumed(&self, test: impl Fn(&Nvptx) -> bool) -> Option<String> {
        let promises = self.task.promises.needed_for(self.task.function, test).into_iter();
        let flags: Vec<String> = promises.map(|promise| format!("--assume '{}'", promise.fact)).collect();
        (!flags.is_empty()).then(|| flags.join(" "))
    }

    fn learnt(&self, Root { site, claim, .. }: Root, mnemonic: String) -> String {
        let (function, decoded) = (&self.lifted.function, &self.lifted.decoded.sites[site]);
        let is_access =
            matches!(decoded.meaning, Meaning::Modelled(Operation::Load(..) | Operation::Store(..)));
        let is_alignment = claim == Claim::bits(claim.width, claim.zeros & 31, 0) && claim.width > 1;
        match function.guard(site).filter(|_| !(is_access && is_alignment)) {
            None => format!("the alignment that {mnemonic} requires"),
            Some(_) => {
                let predicate = self.name(function.def_read(function.read_at(site, 0)));
                format!("the {} {predicate}", if decoded.may_jump { "branch on" } else { "guard" })
            }
        }
    }
}
