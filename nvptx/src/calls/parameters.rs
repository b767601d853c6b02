//! The numbers that one function passes and receives through `.param` variables.

use ptx_opt_dag::Inst;
use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::{Declaration, OperandKind, Space, StatementKind};
use rustc_hash::FxHashMap;

use super::graph::callee;
use crate::analyses::Analyses;
use crate::function::{Entity, Function, Metadata, OperandValue};
use crate::nodes::{Field, Load};
use crate::opcode::{Control, Operation};

/// With more, looking for one before each return could take quadratic time.
const MAX_STORES: usize = 64;

/// A variable, by the place of its name in the source.
type Variable = usize;

/// What is done with each `.param` variable that is one number.
pub(super) struct Passing(FxHashMap<Variable, Uses>);

#[derive(Default)]
struct Uses {
    width: u32,
    /// Of its low bits.
    loads: Vec<Loaded>,
    /// Of all of it.
    stores: Vec<Inst>,
    calls: Vec<Inst>,
    has_others: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Loaded {
    pub inst: Inst,
    /// An offset into its statement.
    pub place: usize,
    load: Load,
    register_width: u32,
}

pub(super) struct Call<'a> {
    pub callee: &'a str,
    pub arguments: Vec<Option<Facts>>,
    /// Those that read its result.
    pub loads: Vec<Loaded>,
}

impl Loaded {
    /// Given the facts of the whole variable.
    pub fn metadata(&self, whole: Facts) -> Option<Metadata> {
        let width = Some(self.load.access.memory_width).filter(|&width| width <= whole.width())?;
        let known = self.load.extend(whole.extract(0, width), self.register_width);
        (known != self.load.extend(Facts::unknown(width), self.register_width))
            .then(|| Metadata::range(known))
    }
}

/// The variable that a name means at a statement, with its width.
fn resolve(function: &Function, name: &str, statement: usize) -> Option<(Variable, u32)> {
    let Entity::Variable(declaration, variable) = function.scopes.resolve(name, statement)?.entity else {
        return None;
    };
    let is_number =
        declaration.space == Space::Param && variable.count.is_none() && variable.dimensions.is_empty();
    Some((variable.name.as_ptr().addr(), Field::whole(0, declaration).filter(|_| is_number)?.width))
}

fn declared(declaration: &Declaration) -> Variable {
    declaration.variables[0].name.as_ptr().addr()
}

impl Passing {
    pub fn new(function: &Function) -> Self {
        let mut variables = FxHashMap::<Variable, Uses>::default();
        for inst in function.insts() {
            let origin = function.inst(inst).origin();
            let StatementKind::Instruction(text) = &function.body.statements[origin].kind else { continue };
            for operand in &text.operands {
                operand.for_each_name(&mut |name| {
                    if let Some((variable, width)) = resolve(function, name.text, origin) {
                        let uses =
                            variables.entry(variable).or_insert_with(|| Uses { width, ..Uses::default() });
                        uses.add(function, inst, matches!(operand.kind, OperandKind::Address(_, 0)));
                    }
                });
            }
        }
        variables.retain(|_, uses| !uses.has_others);
        Self(variables)
    }

    pub fn loads_of_parameter(&self, function: &Function, number: usize) -> Vec<Loaded> {
        let uses = self.0.get(&declared(&function.signature.parameters[number]));
        uses.filter(|uses| uses.stores.is_empty() && uses.calls.is_empty())
            .map_or(Vec::new(), |it| it.loads.clone())
    }

    /// What the function returns.
    pub fn result(&self, function: &Function, analyses: &Analyses) -> Option<Facts> {
        let [result] = &function.signature.results[..] else { return None };
        let returns = |&inst: &Inst| {
            matches!(function.inst(inst).control(), Control::Return | Control::Unknown)
                || function.exit == Some(inst)
        };
        let returns = Vec::from_iter(analyses.ssa.insts().iter().copied().filter(returns));
        self.0
            .get(&declared(result))
            .filter(|uses| uses.calls.is_empty())?
            .stored(function, analyses, &returns)
    }

    /// The direct calls that can be reached.
    pub fn calls<'a>(&self, function: &Function<'a>, analyses: &Analyses) -> Vec<Call<'a>> {
        let calls =
            analyses.ssa.insts().iter().filter(|&&inst| function.inst(inst).control() == Control::Call);
        calls.filter_map(|&inst| self.call(function, analyses, inst)).collect()
    }

    fn call<'a>(&self, function: &Function<'a>, analyses: &Analyses, inst: Inst) -> Option<Call<'a>> {
        let origin = function.inst(inst).origin();
        let StatementKind::Instruction(text) = &function.body.statements[origin].kind else { return None };
        let callee = callee(text).filter(|name| function.scopes.resolve(name, origin).is_none())?;
        // A variable that serves one call, once, holds nothing but what is stored to it or what that returns.
        let uses = |operand: &ptx_opt_syntax::Operand| {
            let OperandKind::Name(name) = operand.kind else { return None };
            let variable = resolve(function, name.text, origin)?.0;
            let signature = function.signature;
            let is_own =
                signature.parameters.iter().chain(&signature.results).any(|it| declared(it) == variable);
            self.0.get(&variable).filter(|uses| uses.calls.len() == 1 && !is_own)
        };
        let mut call = Call { callee, arguments: Vec::new(), loads: Vec::new() };
        for (position, operand) in text.operands.iter().enumerate() {
            match &operand.kind {
                OperandKind::List(results) if position == 0 => {
                    if let [result] = &results[..] {
                        let uses = uses(result)
                            .filter(|uses| uses.stores.is_empty() && function.guard(inst).is_none());
                        call.loads = uses.map_or(Vec::new(), |uses| uses.loads.clone());
                    }
                }
                OperandKind::List(arguments) => {
                    call.arguments =
                        arguments.iter().map(|it| uses(it)?.stored(function, analyses, &[inst])).collect();
                }
                _ => {}
            }
        }
        Some(call)
    }
}

impl Uses {
    fn add(&mut self, function: &Function, inst: Inst, is_whole_address: bool) {
        let data = function.inst(inst);
        let register = function.written_registers(inst).next();
        match (data.opcode.operation(), register) {
            _ if data.control() == Control::Call => self.calls.push(inst),
            (Some(Operation::Load(load, 1)), Some(register)) if is_whole_address => {
                let place = function.body.statements[data.origin()].span.start as usize;
                self.loads.push(Loaded {
                    inst,
                    place,
                    load,
                    register_width: function.register_type(register).width,
                });
            }
            (Some(Operation::Store(access, 1)), _)
                if is_whole_address && access.memory_width == self.width =>
            {
                self.stores.push(inst);
            }
            _ => self.has_others = true,
        }
    }

    /// What any of its stores may write, if one has surely run before each of the readers.
    fn stored(&self, function: &Function, analyses: &Analyses, readers: &[Inst]) -> Option<Facts> {
        let ssa = &analyses.ssa;
        let stores = Vec::from_iter(self.stores.iter().copied().filter(|&store| ssa.is_reachable(store)));
        let precedes = |store, reader| match [store, reader].map(|inst| ssa.block_of(inst)) {
            [block, same] if block == same => ssa.layout_index(store) < ssa.layout_index(reader),
            [first, second] => ssa.dominators.dominates(first, second),
        };
        let is_written =
            |&reader: &Inst| stores.iter().any(|&it| ssa.guard(it).is_none() && precedes(it, reader));
        if stores.len() > MAX_STORES || !readers.iter().all(is_written) {
            return None;
        }
        let stored = |&store: &Inst| match function.sources(store)[1] {
            source if source.offset != 0 => Facts::unknown(self.width),
            source => match (source.value, ssa.reaching_def(function.source_use(store, 1))) {
                (OperandValue::Immediate(bits), _) => Facts::constant(self.width, bits.into()),
                (_, Some(def)) => analyses.facts_of(def).extract(0, self.width),
                _ => Facts::unknown(self.width),
            },
        };
        stores.iter().map(stored).reduce(Facts::join)
    }
}
