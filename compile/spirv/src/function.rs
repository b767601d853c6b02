//! Functions, kernels and control flow.

use indexmap::IndexSet;
use ptx_opt_ir::{
    self as ir, Block, Body, Flags, Function, Inst, Instruction, Linkage, Result, Symbol, Type, Value,
};
use rspirv::dr::Operand::{self, IdRef};
use rspirv::dr::{self};
use rspirv::spirv::{ExecutionModel, FunctionControl, Op, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::constants::literal_number;
use crate::{Typed, Writer, ids};

/// Those of the given blocks that have an effect, or that one with an effect needs.
fn live_instructions(body: &Body, blocks: &FxHashMap<Block, Word>) -> FxHashSet<Inst> {
    let has_effect = |(_, it): &(Inst, &Instruction)| match it.op {
        ir::Op::Load(access) => access.ordering.is_some() || it.flags.contains(Flags::VOLATILE),
        // Whether a gather needs the extension must not depend on who reads its result.
        ir::Op::Masked(..) | ir::Op::Call(_) | ir::Op::Update(..) | ir::Op::CompareExchange(..) => true,
        _ => it.ty == Type::VOID,
    };
    let mut pending =
        Vec::from_iter(blocks.keys().flat_map(|&it| body.of_block(it)).filter(has_effect).map(|it| it.0));
    let mut live = FxHashSet::default();
    while let Some(inst) = pending.pop() {
        if live.insert(inst) {
            let results = used_operands(&body.instructions[inst], blocks);
            pending.extend(
                results.filter_map(|it| if let Value::Result(inst) = it { Some(inst) } else { None }),
            );
        }
    }
    live
}

/// Without a callee, and without what a phi gets from a block that cannot be reached.
fn used_operands<'a>(
    instruction: &'a Instruction,
    blocks: &'a FxHashMap<Block, Word>,
) -> impl Iterator<Item = Value> + 'a {
    let count = instruction.operands.len() - usize::from(instruction.callee().is_some());
    let is_used = |&at: &usize| instruction.op != ir::Op::Phi || blocks.contains_key(&instruction.blocks[at]);
    (0..count).filter(is_used).map(|at| instruction.operands[at])
}

impl<'m> Writer<'m> {
    /// Everything that is visible from outside, and what that uses.
    pub(crate) fn definitions(&mut self) -> Result<()> {
        let module = self.module;
        for (symbol, global) in module.symbols().filter(|&(it, _)| !module.name(it).starts_with("llvm.")) {
            let is_visible = !global.linkage.is_local() && global.linkage != Linkage::AvailableExternally;
            match global.function() {
                Some(it) if it.body.is_some() && (is_visible || it.is_kernel()) => {
                    _ = self.function_id(symbol)
                }
                None if is_visible && global.variable().is_some_and(|it| it.initializer.is_some()) => {
                    _ = self.variable(symbol)?
                }
                _ => {}
            }
        }
        let (mut done, mut kernels) = (0, Vec::new());
        while let Some((&symbol, &id)) = self.symbols.get_index(done) {
            if let Some(function) = module[symbol].function() {
                self.function(symbol, id, function)?;
                kernels.extend(function.is_kernel().then_some((symbol, id)));
            }
            done += 1;
        }
        kernels.into_iter().try_for_each(|(symbol, id)| self.entry_point(symbol, id))
    }

    /// The function is written later.
    pub(crate) fn function_id(&mut self, symbol: Symbol) -> Word {
        *self.symbols.entry(symbol).or_insert_with(|| self.sections.fresh())
    }

    fn entry_point(&mut self, symbol: Symbol, id: Word) -> Result<()> {
        let head = [ExecutionModel::Kernel.into(), IdRef(id), self.name(symbol)?];
        let operands = head.into_iter().chain(self.builtins.values().copied().map(IdRef)).collect();
        self.sections.module.entry_points.push(dr::Instruction::new(Op::EntryPoint, None, None, operands));
        self.execution_modes(symbol, id)
    }

    fn function(&mut self, symbol: Symbol, id: Word, function: &'m Function) -> Result<()> {
        let (global, signature) = (&self.module[symbol], &function.signature);
        (self.span, self.values) = (global.span, FxHashMap::default());
        self.check_function(global, function)?;
        let (result, types) = (self.type_id(signature.result)?, self.declare_parameters(function)?);
        let parameters = std::mem::take(&mut self.block);
        let own_type = self.declare_type(Op::TypeFunction, [vec![IdRef(result)], types].concat())?;
        let body = function.body.as_ref().filter(|_| global.linkage != Linkage::AvailableExternally);
        self.describe_extension(id, &function.result);
        if !function.is_kernel() {
            self.link(id, symbol, body.is_some())?;
        }
        let blocks = body.map_or(Ok(Vec::new()), |body| self.blocks(symbol, function, body))?;
        self.sections.module.functions.push(dr::Function {
            def: Some(dr::Instruction::new(
                Op::Function,
                Some(result),
                Some(id),
                vec![FunctionControl::NONE.into(), IdRef(own_type)],
            )),
            end: Some(dr::Instruction::new(Op::FunctionEnd, None, None, Vec::new())),
            parameters,
            blocks,
        });
        Ok(())
    }

    fn blocks(&mut self, symbol: Symbol, function: &Function, body: &'m Body) -> Result<Vec<dr::Block>> {
        let order = body.dominators().order;
        let labels = FxHashMap::from_iter(order.iter().map(|&block| (block, self.sections.fresh())));
        let live = live_instructions(body, &labels);
        let of_block = |block| body.of_block(block).filter(|(inst, _)| live.contains(inst));

        self.receive_parameters(function)?;
        // Constants that take instructions come first, and so dominate every use.
        for (_, instruction) in order.iter().flat_map(|&block| of_block(block)) {
            self.span = instruction.span;
            for constant in used_operands(instruction, &labels).filter_map(Value::as_constant) {
                self.prepare_constant(constant)?;
            }
        }

        let mut blocks = Vec::new();
        for &block in &order {
            for (inst, instruction) in of_block(block) {
                self.span = instruction.span;
                self.check_instruction(function, instruction)?;
                let result = match instruction.op {
                    ir::Op::Allocate { .. } => Some(self.allocate(instruction, block == order[0])?),
                    ir::Op::Call(_) => self.call(symbol, instruction)?,
                    ir::Op::Freeze => Some(self.freeze(function, instruction.operands[0])?),
                    _ => self.instruction(instruction, &labels)?,
                };
                self.values.extend(result.map(|result| (Value::Result(inst), result)));
            }
            let label = dr::Instruction::new(Op::Label, None, Some(labels[&block]), Vec::new());
            blocks.push(dr::Block { label: Some(label), instructions: std::mem::take(&mut self.block) });
        }
        for (block, &own) in blocks.iter_mut().zip(&order) {
            for (written, (_, phi)) in
                block.instructions.iter_mut().zip(of_block(own).filter(|it| it.1.op == ir::Op::Phi))
            {
                let incoming = IndexSet::<_>::from_iter(
                    phi.blocks.iter().zip(&phi.operands).filter(|it| labels.contains_key(it.0)),
                );
                let operands = incoming
                    .iter()
                    .flat_map(|&(from, value)| [IdRef(self.values[value].id), IdRef(labels[from])]);
                *written = dr::Instruction { operands: operands.collect(), ..written.clone() };
                if written.operands.len() + 3 > crate::sections::MAX_WORDS {
                    return Err(crate::sections::too_long(phi.span));
                }
            }
        }
        blocks[0].instructions.splice(..0, self.variables.drain(..));
        Ok(blocks)
    }

    fn instruction(
        &mut self,
        instruction: &'m Instruction,
        labels: &FxHashMap<Block, Word>,
    ) -> Result<Option<Typed>> {
        let Instruction { op, ty, operands, .. } = instruction;
        match op {
            _ if op.is_terminator() => self.terminator(instruction, labels).map(|()| None),
            // Its operands are filled in once every block is written.
            ir::Op::Phi => self.compute(Op::Phi, *ty, &[]).map(Some),
            ir::Op::Load(_) | ir::Op::Store(_) | ir::Op::Masked(..) => self.access(instruction),
            _ => self.expression(op, *ty, operands).map(Some),
        }
    }

    fn terminator(&mut self, instruction: &Instruction, labels: &FxHashMap<Block, Word>) -> Result<()> {
        let values = Vec::from_iter(instruction.operands.iter().map(|it| self.values[it]));
        let targets = Vec::from_iter(instruction.blocks.iter().map(|it| IdRef(labels[it])));
        let (op, operands): (Op, Vec<Operand>) = match (&instruction.op, &values[..]) {
            (ir::Op::Return, []) => (Op::Return, Vec::new()),
            (ir::Op::Return, _) => (Op::ReturnValue, ids(&values)),
            (ir::Op::Branch, []) => (Op::Branch, targets),
            (ir::Op::Branch, _) => (Op::BranchConditional, [ids(&values), targets].concat()),
            (ir::Op::Switch, &[selector, ..]) => {
                let selector = self.as_number(selector, false)?;
                let case = |value| {
                    literal_number(
                        self.types.width(selector.ty),
                        self.module.uniform_bits(value).unwrap_or_default(),
                    )
                };
                let heads = [IdRef(selector.id)]
                    .into_iter()
                    .chain(instruction.operands[1..].iter().copied().map(case));
                (Op::Switch, heads.zip(targets).flat_map(<[Operand; 2]>::from).collect())
            }
            _ => (Op::Unreachable, Vec::new()),
        };
        self.push(op, None, operands).map(|_| ())
    }
}
