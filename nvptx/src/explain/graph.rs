//! The SelectionDAG as plain data, with a name for each node.

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_dag::{Node, NodeKind, Type, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use super::Study;
use crate::Task;
use crate::decode::{Meaning, NamedRegister};
use crate::lift::Lifted;
use crate::nodes::{Access, Effect, Extension, Input, Op};
use ptx_opt_syntax::{Declaration, Module, StatementKind};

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
pub(super) fn graph(module: &Module, task: Task, study: &Study) -> Vec<GraphNode> {
    let (Lifted { function, decoded, .. }, dag) = (&study.lifted, &study.lifted.function.dag);
    let tracer = study.tracer();
    let (mut sites, mut names) = (SecondaryMap::new(), SecondaryMap::<Value, Option<NamedRegister>>::new());
    for &site in function.sites().iter().rev() {
        let results = function.defs_of(site).map(|def| dag.node(function.def(def).computed));
        results.chain(function.effect(site)).for_each(|node| sites[node] = Some(site));
    }
    for data in function.defs().map(|def| function.def(def)) {
        names[data.value] = names[data.value].or(decoded.registers[data.register]);
    }
    let variables = variable_names(module, task);

    let operand = |&value: &Value| match *dag.kind(dag.node(value)) {
        NodeKind::Constant(bits) => GraphOperand::Constant(bits),
        _ => GraphOperand::Result {
            node: dag.node(value).index(),
            number: dag.result_number(value),
            is_chain: dag.type_of(value) == Type::Chain,
        },
    };
    let result = |value: Value| match dag.type_of(value) {
        Type::Chain => GraphResult::Chain,
        Type::Bits(_) => {
            GraphResult::Bits(tracer.everywhere(value), names[value].map(|it| it.name.to_owned()))
        }
    };
    let describe = |node: Node| {
        let site = sites[node].map(|site| &decoded.sites[site]);
        let statement = site.and_then(|site| site.statement);
        let is_on_chain = dag.results(node).any(|value| dag.type_of(value) == Type::Chain);
        let mut operands: Vec<GraphOperand> = dag.operands(node).iter().map(operand).collect();
        let label = match (dag.kind(node), statement.map(|statement| &task.statements[statement].kind)) {
            (NodeKind::Constant(_), _) => return None,
            (NodeKind::Unknown, _) => if is_on_chain { "EntryToken" } else { "Unknown" }.into(),
            (NodeKind::Parameter(_), _) => "Join".into(),
            (NodeKind::Input(Input::Special(register)), _) => register.to_string(),
            (NodeKind::Input(Input::Parameter(number)), _) => {
                format!("Address of {}", task.function.parameters[*number as usize].variables[0].name)
            }
            (NodeKind::Input(Input::Address { variable, .. }), _) => {
                format!("Address of {}", variables[&variable.0])
            }
            (NodeKind::Pure(Op::Target(_)), Some(StatementKind::Instruction(instruction))) => {
                instruction.mnemonic.to_string()
            }
            (NodeKind::Pure(Op::Target(op)), _) => format!("{op:?}"),
            (NodeKind::Pure(op), _) => format!("{op:?}"),
            (NodeKind::Effect(effect), kind) => {
                if matches!(operands[1], GraphOperand::Constant(1)) {
                    operands.remove(1);
                }
                match (effect.access(), kind, site.map(|site| site.meaning)) {
                    (Some(access), ..) => access_label(*effect, access),
                    (_, Some(StatementKind::Instruction(instruction)), _) => instruction.mnemonic.to_string(),
                    (.., Some(Meaning::Opaque(_))) if sites[node] == function.sites().first().copied() => {
                        "Enter".into()
                    }
                    (.., Some(_)) => "Leave".into(),
                    (.., None) => "Opaque".into(),
                }
            }
        };
        let results = dag.results(node).map(result).collect();
        Some(GraphNode { id: node.index(), label, is_on_chain, statement, operands, results })
    };
    dag.nodes().take(study.own_nodes).filter_map(describe).collect()
}

/// `LoadV2 param, 2 x i8, anyext`
fn access_label(effect: Effect, access: Access) -> String {
    let (lanes, extension) = (effect.lanes(), effect.as_load().map(|(load, _)| load.extension));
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

/// By the address of the name, as [`Input::Address`] has it.
fn variable_names<'a>(module: &'a Module, task: Task<'a>) -> FxHashMap<usize, &'a str> {
    let local = task.statements.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Declaration(declaration) => Some(&**declaration),
        _ => None,
    });
    let outer = module.variables.iter().chain(&task.function.parameters).chain(&task.function.results);
    let variables = outer.chain(local).flat_map(|declaration: &Declaration| &declaration.variables);
    variables.map(|variable| (variable.name.as_ptr().addr(), variable.name)).collect()
}
