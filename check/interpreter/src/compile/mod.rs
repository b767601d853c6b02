//! Turns the syntax of a function into steps.

mod arithmetic;
mod effects;
mod floats;
mod instruction;
mod integers;
mod mnemonic;
mod operands;
mod roles;
mod scope;
mod variation;

use std::collections::BTreeMap;

use ptx_opt_syntax::Error;
use ptx_opt_syntax::{self as syntax, Declaration, Module, Span, Statement, StatementKind};
use rustc_hash::FxHashMap;

pub use self::scope::Globals;
use self::scope::Scope;
use crate::code::{Action, Function, Parameter, Preset, Slot, SlotName, Slots, Step};
use crate::launch::Bounds;
use crate::layout::{Area, Home, Statics};
use crate::linkage::linkage;
use crate::program::describe;
use crate::value::mask;

type Result<T> = std::result::Result<T, Error>;

struct Compiler<'a, 'b> {
    module: &'b Module<'a>,
    globals: &'b Globals<'a>,
    statics: &'b mut Statics,
    function: Function,
    scopes: Vec<Scope<'a>>,
    /// The first slot of each register in use, by the offset of its declaration and its number.
    registers: FxHashMap<(u32, u64), Slot>,
    presets: FxHashMap<Preset, Slot>,
    /// The statement at hand, and its guard.
    span: Span,
    guard: Option<(Slot, bool)>,
}

pub fn compile<'a>(
    module: &Module<'a>,
    syntax: &syntax::Function<'a>,
    body: Span,
    globals: &Globals<'a>,
    statics: &mut Statics,
) -> Result<Function> {
    let span = module.span_of(syntax.name);
    let function = Function {
        name: syntax.name.to_owned(),
        is_kernel: syntax.is_kernel,
        signature: signature(module, syntax),
        span,
        bounds: Bounds::of(syntax),
        promises: Vec::new(),
        parameters: Vec::new(),
        results: Vec::new(),
        steps: Vec::new(),
        masks: Vec::new(),
        names: Vec::new(),
        roles: Vec::new(),
        varies: Vec::new(),
        presets: Vec::new(),
        frame: Area::default(),
        arguments: Area::default(),
        variable_sizes: BTreeMap::new(),
    };
    let mut compiler = Compiler {
        module,
        globals,
        statics,
        function,
        scopes: vec![Scope::default()],
        registers: FxHashMap::default(),
        presets: FxHashMap::default(),
        span,
        guard: None,
    };
    // `ZERO`, `SINK` and `CARRY`.
    compiler.constant(0);
    compiler.temporary(64);
    compiler.temporary(2);
    compiler.function.results = compiler.parameters(&syntax.results)?;
    compiler.function.parameters = compiler.parameters(&syntax.parameters)?;
    compiler.body(&module.statements(body)?)?;
    compiler.function.roles = roles::of(&compiler.function);
    compiler.function.varies = variation::of(&compiler.function);
    Ok(compiler.function)
}

fn signature(module: &Module, function: &syntax::Function) -> String {
    let list = |declarations: &[Declaration]| {
        let describe_all = |declaration: &Declaration| -> Vec<_> {
            declaration.variables.iter().map(|variable| describe(module, declaration, variable)).collect()
        };
        declarations.iter().flat_map(describe_all).collect::<Vec<_>>().join(", ")
    };
    let mut directives: Vec<_> = function
        .directives
        .iter()
        .map(|directive| format!(" .{} {:?}", directive.name, directive.values))
        .collect();
    directives.sort();
    let kind =
        if function.is_kernel { ".entry".to_owned() } else { format!(".func ({})", list(&function.results)) };
    let linkage = linkage(module, function.name, |word| matches!(word, "entry" | "func"));
    format!("{linkage}{kind} ({}){}", list(&function.parameters), directives.concat())
}

impl<'a> Compiler<'a, '_> {
    fn parameters(&mut self, declarations: &[Declaration<'a>]) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        for declaration in declarations {
            self.declare(declaration, Home::Frame)?;
            for variable in &declaration.variables {
                let is_scalar = variable.dimensions.is_empty() && declaration.lanes == 1;
                parameters.push(Parameter {
                    name: variable.name.to_owned(),
                    carrier: self.named_carrier(syntax::Name { text: variable.name, selector: None })?,
                    scalar_width: declaration.ty.map(|ty| ty.width).filter(|&width| is_scalar && width <= 64),
                    pointee_alignment: declaration.pointee_alignment,
                });
            }
        }
        Ok(parameters)
    }

    fn body(&mut self, statements: &[Statement<'a>]) -> Result<()> {
        let mut scopes = scope::with_labels(statements)?.into_iter();
        let mut first_steps = Vec::with_capacity(statements.len());
        for statement in statements {
            first_steps.push(self.function.steps.len());
            self.span = statement.span;
            match &statement.kind {
                StatementKind::Open => self.scopes.extend(scopes.next()),
                StatementKind::Close => _ = self.scopes.pop(),
                StatementKind::Declaration(declaration) => self.declare(declaration, Home::Arguments)?,
                StatementKind::BranchTargets(name, labels) => self.declare_targets(name, labels)?,
                StatementKind::Instruction(instruction) => self.instruction(instruction)?,
                _ => {}
            }
        }
        self.prepare(Action::Return, Slots::new(), Slots::new());

        // Until here, a target was the position of a statement.
        for step in &mut self.function.steps {
            let targets = match &mut step.action {
                Action::Jump(target) => std::slice::from_mut(target),
                Action::JumpTable(targets) => targets,
                Action::Effect(effect) => &mut effect.targets,
                _ => continue,
            };
            targets.iter_mut().for_each(|target| *target = first_steps[*target]);
        }
        Ok(())
    }

    fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error { span: self.span, message: message.into() })
    }

    fn slot(&mut self, width: u32, name: SlotName) -> Slot {
        self.function.masks.push(mask(width));
        self.function.names.push(name);
        self.function.masks.len() as Slot - 1
    }

    fn temporary(&mut self, width: u32) -> Slot {
        self.slot(width, SlotName::Hidden)
    }

    fn width(&self, slot: Slot) -> u32 {
        self.function.masks[slot as usize].count_ones()
    }

    fn preset(&mut self, preset: Preset) -> Slot {
        if let Some(&slot) = self.presets.get(&preset) {
            return slot;
        }
        let slot = self.temporary(64);
        self.presets.insert(preset, slot);
        self.function.presets.push((slot, preset));
        slot
    }

    fn constant(&mut self, bits: u64) -> Slot {
        self.preset(Preset::Constant(bits))
    }

    /// Adds a step that is only a part of the instruction at hand.
    fn prepare(&mut self, action: Action, outputs: Slots, inputs: Slots) {
        let (guard, span) = (self.guard, self.span);
        self.function.steps.push(Step { action, guard, outputs, inputs, span, is_instruction: false });
    }

    /// Adds the last step of the instruction at hand.
    fn finish(&mut self, action: Action, outputs: Slots, inputs: Slots) -> Result<()> {
        let (guard, span) = (self.guard.take(), self.span);
        self.function.steps.push(Step { action, guard, outputs, inputs, span, is_instruction: true });
        Ok(())
    }
}
