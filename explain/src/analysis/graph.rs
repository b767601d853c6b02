//! The SelectionDAG as plain data, with a name for each node.

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_dag::{Node, NodeKind, Register, Value, ValueType};
use ptx_opt_known_bits::Facts;
use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::nodes::{Access, Effect, Extension, Input, Op};

use super::Snapshot;

pub struct GraphNode {
    pub id: usize,
    pub label: String,
    pub is_on_chain: bool,
    /// The first instruction that has it as a result, if any does.
    pub statement: Option<usize>,
    pub operands: Vec<GraphOperand>,
    pub results: Vec<GraphResult>,
}

pub enum GraphOperand {
    Constant(u128),
    Result { node: usize, number: u32, is_chain: bool },
}

pub enum GraphResult {
    /// With what is known everywhere, and the first register that holds it.
    Bits(Facts, Option<String>),
    Chain,
}

/// Constants stand in the nodes that use them. An effect without a guard shows none.
pub(super) fn graph(function: &Function, snapshot: &Snapshot) -> Vec<GraphNode> {
    let ssa = &snapshot.analyses.ssa;
    let dag = &ssa.dag;
    let tracer = snapshot.tracer();
    let mut insts = SecondaryMap::new();
    for &inst in ssa.insts().iter().rev() {
        let results = ssa.defs_of(inst).map(|def| dag.node(ssa.def(def).computed));
        results.chain(ssa.effect(inst)).for_each(|node| insts[node] = Some(inst));
    }
    let mut registers = SecondaryMap::<Value, Option<Register>>::new();
    for data in ssa.defs().map(|def| ssa.def(def)).filter(|data| !function.is_hidden(data.register)) {
        registers[data.value] = registers[data.value].or(Some(data.register));
    }

    let operand = |&value: &Value| match *dag.kind(dag.node(value)) {
        NodeKind::Constant(bits) => GraphOperand::Constant(bits),
        _ => GraphOperand::Result {
            node: dag.node(value).index(),
            number: dag.result_number(value),
            is_chain: dag.type_of(value) == ValueType::Chain,
        },
    };
    let result = |value: Value| match dag.type_of(value) {
        ValueType::Chain => GraphResult::Chain,
        ValueType::Bits(_) => GraphResult::Bits(
            tracer.everywhere(value),
            registers[value].and_then(|it| function.register_name(it)).map(String::from),
        ),
    };
    let describe = |node: Node| {
        let inst = insts[node].map(|inst| function.inst(inst));
        let statement = inst.filter(|inst| !inst.is_implicit()).map(|inst| inst.origin());
        let mnemonic = inst.map(|inst| inst.opcode.mnemonic.to_string());
        let is_on_chain = dag.results(node).any(|value| dag.type_of(value) == ValueType::Chain);
        let mut operands: Vec<GraphOperand> = dag.operands(node).iter().map(operand).collect();
        let label = match *dag.kind(node) {
            NodeKind::Constant(_) => return None,
            NodeKind::Unknown => if is_on_chain { "EntryToken" } else { "Unknown" }.into(),
            NodeKind::Phi(_) => "Phi".into(),
            NodeKind::Input(Input::Special { register, .. }) => register.to_string(),
            NodeKind::Input(Input::Parameter(number)) => {
                format!("Address of {}", function.signature.parameters[number as usize].variables[0].name)
            }
            NodeKind::Input(Input::Address { symbol, .. }) => {
                format!("Address of {}", function.symbol_name(symbol))
            }
            NodeKind::Pure(Op::Target(op)) => mnemonic.unwrap_or_else(|| format!("{op:?}")),
            NodeKind::Pure(op) => format!("{op:?}"),
            NodeKind::Effect(effect) => {
                if matches!(operands[1], GraphOperand::Constant(1)) {
                    operands.remove(1);
                }
                // Such a node does not depend on memory.
                if !is_on_chain {
                    operands.remove(0);
                }
                effect
                    .access()
                    .map(|access| access_label(effect, access))
                    .or(mnemonic)
                    .unwrap_or("Opaque".into())
            }
        };
        let results = dag.results(node).map(result).collect();
        Some(GraphNode { id: node.index(), label, is_on_chain, statement, operands, results })
    };
    dag.nodes().take(snapshot.own_nodes).filter_map(describe).collect()
}

/// `LoadV2 param, 2 x i8, anyext`
fn access_label(effect: Effect, access: Access) -> String {
    let lanes = effect.lanes();
    let extension = effect.as_load().map(|(load, _)| load.extension);
    let kind = if extension.is_some() { "Load" } else { "Store" };
    let space = access.space.map_or("generic".into(), |space| format!("{space:?}").to_lowercase());
    let extension = extension.map_or("", |extension| match extension {
        Extension::Any => ", anyext",
        Extension::Zero => ", zext",
        Extension::Sign => ", sext",
    });
    match lanes {
        1 => format!("{kind} {space}, i{}{extension}", access.memory_width),
        _ => format!("{kind}V{lanes} {space}, {lanes} x i{}{extension}", access.memory_width / lanes),
    }
}
