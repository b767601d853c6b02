//! Checks the result of the passes: threads that would have run an instruction together must not now run different copies
//! of it. An interpreter of one thread could not see that, and this shares no code with the passes that clone.

use ptx_opt_dag::{Block, Inst, NodeKind, Ssa, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::function::Function;
use crate::lift::lift;
use crate::nodes::{Input, Nvptx, SpecialRegister};
use crate::opcode::{Control, Meaning};

/// An instruction that may involve other threads, and has copies that a test between threads can pick from.
pub fn divergent_copy(function: &Function) -> Option<Inst> {
    if function.clone_count == 0 {
        return None;
    }
    let mut copies = FxHashMap::<usize, Vec<Inst>>::default();
    for inst in function.insts().filter(|&inst| may_be_convergent(function, inst)) {
        copies.entry(function.inst(inst).origin()).or_default().push(inst);
    }
    copies.retain(|_, insts| insts.len() > 1);
    if copies.is_empty() {
        return None;
    }
    let ssa = lift(function);
    let versions = uniform_versions(&ssa);
    let version_of =
        |inst| versions.iter().position(|&version| ssa.dominators.dominates(version, ssa.block_of(inst)));
    let is_divergent = |insts: &Vec<Inst>| {
        let own = Vec::from_iter(
            insts.iter().filter(|&&inst| ssa.is_reachable(inst)).map(|&inst| version_of(inst)),
        );
        !matches!(own[..], [] | [_] | [Some(0), Some(1)] | [Some(1), Some(0)])
    };
    copies.into_values().filter(is_divergent).map(|insts| insts[0]).min()
}

fn may_be_convergent(function: &Function, inst: Inst) -> bool {
    let data = function.inst(inst);
    matches!(data.meaning(), Meaning::Opaque(None))
        && !matches!(data.control(), Control::Branch | Control::Return | Control::Exit)
}

/// The two ways of a kernel's first branch, if it runs once and all threads of a block take the same.
fn uniform_versions(ssa: &Ssa<Nvptx>) -> Vec<Block> {
    let mut block = ssa.blocks()[0];
    while let &[(next, _)] = ssa.successors(block)
        && ssa.predecessors(next).len() == 1
    {
        block = next;
    }
    let ways = Vec::from_iter(ssa.successors(block).iter().map(|&(way, _)| way));
    let test = ways.first().and_then(|&way| ssa.guard(ssa.edge_condition(block, way)?.0));
    let are_apart = ways.len() == 2 && ways.iter().all(|&way| ssa.predecessors(way).len() == 1);
    if are_apart && test.is_some_and(|test| is_same_in_whole_block(ssa, test)) { ways } else { Vec::new() }
}

fn is_same_in_whole_block(Ssa { dag, .. }: &Ssa<Nvptx>, value: Value) -> bool {
    let mut seen = FxHashSet::default();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        let node = dag.node(value);
        match dag.kind(node) {
            _ if !seen.insert(value) => {}
            NodeKind::Pure(_) => pending.extend(dag.operands(node)),
            NodeKind::Constant(_) => {}
            NodeKind::Input(Input::Special {
                register:
                    SpecialRegister::BlockIndex(_) | SpecialRegister::BlockSize(_) | SpecialRegister::GridSize(_),
                ..
            }) => {}
            NodeKind::Effect(effect) if effect.as_load().is_some_and(|(load, _)| load.field.is_some()) => {}
            _ => return false,
        }
    }
    true
}
