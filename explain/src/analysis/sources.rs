//! Says which instruction, declaration or flag a traced fact comes from.

use ptx_opt_dag::{Claim, Inst, NodeKind, Root, RootKind, Value};
use ptx_opt_known_bits::Facts;

use super::{Citation, Narrator, phrases};
use ptx_opt_nvptx::assume::Assumption;
use ptx_opt_nvptx::nodes::{Effect, Input, Launch, Nvptx, SpecialRegister};
use ptx_opt_nvptx::opcode::Operation;

impl Narrator<'_> {
    /// The sources of a claim about a value that `inst` reads or computes, which holds at `place`.
    pub(super) fn sources(&self, value: Value, claim: Claim, inst: Inst, place: Inst) -> Vec<Citation> {
        let roots = self.tracer.roots(value, claim, inst, place);
        roots.into_iter().filter_map(|root| self.root(root)).collect()
    }

    /// `None` for an instruction that is no instruction.
    pub(super) fn source(
        &self,
        inst: Inst,
        claim: String,
        what: impl FnOnce(String) -> String,
    ) -> Option<Citation> {
        let data = self.function.inst(inst);
        if data.is_implicit() {
            return None;
        }
        let statement = data.origin();
        let mnemonic = &data.opcode.mnemonic;
        let is_original = *self.function.body.instruction(statement).mnemonic == **mnemonic;
        let what = what(if is_original { mnemonic.to_string() } else { format!("the new {mnemonic}") });
        Some(Citation { claim, what, statement })
    }

    pub(super) fn root(&self, root: Root) -> Option<Citation> {
        let claim = phrases::claim(root.claim, None);
        match root.kind {
            RootKind::Computed => self.source(root.inst, claim, |mnemonic| self.computed(root, mnemonic)),
            RootKind::Learnt => self.source(root.inst, claim, |mnemonic| self.learnt(root, mnemonic)),
            RootKind::Related => {
                self.source(root.inst, claim, |it| format!("{it} of values that depend on one another"))
            }
            RootKind::Phi(def) => self.source(root.inst, claim, |_| {
                format!("the tests on {} on the ways into this block", self.name(def))
            }),
        }
    }

    fn computed(&self, Root { value, claim, .. }: Root, mnemonic: String) -> String {
        let dag = &self.ssa.dag;
        match *dag.kind(dag.node(value)) {
            NodeKind::Input(Input::Special { register, is_specialized }) => {
                self.special(register, is_specialized, claim)
            }
            NodeKind::Input(_) => format!("the alignment of the variable in {mnemonic}"),
            NodeKind::Effect(effect) => self
                .loaded(effect, value, claim)
                .map_or(mnemonic.clone(), |cause| format!("{mnemonic} under {cause}")),
            _ => mnemonic,
        }
    }

    fn special(&self, register: SpecialRegister, is_specialized: bool, claim: Claim) -> String {
        let function = self.task.function;
        if claim.follows_from(register.facts(&Launch::any())) {
            return format!("the range of {register}");
        }
        if claim.follows_from(register.facts(&Launch::of(function))) {
            let is_exact = function.directives.iter().any(|directive| directive.name == "reqntid");
            return format!("{register} under {}", if is_exact { ".reqntid" } else { ".maxntid" });
        }
        let flags = self.flags(is_specialized, |target| claim.follows_from(register.facts(&target.launch)));
        format!("{register} under {}", flags.unwrap_or_default())
    }

    /// The flags or the declaration behind a claim about a load of a parameter, unless the extension alone makes it true.
    fn loaded(&self, effect: Effect, value: Value, claim: Claim) -> Option<String> {
        let load = effect.as_load()?.0;
        let field = load.field?.lane(self.ssa.dag.result_number(value));
        if claim.follows_from(load.extend(Facts::unknown(field.width), claim.width)) {
            return None;
        }
        let flags = self.flags(load.is_specialized, |target| {
            claim.follows_from(load.extend(target.parameters.facts(field), claim.width))
        });
        Some(flags.unwrap_or("the parameter's .ptr alignment".into()))
    }

    /// The flags without which the test would fail, if there are any. Only specialized code knows what is expected.
    fn flags(&self, is_specialized: bool, test: impl Fn(&Nvptx) -> bool) -> Option<String> {
        let assumptions = self.task.assumptions;
        let known = self.task.expectations.filter(|_| is_specialized).unwrap_or(assumptions);
        let flag = |Assumption { fact, .. }: &Assumption| {
            let is_assumed = assumptions.all().iter().any(|assumption| assumption.fact == *fact);
            format!("--{} '{fact}'", if is_assumed { "assume" } else { "expect" })
        };
        let flags = Vec::from_iter(known.needed_for(self.task.function, test).into_iter().map(flag));
        (!flags.is_empty()).then(|| flags.join(" "))
    }

    fn learnt(&self, Root { inst, claim, .. }: Root, mnemonic: String) -> String {
        let data = self.function.inst(inst);
        let is_access = matches!(data.opcode.operation(), Some(Operation::Load(..) | Operation::Store(..)));
        let is_alignment = claim == Claim::bits(claim.width, claim.zeros & 31, 0) && claim.width > 1;
        match self.ssa.guard_def(inst) {
            Some(predicate) if !(is_access && is_alignment) => {
                format!("the {} {}", if data.may_jump { "branch on" } else { "guard" }, self.name(predicate))
            }
            _ => format!("the alignment that {mnemonic} requires"),
        }
    }
}
