//! Clears the shared variables that are to start as zero, since PTX has no initializers for shared memory.

use ptx_opt_ir::{ConstantKind, Global, Result, Symbol, Value};
use rustc_hash::FxHashSet;

use super::Lowering;
use crate::code::{Base, Place, Scalar, Space};
use crate::unit::Unit;

impl Unit<'_> {
    pub fn needs_clearing(&self, global: &Global) -> bool {
        let initializer = global.variable().and_then(|it| it.initializer);
        let has_value = initializer.is_some_and(|it| {
            !matches!(self.module.constant_kind(it), ConstantKind::Undefined | ConstantKind::Poison)
        });
        has_value && Space::numbered(global.space) == Some(Space::Shared) && self.is_defined(global)
    }

    /// The functions and variables that a kernel can come to use.
    fn reached_from(&self, kernel: Symbol) -> Result<FxHashSet<Symbol>> {
        let (module, mut reached, mut seen) = (self.module, FxHashSet::default(), FxHashSet::default());
        let (mut symbols, mut constants, mut calls_any) = (vec![kernel], Vec::new(), false);
        while let Some(symbol) = symbols.pop() {
            if !reached.insert(symbol) {
                continue;
            }
            constants.extend(module[symbol].variable().and_then(|it| it.initializer));
            let body = module[symbol].function().and_then(|it| it.body.as_ref());
            for instruction in body.iter().flat_map(|body| body.instructions.values()) {
                self.spend(1, instruction.span)?;
                constants.extend(instruction.operands.iter().copied().filter_map(Value::as_constant));
                if !calls_any && instruction.callee().is_some_and(|it| module.symbol_of(it).is_none()) {
                    calls_any = true;
                    symbols.extend(module.functions().filter(|(_, it)| !it.is_kernel()).map(|it| it.0));
                }
            }
            while let Some(constant) = constants.pop() {
                match module.constant_kind(constant) {
                    _ if !seen.insert(constant) => {}
                    &ConstantKind::Address(symbol) => symbols.push(symbol),
                    &ConstantKind::Splat(member) => constants.push(member),
                    ConstantKind::Members(members) => constants.extend(members),
                    ConstantKind::Expression(_, _, operands) => {
                        constants.extend(operands.iter().copied().filter_map(Value::as_constant))
                    }
                    _ => {}
                }
            }
        }
        Ok(reached)
    }
}

impl Lowering<'_, '_> {
    /// At the start of a kernel, where all threads of a block take part.
    pub(super) fn clear_shared_memory(&self) -> Result<()> {
        let (unit, code) = (self.unit, &self.code);
        if !self.function.is_kernel() || unit.to_clear.is_empty() {
            return Ok(());
        }
        let reached = unit.reached_from(self.symbol)?;
        let variables = Vec::from_iter(unit.to_clear.iter().filter(|it| reached.contains(it)));
        if variables.is_empty() {
            return Ok(());
        }
        let (mut thread, mut threads) = (Scalar::word(0), Scalar::word(1));
        for axis in ["x", "y", "z"] {
            let [index, size] = [code.fresh(32), code.fresh(32)];
            code.line(format_args!("mov.u32 {index}, %tid.{axis}"));
            code.line(format_args!("mov.u32 {size}, %ntid.{axis}"));
            (thread, threads) = (code.add(thread, code.mul(index, threads)), code.mul(threads, size));
        }
        for &symbol in variables {
            let global = &self.module[symbol];
            let layout = self.types.layout(global.variable().expect("it has an initializer").ty);
            let address = code.address_of(unit.mention(symbol)?, self.types.pointer_width(global.space));
            let alignment = global.alignment.unwrap_or(layout.alignment);
            code.clear_together(
                Place::new(Space::Shared, Base::Address(address), alignment),
                layout.size,
                thread,
                threads,
            );
            unit.cleared.borrow_mut().insert(symbol);
        }
        code.line(format_args!("bar.sync 0"));
        Ok(())
    }
}
