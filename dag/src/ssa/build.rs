//! SSA construction: one walk of the dominator tree turns the reads and writes of registers into DAG values.
//!
//! This is the renaming step of Cytron et al. `phis.rs` has placed the phis before it starts.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use ptx_opt_cfg::Dominators;
use ptx_opt_cfg::index::{Groups, Run, filled};
use smallvec::SmallVec;

use super::phis::PhiPlacement;
use super::{ControlFlowGraph, Def, DefData, DefKind, Inst, Mutability, Placement, Register, Ssa, Use};
use crate::{Block, Dag, Node, NodeKind, Op, Target, Value, ValueType};

/// What a target builds the nodes of one instruction with.
pub struct InstBuilder<'a, T: Target> {
    pub dag: &'a mut Dag<T>,
    /// The value of each use, the guard included.
    pub reads: &'a [Value],
    /// To be filled with the value computed for each register written.
    pub writes: &'a mut Vec<Value>,
    chain: &'a mut Value,
    last_effect: &'a mut PackedOption<Node>,
    guard: Value,
}

impl<T: Target> InstBuilder<'_, T> {
    /// Adds a node to the chain, and returns its results, one per width.
    pub fn effect(
        &mut self,
        effect: T::Effect,
        operands: &[Value],
        widths: &[u32],
    ) -> impl Iterator<Item = Value> + use<T> {
        let node = self.push(effect, operands, widths, Some(ValueType::Chain));
        let mut results = self.dag.results(node);
        *self.chain = results.next_back().expect("an effect yields the chain");
        results
    }

    /// The same for a node that is never merged with another, but has nothing to do with memory or other threads.
    /// It yields no chain, so a walk along the chain does not meet it.
    pub fn unchained_effect(
        &mut self,
        effect: T::Effect,
        operands: &[Value],
        widths: &[u32],
    ) -> impl Iterator<Item = Value> + use<T> {
        let node = self.push(effect, operands, widths, None);
        self.dag.results(node)
    }

    fn push(
        &mut self,
        effect: T::Effect,
        operands: &[Value],
        widths: &[u32],
        chain: Option<ValueType>,
    ) -> Node {
        let operands = [*self.chain, self.guard].into_iter().chain(operands.iter().copied());
        let types = widths.iter().copied().map(ValueType::Bits).chain(chain);
        let node = self.dag.push_node(NodeKind::Effect(effect), operands, types);
        *self.last_effect = node.into();
        node
    }
}

impl<T: Target> Ssa<T> {
    /// Builds the DAG. `lift` is called once for each reachable instruction and gives its meaning, guard aside.
    pub fn build(mut cfg: ControlFlowGraph, mut lift: impl FnMut(Inst, InstBuilder<'_, T>)) -> Self {
        let dominators = Dominators::new(cfg.block_count(), &cfg.edges);
        let phis = PhiPlacement::new(&mut cfg, &dominators);
        pin_writes_of_pinned_registers(&mut cfg);

        let mut builder = SsaBuilder::new(&cfg, &dominators, &phis);
        for &block in &dominators.order {
            builder.leave_blocks_not_dominating(Some(block));
            builder.lift_block(block, &mut lift);
        }
        builder.leave_blocks_not_dominating(None);
        let incoming = builder.connect_phis();

        let SsaBuilder {
            dag,
            order,
            placements,
            defs,
            reaching_defs,
            users,
            timeline,
            blocks,
            successors,
            ..
        } = builder;
        Self {
            dag,
            is_over_budget: phis.is_over_budget,
            dominators,
            successors,
            blocks,
            order,
            placements,
            reaching_defs,
            users: Groups::new(defs.len(), &users),
            incoming: Groups::new(defs.len(), &incoming),
            phi_users: Default::default(),
            timelines: Groups::new(cfg.registers.len(), &timeline),
            defs,
            cfg,
        }
    }
}

fn pin_writes_of_pinned_registers(cfg: &mut ControlFlowGraph) {
    if !cfg.registers.values().any(|register| register.is_pinned) {
        return;
    }
    for index in 0..cfg.layout.len() {
        let inst = cfg.layout[index];
        if cfg.writes_of(inst).iter().any(|&register| cfg.registers[register].is_pinned) {
            cfg.insts[inst].mutability = Mutability::Pinned;
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    pub phis: Run<Def>,
    /// The position of its first instruction.
    pub start: u32,
    /// The position after the last one that it dominates.
    pub scope_end: u32,
    pub final_chain: PackedOption<Value>,
    chain_phi: PackedOption<Value>,
}

/// What one predecessor of `block` passes to one of its phis. Both are given by their index.
struct IncomingValue {
    block: Block,
    phi: usize,
    predecessor: usize,
    def: Def,
}

struct SsaBuilder<'a, T: Target> {
    cfg: &'a ControlFlowGraph,
    dominators: &'a Dominators,
    phis: &'a PhiPlacement,
    successors: Groups<Block, (Block, usize)>,

    dag: Dag<T>,
    /// The guard of an instruction that has none.
    always: Option<Value>,
    order: Vec<Inst>,
    placements: SecondaryMap<Inst, Placement>,
    defs: PrimaryMap<Def, DefData>,
    reaching_defs: SecondaryMap<Use, PackedOption<Def>>,
    users: Vec<(Def, (Inst, Use))>,
    timeline: Vec<(Register, (u32, PackedOption<Def>))>,

    blocks: SecondaryMap<Block, BlockState>,
    /// The def of each register that reaches the current instruction.
    current_defs: SecondaryMap<Register, PackedOption<Def>>,
    entry_defs: SecondaryMap<Register, PackedOption<Def>>,
    /// The defs of the open blocks, each with the def that it hides.
    open_defs: Vec<(Def, PackedOption<Def>)>,
    /// The blocks that dominate the current one, each with the length of `open_defs` at its start.
    open_blocks: Vec<(Block, usize)>,
    /// Each guarded write with the def that it may leave in place.
    preserved: Vec<(Def, Def)>,
    read_values: Vec<Value>,
    written_values: Vec<Value>,
    incoming_values: Vec<IncomingValue>,
}

impl<'a, T: Target> SsaBuilder<'a, T> {
    fn new(cfg: &'a ControlFlowGraph, dominators: &'a Dominators, phis: &'a PhiPlacement) -> Self {
        let mut edges = Vec::with_capacity(cfg.edges.len());
        for &to in &dominators.order {
            let predecessors = dominators.predecessors.of(to).iter().enumerate();
            edges.extend(predecessors.map(|(index, &from)| (from, (to, index))));
        }
        let insts = cfg.layout.len();
        let use_count = cfg.uses.iter().map(|(used, _)| used.index() + 1).max().unwrap_or(0);
        Self {
            cfg,
            dominators,
            phis,
            successors: Groups::new(cfg.block_count(), &edges),
            dag: Dag::with_capacity(insts + insts / 2),
            always: None,
            order: Vec::with_capacity(insts),
            placements: filled(cfg.insts.keys().len()),
            defs: PrimaryMap::with_capacity(insts + insts / 4),
            reaching_defs: filled(use_count),
            users: Vec::with_capacity(cfg.uses.len()),
            timeline: Vec::with_capacity(2 * insts),
            blocks: filled(cfg.block_count()),
            current_defs: filled(cfg.registers.len()),
            entry_defs: SecondaryMap::new(),
            open_defs: Vec::with_capacity(insts),
            open_blocks: Vec::new(),
            preserved: Vec::new(),
            read_values: Vec::new(),
            written_values: Vec::new(),
            incoming_values: Vec::new(),
        }
    }

    fn position(&self) -> u32 {
        self.order.len() as u32
    }

    fn lift_block(&mut self, block: Block, lift: &mut impl FnMut(Inst, InstBuilder<'_, T>)) {
        let first_open = self.open_defs.len();
        self.open_blocks.push((block, first_open));
        self.blocks[block].start = self.position();
        let mut chain = self.begin_block(block);
        for &inst in self.cfg.insts_of(block) {
            self.lift_inst(inst, &mut chain, lift);
        }
        self.blocks[block].final_chain = chain.into();

        for edge in 0..self.successors.of(block).len() {
            let (successor, predecessor) = self.successors.of(block)[edge];
            for (phi, &register) in self.phis.registers.of(successor).iter().enumerate() {
                let def = self.read(register);
                self.incoming_values.push(IncomingValue { block: successor, phi, predecessor, def });
            }
        }
        for open in first_open..self.open_defs.len() {
            let register = self.defs[self.open_defs[open].0].register;
            if self.phis.is_block_local(register) {
                self.set_current_def(register, None.into());
            }
        }
    }

    /// Creates the block's phis and returns its first chain.
    fn begin_block(&mut self, block: Block) -> Value {
        let predecessors = self.dominators.predecessors.of(block);
        let first_def = self.defs.len();
        for &register in self.phis.registers.of(block) {
            let width = self.cfg.registers[register].width;
            let value = self.dag.phi(block, ValueType::Bits(width), predecessors.len());
            self.define(register, DefKind::Phi, value, value);
        }
        self.blocks[block].phis = Run::new(first_def, self.defs.len());
        match predecessors {
            [] => self.dag.push(NodeKind::Unknown, [], ValueType::Chain),
            [only] => self.blocks[*only].final_chain.expect("a sole predecessor dominates its successor"),
            _ => {
                let phi = self.dag.phi(block, ValueType::Chain, predecessors.len());
                self.blocks[block].chain_phi = phi.into();
                phi
            }
        }
    }

    fn lift_inst(&mut self, inst: Inst, chain: &mut Value, lift: &mut impl FnMut(Inst, InstBuilder<'_, T>)) {
        let polarity = self.cfg.insts[inst].guard;
        let writes = self.cfg.writes_of(inst);
        self.read_values.clear();
        for &(used, register) in self.cfg.uses_of(inst) {
            let def = self.read(register);
            self.reaching_defs[used] = def.into();
            self.users.push((def, (inst, used)));
            self.read_values.push(self.defs[def].value);
        }
        let guard = match polarity {
            None => *self.always.get_or_insert_with(|| self.dag.constant(1, 1)),
            Some(true) => self.read_values[0],
            Some(false) => self.dag.apply(Op::Not, &self.read_values[..1]),
        };
        let mut old_defs = SmallVec::<[Def; 4]>::new();
        if polarity.is_some() {
            old_defs.extend(writes.iter().map(|&register| self.read(register)));
        }

        self.written_values.clear();
        let mut effect = PackedOption::default();
        let inst_builder = InstBuilder {
            dag: &mut self.dag,
            reads: &self.read_values,
            writes: &mut self.written_values,
            chain,
            last_effect: &mut effect,
            guard,
        };
        lift(inst, inst_builder);
        assert_eq!(self.written_values.len(), writes.len(), "lifting gives each written register a value");

        let position = Some(self.position());
        let first_def = self.defs.len();
        self.order.push(inst);
        for (index, &register) in writes.iter().enumerate() {
            let computed = self.written_values[index];
            assert_eq!(self.dag.width(computed), self.cfg.registers[register].width);
            let value = match old_defs.get(index) {
                Some(&old) => {
                    self.preserved.push((self.defs.next_key(), old));
                    self.dag.select(guard, computed, self.defs[old].value)
                }
                None => computed,
            };
            self.define(register, DefKind::Inst(inst), value, computed);
        }
        let defs = Run::new(first_def, self.defs.len());
        self.placements[inst] = Placement { position, defs, guard: polarity.map(|_| guard).into(), effect };
    }

    #[inline]
    fn read(&mut self, register: Register) -> Def {
        let summary = &self.cfg.registers[register];
        let known = self.current_defs[register].expand().or_else(|| self.entry_defs[register].expand());
        match known {
            Some(def) if !summary.is_pinned => def,
            _ => self.undefined(register),
        }
    }

    fn undefined(&mut self, register: Register) -> Def {
        let value = self.dag.unknown(self.cfg.registers[register].width);
        // The empty scope keeps rewrites from adding uses of a register that was never written.
        let def = self.defs.push(DefData {
            register,
            kind: DefKind::Undefined,
            value,
            computed: value,
            scope: 0..0,
        });
        self.entry_defs[register] = def.into();
        def
    }

    fn define(&mut self, register: Register, kind: DefKind, value: Value, computed: Value) {
        let scope = self.position()..self.position();
        let def = self.defs.push(DefData { register, kind, value, computed, scope });
        self.open_defs.push((def, self.current_defs[register]));
        self.set_current_def(register, def.into());
    }

    fn set_current_def(&mut self, register: Register, def: PackedOption<Def>) {
        self.current_defs[register] = def;
        self.timeline.push((register, (self.position(), def)));
    }

    fn leave_blocks_not_dominating(&mut self, next: Option<Block>) {
        while let Some(&(open, first_open)) = self.open_blocks.last()
            && !next.is_some_and(|next| self.dominators.dominates(open, next))
        {
            self.open_blocks.pop();
            self.blocks[open].scope_end = self.position();
            while self.open_defs.len() > first_open {
                let (def, hidden) = self.open_defs.pop().expect("the list is not empty");
                self.defs[def].scope.end = self.position();
                if next.is_some() {
                    self.set_current_def(self.defs[def].register, hidden);
                }
            }
        }
    }

    /// Fills in the operands of every phi, and returns each def paired with its incoming ones.
    fn connect_phis(&mut self) -> Vec<(Def, Def)> {
        let mut incoming = std::mem::take(&mut self.preserved);
        self.incoming_values.sort_by_key(|value| value.predecessor);
        for &IncomingValue { block, phi, predecessor, def } in &self.incoming_values {
            let phi = self.blocks[block].phis.at(phi);
            self.dag.set_incoming(self.defs[phi].value, predecessor, self.defs[def].value);
            incoming.push((phi, def));
        }
        for &block in &self.dominators.order {
            let Some(phi) = self.blocks[block].chain_phi.expand() else { continue };
            for (index, &predecessor) in self.dominators.predecessors.of(block).iter().enumerate() {
                self.dag.set_incoming(
                    phi,
                    index,
                    self.blocks[predecessor].final_chain.expect("it was lifted"),
                );
            }
        }
        incoming
    }
}
