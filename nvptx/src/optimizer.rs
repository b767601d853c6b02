//! The way from one function's syntax to its edits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memchr::memmem;
use ptx_opt_dag::{self as dag, Equalities, Form, Plan, Replacement, RuleSet, Site, Value};

use crate::decode::{Decoded, Globals, decode};
use crate::emit::Emitter;
use crate::error::Result;
use crate::hazards::{Hazards, Precautions};
use crate::lift::lift_site;
use crate::nodes::{LaunchBounds, NvOp, Nvptx};
use crate::report::{Failure, Optimized, Unanalysed, reasons};
use crate::select::{Features, PtxSelector, Selected};
use crate::strategy::Strategy;
use crate::syntax::{Function, Module, Statement, StatementKind};

/// Every rule that runs on PTX.
pub static RULES: LazyLock<RuleSet<NvOp>> = LazyLock::new(|| {
    RuleSet::with(include_str!("../rules/ptx.rules")).expect("the built-in rules are well formed")
});

/// What the functions of a module share. They can be optimized in any order, or at once.
pub struct Optimizer<'a> {
    module: &'a Module<'a>,
    globals: Globals<'a>,
    features: Features,
    fresh_prefix: String,
}

/// A function's DAG, with the target that knows about its nodes.
pub struct Lifted<'a> {
    pub function: dag::Function<Nvptx>,
    pub target: Nvptx,
    decoded: Decoded<'a>,
}

impl<'a> Lifted<'a> {
    /// Each write of a named register: the index of its statement, the register's name, and the value written.
    pub fn writes(&self) -> impl Iterator<Item = (usize, &'a str, Value)> {
        let defs = self
            .function
            .sites()
            .iter()
            .flat_map(|&site| self.function.defs_of(site).map(move |def| (site, def)));
        defs.filter_map(|(site, def)| {
            let def = self.function.def(def);
            Some((
                self.decoded.sites[site].statement?,
                self.decoded.registers[def.register]?.name,
                def.computed,
            ))
        })
    }
}

impl<'a> Optimizer<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        Self {
            module,
            globals: Globals::of(module),
            features: Features::of(module),
            fresh_prefix: fresh_prefix(module),
        }
    }

    /// Builds the DAG of one of the module's functions from its statements.
    pub fn lift<'b>(
        &'b self,
        function: &'b Function,
        body: &'b [Statement],
    ) -> std::result::Result<Lifted<'b>, Failure> {
        let (outline, decoded) = decode(self.module, &self.globals, function, body)?;
        let lifted = dag::Function::build(outline, |site, cursor| lift_site(&decoded, site, cursor));
        let target = Nvptx { launch: LaunchBounds::of(function) };
        Ok(Lifted { function: lifted.map_err(|dag::TooComplex| Unanalysed::TooComplex)?, target, decoded })
    }

    /// Optimizes one of the module's functions, given its statements.
    pub fn optimize(&self, function: &Function, body: &[Statement], strategy: Strategy) -> Result<Optimized> {
        let Strategy::Standard = strategy;
        let mut optimized = Optimized::unchanged(body);
        match self.try_optimize(function, body, &mut optimized) {
            Ok(()) => {}
            Err(Failure::Unanalysed(reason)) => optimized.unanalysed = Some(reason),
            Err(Failure::Invalid(error)) => return Err(error),
        }
        Ok(optimized)
    }

    fn try_optimize(
        &self,
        function: &Function,
        body: &[Statement],
        optimized: &mut Optimized,
    ) -> std::result::Result<(), Failure> {
        let Lifted { mut function, target, decoded } = self.lift(function, body)?;
        let facts = dag::analyse(&function.dag, &target);
        let equalities = dag::rewrite(&function.dag, &facts, &RULES)
            .map_err(|dag::Contradiction| Unanalysed::Contradiction)?;
        let selector = PtxSelector { decoded: &decoded, features: self.features };

        let Precautions { frozen, watched } = Hazards::new(&function, &decoded, &equalities).assess();
        frozen.into_iter().for_each(|site| function.freeze(site));
        let mut plan = dag::extract(&function, &equalities, &selector);
        let lost = Hazards::new(&function, &decoded, &equalities).lost_readers(&watched, &plan);
        if !lost.is_empty() {
            lost.into_iter().for_each(|site| function.freeze(site));
            plan = dag::extract(&function, &equalities, &selector);
            if !Hazards::new(&function, &decoded, &equalities).lost_readers(&watched, &plan).is_empty() {
                plan = Plan::unedited(&function);
            }
        }

        let (module, features, fresh_prefix) = (self.module, self.features, self.fresh_prefix.as_str());
        let emitted = Emitter {
            module,
            features,
            fresh_prefix,
            body,
            decoded: &decoded,
            function: &function,
            plan: &plan,
        }
        .emit();
        optimized.edits = emitted.edits;
        optimized.instructions_after = optimized.instructions_before.saturating_add_signed(emitted.growth);
        for &site in function.sites().iter().filter(|&&site| !plan.keeps(site)) {
            *optimized.changes.entry(reason(&function, &equalities, &plan, site)).or_default() += 1;
        }
        Ok(())
    }
}

impl Optimized {
    /// The outcome for a function that stays as it is.
    pub fn unchanged(body: &[Statement]) -> Self {
        let count =
            body.iter().filter(|statement| matches!(statement.kind, StatementKind::Instruction(_))).count();
        Self {
            edits: Vec::new(),
            instructions_before: count,
            instructions_after: count,
            changes: BTreeMap::new(),
            unanalysed: None,
        }
    }
}

/// A start for register names that is nowhere in the module, which may be our own earlier output.
fn fresh_prefix(module: &Module) -> String {
    const STEM: &str = "%opt";
    let number_at = |at: usize| {
        let digits = module.source[at + STEM.len()..].iter().take_while(|byte| byte.is_ascii_digit());
        digits.copied().map(char::from).collect::<String>()
    };
    let taken: rustc_hash::FxHashSet<String> =
        memmem::find_iter(module.source, STEM).map(number_at).collect();
    let mut numbers = std::iter::once(String::new()).chain((2u64..).map(|number| number.to_string()));
    format!("{STEM}{}_", numbers.find(|number| !taken.contains(number)).expect("the numbers do not end"))
}

/// Why a site's original instruction is gone.
fn reason(
    function: &dag::Function<Nvptx>,
    equalities: &Equalities<'static, NvOp>,
    plan: &Plan<Nvptx, Selected>,
    site: Site,
) -> &'static str {
    let Some(def) = function.defs_of(site).find(|&def| plan.bypasses(def)) else { return reasons::DEAD_CODE };
    let data = function.def(def);
    let is_constant = equalities.facts(equalities.class_of(data.value)).as_constant().is_some();
    let rule = equalities.first_rule(data.computed).or(equalities.first_rule(data.value));
    rule.unwrap_or(match plan.replacement(def) {
        _ if is_constant => reasons::CONSTANT,
        Some(Replacement { form: Form::Instruction { .. }, .. }) => reasons::FEWER_STEPS,
        _ => reasons::SAME_VALUE,
    })
}
