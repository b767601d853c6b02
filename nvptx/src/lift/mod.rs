//! Lifting: from a [`Function`] to its SelectionDAG, as LLVM's `SelectionDAGBuilder` does for one block.
//!
//! This file finds the basic blocks, `semantics.rs` gives each instruction its nodes, and [`Ssa::build`] connects them.

mod collectives;
mod semantics;

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Block, ControlFlowGraph, FactMetadata, Inst, Mutability, NodeKind, Ssa, Value};
use ptx_opt_known_bits::Facts;

use self::collectives::ConvergedCollectives;
use crate::function::{Function, Item, Label, Metadata};
use crate::nodes::{Field, Nvptx};
use crate::opcode::{Control, Operation};

pub fn lift(function: &Function) -> Ssa<Nvptx> {
    let mut builder = CfgBuilder {
        function,
        cfg: ControlFlowGraph::with_capacity(function.insts.len()),
        blocks: SecondaryMap::new(),
        jumps: Vec::new(),
        collectives: ConvergedCollectives::default(),
    };
    builder.add_registers();
    for item in function.layout.items() {
        match item {
            Item::Inst(inst) => builder.add_inst(inst),
            // Any other label, such as one for line information, starts no block.
            Item::Label(label) if function.labels[label].references > 0 => {
                builder.blocks[label] = Some(builder.start_block(true));
            }
            _ => {}
        }
    }
    builder.connect_jumps();
    builder.add_metadata();
    let collectives = builder.collectives.finish(function);
    Ssa::build(builder.cfg, |inst, builder| semantics::lift_inst(function, inst, &collectives, builder))
}

/// The parts of kernel parameters that are loaded, each with its value.
pub fn loaded_fields(ssa: &Ssa<Nvptx>) -> impl Iterator<Item = (Field, Value)> {
    let dag = &ssa.dag;
    let loads = dag.nodes().filter_map(|node| {
        let NodeKind::Effect(effect) = dag.kind(node) else { return None };
        let (load, lanes) = effect.as_load()?;
        Some((node, load.field?, lanes))
    });
    loads.flat_map(|(node, first, lanes)| (0..lanes).map(move |lane| first.lane(lane)).zip(dag.results(node)))
}

struct CfgBuilder<'f, 'a> {
    function: &'f Function<'a>,
    cfg: ControlFlowGraph,
    blocks: SecondaryMap<Label, Option<Block>>,
    /// Edges whose targets may not have a block yet.
    jumps: Vec<(Block, Label)>,
    collectives: ConvergedCollectives,
}

impl CfgBuilder<'_, '_> {
    fn add_registers(&mut self) {
        for data in self.function.registers.values() {
            let register = self.cfg.add_register(data.ty.width);
            if data.is_pinned {
                self.cfg.pin_register(register);
            }
        }
    }

    fn add_inst(&mut self, inst: Inst) {
        let function = self.function;
        let data = function.inst(inst);
        let mut mutability = data.mutability;
        // A pragma such as `used_bytes_mask` would move on to the next load.
        if data.follows_pragma && matches!(data.opcode.operation(), Some(Operation::Load(..))) {
            mutability = mutability.max(Mutability::HasSideEffects);
        }
        let uses = function.operands_of(inst).filter_map(|(used, operand)| Some((used, operand.register()?)));
        self.cfg.add_inst(inst, mutability, data.guard, uses, function.written_registers(inst));

        let block = self.cfg.current_block();
        self.collectives.visit(function, inst, block);
        if data.control() == Control::Next {
            return;
        }
        if data.may_jump {
            self.jumps.extend(function.targets[&inst].iter().map(|&label| (block, label)));
        }
        let is_conditional =
            data.guard.is_some() && !matches!(data.control(), Control::Call | Control::Unknown);
        if is_conditional {
            self.cfg.mark_conditional_branch();
        }
        if data.may_jump || is_conditional || !data.falls_through() {
            self.start_block(data.falls_through());
        }
    }

    fn connect_jumps(&mut self) {
        while let Some((from, label)) = self.jumps.pop() {
            let to = self.blocks[label].unwrap_or_else(|| self.table_block(label));
            self.cfg.add_edge(from, to);
            self.collectives.note_jump(from, to);
        }
    }

    /// An empty block that leads to each label of a list, so that branches sharing it share those edges.
    fn table_block(&mut self, table: Label) -> Block {
        let block = self.start_block(false);
        self.blocks[table] = Some(block);
        self.jumps.extend(self.function.labels[table].table.iter().map(|&label| (block, label)));
        block
    }

    fn start_block(&mut self, is_fallen_into: bool) -> Block {
        let previous = self.cfg.current_block();
        let block = self.cfg.add_block();
        if is_fallen_into {
            self.cfg.add_edge(previous, block);
        }
        block
    }

    fn add_metadata(&mut self) {
        for (&inst, metadata) in &self.function.metadata {
            let facts = metadata.iter().find_map(|metadata| match *metadata {
                Metadata::Facts(facts) => Some(facts),
                // It says nothing of the bits, but all of them must stay as they are.
                Metadata::Dereferenceable(_) => {
                    Some(FactMetadata::Range(Facts::unknown(self.function.results(inst)[0].ty.width)))
                }
                Metadata::Scatter(_) | Metadata::Cold => None,
            });
            if let Some(facts) = facts {
                self.cfg.set_metadata(inst, facts);
            }
        }
    }
}
