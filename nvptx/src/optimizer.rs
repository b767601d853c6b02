//! Takes one function from its statements, through the pipeline, to its new text.

use std::rc::Rc;

use memchr::memmem;
use ptx_opt_syntax::{self as syntax, Body, Module, Statement, quoted};
use rustc_hash::FxHashSet;

use crate::assume::{AssumptionCheck, Assumptions};
use crate::calls::CallFacts;
use crate::decode::decode;
use crate::features::Features;
use crate::function::{Function, Globals, ModuleMetadata, Scopes};
use crate::lift::{lift, loaded_fields};
use crate::nodes::{Expected, Field, Nvptx};
use crate::pipeline::{PassManager, PassObserver, Statistics};
use crate::remarks::Remark;
use crate::report::{Failure, Optimized, Unanalysed, contain};
use crate::strategy::Strategy;

/// What the functions of a module share. They can be optimized in any order, or at once.
pub struct Optimizer<'a> {
    pub module: &'a Module<'a>,
    /// What the compiler that has just lowered the module knows about it.
    pub metadata: Option<&'a ModuleMetadata>,
    /// Whether [`Optimized::dump`] gets the function after each pass that changes it.
    pub prints_after_passes: bool,
    /// Whether to fill [`Statistics::executed`].
    pub estimates: bool,
    pub call_facts: CallFacts,
    globals: Globals<'a>,
    features: Features,
    fresh_prefix: String,
}

/// One of the module's functions, with what is assumed about it.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub function: &'a syntax::Function<'a>,
    pub statements: &'a [Statement<'a>],
    pub assumptions: &'a Assumptions,
    /// Those together with what is only expected, if anything is.
    pub expectations: Option<&'a Assumptions>,
}

impl Task<'_> {
    pub fn target(&self) -> Nvptx {
        let mut target = self.assumptions.target(self.function);
        target.expected = self.expectations.map(|expectations| {
            let assumed = self.assumptions.merged();
            let mut tests = expectations.merged();
            tests.retain(|test| !assumed.contains(test));
            Rc::new(Expected { tests, target: expectations.target(self.function), is_guess: false })
        });
        target
    }
}

impl<'a> Optimizer<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        let mut optimizer = Self {
            module,
            metadata: None,
            call_facts: CallFacts::default(),
            prints_after_passes: false,
            estimates: false,
            globals: Globals::of(module),
            features: Features::of(module),
            fresh_prefix: fresh_prefix(module),
        };
        optimizer.call_facts = CallFacts::new(&optimizer);
        optimizer
    }

    /// Decodes, runs the pipeline, and prints. A function that cannot be analysed stays as it is.
    pub fn optimize(&self, task: Task, strategy: Strategy) -> syntax::Result<Optimized> {
        let unchanged = Optimized::unchanged(task.statements);
        let mut dump = Dump(Vec::new());
        let outcome = contain(|| {
            let mut function = self.decode(task)?;
            let observer = self.prints_after_passes.then_some(&mut dump as &mut dyn PassObserver);
            let mut statistics = self.run_pipeline(&mut function, task, strategy, observer)?;
            if let (Some([before, after]), true) = (&statistics.estimates, self.prints_after_passes) {
                dump.0.extend(
                    format!("// *** {} estimated: {before} -> {after} ***\n", task.function.name).bytes(),
                );
            }
            if statistics.gains_too_little || !statistics.has_changed {
                statistics.changes.clear();
                return Ok(Optimized { statistics, ..Optimized::unchanged(task.statements) });
            }
            let body = Some(function.print());
            Ok(Optimized {
                body,
                tables: function.declare_tables(self.module.line_break()),
                instructions_after: function.inst_count(),
                statistics,
                ..Optimized::unchanged(task.statements)
            })
        });
        match outcome {
            Ok(Optimized { statistics: Statistics { no_copy: Some(reason), .. }, .. }) => {
                let mut general = self.optimize(Task { expectations: None, ..task }, strategy)?;
                general.statistics.no_copy = Some(reason);
                Ok(general)
            }
            Ok(optimized) => Ok(Optimized { dump: dump.0, ..optimized }),
            Err(Failure::Unanalysed(reason)) => {
                Ok(Optimized { dump: dump.0, unanalysed: Some(reason), ..unchanged })
            }
            Err(Failure::Invalid(error)) => Err(error),
        }
    }

    pub fn decode<'b>(&'b self, task: Task<'b>) -> Result<Function<'b>, Failure> {
        let body = Body { source: self.module.source, statements: task.statements };
        let scopes = Scopes::new(&self.globals, task.function, task.statements)
            .map_err(|name| Unanalysed::DeclaredTwice(quoted(name)))?;
        let function =
            Function::new(task.function, body, scopes, &self.fresh_prefix, self.module.address_size);
        let sources = self.metadata.into_iter().chain([&self.call_facts.metadata]);
        let mut metadata = Vec::from_iter(sources.flat_map(|it| it.within(body.span())).copied());
        metadata.sort_by_key(|&(place, _)| place);
        decode(function, &metadata)
    }

    pub fn run_pipeline(
        &self,
        function: &mut Function,
        task: Task,
        strategy: Strategy,
        observer: Option<&mut dyn PassObserver>,
    ) -> Result<Statistics, Unanalysed> {
        // The other strategies are judged by `ptxas`. Assumptions and naive code always get what they ask for.
        let is_thorough = strategy != Strategy::Standard
            || !task.assumptions.all().is_empty()
            || task.expectations.is_some();
        let must_pay = !is_thorough && self.metadata.is_none();
        PassManager {
            target: task.target(),
            features: self.features,
            strategy,
            is_thorough,
            must_pay,
            estimates: self.estimates,
            observer,
        }
        .run(function)
    }

    /// The parts of its parameters that a kernel loads; none if it cannot be analysed.
    pub fn loaded_fields(&self, kernel: &syntax::Function, statements: &[Statement]) -> Vec<Field> {
        let task =
            Task { function: kernel, statements, assumptions: &Assumptions::default(), expectations: None };
        let fields =
            contain(|| Ok(loaded_fields(&lift(&self.decode(task)?)).map(|(field, _)| field).collect()));
        fields.unwrap_or_default()
    }

    /// Code that traps if an assumption is false, if one can be.
    pub fn check(&self, kernel: &syntax::Function, assumptions: &Assumptions) -> Option<AssumptionCheck> {
        AssumptionCheck::new(kernel, assumptions, &self.fresh_prefix)
    }
}

/// A start for new names that is nowhere in the module, which may be our own earlier output.
fn fresh_prefix(module: &Module) -> String {
    const STEM: &str = "%opt";
    let number_at = |at: usize| {
        let digits = module.source[at + STEM.len()..].iter().take_while(|byte| byte.is_ascii_digit());
        digits.copied().map(char::from).collect::<String>()
    };
    let taken: FxHashSet<String> = memmem::find_iter(module.source, STEM).map(number_at).collect();
    let mut numbers = std::iter::once(String::new()).chain((2u64..).map(|number| number.to_string()));
    format!("{STEM}{}_", numbers.find(|number| !taken.contains(number)).expect("the numbers do not end"))
}

/// The text of a function after each pass.
struct Dump(Vec<u8>);

impl PassObserver for Dump {
    fn after_pass(&mut self, name: &'static str, function: &Function, _: Vec<Remark>) {
        self.0.extend(format!("// *** {} after {name} ***\n", function.signature.name).bytes());
        self.0.extend(function.print());
        self.0.push(b'\n');
    }
}
