//! Lays a body out as a control-flow graph of steps and registers. Only phis and guards are read from registers; the rest is in SSA form.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use ptx_opt_dag::{self as dag, ControlFlowGraph, FactMetadata, Mutability, Register, Use};
use ptx_opt_ir::{Block, Body, Inst, Instruction, Module, Op, Type, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_FEEDERS: usize = 12;

/// What one instruction of that graph does.
#[derive(Clone, Copy)]
pub enum Step {
    /// Writes the lanes of a result.
    Compute(Inst),
    /// Writes the lanes of a value, for a guard or an assumption.
    Copy(Value),
    /// Writes an argument of a phi.
    Pass(Value, Inst),
    /// Writes this lane of the [`feeders`] and then its offset, under its guard.
    Access(Inst, u32),
    ConditionalBranch,
}

/// The vectors that the addresses of an access are computed from, each after its operands.
///
/// The analysis carries what a mask says about an index only a few nodes forward, so it is shown each of these in turn.
pub fn feeders(module: &Module, body: &Body, access: &Instruction) -> Vec<Inst> {
    let Op::Masked(kind, _) = access.op else { return Vec::new() };
    let [pointer, mask, _] = kind.parts(&access.operands);
    let lanes = body.producer(mask).and_then(|it| module.types.lanes(it.ty));
    let (mut found, mut seen, mut pending) = (Vec::new(), Vec::new(), vec![(pointer, false)]);
    while let Some((value, is_ready)) = pending.pop() {
        let Value::Result(inst) = value else { continue };
        let Instruction { op, ty, operands, .. } = &body.instructions[inst];
        let is_lanewise =
            matches!(op, Op::Integer(_) | Op::Cast(_) | Op::Offset(_) | Op::Select | Op::Call(_));
        if is_ready {
            found.push(inst);
        } else if is_lanewise
            && lanes.is_some()
            && module.types.lanes(*ty) == lanes
            && seen.len() < MAX_FEEDERS
            && !seen.contains(&inst)
        {
            seen.push(inst);
            pending.push((value, true));
            pending.extend(operands.iter().take(MAX_FEEDERS).map(|&it| (it, false)));
        }
    }
    // The last is the addresses themselves.
    found.pop();
    found
}

struct Writer<'a> {
    module: &'a Module,
    body: &'a Body,
    cfg: ControlFlowGraph,
    steps: PrimaryMap<dag::Inst, Step>,
    uses: PrimaryMap<Use, ()>,
}

impl Writer<'_> {
    /// None for a type that has no lanes.
    fn registers(&mut self, ty: Type) -> Vec<Register> {
        let width = self.module.types.width(ty);
        let lanes = if width == 0 { 0 } else { self.module.types.lanes(ty).unwrap_or(1) };
        (0..lanes).map(|_| self.cfg.add_register(width)).collect()
    }

    fn add_step(&mut self, step: Step, reads: &[Register], writes: &[Register]) -> dag::Inst {
        let guard = matches!(step, Step::Access(..) | Step::ConditionalBranch).then_some(true);
        let inst = self.steps.push(step);
        let uses = reads.iter().map(|&register| (self.uses.push(()), register));
        self.cfg.add_inst(inst, Mutability::Pinned, guard, uses, writes.iter().copied());
        inst
    }

    fn bits(&mut self, value: Value, lanes: u32) -> (dag::Inst, Vec<Register>) {
        let registers = Vec::from_iter((0..lanes).map(|_| self.cfg.add_register(1)));
        (self.add_step(Step::Copy(value), &[], &registers), registers)
    }

    fn instruction(
        &mut self,
        function: &ptx_opt_ir::Function,
        inst: Inst,
        instruction: &Instruction,
        reads: &[Register],
    ) {
        let module = self.module;
        if let Op::Masked(kind, _) = instruction.op {
            let [pointer, mask, _] = kind.parts(&instruction.operands);
            let [pointer_type, mask_type] = [pointer, mask].map(|it| module.type_of(function, it));
            let feeders = feeders(module, self.body, instruction).into_iter();
            let types = Vec::from_iter(feeders.map(|it| self.body.instructions[it].ty).chain([pointer_type]));
            for (lane, guard) in (0..).zip(self.bits(mask, module.types.lanes(mask_type).unwrap_or(1)).1) {
                let writes =
                    Vec::from_iter(types.iter().map(|&ty| self.cfg.add_register(module.types.width(ty))));
                self.add_step(Step::Access(inst, lane), &[guard], &writes);
            }
        }
        if let (Some("assume"), &[condition, _]) = (module.intrinsic(instruction), &instruction.operands[..])
            && module.type_of(function, condition) == Type::BIT
        {
            let copy = self.bits(condition, 1).0;
            self.cfg.set_metadata(copy, FactMetadata::Range(Facts::constant(1, 1)));
        }
        let writes = self.registers(instruction.ty);
        self.add_step(Step::Compute(inst), reads, &writes);
    }
}

/// `order` has the blocks that can be reached.
pub fn describe(
    module: &Module,
    function: &ptx_opt_ir::Function,
    body: &Body,
    order: &[Block],
) -> (ControlFlowGraph, PrimaryMap<dag::Inst, Step>) {
    let mut writer = Writer {
        module,
        body,
        cfg: ControlFlowGraph::with_capacity(body.instructions.len()),
        steps: PrimaryMap::new(),
        uses: PrimaryMap::new(),
    };
    let (mut incoming, mut passed) = (FxHashMap::default(), SecondaryMap::<Block, Vec<(Value, Inst)>>::new());
    for (inst, phi) in order.iter().flat_map(|&block| body.phis(block)) {
        incoming.insert(inst, writer.registers(phi.ty));
        phi.blocks.iter().zip(&phi.operands).for_each(|(&from, &value)| passed[from].push((value, inst)));
    }
    let (mut starts, mut edges) = (FxHashMap::default(), Vec::new());
    for &block in order {
        let start = writer.cfg.add_block();
        starts.insert(block, start);
        for (inst, instruction) in body.of_block(block) {
            writer.instruction(function, inst, instruction, incoming.get(&inst).map_or(&[], |it| it));
        }
        for &(value, phi) in &passed[block] {
            writer.add_step(Step::Pass(value, phi), &[], &incoming[&phi]);
        }
        match body.terminator(block) {
            Instruction { op: Op::Branch, operands, blocks, .. } if !operands.is_empty() => {
                let guard = writer.bits(operands[0], 1).1;
                writer.add_step(Step::ConditionalBranch, &guard, &[]);
                writer.cfg.mark_conditional_branch();
                let otherwise = writer.cfg.add_block();
                writer.cfg.add_edge(start, otherwise);
                edges.extend([(start, blocks[0]), (otherwise, blocks[1])]);
            }
            other => edges.extend(FxHashSet::from_iter(&other.blocks).into_iter().map(|&to| (start, to))),
        }
    }
    edges.push((Block::from_u32(0), order[0]));
    edges.into_iter().for_each(|(from, to)| writer.cfg.add_edge(from, starts[&to]));
    (writer.cfg, writer.steps)
}
