//! Finds what must be given a value, so that each `freeze` has one.
//!
//! Poison is just some bits here. Only a register or a local variable that was never written has no fixed value, since
//! `ptxas` need not keep it anywhere, and no instruction can stop that afterwards. So those start as zero instead.

use ptx_opt_ir::{Body, Function, Inst, Op, Result, Symbol, Value};
use rustc_hash::FxHashSet;

use super::spaces::Spaces;
use crate::code::Space;
use crate::unit::Unit;

#[derive(Default)]
pub struct Freezes {
    /// The instructions that the operand of a `freeze` is computed from, within its function.
    sources: FxHashSet<(Symbol, Inst)>,
    /// Whether one comes through memory or from another function, and so could be any phi's.
    reaches_all_phis: bool,
    /// Whether one could have been loaded from local memory.
    pub reaches_locals: bool,
}

impl Freezes {
    pub fn find(unit: &Unit) -> Result<Self> {
        let mut freezes = Self::default();
        for (symbol, function) in unit.module.functions() {
            if let Some(body) = &function.body
                && unit.is_defined(&unit.module[symbol])
                && body.instructions.values().any(|it| it.op == Op::Freeze)
            {
                freezes.trace(unit, symbol, function, body)?;
            }
        }
        Ok(freezes)
    }

    pub fn has_source(&self, function: Symbol, inst: Inst) -> bool {
        self.sources.contains(&(function, inst))
    }

    pub fn reaches_phi(&self, function: Symbol, phi: Inst) -> bool {
        self.reaches_all_phis || self.has_source(function, phi)
    }

    fn trace(&mut self, unit: &Unit, symbol: Symbol, function: &Function, body: &Body) -> Result<()> {
        let (module, spaces) = (unit.module, Spaces::infer(unit, function, body, &body.dominators().order)?);
        let freezes = body.instructions.values().filter(|it| it.op == Op::Freeze);
        let (mut pending, mut is_from_elsewhere) = (Vec::from_iter(freezes.map(|it| it.operands[0])), false);
        while let Some(value) = pending.pop() {
            let instruction = match value {
                Value::Parameter(number) => {
                    let is_defined =
                        function.is_kernel() || function.parameters[number as usize].has("noundef");
                    is_from_elsewhere |= !is_defined;
                    continue;
                }
                Value::Result(inst) if self.sources.insert((symbol, inst)) => &body.instructions[inst],
                _ => continue,
            };
            if module.knowledge_of(instruction).is_defined {
                continue;
            }
            if instruction.callee().is_some() && module.intrinsic(instruction).is_none() {
                is_from_elsewhere = true;
                continue;
            }
            let accesses = matches!(
                instruction.op,
                Op::Load(_) | Op::Masked(..) | Op::Update(..) | Op::CompareExchange(..) | Op::Call(_)
            );
            let count = instruction.operands.len() - usize::from(instruction.callee().is_some());
            for &operand in &instruction.operands[..count] {
                if accesses && module.types.space(module.type_of(function, operand)).is_some() {
                    let pointee = spaces.of(unit, operand);
                    self.reaches_all_phis |= !pointee.is_read_only;
                    self.reaches_locals |= matches!(pointee.space, Space::Local | Space::Generic);
                }
                pending.push(operand);
            }
        }
        self.reaches_all_phis |= is_from_elsewhere;
        self.reaches_locals |= is_from_elsewhere;
        Ok(())
    }
}
