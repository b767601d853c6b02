//! Branches, returns and phis.

use ptx_opt_ir::{Block, Body, Dominators, Inst, Instruction, Module, Op, Predicate, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::code::{Form, Label, Scalar, Space};
use crate::passing::{RESULT, Slot};

/// More cases than this are first split in two.
const MAX_CASES_IN_A_ROW: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Loop {
    pub stays_rolled: bool,
}

/// By their headers.
pub fn loops(module: &Module, body: &Body, dominators: &Dominators) -> FxHashMap<Block, Loop> {
    let mut loops = FxHashMap::<Block, Loop>::default();
    for &block in &dominators.order {
        let branch = body.terminator(block);
        for &header in branch.blocks.iter().filter(|&&it| dominators.dominates(it, block)) {
            loops.entry(header).or_default().stays_rolled |= module.forbids_unrolling(branch);
        }
    }
    loops
}

fn label(block: Block) -> Label {
    Label::Block(block.as_u32())
}

impl Lowering<'_, '_> {
    /// The widths of the registers that carry a phi. Narrow lanes share words.
    fn carriers(&self, ty: Type) -> Vec<u32> {
        let (width, lanes) = (self.types.width(ty), self.types.lanes(ty).unwrap_or(1));
        match matches!(width, 8 | 16) && (width * lanes).is_multiple_of(32) {
            true => vec![32; (width * lanes / 32) as usize],
            false => self.widths(ty).collect(),
        }
    }

    pub(super) fn prepare_phis(&mut self, reached: &[Block]) -> Result<()> {
        for (inst, phi) in reached.iter().flat_map(|&block| self.body.phis(block)) {
            let carriers = self.carriers(phi.ty);
            self.unit.spend(super::SCALAR_BYTES * carriers.len(), phi.span)?;
            self.incoming[inst] = Some(match self.accumulators.registers.get(&(inst, 0)) {
                Some(&shared) => [shared].into(),
                None => carriers.into_iter().map(|width| self.code.fresh(width)).collect(),
            });
            for (&from, &value) in phi.blocks.iter().zip(&phi.operands) {
                let passed = self.passed.entry(from).or_default();
                passed.extend((passed.last() != Some(&(inst, value))).then_some((inst, value)));
            }
        }
        Ok(())
    }

    /// The blocks of a loop write the next value while this one may still be needed, so there it is copied.
    pub(super) fn phi(&self, inst: Inst, phi: &Instruction, is_header: bool) -> Vec<Scalar> {
        let registers = self.incoming[inst].iter().flat_map(|it| it.iter());
        let registers = Vec::from_iter(registers.map(|&it| match self.kept((inst, 0), it) {
            own if own == it && is_header => self.code.copy(it),
            own => own,
        }));
        self.code.repack(&registers, self.widths(phi.ty))
    }

    /// A bit that is set if a conditional branch goes back to the header of a loop, the header, and the other target.
    /// `ptxas` unrolls a loop only if it goes back when a comparison holds, and not when one fails.
    fn back_edge(&self, block: Block, branch: &Instruction) -> Result<Option<(Scalar, Block, Block)>> {
        let (Op::Branch, &[if_set, if_clear]) = (&branch.op, &branch.blocks[..]) else { return Ok(None) };
        // A latch of two loops is that of the inner one.
        let goes_back = |to: Block, other: Block| {
            let dominators = self.dominators;
            dominators.dominates(to, block)
                && !(dominators.dominates(other, block) && dominators.dominates(to, other))
        };
        let condition = branch.operands[0];
        if goes_back(if_set, if_clear) {
            return Ok(Some((self.value(condition)?[0], if_set, if_clear)));
        }
        let (Value::Result(inst), true) = (condition, goes_back(if_clear, if_set)) else { return Ok(None) };
        let test = &self.body.instructions[inst];
        let Op::Compare(predicate) = test.op else { return Ok(None) };
        let mut inverse = test.clone();
        inverse.op = Op::Compare(predicate.inverse());
        Ok(Some((self.expression(&inverse, Space::Generic)?[0], if_clear, if_set)))
    }

    /// `next` is the block that is printed after this one.
    pub(super) fn leave(&self, block: Block, terminator: &Instruction, next: Option<Block>) -> Result<()> {
        let (code, operands) = (&self.code, self.values(&terminator.operands)?);
        let back_edge = self.back_edge(block, terminator)?;
        for &(phi, value) in self.passed.get(&block).into_iter().flatten() {
            let registers = self.incoming[phi].as_ref().expect("it has been prepared");
            if registers.first().is_some_and(|&it| self.is_accumulated_in(value, it)) {
                continue;
            }
            let scalars = self.in_space(value, self.space_of(Value::Result(phi)))?;
            let moves = registers.iter().zip(code.repack(&scalars, registers.iter().map(|it| it.width)));
            let is_frozen = self.freezes.reaches_phi(self.symbol, phi);
            moves
                .filter(|(_, scalar)| is_frozen || scalar.form != Form::Undefined)
                .for_each(|(&register, scalar)| code.assign(register, scalar));
            self.unit.spend(super::SCALAR_BYTES * registers.len(), terminator.span)?;
        }
        let go = |block| {
            if Some(block) != next {
                code.jump(label(block));
            }
        };
        if let Some((goes_on, header, exit)) = back_edge {
            code.jump_if(goes_on, true, label(header));
            go(exit);
            return Ok(());
        }
        match (&terminator.op, &terminator.blocks[..]) {
            (Op::Branch, &[if_set, if_clear]) => {
                let (wanted, taken, other) =
                    if Some(if_set) == next { (false, if_clear, if_set) } else { (true, if_set, if_clear) };
                code.jump_if(operands[0][0], wanted, label(taken));
                go(other);
            }
            (Op::Switch, &[default, ref targets @ ..]) => {
                let cases = operands[1..].iter().map(|case| case[0].as_constant().unwrap_or(0));
                let mut cases = Vec::from_iter(cases.zip(targets.iter().copied()));
                cases.sort_unstable();
                self.choose(code.extended(operands[0][0], false), &cases, default);
                go(default);
            }
            (_, &[only]) => go(only),
            // `ptxas` would otherwise take control to run on into whatever comes next.
            (Op::Unreachable, _) => code.line(format_args!("exit")),
            _ => {
                let slot = |ty| Slot::new(self.types, ty, &self.function.result, false);
                operands.iter().for_each(|result| {
                    slot(self.function.signature.result).write(code, self.types, RESULT, result)
                });
                code.line(format_args!("ret"));
            }
        }
        Ok(())
    }

    /// Falls through if there is no such case among the last few.
    fn choose(&self, value: Scalar, cases: &[(u128, Block)], default: Block) {
        let code = &self.code;
        if cases.len() <= MAX_CASES_IN_A_ROW {
            for &(bits, target) in cases {
                code.jump_if(code.compare(Predicate::Eq, value, value.like(bits)), true, label(target));
            }
            return;
        }
        let ((lower, upper), to_upper) = (cases.split_at(cases.len() / 2), code.label());
        code.jump_if(code.compare(Predicate::Uge, value, value.like(upper[0].0)), true, to_upper);
        self.choose(value, lower, default);
        code.jump(label(default));
        code.place(to_upper);
        self.choose(value, upper, default);
    }
}
